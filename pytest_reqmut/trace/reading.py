"""Reads the project's spec files, and tells of all that it cannot use."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pytest

from pytest_reqmut.core import ids
from pytest_reqmut.core.model import Note
from pytest_reqmut.core.settings import Settings
from pytest_reqmut.trace import finding, formats
from pytest_reqmut.trace.formats.document import (
    SECTIONS,
    BadSpec,
    Definition,
    Document,
    NotSupported,
)
from pytest_reqmut.trace.formats.tools import doorstop_folder
from pytest_reqmut.trace.specs import Specs, index_documents, shown_path

MAX_BYTES = 10_000_000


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
    specs = index_documents(dict(_without_echoes(reader.documents)), settings)
    return replace(specs, notes=tuple(reader.notes), doubtful=tuple(reader.doubtful))


class _Reader:
    """The documents read so far.

    A problem in a spec that the user named stops the run; in one that we found, it is a note.
    """

    def __init__(self, settings: Settings, hook: Any) -> None:
        self._settings = settings
        self._hook = hook
        self._seen: dict[str, bool] = {}
        self.documents: dict[Path, Document] = {}
        self.notes: list[Note] = []
        self.doubtful: list[str] = []

    def read_named(self, given: Path) -> None:
        name = shown_path(given, self._settings.root)
        paths = finding.named_files(given)
        if not paths and not given.exists():
            raise pytest.UsageError(f"spec {name}: no such file or folder")
        told = len(self.notes)
        if not sum(self.read(path, alone=path == given) for path in paths):
            how = "a table needs an ID column and a text column"
            if given.suffix.lower() not in formats.TABLES:
                how = "define each at the start of a line, as in '- R1: Orders ship free.'"
            causes = [line for note in self.notes[told:] for line in (note.text, *note.items[:3])]
            raise pytest.UsageError(
                "\n  ".join([f"spec {name}: no requirement IDs found; {how}", *causes])
            )

    def read(self, path: Path, *, alone: bool = False, tentative: bool = False) -> bool:
        """Say whether the file defines anything."""
        if (real := os.path.realpath(path)) in self._seen:
            return self._seen[real]
        self._seen[real] = False
        name = shown_path(path, self._settings.root)
        try:
            document = self._document(path, alone)
        except BadSpec as error:
            # A file in a format that nobody asked us to read may be a mere copy of the spec.
            serious = alone or path.suffix == ".reqif" or not isinstance(error, NotSupported)
            stops = serious and bool(self._settings.specs)
            self._complain(name, error.line, f"{error}", "the file is left out", stops, serious)
            return False
        if document is None:
            return False
        found = list(self._once_each(name, document.definitions))
        if tentative or finding.is_proposal(path):
            found = [replace(one, group=one.group or _series(one.id)) for one in found]
        elif alone and all(one.group for one in found):
            found = [replace(one, group="") for one in found if one.group != SECTIONS]
        elif all(one.group for one in found) and not (_is_index(path) or doorstop_folder(path)):
            self.doubtful.append(name)
        if document.left_out:
            text = f"spec {name}: these parts are left out"
            self.notes.append(Note("spec", text, tuple(document.left_out)))
        if found:
            self.documents[path] = replace(document, definitions=found)
        self._seen[real] = bool(found)
        return bool(found)

    def _document(self, path: Path, alone: bool) -> Document | None:
        """None for a file that is plainly no spec."""
        try:
            given = self._hook.pytest_reqmut_read_spec(path=path)
            if given is not None:
                return Document([Definition(str(name), text, line) for name, text, line in given])
            if not alone and not formats.is_known(path):
                return None
            if path.stat().st_size > MAX_BYTES:
                kind = BadSpec if path.suffix.lower() not in formats.OFFICE else NotSupported
                raise kind(f"larger than the limit of {MAX_BYTES // 10**6} MB; split it")
            data = path.read_bytes()
        except OSError as error:
            raise BadSpec(f"cannot be read: {error.strerror or error}") from None
        if not alone and not finding.is_worth_parsing(path, data):
            return None
        return formats.parse(path, data, self._settings.patterns)

    def _once_each(self, name: str, definitions: Sequence[Definition]) -> Iterator[Definition]:
        first: dict[str, Definition] = {}
        for found in definitions:
            if (earlier := first.setdefault(found.id.upper(), found)) is found:
                yield found
            elif not found.group:
                problem = f"{found.id} is defined twice, first on line {earlier.line}"
                stops = bool(self._settings.specs)
                self._complain(name, found.line, problem, "the first is used", stops, False)

    def _complain(
        self, name: str, line: int, problem: str, result: str, stops: bool, broken: bool
    ) -> None:
        text = f"spec {name}:{line}: {problem}" if line else f"spec {name}: {problem}"
        if stops:
            raise pytest.UsageError(text)
        self.notes.append(Note("spec", f"{text} ({result})", broken=broken))


def _series(name: str) -> str:
    return ids.family(name) if any(map(str.isdigit, name)) else "names"


def _without_echoes(documents: Mapping[Path, Document]) -> Iterator[tuple[Path, Document]]:
    """Drop what an index, a list of cross-references or a built file repeats from other files."""
    firm = {
        path: {found.id for found in document.definitions if not found.weak}
        for path, document in documents.items()
    }
    sources = (path for path in firm if not (_is_index(path) or documents[path].is_built))
    details = {name for path in sources for name in firm[path]}
    written = {name for path in firm if not documents[path].is_built for name in firm[path]}
    for path, document in documents.items():
        series = set(map(ids.family, firm[path]))
        kept = [
            found
            for found in document.definitions
            if not (found.weak and found.id in details and ids.family(found.id) not in series)
        ]
        if document.is_built:
            kept = [found for found in kept if found.id not in written]
            written |= firm[path]
        if kept and not (_is_index(path) and all(found.id in details for found in kept)):
            yield path, replace(document, definitions=kept)


def _is_index(path: Path) -> bool:
    return path.stem.lower() in ("readme", "index", "overview", "summary")
