"""Turns a question into a job: the fastest route that is open, and the rights that it needs."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from pytest_reqmut.core.model import Edit, Note
from pytest_reqmut.core.outline import Outline
from pytest_reqmut.core.sources import read_source
from pytest_reqmut.observe.suite import Suite, lines_of
from pytest_reqmut.worker.messages import NO_TEST, Job, Outcome, Pause, Route, TestKey
from pytest_reqmut.worker.pool import Pool
from pytest_reqmut.worker.supervisor import CannotPause

_MOST_UNFORKABLE = 3
_COSTLY_SECONDS = 0.05
_COLLECTION = Pause("collection")


class Jobs:
    """Runs jobs. Its sets of tests start from what was observed, and grow as controls fail."""

    def __init__(self, suite: Suite, pool: Pool) -> None:
        self.suite, self.pool = suite, pool
        pool.index, pool.usual = suite.index, self._usual
        self.unconfined = suite.having("write")
        """Tests that change files outside the project. NO_TEST stands for all."""
        self.serial = suite.having("write", "socket")
        self.unconfined.update([NO_TEST] * suite.outside.has("write"))
        self.serial.update([NO_TEST] * suite.outside.has("write", "socket"))
        self.unforkable: set[int] = set()
        self._refused: dict[Pause, str] = {}
        self._restored: set[str] = set()
        self._logs = tuple(sorted(suite.touched("append")))
        self._text = cache(lambda path: read_source(Path(suite.project.root, path)).text)
        self._outline = cache(lambda path: Outline(self._text(path)))
        self.warms_up = True
        """Libraries and costly fixtures are made ready before a pause, until that does harm."""
        self._fixture_lines: defaultdict[str, set[int]] = defaultdict(set)
        self._fixtures = self._find_costly_fixtures()

    def _usual(self, test: int) -> float:
        suite = self.suite
        if test == NO_TEST:
            return suite.start_seconds
        return suite.seconds[test] + suite.fixture_seconds(test)

    def run(
        self,
        route: Route,
        path: str,
        edits: Sequence[Edit],
        tests: Sequence[int] | None,
        /,
        warms_up: bool = True,
        **options: Any,
    ) -> Outcome:
        """`path` is the file whose import may be paused. No `tests` means the whole session."""
        suite, keys = self.suite, self.suite.index.keys
        left_out = () if tests is not None else set(range(len(keys))).difference(suite.usable)
        job = Job(
            route,
            tuple(edits),
            tests=None if tests is None else tuple(keys[test] for test in tests),
            skip=tuple(keys[test] for test in left_out),
            confined=not _any_of(self.unconfined, tests),
            alone=_any_of(self.serial, tests) or self.pool.size == 1,
            memory=suite.memory,
            logs=self._logs,
            bad_collectors=suite.bad_collectors,
        )
        job = replace(job, **options)
        while True:
            try:
                outcome = self.pool.run(self._routed(job, path, tests, warms_up and self.warms_up))
            except CannotPause as error:
                if error.pause.libraries and error.pause.at == "collection":
                    self.warms_up = False
                self._refused[error.pause._replace(confined=False)] = error.reason
                continue
            if outcome.status not in ("outside", "port"):
                self._restored.update(outcome.values("saved"))
                return outcome
            job = replace(job, alone=True, confined=job.confined and outcome.status == "port")

    def open_route(self, route: Route, tests: Sequence[int] | None) -> Route:
        if "fresh" in (route, self.suite.baseline.route):
            return "fresh"
        unforkable = _any_of(self.unforkable, tests) or len(self.unforkable) >= _MOST_UNFORKABLE
        if tests is None or unforkable:
            return "cold"
        return "import" if route in ("warm", "swap") and _COLLECTION in self._refused else route

    def warmed(self, route: Route, edits: Sequence[Edit]) -> Route:
        """Costly session fixtures are set up once for all swaps in functions they don't run."""
        if route != "swap" or not self._fixtures:
            return route
        for edit in edits:
            function = self._outline(edit.path).function_at(edit.start)
            lines = range(function.first, function.last + 1) if function else range(edit.end + 2)
            if not self._fixture_lines[edit.path].isdisjoint(lines):
                return route
        return "warm"

    def _routed(self, job: Job, path: str, tests: Sequence[int] | None, warms_up: bool) -> Job:
        route, suite = self.open_route(job.route, tests), self.suite
        pauses: list[Pause] = []
        libraries = suite.libraries if warms_up else ()
        if route in ("warm", "swap"):
            pauses.append(Pause("collection", libraries=libraries))
            if route == "warm" and warms_up:
                pauses.append(Pause("fixtures", fixtures=self._fixtures))
            texts = {edit.path: self._text(edit.path) for edit in job.edits}
            route, job = "swap", replace(job, texts=texts)
        elif route == "import":
            only_there = all(edit.path == path for edit in job.edits)
            if only_there and path in suite.at_import and path not in suite.read_at_import:
                pauses.append(Pause("import", path, libraries=libraries))
            if _COLLECTION not in self._refused:
                pauses.append(Pause("collection", "", job.edits, job.confined, libraries))
        open_ = (pause for pause in pauses if pause._replace(confined=False) not in self._refused)
        return replace(job, route=route, pauses=tuple(open_))

    @property
    def lessons(self) -> object:
        """This changes whenever the same question would become another job."""
        marked = self.serial, self.unconfined, self.unforkable, self._refused, self.suite.usable
        return self.warms_up, list(map(len, marked))

    def _find_costly_fixtures(self) -> tuple[tuple[TestKey, str], ...]:
        suite, found = self.suite, []
        shared = {n: f for n, f in suite.fixtures.items() if n.startswith("session ")}
        for name, fixture in shared.items():
            for path, arcs in fixture.arcs.items():
                self._fixture_lines[path] |= lines_of(arcs)
            user = next((t for t in suite.usable if name in suite.activity[t].fixtures), None)
            stays_inside = not fixture.has("thread", "spawn", "socket", "write", "blind")
            if user is not None and stays_inside and fixture.seconds > _COSTLY_SECONDS:
                found.append((suite.index.keys[user], name.split()[1]))
        return tuple(found)

    def names(self, tests: Iterable[int]) -> tuple[str, ...]:
        return tuple(self.suite.ids[test] for test in sorted(tests))

    def notes(self) -> Iterator[Note]:
        usable = set(self.suite.usable)
        if reason := self._refused.get(_COLLECTION):
            yield Note("fallback", f"The tests were collected anew for each mutant: {reason}.")
        if tests := self.unforkable & usable:
            text = "Run in a new pytest session, which is slower, as they fail in a forked process"
            yield Note("unforkable", text, self.names(tests))
        tests = usable if NO_TEST in self.serial else self.serial & usable
        if tests and self.pool.size > 1:
            text = "Run with no other job, as they use a port, or a file outside the project"
            yield Note("serial", text, self.names(tests))
        if restored := self._restored - self.suite.touched("write"):
            text = "A mutant changed these files outside the project, and that was undone"
            yield Note("restored", text, tuple(sorted(restored)))


def _any_of(marked: set[int], tests: Sequence[int] | None) -> bool:
    return bool(marked) and (tests is None or not marked.isdisjoint((*tests, NO_TEST)))
