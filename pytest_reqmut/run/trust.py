"""Control runs: a failure is a kill only if the same test passes without the mutant."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace

from pytest_reqmut.core.model import Note
from pytest_reqmut.run.pool import Pool, Worker
from pytest_reqmut.run.suite import Suite, ids_of
from pytest_reqmut.worker import journal
from pytest_reqmut.worker.effects import is_shared
from pytest_reqmut.worker.messages import NO_TEST, Job, Outcome, Route

_PATIENCE = (10.0, 20.0, 20.0)
_CHANCY_CONTROLS = 5


class Distrusted(Exception):
    """A control run changed how some test must be run. Judge the mutant again."""


class NoControl(Exception):
    """The unchanged code fails too, and no other way of running it helps."""


class Trust:
    """Threads share this. Its sets only grow, so judging again always comes to an end."""

    def __init__(self, suite: Suite, pool: Pool) -> None:
        self.suite, self.pool = suite, pool
        self.flaky: set[int] = set()
        self.ordered = set(suite.baseline.ordered)
        self.shared = set(suite.shared)
        self.indirect: frozenset[int] = frozenset()
        self.unforkable: set[int] = set()
        self.bad_checkpoints: set[str] = set()
        self.restored: set[str] = set()
        self._passed: Counter[object] = Counter()
        self._shares_at_import = any(is_shared(kind) for kind, _ in suite.outside.effects)
        written = suite.touched("write", "append", "database")
        self._written = {suite.path_of(name) for name in written}
        self._transient = [name for name in written if not os.path.lexists(name)]

    def usable(self, last: int | None = None) -> list[int]:
        tests = (index for index in self.suite.usable if index not in self.flaky)
        return [index for index in tests if last is None or index <= last]

    def job(self, route: Route, checkpoint: str, tests: Iterable[int] | None) -> Job:
        """The fastest trusted way to run these tests, at best by `route`."""
        chosen = None if tests is None else tuple(sorted(tests))
        if chosen is None and self.flaky:
            chosen = tuple(self.usable())
        if self.suite.baseline.route != "collected":
            route = self.suite.baseline.route
        elif checkpoint in self.bad_checkpoints or _any_of(self.unforkable, chosen):
            route = "cold"
        job = Job(route, tests=chosen, indirect=self.indirect)
        if route != "import":
            return job
        importer = self.suite.baseline.survey.importers.get(checkpoint, "")
        return replace(job, checkpoint=checkpoint, importer=importer)

    def run(self, worker: Worker, job: Job) -> Outcome:
        """Alone, if it touches what other jobs share. Changes to the project are undone."""
        alone = _any_of(self.shared, job.tests) or len(self.pool.workers) == 1
        alone = alone or (self._shares_at_import and job.route != "collected")
        if not alone:
            outcome = worker.ask(replace(job, guard="watch"))
            if outcome.status != "shared":
                return outcome
        with self.pool.turns.take(alone=True):
            outcome = worker.ask_now(replace(job, guard="journal" if job.edits else "off"))
            for name in self._transient if job.edits else ():
                if os.path.isfile(name):
                    journal.remove(name)
        self.restored.update({self.suite.path_of(n) or n for n in outcome.restored} - self._written)
        return outcome

    def control(self, worker: Worker, job: Job, test: int) -> None:
        """Raise unless the test, or for NO_TEST the whole job, passes without the job's edits."""
        if test == NO_TEST:
            tests, files = (
                job.tests,
                job.tests and frozenset(self.suite.rows[i].file for i in job.tests),
            )
            key: object = (job.route, job.checkpoint, files)
        else:
            tests = tuple(self.usable(test)) if test in self.ordered else (test,)
            key = (job.route, job.checkpoint, test, test in self.indirect)
        wanted = _CHANCY_CONTROLS if test in self.suite.chancy else 1
        if self._passed[key] >= wanted and test not in self.shared:
            return
        control = replace(job, edits=(), tests=tests, keep_going=False, patience=_PATIENCE)
        outcome = self.run(worker, control)
        if outcome.status == "passed":
            self._passed[key] += 1
            return
        failed = next(iter(outcome.failures), outcome.stopped_at)
        if failed == NO_TEST and job.route == "import":
            self.bad_checkpoints.add(job.checkpoint)
        elif failed == NO_TEST:
            raise NoControl(outcome.detail or outcome.status)
        else:
            self._find_cause(worker, control, failed, passed_before=bool(self._passed[key]))
        raise Distrusted

    def _find_cause(self, worker: Worker, control: Job, test: int, passed_before: bool) -> None:
        def passes(job: Job, times: int = 2) -> list[bool]:
            return [worker.ask(job, alone=True).status == "passed" for _ in range(times)]

        again = passes(control, 3)
        if all(again) and test not in self.shared and len(self.pool.workers) > 1:
            self.shared.add(test)
        elif any(again) or passed_before:
            self.flaky.add(test)
        elif (
            test not in self.indirect
            and control.host
            and all(passes(replace(control, indirect=None)))
        ):
            self.indirect |= {test}
        elif control.host and all(passes(replace(control, route="cold", checkpoint=""))):
            if control.route == "import":
                self.bad_checkpoints.add(control.checkpoint)
            else:
                self.unforkable.add(test)
        elif test not in self.ordered and all(
            passes(replace(control, tests=tuple(self.usable(test))))
        ):
            self.ordered.add(test)
        else:
            self.flaky.add(test)

    def doubt(self, worker: Worker, job: Job, test: int) -> None:
        """The test failed on a mutant and then passed on it. Which of the two is unsteady?"""
        if test != NO_TEST:
            tests = tuple(self.usable(test)) if test in self.ordered else (test,)
            control = replace(job, edits=(), tests=tests, patience=_PATIENCE)
            if any(worker.ask(control, alone=True).status != "passed" for _ in range(10)):
                self.flaky.add(test)
                raise Distrusted
            if test not in self.shared:
                self.shared.add(test)
                raise Distrusted

    def recheck(self, killers: set[int]) -> set[int]:
        """Run the killers unchanged on all workers at once. Return those whose kills are void."""
        before = set(self.shared)
        together = killers - self.shared - self.ordered - self.flaky - self.unforkable
        job = replace(self.job("collected", "", together), keep_going=True, patience=_PATIENCE)
        failed: set[int] = set()

        def run(_: object, worker: Worker) -> None:
            outcome = self.run(worker, job)
            failed.update({*outcome.failures, outcome.stopped_at} - {NO_TEST})

        if together:
            self.pool.each(run, [worker for worker in self.pool.workers if worker.is_running])
        for test in sorted(failed):
            alone = replace(job, tests=(test,))
            steady = all(self.pool.workers[0].ask(alone).status == "passed" for _ in range(5))
            (self.shared if steady else self.flaky).add(test)
        return killers & (self.flaky | (self.shared - before))

    def notes(self) -> Iterator[Note]:
        baseline, rows = self.suite.baseline, self.suite.rows
        flaky = baseline.flaky | self.flaky
        if baseline.fallback:
            text = f"Each mutant got a fresh pytest session, which is slower: {baseline.fallback}."
            yield Note("fallback", text)
        for kind, tests, text in (
            ("failing", baseline.failing, "Left out, because they fail without any mutant"),
            ("flaky", flaky, "Left out, because they are flaky without any mutant"),
            ("order", self.ordered - flaky, "Order-dependent, so run only in the suite's order"),
            (
                "unforkable",
                self.unforkable,
                "Run in a fresh pytest session, as they fail in a fork",
            ),
            (
                "serial",
                self.shared - flaky,
                "Run with no other job, as they use a shared file or port",
            ),
        ):
            if tests and (kind != "serial" or len(self.pool.workers) > 1):
                yield Note(kind, text, ids_of(rows, tests))
        if self.restored:
            text = "A mutant changed or deleted these project files, and they were put back"
            yield Note("restored", text, tuple(sorted(self.restored)))


def _any_of(marked: set[int], tests: tuple[int, ...] | None) -> bool:
    return bool(marked) and (tests is None or not marked.isdisjoint(tests))
