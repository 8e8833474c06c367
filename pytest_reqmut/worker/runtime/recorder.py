"""Coverage of one process, reported piece by piece."""

from __future__ import annotations

import atexit
import itertools
import os
import re
import signal
import sys
import threading
import warnings
from collections.abc import Collection, Mapping
from importlib.util import find_spec
from types import CodeType

import coverage

from pytest_reqmut.core.model import Arc
from pytest_reqmut.worker import events
from pytest_reqmut.worker.events import ChildEnded, ChildStarted, Covered, Effect
from pytest_reqmut.worker.real import real
from pytest_reqmut.worker.runtime import entered
from pytest_reqmut.worker.runtime.patches import Process


class Recorder:
    """Reports the arcs that ran at each cut, and each file as it starts to run."""

    def __init__(self, process: Process) -> None:
        hook, folder = process.hook, process.mirror.folder
        assert hook
        self._contexts = itertools.count()
        self._is_child = self._blind = False
        with hook.deaf():  # what coverage reads as it starts is not the tests' doing
            self._start_coverage(re.sub(r"[\[\]*]", "?", folder))
        self._tracer = sys.gettrace()
        hook.on_exec += [self._runs, entered.watcher(folder, self._notice_native_thread)]
        sys.addaudithook(self._notice_tracer)
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._forked)
        process.before_exit = self._report_childs_end
        process.patch()

    def _start_coverage(self, folder: str) -> None:
        # Without this, coverage loses its place when SQLAlchemy or gevent switches greenlets.
        concurrency = ["thread", "greenlet"] if find_spec("greenlet") else ["thread"]
        self._coverage = coverage.Coverage(
            data_file=None,
            branch=True,
            config_file=False,
            include=[os.path.join(folder, top, "**") for top in ("fs", "installed")],
            concurrency=concurrency,
        )
        self._coverage.set_option("run:core", "ctrace")  # sysmon reports each line only once
        self._coverage.set_option("run:disable_warnings", ["no-data-collected", "trace-changed"])
        core = os.environ.pop("COVERAGE_CORE", None)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            self._coverage.start()
        if core is not None:
            os.environ["COVERAGE_CORE"] = core
        # Take the arcs on their way to coverage's database, which is slow to ask per test.
        data = self._coverage.get_data()
        data.add_arcs = self._emit  # type: ignore[method-assign]
        data.add_file_tracers = lambda file_tracers: None  # type: ignore[method-assign]

    def _emit(self, arc_data: Mapping[str, Collection[Arc]]) -> None:
        events.emit(Covered({name: tuple(arcs) for name, arcs in arc_data.items()}, real.getpid()))

    def _runs(self, code: CodeType) -> None:
        if code.co_name == "<module>" and not code.co_filename.startswith("<"):
            events.emit(Effect("runs", real.realpath(code.co_filename), real.getpid()))

    def _notice_tracer(self, event: str, args: object) -> None:
        """Note when another tracer replaces ours.

        While another tracer is set, as by a debugger, coverage sees nothing.
        """
        if event == "sys.settrace" and sys.gettrace() is self._tracer:
            caller = sys._getframe(1).f_globals.get("__name__")
            self._blind |= caller not in ("doctest", "bdb", "threading", __name__)

    def _notice_native_thread(self, code: CodeType) -> None:
        """Note when code runs in a thread that coverage cannot see.

        A thread that C code has started, such as a QThread, has no tracer.
        """
        self._blind |= sys.gettrace() is None

    def cut(self) -> None:
        """Report what ran since the last cut."""
        if self._blind or sys.gettrace() is not self._tracer:
            events.emit(Effect("blind"))
            sys.settrace(self._tracer)
            self._blind = False
        self._coverage.switch_context(str(next(self._contexts)))

    def forget_files(self) -> None:
        """Speed up later cuts, which go over every file seen. No measured code may be running."""
        if self._coverage._collector and len(sys._current_frames()) == 1:
            self._coverage._collector.data.clear()

    def _forked(self) -> None:
        self.become_child()
        events.emit(Effect("runs", "*", real.getpid()))

    def become_child(self) -> None:
        """Report this process's coverage at its end, however that comes."""

        def report_and_end(number: int, frame: object) -> None:
            self._report_childs_end()
            signal.signal(number, signal.SIG_DFL)
            os.kill(os.getpid(), number)

        self._is_child = True
        events.emit(ChildStarted(real.getpid()))
        atexit.register(self._report_childs_end)  # it runs before coverage's own handler
        default = signal.getsignal(signal.SIGTERM) is signal.SIG_DFL
        if default and threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGTERM, report_and_end)

    def _report_childs_end(self) -> None:
        if self._is_child:
            self._coverage.switch_context("end")
            events.emit(ChildEnded(real.getpid()))
