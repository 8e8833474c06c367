"""Runs one worker's jobs from outside the tests' processes: edits, pauses, time limits, undoing."""

from __future__ import annotations

import logging
import marshal
import os
import re
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from pytest_reqmut.core.launch import Launch
from pytest_reqmut.worker import events, journal
from pytest_reqmut.worker.messages import NO_TEST, Job, Outcome, Pause, TestIndex, TestResult
from pytest_reqmut.worker.mirror import Copy, Mirror, place_of
from pytest_reqmut.worker.pool.processes import Paused, Processes, WorkerLost, kill
from pytest_reqmut.worker.pool.workspace import Workspace

log = logging.getLogger(__name__)

_POLL_SECONDS = 0.025
_FINISH_SECONDS = 30


class Stopped(Exception):
    """The run was interrupted, or is out of time."""


class CannotPause(Exception):
    """A fork would not be a true copy of the process at this point, or it is never reached."""

    def __init__(self, pause: Pause, reason: str, is_unsafe: bool = True) -> None:
        self.pause, self.reason, self.is_unsafe = pause, reason, is_unsafe


class Supervisor:
    def __init__(
        self, folder: str, launch: Launch, copies: Sequence[Copy], stop: threading.Event
    ) -> None:
        os.mkdir(folder)
        self.mirror, self._stop = Mirror(folder, copies), stop
        self._output = Path(folder, "output")
        self._events = events.Reader(folder)
        self._workspace = Workspace(self.mirror)
        self._launch = _moved(launch, self.mirror)
        self._processes: Processes | None = None
        self._rights: object = None
        self.on_test: Callable[[], None] = lambda: None

    def run(self, job: Job, index: TestIndex, usual: Callable[[int], float]) -> Outcome:
        """`usual` gives a test's time without any mutant."""
        self._output.write_bytes(b"")
        try:
            try:
                return self._run(job, index, usual)
            except WorkerLost:  # something outside ended it, or else it fails again
                self._end_processes()
                return self._run(job, index, usual)
        except WorkerLost:
            self._end_processes()
            return Outcome("crashed", detail=self._last_output())
        except Stopped:
            self._end_processes()
            raise

    def _run(self, job: Job, index: TestIndex, usual: Callable[[int], float]) -> Outcome:
        self._processes = processes = self._processes or Processes(self._launch, self.mirror)
        while not processes.is_ready:
            self._check_stop()
            processes.is_ready = bool(processes.receive(_POLL_SECONDS))
        while tuple(p.pause for p in processes.paused) != job.pauses[: len(processes.paused)]:
            self._end_pause(processes)
        if job.rights != self._rights:
            orders = marshal.dumps((list(map(tuple, self.mirror.copies)), job.rights))
            Path(self.mirror.folder, "orders").write_bytes(orders)
            self._rights = job.rights
        outcome = Outcome()
        try:
            for pause in (*job.pauses[len(processes.paused) :], None):
                # Up to a pause that other mutants will share, the code must run unchanged.
                edits = pause.edits if pause else job.edits
                self._workspace.apply(edits)
                processes.send(replace(job, edits=edits))
                if not self._watch(processes, job, outcome, index, usual):
                    if pause and not edits and outcome.status not in ("outside", "port"):
                        raise CannotPause(
                            pause, f"collection ended early ({outcome.status})", False
                        )
                    break
                self._add_pause(processes, pause, outcome)
        finally:
            self._undo(processes, outcome)
        if outcome.status != "passed" and not outcome.detail and not outcome.failures:
            outcome.detail = self._last_output()
        if log.isEnabledFor(logging.DEBUG):
            log.debug("printed:\n%s", self._output.read_text("utf-8", "replace").strip())
        return outcome

    def _check_stop(self) -> None:
        if self._stop.is_set():
            raise Stopped

    def _watch(
        self,
        processes: Processes,
        job: Job,
        outcome: Outcome,
        index: TestIndex,
        usual: Callable[[int], float],
    ) -> bool:
        """Follow the running process until it ends (False) or pauses (True)."""
        test, since, cpu_since = NO_TEST, time.monotonic(), 0.0
        while True:
            message = processes.receive(_POLL_SECONDS)
            self._check_stop()
            if (reached := self._read_events(outcome, index)) is not None:
                test, since = reached, time.monotonic()
                cpu_since = 0.0 if message else processes.cpu_seconds()
            if message:
                break
            extra = job.timeout.factor * usual(test)
            late = time.monotonic() - since > job.timeout.wall + extra
            if outcome.status == "passed" and (
                late or processes.cpu_seconds() - cpu_since > job.timeout.cpu + extra
            ):
                outcome.status = "timeout"
            if outcome.status != "passed" and processes.running:
                kill(processes.running)
        if message[0] == "paused":
            outcome.events += [("threads", message[1]), *[("socket", "")] * message[2]]
            return True
        if message[1] != processes.running:  # a fork server has died
            raise WorkerLost
        processes.running = None
        _conclude(outcome, job, test, message[2])
        return False

    def _read_events(self, outcome: Outcome, index: TestIndex) -> int | None:
        """Return the test that has started meanwhile, or NO_TEST if the last one has ended."""
        reached = None
        for event in self._events.read():
            outcome.events.append(event)
            if event[0] == "test":
                reached = index.find(event[1])
            elif event[0] == "result":
                reached = NO_TEST
                self.on_test()
                outcome.results.append(TestResult(index.find(event[1]), *event[1:]))
            elif event[0] == "collected":
                reached, outcome.collected = NO_TEST, True
            elif event[0] == "stop":
                outcome.status, outcome.detail = event[1:]
        return reached

    def _add_pause(self, processes: Processes, pause: Pause | None, outcome: Outcome) -> None:
        assert pause and processes.running
        spawned = bool(outcome.values("spawn"))
        reasons = (
            (outcome.values("threads")[-1], "a thread is started"),
            (spawned and processes.strays(), "a process is started"),
            (outcome.values("socket"), "a socket is opened"),
            (outcome.values("write"), "a file outside the project is written"),
        )
        processes.paused.append(Paused(pause, processes.running, spawned))
        processes.running = None
        self._workspace.save()
        if reason := next((text for seen, text in reasons if seen), None):
            processes.paused[-1].started_programs = True
            self._end_pause(processes)
            raise CannotPause(pause, f"{reason} before the first test")

    def _end_pause(self, processes: Processes) -> None:
        paused = processes.paused[-1]
        if paused.started_programs:
            processes.send(None)
        if not (paused.started_programs and processes.receive(_FINISH_SECONDS)):
            kill(paused.pid)
            while not processes.receive(_POLL_SECONDS):
                pass
        processes.paused.pop()
        self._workspace.forget()
        self._undo(processes, Outcome(events=[("spawn", "")] * paused.started_programs))

    def _undo(self, processes: Processes, outcome: Outcome) -> None:
        if processes.running:
            kill(processes.running)
        if outcome.values("spawn") or processes.running:
            processes.running = None
            processes.end_strays()
        outcome.events += self._events.read()
        self._events.clear()
        for _, path, backup in reversed([e for e in outcome.events if e[0] == "saved"]):
            with suppress(FileNotFoundError):
                journal.put_back(path, backup)
        outcome.changed = self._workspace.restore()

    def _last_output(self) -> str:
        lines = self._output.read_text("utf-8", "replace").strip().splitlines()
        return "\n".join(lines[-12:]).replace(self.mirror.prefix, "")

    def _end_processes(self) -> None:
        if processes := self._processes:
            for _ in processes.paused:
                self._workspace.forget()
            self._processes = None
            processes.close()
            self._workspace.restore()

    def close(self) -> None:
        with suppress(WorkerLost, OSError):
            while self._processes and any(p.started_programs for p in self._processes.paused):
                self._end_pause(self._processes)
        if self._processes:
            self._processes.close()
        self._events.close()


