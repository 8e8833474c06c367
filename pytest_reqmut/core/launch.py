"""How the user started pytest, so that other processes can start it the same way."""

from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class Launch:
    args: tuple[str, ...]
    """The command line as typed, --reqmut options included, without `addopts`."""
    cwd: str
    root: str
    env: Mapping[str, str]
    sys_path: tuple[str, ...]
