"""What Linux offers to keep hold of processes. Elsewhere, these do nothing."""

import os
import signal
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from pytest_reqmut.worker.real import real

_SET_PDEATHSIG, _SET_CHILD_SUBREAPER = 1, 36
_NO_TIME = 0xFFFF_FFFF

_libc = None
if sys.platform == "linux":
    with suppress(ImportError, OSError):
        import ctypes

        _libc = ctypes.CDLL(None)

# Each kind of wait: its system calls on x86-64 and on ARM, and whether its arguments set no time.
_WAITS: tuple[tuple[set[int], set[int], Callable[[Sequence[int]], bool]], ...] = (
    ({0, 34, 43, 45, 61, 288}, {63, 202, 207, 242, 260}, lambda args: True),  # read, accept, wait
    ({202}, {98}, lambda args: not args[3]),  # futex
    ({232, 281}, {22}, lambda args: args[3] & _NO_TIME == _NO_TIME),  # epoll
    ({7}, set(), lambda args: args[2] & _NO_TIME == _NO_TIME),  # poll
    ({271}, {73}, lambda args: not args[2]),  # ppoll
    ({23, 270}, {72}, lambda args: not args[4]),  # select
)


def die_with_parent() -> None:
    if _libc:
        _libc.prctl(_SET_PDEATHSIG, signal.SIGKILL, 0, 0, 0)


def adopt_orphans() -> None:
    """Make descendants whose parent ends our own children, so that they can still be found."""
    if _libc:
        _libc.prctl(_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def waits_for_ever(pid: int) -> bool:
    """Tell whether every thread of a process waits, and none has set a time. See proc(5)."""
    with suppress(OSError, ValueError):
        calls = [file.read_text().split() for file in Path(f"/proc/{pid}/task").glob("*/syscall")]
        return bool(calls) and all(_sets_no_time([int(n, 0) for n in call]) for call in calls)
    return False


def _sets_no_time(call: Sequence[int]) -> bool:
    machine = os.uname().machine
    for on_x86, on_arm, has_no_time in _WAITS:
        if call[0] in {"x86_64": on_x86, "aarch64": on_arm}.get(machine, ()):
            return has_no_time(call[1:])
    return False


def peak_memory() -> int:
    """Return the bytes that `cap_memory` must have allowed this process so far, or else 0.

    The stacks of threads count, and are gone once the threads have ended. Linux keeps only the
    peak of all address space, so whatever that has lost since is taken to have counted.
    """
    with suppress(OSError):
        descriptor = real.open("/proc/self/status", os.O_RDONLY)
        status = real.read(descriptor, 1 << 14).split()
        real.close(descriptor)
        names = (b"VmData:", b"VmPeak:", b"VmSize:")
        data, peak, size = (int(status[status.index(name) + 1]) for name in names)
        return 1024 * (data + peak - size)
    return 0


def cap_memory(size: int | None) -> None:
    """Set RLIMIT_DATA, which unlike RLIMIT_AS leaves out address space that is only reserved."""
    if _libc:
        with suppress(ImportError, ValueError, OSError):
            import resource

            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
            _, hard = resource.getrlimit(resource.RLIMIT_DATA)
            resource.setrlimit(resource.RLIMIT_DATA, (size or hard, hard))