def _conclude(outcome: Outcome, job: Job, test: int, status: int) -> None:
    errors = outcome.values("uncollected") if job.bad_collectors is not None else []
    if outcome.status != "passed":
        outcome.stopped_at = test
    elif errors:
        outcome.status, outcome.detail = "failed", ": ".join(errors[0])
    elif not outcome.values("finished"):
        outcome.status = "crashed" if outcome.collected or status <= 0 else "failed"
        outcome.stopped_at = test
    elif outcome.failures or (status and job.tests is None):
        outcome.status = "failed"


def _moved(launch: Launch, mirror: Mirror) -> Launch:
    """The same start, with every path into the project leading into the copy."""
    roots = sorted({launch.root, mirror.copies[0].original}, key=len, reverse=True)
    into_project = re.compile(rf"(?:{'|'.join(map(re.escape, roots))})(?:[/\\][^:;]*|(?![^:;]))")

    def move(text: str) -> str:
        return into_project.sub(lambda match: mirror.copy_of(match[0]), text)

    tmp = os.path.join(mirror.folder, "tmp")
    env = {"PYTHONHASHSEED": "0", **{name: move(value) for name, value in launch.env.items()}}
    env.update(TMPDIR=tmp, TEMP=tmp, TMP=tmp, REQMUT_WORKER=os.path.basename(mirror.folder))
    cwd = os.path.join(mirror.folder, place_of(os.path.realpath(launch.cwd)))
    cwd = cwd if os.path.isdir(cwd) else launch.cwd
    # Pytest refuses a path with brackets, and a link may have hidden some from it.
    args = (arg.removeprefix(os.path.join(cwd, "")) or arg for arg in map(move, launch.args))
    return replace(
        launch,
        args=tuple(args),
        cwd=cwd,
        env=env,
        sys_path=tuple(entry and mirror.copy_of(entry) for entry in launch.sys_path),
    )
