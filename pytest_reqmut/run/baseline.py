"""Runs the unchanged suite in the workers, to learn which tests can be trusted, and how."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

from pytest_reqmut.run.pool import Pool, Worker
from pytest_reqmut.worker.effects import is_shared
from pytest_reqmut.worker.findings import Sighting, Survey
from pytest_reqmut.worker.messages import NO_TEST, Job, Route, Setup

_PATIENCE = (30.0, 30.0, 20.0)
_UNKNOWN_SECONDS = 30.0
"""For a test that the user's own run did not reach."""
_ALONE_SECONDS = 20.0
_MOST_CRASHES = 10


class Unusable(Exception):
    """The suite cannot be run in a worker at all."""


@dataclass(frozen=True)
class FirstRun:
    """The user's own run, in its order."""

    seconds: Mapping[str, float]
    failed: frozenset[str]


@dataclass
class Baseline:
    survey: Survey
    route: Route
    fallback: str = ""
    """Why the route is not the fastest."""
    forward: Sighting = field(default_factory=Sighting)
    others: list[Sighting] = field(default_factory=list)
    """The suite backwards and, where that differs, each test alone."""
    failing: set[int] = field(default_factory=set)
    flaky: set[int] = field(default_factory=set)
    ordered: set[int] = field(default_factory=set)
    blind: set[int] = field(default_factory=set)
    """These pass only while coverage is off."""
    once: dict[str, set[int]] = field(default_factory=dict)
    """By file, lines that a test runs or not, depending on the tests before it."""
    seen_alone: bool = False

    @property
    def usable(self) -> list[int]:
        left_out = self.failing | self.flaky
        return [index for index in range(len(self.survey.rows)) if index not in left_out]


def take_survey(worker: Worker, engine: str, can_fork: bool) -> tuple[Survey, Route]:
    routes: list[Route] = ["collected"] if can_fork and engine != "fresh" else []
    if engine != "fork":
        routes.append("fresh")
    detail = ""
    for route in routes:
        outcome = worker.ask(Job(route, "survey"))
        if outcome.value is not None:
            return outcome.value, route
        detail = outcome.detail
    raise Unusable(f"A worker could not collect the tests: {detail}.")


