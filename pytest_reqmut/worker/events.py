"""What a job's processes tell the supervisor: events, appended to one file as they happen.

A file loses nothing when a process crashes, and child processes can write to it too.
"""

import marshal
import os
from typing import Any, Literal, NamedTuple, get_args

from pytest_reqmut.worker.real import real

TestKey = tuple[str, int]
"""A node ID, and which case of its test function that is."""
EffectKind = Literal[
    "runs",  # a file's code starts to run
    "preloaded",  # a file was imported before pytest started
    "read",
    "list",
    "change",  # a file in the worker's folder
    "replace",  # the same, without regard to what the file held
    "write",  # a file outside the worker's folder
    "append",
    "database",  # an SQLite database is opened
    "port",  # a fixed port is bound
    "host",  # a host's name is looked up
    "spawn",  # the subject is "python", "setuid" or "program"
    "command",  # the subject is a digest of a program's command line
    "thread",
    "random",
    "variable",  # an environment variable is read; "*" stands for a copy of them all
    "state",  # a fixture's value can hold state
    "blind",  # code runs out of coverage's sight
]
Harm = Literal["alone", "server", "database", "file", "program", "signal"]


class Collected(NamedTuple):
    """Collection has ended. Only an observed run lists the tests."""

    keys: list[TestKey]


class CollectionFailed(NamedTuple):
    """A file could not be collected."""

    name: str
    message: str


class FileSkipped(NamedTuple):
    """A whole test file skipped itself."""

    name: str


class LintersDropped(NamedTuple):
    """These plugins' items check the source's text, and were left out."""

    plugins: list[str]


class TestStarted(NamedTuple):
    key: TestKey


class TestEnded(NamedTuple):
    """A test has ended.

    `skipped` includes expected failures. `raised_in` is the project file in which it failed.
    """

    key: TestKey
    state: Literal["passed", "failed", "skipped"]
    how: Literal["assertion", "exception", "crash"]
    message: str
    raised_in: str
    seconds: float


class Finished(NamedTuple):
    """The loop over the tests came to its end."""


class Unable(NamedTuple):
    """The job cannot be run as it was asked: it needs another route, or all of pytest's items."""

    why: Literal["unswappable", "incomplete"]


class Blocked(NamedTuple):
    """The guard refused an action. `alone` means that it is allowed while no other job runs."""

    harm: Harm
    subject: str
    database: str = ""


class Effect(NamedTuple):
    """Code touched something outside its own variables."""

    kind: EffectKind
    subject: str = ""
    pid: int = 0


class Reached(NamedTuple):
    """Code used a server, or a database on it."""

    address: str
    database: str = ""
    creates: bool = False


class BackedUp(NamedTuple):
    """A path outside the worker's folder is about to change. With no backup, it is new."""

    path: str
    backup: str


class Patched(NamedTuple):
    """A patch of the runtime was applied."""

    name: str


class Warned(NamedTuple):
    """A test gave a warning. Its text may hold a secret, so only a digest is told."""

    digest: int


class StateChanged(NamedTuple):
    """These variables differ from what they were before the first test."""

    names: list[str]


class Entered(NamedTuple):
    """A function of the project ran."""

    file: str
    function: str


class Recorded(NamedTuple):
    """Plain data for the caller of `Verifier.run`."""

    value: Any


class Returned(NamedTuple):
    """The result of a job's `call`."""

    pickled: bytes


class ScopeOpened(NamedTuple):
    """A test or a wide fixture has begun. In an observed run, what follows is its doing."""

    fixture: str = ""


class ScopeClosed(NamedTuple):
    """The innermost scope has ended. The fields are set only for a fixture's set-up."""

    seconds: float = 0.0
    fixture: str = ""


class Covered(NamedTuple):
    """These arcs ran in one process, by file."""

    arcs: dict[str, tuple[tuple[int, int], ...]]
    pid: int


class ChildStarted(NamedTuple):
    """A child Python has begun to measure coverage."""

    pid: int


class ChildEnded(NamedTuple):
    """A child Python has reported all its coverage."""

    pid: int


class FixturesUsed(NamedTuple):
    """The running test's wide fixtures: those of a class, a module, a package or the session."""

    names: list[str]


class PropertiesRecorded(NamedTuple):
    """What the running test gave to `record_property`."""

    pairs: list[tuple[str, str]]


class Described(NamedTuple):
    """The descriptions of the selected tests, and of the deselected ones."""

    pickled: bytes


class Measured(NamedTuple):
    """Figures of a whole observed run."""

    libraries: list[str]
    """The modules from outside the project that were loaded, in order."""
    memory: int
    """The bytes that the process may have needed at its peak, or 0 if that is not known."""
    hashing: dict[str, float]
    """Seconds spent on password hashes, by the package that asked for them."""


Event = (
    Collected
    | CollectionFailed
    | FileSkipped
    | LintersDropped
    | TestStarted
    | TestEnded
    | Finished
    | Unable
    | Blocked
    | Effect
    | Reached
    | BackedUp
    | Patched
    | Warned
    | StateChanged
    | Entered
    | Recorded
    | Returned
    | ScopeOpened
    | ScopeClosed
    | Covered
    | ChildStarted
    | ChildEnded
    | FixturesUsed
    | PropertiesRecorded
    | Described
    | Measured
)

FILE = "events"
_KINDS = {kind.__name__: kind for kind in get_args(Event)}
_APPEND = os.O_WRONLY | os.O_APPEND | getattr(os, "O_BINARY", 0)
_descriptor: list[int] = []


def connect(folder: str) -> None:
    """Send this process's events to the worker that owns the folder."""
    _descriptor[:] = [real.open(os.path.join(folder, FILE), _APPEND)]


def emit(event: Event) -> None:
    data = marshal.dumps((type(event).__name__, tuple(event)))
    real.write(_descriptor[0], len(data).to_bytes(4, "big") + data)


def record(value: object) -> None:
    """Hand plain data to the caller of `Verifier.run`."""
    emit(Recorded(value))


def decode(data: bytes) -> tuple[list[Event], bytes]:
    """Return the whole events in these bytes, and the start of one that is still being written."""
    view, found, start = memoryview(data), [], 0
    while (end := start + 4 + int.from_bytes(view[start : start + 4], "big")) <= len(view):
        name, fields = marshal.loads(view[start + 4 : end])
        found.append(_KINDS[name](*fields))
        start = end
    return found, data[start:]


class Reader:
    """The supervisor's end of the file."""

    def __init__(self, folder: str) -> None:
        self.path = os.path.join(folder, FILE)
        self._file = open(self.path, "w+b", buffering=0)  # noqa: SIM115
        self._rest = b""

    def read(self) -> list[Event]:
        """Return the events that are new since the last call."""
        found, self._rest = decode(self._rest + self._file.read())
        return found

    def clear(self) -> None:
        self._file.seek(0)
        self._file.truncate()
        self._rest = b""

    def close(self) -> None:
        self._file.close()
