"""The project's specs: what they define, and the names that they go by."""

from __future__ import annotations

import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from typing import Any

import pytest

from pytest_reqmut.core import ids
from pytest_reqmut.core.model import Note, Requirement
from pytest_reqmut.core.settings import Settings
from pytest_reqmut.trace import finding, formats
from pytest_reqmut.trace.formats.document import SECTIONS, BadSpec, Definition, Document
from pytest_reqmut.trace.words import split_words

MAX_BYTES = 10_000_000
_GENERIC = {"spec", "specs", "specification", "requirements", "reqs", "readme", "index", "needs"}


@dataclass(frozen=True, eq=False)
class Spec:
    path: str
    """A file, or the folder of a Doorstop document."""
    name: str
    keys: frozenset[str]
    """The key of each name that it goes by."""

    def goes_by(self, name: str) -> bool:
        """By one of its names, or by some of the words in its name."""
        words = set(split_words(name)) - _GENERIC - {"feature", "md"}
        if ids.key(name) in self.keys:
            return True
        return bool(words) and words <= set(split_words(self.name))


@dataclass(frozen=True, eq=False)
class Entry:
    """A definition, and the spec that it stands in."""

    id: str
    text: str
    path: str
    line: int
    group: str
    spec: Spec
    parent: str = ""


@dataclass(frozen=True)
class Specs:
    files: tuple[Path, ...]
    all: tuple[Spec, ...]
    in_order: tuple[Entry, ...]
    entries: Mapping[str, Sequence[Entry]]
    """By the key of their ID."""
    mapping: tuple[tuple[str, tuple[Spec, ...]], ...]
    """`reqmut_spec_map`, the longest test path first."""
    notes: tuple[Note, ...]

    def look_up(self, name: str, qualifier: str = "") -> Sequence[Entry]:
        """The definitions that a tag may mean."""
        found = self.entries.get(ids.key(name), ())
        if not found and ids.NUMBER.fullmatch(name):
            spelled = (ids.key(prefix + name) for prefix in ("R", "REQ"))
            found = [entry for key in spelled for entry in self.entries.get(key, ())]
        if not found and not qualifier and (split := re.fullmatch(r"(.+)[#:/](.+)", name)):
            return self.look_up(split[2], split[1])
        if qualifier:
            named = {spec for spec in self.all if ids.key(qualifier) in spec.keys}
            found = [e for e in found if (e.spec in named if named else e.spec.goes_by(qualifier))]
        found = [entry for entry in found if not entry.group] or found
        return [entry for entry in found if entry.id == name] or found


def parse_spec(path: Path, data: bytes, settings: Settings) -> list[tuple[str, str, int]]:
    """The ID, text and line of each requirement; none if this version cannot be read."""
    try:
        document = formats.parse(path, data, settings.patterns)
    except BadSpec:
        return []
    first = {found.id: found for found in reversed(document.definitions)}
    return [(found.id, found.text, found.line) for found in reversed(first.values())]


def read_specs(settings: Settings, hook: Any) -> Specs:
    reader = _Reader(settings, hook)
    for given in settings.specs:
        reader.read_named(given)
    if not settings.specs:
        for path in finding.usual_files(settings.root):
            reader.read(path)
        if not reader.documents:
            for path in finding.readmes(settings.root):
                reader.read(path, tentative=True)
    return _index(dict(_without_echoes(reader.documents)), reader.notes, settings)


def _shown(path: Path, root: Path) -> str:
    return (Path(os.path.relpath(path, root)) if path.drive == root.drive else path).as_posix()


