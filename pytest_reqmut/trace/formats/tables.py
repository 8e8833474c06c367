"""Definitions in rows and columns: CSV exports and Markdown tables."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Sequence

from pytest_reqmut.core import ids
from pytest_reqmut.trace.formats.document import BadSpec, Definition, Document, one_line
from pytest_reqmut.trace.formats.lines import Patterns, doubt, leading

Rows = Sequence[tuple[int, Sequence[str]]]

_ID_HEADER = re.compile(
    r"(?:(?:requirement|req|issue|item|work item|object|spec|unique) ?)?"
    r"(?:u?id|identifier|key|ref|reference|code|tag|no|nr|number)|"
)
_TITLE_HEADER = re.compile(r"(?:requirement |req |short )?(?:title|summary|name)")
_TEXT_HEADER = re.compile(
    r"(?:(?:functional )?requirements? ?|req ?|object |primary )?"
    r"(?:text|description|desc|statement|details?|content|specification)?|rule|behaviou?r|criteri\w+"
)
_NOT_TEXT = re.compile(
    r"\b(?:tests?|tested|status|priority|owner|covered|coverage|verified|verification|files?|tasks?"
    r"|implemented|implementation|date|version|result|depends|parent|module|notes?|comments?)\b"
)
_TITLE_ROWS = 30


def read_csv(text: str, patterns: Patterns) -> Document:
    """Take the separator that gives the most definitions."""
    readings: list[list[Definition]] = [[]]
    problem = None
    for separator in filter(text.__contains__, "\t;,|"):
        reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
        rows, line = [], 1
        try:
            for cells in reader:
                rows.append((line, cells))
                line = reader.line_num + 1
            readings.append(read_rows(rows, patterns, separator=separator))
        except csv.Error as error:
            problem = BadSpec(f"not valid CSV: {error}", line)
        except BadSpec as error:
            problem = error
    best = max(readings, key=len)
    if problem and not best:
        raise problem
    return Document(best)


def read_rows(
    rows: Rows, patterns: Patterns, *, headed: bool = False, separator: str = ""
) -> list[Definition]:
    """`headed` tables are those inside a document, where most tables are about something else."""
    rows = [(line, cells) for line, cells in rows if any(map(str.strip, cells))]
    at = (
        0 if headed else next((i for i, r in enumerate(rows[:_TITLE_ROWS]) if _is_header(r[1])), -1)
    )
    if headed and rows and doubt(_id(rows[0][1], 0), patterns) == "":
        at = -1
    header = list(map(_heading, rows[at][1])) if at >= 0 and rows else []
    body = [(n, cells) for n, cells in rows[at + 1 :] if list(map(_heading, cells)) != header]
    column = _id_column(header, body, patterns)
    if column is None:
        starts = ((line, leading(cells[0], patterns)) for line, cells in body if headed)
        return [Definition(s.id, s.text, n) for n, s in starts if s and s.text and not s.group]
    columns = _text_columns(header, body, column)
    declared = column < len(header) and bool(
        header[column] and _ID_HEADER.fullmatch(header[column])
    )
    weak = (
        headed
        and bool(header)
        and not any(_TEXT_HEADER.fullmatch(header[index] or "?") for index in columns)
    )
    definitions = []
    for line, cells in body if columns else ():
        name = _id(cells, column)
        group = doubt(name, patterns)
        texts = [_cell(cells, index) for index in columns]
        if columns[-1] == len(header) - 1 and any(cells[len(header) :]):
            texts[-1] = f"{separator} ".join(cells[columns[-1] :])
        if separator and (swallowed := _swallowed_row(texts, name, separator)):
            raise BadSpec(f"a quote is not closed, so the row of {swallowed} is inside it", line)
        if group is None and not (declared and re.fullmatch(r"\w\S*", name) and any(texts)):
            continue
        if declared and not (headed and name.isdigit()):
            group = ""
        definitions.append(Definition(name, one_line(*texts), line, group or "", weak))
    return definitions


def _swallowed_row(texts: Sequence[str], name: str, separator: str) -> str:
    row = re.compile(rf"\n({ids.WORD}){re.escape(separator)}\S")
    found = (match[1] for text in texts for match in row.finditer(text))
    return next((o for o in found if ids.family(o) == ids.family(name) != ids.key(o)), "")


def _heading(cell: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", cell.lower()))


def _cell(cells: Sequence[str], index: int) -> str:
    return cells[index].strip() if index < len(cells) else ""


def _id(cells: Sequence[str], index: int) -> str:
    return _cell(cells, index).strip("[]'\"=:. ")


def _is_header(cells: Sequence[str]) -> bool:
    names = list(filter(None, map(_heading, cells)))
    kinds = (_ID_HEADER, _TEXT_HEADER, _TITLE_HEADER)
    known = sum(any(kind.fullmatch(name) for kind in kinds) for name in names)
    has_id = any(ids.NUMBERED.fullmatch(cell.strip()) for cell in cells)
    return len(names) > 1 and known > 0 and not has_id


def _id_column(header: Sequence[str], body: Rows, patterns: Patterns) -> int | None:
    def fitness(index: int) -> tuple[bool, bool, bool]:
        names = [name for _, cells in body if (name := _id(cells, index))]
        certain = sum(doubt(name, patterns) == "" for name in names)
        title = header[index] if index < len(header) else ""
        declared = bool(title and _ID_HEADER.fullmatch(title) and names)
        first = index <= 1 or not header or bool(title and _TEXT_HEADER.fullmatch(title))
        filled = certain * 2 > len(names) or (not header and certain > 0 and index == 0)
        return declared and filled, filled and first and not _NOT_TEXT.search(title), declared

    width = max((len(cells) for _, cells in body[:100]), default=0)
    ranked = [(fitness(index), -index) for index in range(min(width, 100))]
    return -max(ranked)[1] if ranked and any(max(ranked)[0]) else None


def _text_columns(header: Sequence[str], body: Rows, id_column: int) -> list[int]:
    """A title and a description; else the wordiest column that is not about tests or status."""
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
