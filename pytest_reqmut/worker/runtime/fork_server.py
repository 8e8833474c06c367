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

from pytest_reqmut.worker import linux
from pytest_reqmut.worker.channel import Channel
from pytest_reqmut.worker.messages import Job
from pytest_reqmut.worker.real import real


def serve(channel: Channel, prepare: Callable[[Job], None], unseeded: object) -> Job | None:
    """Return the job in each fork. In the server itself, return None when it is told to finish.

    `unseeded` is the state of `random` before any of the project's code ran.
    """
    offsets, dice = _offsets(), random.getstate()
    channel.send(("paused", len(sys._current_frames()) - 1, _has_connection(channel)))
    while job := channel.recv():
        prepare(job)
        for descriptor, offset in offsets.items():  # forks share these with their parent
            real.lseek(descriptor, offset, os.SEEK_SET)
        if fork(channel):
            if dice != unseeded:  # a fork seeds `random` anew, which loses a seed set at import
                random.setstate(dice)
            found: Job = job
            return found
    return None


def fork(channel: Channel) -> bool:
    """True in the fork, at once. False in its parent, when the fork has ended."""
    if hasattr(gc, "freeze"):
        gc.freeze()  # or each fork's collector would copy every page
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about threads of C libraries; controls catch any harm
        pid = real.fork()
    if pid == 0:
        real.setpgid(0, 0)
        linux.die_with_parent()
        channel.send(("started", real.getpid()))
    else:
        channel.send(("ended", pid, os.waitstatus_to_exitcode(real.waitpid(pid, 0)[1])))
    return pid == 0


def _has_connection(channel: Channel) -> bool:
    """Such as one to a database, which forks would share. A C driver opens it unseen."""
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
