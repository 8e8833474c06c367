"""Which source lines a script runs, at little cost to all other code."""

from __future__ import annotations

import sys
from collections.abc import Callable
from functools import cache
from types import CodeType, FrameType
from typing import Any

from pytest_reqmut.propose.search.cases import Line

_TOOLS = (3, 4)  # the IDs of sys.monitoring that no debugger, profiler or coverage tool claims


class LineTracer:
    """Only calls made through `run` are sure to be seen."""

    def __init__(self, first_line: Callable[[str], Line | None]) -> None:
        self.lines: set[Line] = set()
        self._first_line = cache(first_line)
        self._tracer = cache(self._make_tracer)
        self._monitoring: Any = getattr(sys, "monitoring", None)
        if monitoring := self._monitoring:
            tool = next(each for each in _TOOLS if monitoring.get_tool(each) is None)
            monitoring.use_tool_id(tool, __name__)
            monitoring.register_callback(tool, monitoring.events.LINE, self._on_line)
            monitoring.set_events(tool, monitoring.events.LINE)

    def run(self, function: Callable[[], Any]) -> Any:
        if self._monitoring:
            return function()
        sys.settrace(self._on_call)
        try:
            return function()
        finally:
            sys.settrace(None)

    def _on_line(self, code: CodeType, line: int) -> object:
        first = self._first_line(code.co_filename)
        if first is None:
            return self._monitoring.DISABLE
        self.lines.add(first + line)
        return None

    def _on_call(self, frame: FrameType, event: str, _: Any) -> Any:
        return self._tracer(frame.f_code.co_filename)

    def _make_tracer(self, filename: str) -> Any:
        first = self._first_line(filename)

        def trace(frame: FrameType, event: str, _: Any) -> Any:
            self.lines.add((first or 0) + (frame.f_lineno or 0))
            return trace

        return None if first is None else trace


def route_tracer(
    first_line: Callable[[str], Line | None], scope: frozenset[Line], taken: set[object]
) -> Callable[[FrameType, str, Any], Any]:
    """A trace function that notes each instruction, and each yes or no, of functions in scope."""

    def follow(frame: FrameType, event: str, result: Any) -> Any:
        taken.add((frame.f_code.co_firstlineno, frame.f_lasti))
        if event == "return" and isinstance(result, bool):
            taken.add((frame.f_code.co_firstlineno, str(result)))
        return follow

    def enter(frame: FrameType, event: str, _: Any) -> Any:
        first = first_line(frame.f_code.co_filename)
        if first is None or first + frame.f_code.co_firstlineno not in scope:
            return None
        frame.f_trace_opcodes = True
        return follow

    sys._getframe().f_trace_opcodes = True  # Python 3.12 wants this once, before `settrace`
    return enter
