"""Definitions in rows and columns: CSV files, workbooks, and tables inside documents."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from pytest_reqmut.core import ids
from pytest_reqmut.trace.formats import sections
from pytest_reqmut.trace.formats.blocks import html_text
from pytest_reqmut.trace.formats.document import BadSpec, Document, SpecDefinition, join_text, tidy
from pytest_reqmut.trace.formats.lines import NORMATIVE, Patterns, doubt, leading, settle_series

Rows = Sequence[tuple[int, Sequence[str]]]
MAX_COLUMNS = 200

_ID_HEADER = re.compile(
    r"(?:(?:requirement|req|issue|item|work item|object|spec|unique|absolute) ?)?"
    r"(?:u?id|identifier|key|ref|reference|code|tag|no|nr|number)|"
    r"kennung|c[oó]digo|identifi(?:cador|ant)|"
)
_SECTION_HEADER = re.compile(r"(?:object )?heading|(?:reqif )?chapter ?name")
_TITLE_HEADER = re.compile(
    rf"(?:requirement |req |short )?(?:title|summary|name)|{_SECTION_HEADER.pattern}"
    r"|titel|titre|t[ií]tulo"
)
_TYPE_HEADER = re.compile(r"(?:\w+ )*type")
_SECTION_TYPES = {"heading", "header", "section", "chapter", "folder", "information", "info"}
_PARENT_HEADER = re.compile(r"parent(?: (?:u?id|key|requirement))?")
_TEXT_HEADER = re.compile(
    r"(?:(?:functional )?requirements? ?|req ?|object |primary )?"
    r"(?:text|description|desc|statement|details?|content|specification)?|rule|behaviou?r"
    r"|(?:acceptance )?criteri\w+|beschreibung|anforderung|descri\w+|requisito|exigence|text[eo]"
)
_NOT_TEXT = re.compile(
    r"\b(?:tests?|tested|status|priority|owner|covered|coverage|verified|verification|files?|tasks?"
    r"|implemented|implementation|date|version|result|depends|parent|module|notes?|comments?)\b"
)
_TITLE_ROWS = 30
_DATE = re.compile(r"\d\d?[-. ]+[A-Za-z]{3}|\d{4}-\d\d-\d\d [\d:]+|\d\d?([/.])\d\d?\1\d{4}")
"""What a spreadsheet makes of an ID such as 1.2 or 1-2."""


class MergedCell(str):
    """The text of a cell that is merged with the one above it."""


@dataclass(frozen=True)
class Sheet:
    """One sheet of a workbook."""

    title: str
    rows: Rows
    hidden: bool


def read_csv(text: str, patterns: Patterns) -> Document:
    """Read a CSV file with the separator that gives the most definitions."""
    readings = [Document([])]
    problem = None
    for separator in filter(text.__contains__, "\t;,|"):
        try:
            readings.append(read_rows(_csv_rows(text, separator), patterns, separator=separator))
        except BadSpec as error:
            problem = error
    best = max(readings, key=lambda each: (len(each.definitions), len(each.left_out)))
    if problem and not best.definitions:
        raise problem
    return best


def _csv_rows(text: str, separator: str, strict: bool = True) -> Rows:
    """Split a text into rows.

    Stray quotes are forgiven, unless one makes the next rows a part of its cell.
    """
    reader = csv.reader(
        io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=strict
    )
    rows, line = [], 1
    try:
        for cells in reader:
            if not strict and any(re.search(rf"\n.*\d{re.escape(separator)}\S", c) for c in cells):
                raise BadSpec("a quote is not closed, so the next row is inside it", line)
            rows.append((line, cells))
            line = reader.line_num + 1
    except csv.Error as error:
        if strict:
            return _csv_rows(text, separator, strict=False)
        raise BadSpec(f"not valid CSV: {error}", line) from None
    return rows


def read_sheets(sheets: Sequence[Sheet], patterns: Patterns) -> Document:
    """Read a workbook, less the sheets that repeat IDs or number other things."""
    found: list[SpecDefinition] = []
    left_out: list[str] = []
    for sheet in sheets:
        table = read_rows(sheet.rows, patterns)
        title = sheet.title.strip()
        normative = any(NORMATIVE.search(each.text) for each in table.definitions)
        seldom = sections.SELDOM_DEFINES.fullmatch(title) and not normative
        if seldom or sections.NEVER_DEFINES.fullmatch(title):
            continue
        if sheet.hidden and table.definitions:
            left_out.append(f"sheet {title}: it is hidden")
        elif table.definitions:
            repeats = sections.may_repeat(title)
            found += (replace(each, weak=each.weak or repeats) for each in table.definitions)
            left_out += (f"sheet {title}, {item}" for item in table.left_out)
        elif table.left_out and not sections.may_repeat(title):
            left_out += (f"sheet {title}, {item}" for item in table.left_out)
        elif any(NORMATIVE.search(cell) for _, cells in sheet.rows for cell in cells):
            left_out.append(f"sheet {title}: no ID column with a text column")
    firm = {each.id for each in found if not each.weak}
    lettered = any(not ids.NUMBER.fullmatch(name) for name in firm)
    definitions = [
        replace(each, group="numbers") if lettered and each.id.isdigit() else each
        for each in found
        if not (each.weak and each.id in firm)
    ]
    return Document(definitions, left_out=left_out)


def read_rows(
    rows: Rows, patterns: Patterns, *, headed: bool = False, separator: str = ""
) -> Document:
    """Read a table's requirements.

    `headed` tables are those inside a document, where most tables are about something else.
    """
    rows = [(line, cells) for line, cells in rows if any(map(str.strip, cells))]
    if headed and _is_card(rows, patterns):
        rows = [(rows[0][0], [_cell(cells, side) for _, cells in rows]) for side in (0, 1)]
    at = _header_row(rows, patterns, headed)
    header = list(map(_heading, rows[at][1])) if at >= 0 else []
    body = [(n, cells) for n, cells in rows[at + 1 :] if list(map(_heading, cells)) != header]
    column = _id_column(header, body, patterns)
    if column is None:
        starts = ((line, leading(cells[0], patterns)) for line, cells in body if headed)
        firm = ((line, s) for line, s in starts if s and s.text and not s.group)
        return Document([SpecDefinition(start.id, start.text, line) for line, start in firm])
    columns = _text_columns(header, body, column)
    if not columns:
        return Document([])
    declared = bool(_cell(header, column) and _ID_HEADER.fullmatch(header[column]))
    weak = bool(header) and not any(
        _TEXT_HEADER.fullmatch(_cell(header, i) or "?") for i in columns
    )
    parents = [index for index, title in enumerate(header) if _PARENT_HEADER.fullmatch(title)]
    found: list[SpecDefinition] = []
    left_out = []
    unit = "line" if headed or separator else "row"
    for line, cells in body:
        name = ids.close_up(_id(cells, column), lambda name: doubt(name, patterns) == "")
        texts = [_cell(cells, index) for index in columns]
        if separator and columns[-1] == len(header) - 1 and any(cells[len(header) :]):
            texts[-1] = f"{separator} ".join(cells[columns[-1] :])
        group = doubt(name, patterns)
        if name and isinstance(cells[column], MergedCell):
            more = [
                tidy(cells[i])
                for i in columns
                if _cell(cells, i) and not isinstance(cells[i], MergedCell)
            ]
            if found and found[-1].id == name:
                found[-1] = replace(found[-1], text="\n".join([found[-1].text, *more]))
        elif _is_section(header, cells, columns):
            continue
        elif declared and not headed and _DATE.fullmatch(name):
            left_out.append(f"{unit} {line}: its ID has become the date {name}; format it as text")
        elif group is not None or (declared and re.fullmatch(r"\w\S*", name) and _worded(texts)):
            group = "" if declared and not (headed and name.isdigit()) else group or ""
            parent = _id(cells, parents[0]) if parents else ""
            found.append(
                SpecDefinition(name, join_text(*map(_text, texts)), line, group, weak, parent)
            )
        elif _worded(texts) and header:
            problem = f"{name[:40]!r} is no ID" if name else "it has no ID"
            left_out.append(f"{unit} {line}: {problem}")
    groups = [each.group for each in found]
    settled = groups if headed else settle_series([(d.id, d.text, d.group) for d in found])
    kept = [replace(d, group=g) for d, g in zip(found, settled, strict=True) if g is not None]
    return Document(kept, left_out=left_out if kept or declared else ())


def _worded(texts: Sequence[str]) -> bool:
    """Whether these cells hold words, as a row of totals does not."""
    return any(re.search(r"[^\W\d]", text) for text in texts)


def _is_card(rows: Rows, patterns: Patterns) -> bool:
    """Whether this is a table for one requirement, with the headers down its left side."""
    return (
        len(rows) > 1
        and all(len(cells) == 2 for _, cells in rows)
        and bool(_ID_HEADER.fullmatch(_heading(rows[0][1][0]) or "?"))
        and doubt(_id(rows[0][1], 1), patterns) == ""
    )


def _header_row(rows: Rows, patterns: Patterns, headed: bool) -> int:
    """Of the rows before the first ID, the one with the most known headers; -1 if there is none."""
    known: list[int] = []
    for _, cells in rows[:_TITLE_ROWS]:
        names = list(filter(None, map(_heading, cells)))
        kinds = (_ID_HEADER, _TEXT_HEADER, _TITLE_HEADER)
        has_id = any(ids.NUMBERED.fullmatch(cell.strip()) for cell in cells)
        if has_id and max(known, default=0) > 1:
            break
        count = sum(any(kind.fullmatch(name) for name in names) for kind in kinds)
        known.append(count if len(names) > 1 and not has_id else 0)
    if headed and rows and doubt(_id(rows[0][1], 0), patterns) == "":
        return -1
    if headed and known and max(known) < 2:
        return 0
    return known.index(max(known)) if any(known) else -1


def _is_section(header: Sequence[str], cells: Sequence[str], columns: Sequence[int]) -> bool:
    """Whether a row is a heading. Exports give headings an ID too."""
    filled = [_cell(header, index) for index in columns if _cell(cells, index)]
    types = (
        cell for title, cell in zip(header, cells, strict=False) if _TYPE_HEADER.fullmatch(title)
    )
    return (
        len(columns) > 1 and bool(filled) and all(map(_SECTION_HEADER.fullmatch, filled))
    ) or any(_heading(cell) in _SECTION_TYPES for cell in types)


def _heading(cell: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", cell.lower()))


def _cell(cells: Sequence[str], index: int) -> str:
    return cells[index].strip() if index < len(cells) else ""


def _id(cells: Sequence[str], index: int) -> str:
    """Read the ID in a cell. A spreadsheet may have saved 1.2 with a decimal comma."""
    name = _cell(cells, index).strip("[]'\"=:. ")
    return name.replace(",", ".") if re.fullmatch(r"\d+,\d+", name) else name


def _text(cell: str) -> str:
    """Read a cell's text. Trackers such as Azure DevOps export a description as HTML."""
    return html_text(cell) if re.match(r"<(?:div|p|span|[ou]l|html)\b", cell) else tidy(cell)


