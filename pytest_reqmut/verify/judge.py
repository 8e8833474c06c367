"""Runs one mutant's jobs, and gives its verdict by the rules of `decide`.

A kill still has to hold in the suite's order (`overturn`), and a survivor still has to pass the
whole suite (`whole_suite`). The scheduler does both for many mutants together.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import TypeVar

from pytest_reqmut.core.model import Mutant, Verdict
from pytest_reqmut.verify.candidates import Candidates
from pytest_reqmut.verify.controls import Controls, NoVerdict
from pytest_reqmut.verify.decide import Suspicion, decide, how_caught, not_caught
from pytest_reqmut.verify.question import Question
from pytest_reqmut.verify.routes import FEW
from pytest_reqmut.worker.events import EffectKind, Entered, StateChanged, Warned
from pytest_reqmut.worker.messages import FIRST_TRY, NO_TEST, RETRY, Ending, Outcome, Route
from pytest_reqmut.worker.runtime import entered

T = TypeVar("T")

_MANY = 100
"""With more tests, a job that collects them anew first tries a few, and makes no other items."""
_MOST_STARTS = 50
_CHANCE: tuple[EffectKind, ...] = ("thread", "random", "spawn", "port", "write", "append")


class Unswappable(Exception):
    """The mutant needs the `import` route."""


class _StartOver(Exception):
    """Something was learned about a test, and the mutant must be run again in that light."""


class _Skipped(Exception):
    """The mutant is not run to the end, for this reason."""


@dataclass
class Evidence:
    """A verdict, and what it rests on."""

    verdict: Verdict | None = None
    tests: frozenset[int] = frozenset()
    """Those that ran on the mutant. For a survivor, each has passed."""
    entered: frozenset[tuple[str, str]] | None = frozenset()
    """The file and name of each function that ran on it, or None if that is not known."""
    whole: bool = False
    """It rests on the whole suite. Any edit then voids it, and a kill needs no check of order."""
    leaks: bool = False
    """It leaves behind a changed variable or file, or a warning, and so is checked by itself."""
    final: bool = False
    """A kill has held in the suite's order, and a survivor has passed the whole suite."""


@dataclass
class Judge:
    """What the runs of all mutants share."""

    controls: Controls
    candidates: Candidates
    usual_changes: dict[object, set[str]] = field(default_factory=dict)
    """The variables and files that some tests change without any mutant."""

    def __post_init__(self) -> None:
        self.by_chance = self.controls.suite.having(*_CHANCE)
        """The tests that may fail by chance."""

    def judge(self, mutant: Mutant, known: Evidence, every_killer: bool, station: int) -> Evidence:
        """`known` holds the tests that it has passed already. May raise `Unswappable`."""
        lessons = self.controls.lessons
        if lessons.held_back and not lessons.runnable:
            return Evidence(self.survivor(mutant))
        run = MutantRun(self, mutant, self.candidates.route(mutant), station)

        def attempt() -> Verdict:
            run.evidence = replace(known, final=False)
            return run.find_every_killer() if every_killer else run.find_killer()

        verdict = self.settle(attempt)
        return replace(run.evidence, verdict=verdict)

    def whole_session(self, mutant: Mutant, route: Route) -> Verdict | None:
        """Run all tests in their order, up to the exit status. Return None if they pass."""
        return self.settle(lambda: MutantRun(self, mutant, route).try_in_order(None))

    def overturn(self, mutant: Mutant, killer: int) -> Verdict | None:
        """Return the true verdict if a kill does not hold in the suite's order, and else None."""

        def holds(route: Route) -> bool:
            return MutantRun(self, mutant, route).fails_in_order(killer)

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
            run = MutantRun(self, mutant, self.candidates.route(mutant))
            verdict = run.try_in_order(run.needed_for(test))
            return verdict if verdict and run.fails_in_order(test) else None

        try:
            return self.settle(attempt) if test in self.controls.lessons.runnable else None
        except Unswappable:
            return None

    def survivor(self, mutant: Mutant, seconds: float = 0.0, ran: bool = False) -> Verdict:
        """Give the verdict of a mutant on which no test has failed."""
        suite, candidates = self.controls.suite, self.candidates
        paths = {edit.path for edit in mutant.edits}
        if mutant.reach:
            ran = ran or candidates.acts_at_import(mutant) or bool(candidates.all(mutant))
        else:
            ran = ran or not suite.used.isdisjoint(paths)
        server = candidates.missing_server(mutant)
        verdict = not_caught(
            is_loaded=paths.isdisjoint(suite.uncopied),
            is_reached=ran,
            needs_server=server and self.controls.jobs.servers.disposable.as_typed(server),
        )
        if verdict.reason:
            return verdict
        return replace(verdict, nearest=candidates.nearest(mutant), seconds=seconds)

    def settle(self, attempt: Callable[[], T]) -> T | Verdict:
        """Repeat an attempt until it teaches nothing new about the tests."""
        for _ in range(_MOST_STARTS):
            if self.controls.lessons.halted:
                return Verdict("skipped", reason="the run stopped, as a server's state was broken")
            try:
                return attempt()
            except _StartOver:
                continue
            except _Skipped as error:
                return Verdict("skipped", reason=str(error))
            except NoVerdict as error:
                return Verdict("error", reason=str(error))
        return Verdict("error", reason="its tests kept failing without it too")


