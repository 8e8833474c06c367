"""One mutant's verdict."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace

from pytest_reqmut.core.model import Mutant, Verdict
from pytest_reqmut.run.outline import Outlines
from pytest_reqmut.run.pool import Worker
from pytest_reqmut.run.ranking import Ranking
from pytest_reqmut.run.state import Stateful
from pytest_reqmut.run.suite import Suite, ids_of
from pytest_reqmut.run.trust import Distrusted, NoControl, Trust
from pytest_reqmut.worker.findings import Probe
from pytest_reqmut.worker.messages import NO_TEST, Job, LineEdit, Outcome, Route

# CPU seconds, wall seconds, and a multiple of the test's usual time on top.
SUSPECT = (0.2, 1.0, 4.0)
CONFIRM = (1.5, 4.0, 10.0)

_QUICK_SUITE = 1.0
"""Up to these seconds, a mutant that acts at import meets every test."""
_LIKELY_PASSES = 0.05
"""Up to these seconds, the tests of a mutant that outlived a sweep run as one job."""
_FEW_TESTS = 20
_IMPORT_SECONDS = 0.003
_START = {"collected": 0.004, "import": 0.015}


@dataclass(frozen=True)
class Ruling:
    verdict: Verdict
    basis: tuple[int, ...] | None = None
    """The tests that a kill rests on. None is all that could notice the mutant."""
    whole: bool = False
    """The whole suite ran on it, in order, in one process."""
    partly: bool = False
    """It survived, but since the last edit has met only the tests that the edit concerns."""
    entered: frozenset[int] = frozenset()
    """The marks of the functions that ran on it."""
    unswappable: bool = False


@dataclass(frozen=True)
class Trial:
    """How a mutant is to be run."""

    mutant: Mutant
    tests: set[int]
    own: set[int]
    near: set[int]
    route: Route
    in_order: bool
    every_killer: bool
    probe: Probe | None = None
    """What a sweep found."""
    unmet: set[int] | None = None
    """It has survived all its tests but these."""


class Unswappable(Exception):
    """The mutant needs another route than `collected`."""


class _NoVerdict(Exception):
    pass


def edits_of(mutants: Iterable[Mutant]) -> tuple[LineEdit, ...]:
    return tuple((e.path, e.start, e.end, e.text) for mutant in mutants for e in mutant.edits)


class Judge:
    def __init__(
        self, suite: Suite, trust: Trust, outlines: Outlines, tests_of: Mapping[str, set[int]]
    ) -> None:
        self.suite, self.trust, self.outlines, self.tests_of = suite, trust, outlines, tests_of
        self.ranking = Ranking(suite)
        self._suite_seconds = sum(suite.cost[index] for index in suite.usable)
        self._suite_seconds += _IMPORT_SECONDS * len(outlines.by_path)
        self._quick = self._suite_seconds <= _QUICK_SUITE
        self._usable = set(suite.usable)
        self.unswappable: set[str] = set()
        self._survived_before: set[str] = set()
        self.stateful = Stateful(suite.baseline, outlines, suite.path_of)

    def trial(self, mutant: Mutant, every_killer: bool = False) -> Trial:
        suite, flaky = self.suite, self.trust.flaky
        own = {index for name in mutant.requirements for index in self.tests_of.get(name, ())}
        near = tests = suite.covering(mutant)
        if suite.acts_at_import(mutant):
            near = near.union(*(suite.running(path, [line]) for path, line in mutant.readers))
            tests = self._usable
            if mutant.reach and not (self._quick or every_killer):
                tests = (near | own).union(suite.by_file.get(mutant.path, ())) & tests or tests
        tests = tests - flaky if flaky else tests
        unit = self.outlines.unit_at(mutant.path, mutant.line)
        in_order = self.stateful.holds(mutant.path, unit) or not mutant.reach
        return Trial(mutant, tests, own & tests, near, self.route(mutant), in_order, every_killer)

    def expect(self, mutant: Mutant, last: Verdict) -> None:
        """An outdated verdict still tells what to try first."""
        if last.status == "survived":
            self._survived_before.add(mutant.id)
        elif last.killed_by and last.killed_by[0] in self.suite.index:
            place = self.outlines.unit_at(mutant.path, mutant.line)
            self.ranking.learn(mutant, place, self.suite.index[last.killed_by[0]])

    def route(self, mutant: Mutant) -> Route:
        if not self.suite.acts_at_import(mutant) and mutant.id not in self.unswappable:
            return "collected"
        survey = self.suite.baseline.survey
        hosted = survey.lazy and mutant.path in survey.importers and mutant.reach
        return "import" if hosted and mutant.path not in self.suite.unseen_at_import else "cold"

    def rule(self, trial: Trial, worker: Worker, may_defer: bool = False) -> Ruling:
        while True:
            try:
                worker.entered = set((trial.probe and trial.probe.entered) or ())
                ruling = self._still_survives(trial, worker) or self._rule(trial, worker)
                unswappable = trial.mutant.id in self.unswappable
                return replace(ruling, entered=frozenset(worker.entered), unswappable=unswappable)
            except Distrusted:
                flaky = self.trust.flaky
                trial = replace(trial, tests=trial.tests - flaky, own=trial.own - flaky, probe=None)
            except Unswappable:
                self.unswappable.add(trial.mutant.id)
                if may_defer:
                    raise
                trial = replace(trial, route=self.route(trial.mutant))
            except NoControl as error:
                return Ruling(Verdict("error", reason=f"the unchanged code fails too: {error}"))
            except _NoVerdict as error:
                return Ruling(Verdict("error", reason=str(error)))

    def _still_survives(self, trial: Trial, worker: Worker) -> Ruling | None:
        if trial.unmet is None:
            return None
        outcome = self._run(worker, self._job(trial, trial.unmet & trial.tests))
        if outcome.status != "passed" or not outcome.loaded:
            return None
        verdict = Verdict("survived", seconds=outcome.seconds)
        return self.with_nearest(trial, Ruling(verdict, partly=True))

    def _rule(self, trial: Trial, worker: Worker) -> Ruling:
        mutant = trial.mutant
        if not trial.tests and (trial.route == "collected" or not self.trust.usable()):
            return Ruling(Verdict("uncovered", nearest=self._nearest_to_uncovered(mutant)))
        probe, left = trial.probe, trial
        if probe and probe.killer is not None:  # all that is open is whether its own tests kill it
            own = set() if probe.killer in trial.own else trial.own
            left = replace(trial, tests=own, own=own)
        loaded, whole, seconds = False, False, 0.0
        for job in self._jobs(left):
            outcome = self._decide(worker, job)
            if trial.route != "collected" and (outcome.status != "passed" or job.tests is None):
                self.ranking.note(mutant, outcome.status == "passed")
            if outcome.status != "passed":
                return self._kill(trial, worker, job, outcome)
            loaded, seconds = loaded or outcome.loaded, seconds + outcome.seconds
            whole = job.tests is None and not (job.host and self.suite.baseline.survey.fails_late)
        if probe and probe.killer is not None:
            outcome = Outcome("failed", (probe.killer,), probe.how, seconds=seconds + probe.seconds)
            return self._kill(trial, worker, Job("collected", tests=(probe.killer,)), outcome)
        if not loaded and mutant.reach:
            raise _NoVerdict("the tests ran, but no process loaded the mutant")
        if not loaded:
            return Ruling(Verdict("uncovered"), whole=True)
        return self.with_nearest(trial, Ruling(Verdict("survived", seconds=seconds), whole=whole))

    def with_nearest(self, trial: Trial, ruling: Ruling) -> Ruling:
        if ruling.verdict.status != "survived":
            return ruling
        tests = trial.near & trial.tests or trial.tests
        nearest = self.ranking.nearest(trial.mutant, tests, trial.own)
        return replace(ruling, verdict=replace(ruling.verdict, nearest=nearest))

    def _nearest_to_uncovered(self, mutant: Mutant) -> str:
        unit = self.outlines.unit_at(mutant.path, mutant.line)
        tests = self.suite.running(mutant.path, range(unit.first, unit.last + 1))
        own = {index for name in mutant.requirements for index in self.tests_of.get(name, ())}
        return self.ranking.nearest(mutant, tests or own & self._usable, own)

    def _job(self, trial: Trial, tests: Iterable[int]) -> Job:
        mutant, trust, chosen = trial.mutant, self.trust, set(tests)
        if last := max(chosen & trust.ordered, default=None):
            chosen.update(trust.usable(last))
        everything = len(chosen) == len(self._usable) - len(trust.flaky)
        made = trust.job(
            trial.route, mutant.path * (trial.route == "import"), None if everything else chosen
        )
        return replace(made, edits=edits_of([mutant]), patience=SUSPECT)

    def _jobs(self, trial: Trial) -> Iterator[Job]:
        """The owner's tests, then the others. Within a job, tests keep the suite's order."""
        mutant, trust = trial.mutant, self.trust
        route = trust.job(trial.route, mutant.path, ()).route
        start = _START.get(route, self.suite.baseline.survey.seconds)
        if trial.in_order or trial.every_killer or self._likely_survives(trial, start):
            if trial.tests or not trial.probe:
                until = frozenset(() if trial.every_killer else trial.own)
                keep_going = trial.every_killer or bool(until)
                yield replace(self._job(trial, trial.tests), keep_going=keep_going, until=until)
            return
        place = self.outlines.unit_at(mutant.path, mutant.line)
        left, ends_whole = len(trial.tests), trial.route != "collected" and self._quick
        likely = trial.near.union(trial.own, self.suite.by_file.get(mutant.path, ()))
        for group in (trial.own, trial.tests - trial.own):
            for step in self.ranking.steps(mutant, place, group, trial.near, start):
                left -= len(step)
                is_long_shot = len(step) > _FEW_TESTS and likely.isdisjoint(step)
                if ends_whole and (is_long_shot or not left):
                    yield self._job(trial, trial.tests)
                    return
                yield self._job(trial, step)

    def _likely_survives(self, trial: Trial, start: float) -> bool:
        """So likely that one job with all its tests costs less than several."""
        if trial.mutant.id in self._survived_before and self._quick:
            return True
        if trial.probe:
            return sum(self.suite.cost[index] for index in trial.tests) <= _LIKELY_PASSES
        chance, whole = self.ranking.survival(trial.mutant), self._suite_seconds
        saved, wasted = chance * (2 * start + whole / 4), (1 - chance) * whole
        return trial.route != "collected" and self._quick and saved > wasted

    def _decide(self, worker: Worker, job: Job) -> Outcome:
        """The job's outcome, once controls and repeats bear it out."""
        outcome = self._run(worker, job)
        if outcome.status == "timeout":
            job = replace(job, patience=CONFIRM)
            outcome = self._confirm_timeout(worker, job)
        if outcome.status in ("passed", "timeout"):
            return outcome
        for test in outcome.failures or [outcome.stopped_at]:
            self.trust.control(worker, job, test)
        test = next(iter(outcome.failures), outcome.stopped_at)
        if outcome.status == "crashed" or test in self.suite.chancy or test in self.trust.shared:
            repeat = replace(job, patience=CONFIRM)
            if self._run(worker, repeat).status == "passed":
                self.trust.doubt(worker, job, test)
                return self._run(worker, repeat)
        return outcome

    def _run(self, worker: Worker, job: Job) -> Outcome:
        outcome = self.trust.run(worker, job)
        if outcome.status == "unswappable":
            raise Unswappable
        if outcome.status == "broken":
            if job.route != "import":
                raise _NoVerdict(outcome.detail)
            self.trust.bad_checkpoints.add(job.checkpoint)
            raise Distrusted
        return outcome

    def _confirm_timeout(self, worker: Worker, job: Job) -> Outcome:
        """It counts if, just then, the unchanged test needs less than half of the budget."""
        for scale in (1, 4, 16):
            cpu, wall, multiple = (scale * part for part in CONFIRM)
            outcome = self._run(worker, replace(job, patience=(cpu, wall, multiple)))
            if outcome.status != "timeout":
                return outcome
            test = outcome.stopped_at
            tests = () if test == NO_TEST else (test,)
            control = replace(
                job, edits=(), tests=tests, patience=(cpu / 2, wall / 2, multiple / 2)
            )
            status = self._run(worker, control).status
            if status != "timeout":
                if status != "passed":
                    self.trust.control(worker, job, test)
                return outcome
        self.trust.control(worker, job, test)
        raise _NoVerdict("the machine was too busy to tell a slow test from an endless one")

    def _kill(self, trial: Trial, worker: Worker, job: Job, outcome: Outcome) -> Ruling:
        mutant = trial.mutant
        tests = list(self.trust.usable() if job.tests is None else job.tests)
        stopped = [] if outcome.stopped_at == NO_TEST else [outcome.stopped_at]
        killers = list(outcome.failures or stopped or tests)  # at import, every test fails
        if stopped and job.keep_going:
            rest = tests if trial.every_killer else sorted(trial.own)
            killers += self._more_killers(worker, job, [i for i in rest if i not in stopped], trial)
        own = [index for index in killers if index in trial.own]
        if not trial.every_killer:
            killers = (own or killers)[:1]
        if outcome.failures or stopped:
            self.ranking.learn(mutant, self.outlines.unit_at(mutant.path, mutant.line), killers[0])
        timeout = outcome.status == "timeout"
        how = None if timeout else outcome.how
        killed_by = ids_of(self.suite.rows, killers)
        verdict = Verdict("timeout" if timeout else "killed", killed_by, bool(own), how)
        basis = None
        if killers and not trial.in_order and not trial.every_killer:
            before = (index for index in tests if index <= killers[0])
            basis = (*before, *(() if own else trial.own))
        return Ruling(replace(verdict, seconds=outcome.seconds), basis)

    def _more_killers(self, worker: Worker, job: Job, tests: list[int], trial: Trial) -> list[int]:
        """One test ended the process. What do the others say?"""
        killers: list[int] = []
        while tests and (trial.every_killer or not killers):
            outcome = self._run(worker, replace(job, tests=tuple(tests), patience=SUSPECT))
            if outcome.stopped_at not in tests:
                return killers + list(outcome.failures)
            killers.append(outcome.stopped_at)
            tests.remove(outcome.stopped_at)
        return killers