class Observation:
    def __init__(
        self, pool: Pool, setup: Setup, survey: Survey, route: Route, first: FirstRun, engine: str
    ) -> None:
        self.pool, self.first, self.engine = pool, first, engine
        self.rows = survey.rows
        self.result = Baseline(survey, route)
        self.indirect: frozenset[int] | None = frozenset()
        if route == "collected" and survey.unforkable:
            self.result.route, self.result.fallback = "cold", survey.unforkable
        self.shares_at_import = any(
            is_shared(kind) and kind != "append" for kind, _ in survey.trail.effects
        )
        rows = tuple(
            replace(r, seconds=first.seconds.get(r.id, _UNKNOWN_SECONDS)) for r in self.rows
        )
        bad = frozenset(survey.errors)
        pool.configure(replace(setup, rows=rows, bad_collectors=bad, start_seconds=survey.seconds))

    def run(self) -> Baseline:
        result, pool = self.result, self.pool
        has_second = len(pool.workers) > 1 and pool.workers[1].is_running
        if result.route == "collected" and has_second and not self.shares_at_import:
            ready = pool.in_background(pool.workers[1].ask, Job("collected", tests=()))
            self._forward()
            ready()
        else:
            self._forward()
        if len(result.usable) > 1:
            self._backward()
        if result.once:
            self._alone()
        return result

    def glance(self, tests: list[int]) -> tuple[Sighting, Sighting] | None:
        """These tests forwards and backwards, if they pass and run the same code both ways."""
        if not tests:
            return Sighting(), Sighting()
        forward, failed = self._watch(tests)
        if failed or len(tests) == 1:
            return None if failed else (forward, forward)
        backward, failed = self._watch(tests, backwards=True)
        same = not failed and all(forward.trails[i].arcs == backward.trails[i].arcs for i in tests)
        return (forward, backward) if same else None

    def _watch(
        self, tests: Iterable[int], route: Route | None = None, backwards: bool = False
    ) -> tuple[Sighting, set[int]]:
        """A run, and the tests that failed in it. One that ends the process is left out."""
        wanted = list(tests)
        lost: set[int] = set()
        while len(lost) <= _MOST_CRASHES:
            job = self._job(route, [index for index in wanted if index not in lost], backwards)
            outcome = self.pool.workers[0].ask(job)
            if outcome.value is not None:
                return outcome.value, lost | set(outcome.failures)
            if outcome.stopped_at == NO_TEST:
                break
            lost.add(outcome.stopped_at)
            if job.route == "collected":
                break  # the fork may be the cause, and then the next would hang too
        return Sighting(), set(wanted)

    def _job(self, route: Route | None, tests: Iterable[int], backwards: bool = False) -> Job:
        job = Job(route or self.result.route, "observe", tests=tuple(tests), backwards=backwards)
        return replace(job, keep_going=True, patience=_PATIENCE, indirect=self.indirect)

    def _forward(self) -> None:
        result, first = self.result, self.first
        everything = range(len(self.rows))
        ids = [row.id for row in self.rows]
        failed_first = {index for index in everything if ids[index] in first.failed}
        same_order = list(first.seconds) == ids[: len(first.seconds)]
        result.forward, failed = self._watch(everything)
        if failed != failed_first and any(row.direct for row in self.rows):
            self.indirect = None  # direct calls may be the cause
            result.forward, failed = self._watch(everything)
        always = set(failed)
        if failed - failed_first or (failed_first - failed and not same_order):
            for _ in range(2 if result.forward.attempts else 0):
                again = self._watch(everything)[1]
                always &= again
                failed |= again
        surprises = {index for index in always - failed_first if ids[index] in first.seconds}
        if surprises or not result.forward.attempts:
            cured = self._cure(surprises or always)
            failed, always = failed - cured, always - cured
        result.failing = {i for i in always if i in failed_first or ids[i] not in first.seconds}
        result.flaky = (failed | failed_first if same_order else failed) - result.failing
        if self.rows and not result.forward.attempts:
            raise Unusable("The unchanged tests do not run to their end in a worker.")

    def _cure(self, tests: set[int]) -> set[int]:
        """Which of these pass in a process that is more like the user's own?"""
        result, everything = self.result, range(len(self.rows))
        routes: list[Route] = ["cold"] if result.route == "collected" else []
        if result.route != "fresh" and self.engine == "auto":
            routes.append("fresh")
        cured: set[int] = set()
        for route in routes:
            sighting, failed = self._watch(everything, route)
            if tests - cured - failed:
                failed |= self._watch(everything, route)[1]
            if found := tests - cured - failed:
                result.route, result.forward = route, sighting
                result.fallback = f"{self.rows[min(found)].id} does not pass in a forked process"
                cured |= found
            if cured == tests:
                return cured
        job = replace(self._job(None, everything), task="test")
        outcomes = [self.pool.workers[0].ask(job) for _ in range(2)]
        if all(outcome.status == "passed" or outcome.failures for outcome in outcomes):
            result.blind = tests - cured - {i for outcome in outcomes for i in outcome.failures}
        return cured | result.blind

    def _backward(self) -> None:
        result = self.result
        tests = [index for index in result.usable if index not in result.blind]
        backward, failed = self._watch(tests, backwards=True)
        if failed and backward.attempts:
            again = self._watch(tests, backwards=True)[1]
            result.flaky |= failed ^ again
            for _ in range(2):
                result.flaky |= self._watch(result.usable)[1] - result.blind
            result.ordered = failed - result.flaky
        result.others.append(backward)
        for index, trail in backward.trails.items():
            if index not in failed and index in result.forward.trails:
                one, other = result.forward.trails[index].arcs, trail.arcs
                for name in one.keys() | other.keys():
                    if one.get(name) != other.get(name):
                        lines = _lines(one.get(name, ())) ^ _lines(other.get(name, ()))
                        if lines:
                            result.once.setdefault(name, set()).update(lines)

    def _alone(self) -> None:
        """Alone, a test fills the caches and makes the imports that it depends on."""
        result = self.result
        tests = [i for i in result.usable if i not in result.ordered and i not in result.blind]
        start = 0.0 if result.route == "collected" else result.survey.seconds
        cost = sum(start + result.forward.fixture_seconds.get(index, 0.0) for index in tests)
        if cost > max(_ALONE_SECONDS, 5 * sum(self.first.seconds.values())):
            return
        alone = Sighting()

        def watch(index: int, worker: Worker) -> None:
            effects = result.forward.trails[index].effects if index in result.forward.trails else ()
            shares = self.shares_at_import or any(is_shared(kind) for kind, _ in effects)
            job = replace(self._job(None, [index]), alone=True)
            outcome = worker.ask(job, alone=shares)
            if outcome.status == "passed":
                alone.trails.update(outcome.value.trails)
                alone.attempts.update(outcome.value.attempts)
            else:
                steady = worker.ask(job, alone=True).status != "passed"
                (result.ordered if steady else result.flaky).add(index)

        self.pool.each(watch, tests)
        result.others.append(alone)
        result.seen_alone = True


def _lines(arcs: Iterable[tuple[int, int]]) -> set[int]:
    return {line for arc in arcs for line in arc if line > 0}
