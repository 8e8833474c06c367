"""Turns a question into a job: the fastest route that is open, and the rights that it needs."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from pytest_reqmut.core.model import Edit, Note
from pytest_reqmut.core.outline import Outline
from pytest_reqmut.core.sources import read_source
from pytest_reqmut.observe.suite import Suite
from pytest_reqmut.verify.fixtures import SharedFixtures
from pytest_reqmut.verify.timed import timed_tests
from pytest_reqmut.verify.unrelated import UnrelatedFiles
from pytest_reqmut.worker.messages import NO_TEST, SWAPS, Job, Outcome, Pause, Route
from pytest_reqmut.worker.pool import Pool
from pytest_reqmut.worker.pool.supervisor import CannotPause

FEW = 16
_MOST_UNFORKABLE = 3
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
        """Until it does harm: early libraries and fixtures, few items, no fsync, shared hashes."""
        self._bases: dict[str, bool] = {}
        """Files at whose import libraries may be loaded, and whether that is still so."""
        self._fixtures = SharedFixtures(suite)
        self._unrelated = UnrelatedFiles(suite)
        self._timed = timed_tests(suite, self._text)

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
        collected: tuple[Edit, ...] = (),
        **options: Any,
    ) -> Outcome:
        """`path` is the file whose import may be paused. No `tests` means the whole session.

        `collected` are edits that many jobs share, so that one collection serves them all.
        """
        suite, keys = self.suite, self.suite.index.keys
        left_out = () if tests is not None else set(range(len(keys))).difference(suite.usable)
        timed = self._timed if tests is None else self._timed.intersection(tests)
        job = Job(
            route,
            tuple(edits),
            tests=None if tests is None else tuple(keys[test] for test in tests),
            skip=tuple(keys[test] for test in left_out),
            confined=not _any_of(self.unconfined, tests),
            alone=_any_of(self.serial, tests) or self.pool.size == 1,
            shares_hashes=True,
            timed=frozenset(keys[test] for test in timed),
            memory=suite.memory,
            logs=self._logs,
            bad_collectors=suite.bad_collectors,
        )
        job = replace(job, **options)
        while True:
            routed = self._routed(job, path, tests, warms_up and self.warms_up)
            routed = self._after(collected, routed) if collected else routed
            try:
                outcome = self.pool.run(routed)
            except CannotPause as error:
                self._refuse(routed.pauses[0], error)
                continue
            if outcome.status == "incomplete":
                job = replace(job, only=None)
            elif outcome.status in ("outside", "port"):
                job = replace(job, alone=True, confined=job.confined and outcome.status == "port")
            else:
                self._restored.update(outcome.values("saved"))
                return outcome

    def _refuse(self, first: Pause, error: CannotPause) -> None:
        """Libraries that were loaded early get the blame first."""
        has_failed = error.pause.at == "collection" and not error.is_unsafe
        if first.at == "libraries" and (error.pause == first or has_failed):
            self._bases[first.path] = False
        else:
            self.warms_up &= not (error.pause.libraries and not error.pause.edits)
            self._refused[_point(error.pause)] = error.reason

    def base(self, *paths: str) -> str:
        """The file at whose import one pause, with the libraries loaded, serves all these files."""
        suite = self.suite
        if not (self.warms_up and suite.read_at_import.isdisjoint(paths)):
            return ""
        for path in suite.at_import.keys() & suite.load_order.keys() & set(paths):
            self._bases.setdefault(path, True)
        first = min(suite.load_order.get(path, math.inf) for path in paths)
        bases = (p for p, is_open in list(self._bases.items()) if is_open)
        found = min(bases, key=suite.load_order.__getitem__, default="")
        return found if found and suite.load_order[found] <= first else ""

    def stop_warming_up(self, route: Route, path: str) -> None:
        if route == "import" and (base := self.base(path)):
            self._bases[base] = False
        elif route == "group" and self._fixtures.groups:
            self._fixtures.groups = {}
        else:
            self.warms_up = False

    def open_route(self, route: Route, tests: Sequence[int] | None) -> Route:
        if "fresh" in (route, self.suite.baseline.route):
            return "fresh"
        unforkable = _any_of(self.unforkable, tests) or len(self.unforkable) >= _MOST_UNFORKABLE
        if tests is None or unforkable:
            return "cold"
        return "import" if route in SWAPS and _COLLECTION in self._refused else route

    def warmed(self, route: Route, edits: Sequence[Edit]) -> Route:
        """Costly fixtures are set up once for all swaps in functions that they do not run."""
        if route != "swap" or not (self._fixtures.session or self._fixtures.groups):
            return route
        functions = ((edit, self._outline(edit.path).function_at(edit.start)) for edit in edits)
        return self._fixtures.route(
            [(e.path, range(f.first, f.last + 1) if f else range(e.end + 2)) for e, f in functions]
        )

    def _routed(self, job: Job, path: str, tests: Sequence[int] | None, warms_up: bool) -> Job:
        route, suite = self.open_route(job.route, tests), self.suite
        pauses: list[Pause] = []
        libraries = suite.libraries if warms_up else ()
        if route in SWAPS:
            pauses.append(Pause("collection", libraries=libraries))
            if route != "swap" and warms_up:
                group = self._fixtures.groups.get(tests[0]) if tests and route == "group" else None
                pauses += filter(None, (self._fixtures.session, group))
            route, job = "swap", replace(job, texts=self._texts(job))
        job = job if route == "import" and warms_up else replace(job, only=None)
        if route == "import":
            only_there = all(edit.path == path for edit in job.edits)
            if only_there and warms_up and not job.call:
                job = replace(job, unrelated=self.unrelated(path, tests))
            if warms_up and (base := self.base(path, *(edit.path for edit in job.edits))):
                pauses.append(Pause("libraries", base, libraries=libraries))
            if only_there and path in suite.at_import and path not in suite.read_at_import:
                order = suite.load_order
                earlier = (f for f in job.unrelated if order.get(f, 0) < order.get(path, 0))
                pauses.append(Pause("import", path, unrelated=frozenset(earlier)))
            if _COLLECTION not in self._refused:
                pause = Pause("collection", "", job.edits, job.confined)
                pauses.append(pause._replace(only=job.only, unrelated=job.unrelated))
        open_ = (pause for pause in pauses if _point(pause) not in self._refused)
        syncs = route == "fresh" or not warms_up
        shares = job.shares_hashes and not syncs
        return replace(job, route=route, pauses=tuple(open_), syncs=syncs, shares_hashes=shares)

    def _after(self, collected: tuple[Edit, ...], job: Job) -> Job:
        libraries = self.suite.libraries if self.warms_up else ()
        pause = Pause("collection", "", collected, job.confined, libraries)
        if self.open_route("swap", []) != "swap" or _point(pause) in self._refused:
            return replace(job, edits=(*collected, *job.edits))
        return replace(job, route="swap", pauses=(pause,), texts=self._texts(job))

    def _texts(self, job: Job) -> dict[str, str]:
        return {edit.path: self._text(edit.path) for edit in job.edits}

    @property
    def lessons(self) -> object:
        """This changes whenever the same question would become another job."""
        marked = self.serial, self.unconfined, self.unforkable, self._refused, self.suite.usable
        closed = list(self._bases.values()).count(False), len(self._fixtures.groups)
        return self.warms_up, self.base(""), closed, list(map(len, marked))

    def only(self, tests: Sequence[int] | None) -> frozenset[str] | None:
        """A job on the `import` route need not make items of the others."""
        return frozenset(self.names(tests)) if tests is not None and len(tests) <= FEW else None

    def unrelated(self, path: str, tests: Sequence[int] | None) -> frozenset[str]:
        """Nor need it import these test files."""
        return self._unrelated.of(path, tests) if path and tests is not None else frozenset()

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


def _point(pause: Pause) -> Pause:
    return pause._replace(confined=False, only=None, unrelated=frozenset())


def _any_of(marked: set[int], tests: Sequence[int] | None) -> bool:
    return bool(marked) and (tests is None or not marked.isdisjoint((*tests, NO_TEST)))
