"""Judges mutants in rounds. A round's verdicts are final together, so a partial result is fair."""

from __future__ import annotations

import itertools
import logging
import math
import time
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import takewhile

from pytest_reqmut.core.model import Mutant, Verdict
from pytest_reqmut.core.progress import Progress
from pytest_reqmut.verify.estimate import Estimate
from pytest_reqmut.verify.judge import Evidence, Judge, Unswappable
from pytest_reqmut.verify.whole_suite import WholeSuite, batches
from pytest_reqmut.worker.messages import SWAPS, Route
from pytest_reqmut.worker.pool.supervisor import Stopped

log = logging.getLogger(__name__)

_ROUTES = ("fresh", "cold", "import", "swap", "warm", "group")
"""Long jobs go first, so that all workers end together."""
_FIRST_ROUND, _GROWTH = 24, 5
_CHECKS = 15
"""A budget that holds fewer whole sessions than this is spent in one round."""
_FORK_SECONDS = 0.012
_SHARE_RUN = 0.3
"""Of a mutant's tests, the share that runs on average, since a kill stops at the first failure."""

_Task = Callable[[], Mutant | None]


@dataclass
class Request:
    """Mutants to judge, in an order of which every start is a fair sample."""

    mutants: Sequence[Mutant]
    every_killer: Collection[str] = ()
    known: Mapping[str, Evidence] = field(default_factory=dict)
    """From earlier runs: a final verdict, or only the tests that a mutant has passed."""
    deadline: float | None = None
    """By `time.monotonic`."""
    checks_survivors: bool = True
    """Without this, no survivor meets the whole suite, and each stays in `provisional`."""
    keep: Callable[[Mutant, Evidence], None] = lambda mutant, evidence: None
    """Told of each result as it comes, and again when it is final."""
    done: dict[str, Evidence] = field(default_factory=dict)
    """The answer. It grows round by round, and so outlives an interrupt."""
    provisional: dict[str, Verdict] = field(default_factory=dict)
    """Mutants that survived the tests that reach them, and have not met the whole suite yet."""


def rounds(count: int) -> Iterator[int]:
    """The size of each round."""
    size = _FIRST_ROUND
    while count > 0:
        size = count if count < 2 * size else size
        yield size
        count, size = count - size, size * _GROWTH


class Scheduler:
    def __init__(self, judge: Judge, progress: Progress) -> None:
        self.judge, self.progress, self.candidates = judge, progress, judge.candidates
        self.jobs, self.suite = judge.controls.jobs, judge.controls.suite
        self.pool = self.jobs.pool
        wide = sum(fixture.seconds for fixture in self.suite.fixtures.values())
        self.session_seconds = self.suite.start_seconds + sum(self.suite.seconds) + wide

    def route(self, mutant: Mutant) -> Route:
        route = self.jobs.warmed(self.candidates.route(mutant), mutant.edits)
        return self.jobs.open_route(route, [])

    def cost(self, mutant: Mutant) -> float:
        """A guess, in seconds of one worker."""
        suite, tests = self.suite, self.candidates.all(mutant)
        route = self.route(mutant)
        start = _FORK_SECONDS if route in SWAPS else suite.start_seconds / 2
        is_set_up = route in ("warm", "group")
        start = start + suite.fixture_seconds(min(tests)) * (not is_set_up) if tests else 0.0
        share = max(_SHARE_RUN, 1 / max(len(tests), 1))
        return start + share * sum(suite.seconds[test] for test in tests)

    def estimate(self, mutants: Sequence[Mutant]) -> Estimate:
        costs = {mutant.id: self.cost(mutant) for mutant in mutants}
        return Estimate(costs, rounds(len(costs)), self.session_seconds, self.pool.size)

    def run(self, request: Request) -> None:
        final = {name for name, evidence in request.known.items() if evidence.verdict}
        waiting = list(request.mutants)
        estimate = self.estimate([mutant for mutant in waiting if mutant.id not in final])
        costs = estimate.costs
        self.progress.stage("mutants", len(costs), lambda: estimate.seconds)
        # A rerun's old survivors need only the check, so they add no round.
        sizes = rounds(len(costs.keys() - request.known.keys()))
        checks: list[_Task] = []
        while waiting:
            open_ = [mutant for mutant in waiting if mutant.id in costs]
            new = [at for at, mutant in enumerate(open_) if mutant.id not in request.known]
            size = next(iter(new[next(sizes, len(new)) :]), len(open_))
            if request.deadline:  # what is left of it is known only after the checks
                self._do(checks)
                if request.deadline - time.monotonic() < _CHECKS * self.session_seconds:
                    size = len(open_)  # each further round would spend too much of it on checks
            round_ = _Round(self, request, estimate, checks)
            mutants = round_.search(waiting, open_[:size])
            checks, waiting = round_.checks(mutants), waiting[len(mutants) :] if mutants else []
        self._do(checks)

    def _do(self, tasks: list[_Task]) -> None:
        self.pool.map(lambda task: task(), tasks)
        tasks.clear()


