"""--reqmut-suggest on the example projects, checked with plain pytest and ruff."""

import re
import subprocess
import sys

import pytest
from project import CASES, SHIPPING, Project

FILE = "tests/test_suggested.py"
CAUGHT = {"killed", "timeout"}


def ids_with(run, *statuses):
    return {name for name, status in run.verdicts().items() if status in statuses}


@pytest.fixture(scope="module")
def shipping(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("suggest") / "shipping").copy(SHIPPING)
    first = project.reqmut("--reqmut-jobs=1", f"--reqmut-suggest={FILE}")
    return project, first, project.reqmut("--reqmut-jobs=1")


def test_kills_what_the_strong_suite_kills(shipping):
    project, first, second = shipping
    strong = project.reqmut("--reqmut-jobs=1", "strong")
    wanted = ids_with(first, "survived") & ids_with(strong, *CAUGHT)
    assert len(wanted) > 10
    assert len(wanted & ids_with(second, *CAUGHT)) >= 0.9 * len(wanted)


def test_each_survivor_is_killed_on_a_rerun_or_has_a_reason(shipping):
    _, first, second = shipping
    suggestions = first.report["suggestions"]
    assert set(suggestions["killed"]) <= ids_with(second, *CAUGHT)
    assert {*suggestions["killed"], *suggestions["left"]} == ids_with(
        first, "survived", "uncovered"
    )
    assert set(suggestions["killed"].values()) <= {"direct", "regular", "aimed"}
    assert not any("equivalent" in reason for reason in suggestions["left"].values())


def test_the_file_is_small_tagged_and_warns_of_its_oracle(shipping):
    project, first, second = shipping
    text = (project.root / FILE).read_text()
    assert "come from today's code" in text
    assert "Courier delivery costs nothing once the order total reaches $75" in text
    names = re.findall(r"^def (test_\w+)", text, re.MULTILINE)
    assert len(names) == first.report["suggestions"]["tests"]
    assert len(names) < len(first.report["suggestions"]["killed"]) / 1.5
    tagged = {test for row in second.report["requirements"] for test in row["tests"]}
    assert f"{FILE}::{names[0]}" in tagged
    assert second.status == 0
    assert second.report["summary"]["validity"] == 1


def test_the_file_passes_ruff(shipping):
    ruff = [sys.executable, "-m", "ruff", "check", "--isolated", "--extend-select=I,B,UP,SIM,E501"]
    done = subprocess.run([*ruff, shipping[0].root / FILE], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout


def test_an_existing_file_is_never_overwritten(shipping):
    project = shipping[0]
    before = (project.root / FILE).read_bytes()
    assert project.reqmut(f"--reqmut-suggest={FILE}").status == pytest.ExitCode.USAGE_ERROR
    assert (project.root / FILE).read_bytes() == before


def test_objects_are_set_up_by_the_calls_that_the_tests_made(project):
    project.copy(CASES / "lending")
    run = project.reqmut(
        "--reqmut-jobs=1", "--reqmut-operators=boundary", f"--reqmut-suggest={FILE}"
    )
    survivors = ids_with(run, "survived")
    assert len(survivors & set(run.report["suggestions"]["killed"])) >= 0.8 * len(survivors) > 0
    text = (project.root / FILE).read_text()
    assert "member.borrow(" in text
    assert "with pytest.raises(Refused)" in text
