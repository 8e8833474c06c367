"""The workers of one run. Jobs run side by side, unless one needs the machine to itself."""

from __future__ import annotations

import os
import queue
import tempfile
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from pytest_reqmut.core.harmless import harmless_in
from pytest_reqmut.core.launch import Launch
from pytest_reqmut.worker.guard.journal import remove
from pytest_reqmut.worker.messages import Job, Outcome
from pytest_reqmut.worker.mirror import Copy, Mirror
from pytest_reqmut.worker.pool.log import JobLog
from pytest_reqmut.worker.pool.secrets import remove_secrets
from pytest_reqmut.worker.pool.supervisor import Shared, Stopped, Supervisor

T = TypeVar("T")
R = TypeVar("R")


class Pool:
    """The workers, each with its own copy of the project.

    Each worker has a thread, which alone touches its copy, and is never interrupted.
    """

    def __init__(
        self,
        launch: Launch,
        copies: Sequence[Copy],
        size: int,
        parent: str,
        disposable: Sequence[str] = (),
    ) -> None:
        """Make a pool of this many workers, with their folders in `parent`.

        `disposable` is the user's list of servers.
        """
        self.size = size
        self.folder = os.path.realpath(tempfile.mkdtemp(prefix="", dir=parent))
        self.shared = Shared(launch, copies, disposable)
        self.stop = self.shared.stop
        self.harmless = harmless_in(Path(launch.root))
        self._log = JobLog()
        self._threads = [ThreadPoolExecutor(1, f"worker {number}") for number in range(size)]
        self._supervisors: dict[int, Supervisor] = {}
        self._free: queue.LifoQueue[int] = queue.LifoQueue()
        self._held = threading.local()
        self._turns = _Turns()
        for number in reversed(range(size)):
            self._free.put(number)

    def mirror(self, number: int) -> Mirror:
        return Mirror(os.path.join(self.folder, str(number)), self.shared.copies)

    @contextmanager
    def worker(self) -> Iterator[int]:
        """Keep one worker for this thread's jobs, so that they find its fork servers ready."""
        if hasattr(self._held, "number"):
            yield self._held.number
            return
        self._held.number = number = self._free.get()
        try:
            yield number
        finally:
            del self._held.number
            self._free.put(number)

    @contextmanager
    def counting(self, on_test: Callable[[], None]) -> Iterator[None]:
        """Have this function called after each test that runs within the block."""
        before, self.shared.on_test = self.shared.on_test, on_test
        try:
            yield
        finally:
            self.shared.on_test = before

    def run(self, job: Job) -> Outcome:
        with self.worker() as number:
            return self.wait_for(self._threads[number].submit(self._run, number, job))

    def start(self, number: int = 0) -> None:
        """Make a worker's copy and process now. That runs none of the project's code."""
        self.wait_for(self._threads[number].submit(lambda: self._supervisor(number).start()))

    def _supervisor(self, number: int) -> Supervisor:
        if number not in self._supervisors:
            self._supervisors[number] = Supervisor(self.mirror(number).folder, self.shared)
        return self._supervisors[number]

    def _run(self, number: int, job: Job) -> Outcome:
        supervisor = self._supervisor(number)
        with self._turns.take(job.rights.alone):
            if self.stop.is_set():
                raise Stopped
            started = time.monotonic()
            outcome = supervisor.run(job)
        outcome.mirror, outcome.wall = supervisor.mirror, time.monotonic() - started
        keeps_messages = job.explains or self._log.is_on
        remove_secrets(outcome, job, self.harmless if keeps_messages else None)
        self._log.add(job, outcome)
        return outcome

    def map(self, work: Callable[[T], R], items: Iterable[T]) -> list[R]:
        """Do the work on all workers, taking the items in order."""
        waiting = list(enumerate(items))[::-1]
        results: dict[int, R] = {}

        def loop() -> None:
            with self.worker():
                while waiting and not self.stop.is_set():
                    try:
                        position, item = waiting.pop()
                    except IndexError:
                        return
                    try:
                        results[position] = work(item)
                    except BaseException:
                        waiting.clear()
                        raise

        with ThreadPoolExecutor(self.size) as threads:
            loops = [threads.submit(loop) for _ in range(min(self.size, len(waiting)))]
            for each in loops:
                self.wait_for(each)
        if self.stop.is_set():
            raise Stopped
        return [results[position] for position in sorted(results)]

    def wait_for(self, future: Future[R]) -> R:
        try:
            while not wait([future], timeout=0.1).done:  # a plain wait could not be interrupted
                pass
        except KeyboardInterrupt:
            self.stop.set()
            raise
        return future.result()

    def close(self) -> None:
        self.stop.set()
        for number, thread in enumerate(self._threads):
            thread.submit(self._close, number)
        for thread in self._threads:
            thread.shutdown()
        remove(self.folder)

    def _close(self, number: int) -> None:
        if supervisor := self._supervisors.pop(number, None):
            supervisor.close()


class _Turns:
    """A readers-writer lock. A job that waits to run alone goes before any that come later."""

    def __init__(self) -> None:
        self._entry, self._idle = threading.Lock(), threading.Condition()
        self._running = 0

    @contextmanager
    def take(self, alone: bool) -> Iterator[None]:
        with self._entry:
            with self._idle:
                self._idle.wait_for(lambda: not (alone and self._running))
                self._running += not alone
            if alone:
                yield
                return
        try:
            yield
        finally:
            with self._idle:
                self._running -= 1
                self._idle.notify_all()
