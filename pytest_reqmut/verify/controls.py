"""Control runs: the same job without the mutant. A failure counts only if its control passes."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from functools import partial
from typing import Any

from pytest_reqmut.core.model import Note
from pytest_reqmut.verify.jobs import Jobs
from pytest_reqmut.worker.messages import NO_TEST, SWAPS, Outcome, Route

_CHANCE = ("thread", "random", "spawn", "socket", "write", "append")


class RetryMutant(Exception):
    """Something was learned about a test, and the mutant must be run again in that light."""


class NoVerdict(Exception):
    """The mutant's status is `error`, for this reason."""


class Controls:
    """The control runs that have passed, and what was learned from those that failed."""

    def __init__(self, jobs: Jobs) -> None:
        self.jobs, self.suite = jobs, jobs.suite
        self.ordered: set[int] = set()
        """Tests that need those before them."""
        self.nondeterministic = self.suite.having(*_CHANCE)
        self._session_error = ""
        """What pytest prints, if it ends with an error although all tests pass."""
        self._passed: set[object] = set()
        self._rechecked: set[int] = set()

    def up_to(self, last: int) -> list[int]:
        return [test for test in self.suite.usable if test <= last]

    def passes(self, outcome: Outcome) -> bool:
        """The exit status counts, unless it is an error without any mutant too."""
        return outcome.status == "passed" or (outcome.fails_at_end and bool(self._session_error))

    def _is_forked(self, route: Route, tests: Sequence[int] | None) -> bool:
        return self.jobs.open_route(route, tests) in (*SWAPS, "import")

    def check(self, route: Route, path: str, tests: Sequence[int] | None) -> None:
        """Return if these tests pass unmutated. Otherwise find out why, and raise."""
        opened = self.jobs.open_route(route, tests)
        kind: object = opened
        if opened == "import":
            kind = self.jobs.base(path), self.jobs.unrelated(path, tests)
        key = (kind, *tests) if tests else (kind, route, tests is None or path)
        # What lies outside the project, an earlier mutant may have spoiled.
        if key in self._passed and self.jobs.serial.isdisjoint(tests or ()):
            return
        run = partial(self.jobs.run, route, path, (), tests, only=self.jobs.only(tests))
        outcome = run()
        if outcome.status == "passed" and outcome.values("hashed"):
            outcome = run()  # as a mutant's job may, it now finds its password hashes ready
        if outcome.status == "passed":
            self._passed.add(key)
            return
        if outcome.culprit != NO_TEST:
            self._diagnose(route, path, tests, outcome.culprit, key in self._passed)
        elif outcome.fails_at_end:
            self._session_error = outcome.detail or "an error status"
            self._passed.add(key)
        elif self.jobs.warms_up and self._passes_with(route, path, tests, warms_up=False):
            self._stop_warming_up(route, path, tests)
        elif self._passes_with(route, path, tests, confined=False):
            # It writes outside before any test, through a program or C code, which no event shows.
            self.jobs.unconfined.add(NO_TEST)
            self.jobs.serial.add(NO_TEST)
        else:
            raise NoVerdict(f"the unchanged code fails too: {outcome.detail or outcome.status}")
        raise RetryMutant

    def _passes_with(
        self, route: Route, path: str, tests: Sequence[int] | None, **options: Any
    ) -> bool:
        return self.jobs.run(route, path, (), tests, alone=True, **options).status == "passed"

    def _stop_warming_up(self, route: Route, path: str, tests: Sequence[int] | None) -> None:
        self.jobs.stop_warming_up(self.jobs.open_route(route, tests), path)
        self._passed.clear()

    def _diagnose(
        self, route: Route, path: str, tests: Sequence[int] | None, test: int, passed_before: bool
    ) -> None:
        jobs = self.jobs

        def passes(route: Route, **options: Any) -> bool:
            options.update(alone=True, only=jobs.only(tests))
            return jobs.run(route, path, (), tests, **options).culprit != test

        if test not in self.suite.usable:
            return  # another worker has just found out
        again, before = [passes(route), passes(route)], self.up_to(test)
        if all(again) and test not in jobs.serial and jobs.pool.size > 1:
            jobs.serial.add(test)
        elif any(again) or passed_before:
            self.leave_out(test)
        elif test not in jobs.unconfined and passes(route, confined=False):
            jobs.unconfined.add(test)
            jobs.serial.add(test)
        elif jobs.warms_up and passes(route, warms_up=False):
            self._stop_warming_up(route, path, tests)
        elif self._is_forked(route, tests) and passes("cold"):
            jobs.unforkable.add(test)
        elif tests is not None and list(tests[: len(before)]) != before:
            self.ordered.add(test)
        else:
            self.leave_out(test)

    def leave_out(self, test: int) -> None:
        self.suite.states[test] = "flaky"
        self.suite.usable = [other for other in self.suite.usable if other != test]

    def doubt(self, route: Route, path: str, tests: Sequence[int] | None, test: int) -> None:
        """The test failed on a mutant and then passed on it. Raise if the test is to blame."""
        if test == NO_TEST:
            return
        if any(self.jobs.run(route, path, (), tests, alone=True).culprit == test for _ in range(5)):
            self.leave_out(test)
            raise RetryMutant
        if test not in self.jobs.serial and self.jobs.pool.size > 1:
            self.jobs.serial.add(test)
            raise RetryMutant

    def recheck_seconds(self, killers: set[int]) -> float:
        pairs = self.jobs.pool.size // 2
        return pairs and sum(self.suite.seconds[test] for test in killers - self._rechecked) / pairs

    def recheck(self, killers: Collection[int]) -> set[int]:
        """Run each new killer unmutated on two workers at once. Return those whose kills are void.

        This finds tests that share something unseen, such as a database behind a C driver.
        """
        jobs, usable = self.jobs, set(self.suite.usable)
        apart = jobs.serial | jobs.unforkable | self.ordered | self._rechecked
        tests = sorted(usable.intersection(killers) - apart)
        self._rechecked.update(tests)

        def failing(part: list[int]) -> set[int]:
            outcome = jobs.run("swap", "", (), part, keep_going=True)
            return {outcome.stopped_at, *(failure.test for failure in outcome.failures)}

        pairs = min(jobs.pool.size // 2, len(tests))
        parts = [tests[start::pairs] for start in range(pairs)]
        failed = set[int]().union(*jobs.pool.map(failing, parts * 2)) - {NO_TEST}
        again = (failing(part) for part in parts if not failed.isdisjoint(part))
        void = failed.difference(*again)
        jobs.serial |= void
        return void | (set(killers) - usable)

    def notes(self) -> Iterator[Note]:
        if tests := self.ordered.intersection(self.suite.usable):
            text = "Order-dependent, so run only in the suite's order"
            yield Note("order", text, self.jobs.names(tests))
        if self._session_error and not self.suite.bad_collectors:
            text = (
                "A worker's pytest ends with an error even without a mutant, so failures at the "
                "session's end were not counted"
            )
            yield Note("session", text, (self._session_error,))
