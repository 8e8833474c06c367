"""The sensor for Linux: a worker's first process checks the system calls of all the others.

This sees what Python does not: C libraries, and programs in any language. It is made for mistakes,
and is no defence against code that tries to get round it.
"""

from __future__ import annotations

import errno
import os
import select
import socket
import struct
from contextlib import suppress
from ctypes import c_int
from pathlib import Path

from pytest_reqmut.worker.guard import seccomp
from pytest_reqmut.worker.guard.audit import WATCHED
from pytest_reqmut.worker.guard.policy import Change, Guard, change_of, is_device
from pytest_reqmut.worker.guard.seccomp import Call
from pytest_reqmut.worker.guard.sockets import Sockets

_Path = tuple[int | None, int | None, Change]
"""The positions of a folder's descriptor and of a name among a call's arguments, and the change."""
_PATHS: dict[str, tuple[_Path, ...]] = {
    "creat": ((None, 0, "replace"),),
    "truncate": ((None, 0, "alter"),),
    "mkdir": ((None, 0, "make"),),
    "mkdirat": ((0, 1, "make"),),
    "mknod": ((None, 0, "make"),),
    "mknodat": ((0, 1, "make"),),
    "link": ((None, 1, "make"),),
    "linkat": ((2, 3, "make"),),
    "symlink": ((None, 1, "make"),),
    "symlinkat": ((1, 2, "make"),),
    "rmdir": ((None, 0, "remove"),),
    "unlink": ((None, 0, "remove"),),
    "unlinkat": ((0, 1, "remove"),),
    "rename": ((None, 0, "move"), (None, 1, "replace")),
    "renameat": ((0, 1, "move"), (2, 3, "replace")),
    "renameat2": ((0, 1, "move"), (2, 3, "replace")),
    "chmod": ((None, 0, "alter"),),
    "fchmod": ((0, None, "alter"),),
    "fchmodat": ((0, 1, "alter"),),
    "fchmodat2": ((0, 1, "alter"),),
    "chown": ((None, 0, "alter"),),
    "lchown": ((None, 0, "alter"),),
    "fchown": ((0, None, "alter"),),
    "fchownat": ((0, 1, "alter"),),
    "utimensat": ((0, 1, "alter"),),
    "setxattr": ((None, 0, "alter"),),
}
_NO_FOLLOW_FLAG = {"fchmodat2": 3, "fchownat": 4, "utimensat": 3}
"""The position of the flags that may tell these calls to change a link, and not its target."""
_AT_FDCWD, _AT_SYMLINK_NOFOLLOW = -100, 0x100
_LONGEST_PATH, _LONGEST_MESSAGE = 4096, 1 << 20


class Watch:
    """Shows the system calls of a child process to the guard.

    It is made before a fork. The child calls `enter`, and the parent `serve`.
    """

    def __init__(self, guard: Guard) -> None:
        self._guard, self._sockets = guard, Sockets(guard)
        self._parents_end, self._childs_end = socket.socketpair()

    def enter(self) -> None:
        """Put this process, and all that it starts, under watch."""
        marker = Path(self._guard.mirror.folder, WATCHED)
        marker.touch()
        listener = seccomp.install()
        if listener is None:
            marker.unlink()
        else:
            rights = socket.SOL_SOCKET, socket.SCM_RIGHTS, struct.pack("i", listener)
            self._childs_end.sendmsg([b"."], [rights], seccomp.UNWATCHED)
            os.close(listener)
        self._parents_end.close()
        self._childs_end.close()

    def serve(self, child: int) -> None:
        """Answer system calls until the child ends."""
        self._childs_end.close()
        with self._parents_end:
            listeners = socket.recv_fds(self._parents_end, 1, 1)[1]
        for listener in listeners:
            seccomp.hurry(listener)
            end = seccomp.end_of(child)
            while end not in select.select([listener, end], [], [])[0]:
                with suppress(OSError):  # the caller has ended
                    self._answer(listener, seccomp.receive(listener))
            os.close(end)
            os.close(listener)

    def _answer(self, listener: int, call: Call) -> None:
        is_allowed = self._allows(call)
        if not is_allowed and call.name.startswith("send"):  # libpq ignores an error in sending
            seccomp.hang_up(call)
        seccomp.answer(listener, call, 0 if is_allowed else errno.EACCES)

    def _allows(self, call: Call) -> bool:
        try:
            return self._ask_the_guard(call)
        except PermissionError:  # a program such as gpg hides its memory
            return self._guard.may_run_unwatched("hidden")
        except (OSError, ValueError, OverflowError, IndexError, struct.error):
            return True  # odd arguments: the call itself will say so

    def _ask_the_guard(self, call: Call) -> bool:
        name, args, sockets = call.name, call.args, self._sockets
        if name == "kill":
            return self._guard.may_signal(c_int(args[0]).value, c_int(args[1]).value)
        if name == "listen":
            return sockets.may_bind(call.pid, args[0], b"")
        if name in ("bind", "connect"):
            check = sockets.may_bind if name == "bind" else sockets.may_connect
            return check(call.pid, args[0], _memory(call.pid, args[1], args[2] & 0xFF))
        if name == "sendto":
            to = _memory(call.pid, args[4], args[5] & 0xFF) if args[4] else b""
            size = min(args[2], _LONGEST_MESSAGE)
            return sockets.may_send(call.pid, args[0], to, lambda: _memory(call.pid, args[1], size))
        if name == "sendmsg":
            address, size, parts, count = struct.unpack("QIQQ", _memory(call.pid, args[1], 32))
            to = _memory(call.pid, address, size & 0xFF) if address else b""
            return sockets.may_send(call.pid, args[0], to, lambda: _joined(call.pid, parts, count))
        resolve = _real_path if _follows_links(call) else _real_folder
        return all(
            self._guard.may_change(_name_of(call, folder, position), change, resolve)
            for folder, position, change in _changes(call)
        )


