"""Tells which tests share something that can carry state from one of them to another."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator

from pytest_reqmut.observe.activity import Activity
from pytest_reqmut.observe.suite import Suite

SMALL_SUITE = 20
"""With up to this many tests, all are taken to share something."""
MOST_LATER = 50
"""If more later tests than this share a thing, a survivor meets them only in the whole suite."""


class Sharing:
    """Tells which tests share a thing that can carry state from one to another.

    A thing is a wide fixture, a database or server, or a file that the suite leaves changed.
    """

    def __init__(self, suite: Suite) -> None:
        self._suite = suite
        self.is_small = len(suite.usable) <= SMALL_SUITE
        self._fixtures = {name for name, seen in suite.fixtures.items() if _holds_state(seen)}
        self._files = set(suite.baseline.outcome.changed) | suite.touched("write")
        self._things = {test: set(self._things_of(suite.activity[test])) for test in suite.usable}
        self._users: defaultdict[object, list[int]] = defaultdict(list)
        for test, things in self._things.items():
            for thing in things:
                self._users[thing].append(test)

    def _things_of(self, activity: Activity) -> Iterator[object]:
        yield from self._fixtures.intersection(activity.fixtures)
        yield from activity.places
        for kind in ("read", "change", "replace", "write"):
            yield from self._files.intersection(activity.effects.get(kind, ()))

    def earlier(self, test: int) -> set[int]:
        """Return the tests that may leave state for this one to find."""
        if self.is_small:
            return {other for other in self._suite.usable if other < test}
        users = (self._users[thing] for thing in self._things.get(test, ()))
        return {other for each in users for other in each if other < test}

    def later(self, tests: Iterable[int]) -> set[int]:
        """Return the tests that may find state which these have left."""
        first_user: dict[object, int] = {}
        for test in sorted(tests):
            for thing in self._things.get(test, ()):
                first_user.setdefault(thing, test)
        found: set[int] = set()
        for thing, first in first_user.items():
            later = [test for test in self._users[thing] if test > first]
            if len(later) <= MOST_LATER:
                found.update(later)
        return found


def _holds_state(fixture: Activity) -> bool:
    """Tell whether a wide fixture can carry state from one test to another.

    A plugin's fixture that runs none of the project's code and opens nothing is taken not to.
    """
    is_projects_object = bool(fixture.arcs) and fixture.has("state")
    return is_projects_object or fixture.has("database", "spawn", "thread", "change", "replace")
