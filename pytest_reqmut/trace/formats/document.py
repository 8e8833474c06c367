"""What the reader of each spec format gives back."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

SECTIONS = "sections"
"""The group of headings that have a plain number."""
STORIES = "stories"
"""The group of Spec Kit's user stories."""
BULLET = re.compile(r"(\s*)(?:[-*+\u2022\u25e6\u00b7\u2013]|(\d{1,4})[.)])\s+")


class BadSpec(Exception):
    """A spec cannot be read."""

    def __init__(self, problem: str, line: int = 0) -> None:
        super().__init__(problem)
        self.line = line


class NotSupported(BadSpec):
    """There is no reader for a spec's format, or its extra is not installed."""


@dataclass(frozen=True, slots=True)
class SpecDefinition:
    """One requirement, as one file gives it."""

    id: str
    text: str
    line: int
    group: str = ""
    """Set where it may be no ID at all, such as a section number.

    The definitions of one group in one file count once a test is tagged with any of them.
    """
    weak: bool = False
    """It reads like a cross-reference, but nothing else in the file defines the ID."""
    parent: str = ""
    """The ID of the definition that the spec's structure puts it under."""


@dataclass(frozen=True, slots=True)
class Document:
    """What one file defines."""

    definitions: Sequence[SpecDefinition]
    id: str = ""
    """The ID of the spec itself, which tags may use as a qualifier."""
    is_built: bool = False
    """A tool makes it from other files, whose definitions come first."""
    left_out: Sequence[str] = ()
    """The place of each part that looks like a requirement and is not read, and the reason."""
    passed_over: Sequence[tuple[str, str]] = ()
    """The same, each after its ID. It is no loss if another file defines that ID."""


def join_text(*parts: object) -> str:
    """Join a title and its text. The title becomes the first sentence."""
    texts = list(dict.fromkeys(filter(None, (str(part or "").strip() for part in parts))))
    if len(texts) < 2:
        return "".join(texts)
    title, body = texts[0], "\n\n".join(texts[1:])
    stop = "" if title[-1] in ".:!?;," else "."
    return title + stop + ("\n" if BULLET.match(body) else " ") + body


def tidy(text: object, *, wrapped: bool = False) -> str:
    """Paragraphs and list items with even spacing. `wrapped` text has its lines joined up."""
    parts: list[str] = []
    gap = "\n\n"
    for line in str(text or "").splitlines():
        if not line.strip():
            gap = "\n\n"
            continue
        if bullet := BULLET.match(line):
            mark = f"{bullet[2]}. " if bullet[2] else "- "
            indent = "  " if bullet[1] else ""
            parts += ("\n", indent, mark, " ".join(line[bullet.end() :].split()))
        else:
            parts += (gap, " ".join(line.split()))
        gap = " " if wrapped else "\n"
    return "".join(parts).strip()


def only(names: Sequence[str]) -> str:
    """Give the one parent, or nothing: a requirement with several is a part of none."""
    return names[0] if len(set(names)) == 1 else ""
