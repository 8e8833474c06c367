"""Records arcs with `sys.monitoring`, on Python 3.12 and later.

An arc is a pair of lines that ran one after the other in a frame. As in coverage, the negated first
line of a function stands for entering or leaving it. A trace function, which coverage needs for
arcs, slows pytest and every library too. These callbacks run only in the project's code.
"""

from __future__ import annotations

import atexit
import sys
from _thread import get_ident
from collections.abc import Callable, Hashable, Sequence
from importlib import import_module
from types import CodeType
from typing import Any

from pytest_reqmut.core.model import Arc
from pytest_reqmut.worker.real import real
from pytest_reqmut.worker.runtime.entered import TOOL

_monitoring: Any = getattr(sys, "monitoring", None)


class _Frame:
    """A running frame of the project's code, and the nearest one that called it."""

    __slots__ = ("arcs", "caller", "code", "is_closing", "line")

    def __init__(self, code: CodeType, arcs: set[Arc], line: int, caller: _Frame | None) -> None:
        self.code, self.arcs, self.line, self.caller = code, arcs, line, caller
        self.is_closing = False
        """It is a generator into which an exception was thrown, and no line has run since."""


class ArcsByMonitoring:
    """Records the arcs of the files below these folders, in every thread and greenlet."""

    def __init__(self, folders: Sequence[str]) -> None:
        self._folders = tuple(folders)
        self._by_file: dict[str, set[Arc]] = {}
        self._by_code_name: dict[str, set[Arc] | None] = {}
        """The same sets, by the name that code objects give their file. None for foreign code."""
        self._innermost: dict[Hashable, _Frame] = {}
        self._lines_at: dict[tuple[str, int, str, int], int] = {}
        self._thread = _current_thread_or_greenlet()

        events = _monitoring.events
        self._local_events = events.LINE | events.PY_RESUME | events.PY_YIELD | events.PY_RETURN
        callbacks = {
            events.PY_START: self._start,
            events.PY_RESUME: self._resume,
            events.PY_THROW: self._throw,
            events.LINE: self._line,
            events.PY_YIELD: self._yield,
            events.PY_RETURN: self._return,
            events.PY_UNWIND: self._unwind,
        }
        _monitoring.use_tool_id(TOOL, "reqmut")
        for event, callback in callbacks.items():
            _monitoring.register_callback(TOOL, event, callback)
        _monitoring.set_events(TOOL, events.PY_START | events.PY_THROW | events.PY_UNWIND)
        for event in callbacks:  # while Python shuts down, greenlet cannot be asked
            atexit.register(_monitoring.register_callback, TOOL, event, None)

    def take(self) -> dict[str, tuple[Arc, ...]]:
        """Return the arcs that ran since the last call, by file."""
        taken = {}
        for file, arcs in self._by_file.copy().items():
            if arcs:
                taken[file] = tuple(arcs.copy())
                arcs.difference_update(taken[file])  # other threads may be adding to it
        return taken

    def forget_files(self) -> None:
        """Do nothing, since a file that did not run costs next to no time here."""

    def _arcs_of(self, name: str) -> set[Arc] | None:
        if name not in self._by_code_name:
            file = "" if name.startswith("<") else real.realpath(name)
            is_ours = file.startswith(self._folders)
            self._by_code_name[name] = self._by_file.setdefault(file, set()) if is_ours else None
        return self._by_code_name[name]

    def _push(self, code: CodeType, arcs: set[Arc], line: int) -> _Frame:
        thread = self._thread()
        frame = self._innermost[thread] = _Frame(code, arcs, line, self._innermost.get(thread))
        return frame

    def _pop(self, code: CodeType) -> _Frame | None:
        thread = self._thread()
        frame = self._innermost.get(thread)
        if frame is None or frame.code is not code:
            return None
        if frame.caller:
            self._innermost[thread] = frame.caller
        else:
            del self._innermost[thread]
        return frame

    def _start(self, code: CodeType, offset: int) -> object:
        arcs = self._arcs_of(code.co_filename)
        if arcs is None:
            return _monitoring.DISABLE
        if not _monitoring.get_local_events(TOOL, code):
            _monitoring.set_local_events(TOOL, code, self._local_events)
        self._push(code, arcs, -code.co_firstlineno)
        return None

    def _resume(self, code: CodeType, offset: int) -> None:
        self._continue(code, offset)

    def _throw(self, code: CodeType, offset: int, exception: BaseException) -> None:
        if frame := self._continue(code, offset):
            frame.is_closing = True

    def _continue(self, code: CodeType, offset: int) -> _Frame | None:
        """Go on with a generator or coroutine, from the line at which it stopped."""
        arcs = self._arcs_of(code.co_filename)
        if arcs is None:
            return None
        place = code.co_filename, code.co_firstlineno, code.co_name, offset
        if place not in self._lines_at:
            lines = (line for start, end, line in code.co_lines() if start <= offset < end)
            self._lines_at[place] = next(lines, None) or code.co_firstlineno
        return self._push(code, arcs, self._lines_at[place])

    def _line(self, code: CodeType, line: int) -> None:
        frame = self._innermost.get(self._thread())
        if frame is None or frame.code is not code:
            frame = self._find_again(code, frame)
        frame.arcs.add((frame.line, line))
        frame.line, frame.is_closing = line, False

    def _find_again(self, code: CodeType, frame: _Frame | None) -> _Frame:
        """Find a frame after a callback has failed, as one does at the recursion limit."""
        while frame and frame.code is not code:
            frame = frame.caller
        if frame:
            self._innermost[self._thread()] = frame
            return frame
        arcs = self._arcs_of(code.co_filename)
        return self._push(code, set() if arcs is None else arcs, -code.co_firstlineno)

    def _yield(self, code: CodeType, offset: int, value: object) -> None:
        self._pop(code)

    def _return(self, code: CodeType, offset: int, value: object) -> None:
        if frame := self._pop(code):
            frame.arcs.add((frame.line, -code.co_firstlineno))

    def _unwind(self, code: CodeType, offset: int, exception: BaseException) -> None:
        if (frame := self._pop(code)) and not frame.is_closing:
            frame.arcs.add((frame.line, -code.co_firstlineno))


def _current_thread_or_greenlet() -> Callable[[], Hashable]:
    """Choose what tells stacks apart. SQLAlchemy and gevent switch greenlets within a thread."""
    try:
        current: Callable[[], Hashable] = import_module("greenlet").getcurrent
    except ImportError:
        return get_ident
    return current