def _id_column(header: Sequence[str], body: Rows, patterns: Patterns) -> int | None:
    def fitness(index: int) -> tuple[bool, bool, bool]:
        names = [(name, cells) for _, cells in body[:500] if (name := _id(cells, index))]
        doubts = [
            (name, " ".join(cells), group)
            for name, cells in names
            if (group := doubt(name, patterns)) is not None
        ]
        certain = settle_series(doubts).count("")
        title = header[index] if index < len(header) else ""
        declared = bool(title and _ID_HEADER.fullmatch(title) and names)
        first = index <= 1 or not header or bool(title and _TEXT_HEADER.fullmatch(title))
        filled = certain * 2 > len(names) or (not header and certain > 0 and index == 0)
        return declared and filled, filled and first and not _NOT_TEXT.search(title), declared

    width = max((len(cells) for _, cells in body[:100]), default=0)
    ranked = [(fitness(index), -index) for index in range(min(width, MAX_COLUMNS))]
    return -max(ranked)[1] if ranked and any(max(ranked)[0]) else None


def _text_columns(header: Sequence[str], body: Rows, id_column: int) -> list[int]:
    """Choose the title and description, or else the wordiest column that is about no status."""
    named = [(index, title) for index, title in enumerate(header) if title and index != id_column]
    columns = [
        index
        for kind in (_TITLE_HEADER, _TEXT_HEADER)
        for index, title in named
        if kind.fullmatch(title)
    ]
    if columns:
        return columns
    width = max(len(cells) for _, cells in body[:100])
    unwanted = {id_column, *(index for index, title in named if _NOT_TEXT.search(title))}
    words = {
        index: sum(len(_cell(cells, index).split()) for _, cells in body[:100])
        for index in range(width)
        if index not in unwanted
    }
    return [max(words, key=words.__getitem__)] if any(words.values()) else []
