"""Markdown building blocks in which users' text stays text."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence

from pytest_reqmut.core.model import Note
from pytest_reqmut.report.findings import COUNTED, INLINE
from pytest_reqmut.report.text import clip, first_of, visible

_ENTITIES = {"&": "&amp;", "<": "&lt;", ">": "&gt;", "@": "@&#8203;"}  # no mention is sent
_SPECIAL = re.compile(
    r"[&<>\\`*\[\]|~$#]|@(?=\w)|(?<![^\W_])_|_(?![^\W_])|^[-+=:]|:(?=//)|(?<=www)\."
)
_LIST_NUMBER = re.compile(r"^(\d+)([.)])(?= |$)")
_CODE_SPAN = re.compile(r"(?<!`)(`[^`|]+`)(?!`)")  # a bar would end a table cell
_LINE_BREAKS = re.compile(r" *[^\S ]\s*")
LONGEST = 500


def escape(text: str, length: int = LONGEST) -> str:
    """Make one line of plain text, in which what stands between single backticks stays code."""
    line = _LINE_BREAKS.sub(" ", text).strip()  # a run of spaces may be a value, so it stays
    parts = _CODE_SPAN.split(clip(visible(line), length))
    parts[::2] = [_SPECIAL.sub(lambda m: _ENTITIES.get(m[0], f"\\{m[0]}"), p) for p in parts[::2]]
    return _LIST_NUMBER.sub(r"\1\\\2", "".join(parts))


def _ticks(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])


def code(text: str) -> str:
    """Make a code span. In a table cell, a bar inside it would still end the cell."""
    text = clip(visible(text), LONGEST)
    ticks = _ticks(text, 1)
    return f"{ticks} {text} {ticks}" if "`" in text else f"{ticks}{text}{ticks}"


def fenced(text: str, language: str) -> str:
    ticks = _ticks(text, 3)
    return f"{ticks}{language}\n{text}\n{ticks}"


def bullets(items: Iterable[str], indent: str = "") -> str:
    return "\n".join(f"{indent}- {item}" for item in items)


def note_list(notes: Sequence[Note], most: int) -> str:
    lines = []
    for note in notes:
        text = escape(note.text)
        items = [escape(item) for item in first_of(note.items, most)]
        if note.kind in INLINE:
            text += f": {', '.join(items)}"
        lines.append(f"- **{text}**" if note.broken else f"- {text}")
        if items and note.kind not in INLINE + COUNTED:
            lines.append(bullets(items, "  "))
    return "\n".join(lines)


def document(blocks: Iterable[str]) -> str:
    return "\n\n".join(filter(None, blocks)) + "\n"
