"""Runs one worker's jobs from outside the tests' processes: edits, pauses, time limits, undoing."""

from __future__ import annotations

import os
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from pytest_reqmut.core.launch import Launch
from pytest_reqmut.worker import events
from pytest_reqmut.worker.events import (
    BackedUp,
    Blocked,
    Collected,
    CollectionFailed,
    Finished,
    Reached,
    TestEnded,
    TestStarted,
    Unable,
)
from pytest_reqmut.worker.guard.journal import Journal, undo
from pytest_reqmut.worker.guard.rights import Rights, write_orders
from pytest_reqmut.worker.messages import (
    NO_TEST,
    UNMUTATED,
    WIND_DOWN_SECONDS,
    WIND_DOWN_SIGNAL,
    Ended,
    Job,
    Outcome,
    Pause,
    Paused,
    RunOn,
    TestIndex,
    TestResult,
)
from pytest_reqmut.worker.mirror import Copy, Mirror
from pytest_reqmut.worker.pool.processes import ForkServer, Processes, WorkerLost, kill
from pytest_reqmut.worker.pool.relocation import relocated
from pytest_reqmut.worker.pool.stopwatch import Stopwatch
from pytest_reqmut.worker.pool.workspace import Workspace

_POLL_SECONDS = 0.025
_FINISH_SECONDS = 30


class Stopped(Exception):
    """The run was interrupted, or is out of time."""


class CannotPause(Exception):
    """A fork would not be a true copy of the process at this point, or it is never reached."""

    def __init__(self, pause: Pause, reason: str) -> None:
        self.pause, self.reason = pause, reason


@dataclass
class Shared:
    """What all the workers of a pool have in common."""

    launch: Launch
    copies: Sequence[Copy]
    disposable: Sequence[str]
    stop: threading.Event = field(default_factory=threading.Event)
    index: TestIndex = field(default_factory=TestIndex)
    usual: Callable[[int], float] = lambda test: 30.0
    """Gives a test's seconds without any mutant."""
    on_test: Callable[[], None] = lambda: None


