"""Applies the OpenSpec changes that are under way to the specs that they change.

Code and tests follow a change before it is archived, so its text is the one to check them against.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from pytest_reqmut.core import ids
from pytest_reqmut.trace.formats.document import Document, SpecDefinition

_DELTA = re.compile(r"(?P<top>.*/openspec)/changes/(?P<change>[^/]+)/(?P<spec>specs/.+)")
_SECTION = re.compile(r"##\s+(ADDED|MODIFIED|REMOVED|RENAMED)\s+Requirements", re.IGNORECASE)
_NAME = re.compile(r"\W*(?:(FROM|TO)\W+)?Requirement:\s*(.*\w[^`\w]*?)[`\s]*$", re.IGNORECASE)


def apply_changes(documents: dict[Path, Document], files: Sequence[Path]) -> list[str]:
    """Change `documents` as the deltas among `files` say, and describe each change that is made."""
    made = []
    for path in files:
        if not (delta := _DELTA.fullmatch(path.as_posix())):
            continue
        main = Path(delta["top"], delta["spec"])
        if main in documents and _has_begun(Path(delta["top"], "changes", delta["change"])):
            made += [f"{delta['change']} {what}" for what in _apply(documents, main, path)]
    return made


def _has_begun(change: Path) -> bool:
    """A change is only a proposal while its list of tasks has none ticked."""
    marks = re.findall(r"(?m)^\s*[-*] \[([ xX])\]", _text(change / "tasks.md"))
    return set(marks) != {" "}


def _text(path: Path) -> str:
    with suppress(OSError):
        return path.read_text("utf-8-sig", "replace")
    return ""


def _apply(documents: dict[Path, Document], main: Path, delta: Path) -> Iterator[str]:
    current = {ids.key(each.id): each for each in documents[main].definitions}
    proposed: dict[str, SpecDefinition] = {}
    if delta in documents:
        proposed = {ids.key(each.id): each for each in documents[delta].definitions}
    old_name = ""
    # As `openspec archive` does: first the renamings, since the other sections use the new names.
    entries = sorted(_entries(_text(delta)), key=lambda entry: entry[0] != "RENAMED")
    for section, direction, name in entries:
        key = ids.key(name)
        if direction == "FROM":
            old_name = name
        elif direction == "TO" and ids.key(old_name) in current:
            current[key] = replace(current.pop(ids.key(old_name)), id=name)
            yield f"renames {old_name} to {name}"
        elif section == "REMOVED" and key in current:
            del current[key]
            yield f"removes {name}"
        elif section == "MODIFIED" and key in current and key in proposed:
            current[key] = replace(current[key], text=proposed.pop(key).text)
            yield f"modifies {name}"
    in_order = sorted(current.values(), key=lambda each: each.line)
    documents[main] = replace(documents[main], definitions=in_order)
    if delta in documents:
        documents[delta] = replace(documents[delta], definitions=list(proposed.values()))


def _entries(text: str) -> Iterator[tuple[str, str, str]]:
    """Each requirement that a delta names: its section, FROM or TO in a renaming, and its ID."""
    section = ""
    for line in text.splitlines():
        if heading := _SECTION.match(line):
            section = heading[1].upper()
        elif found := _NAME.match(line):
            name = " ".join(found[2].replace(":", " ").split())
            first_word = name.partition(" ")[0]
            name = first_word if ids.USUAL.fullmatch(first_word) else name
            yield section, (found[1] or "").upper(), name
