"""The sensor inside each Python process: its audit events.

It reports what the tests read and start. Where the kernel cannot watch, it also asks the guard.
"""

from __future__ import annotations

import errno
import os
import re
import stat
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from types import CodeType, FrameType
from typing import Any

from pytest_reqmut.worker import events
from pytest_reqmut.worker.events import Effect, EffectKind
from pytest_reqmut.worker.guard.policy import Change, Guard, change_of
from pytest_reqmut.worker.mirror import below
from pytest_reqmut.worker.real import real

WATCHED = "watched"
"""This file in a worker's folder says that the kernel watches its processes."""

# The event, then the position of each path that it changes and of its `dir_fd`, and the change.
_CHANGES: dict[str, tuple[tuple[int, int | None, Change], ...]] = {
    "os.remove": ((0, 1, "remove"),),
    "os.rmdir": ((0, 1, "remove"),),
    "os.mkdir": ((0, 2, "make"),),
    "os.chmod": ((0, 2, "alter"),),
    "os.chown": ((0, 3, "alter"),),
    "os.utime": ((0, 3, "alter"),),
    "os.rename": ((0, 2, "move"), (1, 3, "replace")),
    "os.link": ((1, 3, "make"),),
    "os.symlink": ((1, 2, "make"),),
    "os.truncate": ((0, None, "alter"),),
}
_SPAWNS = ("subprocess.Popen", "os.system", "os.posix_spawn", "os.spawn", "os.fork", "os.forkpty")
_THREADS = ("_thread.start_new_thread", "_thread.start_joinable_thread")
_LISTS = ("os.listdir", "os.scandir")
_LOOKUPS = ("socket.getaddrinfo", "socket.gethostbyname")
_REPORTED = frozenset(("open", "exec", "sqlite3.connect", *_SPAWNS, *_THREADS, *_LISTS, *_LOOKUPS))
_SOCKETS = ("socket.bind", "socket.connect", "socket.sendto")
_CHECKED = frozenset((*_CHANGES, *_SOCKETS, "shutil.rmtree", "os.kill", "os.killpg"))
_PYTHON = re.compile(r"python[\d.]*(\.exe)?\b(?!/)|\.py\b", re.IGNORECASE)
_GO_BETWEENS = (
    "pathlib",
    "glob",
    "tokenize",
    "linecache",
    "inspect",
    "importlib._bootstrap_external",
    "pytest_reqmut.worker.runtime.patches",
)
_MACHINERY = (
    "importlib._bootstrap",
    "importlib.metadata",
    "_pytest",
    "coverage",
    "pytest_reqmut",
    "hypothesis.",  # it reads each of the project's files, to try their constants as inputs
    "fastapi.routing",  # it looks up the line of each endpoint, for its error messages
)
_MORE_MACHINERY = ("site", "zipimport", "traceback", "warnings", "_py_warnings")


def refusal() -> PermissionError:
    return PermissionError(errno.EACCES, "pytest-reqmut does not let a mutant do this")


