"""Chooses the fastest route that is open to a question, and the pauses along it."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

from pytest_reqmut.core.model import Note
from pytest_reqmut.core.sources import read_source
from pytest_reqmut.observe.suite import Suite
from pytest_reqmut.verify.lessons import Lessons
from pytest_reqmut.verify.question import NewTests, Question
from pytest_reqmut.verify.shortcuts import Shortcut
from pytest_reqmut.worker.events import TestKey
from pytest_reqmut.worker.messages import NO_TEST, Job, Pause, Route
from pytest_reqmut.worker.pool.supervisor import CannotPause

FEW = 16
"""With up to this many tests, a job that collects them anew makes no other items."""
_COLLECTION = Pause("collection")


class Routes:
    """Plans the route and the pauses of each job.

    A pause that was refused once is not asked for again.
    """

    def __init__(self, suite: Suite, lessons: Lessons) -> None:
        self._suite, self._lessons = suite, lessons
        self._text = cache(lambda path: read_source(Path(suite.project.root, path)).text)
        slowest = max((result.seconds for result in suite.baseline.outcome.results), default=0.0)
        self._grace = 5 + 3 * slowest
        self._refused: dict[Pause, str] = {}
        if suite.outside.places:
            self._refused[_COLLECTION] = "a server is used before the first test"
        self._first_file = ""
        """Of the files that were mutated at import so far, the one that is loaded first."""
        leaving = suite.having("write", "port") | {
            t for t in suite.usable if suite.activity[t].places
        }
        self._trunk_end: float = 0 if suite.outside.places else min(leaving, default=math.inf)
        """The trunk runs no test that leaves the worker's folder, and pauses at none from here."""

    def first_open(self, route: Route, tests: Sequence[int] | None) -> Route:
        """Return this route, or the next slower one that is open to these tests."""
        if "fresh" in (route, self._suite.baseline.route):
            return "fresh"
        if tests is None or self._lessons.any_needs("a new session", tests):
            return "cold"
        if self._suite.at_exit and any(self._suite.activity[test].places for test in tests):
            return "cold"  # a fork would end without the session's own clean-up
        return "import" if route == "swap" and _COLLECTION in self._refused else route

    def trunk_reaches(self, test: int) -> bool:
        lessons = self._lessons
        if "trunk" in lessons.switched_off or self.first_open("swap", [test]) != "swap":
            return False
        is_before_end = test < min((self._trunk_end, *lessons.needing("the machine")))
        return test != NO_TEST and is_before_end and self._suite.states[test] == "valid"

    def shortcuts(self, question: Question) -> set[Shortcut]:
        """Return those that a question's job takes on its route."""
        job, found = self.job(question), set[Shortcut]()
        for pause in job.pauses:
            if pause.at == "test":
                found.add("trunk")
            elif pause.libraries:
                found.add("libraries at import" if pause.at == "libraries" else "libraries")
        if job.only is not None:
            found.add("few items")
        return found

    def job(self, question: Question) -> Job:
        """Make the job for a question, but without its rights."""
        tests, keys = question.tests, self._suite.index.keys
        off = self._lessons.switched_off | question.without
        job = Job(
            self.first_open(question.route, tests),
            question.edits,
            tests=None if tests is None else tuple(keys[test] for test in tests),
            skip=self._left_out() if tests is None else (),
            keep_going=question.keep_going,
            timeout=question.timeout,
            memory=None if "memory cap" in off else self._suite.memory,
            grace=self._grace,
            watch_state=question.watch_state,
            explains=question.explains,
            hash_seed=question.hash_seed,
            call=question.call,
            bad_collectors=self._suite.bad_collectors,
        )
        if question.new_tests:
            return self._for_new_tests(job, question.new_tests, off)
        if job.route == "swap":
            return self._for_a_swap(job, question.station, off)
        return self._for_an_import(job, question, off) if job.route == "import" else job

    def _left_out(self) -> tuple[TestKey, ...]:
        runnable, keys = set(self._lessons.runnable), self._suite.index.keys
        return tuple(key for test, key in enumerate(keys) if test not in runnable)

    def _libraries(self, off: frozenset[Shortcut]) -> tuple[str, ...]:
        return () if "libraries" in off else self._suite.libraries

    def _swapping(self, job: Job, *pauses: Pause) -> Job:
        texts = {edit.path: self._text(edit.path) for edit in job.edits}
        return replace(job, route="swap", pauses=pauses, texts=texts)

    def _for_a_swap(self, job: Job, station: int, off: frozenset[Shortcut]) -> Job:
        collection = Pause("collection", libraries=self._libraries(off))
        if "trunk" in off or not self.trunk_reaches(station):
            return self._swapping(job, collection)
        first = self._suite.index.keys[station]
        job = replace(job, tests=tuple(dict.fromkeys((first, *(job.tests or ())))))
        fixture = self._suite.activity[station].last_fixture
        on_trunk = Pause("test", test=station, fixture=fixture, skip=self._left_out())
        return self._swapping(job, collection, on_trunk)

    def _for_new_tests(self, job: Job, new: NewTests, off: frozenset[Shortcut]) -> Job:
        tests = None if new.ids is None else tuple((name, -1) for name in new.ids)
        job = replace(job, paths=new.paths, tests=tests, skip=())
        pause = Pause("collection", "", new.collected, self._libraries(off))
        if new.collected and self.first_open("swap", []) == "swap" and self._is_open(pause):
            return self._swapping(job, pause)
        return replace(job, edits=(*new.collected, *job.edits))

    def _for_an_import(self, job: Job, question: Question, off: frozenset[Shortcut]) -> Job:
        suite, path, pauses = self._suite, question.path, []
        paths = {path, *(edit.path for edit in job.edits)}
        if question.items is not None and len(question.items) <= FEW and "few items" not in off:
            job = replace(job, only=frozenset(suite.ids[test] for test in question.items))
        if "libraries at import" not in off and (first := self._first_file_for(paths)):
            pauses.append(Pause("libraries", first, libraries=suite.libraries))
        if paths == {path} and path in suite.at_import and path not in suite.read_at_import:
            pauses.append(Pause("import", path))
        if _COLLECTION not in self._refused:
            pauses.append(Pause("collection", "", job.edits, only=job.only))
        return replace(job, pauses=tuple(filter(self._is_open, pauses)))

    def _first_file_for(self, paths: set[str]) -> str:
        """Return the file at whose import one pause, with the libraries loaded, serves them all."""
        suite, order = self._suite, self._suite.load_order
        if not suite.read_at_import.isdisjoint(paths):
            return ""
        files = {*paths, self._first_file} & suite.at_import.keys() & order.keys()
        self._first_file = first = min(files, key=order.__getitem__, default="")
        is_early = first and all(order[first] <= order.get(path, math.inf) for path in paths)
        return first if is_early else ""

    def _is_open(self, pause: Pause) -> bool:
        return pause._replace(only=None) not in self._refused

    def refuse(self, job: Job, error: CannotPause) -> None:
        """Learn from a pause that failed. Libraries that were loaded early get the blame first."""
        pause = error.pause
        if pause.at == "test":
            self._trunk_end = min(self._trunk_end, pause.test)
        elif job.pauses[0].at == "libraries" and not pause.edits:
            self._lessons.switch_off("libraries at import")
        elif pause.libraries and not pause.edits:
            self._lessons.switch_off("libraries")
        else:
            self._refused[pause._replace(only=None)] = error.reason
            self._lessons.changed()

    def notes(self) -> Iterator[Note]:
        if reason := self._refused.get(_COLLECTION):
            yield Note("fallback", f"The tests were collected anew for each mutant: {reason}.")
