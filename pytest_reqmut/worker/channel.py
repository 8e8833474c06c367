"""Starts a Python process of ours, with a connection to it on a descriptor of its own."""

from __future__ import annotations

import os
import subprocess
import sys
from collections.abc import Mapping, Sequence
from multiprocessing import connection
from typing import Any

Channel = Any
"""A `multiprocessing.connection.Connection`, or its Windows counterpart."""


def start(
    module: str, folder: str, env: Mapping[str, str], flags: Sequence[str] = ()
) -> tuple[subprocess.Popen[bytes], Channel]:
    """Start a module in a new Python process, and return the process and a channel to it.

    It prints to the file `output` in `folder`, and the terminal's signals do not reach it.
    """
    ours, theirs = connection.Pipe()
    handle = theirs.fileno()
    options: dict[str, Any]
    if sys.platform == "win32":
        os.set_handle_inheritable(handle, True)
        handles = subprocess.STARTUPINFO(lpAttributeList={"handle_list": [handle]})
        options = {"startupinfo": handles, "creationflags": subprocess.CREATE_NEW_PROCESS_GROUP}
    else:
        os.set_blocking(handle, True)  # gevent's sockets are not
        os.set_blocking(ours.fileno(), True)
        options = {"pass_fds": [handle], "start_new_session": True}
    with theirs, open(os.path.join(folder, "output"), "ab") as output:
        process = subprocess.Popen(
            [sys.executable, *flags, "-m", module, str(handle)],
            cwd=folder,
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            **options,
        )
    return process, ours


def accept() -> Channel:
    """Open the new process's end of the channel that `start` has made."""
    handle = int(sys.argv[1])
    if sys.platform == "win32":
        return connection.PipeConnection(handle)
    os.set_inheritable(handle, False)
    return connection.Connection(handle)
