"""Specs in the formats of requirement tools, as those tools mean them."""

import io
import json
import sys
import zipfile

import pytest
from tracing import function_with, parents, tags, texts, traced

FREE, FEE = "Orders of $75 ship free.", "Cash costs 3%, at least $2."
BOTH = {"R1": FREE, "R2": FEE}
OPENSPEC = f"""\
# fees

## Requirements
### Requirement: Free Delivery
{FREE}

#### Scenario: Large order
- **WHEN** the total is 75
- **THEN** the fee is 0

### Requirement: Cash (on delivery)
{FEE}

### Requirement: Refunds
Whole.
"""


def test_openspec(project):
    change = "## ADDED Requirements\n### Requirement: Tips\nNew.\n### Requirement: Refunds\nHalf.\n"
    project.write(
        {
            "openspec/specs/fees/spec.md": OPENSPEC,
            "openspec/changes/tips/specs/fees/spec.md": change,
            "openspec/changes/archive/2020-old/specs/fees/spec.md": change,
        }
    )
    assert texts(traced(project)) == {
        "Free Delivery": f"{FREE}\n\nScenario: Large order\n- WHEN the total is 75\n"
        "- THEN the fee is 0",
        "Cash (on delivery)": FEE,
        "Refunds": "Whole.",
    }
    project.write({"test_a.py": function_with("Covers: Tips, Refunds", "above")})
    result = traced(project)
    assert (tags(result), result.stray) == ({"test_it": "Refunds Tips"}, ())
    assert texts(result)["Refunds"] == "Whole."


def test_the_first_openspec_change_is_the_spec(project):
    project.write({"openspec/changes/first/specs/fees/spec.md": OPENSPEC})
    assert len(texts(traced(project))) == 3


@pytest.mark.parametrize(
    "line, wanted",
    [
        ("# Requirement: Free Delivery", "Free Delivery"),
        ("# Covers: free delivery, Cash (on delivery)", "Cash (on delivery) Free Delivery"),
        ("# Free Delivery", "Free Delivery"),
        ("# fees/free-delivery", "Free Delivery"),
        ("# Scenario: Large order", "Free Delivery"),
        ("# Scenario: Small order", None),
        ("# Requirement: Free Shipping", "Free Shipping"),
        ("# free delivery", None),
        ("# Free Delivery starts at 75", None),
        ("@pytest.mark.req('free delivery')", "Free Delivery"),
        ("@pytest.mark.req('fees:Free Delivery')", "Free Delivery"),
        ("@pytest.mark.req('Free Delivery Abroad')", "Free Delivery Abroad"),
    ],
)
def test_names_as_tags(project, line, wanted):
    project.write({"openspec/specs/fees/spec.md": OPENSPEC})
    project.write({"test_a.py": f"{line}\ndef test_it(): pass\n"})
    assert tags(traced(project)).get("test_it") == wanted


@pytest.mark.parametrize("tag", ["[US2]", "US-2: cash", "User Story 2", "Pays (US2).", "US2-AS1"])
def test_user_stories_are_rows_once_a_test_names_one(project, tag):
    content = (
        f"### User Story 1 - Free (Priority: P1)\n\n{FREE}\n\n### User Story 2 - Cash\n\n{FEE}\n\n"
        "## Requirements\n\n### Paying (US2)\n\n- **FR-001**: It MUST pay.\n"
        "\n## Order of work\n\n1. **US-1 / AC-1** (free) goes first\n"
    )
    assert list(texts(traced(project.write({"specs/001-a/spec.md": content})))) == ["FR-001"]
    result = traced(project.write({"test_a.py": function_with(tag, "docstring")}))
    assert (list(texts(result)), tags(result)) == (["US1", "US2", "FR-001"], {"test_it": "US2"})
    assert texts(result)["US2"] == f"Cash. {FEE}"


def test_openfasttrace(project):
    content = (
        f"# Spec\n\n### Free\n`feat~free~1`\n\n{FREE}\n\nNeeds: req\n\n"
        f"`req~cash~2`\n\n{FEE}\n\nCovers:\n\n* `feat~free~1`\n\nDepends:\n* `req~gone~1` (old)\n\n"
        "## Example\n\n    req~a~1 -> dsn~a~1\n\n"
        "<!-- oft:off -->\n`req~sample~1`\n<!-- oft:on -->\n"
    )
    result = traced(project.write({"doc/spec.md": content}))
    assert texts(result) == {"feat~free~1": f"Free. {FREE}", "req~cash~2": FEE}
    assert parents(result) == {"req~cash~2": "feat~free~1"}


