"""Checks the claim that no other test notices a survivor, or runs an uncovered mutant.

Survivors do no harm one by one, so a whole pytest session can clear a batch of them at once. The
batches depend on the mutants alone, and never on how long anything took.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress

from pytest_reqmut.core.model import Mutant, Verdict
from pytest_reqmut.verify.controls import NoVerdict, RetryMutant
from pytest_reqmut.verify.judge import Judge, MutantRun, Unswappable
from pytest_reqmut.worker.messages import NO_TEST, RETRY, Outcome, Route

_SPREAD = 4
"""A function's mutants are spread over this many batches, or more if their lines overlap."""
_TESTS_TO_TRY = 6


def batches(mutants: Sequence[Mutant], place: Callable[[Mutant], Hashable]) -> list[list[Mutant]]:
    """No two mutants of a batch edit the same line."""
    size = min(_SPREAD, max((2, *Counter(map(place, mutants)).values())))
    found: list[list[Mutant]] = [[] for _ in range(size)]
    taken: set[tuple[int, str, int]] = set()
    turn = 0
    for mutant in sorted(mutants, key=lambda m: (m.path, m.line, m.id)):
        lines = {(e.path, n) for e in mutant.edits for n in range(e.start, max(e.start, e.end) + 1)}
        order = [(turn + step) % len(found) for step in range(len(found))] + [len(found)]
        free = next(n for n in order if all((n, *line) not in taken for line in lines))
        if free == len(found):
            found.append([])
        found[free].append(mutant)
        taken.update((free, *line) for line in lines)
        turn = free + 1
    return [batch for batch in found if batch]


class WholeSuite:
    def __init__(self, judge: Judge) -> None:
        self.judge, self.controls, self.jobs = judge, judge.controls, judge.controls.jobs

    def check(self, batch: list[Mutant]) -> dict[str, Verdict]:
        """The verdicts of those that do not survive after all."""
        if len(batch) == 1:
            verdict = self.judge.whole_session(batch[0], "cold")
            return {batch[0].id: verdict} if verdict else {}
        outcome = self._run("cold", batch, None)
        if self.controls.passes(outcome):
            return {}
        caught: dict[str, Verdict] = {}
        failed = [failure.test for failure in outcome.failures] or [outcome.stopped_at]
        ran_all = outcome.status == "failed" and len(outcome.results) >= len(self.jobs.suite.usable)
        explained, rest = ran_all and len(failed) <= _TESTS_TO_TRY, batch
        try:
            if not outcome.failures:
                self.controls.check("cold", "", None)
            for test in failed[:_TESTS_TO_TRY]:
                if test == NO_TEST or not self._fails(batch, test):
                    explained = False
                    break
                self.controls.check("swap", "", [test])
                if rest is batch or (rest and self._fails(rest, test)):
                    caught |= self._culprits(rest, test)
                    rest = [mutant for mutant in batch if mutant.id not in caught]
        except RetryMutant:
            explained = False
        except NoVerdict as error:
            return {mutant.id: Verdict("error", reason=str(error)) for mutant in batch}
        for part in [] if explained or not rest else [rest] if caught else [rest[::2], rest[1::2]]:
            caught |= self.check(part)
        return caught

    def _culprits(self, mutants: list[Mutant], test: int) -> dict[str, Verdict]:
        """Those that fail this test by themselves, and not just in each other's company."""
        if len(mutants) > 1:
            # Only a half without import-time mutants can be tried without a new session.
            quick = [mutant for mutant in mutants if self._is_swappable(mutant)]
            slow = [mutant for mutant in mutants if not self._is_swappable(mutant)]
            halves = (quick, slow) if quick and slow else (mutants[::2], mutants[1::2])
            found = (self._culprits(half, test) for half in halves if self._fails(half, test))
            return {name: verdict for each in found for name, verdict in each.items()}
        run = MutantRun(self.judge, mutants[0], self.judge.candidates.route(mutants[0]))
        with suppress(RetryMutant, NoVerdict, Unswappable):
            if verdict := run.decide(run.sequence(test)):
                return {mutants[0].id: verdict}
        return self.check(mutants)

    def _is_swappable(self, mutant: Mutant) -> bool:
        return self.judge.candidates.route(mutant) == "swap"

    def _fails(self, mutants: list[Mutant], test: int) -> bool:
        swappable = all(map(self._is_swappable, mutants))
        outcome = self._run("swap" if swappable else "cold", mutants, [test])
        if outcome.status == "unswappable":
            outcome = self._run("cold", mutants, [test])
        return outcome.status != "passed"

    def _run(self, route: Route, mutants: list[Mutant], tests: list[int] | None) -> Outcome:
        edits = [edit for mutant in mutants for edit in mutant.edits]
        return self.jobs.run(route, "", edits, tests, timeout=RETRY, keep_going=True)
