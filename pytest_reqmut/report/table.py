"""The table of rows, fitted to a terminal."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from rich.cells import cell_len

from pytest_reqmut.core.ids import split
from pytest_reqmut.report.columns import caption, columns_of
from pytest_reqmut.report.figures import Figures, Row
from pytest_reqmut.report.screen import Screen

_HEADING = "requirement"
_GAP = 2
_LEAST_ROOM = 19
"""For the ID and its text. Below it, the columns that say least make way for the rarer ones."""
_SPARE_COLUMNS = ("by own", "branches")
_USUAL_COLUMNS = 6
_GOOD_TEXT = 24
"""With less room beside the ID, the text gets a line of its own. If many do, all do."""
_SHORT_ID, _LEAST_TEXT = 8, 14
"""Beside an ID this short, this much text is still better than a table of twice the length."""
_GRADE_STYLES = {"low": "red", "middling": "yellow", "high": "green", "none": "dim"}


def draw_rows(screen: Screen, figures: Figures, rows: Sequence[Row]) -> None:
    cells = {column.name: [column.cell(row) for row in rows] for column in columns_of(figures)}
    *_, last = cells.values()
    widths = {name: _GAP + max(map(len, (name, *column))) for name, column in cells.items()}
    for name in _SPARE_COLUMNS:
        if screen.width - sum(widths.values()) < _LEAST_ROOM and len(widths) > _USUAL_COLUMNS:
            widths.pop(name, None)
    room = max(screen.width - sum(widths.values()), len(_HEADING))
    labels = _labels(screen, rows, room)
    room = max(cell_len(label) for label in (_HEADING, *(label for label, _ in labels)))

    screen.put(_HEADING.ljust(room) + "".join(n.rjust(w) for n, w in widths.items()), "bold")
    for number, (row, (label, below)) in enumerate(zip(rows, labels, strict=True)):
        if not label:
            screen.say(row.id)
        line = label + " " * (room - cell_len(label))
        line += "".join(cells[name][number].rjust(width) for name, width in widths.items())
        rate = last[number]
        screen.put(
            line.removesuffix(rate) + (rate and screen.paint(rate, _GRADE_STYLES[row.grade]))
        )
        if below:
            screen.put("    " + screen.cut(below, screen.width - 5), "dim")


def _labels(screen: Screen, rows: Sequence[Row], room: int) -> list[tuple[str, str]]:
    """For each row, what stands before its figures and what stands below them.

    The first is empty where shortening would make two IDs look alike.
    """
    names = [_short_id(screen, row, room) for row in rows]
    uses = Counter(names)
    texts = [screen.clean(caption(row)) for row in rows]
    longest = max(room - _GAP - _GOOD_TEXT, min(room - _GAP - _LEAST_TEXT, _SHORT_ID))
    sizes = [cell_len(name) for name, text in zip(names, texts, strict=True) if text]
    fitting = [size for size in sizes if size <= longest]
    column = max(fitting) if 4 * len(fitting) > 3 * len(sizes) else 0
    labels = []
    for name, text in zip(names, texts, strict=True):
        beside = name + " " * (max(column - cell_len(name), 0) + _GAP) + text
        if uses[name] > 1:
            labels.append(("", text))
        elif text and (cell_len(name) <= column or cell_len(beside) <= room):
            labels.append((screen.cut(beside, room), ""))
        else:
            labels.append((name, text))
    return labels


def _short_id(screen: Screen, row: Row, room: int) -> str:
    """Keeps what tells IDs apart: the ID after a spec's name, a path's end, a spec's folder."""
    name = screen.clean("/".join(row.id.split("/")[-2:]) if row.kind == "spec" else row.id)
    if cell_len(name) <= room:
        return name
    spec, bare = split(name)
    if spec and cell_len(bare) + 6 <= room:
        return f"{screen.cut(spec, room - cell_len(bare) - 1)}:{bare}"
    if row.kind == "spec":
        return screen.cut(name, room)
    parts = name.split("/")
    tails = ("/".join([screen.ellipsis, *parts[start:]]) for start in range(1, len(parts)))
    fitting = (tail for tail in tails if cell_len(tail) <= room)
    return next(fitting, screen.cut_middle(parts[-1] or name, room))
