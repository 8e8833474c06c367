"""One version of the project: observed once, and then planned and judged on demand."""

from __future__ import annotations

import os
import pickle
import threading
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property, partial
from itertools import takewhile
from pathlib import Path

from pytest_reqmut import select
from pytest_reqmut.cache.analyses import Kind
from pytest_reqmut.cache.explanations import ExplanationCache
from pytest_reqmut.cache.inputs import Inputs, Usage
from pytest_reqmut.cache.observations import OBSERVATION, ObservationCache
from pytest_reqmut.cache.snapshots import SNAPSHOTS, Snapshot, Snapshots
from pytest_reqmut.cache.store import Store
from pytest_reqmut.cache.verdicts import FILES, VerdictCache
from pytest_reqmut.core.drafts import STATE
from pytest_reqmut.core.launch import UserRun
from pytest_reqmut.core.model import Footprints, Mutant, Note, Plan, Result, Trace, Verdict
from pytest_reqmut.core.settings import Settings
from pytest_reqmut.explain import explain
from pytest_reqmut.mutate.patches import KEPT
from pytest_reqmut.observe.baseline import ObservedRun, Unusable, run_baseline
from pytest_reqmut.observe.project import Project
from pytest_reqmut.observe.sources import code_beside_rootdir
from pytest_reqmut.observe.suite import Suite
from pytest_reqmut.own.mapfile import MAP_NAME
from pytest_reqmut.run.context import Context
from pytest_reqmut.run.left_out import without_unreached
from pytest_reqmut.run.planning import Planned, Planner
from pytest_reqmut.verify.scheduler import JudgingRequest
from pytest_reqmut.verify.verifier import Verifier
from pytest_reqmut.worker.messages import Route
from pytest_reqmut.worker.pool import Pool
from pytest_reqmut.worker.pool.supervisor import Stopped

_BESIDE = "beside"
"""The file in the store that lists the code which the tests ran from outside the rootdir."""