class _Reader:
    """A problem in a spec that the user named stops the run; in one that we found, it is a note."""

    def __init__(self, settings: Settings, hook: Any) -> None:
        self._settings = settings
        self._hook = hook
        self._seen: dict[Path, bool] = {}
        self.documents: dict[Path, Document] = {}
        self.notes: list[Note] = []

    def read_named(self, given: Path) -> None:
        name = _shown(given, self._settings.root)
        paths = finding.named_files(given)
        if not paths and not given.exists():
            raise pytest.UsageError(f"spec {name}: no such file or folder")
        if not sum(self.read(path, alone=path == given) for path in paths):
            how = "a table needs an ID column and a text column"
            if given.suffix.lower() not in formats.TABLES:
                how = "define each at the start of a line, as in '- R1: Orders ship free.'"
            raise pytest.UsageError(f"spec {name}: no requirement IDs found; {how}")

    def read(self, path: Path, *, alone: bool = False, tentative: bool = False) -> bool:
        """Say whether the file defines anything."""
        if (real := path.resolve()) in self._seen:
            return self._seen[real]
        try:
            document = self._document(path, alone)
        except BadSpec as error:
            self._complain(path, error.line, str(error), "the file is left out", broken=True)
            document = Document([])
        found = list(self._once_each(path, document.definitions))
        if tentative:
            found = [replace(one, group=one.group or ids.family(one.id)) for one in found]
        elif alone and all(one.group for one in found):
            found = [replace(one, group="") for one in found if one.group != SECTIONS]
        if found:
            self.documents[path] = replace(document, definitions=found)
        self._seen[real] = bool(found)
        return bool(found)

    def _document(self, path: Path, alone: bool) -> Document:
        try:
            given = self._hook.pytest_reqmut_read_spec(path=path)
            if given is not None:
                return Document([Definition(str(name), text, line) for name, text, line in given])
            if not alone and not formats.is_known(path):
                return Document([])
            if path.stat().st_size > MAX_BYTES:
                raise BadSpec(f"larger than the limit of {MAX_BYTES // 10**6} MB; split it")
            data = path.read_bytes()
        except OSError as error:
            raise BadSpec(f"cannot be read: {error.strerror or error}") from None
        if not alone and not finding.is_worth_parsing(path, data):
            return Document([])
        return formats.parse(path, data, self._settings.patterns)

    def _once_each(self, path: Path, definitions: Sequence[Definition]) -> Iterator[Definition]:
        first: dict[str, Definition] = {}
        for found in definitions:
            if (earlier := first.setdefault(found.id.upper(), found)) is found:
                yield found
            elif not found.group:
                problem = f"{found.id} is defined twice, first on line {earlier.line}"
                self._complain(path, found.line, problem, "the first is used", broken=False)

    def _complain(self, path: Path, line: int, problem: str, result: str, broken: bool) -> None:
        place = _shown(path, self._settings.root) + (f":{line}" if line else "")
        if self._settings.specs:
            raise pytest.UsageError(f"spec {place}: {problem}")
        self.notes.append(Note("spec", f"spec {place}: {problem} ({result})", broken=broken))


def _without_echoes(documents: Mapping[Path, Document]) -> Iterator[tuple[Path, Document]]:
    """Drop what an index or a list of cross-references repeats from other files."""
    firm = {
        path: {found.id for found in document.definitions if not found.weak}
        for path, document in documents.items()
    }
    details = {name for path, names in firm.items() if not _is_index(path) for name in names}
    for path, document in documents.items():
        series = set(map(ids.family, firm[path]))
        is_echo = all(found.id in details for found in document.definitions) and _is_index(path)
        kept = [
            found
            for found in document.definitions
            if not (found.weak and found.id in details and ids.family(found.id) not in series)
        ]
        if kept and not is_echo:
            yield path, replace(document, definitions=kept)


def _is_index(path: Path) -> bool:
    return path.stem.lower() in ("readme", "index", "overview", "summary")


