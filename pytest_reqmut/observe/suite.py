"""What is known of the unchanged suite. Tests go by their number in the collection."""

from __future__ import annotations

import pickle
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from functools import cache

from pytest_reqmut.core.description import Description, Marker
from pytest_reqmut.core.model import Arc, CheckedTest, Footprints, Note, State
from pytest_reqmut.observe.activity import Activities, Activity
from pytest_reqmut.observe.baseline import ObservedRun
from pytest_reqmut.observe.hashing import hashing_note
from pytest_reqmut.observe.project import Project
from pytest_reqmut.worker.events import (
    Collected,
    CollectionFailed,
    Described,
    Effect,
    EffectKind,
    FileSkipped,
    LintersDropped,
    Measured,
    Reached,
    StateChanged,
    Warned,
)
from pytest_reqmut.worker.messages import Outcome, TestIndex

_SPARE_MEMORY = 3 << 29


class Suite:
    """The baseline, indexed for the question: which tests could notice this?"""

    def __init__(self, baseline: ObservedRun, project: Project) -> None:
        outcome, seen = baseline.outcome, Activities(baseline.outcome)
        self.baseline, self.project, self.folder = baseline, project, outcome.mirror.folder
        self.path_of = cache(outcome.mirror.project_path)
        self.index = TestIndex(outcome.all(Collected)[0].keys)
        keys = self.index.keys
        self.ids = [name for name, _ in keys]
        self.numbers = {name: number for number, name in enumerate(self.ids)}
        self.outside, self.fixtures, self.at_exit = seen.outside, seen.fixtures, seen.at_exit
        self.activity = [seen.tests.get(key, Activity()) for key in keys]
        described, self.deselected = pickle.loads(outcome.all(Described)[0].pickled)
        self.descriptions = list(map(_with_properties, described, self.activity))
        self._read_whole_run(outcome)
        outcome.events.clear()

        self.states: list[State] = ["valid"] * len(keys)
        self.seconds = [0.0] * len(keys)
        """Without its wide fixtures."""
        for result in outcome.results:
            test = self.index.find(result.key)
            self.seconds[test] = max(result.seconds - self.activity[test].seconds, 0.0)
            self.states[test] = "skipped" if result.state == "skipped" else "valid"
        for key, state in baseline.states.items():
            self.states[self.index.find(key)] = state
        self.start_seconds = max(outcome.wall - outcome.seconds, 0.0)
        """The time outside the tests, under coverage and with no compiled files."""
        self.usual_start = min(self.start_seconds, baseline.plain_start)
        """A guess at that time in a later job."""
        self.usable = [n for n, state in enumerate(self.states) if state in ("valid", "skipped")]
        self.usable = [test for test in self.usable if self.ids[test] not in baseline.left_out]
        self.untraceable = self.having("blind") | set(map(self.index.find, baseline.untraceable))
        self._index_lines()

    def _read_whole_run(self, outcome: Outcome) -> None:
        """Keep the facts that belong to no single test."""
        self.bad_collectors = tuple(event.name for event in outcome.all(CollectionFailed))
        self.changing_variables = {
            name for each in outcome.all(StateChanged) for name in each.names
        }
        self._linters = tuple(name for each in outcome.all(LintersDropped) for name in each.plugins)
        self._skipped_files = tuple(event.name for event in outcome.all(FileSkipped))
        self.warnings = set(outcome.all(Warned))
        self.environment = set(outcome.subjects("variable"))
        """The variables that were read. It holds "*" if they were all copied or listed."""
        self.preloaded = set(outcome.subjects("preloaded"))
        loaded = filter(None, map(self.path_of, outcome.subjects("runs")))
        self.load_order = {path: place for place, path in enumerate(dict.fromkeys(loaded))}
        first_uses: dict[str, str] = {}
        for effect in outcome.all(Effect):
            if effect.kind in ("read", "change", "replace"):
                first_uses.setdefault(effect.subject, effect.kind)
        self.overwritten = self.paths(n for n, kind in first_uses.items() if kind == "replace")
        """The project's files that the tests make anew or remove before they read them."""
        reached = outcome.all(Reached)
        self.servers = {each.address for each in reached if not each.database}
        """The addresses of the servers that the tests use, and did not start themselves."""
        self.created_databases = {each.database for each in reached if each.creates}
        measured = next(iter(outcome.all(Measured)), Measured([], 0, {}))
        self.libraries = tuple(measured.libraries)
        """The modules from outside the project that were loaded."""
        self.memory = 2 * measured.memory + _SPARE_MEMORY if measured.memory else None
        """The most that a job may take, in bytes."""
        self._hashing = measured.hashing

    def having(self, *effects: EffectKind) -> set[int]:
        """Return the tests that have any of these effects."""
        return {test for test in self.usable if self.activity[test].has(*effects)}

    def touched(self, *effects: EffectKind) -> set[str]:
        """Return the subjects of these effects, in the whole run."""
        everything = (self.outside, *self.activity)
        return {s for each in everything for kind in effects for s in each.effects.get(kind, ())}

    def fixture_seconds(self, test: int) -> float:
        used = self.fixtures.keys() & self.activity[test].fixtures
        return sum(self.fixtures[name].seconds for name in used)

    def paths(self, names: Iterable[str]) -> set[str]:
        """The project's files among these names from the observing worker."""
        return set(filter(None, map(self.path_of, names)))

    def _index_lines(self) -> None:
        self._by_line: dict[str, dict[int, list[int]]] = {}
        self.by_file: dict[str, set[int]] = {}
        self.readers: dict[str, set[int]] = {}
        """Tests that read a file as text, or ran it out of coverage's sight."""
        lines = cache(lines_of)
        for test in self.usable:
            for path, arcs in self.activity[test].arcs.items():
                self.by_file.setdefault(path, set()).add(test)
                by_line = self._by_line.setdefault(path, {})
                for line in lines(arcs):
                    by_line.setdefault(line, []).append(test)
            for path in self._unseen(self.activity[test]):
                self.readers.setdefault(path, set()).add(test)
        self.at_import = {path: lines(arcs) for path, arcs in self.outside.arcs.items()}
        self.read_at_import = self._unseen(self.outside) | self.paths(self.preloaded)
        self.size = [sum(map(len, each.arcs.values())) for each in self.activity]
        """How much code each test runs."""
        ran = self.touched("runs") | self.preloaded
        self.used = self.paths(ran)
        """The project's files that ran."""
        elsewhere = (name for name in ran if not name.startswith(self.folder))
        self.uncopied = set(filter(None, map(self.project.path_of, elsewhere)))
        """Those that ran from their originals, where no mutant is."""

    def _unseen(self, activity: Activity) -> set[str]:
        return self.paths((*activity.effects.get("read", ()), *activity.unseen))

    def running(self, path: str, lines: Iterable[int]) -> set[int]:
        by_line = self._by_line.get(path, {})
        return {test for line in lines for test in by_line.get(line, ())}

    def seen_using(self, path: str, lines: Collection[int]) -> set[str]:
        """Name the tests that run these lines of a file or, with no lines, that read it."""
        tests = self.running(path, lines) if lines else self.readers.get(path, ())
        return {self.ids[test] for test in tests}

    def footprints(self, paths: Collection[str]) -> Footprints:
        def only(activity: Activity) -> dict[str, frozenset[Arc]]:
            return {path: arcs for path, arcs in activity.arcs.items() if path in paths}

        by_test = {self.ids[test]: only(self.activity[test]) for test in self.usable}
        return Footprints(only(self.outside), by_test)

    def checked_tests(self) -> tuple[CheckedTest, ...]:
        return tuple(
            CheckedTest(test.id, state, test.path, test.line, test.end_line)
            for test, state in zip(self.descriptions, self.states, strict=True)
        )

    def _true_error(self, name: str) -> str:
        """Tell why a test or file works only in the user's own process."""
        effects = self.activity[self.numbers[name]].effects if name in self.numbers else {}
        if "setuid" in effects.get("spawn", ()):
            return "it starts a setuid program, to which Linux gives no rights in a watched process"
        return self.baseline.errors[name]

    def notes(self) -> Iterator[Note]:
        baseline, errors = self.baseline, self.baseline.errors
        if baseline.slower_because:
            text = "Each mutant got a new interpreter, which is slow, because in a forked process"
            yield Note("fallback", text, (baseline.slower_because,))
        if errors:
            text = "Left out, because they work in your pytest run but not in a worker's copy"
            items = tuple(f"{name}: {self._true_error(name)}" for name in errors)
            yield Note("worker", text, items, broken=not errors.keys() <= self.numbers.keys())
        for state, text in (("failing", "fail"), ("flaky", "are flaky")):
            pairs = zip(self.ids, self.states, strict=True)
            if names := [name for name, s in pairs if s == state and name not in errors]:
                yield Note(state, f"Left out, because they {text} without any mutant", tuple(names))
        if self._skipped_files:
            yield Note(
                "skipped",
                "These files skip themselves, so none of their tests ran",
                self._skipped_files,
            )
        if self._linters:
            text = (
                "Left out, because they check the source's text and not what it does: the items of"
            )
            yield Note("linters", text, self._linters)
        yield from hashing_note(self._hashing, baseline.outcome.seconds)
        unfollowed = [
            self.ids[test]
            for test in sorted(self.having("spawn"))
            if "python" in self.activity[test].effects["spawn"]
            and not self.activity[test].has_child
        ]
        if unfollowed:
            text = (
                "These tests start a Python that does not load pytest-reqmut, so its coverage is "
                "missing; start sys.executable, without -S, or name its code with --reqmut-source"
            )
            yield Note("child", text, tuple(unfollowed))


def _with_properties(test: Description, activity: Activity) -> Description:
    recorded = [Marker("record_property", (pair,)) for pair in activity.properties]
    return replace(test, markers=(*test.markers, *recorded)) if recorded else test


def lines_of(arcs: frozenset[Arc]) -> frozenset[int]:
    """Return the lines in these arcs. A negative one stands for entering the code there."""
    return frozenset(line for arc in arcs for line in arc)
