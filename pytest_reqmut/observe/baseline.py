"""Runs the unchanged suite under coverage. Tests that fail only in a worker get more tries."""

from __future__ import annotations

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace

from pytest_reqmut.core.launch import UserRun
from pytest_reqmut.core.model import State
from pytest_reqmut.worker.events import Collected, CollectionFailed, Finished, TestKey, TestStarted
from pytest_reqmut.worker.guard.rights import Rights
from pytest_reqmut.worker.messages import Job, Outcome, Route
from pytest_reqmut.worker.pool import Pool

_MOST_CRASHES = 10
_TOO_LARGE = "it would change a file of the project that is too large to copy"
_LEAST_PLAIN_SHARE = 0.2


class Unusable(Exception):
    """The suite cannot be run in a worker at all. Its arguments are a sentence, and the details."""


@dataclass
class ObservedRun:
    """An observed run of the unchanged suite."""

    outcome: Outcome
    route: Route
    """`cold`, or `fresh` if the suite cannot run in a fork."""
    slower_because: str = ""
    states: dict[TestKey, State] = field(default_factory=dict)
    """Only of the tests that are failing or flaky."""
    untraceable: set[TestKey] = field(default_factory=set)
    """These pass only while coverage is off."""
    errors: dict[str, str] = field(default_factory=dict)
    """The worker's own error for each test or file that works only in the user's process."""
    plain_share: float = 1.0
    """The tests' time without coverage, over their time with it. It serves only for guesses."""
    plain_seconds: Mapping[str, float] = field(default_factory=dict)
    """Each test's time in the user's own run, if there was one."""
    plain_start: float = math.inf
    """The seconds that the user's own pytest took to reach its first test, also for guesses."""
    left_out: frozenset[str] = frozenset()
    """The IDs of tests that the caller did not want run."""

    @property
    def is_usable(self) -> bool:
        return bool(self.outcome.all(Finished))

    @property
    def first_error(self) -> str:
        errors = (f"{name}: {error}" for name, error in self.errors.items())
        return next(errors, self.outcome.detail or self.outcome.status)


def run_baseline(
    pool: Pool, user: UserRun, routes: list[Route], run_tests: bool, leave_out: Collection[str] = ()
) -> ObservedRun:
    """Take the first of these routes that can run the suite as the user's process did.

    The tests in `leave_out` are collected, but are not run, now or on any mutant.
    """
    slowest = max((user.start_seconds, *user.seconds.values()))
    pool.shared.usual = lambda test: slowest
    tried: list[ObservedRun] = []
    for route in routes:
        job = Job(
            route,
            skip=tuple((name, -1) for name in leave_out),
            rights=Rights(observed=True),
            keep_going=True,
            bad_collectors=None,
        )
        tried.append(_observe(pool, user, job if run_tests else replace(job, tests=())))
        if tried[-1].is_usable and not tried[-1].errors:
            break
    best = min(tried, key=lambda found: (not found.is_usable, len(found.errors)))
    if not best.is_usable:
        *before, last = best.first_error.splitlines()
        raise Unusable(f"The unchanged tests do not run in a worker: {last}", *before)
    best.left_out = frozenset(leave_out)
    best.plain_seconds, best.plain_start = user.seconds, user.start_seconds
    timed = [result for result in best.outcome.results if result.id in user.seconds]
    if traced := sum(result.seconds for result in timed):
        plain = sum(user.seconds[result.id] for result in timed)
        best.plain_share = min(max(plain / traced, _LEAST_PLAIN_SHARE), 1.0)
    best.slower_because = "" if best is tried[0] else tried[0].first_error
    return best


def _observe(pool: Pool, user: UserRun, job: Job) -> ObservedRun:
    outcome, failed = _run(pool, job)
    found = ObservedRun(outcome, job.route)
    if not found.is_usable:
        found.errors = {name: error for (name, _), error in failed.items()}
        return found
    found.errors = {n: e for n, e in outcome.all(CollectionFailed) if n not in user.uncollected}
    if job.route != "fresh":
        early = filter(None, map(outcome.mirror.project_path, outcome.subjects("preloaded")))
        found.errors.update(dict.fromkeys(early, "it is imported before pytest starts"))

    keys = outcome.all(Collected)[0].keys
    failed_for_user = {key for key in keys if key[0] in user.failed}
    same_order = list(user.seconds) == [name for name, _ in keys[: len(user.seconds)]]
    surprises = {key for key in failed if key[0] in user.seconds} - failed_for_user
    flaky = failed_for_user - failed.keys() if same_order and job.tests is None else set()
    if surprises:
        last = max(map(keys.index, surprises))
        job = replace(job, skip=(*job.skip, *keys[last + 1 :]))
        flaky |= surprises - _run(pool, job)[1].keys()
    if surprises - flaky:
        found.untraceable = surprises - flaky - _run(pool, replace(job, rights=Rights()))[1].keys()
    found.errors.update({key[0]: failed[key] for key in surprises - flaky - found.untraceable})
    found.states = dict.fromkeys(failed.keys() - found.untraceable, "failing")
    found.states.update(dict.fromkeys(flaky, "flaky"))
    return found


def _run(pool: Pool, job: Job) -> tuple[Outcome, Mapping[TestKey, str]]:
    """Return a run, and each failed test's error. A test that ends the process is left out."""
    lost: dict[TestKey, str] = {}
    while True:
        outcome = pool.run(replace(job, skip=(*job.skip, *lost)))
        results, started = outcome.results, outcome.all(TestStarted)
        cut_short = len(results) < len(started) or (results and results[-1].how == "crash")
        if not cut_short or len(lost) == _MOST_CRASHES:
            return outcome, {each.key: each.message for each in outcome.failures} | lost
        is_blocked = outcome.status == "blocked"
        lost[started[-1].key] = _TOO_LARGE if is_blocked else f"{outcome.status}: {outcome.detail}"
