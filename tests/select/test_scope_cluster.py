"""--reqmut-cluster against a real Dask scheduler and workers on loopback."""

import json
import socket
import subprocess
import sys
import time
from dataclasses import replace

import pytest

from pytest_reqmut.app import cluster
from pytest_reqmut.app.cluster_task import ClusterRun, ShardError, checkout_digests, run_shard
from pytest_reqmut.core.launch import Launch
from pytest_reqmut.core.settings import Settings

pytest.importorskip("distributed")
psutil = pytest.importorskip("psutil")

FILES = {
    "pytest.ini": "[pytest]\npythonpath = .\nreqmut_report = csv:table.csv\n",
    "app.py": "def fee(total):\n    return 0 if total >= 50 else 5\n",
    "test_app.py": """
        from app import fee

        # R1
        def test_fee():
            assert (fee(10), fee(90)) == (5, 0)
        """,
    "conftest.py": """
        import os
        import pathlib
        import time

        if "STALL" in os.environ:
            pathlib.Path(os.environ["STALL"]).write_text(str(os.getpid()))
            time.sleep(120)
        """,
}


def wait_for(condition):
    deadline = time.monotonic() + 90
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return value


def has_ended(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def text_of(path):
    return path.read_text() if path.exists() else ""


@pytest.fixture
def start(project):
    """Starts Python processes in the project, and ends them afterwards."""
    processes = []

    def start(log, *args, **env):
        with (project.root.parent / log).open("w") as output:
            process = subprocess.Popen(
                [sys.executable, "-m", *map(str, args)],
                cwd=project.root,
                env={**project.env, **env},
                stdout=output,
                stderr=output,
            )
        processes.append(process)
        return process

    project.write(FILES)
    yield start
    for process in processes:
        process.kill()
        process.wait()


def run_directly(project, address):
    root = str(project.root)
    launch = Launch(("--reqmut",), root, root, project.env, ())
    return cluster.run_on_cluster(Settings(project.root, cluster=address), launch)


def test_a_run_survives_a_killed_worker_and_equals_a_local_one(
    project, start, tmp_path, monkeypatch
):
    local = "--host=127.0.0.1", "--no-dashboard", "--dashboard-address=127.0.0.1:0"
    info, stalled = tmp_path / "scheduler.json", tmp_path / "stalled"
    start("scheduler", "dask", "scheduler", *local, "--port=0", f"--scheduler-file={info}")
    wait_for(lambda: text_of(info).endswith("}"))
    address = json.loads(info.read_text())["address"]

    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 2)
    with pytest.raises(pytest.UsageError, match="the scheduler has no workers"):
        run_directly(project, address)

    worker = "dask", "worker", address, *local, "--no-nanny", f"--local-directory={tmp_path}"
    start("steady", *worker)
    doomed = start("doomed", *worker, STALL=str(stalled))
    wait_for(lambda: all("Registered to" in text_of(tmp_path / n) for n in ("steady", "doomed")))
    report = tmp_path / "cluster.json"
    options = f"--reqmut-cluster={address}", f"--reqmut-report=json:{report}"
    run = start("run", "pytest", "--reqmut", *options, "--reqmut-fail-under=10")
    shard = int(wait_for(lambda: text_of(stalled)))
    doomed.kill()
    wait_for(lambda: has_ended(shard))

    assert run.wait(120) == 0, text_of(tmp_path / "run")
    assert not (project.root / "table.csv").exists()
    verdicts = {m["id"]: m["status"] for m in json.loads(report.read_bytes())["mutants"]}
    assert verdicts == project.reqmut("--cache-clear").verdicts()
    assert set(verdicts.values()) == {"killed", "survived"}


def test_an_address_with_no_scheduler_is_a_usage_error(project, monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.2)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        with pytest.raises(pytest.UsageError, match="no Dask scheduler answers there"):
            run_directly(project, f"tcp://127.0.0.1:{closed.getsockname()[1]}")


@pytest.fixture
def job(project, tmp_path, monkeypatch):
    """Started from a path that this worker lacks; its current folder holds the checkout."""
    monkeypatch.chdir(project.write(FILES).root)
    there = str(tmp_path / "elsewhere")
    digests = checkout_digests(project.root, ())
    return ClusterRun(
        (f"{there}/test_app.py", "--reqmut-limit=1"), there, there, project.env, digests
    )


def test_a_worker_runs_the_shard_in_its_current_folder(job):
    report = json.loads(run_shard(job, 1, 1, cancelled=lambda: False))
    assert [row["tests"] for row in report["requirements"]] == [["test_app.py::test_fee"]]


def test_a_shard_does_not_inherit_the_hash_seed_that_dask_sets(project, job, monkeypatch):
    project.write({"conftest.py": "import os\nassert os.getenv('PYTHONHASHSEED') != '6640'\n"})
    monkeypatch.setenv("PYTHONHASHSEED", "6640")
    job = replace(
        job, args=(*job.args, "--reqmut-plan"), digests=checkout_digests(project.root, ())
    )
    assert json.loads(run_shard(job, 1, 1, cancelled=lambda: False))["mutants"]


@pytest.mark.parametrize("name", ["app.py", "test_more.py"])
def test_a_worker_refuses_another_checkout(project, job, name):
    project.write({name: "x = 1\n"})
    with pytest.raises(ShardError, match=f"{name} differs"):
        run_shard(job, 1, 1, cancelled=lambda: False)


def test_a_cancelled_shard_ends_its_process(job, tmp_path):
    stalled = tmp_path / "stalled"
    job = replace(job, env={**job.env, "STALL": str(stalled)})
    assert run_shard(job, 1, 1, cancelled=lambda: text_of(stalled)) is None
    assert has_ended(int(stalled.read_text()))
