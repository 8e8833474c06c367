"""The table of rows, fitted to a terminal."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from rich.cells import cell_len

from pytest_reqmut.core.ids import split
from pytest_reqmut.report.columns import Column, caption, columns_of
from pytest_reqmut.report.figures import Figures, Row
from pytest_reqmut.report.reviews import basis, clause_line, has_review
from pytest_reqmut.report.screen import Screen

_HEADING = "requirement"
_GAP = 2
_LEAST_ROOM = 19
"""For the ID and its text. Below it, the columns that say least make way for the rarer ones."""
_SPARE_COLUMNS = ("by own", "branches", "declared", "lines")
_USUAL_COLUMNS = 6
_GOOD_TEXT = 24
"""With less room beside the ID, the text gets a line of its own. If many do, all do."""
_SHORT_ID, _LEAST_TEXT = 8, 14
"""Beside an ID this short, this much text is still better than a table of twice the length."""
_MOST_CLAUSES = 2
_GRADE_STYLES = {"low": "red", "middling": "yellow", "high": "green", "none": "dim"}


def draw_rows(
    screen: Screen, figures: Figures, rows: Sequence[Row], with_clauses: bool = True
) -> None:
    """Draw a heading and the rows, each with its worst clauses below it."""
    columns = _fitting_columns(screen, figures, rows)
    widths = [_width(column, rows) for column in columns]
    labels = _labels(screen, rows, max(screen.width - sum(widths), len(_HEADING)))
    room = max([len(_HEADING), *(cell_len(label) for label, _ in labels)])

    def line(label: str, cells: Sequence[str]) -> str:
        numbers = "".join(cell.rjust(width) for cell, width in zip(cells, widths, strict=True))
        return label + " " * (room - cell_len(label)) + numbers

    screen.put(line(figures.noun, [column.name for column in columns]), "bold")
    for row, (label, below) in zip(rows, labels, strict=True):
        if not label:
            screen.say(row.id)
        cells = [column.cell(row) for column in columns]
        text, rate = line(label, cells), cells[-1]
        if rate:
            text = text.removesuffix(rate) + screen.paint(rate, _GRADE_STYLES.get(row.grade, ""))
        screen.put(text)
        if below:
            _put_below(screen, below, "dim")
        if with_clauses and has_review(row):
            for clause in row.failed_clauses[:_MOST_CLAUSES]:
                _put_below(screen, screen.clean(clause_line(clause)), "red")
            _put_below(screen, screen.clean(basis(row)), "")


def _put_below(screen: Screen, text: str, style: str) -> None:
    screen.put("    " + screen.cut(text, screen.width - 5), style)


def _width(column: Column, rows: Sequence[Row]) -> int:
    return _GAP + max([len(column.name), *(len(column.cell(row)) for row in rows)])


def _fitting_columns(screen: Screen, figures: Figures, rows: Sequence[Row]) -> list[Column]:
    columns = {column.name: column for column in columns_of(figures)}
    if not any(map(has_review, figures.requirements)):
        columns.pop("review", None)  # a line below the table says it for all rows
    for name in _SPARE_COLUMNS:
        room = screen.width - sum(_width(column, rows) for column in columns.values())
        if room < _LEAST_ROOM and len(columns) > _USUAL_COLUMNS:
            columns.pop(name, None)
    return list(columns.values())


def _labels(screen: Screen, rows: Sequence[Row], room: int) -> list[tuple[str, str]]:
    """Give each row the text that stands before its figures, and the text below them.

    The first is empty where shortening would make two IDs look alike.
    """
    names = [_short_id(screen, row, room) for row in rows]
    uses = Counter(names)
    texts = [screen.clean(caption(row)) for row in rows]
    # Texts line up beside their IDs if that leaves room for over three in four of them.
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
    """Shorten an ID, keeping what tells it apart: its bare ID, a path's end, a spec's folder."""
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
