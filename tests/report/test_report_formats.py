"""Markdown, the brief, CSV, JUnit, GitHub annotations and Stryker; and how files are written."""

import csv
import io
import json
import os
import random
import re
import shlex
import stat
import typing
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import jsonschema
import pytest
from markdown_it import MarkdownIt
from report_samples import (
    FILE_KINDS,
    HOSTILE,
    hostile,
    large,
    mutant,
    node_module,
    published,
    result,
    shop,
    written,
)

from pytest_reqmut.core import model
from pytest_reqmut.core.settings import Report, Settings
from pytest_reqmut.core.sources import apply_edits, split_lines
from pytest_reqmut.mutate.catalog import BUILT_IN
from pytest_reqmut.report import check_early, glossary
from pytest_reqmut.report.markup import code, escape

MARKDOWN = MarkdownIt("commonmark").enable(["table", "strikethrough"])


def annotations(run, **options):
    out = published(run, Report("github", None), **options)[1]
    return [line for line in out.split("\n") if line.lstrip().startswith("::")]


@pytest.mark.parametrize("kind", FILE_KINDS)
def test_control_characters_reach_no_file(kind, tmp_path):
    text = written(hostile(), kind, tmp_path, fail_under_each=50)
    assert "boom" in text
    assert not re.search("[\x00-\x08\x1b\u202e]", text)


@pytest.mark.parametrize("kind", FILE_KINDS)
def test_every_format_tells_of_a_broken_or_partial_run(kind, tmp_path):
    note = model.Note("collection", "nothing was collected", broken=True)
    assert "nothing was collected" in written(model.Result(notes=(note,)), kind, tmp_path)
    assert "interrupted" in written(shop(interrupted=True), kind, tmp_path)


def test_the_page_can_explain_every_operator_and_status():
    assert set(BUILT_IN) <= glossary.OPERATORS.keys()
    assert set(typing.get_args(model.Status)) <= glossary.STATUSES.keys()


def test_markdown(tmp_path):
    text = written(shop(), "markdown", tmp_path, fail_under=99)
    assert "| **R1** Free from \\$75. | 1/1 | 100% | 50% | 2/3 | 2 | none | 2 of 3 |" in text
    assert text.index("**R3**") < text.index("**R2**") < text.index("**R1**")
    assert "```diff\n- if total >= 75:\n+ if total > 75:\n```" in text
    assert "**gate FAILED: total kill rate 57.1% (4/7) is below 99%**" in text


def test_markdown_fits_in_a_github_comment(tmp_path):
    run = large(500, 1000)
    wordy = tuple(replace(each, text="要<" * 200) for each in run.requirements)
    notes = tuple(model.Note("odd", "<" * 900, ("<" * 900,) * 99) for _ in range(99))
    text = written(replace(run, requirements=wordy, notes=notes), "markdown", tmp_path, min_tests=2)
    assert len(text.encode()) < 65_536
    assert "of 500 requirements" in text
    assert "| **total** |" in text


@pytest.mark.parametrize("kind", ["markdown", "brief"])
def test_users_text_makes_no_markup(kind, tmp_path):
    page = MARKDOWN.render(written(hostile(), kind, tmp_path, fail_under_each=50))
    assert not re.search("</script|<img|<a ", page)
    assert "a | b" in page
    for row in re.findall("<tr>.*?</tr>", page, re.DOTALL):
        assert re.search(r">(kill rate|0%|0 of 1)</t[dh]>\s*</tr>", row)


def test_escaped_text_reads_back_the_same():
    dice = random.Random(4)
    for _ in range(500):
        text = " ".join("".join(dice.choices("ab1 _*`[]()<>&#|~-+=.!\\:", k=9)).split())
        _, inline, _ = MARKDOWN.parse(code(text))
        assert [(part.type, part.content) for part in inline.children] == [("code_inline", text)]
        _, inline, _ = MARKDOWN.parse(escape(text))
        assert {part.type for part in inline.children} <= {"text", "code_inline"}
        again = "".join(
            p.content if p.type == "text" else f"`{p.content}`" for p in inline.children
        )
        assert again.replace(" ", "") == text.replace(" ", "")


