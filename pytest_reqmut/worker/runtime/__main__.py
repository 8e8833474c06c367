"""A worker's first process. It has imported pytest and none of the project, and starts each run."""

from __future__ import annotations

import os
import pickle
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from pytest_reqmut.core.launch import Launch
from pytest_reqmut.worker import channel, events, linux
from pytest_reqmut.worker.messages import Job
from pytest_reqmut.worker.mirror import Mirror
from pytest_reqmut.worker.runtime import bytecode, child
from pytest_reqmut.worker.runtime.fork_server import fork

_FRESH = "fresh"


def main() -> int:
    folder, is_fresh = os.getcwd(), sys.argv[1] == _FRESH
    linux.die_with_parent()
    events.connect(folder)
    link = None if is_fresh else channel.accept()
    launch: Launch
    launch, copies, job = pickle.loads(Path(_FRESH).read_bytes()) if link is None else link.recv()
    mirror = Mirror(folder, copies)
    mirror.redirect_imports()
    child.pass_on(folder)
    os.makedirs(compiled := bytecode.folder_of(folder), exist_ok=True)
    bytecode.keep_in(compiled)

    from pytest_reqmut.worker.runtime.runner import Runner

    rules = linux.write_rules([folder, compiled, "/dev", "/proc"])
    if link is not None:
        linux.adopt_orphans()
        job = _serve(link, launch, copies)
    return Runner(link, launch, mirror, job, rules).main() if job else 0


def _serve(link: channel.Channel, launch: Launch, copies: object) -> Job | None:
    """Return the job in each fork. A job on the `fresh` route gets a new interpreter."""
    link.send(("paused", 0))
    with suppress(EOFError):
        while job := link.recv():
            if job.route != _FRESH:
                if fork(link):
                    found: Job = job
                    return found
                continue
            Path(_FRESH).write_bytes(pickle.dumps((launch, copies, job)))
            command = [sys.executable, *launch.flags, "-m", str(__package__), _FRESH]
            env = {**os.environ, child.VARIABLE: ""}  # it is a worker, not a test's child
            env.update({} if job.hash_seed is None else {"PYTHONHASHSEED": str(job.hash_seed)})
            run = subprocess.Popen(command, env=env, start_new_session=True)
            link.send(("started", run.pid))
            link.send(("ended", run.pid, run.wait()))
    return None


if __name__ == "__main__":
    sys.exit(main())
