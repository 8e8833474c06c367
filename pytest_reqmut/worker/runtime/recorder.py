"""Coverage of one process, reported piece by piece."""

from __future__ import annotations

import atexit
import os
import signal
import sys
import threading
from collections.abc import Sequence
from types import CodeType
from typing import Protocol

from pytest_reqmut.core.model import Arc
from pytest_reqmut.worker import events
from pytest_reqmut.worker.events import ChildEnded, ChildStarted, Covered, Effect
from pytest_reqmut.worker.real import real
from pytest_reqmut.worker.runtime import entered
from pytest_reqmut.worker.runtime.patches import Process


class ArcSource(Protocol):
    """Records which lines run after which."""

    def take(self) -> dict[str, tuple[Arc, ...]]:
        """Return the arcs that ran since the last call, by file."""

    def forget_files(self) -> None:
        """Drop what is kept for each file, while none of the project's code is running."""


def _start_recording(folders: Sequence[str]) -> ArcSource:
    if entered.AVAILABLE:
        from pytest_reqmut.worker.runtime.arcs_by_monitoring import ArcsByMonitoring

        return ArcsByMonitoring(folders)
    from pytest_reqmut.worker.runtime.arcs_by_coverage import ArcsByCoverage

    return ArcsByCoverage(folders)


class Recorder:
    """Reports the arcs that ran at each cut, and each file as it starts to run."""

    def __init__(self, process: Process) -> None:
        hook, folder = process.hook, process.mirror.folder
        assert hook
        self._is_child = self._blind = False
        folders = [os.path.join(folder, top, "") for top in ("fs", "installed")]
        with hook.deaf():  # what is read at the start is not the tests' doing
            self.arcs = _start_recording(folders)
        self._tracer = sys.gettrace()
        hook.on_exec.append(self._runs)
        sys.addaudithook(self._notice_tracer)
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._forked)
        process.before_exit = self._report_childs_end
        process.patch()

    def _runs(self, code: CodeType) -> None:
        if code.co_name == "<module>" and not code.co_filename.startswith("<"):
            events.emit(Effect("runs", real.realpath(code.co_filename), real.getpid()))

    def _notice_tracer(self, event: str, args: object) -> None:
        """Note when a trace function is set, as by a debugger.

        What that function runs is not recorded. Before Python 3.12, nothing else is meanwhile.
        """
        if event == "sys.settrace" and sys.gettrace() is self._tracer:
            caller = sys._getframe(1).f_globals.get("__name__")
            self._blind |= caller not in ("doctest", "bdb", "threading", __name__)

    def cut(self) -> None:
        """Report what ran since the last cut."""
        if self._blind or sys.gettrace() is not self._tracer:
            events.emit(Effect("blind"))
            sys.settrace(self._tracer)
            self._blind = False
        self._report_arcs()

    def _report_arcs(self) -> None:
        if arcs := self.arcs.take():
            events.emit(Covered(arcs, real.getpid()))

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
            self._report_arcs()
            events.emit(ChildEnded(real.getpid()))
