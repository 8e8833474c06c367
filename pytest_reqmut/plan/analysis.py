"""What is known about one file before any test runs: plain data, cheap to pickle."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from pytest_reqmut.model import Arc, Note

Kind = Literal["def", "class", "guard", "loop", "block", "statement", "part"]
Arm = Literal["", "then", "else"]
Missing = Literal["threshold", "items", "combination", "other"]
NOWHERE = -1


class Unit(NamedTuple):
    """The smallest thing that has an owner.

    That is a simple statement, the header of a compound one, or a part of either, such as a row of
    a table. Units are listed in source order, and refer to each other by index.

    `reads`, `writes` and `compares` hold references: `name` for a global, `.name` for an attribute,
    `7:name` for a local of unit 7, and `module/name` for an import.
    """

    kind: Kind
    start: int
    end: int
    parent: int
    arm: Arm
    """Which side of its parent's condition it is on, if that is a guard."""
    function: int
    terms: tuple[str, ...] = ()
    reads: tuple[str, ...] = ()
    writes: tuple[str, ...] = ()
    compares: tuple[str, ...] = ()
    """What it uses as a threshold."""
    exits: bool = False
    trivial: bool = False
    """It only leaves, or hands on a neutral or unchanged value."""
    decides: bool = False
    """It holds a choice of its own, such as a conditional expression, a filter or a clamp."""
    adjusts: bool = False
    """It works out a variable's new value from its old one."""
    comments: tuple[str, ...] = ()

    @property
    def lines(self) -> range:
        return range(self.start, self.end + 1)


class Candidate(NamedTuple):
    """A mutant that has no owner yet."""

    id: str
    operator: str
    edits: tuple[tuple[int, int, str], ...]
    unit: int
    reach: tuple[int, ...]
    hint: str
    missing: Missing = "other"
    ignored: str = ""
    other: int = NOWHERE
    """For a mutant about two rules, the earlier one."""
    if_threshold: bool = False
    """It steps a constant, and stands only if some file compares a value with that."""
    in_lambda: int = 0


@dataclass(frozen=True, slots=True)
class Measurable:
    """The lines and branches that coverage would count."""

    statements: frozenset[int] = frozenset()
    branches: Mapping[Arc, Arc] = field(default_factory=dict)
    """An arc as it is recorded, and the branch that it stands for."""
    first_lines: Mapping[int, int] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Analysis:
    units: tuple[Unit, ...] = ()
    candidates: tuple[Candidate, ...] = ()
    meetings: tuple[tuple[int, int], ...] = ()
    """Pairs of rules that work on the same value and can both apply."""
    imports: frozenset[str] = frozenset()
    """Every word in the file's import statements."""
    measurable: Measurable = Measurable()
    notes: tuple[Note, ...] = ()
