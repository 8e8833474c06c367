"""Specs whose text is not what it first seems: changes under way, and formatting."""

import docx
import openpyxl
import pytest
from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.cell.text import InlineFont
from openpyxl.styles import Font
from project import Project
from test_trace_tools import reqif
from tracing import noted, tags, texts, traced

from pytest_reqmut.trace.lists import Ref
from pytest_reqmut.trace.scoping import Mention, RowChooser

MAIN = "".join(
    f"### Requirement: {name}\nIt SHALL be old.\n" for name in ("Daily cap", "Night rate", "Tips")
)
DELTA = """\
## MODIFIED Requirements
### Requirement: Daily cap
It SHALL be new.
## REMOVED Requirements
### Requirement: Night rate
**Reason**: Dropped.
## RENAMED Requirements
- FROM: `### Requirement: Tips`
- TO: `### Requirement: Gratuities`
"""
OLD = "It SHALL be old."


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("tasks", ["", "- [x] 1.1 Code\n- [ ] 1.2 Docs\n"])
def test_an_openspec_change_under_way_is_applied(project, tasks, newline):
    delta = DELTA.replace("\n", newline).encode()
    project.write({"openspec/specs/fees/spec.md": MAIN, "openspec/changes/cap/tasks.md": tasks})
    result = traced(project.write({"openspec/changes/cap/specs/fees/spec.md": delta}))
    assert texts(result) == {"Daily cap": "It SHALL be new.", "Gratuities": OLD}
    assert "cap removes Night rate" in noted(result)


def test_an_openspec_change_that_is_only_proposed_is_not(project):
    project.write({"openspec/specs/fees/spec.md": MAIN, "openspec/changes/c/tasks.md": "- [ ] 1\n"})
    result = traced(project.write({"openspec/changes/c/specs/fees/spec.md": DELTA}))
    assert texts(result) == {"Daily cap": OLD, "Night rate": OLD, "Tips": OLD}


def test_specs_above_the_rootdir_count_but_not_those_of_a_sibling(project):
    backend = Project(project.root / "backend")
    project.write(
        {"specs/001-a/spec.md": "- FR-001: Ours.\n", "web/a.sdoc": "[REQUIREMENT]\nUID: X-1\n"}
    )
    assert texts(traced(backend)) == {}
    (project.root / ".git").mkdir()
    assert texts(traced(backend)) == {"FR-001": "Ours."}
    assert texts(traced(backend.write({"SPEC.md": "- R1: Nearer.\n"}))) == {"R1": "Nearer."}


SEEN = {"R1": "It shall cost $20 for 10³ items."}


def test_word_is_read_as_it_is_seen(project):
    document = docx.Document()
    paragraph = document.add_paragraph("R1: It shall cost $")
    paragraph.add_run("10").font.strike = True
    paragraph.add_run("20 for 10").font.strike = False
    paragraph.add_run("3").font.superscript = True
    paragraph.add_run(" items.")
    document.add_paragraph().add_run("R2: It shall be gone.").font.strike = True
    document.save(project.root / "spec.docx")
    assert texts(traced(project)) == SEEN


def test_excel_is_read_as_it_is_seen(project):
    struck, raised = InlineFont(strike=True), InlineFont(vertAlign="superscript")
    runs = [
        "It shall cost $",
        TextBlock(struck, "10"),
        "20 for 10",
        TextBlock(raised, "3"),
        " items.",
    ]
    book = openpyxl.Workbook()
    for row in (["ID", "Text"], ["R1", CellRichText(runs)], ["R2", "It shall be gone."]):
        book.active.append(row)
    for cell in book.active[3]:
        cell.font = Font(strike=True)
    book.save(project.root / "spec.xlsx")
    result = traced(project)
    assert (texts(result), result.notes) == (SEEN, ())


def test_html_in_markdown_is_read_as_it_is_seen(project):
    line = "- R1: It shall cost $<del>10</del>20 for 10<sup>3</sup> items.\n"
    assert texts(traced(project.write({"SPEC.md": line}))) == SEEN


def test_reqif_is_read_as_it_is_seen_and_without_deleted_objects(project):
    text = "It shall cost $<xhtml:del>10</xhtml:del>20 for 10<xhtml:sup>3</xhtml:sup> items."
    definition = """<ATTRIBUTE-DEFINITION-BOOLEAN IDENTIFIER="gone"
        LONG-NAME="ReqIF.ForeignDeleted">
        <TYPE><DATATYPE-DEFINITION-BOOLEAN-REF>d</DATATYPE-DEFINITION-BOOLEAN-REF></TYPE>
        </ATTRIBUTE-DEFINITION-BOOLEAN></SPEC-ATTRIBUTES>"""
    value = """<ATTRIBUTE-VALUE-BOOLEAN THE-VALUE="true"><DEFINITION>
        <ATTRIBUTE-DEFINITION-BOOLEAN-REF>gone</ATTRIBUTE-DEFINITION-BOOLEAN-REF>
        </DEFINITION></ATTRIBUTE-VALUE-BOOLEAN></VALUES>"""
    export = reqif({"R1": text, "R2": "It shall be gone."})  # R2 is written first
    export = export.replace("</SPEC-ATTRIBUTES>", definition, 1).replace("</VALUES>", value, 1)
    assert texts(traced(project.write({"export.reqif": export}))) == SEEN


@pytest.mark.parametrize("formula", ["R4 := R5 * R6", "R4 = R5 + R6", "R4 <- R5", "R4 ← R5"])
def test_a_formula_is_no_tag(project, formula):
    test = f"# R1\ndef test_it():\n    # {formula}\n    pass\n"
    assert tags(traced(project.write({"test_a.py": test}))) == {"test_it": "R1"}


@pytest.fixture
def many_specs(project):
    spec = "- R13: It shall work.\n- R{}: It shall be alone.\n"
    return project.write({f"specs/f{n}-part/spec.md": spec.format(100 + n) for n in range(1, 14)})


def test_an_unknown_tag_is_first_sought_in_the_files_own_spec(many_specs):
    tests = "# R112\ndef test_a(): pass\n# R13a\ndef test_b(): pass\n"
    (stray,) = traced(many_specs.write({"test_a.py": tests})).stray
    assert stray.candidates[0] == "f12-part:R13"


def test_a_comment_names_a_spec_by_the_start_of_its_name(many_specs):
    chooser = RowChooser(traced(many_specs).requirements)
    named, unnamed = Mention(Ref("R13"), "# f12 (R13): rerank"), Mention(Ref("R13"), "# R13")
    assert chooser.choose("f8.py", "", [named]) == [("f12-part:R13",)]
    assert [chooser.is_guess("f8.py", "", each) for each in (named, unnamed)] == [False, True]