class Tree:
    """The work tree, or the version in `root`. Workers start when they are first needed."""

    def __init__(
        self,
        context: Context,
        user: UserRun,
        root: Path | None = None,
        run_tests: bool = True,
        leave_out: Collection[str] = frozenset(),
    ) -> None:
        self.context, self.user, self._run_tests = context, user, run_tests
        settings = context.invocation.settings
        self.settings = _moved(settings, root) if root else settings
        self.root, self._is_base = self.settings.root, bool(root)
        self.leave_out = frozenset(leave_out)
        """Tests to collect but not to run. Set it before `suite` is first used."""
        self.while_observing: Iterable[Callable[[], object]] = ()
        """Work whose results are kept, to do for as long as the suite is being observed."""
        self.footprints = Footprints({}, {})
        self.left_out: Mapping[str, str] = {}
        """The reason for each file that the last plan does not mutate."""
        self.verdicts: dict[str, Verdict] = {}
        """All that `judge` has found, even if it was interrupted."""
        self.provisional: dict[str, Verdict] = {}
        """Mutants that survived the tests that reach them, but have not met the whole suite."""
        self.needs_user_run = False
        """Tests failed in a worker, and only the user's own run can tell if it is to blame."""
        self._unusable: Note | None = None
        self._planned: Planned | None = None
        self._budget = context.budget
        self._timer: threading.Timer | None = None
        self._open_project(context.store.load(_BESIDE, set[str]) or set())

    def _open_project(self, beside: set[str]) -> None:
        invocation, self._beside = self.context.invocation, beside
        self.project = Project(self.root, invocation.launch, self.settings.sources, beside)
        copies, folder = self.project.copies, self.context.folder
        self.pool = Pool(
            invocation.launch, copies, self.settings.jobs, folder, self.settings.disposable
        )
        vars(self).pop("inputs", None)

    def __enter__(self) -> Tree:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        self._cancel_timer()
        self.pool.close()

    # The budget

    def _stop_workers_at(self, moment: float) -> None:
        """Have the workers stopped at this time, unless an earlier call has set one."""
        if not self._timer:
            self._timer = threading.Timer(moment - time.monotonic(), lambda: self.pool.stop.set())
            self._timer.start()

    def _cancel_timer(self) -> None:
        if self._timer:
            self._timer.cancel()
            self._timer.join()
            self._timer = None
            self.pool.stop.clear()

    @contextmanager
    def beyond_budget(self) -> Iterator[None]:
        """Let the work in this block take as long as it needs."""
        self._cancel_timer()
        budget, self._budget = self._budget, None
        try:
            yield
        finally:
            self._budget = budget

    # Observing

    @cached_property
    def our_files(self) -> list[Path]:
        """The files that this plugin reads, and tests as a rule do not."""
        folders = (self.settings.patches, self.root / KEPT, self.root / STATE / "contradictions")
        kept = (path for folder in folders if folder for path in sorted(folder.rglob("*")))
        return [*self.context.specs(self.settings).files, *kept, self.root / MAP_NAME]

    @cached_property
    def inputs(self) -> Inputs:
        """The digests of this version's files, taken when they are first asked for."""
        invocation, store = self.context.invocation, self.context.store
        home = invocation.settings.root
        outputs = {*(store.load("outputs", set[str]) or ()), *_inside(home, invocation.outputs)}
        store.save("outputs", outputs)
        unread = outputs | _inside(self.root, self.our_files)
        return Inputs(self.project, invocation.launch, invocation.options, unread)

    @property
    def _observations(self) -> ObservationCache:
        """The work tree's stored observation. Another version has none, nor has a partial one."""
        store = Store(None) if self._is_base or self.leave_out else self.context.store
        setup = self.project.copies, self.settings.disposable
        return ObservationCache(store, self.inputs, self.context.invocation.launch, setup)

    @cached_property
    def suite(self) -> Suite:
        """What the unchanged tests do. Raises `Unusable` if no worker can run them."""
        if stored := self._observations.load(self.user):
            return Suite(stored, self.project)
        suite = self._observe()
        if beside := code_beside_rootdir(suite) - self._beside:
            # The workers had no copy of that code, so coverage did not see it.
            self.pool.close()
            self._open_project(self._beside | beside)
            self.context.store.save(_BESIDE, self._beside)
            suite = self._observe()
        return suite

    def look_ahead(self, paths: Iterable[str], kind: Kind = "file") -> list[Callable[[], None]]:
        """Give the work of analysing these files, one by one."""
        return [partial(self.context.analyses.look_ahead, self.root, path, kind) for path in paths]

    def _observe(self) -> Suite:
        baseline = self._run_baseline()
        if not self._run_tests:
            return Suite(baseline, self.project)
        pickled = pickle.dumps(baseline)  # first, since `Suite` uses up its events
        suite = Suite(baseline, self.project)
        has_failures = not {"failing", "flaky"}.isdisjoint(suite.states)
        self.needs_user_run = bool(has_failures or suite.bad_collectors) and not self.user.seconds
        if not (self.needs_user_run or self.leave_out or code_beside_rootdir(suite)):
            self._observations.save(pickled, suite, self.inputs.usage(suite), self.user)
        return suite

    def _run_baseline(self) -> ObservedRun:
        context, pool, budget = self.context, self.pool, self._budget
        if budget and (self._is_base or not budget.covers_one_pass):
            self._stop_workers_at(budget.judging_stops)
        context.progress.stage("watching the tests", len(self.user.seconds))
        arguments = self.user, _routes(self.settings.engine), self._run_tests, self.leave_out
        pool.start()  # first, since parsing would hold up its thread
        with pool.counting(context.progress.advance), ThreadPoolExecutor(1) as thread:
            running = thread.submit(run_baseline, pool, *arguments)
            try:
                for work in takewhile(lambda _: not running.done(), self.while_observing):
                    work()
                return pool.wait_for(running)
            except Stopped:
                raise Unusable(_out_of_time(self.settings, self.user)) from None
            except BaseException:
                pool.stop.set()
                raise

    @property
    def is_usable(self) -> bool:
        """Whether workers can run the tests. Asking observes them."""
        try:
            return not self._unusable and bool(self.suite)
        except Unusable as error:
            self._unusable = Note("unusable", error.args[0], error.args[1:], broken=True)
            return False

    @property
    def is_observed(self) -> bool:
        """Whether `suite` is known already. Asking starts no run."""
        return "suite" in vars(self)

    @cached_property
    def usage(self) -> Usage:
        return self.inputs.usage(self.suite)

    # Planning

    @cached_property
    def _planner(self) -> Planner:
        return Planner(self.context, self.settings, self.suite)

    @property
    def trace(self) -> Trace:
        return self._planner.trace if self.is_usable else Trace()

    def plan(
        self,
        extra_sources: Collection[str] = (),
        *,
        only: Collection[str] | None = None,
        keep: Collection[str] = (),
    ) -> Result:
        """Make every mutant, whatever the filters say. Those that need a run have no verdict.

        `extra_sources` are mutated even if no test loads them, and the files to `keep` whatever
        they look like. With `only`, all files get owners but only these get mutants.
        """
        if not self.is_usable:
            return Result(notes=(self._unusable,) if self._unusable else ())
        self.context.progress.stage("planning")
        planned = self._planner.plan(extra_sources, only, keep)
        self.footprints, self.left_out = planned.footprints, planned.left_out
        self._planned = planned if only is None else None
        return planned.result

    @property
    def shows_only_reached(self) -> bool:
        """Whether a selection of tests also narrows the mutants. No gate or report allows that."""
        return self.settings.is_first_look and not (self.settings.only or self.settings.diff)

    def narrow(self, result: Result) -> Result:
        """Keep what --reqmut-only and the like select."""
        if self.shows_only_reached and result.unselected:
            result = without_unreached(result, self.suite)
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

    # Judging

    @cached_property
    def verifier(self) -> Verifier:
        return Verifier(self.suite, self.pool, self.trace, self.context.progress)

    @cached_property
    def cache(self) -> VerdictCache:
        store, name = self.context.store, FILES[self._is_base]
        return VerdictCache(store, name, self.verifier, self.inputs, self.usage)

    def cache_notes(self) -> list[Note]:
        """Say why stored verdicts were void, if this run looked for any."""
        return list(self.cache.notes()) if "cache" in vars(self) else []

    def unjudged(self, mutants: Sequence[Mutant], every_killer: Collection[str]) -> list[Mutant]:
        """Pick the mutants for which no stored verdict holds."""
        folder = self.context.store.folder
        if not (folder and any((folder / name).exists() for name in FILES)):
            return list(mutants)  # spares a plan the digests of all functions
        return self.cache.open(mutants, every_killer)

    def judge(
        self,
        mutants: Sequence[Mutant],
        every_killer: bool | Collection[str] = False,
        *,
        final_checks: bool = True,
    ) -> dict[str, Verdict]:
        """Find the verdicts that the budget allows. `every_killer` may name single mutants.

        Without `final_checks`, survivors do not meet the whole suite, and kills are not checked in
        the suite's order.
        """
        if isinstance(every_killer, bool):
            every_killer = {m.id for m in mutants if every_killer or self.settings.matrix}
        deadline = self._budget.judging_ends if self._budget else None
        request = JudgingRequest(
            select.in_turns(mutants), every_killer, deadline=deadline, final_checks=final_checks
        )
        if self._budget:
            self._stop_workers_at(self._budget.judging_stops)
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
        """Measure why the survivors survived, as far as the budget allows."""
        context = self.context
        store = Store(None) if self._is_base or self.suite.servers else context.store
        stored = ExplanationCache(store, self.inputs.everything(self.usage))
        # A report also wants the notes that come with measuring, which are not stored.
        if context.invocation.request and (known := stored.load(result)):
            return known
        deadline = self._budget.explaining_stops() if self._budget else None
        if deadline:
            self._cancel_timer()
            self._stop_workers_at(deadline)
        result = explain(result, self.footprints, self.verifier, deadline)
        may_be_cut_short = deadline and any(note.kind == "unprobed" for note in result.notes)
        if not (may_be_cut_short or result.comparison):  # the gate measures only new survivors
            stored.save(result)
        return result

    # Storing

    @cached_property
    def snapshots(self) -> Snapshots:
        context = self.context
        store = Store(None) if context.plans_by_hooks else context.store
        return Snapshots(store, self.inputs, self.settings, self.our_files, context.operators)

    def remember(self, known: Snapshot | None = None) -> None:
        """Store the last whole plan, or else the known one, with the verdicts, for the gate."""
        if self.is_observed and self.suite.servers:
            return
        if planned := self._planned:
            notes = (*planned.result.notes, *self.suite.notes())
            plan = replace(planned.result, notes=notes, tests=self.suite.checked_tests())
            known = Snapshot(self.usage, plan, planned.unloaded, planned.footprints, {})
        if known:
            verdicts = {**known.verdicts, **self.verdicts}
            self.snapshots.save(SNAPSHOTS[self._is_base], replace(known, verdicts=verdicts))

    def forget(self) -> None:
        """Drop the stored observation and all stored verdicts, and store none of this run's."""
        self._planned = None
        self.cache.discard()
        self.context.store.remove(OBSERVATION, *SNAPSHOTS)


