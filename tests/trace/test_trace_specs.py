"""Finding specs, choosing among them, gaps, and bad input."""

import pytest
from tracing import function_with, tags, texts, traced

from pytest_reqmut.trace.lists import Ref
from pytest_reqmut.trace.reading import MAX_BYTES
from pytest_reqmut.trace.scoping import Mention, RowChooser

RULE = "- R1: Orders ship free.\n"
REUSED = {
    "specs/001-login/spec.md": "**ID**: SPEC-7\n\n- FR-1: A password is long.\n- FR-2: It locks.\n",
    "specs/002-csv-export/spec.md": "- FR-1: Commas separate fields.\n- FR-2: Rows are capped.\n",
}
LOGIN, EXPORT = "001-login:FR-1", "002-csv-export:FR-1"


@pytest.mark.parametrize(
    "path",
    [
        "SPEC.md",
        "REQUIREMENTS.txt",
        "docs/product-requirements.md",
        "docs/design/SRS.rst",
        "docs/requirements/shipping.md",
        "specs/cart/shipping.md",
        "README.md",
    ],
)
def test_usual_places(project, path):
    project.write({path: RULE, "test_a.py": function_with("R1", "above")})
    assert traced(project).specs == (path,)


@pytest.mark.parametrize(
    "path",
    [
        "README.md",
        "CHANGELOG.md",
        "docs/requirements-traceability.md",
        "specs/README.md",
        "specs/001-a/tasks.md",
        "specs/001-a/checklists/requirements.md",
        "specs/001-a/contracts/cli_spec.md",
        ".specify/templates/spec-template.md",
        "tests/fixtures/specs/a.md",
        "node_modules/a/a.sdoc",
    ],
)
def test_files_that_repeat_ids_are_not_specs(project, path):
    project.write({"specs/001-a/spec.md": RULE, path: "- R1: Something else entirely.\n"})
    assert traced(project).specs == ("specs/001-a/spec.md",)


