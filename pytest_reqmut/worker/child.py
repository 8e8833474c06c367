"""Gives the Python processes that tests start the same mutant, guard and coverage.

`pytest_reqmut.pth` calls `start` where the variable below is set, and is inert otherwise.
"""

from __future__ import annotations

import atexit
import marshal
import os
import sys

from pytest_reqmut.worker import calls, effects
from pytest_reqmut.worker.board import Board
from pytest_reqmut.worker.overlay import Overlay

TYPE_CHECKING = False  # `typing` is slow to import
if TYPE_CHECKING:
    from typing import Any

    from pytest_reqmut.worker.messages import Job, Setup

VARIABLE = "REQMUT_CHILD"
_ENV_POSITION = 6  # in Popen._execute_child, on every platform


def leave_orders(folder: str, setup: Setup, job: Job) -> None:
    include = setup.include if job.task in ("survey", "observe") else ()
    as_data = any(edit[0] in setup.read_as_data for edit in job.edits)
    data = marshal.dumps((setup.root, setup.aliases, job.edits, job.guard, include, as_data))
    with open(os.path.join(folder, "orders"), "r+b") as file:  # marshal knows where its data ends
        file.write(data)


def pass_on(folder: str) -> None:
    """Set the variable so that neither clearing `os.environ` nor passing `env=` loses it."""
    import subprocess

    os.environ.pop(VARIABLE, None)
    os.putenv(VARIABLE, folder)
    execute = subprocess.Popen._execute_child  # type: ignore[attr-defined]

    def execute_with_orders(process: Any, *given: Any, **options: Any) -> Any:
        args = list(given)
        if args[_ENV_POSITION] is not None:
            args[_ENV_POSITION] = {VARIABLE: folder, **args[_ENV_POSITION]}
        return execute(process, *args, **options)

    subprocess.Popen._execute_child = execute_with_orders  # type: ignore[attr-defined]


def start() -> None:
    folder = os.environ[VARIABLE]
    try:
        with open(os.path.join(folder, "orders"), "rb") as file:
            root, aliases, edits, guard, include, as_data = marshal.load(file)
    except OSError:
        return  # the run is over
    board = Board(folder)
    overlay = Overlay(root, aliases, folder, board)
    overlay.serve(edits)
    pass_on(folder)
    effects.guard(guard, folder, root, board)
    if edits:
        calls.record(folder, overlay.project_path)
        atexit.register(calls.flush)
    if as_data:
        overlay.serve_to_readers()
    if include:
        _observe(overlay, include)
    if sys.argv and os.path.isfile(sys.argv[0]) and overlay.project_path(sys.argv[0]):
        _serve_script(overlay)


def _observe(overlay: Overlay, include: tuple[str, ...]) -> None:
    from pytest_reqmut.worker.recorder import Recorder

    recorder = Recorder(include, overlay.folder)
    recorder.report_to_parent()
    overlay.before_load = lambda path, filename, module: recorder.loaded(filename)
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=lambda: recorder.loaded(""))
    recorder.start()
    atexit.register(recorder.flush)  # after coverage's own handler, so that it runs before it


def _serve_script(overlay: Overlay) -> None:
    """`python script.py` uses no loader, but announces the file just before it runs it."""

    def run_served(event: str, args: tuple[Any, ...]) -> None:
        if event == "cpython.run_file" and (data := overlay.load(args[0], "__main__")) is not None:
            main = vars(sys.modules["__main__"])
            main.update(__file__=args[0], __cached__=None)
            exec(compile(data, args[0], "exec", dont_inherit=True), main)
            raise SystemExit

    sys.addaudithook(run_served)
    overlay.serve_to_readers()  # multiprocessing's children run the script again, through runpy
