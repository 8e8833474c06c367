"""Which of the project's functions a job enters. A verdict stands until one of them is edited.

A mutant can steer a test into code that it never ran before, so coverage of the unchanged suite
cannot tell. Only outermost functions count: an inner one cannot run unless its outer one has.
"""

from __future__ import annotations

import mmap
import os
import sys
import zlib
from types import CodeType

TYPE_CHECKING = False  # child processes load this module, and `typing` is slow to import
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from typing import Any

UNKNOWN = 1 << 15
"""Stands for any function, when a process ended before it could tell. All other marks are lower."""

PROCESSES = 1 << 12
_SIZE = UNKNOWN + PROCESSES
_NEW_LOCALS = 0x2  # set on the code of a function, and not of a class body
_TOOL = 4  # Python sets this one aside for nobody
_recording: list[Calls] = []


def mark_of(path: str, name: str) -> int:
    """Two functions may share a mark, which only costs time."""
    return zlib.crc32(os.fsencode(path) + name.encode()) % UNKNOWN


class Marks:
    """A byte for each function, shared by a worker's processes; then one per unflushed pid."""

    def __init__(self, folder: str) -> None:
        with open(os.path.join(folder, "calls"), "a+b") as file:
            file.write(bytes(_SIZE - file.tell()))
            file.flush()
            self.bytes = mmap.mmap(file.fileno(), _SIZE)

    def take(self) -> frozenset[int]:
        found, at = set(), 0
        while (at := self.bytes.find(b"\1", at)) >= 0:
            self.bytes[at] = 0
            found.add(min(at, UNKNOWN))
        return frozenset(found)


class Calls:
    """From Python 3.12, `sys.monitoring` reports each function's first call at no further cost."""

    def __init__(self, folder: str, project_path: Callable[[str], str | None]) -> None:
        self._marks = Marks(folder).bytes
        self._codes: list[CodeType] = []
        self._mark_by_id: dict[int, int] = {}
        self._reported: list[CodeType] = []
        self._start()

        def hook(event: str, args: tuple[Any, ...]) -> None:
            is_file = event == "exec" and getattr(args[0], "co_filename", "").endswith(".py")
            if is_file and (path := project_path(args[0].co_filename)):
                for name, code in _functions(args[0], ""):
                    self._codes.append(code)  # so that no other object gets its ID
                    self._watch(code, mark_of(path, name))

        sys.addaudithook(hook)

    def _start(self) -> None:
        if sys.version_info >= (3, 12):
            disable = sys.monitoring.DISABLE

            def entered(code: CodeType, offset: int) -> object:
                self._marks[self._mark_by_id.get(id(code), UNKNOWN)] = 1
                self._reported.append(code)
                return disable

            sys.monitoring.use_tool_id(_TOOL, "reqmut")
            sys.monitoring.register_callback(_TOOL, sys.monitoring.events.PY_START, entered)

    def _watch(self, code: CodeType, mark: int) -> None:
        self._mark_by_id[id(code)] = mark
        if sys.version_info >= (3, 12):
            sys.monitoring.set_local_events(_TOOL, code, sys.monitoring.events.PY_START)

    def lap(self) -> frozenset[int] | None:
        """The marks entered since the last lap. None if this Python cannot tell."""
        if sys.version_info >= (3, 12):
            codes, self._reported = self._reported, []
            for code in codes:  # so that its next call is reported again
                sys.monitoring.set_local_events(_TOOL, code, 0)
                sys.monitoring.set_local_events(_TOOL, code, sys.monitoring.events.PY_START)
            return frozenset(self._mark_by_id.get(id(code), UNKNOWN) for code in codes)
        return None

    def flush(self) -> None:
        """Nothing is held back."""

    def flush_within(self, cpu_seconds: float) -> None:
        """Nothing is held back."""


def _functions(module: CodeType, prefix: str) -> Iterator[tuple[str, CodeType]]:
    for code in module.co_consts:
        if not isinstance(code, CodeType):
            continue
        if code.co_name.startswith("<generic parameters"):
            yield from _functions(code, prefix)
        elif code.co_flags & _NEW_LOCALS:
            yield prefix + code.co_name, code
        else:
            yield from _functions(code, f"{prefix}{code.co_name}.")


def record(folder: str, project_path: Callable[[str], str | None]) -> None:
    """From now on, in this process and its forks."""
    if sys.version_info >= (3, 12):
        _recording.append(Calls(folder, project_path))
    else:
        from pytest_reqmut.worker.counters import CountedCalls

        _recording.append(CountedCalls(folder, project_path))


def lap() -> frozenset[int] | None:
    return _recording[-1].lap()


def flush() -> None:
    """Before the process ends."""
    for each in _recording:
        each.flush()


def flush_within(cpu_seconds: float) -> None:
    """Before the CPU timer ends the process."""
    for each in _recording:
        each.flush_within(cpu_seconds)
