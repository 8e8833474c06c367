"""Runs the whole suite, in order, on batches of survivors.

A survivor has met only the tests that run its lines. It may still leave state behind that fails a
later test. Survivors do no harm one by one, so one run can clear many, and a run that fails is
halved until it names a single mutant.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import replace

from pytest_reqmut.core.model import Mutant
from pytest_reqmut.run.judge import CONFIRM, SUSPECT, Judge, Ruling, edits_of
from pytest_reqmut.run.pool import Worker
from pytest_reqmut.worker.messages import NO_TEST, Outcome, Route

_MOST_RESTARTS = 5
_MOST_FAILURES = 20
_MOST_HOSTS = 2
"""Mutants that act at import in more files than this share new pytest sessions."""


class CrossCheck:
    def __init__(
        self, judge: Judge, overrule: Callable[[Mutant, Ruling], None], partly: Collection[str]
    ) -> None:
        """`partly` names survivors that have not met all their tests since the last edit."""
        self.judge, self.suite, self.trust = judge, judge.suite, judge.trust
        self.overrule, self.partly = overrule, partly

    def run(self, survivors: Sequence[Mutant], seconds: float) -> None:
        """With `seconds` to spare, no two mutants of a function share a batch."""
        suite, survey = self.suite, self.suite.baseline.survey
        cost = sum(suite.cost[index] for index in suite.usable)
        hosted = suite.baseline.route == "collected" and not survey.fails_late
        routes = {mutant.id: self.judge.route(mutant) if hosted else "cold" for mutant in survivors}
        few_files = len({m.path for m in survivors if routes[m.id] == "import"}) <= _MOST_HOSTS
        groups: dict[tuple[Route, str], list[Mutant]] = {}
        for mutant in survivors:
            route = routes[mutant.id] if few_files or routes[mutant.id] != "import" else "cold"
            groups.setdefault((route, mutant.path * (route == "import")), []).append(mutant)
        work = []
        for (route, _), mutants in groups.items():
            each = cost + {"collected": 0.01, "import": 0.05}.get(route, survey.seconds)
            work += [(route, batch) for batch in self._batches(mutants, int(seconds / each))]
        work.sort(key=lambda item: item[0] != "collected")
        self.trust.pool.each(lambda item, worker: self._check(worker, *item), work)

    def _batches(self, mutants: Sequence[Mutant], affordable: int) -> list[list[Mutant]]:
        def function(mutant: Mutant) -> object:
            return self.judge.outlines.unit_at(mutant.path, mutant.line)

        counts = Counter(map(function, mutants))
        size = max(1, min(affordable, max(counts.values(), default=0)))
        batches: list[list[Mutant]] = [[] for _ in range(size)]
        taken: set[tuple[int, str, int]] = set()
        turn: Counter[object] = Counter()
        for mutant in mutants:
            lines = {n for e in mutant.edits for n in range(e.start, max(e.start, e.end) + 1)}
            first = turn[function(mutant)] % len(batches)
            turn[function(mutant)] += 1
            order = (*range(first, len(batches)), *range(first), len(batches))
            free = next(n for n in order if all((n, mutant.path, i) not in taken for i in lines))
            if free == len(batches):
                batches.append([])
            batches[free].append(mutant)
            taken.update((free, mutant.path, line) for line in lines)
        return [batch for batch in batches if batch]

    def _run(
        self, worker: Worker, route: Route, batch: Sequence[Mutant], tests: Iterable[int] | None
    ) -> Outcome:
        patience = SUSPECT if len(batch) > 1 else CONFIRM
        job = self.trust.job(route, batch[0].path * (route == "import"), tests)
        job = replace(job, edits=edits_of(batch), keep_going=True, patience=patience)
        outcome = self.trust.run(worker, job)
        if outcome.status in ("unswappable", "broken") and job.host:
            return self.trust.run(worker, replace(job, route="cold", checkpoint="", importer=""))
        return outcome

    def _check(self, worker: Worker, route: Route, batch: list[Mutant]) -> None:
        skipped: set[int] = set()
        while len(skipped) <= _MOST_RESTARTS:
            tests = [index for index in self.trust.usable() if index not in skipped]
            outcome = self._run(worker, route, batch, tests if skipped else None)
            if outcome.status == "passed":
                return
            failed = outcome.failures or (outcome.stopped_at,)
            if NO_TEST in failed or len(batch) == 1 or len(failed) > _MOST_FAILURES:
                break
            size = len(batch)
            for test in failed:
                found = self._culprits(worker, route, batch, test)
                batch = [mutant for mutant in batch if mutant not in found]
            if not batch or (outcome.failures and len(batch) == size):
                return
            skipped.update(() if outcome.failures else failed)
        if len(batch) == 1:
            self._retry(worker, route, batch[0], self.trust.usable())
        else:
            self._check(worker, route, batch[::2])
            self._check(worker, route, batch[1::2])

    def _culprits(
        self, worker: Worker, route: Route, batch: list[Mutant], test: int
    ) -> list[Mutant]:
        """The mutants that fail this test by themselves, and not just in each other's company."""

        def fails(mutants: Sequence[Mutant], tests: Sequence[int]) -> bool:
            outcome = self._run(worker, route, mutants, tests)
            return test in outcome.failures or outcome.stopped_at != NO_TEST

        def search(mutants: list[Mutant], tests: Sequence[int]) -> list[Mutant]:
            if not mutants or not fails(mutants, tests):
                return []
            if len(mutants) == 1:
                return mutants if self._retry(worker, route, mutants[0], tests) else []
            return search(mutants[::2], tests) + search(mutants[1::2], tests)

        if test not in self.trust.ordered and fails(batch, [test]):
            new = [m for m in batch if m.id in self.partly or test not in self.judge.trial(m).tests]
            return search(new, [test])
        return search(batch, self.trust.usable(test))

    def _retry(self, worker: Worker, route: Route, mutant: Mutant, tests: Sequence[int]) -> bool:
        trial = self.judge.trial(mutant)
        own = {index for name in mutant.requirements for index in self.judge.tests_of.get(name, ())}
        chosen = set(tests) - self.trust.flaky
        trial = replace(trial, tests=chosen, own=own & chosen, route=route, in_order=True)
        ruling = self.judge.rule(trial, worker)
        caught = ruling.verdict.status in ("killed", "timeout")
        if caught:
            self.overrule(mutant, ruling)
        return caught
