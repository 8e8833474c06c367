"""`reqmut-map.toml`: reading it, and adding to it without disturbing what the user wrote."""

from __future__ import annotations

import re
import zlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NoReturn

import pytest
import tomlkit
from tomlkit.exceptions import ParseError, TOMLKitError
from tomlkit.items import Array, Table

from pytest_reqmut.core import ids
from pytest_reqmut.core.atomic import write_atomically
from pytest_reqmut.core.model import Requirement
from pytest_reqmut.own.address import Address

MAP_NAME = "reqmut-map.toml"
_VERSION = 1
_KEY = re.compile(r"""\s*("(?:[^"\\]|\\.)*"|'[^']*'|[\w-]+)\s*[=.]""")
_NEW_MAP = f"""\
# Which requirement each piece of code serves. [] means none, and the narrowest entry wins:
#   "shop/wiring.py" = []                              a file, folder or glob
#   "shop/cart.py::Cart.add" = ["R1"]                  a function, class or constant
#   "shop/cart.py::Cart.add::if quantity >" = ["R2"]   the statement that starts so, with its body
# An entry marked `# draft` counts as inferred until you delete that comment or change its IDs.
version = {_VERSION}
"""


@dataclass(frozen=True)
class MapEntry:
    """One line of `[owners]`, with its IDs as they are written."""

    address: Address
    requirements: tuple[str, ...]
    line: int = 0
    draft: bool = False
    """`reqmut map` wrote it, and nobody has confirmed it."""
    why: str = ""


@dataclass(frozen=True)
class OwnerMap:
    """What a map says."""

    entries: tuple[MapEntry, ...] = ()
    accepted: Mapping[str, str] = field(default_factory=dict)
    """By requirement, a new text that a reviewer has accepted with the tests as they are."""

    def accepts(self, requirement: Requirement) -> bool:
        """Is the requirement's present text the accepted one?"""
        texts = (self.accepted.get(name) for name in (requirement.id, ids.bare(requirement.id)))
        return any(printable(t) == printable(requirement.text) for t in texts if t is not None)


def acceptance(requirement: Requirement) -> str:
    """The line under `[accepted]` that accepts the requirement's present text."""
    return tomlkit.dumps({requirement.id: printable(requirement.text)}).strip()


def read_map(root: Path) -> OwnerMap:
    """An empty map if there is none. Raises `pytest.UsageError`, naming the line."""
    return parse_map(map_text(root))


def map_text(root: Path) -> str:
    try:
        return (root / MAP_NAME).read_bytes().decode("utf-8-sig")
    except FileNotFoundError:
        return ""
    except UnicodeDecodeError as error:
        _fail(error.object.count(b"\n", 0, error.start) + 1, "save this file as UTF-8")
    except OSError as error:
        raise pytest.UsageError(f"cannot read {MAP_NAME}: {error.strerror}") from None


def parse_map(text: str) -> OwnerMap:
    """Raises `pytest.UsageError`, naming the line."""
    lines = _key_lines(text)
    document = _document(text)
    version = document.get("version", _VERSION)
    if version != _VERSION:
        problem = f"this pytest-reqmut reads `version = {_VERSION}`; a newer map needs a newer one"
        _fail(lines.get("version", 1), problem)
    for name, value in document.items():
        if name in ("owners", "accepted") and not isinstance(value, dict):
            _fail(lines.get(name, 1), f"`{name}` must be a table, written [{name}]")
        if name != "version" and not isinstance(value, dict):
            _fail(lines.get(name, 1), f'"{name}" must stand below the line [owners]')
        if name != "owners" and name.lower() in ("owner", "owners"):
            _fail(text.count("\n", 0, text.find(f"[{name}")) + 1, f"write [owners], not [{name}]")
    accepted = document.get("accepted", {})
    for name, value in accepted.items():
        if not isinstance(value, str):
            _fail(lines.get(name, 1), 'under [accepted], write "ID" = "the accepted text"')
    owners = document.get("owners", {})
    entries = tuple(_entry(code, value, lines.get(code, 1)) for code, value in owners.items())
    return OwnerMap(entries, {name: str(value) for name, value in accepted.items()})


def _fail(line: int, problem: str) -> NoReturn:
    raise pytest.UsageError(f"{MAP_NAME}:{line}: {problem}") from None


def _document(text: str) -> tomlkit.TOMLDocument:
    try:
        return tomlkit.parse(text)
    except ParseError as error:
        _fail(error.line, f"this is not valid TOML: {str(error).rpartition(' at line')[0]}")
    except TOMLKitError as error:  # a repeated key, for which tomlkit gives no line
        repeated = (line for key, line in _key_lines(text).items() if f'"{key}"' in str(error))
        _fail(next(repeated, 1), f"this is not valid TOML: {error}")


