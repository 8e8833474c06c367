"""What code does to the world outside its process, as told by Python's audit events."""

from __future__ import annotations

import os
import sys

from pytest_reqmut.worker import journal
from pytest_reqmut.worker.board import SHARED, Board

TYPE_CHECKING = False  # child processes load this module, and `typing` is slow to import
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from typing import Any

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
_SPAWNS = ("subprocess.Popen", "os.system", "os.posix_spawn", "os.spawn")
_THREADS = ("_thread.start_new_thread", "_thread.start_joinable_thread")
_SOCKETS = ("socket.bind", "socket.connect")
_LISTS = ("os.listdir", "os.scandir")
_EVENTS = frozenset(("open", "sqlite3.connect", *_CHANGES, *_SPAWNS, *_THREADS, *_SOCKETS, *_LISTS))
_MACHINERY = (
    "importlib",
    "_frozen_importlib",
    "_pytest",
    "coverage",
    "pytest_reqmut.worker",
    "linecache",
    "zipimport",
)
_GO_BETWEENS = ("pathlib", "glob", "tokenize")
_CHANGING = ("write", "append", "database")


class Listener:
    """Calls `report(kind, subject)`.

    Kinds: read, list, write, append, database and socket, for what other workers share;
    private, for a write in this worker's own folder; spawn and thread.
    """

    def __init__(self, folder: str, report: Callable[[str, str], None], reads: bool) -> None:
        self.private = os.path.dirname(folder) + os.sep
        self.report = report
        self.reads = reads
        self.busy = False
        self.has_own_port = False

        def hook(event: str, args: tuple[Any, ...]) -> None:
            if event in _EVENTS and not self.busy:
                self.busy = True
                try:
                    for kind, subject in self._effects(event, args):
                        self.report(kind, subject)
                except (OSError, ValueError, TypeError):
                    pass  # odd arguments: the call itself will say so
                finally:
                    self.busy = False

        sys.addaudithook(hook)

    def _effects(self, event: str, args: tuple[Any, ...]) -> Iterator[tuple[str, str]]:
        if event == "open":
            if args[2] & _WRITING:
                yield from self._path("append" if args[2] & os.O_APPEND else "write", args[0])
            elif self.reads and not _by_machinery():
                yield from self._path("read", args[0])
        elif event in _CHANGES:
            if event != "os.mkdir" or not os.path.isdir(args[0]):
                for path, base in _CHANGES[event]:
                    if base is None or args[base] in (None, -1):
                        yield from self._path("write", args[path])
        elif event in _LISTS:
            if self.reads and not _by_machinery():
                yield from self._path("list", args[0] or ".")
        elif event == "sqlite3.connect":
            name = os.fsdecode(args[0])
            if name and ":memory:" not in name and "mode=memory" not in name:
                yield from self._path("database", name.removeprefix("file:").partition("?")[0])
        elif event in _SOCKETS:
            yield from self._socket(event, args[1])
        elif event in _SPAWNS:
            command = args[1] if event == "subprocess.Popen" else args[0]
            words = command if isinstance(command, list | tuple) else [command]
            yield "spawn", " ".join(map(str, words[:3]))
        else:
            yield "thread", ""

    def _path(self, kind: str, name: Any) -> Iterator[tuple[str, str]]:
        if isinstance(name, int):
            return
        path = os.path.abspath(os.fsdecode(name))
        if path.startswith(self.private):
            if kind in _CHANGING:
                yield "private", path
        elif "__pycache__" not in path and not _is_device(path):
            yield kind, path

    def _socket(self, event: str, address: Any) -> Iterator[tuple[str, str]]:
        if not isinstance(address, tuple):
            if not os.fsdecode(address).startswith(self.private):
                yield "socket", str(address)
        elif event == "socket.bind" and not address[1]:
            self.has_own_port = True
        elif event == "socket.bind" or not self.has_own_port:
            yield "socket", f"port {address[1]}"


def _is_device(path: str) -> bool:
    return path.startswith(("/dev/", "/proc/", "/sys/", "\\\\.\\")) and "/shm/" not in path


def _by_machinery() -> bool:
    """Imports, collection and tracebacks read files too; those are not the tests' data."""
    frame = sys._getframe(3)
    while frame.f_back and frame.f_globals.get("__name__", "").startswith(_GO_BETWEENS):
        frame = frame.f_back
    name = frame.f_globals.get("__name__", "")
    return name.startswith(_MACHINERY) and not name.startswith("importlib.resources")


def is_shared(kind: str) -> bool:
    return kind in _CHANGING or kind == "socket"


class Discreet:
    """Ends the process before it does what the user's own run, beside it, might notice.

    That includes loading compiled code, such as a database driver, whose doings cannot be seen.
    """

    def __init__(self, folder: str) -> None:
        self._active = True
        self._listener = Listener(folder, self._report, reads=False)

        def hook(event: str, args: tuple[Any, ...]) -> None:
            extension = event == "import" and args[1] and args[0] not in sys.stdlib_module_names
            if extension or (event == "ctypes.dlopen" and args[0]):
                self._report("compiled", args[0])

        sys.addaudithook(hook)

    def _report(self, kind: str, subject: str) -> None:
        if self._active and kind != "private":
            os._exit(1)

    def relax(self) -> None:
        self._active, self._listener.busy = False, True


def guard(mode: str, folder: str, root: str, board: Board) -> None:
    """Under `watch`, stop before touching anything shared. Under `journal`, back up first."""
    saved: set[str] = set()
    leave = os._exit

    def report(kind: str, subject: str) -> None:
        if not is_shared(kind):
            return
        if mode == "watch":
            board.slots[SHARED] = 1
            leave(1)
        if kind != "socket":
            parent, name = os.path.split(subject)
            path = os.path.join(os.path.realpath(parent), name)
            if (path + os.sep).startswith(root + os.sep) and path not in saved:
                saved.add(path)
                journal.back_up(folder, path)

    if mode != "off":
        Listener(folder, report, reads=False)
