"""Notices, and can stop, what a suggested test must not do: I/O, and reading clocks or dice."""

from __future__ import annotations

import io
import os
import random
import socket
import sys
import time
from collections.abc import Callable, Iterator
from types import FrameType
from typing import Any

from pytest_reqmut.worker import effects

IO = "the code does I/O"
CLOCK = "the code reads the clock"
CHANCE = "the code uses random numbers"

_READS = ("open", "os.listdir", "os.scandir")
_EVENTS = (
    *("open", "os.", "socket.", "subprocess.", "shutil.", "tempfile.", "glob.", "pathlib."),
    *("sqlite3.connect", "ctypes.dlopen", "builtins.input", "builtins.breakpoint", "fcntl."),
    *("_thread.start", "signal.", "syslog.", "webbrowser.", "winreg.", "_winapi.", "pty."),
    *("_posixsubprocess.", "resource.", "urllib.", "http.", "ftplib.", "smtplib."),
)
# These read Python's own files on behalf of any code.
_LOADERS = ("importlib", "_frozen_importlib", "zipimport", "linecache", "zoneinfo", "gettext")
_HARMLESS = ("fspath", "getpid", "urandom", "cpu_count", "_path_normpath", "_path_splitroot_ex")
_CLOCKS = ("time", "time_ns", "localtime", "gmtime", "now", "utcnow", "today")


class Forbidden(BaseException):
    """Not an Exception, so that the project's own handlers let it through."""


def stack(frame: FrameType | None) -> Iterator[FrameType]:
    while frame is not None:
        yield frame
        frame = frame.f_back


def _loading(frame: FrameType | None, outermost: str) -> bool:
    for each in stack(frame):
        module = each.f_globals.get("__name__") or ""
        if module.startswith(_LOADERS) and not module.startswith("importlib.resources"):
            return True
        if module == outermost:
            break
    return False


def is_io(event: str, args: tuple[Any, ...], outermost: str = "") -> bool:
    """Judge an audit event. Frames outside the module `outermost` are not looked at."""
    if not event.startswith(_EVENTS):
        return False
    if event.startswith("sqlite3."):
        return event == "sqlite3.connect" and os.fsdecode(args[0]) != ":memory:"
    writes = event == "open" and args[2] & (os.O_WRONLY | os.O_RDWR | os.O_CREAT)
    return bool(writes) or event not in _READS or not _loading(sys._getframe(), outermost)


class Guard:
    """An audit hook cannot be removed, so this belongs in a process that is thrown away."""

    def __init__(self, is_source: Callable[[str], bool], outermost: str) -> None:
        self.is_source = is_source
        self.outermost = outermost
        self.active = False
        self.seen = ""
        sys.dont_write_bytecode = True
        # The worker's own hook would end the errand over a write that this one prevents.
        vars(effects)["_EVENTS"] = frozenset()
        sys.addaudithook(self._audit)

    def _audit(self, event: str, args: tuple[Any, ...]) -> None:
        if self.active and is_io(event, args, self.outermost):
            self.seen = IO
            raise Forbidden(event)

    def profile(self, frame: FrameType, event: str, function: Any) -> None:
        """A profile function for the calls that raise no audit event. It is slow."""
        if event != "c_call" or not self.active or self.seen:
            return
        owner, name = getattr(function, "__self__", None), function.__name__
        package = type(owner).__module__
        if isinstance(owner, random.Random):
            self.seen = CHANCE if owner is vars(random)["_inst"] else ""
        elif name in _CLOCKS and (owner is time or isinstance(owner, type)):
            self.seen = CLOCK if self.is_source(frame.f_code.co_filename) else ""
        elif (
            (owner is sys.modules[os.name] and name not in _HARMLESS)
            or isinstance(owner, socket.socket | io.FileIO | io.TextIOWrapper | io.BufferedWriter)
            or package == "sqlite3"
        ):
            asyncio = (frame.f_globals.get("__name__") or "").startswith("asyncio")
            self.seen = "" if asyncio or _loading(frame, self.outermost) else IO
