import re
from importlib.metadata import version

import pytest
from project import REPO, SHIPPING, Project

from pytest_reqmut import cli

HEAVY = ("libcst", "coverage", "mutmut", "rich", "jinja2", "msgspec", "pytest_reqmut.app")


def contents(root):
    files = (path for path in root.rglob("*") if path.is_file())
    caches = {"__pycache__", ".pytest_cache"}
    return {path: path.read_bytes() for path in files if caches.isdisjoint(path.parts)}


@pytest.fixture(scope="module")
def shipping(tmp_path_factory):
    return Project(tmp_path_factory.mktemp("plugin") / "shipping").copy(SHIPPING)


# REQ-01
def test_does_nothing_until_switched_on(project):
    project.write(
        {"test_a.py": f"import sys\ndef test_a(): assert not {set(HEAVY)} & set(sys.modules)"}
    )
    run = project.pytest("-q")
    assert run.status == 0
    assert "reqmut" not in run.out


# REQ-02
def test_survivors_fail_nothing_and_files_stay_as_they_were(shipping):
    before = contents(shipping.root)
    run = shipping.reqmut()
    assert run.status == 0
    assert run.statuses() == {"killed", "survived"}
    assert contents(shipping.root) == before
    assert max(map(len, run.out.partition("= reqmut =")[2].splitlines()[:20])) <= 80
    assert "Each row's code is inferred" in run.out


def test_only_a_typed_v_makes_the_summary_long(shipping):
    assert "Owner:" not in shipping.reqmut("-oaddopts=-v").out
    assert "Owner:" in shipping.reqmut("-oaddopts=-q", "-v").out


def test_the_command_tells_its_version(capsys):
    with pytest.raises(SystemExit):
        cli.main(["--version"])
    assert capsys.readouterr().out.strip() == version("pytest-reqmut")


def test_a_failed_gate_names_rate_and_threshold(shipping):
    run = shipping.pytest("--reqmut", "--reqmut-fail-under=99", "--no-summary")
    assert run.status == 1
    assert re.search(r"\d\d(\.\d+)?%.*99%", run.out)


# REQ-03
@pytest.mark.parametrize(
    "args, words",
    [
        (["--reqmut-limit=1"], "needs --reqmut"),
        (["--reqmut", "--reqmut-jobs=0"], "1 or more"),
        (["--reqmut", "--reqmut-engine=warp"], "auto, fork, fresh"),
        (["--reqmut", "--reqmut-fail-under=nan"], "from 0 to 100"),
        (["--reqmut", "--reqmut-source=nowhere"], "does not exist"),
        (["--reqmut", "--reqmut-report=pdf:x"], "KIND:PATH"),
        (["--reqmut", "--reqmut-shard=3/2"], "K from 1 to N"),
        (["--reqmut", "-o", "reqmut_limit=many"], "reqmut_limit = many"),
        (["--reqmut", "--reqmut-only=R99"], "no such requirement"),
        (["--reqmut", "--reqmut-only=abcdef12"], "no such mutant"),
    ],
)
def test_bad_values_are_refused_before_any_test_runs(shipping, args, words):
    run = shipping.pytest("-q", *args)
    (line,) = [line for line in run.out.splitlines() if line.startswith("ERROR")]
    assert run.status == 4
    assert words in line
    assert "passed" not in run.out


def test_an_option_wins_over_its_ini_key(project):
    project.copy(SHIPPING).write({"tox.ini": ""})
    with (project.root / "pytest.ini").open("a") as ini:
        ini.write("reqmut_only = R1\nreqmut_limit = 2\n")
    assert len(project.reqmut().report["mutants"]) == 2
    assert [m["requirements"] for m in project.reqmut("--reqmut-limit=1").mutants()] == [["R1"]]


def test_says_where_it_looked_for_code(project):
    run = project.write({"test_a.py": "def test_a(): pass"}).reqmut()
    assert run.status == 0
    assert "No code to mutate" in run.out
    assert "--reqmut-source" in run.out


@pytest.mark.parametrize("extra, status", [([], 2), (["--continue-on-collection-errors"], 1)])
def test_a_collection_error_is_named_and_fails_a_gate(project, extra, status):
    project.copy(SHIPPING).write({"tests/test_bad.py": "import nowhere"})
    run = project.reqmut("--reqmut-fail-under=1", "--reqmut-limit=1", *extra)
    assert run.status == status
    assert "tests/test_bad.py" in run.out.partition("= reqmut =")[2]
    assert bool(run.mutants()) == bool(extra)


def test_the_result_hook_gets_the_report(project):
    hook = "def pytest_reqmut_result(result): print('GOT', result['summary']['mutants'])"
    run = project.copy(SHIPPING).write({"conftest.py": hook}).reqmut("--reqmut-limit=1")
    assert f"GOT {run.report['summary']['mutants']}\n" in run.out


def test_every_option_and_ini_key_is_documented(project):
    names = set(re.findall(r"--reqmut-[a-z-]+[a-z]|reqmut_[a-z_]+", project.pytest("--help").out))
    page = (REPO / "docs" / "options.md").read_text(encoding="utf-8")
    options = {name for name in names if name.startswith("--")}
    ini_only = {n for n in names - options if f"--{n.replace('_', '-')}" not in options}
    assert options
    assert {name for name in options | ini_only if f"`{name}" not in page} == set()
