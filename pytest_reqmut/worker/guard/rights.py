"""What a job may do outside its worker's folder."""

import marshal
import os
from typing import NamedTuple

from pytest_reqmut.worker.mirror import Mirror
from pytest_reqmut.worker.overwriting import overwriting
from pytest_reqmut.worker.real import real

Place = tuple[str, str]
"""A server's address, and a database on it. With no database, it is the server as such."""

_ORDERS = "orders"


class Rights(NamedTuple):
    """What the guard lets one job do.

    The default is no limit, as for a run of the unchanged suite, which the user makes too.
    """

    observed: bool = False
    """All that the job touches is reported."""
    limited: bool = False
    mutated: bool = False
    """It runs code other than the user's own. This implies `limited`."""
    alone: bool = True
    """No other job runs meanwhile."""
    files: frozenset[str] = frozenset()
    """The files outside that the unchanged suite changes."""
    logs: frozenset[str] = frozenset()
    """Those that it appends to."""
    places: frozenset[Place] = frozenset()
    """What the job may use of the disposable servers."""
    new_addresses: tuple[str, ...] = ()
    """Globs for the disposable addresses on this machine. The job may use any that is not old."""
    old_addresses: frozenset[str] = frozenset()
    """Those on which something listened before the first mutant."""
    commands: frozenset[str] = frozenset()
    """Digests of the command lines that the unchanged suite runs."""


def write_orders(mirror: Mirror, rights: Rights) -> None:
    """Leave the rights of the next job where all of the worker's processes can read them."""
    with overwriting(os.path.join(mirror.folder, _ORDERS)) as file:
        marshal.dump(([tuple(copy) for copy in mirror.copies], tuple(rights)), file)


def read_orders(folder: str) -> tuple[list[tuple[str, ...]], Rights]:
    """Return the worker's copies, and the rights of the job that is running."""
    descriptor = real.open(os.path.join(folder, _ORDERS), os.O_RDONLY | getattr(os, "O_BINARY", 0))
    try:
        copies, rights = marshal.loads(real.read(descriptor, real.fstat(descriptor).st_size))
    finally:
        real.close(descriptor)
    return copies, Rights(*rights)
