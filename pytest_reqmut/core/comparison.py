"""What --reqmut-no-worse-than found, as data for gates and reports."""

from dataclasses import dataclass
from typing import Literal

Effect = Literal["worse", "review", "better"]

STOP_IF_RED = "REQMUT_STOP_IF_RED"
"""The variable by which `reqmut check` asks that no mutant be run while tests fail."""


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
    """All that differs from the merge base with a ref."""

    ref: str
    commit: str
    """The merge base."""
    changes: tuple[Change, ...] = ()
    not_rechecked: str = ""
    """One sentence on the mutants that were not run."""
    to_review: tuple[str, ...] = ()
    """The new and reworded requirements that lack a complete review."""
