"""Kills that look lost, but that a test gives in some runs and not in others."""

from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress

from pytest_reqmut.compare.versions import status
from pytest_reqmut.core.model import Mutant, Verdict
from pytest_reqmut.report.figures import CAUGHT
from pytest_reqmut.run.tree import Tree
from pytest_reqmut.worker.pool.supervisor import Stopped

_TRIES = 10


def chance_kills(
    mutants: Iterable[Mutant], before: Mapping[str, Verdict], rewritten: Collection[str], head: Tree
) -> set[str]:
    """Find the IDs of survivors on which their killer at the merge base still fails at times.

    A killer gets more tries if it draws random numbers or starts threads, or if it is unchanged,
    since the order of a set may then be all that differs. One real loss ends its tries.
    """
    suite = head.suite
    found: set[str] = set()
    unsteady = suite.having("random", "thread")
    suspects = {
        test
        for number, test in enumerate(suite.ids)
        if suite.states[number] == "valid" and (number in unsteady or test not in rewritten)
    }
    with suppress(Stopped):  # by the budget
        for mutant in mutants:
            if status(mutant.verdict) == "survived" and status(before.get(mutant.id)) in CAUGHT:
                for killer in suspects.intersection(before[mutant.id].killed_by[:1]):
                    if _fails_at_times(killer, mutant, head):
                        found.add(mutant.id)
                    else:
                        suspects.remove(killer)
    return found


def _fails_at_times(test: str, mutant: Mutant, head: Tree) -> bool:
    """Whether, under some hash seed, the test fails with the mutant and passes without it."""
    verifier, failed_under = head.verifier, list[int]()

    def try_under(seed: int) -> None:
        if not failed_under:
            run = verifier.run(mutant.edits, tests=[test], hash_seed=seed)
            if run.failures or run.status == "timeout":
                failed_under.append(seed)

    verifier.map(try_under, range(1, _TRIES + 1))
    if not failed_under:
        return False
    return test in verifier.run(tests=[test], hash_seed=failed_under[0]).passed
