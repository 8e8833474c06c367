"""Gives the Python processes that tests start the same copy, guard and coverage.

`pytest_reqmut.pth` calls `start` where `REQMUT_CHILD` is set, and is inert otherwise.
"""

from __future__ import annotations

import os

from pytest_reqmut.worker import events
from pytest_reqmut.worker.guard.audit import AuditHook
from pytest_reqmut.worker.guard.policy import Guard
from pytest_reqmut.worker.guard.rights import read_orders
from pytest_reqmut.worker.mirror import CHILD_VARIABLE, Mirror
from pytest_reqmut.worker.runtime.patches import Process


def start() -> None:
    folder = os.environ[CHILD_VARIABLE]
    try:
        copies, rights = read_orders(folder)
        events.connect(folder)
    except OSError:
        return  # the run is over
    process = Process(Mirror(folder, copies))
    process.hook = AuditHook(Guard(process.mirror, lambda: rights))
    process.patch()
    if rights.observed:
        from pytest_reqmut.worker.runtime.recorder import Recorder

        Recorder(process).become_child()