def _key_lines(text: str) -> dict[str, int]:
    """The last line on which each key stands, since tomlkit keeps no positions."""
    lines = enumerate(text.split("\n"), 1)
    return {key: number for number, line in lines if (key := key_on(line))}


def key_on(line: str) -> str:
    """The key with which this line of TOML starts, if any."""
    try:
        return next(iter(tomlkit.parse(f"{match[1]} = 0"))) if (match := _KEY.match(line)) else ""
    except TOMLKitError:
        return ""


def _entry(code: str, value: object, line: int) -> MapEntry:
    names = [value] if isinstance(value, str) else value
    if not isinstance(names, list) or not all(isinstance(name, str) for name in names):
        _fail(line, 'write "PATH::NAME" = ["ID", ...], with the code and each ID in quotes')
    requirements = tuple(name.strip() for name in names)
    comment = value.trivia.comment if isinstance(value, Array) else ""
    return MapEntry(Address.parse(code), requirements, line, _draft_mark(requirements) in comment)


def _draft_mark(requirements: Sequence[str]) -> str:
    """It holds a checksum of the IDs, so that an entry is a draft no more once they are changed."""
    return f"# draft {zlib.crc32(' '.join(requirements).encode()) & 0xFFFF:04x}"


def entry_line(entry: MapEntry) -> str:
    """The entry as one line of TOML."""
    why = printable(entry.why)
    comment = f"{_draft_mark(entry.requirements)}: {why}" if entry.draft else why and f"# {why}"
    pair = tomlkit.dumps({str(entry.address): list(entry.requirements)}).strip()
    return f"{pair}  {comment}".rstrip()


def printable(text: str) -> str:
    """Text that can stand in a TOML comment."""
    return " ".join("".join(c if c.isprintable() else " " for c in text).split())


def with_lines(text: str, lines: Iterable[str]) -> str:
    """A map's text with these entries and comments at the end of `[owners]`."""
    newline = "\r\n" if "\r\n" in text else "\n"
    text = text.replace("\r\n", "\n") if text.strip() else _NEW_MAP
    owners = _document(text).get("owners")
    if owners is None:
        before, after = text.rstrip() + "\n\n[owners]", ""
    elif isinstance(owners, Table) and (header := re.search(r"(?m)^\s*\[\W*owners\W*?\]", text)):
        following = re.compile(r"(?m)^(?:#.*\n)*[ \t]*\[").search(text, header.end())
        stop = following.start() if following else len(text)
        before, after = text[:stop].rstrip(), text[stop:] and "\n" + text[stop:]
    else:
        _fail(_key_lines(text).get("owners", 1), "write `owners` as one table, under [owners]")
    return "\n".join((before, *lines, after)).replace("\n", newline)


def with_addresses(text: str, moved: Mapping[Address, Sequence[Address]]) -> str:
    """Give a map's text with new addresses in place of these, and all else as it was written."""
    lines = text.split("\n")
    for entry in reversed(parse_map(text).entries):
        line = lines[entry.line - 1]
        if entry.address in moved and (key := _KEY.match(line)):
            first, *others = moved[entry.address]
            quoted = tomlkit.string(str(first)).as_string()
            ending = "\r" if line.endswith("\r") else ""
            lines[entry.line - 1 : entry.line] = [
                *(entry_line(replace(entry, address=other)) + ending for other in others),
                line[: key.start(1)] + quoted + line[key.end(1) :],
            ]
    return "\n".join(lines)


def write_map(root: Path, text: str) -> None:
    """Replace the map at once, and only by a text that reads."""
    parse_map(text)
    try:
        write_atomically((root / MAP_NAME).resolve(), text.encode())
    except OSError as error:
        raise pytest.UsageError(f"cannot write {MAP_NAME}: {error.strerror}") from None


def confirm(root: Path, entries: Iterable[MapEntry]) -> None:
    """Write these entries, each in the place of any earlier one for the same code."""
    new = {entry.address: entry for entry in entries}
    document = _document(map_text(root))
    owners = document.get("owners", {})
    for code in list(owners):
        if entry := new.pop(Address.parse(code), None):
            owners[code] = list(entry.requirements)
            trivia = owners[code].trivia
            trivia.comment_ws, trivia.comment = "  ", f"# {printable(entry.why) or 'confirmed'}"
    write_map(root, with_lines(document.as_string(), map(entry_line, new.values())))
