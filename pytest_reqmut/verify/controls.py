"""Control runs: the same job without the mutant. A failure counts only if its control passes."""

from __future__ import annotations

import time
from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import NamedTuple

from pytest_reqmut.core.model import Note
from pytest_reqmut.verify.decide import Control, is_recent
from pytest_reqmut.verify.jobs import Jobs
from pytest_reqmut.verify.question import Question
from pytest_reqmut.verify.shortcuts import SHORTCUTS
from pytest_reqmut.worker.events import EffectKind
from pytest_reqmut.worker.messages import NO_TEST, Outcome

_CHANCE: tuple[EffectKind, ...] = ("thread", "random", "spawn", "port", "write", "append")
_DOUBTS = 5
_BROKEN = (
    "The run stopped, because the unchanged tests no longer pass: a mutant seems to have left a "
    "server in a state that the fixtures do not undo. Restore the test data on {servers}, and have "
    "the fixtures clear it before each test as well as after. The first test to fail was {test}"
)


class NoVerdict(Exception):
    """Raised when a mutant cannot be judged. Its status is `error`, for this reason."""


class _Pass(NamedTuple):
    """When a control passed, and how long it took."""

    at: float
    cost: float


class Controls:
    """The control runs that have passed, and the search for the cause of those that fail."""

    def __init__(self, jobs: Jobs) -> None:
        self.jobs, self.suite, self.lessons = jobs, jobs.suite, jobs.lessons
        self._session_error = ""
        """What pytest prints, if it ends with an error although all tests pass."""
        self._passed: dict[object, _Pass] = {}
        self._run_in_pairs: set[int] = set()
        self.by_chance = self.suite.having(*_CHANCE)
        """The tests that may fail by chance."""
        self.usual_changes: dict[frozenset[int], set[str]] = {}
        """The variables and files that some tests change without any mutant."""

    def passes(self, outcome: Outcome) -> bool:
        """Tell whether a job passed. The exit status counts, unless it is always an error."""
        return outcome.status == "passed" or (outcome.fails_at_end and bool(self._session_error))

    def check(self, failed: Question, version: int) -> Control:
        """Control a job that failed while the lessons had this version. May raise `NoVerdict`."""
        question = replace(failed.control(), items=failed.tests)
        key = self._key(question)
        earlier = self._passed.get(key)
        is_fresh = earlier and is_recent(time.monotonic() - earlier.at, earlier.cost)
        if not is_fresh or self.uses_shared_state(question.tests):
            outcome = self.jobs.run(question)
            if not self.passes(outcome):
                self._find_cause(question, outcome, version, has_passed=earlier is not None)
                return "learned"
            self._passed[key] = _Pass(time.monotonic(), outcome.wall)
        return "passed" if version == self.lessons.version else "learned"

    def _key(self, question: Question) -> object:
        """Give the key under which a control that has passed is remembered.

        Jobs with one key take the same way to the same tests, so one control serves them.
        """
        routes = self.jobs.routes
        route, shortcuts = (
            routes.first_open(question.route, question.tests),
            routes.shortcuts(question),
        )
        about = question.tests or (question.tests, question.path)
        return route, frozenset(shortcuts), question.station, about

    def uses_shared_state(self, tests: Collection[int] | None) -> bool:
        """Tell whether these tests use something that another mutant may have spoiled."""
        return self.lessons.any_needs("the machine", tests) or bool(self.jobs.servers.users(tests))

    def _find_cause(
        self, question: Question, outcome: Outcome, version: int, has_passed: bool
    ) -> None:
        """Change one thing at a time until a failed control passes, and keep that as a lesson."""
        lessons, test = self.lessons, outcome.culprit
        if outcome.status == "blocked" or lessons.halted:
            lessons.changed()  # `Jobs` has held its test back
        elif outcome.fails_at_end:
            self._session_error = self.jobs.run(replace(question, explains=True)).detail or "failed"
        elif test == NO_TEST:
            if not self._blame_a_shortcut(question, test):
                outcome = self.jobs.run(replace(question, explains=True))
                raise NoVerdict(f"the unchanged code fails too: {outcome.detail or outcome.status}")
        elif test in lessons.runnable:
            self._find_tests_need(question, test, version, has_passed)

    def _find_tests_need(
        self, question: Question, test: int, version: int, has_passed: bool
    ) -> None:
        """Learn why a test fails its control, unless another worker learns something meanwhile.

        That may be the very cause, so the mutant starts over before the test is blamed.
        """
        jobs, lessons = self.jobs, self.lessons
        again = [self._clears(question, test), self._clears(question, test)]
        uses_servers = bool(jobs.servers.users(question.tests))
        if version != lessons.version:
            pass
        elif uses_servers and any(again) and jobs.servers.have_met_mutants:
            lessons.changed()  # a mutant had left something behind, and the teardown has removed it
        elif all(again) and jobs.pool.size > 1 and not lessons.any_needs("the machine", [test]):
            lessons.add_need("the machine", test)
        elif any(again) or (has_passed and not uses_servers):
            lessons.leave_out(test)
        elif self._blame_a_shortcut(question, test) or (uses_servers and not self.check_servers()):
            pass
        elif uses_servers and self._clears(question, test):
            lessons.changed()  # another test's teardown has removed it
        elif self._is_forked(question) and self._clears(replace(question, route="cold"), test):
            lessons.add_need("a new session", test)
        elif self._lacks_earlier_tests(question, test):
            lessons.add_need("earlier tests", test)
        elif version == lessons.version:
            lessons.leave_out(test)

    def _clears(self, question: Question, test: int) -> bool:
        """Tell whether a job, run with no other, does not fail at this test."""
        outcome = self.jobs.run(replace(question, exclusive=True))
        return self.passes(outcome) or outcome.culprit not in (test, NO_TEST)

    def _blame_a_shortcut(self, question: Question, test: int) -> bool:
        """Switch off the first shortcut without which the control passes, if there is one."""
        taken = self.jobs.routes.shortcuts(question) | {"memory cap"}
        if self.jobs.servers.users(None) and test not in self.jobs.passed_under_a_name:
            taken.add("xdist name")
        suspects = [each for each in SHORTCUTS if each in taken - self.lessons.switched_off]
        for count, shortcut in enumerate(suspects, 1):
            if self._clears(replace(question, without=frozenset(suspects[:count])), test):
                self.lessons.switch_off(shortcut)
                return True
        return False

    def _is_forked(self, question: Question) -> bool:
        return self.jobs.routes.first_open(question.route, question.tests) in ("swap", "import")

    def _lacks_earlier_tests(self, question: Question, test: int) -> bool:
        in_order = tuple(self.lessons.up_to(test))
        is_known = test in self.lessons.needing("earlier tests")
        return not (
            is_known or question.tests is None or question.tests[: len(in_order)] == in_order
        )

    def check_servers(self) -> bool:
        """Tell whether the tests that use servers pass as they did. If not, halt the run."""
        servers = self.jobs.servers
        if self.lessons.halted or not servers.have_met_mutants:
            return not self.lessons.halted
        question = Question("cold", None, keep_going=True)
        with self.jobs.one_turn(question):
            failed = set(servers.users(None))
            for _ in range(2):  # the first session's teardown may mend it
                outcome = self.jobs.run(question)
                if outcome.collected:
                    failed &= {outcome.stopped_at, *(failure.test for failure in outcome.failures)}
                if not failed:
                    servers.may_be_broken = False
                    return True
        names = ", ".join(sorted(map(servers.disposable.as_typed, self.suite.servers)))
        self.lessons.halted = _BROKEN.format(servers=names, test=self.suite.ids[min(failed)])
        return False

    def doubt(self, question: Question, test: int) -> Control:
        """Find out if a test that failed on a mutant, and then passed on it, is to blame."""
        if test == NO_TEST or self.jobs.servers.users(question.tests):
            return "passed"  # on a server, an earlier mutant's leftovers are the likely cause
        if not all(self._clears(question.control(), test) for _ in range(_DOUBTS)):
            self.lessons.leave_out(test)
        elif self.jobs.pool.size > 1 and not self.lessons.any_needs("the machine", [test]):
            self.lessons.add_need("the machine", test)
        else:
            return "passed"
        return "learned"

    def close_round(self, killers: Collection[int]) -> set[int]:
        """Run a round's killers once more without any mutant. Return those whose kills are void.

        New ones run on two workers at once, which finds tests that share something unseen.
        """
        jobs, lessons = self.jobs, self.lessons
        runnable = set(killers).intersection(lessons.runnable)
        apart = lessons.needing("earlier tests") | lessons.needing("a new session")
        tests = [t for t in sorted(runnable - apart) if not self.uses_shared_state([t])]
        tests += lessons.up_to(max(runnable & apart, default=NO_TEST)) if runnable & apart else []
        copies = 2 if jobs.pool.size > 1 and not self._run_in_pairs.issuperset(tests) else 1
        self._run_in_pairs.update(tests)
        count = min(jobs.pool.size // copies, len(tests)) if runnable.isdisjoint(apart) else 1
        parts = [sorted(set(tests[start::count])) for start in range(count)]

        def failing(part: list[int]) -> set[int]:
            outcome = jobs.run(Question("swap", tuple(part), keep_going=True))
            return {outcome.stopped_at, *(failure.test for failure in outcome.failures)} & runnable

        failed = set[int]().union(*jobs.pool.map(failing, parts * copies))
        if failed and copies == 2:
            fail_by_themselves = [failing(part) for part in parts if not failed.isdisjoint(part)]
            for test in failed.difference(*fail_by_themselves):
                lessons.add_need("the machine", test)
        if failed:  # their mutants are judged anew, with new controls that will find the cause
            self._passed = {key: _Pass(0.0, 0.0) for key in list(self._passed)}
        return failed | (set(killers) - runnable)

    def notes(self) -> Iterator[Note]:
        if self._session_error and not self.suite.bad_collectors:
            text = (
                "A worker's pytest ends with an error even without a mutant, so failures at the "
                "session's end were not counted"
            )
            yield Note("session", text, (self._session_error,))
