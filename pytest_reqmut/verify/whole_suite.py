"""Checks the claim that no other test notices a survivor, or runs an uncovered mutant.

Survivors do no harm one by one, so a whole pytest session can clear a batch of them at once. The
batches depend on the mutants alone, and never on how long anything took.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import replace

from pytest_reqmut.core.model import Edit, Mutant, Verdict
from pytest_reqmut.verify.controls import NoVerdict
from pytest_reqmut.verify.judge import Judge
from pytest_reqmut.verify.question import Question
from pytest_reqmut.worker.messages import NO_TEST, RETRY, Outcome, Route

_SPREAD = 4
"""A function's mutants are spread over this many batches, or more if their lines overlap."""


def batches(mutants: Sequence[Mutant], place: Callable[[Mutant], Hashable]) -> list[list[Mutant]]:
    """Group mutants so that no two of a batch edit the same line."""
    size = min(_SPREAD, max((1, *Counter(map(place, mutants)).values())))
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
        """Return the verdicts of those that do not survive after all."""
        if len(batch) <= 1 or self.jobs.lessons.halted:
            verdicts = {mutant.id: self.judge.whole_session(mutant, "cold") for mutant in batch}
            return {name: verdict for name, verdict in verdicts.items() if verdict}
        version = self.jobs.lessons.version
        question = Question("cold", None, _edits(batch), timeout=RETRY, keep_going=True)
        outcome = self.jobs.run(question)
        if self.controls.passes(outcome):
            return {}
        try:
            if not outcome.failures:
                self.controls.check(question, version)
            elif self._fail_by_themselves(batch, outcome):
                caught = self._culprits(batch, [failure.test for failure in outcome.failures])
                rest = [mutant for mutant in batch if mutant.id not in caught]
                if caught:
                    return caught | self.check(rest)
        except NoVerdict as error:
            return {mutant.id: Verdict("error", reason=str(error)) for mutant in batch}
        return self.check(batch[::2]) | self.check(batch[1::2])

    def _fail_by_themselves(self, batch: list[Mutant], outcome: Outcome) -> bool:
        """Tell whether the failed tests need no others to fail, which makes the search quick."""
        tests, version = [failure.test for failure in outcome.failures], self.jobs.lessons.version
        ran_all = len(outcome.results) >= len(self.jobs.lessons.runnable)
        if outcome.status != "failed" or not ran_all or NO_TEST in tests:
            return False
        if any(self.judge.candidates.route(mutant) != "swap" for mutant in batch):
            self._route = "import"
        if len(self._run(batch, tests, keep_going=True).failures) < len(tests):
            return False
        return self.controls.check(Question(self._route, tuple(tests)), version) == "passed"

    def _culprits(self, mutants: list[Mutant], tests: list[int]) -> dict[str, Verdict]:
        """Find those that fail one of these tests by themselves, and not just in company."""
        if (outcome := self._run(mutants, tests)).status == "passed":
            return {}
        if len(mutants) == 1:
            verdict = self.judge.blame(mutants[0], outcome.culprit)
            return {mutants[0].id: verdict} if verdict else self.check(mutants)
        # As a rule, one that the tests reach has led them into one that they did not.
        met = [mutant for mutant in mutants if not self._passed[mutant.id].isdisjoint(tests)]
        others = [mutant for mutant in mutants if mutant not in met]
        halves = (met, others) if met and others else (mutants[::2], mutants[1::2])
        return self._culprits(halves[0], tests) | self._culprits(halves[1], tests)

    def _run(self, mutants: list[Mutant], tests: list[int], keep_going: bool = False) -> Outcome:
        question = Question(self._route, tuple(tests), _edits(mutants), timeout=RETRY)
        outcome = self.jobs.run(replace(question, keep_going=keep_going))
        if outcome.status != "unswappable":
            return outcome
        self._route = "import"
        return self._run(mutants, tests, keep_going)


def _edits(mutants: list[Mutant]) -> tuple[Edit, ...]:
    return tuple(edit for mutant in mutants for edit in mutant.edits)
