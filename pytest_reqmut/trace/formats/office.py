"""Excel workbooks as rows, and Word documents as blocks. Need the extras `xlsx` and `docx`."""

from __future__ import annotations

import io
import re
import warnings
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any
from zipfile import ZipFile

from pytest_reqmut.core import ids
from pytest_reqmut.trace.formats.blocks import DocumentBlock
from pytest_reqmut.trace.formats.tables import MAX_COLUMNS, MergedCell, Sheet
from pytest_reqmut.trace.formats.typography import as_seen

_MERGED_RANGE = re.compile(rb"<(?:\w+:)?mergeCell ref=\"([A-Z]+\d+:[A-Z]+\d+)\"")
_DIGITS_FORMAT = re.compile(r'((?:"[^"]*"|\\.|-)*)(0+)(?:\.(0+))?')
"""A number format such as `"REQ-"000` or `0.00`, which shows an ID that the cell does not hold."""
_LEVELS = 9


def sheets(data: bytes, archive: ZipFile) -> list[Sheet]:
    """Read a workbook's sheets. Formulas give the values that were saved with them."""
    import openpyxl

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about styles and extensions that openpyxl drops
        book = openpyxl.load_workbook(
            io.BytesIO(data), read_only=True, data_only=True, rich_text=True
        )
        return [_sheet(sheet, archive) for sheet in book.worksheets]


def _sheet(sheet: Any, archive: ZipFile) -> Sheet:
    from openpyxl.utils import range_boundaries

    sheet.reset_dimensions()  # the size that a file states is often wrong
    xml = archive.read(sheet._worksheet_path)
    inline = _inline_runs(xml)
    rows = {
        number: [_shown(cell, inline) for cell in cells[:MAX_COLUMNS]]
        for number, cells in enumerate(sheet.iter_rows(), 1)
        if any(cell.value is not None for cell in cells[:MAX_COLUMNS])
    }
    # Read-only mode, which stays quick on sparse sheets, does not give merged ranges.
    for merged in _MERGED_RANGE.findall(xml):
        column, top, _, bottom = range_boundaries(merged.decode())
        value = rows.get(top, [])[column - 1 : column]
        if not value:
            continue
        for cells in filter(None, map(rows.get, range(top + 1, bottom + 1))):
            cells += [""] * (column - len(cells))
            cells[column - 1] = MergedCell(value[0])
    return Sheet(sheet.title, list(rows.items()), hidden=sheet.sheet_state != "visible")


def _inline_runs(xml: bytes) -> dict[str, Any]:
    """Read by coordinate the mixed formatting that read-only mode drops from inline strings."""
    from openpyxl.cell.rich_text import CellRichText
    from openpyxl.xml.functions import fromstring

    if b"<is><r>" not in xml:
        return {}
    cells = (c for c in fromstring(xml).iterfind(".//{*}c") if c.find("{*}is/{*}r") is not None)
    return {cell.get("r"): CellRichText.from_tree(cell.find("{*}is")) for cell in cells}


def _shown(cell: Any, inline: Mapping[str, Any]) -> str:
    if type(cell.value) not in (int, float):
        return ids.plain_hyphens(_cell_text(cell, inline).replace("_x000D_", ""))
    if cell.font.strike:
        return ""
    if not (form := _DIGITS_FORMAT.fullmatch(cell.number_format or "")):
        return f"{cell.value:.15g}"
    whole, point, rest = f"{cell.value:.{len(form[3] or '')}f}".partition(".")
    return re.sub(r'["\\]', "", form[1]) + whole.zfill(len(form[2])) + point + rest


def _cell_text(cell: Any, inline: Mapping[str, Any]) -> str:
    """Give a cell's text as it is seen.

    A cell with mixed formatting holds a list of runs. Those with no font have the cell's.
    """
    if not cell.value:
        return ""
    value = inline.get(cell.coordinate, cell.value)
    runs = value if isinstance(value, list) else [value]
    fonts = [getattr(run, "font", cell.font) for run in runs]
    pairs = zip(runs, fonts, strict=True)
    return "".join(as_seen(str(run), font.strike, font.vertAlign) for run, font in pairs)


def word_blocks(data: bytes) -> Iterator[DocumentBlock]:
    """Read a Word document. A block's line is its place among the paragraphs and table rows."""
    import docx

    document = docx.Document(io.BytesIO(data))
    reader = _WordReader(document)
    line = 1
    for element in document.element.body.xpath(
        "(.//w:p | .//w:tbl)[not(ancestor::w:tbl or ancestor::w:p)]"
    ):
        is_table = element.tag.endswith("}tbl")
        block = reader.table(element, line) if is_table else reader.paragraph(element, line)
        line += len(block.rows) or 1
        if block.rows or any(block.lines):
            yield block


