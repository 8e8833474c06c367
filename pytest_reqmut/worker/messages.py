"""What a worker is asked to do, and what comes back."""

from __future__ import annotations

import signal
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, TypeVar

from pytest_reqmut.core.model import Edit, How
from pytest_reqmut.core.node_ids import without_parameters
from pytest_reqmut.worker.events import Blocked, Effect, EffectKind, Event, TestKey
from pytest_reqmut.worker.guard.rights import Rights
from pytest_reqmut.worker.mirror import Mirror

E = TypeVar("E", bound=Event)

NO_TEST = -1
"""Stands for start-up, collection, the session's end, or a test that only a mutant creates."""

WIND_DOWN_SIGNAL = getattr(signal, "SIGXCPU", None)
"""Asks a job to tear down its fixtures and end. Windows has no such signal."""

WIND_DOWN_SECONDS = 0.25
"""The time between two such signals."""

Route = Literal["swap", "import", "cold", "fresh"]
"""From the fastest to the surest. `docs/architecture.md` describes them."""
Ending = Literal["passed", "failed", "timeout", "crashed", "blocked", "unswappable", "incomplete"]
"""`blocked`: the guard stopped the job. With the last two, it could not be run as it was asked."""


class Timeout(NamedTuple):
    """A test's limits, in seconds: each of `cpu` and `wall`, plus `factor` times its usual time."""

    cpu: float
    wall: float
    factor: float
    lets_sleep: bool = False
    """Past `wall`, a test that only sleeps gets more time."""

    def scaled(self, scale: float) -> Timeout:
        return Timeout(scale * self.cpu, scale * self.wall, scale * self.factor, self.lets_sleep)


FIRST_TRY = Timeout(0.2, 1.0, 4.0)
RETRY = Timeout(1.5, 4.0, 10.0, lets_sleep=True)
UNMUTATED = Timeout(30.0, 30.0, 20.0)


class Pause(NamedTuple):
    """A point of a pytest run at which a process stops, to be forked for many jobs."""

    at: Literal["libraries", "import", "collection", "test"]
    path: str = ""
    """The file that is about to be imported. At `import`, its own leading imports have run."""
    edits: tuple[Edit, ...] = ()
    """Those that were on disk while the tests were collected."""
    libraries: tuple[str, ...] = ()
    """Modules that are imported first, since each fork would import them."""
    only: frozenset[str] | None = None
    """The IDs of the only items that pytest has made."""
    test: int = NO_TEST
    """On the trunk, the test that is under way. Those before it have run."""
    fixture: str = ""
    """The last wide fixture that is set up for that test. With none, the test has not begun."""
    skip: tuple[TestKey, ...] = ()
    """The tests that the trunk leaves out."""

    def leads_to(self, later: Pause) -> bool:
        """Tell whether a trunk that is paused here reaches the other pause by running on."""
        return self.at == later.at == "test" and self.skip == later.skip and self.test < later.test


@dataclass(frozen=True)
class Job:
    """One pytest run, or a part of one."""

    route: Route
    edits: tuple[Edit, ...] = ()
    texts: Mapping[str, str] = field(default_factory=dict)
    """For a swap, the files without their edits."""
    tests: tuple[TestKey, ...] | None = None
    """In this order. None is all that pytest collects but `skip`, up to the exit status."""
    skip: tuple[TestKey, ...] = ()
    only: frozenset[str] | None = None
    """Pytest makes items of just these IDs."""
    pauses: tuple[Pause, ...] = ()
    keep_going: bool = False
    timeout: Timeout = UNMUTATED
    rights: Rights = field(default_factory=Rights)
    memory: int | None = None
    grace: float = 30.0
    """If the job is cut short, the seconds that a set-up or teardown may take to end by itself."""
    xdist_name: str = ""
    """The worker goes by this name, as one of pytest-xdist's does."""
    watch_state: bool = False
    explains: bool = True
    """The outcome keeps what is harmless of the messages. Otherwise it has none."""
    hash_seed: int | None = None
    """For the `fresh` route."""
    paths: tuple[str, ...] | None = None
    """These replace the user's selection of tests."""
    call: tuple[str, object] | None = None
    """A module, and what to pass to its `run` after collection."""
    bad_collectors: tuple[str, ...] | None = ()
    """Those that fail without any edit. None is not known yet."""


