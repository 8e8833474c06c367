"""Checks the claim that no other test notices a survivor, or runs an uncovered mutant.

Survivors do no harm one by one, so a whole pytest session can clear a batch of them at once. The
batches depend on the mutants alone, and never on how long anything took.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Hashable, Mapping, Sequence
from contextlib import suppress
from typing import Any

from pytest_reqmut.core.model import Edit, Mutant, Verdict
from pytest_reqmut.verify.controls import NoVerdict, RetryMutant
from pytest_reqmut.verify.judge import Judge, MutantRun, Unswappable
from pytest_reqmut.worker.messages import NO_TEST, RETRY, Outcome, Route, TestResult

_SPREAD = 4
"""A function's mutants are spread over this many batches, or more if their lines overlap."""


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
    """The check of one batch. `passed` holds the tests that each mutant has passed by itself."""

    def __init__(self, judge: Judge, passed: Mapping[str, frozenset[int]]) -> None:
        self.judge, self.controls, self.jobs = judge, judge.controls, judge.controls.jobs
        self._passed = passed
        self._route: Route = "swap"

    def check(self, batch: list[Mutant]) -> dict[str, Verdict]:
        """The verdicts of those that do not survive after all."""
        if len(batch) == 1:
            verdict = self.judge.whole_session(batch[0], "cold")
            return {batch[0].id: verdict} if verdict else {}
        outcome = self.jobs.run("cold", "", _edits(batch), None, timeout=RETRY, keep_going=True)
        if self.controls.passes(outcome):
            return {}
        try:
            if not outcome.failures:
                self.controls.check("cold", "", None)
            elif self._fail_by_themselves(batch, outcome):
                caught = self._culprits(batch, outcome.failures)
                rest = [mutant for mutant in batch if mutant.id not in caught]
                return caught | self.check(rest) if caught and rest else caught
        except RetryMutant:
            pass
        except NoVerdict as error:
            return {mutant.id: Verdict("error", reason=str(error)) for mutant in batch}
        return self.check(batch[::2]) | self.check(batch[1::2])

    def _fail_by_themselves(self, batch: list[Mutant], outcome: Outcome) -> bool:
        """If so, the search for the culprits needs no other tests."""
        tests = [failure.test for failure in outcome.failures]
        ran_all = outcome.status == "failed" and len(outcome.results) >= len(self.jobs.suite.usable)
        if not ran_all or NO_TEST in tests:
            return False
        if any(self.judge.candidates.route(mutant) != "swap" for mutant in batch):
            self._route = "import"
        if len(self._run(batch, outcome.failures, keep_going=True).failures) < len(tests):
            return False
        self.controls.check(self._route, "", tests)
        return True

    def _culprits(self, mutants: list[Mutant], failures: list[TestResult]) -> dict[str, Verdict]:
        """Those that fail one of these tests by themselves, and not just in company."""
        tests = {self.jobs.suite.numbers.get(failure.id, NO_TEST) for failure in failures}
        # As a rule, one that the tests reach has led them into one that they did not.
        met = [mutant for mutant in mutants if tests & self._passed[mutant.id]]
        others = [mutant for mutant in mutants if mutant not in met]
        if (outcome := self._run(mutants, failures)).status == "passed":
            return {}
        if len(mutants) > 1:
            halves = (met, others) if met and others else (mutants[::2], mutants[1::2])
            return self._culprits(halves[0], failures) | self._culprits(halves[1], failures)
        run = MutantRun(self.judge, mutants[0], self.judge.candidates.route(mutants[0]))
        with suppress(RetryMutant, NoVerdict, Unswappable):
            if outcome.culprit != NO_TEST and (found := run.decide(run.sequence(outcome.culprit))):
                return {mutants[0].id: found}
        return self.check(mutants)

    def _run(
        self, mutants: list[Mutant], failures: list[TestResult], keep_going: bool = False
    ) -> Outcome:
        """The tests go by the IDs under which they failed, which a mutant may have changed."""
        numbers, keys = [f.test for f in failures], tuple(f.key for f in failures)
        options: Any = {"tests": keys, "timeout": RETRY, "keep_going": keep_going}
        outcome = self.jobs.run(self._route, "", _edits(mutants), numbers, **options)
        if outcome.status != "unswappable":
            return outcome
        self._route = "import"
        return self._run(mutants, failures, keep_going)


def _edits(mutants: list[Mutant]) -> list[Edit]:
    return [edit for mutant in mutants for edit in mutant.edits]
