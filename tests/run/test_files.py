"""A mutant never costs the user a file, or leaves one behind."""

import os
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
from verifying import HARMLESS, statuses

from pytest_reqmut.worker import events
from pytest_reqmut.worker.guard.journal import Journal
from pytest_reqmut.worker.pool import leftovers

ACTS = "import app\ndef test_a(): app.act()"
WRITES_A_DRAFT = """
    import pathlib, app

    def test_a():
        pathlib.Path({!r}, "draft").write_text("draft")
        app.act()
"""


def contents(folder):
    paths = sorted(folder.rglob("*"))
    return [(path, path.stat().st_mode, path.is_file() and path.read_bytes()) for path in paths]


def git(folder, *words):
    identity = ["-c", "user.name=x", "-c", "user.email=x@example.com"]
    subprocess.run(["git", *identity, *words], cwd=folder, check=True, capture_output=True)


def test_one_write_outside_the_project_unlocks_no_other(verifier_of, any_guard, tmp_path):
    (home := tmp_path / "home").mkdir()
    (kept := home / "kept").write_text("mine")
    verifier = verifier_of({"app.py": HARMLESS, "test_a.py": WRITES_A_DRAFT.format(str(home))})
    before, kept, draft = contents(home), str(kept), str(home / "draft")
    harmful = [
        f"open({kept!r}, 'w')",
        f"open({kept!r}, 'a')",
        f"import os; os.chmod({kept!r}, 0)",
        f"import os; os.rename({draft!r}, {kept!r})",
        f"import shutil; shutil.rmtree({str(home)!r})",
        f"import os; os.system('rm {kept}')",
        f"import os; os.system('chmod 0 {kept}')",
        f"import sqlite3; sqlite3.connect({kept!r})",
    ]
    undone = [f"open({draft!r}, 'w')", f"import os; os.makedirs('{home}/new/folder')"]
    assert statuses(verifier, *harmful, *undone) == ["skipped"] * 8 + ["survived"] * 2
    assert contents(home) == before
    assert [note.kind for note in verifier.notes()] == ["restored"]


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has the kernel's guard")
def test_a_c_library_is_held_too_and_shared_memory_is_removed(verifier_of, tmp_path):
    (kept := tmp_path / "kept").write_text("mine")
    shared = Path("/dev/shm", f"test-{os.getpid()}")
    verifier = verifier_of({"app.py": HARMLESS, "test_a.py": ACTS, "notes.md": "mine"})
    assert statuses(
        verifier,
        f"import ctypes; ctypes.CDLL(None).unlink({bytes(kept)!r})",
        f"open({str(shared)!r}, 'w')",
        "import os; assert not os.system('rm notes.md')",
    ) == ["skipped", "survived", "survived"]
    assert (kept.exists(), shared.exists()) == (True, False)


def test_a_linked_data_folder_is_never_written(project, verifier_of, any_guard):
    project.write({f"data/{number}.txt": "mine" for number in range(2001)})
    tests = """
        import pathlib, app

        def test_a():
            app.act()
            assert pathlib.Path("data/1.txt").read_text() == "mine"
            pathlib.Path("data/2.txt").write_text("from a test")
    """
    before = contents(project.root / "data")
    verifier = verifier_of({"app.py": HARMLESS, "test_a.py": tests})
    by_its_real_path = "import os; os.remove(os.path.realpath('data/1.txt'))"
    assert statuses(verifier, "open('data/1.txt', 'w')", by_its_real_path) == ["killed", "skipped"]
    assert contents(project.root / "data") == before


@pytest.mark.parametrize("is_work_tree", [False, True])
def test_the_real_repository_is_never_written(project, verifier_of, tmp_path, is_work_tree):
    tests = """
        import subprocess, app

        def test_a():
            identity = "-c user.name=x -c user.email=x@example.com"
            subprocess.run(f"git {identity} commit --allow-empty -m more", shell=True, check=True)
            assert subprocess.check_output("git rev-list --count HEAD", shell=True) == b"2\\n"
            app.act()
    """
    main = tmp_path / "main" if is_work_tree else tmp_path
    main.mkdir(exist_ok=True)
    git(main, "init")
    git(main, "commit", "--allow-empty", "-m", "first")
    if is_work_tree:
        git(main, "worktree", "add", str(project.root))
    before = contents(main / ".git")
    verifier = verifier_of({"app.py": HARMLESS, "test_a.py": tests})
    assert statuses(verifier, "import os; os.system('git branch new')") == ["survived"]
    assert verifier.suite.states == ["valid"]
    assert contents(main / ".git") == before


@pytest.mark.parametrize("is_edited_since", [False, True])
def test_the_next_run_puts_back_what_a_killed_run_was_changing(tmp_path, is_edited_since):
    (worker := tmp_path / "reqmut-dead" / "pool" / "0").mkdir(parents=True)
    (worker.parents[1] / "in-use").write_text("locked\n")
    (live := tmp_path / "reqmut-live").mkdir()
    leftovers.claim(str(live))
    (file := tmp_path / "settings").write_text("mine")
    events.Reader(str(worker)).close()
    events.connect(str(worker))
    assert Journal(str(worker)).back_up(str(file))
    file.write_text("changed")
    if is_edited_since:
        os.utime(worker / "events", (0, 0))

    (note,) = leftovers.recover(str(tmp_path))
    assert note.items[0].startswith(str(file))
    assert file.read_text() == ("changed" if is_edited_since else "mine")
    assert (worker.exists(), live.exists()) == (is_edited_since, True)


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
    assert note["items"][:2] == [
        "../sibling/helper.py (outside the repository)",
        "made.py (ignored by git)",
    ]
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


def test_a_large_sqlite_file_of_the_project_is_never_written(project, verifier_of):
    with closing(sqlite3.connect(project.root / "big.db", isolation_level=None)) as database:
        database.execute("CREATE TABLE t AS SELECT zeroblob(70000000) AS b")
    before = (project.root / "big.db").stat().st_mtime_ns
    tests = """
        import sqlite3, app

        def test_a():
            sqlite3.connect("big.db").execute("CREATE TABLE more (n)")
            app.act()
    """
    verifier = verifier_of({"app.py": HARMLESS, "test_a.py": tests})
    assert statuses(verifier, "assert False") == ["killed"]
    assert (project.root / "big.db").stat().st_mtime_ns == before
