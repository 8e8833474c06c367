"""--reqmut-cluster: one shard for each Dask worker, merged into one result."""

import asyncio
import os
import subprocess
import tempfile
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import pytest

from pytest_reqmut.app.cluster_task import (
    HASH_SEED,
    ClusterRun,
    ShardError,
    checkout_digests,
    shard_task,
)
from pytest_reqmut.core.launch import Launch
from pytest_reqmut.core.model import Result
from pytest_reqmut.core.settings import Settings
from pytest_reqmut.report.merge import merge_finished, merge_results
from pytest_reqmut.report.stored import read_result

CONNECT_SECONDS = 5
REPLACEMENT_SECONDS = 30
"""How long the run waits for a new worker once it has lost them all."""

# These decide what pytest runs. The rest of the environment may hold secrets, and stays here.
_PASSED_ON = ("PYTEST_ADDOPTS", "PYTEST_PLUGINS", "PYTEST_DISABLE_PLUGIN_AUTOLOAD", "PYTHONPATH")
_POLL_SECONDS = 0.1


def run_on_cluster(settings: Settings, launch: Launch) -> Result:
    started = time.monotonic()
    job = ClusterRun(
        args=launch.args,
        root=launch.root,
        cwd=launch.cwd,
        env={name: launch.env[name] for name in (*_PASSED_ON, HASH_SEED) if name in launch.env},
        digests=checkout_digests(settings.root, _other_inputs(settings)),
    )
    finished: list[tuple[str, Result]] = []
    try:
        with _connect(settings.cluster) as client:
            _run_shards(client, job, finished)
        result = merge_results(finished)
    except ShardError as error:
        raise pytest.UsageError(f"--reqmut-cluster={settings.cluster}: {error}") from None
    except KeyboardInterrupt:
        result = merge_finished([result for _, result in finished])
    return replace(result, seconds=time.monotonic() - started)


def _other_inputs(settings: Settings) -> set[str]:
    """List named specs and all that git tracks, but for the reports that this run will replace."""
    paths = {spec for spec in settings.specs if spec.is_file()}
    with suppress(OSError):
        listed = subprocess.run(["git", "ls-files", "-z"], cwd=settings.root, capture_output=True)
        paths.update(settings.root / os.fsdecode(name) for name in listed.stdout.split(b"\0")[:-1])
    paths -= {report.path for report in settings.reports}
    return {Path(os.path.relpath(path, settings.root)).as_posix() for path in paths}


def _connect(address: str | None) -> Any:
    from distributed import Client

    try:
        return Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except OSError:
        raise ShardError(
            "no Dask scheduler answers there; start one with `dask scheduler`"
        ) from None
    except (ValueError, TypeError, RuntimeError) as error:
        raise ShardError(
            f"expected a scheduler's address, as in tcp://HOST:8786 ({error})"
        ) from None


def _run_shards(client: Any, job: ClusterRun, finished: list[tuple[str, Result]]) -> None:
    """Run a shard on each worker. Dask runs that of a lost worker again on another."""
    workers = _workers(client, CONNECT_SECONDS, "the scheduler has no workers")
    count = len(workers)
    running = {
        f"shard {number}/{count}": client.submit(
            shard_task, job, number, count, workers=[worker], allow_other_workers=True, pure=False
        )
        for number, worker in enumerate(workers, 1)
    }
    while running:
        time.sleep(_POLL_SECONDS)
        for name in [name for name, future in running.items() if future.done()]:
            if result := _fetch(name, running[name]):
                finished.append((name, result))
                del running[name]
        if running:
            _workers(client, REPLACEMENT_SECONDS, "every worker was lost")


def _workers(client: Any, seconds: float, problem: str) -> list[str]:
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        if client.status != "running":
            raise ShardError("the scheduler was lost")
        try:
            if workers := client.nthreads():
                return sorted(workers)
        except OSError:
            raise ShardError("the scheduler was lost") from None
        time.sleep(_POLL_SECONDS)
    raise ShardError(f"{problem}; start some with `dask worker ADDRESS`")


def _fetch(name: str, future: Any) -> Result | None:
    """Read a shard's result, or None if its worker was lost together with the report."""
    try:
        data = future.result(timeout=CONNECT_SECONDS)
    except asyncio.TimeoutError:
        return None
    except ShardError as error:
        raise ShardError(f"{name} failed on its worker: {error}") from None
    except Exception as error:  # whatever the worker or the scheduler raised
        said = str(error).partition("\n")[0]
        raise ShardError(f"{name} failed: {type(error).__name__}: {said}") from None
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "shard.json")
        path.write_bytes(data)
        return read_result(path)
