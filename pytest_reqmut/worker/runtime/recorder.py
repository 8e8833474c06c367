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
from pytest_reqmut.worker.mirror import Mirror
from pytest_reqmut.worker.real import real
from pytest_reqmut.worker.runtime.guard import Guard


class Recorder:
    """Emits `arcs` at each cut, and `runs` for each file as it starts to run."""

    def __init__(self, mirror: Mirror, guard: Guard) -> None:
        self._contexts = itertools.count()
        guard.busy = True  # what coverage reads as it starts is not the tests' doing
        folder = re.sub(r"[\[\]*]", "?", mirror.folder)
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
        self._tracer = sys.gettrace()
        self._blind = False
        guard.busy = False
        guard.on_exec.append(self._runs)
        sys.addaudithook(self._notice_tracer)
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._forked)

    def _emit(self, arc_data: Mapping[str, Collection[Arc]]) -> None:
        events.emit("arcs", {name: tuple(arcs) for name, arcs in arc_data.items()}, real.getpid())

    def _runs(self, code: CodeType) -> None:
        if code.co_name == "<module>" and not code.co_filename.startswith("<"):
            events.emit("runs", real.realpath(code.co_filename), real.getpid())

    def _notice_tracer(self, event: str, args: object) -> None:
        """While another tracer is set, as by a debugger, coverage sees nothing."""
        if event == "sys.settrace" and sys.gettrace() is self._tracer:
            caller = sys._getframe(1).f_globals.get("__name__")
            self._blind |= caller not in ("doctest", "bdb", "threading", __name__)

    def cut(self) -> None:
        """Report what ran since the last cut."""
        if self._blind or sys.gettrace() is not self._tracer:
            events.emit("blind", "")
            sys.settrace(self._tracer)
            self._blind = False
        self._coverage.switch_context(str(next(self._contexts)))

    def forget_files(self) -> None:
        """Call it where no measured code is running. A cut goes over every file seen before."""
        if self._coverage._collector and len(sys._current_frames()) == 1:
            self._coverage._collector.data.clear()

    def _forked(self) -> None:
        self.report_at_exit()
        events.emit("runs", "*", real.getpid())

    def report_at_exit(self) -> None:
        """In a child process, cut however it ends."""

        def cut() -> None:
            self._coverage.switch_context("end")
            events.emit("child-end", real.getpid())

        def cut_and_exit(status: int) -> None:
            cut()
            real.exit(status)

        def cut_and_end(number: int, frame: object) -> None:
            cut()
            signal.signal(number, signal.SIG_DFL)
            os.kill(os.getpid(), number)

        events.emit("child", real.getpid())
        atexit.register(cut)  # after coverage's own handler, so that it runs before it
        os._exit = cut_and_exit  # type: ignore[assignment]
        default = signal.getsignal(signal.SIGTERM) is signal.SIG_DFL
        if default and threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGTERM, cut_and_end)