class _Round:
    """The checks of the round before it run beside its search, so that no worker waits for them."""

    def __init__(
        self, scheduler: Scheduler, request: Request, estimate: Estimate, tasks: list[_Task]
    ) -> None:
        self._scheduler, self._request, self._tasks = scheduler, request, tasks
        self._estimate = estimate
        self._judge, self._suite, self._pool = scheduler.judge, scheduler.suite, scheduler.pool
        self._found = {name: found for name, found in request.known.items() if found.verdict}

    def search(self, waiting: list[Mutant], open_: list[Mutant]) -> list[Mutant]:
        """Look for the killers of at most these, and return the start of `waiting` that is done."""
        request, found = self._request, self._found
        try:
            self._search_in_time(open_)
        except (KeyboardInterrupt, Stopped):
            ended = (m.id for m in waiting if m.id in found and not _is_open(found[m.id]))
            request.done.update({name: found[name] for name in ended})
            raise
        mutants = list(takewhile(lambda mutant: mutant.id in found, waiting))
        while void := self._void_kills([m for m in mutants if not found[m.id].final]):
            self._search(void)
        return mutants

    def _search_in_time(self, mutants: list[Mutant]) -> None:
        """Take them bit by bit, for as long as there is time left to check the survivors."""
        done, started = 0, time.monotonic()
        while (deadline := self._request.deadline) and done < len(mutants):
            sessions = math.ceil(max(len(self._batches(mutants[:done])), 1) / self._pool.size)
            killers = set[int]().union(*map(self._killers, mutants[:done]))
            now = time.monotonic()
            spare = deadline - now - (sessions + 0.1) * self._scheduler.session_seconds
            spare -= self._judge.controls.recheck_seconds(killers)
            more = min(int(spare / 2 * done / (now - started)), done) if done else self._pool.size
            if spare < 0 or not more:
                return
            self._search(mutants[done : done + more])
            done += more
        self._search(mutants[done:])

    def _search(self, mutants: list[Mutant]) -> None:
        """Mutants that share fork servers run one after another."""

        def fork_server(mutant: Mutant) -> tuple[int, ...]:
            route, file = self._scheduler.route(mutant), self._suite.load_order.get(mutant.path, -1)
            place = (file, mutant.line) if route in ("import", "group") else ()
            return _ROUTES.index(route), *place

        while mutants or self._tasks:
            self._tasks += (partial(self._try, m) for m in sorted(mutants, key=fork_server))
            tasks, self._tasks = self._tasks, []
            mutants = list(filter(None, self._pool.map(lambda task: task(), tasks)))

    def _try(self, mutant: Mutant) -> Mutant | None:
        """Give it back if it needs another route."""
        request, started = self._request, time.monotonic()
        known = request.known.get(mutant.id)
        known = known if known and not known.verdict else Evidence()
        try:
            evidence = self._judge.judge(mutant, known, mutant.id in request.every_killer)
        except Unswappable:
            return mutant
        seconds = time.monotonic() - started
        if mutant.id not in self._found:
            self._estimate.searched(mutant.id, seconds)
            self._scheduler.progress.advance()
        self._found[mutant.id] = evidence
        request.keep(mutant, evidence)
        if evidence.verdict and _is_open(evidence):
            request.provisional[mutant.id] = evidence.verdict
        _log(mutant, evidence, f"in {seconds:.3f} s on route {self._scheduler.route(mutant)}")
        return None

    def _killers(self, mutant: Mutant) -> set[int]:
        verdict, numbers = self._found[mutant.id].verdict, self._suite.numbers
        names = verdict.killed_by if verdict and verdict.how != "import" else ()
        return {numbers[name] for name in names if name in numbers}

    def _void_kills(self, mutants: list[Mutant]) -> list[Mutant]:
        void = self._judge.controls.recheck(set[int]().union(*map(self._killers, mutants)))
        return [mutant for mutant in mutants if self._killers(mutant) & void]

    def _batches(self, mutants: list[Mutant]) -> list[list[Mutant]]:
        survivors = [mutant for mutant in mutants if _is_open(self._found[mutant.id])]
        alone = [[mutant] for mutant in survivors if self._found[mutant.id].leaks]
        rest = [mutant for mutant in survivors if not self._found[mutant.id].leaks]
        return [*batches(rest, self._judge.candidates.place), *alone]

    def checks(self, mutants: list[Mutant]) -> list[_Task]:
        """One for each batch of their survivors. The last to end makes all verdicts final."""
        if not self._request.checks_survivors:
            mutants = [mutant for mutant in mutants if not _is_open(self._found[mutant.id])]
        found, caught, todo = self._found, dict[str, Verdict](), self._batches(mutants)
        ended = itertools.count(1)
        self._estimate.round_ended(len(todo))

        def check(batch: list[Mutant]) -> None:
            passed, started = {m.id: found[m.id].tests for m in batch}, time.monotonic()
            caught.update(WholeSuite(self._judge, passed).check(batch))
            self._estimate.checked(time.monotonic() - started)
            if next(ended) == len(todo):
                self._conclude(mutants, caught)

        if not todo:
            self._conclude(mutants, caught)
        return [partial(check, batch) for batch in todo]

    def _conclude(self, mutants: list[Mutant], caught: Mapping[str, Verdict]) -> None:
        found = self._found
        # Where a test has noticed an "uncovered" mutant, coverage was blind to those lines.
        noticed = (m for m in mutants if m.id in caught and caught[m.id].status != "error")
        blind = {(m.path, m.reach) for m in noticed if _status(found[m.id]) == "uncovered"}
        for mutant in (mutant for mutant in mutants if not found[mutant.id].final):
            evidence = found[mutant.id]
            if _is_open(evidence):
                if mutant.id in caught:
                    evidence = Evidence(caught[mutant.id], entered=None, whole=True)
                elif (mutant.path, mutant.reach) in blind:
                    evidence = replace(evidence, verdict=self._judge.survivor(mutant, ran=True))
                _log(mutant, evidence, "after the whole suite")
            found[mutant.id] = evidence
            self._request.keep(mutant, replace(evidence, final=True))
        for mutant in mutants:
            self._request.done[mutant.id] = found[mutant.id]
            self._request.provisional.pop(mutant.id, None)


def _log(mutant: Mutant, evidence: Evidence, how: str) -> None:
    killers = ", ".join(evidence.verdict.killed_by if evidence.verdict else ())
    place = f"{mutant.path}:{mutant.line} {mutant.operator}"
    log.info("mutant %s %s: %s %s %s", mutant.id, place, _status(evidence), how, killers)


def _status(evidence: Evidence) -> str:
    return evidence.verdict.status if evidence.verdict else ""


def _is_open(evidence: Evidence) -> bool:
    return _status(evidence) in ("survived", "uncovered") and not evidence.final