def test_doorstop(project):
    project.write(
        {
            "items/sys/.doorstop.yml": "settings:\n  prefix: SYS\n",
            "items/sys/SYS001.yml": f"active: true\nheader: Free\ntext: |\n  {FREE}\n",
            "items/sys/cash/SYS002.md": f"---\nlinks:\n- SYS001: x\n---\n\n# Cash\n\n{FEE}\n",
            "items/sys/SYS003.yml": "active: false\ntext: Gone.\n",
            "items/sys/SYS004.yml": "normative: false\ntext: A heading\n",
            "items/sys/old/.doorstop.yml": "settings:\n  prefix: OLD\n",
            "items/sys/old/.doorstop.skip": "",
            "items/sys/old/OLD001.yml": "text: Skipped.\n",
        }
    )
    result = traced(project)
    assert texts(result) == {"SYS001": f"Free. {FREE}", "SYS002": f"Cash. {FEE}"}
    assert (result.specs, result.notes) == (("items/sys",), ())
    assert parents(result) == {"SYS002": "SYS001"}


def test_strictdoc(project):
    content = (
        "[DOCUMENT]\nTITLE: T\nUID: DOC-1\n\n[[SECTION]]\nUID: S-1\nTITLE: S\n\n"
        f"[[REQUIREMENT]]\nUID: R1\nSTATEMENT: {FREE}\n\n"
        "[RULE]\nUID: R2\nSTATEMENT: >>>\nCash\ncosts:\n\n- 3%\n<<<\n"
        "COMMENT: >>>\n[RULE]\nUID: R8\n<<<\n\n[[/REQUIREMENT]]\n\n"
        "[RULE]\nUID: R3\nSTATEMENT: Three.\nRELATIONS:\n- TYPE: Parent\n  VALUE: R2\n"
    )
    result = traced(project.write({"docs/a.sdoc": content}))
    assert texts(result) == {"R1": FREE, "R2": "Cash costs:\n- 3%", "R3": "Three."}
    assert parents(result) == {"R2": "R1", "R3": "R2"}


def test_strictdoc_with_machine_ids(project):
    content = "[DOCUMENT]\nOPTIONS:\n  RELATION_FIELD: MID\n\n[REQUIREMENT]\nMID: a1\nTITLE: T\n"
    assert texts(traced(project.write({"a.sdoc": content}))) == {"a1": "T"}


def test_strictdoc_in_markdown(project):
    content = (
        "# Fees\n\n**UID**: FEES \\\n**Prefix**: R\n\n"
        "## Part\n\n**Type**: SECTION \\\n**UID**: S-1\n\n"
        f"### Free\n\n**MID**: 1a2b \\\n**UID**: R1\n\n**Statement**: {FREE}\n\n"
        "### Cash\n\n**UID**: R2 \\\n**Level**: low\n**Relations**:\n"
        f"- **Type**: Parent \\\n  **ID**: R1\n\n{FEE}\n"
    )
    result = traced(project.write({"spec/fees.md": content}))
    assert texts(result) == {"R1": f"Free. {FREE}", "R2": f"Cash. {FEE}\n\nLevel: low"}
    assert parents(result) == {"R2": "R1"}


def test_sphinx_needs(project):
    needs = {
        "R1": {"type": "req", "title": FREE, "content": ""},
        "R2": {"type": "spec", "description": FEE},
        "TC_1": {"type": "test", "title": "A test"},
    }
    data = {"current_version": "2", "versions": {"2": {"needs": needs}, "1": {"needs": {}}}}
    project.write(
        {f"docs/_build/{kind}/needs.json": json.dumps(data) for kind in ("html", "needs")}
    )
    assert texts(traced(project.write({".gitignore": "_build\n"}))) == BOTH
    source = ".. req:: Free\n   :id: R1\n\n   Newer.\n\n   .. note:: Mind.\n\nNot part of it.\n"
    project.write({"docs/requirements.rst": source + "\n.. req:: Tips\n   :id: R3\n"})
    assert texts(traced(project)) == {"R2": FEE, "R1": "Free. Newer.", "R3": "Tips"}


