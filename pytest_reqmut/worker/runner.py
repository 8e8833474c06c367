"""One pytest session in a worker. It runs one job or, as a host, forks for each of many."""

from __future__ import annotations

import importlib
import os
import random
import sys
from collections.abc import Callable
from dataclasses import replace
from importlib.machinery import SourceFileLoader
from typing import TYPE_CHECKING, Any, NoReturn

import pytest
from _pytest.warnings import catch_warnings_for_item

from pytest_reqmut.plugin import WORKER_PLUGIN
from pytest_reqmut.worker import (
    bytecode,
    calls,
    child,
    direct,
    effects,
    execute,
    processes,
    quiet,
    warm,
)
from pytest_reqmut.worker.board import DONE, LOADED, Board
from pytest_reqmut.worker.loop import run_steps, start_clock
from pytest_reqmut.worker.messages import NO_TEST, Job, Outcome, Setup
from pytest_reqmut.worker.overlay import Overlay
from pytest_reqmut.worker.pieces import Pieces
from pytest_reqmut.worker.swap import Swapper
from pytest_reqmut.worker.sweep import Sweeper
from pytest_reqmut.worker.table import LateCollector, Step, Table, make_rows
from pytest_reqmut.worker.wire import dump

if TYPE_CHECKING:
    from pytest_reqmut.worker.observe import Observer
    from pytest_reqmut.worker.supervisor import Supervisor

_END_HOOKS = ("pytest_sessionfinish", "pytest_unconfigure")
_NOTHING = Job("cold", tests=())


