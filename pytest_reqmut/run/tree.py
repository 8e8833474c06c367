"""One version of the project: observed once, and then planned and judged on demand."""

from __future__ import annotations

import os
import threading
import time
from collections.abc import Collection, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from pytest_reqmut import select, trace
from pytest_reqmut.cache.analyses import Analyses
from pytest_reqmut.cache.inputs import Inputs, Usage
from pytest_reqmut.cache.snapshots import SNAPSHOTS, Snapshot, Snapshots
from pytest_reqmut.cache.store import Store
from pytest_reqmut.cache.verdicts import FILES, VerdictCache
from pytest_reqmut.config.invocation import Invocation
from pytest_reqmut.core.drafts import STATE
from pytest_reqmut.core.launch import UserRun
from pytest_reqmut.core.model import Footprints, Mutant, Note, Plan, Result, Scope, Trace, Verdict
from pytest_reqmut.core.progress import Progress
from pytest_reqmut.core.settings import Settings
from pytest_reqmut.core.testcode import TestCode
from pytest_reqmut.explain import explain
from pytest_reqmut.mutate.patches import KEPT, read_patches
from pytest_reqmut.observe.baseline import Unusable, run_baseline
from pytest_reqmut.observe.project import Project
from pytest_reqmut.observe.sources import choose_sources
from pytest_reqmut.observe.suite import Suite
from pytest_reqmut.own.mapfile import MAP_NAME
from pytest_reqmut.own.mapped import load_map
from pytest_reqmut.own.planner import make_plan
from pytest_reqmut.own.subjects import read_test_code
from pytest_reqmut.verify.scheduler import Request
from pytest_reqmut.verify.verifier import Verifier
from pytest_reqmut.worker.messages import Route
from pytest_reqmut.worker.pool import Pool
from pytest_reqmut.worker.pool.supervisor import Stopped

_GRACE = 0.15
"""The share of the budget by which work that is under way may pass it."""


@dataclass
class Context:
    """What all versions of the project share in one run."""

    invocation: Invocation
    folder: str
    store: Store
    analyses: Analyses
    operators: tuple[str, ...]
    hook: Any
    plans_by_hooks: bool
    """The user's hooks read specs or make mutants, so a plan depends on more than the files."""
    progress: Progress = field(default_factory=Progress)
    deadline: float | None = None
    """By `time.monotonic`."""
    _specs: dict[Path, trace.Specs] = field(default_factory=dict)

    def specs(self, settings: Settings) -> trace.Specs:
        if settings.root not in self._specs:
            self._specs[settings.root] = trace.read_specs(settings, self.hook)
        return self._specs[settings.root]


