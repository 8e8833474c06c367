"""Ending the processes that a worker started, and theirs."""

import os
import signal
import subprocess
import sys
from contextlib import suppress

_PR_SET_CHILD_SUBREAPER = 36


def end_group(leader: int) -> None:
    if hasattr(os, "killpg"):
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(leader, signal.SIGKILL)
    else:
        command = ["taskkill", "/F", "/T", "/PID", str(leader)]
        subprocess.run(command, capture_output=True, check=False)


def adopt_orphans() -> None:
    """On Linux, descendants that left their group become our children when their parent ends."""
    if sys.platform == "linux":
        with suppress(ImportError):
            import ctypes

            ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def children() -> set[int]:
    try:
        with open(f"/proc/self/task/{os.getpid()}/children", "rb") as listing:
            return set(map(int, listing.read().split()))
    except OSError:
        return set()


def end_orphans(keep: set[int]) -> None:
    while orphans := children() - keep:
        for pid in orphans:
            with suppress(ProcessLookupError, ChildProcessError):
                os.kill(pid, signal.SIGKILL)
                os.waitpid(pid, 0)


def cap_memory(size: int | None) -> None:
    """RLIMIT_DATA, unlike RLIMIT_AS, leaves out address space that is only reserved."""
    if size is not None:
        with suppress(ImportError, ValueError, OSError):
            import resource

            _, hard = resource.getrlimit(resource.RLIMIT_DATA)
            resource.setrlimit(resource.RLIMIT_DATA, (size, hard))
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


def peak_memory() -> int:
    """In bytes, or 0 where the system does not say."""
    try:
        with open("/proc/self/status", "rb") as status:
            sizes = [line.split()[1] for line in status if line.startswith((b"VmData", b"VmHWM"))]
    except OSError:
        return 0
    return 1024 * max(map(int, sizes), default=0)
