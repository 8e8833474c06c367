"""Records arcs with `sys.monitoring`, on Python 3.12 and later.

An arc is a pair of lines that ran one after the other. As in coverage, the negated first line of a
function stands for entering or leaving it. A line whose predecessor is not known is paired with
itself.

A callback for every line that runs makes a parser's tests ten times slower. So a line reports
itself once between two calls of `take`, and a conditional jump only while it may have something new
to tell. The bytecode gives the rest.
"""

from __future__ import annotations

import sys
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import starmap
from types import CodeType
from typing import Any

from pytest_reqmut.core.model import Arc
from pytest_reqmut.worker.real import identity, real
from pytest_reqmut.worker.runtime.control_flow import ControlFlow
from pytest_reqmut.worker.runtime.entered import TOOL

_monitoring: Any = getattr(sys, "monitoring", None)
_DISABLE = getattr(_monitoring, "DISABLE", None)
_NO_SOURCE = -1


class ArcsByMonitoring:
    """Records the arcs of the files below these folders, in every thread and greenlet.

    Code objects go by their identity, since their hash is slow.
    """

    def __init__(self, folders: Sequence[str]) -> None:
        self._folders = tuple(folders)
        self._files: dict[str, str] = {}
        """The real path for each name that code objects give their file. Empty for foreign code."""
        self._flows: dict[int, ControlFlow] = {}
        # A callback stores by subscript as its last step, where Python switches to no other thread.
        self._lines: dict[tuple[int, int], None] = {}
        self._jumps: dict[tuple[int, int, int], None] = {}
        """Each is a code object, and the offsets from which and to which it went."""
        self._first_ways: dict[tuple[int, int], int] = {}
        """The offset to which each conditional jump went first."""

        events = _monitoring.events
        self._local_events = events.LINE | events.BRANCH | events.PY_RESUME
        callbacks = {
            events.PY_START: self._start,
            events.LINE: self._line,
            events.BRANCH: self._branch,
            events.PY_RESUME: self._resume,
            events.EXCEPTION_HANDLED: self._handle,
        }
        _monitoring.use_tool_id(TOOL, "reqmut")
        for event, callback in callbacks.items():
            _monitoring.register_callback(TOOL, event, callback)
        _monitoring.set_events(TOOL, events.PY_START | events.EXCEPTION_HANDLED)

    def take(self) -> dict[str, tuple[Arc, ...]]:
        """Return the arcs that ran since the last call, by file."""
        lines, jumps, ways = self._lines, self._jumps, self._first_ways
        self._lines, self._jumps, self._first_ways = {}, {}, {}
        by_code = defaultdict[int, tuple[list[int], list[tuple[int, int]]]](lambda: ([], []))
        for code, line in lines:
            by_code[code][0].append(line)
        for code, source, target in jumps:
            by_code[code][1].append((source, target))
        for (code, source), target in ways.items():
            by_code[code][1].append((source, target))
        self._watch_anew(self._flows[code].code for code in by_code)
        by_file: defaultdict[str, set[Arc]] = defaultdict(set)
        for code, (its_lines, its_jumps) in by_code.items():
            flow = self._flows[code]
            by_file[self._file_of(flow.code)].update(_arcs(flow, (*its_lines,), (*its_jumps,)))
        return {file: tuple(arcs) for file, arcs in by_file.items() if arcs}

    def forget_files(self) -> None:
        """Do nothing, since a file that did not run costs next to no time here."""

    def _watch_anew(self, codes: Iterable[CodeType]) -> None:
        """Switch their events off and on, in one call of C so that no thread runs in between."""
        calls = [(TOOL, code, events) for code in codes for events in (0, self._local_events)]
        list(starmap(_monitoring.set_local_events, calls))

    def _start(self, code: CodeType, offset: int) -> object:
        """Watch a code object from its first call on, if it is the project's."""
        flow = self._flows.get(identity(code))
        if flow is None:
            if not self._file_of(code):
                return _DISABLE
            flow = self._flows[identity(code)] = ControlFlow(code)
            _monitoring.set_local_events(TOOL, code, self._local_events)
        line = flow.line_at(offset)
        if line != flow.line_at(offset + 2):
            return _DISABLE
        # Once this event is off, Python 3.13 reports no line that a function starts on.
        self._lines[identity(code), line] = None
        return None

    def _file_of(self, code: CodeType) -> str:
        name = code.co_filename
        if name not in self._files:
            file = "" if name.startswith("<") else real.realpath(name)
            self._files[name] = file if file.startswith(self._folders) else ""
        return self._files[name]

    def _line(self, code: CodeType, line: int) -> object:
        key = identity(code), line
        self._lines[key] = None
        return _DISABLE

    def _branch(self, code: CodeType, source: int, target: int) -> object:
        jump = identity(code), source
        first = self._first_ways.get(jump)
        if first is None:
            self._first_ways[jump] = target
            return None
        if first == target and not self._flows[jump[0]].is_other_way_evident(source, target):
            return None
        key = *jump, target
        self._jumps[key] = None
        return _DISABLE

    def _resume(self, code: CodeType, offset: int) -> object:
        key = identity(code), offset, offset
        self._jumps[key] = None
        return _DISABLE

    def _handle(self, code: CodeType, offset: int, exception: BaseException) -> None:
        """Note where an exception has led, which is also how an `async for` ends."""
        if (key := (identity(code), _NO_SOURCE, offset))[0] in self._flows:
            self._jumps[key] = None


@lru_cache(maxsize=20_000)  # most functions take the same few paths in every test
def _arcs(
    flow: ControlFlow, reported: tuple[int, ...], jumps: tuple[tuple[int, int], ...]
) -> tuple[Arc, ...]:
    """Join the lines that ran in one code object, by the jumps that it has made."""
    entry = -flow.code.co_firstlineno
    starts = [(0 if source == _NO_SOURCE else flow.line_at(source), to) for source, to in jumps]
    # No line is reported where a generator resumes, nor always after a loop in Python 3.14.
    lines = set(reported).union(*((line, flow.line_at(to)) for line, to in starts if line)) - {0}
    starts += flow.evident_ways(lines)
    ran = {entry, *lines}
    possible = (arc for start in ((entry, 0), *starts) for arc in flow.arcs(*start))
    arcs = {(entry, min(lines, default=0)), *filter(ran.issuperset, possible)}
    arcs.update([(line, line) for line in lines.difference(end for _, end in arcs)])
    return tuple(arcs)
