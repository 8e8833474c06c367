"""Mutants that were not run to the end, since that could do harm."""

import json
import re
from dataclasses import replace

import pytest
from report_samples import (
    FILE_KINDS,
    flat,
    many,
    mutant,
    published,
    requirement,
    result,
    shown,
    validate,
    written,
)

from pytest_reqmut.core import model
from pytest_reqmut.report.stored import read_result

REASON = "it tried to reach db.test:5432"
SERVERS = model.Note(
    "servers",
    "2 tests need a server. If mutants may wreck it, add `reqmut_disposable = db.test:5432`",
    ("t.py::test_two",),
    broken=True,
)


def strayed(**fields):
    """R1 kills all five that ran, and R2 has only a skipped mutant."""
    skipped = [
        mutant(f"abc00{name[1]}", "skipped", name, verdict={"reason": REASON})
        for name in ("R1", "R2")
    ]
    rows = [requirement("R1", "test_one"), requirement("R2", "test_two")]
    return result(rows, [*many("R1", 5, 0), *skipped], **fields)


def test_skipped_mutants_count_in_no_rate_and_read_back(tmp_path):
    report = json.loads(written(strayed(), "json", tmp_path))
    validate(report)
    summary = report["summary"]
    assert (summary["mutants"], summary["skipped"], summary["kill_rate"]) == (5, 2, 1)
    assert [(row["skipped"], row["kill_rate"]) for row in report["requirements"]] == [
        (1, 1),
        (1, None),
    ]
    assert read_result(tmp_path / "report.json") == strayed()


def test_a_row_with_only_skipped_mutants_comes_first_and_says_so():
    out = shown(strayed())
    assert re.match(r"R2 .* 1 +skipped$", out.splitlines()[1])
    assert "2 mutants skipped" in flat(out)
    assert f"[abc002]: {REASON}" in shown(strayed(), verbosity=1)


@pytest.mark.parametrize("kind", FILE_KINDS)
def test_every_report_gives_the_reason(kind, tmp_path):
    assert REASON in written(strayed(), kind, tmp_path)


def test_a_mutant_that_strays_fails_no_gate():
    passed, out = published(strayed(), fail_under=100, fail_under_each=100)
    assert passed
    assert "1 row not measured, with only skipped mutants: R2" in out
    change = strayed(scope=model.Scope(diff="main", planned=2))
    assert published(replace(change, mutants=change.mutants[5:]), fail_under=100)[0]


def test_an_unnamed_server_fails_every_gate_and_gives_the_line_to_add():
    passed, out = published(strayed(notes=(SERVERS,)), min_tests=0)
    assert not passed
    assert out.count("reqmut_disposable = db.test:5432") == 1
