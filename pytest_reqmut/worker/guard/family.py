"""Tells a worker's own processes and servers from all others, on any system."""

from __future__ import annotations

import os
import socket
from contextlib import suppress

import psutil

from pytest_reqmut.worker.mirror import CHILD_VARIABLE

FIRST_PROCESS = "first-process"
"""The file in a worker's folder that holds the ID of its first process."""


def _first(folder: str) -> psutil.Process:
    with open(os.path.join(folder, FIRST_PROCESS)) as file:
        return psutil.Process(int(file.read()))


def is_foreign_process(pid: int, folder: str) -> bool:
    """Tell whether this process exists, and the worker did not start it."""
    try:
        process = psutil.Process(pid)
        if _first(folder) in process.parents():
            return False
        return process.environ().get(CHILD_VARIABLE) != folder  # its parent may have ended
    except psutil.NoSuchProcess:
        return False
    except psutil.Error:
        return True


def is_foreign_port(host: str, port: int, folder: str) -> bool:
    """Tell whether a process that is not the worker's own has bound this port of this machine."""
    if not _is_bound(host, port):
        return False
    for process in _first(folder).children(recursive=True):
        with suppress(psutil.Error):
            if any(each.laddr and each.laddr[1] == port for each in process.net_connections()):
                return False
    return _is_bound(host, port)  # a server of ours may just have stopped


def _is_bound(host: str, port: int) -> bool:
    try:
        listeners = (each for each in psutil.net_connections() if not each.raddr)
        return any(each.laddr and each.laddr[1] == port for each in listeners)
    except psutil.AccessDenied:  # macOS lists all sockets only for root
        with socket.socket() as probe:
            try:
                probe.bind((host, port))
            except OSError:
                return True
        return False