class Tree:
    """The work tree, or the version in `root`. Workers start when they are first needed."""

    def __init__(
        self, context: Context, user: UserRun, root: Path | None = None, run_tests: bool = True
    ) -> None:
        self.context, self.user, self._run_tests = context, user, run_tests
        settings, launch = context.invocation.settings, context.invocation.launch
        self.settings = _moved(settings, root) if root else settings
        self.root, self._is_base = self.settings.root, bool(root)
        self.project = Project(self.root, launch, settings.sources)
        self.pool = Pool(launch, self.project.copies, settings.jobs, context.folder)
        self.footprints = Footprints({}, {})
        self.verdicts: dict[str, Verdict] = {}
        """All that `judge` has found, even if it was interrupted."""
        self.provisional: dict[str, Verdict] = {}
        """Mutants that survived the tests that reach them, but have not met the whole suite."""
        self.likely_sources: Sequence[str] = ()
        """Files to analyse while the suite is observed."""
        self._unusable: Note | None = None
        self._planned: tuple[Result, frozenset[str]] | None = None
        self._timer: threading.Timer | None = None
        if context.deadline is not None and settings.budget:
            seconds = context.deadline + _GRACE * settings.budget - time.monotonic()
            self._timer = threading.Timer(seconds, self.pool.stop.set)
            self._timer.start()

    def __enter__(self) -> Tree:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        self.ignore_budget()
        self.pool.close()

    def ignore_budget(self) -> None:
        if self._timer:
            self._timer.cancel()
            self.pool.stop.clear()

    @cached_property
    def our_files(self) -> list[Path]:
        """Those that this plugin reads, and tests as a rule do not."""
        folders = (self.settings.patches, self.root / KEPT, self.root / STATE)
        kept = (path for folder in folders if folder for path in sorted(folder.rglob("*")))
        return [*self.context.specs(self.settings).files, *kept, self.root / MAP_NAME]

    @cached_property
    def inputs(self) -> Inputs:
        invocation, store = self.context.invocation, self.context.store
        home = invocation.settings.root
        outputs = {*(store.load("outputs", set[str]) or ()), *_inside(home, invocation.outputs)}
        store.save("outputs", outputs)
        unread = outputs | _inside(self.root, self.our_files)
        return Inputs(self.project, invocation.launch, invocation.options, unread)

    @cached_property
    def suite(self) -> Suite:
        """Raises `Unusable`."""
        context, engine = self.context, self.settings.engine
        context.progress.stage("watching the tests", len(self.user.seconds))
        routes: list[Route] = ["cold"] * (engine != "fresh" and hasattr(os, "fork"))
        routes += ["fresh"] if engine != "fork" else []
        with self.pool.counting(context.progress.advance), ThreadPoolExecutor(1) as thread:
            running = thread.submit(run_baseline, self.pool, self.user, routes, self._run_tests)
            try:
                _ = self.inputs
                context.analyses.read(self.root, self.likely_sources)
                return Suite(self.pool.wait_for(running), self.project)
            except Stopped:
                raise Unusable(self._over_budget()) from None
            except BaseException:
                self.pool.stop.set()
                raise

    def _over_budget(self) -> str:
        seconds = sum(self.user.seconds.values())
        return (
            f"--reqmut-budget={self.settings.budget:g} ended during the first pass over the suite. "
            f"A guess from the time of your tests: first verdicts take {10 + 5 * seconds:.0f} s."
        )

    @property
    def is_usable(self) -> bool:
        try:
            return not self._unusable and bool(self.suite)
        except Unusable as error:
            self._unusable = Note("unusable", error.args[0], error.args[1:], broken=True)
            return False

    @property
    def is_observed(self) -> bool:
        """Unlike `is_usable`, this starts no run."""
        return "suite" in vars(self)

    @cached_property
    def usage(self) -> Usage:
        return self.inputs.usage(self.suite)

    @cached_property
    def trace(self) -> Trace:
        if not self.is_usable:
            return Trace()
        specs, suite = self.context.specs(self.settings), self.suite
        return trace.link_tests(
            specs, suite.descriptions, self.settings, deselected=suite.deselected
        )

    @cached_property
    def verifier(self) -> Verifier:
        return Verifier(self.suite, self.pool, self.trace, self.context.progress)

    @cached_property
    def cache(self) -> VerdictCache:
        store, name = self.context.store, FILES[self._is_base]
        return VerdictCache(store, name, self.verifier, self.inputs, self.usage)

    @cached_property
    def snapshots(self) -> Snapshots:
        context = self.context
        store = Store(None) if context.plans_by_hooks else context.store
        return Snapshots(store, self.inputs, self.settings, self.our_files, context.operators)

    def remember(self, known: Snapshot | None = None) -> None:
        """Keep the last plan, or else the known one, with the verdicts, for a later comparison."""
        if self._planned:
            plan, unloaded = self._planned
            notes = (*plan.notes, *self.suite.notes())
            plan = replace(plan, notes=notes, tests=self.suite.checked_tests())
            known = Snapshot(self.usage, plan, unloaded, self.footprints, {})
        if known:
            verdicts = {**known.verdicts, **self.verdicts}
            self.snapshots.save(SNAPSHOTS[self._is_base], replace(known, verdicts=verdicts))

    def forget(self) -> None:
        """Drop all stored verdicts, and store none of this run's."""
        self._planned = None
        self.cache.discard()
        self.context.store.remove(*SNAPSHOTS)

    def plan(self, extra_sources: Sequence[str] = ()) -> Result:
        """Every mutant, whatever the filters say. Those that need a run have no verdict."""
        if not self.is_usable:
            return Result(notes=tuple(filter(None, [self._unusable])))
        self.context.progress.stage("planning")
        suite, traced, project_map = self.suite, self.trace, load_map(self.root)
        holding_tests = {
            path
            for test in suite.descriptions
            if not test.doctest
            for path in (test.path, test.module)
        }
        test_code = TestCode(holding_tests, self.settings.python_files)
        paths, notes = choose_sources(suite, test_code, {*extra_sources, *project_map.files})
        sources, analyses, unreadable = self.context.analyses.read(self.root, paths)
        self.footprints, tests = suite.footprints(sources), suite.checked_tests()
        test_sources = read_test_code(self.root, tests)
        plan = make_plan(analyses, traced, self.footprints, test_sources, project_map)
        patches = read_patches(self.settings, traced)
        mutants = (*plan.mutants, *patches.mutants)
        result = Result(
            requirements=plan.requirements,
            mutants=mutants,
            variants=patches.variants,
            tests=tests,
            sources={**sources, **patches.sources},
            owners=plan.owners,
            reasons=plan.reasons,
            pairs=plan.pairs,
            lines=plan.lines,
            branches=plan.branches,
            specs=traced.specs,
            stray=traced.stray,
            untagged=traced.untagged,
            stand_ins=traced.stand_ins,
            notes=(*traced.notes, *notes, *unreadable, *plan.notes, *patches.notes),
            scope=Scope(self.context.operators, planned=len(mutants), matrix=self.settings.matrix),
        )
        unasked = choose_sources(suite, test_code, project_map.files)[0] if extra_sources else paths
        self._planned = result, frozenset(paths).difference(unasked)
        return result

    def narrow(self, result: Result) -> Result:
        """Keep what --reqmut-only and the like select."""
        plan = Plan(result.requirements, result.mutants, pairs=result.pairs)
        plan, scope = select.narrow(
            plan, self.trace, result.tests, result.sources, self.context.operators, self.settings
        )
        return replace(
            result,
            requirements=plan.requirements,
            mutants=plan.mutants,
            pairs=plan.pairs,
            notes=(*result.notes, *plan.notes),
            scope=scope,
        )

    def judge(
        self,
        mutants: Sequence[Mutant],
        every_killer: bool | Collection[str] = False,
        *,
        checks_survivors: bool = True,
    ) -> dict[str, Verdict]:
        """Those that the budget does not cover are missing. `every_killer` may name single ones."""
        if isinstance(every_killer, bool):
            every_killer = {m.id for m in mutants if every_killer or self.settings.matrix}
        request = Request(select.in_turns(mutants), every_killer, deadline=self.context.deadline)
        request.checks_survivors = checks_survivors
        try:
            self.cache.judge(request)
        except Stopped:
            pass  # out of time
        finally:
            found = {name: each.verdict for name, each in request.done.items() if each.verdict}
            self.verdicts.update(found)
            self.provisional.update(request.provisional)
            for name in found:
                self.provisional.pop(name, None)
        return found

    def explain(self, result: Result) -> Result:
        """Measure why its survivors survived, as far as the budget allows."""
        return explain(result, self.footprints, self.verifier)


def _inside(root: Path, paths: Iterable[Path]) -> set[str]:
    return {path.relative_to(root).as_posix() for path in paths if path.is_relative_to(root)}


def _moved(settings: Settings, root: Path) -> Settings:
    """For another version, which may lack a spec or a folder that the options name."""

    def moved(path: Path) -> Path:
        return (
            root / path.relative_to(settings.root) if path.is_relative_to(settings.root) else path
        )

    specs = tuple(moved(spec) for spec in settings.specs if moved(spec).exists() >= spec.exists())
    patches = settings.patches and moved(settings.patches)
    return replace(
        settings, root=root, specs=specs, patches=patches if patches and patches.is_dir() else None
    )
