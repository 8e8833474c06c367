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
from pytest_reqmut.verify.evidence import Evidence
from pytest_reqmut.verify.judge import Judge
from pytest_reqmut.verify.mutant_run import Unswappable
from pytest_reqmut.verify.stations import choose_stations
from pytest_reqmut.verify.whole_suite import WholeSuite, batches
from pytest_reqmut.worker.messages import NO_TEST, Route
from pytest_reqmut.worker.pool.supervisor import Stopped

log = logging.getLogger(__name__)

_ROUTES = ("fresh", "cold", "import", "swap")
"""Long jobs go first, so that all workers end together."""
_FIRST_ROUND, _GROWTH = 24, 5
_CHECKS = 15
"""A budget that holds fewer whole sessions than this is spent in one round."""
_CAUTION = 0.5
"""Of the time that is left, the share that the next step may take, as it brings checks too."""
_STEP_GROWTH = 4
_MARGIN = 1.5
"""The checks get this many times their guessed time: a batch that fails takes further sessions."""
_LEAST_SEARCH = 1 / 3
"""Of a budget, the share that the first search gets, whatever the checks may take."""
_FORK_SECONDS = 0.012
_SHARE_RUN = 0.3
"""Of a mutant's tests, the share that runs on average, since a kill stops at the first failure."""

_Task = Callable[[], Mutant | None]
"""Work for one worker. It returns a mutant that has to be tried again."""


@dataclass
class JudgingRequest:
    """Mutants to judge, in an order of which every start is a fair sample."""

    mutants: Sequence[Mutant]
    every_killer: Collection[str] = ()
    known: Mapping[str, Evidence] = field(default_factory=dict)
    """From earlier runs: a final verdict, or only the tests that a mutant has passed."""
    deadline: float | None = None
    """By `time.monotonic`."""
    final_checks: bool = True
    """Whether survivors must pass the whole suite, and kills must hold in the suite's order.

    Without these checks no verdict is final, and survivors stay in `provisional`. A later request
    with the same mutants does just the checks.
    """
    keep: Callable[[Mutant, Evidence], None] = lambda mutant, evidence: None
    """Told of each result as it comes, and again when it is final."""
    done: dict[str, Evidence] = field(default_factory=dict)
    """The answer. It grows round by round, and so outlives an interrupt."""
    provisional: dict[str, Verdict] = field(default_factory=dict)
    """Mutants that survived the tests that reach them, and have not met the whole suite yet."""


def rounds(count: int) -> Iterator[int]:
    """Yield the size of each round."""
    size = _FIRST_ROUND
    while count > 0:
        if count < 2 * size:
            size = count  # the rest is too small for a round of its own
        yield size
        count, size = count - size, size * _GROWTH


