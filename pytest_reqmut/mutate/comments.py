"""Comments in the source: which unit each is about, and which mutants they ask to ignore."""

from __future__ import annotations

import re
import tokenize
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from pytest_reqmut.core.model import Note
from pytest_reqmut.mutate.catalog import BUILT_IN, GROUPS, did_you_mean, spelled
from pytest_reqmut.mutate.units import Units

_IGNORE = re.compile(r"#\s*reqmut\s*:\s*ignore\b\s*(?:\[([^\]]*)\])?([^#]*(?:#\d[^#]*)*)", re.I)
_PRAGMA = re.compile(r"#\s*pragma\b.*?\bno mutate\b[\s:]*(block|start|end)?\b", re.I)
_PRAGMA_REASON = "pragma: no mutate"
_TOOL = re.compile(
    r"#\s*(?:reqmut\s*:\s*ignore\b|pragma\b|noqa\b|type:|pylint:|fmt:|ruff:)[^#]*", re.I
)

Extent = Literal["statement", "block", "function", "class"]


@dataclass(frozen=True)
class Ignore:
    """A `# reqmut: ignore` or `# pragma: no mutate` comment, and the code that it covers."""

    line: int
    comment: str
    reason: str
    """Empty if it gives none."""
    operators: frozenset[str]
    """Empty for all of them."""
    lines: tuple[int, ...]
    """Those that it covers, with its own. Empty if it is faulty, and so ignores nothing."""
    extent: Extent
    pragma: bool = False


def ignore_comments(text: str, known: Collection[str] = BUILT_IN) -> list[Ignore]:
    """Those of one file, given the names of operators. Raises what `ast.parse` does."""
    if not _IGNORE.search(text) and not _PRAGMA.search(text):
        return []
    file = Units(text)
    rows = (line.rstrip("\r\n") + "\n" for line in file.lines)
    found = (
        (file.line_starts[token.start[0] - 1] + token.start[1], token.string)
        for token in tokenize.generate_tokens(rows.__next__)
        if token.type == tokenize.COMMENT
    )
    return Comments("", file, found, known).ignores


