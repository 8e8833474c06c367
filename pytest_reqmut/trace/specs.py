"""The project's specs: what they define, and the names that they go by."""

from __future__ import annotations

import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

import pytest

from pytest_reqmut.core import ids
from pytest_reqmut.core.model import Note, Requirement
from pytest_reqmut.core.settings import Settings
from pytest_reqmut.trace.formats.document import Document
from pytest_reqmut.trace.formats.tools import doorstop_folder, is_item
from pytest_reqmut.trace.words import split_words

_GENERIC = {"spec", "specs", "specification", "requirements", "reqs", "readme", "index", "needs"}


@dataclass(frozen=True, eq=False)
class Spec:
    """A document that numbers its own requirements."""

    path: str
    """A file, or the folder of a Doorstop document."""
    name: str
    keys: frozenset[str]
    """The key of each name that it goes by."""

    def goes_by(self, name: str) -> bool:
        """Whether this is one of the spec's names, or some of the words in its name."""
        words = set(split_words(name)) - _GENERIC - {"feature", "md"}
        if ids.key(name) in self.keys:
            return True
        return bool(words) and words <= set(split_words(self.name))


@dataclass(frozen=True, eq=False)
class SpecItem:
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
    """All that the project's specs define."""

    files: tuple[Path, ...]
    all: tuple[Spec, ...]
    in_order: tuple[SpecItem, ...]
    entries: Mapping[str, Sequence[SpecItem]]
    """By the key of their ID."""
    mapping: tuple[tuple[str, tuple[Spec, ...]], ...] = ()
    """`reqmut_spec_map`, the longest test path first."""
    notes: tuple[Note, ...] = ()
    doubtful: Mapping[str, str] = field(default_factory=dict)
    """Files that look like specs but define nothing for certain, and what to do about each."""

    def look_up(self, name: str, qualifier: str = "") -> Sequence[SpecItem]:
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


def shown_path(path: Path, root: Path) -> str:
    return (Path(os.path.relpath(path, root)) if path.drive == root.drive else path).as_posix()


def index_documents(documents: Mapping[Path, Document], settings: Settings) -> Specs:
    homes = {
        path: shown_path((is_item(path) and doorstop_folder(path)) or path, settings.root)
        for path in documents
    }
    names = _names(list(dict.fromkeys(homes.values())))
    specs: dict[str, Spec] = {}
    entries: dict[str, list[SpecItem]] = defaultdict(list)
    in_order = []
    for path, document in documents.items():
        home, shown = homes[path], shown_path(path, settings.root)
        if home not in specs:
            aliases = [names[home], *_aliases(home), *filter(None, [document.id])]
            specs[home] = Spec(home, names[home], frozenset(map(ids.key, aliases)))
        for found in document.definitions:
            entry = SpecItem(
                found.id, found.text, shown, found.line, found.group, specs[home], found.parent
            )
            rivals = entries[ids.key(found.id)]
            if not any(_is_copy(entry, rival) for rival in rivals):
                rivals.append(entry)
                in_order.append(entry)
    every = tuple(specs.values())
    mapping = tuple(_mapping(every, settings))
    return Specs(tuple(documents), every, tuple(in_order), dict(entries), mapping)


def index_rows(rows: Iterable[Requirement]) -> tuple[Specs, dict[SpecItem, str]]:
    """The specs behind traced rows, and the row of each definition."""
    rows = list(rows)
    names = _names(list(dict.fromkeys(row.path for row in rows)))
    names |= {row.path: name for row in rows if row.path and (name := ids.split(row.id)[0])}
    specs = {
        path: Spec(path, name, frozenset(map(ids.key, [name, *_aliases(path)])))
        for path, name in names.items()
    }
    row_ids = {
        SpecItem(ids.bare(row.id), row.text, row.path, row.line, "", specs[row.path]): row.id
        for row in rows
    }
    entries = defaultdict(list)
    for entry in row_ids:
        entries[ids.key(entry.id)].append(entry)
    return Specs((), tuple(specs.values()), tuple(row_ids), dict(entries)), row_ids


def _is_copy(entry: SpecItem, rival: SpecItem) -> bool:
    """Whether one definition is the other's copy, word for word, in an export of the spec."""
    formats_differ = PurePosixPath(entry.path).suffix != PurePosixPath(rival.path).suffix
    same = formats_differ and entry.id == rival.id
    return same and split_words(entry.text) == split_words(rival.text)


def _parts(path: str) -> tuple[str, ...]:
    # An OpenSpec change holds a folder with the name of the spec that it changes.
    path = re.sub(r"(?<=openspec/changes/)([^/]+)/specs/", r"\1-", path)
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
    if lettered := re.fullmatch(r"([A-Za-z]{1,8}-?\d+)[-_ ](.+)", _parts(path)[-1]):
        yield from lettered.groups()  # f12-rerank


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