def test_brief(tmp_path):
    text = written(shop(command=("--reqmut-only", "R*", "-k", "not slow")), "brief", tmp_path)
    task = text[text.index("### R1") : text.index("### (untraced)")]
    for part in (
        "> Free from \\$75.",
        "- `t.py::test_free`",
        "- Threshold: No test sits on the threshold.",
        "- Combination: never tested together with R2.",
        "+ if total > 75:",
        "pytest --reqmut --reqmut-only=R1 -v -k 'not slow'\n",
    ):
        assert part in task
    assert "tag it `# R3`" in text
    assert "--reqmut-only=ff0008" in text
    assert ".ok.patch" in text
    assert "number the requirements" not in text
    assert "number the requirements" in written(shop(stand_ins=True), "brief", tmp_path)


def test_brief_has_ten_requirements_to_a_section(tmp_path):
    sections = written(large(25, 500), "brief", tmp_path).split("\n## Requirements")[1:]
    assert [section.count("\n### ") for section in sections] == [10, 10, 5]


def test_brief_quotes_its_commands(tmp_path):
    tokens = MARKDOWN.parse(written(hostile(), "brief", tmp_path))
    commands = [shlex.split(token.content) for token in tokens if token.info == "sh"]
    assert ["pytest", "--reqmut", "--reqmut-only=a | b", "-v"] in commands
    assert [len(command) for command in commands] == [4] * len(HOSTILE)


def test_csv(tmp_path):
    rows = list(csv.DictReader(io.StringIO(written(shop(), "csv", tmp_path))))
    assert [(r["requirement"], r["test"], r["test_state"], r["kill_rate"]) for r in rows] == [
        ("R1", "t.py::test_free", "valid", "0.6666"),
        ("R2", "t.py::test_heavy", "valid", "0.5"),
        ("R2", "t.py::test_later", "skipped", "0.5"),
        ("R3", "", "no tests", ""),
    ]


def test_csv_holds_no_formula(tmp_path):
    cells = [c for row in csv.reader(io.StringIO(written(hostile(), "csv", tmp_path))) for c in row]
    assert "'=1+1" in cells
    assert not any(cell.startswith(tuple("=+-@\t\r")) for cell in cells)


def cases(run, folder, **gates):
    suite = ElementTree.fromstring(written(run, "junit", folder, **gates).encode())[0]
    found = {
        c.get("name"): [part.tag for part in c if part.tag != "system-out"]
        for c in suite.iter("testcase")
    }
    assert suite.get("failures") == str(list(found.values()).count(["failure"]))
    return found


def test_junit(tmp_path):
    assert cases(shop(), tmp_path) == {"R1": [], "R2": [], "R3": ["skipped"]}
    failed = ["failure"]
    assert cases(shop(), tmp_path, fail_under_each=60) == {"R1": [], "R2": failed, "R3": failed}
    assert cases(shop(), tmp_path, fail_under=60)["(whole run)"] == failed
    with_error = shop(mutants=(*shop().mutants, mutant("abc123", "error", "R1")))
    assert cases(with_error, tmp_path)["R1"] == ["error"]
    assert set(HOSTILE[:5]) <= set(cases(hostile(), tmp_path, fail_under_each=60))


def test_github_names_files_from_the_top_of_the_repository(tmp_path):
    (tmp_path / ".git").mkdir()
    error, _, warning, _, _ = annotations(shop(), root=tmp_path / "a,b", fail_under=99)
    assert (
        error == "::error title=reqmut::gate FAILED: total kill rate 57.1%25 (4/7) is below 99%25"
    )
    assert warning.startswith("::warning file=a%2Cb/shop.py,line=3,title=R1%3A boundary mutant")
    assert "%0A- if total >= 75:%0A+ if total > 75:%0A" in warning


def test_github_limits():
    run = large(20, 400)
    wordy = tuple(replace(each, hint="x" * 9000) for each in run.mutants)
    _, *warnings, notice = annotations(replace(run, mutants=wordy))
    assert len(warnings) == 10
    assert max(len(warning.split("::", 2)[2]) for warning in warnings) == 4096
    assert "more lines are not annotated" in notice


def test_github_gets_only_our_commands():
    _, *commands = annotations(hostile())
    assert len(commands) == len(HOSTILE)
    assert all(re.match(r"::warning file=[^:,]+,line=\d+,title=[^:,]+::", c) for c in commands)
    assert any("100%250A" in command for command in commands)


