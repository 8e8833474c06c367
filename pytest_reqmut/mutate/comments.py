"""Comments in the source: which unit each is about, and which mutants they ask to ignore."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable

from pytest_reqmut.core.model import Note
from pytest_reqmut.mutate.catalog import GROUPS, did_you_mean, spelled
from pytest_reqmut.mutate.units import Outline

_IGNORE = re.compile(r"#\s*reqmut\s*:\s*ignore\b\s*(?:\[([^\]]*)\])?([^#]*(?:#\d[^#]*)*)", re.I)
_PRAGMA = re.compile(r"#\s*pragma\b.*?\bno mutate\b[\s:]*(block|start|end)?\b", re.I)
_PRAGMA_REASON = "pragma: no mutate"
_TOOL = re.compile(r"#\s*(?:reqmut\s*:|pragma\b|noqa\b|type:|pylint:|fmt:|ruff:)[^#]*", re.I)


class Comments:
    def __init__(
        self, path: str, outline: Outline, found: Iterable[tuple[int, str]], known: Collection[str]
    ) -> None:
        """`found` holds each comment's offset and text, and `known` the names of operators."""
        self.path, self.outline, self.known = path, outline, known
        self.by_line: dict[int, str] = {}
        self.by_unit: dict[int, list[str]] = {}
        self._ignored: dict[int, list[tuple[Collection[str], str]]] = {}
        self._problems: list[str] = []
        self._starting: dict[int, int] = {}
        for index, unit in enumerate(outline.units):
            self._starting.setdefault(unit.start, index)
        self._opened = 0
        for offset, text in found:
            self._read(offset, text)
        if self._opened:
            self._problems.append(f"{path}:{self._opened}: `no mutate start` has no `end`")

    @property
    def notes(self) -> tuple[Note, ...]:
        text = "These comments ignore nothing"
        return (Note("bad-ignore", text, tuple(self._problems)),) if self._problems else ()

    def reason(self, operator: str, line: int) -> str:
        """Why this operator's mutants on this line are ignored, if they are."""
        entries = self._ignored.get(line, ())
        return next((reason for names, reason in entries if not names or operator in names), "")

    def _read(self, offset: int, text: str) -> None:
        outline = self.outline
        line = outline.line_at(offset)
        self.by_line[line] = text
        alone = not outline.text[outline.line_starts[line - 1] : offset].strip()
        index = self._below(line) if alone else self._beside(line, offset)
        if index is not None and (remark := _TOOL.sub("", text).strip()):
            # Above a blank line, a comment is a heading or a licence, not about one statement.
            gap = outline.lines[line : outline.units[index].start - 1]
            if all(row.strip() for row in gap) or outline.units[index].kind in ("def", "class"):
                self.by_unit.setdefault(index, []).append(remark)
        if pragma := _PRAGMA.search(text):
            self._pragma((pragma[1] or "").lower(), line, index, alone)
        if ignore := _IGNORE.search(text):
            self._ignore(ignore, line, index)

    def _below(self, line: int) -> int | None:
        lines = self.outline.lines
        while line <= len(lines) and lines[line - 1].lstrip()[:1] in ("", "#"):
            line += 1
        return self._starting.get(line, self._arm_below(line))

    def _arm_below(self, line: int) -> int | None:
        """`else:` is no unit, so a comment on it is about the statement that follows."""
        lines = self.outline.lines
        opens = line <= len(lines) and re.match(r"\s*(else|finally)\s*:\s*(#|$)", lines[line - 1])
        return self._below(line + 1) if opens else None

    def _beside(self, line: int, offset: int) -> int | None:
        if line in self._starting:
            return self._starting[line]
        if (arm := self._arm_below(line)) is not None:
            return arm
        return self.outline.unit_at(offset, offset) if self.outline.units else None

    def _lines(self, line: int, index: int | None, with_body: bool) -> list[int]:
        if index is None:
            return [line]
        unit = self.outline.units[index]
        last = self.outline.last_lines[index] if with_body else unit.end
        return [line, *range(unit.start, last + 1)]

    def _pragma(self, form: str, line: int, index: int | None, alone: bool) -> None:
        lines: Iterable[int] = ()
        if form == "start":
            self._opened = self._opened or line
        elif form == "end":
            lines, self._opened = range(self._opened or line, line + 1), 0
        elif form == "block" and alone and index is not None:
            units, lasts = self.outline.units, self.outline.last_lines
            place = (units[index].parent, units[index].arm)
            rest = (i for i in range(index, len(units)) if (units[i].parent, units[i].arm) == place)
            lines = range(line, max(lasts[i] for i in rest) + 1)
        else:
            lines = self._lines(line, index, with_body=form == "block")
        for each in lines:
            self._ignored.setdefault(each, []).append(((), _PRAGMA_REASON))

    def _ignore(self, match: re.Match[str], line: int, index: int | None) -> None:
        names = [spelled(name) for name in re.findall(r"[^\s,;]+", match[1] or "")]
        reason = match[2].strip(" \t:-\u2013\u2014")
        unknown = [name for name in names if name not in self.known and name not in GROUPS]
        where = f"{self.path}:{line}"
        if unknown:
            advice = did_you_mean(unknown[0], self.known)
            self._problems.append(f"{where}: no operator {unknown[0]!r}{advice}")
        elif reason.startswith("["):
            self._problems.append(f"{where}: `[` is not closed")
        elif not reason:
            self._problems.append(f"{where}: give a reason, as in `# reqmut: ignore[boundary] WHY`")
        else:
            chosen = {each for name in names for each in GROUPS.get(name, [name])}
            whole = index is not None and self.outline.units[index].kind in ("def", "class")
            for each in self._lines(line, index, with_body=whole):
                self._ignored.setdefault(each, []).append((chosen, reason))
