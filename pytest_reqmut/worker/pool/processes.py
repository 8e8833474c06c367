"""A worker's processes, as its supervisor sees them: which are paused, and which one runs."""

from __future__ import annotations

import os
import signal
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import psutil

from pytest_reqmut.core.launch import Launch
from pytest_reqmut.worker import channel
from pytest_reqmut.worker.messages import Job, Pause
from pytest_reqmut.worker.mirror import Mirror

_RUNTIME = "pytest_reqmut.worker.runtime"


@dataclass
class Paused:
    """A fork server."""

    pause: Pause
    pid: int
    started_programs: bool
    """If so it is asked to finish its session, which may be what stops them."""


class WorkerLost(Exception):
    """The worker's first process has ended."""


class Processes:
    def __init__(self, launch: Launch, mirror: Mirror) -> None:
        self.first, self._link = channel.start(_RUNTIME, mirror.folder, launch.env, launch.flags)
        self.paused: list[Paused] = []
        self.running: int | None = None
        self.is_ready = False
        self.send((launch, list(map(tuple, mirror.copies)), None))

    def send(self, message: Job | tuple[Any, ...] | None) -> None:
        try:
            self._link.send(message)
        except OSError:
            raise WorkerLost from None

    def receive(self, seconds: float) -> tuple[Any, ...] | None:
        """The next `paused` or `ended`, or None after these seconds."""
        try:
            while self._link.poll(seconds):
                message: tuple[Any, ...] = self._link.recv()
                if message[0] != "started":
                    return message
                self.running = message[1]
        except (OSError, EOFError):
            raise WorkerLost from None
        if self.first.poll() is not None:
            raise WorkerLost
        return None

    def cpu_seconds(self) -> float:
        with suppress(psutil.Error):
            return sum(psutil.Process(self.running).cpu_times()[:2]) if self.running else 0.0
        return 0.0

    def strays(self) -> list[psutil.Process]:
        """What tests have started and left running."""
        ours = {self.running, *(each.pid for each in self.paused)}
        with suppress(psutil.Error):
            below = psutil.Process(self.first.pid).children(recursive=True)
            return [each for each in below if each.pid not in ours and _is_alive(each)]
        return []

    def end_strays(self) -> None:
        while strays := self.strays():
            for each in strays:
                kill(each.pid)

    def close(self) -> None:
        self.running, self.paused = None, []
        self.end_strays()
        self.first.kill()
        self.first.wait()
        self._link.close()


def _is_alive(process: psutil.Process) -> bool:
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False


def kill(pid: int) -> None:
    with suppress(OSError):
        os.kill(pid, getattr(signal, "SIGKILL", signal.SIGTERM))
