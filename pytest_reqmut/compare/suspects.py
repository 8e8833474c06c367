"""New tests that satisfy the gate, but that were not seen to check any behaviour."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress

from pytest_reqmut.changes.reach import Reach
from pytest_reqmut.compare.versions import Versions, status
from pytest_reqmut.core.comparison import Change
from pytest_reqmut.core.model import Mutant, Requirement
from pytest_reqmut.report.figures import CAUGHT
from pytest_reqmut.run.tree import Tree
from pytest_reqmut.worker.pool.supervisor import Stopped

_MOST_TRIED = 30
_SHOWN = 3


def idle_tests(
    rows: Iterable[Requirement], versions: Versions, run: Sequence[Mutant], head: Tree
) -> Iterator[Change]:
    """Find the new requirements whose tests assert nothing. `run` holds the judged mutants."""
    valid = {test.id for test in versions.now.tests if test.state == "valid"}
    verdicts = (mutant.verdict for mutant in run if mutant.verdict)
    killers = {test for each in verdicts if each.how == "assertion" for test in each.killed_by}
    spared = {mutant.id for mutant in run if status(mutant.verdict) not in CAUGHT}
    possible = [m for m in versions.now.mutants if not m.verdict and m.id not in spared]
    reach = Reach(head.footprints)
    for row in rows:
        tests = [test for test in row.tests if test in valid]
        if not tests or not killers.isdisjoint(tests):
            continue
        # A verdict names only the first killer, so these tests get a turn of their own.
        reached = (mutant for mutant in possible if not reach.tests_of(mutant).isdisjoint(tests))
        own_first = sorted(reached, key=lambda mutant: row.id not in mutant.requirements)
        if not _assert_on_any(tests, own_first[:_MOST_TRIED], head):
            text = "a new requirement, whose tests were not seen to catch a mutant by an assertion"
            details = tuple(tests[:_SHOWN])
            yield Change("review", "idle-tests", text, row.id, row.path, row.line, (), details)


def _assert_on_any(tests: Sequence[str], mutants: Iterable[Mutant], head: Tree) -> bool:
    with suppress(Stopped):  # by the budget
        runs = (head.verifier.run(m.edits, tests=tests, keep_going=True) for m in mutants)
        return any(failure.how == "assertion" for run in runs for failure in run.failures)
    return False


def source_readers(improved: Collection[str], versions: Versions, head: Tree) -> Iterator[Change]:
    """Find the new tests that read the code as text, and so may fail on every mutant."""
    suite = head.suite
    first_line: dict[str, int] = {}
    read_by: defaultdict[str, set[str]] = defaultdict(set)
    tests = {test.id: test for test in versions.now.tests if test.id in improved}
    for number, activity in enumerate(suite.activity):
        if test := tests.get(suite.ids[number]):
            read = suite.paths(activity.effects.get("read", ())) & versions.now.sources.keys()
            if read:
                first_line.setdefault(test.path, test.line)
                read_by[test.path] |= read
    for path, line in first_line.items():
        text = "a new or changed test reads source code, and so may fail on any mutant"
        details = tuple(sorted(read_by[path])[:_SHOWN])
        yield Change("review", "special-test", text, path=path, line=line, details=details)
