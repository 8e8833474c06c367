"""Stops what a suggested test must not do: I/O, clocks, dice, hanging, changing module state."""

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
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from types import FrameType, ModuleType
from typing import Any

from pytest_reqmut.search.api import Api
from pytest_reqmut.worker.real import real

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
_LOADERS = ("importlib._", "_frozen_importlib", "zipimport", "linecache", "zoneinfo", "gettext")
"""These read Python's own files on behalf of any code."""
_CLOCKS = ("time", "monotonic", "perf_counter", "localtime", "gmtime", "now", "utcnow", "today")
_STREAMS = (socket.socket, io.FileIO, io.TextIOWrapper, io.BufferedWriter)


class Refused(BaseException):
    """A script makes no test. It is no Exception, so that the project's handlers let it through."""


class Guard:
    """An audit hook cannot be removed, so this belongs in a process that is thrown away."""

    def __init__(self, api: Api) -> None:
        self._api, self._active, self._seen = api, False, ""
        sys.dont_write_bytecode = True
        sys.stdin, sys.stdout, sys.stderr = io.StringIO(), io.StringIO(), io.StringIO()
        logging.disable()
        warnings.simplefilter("ignore")
        _hang_up()
        sys.addaudithook(self._audit)
        self._state = ModuleState(api)
        if hasattr(signal, "setitimer"):
            for number in (signal.SIGALRM, signal.SIGVTALRM):
                signal.signal(number, lambda *_: self._refuse(SLOW))

    @contextmanager
    def watch(self, slow: bool = False) -> Iterator[None]:
        """Raises Refused. `slow` also looks at each call of a C function."""
        self._active, self._seen = True, ""
        try:
            _set_timers(_CPU_SECONDS * (1 + 4 * slow), _WALL_SECONDS)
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
            in_memory = event.startswith("sqlite3.") and (event[-1] != "t" or args[0] == ":memory:")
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
            self._seen = CLOCK if self._api.source_path(frame.f_code.co_filename) else self._seen
        elif isinstance(owner, _STREAMS) or name in ("stat", "lstat", "getcwd", "sleep"):
            self._seen = self._seen if _is_plumbing(frame) else IO


def _hang_up() -> None:
    """Sending raises no audit event, so connections that the project has left open are cut."""
    socket.setdefaulttimeout(None)  # or a new socket object makes its descriptor non-blocking
    for descriptor in map(int, real.listdir("/dev/fd") if os.name == "posix" else ()):
        with suppress(OSError):  # not a socket, or not connected
            connection = socket.SocketType(fileno=descriptor)
            try:
                if connection.getpeername():  # our own channel's peer has no name
                    os.dup2(real.open(os.devnull, os.O_RDWR), descriptor)
            finally:
                connection.detach()


def _set_timers(cpu: float, wall: float) -> None:
    if hasattr(signal, "setitimer"):
        signal.setitimer(signal.ITIMER_VIRTUAL, cpu, cpu)
        signal.setitimer(signal.ITIMER_REAL, wall, wall)


def _is_plumbing(frame: FrameType | None) -> bool:
    """Is Python loading a module, or asyncio setting up its loop?"""
    while frame and frame.f_code.co_filename != "<step>":
        module = frame.f_globals.get("__name__") or ""
        if module.startswith(_LOADERS) or frame.f_code.co_name.endswith("_self_pipe"):
            return True
        if module.startswith(__package__) and module != __name__:
            break
        frame = frame.f_back
    return False


class ModuleState:
    """Shallow copies of the source modules, their classes and instances, and their containers."""

    def __init__(self, api: Api) -> None:
        self._api = api
        self._copies: dict[int, tuple[Any, Any, Any]] = {}
        for module in api.modules.values():
            self._add(module, 4)

    def _add(self, holder: Any, depth: int) -> None:
        cls = type(holder)
        if issubclass(cls, list | set | deque | dict):
            live = holder
        elif depth == 4 or self._api.is_own(holder if issubclass(cls, type) else cls):
            live = getattr(holder, "__dict__", None)
        else:
            return
        if depth and live is not None and id(holder) not in self._copies:
            self._copies[id(holder)] = holder, live, live.copy()
            parts = [v for k, v in live.items() if _is_state(k)] if hasattr(live, "items") else live
            for part in list(parts)[:500]:
                with suppress(Exception):
                    self._add(part, depth - 1)

    def restore(self) -> bool:
        """Undoes what has changed, and says whether anything had."""
        changed = False
        for holder, live, before in self._copies.values():
            with suppress(Exception):  # the new value may be an array
                if live == before:
                    continue
            if live is holder:
                changed = True
                live.clear()
                (live.extend if hasattr(live, "extend") else live.update)(before)
                continue
            for name, now in list(live.items()):
                if now is before.get(name) or not _is_state(name) or isinstance(now, ModuleType):
                    before[name] = now
                else:
                    changed = True
                    with suppress(Exception):
                        delattr(holder, name)
                        setattr(holder, name, before[name])
        return changed


def _is_state(name: object) -> bool:
    return not any(word in str(name).lower() for word in ("__", "cache", "memo"))
