"""What a worker is asked to do, and what comes back."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from pytest_reqmut.core.model import Edit, How
from pytest_reqmut.worker.mirror import Mirror

NO_TEST = -1
"""Stands for start-up, collection, the session's end, or a test that only a mutant creates."""

Route = Literal["group", "warm", "swap", "import", "cold", "fresh"]
"""From the fastest to the surest. `docs/architecture.md` describes them."""
SWAPS = ("group", "warm", "swap")
Obstacle = Literal["unswappable", "incomplete", "outside", "port", "refused"]
"""No verdict: the job needs another route, all items, or more rights, or cannot be run."""
TestKey = tuple[str, int]
"""A node ID, and which case of its test function that is."""


class Timeout(NamedTuple):
    """A test's limits, in seconds: each of `cpu` and `wall`, plus `factor` times its usual time."""

    cpu: float
    wall: float
    factor: float

    def scaled(self, scale: float) -> Timeout:
        return Timeout(*(scale * part for part in self))


FIRST_TRY = Timeout(0.2, 1.0, 4.0)
RETRY = Timeout(1.5, 4.0, 10.0)
UNMUTATED = Timeout(30.0, 30.0, 20.0)


class Pause(NamedTuple):
    """A point of a pytest run at which a process stops, to be forked for many jobs."""

    at: Literal["libraries", "import", "collection", "fixtures", "group"]
    path: str = ""
    """The file that is about to be imported. At `import`, its own leading imports have run."""
    edits: tuple[Edit, ...] = ()
    """Those that were on disk while the tests were collected."""
    confined: bool = False
    libraries: tuple[str, ...] = ()
    """Modules that are imported first, since each fork would import them."""
    fixtures: tuple[tuple[TestKey, str], ...] = ()
    """The fixtures that are set up, each with a test that uses it."""
    only: frozenset[str] | None = None
    unrelated: frozenset[str] = frozenset()
    """These two are as in the job that has come this far."""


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
    unrelated: frozenset[str] = frozenset()
    """Test files that are not even imported."""
    pauses: tuple[Pause, ...] = ()
    keep_going: bool = False
    timeout: Timeout = UNMUTATED
    confined: bool = False
    """It ends before it would change a file outside the worker's folder."""
    alone: bool = True
    """No other job runs meanwhile. Otherwise it ends before it would use a port."""
    syncs: bool = True
    """`fsync` waits for the disk."""
    shares_hashes: bool = False
    timed: frozenset[TestKey] = frozenset()
    """Password hashes may come from other jobs, except in these tests."""
    observe: bool = False
    watch_state: bool = False
    hash_seed: int | None = None
    """For the `fresh` route."""
    paths: tuple[str, ...] | None = None
    """These replace the user's selection of tests."""
    call: tuple[str, object] | None = None
    """A module, and what to pass to its `run` after collection."""
    memory: int | None = None
    logs: tuple[str, ...] = ()
    """Files outside that the unchanged suite appends to, so that a mutant may as well."""
    bad_collectors: tuple[str, ...] | None = ()
    """Those that fail without any edit. None is not known yet."""

    @property
    def rights(self) -> tuple[bool, bool, bool, bool, tuple[str, ...]]:
        return self.observe, bool(self.edits), self.confined, self.alone, self.logs


class TestResult(NamedTuple):
    """How one test ended. `skipped` includes expected failures."""

    test: int
    key: TestKey
    state: Literal["passed", "failed", "skipped"]
    how: How
    message: str
    seconds: float

    @property
    def id(self) -> str:
        return self.key[0]


@dataclass
class Outcome:
    """How a job ended."""

    status: Literal["passed", "failed", "timeout", "crashed"] | Obstacle = "passed"
    results: list[TestResult] = field(default_factory=list)
    stopped_at: int = NO_TEST
    """The test that timed out or crashed."""
    collected: bool = False
    events: list[tuple[Any, ...]] = field(default_factory=list)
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

    def values(self, kind: str) -> list[Any]:
        return [event[1] for event in self.events if event[0] == kind]


class TestIndex:
    """Numbers the tests. If a mutant or the clock changes a case's ID, its place counts."""

    def __init__(self, keys: Sequence[TestKey] = ()) -> None:
        self.keys = tuple(keys)
        self._exact = {key: number for number, key in enumerate(keys)}
        self._by_id = {name: number for number, (name, _) in enumerate(keys)}
        self._by_place = {(_function(n), case): number for number, (n, case) in enumerate(keys)}

    def find(self, key: TestKey) -> int:
        name, case = key
        if name in self._by_id:
            return self._exact.get(key, self._by_id[name])
        return self._by_place.get((_function(name), case), NO_TEST)


def keys_of(ids: Iterable[str]) -> list[TestKey]:
    cases: dict[str, int] = {}
    keys = []
    for name in ids:
        function = _function(name)
        cases[function] = cases.get(function, -1) + 1
        keys.append((name, cases[function]))
    return keys


def _function(test_id: str) -> str:
    path, _, name = test_id.partition("::")
    return f"{path}::{name.partition('[')[0]}"
