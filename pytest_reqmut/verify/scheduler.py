"""Judges mutants in rounds. A round's verdicts are final together, so a partial result is fair."""

from __future__ import annotations

import logging
import math
import time
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import takewhile

from pytest_reqmut.core.model import Mutant
from pytest_reqmut.core.progress import Progress
from pytest_reqmut.verify.judge import Evidence, Judge, Unswappable
from pytest_reqmut.verify.whole_suite import WholeSuite, batches
from pytest_reqmut.worker.messages import SWAPS, Route
from pytest_reqmut.worker.supervisor import Stopped

log = logging.getLogger(__name__)

_ROUTES = ("fresh", "cold", "import", "swap", "warm", "group")
"""Long jobs go first, so that all workers end together."""
_FIRST_ROUND, _GROWTH = 24, 5
_CHECKS = 15
"""A budget that holds fewer whole sessions than this is spent in one round."""
_FORK_SECONDS = 0.012
_SHARE_RUN = 0.3
"""Of a mutant's tests, the share that runs on average, since a kill stops at the first failure."""


@dataclass
class Request:
    """Mutants to judge, in an order of which every start is a fair sample."""

    mutants: Sequence[Mutant]
    every_killer: Collection[str] = ()
    known: Mapping[str, Evidence] = field(default_factory=dict)
    """From earlier runs: a final verdict, or only the tests that a mutant has passed."""
    deadline: float | None = None
    """By `time.monotonic`."""
    keep: Callable[[Mutant, Evidence], None] = lambda mutant, evidence: None
    """Told of each result as it comes, and again when it is final."""
    done: dict[str, Evidence] = field(default_factory=dict)
    """The answer. It grows round by round, and so outlives an interrupt."""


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
        self._session = self.suite.start_seconds + sum(self.suite.seconds) + wide

    def _route(self, mutant: Mutant) -> Route:
        route = self.jobs.warmed(self.candidates.route(mutant), mutant.edits)
        return self.jobs.open_route(route, [])

    def cost(self, mutant: Mutant) -> float:
        """A guess, in seconds of one worker."""
        suite, tests = self.suite, self.candidates.all(mutant)
        route = self._route(mutant)
        start = _FORK_SECONDS if route in SWAPS else suite.start_seconds / 2
        is_set_up = route in ("warm", "group")
        start = start + suite.fixture_seconds(min(tests)) * (not is_set_up) if tests else 0.0
        return start + _SHARE_RUN * sum(suite.seconds[test] for test in tests)

    def check_cost(self, count: int) -> float:
        return self._session * sum(min(1 + size / 12, 4 + size / 100) for size in rounds(count))

    def expected_seconds(self, mutants: Sequence[Mutant]) -> float:
        return (sum(map(self.cost, mutants)) + self.check_cost(len(mutants))) / self.pool.size

    def run(self, request: Request) -> None:
        final = {name for name, evidence in request.known.items() if evidence.verdict}
        waiting = list(request.mutants)
        costs = {mutant.id: self.cost(mutant) for mutant in waiting if mutant.id not in final}
        work = sum(costs.values()) + self.check_cost(len(costs))
        self.progress.stage("mutants", len(costs), work)
        # A rerun's old survivors need only the check, so they add no round.
        sizes = rounds(len(costs.keys() - request.known.keys()))
        while waiting:
            open_ = [mutant for mutant in waiting if mutant.id in costs]
            new = [at for at, mutant in enumerate(open_) if mutant.id not in request.known]
            size = next(iter(new[next(sizes, len(new)) :]), len(open_))
            if request.deadline and request.deadline - time.monotonic() < _CHECKS * self._session:
                size = len(open_)  # each further round would spend too much of it on checks
            taken = self._round(request, waiting, open_[:size], costs)
            waiting = waiting[taken:] if taken else []

    def _search_in_time(
        self,
        request: Request,
        mutants: list[Mutant],
        found: dict[str, Evidence],
        costs: Mapping[str, float],
    ) -> None:
        """Take them bit by bit, for as long as there is time left to check the survivors."""
        done, started = 0, time.monotonic()
        while request.deadline and done < len(mutants):
            survivors = [mutant for mutant in mutants[:done] if _survives(found[mutant.id])]
            sessions = math.ceil(max(len(self._batches(survivors, found)), 1) / self.pool.size)
            now = time.monotonic()
            spare = request.deadline - now - (sessions + 0.25) * self._session
            count = min(int(spare / 2 * done / (now - started)), done) if done else self.pool.size
            if spare < 0 or not count:
                return
            self._search(request, mutants[done : done + count], found, costs)
            done += count
        self._search(request, mutants[done:], found, costs)

    def _round(
        self,
        request: Request,
        waiting: list[Mutant],
        open_: list[Mutant],
        costs: Mapping[str, float],
    ) -> int:
        """Settle a start of `waiting`, with at most these to run, and return its length."""
        found = {m.id: request.known[m.id] for m in waiting if m.id not in costs}
        try:
            self._search_in_time(request, open_, found, costs)
        except (KeyboardInterrupt, Stopped):
            # The kills that lead the round are a fair sample. Any later ones alone would not be.
            leading = takewhile(lambda m: m.id in found and not _is_open(found[m.id]), waiting)
            request.done.update({mutant.id: found[mutant.id] for mutant in leading})
            raise
        mutants = list(takewhile(lambda mutant: mutant.id in found, waiting))
        unsettled = [mutant for mutant in mutants if not found[mutant.id].final]
        while void := self._void_kills(unsettled, found):
            self._search(request, void, found, {})
        self._check([mutant for mutant in unsettled if _survives(found[mutant.id])], found)
        for mutant in unsettled:
            request.keep(mutant, replace(found[mutant.id], final=True))
        request.done.update({mutant.id: found[mutant.id] for mutant in mutants})
        return len(mutants)

    def _search(
        self,
        request: Request,
        mutants: list[Mutant],
        found: dict[str, Evidence],
        costs: Mapping[str, float],
    ) -> None:
        """Mutants that share fork servers run one after another."""

        def judge(mutant: Mutant) -> Mutant | None:
            known, started = request.known.get(mutant.id), time.monotonic()
            known = known if known and not known.verdict else Evidence()
            try:
                evidence = self.judge.judge(mutant, known, mutant.id in request.every_killer)
            except Unswappable:
                return mutant
            found[mutant.id] = evidence
            request.keep(mutant, evidence)
            self.progress.advance(mutant.id in costs, costs.get(mutant.id, 0.0))
            route = self._route(mutant)
            _log(mutant, evidence, f"in {time.monotonic() - started:.3f} s on route {route}")
            return None

        def fork_server(mutant: Mutant) -> tuple[int, ...]:
            route, file = self._route(mutant), self.suite.load_order.get(mutant.path, -1)
            place = (file, mutant.line) if route in ("import", "group") else ()
            return _ROUTES.index(route), *place

        while mutants:
            mutants = sorted(mutants, key=fork_server)
            mutants = list(filter(None, self.pool.map(judge, mutants)))

    def _void_kills(self, mutants: list[Mutant], found: Mapping[str, Evidence]) -> list[Mutant]:
        def killers(mutant: Mutant) -> set[int]:
            verdict, numbers = found[mutant.id].verdict, self.suite.numbers
            names = verdict.killed_by if verdict and verdict.how != "import" else ()
            return {numbers[name] for name in names if name in numbers}

        void = self.judge.controls.recheck(set[int]().union(*map(killers, mutants)))
        return [mutant for mutant in mutants if killers(mutant) & void]

    def _batches(self, survivors: list[Mutant], found: dict[str, Evidence]) -> list[list[Mutant]]:
        alone = [[mutant] for mutant in survivors if found[mutant.id].leaks]
        rest = [mutant for mutant in survivors if not found[mutant.id].leaks]
        return [*batches(rest, self.candidates.place), *alone]

    def _check(self, survivors: list[Mutant], found: dict[str, Evidence]) -> None:
        def check(batch: list[Mutant]) -> None:
            passed = {mutant.id: found[mutant.id].tests for mutant in batch}
            for name, verdict in WholeSuite(self.judge, passed).check(batch).items():
                found[name] = Evidence(verdict, entered=None, whole=True)
            self.progress.advance(0, self._session)

        uncovered = [m for m in survivors if _status(found[m.id]) == "uncovered"]
        self.pool.map(check, self._batches(survivors, found))
        # Where a test has noticed an "uncovered" mutant, coverage was blind to those lines.
        noticed = (m for m in uncovered if _status(found[m.id]) in ("killed", "timeout"))
        blind = {(mutant.path, mutant.reach) for mutant in noticed}
        for mutant in survivors:
            evidence = found[mutant.id]
            if _survives(evidence) and (mutant.path, mutant.reach) in blind:
                evidence = replace(evidence, verdict=self.judge.survivor(mutant, ran=True))
            found[mutant.id] = evidence
            _log(mutant, evidence, "after the whole suite")


def _log(mutant: Mutant, evidence: Evidence, how: str) -> None:
    killers = ", ".join(evidence.verdict.killed_by if evidence.verdict else ())
    place = f"{mutant.path}:{mutant.line} {mutant.operator}"
    log.info("mutant %s %s: %s %s %s", mutant.id, place, _status(evidence), how, killers)


def _status(evidence: Evidence) -> str:
    return evidence.verdict.status if evidence.verdict else ""


def _survives(evidence: Evidence) -> bool:
    return _status(evidence) in ("survived", "uncovered")


def _is_open(evidence: Evidence) -> bool:
    return _survives(evidence) and not evidence.final
