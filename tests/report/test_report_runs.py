"""Reports and gates in real pytest runs."""

import re
import shlex

import pytest
from project import SHIPPING, Project
from report_samples import FILE_KINDS, flat, validate

from pytest_reqmut.report.stored import read_result, to_json

QUICK = ("--reqmut-jobs=1", "--reqmut-operators=boundary")
FEE = "def fee(total):\n    return 0 if total >= 75 else 5\n"
TEST = "from fee import fee\n\n\n# R1\ndef test_free():\n    assert fee(100) == 0\n"


@pytest.fixture(scope="module")
def shipping(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("report") / "shipping").copy(SHIPPING)
    reports = [f"--reqmut-report={kind}:out/report.{kind}" for kind in FILE_KINDS]
    return project, project.reqmut(*QUICK, *reports, "--reqmut-fail-under=99")


def test_the_table_the_gate_and_every_report(shipping):
    project, run = shipping
    assert run.status == 1
    assert re.search(r"^R1  Courier delivery .* 2/2 +100% ", run.out, re.MULTILINE)
    assert re.search(r"gate FAILED: total kill rate [\d.]+% \(\d+/\d+\) is below 99%", run.out)
    assert max(map(len, run.out.partition("= reqmut =")[2].splitlines())) <= 80
    for kind in FILE_KINDS:
        assert "R1" in (project.root / "out" / f"report.{kind}").read_text("utf-8")
    validate(run.report)
    assert to_json(read_result(project.root / "out" / "report.json")) == run.report


def test_show_finds_the_last_run(shipping):
    project, run = shipping
    mutant = run.mutants("order.total > FREE_FROM")[0]
    program = "import sys, pytest_reqmut.cli as cli; sys.exit(cli.main())"
    shown = project.python("-c", program, "show", mutant["id"])
    assert shown.status == 0
    assert mutant["diff"] in shown.out
    assert flat(mutant["why"]) in flat(shown.out)


def test_the_recheck_command_of_the_brief_runs_one_requirement(shipping, project):
    brief = (shipping[0].root / "out" / "report.brief").read_text("utf-8")
    command = re.search(r"^pytest (.*--reqmut-only=R4.*)$", brief, re.MULTILINE)[1]
    run = project.copy(SHIPPING).reqmut(*shlex.split(command))
    assert run.status == 0
    assert [each["id"] for each in run.report["requirements"]] == ["R4"]


def test_a_baseline_holds_when_lines_move_and_fails_on_a_new_survivor(project):
    project.write({"fee.py": FEE, "test_fee.py": TEST})
    assert project.reqmut(*QUICK, "--reqmut-report=json:base.json").statuses() >= {"survived"}
    project.write({"fee.py": f"# Fees.\n\n\n{FEE}\n\ndef heavy(weight):\n    return weight > 40\n"})
    run = project.reqmut(*QUICK, "--reqmut-baseline=base.json")
    assert run.status == 1
    new = set(re.findall(r"\[(\w+)\]", run.out.partition("gate FAILED")[2]))
    assert new == {mutant["id"] for mutant in run.mutants("weight")} != set()


@pytest.mark.parametrize(
    ("files", "options", "reason"),
    [
        ({"fee.py": FEE}, (), "no tests"),
        ({"test_fee.py": "def test_nothing():\n    assert True\n"}, (), "No code to mutate"),
        ({"fee.py": FEE, "test_fee.py": TEST, "test_bad.py": "import gone\n"}, (), "collect"),
        (
            {"fee.py": FEE, "test_fee.py": TEST, "patches/R1-x.patch": "not a diff\n"},
            ("--reqmut-patches=patches",),
            "had an error",
        ),
        ({"fee.py": FEE, "test_fee.py": TEST}, ("--reqmut-shard=1/2",), "reqmut merge"),
    ],
)
def test_a_gate_fails_on_an_unfit_run_and_says_why(project, files, options, reason):
    run = project.write(files).reqmut(*QUICK, *options, "--reqmut-fail-under=0")
    assert run.status != 0
    assert reason in flat(run.out.partition("gate FAILED")[2])
    validate(run.report)


def test_an_ascii_terminal_gets_a_table_and_no_escape_codes(project):
    spec = "- [R1] Größe \x1b[31m[bold] is free from 75, as a long sentence explains.\n"
    project.write({"fee.py": FEE, "test_fee.py": TEST, "SPEC.md": spec})
    project.env["PYTHONIOENCODING"] = "ascii"
    run = project.reqmut(*QUICK, "-v")
    assert re.search(r"^R1  Gr\\xf6\\xdfe .*\.\.\. +1/1 ", run.out, re.MULTILINE)
    assert "[bold] is free" in run.out
    assert "\x1b" not in run.out
