"""Decides whether a job may change a file, reach a server, start a program or send a signal."""

from __future__ import annotations

import os
import stat
from collections.abc import Callable
from contextlib import suppress
from fnmatch import fnmatchcase
from typing import Literal

from pytest_reqmut.worker import events
from pytest_reqmut.worker.events import Blocked, Effect, Event, Harm, Reached
from pytest_reqmut.worker.guard.rights import Rights
from pytest_reqmut.worker.mirror import Mirror, below
from pytest_reqmut.worker.real import real

Change = Literal["make", "write", "replace", "append", "alter", "remove", "move"]
"""How a path is changed. `make` fails if it exists. The last three fail if it does not."""

_NEED_THE_PATH = ("alter", "remove", "move")
_SHARED_MEMORY = "/dev/shm/"


def change_of(flags: int) -> Change | None:
    """Tell how `open` with these flags changes a file, if it does."""
    if not flags & (os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC):
        return None
    if flags & os.O_CREAT and flags & os.O_EXCL:
        return "make"
    if flags & os.O_TRUNC:
        return "replace"
    return "append" if flags & os.O_APPEND else "write"


def is_device(path: str) -> bool:
    return path.startswith(("/dev/", "/proc/", "\\\\.\\")) and not path.startswith(_SHARED_MEMORY)


class Guard:
    """Decides what a job may do outside its own process.

    Each `may_` method reports the action, and returns whether it may go on.

    A refusal is reported as `Blocked`, and the supervisor then ends the job without a verdict.
    """

    def __init__(self, mirror: Mirror, rights: Callable[[], Rights]) -> None:
        self.mirror, self.rights = mirror, rights
        self._events_file = os.path.join(mirror.folder, events.FILE)
        self._told: set[Event] = set()
        self._told_at: object = None

    def _tell(self, event: Event) -> None:
        """Emit an event, unless it was emitted before and nothing else has happened since."""
        with suppress(OSError):  # a full disk must not keep the guard from deciding
            if self._file_state() != self._told_at:
                self._told.clear()
            if event not in self._told:
                self._told.add(event)
                events.emit(event)
                self._told_at = self._file_state()

    def _file_state(self) -> object:
        found = real.stat(self._events_file)
        return found.st_size, found.st_mtime_ns

    def _block(self, harm: Harm, subject: str, database: str = "") -> bool:
        self._tell(Blocked(harm, subject, database))
        return False

    def may_change(self, name: str, change: Change, resolve: Callable[[str], str]) -> bool:
        """Tell whether the job may change this file.

        `name` is absolute, and `resolve` gives the real path that the action would change.
        """
        if is_device(name) or "__pycache__" in name:
            return True
        path = resolve(name)
        if self.copy_if_linked(name, path):
            path = resolve(name)
        if below(path, self.mirror.folder):
            if below(path, self.mirror.prefix) and change != "append" and self.rights().observed:
                forgets = change in ("make", "replace", "remove")
                self._tell(Effect("replace" if forgets else "change", path))
            return True
        if is_device(path) or not os.path.isabs(path) or _fails_anyway(path, change):
            return True
        return self._may_change_outside(path, change)

    def copy_if_linked(self, name: str, path: str) -> bool:
        """Give the job its own copy, if a name in its folder leads to the real project."""
        if not below(name, self.mirror.folder) or below(path, self.mirror.folder):
            return False
        from pytest_reqmut.worker.guard.links import make_private

        return make_private(self.mirror, path)

    def _may_change_outside(self, path: str, change: Change) -> bool:
        from pytest_reqmut.worker.guard.journal import Journal

        rights, journal = self.rights(), Journal(self.mirror.folder)
        if (change == "append" and path in rights.logs) or journal.has_made(path):
            return True
        # Shared memory and semaphores get random names, so they disturb no other job.
        is_shared_memory = path.startswith(_SHARED_MEMORY)
        if not is_shared_memory:
            self._tell(Effect("append" if change == "append" else "write", path))
        exists = os.path.lexists(path)
        if rights.mutated and exists and path not in rights.files:
            return self._block("file", path)
        if rights.limited and not (rights.alone or is_shared_memory):
            return self._block("alone", path)
        if rights.mutated:
            moves_folder = change == "move" and real.isdir(path)
            return (not moves_folder and journal.back_up(path)) or self._block("file", path)
        if self.mirror.is_linked(path):  # the user's own data, which no worker may leave changed
            return journal.back_up(path) or self._block("file", path)
        return True

    def may_bind(self, port: int) -> bool:
        """Tell whether the job may bind this port. Only one job at a time may bind a fixed one."""
        if not port:
            return True
        self._tell(Effect("port", str(port)))
        rights = self.rights()
        return rights.alone or self._block("alone", f"port {port}")

    def may_reach(self, address: str) -> bool:
        """Tell whether the job may connect to this server.

        Ask this only about a server that the job has not started itself.
        """
        self._tell(Reached(address))
        rights = self.rights()
        if not rights.limited or (address, "") in rights.places:
            return True
        is_new = address not in rights.old_addresses  # as that of a container which the job started
        if is_new and any(fnmatchcase(address, pattern) for pattern in rights.new_addresses):
            return True
        return self._block("server", address)

    def may_use(self, address: str, database: str, creates: bool = False) -> bool:
        """Tell whether the job may use, or create, this database on a server.

        A server that is not among the job's places has passed `may_reach` as the job's own.
        """
        from pytest_reqmut.worker.guard.wire import without_random_part

        self._tell(Reached(address, database, creates))
        rights = self.rights()
        if not rights.mutated or (address, "") not in rights.places:
            return True
        names = (database, without_random_part(database))
        if any((address, name) in rights.places for name in names):
            return True
        return self._block("database", address, database)

    def may_run_unwatched(self, command: str) -> bool:
        """Tell whether the job may start a program that nothing can watch.

        A mutant may start only the suite's own commands.
        """
        self._tell(Effect("command", command))
        rights = self.rights()
        return not rights.mutated or command in rights.commands or self._block("program", "")

    def may_signal(self, pid: int, number: int) -> bool:
        """Tell whether the job may send this signal.

        A mutant may signal only the worker's own processes. A negative `pid` names a group.
        """
        from pytest_reqmut.worker.guard.family import is_foreign_process

        if not (number and pid and self.rights().mutated):
            return True
        is_foreign = pid == -1 or is_foreign_process(abs(pid), self.mirror.folder)
        return not is_foreign or self._block("signal", "")


def _fails_anyway(path: str, change: Change) -> bool:
    """Tell whether the system will refuse the action, or has nothing to lose by it."""
    try:
        mode = os.lstat(path).st_mode
    except OSError:
        return change in _NEED_THE_PATH or not real.isdir(os.path.dirname(path))
    opens_folder = stat.S_ISDIR(mode) and change in ("write", "append")  # or a nameless file in it
    return change == "make" or opens_folder
