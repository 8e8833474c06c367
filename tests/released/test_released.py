"""What users stored with release 0e804f1 still opens whole.

That release wrote the files beside `project`, a copy of the shipping example with an ignore
comment, a pragma and a source tag. They are never made again:

    pytest --reqmut --reqmut-patches=patches --reqmut-report=json:report.json   # and report.csv
    pytest --reqmut --reqmut-patches=patches --reqmut-shard=1/2 --reqmut-report=json:shard-1.json
    pytest --reqmut --reqmut-report=json:baseline.json
"""

import csv
import json
from pathlib import Path

import pytest
from project import Project

from pytest_reqmut.cli import main
from pytest_reqmut.config.options import REPORT_KINDS

STORED = Path(__file__).parent / "0e804f1"
REPORT = json.loads((STORED / "report.json").read_bytes())


@pytest.fixture
def reqmut(tmp_path, monkeypatch, capsys):
    (tmp_path / "pytest.ini").write_text("[pytest]\n")
    monkeypatch.chdir(tmp_path)
    return lambda *args: (main([*map(str, args)]), "".join(capsys.readouterr()))


@pytest.fixture(scope="module")
def today(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("released") / "shipping").copy(STORED / "project")
    return project.reqmut("--reqmut-patches=patches", f"--reqmut-baseline={STORED}/report.json")


def leaves(value, trail=()):
    """Each plain value in a JSON document, by the keys and positions that lead to it."""
    if not isinstance(value, (dict, list)):
        return {trail: value}
    items = value.items() if isinstance(value, dict) else enumerate(value)
    return {k: v for key, item in items for k, v in leaves(item, (*trail, key)).items()}


def test_a_report_is_written_again_with_every_value(reqmut):
    kinds = [f"--reqmut-report={kind}:again.{kind}" for kind in REPORT_KINDS if kind != "github"]
    assert reqmut("merge", STORED / "report.json", *kinds)[0] == 0
    again = json.loads(Path("again.json").read_bytes())
    dropped = {"weak_link", "reach", "in_lambda", "readers"}  # implied, or read only by a run
    kept = {trail: value for trail, value in leaves(REPORT).items() if dropped.isdisjoint(trail)}
    assert kept.items() <= leaves(again).items()
    assert all((m["owner_kind"] == "none") == (not m["requirements"]) for m in again["mutants"])

    old, new = (
        list(csv.reader(path.read_text("utf-8").splitlines(keepends=True)))
        for path in (STORED / "report.csv", Path("again.csv"))
    )
    assert [row[: len(old[0])] for row in new[: len(old)]] == old


def test_show(reqmut):
    for mutant in REPORT["mutants"][::8]:
        status, out = reqmut("show", mutant["id"], STORED / "report.json")
        assert status == 0
        assert mutant["diff"] in out
        assert f"Verdict: {mutant['status']}" in out
    assert "Courier delivery" in reqmut("show", "R1", STORED / "baseline.json")[1]


def test_shards_merge_into_the_whole_run(reqmut):
    shards = STORED.glob("shard-*.json")
    assert reqmut("merge", *shards, "--reqmut-report=json:all.json")[0] == 0
    merged = json.loads(Path("all.json").read_bytes())
    assert REPORT["summary"].items() <= merged["summary"].items()
    assert [m["id"] for m in merged["mutants"]] == [m["id"] for m in REPORT["mutants"]]


def test_a_baseline_knows_its_survivors(reqmut):
    baseline = f"--reqmut-baseline={STORED}/baseline.json"
    assert reqmut("merge", STORED / "baseline.json", baseline)[0] == 0
    status, out = reqmut("merge", STORED / "report.json", baseline)
    assert status == 1
    assert "5 new survivors" in out  # the patches, which the baseline's run did not read


def test_a_run_today_has_the_same_ids_and_verdicts_and_passes_the_baseline(today):
    for name in ("mutants", "variants"):
        now = {m["id"]: (m["status"], m["diff"]) for m in today.report[name]}
        assert {m["id"]: (m["status"], m["diff"]) for m in REPORT[name]}.items() <= now.items()
    assert today.status == 0


def test_comments_in_the_source_still_count(today):
    reasons = {m["reason"] for m in today.report["mutants"] if m["status"] == "ignored"}
    assert reasons == {m["reason"] for m in REPORT["mutants"] if m["status"] == "ignored"}
    assert {tuple(m["requirements"]) for m in today.mutants("REMOTE_FACTOR = ")} == {("R5",)}


def test_a_run_today_writes_every_released_field(today):
    def fields(document):
        trails = (
            trail for trail in leaves(document) if {"internal", "weak_link"}.isdisjoint(trail)
        )
        return {tuple(key for key in trail if isinstance(key, str)) for trail in trails}

    assert fields(REPORT) <= fields(today.report)
