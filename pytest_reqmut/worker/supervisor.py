"""Takes jobs from the main process, gives each a process, watches it, and cleans up after it."""

from __future__ import annotations

import gc
import os
import select
import signal
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import NoReturn

from pytest_reqmut.worker import board as slot
from pytest_reqmut.worker import child, journal, processes
from pytest_reqmut.worker.board import Board
from pytest_reqmut.worker.calls import Marks
from pytest_reqmut.worker.messages import Job, Outcome, Request, Setup
from pytest_reqmut.worker.runner import Runner
from pytest_reqmut.worker.wire import dump, load, receive, send

_TICK = 0.05
_GRACE = 5.0
"""For a host to finish its pytest session."""


class Supervisor:
    """The worker's first process and its present host take turns with this, on the same pipes."""

    setup: Setup

    def __init__(self, folder: str, requests: int, replies: int) -> None:
        self.folder, self.requests, self.replies = folder, requests, replies
        self.board = Board(folder)
        self.slots = self.board.slots
        self._marks = Marks(folder)
        self._setup_file = ""
        self._children: set[int] = set()
        self._temporary: set[str] = set()

    def serve(self) -> None:
        """In the first process, which never runs the project's code."""
        processes.adopt_orphans()
        try:
            while True:
                job = self._next()
                if job and job.task == "idle":
                    self._reply(Outcome("passed"))
                elif job and job.host:
                    if self._fork_host(job, slot.HOST):
                        Runner(self.setup, job, self.folder, self).main()
                elif job and self._start_runner(job):
                    Runner(self.setup, job, self.folder, None).main()
        except (EOFError, BrokenPipeError):
            return
        finally:
            self._clean_up()

    def host(
        self, job: Job | None, prepare: Callable[[Job], Outcome | None], outer: bool = False
    ) -> Job | None:
        """Return the job in each fork, and None in the host when it should end.

        The forks of an outer host are hosts themselves.
        """
        processes.adopt_orphans()
        self._children = processes.children()
        self._temporary = set(os.listdir(os.path.join(self.folder, "tmp")))
        try:
            while job:
                if outcome := prepare(job):
                    self._reply(outcome)
                elif self._fork_host(job, slot.INNER_HOST) if outer else self._start_runner(job):
                    return job
                job = self._next()
        except (EOFError, BrokenPipeError):
            self._clean_up()
        except BaseException:
            os._exit(1)
        self.slots[slot.OWED] = 0
        return None

    def _next(self) -> Job | None:
        request: Request = receive(self.requests)
        self.slots[slot.OWED] = request.job is not None
        if request.job and request.setup != self._setup_file:
            self.setup, self._setup_file = load(request.setup), request.setup
        return request.job

    def _reply(self, outcome: Outcome) -> None:
        self.slots[slot.OWED] = 0
        send(self.replies, outcome)

    def _reset(self, job: Job) -> None:
        self.slots[slot.LOADED] = self.slots[slot.SHARED] = self.slots[slot.DONE] = 0
        self.board.begin(-1, None)
        self._marks.take()
        child.leave_orders(self.folder, self.setup, job)

    def _fork(self, place: int = slot.RUNNER) -> Callable[[], int | None] | None:
        """None in the fork. Otherwise a function that waits a tick for its exit status."""
        alive, held = os.pipe()
        gc.freeze()
        pid = os.fork()
        if pid == 0:
            os.setpgid(0, 0)
            self.slots[place] = os.getpid()
            os.close(alive)
            if place == slot.RUNNER:
                os.close(self.requests)
                os.close(self.replies)
            return None
        os.close(held)
        with suppress(OSError):
            os.setpgid(pid, pid)
        self.slots[place] = pid

        def wait() -> int | None:
            closed = select.select([alive], [], [], _TICK)[0]
            done = closed and (self.slots[slot.DONE] if place == slot.RUNNER else False)
            found, status = os.waitpid(pid, 0 if done else os.WNOHANG)
            if found:
                os.close(alive)
                return os.waitstatus_to_exitcode(status)
            if closed:
                time.sleep(0.001)
            return None

        return wait

    def _spawn(self, job: Job) -> Callable[[], int | None]:
        dump(os.path.join(self.folder, "job"), Request(job, self._setup_file))
        command = [*sys.orig_argv, "job"]
        process = subprocess.Popen(command, start_new_session=True)
        self.slots[slot.RUNNER] = process.pid

        def wait() -> int | None:
            with suppress(subprocess.TimeoutExpired):
                return process.wait(_TICK)
            return None

        return wait

    def _hung_up(self) -> bool:
        if hasattr(select, "poll"):
            poll = select.poll()
            poll.register(self.requests, 0)
            return bool(poll.poll(0))
        try:
            send(self.replies, None)
        except OSError:
            return True
        return False

    def _watch(self, wait: Callable[[], int | None]) -> Outcome:
        slots, step, since, late = self.slots, -1, 0.0, False
        while (status := wait()) is None:
            now = time.monotonic()
            if slots[slot.STEP] != step:
                step, since = slots[slot.STEP], now
            late = late or 0 < slots[slot.BUDGET_MS] < 1000 * (now - since)
            if self._hung_up():
                raise EOFError
            if late or slots[slot.SHARED]:
                processes.end_group(slots[slot.RUNNER])
        restored = self._clean_up()
        outcome: Outcome
        if slots[slot.SHARED]:
            outcome = Outcome("shared", stopped_at=slots[slot.TEST])
        elif slots[slot.DONE]:
            outcome = load(os.path.join(self.folder, "outcome"))
        elif late or status == -getattr(signal, "SIGPROF", 1 << 30):
            outcome = Outcome("timeout", stopped_at=slots[slot.TEST])
        else:
            detail = f"the process ended with status {status}"
            outcome = Outcome("crashed", how="crash", stopped_at=slots[slot.TEST], detail=detail)
        entered = frozenset() if outcome.status == "shared" else self._marks.take()
        return replace(outcome, loaded=bool(slots[slot.LOADED]), restored=restored, entered=entered)

    def _clean_up(self) -> tuple[str, ...]:
        if runner := self.slots[slot.RUNNER]:
            processes.end_group(runner)
            self.slots[slot.RUNNER] = 0
        processes.end_orphans(self._children)
        for name, keep in (("tmp", self._temporary), ("seen", set())):
            folder = os.path.join(self.folder, name)
            with suppress(FileNotFoundError):
                for entry in set(os.listdir(folder)) - keep:
                    journal.remove(os.path.join(folder, entry))
        with suppress(FileNotFoundError):
            return tuple(journal.restore(self.folder))
        return ()

    def _start_runner(self, job: Job) -> bool:
        """True in the fork."""
        self._reset(job)
        wait = self._spawn(job) if job.route == "fresh" else self._fork()
        if wait:
            self._reply(self._watch(wait))
        return wait is None

    def _fork_host(self, job: Job, place: int) -> bool:
        """True in the fork. Otherwise it returns once that has ended."""
        self._reset(job)
        wait = self._fork(place)
        if wait is None:
            return True
        deadline = None
        while wait() is None:
            if deadline is None and self._hung_up():
                starting = self.slots[slot.OWED] and not self.slots[slot.RUNNER]
                deadline = time.monotonic() + (0.1 if starting else _GRACE)
            if deadline is not None and time.monotonic() >= deadline:
                processes.end_group(self.slots[place])
        for each in (slot.INNER_HOST, place):
            if self.slots[each]:
                processes.end_group(self.slots[each])
                self.slots[each] = 0
        self._clean_up()
        if self.slots[slot.OWED]:
            done = self.slots[slot.DONE]
            detail = load(os.path.join(self.folder, "outcome")).detail if done else ""
            self._reply(Outcome("broken", detail=detail or "the worker's pytest process died"))
        return False


def run_one(folder: str) -> NoReturn:
    request: Request = load(os.path.join(folder, "job"))
    assert request.job is not None
    Runner(load(request.setup), request.job, folder, None).main()
