"""What --reqmut-no-worse-than found, as data for gates and reports."""

from dataclasses import dataclass
from typing import Literal

Effect = Literal["worse", "review", "better"]


@dataclass(frozen=True, slots=True)
class Change:
    """One thing that differs from the merge base."""

    effect: Effect
    kind: str
    text: str
    requirement: str = ""
    path: str = ""
    line: int = 0
    mutants: tuple[str, ...] = ()
    details: tuple[str, ...] = ()
    """Further lines, such as a requirement's old and new text."""


@dataclass(frozen=True, slots=True)
class Comparison:
    ref: str
    commit: str
    """The merge base."""
    changes: tuple[Change, ...] = ()