class MutantRun:
    """The jobs of one mutant. With a `station`, they leave the trunk at that test."""

    def __init__(self, judge: Judge, mutant: Mutant, route: Route, station: int = NO_TEST) -> None:
        self.judge, self.mutant, self.evidence = judge, mutant, Evidence()
        self.controls, self.candidates = judge.controls, judge.candidates
        self.jobs, self.suite = judge.controls.jobs, judge.controls.suite
        self.lessons = self.jobs.lessons
        self.own = self.candidates.own(mutant)
        self._base = Question(route, (), mutant.edits, mutant.path, station)
        self._version = self.lessons.version
        """That of the lessons, when the last job started."""
        self._items: tuple[int, ...] | None = None
        """The tests of the last job, whose pause the next one can use if it needs no others."""

    # The search

    def find_killer(self) -> Verdict:
        """Try the likeliest tests first, and stop at the first that kills."""
        mutant, evidence, sharing = self.mutant, self.evidence, self.candidates.sharing
        candidates, seconds = self.candidates.all(mutant), 0.0
        is_in_doubt = False
        for tests in self._searches(candidates - evidence.tests):
            tests, outcome = self._search(tests)
            seconds += outcome.seconds
            if outcome.status != "passed":
                if verdict := self._confirm(tests, outcome):
                    return verdict
                is_in_doubt = True
                break
            evidence.leaks |= self._leaks(tests, outcome)
            evidence.whole |= tests == self.lessons.runnable and sharing.is_small
        is_tried = bool(candidates) or self.candidates.acts_at_import(mutant)
        if is_in_doubt or (sharing.is_small and is_tried and not evidence.whole):
            verdict = self._try_all()
        elif not candidates and self._base.route == "import":
            verdict = self.try_in_order([])  # the collection may fail
        else:
            verdict = self._try_later_tests(candidates)
        return verdict or self.judge.survivor(mutant, seconds)

    def _try_all(self) -> Verdict | None:
        self.evidence.whole = True
        return self.try_in_order(self.lessons.runnable)

    def _try_later_tests(self, tried: set[int]) -> Verdict | None:
        """Try the tests that do not run its lines, but may find what it leaves in a fixture."""
        later = self.candidates.sharing.later(tried).intersection(self.lessons.runnable)
        if later <= tried | self.evidence.tests:
            return None
        tests = sorted(tried | later)
        outcome = self._run_patiently(tests)
        if outcome.status == "passed":
            return None
        return self._confirm(tests, outcome) or self._try_all()

    def _searches(self, tests: set[int]) -> Iterator[list[int]]:
        """The owner's tests come first. One that needs those before it brings them along."""
        ordered, ranked = self.lessons.needing("earlier tests"), list[int]()
        for group in (tests & self.own, tests - self.own):
            ranked += self.candidates.ranked(self.mutant, group - ordered)
            if group & ordered:
                yield from filter(None, [ranked])
                yield self.lessons.up_to(max(group & ordered))
                ranked = []
        if self._base.route == "import" and len(self.suite.ids) > _MANY:
            yield from filter(None, [ranked[:FEW]])
            ranked = ranked[FEW:]
        yield from filter(None, [ranked])

    def _search(self, tests: list[int]) -> tuple[list[int], Outcome]:
        """Run tests with short limits. One that seems to hang gets more time, and goes first."""
        watch_state = not self.candidates.sharing.is_small
        if self.jobs.servers.users(tests):  # to cut a job short there takes time, and has risks
            return tests, self._run_patiently(tests, watch_state=watch_state)
        outcome = self._run(self._ask(tests, timeout=FIRST_TRY, watch_state=watch_state))
        if outcome.status == "timeout":
            if outcome.stopped_at in tests and not self.lessons.any_needs("earlier tests", tests):
                tests = tests[tests.index(outcome.stopped_at) :]
            outcome = self._run_patiently(tests, watch_state=watch_state)
        return tests, outcome

    def _leaks(self, tests: list[int], outcome: Outcome) -> bool:
        """Tell whether a survivor leaves something behind that its tests as a rule do not."""

        def changes(outcome: Outcome) -> set[str]:
            files = set(filter(None, map(outcome.mirror.project_path, outcome.changed)))
            files = {f for f in files if ".hypothesis" not in f} - {e.path for e in edits}
            return files.union(*(each.names for each in outcome.all(StateChanged)))

        if not self.suite.warnings.issuperset(outcome.all(Warned)):
            return True
        edits, usual, key = self.mutant.edits, self.judge.usual_changes, frozenset(tests)
        changed = changes(outcome) - self.suite.changing_variables
        if self.candidates.sharing.is_small or not changed:
            return False
        if key not in usual:
            control = replace(self._ask(tests).control(), watch_state=True)
            usual[key] = changes(self.jobs.run(control))
        return not changed <= usual[key]

    def find_every_killer(self) -> Verdict:
        """Run all its tests in order. After one that ends the process, the rest get a new one."""
        mutant, lessons = self.mutant, self.lessons
        self.evidence.whole = True
        found = self.candidates.all(mutant)
        found.update(lessons.runnable if self.candidates.acts_at_import(mutant) else ())
        last_ordered = max(lessons.needing("earlier tests") & found, default=NO_TEST)
        found.update(
            lessons.up_to(last_ordered), *map(self.candidates.sharing.earlier, list(found))
        )
        tests = sorted(found.intersection(lessons.runnable))
        left, killers, first = tests, list[int](), None
        while left and (outcome := self._run_patiently(left, keep_going=True)).status != "passed":
            first = first or outcome
            if self.controls.check(self._ask(tests), self._version) != "passed":
                raise _StartOver
            failed = [*(failure.test for failure in outcome.failures), outcome.stopped_at]
            killers += [test for test in failed if test != NO_TEST] if outcome.collected else left
            done = {*killers, *(result.test for result in outcome.results)}
            left = [test for test in left if test not in done] if done.intersection(left) else []
        if first is None or not self._decide(tests, first, is_alone=True):
            return self.judge.survivor(mutant)
        return self._caught(first, killers)

    # Confirming a failure

    def _confirm(self, tried: list[int], outcome: Outcome) -> Verdict | None:
        """Return None if the failure may be an effect of the order in which tests were tried."""
        test = outcome.culprit
        if test == NO_TEST:
            return self._decide(tried if outcome.collected else [], outcome, is_alone=True)
        tests = self.needed_for(test)
        is_alone = tried[: len(tests)] == tests or test == self._base.station
        return self._decide(tests, outcome, is_alone)

    def needed_for(self, test: int) -> list[int]:
        """Return the fewest tests with which this one passes on the unchanged code."""
        if test not in self.lessons.needing("earlier tests"):
            return [test]
        self.evidence.whole = True
        return self.lessons.up_to(test)

    def try_in_order(self, tests: Sequence[int] | None) -> Verdict | None:
        """Run just these tests, in this order. Return None if they pass."""
        outcome = self._run_patiently(tests)
        return (
            None if self.controls.passes(outcome) else self._decide(tests, outcome, is_alone=True)
        )

    def _decide(
        self, tests: Sequence[int] | None, outcome: Outcome, is_alone: bool
    ) -> Verdict | None:
        """Make the runs that `decide` asks for. `outcome` is the failure that was seen first."""
        controls, question, test = self.controls, self._ask(tests), outcome.culprit
        # If it first failed among other tests, then the run alone is already the recurrence.
        by_chance = test in self.judge.by_chance and is_alone and outcome.status != "timeout"
        known = Suspicion(
            alone=outcome.status if is_alone else None,
            must_recur=by_chance or bool(self.jobs.servers.users(tests)),
        )

        def run() -> Ending:
            nonlocal outcome
            again = self._run_patiently(tests)
            if controls.passes(again):
                return "passed"
            outcome = again if again.culprit == test or not known.alone else outcome
            return again.status

        with self.jobs.one_turn(question):
            while True:
                match decide(known):
                    case "run alone":
                        known = replace(known, alone=run())
                    case "run the control":
                        known = replace(known, control=controls.check(question, self._version))
                    case "run again":
                        known = replace(known, again=run())
                    case "doubt the test":
                        known = replace(known, doubt=controls.doubt(question, test))
                    case "run once more":
                        known = replace(known, once_more=run())
                    case "start over":
                        raise _StartOver
                    case "caught":
                        return self._caught(outcome, [outcome.culprit])
                    case "no kill":
                        return None

    def _caught(self, outcome: Outcome, killers: Sequence[int]) -> Verdict:
        names = [self.suite.ids[test] for test in killers if test != NO_TEST]
        by_own = not self.own.isdisjoint(killers)
        failure = next(iter(outcome.failures), None)
        if names:
            self.candidates.learn(self.mutant, killers[0])
        elif outcome.collected:  # a test that only the mutant creates, or the session's end
            names, self.evidence.whole = [failure.id] if failure else [], True
        else:  # every test fails with it
            own = self.own.intersection(self.lessons.runnable)
            own_and_near = own & self.candidates.near(self.mutant)
            tests = own_and_near or own or self.suite.usable
            names, by_own = [self.suite.ids[min(tests)]] if tests else [], bool(own)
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
        is_on_trunk = self._base.route == "swap" and routes.trunk_reaches(killer)
        if is_on_trunk:
            outcome = self._run(replace(self._ask([killer], timeout=FIRST_TRY), station=killer))
            is_on_trunk = routes.trunk_reaches(killer)  # the pause may have been refused
        if not is_on_trunk:
            earlier = self.candidates.earlier(self.mutant, killer)
            if not earlier:
                return True
            outcome = self._run_patiently([*earlier, killer])
        if outcome.status != "passed":
            return True
        # The unchanged code may have filled a cache on the trunk, which would hide the mutant.
        return is_on_trunk and self._run_patiently(runnable).status != "passed"

    # Running jobs

    def _ask(self, tests: Sequence[int] | None, **options: object) -> Question:
        chosen = None if tests is None else tuple(tests)
        station = self._base.station
        if chosen is None or any(test < station for test in chosen):
            station = NO_TEST
        if not (chosen and self._items and set(chosen).issubset(self._items)):
            self._items = chosen
        question = replace(self._base, tests=chosen, items=self._items, station=station)
        return replace(question, **options)  # type: ignore[arg-type]

    def _run_patiently(self, tests: Sequence[int] | None, **options: bool) -> Outcome:
        """A timeout counts if, just then, the unchanged test needs less than half of the limit."""
        for scale in (1, 4, 16):
            question = self._ask(tests, timeout=RETRY.scaled(scale), **options)
            outcome = self._run(question)
            if outcome.status != "timeout":
                return outcome
            slow = () if outcome.stopped_at == NO_TEST else (outcome.stopped_at,)
            route = self.jobs.routes.first_open(question.route, tests)
            control = replace(question.control(), route=route, tests=slow, items=slow)
            half = RETRY.scaled(scale / 2)._replace(lets_sleep=False)
            if self.jobs.run(replace(control, timeout=half)).status != "timeout":
                return outcome
            if scale > 1 and self.controls.check(control, self._version) != "passed":
                raise _StartOver
        raise NoVerdict("the machine was too busy to tell a slow test from an endless one")

    def _run(self, question: Question) -> Outcome:
        evidence, self._version = self.evidence, self.lessons.version
        outcome = self.jobs.run(question)
        if outcome.status == "unswappable":
            self.candidates.unswappable.add(self.mutant.id)
            raise Unswappable
        if outcome.status == "blocked":
            if not set(question.tests or ()) <= set(self.lessons.runnable):
                raise _StartOver  # the unchanged test needs that server too
            raise _Skipped(self.jobs.why_skipped(outcome.blocked))
        evidence.tests |= {*(r.test for r in outcome.results), outcome.stopped_at} - {NO_TEST}
        if evidence.entered is None or not entered.AVAILABLE or outcome.subjects("spawn"):
            evidence.entered = None
        else:
            path_of = outcome.mirror.project_path
            evidence.entered |= {(path_of(f) or "", name) for f, name in outcome.all(Entered)}
        return outcome
