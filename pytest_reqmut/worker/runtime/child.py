"""Gives the Python processes that tests start the same copy, guard and coverage.

`pytest_reqmut.pth` calls `start` where the variable below is set, and is inert otherwise.
"""

from __future__ import annotations

import marshal
import os

from pytest_reqmut.worker import events
from pytest_reqmut.worker.mirror import Mirror
from pytest_reqmut.worker.runtime import bytecode
from pytest_reqmut.worker.runtime.guard import Guard

TYPE_CHECKING = False  # `typing` is slow to import
if TYPE_CHECKING:
    from typing import Any

VARIABLE = "REQMUT_CHILD"
_ENV_POSITION = 6  # in Popen._execute_child, on every platform


def pass_on(folder: str) -> None:
    """Set the variable so that neither clearing `os.environ` nor passing `env=` loses it."""
    import subprocess

    os.environ.pop(VARIABLE, None)
    os.putenv(VARIABLE, folder)
    execute = subprocess.Popen._execute_child  # type: ignore[attr-defined]

    def execute_with_variable(process: Any, *given: Any, **options: Any) -> Any:
        args = list(given)
        if args[_ENV_POSITION] is not None:
            args[_ENV_POSITION] = {VARIABLE: folder, **args[_ENV_POSITION]}
        return execute(process, *args, **options)

    subprocess.Popen._execute_child = execute_with_variable  # type: ignore[attr-defined]


def start() -> None:
    folder = os.environ[VARIABLE]
    try:
        with open(os.path.join(folder, "orders"), "rb") as file:
            copies, rights = marshal.load(file)
        events.connect(folder)
    except OSError:
        return  # the run is over
    mirror = Mirror(folder, copies)
    mirror.redirect_imports()
    pass_on(folder)
    bytecode.keep_in(bytecode.folder_of(folder))
    guard = Guard(folder, rights)
    if rights[0]:
        from pytest_reqmut.worker.runtime.recorder import Recorder

        Recorder(mirror, guard).report_at_exit()