class Supervisor:
    """Runs one worker's jobs, one at a time, and undoes what each has changed."""

    def __init__(self, folder: str, shared: Shared) -> None:
        os.mkdir(folder)
        self.mirror, self._shared = Mirror(folder, shared.copies), shared
        self._output = Path(folder, "output")
        self._events = events.Reader(folder)
        self._workspace = Workspace(self.mirror)
        temp = self._workspace.short_temp()
        self._launch = relocated(shared.launch, self.mirror, temp, shared.disposable)
        self._processes: Processes | None = None
        self._rights: Rights | None = None
        self._xdist_name = ""
        self._has_backups = False

    def run(self, job: Job) -> Outcome:
        """Run a job, undo it, and return how it ended. May raise `CannotPause` or `Stopped`."""
        for _ in range(2):  # something outside may have ended the worker
            self._output.write_bytes(b"")
            try:
                return self._run(job)
            except WorkerLost:
                self._end_processes()
                self._workspace.restore(0)
            except Stopped:
                self._end_processes()
                self._workspace.restore(0)
                raise
        return Outcome("crashed", detail=self._last_output())

    def start(self) -> None:
        """Start the first process ahead of the first job."""
        with suppress(WorkerLost):  # `run` tries again
            self._running_processes()

    def _running_processes(self) -> Processes:
        self._processes = self._processes or Processes(self._launch, self.mirror)
        return self._processes

    def _run(self, job: Job) -> Outcome:
        processes = self._running_processes()
        while not processes.is_ready(_POLL_SECONDS):
            self._check_stop()
        trunk = self._leave_other_pauses(processes, job)
        outcome = Outcome()
        try:
            for pause in job.pauses[len(processes.servers) :]:
                # What the trunk's own tests do is no part of the job's outcome.
                on_the_way = Outcome() if pause.at == "test" else outcome
                if not self._reach(processes, job, pause, on_the_way, trunk):
                    break
            else:
                self._start(processes, job)
                self._follow(processes, job, outcome)
        finally:
            self._undo(processes, outcome)
        if outcome.status in ("failed", "crashed") and not outcome.detail and not outcome.failures:
            outcome.detail = self._last_output()
        return outcome

    def _check_stop(self) -> None:
        if self._shared.stop.is_set():
            raise Stopped

    def _leave_other_pauses(self, processes: Processes, job: Job) -> ForkServer | None:
        """End the fork servers that the job cannot use. Return a trunk that can run on for it."""
        servers = processes.servers
        wanted = job.pauses if job.xdist_name == self._xdist_name else ()
        self._xdist_name = job.xdist_name
        while (pauses := tuple(server.pause for server in servers)) != wanted[: len(servers)]:
            if wanted and pauses[:-1] == wanted[:-1] and pauses[-1].leads_to(wanted[-1]):
                return servers.pop()
            self._end_server(processes)
        return None

    def _start(self, processes: Processes, job: Job, trunk: ForkServer | None = None) -> None:
        if job.rights != self._rights:
            write_orders(self.mirror, job.rights)
            self._rights = job.rights
        self._workspace.apply(job.edits)
        processes.running = trunk.pid if trunk else None
        processes.send(RunOn(job) if trunk else job)

    def _reach(
        self,
        processes: Processes,
        job: Job,
        pause: Pause,
        outcome: Outcome,
        trunk: ForkServer | None,
    ) -> bool:
        """Bring a process to a pause. Return False if the job has its outcome before that."""
        if not pause.edits:  # other mutants will share this pause, so the code must run unchanged
            rights = job.rights._replace(mutated=False)
            job = replace(job, rights=rights, timeout=UNMUTATED, keep_going=True)
        job = replace(job, edits=pause.edits)
        self._start(processes, job, trunk)
        paused = self._follow(processes, job, outcome)
        if paused:
            self._add_server(processes, pause, paused, outcome, trunk)
        elif pause.at == "test":
            processes.end_strays()
            raise CannotPause(pause, f"the suite ended early ({outcome.status})")
        elif not pause.edits and outcome.status != "blocked":
            raise CannotPause(pause, f"collection ended early ({outcome.status})")
        return bool(paused)

    def _follow(self, processes: Processes, job: Job, outcome: Outcome) -> Paused | None:
        """Follow the running process until it pauses or ends."""
        uses_servers = bool(job.rights.places)
        test = NO_TEST
        watch = Stopwatch(job.timeout, self._shared.usual(test), processes.running, uses_servers)
        while True:
            message = processes.receive(_POLL_SECONDS)
            reached = self._read_events(outcome)
            test = test if reached is None else reached
            if message is None and reached is not None:
                usual = self._shared.usual(test)
                watch = Stopwatch(job.timeout, usual, processes.running, uses_servers)
            if message is None and outcome.status == "passed":
                outcome.status = "timeout" if watch.has_run_out(processes.running) else "passed"
            is_over = outcome.status != "passed" or self._shared.stop.is_set()
            if is_over and not isinstance(message, Ended):
                message = self._cut_short(processes, job, outcome, message)
            if message:
                break
        if isinstance(message, Paused):
            return message
        if message.pid != processes.running:  # a fork server has died
            raise WorkerLost
        kill(message.pid)  # what is left of its group
        processes.running = None
        self._check_stop()
        _conclude(outcome, job, test, message.status)
        return None

    def _read_events(self, outcome: Outcome) -> int | None:
        """Return the test that has started meanwhile, or NO_TEST if the last one has ended."""
        reached, index = None, self._shared.index
        for event in self._events.read():
            is_blocked = outcome.status == "blocked"
            if isinstance(event, TestEnded):
                self._shared.on_test()
                outcome.results.append(TestResult(index.find(event.key), *event))
                reached = reached if is_blocked else NO_TEST
                continue
            outcome.events.append(event)
            if isinstance(event, TestStarted) and not is_blocked:
                reached = index.find(event.key)
            elif isinstance(event, Collected):
                reached, outcome.collected = NO_TEST, True
            elif isinstance(event, Blocked):
                outcome.status = "blocked"
            elif isinstance(event, Unable):
                outcome.status = event.why
            elif isinstance(event, BackedUp):
                self._has_backups = True
        if self._has_backups:
            os.utime(self._events.path)  # if the run is killed, this tells when; see `leftovers`
        return reached

    def _cut_short(
        self, processes: Processes, job: Job, outcome: Outcome, last: Paused | None
    ) -> Ended:
        """End the running process. One that may have things to clean up gets time to do so."""
        deadline = time.monotonic() + 2 * job.grace + _FINISH_SECONDS
        is_gentle = bool(WIND_DOWN_SIGNAL and _has_to_clean_up(outcome))
        message: Paused | Ended | None = last
        while not isinstance(message, Ended):
            if message and is_gentle:
                processes.send(None)
            elif processes.running and is_gentle and time.monotonic() < deadline:
                with suppress(OSError):
                    os.kill(processes.running, WIND_DOWN_SIGNAL or 0)
            elif processes.running:
                kill(processes.running)
            message = processes.receive(WIND_DOWN_SECONDS)
        # The failure that the signal causes is ours, and not the test's.
        outcome.events += [each for each in self._events.read() if isinstance(each, _LASTING)]
        return message

    def _add_server(
        self,
        processes: Processes,
        pause: Pause,
        paused: Paused,
        outcome: Outcome,
        trunk: ForkServer | None,
    ) -> None:
        assert processes.running
        has_to_clean_up = _has_to_clean_up(outcome) or bool(trunk and trunk.has_to_clean_up)
        obstacles = (
            (paused.obstacle, paused.obstacle),
            (has_to_clean_up and processes.strays(), "a process is started"),
            (outcome.all(Reached) or outcome.subjects("port"), "a socket is opened"),
            (outcome.subjects("write"), "a file outside the project is written"),
        )
        processes.servers.append(ForkServer(pause, processes.running, has_to_clean_up))
        processes.running = None
        self._workspace.save(len(processes.servers))
        if reason := next((text for seen, text in obstacles if seen), None):
            processes.servers[-1].has_to_clean_up = True
            self._end_server(processes)
            raise CannotPause(pause, f"{reason} before the first test")

    def _end_server(self, processes: Processes) -> None:
        server = processes.servers[-1]
        if server.has_to_clean_up:
            processes.send(None)
        if not (server.has_to_clean_up and processes.receive(_FINISH_SECONDS)):
            kill(server.pid)
            while not processes.receive(_POLL_SECONDS):
                pass
        processes.servers.pop()
        if server.has_to_clean_up:
            processes.end_strays()
        self._undo(processes, Outcome())

    def _undo(self, processes: Processes, outcome: Outcome) -> None:
        """End what the job has left running, and put back the files that it has changed."""
        if processes.running:
            kill(processes.running)
        if outcome.subjects("spawn") or processes.running:
            processes.running = None
            processes.end_strays()
        outcome.events += self._events.read()
        if self._has_backups or outcome.all(BackedUp):
            # The file holds them all, also those that were made on the way to a pause.
            told = events.decode(Path(self._events.path).read_bytes())[0]
            undo([event for event in told if isinstance(event, BackedUp)])
            self._events.clear()
            Journal(self.mirror.folder).clear()
        self._has_backups = False
        self._events.clear()
        outcome.changed = self._workspace.restore(len(processes.servers))

    def _last_output(self) -> str:
        lines = self._output.read_text("utf-8", "replace").strip().splitlines()
        text = "\n".join(lines[-12:])
        return text.replace(os.path.join(self.mirror.root, ""), "").replace(self.mirror.prefix, "")

    def _end_processes(self) -> None:
        if processes := self._processes:
            with suppress(WorkerLost, OSError):
                while any(server.has_to_clean_up for server in processes.servers):
                    self._end_server(processes)
            self._processes = None
            processes.close()

    def close(self) -> None:
        self._end_processes()
        self._events.close()
        self._workspace.close()


_LASTING = (BackedUp, Reached, events.Effect)


def _has_to_clean_up(outcome: Outcome) -> bool:
    """Tell whether a job has used a server, or started a program that may have."""
    return bool(outcome.all(Reached) or outcome.subjects("spawn"))


def _conclude(outcome: Outcome, job: Job, test: int, status: int) -> None:
    """Give an ended job its status. `test` was running last, and `status` is the process's."""
    errors = outcome.all(CollectionFailed) if job.bad_collectors is not None else []
    if outcome.status != "passed":
        outcome.stopped_at = test
    elif errors:
        outcome.status, outcome.detail = "failed", ": ".join(errors[0])
    elif not outcome.all(Finished):
        outcome.status = "crashed" if outcome.collected or status <= 0 else "failed"
        outcome.stopped_at = test
    elif outcome.failures or (status and job.tests is None):
        outcome.status = "failed"
