"""Which servers and databases each job may use, and which jobs must take turns at them.

A worker may use the databases that the unchanged suite uses on that worker. If the suite names
them after the worker, as pytest-django does, workers share none and run side by side.
"""

from __future__ import annotations

import threading
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext

from pytest_reqmut.core.model import Note
from pytest_reqmut.observe.suite import Suite
from pytest_reqmut.verify.disposable import Disposable
from pytest_reqmut.verify.lessons import Lessons
from pytest_reqmut.worker.events import Reached
from pytest_reqmut.worker.guard.rights import Place
from pytest_reqmut.worker.guard.wire import ALL_DATABASES, NO_DATABASE, RANDOM, without_random_part
from pytest_reqmut.worker.messages import Outcome

_FOR_MAINTENANCE = ("postgres", "template1", "mysql", NO_DATABASE)
"""A client connects to one of these to create or drop its own database."""

Explore = Callable[[Sequence[int], frozenset[Place], str], Outcome]
"""Runs some tests unchanged, with these places and under this xdist name, on the held worker."""


def must_take_turns(used: Collection[Place], own: Collection[Place]) -> bool:
    """Tell whether a job with these places can disturb another. `own` are its worker's alone."""
    with_databases = {address for address, database in used if database}
    with_own = {address for address, database in own if database}
    for address, database in used:
        if database == ALL_DATABASES:
            return True
        if (address, database) in own or (not database and address in with_databases):
            continue
        if not (database in _FOR_MAINTENANCE and address in with_own):
            return True
    return False


class Servers:
    """Tells which servers and databases a job may use, and makes jobs take turns at them.

    Its methods take the number of the worker that the calling thread holds.
    """

    def __init__(
        self,
        suite: Suite,
        lessons: Lessons,
        patterns: Sequence[str],
        workers: int,
        explore: Explore,
    ) -> None:
        self._suite, self._lessons, self._explore = suite, lessons, explore
        self._has_one_worker = workers == 1
        self.disposable = Disposable(patterns, suite.touched("host"))
        self._created = set(suite.created_databases)
        self._of_tests: dict[int, frozenset[Place]] = {}
        held_back = {}
        for test in suite.usable if suite.servers else ():
            places = self._lasting(suite.activity[test].places | suite.outside.places)
            if unnamed := self._unnamed(places | suite.at_exit):
                held_back[test] = unnamed[0]
            elif places:
                self._of_tests[test] = places | self._lasting(suite.at_exit)
        lessons.hold_back(held_back)
        self._observed = frozenset[Place]().union(*self._of_tests.values())
        self._of_workers: dict[int, frozenset[Place]] = {}
        self._names: dict[int, str] = {}
        self._turn = threading.RLock()
        self.have_met_mutants = False
        self.may_be_broken = False
        """A mutant has used a server since all the unchanged tests last passed."""
        self._took_turns = False

    def _lasting(self, places: Iterable[Place]) -> frozenset[Place]:
        """Give a database that the suite creates under a random name the same name each time."""
        return frozenset(
            (address, without_random_part(name) if name in self._created else name)
            for address, name in places
        )

    def _unnamed(self, places: Iterable[Place]) -> list[str]:
        return sorted({address for address, _ in places if address not in self.disposable})

    def users(self, tests: Iterable[int] | None) -> list[int]:
        """Return those of these tests, or with None of all, that use a disposable server."""
        tests = self._lessons.runnable if tests is None else tests
        return [test for test in tests if test in self._of_tests]

    def xdist_name(self, worker: int) -> str:
        return "" if "xdist name" in self._lessons.switched_off else self._names.get(worker, "")

    def places(self, worker: int, tests: Iterable[int] | None) -> frozenset[Place]:
        """Return what a job of these tests may use. With None, that is all that the worker may."""
        used = self._lasting(self._suite.outside.places) & self._observed
        used = used.union(*(self._of_tests[test] for test in self.users(tests)))
        if not used and tests is not None:
            return frozenset()
        if worker not in self._of_workers or self.xdist_name(worker) != self._names[worker]:
            self._find_places(worker)
        places = self._of_workers[worker]
        if tests is None:
            return places
        addresses = {address for address, _ in used}
        # A fixture may create the database for any test, although it did so for only the first.
        unused = {place for place in self._observed - used if place[1] not in _FOR_MAINTENANCE}
        return frozenset(place for place in places - unused if place[0] in addresses)

    def _find_places(self, worker: int) -> None:
        """Run a test for each database on this worker, to see which ones it gets there."""
        first_users: dict[Place, int] = {}
        for test in self.users(None):
            for place in self._of_tests[test]:
                first_users.setdefault(place, test)
        tests, found, name = sorted(set(first_users.values())), self._observed, ""
        names = [""] if "xdist name" in self._lessons.switched_off else [f"gw{worker}", ""]
        with self._turn:
            for each in names if tests and not self._has_one_worker else ():
                outcome = self._explore(tests, self._observed, each)
                if outcome.status == "passed":
                    found = self._reached(outcome)
                    name = each if found - self._observed else ""
                    break
            if not found - self._observed:
                found = self._observed
            self._of_workers[worker], self._names[worker] = found, name

    def _reached(self, outcome: Outcome) -> frozenset[Place]:
        reached = outcome.all(Reached)
        self._created.update(each.database for each in reached if each.creates)
        foreign = {each.address for each in reached if not each.database}
        named = {address for address in foreign if address in self.disposable}
        return self._lasting((e.address, e.database) for e in reached if e.address in named)

    def learn(self, worker: int, outcome: Outcome) -> bool:
        """Note what a run of unchanged code has used. Return whether any of it is new."""
        known = self._of_workers.get(worker)
        if known is None or (found := self._reached(outcome)) <= known:
            return False
        self._of_workers[worker] = known | found
        return True

    def turn(self, worker: int, places: frozenset[Place]) -> AbstractContextManager[object]:
        """Return what to hold while a job uses these places."""
        others = [known for other, known in list(self._of_workers.items()) if other != worker]
        shared = self._observed.union(*others)
        flushed = {address for address, database in shared if database == ALL_DATABASES}
        own = {
            (address, database)
            for address, database in self._of_workers.get(worker, ())
            if address not in flushed and (RANDOM in database or (address, database) not in shared)
        }
        if not must_take_turns(places, own):
            return nullcontext()
        self._took_turns |= bool(self._observed and not self._has_one_worker)
        return self._turn

    def notes(self) -> Iterator[Note]:
        suite, held_back = self._suite, self._lessons.held_back
        if held_back:
            needed = {*held_back.values(), *self._unnamed((each, "") for each in suite.servers)}
            line = ", ".join(sorted(map(self.disposable.as_typed, needed)))
            count = "1 test runs" if len(held_back) == 1 else f"{len(held_back)} tests run"
            text = (
                f"{count} on no mutant, since a mutant could wreck the data on a server that it "
                f"uses. If that data may be lost, add `reqmut_disposable = {line}` to pytest's "
                f"settings, or pass `--reqmut-disposable={line.replace(' ', '')}`. Otherwise "
                "deselect these tests"
            )
            yield Note("servers", text, tuple(suite.ids[t] for t in sorted(held_back)), broken=True)
        if self._took_turns and not any(p - self._observed for p in self._of_workers.values()):
            text = (
                "Run one job at a time, as they share a server. They run side by side if each "
                "worker gets its own database, named after PYTEST_XDIST_WORKER or worker_id"
            )
            yield Note("serial", text, tuple(suite.ids[test] for test in self.users(None)))
