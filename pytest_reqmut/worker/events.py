"""What a job's processes tell the supervisor: tuples, appended to one file as they happen.

A file loses nothing when a process crashes, and child processes can write to it too.
"""

import marshal
import os

from pytest_reqmut.worker.real import real

TYPE_CHECKING = False  # child processes load this module, and `typing` is slow to import
if TYPE_CHECKING:
    from typing import Any

    Event = tuple[Any, ...]

_APPEND = os.O_WRONLY | os.O_APPEND | getattr(os, "O_BINARY", 0)
_descriptor: list[int] = []


def connect(folder: str) -> None:
    _descriptor[:] = [real.open(os.path.join(folder, "events"), _APPEND)]


def emit(*event: "Any") -> None:
    data = marshal.dumps(event)
    real.write(_descriptor[0], len(data).to_bytes(4, "big") + data)


def record(value: object) -> None:
    """Hand plain data to the caller of `Verifier.run`."""
    emit("record", value)


class Reader:
    """The supervisor's end of the file."""

    def __init__(self, folder: str) -> None:
        self._file = open(os.path.join(folder, "events"), "w+b", buffering=0)  # noqa: SIM115
        self._rest = b""

    def read(self) -> "list[Event]":
        """The events that are new since the last call."""
        data, events, start = memoryview(self._rest + self._file.read()), [], 0
        while (end := start + 4 + int.from_bytes(data[start : start + 4], "big")) <= len(data):
            events.append(marshal.loads(data[start + 4 : end]))
            start = end
        self._rest = bytes(data[start:])
        return events

    def clear(self) -> None:
        self._file.seek(0)
        self._file.truncate()
        self._rest = b""

    def close(self) -> None:
        self._file.close()
