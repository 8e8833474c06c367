"""Which functions and tests an edit could affect.

A stamp names one state of a unit and of all that it could call. A mutant can steer a test into
code that it never ran before, so calls are followed by name, and not by coverage.
"""

from __future__ import annotations

import uuid
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass

from pytest_reqmut.run.outline import ANYTHING, Outline, Outlines, Unit, digest
from pytest_reqmut.run.suite import Suite

Place = tuple[str, str]
"""A path, and the name of a unit in it."""


@dataclass(frozen=True)
class Stamps:
    outlines: Mapping[str, Outline]
    units: Mapping[Place, str]
    default: str
    """For units that have not changed since the cache was last void."""
    latest: str
    """Changes with any unit."""

    def of(self, path: str, unit: Unit) -> str:
        return self.units.get((path, unit.name), self.default)


def first_stamps(outlines: Outlines) -> Stamps:
    token = uuid.uuid4().hex
    return Stamps(outlines.by_path, {}, token, token)


def next_stamps(old: Stamps, changed: Collection[str], outlines: Outlines, suite: Suite) -> Stamps:
    edited: list[tuple[str, Unit]] = []
    for path in changed:
        before, now = old.outlines.get(path), outlines.by_path.get(path)
        as_data = path in suite.whole_file or path in suite.unseen_at_import
        if not before or not now or before.skeleton != now.skeleton or as_data:
            return first_stamps(outlines)
        digests = {unit.name: unit.digest for unit in before.units}
        for unit in now.units:
            if unit.digest != digests.get(unit.name, ""):
                if any(unit.body <= line <= unit.last for line in suite.at_import.get(path, ())):
                    return first_stamps(outlines)
                edited.append((path, unit))
    token = uuid.uuid4().hex
    units = {**old.units, **dict.fromkeys(_affected(edited, outlines), token)}
    return Stamps(outlines.by_path, units, old.default, token if changed else old.latest)


def _affected(edited: list[tuple[str, Unit]], outlines: Outlines) -> Iterator[Place]:
    users: defaultdict[str, list[tuple[str, Unit]]] = defaultdict(list)
    for path, outline in outlines.by_path.items() if edited else ():
        for unit in outline.units:
            for name in unit.mentions:
                users[name].append((path, unit))
    seen = {(path, unit.name) for path, unit in edited}
    followed: set[tuple[str, str]] = set()
    while edited:
        path, unit = edited.pop()
        yield path, unit.name
        found = []
        for name in unit.binds if unit.is_test else {*unit.binds, ""}:  # "" is any dynamic call
            if (path, name) in followed:
                continue
            followed.add((path, name))
            if name == ANYTHING:
                found += [(path, other) for other in outlines.by_path[path].units]
            elif not name:
                found += users[ANYTHING]
            else:
                found += users[f".{name}"]
                found += [
                    u
                    for u in users[name]
                    if u[0] == path or name not in outlines.by_path[u[0]].defines
                ]
        for user in found:
            if (user[0], user[1].name) not in seen:
                seen.add((user[0], user[1].name))
                edited.append(user)


def test_stamps(stamps: Stamps, outlines: Outlines, suite: Suite) -> dict[int, str]:
    """A doctest, or a test that coverage cannot follow, depends on everything."""
    unclear = suite.blind.union(*suite.whole_file.values())
    units: dict[tuple[str, object], frozenset[tuple[str, str, str]]] = {}
    found = {}
    for index, by_path in suite.arcs.items():
        row, test = suite.rows[index], suite.baseline.survey.descriptions[index]
        own = outlines.unit_at(test.path, test.end_line or test.line)
        ran: set[tuple[str, str, str]] = {(test.path, own.name, stamps.of(test.path, own))}
        for path, arcs in by_path.items():
            if (path, arcs) not in units:
                inside = {outlines.unit_at(path, abs(line)) for arc in arcs for line in arc}
                units[path, arcs] = frozenset((path, u.name, stamps.of(path, u)) for u in inside)
            ran |= units[path, arcs]
        is_plain = suite.baseline.survey.is_function[index] and index not in unclear
        found[index] = digest(row.id, sorted(ran), stamps.default if is_plain else stamps.latest)
    return found
