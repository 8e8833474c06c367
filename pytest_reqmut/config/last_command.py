"""Remembers how `pytest --reqmut` was last started, so that no command runs more tests than it did.

The record is written before any test runs. It lies in pytest's cache, and a copy lies in the
user's state folder, because a cleared cache must not bring back tests that were left out.
"""

from __future__ import annotations

import hashlib
import json
import os
import re
import sysconfig
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path

import pytest

from pytest_reqmut.config.arguments import SWITCHES, joined, option_name, without_options
from pytest_reqmut.core.atomic import PRIVATE, write_atomically

_NAME = "last-command.json"
_FOR_ONE_RUN = {
    *SWITCHES,
    *("--reqmut-only", "--reqmut-limit", "--reqmut-diff", "--reqmut-budget", "--reqmut-shard"),
    *("--reqmut-report", "--reqmut-log", "--reqmut-audit", "--reqmut-suggest", "--reqmut-cluster"),
    *("--reqmut-fail-under", "--reqmut-fail-under-each", "--reqmut-min-tests"),
    *("--reqmut-baseline", "--reqmut-no-worse-than", "--cache-clear", "--lf", "--last-failed"),
}
_SELECTS_NOTHING = re.compile(r"--reqmut.*|-o ?reqmut_.*|-[qvsx]+")


@dataclass(frozen=True)
class LastCommand:
    """All that decides which tests a run of pytest selects."""

    folder: str
    """The working directory."""
    arguments: list[str] = field(default_factory=list)
    addopts: str = ""
    """The variable PYTEST_ADDOPTS."""
    is_script: bool = False
    """It was started as `pytest`, which has another `sys.path` than `python -m pytest`."""

    def may_select(self, root: Path) -> bool:
        return self.folder != str(root) or bool(self.addopts) or may_select(self.arguments)


def may_select(arguments: Sequence[str]) -> bool:
    """Whether these arguments could choose tests. Any option of another plugin could."""
    return not all(_SELECTS_NOTHING.fullmatch(word) for word in joined(arguments))


def lasting(arguments: Sequence[str]) -> list[str]:
    """Drop the options that concern a single run, such as gates, reports and --reqmut-only."""
    return without_options(joined(arguments), _FOR_ONE_RUN)


def overridden(arguments: Sequence[str], newer: Sequence[str]) -> list[str]:
    """Add the newer arguments, each in the place of any --reqmut option of the same name."""
    names = {option_name(word) for word in newer if word.startswith("--reqmut-")}
    kept = [word for word in without_options(joined(arguments), names) if word not in newer]
    return [*kept, *newer]


def remember_command(config: pytest.Config, cache: Path | None, sys_path: Sequence[str]) -> None:
    """Record this run. `cache` is our folder in pytest's cache, if there is one."""
    given = config.invocation_params
    command = LastCommand(
        folder=str(given.dir),
        arguments=lasting([str(word) for word in given.args]),
        addopts=os.environ.get("PYTEST_ADDOPTS", ""),
        is_script=Path(sysconfig.get_path("scripts")).resolve() in map(Path, sys_path),
    )
    if cache:
        _write(cache / _NAME, command)
    for folder in {config.rootpath, given.dir}:
        if command.may_select(config.rootpath):
            _write(_in_state_folder(folder), command)
        else:
            with suppress(OSError):
                _in_state_folder(folder).unlink()


def recall_command(folder: Path, cache: Path) -> LastCommand | None:
    """Give the last run that started in this folder or had it as its rootdir."""
    records = [path for path in (cache / _NAME, _in_state_folder(folder)) if os.path.isfile(path)]
    for path in sorted(records, key=os.path.getmtime, reverse=True):
        with suppress(OSError, ValueError, TypeError):
            return LastCommand(**json.loads(path.read_bytes()))
    return None


def _in_state_folder(folder: Path) -> Path:
    state = os.environ.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state")
    name = hashlib.sha256(os.fsencode(folder)).hexdigest()[:24]
    return Path(state, "pytest-reqmut", f"{name}.json")


def _write(path: Path, command: LastCommand) -> None:
    """Store the command where only the user may read it, since an argument can hold a password."""
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, json.dumps(asdict(command)).encode("ascii"), PRIVATE)
