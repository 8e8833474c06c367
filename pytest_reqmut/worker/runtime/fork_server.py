"""A paused process that forks for each job.

Fork servers nest, and share one connection to the supervisor: only the innermost listens, since
each of the others is waiting for its child.
"""

from __future__ import annotations

import _socket
import gc
import os
import random
import sys
import warnings
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING

from pytest_reqmut.worker import linux
from pytest_reqmut.worker.channel import Channel
from pytest_reqmut.worker.messages import Ended, Job, Paused, RunOn, Started
from pytest_reqmut.worker.real import real

if TYPE_CHECKING:
    from pytest_reqmut.worker.guard.kernel import Watch


def serve(channel: Channel, prepare: Callable[[Job], None], unseeded: object) -> Job | RunOn | None:
    """Return the job in each fork. The server itself returns when told to run on, or to finish.

    `unseeded` is the state of `random` before any of the project's code ran.
    """
    offsets, dice = _offsets(), random.getstate()
    channel.send(Paused(_obstacle(channel)))
    while True:
        message: Job | RunOn | None = channel.recv()
        if isinstance(message, Job):
            prepare(message)
        for descriptor, offset in offsets.items():  # forks share these with their parent
            real.lseek(descriptor, offset, os.SEEK_SET)
        if not isinstance(message, Job):
            gc.unfreeze()
            return message
        if fork(channel):
            if dice != unseeded:  # a fork seeds `random` anew, which loses a seed set at import
                random.setstate(dice)
            return message


def fork(channel: Channel, watch: Watch | None = None) -> bool:
    """Return True in the fork, at once, and False in its parent, when the fork has ended."""
    gc.freeze()  # or each fork's collector would copy every page
    pid = _fork()
    if pid == 0:
        real.setpgid(0, 0)
        linux.die_with_parent()
        if watch:
            watch.enter()
        channel.send(Started(real.getpid()))
        return True
    if watch:
        watch.serve(pid)
    channel.send(Ended(pid, os.waitstatus_to_exitcode(real.waitpid(pid, 0)[1])))
    return False


def _fork() -> int:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about threads, which `_obstacle` looks into
        return real.fork()


def _obstacle(channel: Channel) -> str:
    """Tell why a fork would not be a true copy of this process, if it would not."""
    if len(sys._current_frames()) > 1:
        return "a thread is started"
    if _has_native_threads():
        return "a library starts a native thread"
    return "a socket is opened" if _has_connection(channel) else ""


def _has_native_threads() -> bool:
    """Tell whether threads would be lost in a fork.

    Some libraries, such as NumPy's OpenBLAS, end their threads before a fork and start new ones
    later. A fork that exits at once tells those from the rest.
    """
    if _thread_count() == 1:
        return False
    if (pid := _fork()) == 0:
        real.exit(0)
    real.waitpid(pid, 0)
    return _thread_count() > 1


def _thread_count() -> int:
    if sys.platform == "linux":
        return len(real.listdir("/proc/self/task"))
    import psutil

    return psutil.Process().num_threads()


def _has_connection(channel: Channel) -> bool:
    """Tell whether the process is connected to something, such as a database."""
    for descriptor in set(map(int, real.listdir("/dev/fd"))) - {channel.fileno()}:
        with suppress(OSError):
            found = _socket.socket(fileno=descriptor)
            try:
                if found.getpeername():  # a socket pair, as of an event loop, has no name
                    return True
            finally:
                found.detach()
    return False


def _offsets() -> dict[int, int]:
    offsets = {}
    for descriptor in map(int, real.listdir("/dev/fd")):
        with suppress(OSError):  # a pipe or a socket
            offsets[descriptor] = real.lseek(descriptor, 0, os.SEEK_CUR)
    return offsets
