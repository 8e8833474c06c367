"""A forked process that answers calls, and is replaced when it hangs or dies."""

from __future__ import annotations

import os
import signal
import warnings
from collections.abc import Callable
from contextlib import suppress
from multiprocessing import Pipe
from typing import TYPE_CHECKING, Any, NoReturn

if TYPE_CHECKING:
    from multiprocessing.connection import Connection


class Child:
    """`start` runs in the child, and gives the object whose methods are called."""

    def __init__(self, start: Callable[[], object]) -> None:
        self._start = start
        self._running: tuple[int, Connection] | None = None

    def __enter__(self) -> Child:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def call(self, method: str, *args: object, seconds: float) -> Any:
        """None if there is no answer in time."""
        self.send(method, *args)
        return self.receive(seconds)

    def send(self, method: str, *args: object) -> None:
        _, pipe = self._running or self._fork()
        with suppress(OSError):
            pipe.send((method, args))

    def receive(self, seconds: float) -> Any:
        with suppress(EOFError, OSError):
            if self._running and self._running[1].poll(max(seconds, 0)):
                return self._running[1].recv()
        self.stop()
        return None

    def stop(self) -> None:
        if self._running:
            pid, pipe = self._running
            self._running = None
            os.kill(pid, signal.SIGKILL)
            with suppress(ChildProcessError):
                os.waitpid(pid, 0)
            pipe.close()

    def _fork(self) -> tuple[int, Connection]:
        ours, theirs = Pipe()
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", DeprecationWarning)  # the project may have threads
            pid = os.fork()
        if pid == 0:
            ours.close()
            self._serve(theirs)
        theirs.close()
        self._running = pid, ours
        return self._running

    def _serve(self, pipe: Connection) -> NoReturn:
        try:
            server = self._start()
            if getattr(server, "sealed", False):
                _disconnect(keep=pipe.fileno())
            while True:
                method, args = pipe.recv()
                pipe.send(getattr(server, method)(*args))
        finally:
            os._exit(1)


def _disconnect(keep: int) -> None:
    """Files and sockets that were open before the fork now lead nowhere."""
    nowhere = os.open(os.devnull, os.O_RDWR)
    for descriptor in map(int, os.listdir("/dev/fd")):
        with suppress(OSError):
            if descriptor not in (keep, nowhere):
                os.fstat(descriptor)
                os.dup2(nowhere, descriptor)
