"""`reqmut check` and its Stop hook."""

import json
import shlex
import subprocess
import sys
from dataclasses import replace

import pytest
from branch import append, edit, git, start

from pytest_reqmut.cli.hook import MOST_BLOCKS, Blocks, why_not_block
from pytest_reqmut.core.comparison import Change, Comparison
from pytest_reqmut.core.contradiction import Contradiction
from pytest_reqmut.core.model import CheckedTest, Edit, Mutant, Note, Result, Source, Verdict
from pytest_reqmut.report.check import Conclusion, NextCommands, conclude

FILES = {
    "pytest.ini": "[pytest]\npythonpath = .\nreqmut_jobs = 1\nreqmut_operators = number\n",
    "SPEC.md": "- R1: Parking costs $2 an hour.\n",
    "parking.py": "def price(hours):\n    return hours * 2\n",
    "tests/unit/test_parking.py": """
        import os
        from parking import price

        # R1
        def test_price():
            assert price(3) == 6

        def test_count():
            with open(os.environ["RUNS"], "a") as runs:
                runs.write("run\\n")
        """,
    "tests/live/test_live.py": "import os\nopen(os.environ['RUNS'] + '.live', 'w').close()\n",
}


@pytest.fixture
def project(project):
    project.env["RUNS"] = str(project.root.parent / "runs")
    start(project, FILES)
    yield project
    assert not (project.root.parent / "runs.live").exists()


def reqmut(project, *args, stdin="", folder="."):
    program = "import sys; from pytest_reqmut.cli import main; sys.exit(main())"
    return subprocess.run(
        [sys.executable, "-c", program, *args],
        cwd=project.root / folder,
        env=project.env,
        input=stdin,
        capture_output=True,
        encoding="utf-8",
    )


def hook(project, *args, **said):
    done = reqmut(project, "check", "--hook", *args, stdin=json.dumps({"session_id": "a", **said}))
    assert done.returncode == 0
    return json.loads(done.stdout), done.stderr


def test_a_finding_blocks_once_and_a_new_clone_keeps_the_selection_of_init(project):
    assert reqmut(project, "init", "--", "tests/unit").returncode == 0
    git(project.root, "add", ".")
    git(project.root, "commit", "-qm", "Set up")
    done = reqmut(project, "check")
    assert (done.returncode, done.stdout) == (0, "Nothing to check: no file differs from main.\n")

    edit(project, "parking.py", "hours * 2", "min(hours * 2, 20)")
    decision, _ = hook(project)
    assert decision.keys() == {"decision", "reason"}
    assert decision["decision"] == "block"
    assert "+ return min(hours * 2, 21)" in decision["reason"]
    assert "Nearest test: tests/unit/test_parking.py::test_price" in decision["reason"]
    decision, said = hook(project, stop_hook_active=True)
    assert (decision, "for these findings already" in said) == ({}, True)


def test_a_finding_names_its_code_and_the_test_that_the_change_brings(project):
    git(project.root, "rm", "-q", "SPEC.md")
    edit(project, "tests/unit/test_parking.py", "# R1\n", "")
    git(project.root, "commit", "-qam", "Drop the tags")
    edit(project, "parking.py", "hours * 2", "max(hours * 2, -1)")
    test = "def test_refund():\n    assert price(-9) < 0\n    assert price(1) == 2\n"
    append(project, "tests/unit/test_parking.py", test)
    lines = reqmut(project, "check", "--", "tests/unit").stdout.splitlines()
    assert lines[1] == "1 survivor in new or changed code in price (parking.py:2)"
    assert lines[6] == "    Nearest test: tests/unit/test_parking.py::test_refund"


def test_the_next_command_works_from_outside_the_folder_that_is_checked(project):
    git(project.root, "rm", "-rq", ".")
    project.write({f"my app/{path}": text for path, text in FILES.items()})
    git(project.root, "add", ".")
    git(project.root, "commit", "-qm", "Move")
    edit(project, "my app/parking.py", "hours * 2", "min(hours * 2, 20)")
    done = reqmut(project, "check", "--folder=my app", "--", "tests/unit")
    cd, folder, _, _, *show = shlex.split(done.stdout.splitlines()[-1].removeprefix("Next: "))
    assert (cd, show[0]) == ("cd", "show")
    assert "min(hours * 2, 21)" in reqmut(project, *show, folder=folder).stdout


def test_a_good_change_runs_the_suite_once_and_leads_to_the_review_of_its_requirement(project):
    append(project, "SPEC.md", "- R2: A fine is $5 a day.\n")
    project.write({"fines.py": "def fine(days):\n    return days * 5\n"})
    test = "from fines import fine\n# R2\ndef test_fine():\n    assert fine(2) == 10\n"
    project.write({"tests/unit/test_fines.py": test})
    done = reqmut(project, "check", "--", "tests/unit")
    lines = done.stdout.splitlines()
    assert (done.returncode, lines[0][:7], lines[-1]) == (
        0,
        "PASSED:",
        "Next: reqmut task review R2",
    )
    assert (project.root.parent / "runs").read_text() == "run\n"

    done = reqmut(project, "check", "--", "-oreqmut_strict_review=true")
    assert (done.returncode, "R2: is new or reworded, and has no review" in done.stdout) == (
        1,
        True,
    )


