"""--reqmut-suggest on the example project, checked with plain pytest and ruff."""

import ast
import re
import subprocess
import sys

import pytest
from project import SHIPPING, Project

FILE = "tests/test_suggested.py"
CAUGHT = {"killed", "timeout"}


def ids_with(run, *statuses):
    return {name for name, status in run.verdicts().items() if status in statuses}


@pytest.fixture(scope="module")
def shipping(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("suggest") / "shipping").copy(SHIPPING)
    first = project.reqmut(f"--reqmut-suggest={FILE}", "-oreqmut_suggest_seconds=250")
    return project, first, project.reqmut()


def test_kills_nine_in_ten_survivors(shipping):
    _, first, second = shipping
    survivors = ids_with(first, "survived")
    assert len(survivors) > 20
    assert len(survivors & ids_with(second, *CAUGHT)) >= 0.9 * len(survivors)


def test_each_survivor_is_killed_on_a_rerun_or_has_a_reason(shipping):
    _, first, second = shipping
    suggestions = first.report["suggestions"]
    assert set(suggestions["killed"]) <= ids_with(second, *CAUGHT)
    assert {*suggestions["killed"], *suggestions["left"]} == ids_with(
        first, "survived", "uncovered"
    )
    assert set(suggestions["killed"].values()) <= {"direct", "regular", "aimed"}
    assert set(suggestions["left"].values()) == {"no difference found"}


def test_the_file_is_small_and_tagged(shipping):
    project, first, second = shipping
    names = re.findall(r"^def (test_\w+)", (project.root / FILE).read_text(), re.MULTILINE)
    assert len(names) == first.report["suggestions"]["tests"]
    assert len(names) < len(first.report["suggestions"]["killed"]) / 1.5
    assert f"{FILE}::{names[0]}" in second.report["requirements"][0]["tests"]
    assert second.status == 0
    assert second.report["summary"]["validity"] == 1


def test_no_test_poses_as_a_check_of_its_requirement(shipping):
    tree = ast.parse((shipping[0].root / FILE).read_text())
    assert "come from today's code" in ast.get_docstring(tree)
    assert "R1: Courier delivery costs nothing once the order" in ast.get_docstring(tree)
    assert {ast.get_docstring(node) for node in tree.body if isinstance(node, ast.FunctionDef)} == {
        "Records what the code does today, which may not be what is required."
    }


def test_the_file_passes_ruff(shipping):
    ruff = [sys.executable, "-m", "ruff", "check", "--isolated", "--extend-select=I,B,UP,SIM"]
    done = subprocess.run([*ruff, shipping[0].root / FILE], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout


def test_an_existing_file_is_never_overwritten(shipping):
    project = shipping[0]
    before = (project.root / FILE).read_bytes()
    assert project.reqmut(f"--reqmut-suggest={FILE}").status == pytest.ExitCode.USAGE_ERROR
    assert (project.root / FILE).read_bytes() == before
