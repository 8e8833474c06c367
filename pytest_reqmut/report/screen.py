"""Lines for a terminal or a CI log: inert, encodable, and no wider than the screen."""

from __future__ import annotations

import math
import re
import sys
from collections.abc import Sequence

from rich.cells import cell_len, chop_cells, set_cell_size
from rich.style import Style

from pytest_reqmut.report.excerpts import Line
from pytest_reqmut.report.text import shared_start, visible

_DIFF_STYLES = {"-": "red", "+": "green", "@": "dim"}
# CI runners obey lines that start with `::`, and `##[` or `##vso[` anywhere in a line.
_COMMAND_START = re.compile(r"^(\s*)::")
_COMMAND_INSIDE = re.compile(r"##(vso)?\[")
_COLOUR = re.compile(r"\x1b\[[\d;]*m")
# One of our commands or settings, between backticks, counts as a single word.
# So does a quoted run of spaces, which would lose its length at the end of a line.
_WORD = re.compile(r"( *)(\(?`(?:pytest |--)?-*reqmut[^`]*`[^ ]*|(?:' {2,40}'|[^ ])+)")
_FOR_COPYING = re.compile(r"[/\\]|::|\.py\b|reqmut")


class Screen:
    """The lines of one summary, gathered before any is written."""

    def __init__(self, width: int, color: bool) -> None:
        self.width = max(width, 40)
        self.color = color
        self.encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
        self.ellipsis = "…" if "…".encode(self.encoding, "ignore") else "..."
        self._lines: list[str] = []

    def text(self) -> str:
        return "".join(f"{line}\n" for line in self._lines)

    @property
    def height(self) -> int:
        """The number of rows that its lines take, once the terminal has wrapped the long ones."""
        return sum(map(self._height_of, self._lines))

    def _height_of(self, line: str) -> int:
        return max(math.ceil(cell_len(_COLOUR.sub("", line)) / self.width), 1)

    def shorten(self, height: int, remark: str) -> None:
        """If it is any higher, put the remark in place of its last lines."""
        excess = self.height - height
        if excess <= 0:
            return
        while excess >= 0 and self._lines:
            excess -= self._height_of(self._lines.pop())
        self.say(remark, "dim")

    def extend(self, other: Screen) -> None:
        self._lines += other._lines

    def clean(self, text: str) -> str:
        text = _COMMAND_INSIDE.sub(r"##\1\\[", visible(text.replace("\t", " ")))
        return self._encodable(_COMMAND_START.sub(r"\1\\::", text))

    def _encodable(self, text: str) -> str:
        return text.encode(self.encoding, "backslashreplace").decode(self.encoding)

    def paint(self, text: str, style: str) -> str:
        return Style.parse(style).render(text) if self.color and style else text

    def put(self, line: str, style: str = "") -> None:
        """Add a line that is already clean."""
        self._add(line.rstrip(), style)

    def _add(self, line: str, style: str) -> None:
        self._lines.append(self.paint(_COMMAND_START.sub(r"\1\\::", line), style))

    def verbatim(self, line: str, style: str = "") -> None:
        """Add a line at its full length, with its tabs and trailing spaces."""
        self._add("\t".join(map(self.clean, line.split("\t"))), style)

    def commands(self, text: str) -> None:
        """Add lines that are meant for the CI runner."""
        self._lines.extend(self._encodable(text).splitlines())

    def gap(self) -> None:
        if self._lines and self._lines[-1]:
            self._lines.append("")

    def say(self, text: str, style: str = "", indent: int = 0, hang: int = 2) -> None:
        """Add text, wrapped at spaces. What a reader may want to copy is never broken."""
        line = " " * indent
        for space, word in _WORD.findall(self.clean(text)):
            pieces = [word]
            if not _FOR_COPYING.search(word):
                pieces = chop_cells(word, self.width - indent - hang)
            for piece in pieces:
                room = self.width - 1 if "::" in line else self.width  # it may get a backslash
                if not line.strip():
                    line += piece
                elif cell_len(line + space + piece) <= room:
                    line += space + piece
                else:
                    self.put(line, style)
                    line = " " * (indent + hang) + piece
                space = ""
        self.put(line, style)

    def cut(self, text: str, room: int) -> str:
        if cell_len(text) <= room:
            return text
        return set_cell_size(text, max(room - len(self.ellipsis), 0)).rstrip() + self.ellipsis

    def cut_middle(self, text: str, room: int) -> str:
        if cell_len(text) <= room:
            return text
        tail = set_cell_size(text[::-1], room // 2).rstrip()[::-1]
        return self.cut(text, room - cell_len(tail)) + tail

    def diff(self, change: Sequence[Line], indent: int) -> None:
        """Add a change. A long line gets two rows, cut so that the difference stays in view."""
        room = self.width - indent - 2
        lines = [(sign, self.clean(text)) for sign, text in change]
        skip = 0
        if [sign for sign, _ in lines] == ["-", "+"]:
            same = lines[0][1][: shared_start(lines[0][1], lines[1][1])]
            if cell_len(same) > room:
                skip = max(len(same) - room // 2, 0)
        for sign, text in lines:
            style = _DIFF_STYLES.get(sign, "")
            shown = self.ellipsis + text[skip:] if skip else text
            first = shown if cell_len(shown) <= room else chop_cells(shown, room)[0]
            if first != shown and first.rfind(" ") > room // 2:
                first = first.rpartition(" ")[0]
            self.put(f"{' ' * indent}{sign} {first}", style)
            if rest := shown[len(first) :].strip():
                self.put(" " * (indent + 6) + self.cut(self.clean(rest), room - 4), style)
