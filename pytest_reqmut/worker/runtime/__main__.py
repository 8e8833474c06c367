"""A worker's first process. It has imported pytest and none of the project, and starts each run.

While a run is under way, it checks that run's system calls, where Linux allows.
"""

from __future__ import annotations

import os
import pickle
import subprocess
import sys
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from pytest_reqmut.core.launch import Launch
from pytest_reqmut.worker import channel, events, linux
from pytest_reqmut.worker.guard.policy import Guard
from pytest_reqmut.worker.guard.rights import read_orders
from pytest_reqmut.worker.messages import Ended, Job, Paused, Started
from pytest_reqmut.worker.mirror import CHILD_VARIABLE, Mirror
from pytest_reqmut.worker.runtime.fork_server import fork
from pytest_reqmut.worker.runtime.patches import Process

if TYPE_CHECKING:
    from pytest_reqmut.worker.guard.kernel import Watch

_FRESH = "fresh"


def main() -> int:
    folder, is_fresh = os.getcwd(), sys.argv[1] == _FRESH
    linux.die_with_parent()
    events.connect(folder)
    link = None if is_fresh else channel.accept()
    launch: Launch
    launch, copies, job = pickle.loads(Path(_FRESH).read_bytes()) if link is None else link.recv()
    process = Process(Mirror(folder, copies))
    process.patch()

    from pytest_reqmut.worker.runtime.runner import Runner

    if link is not None:
        linux.adopt_orphans()
        job = _serve(link, launch, process.mirror)
    return Runner(link, launch, process, job).main() if job else 0


def _serve(link: channel.Channel, launch: Launch, mirror: Mirror) -> Job | None:
    """Return the job in each fork. A job on the `fresh` route gets a new interpreter."""
    link.send(Started(os.getpid()))
    link.send(Paused())
    with suppress(EOFError):
        while job := link.recv():
            watch = _new_watch(mirror)
            if job.route == _FRESH:
                _run_fresh(link, launch, mirror, job, watch)
            elif fork(link, watch):
                found: Job = job
                return found
    return None


def _new_watch(mirror: Mirror) -> Watch | None:
    """Return None where the kernel cannot watch."""
    with suppress(ImportError):
        if sys.platform == "linux":
            from pytest_reqmut.worker.guard import kernel, seccomp

            if seccomp.is_available():
                return kernel.Watch(Guard(mirror, lambda: read_orders(mirror.folder)[1]))
    return None


def _run_fresh(
    link: channel.Channel, launch: Launch, mirror: Mirror, job: Job, watch: Watch | None
) -> None:
    # The environment may hold secrets, so it is inherited and never written down.
    Path(_FRESH).write_bytes(pickle.dumps((replace(launch, env={}), mirror.copies, job)))
    command = [sys.executable, *launch.flags, "-m", str(__package__), _FRESH]
    env = {**os.environ, CHILD_VARIABLE: ""}  # it is a worker, not a test's child
    if job.hash_seed is not None:
        env["PYTHONHASHSEED"] = str(job.hash_seed)
    enter = watch.enter if watch else None
    run = subprocess.Popen(command, env=env, start_new_session=True, preexec_fn=enter)
    link.send(Started(run.pid))
    if watch:
        watch.serve(run.pid)
    link.send(Ended(run.pid, run.wait()))


if __name__ == "__main__":
    sys.exit(main())
