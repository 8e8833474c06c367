"""Gives one mutant its verdict.

A kill still has to hold in the suite's order (`overturn`), and a survivor still has to pass the
whole suite (`whole_suite`). The scheduler does both for many mutants together.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TypeVar

from pytest_reqmut.core.model import Mutant, Verdict
from pytest_reqmut.verify.candidates import Candidates
from pytest_reqmut.verify.controls import Controls, NoVerdict
from pytest_reqmut.verify.evidence import Evidence
from pytest_reqmut.verify.mutant_run import Skipped, StartOver, Unswappable
from pytest_reqmut.verify.search import KillerSearch
from pytest_reqmut.worker.messages import NO_TEST, Route

T = TypeVar("T")

_MOST_STARTS = 50


@dataclass
class Judge:
    """Gives one mutant its verdict.

    Each method starts over whenever a control teaches something about the tests.
    """

    controls: Controls
    candidates: Candidates

    def judge(self, mutant: Mutant, known: Evidence, every_killer: bool, station: int) -> Evidence:
        """Search for the mutant's killer, or for all of them, and return the evidence.

        `known` holds the tests that the mutant has passed already. May raise `Unswappable`.
        """
        lessons = self.controls.lessons
        if lessons.held_back and not lessons.runnable:
            return Evidence(self.survivor(mutant))
        run = self._run(mutant, station=station)

        def attempt() -> Verdict:
            run.evidence = replace(known, final=False)
            return run.find_every_killer() if every_killer else run.find_killer()

        verdict = self.settle(attempt)
        return replace(run.evidence, verdict=verdict)

    def whole_session(self, mutant: Mutant, route: Route) -> Verdict | None:
        """Run all tests in their order, up to the exit status. Return None if they pass."""
        return self.settle(lambda: self._run(mutant, route).try_in_order(None))

    def overturn(self, mutant: Mutant, killer: int) -> Verdict | None:
        """Return the true verdict if a kill does not hold in the suite's order, and else None."""

        def holds(route: Route) -> bool:
            return self._run(mutant, route).fails_in_order(killer)

        def attempt() -> Verdict | None:
            try:
                if holds(self.candidates.route(mutant)):
                    return None
            except Unswappable:
                if holds("import"):
                    return None
            return self.whole_session(mutant, "cold") or self.survivor(mutant)

        return self.settle(attempt)

    def blame(self, mutant: Mutant, test: int) -> Verdict | None:
        """Return the verdict if this test kills the mutant, both alone and in the suite's order."""

        def attempt() -> Verdict | None:
            run = self._run(mutant)
            verdict = run.try_in_order(run.needed_for(test))
            return verdict if verdict and run.fails_in_order(test) else None

        try:
            return self.settle(attempt) if test in self.controls.lessons.runnable else None
        except Unswappable:
            return None

    def survivor(self, mutant: Mutant, ran: bool = False) -> Verdict:
        """Give the verdict of a mutant on which no test has failed."""
        return self._run(mutant).survivor(ran=ran)

    def _run(
        self, mutant: Mutant, route: Route | None = None, station: int = NO_TEST
    ) -> KillerSearch:
        route = route or self.candidates.route(mutant)
        return KillerSearch(self.controls, self.candidates, mutant, route, station)

    def settle(self, attempt: Callable[[], T]) -> T | Verdict:
        """Repeat an attempt until it teaches nothing new about the tests."""
        for _ in range(_MOST_STARTS):
            if self.controls.lessons.halted:
                return Verdict("skipped", reason="the run stopped, as a server's state was broken")
            try:
                return attempt()
            except StartOver:
                continue
            except Skipped as error:
                return Verdict("skipped", reason=str(error))
            except NoVerdict as error:
                return Verdict("error", reason=str(error))
        return Verdict("error", reason="its tests kept failing without it too")