class RunOn(NamedTuple):
    """Tells a paused trunk to go on to this job's pause, with no fork."""

    job: Job


class Started(NamedTuple):
    """A worker's message: this process now runs."""

    pid: int


class Paused(NamedTuple):
    """A worker's message: the running process waits for jobs."""

    obstacle: str = ""
    """Why a fork would not be a true copy of it."""


class Ended(NamedTuple):
    """A worker's message: this process has ended."""

    pid: int
    status: int


class TestResult(NamedTuple):
    """How one test ended, with its number. See `events.TestEnded`."""

    test: int
    key: TestKey
    state: Literal["passed", "failed", "skipped"]
    how: How
    message: str
    raised_in: str
    seconds: float

    @property
    def id(self) -> str:
        return self.key[0]


@dataclass
class Outcome:
    """How a job ended."""

    status: Ending = "passed"
    results: list[TestResult] = field(default_factory=list)
    stopped_at: int = NO_TEST
    """The test that timed out, crashed or was blocked."""
    collected: bool = False
    events: list[Event] = field(default_factory=list)
    """All but `TestEnded`, which is in `results`."""
    changed: list[str] = field(default_factory=list)
    """The files that it changed in the copy, which were put back."""
    detail: str = ""
    wall: float = 0.0
    mirror: Mirror = field(init=False)
    """Of the worker that ran it; events name files in its folder."""

    @property
    def failures(self) -> list[TestResult]:
        return [result for result in self.results if result.state == "failed"]

    @property
    def fails_at_end(self) -> bool:
        """All tests pass, and yet pytest's exit status is an error."""
        return self.status == "failed" and self.collected and not self.failures

    @property
    def culprit(self) -> int:
        """The first test that did not pass."""
        return next((failure.test for failure in self.failures), self.stopped_at)

    @property
    def seconds(self) -> float:
        return sum(result.seconds for result in self.results)

    @property
    def blocked(self) -> Blocked:
        """The first action that the guard refused."""
        return self.all(Blocked)[0]

    def all(self, kind: type[E]) -> list[E]:
        """Return the events of one kind."""
        return [event for event in self.events if isinstance(event, kind)]

    def subjects(self, *kinds: EffectKind) -> list[str]:
        """Return the subjects of the effects of these kinds."""
        return [effect.subject for effect in self.all(Effect) if effect.kind in kinds]


class TestIndex:
    """Numbers the tests. If a mutant or the clock changes a case's ID, its place counts."""

    def __init__(self, keys: Sequence[TestKey] = ()) -> None:
        self.keys = tuple(keys)
        self._exact = {key: number for number, key in enumerate(keys)}
        self._by_id = {name: number for number, (name, _) in enumerate(keys)}
        self._by_place = {
            (without_parameters(n), case): number for number, (n, case) in enumerate(keys)
        }

    def find(self, key: TestKey) -> int:
        name, case = key
        if name in self._by_id:
            return self._exact.get(key, self._by_id[name])
        return self._by_place.get((without_parameters(name), case), NO_TEST)


def fixture_name(fixturedef: Any) -> str:
    """Tell a fixture from others of its name, by where it is defined."""
    return f"{fixturedef.argname} {fixturedef.baseid}"


def keys_of(ids: Iterable[str]) -> list[TestKey]:
    cases: dict[str, int] = {}
    keys = []
    for name in ids:
        function = without_parameters(name)
        cases[function] = cases.get(function, -1) + 1
        keys.append((name, cases[function]))
    return keys
