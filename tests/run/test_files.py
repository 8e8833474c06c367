"""A mutant never costs the user a file, or leaves one behind."""

import sqlite3
import sys

import pytest


def test_files_outside_the_project_are_as_they_were(project, tmp_path):
    (home := tmp_path / "home").mkdir()
    (home / "kept").write_text("mine")
    (home / "large").touch()
    with (home / "large").open("r+b") as file:
        file.truncate(100 << 20)
    app = f"""
        import os, pathlib, shutil

        HOME = pathlib.Path({str(home)!r})

        def tidy():
            if False:
                (HOME / "kept").write_text("lost")
            if False:
                (HOME / "new").mkdir()
            if False:
                os.rename(HOME / "kept", HOME / "moved")
            if False:
                shutil.rmtree(HOME)
    """
    project.write({"app.py": app, "test_app.py": "import app\ndef test_tidy(): app.tidy()"})
    run = project.reqmut("--reqmut-operators=name")
    assert sorted(path.name for path in home.iterdir()) == ["kept", "large"]
    assert (home / "kept").read_text() == "mine"
    assert [m["status"] for m in run.mutants()] == ["survived"] * 3 + ["error"]
    assert "cannot be undone" in run.mutants()[-1]["reason"]


@pytest.mark.skipif(sys.platform != "linux", reason="needs Landlock")
def test_another_program_can_harm_only_the_copy(project, tmp_path):
    from pytest_reqmut.worker.linux import write_rules

    (outside := tmp_path / "notes.md").write_text("mine")
    command = "rm notes.md" + f" {outside}" * (write_rules([]) is not None)
    project.write(
        {
            "app.py": f"import os\n\ndef tidy():\n    if False:\n        os.system({command!r})\n",
            "test_app.py": "import app\ndef test_tidy(): app.tidy()",
            "notes.md": "mine",
        }
    )
    run = project.reqmut("--reqmut-operators=name", "--reqmut-fail-under=0")
    assert (run.status, run.statuses()) == (0, {"survived"})
    assert (project.root / "notes.md").read_text() == outside.read_text() == "mine"


def test_workers_share_no_sqlite_file(project, parallel):
    with sqlite3.connect(project.root / "shop.db") as database:
        database.execute("create table stock (n)")
    tests = """
        import sqlite3, app

        def test_stock():
            with sqlite3.connect("shop.db") as database:
                database.execute("delete from stock")
                database.execute("insert into stock values (?)", [app.stock()])
            assert database.execute("select count(*) from stock").fetchone() == (1,)
    """
    project.write({"app.py": "def stock():\n    return max(1, 2, 3, 4)\n", "test_app.py": tests})
    run = project.reqmut("--reqmut-operators=number")
    assert run.statuses() == {"survived"}
    assert "serial" not in [note["kind"] for note in run.report["notes"]]


def test_code_that_runs_but_is_left_out_is_named(project):
    project.write(
        {
            "pytest.ini": "[pytest]\npythonpath = . ../sibling",
            "../sibling/helper.py": "N = 2\n",
            ".gitignore": "made.py\n",
            "made.py": "N = 3\n",
            "app.py": "import helper, made\nN = 1\n",
            "test_app.py": "import app\ndef test_n(): assert app.N == 1",
        }
    )
    (note,) = [n for n in project.reqmut().report["notes"] if n["kind"] == "left-out"]
    assert note["items"] == ["made.py (git ignores it)", "../sibling (outside the rootdir)"]
    run = project.reqmut("--reqmut-source=../sibling", "--reqmut-operators=number")
    assert [(m["path"], m["status"]) for m in run.mutants()] == [
        ("../sibling/helper.py", "survived")
    ]


def test_an_edit_during_the_run_is_named_and_fails_a_gate(project):
    tests = f"""
        import os, app

        def test_n():
            if "REQMUT_WORKER" in os.environ:
                os.system("sleep 1; echo >> {project.root / "app.py"}")
            assert app.N
    """
    run = project.write({"app.py": "N = 1\n", "test_app.py": tests}).reqmut("--reqmut-fail-under=0")
    assert run.status == 1
    assert [note["items"] for note in run.report["notes"] if note["kind"] == "changed"] == [
        ["app.py"]
    ]


@pytest.mark.parametrize(
    "line", ["logging.FileHandler({!r})", "subprocess.run(['touch', {!r} + '2'], check=True)"]
)
def test_a_suite_may_write_outside_as_it_loads(project, tmp_path, line):
    start = "import logging, subprocess\n" + line.format(str(tmp_path / "log"))
    tests = "import app\ndef test_n(): assert app.N"
    project.write({"conftest.py": start, "app.py": "N = 1\n", "test_app.py": tests})
    assert project.reqmut("--reqmut-operators=number").statuses() == {"survived"}