def test_a_red_suite_a_time_limit_and_bad_input_are_told_apart(project):
    edit(project, "parking.py", "* 2", "* 3")
    done = reqmut(project, "check", "--", "tests/unit", "--reqmut-jobs", "1")
    assert (done.returncode, done.stdout.splitlines()[1:]) == (
        1,
        ["  tests/unit/test_parking.py::test_price", "Next: python -m pytest -x tests/unit"],
    )
    done = reqmut(project, "check", "nowhere")
    assert (done.returncode, "git knows no such ref" in done.stdout) == (1, True)
    append(project, "tests/unit/test_parking.py", "import time\ntime.sleep(60)\n")
    decision, said = hook(project, "--timeout=0.1")
    assert (decision, "It took over 0.1 s" in said) == ({}, True)
    done = reqmut(project, "check", "--hook", stdin="[")
    assert (done.returncode, done.stdout, "no verdict" in done.stderr) == (0, "{}\n", True)


def test_the_hook_never_loops():
    def blocks(earlier, *findings):
        return not why_not_block(Conclusion("failed", (), frozenset(findings)), earlier)

    once = Blocks(1, frozenset("ab"))
    assert blocks(Blocks(), "a")
    assert blocks(once, "a", "c")
    assert not blocks(once, "a")
    assert not blocks(Blocks(MOST_BLOCKS), "c")
    assert not blocks(None, "c")
    assert not blocks(Blocks())


def compared(count):
    verdict = Verdict("survived", nearest="t.py::test_it")
    mutants = tuple(
        Mutant(f"{n:06}", "a.py", 1, "number", (Edit("a.py", 1, 1, "x = 2\n"),), verdict=verdict)
        for n in range(count)
    )
    changes = [Change("worse", "new-survivor", f"in f{m.id}", mutants=(m.id,)) for m in mutants]
    changes += [Change("review", "ignore", "two\nlines \x1b[2J")] * count
    return Result(
        mutants=mutants,
        tests=(CheckedTest("t.py::test_it"),),
        sources={"a.py": Source("x = 1\n")},
        comparison=Comparison("main", "0" * 40, tuple(changes), "Not rechecked: some.", ("R1",)),
    )


@pytest.mark.parametrize("count", [1, 4, 7, 30, 200])
def test_any_number_of_findings_fits_and_ends_with_one_command(count):
    text = conclude(compared(count), [], NextCommands()).text
    lines = text.splitlines()
    assert (len(lines) <= 36, "\x1b" in text) == (True, False)
    assert sum(line.startswith("Next") for line in lines) == 1
    assert lines[-2:] == [
        "Write a test that fails on the mutant [000000], and then run `reqmut check` again. "
        "Only if no input can tell it from the original, "
        "end its line with `# reqmut: ignore[number] REASON`.",
        "Next: reqmut show 000000",
    ]
    shown = sum(line.startswith("in f") for line in lines)
    assert shown == count or f"and {count - shown} more; `pytest --reqmut` lists all" in lines
    assert text.count("Nearest test") == count or "`pytest --reqmut`" in text


def test_survivors_that_are_shown_as_one_are_counted():
    result = compared(3)
    ids = tuple(mutant.id for mutant in result.mutants)
    changes = (Change("worse", "new-survivor", "in f", mutants=ids),)
    alike = (result.mutants[0], *(replace(m, same_cure_as=ids[0]) for m in result.mutants[1:]))
    result = replace(result, mutants=alike, comparison=replace(result.comparison, changes=changes))
    assert "[000000], and 2 more for the same test" in conclude(result, [], NextCommands()).text


def test_a_line_that_a_mutant_moves_is_not_shown_as_replacing_itself():
    result = compared(1)
    moves = Edit("a.py", 1, 3, "b()\nc()\na()\n")
    mutants = (replace(result.mutants[0], edits=(moves,)),)
    result = replace(result, mutants=mutants, sources={"a.py": Source("a()\nb()\nc()\nd()\n")})
    assert "\n    - a()\n    ...\n    + a()\n    No" in conclude(result, [], NextCommands()).text


def test_a_contradiction_is_no_finding_and_a_broken_run_has_no_verdict():
    def outcome(**fields):
        conclusion = conclude(replace(compared(0), **fields), [], NextCommands())
        return conclusion.kind, bool(conclusion.findings)

    assert outcome() == ("passed", False)
    assert outcome(contradictions=(Contradiction("R1", "c.txt", "test_it"),))[0] == "contradiction"
    assert outcome(notes=(Note("server", "Name the server", broken=True),)) == ("undecided", False)
    assert outcome(notes=(Note("collection", "", ("t.py",), broken=True),)) == ("red", True)
