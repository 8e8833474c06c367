"""Joins the pipeline to the user's pytest session, which itself runs untouched."""

from __future__ import annotations

import atexit
import gc
import signal
import sys
import threading
import time
import warnings
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import pytest

from pytest_reqmut import report, select
from pytest_reqmut.app.pipeline import Pipeline
from pytest_reqmut.core.model import Note, Result
from pytest_reqmut.headstart import HeadStart
from pytest_reqmut.run.baseline import FirstRun, Unusable
from pytest_reqmut.run.progress import Progress

Exit = pytest.ExitCode

_ONE_RUN_ONLY = ("report", "fail-under", "min-tests", "baseline", "shard", "cluster", "suggest")


class Session:
    """A pytest plugin."""

    def __init__(self, config: pytest.Config, start: HeadStart) -> None:
        self.config, self.settings, self.launch = config, start.settings, start.launch
        self.cache_folder = start.store.folder
        report.check_early(self.settings)
        self.pipeline = Pipeline(config, start)
        self.seconds: dict[str, float] = {}
        self.failed: set[str] = set()
        self.uncollected: list[str] = []
        self.interrupted = False
        self.result: Result | None = None
        self.output: list[str] = []

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed and report.nodeid not in self.uncollected:
            self.uncollected.append(report.nodeid)

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        self.pipeline.look_ahead(item.nodeid for item in session.items)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self.seconds[report.nodeid] = self.seconds.get(report.nodeid, 0.0) + report.duration
        if report.failed:
            self.failed.add(report.nodeid)

    def pytest_keyboard_interrupt(self, excinfo: pytest.ExceptionInfo[BaseException]) -> None:
        """Pytest also interrupts itself: after collection errors, and for -x under xdist."""
        self.interrupted = excinfo.typename != "Interrupted"

    @pytest.hookimpl(wrapper=True)
    def pytest_runtestloop(self) -> Generator[None, Any, Any]:
        """An unknown ID is refused before any test runs. For a mutant's ID that takes a plan."""
        if self.settings.only and not self.uncollected:
            try:
                with _undisturbed():
                    traced = self.pipeline.trace()
                    select.check_only(self.settings, traced)
                    names = {requirement.id for requirement in traced.requirements}
                    if (
                        any(map(_is_hex, set(self.settings.only) - names))
                        and not self.settings.cluster
                    ):
                        self.result = self._run()
                    self.pipeline.engine.release()
            except Unusable:
                pass  # the run proper says so
        return (yield)

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if session.exitstatus in (Exit.USAGE_ERROR, Exit.INTERNAL_ERROR):
            return
        with _undisturbed():
            try:
                result = self._finish()
            except pytest.UsageError as error:
                self.output, session.exitstatus = [f"ERROR: {error}\n"], Exit.USAGE_ERROR
                return
            finally:
                self.pipeline.engine.pool.hang_up()
            passed = self._publish(replace(result, command=_repeatable(self.launch.args)))
        if result.interrupted:
            session.exitstatus = Exit.INTERRUPTED
        elif not passed and session.exitstatus in (Exit.OK, Exit.NO_TESTS_COLLECTED):
            session.exitstatus = Exit.TESTS_FAILED

    def _finish(self) -> Result:
        notes: tuple[Note, ...] = ()
        if self.uncollected:
            text = "These could not be collected, so their tests are missing"
            notes = (Note("collection", text, tuple(self.uncollected), broken=True),)
        if self.interrupted or (notes and not self.config.option.continue_on_collection_errors):
            return Result(notes=notes, interrupted=self.interrupted)
        result = self.result or self._run()
        return replace(result, notes=(*notes, *result.notes))

    def _run(self) -> Result:
        started = time.monotonic()
        with Progress(sys.stdout if self._terminal() else None) as progress:
            if self.settings.cluster:
                from pytest_reqmut.app.cluster import run_on_cluster

                progress.stage("waiting for the cluster")
                result = run_on_cluster(self.settings, self.launch)
            else:
                result = self.pipeline.run(FirstRun(self.seconds, frozenset(self.failed)), progress)
        return replace(result, seconds=time.monotonic() - started)

    def _terminal(self) -> Any:
        return self.config.pluginmanager.get_plugin("terminalreporter")

    def _publish(self, result: Result) -> bool:
        config, settings = self.config, self.settings
        writer = config.get_terminal_writer() if self._terminal() else None
        passed = report.publish(
            result,
            settings.reports,
            settings.gates,
            root=settings.root,
            write=self.output.append,
            verbosity=config.getoption("verbose", 0),
            width=writer.fullwidth if writer else 80,
            color=bool(writer and writer.hasmarkup),
        )
        if result.mutants and self.cache_folder:
            report.remember(result, self.cache_folder)
        if config.hook.pytest_reqmut_result.get_hookimpls():
            from pytest_reqmut.report.stored import to_json

            config.hook.pytest_reqmut_result(config=config, result=to_json(result))
        return passed

    @pytest.hookimpl(trylast=True)
    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if self.output:
            terminalreporter.write_sep("=", "reqmut")
            terminalreporter.write("".join(self.output))
            self.output.clear()

    def pytest_unconfigure(self) -> None:
        """Under --no-summary, the table is still wanted."""
        if terminal := self._terminal():
            self.pytest_terminal_summary(terminal)
        atexit.register(gc.freeze)  # or Python's exit would search all that planning left


def _is_hex(word: str) -> bool:
    return len(word) >= 4 and set(word.lower().strip("[]")) <= set("0123456789abcdef")


def _repeatable(args: tuple[str, ...]) -> tuple[str, ...]:
    kept, words = [], iter(args)
    for word in words:
        if not word.startswith(tuple(f"--reqmut-{name}" for name in _ONE_RUN_ONLY)):
            kept.append(word)
        elif "=" not in word:
            next(words, None)
    return tuple(kept)


@contextmanager
def _undisturbed() -> Iterator[None]:
    """Our libraries' warnings are not the user's errors, and SIGTERM is an interrupt."""
    in_main = threading.current_thread() is threading.main_thread()
    before = signal.signal(signal.SIGTERM, signal.default_int_handler) if in_main else None
    thresholds = gc.get_threshold()
    gc.set_threshold(200_000, *thresholds[1:])  # planning makes many objects, and few cycles
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            yield
    finally:
        gc.set_threshold(*thresholds)
        if before is not None:
            signal.signal(signal.SIGTERM, before)
