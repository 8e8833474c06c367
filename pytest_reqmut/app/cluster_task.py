"""What a Dask worker does: find its checkout, and run one shard there as a pytest process."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from pytest_reqmut.core.files import project_files
from pytest_reqmut.select.shard import file_digest

HASH_SEED = "PYTHONHASHSEED"

_CHECKED = (".py", ".ini", ".toml", ".cfg", ".patch", ".diff")
_BUILT = ("build/", "dist/")
_TETHER = Path(__file__).with_name("tether.py")
_POLL_SECONDS = 0.2


class ShardError(Exception):
    """Why the cluster gave no result, in words for the user."""


@dataclass(frozen=True)
class ClusterRun:
    """A run as it was started. Its paths are those of the machine that started it."""

    args: tuple[str, ...]
    root: str
    cwd: str
    env: Mapping[str, str]
    digests: Mapping[str, str]


def checkout_digests(root: Path, also: Iterable[str]) -> dict[str, str]:
    """Digest the code, configuration and patches below the root, and `also` these files."""
    own = (path for path in project_files(root) if not path.startswith(_BUILT))
    paths = {*also, *(path for path in own if path.endswith(_CHECKED))}
    return {path: file_digest(root / path) for path in paths}


def shard_task(job: ClusterRun, number: int, count: int) -> bytes:
    """Run a shard as a Dask task. Dask cannot stop one, so it watches for its own cancellation."""
    from distributed import Reschedule, get_worker

    worker = get_worker()
    task = worker.state.tasks[worker.get_current_task()]

    def cancelled() -> bool:
        return task.state == "cancelled" or worker.status.name in ("closing", "closed")

    if (report := run_shard(job, number, count, cancelled)) is None:
        raise Reschedule
    return report


def run_shard(
    job: ClusterRun, number: int, count: int, cancelled: Callable[[], bool]
) -> bytes | None:
    """Run pytest on the shard, and return its JSON report, or None once it is cancelled."""
    root = str(_find_checkout(job))
    with tempfile.TemporaryDirectory(prefix="reqmut-shard-") as folder:
        report, log = Path(folder, "report.json"), Path(folder, "log")
        env = {name: value.replace(job.root, root) for name, value in job.env.items()}
        args = [arg.replace(job.root, root) for arg in job.args]
        # The user's own run has written these, perhaps to the very same folder.
        env.update(REQMUT_SHARD_REPORT=str(report), COVERAGE_FILE=f"{folder}/coverage")
        outputs = [f"--junitxml={folder}/junit.xml", f"--basetemp={folder}/tmp"]
        end = args.index("--") if "--" in args else len(args)
        args[end:end] = ["--reqmut", f"--reqmut-shard={number}/{count}", *outputs]
        # Dask sets a hash seed of its own for its workers.
        inherited = {name: value for name, value in os.environ.items() if name != HASH_SEED}
        with log.open("wb") as output:
            process = subprocess.Popen(
                [sys.executable, "-I", str(_TETHER), sys.executable, "-m", "pytest", *args],
                cwd=Path(root, os.path.relpath(job.cwd, job.root)),
                env={**inherited, **env},
                stdin=subprocess.PIPE,
                stdout=output,
                stderr=subprocess.STDOUT,
                start_new_session=True,
            )
        with process:  # leaving closes the tether's input, and waits
            while process.poll() is None:
                if cancelled():
                    return None
                time.sleep(_POLL_SECONDS)
        if not report.exists():
            raise ShardError(f"pytest gave no report: {_cause(log)}")
        return report.read_bytes()


def _find_checkout(job: ClusterRun) -> Path:
    """Find the project at the first machine's path, or in the worker's current folder."""
    problem = f"it has no checkout at {job.root} or in its current folder, {Path.cwd()}"
    for root in (Path(job.root), Path.cwd()):
        if not any((root / path).exists() for path in job.digests):
            continue
        digests = checkout_digests(root, job.digests)
        differing = [path for path in digests if digests[path] != job.digests.get(path)]
        if not differing:
            return root
        problem = f"its checkout at {root} is not the same as this one: {min(differing)} differs"
    raise ShardError(problem)


def _cause(log: Path) -> str:
    lines = [line.strip() for line in log.read_text("utf-8", "replace").splitlines()]
    errors = [line.removeprefix("ERROR: ") for line in lines if "error:" in line.lower()]
    return next(filter(None, reversed(errors or lines)), "it printed nothing")
