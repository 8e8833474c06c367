"""A worker, run as a script with its folder as argument. With `job` after that, one fresh job."""

import os
import shutil
import sys


def main() -> None:
    sys.path[:] = [entry for entry in sys.path if entry != os.path.dirname(__file__)]
    folder = sys.argv[1]
    if sys.argv[2:]:
        from pytest_reqmut.worker.supervisor import run_one

        run_one(folder)
    requests, replies = os.dup(0), os.dup(1)
    nothing = os.open(os.devnull, os.O_RDWR)
    os.dup2(nothing, 0)
    os.dup2(nothing, 1)
    try:
        from pytest_reqmut.worker.supervisor import Supervisor

        supervisor = Supervisor(folder, requests, replies)
        os.dup2(nothing, 2)
        supervisor.serve()
    finally:
        # The main process may have been killed, so the last worker out removes the run's folder.
        shutil.rmtree(folder, ignore_errors=True)
        run = os.path.dirname(folder)
        if os.path.isdir(run) and not any(name.startswith("w") for name in os.listdir(run)):
            shutil.rmtree(run, ignore_errors=True)
    os._exit(0)


if __name__ == "__main__":
    main()
