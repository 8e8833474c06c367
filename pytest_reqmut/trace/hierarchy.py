"""Each requirement's parent, from the spec's structure or else from its ID."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import zip_longest

from pytest_reqmut.core import ids
from pytest_reqmut.core.model import Requirement
from pytest_reqmut.trace.specs import Spec, SpecItem, Specs

_Name = tuple[Spec | None, str]
"""A spec, if any, and an ID in it."""


def with_parents(
    rows: Sequence[Requirement], entries: Sequence[SpecItem], specs: Specs
) -> list[Requirement]:
    """Give each row its parent.

    `entries` define the first rows; only tags name the others.

    A parent need not be a row: a spec may give it only as a heading, or just number its children.
    """
    pairs: list[tuple[Requirement, SpecItem | None]] = list(zip_longest(rows, entries))
    names = [(entry.spec, entry.id) if entry else (None, row.id) for row, entry in pairs]
    row_ids: dict[_Name, str] = {name: row.id for name, row in zip(names, rows, strict=True)}
    defined: dict[_Name, str] = {(entry.spec, entry.id): entry.text for entry in specs.in_order}
    parents = [
        _stated(entry, specs) if entry and entry.parent else (spec, ids.parent(name))
        for (_, entry), (spec, name) in zip(pairs, names, strict=True)
    ]
    children = Counter(parents)
    users = defaultdict(set)
    for spec, name in (*names, *parents):
        users[ids.key(name)].add(spec)

    def parent_id(parent: _Name) -> str:
        spec, name = parent
        if parent in row_ids:
            return row_ids[parent]
        if not name or not (parent in defined or children[parent] > 1):
            return ""
        return ids.qualified(spec.name if spec and len(users[ids.key(name)]) > 1 else "", name)

    links = {row.id: parent_id(parent) for row, parent in zip(rows, parents, strict=True)}
    _cut_cycles(links)
    headings = ("" if parent in row_ids else defined.get(parent, "") for parent in parents)
    return [
        replace(row, parent=links[row.id], parent_text=heading.partition("\n")[0])
        for row, heading in zip(rows, headings, strict=True)
    ]


def _stated(entry: SpecItem, specs: Specs) -> _Name:
    """Find the parent that a definition names.

    A stated parent lies in the same spec, or else in the only one that defines it.
    """
    found = specs.look_up(entry.parent)
    found = [other for other in found if other.spec is entry.spec] or found
    return (found[0].spec, found[0].id) if len(found) == 1 else (entry.spec, entry.parent)


def _cut_cycles(parents: dict[str, str]) -> None:
    """Drop each link to a parent that leads back to its own requirement."""
    done: set[str] = set()
    for name in parents:
        path: set[str] = set()
        while name in parents and name not in done:
            path.add(name)
            done.add(name)
            if parents[name] in path:
                parents[name] = ""
            name = parents[name]
