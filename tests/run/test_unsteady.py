"""Tests that fail, flake, depend on each other or share something, with no mutant at all."""

import socket

import pytest

pytestmark = pytest.mark.usefixtures("parallel")

APP = "def checked():\n    return 1\n\n\ndef unchecked():\n    return 20\n"
GOOD = "import app\n\ndef test_good(): assert app.checked() == 1\n"


def run_with(project, tests, *args, app=APP):
    project.write({"app.py": app, "test_good.py": GOOD, "test_odd.py": tests})
    return project.reqmut("--reqmut-operators=number", "--reqmut-jobs=2", "-v", *args)


def summary(run):
    return " ".join(run.out.partition("= reqmut =")[2].split())


# REQ-07
def test_a_failing_test_is_left_out(project):
    run = run_with(project, "import app\ndef test_red(): assert app.unchecked() == 0", "-x")
    assert (run.status, run.report["summary"]["validity"]) == (1, 0.5)
    assert (run.statuses("return 1"), run.statuses("20")) == ({"killed"}, {"uncovered"})
    assert "test_odd.py::test_red" in summary(run)


# REQ-07
@pytest.mark.parametrize("fails", ["n == 1", "n % 2 == 0", "n % 4 == 0"])
def test_a_flaky_test_is_named_and_kills_nothing(project, tmp_path, fails):
    tests = f"""
        import app

        def test_flaky():
            with open({str(tmp_path / "count")!r}, "a") as file:
                n = file.tell() + file.write("x")
            assert app.unchecked() and not {fails}
    """
    run = run_with(project, tests)
    assert run.statuses("20") == {"uncovered"}
    assert run.report["summary"]["validity"] == 0.5
    assert "flaky" in summary(run)


# REQ-07
def test_a_test_that_needs_another_runs_in_order(project):
    tests = """
        import app

        STATE = []

        def test_first(): STATE.append(1)
        def test_second(): assert STATE and app.unchecked() and app.late() == 300
    """
    app = APP + "\n\ndef late():\n    return 300\n"
    run = run_with(project, tests, app=app)
    assert (run.statuses("20"), run.statuses("300")) == ({"survived"}, {"killed"})
    assert "Order-dependent" in summary(run)
    assert "test_odd.py::test_second" in summary(run)
    for seed in (1, 2):
        shuffled = run_with(project, tests, "-ppytest_randomly", f"--randomly-seed={seed}", app=app)
        assert shuffled.report["summary"] == run.report["summary"]


def test_a_test_that_needs_either_neighbour(project):
    tests = """
        import app

        STATE = []

        def test_before(): STATE.append(1)
        def test_between(): assert STATE and app.unchecked()
        def test_after(): STATE.append(1)
    """
    assert run_with(project, tests).statuses("20") == {"survived"}


def test_one_port_and_one_file(project):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    tests = f"""
        import os, socket, time

        import app

        def test_port():
            with socket.socket() as server:
                server.bind(("127.0.0.1", {port}))
                time.sleep(0.03)
                assert app.unchecked()

        def test_file():
            with open("lock", "x"):
                time.sleep(0.03)
            assert app.unchecked()
            os.remove("lock")
    """
    run = run_with(project, tests, app=APP.replace("20", "max(20, 21, 22, 23, 24, 25)"))
    assert [m["status"] for m in run.mutants("max")] == ["survived"] * 6
    assert run.report["summary"]["validity"] == 1


def test_each_worker_has_an_id_and_its_own_folder(project, tmp_path):
    tests = f"""
        import os

        import app

        def test_where(tmp_path_factory):
            app.unchecked()
            with open({str(tmp_path / "log")!r}, "a") as log:
                print(os.environ.get("REQMUT_WORKER"), tmp_path_factory.getbasetemp(), file=log)
    """
    run_with(project, tests, app=APP.replace("20", "max(20, 21, 22, 23, 24, 25)"))
    workers, folders = zip(
        *{tuple(line.split()) for line in (tmp_path / "log").open()}, strict=True
    )
    assert sorted(workers) == ["0", "1", "None"]
    assert len(set(folders)) == 3


@pytest.mark.parametrize(
    "setup, check, why",
    [
        (
            "pool = ThreadPoolExecutor(1); pool.submit(int).result()",
            "pool.submit(app.unchecked).result() == 20",
            "a thread",
        ),
        ("pid = os.getpid()", "os.getpid() == pid and app.unchecked() == 20", "forked process"),
    ],
)
def test_a_suite_that_cannot_fork_falls_back_and_says_why(project, setup, check, why):
    head = "import os, app\nfrom concurrent.futures import ThreadPoolExecutor"
    run = run_with(project, f"{head}\n{setup}\ndef test_odd(): assert {check}\n")
    assert run.statuses() == {"killed"}
    assert run.report["summary"]["validity"] == 1
    assert why in summary(run)


def test_a_seed_set_at_import_survives_the_fork(project):
    tests = """
        import random

        import app

        random.seed(1)

        def test_seeded(): assert random.random() == random.Random(1).random() and app.unchecked()
    """
    run = run_with(project, tests)
    assert run.statuses("20") == {"survived"}
    # If the seed were lost, the test would fail its control, and need a slower route or drop out.
    assert run.report["summary"]["validity"] == 1
    assert "Run in a new pytest session" not in summary(run)
