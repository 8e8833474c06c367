"""What is known of the unchanged suite, indexed for the question: which tests could notice this?"""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from functools import cache

from pytest_reqmut.core.model import Arc, CheckedTest, Footprints, Mutant, Note, State
from pytest_reqmut.run.baseline import Baseline
from pytest_reqmut.run.layout import Layout
from pytest_reqmut.worker.effects import is_shared
from pytest_reqmut.worker.findings import Trail
from pytest_reqmut.worker.messages import Row, Setup

_SPARE_MEMORY = 3 << 29
_CHANCE = ("thread", "random")
_PYTHON = re.compile(r"python[\d.]*(\.exe)?\b(?!/)|\.py\b", re.IGNORECASE)


class Suite:
    def __init__(self, baseline: Baseline, layout: Layout) -> None:
        self.baseline, self.layout = baseline, layout
        self.path_of = cache(layout.path_of)
        self.usable = baseline.usable
        sightings = (baseline.forward, *baseline.others)
        self.trails = {index: Trail() for index in self.usable}
        self.outside = Trail()
        self.outside.add(baseline.survey.trail)
        seconds = dict.fromkeys(self.usable, 0.0)
        for sighting in sightings:
            self.outside.add(sighting.outside)
            for index, attempt in sighting.attempts.items():
                if index in seconds and (attempt.state != "failed" or sighting is baseline.forward):
                    self.trails[index].add(sighting.trails[index])
                    fixtures = sighting.fixture_seconds.get(index, 0.0)
                    seconds[index] = max(seconds[index], attempt.seconds + fixtures)
        self.rows = tuple(
            replace(row, seconds=seconds.get(index, 0.0), usable=index in seconds)
            for index, row in enumerate(baseline.survey.rows)
        )
        self.index = {row.id: index for index, row in enumerate(self.rows)}
        self.cost = self._costs()
        self.at_import = {path: _lines(arcs) for path, arcs in self._arcs(self.outside).items()}
        self.once = {self.path_of(name): lines for name, lines in baseline.once.items()}
        self.blind = baseline.blind | self._with(("blind",))
        self.shared = {i for i, t in self.trails.items() if any(is_shared(k) for k, _ in t.effects)}
        self.unfollowed = {i for i, trail in self.trails.items() if trail.is_unfollowed}
        self.chancy = self._with(_CHANCE) | self.unfollowed
        self._index_lines()

    def _costs(self) -> list[float]:
        """Seconds by row. For a test that is called directly, half is coverage's."""
        attempts = self.baseline.forward.attempts
        return [
            (attempts[i].call_seconds / 2 if row.direct else attempts[i].seconds)
            if i in attempts
            else 1.0
            for i, row in enumerate(self.rows)
        ]

    def _arcs(self, trail: Trail) -> dict[str, frozenset[Arc]]:
        found: dict[str, frozenset[Arc]] = {}
        for name, arcs in trail.arcs.items():
            if path := self.path_of(name):
                found[path] = found[path] | arcs if path in found else arcs
        return found

    def _with(self, kinds: Collection[str]) -> set[int]:
        return {i for i, trail in self.trails.items() if any(k in kinds for k, _ in trail.effects)}

    def touched(self, *kinds: str) -> set[str]:
        trails = (self.outside, *self.trails.values())
        return {subject for trail in trails for kind, subject in trail.effects if kind in kinds}

    def _index_lines(self) -> None:
        self.arcs = {index: self._arcs(trail) for index, trail in self.trails.items()}
        self.by_line: dict[str, dict[int, list[int]]] = {}
        self.by_file: dict[str, list[int]] = {}
        self.whole_file: dict[str, set[int]] = {}
        """Tests that read a file, or ran it out of coverage's sight."""
        lines_of = cache(_lines)
        for index, by_path in self.arcs.items():
            for path, arcs in by_path.items():
                self.by_file.setdefault(path, []).append(index)
                by_line = self.by_line.setdefault(path, {})
                for line in lines_of(arcs):
                    by_line.setdefault(line, []).append(index)
            for path in self._unseen(self.trails[index]):
                self.whole_file.setdefault(path, set()).add(index)
        self.unseen_at_import = set(self._unseen(self.outside))
        self.size = {i: sum(map(len, by_path.values())) for i, by_path in self.arcs.items()}

    def _unseen(self, trail: Trail) -> Iterator[str]:
        read = (name for kind, name in trail.effects if kind == "read" and name.endswith(".py"))
        return filter(None, map(self.path_of, (*trail.unmeasured, *read)))

    @property
    def used_files(self) -> set[str]:
        trails = (self.outside, *self.trails.values())
        return {name for trail in trails for name in (*trail.arcs, *trail.unmeasured)}

    def setup(self, base: Setup) -> Setup:
        survey, forward = self.baseline.survey, self.baseline.forward
        return replace(
            base,
            rows=self.rows,
            bad_collectors=frozenset(survey.errors),
            read_as_data=frozenset((*self.whole_file, *self.unseen_at_import)),
            patterns=forward.patterns,
            memory=2 * forward.memory + _SPARE_MEMORY if forward.memory else None,
            start_seconds=survey.seconds,
        )

    def footprints(self, paths: Collection[str]) -> Footprints:
        def only(arcs: dict[str, frozenset[Arc]]) -> dict[str, frozenset[Arc]]:
            return {path: found for path, found in arcs.items() if path in paths}

        by_test = {self.rows[index].id: only(arcs) for index, arcs in self.arcs.items()}
        return Footprints(only(self._arcs(self.outside)), by_test)

    def acts_at_import(self, mutant: Mutant) -> bool:
        lines = self.at_import.get(mutant.path, ())
        unseen = mutant.path in self.unseen_at_import
        return not mutant.reach or unseen or any(line in lines for line in _signs(mutant))

    def running(self, path: str, lines: Iterable[int]) -> set[int]:
        by_line = self.by_line.get(path, {})
        return {index for line in lines for index in by_line.get(line, ())}

    def covering(self, mutant: Mutant) -> set[int]:
        tests = self.running(mutant.path, _signs(mutant))
        if not self.baseline.seen_alone and not self.once.get(mutant.path, set()).isdisjoint(
            mutant.reach
        ):
            files = {self.rows[index].file for index in tests}
            tests.update(self.by_file.get(mutant.path, ()))
            tests.update(index for index in self.usable if self.rows[index].file in files)
        return tests | self.blind | self.whole_file.get(mutant.path, set())

    def checked_tests(self, flaky: Collection[int]) -> tuple[CheckedTest, ...]:
        def state(index: int) -> State:
            if index in self.baseline.failing:
                return "failing"
            if index in self.baseline.flaky or index in flaky:
                return "flaky"
            attempt = self.baseline.forward.attempts.get(index)
            return "skipped" if attempt and attempt.state == "skipped" else "valid"

        return tuple(
            CheckedTest(test.id, state(index), test.path, test.line, test.end_line)
            for index, test in enumerate(self.baseline.survey.descriptions)
        )

    def notes(self) -> Iterator[Note]:
        unseen = tuple(
            self.rows[index].id
            for index, trail in self.trails.items()
            if ("child", "") not in trail.effects
            and any(kind == "spawn" and _PYTHON.search(words) for kind, words in trail.effects)
        )
        if unseen:
            text = (
                "These tests start a Python that does not load pytest-reqmut, so code that runs "
                "only there counts as uncovered; start sys.executable, without -S"
            )
            yield Note("child", text, unseen)


def ids_of(rows: tuple[Row, ...], tests: Iterable[int]) -> tuple[str, ...]:
    return tuple(rows[index].id for index in sorted(tests))


def _signs(mutant: Mutant) -> tuple[int, ...]:
    """A lambda's line runs when the lambda is made, which is not enough for its body to matter."""
    return (-mutant.in_lambda,) if mutant.in_lambda else mutant.reach


def _lines(arcs: frozenset[Arc]) -> frozenset[int]:
    """The negative ones stand for entering the code that starts there."""
    return frozenset(line for arc in arcs for line in arc)
