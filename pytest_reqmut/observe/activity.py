"""Sorts the events of an observed run by the test or wide fixture that caused them."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, field
from functools import cache

from pytest_reqmut.core.model import Arc
from pytest_reqmut.worker import events
from pytest_reqmut.worker.events import EffectKind, Event, TestKey
from pytest_reqmut.worker.guard.rights import Place
from pytest_reqmut.worker.messages import Outcome


@dataclass
class Activity:
    """What some code ran and touched."""

    arcs: dict[str, frozenset[Arc]] = field(default_factory=dict)
    effects: defaultdict[EffectKind, set[str]] = field(default_factory=lambda: defaultdict(set))
    """The subjects of each kind of effect."""
    places: set[Place] = field(default_factory=set)
    """The servers and databases that it used."""
    unseen: set[str] = field(default_factory=set)
    """Files that ran in a child process which was killed before it reported its coverage."""
    has_child: bool = False
    """It started a Python that measured coverage."""
    fixtures: tuple[str, ...] = ()
    properties: tuple[tuple[str, str], ...] = ()
    seconds: float = 0.0
    """For a fixture, of its set-up. For a test, of the wide fixtures that were set up for it."""
    last_fixture: str = ""
    """For a test, the last wide fixture that was set up for it."""
    arcs_before: dict[str, frozenset[Arc]] = field(default_factory=dict)
    """What the test itself had run by then, as it may ask for a fixture at any time."""

    def add_arcs(self, arcs: dict[str, frozenset[Arc]]) -> None:
        for path, found in arcs.items():
            self.arcs[path] = self.arcs[path] | found if path in self.arcs else found

    def add(self, other: Activity) -> None:
        self.add_arcs(other.arcs)
        self.places |= other.places
        self.unseen |= other.unseen
        self.has_child |= other.has_child
        for kind, subjects in other.effects.items():
            self.effects[kind] |= subjects

    def has(self, *kinds: EffectKind) -> bool:
        return any(self.effects.get(kind) for kind in kinds)


@dataclass
class _Child:
    """A child process that is running."""

    activity: Activity
    during: list[Activity]
    """All that was under way meanwhile, and so is credited with what the child did."""

    def credit(self) -> None:
        for activity in {id(each): each for each in self.during}.values():
            activity.add(self.activity)


class Activities:
    """A wide fixture's activity is added to that of every test that uses it."""

    def __init__(self, outcome: Outcome) -> None:
        self.outside = Activity()
        """What happens before, between and after the tests."""
        self.at_exit: set[Place] = set()
        """The places that the session uses as it ends, such as to clean up."""
        self._has_finished = False
        self.tests: dict[TestKey, Activity] = {}
        self.fixtures: dict[str, Activity] = {}
        self._path_of = cache(outcome.mirror.project_path)
        self._interned: dict[frozenset[Arc], frozenset[Arc]] = {}
        self._scopes, self._test = [self.outside], ("", 0)
        self._children: dict[int, _Child] = {}
        # Drivers also tell of databases on servers that the suite has started itself.
        self._servers = {each.address for each in outcome.all(events.Reached) if not each.database}
        for event in outcome.events:
            self._add(event)
        for killed in self._children.values():
            ran = killed.activity.effects["runs"]
            killed.activity.unseen |= ran
            killed.activity.effects["blind"] |= ran & {"*"}  # a fork may have run any code
            killed.credit()
        for test in self.tests.values():
            for name in self.fixtures.keys() & test.fixtures:
                test.add(self.fixtures[name])

    def _add(self, event: Event) -> None:
        current = self._scopes[-1]
        match event:
            case events.Effect(kind, subject, pid):
                self._doer(pid).effects[kind].add(subject)
            case events.Covered(arcs, pid):
                self._doer(pid).add_arcs(self._of_the_project(arcs))
            case events.TestStarted(key):
                self._test = key
            case events.ScopeOpened(fixture):
                self._open(fixture)
            case events.ScopeClosed(seconds, fixture) if len(self._scopes) > 1:
                self._close(seconds, fixture)
            case events.ChildStarted(pid):
                self._children[pid] = _Child(Activity(), [current])
                current.has_child = True
            case events.ChildEnded(pid) if pid in self._children:
                self._children.pop(pid).credit()
            case events.Reached(address, database) if address in self._servers:
                (self.at_exit if self._has_finished else current.places).add((address, database))
            case events.Finished():
                self._has_finished = True
            case events.FixturesUsed(names):
                current.fixtures = tuple(names)
            case events.PropertiesRecorded(pairs):
                current.properties = tuple(pairs)

    def _doer(self, pid: int) -> Activity:
        return self._children[pid].activity if pid in self._children else self._scopes[-1]

    def _open(self, fixture: str) -> None:
        if fixture:
            activity = self.fixtures.setdefault(fixture, Activity())
        else:
            activity = self.tests.setdefault(self._test, Activity())
        self._scopes.append(activity)
        for child in self._children.values():
            child.during.append(activity)

    def _close(self, seconds: float, fixture: str) -> None:
        inner = self._scopes.pop()
        outer = self._scopes[-1]
        inner.seconds += seconds
        outer.seconds += seconds
        if fixture:
            outer.last_fixture, outer.arcs_before = fixture, dict(outer.arcs)

    def _of_the_project(self, arcs: dict[str, tuple[Arc, ...]]) -> dict[str, frozenset[Arc]]:
        """Name the files by their paths in reports. Equal sets of arcs share their memory."""
        found = ((self._path_of(name), frozenset(each)) for name, each in arcs.items())
        return {
            path: self._interned.setdefault(each, each) for path, each in found if path and each
        }