class Runner:
    """A pytest plugin. Given a supervisor, it is a host."""

    def __init__(self, setup: Setup, job: Job, folder: str, supervisor: Supervisor | None) -> None:
        self.__name__ = WORKER_PLUGIN
        self.setup, self.job, self.folder, self.supervisor = setup, job, folder, supervisor
        self.board = Board(folder)
        self.overlay = Overlay(setup.root, setup.aliases, folder, self.board)
        calls.record(folder, self.overlay.project_path)
        self.table = Table(setup.rows)
        self.observer: Observer | None = None
        self.late = LateCollector() if job.route == "import" else None
        self.errors: dict[str, str] = {}
        self.outcome: Outcome | None = None
        self._process = self._session_process = os.getpid()
        self._getpid, self._exit = os.getpid, os._exit  # a test may leave these patched
        self._steps: dict[int, Step] | None = None
        self._positions: dict[int, list[int]] = {}
        self._seeded = False
        self._discreet: effects.Discreet | None = None
        self._swapper: Swapper | None = None
        self._swap: Callable[[], object] | None = None

    def main(self) -> NoReturn:
        try:
            status = self._pytest()
            detail = f"pytest ended with status {int(status)}"
        except BaseException as error:
            status, detail = 1, f"{type(error).__name__}: {error}"
        if self.outcome is None:
            self._leave(Outcome("failed", how="import", detail=detail))
        whole_suite = self.job.task == "test" and self.job.tests is None
        if self.outcome.status == "passed" and status and whole_suite:
            self._leave(Outcome("failed", how="exception", detail=detail))
        self._leave(self.outcome)

    def _pytest(self) -> int:
        setup, job = self.setup, self.job
        sys.path[:] = setup.sys_path
        sys.argv = [os.path.join(os.path.dirname(pytest.__file__), "__main__.py"), *setup.args]
        bytecode.serve_rewritten_modules(self.overlay)
        bytecode.share_compiled_code(self.overlay, os.path.join(self.folder, os.pardir, "code"))
        quiet.skip_tracebacks()
        child.pass_on(self.folder)
        paths = job.errand.paths if job.errand else None
        plugins: list[object] = [self, execute.Outcomes(), quiet.Quiet(self.folder, paths)]
        if self.supervisor:
            child.leave_orders(self.folder, setup, Job("cold", "survey"))
            self._notice_seeding()
        else:
            self._become(job)
        if job.route == "collected" or job.task in ("survey", "observe"):
            from pytest_reqmut.worker.observe import Observer

            self.observer = Observer(setup, self.overlay)
            plugins.append(self.observer)
        if job.task == "survey" and job.guard == "watch":
            self._discreet = effects.Discreet(self.folder)
        if self.late:
            plugins.append(self.late)
            self.overlay.before_load = self._checkpoint
        return pytest.main(list(setup.args), plugins)

    def _notice_seeding(self) -> None:
        seed = random.seed

        def seed_and_note(a: Any = None, version: int = 2) -> None:
            self._seeded = a is not None
            seed(a, version)

        random.seed = seed_and_note

    def _become(self, job: Job) -> None:
        """Turn this process into the one that runs the job."""
        self.job, self._process = job, os.getpid()
        start_clock(self.board, job, NO_TEST, self.setup.start_seconds)
        processes.cap_memory(self.setup.memory)
        self.overlay.serve(job.edits)
        if not self.setup.read_as_data.isdisjoint(self.overlay.edits):
            self.overlay.serve_to_readers()
        effects.guard(job.guard, self.folder, self.setup.root, self.board)
        if self._swap:
            self._swap()
            self.board.slots[LOADED] = 1

    def _host(self, prepare: Callable[[Job], Outcome | None]) -> None:
        """Return in each fork, and finally in the host itself, with nothing to do."""
        supervisor, self.supervisor = self.supervisor, None
        assert supervisor is not None

        def prepare_with_setup(job: Job) -> Outcome | None:
            if supervisor.setup is not self.setup:
                self.setup, self._steps = supervisor.setup, None
                self.table = Table(self.setup.rows)
                warm.compile_patterns(self.setup)
            return prepare(job)

        warm.compile_patterns(self.setup)
        job = self._fork(supervisor, prepare_with_setup)
        if job is None:
            self._swap = None
        self._become(job or _NOTHING)

    def _host_hosts(self, supervisor: Supervisor) -> None:
        """Return in each fork, which goes on to its checkpoint, and finally with nothing to do."""

        def prepare(job: Job) -> Outcome | None:
            return Outcome("broken") if job.checkpoint in self.overlay.loaded else None

        warm.compile_patterns(self.setup)
        if job := self._fork(supervisor, prepare, outer=True):
            self.job = job
        else:
            self.supervisor = self.overlay.before_load = None
            self._become(_NOTHING)

    def _fork(
        self, supervisor: Supervisor, prepare: Callable[[Job], Outcome | None], outer: bool = False
    ) -> Job | None:
        state = random.getstate() if self._seeded else None
        job = supervisor.host(self.job, prepare, outer)
        if state:  # a fork seeds the generator anew
            random.setstate(state)
        return job

    def _checkpoint(self, path: str, filename: str, module: str) -> None:
        if path == self.job.checkpoint:
            self.overlay.before_load = None
            lines = self.overlay.read_lines(path)[0]
            space = warm.namespace(filename, module)
            pieces = None
            if space is not None:
                warm.run_leading_imports("".join(lines), filename, space)
                plain = type(space.get("__loader__")) is SourceFileLoader  # others add checks
                if plain and path not in self.setup.read_as_data:
                    pieces = Pieces(lines, filename)
            self._host(lambda job: None)
            edits = self.overlay.edits.get(path, ())
            if pieces and (codes := pieces.with_edits(edits)):
                self.board.slots[LOADED] = bool(edits)
                self.overlay.stand_in = codes

    def _prepare_swap(self, session: pytest.Session, job: Job) -> Outcome | None:
        self._swap = None
        self._all_steps(session)
        if job.sweep:
            self._swapper = self._swapper or Swapper()
            self._swapper.read(edits[0][0] for edits, _ in job.sweep.mutants)
        if edits := [edit for edit in job.edits if edit[0] in self.overlay.loaded]:
            self._swapper = self._swapper or Swapper()
            self._swap = self._swapper.prepare_all(edits)
            if self._swap is None:
                return Outcome("unswappable")
        return None

    def _all_steps(self, session: pytest.Session) -> dict[int, Step]:
        """By position in the collection."""
        if self._steps is None:
            rows = self.setup.rows
            self._steps, self._positions = {}, {}
            for position, (index, item) in enumerate(self.table.match(session.items)):
                is_direct = (
                    index != NO_TEST and rows[index].direct and self.job.route == "collected"
                )
                self._steps[position] = index, item, direct.call_for(item) if is_direct else None
                self._positions.setdefault(index, []).append(position)
        return self._steps

    def pytest_sessionstart(self) -> None:
        self._session_process = os.getpid()

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed and report.nodeid not in self.setup.bad_collectors:
            self.errors[report.nodeid] = str(report.longrepr).strip().rpartition("\n")[2]

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> bool:
        try:
            self.outcome = self._work(session)
        except Exception as error:
            self.outcome = Outcome("broken", detail=f"{type(error).__name__}: {error}")
        config = session.config
        tidy = (
            direct.has_foreign_hooks(config, _END_HOOKS) and self._session_process == self._process
        )
        late_warnings = self.job.tests is None and direct.warnings_are_errors(config)
        if not tidy and not (late_warnings and self.job.host is None):
            self._leave(self.outcome)
        start_clock(self.board, self.job, NO_TEST, self.setup.start_seconds)
        session.testscollected, session.testsfailed = 1, 0
        return True

    def _work(self, session: pytest.Session) -> Outcome:
        observer = self.observer
        if self._discreet:
            self._discreet.relax()
        if observer:
            observer.collected(tests_follow=self.job.task == "observe" and not self.supervisor)
        if self.late:
            try:
                steps = self._collect_late(session, self.late)
            except BaseException as error:
                return Outcome("failed", how="import", detail=type(error).__name__)
        else:
            if self.supervisor:
                self._host(lambda job: self._prepare_swap(session, job))
            steps = self._choose(session)
        job = self.job
        if observer and job.task == "survey":
            return Outcome(
                "passed", value=observer.survey(session, make_rows(session), self.errors)
            )
        if self.errors and job.task != "observe":
            return Outcome("failed", how="import", detail=next(iter(self.errors.values())))
        if observer and job.task == "observe":
            observer.watch(whole_suite=not job.backwards and not job.alone)
            outcome = run_steps(session, steps, self.setup.rows, job, self.board, observer)
            return replace(outcome, value=observer.finish())
        if observer:
            observer.retire()
        if job.sweep and self._swapper:
            by_test = {index: call for index, _, call in steps if call}
            return Sweeper(job, by_test, self.setup.rows, self.board).run(job.sweep, self._swapper)
        if job.errand:
            value = importlib.import_module(job.errand.module).run(session, job.errand.payload)
            return Outcome("passed", value=value)
        return run_steps(session, steps, self.setup.rows, job, self.board, None)

    def _choose(self, session: pytest.Session) -> list[Step]:
        job, steps = self.job, self._all_steps(session)
        if job.task in ("survey", "errand"):
            return []
        wanted = (*self.table.usable, NO_TEST) if job.tests is None else job.tests
        positions = [position for index in wanted for position in self._positions.get(index, ())]
        chosen = [steps[position] for position in sorted(positions, reverse=job.backwards)]
        indirect = job.indirect
        return [
            (i, item, None if indirect is None or i in indirect else c) for i, item, c in chosen
        ]

    def _collect_late(self, session: pytest.Session, late: LateCollector) -> list[Step]:
        config = session.config
        with catch_warnings_for_item(config=config, ihook=config.hook, when="collect", item=None):
            if self.supervisor and self.job.late:
                self._host_hosts(self.supervisor)
            if self.supervisor:
                late.module(self.job.importer)
            if self.supervisor:  # that test file no longer imports it
                self.overlay.before_load = None
                self._host(lambda job: None)
            job = self.job
            if job.tests is None:
                for file in late.files:
                    if file not in self.setup.bad_collectors:
                        late.module(file)
            wanted = self.table.usable if job.tests is None else job.tests
            return late.steps(session, self.table, wanted, job.indirect)

    def _leave(self, outcome: Outcome) -> NoReturn:
        try:
            if self._getpid() == self._process:  # and not a fork that a test let run on
                calls.flush()
                dump(os.path.join(self.folder, "outcome"), outcome)
                self.board.slots[DONE] = 1
        finally:
            self._exit(0)