def test_stryker_spans_rebuild_each_mutant(tmp_path):
    dice = random.Random(5)
    pieces = ["a", "b1", " ", ">=", "=", "'😀'", "é", "\n", "\n", "\r\n", "\f"]

    def text():
        return "".join(dice.choices(pieces, k=dice.randrange(12))) + "x\n"

    def offset(lines, position):
        before = "".join(lines[: position["line"] - 1])
        return len(before.encode("utf-16-le")) + 2 * (position["column"] - 1)

    source = "".join(text() for _ in range(10))
    lines = split_lines(source)
    mutants = []
    for n in range(300):
        start = dice.randrange(1, len(lines) + 1)
        end = min(start + dice.randrange(-1, 3), len(lines))
        edit = model.Edit("shop.py", start, end, text() * dice.randrange(2))
        mutants.append(mutant(f"{n:06x}", "survived", edits=(edit,)))
    run = result(mutants=mutants, sources={"shop.py": model.Source(source)})
    found = json.loads(written(run, "stryker", tmp_path))["files"]["shop.py"]["mutants"]
    for ours, theirs in zip(mutants, found, strict=True):
        start, end = (offset(lines, theirs["location"][side]) for side in ("start", "end"))
        units = source.encode("utf-16-le")
        rebuilt = units[:start] + theirs["replacement"].encode("utf-16-le") + units[end:]
        assert start < end
        assert rebuilt.decode("utf-16-le") == apply_edits(source, ours.edits)


def test_stryker_validates_against_the_published_schema(tmp_path):
    name = "mutation-testing-report-schema"
    schema = json.loads(node_module(name, "dist", "src", f"{name}.json").read_bytes())
    stale = mutant("abc123", "error", name="R1-x.patch", edits=(), verdict={"reason": "stale"})
    for run in (shop(mutants=(*shop().mutants, stale)), hostile(), model.Result()):
        report = json.loads(written(run, "stryker", tmp_path))
        jsonschema.validate(report, schema)
        assert sum(len(file["mutants"]) for file in report["files"].values()) == len(run.mutants)


def test_folders_are_made_and_permissions_are_normal(tmp_path):
    path = tmp_path / "a" / "b" / "report.json"
    assert published(shop(), Report("json", path))[0]
    (tmp_path / "plain").touch()
    assert path.stat().st_mode == (tmp_path / "plain").stat().st_mode
    assert os.listdir(path.parent) == ["report.json"]


def test_links_and_pipes_are_written_through(tmp_path):
    link, pipe = tmp_path / "link.csv", tmp_path / "pipe"
    link.symlink_to("real.csv")
    os.mkfifo(pipe)
    with open(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        assert published(shop(), Report("csv", link), Report("csv", pipe))[0]
        assert reader.read() == (tmp_path / "real.csv").read_bytes()
    assert link.is_symlink()
    assert stat.S_ISFIFO(pipe.stat().st_mode)


def test_a_log_behind_a_descriptor_keeps_its_lines(tmp_path):
    log = tmp_path / "log"
    log.write_text("earlier\n")
    with log.open("a") as stream:
        assert published(shop(), Report("csv", Path(f"/dev/fd/{stream.fileno()}")))[0]
    assert log.read_text().startswith("earlier\nrequirement,")


def test_a_write_that_fails_midway_leaves_the_old_report(tmp_path):
    resource = pytest.importorskip("resource")
    path, other = tmp_path / "report.json", tmp_path / "report.csv"
    path.write_text("old")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (2000, limits[1]))
    try:
        passed, out = published(shop(), Report("json", path), Report("csv", other))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert not passed
    assert f"cannot write the json report to {path}: File too large\n" in out
    assert path.read_text() == "old"
    assert sorted(os.listdir(tmp_path)) == ["report.csv", "report.json"]


def test_bad_report_paths_are_refused_early(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(pytest.UsageError, match="file is not a folder"):
        check_early(Settings(tmp_path, reports=(Report("json", tmp_path / "file" / "a" / "b"),)))
    twice = (Report("json", tmp_path / "new" / "a"), Report("csv", tmp_path / "new" / "a"))
    with pytest.raises(pytest.UsageError, match="the json report goes there too"):
        check_early(Settings(tmp_path, reports=twice))
    assert os.listdir(tmp_path) == ["file"]


def test_a_report_outside_the_working_folder_is_named_in_full(tmp_path, monkeypatch):
    """On Windows, no relative path leads to another drive."""
    (tmp_path / "here").mkdir()
    monkeypatch.chdir(tmp_path / "here")
    passed, out = published(shop(), Report("csv", tmp_path / "matrix.csv"))
    assert passed
    assert f"csv report: {tmp_path / 'matrix.csv'}\n" in out


def test_the_page_explains_every_operator():
    assert set(BUILT_IN) <= set(glossary.OPERATORS)
