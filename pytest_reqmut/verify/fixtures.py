"""Costly fixtures that can be set up once, before a pause, for many mutants.

A function's own fixtures never are: its test may rely on their being new, as on a timestamp.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable

from pytest_reqmut.observe.activity import Activity
from pytest_reqmut.observe.suite import Suite, lines_of
from pytest_reqmut.worker.messages import Pause, Route

_COSTLY_SECONDS = 0.05

Lines = defaultdict[str, set[int]]


class SharedFixtures:
    """The `warm` route has those of the session, and `group` also those of a module or class."""

    def __init__(self, suite: Suite) -> None:
        self._suite = suite
        self.session = self._of_the_session()
        self.groups = self._of_groups()
        """By test."""
        in_groups = {name for test in self.groups for name in self._used(test)}
        self._session_lines = self._lines(filter(_is_of_session, suite.fixtures))
        self._group_lines = self._lines(in_groups)

    def route(self, places: Collection[tuple[str, range]]) -> Route:
        """For a swap in these functions, which no fixture may have run before it."""

        def has_run(lines: Lines) -> bool:
            return any(not lines[path].isdisjoint(span) for path, span in places)

        if self.session and has_run(self._session_lines):
            return "swap"
        if self.groups and not has_run(self._group_lines):
            return "group"
        return "warm" if self.session else "swap"

    def _used(self, test: int) -> list[str]:
        return sorted(self._suite.fixtures.keys() & self._suite.activity[test].fixtures)

    def _lines(self, names: Iterable[str]) -> Lines:
        lines: Lines = defaultdict(set)
        for name in names:
            for path, arcs in self._suite.fixtures[name].arcs.items():
                lines[path] |= lines_of(arcs)
        return lines

    def _of_the_session(self) -> Pause | None:
        suite, found = self._suite, []
        for name in filter(_is_of_session, suite.fixtures):
            fixture = suite.fixtures[name]
            user = next((t for t in suite.usable if name in suite.activity[t].fixtures), None)
            if user is not None and _stays_inside(fixture) and fixture.seconds > _COSTLY_SECONDS:
                found.append((suite.index.keys[user], name.split()[1]))
        return Pause("fixtures", fixtures=tuple(found)) if found else None

    def _of_groups(self) -> dict[int, Pause]:
        """Tests of one module or class that use the same fixtures share a pause."""
        suite, pauses, found = self._suite, dict[object, Pause](), {}
        for test in suite.usable:
            used = {name: suite.fixtures[name] for name in self._used(test)}
            seconds = sum(each.seconds for name, each in used.items() if not _is_of_session(name))
            if seconds > _COSTLY_SECONDS and all(map(_stays_inside, used.values())):
                parent = suite.ids[test].partition("[")[0].rpartition("::")[0]
                fixtures = tuple((suite.index.keys[test], name.split()[1]) for name in used)
                found[test] = pauses.setdefault((parent, *used), Pause("group", fixtures=fixtures))
        return found


def _is_of_session(name: str) -> bool:
    return name.startswith("session ")


def _stays_inside(fixture: Activity) -> bool:
    return not fixture.has("thread", "spawn", "socket", "write", "blind")
