"""Tells which functions were entered, on Python 3.10 and 3.11.

A trace function would halve the tests' speed. But CPython counts each code object's first calls,
to know when to optimise it, and that counter can be read. Where it cannot, a process never
flushes, and its verdict depends on every function.
"""

from __future__ import annotations

import os
import signal
import sys
from array import array
from types import CodeType

from pytest_reqmut.worker.calls import PROCESSES, UNKNOWN, Calls

_WORD = 2
_getpid, _signal = os.getpid, signal.signal


class CountedCalls(Calls):
    def _start(self) -> None:
        self._counter = _find_counter()
        self._places, self._own_marks = array("Q"), array("H")
        self._has_alarm = False
        self._owe(1)
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=lambda: self._owe(1))

    def _owe(self, owes: int) -> None:
        self._marks[UNKNOWN + _getpid() % PROCESSES] = owes

    def _watch(self, code: CodeType, mark: int) -> None:
        if self._counter:
            self._places.append(id(code) // _WORD + self._counter[1])
            self._own_marks.append(mark)

    def flush(self) -> None:
        if self._counter:
            memory, _, unused = self._counter
            for place, mark in zip(self._places, self._own_marks, strict=False):
                if memory[place] != unused:
                    self._marks[mark] = 1
            self._owe(0)

    def flush_within(self, cpu_seconds: float) -> None:
        if not self._has_alarm:
            self._has_alarm = True
            _signal(signal.SIGVTALRM, lambda number, frame: self.flush())
        self._owe(1)
        signal.setitimer(signal.ITIMER_VIRTUAL, 0.7 * cpu_seconds)


def _find_counter() -> tuple[memoryview, int, int] | None:
    """All memory as words, the counter's place in a code object, and its value before any call."""
    try:
        import ctypes
    except ImportError:
        return None
    if sys.implementation.name != "cpython" or sys.maxsize < 1 << 32:
        return None
    everything = (ctypes.c_char * (sys.maxsize - 1)).from_address(_WORD)
    memory = memoryview(everything).cast("B").cast("H")
    probe = eval("lambda: None")
    start = id(probe.__code__) // _WORD - 1
    looks = []
    for _ in range(3):
        looks.append(memory[start : start + CodeType.__basicsize__ // _WORD].tolist())
        probe()
    for place, (first, second, third) in enumerate(zip(*looks, strict=True)):
        if second - first == third - second == 1:
            return memory, place - 1, first
    return None
