"""Runs a job's tests in order, each under its time budget."""

from __future__ import annotations

import signal
import sys
import threading
from collections.abc import Sequence
from time import perf_counter
from typing import TYPE_CHECKING

import pytest

from pytest_reqmut.worker import calls, direct, execute
from pytest_reqmut.worker.board import Board
from pytest_reqmut.worker.findings import Attempt
from pytest_reqmut.worker.messages import Job, Outcome, Row
from pytest_reqmut.worker.table import Step

if TYPE_CHECKING:
    from pytest_reqmut.worker.observe import Observer

CLOCK = (perf_counter,)  # libraries that freeze time replace a module's own references to it


def start_clock(board: Board, job: Job, test: int, usual: float) -> None:
    """The CPU timer ends the process by itself; the supervisor watches the wall clock."""
    if job.patience is None:
        board.begin(test, job.errand.seconds if job.errand else None)
        return
    cpu, wall, multiple = job.patience
    board.begin(test, wall + multiple * usual)
    if hasattr(signal, "setitimer"):
        signal.setitimer(signal.ITIMER_PROF, cpu + multiple * usual)
        calls.flush_within(cpu + multiple * usual)


def run_steps(
    session: pytest.Session,
    steps: Sequence[Step],
    rows: Sequence[Row],
    job: Job,
    board: Board,
    observer: Observer | None,
) -> Outcome:
    (clock,) = CLOCK
    items = iter([item for _, item, call in steps if call is None][1:])
    failures: list[int] = []
    first: Attempt | None = None
    seconds = 0.0
    for index, item, call in steps:
        start_clock(board, job, index, rows[index].seconds)
        if observer and item:
            observer.before(index, item)
        started = clock()
        if call is not None:
            attempt = direct.attempt_call(call, rows[index].id)
        else:
            assert item is not None
            attempt = execute.attempt_item(item, next(items, None))
        attempt.seconds = clock() - started
        if call is not None:
            attempt.call_seconds = attempt.seconds
        seconds += attempt.seconds
        if observer:
            observer.after(index, attempt)
        if attempt.state == "failed":
            first = first or attempt
            failures.append(index)
            if attempt.how == "crash":
                execute.tear_down(session)
        if attempt.state == "failed" and (not job.keep_going or index in job.until):
            execute.tear_down(session)
            break
    if first:
        return Outcome("failed", tuple(failures), first.how, seconds=seconds)
    if job.task == "test":
        _wait_as_python_would()
    return Outcome("passed", seconds=seconds)


def _wait_as_python_would() -> None:
    """At exit, Python waits for threads and processes; a mutant may never let them end."""
    if any(not thread.daemon for thread in threading.enumerate()[1:]):
        threading._shutdown()  # type: ignore[attr-defined]
    processes = sys.modules.get("multiprocessing.process")
    if processes and any(not child.daemon for child in processes.active_children()):
        sys.modules["multiprocessing.util"]._exit_function()
