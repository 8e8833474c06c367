"""Places in the sources, as outside formats want them."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from pytest_reqmut.core.model import Mutant
from pytest_reqmut.core.sources import apply_edits
from pytest_reqmut.report.text import shared_start

_PIECE = re.compile(r"\d[\w.]*|\w+|[-+*/%<>=!&|^]+|\r\n|.", re.DOTALL)


class Position(NamedTuple):
    """A line and a column. Both count from 1, and the column in UTF-16 units."""

    line: int
    column: int


@dataclass(frozen=True)
class Span:
    """The text from `start` up to `end`, and what a mutant puts in its place."""

    start: Position
    end: Position
    replacement: str = ""


def changed_span(mutant: Mutant, lines: list[str]) -> Span:
    """Find the smallest run of whole words and signs that holds the change. It is never empty."""
    edits = [edit for edit in mutant.edits if edit.path == mutant.path]
    first = max(min(edit.start for edit in edits) - 1, 1)
    last = max(edit.end for edit in edits) + 1
    before = "".join(lines[first - 1 : last])
    shift = first - 1
    shifted = [replace(edit, start=edit.start - shift, end=edit.end - shift) for edit in edits]
    old, new = _PIECE.findall(before), _PIECE.findall(apply_edits(before, shifted))
    head = shared_start(old, new)
    tail = shared_start(old[head:][::-1], new[head:][::-1])
    if head + tail == len(old):  # a pure insertion, which takes a neighbour along
        if tail:
            tail -= 1
        else:
            head = max(head - 1, 0)
    return Span(
        position_after(first, "".join(old[:head])),
        position_after(first, "".join(old[: len(old) - tail])),
        "".join(new[head : len(new) - tail]),
    )


def position_after(line: int, text: str) -> Position:
    """Find the position after a text that starts on this line."""
    *whole_lines, rest = re.split(r"\r\n|\r|\n", text)
    units = len(rest.encode("utf-16-le", "surrogatepass")) // 2
    return Position(line + len(whole_lines), units + 1)


def within_repository(root: Path) -> PurePosixPath:
    """Find the rootdir's path from the top of the repository, where GitHub's paths start."""
    root = root.resolve()
    tops = [folder for folder in (root, *root.parents) if os.path.exists(folder / ".git")]
    if workspace := os.environ.get("GITHUB_WORKSPACE"):
        tops.append(Path(workspace).resolve())
    top = next((top for top in tops if root.is_relative_to(top)), root)
    return PurePosixPath(root.relative_to(top).as_posix())
