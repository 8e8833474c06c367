"""What a `reqmut` command asks of `pytest --reqmut` in place of a report."""

from __future__ import annotations

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

MAX_CHARS = 30_000
"""The default size of a task, which coding agents' tools pass on whole."""


@dataclass(frozen=True)
class Request:
    """It travels as a JSON file, whose path is in the variable REQMUT_REQUEST."""

    action: Literal["plan", "task", "answer"]
    kind: str = ""
    """The kind of task. The next four fields shape the task, too."""
    ids: list[str] = field(default_factory=list)
    order: list[str] = field(default_factory=list)
    """The requirements of the last run, the weakest first."""
    code: list[str] = field(default_factory=list)
    """More code to show, each as `PATH` or `PATH::NAME`."""
    max_chars: int = MAX_CHARS
    after_user_run: bool = False
    """The user's own pytest process has run the tests, which tells if any fail only in a worker."""
    answer: dict[str, list[Any]] = field(default_factory=dict)


def read_request(path: str) -> Request:
    return Request(**json.loads(Path(path).read_bytes()))