@pytest.mark.parametrize("path", ["requirements.txt", "requirements/dev.txt"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_pip_files_are_not_specs(project, path, encoding):
    content = "# R1: pinned for the old servers\nR2 >= 1.0\nPyQt5-sip==12.1\n".encode(encoding)
    result = traced(project.write({path: content}))
    assert (result.specs, result.notes) == ((), ())


def test_a_readme_counts_only_if_tags_point_at_it(project):
    assert traced(project.write({"README.md": RULE})).specs == ()


def test_an_export_beside_its_spec_adds_no_rows(project):
    project.write({"SPEC.md": RULE, "spec.csv": "ID,Text\nR1,Orders ship free.\n"})
    assert list(texts(traced(project))) == ["R1"]


def test_files_folders_and_globs(project):
    project.write(
        {"a/x.md": RULE, "a/logo.png": b"\xff", "b/y.txt": "R2: Two.", "SPEC.md": "R3: X"}
    )
    assert traced(project, specs=["a", "b/*.txt", "a/x.md"]).specs == ("a/x.md", "b/y.txt")


# REQ-23
@pytest.mark.parametrize(
    "path, text, wanted",
    [
        ("test_a.py", "001-login:FR-1", LOGIN),
        ("test_a.py", "login/FR-1", LOGIN),
        ("test_a.py", "002:FR-1", EXPORT),
        ("test_a.py", "export:FR-1", EXPORT),
        ("test_a.py", "SPEC-7/FR-1", LOGIN),
        ("test_a.py", "specs/001-login/spec.md#FR-1", LOGIN),
        ("test_a.py", "Covers: login FR-1", LOGIN),
        ("test_a.py", "[login] FR-1", LOGIN),
        ("test_a.py", "FR-1 (spec 002)", EXPORT),
        ("test_a.py", "FR-1 [export]", EXPORT),
        ("test_a.py", "login:FR-1, FR-2", f"{LOGIN} 001-login:FR-2"),
        ("test_a.py", "login:FR-1, export:FR-1", f"{LOGIN} {EXPORT}"),
        ("test_a.py", "FR-1 (login), FR-1 (export)", f"{LOGIN} {EXPORT}"),
        ("test_a.py", "FR-1: short passwords", LOGIN),
        ("test_login.py", "export:FR-1", EXPORT),
        ("test_login.py", "Feature: csv-export\nFR-1", EXPORT),
        ("test_login.py", "FR-1: fields are separated by commas", EXPORT),
        ("test_login.py", "FR-1", LOGIN),
        ("login/test_a.py", "FR-1", LOGIN),
        ("test_001.py", "FR-1", LOGIN),
        ("test_export.py", "FR-1", EXPORT),
        ("mapped/test_login.py", "FR-1", EXPORT),
        ("mapped/test_a.py", "login:FR-1", LOGIN),
    ],
)
def test_a_reused_id_is_resolved(project, path, text, wanted):
    project.write({**REUSED, path: function_with(text, "above")})
    result = traced(project, spec_map=(("mapped/", "specs/002-csv-export"),))
    assert (tags(result), result.stray) == ({"test_it": wanted}, ())


# REQ-23
@pytest.mark.parametrize("path", ["test_a.py", "test_login_csv_export.py"])
def test_an_ambiguous_tag_is_reported_and_credits_no_row(project, path):
    result = traced(project.write({**REUSED, path: function_with("FR-1", "above")}))
    (stray,) = result.stray
    assert (stray.problem, stray.candidates, stray.link.line) == ("ambiguous", (LOGIN, EXPORT), 1)
    assert (tags(result), result.untagged, result.stand_ins) == ({}, (), False)


# REQ-23
def test_a_tag_for_a_spec_that_does_not_exist_credits_no_other(project):
    project.write({"SPEC.md": RULE, "test_a.py": function_with("SPEC-9/R1", "above")})
    result = traced(project)
    assert tags(result) == {"test_it": "SPEC-9:R1"}
    assert [(tag.problem, tag.candidates) for tag in result.stray] == [("unknown", ("R1",))]


def test_gaps(project):
    source = function_with("FR-021", "above") + "def test_plain(): pass\n"
    project.write({"SPEC.md": "- FR-012: Two.\n- NFR-9: Nine.\n", "test_a.py": source})
    result = traced(project)
    rows = [(row.id, row.line, len(row.tests)) for row in result.requirements]
    assert rows == [("FR-012", 1, 0), ("NFR-9", 2, 0), ("FR-021", 0, 1)]
    assert [(tag.id, tag.candidates) for tag in result.stray] == [("FR-021", ("FR-012",))]
    assert result.untagged == ("test_a.py::test_plain",)


def test_without_a_spec_rows_are_in_natural_order(project):
    result = traced(project.write({"test_a.py": function_with("R10, R2, FR-1", "above")}))
    assert ([row.id for row in result.requirements], result.stray) == (["FR-1", "R2", "R10"], ())


BAD = [
    (
        "SPEC.md",
        b"# T\n- R1: One.\n- R1: Two.\n",
        "SPEC.md:3: R1 is defined twice, first on line 2",
    ),
    ("SPEC.md", b"## R1 One\n## R1 Two\n", "SPEC.md:2: R1 is defined twice"),
    ("SPEC.md", b"# T\n## Status\n- R1: One.\n- R1: Two.\n", "SPEC.md:4: R1 is defined twice"),
    ("SPEC.md", b"- R1: One.\n- R2: Caf\xe9.\n", "SPEC.md:2: not UTF-8"),
    ("SPEC.md", RULE.encode("utf-16-le"), "SPEC.md:1: not UTF-8"),
    ("spec.csv", b"ID,Text\nR1,One\nR1,Two\n", "spec.csv:3: R1 is defined twice"),
    ("spec.csv", b'ID,Text\nR1,"One\nR2,Two\n', "spec.csv:2: a quote is not closed"),
    ("a.sdoc", b"[REQUIREMENT]\nUID: R1\nSTATEMENT: >>>\n", "a.sdoc:3: >>> is never closed"),
    ("needs.json", b'{\n"versions": }', "needs.json:2: not valid JSON"),
    ("needs.json", b"[]", "needs.json: not a sphinx-needs export"),
]


@pytest.mark.parametrize("name, content, message", BAD)
def test_a_bad_spec_is_an_error_if_named_and_a_note_if_found(project, name, content, message):
    project.write({name: content})
    with pytest.raises(pytest.UsageError, match=message):
        traced(project, specs=[name])
    (note,) = traced(project).notes
    assert message in note.text
    assert note.broken == ("twice" not in message)


@pytest.mark.parametrize(
    "name, content, message",
    [
        ("other.md", None, "no such file"),
        ("*.nothing", None, "no such file"),
        ("SPEC.md", b"", "no requirement IDs"),
        (
            "SPEC.md",
            b"# Rules\n\n## 1. Scope\n\nOrders ship free, as R1 says.\n",
            "no requirement IDs",
        ),
        ("spec.csv", b"Who,What\nAnn,Orders\n", "needs an ID column"),
        ("spec.xlsx", b"PK\x03\x04", "damaged or password-protected"),
        ("spec.xls", b"", "save it as .xlsx"),
        ("spec.yml", b"text: [\n", "spec.yml:2: not valid YAML"),
        pytest.param("SPEC.md", b"x" * (MAX_BYTES + 1), "limit of 10 MB", id="huge"),
    ],
)
def test_a_named_spec_that_gives_nothing(project, name, content, message):
    project.write({} if content is None else {name: content})
    with pytest.raises(pytest.UsageError, match=message):
        traced(project, specs=[name])


def test_a_mapping_to_no_spec(project):
    with pytest.raises(pytest.UsageError, match=r"no such spec \(found: 001-login, 002-csv"):
        traced(project.write(REUSED), spec_map=(("tests", "billing"),))


@pytest.mark.parametrize(
    "docstring, rows",
    [
        ("Test that H1 heading patterns are checked.", ["R1", "R2"]),
        ("BM25 scorer handles empty text.", ["R1", "R2"]),
        ("BM25: empty text scores nothing.", ["R1", "R2", "BM25"]),
    ],
)
def test_a_term_in_a_sentence_does_not_become_a_row(project, docstring, rows):
    terms = "\n## Headings\n\n1. H1: The title\n2. H2: Overview\n\n**BM25 Relevance Scoring**\n"
    tests = function_with("R1", "above", "test_b") + function_with(docstring, "docstring")
    project.write({"SPEC.md": f"{RULE}- R2: Cash costs more.\n{terms}", "test_a.py": tests})
    assert list(texts(traced(project))) == rows


def file_of(*comments):
    return "".join(function_with(text, "above", f"test_{n}x") for n, text in enumerate(comments))


@pytest.mark.parametrize(
    "comments, wanted",
    [
        (["FR-1", "FR-2: the rows are capped"], [EXPORT, "002-csv-export:FR-2"]),
        (["FR-1", "login:FR-2"], [LOGIN, "001-login:FR-2"]),
        (["FR-1", "FR-3"], [EXPORT, "FR-3"]),
        (["FR-1: long ones", "FR-2: rows", "FR-3"], [EXPORT, "002-csv-export:FR-2", "FR-3"]),
        (["FR-1: long passwords", "FR-3"], [LOGIN, "FR-3"]),
    ],
)
def test_a_files_tags_decide_together(project, comments, wanted):
    export = "specs/002-csv-export/spec.md"
    project.write({**REUSED, export: REUSED[export] + "- FR-3: Headers.\n"})
    found = tags(traced(project.write({"test_a.py": file_of(*comments)})))
    assert [name for _, name in sorted(found.items())] == wanted


def test_a_word_of_a_specs_name_counts_once_for_a_file(project):
    project.write(
        {
            "specs/batch-print/spec.md": "- FR-1: Jobs queue.\n- FR-2: Failures are listed.\n",
            "specs/core/spec.md": "- FR-1: Margins are narrow.\n- FR-2: Paper is white.\n",
            "test_print.py": file_of(
                *(f"FR-1: narrow margins {n}" for n in "abc"),
                "FR-2: white paper",
                *(f"FR-2: prints {n}" for n in "abc"),
            ),
        }
    )
    assert sorted(tags(traced(project)).values()) == ["core:FR-1"] * 3 + ["core:FR-2"] * 4


def test_tags_in_source_files_are_resolved_against_rows(project):
    chooser = RowChooser(traced(project.write(REUSED)).requirements)
    mentions = [Mention(Ref("FR-1")), Mention(Ref("FR-9"))]
    assert chooser.choose("app/a.py", "", mentions) == [(LOGIN, EXPORT), ()]
    assert chooser.choose("app/login.py", "", mentions) == [(LOGIN,), ()]


def test_the_nearest_id_is_found_among_thousands(project):
    rows = "".join(f"REQ-{number},Text\n" for number in range(2, 4000, 2))
    project.write({"reqs.csv": f"ID,Text\n{rows}", "test_a.py": file_of("REQ-3001", "REQ-2500b")})
    parent, typo = (tag.candidates for tag in traced(project).stray)
    assert parent == ("REQ-2500",)
    assert abs(int(typo[0].removeprefix("REQ-")) - 3001) < 200
