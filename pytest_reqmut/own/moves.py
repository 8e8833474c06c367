"""Follows an address of the map to where its code is now, after a rename, move or new layout."""

from __future__ import annotations

import posixpath
from collections.abc import Sequence
from importlib.util import decode_source

from pytest_reqmut.changes.history import History, Revision
from pytest_reqmut.mutate.unit import Unit
from pytest_reqmut.own.address import Address, ProjectCode, address_of, units_of


def follow(address: Address, code: ProjectCode, history: History) -> list[Address]:
    """Find the present addresses of the code that this one named when it last matched."""
    for revision in history.of(address.path):
        if address.name or address.statement:
            found = _follow_code(address, code, revision)
        else:
            found = _follow_path(address, code, revision)
        if found is not None:
            return [each for each in dict.fromkeys(found) if code.files(each)]
    return []


def _follow_path(address: Address, code: ProjectCode, revision: Revision) -> list[Address] | None:
    """Follow a file or folder. None means that this revision does not have it either."""
    if revision.read(address.path):
        path = revision.file_now(address.path)
        return [Address(path)] if path else []
    inside = [
        change.old_path
        for change in revision.changes
        if change.blob and change.old_path.endswith(".py") and address.holds(change.old_path)
    ]
    if not inside:
        return None
    moved = {old: new for old in inside if (new := revision.file_now(old))}
    folders = {
        new.removesuffix(f"/{posixpath.relpath(old, address.path)}") for old, new in moved.items()
    }
    if len(folders) == 1:
        folder = Address(folders.pop())
        if set(code.files(folder)) == set(moved.values()):  # else it would take in other code
            return [folder]
    return [Address(path) for path in moved.values()]


def _follow_code(address: Address, code: ProjectCode, revision: Revision) -> list[Address] | None:
    """Follow a definition or statement. None means that this revision does not have it either."""
    try:
        units = units_of(decode_source(revision.read(address.path)))
    except (SyntaxError, UnicodeError):
        return None
    named = [units[index] for index in address.find(units)]
    if not named:
        return None
    return [new for unit in named for new in _addresses_now(unit, address.path, code, revision)]


def _addresses_now(unit: Unit, path: str, code: ProjectCode, revision: Revision) -> list[Address]:
    if unit.kind in ("def", "class"):
        home = revision.definition_now(path, unit.name)
        return [Address(*home)] if home else []
    found = []
    for old in revision.statements.old.at(path, unit.start)[:1]:
        if new := revision.statement_now(old, path):
            units = code.units(new.path)
            found += [address_of(new.path, units, n) for n in _starting_at(units, new.lines.start)]
    return found


def _starting_at(units: Sequence[Unit], line: int) -> list[int]:
    return [n for n, unit in enumerate(units) if unit.start == line and unit.kind != "part"][:1]
