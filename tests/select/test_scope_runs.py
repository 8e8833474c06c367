"""Scopes and written mutants in real pytest runs of the shipping example."""

import json
import subprocess
import sysconfig
from collections import Counter
from pathlib import Path

from project import SHIPPING


def outcome(report):
    """All that a merged or distributed run must share with a single one."""
    fields = "id", "diff", "requirements", "status"
    mutants = [[mutant[name] for name in fields] for mutant in report["mutants"]]
    return mutants, report["requirements"], report["summary"]["kill_rate"]


def test_limit_one_gives_each_tested_requirement_one_mutant(project):
    report = project.copy(SHIPPING).reqmut("--reqmut-limit=1").report
    assert [row["mutants"] for row in report["requirements"] if row["tests"]] == [1] * 5
    rows = Counter(row for m in report["mutants"] for row in m["requirements"] or ["shared"])
    assert set(rows.values()) == {1}


def test_shards_from_different_checkouts_merge_into_one_run(project):
    options = (
        "--reqmut-only=R2,R6",
        "--reqmut-limit=3",
        "--reqmut-patches=patches",
        "-p",
        "no:cacheprovider",
    )
    whole = project.copy(SHIPPING).reqmut(*options).report
    shards = []
    for number in (1, 2):
        project.root = project.root.rename(project.root.with_name(f"machine {number}"))
        project.reqmut(*options, f"--reqmut-shard={number}/2")
        shards.append(project.root.with_suffix(".json"))
    merge = (
        Path(sysconfig.get_path("scripts"), "reqmut"),
        "merge",
        "--reqmut-report=json:merged.json",
    )
    assert project.python(*merge, *shards).status == 0
    assert outcome(json.loads((project.root / "merged.json").read_bytes())) == outcome(whole)
    refused = project.python(*merge, shards[0], "--reqmut-fail-under=1")
    assert (refused.status, "shard 2/2 is missing" in refused.out) == (4, True)


def test_an_empty_diff_passes_a_gate_and_a_weakened_test_fails_it(project):
    project.copy(SHIPPING)
    git = "git", "-c", "user.name=Test", "-c", "user.email=test@example.com"
    for command in ("init -q", "add .", "commit -qm Start"):
        subprocess.run([*git, *command.split()], cwd=project.root, check=True)
    options = "--reqmut-diff=HEAD", "--reqmut-fail-under=90"
    run = project.reqmut(*options)
    assert (run.status, run.report["mutants"]) == (0, [])
    assert "nothing to check" in run.out.lower()

    tests = project.root / "tests" / "test_weak.py"
    tests.write_text(tests.read_text().replace("== 18", "> 0"))
    run = project.reqmut(*options)
    assert (run.status, [row["id"] for row in run.report["requirements"]]) == (1, ["R5"])
    assert all("R5" in mutant["requirements"] for mutant in run.report["mutants"])


def test_precision_rises_from_the_weak_suite_to_the_strong_one(project):
    project.copy(SHIPPING)
    options = "--reqmut-patches=patches", "--reqmut-limit=1"
    weak, strong = (project.reqmut(*options, suite) for suite in ("tests", "strong"))
    for run, killed in ((weak, ["R4"]), (strong, ["R1", "R2", "R3", "R4", "R5", "R6"])):
        patches = [m for m in run.report["mutants"] if m["operator"] == "patch"]
        assert len(patches) == 6
        assert sorted(m["requirements"][0] for m in patches if m["status"] == "killed") == killed
    assert "precision 29%" in weak.out
    assert "precision 100%" in strong.out
    assert "recall 100%" in strong.out