def reqif(rows=BOTH, prefix=""):
    def string(definition, value):
        return f"""<ATTRIBUTE-VALUE-STRING THE-VALUE="{value}"><DEFINITION>
        <ATTRIBUTE-DEFINITION-STRING-REF>{definition}</ATTRIBUTE-DEFINITION-STRING-REF>
        </DEFINITION></ATTRIBUTE-VALUE-STRING>"""

    def attribute(kind, name):
        return f"""<ATTRIBUTE-DEFINITION-{kind} IDENTIFIER="{name}" LONG-NAME="ReqIF.{name}"><TYPE>
        <DATATYPE-DEFINITION-{kind}-REF>d</DATATYPE-DEFINITION-{kind}-REF></TYPE>
        </ATTRIBUTE-DEFINITION-{kind}>"""

    objects = nested = ""
    for name, text in reversed(rows.items()):
        objects += f"""<SPEC-OBJECT IDENTIFIER="_{name}"><TYPE>
        <SPEC-OBJECT-TYPE-REF>t</SPEC-OBJECT-TYPE-REF></TYPE>
        <VALUES>{string("ForeignID", name)}<ATTRIBUTE-VALUE-XHTML><DEFINITION>
        <ATTRIBUTE-DEFINITION-XHTML-REF>Text</ATTRIBUTE-DEFINITION-XHTML-REF></DEFINITION>
        <THE-VALUE><xhtml:div>{text}</xhtml:div></THE-VALUE></ATTRIBUTE-VALUE-XHTML></VALUES>
        </SPEC-OBJECT>"""
        nested = f"""<CHILDREN><SPEC-HIERARCHY IDENTIFIER="h{name}"><OBJECT>
        <SPEC-OBJECT-REF>_{name}</SPEC-OBJECT-REF></OBJECT>{nested}</SPEC-HIERARCHY></CHILDREN>"""
    return f"""<?xml version="1.0" encoding="UTF-8"?>
        <REQ-IF xmlns="http://www.omg.org/spec/ReqIF/20110401/reqif.xsd"
        xmlns:xhtml="http://www.w3.org/1999/xhtml"><CORE-CONTENT><REQ-IF-CONTENT><SPEC-TYPES>
        <SPEC-OBJECT-TYPE IDENTIFIER="t"><SPEC-ATTRIBUTES>{attribute("STRING", "ForeignID")}
        {attribute("XHTML", "Text")}</SPEC-ATTRIBUTES></SPEC-OBJECT-TYPE>
        <SPECIFICATION-TYPE IDENTIFIER="m" LAST-CHANGE="2026-01-01T00:00:00Z" LONG-NAME="M">
        <SPEC-ATTRIBUTES>{attribute("STRING", "Prefix")}</SPEC-ATTRIBUTES></SPECIFICATION-TYPE>
        </SPEC-TYPES><SPEC-OBJECTS>{objects}</SPEC-OBJECTS><SPECIFICATIONS>
        <SPECIFICATION IDENTIFIER="s"><VALUES>{string("Prefix", prefix)}</VALUES>{nested}
        </SPECIFICATION></SPECIFICATIONS></REQ-IF-CONTENT></CORE-CONTENT></REQ-IF>"""


def test_reqif(project):
    result = traced(project.write({"export.reqif": reqif()}))
    assert (texts(result), parents(result)) == (BOTH, {"R2": "R1"})
    with pytest.raises(pytest.UsageError, match=r"export\.reqif:\d+: not valid ReqIF"):
        traced(project.write({"export.reqif": reqif()[:-30]}), specs=["export.reqif"])


def test_reqif_with_a_tools_own_name_for_the_text(project):
    content = reqif().replace("ReqIF.Text", "Wortlaut")
    assert texts(traced(project.write({"export.reqif": content}))) == BOTH


def test_a_reqif_archive_of_modules_with_prefixes(project):
    text = (
        "<xhtml:p>It <xhtml:b>has</xhtml:b>:</xhtml:p><xhtml:ul><xhtml:li>a</xhtml:li></xhtml:ul>"
    )
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        archive.writestr("system.reqif", reqif({"1": FREE}, "SYS-"))
        archive.writestr("software.reqif", reqif({"1": text}, "SWR-"))
        archive.writestr("logo.png", b"\xff")
    project.write({"export.reqifz": data.getvalue()})
    assert texts(traced(project)) == {"SYS-1": FREE, "SWR-1": "It has:\n- a"}


def test_reqif_without_its_extra(project, monkeypatch):
    monkeypatch.setitem(sys.modules, "reqif.parser", None)
    (note,) = traced(project.write({"export.reqif": reqif()})).notes
    assert "pytest-reqmut[reqif]" in note.text
