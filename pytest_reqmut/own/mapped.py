"""What the map's entries come to in a project: their files, their code and their requirements."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from pathlib import Path

from pytest_reqmut.changes.history import History
from pytest_reqmut.core import ids
from pytest_reqmut.core.model import Note, Requirement
from pytest_reqmut.mutate.unit import Unit
from pytest_reqmut.own.address import Address, ProjectCode, covered, units_of
from pytest_reqmut.own.mapfile import MAP_NAME, MapEntry, OwnerMap, read_map
from pytest_reqmut.own.moves import follow

STALE_MAP = "stale-map"
"""The kind of the note that lists the entries whose code is gone."""


@dataclass(frozen=True)
class ProjectMap:
    """The map, checked against the files on disk."""

    entries: tuple[MapEntry, ...] = ()
    files: tuple[str, ...] = ()
    """To be mutated even if no test loads them, unless they are test code."""
    notes: tuple[Note, ...] = ()
    moved: Mapping[Address, tuple[Address, ...]] = field(default_factory=dict)
    """For each written address whose code has moved, the addresses that stand in `entries`."""


def load_map(root: Path) -> ProjectMap:
    """Read the map, and follow its entries. Raises `pytest.UsageError` if it cannot be read."""
    written, code, history = read_map(root).entries, ProjectCode(root), History(root)
    taken = {entry.address for entry in written}
    entries: list[MapEntry] = []
    moved: dict[Address, tuple[Address, ...]] = {}
    stale = []
    for entry in written:
        if code.files(entry.address):
            entries.append(entry)
        elif found := [new for new in follow(entry.address, code, history) if new not in taken]:
            moved[entry.address] = tuple(found)
            taken.update(found)
            entries += [replace(entry, address=address) for address in found]
        else:
            entries.append(entry)
            stale.append(f"{MAP_NAME}:{entry.line}: {code.problem(entry.address)}")
    files: set[str] = set()
    for entry in entries:
        # A folder or glob that serves no requirement is there to put its files aside.
        held = code.files(entry.address)
        files.update(path for path in held if entry.requirements or path == entry.address.path)
    notes = []
    if moved:
        text = "These entries of the map followed their code; `reqmut map` rewrites them"
        notes.append(Note("moved-map", text, tuple(map(str, moved))))
    if stale:
        text = "These entries of the map are stale; correct or delete them, and run `reqmut map`"
        notes.append(Note(STALE_MAP, text, tuple(stale), broken=True))
    return ProjectMap(tuple(entries), tuple(sorted(files)), tuple(notes), moved)


def placed(
    entries: Iterable[MapEntry], path: str, units: Sequence[Unit]
) -> Iterator[tuple[MapEntry, Sequence[int]]]:
    """Each entry for this file with the units that it covers, from the widest to the narrowest."""
    found: list[tuple[MapEntry, Sequence[int]]] = []
    for entry in entries:
        address = entry.address
        if address.holds(path) and (address.name or address.statement):
            found += [(entry, covered(units, index)) for index in address.find(units)]
        elif address.holds(path):
            found.append((entry, range(len(units))))

    def narrowness(item: tuple[MapEntry, Sequence[int]]) -> tuple[int, ...]:
        address = item[0].address
        fixed = len(address.path.replace("*", ""))
        return -len(item[1]), len(address.statement), len(address.name), address.path == path, fixed

    return iter(sorted(found, key=narrowness))


def lines_without_requirement(owner_map: OwnerMap, path: str, text: str) -> set[int]:
    """The lines of a file that confirmed entries give to no requirement."""
    units = units_of(text)
    confirmed = (entry for entry in owner_map.entries if not entry.draft)
    winners = {i: entry for entry, inside in placed(confirmed, path, units) for i in inside}
    return {n for i, entry in winners.items() if not entry.requirements for n in units[i].lines}


class KnownIds:
    """The project's requirements, by any spelling of an ID and with or without its spec."""

    def __init__(self, requirements: Iterable[Requirement]) -> None:
        self._all = {requirement.id for requirement in requirements}
        self._by_key: dict[str, list[str]] = defaultdict(list)
        for name in sorted(self._all):
            self._by_key[ids.key(ids.bare(name))].append(name)

    def matches(self, name: str) -> list[str]:
        if name in self._all:
            return [name]
        spec, bare = ids.split(name)
        found = self._by_key.get(ids.key(bare), [])
        wanted = f"-{ids.key(spec)}-"
        return [
            each
            for each in found
            if not spec or ":" not in each or wanted in f"-{ids.key(ids.split(each)[0])}-"
        ]

    def problem(self, name: str) -> str:
        """Nothing if the name means exactly one requirement."""
        found = self.matches(name)
        if len(found) > 1:
            return f"{name} could be {' or '.join(found[:3])}"
        close = [] if found else get_close_matches(name, sorted(self._all), n=1)
        return "" if found else f"there is no {name}" + "".join(f"; is it {c}?" for c in close)
