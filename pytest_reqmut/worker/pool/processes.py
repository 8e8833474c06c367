"""A worker's processes, as its supervisor sees them: which are paused, and which one runs."""

from __future__ import annotations

import os
import signal
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from pytest_reqmut.core.launch import Launch
from pytest_reqmut.worker import channel
from pytest_reqmut.worker.guard.family import FIRST_PROCESS
from pytest_reqmut.worker.messages import Ended, Job, Pause, Paused, RunOn, Started
from pytest_reqmut.worker.mirror import CHILD_VARIABLE, Mirror

_RUNTIME = "pytest_reqmut.worker.runtime"


@dataclass
class ForkServer:
    """A paused process."""

    pause: Pause
    pid: int
    has_to_clean_up: bool
    """It has started a program or used a server. So it is asked to finish, and not just killed."""


class WorkerLost(Exception):
    """The worker's first process has ended."""


class Processes:
    def __init__(self, launch: Launch, mirror: Mirror) -> None:
        self._started, self._link = channel.start(_RUNTIME, mirror.folder, launch.env, launch.flags)
        self._folder = mirror.folder
        self._first: int | None = None
        """On Windows it is a child of the process that was started, which is only a launcher."""
        self.servers: list[ForkServer] = []
        self.running: int | None = None
        self.send((launch, mirror.copies, None))

    def is_ready(self, seconds: float) -> bool:
        """Wait this long for the first process to start."""
        if self._first is None and self.receive(seconds):
            self._first, self.running = self.running, None
            Path(self._folder, FIRST_PROCESS).write_text(str(self._first))
        return self._first is not None

    def send(self, message: Job | RunOn | tuple[Launch, object, None] | None) -> None:
        try:
            self._link.send(message)
        except OSError:
            raise WorkerLost from None

    def receive(self, seconds: float) -> Paused | Ended | None:
        """Return None if no process pauses or ends within these seconds."""
        try:
            while self._link.poll(seconds):
                message: Started | Paused | Ended = self._link.recv()
                if not isinstance(message, Started):
                    return message
                self.running = message.pid
        except (OSError, EOFError):
            raise WorkerLost from None
        if self._started.poll() is not None:
            raise WorkerLost
        return None

    def strays(self, looks_everywhere: bool = sys.platform != "linux") -> list[psutil.Process]:
        """Return what tests have started and left running.

        On Linux, the first process adopts orphans. Elsewhere only their environment tells.
        """
        ours = {self._first, self.running, *(server.pid for server in self.servers)}
        found = list(self._marked()) if looks_everywhere else []
        with suppress(psutil.Error):
            if self._started.poll() is None:
                found += psutil.Process(self._started.pid).children(recursive=True)
        return [each for each in found if each.pid not in ours and _is_alive(each)]

    def _marked(self) -> Iterator[psutil.Process]:
        for process in psutil.process_iter():
            with suppress(psutil.Error, OSError):
                if process.environ().get(CHILD_VARIABLE) == self._folder:
                    yield process

    def end_strays(self, **options: bool) -> None:
        ended: set[psutil.Process] = set()
        while strays := set(self.strays(**options)) - ended:
            for stray in strays:
                with suppress(psutil.Error):
                    stray.kill()
            ended |= strays
            for stray in strays:  # its port or its lock must be free for the next job
                _wait_for_end(stray)

    def close(self) -> None:
        for pid in filter(None, (self.running, *(server.pid for server in self.servers))):
            kill(pid)
        self.running, self.servers = None, []
        self.end_strays(looks_everywhere=True)
        self._started.kill()
        self._started.wait()
        self._link.close()


def _is_alive(process: psutil.Process) -> bool:
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False


def _wait_for_end(process: psutil.Process) -> None:
    deadline = time.monotonic() + 5
    while _is_alive(process) and time.monotonic() < deadline:
        time.sleep(0.002)


def kill(pid: int) -> None:
    """End a job's process, and the group that it leads."""
    with suppress(OSError):
        if hasattr(os, "killpg"):
            os.killpg(pid, signal.SIGKILL)
        else:
            os.kill(pid, signal.SIGTERM)
