"""Reads the project's spec files, and tells of all that it cannot use."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pytest

from pytest_reqmut.core import ids
from pytest_reqmut.core.model import Note
from pytest_reqmut.core.settings import Settings
from pytest_reqmut.trace import finding, formats
from pytest_reqmut.trace.echoes import is_index, without_echoes, without_summaries
from pytest_reqmut.trace.formats.document import (
    SECTIONS,
    BadSpec,
    Document,
    NotSupported,
    SpecDefinition,
)
from pytest_reqmut.trace.formats.tools import doorstop_folder
from pytest_reqmut.trace.openspec import apply_changes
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
    reader = _DocumentReader(settings, hook)
    for given in settings.specs:
        reader.read_named(given)
    if not settings.specs:
        for path in finding.usual_files(settings.root):
            reader.read(path)
        if not reader.documents:
            for path in finding.readmes(settings.root):
                reader.read(path, tentative=True)
            for path in finding.files_above(settings.root):
                reader.read(path)
    if changes := apply_changes(reader.documents, reader.files):
        text = "These OpenSpec changes are under way, and count as applied"
        reader.notes.append(Note("spec", text, tuple(changes)))
    documents = dict(without_echoes(reader.documents))
    if not (settings.specs or settings.spec_map):
        documents = dict(without_summaries(documents))
    specs = index_documents(documents, settings)
    for name, document in reader.incomplete.items():
        lost = (why for each, why in document.passed_over if ids.key(each) not in specs.entries)
        if items := (*document.left_out, *dict.fromkeys(lost)):
            reader.notes.append(Note("spec", f"spec {name}: these parts are left out", items))
    return replace(specs, notes=tuple(reader.notes), doubtful=reader.doubtful)


class _DocumentReader:
    """The documents read so far.

    A problem in a spec that the user named stops the run; in one that we found, it is a note.
    """

    def __init__(self, settings: Settings, hook: Any) -> None:
        self._settings = settings
        self._hook = hook
        self._seen: dict[str, bool] = {}
        self.files: list[Path] = []
        """All that were read, even those that define nothing."""
        self.documents: dict[Path, Document] = {}
        self.notes: list[Note] = []
        self.doubtful: dict[str, str] = {}
        self.incomplete: dict[str, Document] = {}

    def read_named(self, given: Path) -> None:
        name = shown_path(given, self._settings.root)
        paths = finding.named_files(given)
        if not paths and not given.exists():
            raise pytest.UsageError(f"spec {name}: no such file or folder")
        told, known = len(self.notes), len(self.incomplete)
        if not sum(self.read(path, alone=path == given) for path in paths):
            lines = [f"spec {name}: no requirement IDs found; {formats.advice(given)}"]
            lines += (note.text for note in self.notes[told:])
            for document in list(self.incomplete.values())[known:]:
                lines += document.left_out[:3]
            raise pytest.UsageError("\n  ".join(lines))

    def read(self, path: Path, *, alone: bool = False, tentative: bool = False) -> bool:
        """Say whether the file defines anything."""
        if (real := os.path.realpath(path)) in self._seen:
            return self._seen[real]
        self._seen[real] = False
        self.files.append(path)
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
        if tentative or (not alone and self._is_change_to_a_spec(path)):
            found = [replace(one, group=one.group or _series(one.id)) for one in found]
        elif alone and all(one.group for one in found):
            found = [replace(one, group="") for one in found if one.group != SECTIONS]
        elif all(one.group for one in found) and _should_define(path, document):
            self.doubtful[name] = formats.advice(path)
        if document.left_out or document.passed_over:
            self.incomplete[name] = document
        if found:
            self.documents[path] = replace(document, definitions=found)
        self._seen[real] = bool(found)
        return bool(found)

    def _is_change_to_a_spec(self, path: Path) -> bool:
        """Whether a file is an OpenSpec change beside main specs.

        Until its first change is archived, an OpenSpec project has nothing but proposals.
        """
        return finding.is_proposal(path) and not all(map(finding.is_proposal, self.documents))

    def _document(self, path: Path, alone: bool) -> Document | None:
        """Parse a file. Give None if it is plainly no spec."""
        try:
            given = self._hook.pytest_reqmut_read_spec(path=path)
            if given is not None:
                return Document(
                    [SpecDefinition(str(name), text, line) for name, text, line in given]
                )
            if not alone and not formats.is_known(path):
                return _without_reader(path)
            if path.stat().st_size > MAX_BYTES:
                kind = BadSpec if path.suffix.lower() not in formats.OFFICE else NotSupported
                raise kind(f"larger than the limit of {MAX_BYTES // 10**6} MB; split it")
            data = path.read_bytes()
        except OSError as error:
            raise BadSpec(f"cannot be read: {error.strerror or error}") from None
        if not alone and not finding.is_worth_parsing(path, data):
            return None
        return formats.parse(path, data, self._settings.patterns)

    def _once_each(
        self, name: str, definitions: Sequence[SpecDefinition]
    ) -> Iterator[SpecDefinition]:
        first: dict[str, SpecDefinition] = {}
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


def _should_define(path: Path, document: Document) -> bool:
    """Whether a file should define requirements.

    Indexes, Doorstop's headings and StrictDoc's plain documents need not.
    """
    if document.passed_over or document.left_out:
        return False
    return not (is_index(path) or doorstop_folder(path) or path.suffix == ".sdoc")


def _without_reader(path: Path) -> Document | None:
    """Note the usual IDs in a file that has no reader, in case no spec defines them."""
    if path.suffix.lower() not in formats.NO_READER or path.stat().st_size > MAX_BYTES:
        return None
    words = re.findall(ids.WORD, path.read_bytes().decode("utf-8", "replace"))
    names = list(filter(ids.USUAL.fullmatch, dict.fromkeys(words)))
    reason = f"all of it, as {path.suffix} files are not read; {formats.advice(path)}"
    return Document([], passed_over=[(name, reason) for name in names]) if names else None
