"""Has Linux pause chosen system calls of a process tree, until another process has answered.

See seccomp_unotify(2). It needs Linux 5.5 or later, on x86-64 or 64-bit ARM.
"""

from __future__ import annotations

import ctypes
import fcntl
import os
import struct
from collections.abc import Iterator
from typing import NamedTuple

# The name of each call, then its number on x86-64 and on ARM, which lacks the older ones.
_CALLS = {
    "open": (2, None),
    "creat": (85, None),
    "openat": (257, 56),
    "openat2": (437, 437),
    "truncate": (76, 45),
    "mkdir": (83, None),
    "mkdirat": (258, 34),
    "mknod": (133, None),
    "mknodat": (259, 33),
    "link": (86, None),
    "linkat": (265, 37),
    "symlink": (88, None),
    "symlinkat": (266, 36),
    "rmdir": (84, None),
    "unlink": (87, None),
    "unlinkat": (263, 35),
    "rename": (82, None),
    "renameat": (264, 38),
    "renameat2": (316, 276),
    "chmod": (90, None),
    "fchmod": (91, 52),
    "fchmodat": (268, 53),
    "fchmodat2": (452, 452),
    "chown": (92, None),
    "lchown": (94, None),
    "fchown": (93, 55),
    "fchownat": (260, 54),
    "utimensat": (280, 88),
    "setxattr": (188, 5),
    "bind": (49, 200),
    "listen": (50, 201),
    "connect": (42, 203),
    "sendto": (44, 206),
    "sendmsg": (46, 211),
    "kill": (62, 129),
}
_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC
_FOUR_OR_MORE = 0xFFFF_FFFC
_ONLY_IF = {"open": (1, _WRITING), "openat": (2, _WRITING), "sendto": (2, _FOUR_OR_MORE)}
"""These are paused only if this argument has one of these bits. Event loops send single bytes."""
UNWATCHED = 0x4
"""A `sendmsg` with this flag (MSG_DONTROUTE) is not paused, so that it can pass on the listener."""


class _Machine(NamedTuple):
    column: int
    architecture: int
    seccomp: int


_MACHINES = {"x86_64": _Machine(0, 0xC000_003E, 317), "aarch64": _Machine(1, 0xC000_00B7, 277)}
_MACHINE = _MACHINES.get(os.uname().machine) if struct.calcsize("P") == 8 else None
_NAMES = {numbers[_MACHINE.column]: name for name, numbers in _CALLS.items()} if _MACHINE else {}

# From linux/seccomp.h and linux/bpf_common.h.
_LOAD, _IF_EQUAL, _IF_ANY_BIT, _RETURN = 0x20, 0x15, 0x45, 0x06
_NUMBER, _ARCHITECTURE, _ARGUMENTS = 0, 4, 16
_ALLOW, _NOTIFY = 0x7FFF_0000, 0x7FC0_0000
_SET_MODE_FILTER, _SPEC_ALLOW, _NEW_LISTENER, _WAIT_KILLABLE = 1, 4, 8, 32
_RECEIVE, _SEND, _SET_FLAGS = 0xC050_2100, 0xC018_2101, 0x4008_2104
_CONTINUE, _SYNC_WAKE_UP, _BOTH_WAYS = 1, 1, 2
_SET_NO_NEW_PRIVS, _PIDFD_OPEN, _PIDFD_GETFD = 38, 434, 438
_NOTIFICATION = struct.Struct("QIIiIQ6Q")

_libc = ctypes.CDLL(None)


class Call(NamedTuple):
    """A system call that waits for its answer. `pid` is that of the calling thread."""

    id: int
    pid: int
    name: str
    args: tuple[int, ...]


def is_available() -> bool:
    """Tell whether this system lets one process answer the system calls of another.

    The answering process must also be allowed to read the memory of its descendants.
    """
    try:
        with open("/proc/sys/kernel/yama/ptrace_scope") as file:
            may_read = int(file.read()) < 2
    except OSError:
        may_read = True
    major, minor = os.uname().release.replace("-", ".").split(".")[:2]
    return bool(_MACHINE) and may_read and (int(major), int(minor)) >= (5, 5)


def _steps(machine: _Machine) -> Iterator[tuple[int, int, int, int]]:
    """Yield the filter's steps. Each is an operation, two jumps (if true, if not) and a value."""
    yield _LOAD, 0, 0, _ARCHITECTURE
    yield _IF_EQUAL, 1, 0, machine.architecture
    yield _RETURN, 0, 0, _ALLOW
    yield _LOAD, 0, 0, _NUMBER
    for number, name in _NAMES.items():
        if number is None:
            continue
        if name in _ONLY_IF:
            position, bits = _ONLY_IF[name]
            yield _IF_EQUAL, 0, 4, number
            yield _LOAD, 0, 0, _ARGUMENTS + 8 * position
            yield _IF_ANY_BIT, 1, 0, bits
            yield _RETURN, 0, 0, _ALLOW
        elif name == "sendmsg":
            yield _IF_EQUAL, 0, 4, number
            yield _LOAD, 0, 0, _ARGUMENTS + 8 * 2
            yield _IF_ANY_BIT, 0, 1, UNWATCHED
            yield _RETURN, 0, 0, _ALLOW
        else:
            yield _IF_EQUAL, 0, 1, number
        yield _RETURN, 0, 0, _NOTIFY
    yield _RETURN, 0, 0, _ALLOW


def install() -> int | None:
    """Bind this process and all that it starts. Return the listener, or None if Linux refuses."""
    assert _MACHINE
    steps = list(_steps(_MACHINE))
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
    program = struct.pack("HP", len(steps), ctypes.addressof(code))
    flags = _NEW_LISTENER | _SPEC_ALLOW
    for gives_up_setuid in (False, True):  # only root may keep it
        if gives_up_setuid:
            _libc.prctl(_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
        for more in (_WAIT_KILLABLE, 0):  # from Linux 5.19, a signal does not fail a paused call
            listener: int = _libc.syscall(_MACHINE.seccomp, _SET_MODE_FILTER, flags | more, program)
            if listener >= 0:
                return listener
    return None


def hurry(listener: int) -> None:
    """Ask Linux 6.6 or later to switch straight between the caller and the answering process."""
    _libc.ioctl(listener, ctypes.c_ulong(_SET_FLAGS), _SYNC_WAKE_UP)


def end_of(pid: int) -> int:
    """Return a descriptor that becomes readable when this process ends."""
    descriptor: int = _libc.syscall(_PIDFD_OPEN, pid, 0)
    return descriptor


def hang_up(call: Call) -> None:
    """Shut down the socket that a call names, so that its owner does not wait for an answer."""
    with open(f"/proc/{call.pid}/status", "rb") as file:
        status = file.read().split()
    process = end_of(int(status[status.index(b"Tgid:") + 1]))
    descriptor = _libc.syscall(_PIDFD_GETFD, process, call.args[0], 0)
    _libc.shutdown(descriptor, _BOTH_WAYS)
    _libc.close(descriptor)
    _libc.close(process)


def receive(listener: int) -> Call:
    """Raise `OSError` if the caller has ended meanwhile."""
    buffer = bytearray(_NOTIFICATION.size)
    fcntl.ioctl(listener, _RECEIVE, buffer)
    call_id, pid, _, number, _, _, *args = _NOTIFICATION.unpack(buffer)
    return Call(call_id, pid, _NAMES[number], tuple(args))


def answer(listener: int, call: Call, error: int) -> None:
    """Let the call go on, or fail it with this error number."""
    fcntl.ioctl(listener, _SEND, struct.pack("QqiI", call.id, 0, -error, 0 if error else _CONTINUE))
