"""What a run learned of one version, kept for the pull-request gate that has it as merge base."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec

from pytest_reqmut.cache.inputs import Inputs, Usage
from pytest_reqmut.cache.store import Store, digest
from pytest_reqmut.core.model import Arc, Footprints, Result, Verdict
from pytest_reqmut.core.settings import Settings

SNAPSHOTS = ("snapshot", "snapshot-base")
"""Of the work tree, and of the merge base. A merge base may be found in either."""
OF_THE_BASE = SNAPSHOTS[1]

_NO_PART_OF_A_PLAN = {
    *("only", "limit", "jobs", "reports", "gates", "diff", "shard", "cluster", "matrix"),
    *("suggest", "suggest_seconds", "plan", "budget", "audit", "log"),
}


@dataclass(frozen=True)
class Snapshot:
    """A version's plan and coverage, and those of its verdicts that are known."""

    usage: Usage
    plan: Result
    """With the notes on its suite."""
    unloaded: frozenset[str]
    """The files that are in the plan only because they were asked for."""
    footprints: Footprints
    verdicts: Mapping[str, Verdict]
    left_out: frozenset[str] = frozenset()
    """The tests that were not run, and so are in no footprint and no verdict."""
    mutated: frozenset[str] | None = None
    """The files whose mutants the plan holds, if it does not hold all."""

    def covers(self, files: Collection[str], leave_out: frozenset[str]) -> bool:
        """Whether it has the mutants of these files, and has run all tests but `leave_out`."""
        has_mutants = self.mutated is None or self.mutated.issuperset(files)
        return has_mutants and self.left_out <= leave_out

    @property
    def is_steady(self) -> bool:
        """Whether the run had no trouble, which may be the machine's and gone in the next run."""
        is_green = all(test.state in ("valid", "skipped") for test in self.plan.tests)
        return is_green and not any(note.broken for note in self.plan.notes)

    def fits(self, extra_sources: set[str], now: Result) -> bool:
        """Whether it has the files that a new plan would, and its tests skip as those of `now`.

        A new skip may come from the machine, such as a database that is down, not from a change.
        """
        states = {test.id: test.state for test in now.tests}
        is_alike = all(states.get(test.id, test.state) == test.state for test in self.plan.tests)
        return is_alike and self.unloaded <= extra_sources <= self.plan.sources.keys()


@dataclass(frozen=True)
class _Packed:
    """A snapshot whose sets of arcs are stored once each, since many tests run the same code."""

    rest: Snapshot
    arcs: list[frozenset[Arc]]
    by_test: dict[str, dict[str, int]]


class Snapshots:
    """The stored snapshots of one version. `read` holds the files that only this plugin reads."""

    def __init__(
        self, store: Store, inputs: Inputs, settings: Settings, read: Iterable[Path], *more: object
    ) -> None:
        def portable(text: object) -> str:
            return inputs.portable(str(text).replace(str(settings.root), "{root}"))

        self._store, self._inputs = store, inputs
        self._question = digest(
            portable({k: v for k, v in vars(settings).items() if k not in _NO_PART_OF_A_PLAN}),
            [(portable(path), path.read_bytes()) for path in read if path.is_file()],
            *more,
        )

    def _key(self, usage: Usage) -> str:
        return digest(self._question, self._inputs.everything(usage))

    def load(self) -> Snapshot | None:
        for name in reversed(SNAPSHOTS):
            if stored := self._store.load(name, tuple[str, Usage, msgspec.Raw]):
                key, usage, data = stored
                if key == self._key(usage):
                    return _unpack(msgspec.msgpack.decode(data, type=_Packed))
        return None

    def save(self, name: str, snapshot: Snapshot) -> None:
        """Store it, with the verdicts that an earlier run of this version gave."""
        if not (self._store.folder and snapshot.is_steady):
            return
        earlier = self.load()
        verdicts = dict(snapshot.verdicts)
        is_alike = earlier and earlier.plan.tests == snapshot.plan.tests
        if earlier and is_alike and earlier.left_out <= snapshot.left_out:
            verdicts = {**earlier.verdicts, **verdicts}
        verdicts = {id: v for id, v in verdicts.items() if v.status not in ("error", "planned")}
        packed = _pack(replace(snapshot, verdicts=verdicts))
        self._store.save(name, (self._key(snapshot.usage), snapshot.usage, packed))


def _pack(snapshot: Snapshot) -> _Packed:
    numbers: dict[frozenset[Arc], int] = {}
    by_test = {
        test: {path: numbers.setdefault(arcs, len(numbers)) for path, arcs in footprint.items()}
        for test, footprint in snapshot.footprints.by_test.items()
    }
    rest = replace(snapshot, footprints=replace(snapshot.footprints, by_test={}))
    return _Packed(rest, list(numbers), by_test)


def _unpack(packed: _Packed) -> Snapshot:
    by_test = {
        test: {path: packed.arcs[number] for path, number in footprint.items()}
        for test, footprint in packed.by_test.items()
    }
    return replace(packed.rest, footprints=replace(packed.rest.footprints, by_test=by_test))
