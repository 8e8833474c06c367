"""How the user started pytest, so that workers can start it the same way, and how that went."""

from collections.abc import Mapping
from dataclasses import dataclass, field

WORKER_PLUGIN = "reqmut-worker"
"""The name of the pytest plugin that marks a session as a worker's."""


@dataclass(frozen=True)
class Launch:
    args: tuple[str, ...]
    """The command line as typed, --reqmut options included, without `addopts`."""
    cwd: str
    root: str
    env: Mapping[str, str]
    sys_path: tuple[str, ...]
    flags: tuple[str, ...] = ()
    """The interpreter's own, such as -O or -W."""


@dataclass(frozen=True)
class UserRun:
    """What the user's own pytest process saw."""

    seconds: Mapping[str, float] = field(default_factory=dict)
    """By test ID, in the order in which they ran."""
    failed: frozenset[str] = frozenset()
    uncollected: frozenset[str] = frozenset()
    start_seconds: float = 30.0
    """Before the first test."""
    skipped: frozenset[str] = frozenset()