class AuditHook:
    """Shows Python's audit events to the guard.

    It stays installed until the process ends.
    """

    def __init__(self, guard: Guard) -> None:
        import _thread

        self.guard = guard
        self.is_watched = os.path.exists(os.path.join(guard.mirror.folder, WATCHED))
        self.on_exec: list[Callable[[CodeType], None]] = []
        """Each is called with the code of a file that is about to run."""
        self._thread_id, self._busy = _thread.get_ident, set[int]()
        wanted = _REPORTED if self.is_watched else _REPORTED | _CHECKED

        def hook(event: str, args: tuple[Any, ...]) -> None:
            if event not in wanted or self._thread_id() in self._busy:
                return
            is_allowed = True
            with self.deaf(), suppress(Exception):  # odd arguments: the call itself will say so
                if event == "sqlite3.connect" and (file := _sqlite_file(args[0])):
                    # SQLite resolves links itself, and then opens the user's own file.
                    guard.copy_if_linked(real.abspath(file), real.realpath(file))
                self._report(event, args)
                is_allowed = self.is_watched or self._allows(event, args)
            if not is_allowed:
                raise refusal()

        sys.addaudithook(hook)

    @contextmanager
    def deaf(self) -> Iterator[None]:
        """Ignore what this thread does meanwhile, which is our own work."""
        thread = self._thread_id()
        self._busy.add(thread)
        try:
            yield
        finally:
            self._busy.discard(thread)

    def _report(self, event: str, args: tuple[Any, ...]) -> None:
        if event == "exec":
            for listener in self.on_exec:
                listener(args[0])
        elif event in _SPAWNS:
            events.emit(Effect("spawn", _kind_of_program(_command(event, args))))
        elif not self.guard.rights().observed:
            return
        elif event == "open" and change_of(args[2]) in (None, "write"):
            self._report_read("read", args[0])
        elif event in _LISTS:
            self._report_read("list", args[0] or ".")
        elif event == "sqlite3.connect":
            events.emit(Effect("database"))
            if path := _sqlite_file(args[0]):
                self._report_read("read", path)
        elif event in _THREADS:
            events.emit(Effect("thread"))
        elif event in _LOOKUPS and args[0]:
            events.emit(Effect("host", os.fsdecode(args[0])))

    def _report_read(self, kind: EffectKind, name: Any) -> None:
        if not isinstance(name, int) and not _by_machinery(sys._getframe(3)):
            events.emit(Effect(kind, real.realpath(os.fsdecode(name))))

    def _allows(self, event: str, args: tuple[Any, ...]) -> bool:
        if event in _SOCKETS:
            return self._allows_socket(event, args[0], args[1])
        if event in ("os.kill", "os.killpg"):
            return self.guard.may_signal(args[0], args[1])
        if event in _SPAWNS:
            return self._allows_program(_command(event, args))
        return all(
            self.guard.may_change(real.abspath(os.fsdecode(name)), change, resolve)
            for name, change, resolve in _changes(event, args)
            if not isinstance(name, int)
        )

    def _allows_program(self, words: list[str]) -> bool:
        if not words or words[0] == sys.executable:
            return True  # it gets a hook of its own
        folder = self.guard.mirror.folder
        words = ["own" if folder in word and ".." not in word else word for word in words]
        return self.guard.may_run_unwatched(str(zlib.crc32(ascii(words).encode())))

    def _allows_socket(self, event: str, connection: Any, peer: Any) -> bool:
        import socket

        if event == "socket.bind":
            return not isinstance(peer, tuple) or self.guard.may_bind(peer[1])
        if event == "socket.connect" and connection.type == socket.SOCK_DGRAM:
            return True  # it sends nothing yet
        return self.allows_peer(peer)

    def allows_peer(self, peer: Any) -> bool:
        """Check a server by its address as Python's sockets give it."""
        import socket

        from pytest_reqmut.worker.guard import addresses, family

        folder = self.guard.mirror.folder
        if isinstance(peer, tuple):
            host, port = addresses.plain_host(peer[0]), peer[1]
            host = addresses.plain_host(str(socket.getaddrinfo(host, port)[0][4][0]))
            address = addresses.address_of(host, port)
            is_known = (address, "") in self.guard.rights().places
            is_far = is_known or not addresses.is_this_machine(host)
            is_foreign = is_far or family.is_foreign_port(host, port, folder)
        else:
            address = addresses.socket_address(peer)
            is_foreign = os.path.exists(address) and not below(address, folder)
        if not is_foreign or addresses.is_system_service(address):
            return True
        return self.guard.may_reach(address)


def _changes(event: str, args: Any) -> Iterator[tuple[Any, Change, Callable[[str], str]]]:
    """Yield each path that an event changes, how it does, and how the path is resolved."""
    if event == "open" and (change := change_of(args[2])):
        yield args[0], change, real.realpath
    elif event == "sqlite3.connect" and (path := _sqlite_file(args[0])):
        if "mode=ro" not in os.fsdecode(args[0]):
            for suffix in ("", "-journal", "-wal", "-shm"):
                yield path + suffix, "write", real.realpath
    elif event == "shutil.rmtree":  # it goes on by descriptors, which do not tell their paths
        for folder, folders, files in os.walk(args[0], topdown=False):
            for name in (*folders, *files):
                yield os.path.join(folder, name), "remove", _real_folder
    for position, folder_at, change in _CHANGES.get(event, ()):
        if folder_at is None or args[folder_at] in (None, -1):
            yield args[position], change, real.realpath if change == "alter" else _real_folder


def _real_folder(name: str) -> str:
    folder, last = os.path.split(name)
    return os.path.join(real.realpath(folder), last)


def _sqlite_file(database: Any) -> str:
    name = os.fsdecode(database)
    if ":memory:" in name or "mode=memory" in name:
        return ""
    return name.removeprefix("file:").partition("?")[0]


def _command(event: str, args: tuple[Any, ...]) -> list[str]:
    """Return the words of a command line. A fork has none."""
    if event in ("os.fork", "os.forkpty"):
        return []
    command = args[{"os.system": 0, "os.spawn": 2}.get(event, 1)]
    if not isinstance(command, list | tuple):
        return os.fsdecode(command).split()
    return [os.fsdecode(word) for word in command]


def _kind_of_program(words: list[str]) -> str:
    if not words or any(map(_PYTHON.search, words[:3])):
        return "python"
    from shutil import which

    program = which(words[0])
    return "setuid" if program and os.stat(program).st_mode & stat.S_ISUID else "program"


def _by_machinery(frame: FrameType) -> bool:
    """Tell whether an import, the collection or a traceback reads a file, and not a test."""

    def module(frame: FrameType) -> str:
        name = str(frame.f_globals.get("__name__"))
        return name.replace("_frozen_importlib", "importlib._bootstrap")

    while frame.f_back and module(frame).startswith(_GO_BETWEENS):
        if frame.f_code.co_name in ("get_code", "_fill_cache"):
            return True
        frame = frame.f_back
    return module(frame).startswith(_MACHINERY) or module(frame) in _MORE_MACHINERY
