"""What the reader of each spec format gives back."""

from collections.abc import Sequence
from dataclasses import dataclass

SECTIONS = "sections"
"""The group of headings that have a plain number."""


class BadSpec(Exception):
    def __init__(self, problem: str, line: int = 0) -> None:
        super().__init__(problem)
        self.line = line


@dataclass(frozen=True, slots=True)
class Definition:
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
    definitions: Sequence[Definition]
    id: str = ""
    """The ID of the spec itself, which tags may use as a qualifier."""
    is_item: bool = False
    """It is one file of a spec that fills a folder."""


def one_line(*parts: object) -> str:
    """A title and its text as one line."""
    texts = list(dict.fromkeys(filter(None, (" ".join(str(part or "").split()) for part in parts))))
    ended = [text if text[-1] in ".:!?;," else f"{text}." for text in texts[:-1]]
    return " ".join([*ended, *texts[-1:]])
