"""Runs jobs on one mutant, and confirms their failures by the rules of `decide`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from pytest_reqmut.core.model import Mutant, Verdict
from pytest_reqmut.verify.candidates import Candidates
from pytest_reqmut.verify.controls import Controls, NoVerdict
from pytest_reqmut.verify.decide import Suspicion, decide, how_caught
from pytest_reqmut.verify.evidence import Evidence
from pytest_reqmut.verify.question import Question
from pytest_reqmut.worker.events import Entered
from pytest_reqmut.worker.messages import FIRST_TRY, NO_TEST, RETRY, Ending, Outcome, Route
from pytest_reqmut.worker.runtime import entered


class Unswappable(Exception):
    """Raised when the mutant cannot be swapped in, and needs the `import` route."""


class StartOver(Exception):
    """Raised when something was learned about a test, so that the mutant must be run again."""


class Skipped(Exception):
    """Raised when the mutant is not run to the end. The argument is the reason."""


class MutantRun:
    """The jobs of one mutant. With a `station`, they leave the trunk at that test."""

    def __init__(
        self,
        controls: Controls,
        candidates: Candidates,
        mutant: Mutant,
        route: Route,
        station: int = NO_TEST,
    ) -> None:
        self.mutant, self.evidence = mutant, Evidence()
        self.controls, self.candidates = controls, candidates
        self.jobs, self.suite = controls.jobs, controls.suite
        self.lessons = self.jobs.lessons
        self.own = self.candidates.own(mutant)
        self.base = Question(route, (), mutant.edits, mutant.path, station)
        self.version = self.lessons.version
        """The version of the lessons when the last job started."""
        self._items: tuple[int, ...] | None = None
        """The tests of the last job, whose pause the next one can use if it needs no others."""

    def confirm(self, tried: list[int], outcome: Outcome) -> Verdict | None:
        """Give the verdict for a failure that the search has seen.

        Return None if the failure may be an effect of the order in which tests were tried.
        """
        test = outcome.culprit
        if test == NO_TEST:
            return self.weigh(tried if outcome.collected else [], outcome, is_alone=True)
        tests = self.needed_for(test)
        is_alone = tried[: len(tests)] == tests or test == self.base.station
        return self.weigh(tests, outcome, is_alone)

    def needed_for(self, test: int) -> list[int]:
        """Return the fewest tests with which this one passes on the unchanged code."""
        if test not in self.lessons.needing("earlier tests"):
            return [test]
        self.evidence.whole = True
        return self.lessons.up_to(test)

    def try_in_order(self, tests: Sequence[int] | None) -> Verdict | None:
        """Run just these tests, in this order. Return None if they pass."""
        outcome = self.run_patiently(tests)
        return None if self.controls.passes(outcome) else self.weigh(tests, outcome, is_alone=True)

    def weigh(
        self, tests: Sequence[int] | None, outcome: Outcome, is_alone: bool
    ) -> Verdict | None:
        """Make the runs that `decide` asks for. `outcome` is the failure that was seen first."""
        controls, question, test = self.controls, self.ask(tests), outcome.culprit
        # If it first failed among other tests, then the run alone is already the recurrence.
        by_chance = test in controls.by_chance and is_alone and outcome.status != "timeout"
        known = Suspicion(
            alone=outcome.status if is_alone else None,
            must_recur=by_chance or bool(self.jobs.servers.users(tests)),
        )

        def run_again() -> Ending:
            nonlocal outcome
            if known.alone == "timeout" and known.again is None:  # it has had its time once
                again = self.run(self.ask(tests, timeout=FIRST_TRY))
            else:
                again = self.run_patiently(tests)
            if controls.passes(again):
                return "passed"
            if again.culprit == test or not known.alone:
                outcome = again
            return again.status

        with self.jobs.one_turn(question):
            while True:
                match decide(known):
                    case "run alone":
                        known = replace(known, alone=run_again())
                    case "run the control":
                        known = replace(known, control=controls.check(question, self.version))
                    case "run again":
                        known = replace(known, again=run_again())
                    case "doubt the test":
                        known = replace(known, doubt=controls.doubt(question, test))
                    case "run once more":
                        known = replace(known, once_more=run_again())
                    case "start over":
                        raise StartOver
                    case "caught":
                        return self.caught(outcome, [outcome.culprit])
                    case "no kill":
                        return None

    def caught(self, outcome: Outcome, killers: Sequence[int]) -> Verdict:
        names = [self.suite.ids[test] for test in killers if test != NO_TEST]
        by_own = not self.own.isdisjoint(killers)
        failure = outcome.failures[0] if outcome.failures else None
        if names:
            self.candidates.learn(self.mutant, killers[0])
        elif outcome.collected:  # a test that only the mutant creates, or the session's end
            names = [failure.id] if failure else []
            self.evidence.whole = True
        else:  # every test fails with it
            own = self.own.intersection(self.lessons.runnable)
            own_and_near = own & self.candidates.near(self.mutant)
            tests = own_and_near or own or self.suite.usable
            names = [self.suite.ids[min(tests)]] if tests else []
            by_own = bool(own)
            self.evidence.whole = True
        verdict = how_caught(outcome.status, failure.how if failure else None, outcome.collected)
        return replace(verdict, killed_by=tuple(names), by_own=by_own, seconds=outcome.seconds)

    def fails_in_order(self, killer: int) -> bool:
        """Tell whether the mutant fails where its killer finds the state of a whole session.

        The trunk has all of that state. Without it, the earlier tests run that may leave some.
        """
        routes, runnable = self.jobs.routes, self.lessons.up_to(killer)
        if len(runnable) <= 1:
            return True
        is_on_trunk = self.base.route == "swap" and routes.trunk_reaches(killer)
        if is_on_trunk:
            outcome = self.run(replace(self.ask([killer], timeout=FIRST_TRY), station=killer))
            is_on_trunk = routes.trunk_reaches(killer)  # the pause may have been refused
        if not is_on_trunk:
            earlier = self.candidates.earlier(self.mutant, killer)
            if not earlier:
                return True
            outcome = self._run_known_failure([*earlier, killer])
        if outcome.status != "passed":
            return True
        # The unchanged code may have filled a cache on the trunk, which would hide the mutant.
        return is_on_trunk and self.run_patiently(runnable).status != "passed"

    def _run_known_failure(self, tests: list[int]) -> Outcome:
        """Run tests of which the last has had its full time on this mutant, and failed."""
        if not self.jobs.servers.users(tests):
            outcome = self.run(self.ask(tests, timeout=FIRST_TRY))
            if outcome.status != "timeout" or outcome.stopped_at == tests[-1]:
                return outcome
        return self.run_patiently(tests)

    def ask(self, tests: Sequence[int] | None, **options: object) -> Question:
        chosen = None if tests is None else tuple(tests)
        station = self.base.station
        if chosen is None or any(test < station for test in chosen):
            station = NO_TEST
        if not (chosen and self._items and set(chosen).issubset(self._items)):
            self._items = chosen
        question = replace(self.base, tests=chosen, items=self._items, station=station)
        return replace(question, **options)  # type: ignore[arg-type]

    def run_patiently(self, tests: Sequence[int] | None, **options: bool) -> Outcome:
        """Run tests under long limits, and raise the limits while the machine may be to blame.

        A timeout counts if, just then, the unchanged test needs less than half of the limit.
        """
        for scale in (1, 4, 16):
            question = self.ask(tests, timeout=RETRY.scaled(scale), **options)
            outcome = self.run(question)
            if outcome.status != "timeout":
                return outcome
            slow = () if outcome.stopped_at == NO_TEST else (outcome.stopped_at,)
            route = self.jobs.routes.first_open(question.route, tests)
            control = replace(question.control(), route=route, tests=slow, items=slow)
            half = RETRY.scaled(scale / 2)._replace(lets_sleep=False)
            if self.jobs.run(replace(control, timeout=half)).status != "timeout":
                return outcome
            if scale > 1 and self.controls.check(control, self.version) != "passed":
                raise StartOver
        raise NoVerdict("the machine was too busy to tell a slow test from an endless one")

    def run(self, question: Question) -> Outcome:
        evidence, self.version = self.evidence, self.lessons.version
        outcome = self.jobs.run(question)
        if outcome.status == "unswappable":
            self.candidates.unswappable.add(self.mutant.id)
            raise Unswappable
        if outcome.status == "blocked":
            if not set(question.tests or ()) <= set(self.lessons.runnable):
                raise StartOver  # the unchanged test needs that server too
            raise Skipped(self.jobs.why_skipped(outcome.blocked))
        evidence.tests |= {*(r.test for r in outcome.results), outcome.stopped_at} - {NO_TEST}
        if evidence.entered is None or not entered.AVAILABLE or outcome.subjects("spawn"):
            evidence.entered = None
        else:
            path_of = outcome.mirror.project_path
            evidence.entered |= {(path_of(f) or "", name) for f, name in outcome.all(Entered)}
        return outcome
