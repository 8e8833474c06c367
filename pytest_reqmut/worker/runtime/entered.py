"""Reports which of the project's functions a job enters, so that the cache knows what it rests on.

A mutant can lead a test into code that the test never ran before. This needs Python 3.12.
"""

from __future__ import annotations

import sys
from collections.abc import Callable
from types import CodeType
from typing import Any

from pytest_reqmut.worker import events
from pytest_reqmut.worker.runtime.swap import nested

_TOOL = 4
_monitoring: Any = getattr(sys, "monitoring", None)
AVAILABLE = _monitoring is not None


def watcher(folder: str) -> Callable[[CodeType], None]:
    """A function to call with each file's code before it runs."""

    def entered(code: CodeType, offset: int) -> Any:
        events.emit("entered", (code.co_filename, code.co_name))
        return _monitoring.DISABLE

    def watch(module: CodeType) -> None:
        if AVAILABLE and module.co_filename.startswith(folder):
            for code in nested(module):
                _monitoring.set_local_events(_TOOL, code, _monitoring.events.PY_START)

    if AVAILABLE:
        _monitoring.use_tool_id(_TOOL, "reqmut")
        _monitoring.register_callback(_TOOL, _monitoring.events.PY_START, entered)
    return watch
