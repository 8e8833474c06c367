import random
import subprocess
import sys

import pytest

FILES = {
    "pytest.ini": "[pytest]\npythonpath = . ../lib\n",
    "conftest.py": "import pytest\n\n@pytest.fixture\ndef top():\n    return 30\n",
    "top.txt": "30",
    "../lib/dep.py": "TOP = 30\n",
    "app.py": """\
FLOOR = 10


def size(n):
    if n >= FLOOR:
        return 20
    return spare(n)


def spare(n):
    return 20


def other():
    return 30


def third():
    return 30


def fourth():
    return 30


def fifth():
    return 30
""",
    "test_app.py": """\
import os
from pathlib import Path

import app
import dep


def test_size():  # R1
    assert app.size(10) == 20


def test_other(top):  # R2
    assert app.other() <= top


def test_data():  # R2
    assert app.third() <= int(Path("top.txt").read_text())


def test_dependency():  # R3
    assert app.fourth() <= dep.TOP


def test_environment():  # R3
    assert app.fifth() <= int(os.environ.get("TOP", "30"))
""",
}
EDITS = [
    ("app.py", "def spare(n):\n    return 20", "def spare(n):\n    return 21"),
    ("app.py", "FLOOR = 10", "FLOOR = 9"),
    ("app.py", "FLOOR = ", "# a remark\nFLOOR = "),
    ("app.py", "def other():\n    return 30", "def other():\n    return 25"),
    ("test_app.py", "app.size(10) == 20", "app.size(10)"),
    ("app.py", "        return 20\n", "        n = 20\n        return n\n"),
    ("test_app.py", "(top):  # R2", "(top):  # R1"),
    (
        "test_app.py",
        "import dep\n",
        "import dep\n\n\ndef test_new():\n    assert app.spare(0) < 22\n",
    ),
    ("conftest.py", "30", "40"),
    ("top.txt", "30", "40"),
    ("../lib/dep.py", "30", "400"),
    ("pytest.ini", "[pytest]", "[pytest]\naddopts = -k 'not data'"),
]
OPERATORS = "--reqmut-operators=number,boundary"


def figures(run):
    mutants = [(m["id"], m["line"], m["status"], m["requirements"]) for m in run.mutants()]
    assert "error" not in run.statuses()
    return mutants, run.report["requirements"]


# REQ-11
def test_after_random_edits_a_cached_run_equals_a_cold_one(project):
    """An edit to data or the like voids all, and would hide a stale verdict, so it comes alone."""
    project.write(FILES).reqmut(OPERATORS)
    fine, wide = random.Random(7).sample(EDITS[:8], 8), EDITS[8:]
    for edits in (fine[:4], fine[4:], *([edit] for edit in wide)):
        for name, old, new in edits:
            path = project.root / name
            assert old in path.read_text()
            path.write_text(path.read_text().replace(old, new, 1))
        cold = project.reqmut(OPERATORS, "-pno:cacheprovider")
        assert figures(project.reqmut(OPERATORS)) == figures(cold), edits


# REQ-11
def test_a_variable_that_a_test_reads_is_an_input(project):
    app = "def limit():\n    return 30\n"
    test = "import os, app\ndef test_limit(): assert app.limit() <= int(os.environ['TOP'])\n"
    project.write({"app.py": app, "test_app.py": test}).env["TOP"] = "30"
    assert project.reqmut("--reqmut-operators=number").statuses() == {"killed"}
    project.env["TOP"] = "40"
    assert project.reqmut("--reqmut-operators=number").statuses() == {"survived"}


def test_only_what_changed_runs_again(project):
    def seconds(run, text):
        return [mutant["seconds"] for mutant in run.mutants(text)]

    ran = project.root.parent / "ran"
    spy = f"import os\nif 'REQMUT_WORKER' in os.environ: open({str(ran)!r}, 'a').close()\n"
    first = project.write({**FILES, "conftest.py": spy + FILES["conftest.py"]}).reqmut(OPERATORS)
    ran.unlink()
    project.write({"NOTES.md": "unrelated"}).env["TERM_SESSION_ID"] = "new"
    assert project.reqmut(OPERATORS).mutants() == first.mutants()
    assert not ran.exists()

    project.write({"test_app.py": FILES["test_app.py"].replace("== 20", "in (20,)")})
    edited = project.reqmut(OPERATORS)
    assert seconds(edited, "30") == seconds(first, "30")
    assert seconds(edited, "20") != seconds(first, "20")
    assert seconds(project.reqmut(OPERATORS, "--cache-clear"), "30") != seconds(first, "30")


def test_a_corrupt_cache_or_a_second_run_costs_no_verdict(project):
    expected = figures(project.write(FILES).reqmut(OPERATORS))
    for path in (project.root / ".pytest_cache" / "d" / "reqmut").iterdir():
        path.write_bytes(path.read_bytes().replace(b"killed", b"kicked"))
    command = [sys.executable, "-m", "pytest", "--reqmut", OPERATORS]
    with subprocess.Popen(
        command, cwd=project.root, env=project.env, stdout=subprocess.DEVNULL
    ) as other:
        assert figures(project.reqmut(OPERATORS)) == expected
    assert other.returncode == 0
    assert figures(project.reqmut(OPERATORS)) == expected


@pytest.mark.parametrize(
    "line, read", [("os.environ['HOME']", {"HOME"}), ("dict(os.environ)", {"*"}), ("os", set())]
)
def test_only_the_variables_that_tests_use_are_noted(verifier_of, project, line, read):
    project.env["BUILD_NUMBER"] = "1"
    suite = verifier_of({"test_a.py": f"import os\ndef test_a(): assert {line}"}).suite
    assert suite.environment & {"*", "BUILD_NUMBER"} == read - {"HOME"}
    assert read <= suite.environment
