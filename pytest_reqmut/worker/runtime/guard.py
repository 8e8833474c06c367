"""Watches what code does outside its process, through Python's audit events."""

from __future__ import annotations

import os
import sys

from pytest_reqmut.worker import events
from pytest_reqmut.worker.mirror import below
from pytest_reqmut.worker.real import real

TYPE_CHECKING = False  # child processes load this module, and `typing` is slow to import
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import CodeType, FrameType
    from typing import Any

    Rights = tuple[bool, bool, bool, bool, tuple[str, ...]]
    """Of a job: whether it is observed, mutated, confined and alone, and its logs."""

_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC
# The event, then the positions of each path that it changes and of that path's `dir_fd`.
_CHANGES = {
    "os.remove": ((0, 1),),
    "os.rmdir": ((0, 1),),
    "os.mkdir": ((0, 2),),
    "os.chmod": ((0, 2),),
    "os.rename": ((0, 2), (1, 3)),
    "os.link": ((1, 3),),
    "os.symlink": ((1, 2),),
    "os.truncate": ((0, None),),
    "shutil.rmtree": ((0, None),),
}
_FOLLOW_LINKS = ("os.chmod", "os.truncate")
_SPAWNS = ("subprocess.Popen", "os.system", "os.posix_spawn", "os.spawn", "os.fork", "os.forkpty")
_THREADS = ("_thread.start_new_thread", "_thread.start_joinable_thread")
_SOCKETS = ("socket.bind", "socket.connect")
_LISTS = ("os.listdir", "os.scandir")
_EVENTS = frozenset(
    ("open", "exec", "sqlite3.connect", *_CHANGES, *_SPAWNS, *_THREADS, *_SOCKETS, *_LISTS)
)
_GO_BETWEENS = (
    "pathlib",
    "glob",
    "tokenize",
    "linecache",
    "inspect",
    "importlib._bootstrap_external",
    f"{__package__}.bytecode",
)
_MACHINERY = (
    "importlib._bootstrap",
    "importlib.metadata",
    "_pytest",
    "coverage",
    "pytest_reqmut",
    "hypothesis.",  # it reads each of the project's files, to try their constants as inputs
)
_MORE_MACHINERY = ("site", "zipimport", "traceback", "warnings", "_py_warnings")


class Guard:
    """Reports effects as events, and ends a job before it oversteps its rights."""

    def __init__(self, folder: str, rights: Rights) -> None:
        self.folder = folder
        self.busy = False
        self.on_exec: list[Callable[[CodeType], None]] = []
        """Called with the code of each file that is about to run."""
        self._saved: set[str] = set()
        self._has_own_port = False
        self.allow(rights)

        def hook(event: str, args: tuple[Any, ...]) -> None:
            if event in _EVENTS and not self.busy:
                self.busy = True
                try:
                    self._check(event, args)
                except Exception:
                    pass  # odd arguments: the call itself will say so
                finally:
                    self.busy = False

        sys.addaudithook(hook)

    def allow(self, rights: Rights) -> None:
        self._observed, self._mutated, self._confined, self._alone, self._logs = rights

    def _check(self, event: str, args: tuple[Any, ...]) -> None:
        if event == "open":
            if isinstance(args[0], int):
                return
            if args[2] & _WRITING:
                self._write(real.realpath(os.fsdecode(args[0])), bool(args[2] & os.O_APPEND))
            else:
                self._read("read", args[0])
        elif event == "exec":
            for listener in self.on_exec:
                listener(args[0])
        elif event in _CHANGES:
            for at, base in _CHANGES[event]:
                if (base is None or args[base] in (None, -1)) and not isinstance(args[at], int):
                    self._change(event, real.abspath(os.fsdecode(args[at])))
        elif event in _LISTS:
            self._read("list", args[0] or ".")
        elif event == "sqlite3.connect":
            name = os.fsdecode(args[0])
            if name and ":memory:" not in name and "mode=memory" not in name:
                path = real.realpath(name.removeprefix("file:").partition("?")[0])
                self._read("read", path)
                for suffix in () if "mode=ro" in name else ("", "-journal", "-wal", "-shm"):
                    self._write(path + suffix)
        elif event in _SOCKETS:
            self._socket(event, args[1])
        elif event in _SPAWNS:
            command = args[1] if event == "subprocess.Popen" else args[:1]
            words = command if isinstance(command, list | tuple) else [command]
            events.emit("spawn", " ".join(map(str, words[:3])))
        elif self._observed:
            events.emit("thread", "")

    def _read(self, kind: str, name: Any) -> None:
        if self._observed and not isinstance(name, int) and not _by_machinery(sys._getframe(3)):
            events.emit(kind, real.realpath(os.fsdecode(name)))

    def _change(self, event: str, path: str) -> None:
        if event in _FOLLOW_LINKS:
            self._write(real.realpath(path))
        elif event != "os.mkdir" or not real.isdir(path):
            folder, _, name = path.rpartition(os.sep)
            self._write(real.realpath(folder + os.sep).rstrip(os.sep) + os.sep + name)

    def _write(self, path: str, appends: bool = False) -> None:
        if below(path, self.folder) or "__pycache__" in path or _is_device(path):
            return
        if (appends and path in self._logs) or path in self._saved:
            return
        events.emit("append" if appends else "write", path)
        if self._confined:
            self._stop("outside", path)
        if self._mutated:
            from pytest_reqmut.worker.journal import back_up

            self._saved.add(path)
            if not back_up(path, self.folder):
                self._stop("refused", path)

    def _socket(self, event: str, address: Any) -> None:
        if not isinstance(address, tuple):
            if below(real.abspath(os.fsdecode(address)), self.folder):
                return
        elif event == "socket.bind" and not address[1]:
            self._has_own_port = True
            return
        elif event == "socket.connect" and self._has_own_port:
            return
        events.emit("socket", str(address))
        if not self._alone:
            self._stop("port", str(address))

    def _stop(self, why: str, subject: str) -> None:
        events.emit("stop", why, subject)
        real.exit(1)


def _is_device(path: str) -> bool:
    return path.startswith(("/dev/", "/proc/", "/sys/", "\\\\.\\"))


def _by_machinery(frame: FrameType) -> bool:
    """Imports, collection and tracebacks read files too; those are not the tests' data."""

    def module(frame: FrameType) -> str:
        return str(frame.f_globals.get("__name__")).replace(
            "_frozen_importlib", "importlib._bootstrap"
        )

    while frame.f_back and module(frame).startswith(_GO_BETWEENS):
        if frame.f_code.co_name in ("get_code", "_fill_cache"):
            return True
        frame = frame.f_back
    return module(frame).startswith(_MACHINERY) or module(frame) in _MORE_MACHINERY
