"""The plan, the budget, the audit and the log."""

import math
import time

import pytest
from project import SHIPPING

from pytest_reqmut.core.model import Edit, Mutant
from pytest_reqmut.verify.scheduler import JudgingRequest

TEST_N = "import app\ndef test_n(): assert app.n() % 2 == 0"
SLOW = {
    "app.py": "".join(f"def f{n}():\n    return max({n}, 1, 2, 3, 4, 5)\n\n\n" for n in range(4)),
    "test_app.py": "import time, app\n"
    + "".join(
        f"def test_{n}():  # R{n + 1}\n    time.sleep(0.3)\n    assert app.f{n}()\n"
        for n in range(4)
    ),
}


def test_a_plan_runs_no_mutant_and_passes_no_gate(project, tmp_path):
    log = tmp_path / "log"
    run = project.copy(SHIPPING).reqmut(
        "--reqmut-plan", "--reqmut-fail-under=0", f"--reqmut-log={log}"
    )
    assert (run.status, run.statuses()) == (1, {"planned"})
    assert log.read_text().count(" on route ") == 1


def test_a_budget_that_is_too_small_says_what_it_would_take(project):
    run = project.write(SLOW).reqmut("--reqmut-budget=0.2", "--reqmut-fail-under=0")
    assert (run.status, run.mutants()) == (1, [])
    assert "first pass over the suite" in " ".join(run.out.split())


def test_the_audit_agrees_and_the_log_tells_of_each_mutant(project, tmp_path):
    log = tmp_path / "log"
    run = project.copy(SHIPPING).reqmut(
        "--reqmut-limit=1", "--reqmut-audit=3", f"--reqmut-log={log}"
    )
    assert "audit: 3 of 3" in run.out
    assert [m["id"] for m in run.mutants() if f"mutant {m['id']}" not in log.read_text()] == []
    assert log.read_text().count("on route fresh") >= 3


def test_an_audit_corrects_a_wrong_verdict_and_fails_every_gate(project, tmp_path):
    """Whether a file outside the project exists is something that the cache does not see."""
    flag = tmp_path / "lenient"
    tests = f"import os, app\ndef test_n(): assert app.n() == 1 or os.path.exists({str(flag)!r})"
    project.write({"app.py": "def n():\n    return 1\n", "test_app.py": tests})
    assert project.reqmut("--reqmut-operators=number").statuses() == {"killed"}
    flag.touch()
    run = project.reqmut("--reqmut-operators=number", "--reqmut-audit=9", "--reqmut-fail-under=0")
    assert (run.status, run.statuses()) == (1, {"survived"})
    assert "audit: 0 of 1" in run.out
    assert project.reqmut("--reqmut-operators=number").statuses() == {"survived"}


@pytest.mark.parametrize("where", ["conftest.py", "test_app.py"])
def test_a_workers_own_error_is_shown(project, where):
    files = {"app.py": "N = 1\n", "test_app.py": "import app\ndef test_n(): assert app.N\n"}
    check = "import os\nassert 'REQMUT_WORKER' not in os.environ, 'no licence here'\n"
    run = project.write({**files, where: check + files.get(where, "")}).reqmut(
        "--reqmut-fail-under=0"
    )
    assert run.status == 1
    assert "no licence here" in " ".join(run.out.split())


def test_what_start_up_code_prints_does_no_harm(project, tmp_path):
    project.write({"../site/sitecustomize.py": "print('hello')"}).copy(SHIPPING)
    project.env.update(PYTHONPATH=str(tmp_path / "site"), PYTHONUNBUFFERED="1")
    assert project.reqmut("--reqmut-limit=1", "--reqmut-only=R1").mutants()


def test_a_budget_takes_a_fair_start_and_the_next_run_goes_on(verifier_of):
    """The deadline passes when the fourth mutant has been run."""
    verifier = verifier_of({"app.py": "def n():\n    return 0\n", "test_app.py": TEST_N})
    edits = [Edit("app.py", 2, 2, f"    return {n}\n") for n in range(1, 10)]
    mutants = [Mutant(edit.text, "app.py", 2, "number", (edit,), (2,)) for edit in edits]
    first, run = JudgingRequest(mutants, deadline=math.inf), []

    def count(mutant, evidence):
        run.append(mutant.id)
        first.deadline = 1.0 if len(run) >= 4 else time.monotonic() + 1e6

    first.keep = count
    verifier.judge(first)
    assert list(first.done) == [mutant.id for mutant in mutants[:4]]
    second = JudgingRequest(mutants, known=first.done)
    verifier.judge(second)
    statuses = [second.done[mutant.id].verdict.status for mutant in mutants]
    assert statuses == ["killed", "survived"] * 4 + ["killed"]
    assert second.done[mutants[0].id] is first.done[mutants[0].id]


def test_a_plan_that_cannot_be_collected_is_run_again_as_a_plan(project):
    run = project.write({"test_a.py": "import no_such_module"}).reqmut("--reqmut-plan")
    assert "--reqmut-plan" in run.out.partition("and run again")[2]
