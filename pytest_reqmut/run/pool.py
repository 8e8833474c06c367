"""Worker processes, and the threads that talk to them."""

from __future__ import annotations

import itertools
import os
import shutil
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeVar

from pytest_reqmut.core.launch import Launch
from pytest_reqmut.worker import processes
from pytest_reqmut.worker.board import HOST, INNER_HOST, RUNNER, Board
from pytest_reqmut.worker.messages import Job, Outcome, Request, Setup
from pytest_reqmut.worker.wire import dump, receive, send

T = TypeVar("T")

_SCRIPT = Path(__file__).parents[1] / "worker" / "__main__.py"
_TRIES = 3
_WORTH_A_START = 0.5
"""Work that is over within these seconds does not wait for another worker to start."""


class Stopped(Exception):
    """The pool was closed while a thread was using it."""


class Turns:
    """Any number of jobs run together, or one runs alone."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._running = self._waiting = 0

    @contextmanager
    def take(self, alone: bool) -> Iterator[None]:
        with self._changed:
            self._waiting += alone
            self._changed.wait_for(lambda: not (self._running if alone else self._waiting))
            self._running += 1
        try:
            yield
        finally:
            with self._changed:
                self._running -= 1
                self._waiting -= alone
                self._changed.notify_all()


class Worker:
    def __init__(self, pool: Pool, number: int) -> None:
        self._pool, self.number = pool, number
        self._process: subprocess.Popen[bytes] | None = None
        self._last: Job | None = None
        self._posted = False
        self._folder = Path()
        self.entered: set[int] = set()
        """The marks of the functions that its jobs entered, since this was last emptied."""

    @property
    def is_running(self) -> bool:
        return self._process is not None

    def start(self) -> subprocess.Popen[bytes]:
        with self._pool.lock:
            if self._pool.closed:
                raise Stopped
            if self._process is None:
                self._process = self._start()
            return self._process

    def _start(self) -> subprocess.Popen[bytes]:
        launch = self._pool.launch
        self._folder = folder = self._pool.folder / f"w{next(self._pool.serial)}"
        for name in ("tmp", "seen", "journal"):
            (folder / name).mkdir(parents=True)
        (folder / "orders").touch()
        self._board = Board(str(folder))
        env = {
            "PYTHONHASHSEED": "0",
            **launch.env,
            **dict.fromkeys(("TMPDIR", "TEMP", "TMP"), str(folder / "tmp")),
            "HYPOTHESIS_STORAGE_DIRECTORY": str(folder / "hypothesis"),
            "REQMUT_WORKER": str(self.number),
        }
        flags = subprocess._args_from_interpreter_flags()  # type: ignore[attr-defined]
        return subprocess.Popen(
            [sys.executable, *flags, os.path.realpath(_SCRIPT), str(folder)],
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            cwd=launch.cwd,
            env=env,
            start_new_session=True,
        )

    def ask(self, job: Job, alone: bool = False) -> Outcome:
        with self._pool.turns.take(alone):
            return self.ask_now(job)

    def ask_now(self, job: Job) -> Outcome:
        """For a caller that holds a turn. A worker that dies is replaced, and the job run again."""
        for _ in range(_TRIES):
            try:
                outcome = self._ask(job)
            except (EOFError, OSError, ValueError) as error:
                self._bury()
                outcome = Outcome("broken", detail=f"a worker died ({error!r})")
            if outcome.status != "broken":
                break
        self.entered |= outcome.entered
        return outcome

    def _ask(self, job: Job) -> Outcome:
        self._send(job)
        return self._receive()

    def post(self, job: Job) -> None:
        """Ask without waiting. `collect` must come before any other job."""
        self._posted = True
        with suppress(OSError):
            self._send(job)

    def collect(self) -> Outcome:
        try:
            return self._receive()
        except (EOFError, OSError, ValueError):
            self._bury()
            return Outcome("broken")

    def _send(self, job: Job) -> None:
        process = self.start()
        assert process.stdin
        with self._pool.lock:
            last, self._last = self._last, job
            if last and last.host not in (None, job.host):
                for _ in range(2 if last.late and not job.late else 1):
                    send(process.stdin.fileno(), Request(None))
            send(process.stdin.fileno(), Request(job, self._pool.setup_file))

    def _receive(self) -> Outcome:
        replies, self._posted = self.start().stdout, False
        assert replies
        while (outcome := receive(replies.fileno())) is None:  # a heartbeat
            if self._pool.closed:
                replies.close()
        assert isinstance(outcome, Outcome)
        return outcome

    def hang_up(self) -> None:
        if self._process and self._process.stdin and self._process.stdout:
            with suppress(OSError):
                self._process.stdin.close()
            if self._posted:  # or it would wait for its reply to be read
                self._process.stdout.close()

    def _bury(self) -> None:
        if self._pool.closed:
            raise Stopped
        self.hang_up()
        self.wait()

    def wait(self) -> None:
        process, self._process, self._last = self._process, None, None
        if process is None:
            return
        try:
            process.wait(10)
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()
        if process.returncode:
            for place in (RUNNER, INNER_HOST, HOST):
                if leader := self._board.slots[place]:
                    processes.end_group(leader)
        assert process.stdout
        process.stdout.close()


class Pool:
    def __init__(self, launch: Launch, jobs: int) -> None:
        self.launch = launch
        self.folder = Path(os.path.realpath(tempfile.mkdtemp(prefix="reqmut-")))
        (self.folder / "code").mkdir()
        self.lock = threading.RLock()
        self.turns = Turns()
        self.serial = itertools.count()
        self.closed = False
        self.setup_file = ""
        self.workers = [Worker(self, number) for number in range(jobs)]
        self._all = list(self.workers)
        self._threads: list[threading.Thread] = []

    def configure(self, setup: Setup) -> None:
        name = str(self.folder / f"setup{next(self.serial)}")
        dump(name, setup)
        self.setup_file = name

    def each(self, work: Callable[[T, Worker], None], items: Iterable[T]) -> None:
        queue = list(items)
        queue.reverse()
        drained = threading.Event()

        def drain(worker: Worker) -> None:
            try:
                if worker.number and not worker.is_running:
                    drained.wait(_WORTH_A_START)
                while True:
                    try:
                        item = queue.pop()
                    except IndexError:
                        return
                    work(item, worker)
            finally:
                queue.clear()
                drained.set()

        workers = self.workers[: len(queue)]
        for wait in [self.in_background(drain, worker) for worker in workers]:
            wait()

    def in_background(self, work: Callable[..., T], *args: object) -> Callable[[], T]:
        """Returns a function that waits for the result, in a way that Ctrl-C can end."""
        results: list[T] = []
        errors: list[BaseException] = []
        done = threading.Event()

        def run() -> None:
            try:
                results.append(work(*args))
            except BaseException as error:
                errors.append(error)
            done.set()

        def wait() -> T:
            while not done.wait(0.2):
                pass
            if errors:
                raise errors[0]
            return results[0]

        thread = threading.Thread(target=run, daemon=True)
        thread.start()
        self._threads.append(thread)
        return wait

    def hang_up(self) -> None:
        with self.lock:
            self.closed = True
            for worker in self._all:
                worker.hang_up()

    def close(self) -> None:
        self.hang_up()
        for thread in self._threads:
            thread.join(10)
        for worker in self._all:
            worker.wait()
        shutil.rmtree(self.folder, ignore_errors=True)
