"""Workbooks and Word documents, as people lay them out."""

import sys
import zipfile

import docx
import openpyxl
import pytest
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from tracing import noted, texts, traced

from pytest_reqmut.trace.formats import MAX_UNPACKED

FREE, FEE = "Orders shall ship free.", "Cash shall cost 3%."
BOTH = {"R1": FREE, "R2": FEE}
HEADER, ONE, TWO = ["ID", "Text"], ["R1", FREE], ["R2", FEE]


def workbook(project, sheets, change=None):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    if change:
        change(sheet)
    book.save(project.root / "requirements.xlsx")
    return traced(project)


@pytest.mark.parametrize(
    "sheets",
    [
        {"A": [HEADER, ONE, TWO]},
        {"A": [["Shipping"], ["Version", 3], [], HEADER, [], ONE, ["Cash"], [], TWO]},
        {"A": [[None, *row] for row in ([], HEADER, ONE, TWO)]},
        {"A": [ONE, TWO]},
        {"Cover": [["Shipping"], ["By", "Ann"]], "A": [HEADER, ONE], "B": [HEADER, TWO], "C": []},
        {"Checks": [["ID", "Who", "Status"], ["R1", "Ann", "done"]], "A": [HEADER, ONE, TWO]},
        {"A": [HEADER, ONE, TWO], "Changelog": [HEADER, ["R1", "Was $50."]]},
        {"A": [HEADER, ONE, TWO], "Edits": [["No.", "Description"], [1, "First draft"]]},
    ],
)
def test_layouts(project, sheets):
    result = workbook(project, sheets)
    assert (texts(result), result.notes) == (BOTH, ())


@pytest.mark.parametrize(
    "rows, ranges, wanted",
    [
        ([["Shipping"], HEADER, ONE, TWO], ["A1:F1"], BOTH),
        ([HEADER, [None, None, "x"], ONE, TWO], ["A1:A2", "B1:B2"], BOTH),
        ([HEADER, ONE, [None, "Or so."], TWO], ["A2:A3"], {**BOTH, "R1": f"{FREE}\nOr so."}),
        ([HEADER, ONE, ["R2"]], ["B2:B3"], {"R1": FREE, "R2": FREE}),
        ([HEADER, [*ONE, "a"], [None, None, "b"], TWO], ["A2:A3", "B2:B3"], BOTH),
    ],
)
def test_merged_cells(project, rows, ranges, wanted):
    result = workbook(project, {"A": rows}, lambda sheet: list(map(sheet.merge_cells, ranges)))
    assert (texts(result), result.notes) == (wanted, ())


@pytest.mark.parametrize(
    "value, form, name", [(7, '"REQ-"000', "REQ-007"), (1.1, "0.00", "1.10"), (7.0, "General", "7")]
)
def test_an_id_is_read_as_its_cell_shows_it(project, value, form, name):
    def show(sheet):
        sheet["A2"].number_format = form

    assert texts(workbook(project, {"A": [HEADER, [value, FREE]]}, show)) == {name: FREE}


def test_what_a_workbook_leaves_out_is_named(project):
    sheets = {"A": [HEADER, ONE, ["=A2", FEE]], "B": [[FEE]], "C": [HEADER, TWO]}
    result = workbook(project, sheets, lambda sheet: setattr(sheet, "sheet_state", "hidden"))
    assert texts(result) == {"R1": FREE}
    assert noted(result) == [
        "sheet A, row 3: it has no ID",
        "sheet B: no ID column with a text column",
        "sheet C: it is hidden",
    ]


def word(project, document):
    document.save(project.root / "SRS.docx")
    return texts(traced(project))


def test_word_paragraphs_and_tables(project):
    document = docx.Document()
    document.add_heading("R1: Free", 2)
    changed = document.add_paragraph("From ")._p
    for kind, text in (("del", "<w:delText>50</w:delText>"), ("ins", "<w:t>75</w:t>")):
        changed.append(parse_xml(f"<w:{kind} {nsdecls('w')}><w:r>{text}</w:r></w:{kind}>"))
    document.add_paragraph("by courier", "List Bullet")
    document.add_heading("More", 2)
    document.add_paragraph(f"R2\t{FEE}")
    for rows in ([HEADER, ["R3", "One."], ["", "Two."]], [["ID", "R4"], ["Text", "Four."]]):
        table = document.add_table(0, 2)
        for row in rows:
            for cell, text in zip(table.add_row().cells, row, strict=True):
                cell.text = text
    document.tables[0].cell(1, 0).merge(document.tables[0].cell(2, 0))
    assert word(project, document) == {
        "R1": "Free. From 75\n- by courier",
        "R2": FEE,
        "R3": "One.\nTwo.",
        "R4": "Four.",
    }


def test_word_numbers_its_own_paragraphs(project):
    document = docx.Document()
    (label,) = document.part.numbering_part.element.xpath(
        "//w:lvl[w:pStyle/@w:val='ListNumber']/w:lvlText"
    )
    label.set(label.keys()[0], "R%1")
    for text in (FREE, FEE):
        document.add_paragraph(text, "List Number")
    assert word(project, document) == BOTH


@pytest.mark.parametrize("suffix", ["xlsx", "docx", "reqifz"])
def test_bad_archives(project, suffix):
    name = f"spec.{suffix}"
    with zipfile.ZipFile(project.root / name, "w") as archive:
        archive.writestr("a.reqif", "<")
    with pytest.raises(pytest.UsageError, match="not valid"):
        traced(project, specs=[name])
    with zipfile.ZipFile(
        project.root / name, "w", zipfile.ZIP_DEFLATED, compresslevel=1
    ) as archive:
        archive.writestr("a.reqif", bytes(MAX_UNPACKED + 1))
    with pytest.raises(pytest.UsageError, match="limit of 50 MB"):
        traced(project, specs=[name])


def test_a_missing_extra_is_named(project, monkeypatch):
    workbook(project, {"A": [HEADER, ONE]})
    monkeypatch.setitem(sys.modules, "openpyxl", None)
    assert "pytest-reqmut[xlsx]" in traced(project).notes[0].text
    with pytest.raises(pytest.UsageError, match=r"pytest-reqmut\[xlsx\]"):
        traced(project, specs=["requirements.xlsx"])