def _index(documents: Mapping[Path, Document], notes: list[Note], settings: Settings) -> Specs:
    homes = {
        path: _shown(path.parent if document.is_item else path, settings.root)
        for path, document in documents.items()
    }
    names = _names(list(dict.fromkeys(homes.values())))
    specs: dict[str, Spec] = {}
    entries: dict[str, list[Entry]] = defaultdict(list)
    in_order = []
    for path, document in documents.items():
        home, shown = homes[path], _shown(path, settings.root)
        if home not in specs:
            aliases = [names[home], *_aliases(home), *filter(None, [document.id])]
            specs[home] = Spec(home, names[home], frozenset(map(ids.key, aliases)))
        for found in document.definitions:
            entry = Entry(
                found.id, found.text, shown, found.line, found.group, specs[home], found.parent
            )
            rivals = entries[ids.key(found.id)]
            if not any(_is_copy(entry, rival) for rival in rivals):
                rivals.append(entry)
                in_order.append(entry)
    every = tuple(specs.values())
    mapping = tuple(_mapping(every, settings))
    return Specs(tuple(documents), every, tuple(in_order), dict(entries), mapping, tuple(notes))


def index_rows(rows: Iterable[Requirement]) -> tuple[Specs, dict[Entry, str]]:
    """The specs behind traced rows, and the row of each definition."""
    rows = list(rows)
    names = _names(list(dict.fromkeys(row.path for row in rows)))
    names |= {row.path: name for row in rows if row.path and (name := ids.split(row.id)[0])}
    specs = {
        path: Spec(path, name, frozenset(map(ids.key, [name, *_aliases(path)])))
        for path, name in names.items()
    }
    row_ids = {
        Entry(ids.bare(row.id), row.text, row.path, row.line, "", specs[row.path]): row.id
        for row in rows
    }
    entries = defaultdict(list)
    for entry in row_ids:
        entries[ids.key(entry.id)].append(entry)
    return Specs((), tuple(specs.values()), tuple(row_ids), dict(entries), (), ()), row_ids


def _is_copy(entry: Entry, rival: Entry) -> bool:
    """An export of a spec, kept beside it, repeats its requirements word for word."""
    formats_differ = PurePosixPath(entry.path).suffix != PurePosixPath(rival.path).suffix
    return formats_differ and entry.id == rival.id and entry.text == rival.text


def _parts(path: str) -> tuple[str, ...]:
    parts = PurePosixPath(path).with_suffix("").parts if path.strip("./") else (path,)
    return parts[:-1] if len(parts) > 1 and parts[-1].lower() in _GENERIC else parts


def _names(paths: Sequence[str]) -> dict[str, str]:
    """The shortest end of each path that tells it from the others."""
    choices = {
        path: ["/".join(_parts(path)[-size:]) for size in range(1, len(_parts(path)) + 1)]
        for path in paths
    }
    uses = Counter(name for names in choices.values() for name in names)
    return {path: next((n for n in choices[path] if uses[n] == 1), path) for path in paths}


def _aliases(path: str) -> Iterator[str]:
    for parts in (PurePosixPath(path).parts, _parts(path)):
        yield from ("/".join(parts[start:]) for start in range(len(parts)))
    if numbered := re.fullmatch(r"(\d+)[-_ ](.+)", _parts(path)[-1]):
        yield from (numbered[1], numbered[2], f"spec-{numbered[1]}")


def _mapping(specs: Sequence[Spec], settings: Settings) -> Iterator[tuple[str, tuple[Spec, ...]]]:
    for tests, name in sorted(settings.spec_map, key=lambda pair: -len(pair[0])):
        folder = name.replace("\\", "/").removeprefix("./").rstrip("/") + "/"
        meant = [s for s in specs if ids.key(name) in s.keys or s.path.startswith(folder)]
        meant = meant or [spec for spec in specs if spec.goes_by(name)]
        if not meant:
            choices = ", ".join(spec.name for spec in specs[:10]) or "none"
            raise pytest.UsageError(
                f"reqmut_spec_map = {tests} = {name}: no such spec (found: {choices})"
            )
        yield tests.replace("\\", "/").removeprefix("./").rstrip("/"), tuple(meant)
