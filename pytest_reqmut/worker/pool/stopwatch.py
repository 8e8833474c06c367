"""Tells when a test has run for too long."""

from __future__ import annotations

import time
from contextlib import suppress
from typing import NamedTuple

import psutil

from pytest_reqmut.worker import linux
from pytest_reqmut.worker.messages import Timeout

POLLING_SECONDS, SLEEPING_SECONDS = 12.0, 45.0
"""How long a test may wait in all: if it keeps waking up, and if it sleeps."""
_MOST_WAKE_UPS = 20
_LOOK_SECONDS = 0.25


class Overtime(NamedTuple):
    """What a job's processes have done since a test passed its limit on the clock."""

    cpu_seconds: float
    wake_ups: int
    is_deadlocked: bool


def is_over(timeout: Timeout, usual: float, seconds: float, overtime: Overtime) -> bool:
    """Decide about a test that has passed `timeout.wall`, after `seconds` in all.

    A mutant may make a test sleep longer, and the test may pass all the same.
    """
    extra = timeout.factor * usual
    if overtime.is_deadlocked or overtime.cpu_seconds > timeout.cpu + extra:
        return True
    keeps_waking = overtime.wake_ups > _MOST_WAKE_UPS
    return (
        seconds > max(timeout.wall, POLLING_SECONDS if keeps_waking else SLEEPING_SECONDS) + extra
    )


class Stopwatch:
    """Times one test, or the stretch between two. `usual` is its time without any mutant."""

    def __init__(self, timeout: Timeout, usual: float, pid: int | None, uses_servers: bool) -> None:
        self._timeout, self._usual, self._uses_servers = timeout, usual, uses_servers
        self._started, self._cpu_before = time.monotonic(), _cpu_seconds(pid)
        self._at_limit: Overtime | None = None
        self._next_look = 0.0

    def has_run_out(self, pid: int | None) -> bool:
        timeout, seconds = self._timeout, time.monotonic() - self._started
        extra = timeout.factor * self._usual
        if _cpu_seconds(pid) - self._cpu_before > timeout.cpu + extra:
            return True
        if seconds < max(timeout.wall + extra, self._next_look) or pid is None:
            return False
        if not timeout.lets_sleep:
            return True
        self._next_look, now = seconds + _LOOK_SECONDS, _look_at_family(pid)
        if self._at_limit is None:
            self._at_limit = now
            return False
        then = self._at_limit
        # A wait for a server's answer sets no time either, and may well end.
        is_deadlocked = now == then and now.is_deadlocked and not self._uses_servers
        since = Overtime(
            now.cpu_seconds - then.cpu_seconds, now.wake_ups - then.wake_ups, is_deadlocked
        )
        return is_over(timeout, self._usual, seconds, since)


def _cpu_seconds(pid: int | None) -> float:
    with suppress(psutil.Error):
        return sum(psutil.Process(pid).cpu_times()[:2]) if pid else 0.0
    return 0.0


def _look_at_family(pid: int) -> Overtime:
    """Add up the figures of a process and of its descendants."""
    with suppress(psutil.Error):
        process = psutil.Process(pid)
        family = [process, *process.children(recursive=True)]
        family = [each for each in family if each.status() != psutil.STATUS_ZOMBIE]
        cpu_seconds = sum(sum(each.cpu_times()[:4]) for each in family)
        waits = sum(each.num_ctx_switches().voluntary for each in family)
        is_stuck = all(linux.waits_for_ever(each.pid) for each in family)
        return Overtime(cpu_seconds, waits, is_stuck)
    return Overtime(0.0, 0, False)
