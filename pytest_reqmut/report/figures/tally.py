"""How one mutant counts, and mutants counted by status."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from pytest_reqmut.core.model import Mutant, Verdict

CAUGHT = ("killed", "timeout")
MISSED = ("survived", "uncovered")
SHARED = "(shared)"
UNTRACED = "(untraced)"

_NO_VERDICT = Verdict("error", reason="it was never run")


def verdict_of(mutant: Mutant) -> Verdict:
    return mutant.verdict or _NO_VERDICT


def owners_of(mutant: Mutant) -> tuple[str, ...]:
    """Name the rows that hold the mutant."""
    if mutant.requirements:
        return mutant.requirements
    if mutant.rollup:
        return (mutant.rollup,)
    return (UNTRACED,) if mutant.untraced else (SHARED,)


def is_guess(mutant: Mutant) -> bool:
    return mutant.owner_kind == "guess"


def is_unconfirmed(mutant: Mutant) -> bool:
    """Whether it is a survivor that may equal the original, and so counts in no figure."""
    return mutant.unconfirmed and verdict_of(mutant).status in MISSED


def ratio(part: int, whole: int) -> float | None:
    return part / whole if whole else None


def percent(part: float, whole: int) -> str:
    """Format a whole percentage that is 0% only for none and 100% only for all."""
    if not whole:
        return "-"
    value = round(100 * part / whole)
    if 0 < part < whole:
        value = min(max(value, 1), 99)
    return f"{value}%"


@dataclass(frozen=True)
class Tally:
    """Mutants counted by status. `mutants` are those in the kill rate; `killed` has timeouts."""

    mutants: int
    killed: int
    by_own: int
    survived: int
    uncovered: int
    ignored: int
    skipped: int
    errors: int
    unconfirmed: int
    planned: int

    @classmethod
    def of(cls, mutants: Sequence[Mutant]) -> Tally:
        verdicts = [verdict_of(mutant) for mutant in mutants if not is_unconfirmed(mutant)]
        count = Counter(verdict.status for verdict in verdicts)
        killed = count["killed"] + count["timeout"]
        return cls(
            mutants=killed + count["survived"] + count["uncovered"],
            killed=killed,
            by_own=sum(verdict.by_own and verdict.status in CAUGHT for verdict in verdicts),
            survived=count["survived"],
            uncovered=count["uncovered"],
            ignored=count["ignored"],
            skipped=count["skipped"],
            errors=count["error"],
            unconfirmed=len(mutants) - len(verdicts),
            planned=count["planned"],
        )

    @property
    def rate(self) -> float | None:
        return ratio(self.killed, self.mutants)