class Scheduler:
    """Shares out the mutants of a request among the workers, round by round."""

    def __init__(self, judge: Judge, progress: Progress) -> None:
        self.judge, self.progress, self.candidates = judge, progress, judge.candidates
        self.jobs, self.suite = judge.controls.jobs, judge.controls.suite
        self.pool = self.jobs.pool
        wide = sum(fixture.seconds for fixture in self.suite.fixtures.values())
        self.seconds = [each * self.suite.baseline.plain_share for each in self.suite.seconds]
        """A guess at each test's time in a job, which measures no coverage."""
        self.session_seconds = self.suite.usual_start + sum(self.seconds) + wide

    def route(self, mutant: Mutant) -> Route:
        return self.jobs.routes.first_open(self.candidates.route(mutant), [])

    def stations(self, mutants: Sequence[Mutant]) -> dict[str, int]:
        """Choose the test at which each mutant leaves the trunk, where that saves time."""
        if not self.suite.fixtures:
            return {}
        latest, first = {}, {}
        for mutant in mutants:
            if self.route(mutant) == "swap" and (use := self.candidates.first_use(mutant)):
                test, is_in_fixture = use
                first[mutant.id] = test
                latest[mutant.id] = test - 1 if is_in_fixture else test
        found = choose_stations(self.suite, latest, first)
        return {name: test for name, test in found.items() if self.jobs.routes.trunk_reaches(test)}

    def _cost(self, mutant: Mutant, has_station: bool) -> float:
        """Guess the seconds that one worker needs for a mutant."""
        suite, tests = self.suite, self.candidates.all(mutant)
        if not tests:
            return 0.0
        start = _FORK_SECONDS if self.route(mutant) == "swap" else suite.usual_start / 2
        fixtures = 0.0 if has_station else suite.fixture_seconds(min(tests))
        share = max(_SHARE_RUN, 1 / len(tests))
        return start + fixtures + share * sum(self.seconds[test] for test in tests)

    def estimate(self, mutants: Sequence[Mutant]) -> Estimate:
        stations = self.stations(mutants)
        costs = {mutant.id: self._cost(mutant, mutant.id in stations) for mutant in mutants}
        return Estimate(costs, rounds(len(costs)), self.session_seconds, self.pool.size)

    def run(self, request: JudgingRequest) -> None:
        """Fill in the request. After an interrupt, it holds every kill that was found."""
        found = {name: each for name, each in request.known.items() if each.verdict}
        try:
            self._run_rounds(request, found)
        except (KeyboardInterrupt, Stopped):
            ended = (m.id for m in request.mutants if m.id in found and not _is_open(found[m.id]))
            request.done.update({name: found[name] for name in ended})
            raise

    def _run_rounds(self, request: JudgingRequest, found: dict[str, Evidence]) -> None:
        waiting = list(request.mutants)
        estimate = self.estimate([mutant for mutant in waiting if mutant.id not in found])

        def seconds_left() -> float:
            return max(min(estimate.seconds, (request.deadline or math.inf) - time.monotonic()), 0)

        self.progress.stage("mutants", len(estimate.costs), seconds_left)
        # A rerun's old survivors need only the check, so they add no round.
        sizes = rounds(len(estimate.costs.keys() - request.known.keys()))
        checks: list[_Task] = []
        while waiting:
            unjudged = [mutant for mutant in waiting if mutant.id in estimate.costs]
            size = _size_with(next(sizes, len(unjudged)), unjudged, request.known)
            if request.deadline:  # what is left of it is known only after the checks
                self._do(checks)
                if request.deadline - time.monotonic() < _CHECKS * self.session_seconds:
                    size = len(unjudged)  # each further round would spend too much on checks
            round_ = _Round(self, request, found, estimate, checks)
            mutants = round_.search(waiting, unjudged[:size])
            checks = round_.checks(mutants)
            if not mutants:
                break  # the budget is spent
            waiting = waiting[len(mutants) :]
        self._do(checks)
        if request.final_checks and self.jobs.servers.may_be_broken:
            self.judge.controls.check_servers()  # or the user's next pytest would find out

    def _do(self, tasks: list[_Task]) -> None:
        self.pool.map(lambda task: task(), tasks)
        tasks.clear()


def _size_with(new: int, mutants: Sequence[Mutant], known: Collection[str]) -> int:
    """Return the length of the longest start of these mutants that holds so many new ones."""
    positions = [position for position, mutant in enumerate(mutants) if mutant.id not in known]
    return positions[new] if new < len(positions) else len(mutants)


