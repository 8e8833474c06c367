"""Tries several mutants in one process, swapping each in and out again.

Tests then run in a process that is not new, where a pass proves nothing. So a sweep only finds
kills, and vouches for none unless the project's state at the end is the same as at the start.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping

from pytest_reqmut.worker import direct, overlay
from pytest_reqmut.worker.board import Board
from pytest_reqmut.worker.calls import lap
from pytest_reqmut.worker.findings import Attempt, Probe
from pytest_reqmut.worker.loop import CLOCK, start_clock
from pytest_reqmut.worker.messages import NO_TEST, Job, Outcome, Row, Sweep
from pytest_reqmut.worker.state import State, surroundings
from pytest_reqmut.worker.swap import Swapper, Undo

_PATIENCE = 0.02
"""For one mutant's tests. Those that pass will run again in a fork."""
_SLOW = 0.008
"""A kill runs its test up to four times, so for a slower test a fork is cheaper."""


class _Unrepeatable(Exception):
    """A test's ending depends on more than the code that is swapped in."""


class Sweeper:
    """The board's test is the mutant's position here, so a hang or a crash names the mutant."""

    def __init__(
        self, job: Job, calls: Mapping[int, direct.Call], rows: tuple[Row, ...], board: Board
    ) -> None:
        self.job, self.calls, self.rows, self.board = job, calls, rows, board
        self._killers: dict[int, None] = {}
        self._slow: set[int] = set()
        self._position = self._just_passed = self._running = NO_TEST

    def run(self, sweep: Sweep, swapper: Swapper) -> Outcome:
        loaded = overlay.current().loaded
        files, count = {loaded[path] for path in sweep.files if path in loaded}, len(loaded)
        before, around = State(files), surroundings()
        probes: list[Probe | None] = []
        try:
            for self._position, (edits, groups) in enumerate(sweep.mutants):
                swap = swapper.prepare_all(edits)
                probes.append(swap and self._probe(swap, groups))
                if surroundings() != around:
                    return Outcome("failed", stopped_at=self._position)
        except _Unrepeatable:
            return Outcome("failed", (self._running,), stopped_at=self._position)
        start_clock(self.board, self.job, NO_TEST, 1.0)
        if not State(files).changed_since(before) and len(loaded) == count:
            return Outcome("passed", tuple(self._slow), value=probes)
        return Outcome("failed")

    def _attempt(self, test: int) -> Attempt:
        self._running, self._just_passed = test, NO_TEST
        start_clock(self.board, self.job, self._position, self.rows[test].seconds)
        return direct.attempt_call(self.calls[test], self.rows[test].id)

    def _probe(self, swap: Callable[[], Undo], groups: tuple[tuple[int, ...], ...]) -> Probe:
        (clock,) = CLOCK
        just_passed, started, undo = self._just_passed, clock(), swap()
        lap()
        for group in groups:
            recent = [test for test in reversed(self._killers) if test in group]
            for test in dict.fromkeys((*recent, *group)):
                attempt = self._attempt(test)
                if attempt.state == "failed":
                    probe = Probe(test, attempt.how, clock() - started, lap())
                    undo()
                    self._confirm(test, None if test == just_passed else swap)
                    return probe
                just_passed = NO_TEST
                if clock() - started > _PATIENCE:
                    break
        undo()
        return Probe(None, "exception", clock() - started)

    def _confirm(self, test: int, swap: Callable[[], Undo] | None) -> None:
        """A kill is a failure with the mutant between two passes without it."""
        if swap:
            self._expect(test, "passed")
            undo = swap()
            self._expect(test, "failed")
            undo()
        (clock,) = CLOCK
        started = clock()
        self._expect(test, "passed")
        self._slow.update([test] * (clock() - started > _SLOW))
        self._killers.pop(test, None)
        self._killers[test] = None
        self._just_passed = test

    def _expect(self, test: int, state: str) -> None:
        if self._attempt(test).state != state:
            raise _Unrepeatable
