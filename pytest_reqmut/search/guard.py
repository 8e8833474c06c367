"""Refuses calls that would make a bad test: I/O, clocks, dice, hangs, changes of module state.

It decides what --reqmut-suggest may write. The worker's own guard protects files and servers.
"""

from __future__ import annotations

import io
import logging
import os
import random
import signal
import socket
import sys
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType
from typing import Any

from pytest_reqmut.search.api import Api
from pytest_reqmut.search.module_state import ModuleState

IO = "the code does I/O"
CLOCK = "the code reads the clock"
CHANCE = "the code uses random numbers"
SLOW = "the calls take too long"
STATE = "the calls change module state, which would leak into other tests"

_CPU_SECONDS = 0.3
_WALL_SECONDS = 3.0
_IO_EVENTS = (
    *("open", "os.", "socket.", "subprocess.", "shutil.", "tempfile.", "glob.", "pathlib."),
    *("sqlite3.connect", "ctypes.dlopen", "builtins.input", "builtins.breakpoint", "fcntl."),
    *("_thread.start", "signal.", "syslog.", "webbrowser.", "winreg.", "_winapi.", "pty."),
    *("_posixsubprocess.", "resource.", "urllib.", "http.", "ftplib.", "smtplib."),
)
_IN_MEMORY = ("sqlite3.connect", (":memory:",))
_LOADERS = ("importlib._", "_frozen_importlib", "zipimport", "linecache", "zoneinfo", "gettext")
"""These read Python's own files on behalf of any code."""
_CLOCKS = ("time", "monotonic", "perf_counter", "localtime", "gmtime", "now", "utcnow", "today")
_SILENT_IO = ("stat", "lstat", "getcwd", "sleep")
_STREAMS = (socket.socket, io.FileIO, io.TextIOWrapper, io.BufferedWriter)


class Refused(BaseException):
    """Raised when a script cannot become a test.

    It is no `Exception`, so that the project's handlers let it through.
    """


class ScriptGuard:
    """Watches calls, in a process that is thrown away: an audit hook cannot be removed."""

    def __init__(self, api: Api) -> None:
        self._api, self._active, self._seen = api, False, ""
        sys.dont_write_bytecode = True
        sys.stdin, sys.stdout, sys.stderr = io.StringIO(), io.StringIO(), io.StringIO()
        logging.disable()
        warnings.simplefilter("ignore")
        sys.addaudithook(self._audit)
        self._state = ModuleState(api)
        if hasattr(signal, "setitimer"):
            for number in (signal.SIGALRM, signal.SIGVTALRM):
                signal.signal(number, lambda *_: self._refuse(SLOW))

    @contextmanager
    def watch(self, slow: bool = False) -> Iterator[None]:
        """Raise `Refused` if the block does any of that. `slow` also watches calls into C."""
        self._active, self._seen = True, ""
        try:
            _set_timers(5 * _CPU_SECONDS if slow else _CPU_SECONDS, _WALL_SECONDS)
            sys.setprofile(self._profile if slow else None)
            yield
        finally:
            self._active = False
            sys.setprofile(None)
            _set_timers(0, 0)
            changed = self._state.restore()
        if self._seen or changed:
            raise Refused(self._seen or STATE)

    def _refuse(self, why: str) -> None:
        if self._active:
            self._seen = why
            raise Refused(why)

    def _audit(self, event: str, args: tuple[Any, ...]) -> None:
        if self._active and event.startswith(_IO_EVENTS):
            in_memory = event.startswith("sqlite3.connect/") or (event, args[:1]) == _IN_MEMORY
            writes = event == "open" and args[2] & (os.O_WRONLY | os.O_RDWR | os.O_CREAT)
            reads = event in ("open", "os.listdir", "os.scandir", "socket.__new__") and not writes
            if not (in_memory or (reads and _is_plumbing(sys._getframe()))):
                self._refuse(IO)

    def _profile(self, frame: FrameType, event: str, function: Any) -> None:
        """Notices the calls that raise no audit event."""
        if event != "c_call" or frame.f_globals.get("__name__", "").startswith("asyncio"):
            return
        owner, name = getattr(function, "__self__", None), function.__name__.removesuffix("_ns")
        if owner is vars(random)["_inst"]:
            self._seen = CHANCE
        elif name in _CLOCKS and (owner is time or isinstance(owner, type)):
            if self._api.source_path(frame.f_code.co_filename):
                self._seen = CLOCK
        elif (isinstance(owner, _STREAMS) or name in _SILENT_IO) and not _is_plumbing(frame):
            self._seen = IO


def _set_timers(cpu: float, wall: float) -> None:
    if hasattr(signal, "setitimer"):
        signal.setitimer(signal.ITIMER_VIRTUAL, cpu, cpu)
        signal.setitimer(signal.ITIMER_REAL, wall, wall)


def _is_plumbing(frame: FrameType | None) -> bool:
    """Tell whether Python is loading a module, or asyncio is setting up its loop."""
    while frame and frame.f_code.co_filename != "<step>":
        module = frame.f_globals.get("__name__") or ""
        if module.startswith(_LOADERS) or frame.f_code.co_name.endswith("_self_pipe"):
            return True
        if module.startswith(__package__) and module != __name__:
            break
        frame = frame.f_back
    return False
