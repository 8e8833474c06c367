"""Reports which of the project's functions a job enters, so that the cache knows what it rests on.

A mutant can lead a test into code that the test never ran before. This needs Python 3.12.
"""

from __future__ import annotations

import sys
from collections.abc import Callable
from types import CodeType
from typing import Any

from pytest_reqmut.worker import events
from pytest_reqmut.worker.events import Entered
from pytest_reqmut.worker.runtime.swap import nested

TOOL = 4
_monitoring: Any = getattr(sys, "monitoring", None)
AVAILABLE = _monitoring is not None


def _report(code: CodeType, offset: int) -> Any:
    events.emit(Entered(code.co_filename, code.co_name))
    return _monitoring.DISABLE


def watch_anew() -> None:
    """Report even the functions that were entered before, as on the trunk."""
    if AVAILABLE:
        _monitoring.restart_events()


def watcher(folder: str) -> Callable[[CodeType], None]:
    """Return a function to call with each file's code before it runs.

    Each of the file's functions is then reported as it is first entered.
    """

    def watch(module: CodeType) -> None:
        if AVAILABLE and module.co_filename.startswith(folder):
            for code in nested(module):
                _monitoring.set_local_events(TOOL, code, _monitoring.events.PY_START)

    if AVAILABLE:
        _monitoring.use_tool_id(TOOL, "reqmut")
        _monitoring.register_callback(TOOL, _monitoring.events.PY_START, _report)
    return watch
