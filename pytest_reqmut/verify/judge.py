"""One mutant's verdict. A survivor still has to pass `whole_suite`.

A mutant is killed when a test fails on it and passes in a control run. That test runs first in
its process, or after the tests that may leave it state, or in the suite's own order.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, TypeVar

from pytest_reqmut.core.model import How, Mutant, Verdict
from pytest_reqmut.verify.candidates import Candidates
from pytest_reqmut.verify.controls import Controls, NoVerdict, RetryMutant
from pytest_reqmut.verify.jobs import FEW
from pytest_reqmut.worker.messages import FIRST_TRY, NO_TEST, RETRY, Outcome, Route, Timeout
from pytest_reqmut.worker.runtime import entered

T = TypeVar("T")

SMALL_SUITE = 20
"""With up to this many tests, each survivor meets them all by itself."""
_MANY = 100
"""With more tests, a job that collects them anew first tries a few, and makes no other items."""


class Unswappable(Exception):
    """The mutant needs the `import` route."""


@dataclass
class Evidence:
    """A verdict, and what it rests on."""

    verdict: Verdict | None = None
    tests: frozenset[int] = frozenset()
    """Those that ran on the mutant. For a survivor, each has passed."""
    entered: frozenset[tuple[str, str]] | None = frozenset()
    """The file and name of each function that ran on it, or None if that is not known."""
    whole: bool = False
    """Any test of the suite may bear on it."""
    leaks: bool = False
    """It leaves behind a changed variable or file, or a warning, and so is checked by itself."""
    final: bool = False
    """A kill's test has passed beside another worker; a survivor has passed the whole suite."""


@dataclass
class Judge:
    """What all mutants' runs share."""

    controls: Controls
    candidates: Candidates
    usual_changes: dict[frozenset[int], set[str]] = field(default_factory=dict)
    """The variables and files that some tests change without any mutant."""

    def judge(self, mutant: Mutant, known: Evidence, every_killer: bool = False) -> Evidence:
        """`known` holds tests that it has passed already."""
        run = MutantRun(self, mutant, self.candidates.route(mutant))

        def attempt() -> Verdict:
            run.evidence = replace(known, final=False)
            return run.find_every_killer() if every_killer else run.find_killer()

        verdict = _settled(attempt)
        return replace(run.evidence, verdict=verdict)

    def whole_session(self, mutant: Mutant, route: Route) -> Verdict | None:
        """The certain way: all tests in their order, up to the exit status. None if it survives."""
        return _settled(lambda: MutantRun(self, mutant, route).decide(None))

    def survivor(self, mutant: Mutant, seconds: float = 0.0, ran: bool = False) -> Verdict:
        suite, candidates = self.controls.suite, self.candidates
        paths = {edit.path for edit in mutant.edits}
        if paths & suite.uncopied:
            reason = "the tests load the original file by its absolute path, and not the mutant"
            return Verdict("error", reason=reason)
        if mutant.reach:
            ran = ran or candidates.acts_at_import(mutant) or bool(candidates.all(mutant))
        else:
            ran = ran or not suite.used.isdisjoint(paths)
        nearest = candidates.nearest(mutant)
        return Verdict("survived" if ran else "uncovered", nearest=nearest, seconds=seconds)


def _settled(attempt: Callable[[], T]) -> T | Verdict:
    while True:
        try:
            return attempt()
        except RetryMutant:
            continue
        except NoVerdict as error:
            return Verdict("error", reason=str(error))


