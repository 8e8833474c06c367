"""Tables drawn in text: the grids and list tables of reStructuredText, and AsciiDoc's."""

import re
from collections.abc import Iterator, Sequence

_Lines = Sequence[tuple[int, str]]
_Rows = list[tuple[int, list[str]]]

_BORDER = r" *\+[-=][-=+]*\+ *"
_TABLE = re.compile(
    rf"(?m)^(?:(?P<grid>{_BORDER}\n(?: *[|+].*(?:\n|\Z))+)"
    r"|\|=== *\n(?P<asciidoc>(?:.*\n)*?)\|=== *$"
    r"|(?P<indent> *)\.\. list-table::.*\n(?P<list>(?:(?:(?P=indent) .*)?\n)+))"
)


def drawn_tables(text: str) -> Iterator[tuple[range, _Rows]]:
    """The numbers of the lines that each table takes up, and its rows."""
    first, position = 1, 0
    for match in _TABLE.finditer(text + "\n"):
        first, position = first + text.count("\n", position, match.start()), match.start()
        kind = match.lastgroup or ""
        start = first if kind == "grid" else first + 1  # the others have an opening line
        lines = list(enumerate(match[kind].split("\n"), start))
        rows = {"grid": _grid, "asciidoc": _asciidoc, "list": _list_table}[kind](lines)
        yield range(first, first + match[0].rstrip().count("\n") + 1), rows


def _grid(lines: _Lines) -> _Rows:
    rows: _Rows = []
    goes_on = False
    for number, line in lines:
        if not line.lstrip().startswith("|"):
            goes_on = False
            continue
        cells = [cell.strip() for cell in line.strip()[1:].removesuffix("|").split("|")]
        # Many people draw no border between rows, so a filled first cell starts one too.
        if goes_on and not cells[0] and len(cells) == len(rows[-1][1]):
            rows[-1][1][:] = map(" ".join, zip(rows[-1][1], cells, strict=True))
        else:
            rows.append((number, cells))
        goes_on = True
    return rows


def _asciidoc(lines: _Lines) -> _Rows:
    """Read an AsciiDoc table.

    Cells may stand on lines of their own. The first line or paragraph gives the width.
    """
    cells: list[tuple[int, str]] = []
    width = 0
    for number, line in lines:
        more, *fresh = line.split("|")
        if cells:
            cells[-1] = cells[-1][0], f"{cells[-1][1]} {more}"
        cells += ((number, cell) for cell in fresh)
        if not width and (len(fresh) > 1 or not line.strip()):
            width = len(cells)
    rows = (cells[start : start + width] for start in range(0, len(cells), width or 1))
    return [(row[0][0], [text for _, text in row]) for row in rows if row]


def _list_table(lines: _Lines) -> _Rows:
    rows: _Rows = []
    column = 0
    for number, line in lines:
        if row := re.match(r"( *\* +)-(?: |$)(.*)", line):
            column = len(row[1])
            rows.append((number, [row[2]]))
        elif rows and line[: column + 1] == " " * column + "-":
            rows[-1][1].append(line[column + 1 :].strip())
        elif rows:
            rows[-1][1][-1] += f" {line.strip()}"
    return rows
