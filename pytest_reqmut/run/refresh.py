"""Brings the last run's baseline up to date, by watching only the tests that an edit concerns.

That is enough while those tests, before and after the edit, neither leave nor use any state.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, replace
from functools import cache
from typing import NoReturn

from pytest_reqmut.core.model import Arc
from pytest_reqmut.run.baseline import Baseline, Observation
from pytest_reqmut.run.edits import Version, called, edited_units, named_tests
from pytest_reqmut.run.outline import Outlines
from pytest_reqmut.run.state import Stateful
from pytest_reqmut.worker.findings import Sighting, Trail

_HARMLESS = ("read", "list", "private")


@dataclass(frozen=True)
class Earlier:
    baseline: Baseline
    version: Version
    paths: Collection[str]
    """The files that have changed since."""


class _Unfit(Exception):
    """The whole suite must be watched."""


class Refresh:
    def __init__(
        self, earlier: Earlier, outlines: Outlines, path_of: Callable[[str], str | None]
    ) -> None:
        self.earlier, self.old, self.path_of = earlier, earlier.baseline, path_of
        self.before, self.now = Outlines(earlier.version.outlines), outlines
        self._moved_arcs = cache(self._move_arcs)
        self._shifts: dict[str, dict[str, int]] = {}
        """By changed file, how far each unit moved whose text is the same."""
        for path in earlier.paths:
            starts = {(unit.name, unit.text): unit.first for unit in self.before.units(path)}
            same = (unit for unit in outlines.units(path) if (unit.name, unit.text) in starts)
            self._shifts[path] = {u.name: u.first - starts[u.name, u.text] for u in same}

    def run(self, observation: Observation) -> Baseline | None:
        try:
            return self._run(observation)
        except _Unfit:
            return None

    def _run(self, observation: Observation) -> Baseline:
        old, new, old_ids = self.old, observation.result, self.earlier.version.ids
        _require(old.route == new.route == "collected" and old.survey.errors == new.survey.errors)
        _require(bool(old.others) and not (old.flaky or old.ordered or old.blind))
        ids = tuple(row.id for row in new.survey.rows)
        edited = edited_units(
            self.earlier.version,
            replace(
                self.earlier.version,
                outlines=self.now.by_path,
                ids=ids,
                at_import=called(self._lines(new.survey.trail), self.now),
            ),
            self.earlier.paths,
        )
        if edited is None:
            raise _Unfit
        named, index = named_tests(edited, old), {name: n for n, name in enumerate(ids)}
        kept = {
            was: index[name]
            for was, name in enumerate(old_ids)
            if name in index and was not in named and self._stands(was)
        }
        _require(self._keep_to_themselves(set(range(len(old_ids))) - set(kept), old, self.before))
        failing = {kept[was] for was in old.failing if was in kept}
        _require({ids[test] for test in failing} == observation.first.failed)
        stale = sorted(set(range(len(ids))) - set(kept.values()))
        forward, backward = observation.glance(stale) or _unfit()
        _require(not forward.changed_names)
        new = replace(
            new,
            forward=self._merged(old.forward, kept, forward),
            others=[
                self._merged(old.others[0], kept, backward),
                *(self._merged(alone, kept, Sighting()) for alone in old.others[1:]),
            ],
            failing=failing,
            once={name: self._move_lines(name, lines) for name, lines in old.once.items()},
            seen_alone=old.seen_alone,
        )
        _require(self._keep_to_themselves(stale, new, self.now))
        return new

    def _lines(self, trail: Trail) -> dict[str, set[int]]:
        paths = ((self.path_of(name), arcs) for name, arcs in trail.arcs.items())
        return {path: {line for arc in arcs for line in arc} for path, arcs in paths if path}

    def _stands(self, test: int) -> bool:
        """Is all that it ran unchanged, as far as can be seen?"""
        trails = [s.trails[test] for s in (self.old.forward, *self.old.others) if test in s.trails]
        return bool(trails) and all(
            self._moved(trail) and not (self.earlier.paths and trail.is_unfollowed)
            for trail in trails
        )

    def _keep_to_themselves(
        self, tests: Collection[int], baseline: Baseline, outlines: Outlines
    ) -> bool:
        stateful, sightings = Stateful(baseline, outlines, self.path_of), baseline.others
        trails = [
            s.trails[t] for s in (baseline.forward, *sightings) for t in tests if t in s.trails
        ]
        return baseline.forward.meddlers.isdisjoint(tests) and all(
            all(kind in _HARMLESS for kind, _ in trail.effects)
            and not trail.unmeasured
            and all(stateful.is_absent(self.path_of(n), arcs) for n, arcs in trail.arcs.items())
            for trail in trails
        )

    def _merged(self, old: Sighting, kept: dict[int, int], new: Sighting) -> Sighting:
        trails = {
            kept[t]: self._moved(trail) or _unfit() for t, trail in old.trails.items() if t in kept
        }
        seconds = {kept[test]: value for test, value in old.fixture_seconds.items() if test in kept}
        return Sighting(
            attempts={kept[t]: a for t, a in old.attempts.items() if t in kept} | new.attempts,
            trails=trails | new.trails,
            outside=self._moved(old.outside) or _unfit(),
            fixture_seconds=seconds | new.fixture_seconds,
            meddlers={kept[test] for test in old.meddlers if test in kept} | new.meddlers,
            changed_names=old.changed_names,
            opaque_names=old.opaque_names | new.opaque_names,
            environment=old.environment | new.environment,
            libraries=old.libraries | new.libraries,
            patterns=tuple(dict.fromkeys((*old.patterns, *new.patterns))),
            memory=max(old.memory, new.memory),
        )

    def _moved(self, trail: Trail) -> Trail | None:
        """With today's line numbers, or None if it runs an edited line."""
        try:
            arcs = {name: self._moved_arcs(name, arcs) for name, arcs in trail.arcs.items()}
        except _Unfit:
            return None
        return Trail(arcs, trail.effects, trail.unmeasured)

    def _move_arcs(self, name: str, arcs: frozenset[Arc]) -> frozenset[Arc]:
        if self.path_of(name) not in self._shifts:
            return arcs
        return frozenset((self._move(name, start), self._move(name, end)) for start, end in arcs)

    def _move_lines(self, name: str, lines: Iterable[int]) -> set[int]:
        return {self._move(name, line) for line in lines}

    def _move(self, name: str, line: int) -> int:
        """Negative lines stand for entering and leaving the code that starts there."""
        path = self.path_of(name) or ""
        if path not in self._shifts:
            return line
        unit = self.before.unit_at(path, abs(line))
        _require(
            unit.name in self._shifts[path] and bool(unit.text) and line != -1
        )  # -1: an import
        shift = self._shifts[path][unit.name]
        return line + shift if line > 0 else line - shift


def _require(condition: bool) -> None:
    if not condition:
        raise _Unfit


def _unfit() -> NoReturn:
    raise _Unfit
