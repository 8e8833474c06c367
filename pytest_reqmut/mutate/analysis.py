"""What is known about one file before any test runs: plain data, which can be stored."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from pytest_reqmut.core.model import Arc, Note
from pytest_reqmut.mutate.unit import NOWHERE, Unit

Missing = Literal["threshold", "items", "combination", "other"]
Skipped = Literal["inert", "logging", "main"]
"""Why a unit gets no mutants: it does nothing, it only logs, or it lies in a `__main__` block."""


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
    """One file's units, mutants and coverage targets."""

    units: tuple[Unit, ...] = ()
    candidates: tuple[Candidate, ...] = ()
    meetings: tuple[tuple[int, int], ...] = ()
    """Pairs of rules that work on the same value and can both apply."""
    imports: frozenset[str] = frozenset()
    """Every word in the file's import statements."""
    measurable: Measurable = Measurable()
    comments: Mapping[int, str] = field(default_factory=dict)
    """Every comment, by line."""
    noise: Mapping[str, tuple[int, ...]] = field(default_factory=dict)
    """By filter, the line of each mutant that it dropped."""
    notes: tuple[Note, ...] = ()
    if_checked: Mapping[Skipped, tuple[Candidate, ...]] = field(default_factory=dict)
    """The mutants of logging and of `__main__` blocks, which stand only where tests check them."""
    spare_rows: int = 0
    """The rows of data tables that got no mutants."""

    @property
    def noise_count(self) -> int:
        return sum(map(len, self.noise.values()))


def noise_notes(analyses: Mapping[str, Analysis]) -> tuple[Note, ...]:
    """List the mutants that the noise filters dropped, by file and filter."""

    def listed(analysis: Analysis) -> str:
        found = analysis.noise.items()
        return "; ".join(f"{name} {', '.join(map(str, dict.fromkeys(at)))}" for name, at in found)

    count = sum(each.noise_count for each in analyses.values())
    text = f"Mutants left out as noise: {count}; --reqmut-operators=noise runs them"
    items = tuple(f"{path}: {listed(each)}" for path, each in analyses.items() if each.noise)
    return (Note("noise", text, items),) if count else ()
