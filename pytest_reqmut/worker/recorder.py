"""Coverage and effects of one process, handed out piece by piece."""

from __future__ import annotations

import itertools
import os
import pickle
import signal
import sys
import threading
import warnings
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from typing import Any

import coverage

from pytest_reqmut.worker.effects import Listener
from pytest_reqmut.worker.findings import Trail


class Recorder:
    def __init__(self, include: Iterable[str], folder: str) -> None:
        self.folder = folder
        self.trail = Trail()
        self._contexts = itertools.count()
        self._interned: dict[frozenset[tuple[int, int]], frozenset[tuple[int, int]]] = {}
        self._coverage = coverage.Coverage(None, branch=True, config_file=False, include=include)
        self._coverage.set_option("run:core", "ctrace")  # sysmon reports each line only once
        self._coverage.set_option("run:disable_warnings", ["no-data-collected", "trace-changed"])
        self._listener = Listener(folder, lambda *effect: self.trail.effects.add(effect), True)
        self._tracer: Any = None
        self._open = open

    def start(self) -> None:
        first = self._tracer is None
        core = os.environ.pop("COVERAGE_CORE", None)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            self._coverage.start()
            if first:
                # Take the arcs on their way to coverage's database, which is slow to ask per test.
                data = self._coverage.get_data()
                data.add_arcs = self._take  # type: ignore[method-assign]
                data.add_file_tracers = lambda file_tracers: None  # type: ignore[method-assign]
        if core is not None:
            os.environ["COVERAGE_CORE"] = core
        self._tracer = sys.gettrace()
        self._listener.busy = False

    def stop(self) -> None:
        self._listener.busy = True
        with warnings.catch_warnings(), suppress(AssertionError):  # another Coverage is on top
            warnings.simplefilter("ignore")
            self._coverage.stop()

    def _take(self, arc_data: Mapping[str, Collection[tuple[int, int]]]) -> None:
        arcs = {name: frozenset(arcs) for name, arcs in arc_data.items()}
        self.trail.add(Trail({n: self._interned.setdefault(a, a) for n, a in arcs.items() if a}))

    def cut(self) -> Trail:
        """What happened since the last cut."""
        blinded = sys.gettrace() is not self._tracer
        self._coverage.switch_context(str(next(self._contexts)))
        trail, self.trail = self.trail, Trail()
        if blinded:
            trail.effects.add(("blind", ""))
            sys.settrace(self._tracer)
        return trail

    def forget_files(self) -> None:
        """After a cut, with no measured code running. A cut goes over every file seen before."""
        if self._coverage._collector and threading.active_count() == 1:
            self._coverage._collector.data.clear()

    def report_to_parent(self) -> None:
        """In a child process, leave the trail in a file, however the process ends."""
        self.loaded("")
        leave = os._exit

        def flush_and_leave(status: int) -> None:
            self.flush()
            leave(status)

        def flush_and_end(number: int, frame: object) -> None:
            self.flush()
            signal.signal(number, signal.SIG_DFL)
            os.kill(os.getpid(), number)

        os._exit = flush_and_leave  # type: ignore[assignment]
        default = signal.getsignal(signal.SIGTERM) is signal.SIG_DFL
        if default and threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGTERM, flush_and_end)

    def loaded(self, filename: str) -> None:
        """Written at once, so that a child that is killed still tells which files it ran."""
        self._write(f"{os.getpid()}", "ab", os.fsencode(filename) + b"\n")

    def flush(self) -> None:
        self.trail = self.cut()
        self._write(f"{os.getpid()}.trail", "wb", pickle.dumps(self.trail))

    def _write(self, name: str, mode: str, data: bytes) -> None:
        busy, self._listener.busy = self._listener.busy, True
        with suppress(OSError), self._open(os.path.join(self.folder, "seen", name), mode) as file:
            file.write(data)
        self._listener.busy = busy
