"""A mutant's change as a few dedented lines."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from difflib import SequenceMatcher

from pytest_reqmut.core.model import Edit, Mutant, Source
from pytest_reqmut.core.sources import split_lines
from pytest_reqmut.report.text import shared_start, visible

Line = tuple[str, str]
"""A sign and its text. The sign is `-`, `+`, a space for context, or `@` for a remark."""

_CONTEXT = 1


class Excerpts:
    """Cuts excerpts from the sources of a result."""

    def __init__(self, sources: Mapping[str, Source]) -> None:
        self._sources = sources
        self._lines: dict[str, list[str]] = {}

    def lines(self, path: str) -> list[str]:
        """A file's lines, without their endings."""
        if path not in self._lines:
            self._lines[path] = bare_lines(self._sources[path].text)
        return self._lines[path]

    def change(self, mutant: Mutant, most: int | None = None) -> list[Line]:
        """List the lines that a mutant changes, without their common indentation."""
        lines: list[Line] = []
        for edit in mutant.edits:
            if lines or edit.path != mutant.path:
                lines.append(("@", f"{edit.path}:{edit.start}"))
            lines.extend(self._compare(edit))
        margin = _margin([text for sign, text in lines if sign != "@" and text.strip()])
        lines = [(sign, visible(text.removeprefix(margin).expandtabs(4))) for sign, text in lines]
        if most and len(lines) > most:
            return _shorten(lines, most)
        return lines

    def as_text(self, mutant: Mutant, most: int | None = None) -> str:
        return "\n".join(f"{sign} {text}".rstrip() for sign, text in self.change(mutant, most))

    def _compare(self, edit: Edit) -> Iterator[Line]:
        old, new = self.lines(edit.path)[edit.start - 1 : edit.end], bare_lines(edit.text)
        if len(old) < 2 or len(new) < 2:
            yield from (("-", text) for text in old)
            yield from (("+", text) for text in new)
            return
        # In a long statement, such as a table, only the lines around the change are of interest.
        head = shared_start(old, new)
        tail = shared_start(old[head:][::-1], new[head:][::-1])
        head, tail = max(head - _CONTEXT, 0), max(tail - _CONTEXT, 0)
        old, new = old[head : len(old) - tail], new[head : len(new) - tail]
        steps = SequenceMatcher(None, old, new).get_opcodes()
        for tag, old_start, old_end, new_start, new_end in steps:
            sign = " " if tag == "equal" else "-"
            yield from ((sign, text) for text in old[old_start:old_end])
            if tag != "equal":
                yield from (("+", text) for text in new[new_start:new_end])


def bare_lines(text: str) -> list[str]:
    return [line.rstrip("\r\n") for line in split_lines(text)]


def _margin(code: list[str]) -> str:
    """Find the indentation that all the lines share."""
    indents = [text[: len(text) - len(text.lstrip())] for text in code] or [""]
    return indents[0][: shared_start(min(indents), max(indents))]


def _shorten(lines: list[Line], most: int) -> list[Line]:
    """Keep both ends: what is removed comes first, and what replaces it last."""
    head, tail = most // 2, (most - 1) // 2
    return [*lines[:head], ("@", f"{len(lines) - head - tail} more lines"), *lines[-tail:]]
