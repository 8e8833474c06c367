"""Rows that say what they rest on: clauses, first tries, or operators alone."""

import csv
import io
import re
from dataclasses import replace

import pytest
from report_samples import FILE_KINDS, flat, published, requirement, reviewed, shown, written

from pytest_reqmut.core import model
from pytest_reqmut.core.settings import Report
from pytest_reqmut.report.details import draw_details
from pytest_reqmut.report.figures import Figures
from pytest_reqmut.report.merge import merge_results
from pytest_reqmut.report.screen import Screen
from pytest_reqmut.report.stored import to_json


def test_a_missed_clause_leads_the_table_and_other_rows_are_marked():
    table = shown(reviewed()).partition("\n\n")[0].splitlines()
    assert table[0].endswith("review  kill rate")
    assert [re.sub(r" {2,}\S.* (\S+) +(\S+%)$", r" \1 \2", line) for line in table[1:7]] == [
        "R3 1/2 91%",
        '    missed: "only by courier"',
        "    1 of 2 clauses caught; first try: 1 of 2 faults caught",
        "R1 none 100%",
        "R2 1/1 100%",
        "    1 of 1 clause caught; first try: 0 of 1 fault caught",
    ]
    assert "1 of 3 rows lacks a full review (next: R1)" in table[8]


def test_only_a_row_whose_clauses_are_all_caught_is_green():
    grades = [row.grade for row in Figures(reviewed()).requirements]
    assert grades == ["unproven", "high", "low"]


def test_a_reviews_patches_give_no_precision():
    assert to_json(reviewed())["programs"] is None


def test_the_contract():
    one, _, three = to_json(reviewed())["requirements"]
    assert (one["clauses"], one["first_try"]) == ([], None)
    assert three["first_try"] == {"caught": 1, "total": 2}
    assert three["clauses"] == [
        {"text": "Free from $75", "status": "caught"},
        {"text": "only by courier", "status": "missed"},
    ]


@pytest.mark.parametrize("kind", [kind for kind in FILE_KINDS if kind != "json"] + ["github"])
def test_every_report_has_the_missed_clause_the_first_try_and_the_warning(kind, tmp_path):
    run = reviewed()
    run = replace(run, requirements=tuple(replace(row, text="Text.") for row in run.requirements))
    if kind == "github":
        text = "".join(re.findall("^::.*", published(run, Report(kind, None))[1], re.MULTILINE))
    else:
        text = written(run, kind, tmp_path)
    assert "only by courier" in text
    assert "first try: 1 of 2" in text
    assert "operators only" in text


def test_csv_cells(tmp_path):
    *_, three = csv.DictReader(io.StringIO(written(reviewed(), "csv", tmp_path)))
    assert three["clauses"] == 'missed: "only by courier"\ncaught: "Free from $75"'
    assert three["first_try"] == "1 of 2"


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("R3", 'missed: "only by courier" caught: "Free from $75" in no clause: "in town"'),
        ("R1", "not reviewed: operators only"),
        ("fa2", 'It breaks the clause "only by courier".'),
    ],
)
def test_show(name, text):
    screen = Screen(80, color=False)
    draw_details(screen, reviewed(), name)
    assert text in flat(screen.text())


def with_row(row):
    run = reviewed()
    return replace(run, requirements=(*run.requirements[:2], row), mutants=run.mutants[:18])


def test_a_stale_review_is_the_next_to_do():
    out = shown(with_row(requirement("R4", "a", text="New words.", review_is_stale=True)))
    assert "its review is stale" in out
    assert out.endswith("reqmut task review R4\n")


def test_a_requirement_that_no_code_serves_is_no_gap_and_gates_list_it():
    run = with_row(requirement("R4", text="Keep a changelog.", no_code="It is about a file."))
    passed, out = published(run, fail_under_each=90)
    assert passed
    assert "no code serves it: It is about a file." in out
    assert "1 requirement not measured, with no code by a review: R4" in out
    assert "no test" not in out


def test_merging_judges_clauses_by_all_shards():
    run = reviewed()
    unchecked = tuple(
        replace(row, clauses=tuple(replace(each, status="unchecked") for each in row.clauses))
        for row in run.requirements
    )

    def shard(number):
        scope = model.Scope(shard=(number, 2), planned=len(run.mutants), fingerprint="abc")
        mutants = run.mutants[number - 1 :: 2]
        return "shard.json", replace(run, requirements=unchecked, mutants=mutants, scope=scope)

    assert merge_results([shard(1), shard(2)]).requirements == run.requirements
