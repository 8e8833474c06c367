"""Sorts the events of an observed run by the test, wide fixture or import that caused them."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from pytest_reqmut.core.model import Arc
from pytest_reqmut.worker.messages import Outcome, TestKey

_EFFECTS = {"read", "list", "write", "append", "socket", "spawn", "thread", "random", "blind"}


@dataclass
class Activity:
    """What some code ran and touched."""

    arcs: dict[str, frozenset[Arc]] = field(default_factory=dict)
    effects: defaultdict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    """By the kind of event. `runs` holds files that ran, and `unseen` those without coverage."""
    fixtures: tuple[str, ...] = ()
    properties: tuple[tuple[str, str], ...] = ()
    seconds: float = 0.0
    """For a fixture, of its set-up. For a test, of the wide fixtures that were set up for it."""

    def add_arcs(self, arcs: dict[str, frozenset[Arc]]) -> None:
        for path, found in arcs.items():
            self.arcs[path] = self.arcs[path] | found if path in self.arcs else found

    def add(self, other: Activity) -> None:
        self.add_arcs(other.arcs)
        for kind, subjects in other.effects.items():
            self.effects[kind] |= subjects

    def has(self, *kinds: str) -> bool:
        return any(self.effects.get(kind) for kind in kinds)


class Activities:
    """A wide fixture's activity is added to that of every test that uses it."""

    def __init__(self, outcome: Outcome) -> None:
        self.outside = Activity()
        self.tests: dict[TestKey, Activity] = {}
        self.fixtures: dict[str, Activity] = {}
        self.files: dict[str, Activity] = {}
        """The import of each test file. It is a part of `outside` too."""
        self._path_of = cache(outcome.mirror.project_path)
        self._interned: dict[frozenset[Arc], frozenset[Arc]] = {}
        self._stack, self._test = [self.outside], ("", 0)
        self._children: dict[int, tuple[Activity, list[Activity]]] = {}
        """Each child process that is running, with all that was under way meanwhile."""
        for event in outcome.events:
            self._add(*event[:3])
        for killed, during in self._children.values():
            killed.effects["unseen"] |= killed.effects["runs"]
            killed.effects["blind"] |= killed.effects["runs"] & {"*"}
            _credit(killed, during)
        for file in self.files.values():
            self.outside.add(file)
        for test in self.tests.values():
            for name in self.fixtures.keys() & test.fixtures:
                test.add(self.fixtures[name])

    def _add(self, kind: str, value: Any, pid: Any = None) -> None:
        stack, children = self._stack, self._children
        if kind == "test":
            self._test = value
        elif kind in ("enter", "collect"):
            home: Any = self.files if kind == "collect" else self.fixtures if value else self.tests
            stack.append(home.setdefault(value or self._test, Activity()))
            for _, during in children.values():
                during.append(stack[-1])
        elif kind == "leave" and len(stack) > 1:
            stack.pop().seconds += value
            stack[-1].seconds += value
        elif kind == "child":
            children[value] = Activity(), [stack[-1]]
            stack[-1].effects["child"].add("")
        elif kind == "child-end" and value in children:
            _credit(*children.pop(value))
        elif kind in ("fixtures", "properties"):
            setattr(stack[-1], kind, tuple(value))
        elif kind in _EFFECTS or kind == "runs":
            (children[pid][0] if pid in children else stack[-1]).effects[kind].add(value)
        elif kind == "arcs":
            found = ((self._path_of(name), frozenset(arcs)) for name, arcs in value.items())
            arcs = {path: self._interned.setdefault(a, a) for path, a in found if path and a}
            (children[pid][0] if pid in children else stack[-1]).add_arcs(arcs)


def _credit(child: Activity, during: list[Activity]) -> None:
    for activity in {id(each): each for each in during}.values():
        activity.add(child)