def _routes(engine: str) -> list[Route]:
    """List the ways to start the unchanged suite, in the order in which to try them."""
    if engine == "fresh" or not hasattr(os, "fork"):
        return ["fresh"]
    return ["cold"] if engine == "fork" else ["cold", "fresh"]


def _out_of_time(settings: Settings, user: UserRun) -> str:
    text = f"--reqmut-budget={settings.budget:g} ended during the first pass over the suite."
    if user.seconds:
        text += f" Verdicts need a budget of {sum(user.seconds.values()) + 1:.0f} s or more."
    return text


def _inside(root: Path, paths: Iterable[Path]) -> set[str]:
    return {path.relative_to(root).as_posix() for path in paths if path.is_relative_to(root)}


def _moved(settings: Settings, root: Path) -> Settings:
    """Point the settings at another version, which may lack a spec or a folder that they name."""

    def moved(path: Path) -> Path:
        is_inside = path.is_relative_to(settings.root)
        return root / path.relative_to(settings.root) if is_inside else path

    def is_there(spec: Path) -> bool:
        is_glob = not spec.exists()
        return is_glob or moved(spec).exists()

    specs = tuple(moved(spec) for spec in settings.specs if is_there(spec))
    patches = moved(settings.patches) if settings.patches else None
    if patches and not patches.is_dir():
        patches = None
    return replace(settings, root=root, specs=specs, patches=patches)
