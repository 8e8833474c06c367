"""The run stage as the pipeline sees it."""

from __future__ import annotations

import os
import queue
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cache, cached_property
from pathlib import Path

from pytest_reqmut.core.model import Edit, Mutant, Note, Plan, Trace
from pytest_reqmut.headstart import HeadStart
from pytest_reqmut.run.baseline import FirstRun, Observation, take_survey
from pytest_reqmut.run.cache import Rulings
from pytest_reqmut.run.campaign import Campaign
from pytest_reqmut.run.judge import Judge
from pytest_reqmut.run.layout import Layout, choose_sources, read_layout
from pytest_reqmut.run.outline import Outline, Outlines, outline
from pytest_reqmut.run.pool import Worker
from pytest_reqmut.run.progress import Progress
from pytest_reqmut.run.refresh import Earlier, Refresh
from pytest_reqmut.run.suite import Suite
from pytest_reqmut.run.trust import Trust
from pytest_reqmut.worker.findings import Survey
from pytest_reqmut.worker.messages import Errand, Job, Route


class Engine:
    suite: Suite
    trust: Trust
    outlines: Outlines
    """These are set by `observe`."""

    def __init__(self, start: HeadStart, test_patterns: Sequence[str]) -> None:
        self.start, self.test_patterns = start, test_patterns
        self.launch, self.settings, self.pool = start.launch, start.settings, start.pool
        self._survey: tuple[Survey, Route] | None = None
        self._free: queue.SimpleQueue[Worker] = queue.SimpleQueue()

    @cached_property
    def layout(self) -> Layout:
        return read_layout(self.settings.root, self.settings.sources, self.launch.sys_path)

    def survey(self) -> Survey:
        """Collect the tests in a worker."""
        if self._survey is None and (early := self.start.survey(self.layout)):
            self._survey = early, "collected"
        if self._survey is None:
            self.pool.configure(self.layout.setup(self.launch))
            self._survey = take_survey(
                self.pool.workers[0], self.settings.engine, hasattr(os, "fork")
            )
        return self._survey[0]

    def release(self) -> None:
        """What the worker's session holds, such as a port, is free again for the user's run."""
        self.pool.workers[0].ask(Job("cold", "idle"))

    def observe(self, first: FirstRun, earlier: Earlier | None) -> None:
        self.survey()
        assert self._survey is not None
        setup = self.layout.setup(self.launch)
        observation = Observation(self.pool, setup, *self._survey, first, self.settings.engine)
        baseline, known = None, {}
        if earlier:
            old = earlier.version.outlines
            known = self._outlines(old, {p: o for p, o in old.items() if p not in earlier.paths})
            baseline = Refresh(earlier, Outlines(known), cache(self.layout.path_of)).run(
                observation
            )
        self.suite = suite = Suite(baseline or observation.run(), self.layout)
        used = {*filter(None, map(suite.path_of, suite.used_files)), *self.layout.named}
        self.outlines = Outlines(self._outlines(sorted(used), known))
        self.pool.configure(suite.setup(setup))
        self.trust = Trust(suite, self.pool)
        for worker in self.pool.workers:
            self._free.put(worker)

    def _outlines(self, paths: Iterable[str], known: Mapping[str, Outline]) -> dict[str, Outline]:
        test_files = self._test_files()
        files = {path: Path(self.layout.root, path) for path in paths}
        return {
            path: known.get(path) or outline(file.read_bytes(), path in test_files)
            for path, file in files.items()
            if file.is_file()
        }

    def likely_sources(self, layout: Layout, test_ids: Iterable[str]) -> list[str]:
        """A guess from the user's own run, to get on with while the workers watch the tests."""
        modules = (module for module in list(sys.modules.values()) if type(module) is type(sys))
        names = (vars(module).get("__file__") for module in modules)
        ours = (layout.root, *{os.path.dirname(name) for name in layout.aliases})
        loaded = [name for name in names if isinstance(name, str) and name.startswith(ours)]
        test_files = {name.partition("::")[0] for name in test_ids}
        return choose_sources(layout, loaded, test_files, self.test_patterns)[0]

    def sources(self) -> tuple[list[str], list[Note]]:
        if not self.suite.rows:
            return [], [
                Note("no-tests", "No tests were selected, so nothing was mutated.", broken=True)
            ]
        return choose_sources(
            self.layout, self.suite.used_files, self._test_files(), self.test_patterns
        )

    def _test_files(self) -> set[str]:
        return set(filter(None, map(self.layout.path_of, self.survey().test_files)))

    def for_benchmark(self, plan: Plan) -> Plan:
        """Other tools mutate only functions, so one row of the benchmark does the same."""
        if "REQMUT_BENCH_FUNCTIONS_ONLY" not in self.launch.env:
            return plan
        mutants = tuple(m for m in plan.mutants if not self.suite.acts_at_import(m))
        note = Note("benchmark", "Mutants that act at import were left out.", broken=True)
        return replace(plan, mutants=mutants, notes=(*plan.notes, note))

    def campaign(
        self,
        traced: Trace,
        rulings: Callable[[Judge], Rulings],
        progress: Progress,
        every_killer: Iterable[Mutant],
    ) -> Campaign:
        suite = self.suite
        tests_of = {r.id: {suite.index[test] for test in r.tests} for r in traced.requirements}
        judge = Judge(suite, self.trust, self.outlines, tests_of)
        return Campaign(judge, rulings(judge), progress, {mutant.id for mutant in every_killer})

    @property
    def jobs(self) -> int:
        return len(self.pool.workers)

    @property
    def scratch(self) -> Path:
        folder = self.pool.folder / "errands"
        folder.mkdir(exist_ok=True)
        return folder

    def errand(
        self,
        module: str,
        payload: object,
        *,
        edits: Sequence[Edit] = (),
        paths: Sequence[str] | None = None,
        seconds: float,
    ) -> object | None:
        """Collect in a disposable process, and return `module.run(session, payload)` from it.

        None after a collection error, crash or timeout. `paths` replaces the user's selection.
        """
        job = replace(
            self.trust.job("cold", "", None),
            task="errand",
            edits=tuple((edit.path, edit.start, edit.end, edit.text) for edit in edits),
            errand=Errand(module, payload, None if paths is None else tuple(paths), seconds),
        )
        worker = self._free.get()
        try:
            value: object = self.trust.run(worker, job).value
            return value
        finally:
            self._free.put(worker)