class MutantRun:
    """The jobs of one mutant."""

    def __init__(self, judge: Judge, mutant: Mutant, route: Route) -> None:
        self.judge, self.mutant, self.evidence = judge, mutant, Evidence()
        self.controls, self.candidates = judge.controls, judge.candidates
        self.jobs, self.suite = judge.controls.jobs, judge.controls.suite
        self.route = self.jobs.warmed(route, mutant.edits)
        self.own = self.candidates.own(mutant)
        self._lessons: object = None
        self._items: Sequence[int] | None = None
        """Those of the last job, whose pause the next one can use if it needs no others."""

    def find_killer(self) -> Verdict:
        mutant, suite, evidence = self.mutant, self.suite, self.evidence
        candidates, seconds = self.candidates.all(mutant), 0.0
        is_small = len(suite.usable) <= SMALL_SUITE
        in_order = is_small and bool(candidates or self.candidates.acts_at_import(mutant))
        for tests in self._searches(candidates - evidence.tests):
            tests, outcome = self._search(tests, watch_state=not is_small)
            seconds += outcome.seconds
            if outcome.status != "passed":
                if verdict := self._confirm(tests, outcome):
                    return verdict
                in_order = True
                break
            evidence.leaks |= not suite.warnings.issuperset(outcome.values("warning"))
            evidence.leaks |= not is_small and self._leaks(tests, outcome)
            in_order &= tests != suite.usable
        if in_order or (self.route == "import" and not candidates):
            evidence.whole |= in_order
            if verdict := self.decide(suite.usable if in_order else []):
                return verdict
        return self.judge.survivor(mutant, seconds)

    def _searches(self, tests: set[int]) -> Iterator[list[int]]:
        """The owner's tests come first. One that needs those before it brings them along."""
        ordered, ranked = set(self.controls.ordered), list[int]()
        for group in (tests & self.own, tests - self.own):
            ranked += self.candidates.ranked(self.mutant, group - ordered)
            if group & ordered:
                yield from filter(None, [ranked])
                yield self.controls.up_to(max(group & ordered))
                ranked = []
        if self.route == "import" and len(self.suite.ids) > _MANY:
            yield from filter(None, [ranked[:FEW]])
            ranked = ranked[FEW:]
        yield from filter(None, [ranked])

    def _search(self, tests: list[int], watch_state: bool) -> tuple[list[int], Outcome]:
        """A test that seems to hang gets more time, at the head of the rest."""
        outcome = self._run(tests, FIRST_TRY, watch_state=watch_state)
        if outcome.status == "timeout":
            if outcome.stopped_at in tests and self.controls.ordered.isdisjoint(tests):
                tests = tests[tests.index(outcome.stopped_at) :]
            outcome = self._run_patiently(tests, watch_state=watch_state)
        return tests, outcome

    def _leaks(self, tests: list[int], outcome: Outcome) -> bool:
        def changes(outcome: Outcome) -> set[str]:
            files = set(filter(None, map(outcome.mirror.project_path, outcome.changed)))
            files = {f for f in files if ".hypothesis" not in f} - {e.path for e in edits}
            return files.union(*outcome.values("state"))

        edits, usual, key = self.mutant.edits, self.judge.usual_changes, frozenset(tests)
        if not (changed := changes(outcome) - self.suite.changing_variables):
            return False
        if key not in usual:
            control = self.jobs.run(self.route, self.mutant.path, (), tests, watch_state=True)
            usual[key] = changes(control)
        return not changed <= usual[key]

    def _confirm(self, tests: list[int], outcome: Outcome) -> Verdict | None:
        """None if the failure may be an effect of the order in which the tests were tried."""
        test = outcome.culprit
        if test == NO_TEST:
            return self._check(tests if outcome.collected else [], outcome)
        wanted = self.sequence(test)
        if tests[: len(wanted)] == wanted:
            return self._check(wanted, outcome)
        return self.decide(wanted, has_failed=True)

    def sequence(self, test: int) -> list[int]:
        """What must run for this test's failure to count."""
        wanted = [*self.candidates.context(self.mutant, test), test]
        if self.controls.ordered.isdisjoint(wanted):
            return wanted
        self.evidence.whole = True
        return self.controls.up_to(test)

    def decide(self, tests: Sequence[int] | None, has_failed: bool = False) -> Verdict | None:
        """Run just these tests, in this order. None if they pass."""
        outcome = self._run_patiently(tests)
        return None if self.controls.passes(outcome) else self._check(tests, outcome, has_failed)

    def _check(
        self, tests: Sequence[int] | None, outcome: Outcome, recurs: bool = False
    ) -> Verdict | None:
        """The failure counts if its control passes and, where chance has a part, if it recurs."""
        controls, test, path = self.controls, outcome.culprit, self.mutant.path
        self._control(tests)
        is_unsteady = outcome.status == "crashed" or test in controls.nondeterministic
        if is_unsteady and not recurs and outcome.status != "timeout":
            if controls.passes(again := self._run_patiently(tests)):
                controls.doubt(self.route, path, tests, test)
                again = self._run_patiently(tests)
            if controls.passes(again):
                return None
            outcome = again if again.culprit == test else outcome
        return self._kill(outcome, [test])

    def _control(self, tests: Sequence[int] | None) -> None:
        self.controls.check(self.route, self.mutant.path, tests)
        if self._lessons != self.jobs.lessons:  # so the control may have been an easier job
            raise RetryMutant

    def _kill(self, outcome: Outcome, killers: Sequence[int]) -> Verdict:
        names = [self.suite.ids[test] for test in killers if test != NO_TEST]
        by_own = not self.own.isdisjoint(killers)
        failure = next(iter(outcome.failures), None)
        if names:
            self.candidates.learn(self.mutant, killers[0])
        elif outcome.collected:  # a test that only the mutant creates, or the session's end
            names, self.evidence.whole = [failure.id] if failure else [], True
        else:  # every test fails with it
            own = self.own.intersection(self.suite.usable)
            tests = self.candidates.near(self.mutant) & own or own or self.suite.usable
            names, by_own = [self.suite.ids[min(tests)]] if tests else [], bool(own)
            self.evidence.whole = True
        if outcome.status == "timeout" and not failure:
            return Verdict("timeout", tuple(names), by_own, seconds=outcome.seconds)
        how: How = "exception" if outcome.collected else "import"
        how = failure.how if failure else "crash" if outcome.status == "crashed" else how
        return Verdict("killed", tuple(names), by_own, how, seconds=outcome.seconds)

    def find_every_killer(self) -> Verdict:
        """All its tests run in order. After one that ends the process, the rest get a new one."""
        mutant, controls = self.mutant, self.controls
        self.evidence.whole = True
        found = self.candidates.all(mutant)
        found.update(self.suite.usable if self.candidates.acts_at_import(mutant) else ())
        tests = sorted({*found, *controls.up_to(max(controls.ordered & found, default=NO_TEST))})
        left, killers, first = tests, list[int](), None
        while left and (outcome := self._run_patiently(left, keep_going=True)).status != "passed":
            first = first or outcome
            self._control(tests)
            failed = [*(failure.test for failure in outcome.failures), outcome.stopped_at]
            killers += [test for test in failed if test != NO_TEST] if outcome.collected else left
            done = {*killers, *(result.test for result in outcome.results)}
            left = [test for test in left if test not in done] if done.intersection(left) else []
        return self._kill(first, killers) if first else self.judge.survivor(mutant)

    def _run_patiently(self, tests: Sequence[int] | None, **options: bool) -> Outcome:
        """A timeout counts if, just then, the unchanged test needs less than half of the limit."""
        path = self.mutant.path
        for scale in (1, 4, 16):
            outcome = self._run(tests, RETRY.scaled(scale), **options)
            if outcome.status != "timeout":
                return outcome
            alone = [outcome.stopped_at] * (outcome.stopped_at != NO_TEST)
            route = self.jobs.open_route(self.route, tests)
            half = RETRY.scaled(scale / 2)
            control = self.jobs.run(route, path, (), alone, timeout=half, shares_hashes=False)
            if control.status != "timeout":
                return outcome
            if scale > 1:
                self.controls.check(route, path, alone)
        raise NoVerdict("the machine was too busy to tell a slow test from an endless one")

    def _run(self, tests: Sequence[int] | None, timeout: Timeout, **options: Any) -> Outcome:
        mutant, evidence, self._lessons = self.mutant, self.evidence, self.jobs.lessons
        is_part = tests and self._items and set(tests).issubset(self._items)
        unrelated = partial(self.jobs.unrelated, mutant.path)
        if not is_part or (self.route == "import" and unrelated(tests) != unrelated(self._items)):
            self._items = tests
        only = self.jobs.only(self._items)
        outcome = self.jobs.run(
            self.route, mutant.path, mutant.edits, tests, timeout=timeout, only=only, **options
        )
        if outcome.status == "unswappable":
            self.candidates.unswappable.add(mutant.id)
            raise Unswappable
        if outcome.status == "refused":
            raise NoVerdict(f"stopped before a change that cannot be undone: {outcome.detail}")
        evidence.tests |= {*(r.test for r in outcome.results), outcome.stopped_at} - {NO_TEST}
        if evidence.entered is None or not entered.AVAILABLE or outcome.values("spawn"):
            evidence.entered = None
        else:
            path_of = outcome.mirror.project_path
            evidence.entered |= {(path_of(f) or "", name) for f, name in outcome.values("entered")}
        return outcome