class Comments:
    """The comments of one file."""

    def __init__(
        self, path: str, file: Units, found: Iterable[tuple[int, str]], known: Collection[str]
    ) -> None:
        """`found` holds each comment's offset and text, and `known` the names of operators."""
        self.path, self.file, self.known = path, file, known
        self.by_line: dict[int, str] = {}
        self.by_unit: dict[int, list[str]] = {}
        self.ignores: list[Ignore] = []
        self._problems: list[str] = []
        self._starting: dict[int, int] = {}
        for index, unit in enumerate(file.units):
            self._starting.setdefault(unit.start, index)
        self._opened = 0
        for offset, text in found:
            self._read(offset, text)
        if self._opened:
            self._problems.append(f"{path}:{self._opened}: `no mutate start` has no `end`")
        self._covering: dict[int, list[Ignore]] = defaultdict(list)
        for ignore in self.ignores:
            for line in ignore.lines:
                self._covering[line].append(ignore)

    @property
    def notes(self) -> tuple[Note, ...]:
        text = "These comments ignore nothing"
        return (Note("bad-ignore", text, tuple(self._problems)),) if self._problems else ()

    def reason(self, operator: str, line: int) -> str:
        """Why this operator's mutants on this line are ignored, if they are."""
        for ignore in self._covering.get(line, ()):
            if not ignore.operators or operator in ignore.operators:
                return _PRAGMA_REASON if ignore.pragma else ignore.reason
        return ""

    def _read(self, offset: int, text: str) -> None:
        file = self.file
        line = file.line_at(offset)
        self.by_line[line] = text
        alone = not file.text[file.line_starts[line - 1] : offset].strip()
        index = self._below(line) if alone else self._beside(line, offset)
        if index is not None and (remark := _TOOL.sub("", text).strip()):
            # Above a blank line, a comment is a heading or a licence, not about one statement.
            gap = file.lines[line : file.units[index].start - 1]
            if all(row.strip() for row in gap) or file.units[index].kind in ("def", "class"):
                self.by_unit.setdefault(index, []).append(remark)
        if pragma := _PRAGMA.search(text):
            self._pragma(pragma, line, index, alone)
        if ignore := _IGNORE.search(text):
            self._ignore(ignore, line, index)

    def _below(self, line: int) -> int | None:
        lines = self.file.lines
        while line <= len(lines) and lines[line - 1].lstrip()[:1] in ("", "#"):
            line += 1
        return self._starting.get(line, self._arm_below(line))

    def _arm_below(self, line: int) -> int | None:
        """`else:` is no unit, so a comment on it is about the statement that follows."""
        lines = self.file.lines
        opens = line <= len(lines) and re.match(r"\s*(else|finally)\s*:\s*(#|$)", lines[line - 1])
        return self._below(line + 1) if opens else None

    def _beside(self, line: int, offset: int) -> int | None:
        if line in self._starting:
            return self._starting[line]
        if (arm := self._arm_below(line)) is not None:
            return arm
        return self.file.unit_at(offset, offset) if self.file.units else None

    def _lines(self, line: int, index: int | None, with_body: bool) -> list[int]:
        if index is None:
            return [line]
        unit = self.file.units[index]
        last = self.file.last_lines[index] if with_body else unit.end
        return [line, *range(unit.start, last + 1)]

    def _extent(self, lines: Sequence[int], index: int | None) -> Extent:
        """What these lines are, if they start with this unit."""
        if index is None or not lines:
            return "statement"
        unit = self.file.units[index]
        last = max(lines)
        if unit.kind in ("def", "class") and last >= self.file.last_lines[index]:
            return "function" if unit.kind == "def" else "class"
        beyond = any(line in self._starting for line in range(unit.end + 1, last + 1))
        return "block" if beyond else "statement"

    def _pragma(self, match: re.Match[str], line: int, index: int | None, alone: bool) -> None:
        form, reason = (match[1] or "").lower(), _trimmed(match.string[match.end() :])
        lines: Sequence[int]
        if form == "start":
            self._opened = self._opened or line
            return
        if form == "end":
            opened, self._opened = self._opened or line, 0
            lines, line, index = range(opened, line + 1), opened, self._below(opened)
            reason = _trimmed(_PRAGMA.split(self.by_line[opened], 1)[-1])
        elif form == "block" and alone and index is not None:
            units, lasts = self.file.units, self.file.last_lines
            place = (units[index].parent, units[index].arm)
            rest = (i for i in range(index, len(units)) if (units[i].parent, units[i].arm) == place)
            lines = range(line, max(lasts[i] for i in rest) + 1)
        else:
            lines = self._lines(line, index, with_body=form == "block")
        self._add(line, reason, (), lines, index, pragma=True)

    def _ignore(self, match: re.Match[str], line: int, index: int | None) -> None:
        names = [spelled(name) for name in re.findall(r"[^\s,;]+", match[1] or "")]
        reason = _trimmed(match[2])
        unknown = [name for name in names if name not in self.known and name not in GROUPS]
        where = f"{self.path}:{line}"
        lines = []
        if unknown:
            advice = did_you_mean(unknown[0], self.known)
            self._problems.append(f"{where}: no operator {unknown[0]!r}{advice}")
        elif reason.startswith("["):
            self._problems.append(f"{where}: `[` is not closed")
        elif not reason:
            self._problems.append(f"{where}: give a reason, as in `# reqmut: ignore[boundary] WHY`")
        else:
            whole = index is not None and self.file.units[index].kind in ("def", "class")
            lines = self._lines(line, index, with_body=whole)
        chosen = [each for name in names for each in GROUPS.get(name, [name])]
        self._add(line, reason, chosen, lines, index, pragma=False)

    def _add(
        self,
        line: int,
        reason: str,
        operators: Iterable[str],
        lines: Sequence[int],
        index: int | None,
        pragma: bool,
    ) -> None:
        covered, extent = tuple(sorted(set(lines))), self._extent(lines, index)
        comment = self.by_line[line]
        self.ignores.append(
            Ignore(line, comment, reason, frozenset(operators), covered, extent, pragma)
        )


def _trimmed(reason: str) -> str:
    """Without other tools' comments, or the punctuation that sets it off."""
    return _TOOL.sub("", reason).strip(" \t:-\u2013\u2014").removeprefix("# ")
