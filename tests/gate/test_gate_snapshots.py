"""What the gate takes from a run on the main branch, and when it must not."""

import shutil

import pytest
from branch import append, edit, found, gate, git, start
from project import Project

from pytest_reqmut.cache.inputs import Inputs, Usage
from pytest_reqmut.cache.snapshots import Snapshot, Snapshots
from pytest_reqmut.cache.store import Store
from pytest_reqmut.core.launch import Launch
from pytest_reqmut.core.model import CheckedTest, Footprints, Note, Result, Source
from pytest_reqmut.core.settings import Settings
from pytest_reqmut.observe.project import Project as Files

FILES = {
    "pytest.ini": "[pytest]\npythonpath = .\nreqmut_operators = number\n",
    "README.md": "Hello.\n",
    "requirements.md": "Nothing yet.\n",
    "SPEC.md": "- R1: Parking costs $2 an hour.\n",
    "cases.json": "[[3, 6]]\n",
    "parking.py": "def price(hours):\n    return hours * 2\n",
    "tests/test_parking.py": """
        import json, os, pathlib
        from parking import price

        # R1
        def test_price():
            assert not os.path.exists(os.environ["OUTAGE"])
            if not os.path.exists("quick"):
                for hours, cost in json.loads(pathlib.Path("cases.json").read_text()):
                    assert price(hours) == cost

        def test_import():
            assert price
        """,
}


@pytest.fixture(scope="module")
def main(tmp_path_factory):
    """A project after a run on its main branch, and a copy of it."""
    project = Project(tmp_path_factory.mktemp("main") / "live" / "project")
    project.env["OUTAGE"] = str(project.root.parent / "outage")
    start(project, FILES)
    assert project.reqmut().statuses() == {"killed"}
    return project, shutil.copytree(project.root.parent, project.root.parents[1] / "copy")


@pytest.fixture
def project(main):
    project, copy = main
    shutil.rmtree(project.root.parent, onerror=lambda *error: None)
    shutil.copytree(copy, project.root.parent, dirs_exist_ok=True)
    return project


def watched(project, *args):
    """The gate's run, and for how many versions it watched the suite."""
    log = project.root.parent / "log"
    run = gate(project, f"--reqmut-log={log}", *args)
    return run, log.read_text("utf-8").count("stage watching the tests")


def test_a_change_that_nothing_reads_starts_no_worker(project):
    append(project, "README.md", "More.\n")
    run, versions = watched(project)
    assert (run.status, versions, run.changes, len(run.report["tests"])) == (0, 0, [], 2)


def test_the_merge_base_is_not_run_for_the_first_push_or_the_second(project):
    for weaker in (("== cost", "> 0"), ("> 0", "!= 0")):
        edit(project, "tests/test_parking.py", *weaker)
        run, versions = watched(project)
        assert (found(run, "worse"), versions) == ({("parking.py", "lost-kill")}, 1)


def test_a_docstring_runs_no_mutant(project):
    edit(project, "parking.py", "    return", '    """In dollars."""\n    return')
    assert gate(project).report["mutants"] == []


@pytest.mark.parametrize(
    ("files", "finding"),
    [
        ({"cases.json": "[]\n"}, ("parking.py", "lost-kill")),
        ({"requirements.md": "- R2: Bicycles are free.\n"}, ("requirements.md", "untested")),
    ],
    ids=["data", "new spec"],
)
def test_a_change_outside_python_that_matters_is_seen(project, files, finding):
    project.write(files)
    assert found(gate(project), "worse") == {finding}


def test_a_new_file_or_a_failing_test_has_the_work_tree_watched(project):
    (project.root.parent / "outage").touch()
    run, versions = watched(project, "-v")
    assert (versions, "fail without any mutant" in run.out) == (1, True)
    (project.root.parent / "outage").unlink()
    project.write({"quick": ""})
    assert watched(project)[1] == 1


def test_a_snapshot_of_an_older_commit_is_not_used(project):
    append(project, "SPEC.md", "- R2: Bicycles are free.\n")
    git(project.root, "commit", "-qam", "Add a requirement")
    append(project, "SPEC.md", "\nThe end.\n")
    run, versions = watched(project)
    assert (run.status, run.changes, versions) == (0, [], 1)  # the merge base
    assert run.statuses() == {"killed"}  # a sample, since only a spec changed


def test_verdicts_that_the_main_branch_did_not_give_are_made_up_for(project):
    shutil.rmtree(project.root / ".pytest_cache")
    project.reqmut("--reqmut-plan")
    edit(project, "tests/test_parking.py", "== cost", "> 0")
    assert found(gate(project), "worse") == {("parking.py", "lost-kill")}


def snapshot(*states, unloaded=(), notes=()):
    tests = tuple(CheckedTest(f"test_{number}", state) for number, state in enumerate(states))
    plan = Result(tests=tests, sources=dict.fromkeys(("a.py", *unloaded), Source("")), notes=notes)
    return Snapshot(Usage(), plan, frozenset(unloaded), Footprints({}, {}), {})


def test_a_snapshot_must_have_the_files_and_the_skips_that_a_new_plan_would():
    now = snapshot("valid").plan
    assert snapshot("valid", "skipped").fits({"a.py"}, now)
    assert snapshot("valid", unloaded=["b.py"]).fits({"b.py"}, now)
    assert not snapshot("skipped").fits(set(), now)
    assert not snapshot("valid").fits({"b.py"}, now)
    assert not snapshot("valid", unloaded=["b.py"]).fits(set(), now)


def test_only_the_same_settings_find_a_snapshot_and_a_troubled_run_leaves_none(tmp_path):
    (root := tmp_path / "project").mkdir()
    launch = Launch((), str(root), str(root), {}, ())
    inputs = Inputs(Files(root, launch, ()), launch, "", ())

    def kept(**settings):
        return Snapshots(Store(tmp_path), inputs, Settings(root, **settings), ())

    broken = snapshot("valid", notes=(Note("worker", "", broken=True),))
    for troubled in snapshot("failing"), snapshot("flaky"), broken:
        kept().save("snapshot", troubled)
        assert kept().load() is None
    kept().save("snapshot", snapshot("valid"))
    assert kept(jobs=4, limit=1).load() == snapshot("valid")
    assert kept(patterns=("X-1",)).load() is None
