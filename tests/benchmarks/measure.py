"""Wall time and memory of whole commands, and what the benchmarks' tables share."""

import json
import os
import signal
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

WORKERS = 2
PYTEST = (sys.executable, "-m", "pytest", "-q")
RUN = ("killed", "timeout", "survived")
MB = 2**20
RUNAWAY_BYTES = 2048 * MB
SAMPLE_SECONDS = 0.2
GRACE_SECONDS = 10


class BenchmarkError(Exception):
    pass


@dataclass
class Measured:
    seconds: float
    status: int
    capped: bool
    output: str
    peak_mb: float
    """The largest resident set of any one process."""
    steady_mb: float
    """The same among processes that live for a quarter of the run: no runaway mutant does."""

    def fail(self, what):
        tail = "\n".join(self.output.splitlines()[-15:])
        raise BenchmarkError(f"{what} (exit {self.status}):\n{tail}")


class Watcher(threading.Thread):
    """Samples a process tree, ends processes that eat memory, and interrupts it at the cap."""

    def __init__(self, pid, cap):
        super().__init__()
        self.root = psutil.Process(pid)
        self.cap = cap
        self.capped = False
        self.done = threading.Event()
        self.seen = {}

    def run(self):
        started = time.perf_counter()
        while not self.done.wait(SAMPLE_SECONDS):
            now = time.perf_counter() - started
            with suppress(psutil.Error):
                for process in (self.root, *self.root.children(recursive=True)):
                    self.sample(process, now)
                if now > self.cap + GRACE_SECONDS:
                    self.root.kill()
                elif now > self.cap and not self.capped:
                    self.capped = True
                    self.root.send_signal(signal.SIGINT)

    def sample(self, process, now):
        with suppress(psutil.Error):
            size = process.memory_info().rss
            first, _, peak = self.seen.get(process, (now, now, 0))
            self.seen[process] = first, now, max(peak, size)
            if size > RUNAWAY_BYTES:
                process.kill()

    def finish(self):
        self.done.set()
        self.join()
        for process in self.seen:
            with suppress(psutil.Error):
                process.kill()


def measure(command, folder, env=None, cap=float("inf")):
    """A command that is stopped at the cap is charged the cap, not the time it takes to stop."""
    inherited = {k: v for k, v in os.environ.items() if k != "PYTHONDONTWRITEBYTECODE"}
    with tempfile.TemporaryFile() as log:
        started = time.perf_counter()
        process = subprocess.Popen(
            command,
            cwd=folder,
            env={**inherited, **(env or {})},
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
        watcher = Watcher(process.pid, cap)
        watcher.start()
        try:
            status = process.wait()
            seconds = min(time.perf_counter() - started, cap)
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            watcher.finish()
        log.seek(0)
        output = log.read().decode(errors="replace")
    lives = watcher.seen.values()
    peak = max((size for _, _, size in lives), default=0)
    steady = max((size for first, last, size in lives if last - first >= seconds / 4), default=peak)
    return Measured(seconds, status, watcher.capped, output, peak / MB, steady / MB)


@dataclass
class Score:
    measured: Measured
    mutants: int
    floor: float | None = None
    """The time inside the tests that decided the mutants."""

    @property
    def rate(self):
        return self.mutants / self.measured.seconds


def run_reqmut(folder, args=(), env=None, cap=float("inf")):
    with tempfile.TemporaryDirectory() as scratch:
        report = Path(scratch, "report.json")
        ours = ["--reqmut", f"--reqmut-jobs={WORKERS}", f"--reqmut-report=json:{report}"]
        measured = measure([*PYTEST, *ours, *args], folder, env, cap)
        if not report.exists() or (measured.status and not measured.capped):
            measured.fail(f"pytest --reqmut failed in {folder}")
        ran = [m for m in json.loads(report.read_bytes())["mutants"] if m["status"] in RUN]
    return Score(measured, len(ran), sum(mutant.get("seconds", 0) for mutant in ran))


def plain_seconds(folder, args=(), env=None, times=3):
    runs = [measure([*PYTEST, *args], folder, env) for _ in range(times)]
    if runs[0].status:
        runs[0].fail(f"plain pytest failed in {folder}")
    return statistics.median(run.seconds for run in runs)


@contextmanager
def work_folder(kept):
    """The folder that the user named, or one that is deleted afterwards."""
    if kept:
        kept.mkdir(parents=True, exist_ok=True)
        yield kept.resolve()
    else:
        with tempfile.TemporaryDirectory(prefix="reqmut-benchmark-") as folder:
            yield Path(folder).resolve()


def print_row(*cells):
    names = "".join(f"{cell:<20}" for cell in cells[:2])
    print((names + "".join(f"{cell:>10}" for cell in cells[2:])).rstrip(), flush=True)
