"""What Linux offers to contain a process, or to speed it up. Elsewhere, these do nothing."""

import os
import signal
import struct
import sys
from collections.abc import Iterable
from contextlib import suppress

from pytest_reqmut.worker.real import real

_SET_PDEATHSIG, _SET_CHILD_SUBREAPER, _SET_NO_NEW_PRIVS, _SET_SECCOMP = 1, 36, 38, 22
_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
# Landlock's rights to write a file, to remove or make anything, to move, and to truncate.
_WRITE, _REFER, _TRUNCATE = 0b1_1111_1111_0010, 1 << 13, 1 << 14
_WRITE_FILE = 1 << 1
_LOAD, _EQUALS, _RETURN, _SUCCEED, _RUN = 0x20, 0x15, 0x06, 0x0005_0000, 0x7FFF_0000
_MACHINES = {"x86_64": (0xC000_003E, 74, 75), "aarch64": (0xC000_00B7, 82, 83)}
"""The kernel's code for each, and its numbers of `fsync` and `fdatasync`."""

_libc = _SYNC_CALLS = None
if sys.platform == "linux":
    with suppress(ImportError, OSError):
        import ctypes

        _libc, _SYNC_CALLS = ctypes.CDLL(None), _MACHINES.get(os.uname().machine)


def die_with_parent() -> None:
    if _libc:
        _libc.prctl(_SET_PDEATHSIG, signal.SIGKILL, 0, 0, 0)


def adopt_orphans() -> None:
    """Descendants whose parent ends become our children, and so can still be found."""
    if _libc:
        _libc.prctl(_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def write_rules(folders: Iterable[str]) -> int | None:
    """Landlock rules that allow changes in these folders only. They need Linux 5.19 or later."""
    version = _libc.syscall(_CREATE_RULESET, None, 0, 1) if _libc else 0
    if not _libc or version < 2:
        return None
    rights = _WRITE | _REFER | (_TRUNCATE if version > 2 else 0)
    rules: int = _libc.syscall(_CREATE_RULESET, struct.pack("Q", rights), 8, 0)
    _allow(rules, rights, folders)
    return rules


def _allow(rules: int, rights: int, paths: Iterable[str]) -> None:
    for path in paths:
        with suppress(OSError):
            descriptor = real.open(path, os.O_PATH)
            if _libc:
                _libc.syscall(_ADD_RULE, rules, 1, struct.pack("=Qi", rights, descriptor), 0)
            real.close(descriptor)


def confine(rules: int | None, logs: Iterable[str]) -> None:
    """From now on the rules bind this process, and every program that it starts."""
    if _libc and rules is not None:
        _allow(rules, _WRITE_FILE, logs)
        _libc.prctl(_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
        _libc.syscall(_RESTRICT_SELF, rules, 0)


def skip_disk_syncs() -> None:
    """From now on `fsync` returns at once, in C libraries too: SQLite calls it at each commit."""
    if _libc and _SYNC_CALLS:
        machine, fsync, fdatasync = _SYNC_CALLS
        # A seccomp filter: each step is an operation, two jumps (if true, if not) and a value.
        steps = (
            (_LOAD, 0, 0, 4),
            (_EQUALS, 0, 4, machine),
            (_LOAD, 0, 0, 0),
            (_EQUALS, 1, 0, fsync),
            (_EQUALS, 0, 1, fdatasync),
            (_RETURN, 0, 0, _SUCCEED),
            (_RETURN, 0, 0, _RUN),
        )
        code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *s) for s in steps))
        _libc.prctl(_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
        _libc.prctl(_SET_SECCOMP, 2, struct.pack("HP", len(steps), ctypes.addressof(code)), 0, 0)


def cap_memory(size: int | None) -> None:
    """RLIMIT_DATA, unlike RLIMIT_AS, leaves out address space that is only reserved."""
    if size and _libc:
        with suppress(ImportError, ValueError, OSError):
            import resource

            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
            _, hard = resource.getrlimit(resource.RLIMIT_DATA)
            resource.setrlimit(resource.RLIMIT_DATA, (size, hard))