def _changes(call: Call) -> tuple[_Path, ...]:
    if call.name == "open":
        change = change_of(call.args[1])
        return ((None, 0, change),) if change else ()
    if call.name == "openat":
        change = change_of(call.args[2])
    elif call.name == "openat2":
        change = change_of(struct.unpack("Q", _memory(call.pid, call.args[2], 8))[0])
    else:
        return _PATHS[call.name]
    return ((0, 1, change),) if change else ()


def _follows_links(call: Call) -> bool:
    if call.name in _NO_FOLLOW_FLAG:
        return not call.args[_NO_FOLLOW_FLAG[call.name]] & _AT_SYMLINK_NOFOLLOW
    on_entries = ("mk", "link", "symlink", "rmdir", "unlink", "rename", "lchown")
    return not call.name.startswith(on_entries)


def _name_of(call: Call, folder: int | None, position: int | None) -> str:
    """Return the absolute name of a path among a call's arguments."""
    name = ""
    if position is not None and call.args[position]:
        data = _memory(call.pid, call.args[position], _LONGEST_PATH)
        name = os.fsdecode(data.partition(b"\0")[0])
    if os.path.isabs(name):
        return name
    descriptor = _AT_FDCWD if folder is None else c_int(call.args[folder]).value
    start = "cwd" if descriptor == _AT_FDCWD else f"fd/{descriptor}"
    return os.path.join(os.readlink(f"/proc/{call.pid}/{start}"), name).rstrip("/") or "/"


def _memory(pid: int, address: int, size: int) -> bytes:
    descriptor = os.open(f"/proc/{pid}/mem", os.O_RDONLY)
    try:
        return os.pread(descriptor, size, address)
    finally:
        os.close(descriptor)


def _joined(pid: int, address: int, count: int) -> bytes:
    """Read the parts of a message from their list of `struct iovec`."""
    parts = struct.iter_unpack("QQ", _memory(pid, address, 16 * count))
    return b"".join(_memory(pid, start, min(size, _LONGEST_MESSAGE)) for start, size in parts)


def _real_path(name: str) -> str:
    """Do as `os.path.realpath`, but let the kernel walk the path, which is ten times as fast."""
    if os.path.islink(name):
        target = os.readlink(name)
        # A link to /dev/stdout must not lead to this process's own output.
        return target if is_device(target) else os.path.realpath(name)
    return _real_folder(name)


def _real_folder(name: str) -> str:
    """Resolve all of a path but its last part."""
    folder, last = os.path.split(name.rstrip("/") or "/")
    if not folder:
        return name  # a pipe or a socket
    descriptor = os.open(folder, os.O_PATH)
    try:
        return os.path.normpath(os.path.join(os.readlink(f"/proc/self/fd/{descriptor}"), last))
    finally:
        os.close(descriptor)