class _Round:
    """One round: the search for the killers of some mutants, and then their final checks.

    The checks of the round before it run beside its search, so that no worker waits for them.
    """

    def __init__(
        self,
        scheduler: Scheduler,
        request: JudgingRequest,
        found: dict[str, Evidence],
        estimate: Estimate,
        tasks: list[_Task],
    ) -> None:
        self._scheduler, self._request, self._found = scheduler, request, found
        self._estimate, self._tasks = estimate, tasks
        self._judge, self._suite, self._pool = scheduler.judge, scheduler.suite, scheduler.pool
        self._stations: dict[str, int] = {}

    def search(self, waiting: list[Mutant], unjudged: list[Mutant]) -> list[Mutant]:
        """Look for the killers of at most these, and return the start of `waiting` that is done."""
        found = self._found
        self._search_in_time(unjudged)
        mutants = list(takewhile(lambda mutant: mutant.id in found, waiting))
        kills = [
            mutant for mutant in mutants if self._killers(mutant) and not found[mutant.id].final
        ]
        void = self._judge.controls.close_round(set[int]().union(*map(self._killers, kills)))
        self._search([mutant for mutant in kills if self._killers(mutant) & void])
        return mutants

    def _search_in_time(self, mutants: list[Mutant]) -> None:
        """Search a few mutants at a time, for as long as there is time left for the checks."""
        done, first_start, workers = 0, time.monotonic(), self._pool.size
        costs = [self._estimate.costs[mutant.id] for mutant in mutants]
        seconds_each = max(sum(costs) / max(len(costs), 1), _FORK_SECONDS) / workers
        while (deadline := self._request.deadline) and done < len(mutants):
            started = time.monotonic()
            spare = deadline - started - _MARGIN * self._seconds_of_checks(mutants[:done])
            if not self._request.done:  # an overrun costs less than an empty sample
                spare = max(spare, first_start + _LEAST_SEARCH * (deadline - first_start) - started)
            if spare <= (seconds_each if done else 0):
                return
            # Each step may have to start the fork servers anew, so steps are few.
            most = _STEP_GROWTH * max(done, workers)
            more = max(int(min(_CAUTION * spare / seconds_each, most)), workers)
            self._search(mutants[done : done + more])
            if done or more > workers:  # or else its time was mostly that of starting them
                seconds_each = (time.monotonic() - started) / more
            done += more
        self._search(mutants[done:])

    def _seconds_of_checks(self, mutants: list[Mutant]) -> float:
        """Guess how long it takes to make the verdicts of these mutants final."""
        session, workers = self._scheduler.session_seconds, self._pool.size
        if not self._request.final_checks:
            return 0.0
        sessions = max(len(self._batches(mutants)), 1)
        in_order = sum(self._seconds_in_order(kills) for kills in self._kills_to_check(mutants))
        killers = set[int]().union(*map(self._killers, mutants))
        closing = 2 * sum(self._scheduler.seconds[test] for test in killers) / workers
        if self._scheduler.jobs.servers.users(None):  # they may have to take turns
            return (sessions + 1.1) * session + in_order + closing
        turns = math.ceil((sessions + in_order / session) / workers)
        return (turns + 0.1) * session + closing

    def _search(self, mutants: list[Mutant]) -> None:
        """Look for the killers of these mutants, on all workers.

        Mutants that share fork servers run one after another.
        """
        self._stations = self._scheduler.stations(mutants)

        def fork_server(mutant: Mutant) -> tuple[int, ...]:
            route = self._scheduler.route(mutant)
            if route == "import":
                file = self._suite.load_order.get(mutant.path, -1)
                return _ROUTES.index(route), file, mutant.line
            return _ROUTES.index(route), self._stations.get(mutant.id, NO_TEST)

        while mutants or self._tasks:
            self._tasks += (partial(self._try, m) for m in sorted(mutants, key=fork_server))
            tasks, self._tasks = self._tasks, []
            mutants = list(filter(None, self._pool.map(lambda task: task(), tasks)))

    def _try(self, mutant: Mutant) -> Mutant | None:
        """Judge a mutant, or give it back if it needs another route."""
        request, started = self._request, time.monotonic()
        known = request.known.get(mutant.id)
        if not known or known.verdict:
            known = Evidence()
        every_killer, station = mutant.id in request.every_killer, NO_TEST
        if self._scheduler.route(mutant) == "swap":
            station = self._stations.get(mutant.id, NO_TEST)
        try:
            evidence = self._judge.judge(mutant, known, every_killer, station)
        except Unswappable:
            return mutant
        seconds = time.monotonic() - started
        if mutant.id not in self._found:
            self._estimate.searched(mutant.id, seconds)
            self._scheduler.progress.advance()
        self._keep(mutant, evidence)
        _log(mutant, evidence, f"in {seconds:.3f} s on route {self._scheduler.route(mutant)}")
        return None

    def _keep(self, mutant: Mutant, evidence: Evidence) -> None:
        self._found[mutant.id] = evidence
        self._request.keep(mutant, evidence)
        if evidence.verdict and _is_open(evidence):
            self._request.provisional[mutant.id] = evidence.verdict
        else:
            self._request.provisional.pop(mutant.id, None)

    def _killers(self, mutant: Mutant) -> set[int]:
        verdict, numbers = self._found[mutant.id].verdict, self._suite.numbers
        names = verdict.killed_by if verdict and verdict.how != "import" else ()
        return {numbers[name] for name in names if name in numbers}

    def _batches(self, mutants: list[Mutant]) -> list[list[Mutant]]:
        survivors = [mutant for mutant in mutants if _is_open(self._found[mutant.id])]
        alone = [[mutant] for mutant in survivors if self._found[mutant.id].leaks]
        rest = [mutant for mutant in survivors if not self._found[mutant.id].leaks]
        return [*batches(rest, self._judge.candidates.place), *alone]

    def _killer(self, mutant: Mutant) -> int:
        return min(self._killers(mutant))

    def _is_on_trunk(self, mutant: Mutant) -> bool:
        reaches = self._scheduler.jobs.routes.trunk_reaches(self._killer(mutant))
        return reaches and self._scheduler.route(mutant) == "swap"

    def _kills_to_check(self, mutants: list[Mutant]) -> list[list[Mutant]]:
        """Group the kills that have yet to hold in the suite's order, each group for one worker."""
        found, scheduler = self._found, self._scheduler
        in_order = {m.id for m in mutants if found[m.id].whole} - set(self._request.every_killer)
        unsure = (m for m in mutants if not (found[m.id].final or m.id in in_order))
        kills = sorted(filter(self._killers, unsure), key=self._killer)
        on_trunk = list(filter(self._is_on_trunk, kills))
        apart = [[mutant] for mutant in kills if not self._is_on_trunk(mutant)]
        if not on_trunk:
            return apart
        # Each worker that helps has to run the trunk itself.
        worth = math.ceil(self._seconds_in_order(on_trunk) / scheduler.session_seconds - 1)
        size = math.ceil(len(on_trunk) / max(min(worth, self._pool.size), 1))
        return [on_trunk[start : start + size] for start in range(0, len(on_trunk), size)] + apart

    def _seconds_in_order(self, kills: list[Mutant]) -> float:
        """Guess the time that one group of `_kills_to_check` takes."""
        suite, seconds, last = self._suite, self._scheduler.seconds, self._killer(kills[-1])
        if self._is_on_trunk(kills[0]):
            forks = sum(_FORK_SECONDS + seconds[self._killer(mutant)] for mutant in kills)
            return forks + sum(seconds[:last]) + suite.fixture_seconds(last)
        earlier = self._judge.candidates.earlier(kills[0], last)
        start = suite.usual_start / 2 + suite.fixture_seconds(last) if earlier else 0.0
        return start + sum(seconds[test] for test in earlier)

    def checks(self, mutants: list[Mutant]) -> list[_Task]:
        """Return the work that makes their verdicts final. The last task to end concludes them."""
        found, changed = self._found, dict[str, Verdict]()
        if not self._request.final_checks:
            ended = (mutant.id for mutant in mutants if not _is_open(found[mutant.id]))
            self._request.done.update({name: found[name] for name in ended})
            return []
        survivors, kills = self._batches(mutants), self._kills_to_check(mutants)
        finished = itertools.count(1)
        self._estimate.round_ended(len(survivors))

        def check_survivors(batch: list[Mutant]) -> None:
            passed, started = {m.id: found[m.id].tests for m in batch}, time.monotonic()
            changed.update(WholeSuite(self._judge, passed).check(batch))
            self._estimate.checked(time.monotonic() - started)

        def check_kills(group: list[Mutant]) -> None:
            for mutant in group:
                if verdict := self._judge.overturn(mutant, self._killer(mutant)):
                    changed[mutant.id] = verdict
                    found[mutant.id] = Evidence(verdict, entered=None, whole=True)

        def task(check: Callable[[list[Mutant]], None], group: list[Mutant]) -> None:
            check(group)
            if next(finished) == len(survivors) + len(kills):
                self._conclude(mutants, changed)

        if not (survivors or kills):
            self._conclude(mutants, changed)
        tasks = [partial(task, check_survivors, batch) for batch in survivors]
        return [*tasks, *(partial(task, check_kills, group) for group in kills)]

    def _conclude(self, mutants: list[Mutant], changed: Mapping[str, Verdict]) -> None:
        """Make the verdicts final. `changed` holds those that the checks have overturned."""
        found = self._found
        # Where a test has noticed an "uncovered" mutant, coverage was blind to those lines.
        noticed = (m for m in mutants if m.id in changed and changed[m.id].killed_by)
        blind = {(m.path, m.reach) for m in noticed if _status(found[m.id]) == "uncovered"}
        for mutant in mutants:
            evidence = found[mutant.id]
            if not evidence.final:
                if mutant.id in changed:
                    evidence = Evidence(changed[mutant.id], entered=None, whole=True)
                elif _is_open(evidence) and (mutant.path, mutant.reach) in blind:
                    evidence = replace(evidence, verdict=self._judge.survivor(mutant, ran=True))
                if mutant.id in changed or _is_open(evidence):
                    _log(mutant, evidence, "after the whole suite")
                self._keep(mutant, replace(evidence, final=True))
            self._request.done[mutant.id] = found[mutant.id]


def _log(mutant: Mutant, evidence: Evidence, how: str) -> None:
    killers = ", ".join(evidence.verdict.killed_by if evidence.verdict else ())
    place = f"{mutant.path}:{mutant.line} {mutant.operator}"
    log.info("mutant %s %s: %s %s %s", mutant.id, place, _status(evidence), how, killers)


def _status(evidence: Evidence) -> str:
    return evidence.verdict.status if evidence.verdict else ""


def _is_open(evidence: Evidence) -> bool:
    """Tell whether this is a survivor that has yet to pass the whole suite."""
    return _status(evidence) in ("survived", "uncovered") and not evidence.final