class _WordReader:
    """Turns Word's paragraphs and tables into blocks, with the numbers that Word would show."""

    def __init__(self, document: Any) -> None:
        self._styles = {style.style_id: style for style in document.styles}
        parts = (rel for rel in document.part.rels.values() if rel.reltype.endswith("/numbering"))
        self._numbering = next((rel.target_part.element for rel in parts), None)
        self._counts: dict[str, list[int]] = defaultdict(lambda: [0] * _LEVELS)

    def paragraph(self, element: Any, line: int) -> DocumentBlock:
        styles = list(self._inherited(element.style))
        names = " ".join(style.name or "" for style in styles).lower()
        if re.match(r"toc \d", names):
            return DocumentBlock("paragraph", line)
        level, label = self._label([element, *(style.element for style in styles)])
        text = _text(element).strip()
        if heading := re.search(r"heading (\d)", names):
            return DocumentBlock(
                "heading", line, [" ".join([label, *text.split()]).strip()], int(heading[1])
            )
        if number := re.fullmatch(r"(\d+)[.)]", label):
            return DocumentBlock("item", line, text.split("\n"), level, int(number[1]))
        lines = f"{label}\t{text}".strip().split("\n")
        return DocumentBlock("item" if level else "paragraph", line, lines, level)

    def table(self, element: Any, line: int) -> DocumentBlock:
        block = DocumentBlock("table", line)
        above: list[str] = []
        for number, row in enumerate(element.tr_lst, line):
            cells: list[str] = []
            for cell in row.xpath("./w:tc | ./w:sdt/w:sdtContent/w:tc"):
                merged = cell.vMerge == "continue" and len(cells) < len(above)
                text = MergedCell(above[len(cells)]) if merged else self._cell(cell)
                cells += [text, *[""] * (min(cell.grid_span, MAX_COLUMNS) - 1)]
            block.rows.append((number, above := cells))
        return block

    def _cell(self, cell: Any) -> str:
        blocks = [self.paragraph(element, 0) for element in cell.xpath(".//w:p")]
        return "\n".join(
            (block.bullet if len(blocks) > 1 else "") + "\n".join(block.lines) for block in blocks
        )

    def _inherited(self, name: str | None) -> Iterator[Any]:
        style = self._styles.get(name)
        for _ in range(_LEVELS):
            if style is not None:
                yield style
                style = getattr(style, "base_style", None)

    def _label(self, sources: list[Any]) -> tuple[int, str]:
        """A paragraph's list level, and its automatic number, such as `3.1` or `REQ-4`."""
        number, level = (
            next((int(v) for s in sources for v in s.xpath(f"w:pPr/w:numPr/w:{name}/@w:val")), 0)
            for name in ("numId", "ilvl")
        )
        if not number or self._numbering is None:
            return 0, ""
        instance = f"w:num[@w:numId={number}]"
        series = self._value(f"{instance}/w:abstractNumId")
        levels = f"w:abstractNum[@w:abstractNumId='{series}']/w:lvl"
        restarts = self._value(f"{instance}/w:lvlOverride/w:startOverride")
        counts = self._counts[instance if restarts else series]
        counts[level:] = [counts[level] + 1] + [0] * (_LEVELS - level - 1)

        def shown(match: re.Match[str]) -> str:
            own = f"[@w:ilvl={int(match[1]) - 1}]"
            start = self._value(f"{instance}/w:lvlOverride{own}/w:startOverride")
            first = int(start or self._value(f"{levels}{own}/w:start") or 1)
            padded = self._value(f"{levels}{own}/w:numFmt") == "decimalZero"
            return str(first + max(counts[int(match[1]) - 1] - 1, 0)).zfill(2 if padded else 1)

        if not self._value(f"{levels}[@w:ilvl={level}]/w:numFmt").startswith("decimal"):
            return level + 1, ""
        form = self._value(f"{levels}[@w:ilvl={level}]/w:lvlText")
        return level + 1, re.sub(r"%([1-9])", shown, form)

    def _value(self, path: str) -> str:
        assert self._numbering is not None
        return str(self._numbering.xpath(f"string({path}/@w:val)"))


def _text(paragraph: Any) -> str:
    """Give a paragraph's text with tracked changes accepted, which `paragraph.text` does not."""
    runs = paragraph.xpath(".//w:r[not(ancestor::w:del or ancestor::w:moveFrom)]")
    return ids.plain_hyphens("".join(map(_run_text, runs)))


def _run_text(run: Any) -> str:
    strikes = "w:rPr/*[self::w:strike or self::w:dstrike]"
    is_struck = bool(run.xpath(f"{strikes}[not(@w:val='0' or @w:val='false' or @w:val='off')]"))
    return as_seen(run.text, is_struck, run.xpath("string(w:rPr/w:vertAlign/@w:val)"))
