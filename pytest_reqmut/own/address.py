"""How the map names code: `PATH`, `PATH::NAME` or `PATH::NAME::START OF A STATEMENT`."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cached_property
from pathlib import Path

from pathspec import GitIgnoreSpec

from pytest_reqmut.core.files import project_files
from pytest_reqmut.core.sources import read_source
from pytest_reqmut.mutate.unit import NOWHERE, Unit
from pytest_reqmut.mutate.units import Units

_DOTTED_NAME = re.compile(r"\w+(\.\w+)*")
_SCRIPT = re.compile(rb"#!.*(python|pypy|uv run)")
_WILDCARD = re.compile(r"[*?\[]")
_SHOWN = 60
"""Characters of a statement that an address holds, unless it needs more to be unique."""


@dataclass(frozen=True)
class Address:
    """A file, folder or glob; a function, class or constant in it; a statement in that."""

    path: str
    name: str = ""
    statement: str = ""

    @classmethod
    def parse(cls, code: str) -> Address:
        path, _, rest = (part.strip() for part in code.partition("::"))
        name, _, statement = (part.strip() for part in rest.partition("::"))
        if name and not _DOTTED_NAME.fullmatch(name):  # a statement outside any function
            name, statement = "", rest
        return cls(posixpath.normpath(path.replace("\\", "/")) if path else "", name, statement)

    def __str__(self) -> str:
        return "::".join(filter(None, (self.path, self.name, self.statement)))

    @cached_property
    def _glob(self) -> GitIgnoreSpec | None:
        try:
            return GitIgnoreSpec.from_lines([self.path]) if _WILDCARD.search(self.path) else None
        except (ValueError, re.error):
            return None

    def holds(self, path: str) -> bool:
        """Is this file the address's own, or in its folder, or a match of its glob?"""
        inside = self.path == "." or f"{path}/".startswith(f"{self.path}/")
        return inside or bool(self._glob and self._glob.match_file(path))

    def find(self, units: Sequence[Unit]) -> list[int]:
        """The units that it names in a file, without their bodies."""
        found = [i for i, unit in enumerate(units) if self.name and unit.name == self.name]
        if not self.statement:
            return found
        start = _squeezed(self.statement)
        inside = [i for at in found for i in covered(units, at)] if self.name else range(len(units))
        return [
            i
            for i in inside
            if units[i].kind != "part" and _squeezed(units[i].code).startswith(start)
        ]


def _squeezed(code: str) -> str:
    """Without the spacing and the choice of quotes, which formatters change."""
    return "".join(code.split()).replace("'", '"')


def covered(units: Sequence[Unit], index: int) -> list[int]:
    """A unit and its body. That of an `if` does not reach into `elif` or `else`."""
    stop = index + 1
    while stop < len(units) and units[stop].parent >= index:
        if units[stop].parent == index and units[stop].arm == "else":
            break
        stop += 1
    return list(range(index, stop))


def enclosing_name(units: Sequence[Unit], index: int) -> str:
    """The name of the nearest function, class or constant that a unit is, or lies in."""
    while index != NOWHERE and not units[index].name:
        index = units[index].parent
    return "" if index == NOWHERE else units[index].name


def address_of(path: str, units: Sequence[Unit], index: int) -> Address:
    """An address for a definition or statement. It names others only if they read the same."""
    unit, name = units[index], enclosing_name(units, index)
    if unit.name:
        return Address(path, name)
    short = Address(path, name, unit.code[:_SHOWN].rstrip())
    return short if len(short.find(units)) == 1 else Address(path, name, unit.code)


def units_of(text: str) -> Sequence[Unit]:
    """Nothing for a file that cannot be parsed."""
    try:
        return Units(text).units
    except (SyntaxError, ValueError, RecursionError):
        return ()


class ProjectCode:
    """The project's Python files as they are on disk, to check addresses against."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self._units: dict[str, Sequence[Unit]] = {}

    @cached_property
    def paths(self) -> list[str]:
        return list(filter(self._is_python, project_files(self.root)))

    def _is_python(self, path: str) -> bool:
        """A script has no suffix, and names Python in its first line."""
        if suffix := posixpath.splitext(path)[1]:
            return suffix in (".py", ".pyw")
        with suppress(OSError), (self.root / path).open("rb") as file:
            return bool(_SCRIPT.match(file.readline(200)))
        return False

    def units(self, path: str) -> Sequence[Unit]:
        if path not in self._units:
            try:
                self._units[path] = units_of(read_source(self.root / path).text)
            except (OSError, SyntaxError, UnicodeError):
                self._units[path] = ()
        return self._units[path]

    def files(self, address: Address) -> list[str]:
        """Those in which the address matches something."""
        whole = not (address.name or address.statement)
        held = filter(address.holds, self.paths)
        return [path for path in held if whole or address.find(self.units(path))]

    def problem(self, address: Address) -> str:
        """Nothing if the address matches some code; else that, with the likeliest new place."""
        if self.files(address):
            return ""
        likeliest = self._likeliest(address)
        return f'"{address}" matches nothing' + (f'; is it "{likeliest}" now?' if likeliest else "")

    def _likeliest(self, address: Address) -> str:
        if not (address.name or address.statement):
            places = {*self.paths, *map(posixpath.dirname, self.paths)}
            return _closest(address.path, sorted(places))
        own = list(filter(address.holds, self.paths))
        last = address.name.rpartition(".")[2]
        for path in dict.fromkeys((*own, *self.paths)):  # moved to another class or file
            units = self.units(path)
            for name in (unit.name for unit in units if unit.name.rpartition(".")[2] == last):
                if (moved := Address(path, name, address.statement)).find(units):
                    return str(moved)
        edited = [
            str(Address(path, enclosing_name(units, i), "" if unit.name else unit.code[:_SHOWN]))
            for path, units in zip(own, map(self.units, own), strict=True)
            for i, unit in enumerate(units)
            if unit.kind != "part" and bool(unit.name) != bool(address.statement)
        ]
        return _closest(str(address), edited)


def _closest(text: str, choices: Sequence[str]) -> str:
    return next(iter(get_close_matches(text, choices, n=1)), "")
