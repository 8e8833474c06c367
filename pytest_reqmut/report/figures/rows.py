"""A row of the table, what stands in its last column, and the order of rows."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from typing import Literal

from pytest_reqmut.core.contradiction import Contradiction
from pytest_reqmut.core.model import Clause, Mutant, Requirement, Share
from pytest_reqmut.report.figures.sampling import Interval
from pytest_reqmut.report.figures.tally import (
    MISSED,
    Tally,
    is_guess,
    owners_of,
    percent,
    verdict_of,
)

HIGH_PERCENT = 80
LOW_PERCENT = 60
FEW_MUTANTS = 5
"""A row with fewer shows its counts in place of a percentage."""
WIDEST_INTERVAL = 0.3
"""A sample with a wider interval shows its counts in place of an estimate."""

RowKind = Literal["requirement", "parent", "spec", "unowned", "total"]
"""`parent` is an ID that requirements are parts of, but that is no requirement of this run."""
Grade = Literal["low", "middling", "unproven", "high", "none"]
_STRONG_SPECIFICITY = 2


class Tier(IntEnum):
    """How much a survivor is worth a test, the most first."""

    WRITTEN = 0
    """A confirmed fault against the requirement's words."""
    STRONG = 1
    """A missed branch, threshold or kind of input."""
    ORDINARY = 2
    MINOR = 3
    """A default number, a message's text, or a change that may have no effect."""


@dataclass(frozen=True)
class Row:
    """A line of the table. Its figures include those of its `parts`."""

    id: str
    kind: RowKind
    mutants: tuple[Mutant, ...]
    tally: Tally
    requirement: Requirement | None = None
    text: str = ""
    parts: tuple[str, ...] = ()
    """The requirements that it sums, at any depth."""
    valid: int = 0
    tests: int = 0
    unselected: int = 0
    lines: Share | None = None
    branches: Share | None = None
    pending: int = 0
    provisional: int = 0
    """Of the pending mutants, the survivors that still lack the whole-suite check."""
    interval: Interval | None = None
    """Set while mutants are pending."""
    contradictions: tuple[Contradiction, ...] = ()
    change_only: bool = False
    """It holds only what the pull-request gate needed, which leaves old survivors out."""

    @cached_property
    def _not_ignored(self) -> list[Mutant]:
        return [mutant for mutant in self.mutants if verdict_of(mutant).status != "ignored"]

    @cached_property
    def own_mutants(self) -> list[Mutant]:
        """Its mutants, without those of its parts."""
        if not self.parts:
            return list(self.mutants)
        return [mutant for mutant in self.mutants if self.id in owners_of(mutant)]

    @property
    def declared(self) -> Share:
        """The share of its mutants whose owner is declared."""
        count = sum(mutant.owner_kind == "declared" for mutant in self._not_ignored)
        return Share(count, len(self._not_ignored))

    @property
    def no_code(self) -> bool:
        """Whether a review says that no code serves it, and it owns none but by a guess."""
        if not (self.requirement and self.requirement.no_code):
            return False
        return all(map(is_guess, self._not_ignored))

    @property
    def untested(self) -> bool:
        """Whether it is a requirement that needs a valid test, and has none in this run."""
        return self.requirement is not None and not self.valid and not self.no_code

    @property
    def lacks_tests(self) -> bool:
        """Whether it is untested for another reason than pytest's selection."""
        return self.untested and not self.unselected

    @property
    def guess(self) -> bool:
        """Whether it holds only guesses, and so is not measured."""
        if self.requirement is None or self.no_code or not self._not_ignored:
            return False
        return all(map(is_guess, self._not_ignored))

    @property
    def all_skipped(self) -> bool:
        """Whether it has no kill rate because none of its mutants was safe to run."""
        return bool(self.tally.skipped) and not self.tally.mutants

    @property
    def clauses(self) -> tuple[Clause, ...]:
        return self.requirement.clauses if self.requirement else ()

    @property
    def failed_clauses(self) -> list[Clause]:
        """Its contradicted clauses, and then its missed ones."""
        contradicted = [each for each in self.clauses if each.status == "contradicted"]
        return contradicted + [each for each in self.clauses if each.status == "missed"]

    @property
    def is_contradicted(self) -> bool:
        clauses = [each for each in self.clauses if each.status == "contradicted"]
        return bool(self.contradictions or clauses)

    @property
    def has_findings(self) -> bool:
        if self.contradictions or self.failed_clauses or self.lacks_tests or self.all_skipped:
            return True
        if self.guess or self.untested or self.no_code:
            return False
        tally = self.tally
        return bool(tally.survived or tally.uncovered or tally.unconfirmed or self.provisional)

    @property
    def obstacle(self) -> str:
        """Say why it has no kill rate, or nothing if it has one."""
        obstacles = {
            "no code": self.no_code,
            "none valid": self.untested and self.tests,
            "not selected": self.untested and self.unselected,
            "no tests": self.untested,
            "guess": self.guess,
            "planned": self.tally.planned,
            "change only": self.change_only,
            "unsettled": self.provisional,
            "skipped": self.all_skipped,
            "not run": self.pending and not self.tally.mutants,
            "no mutants": not self.tally.mutants,
        }
        return next((name for name, applies in obstacles.items() if applies), "")

    @property
    def exact_rate(self) -> float | None:
        """The share killed among its final verdicts, unless survivors are missing from them."""
        return None if self.provisional or self.change_only else self.tally.rate

    @property
    def share_killed(self) -> float | None:
        """The kill rate, or an estimate of it while mutants are pending."""
        if self.interval and self.tally.mutants:
            return self.interval.estimate
        return self.tally.rate

    @property
    def _is_vague(self) -> bool:
        """Whether too few of its mutants were run for a percentage to mean much."""
        if self.interval and self.interval.high - self.interval.low > WIDEST_INTERVAL:
            return True
        if self.interval and self.interval.estimate in (0, 1):  # a sample cannot show "all"
            return True
        return self.tally.mutants < FEW_MUTANTS

    @property
    def rate(self) -> str:
        """The text of the last column."""
        if self.obstacle:
            return self.obstacle
        if self._is_vague:
            return f"{self.tally.killed} of {self.tally.mutants}"
        if self.interval:
            return f"~{percent(self.interval.estimate, 1)}"
        return percent(self.tally.killed, self.tally.mutants)

    @property
    def grade(self) -> Grade:
        """Pick its colour. A high rate is `unproven` until a review has every clause caught."""
        if self.contradictions or self.failed_clauses or self.lacks_tests:
            return "low"
        if self.obstacle or self.share_killed is None:
            return "none"
        if 100 * self.share_killed < LOW_PERCENT:
            return "low"
        if 100 * self.share_killed < HIGH_PERCENT:
            return "middling"
        if self._is_vague:
            return "none"
        all_caught = {clause.status for clause in self.clauses} == {"caught"}
        return "high" if all_caught and not self.tally.skipped else "unproven"

    def survivors(self) -> list[Mutant]:
        """List its own: the most telling first, and one for each line before a second for any."""
        missed = [mutant for mutant in self.own_mutants if verdict_of(mutant).status in MISSED]
        missed.sort(key=most_telling)
        seen: Counter[tuple[str, int]] = Counter()
        turns = {}
        for mutant in missed:
            turns[mutant.id] = seen[mutant.path, mutant.line]
            seen[mutant.path, mutant.line] += 1
        return sorted(missed, key=lambda mutant: turns[mutant.id])


def tier(mutant: Mutant) -> Tier:
    if mutant.operator == "patch" and not mutant.unconfirmed:
        return Tier.WRITTEN
    if mutant.specificity >= _STRONG_SPECIFICITY:
        return Tier.STRONG
    return Tier.ORDINARY if mutant.specificity >= 0 else Tier.MINOR


def most_telling(mutant: Mutant) -> tuple[object, ...]:
    """Give a key that sorts the survivors most worth a test first."""
    is_uncovered = verdict_of(mutant).status == "uncovered"
    return tier(mutant), -mutant.specificity, is_uncovered, mutant.path, mutant.line


def findings_first(rows: Iterable[Row]) -> list[Row]:
    """Sort the rows into sections, and keep their order within each."""
    return sorted(rows, key=_section)


def _section(row: Row) -> int:
    if row.kind == "unowned":
        return 6
    if row.requirement is None:
        return 5
    if row.is_contradicted:
        return 0
    if row.failed_clauses:
        return 1
    if row.guess:
        return 4
    return 2 if row.has_findings else 3


def weakest_first(rows: Iterable[Row]) -> list[Row]:
    """Sort the rows into the sections of `findings_first`, with the weakest first in each."""
    return sorted(rows, key=_strength)


def _strength(row: Row) -> tuple[float, ...]:
    tally = row.tally
    rate = row.share_killed or 0.0
    if tally.mutants < FEW_MUTANTS:  # 0 of 1 is less alarming than 5 of 60
        rate = (tally.killed + 1) / (tally.mutants + 2)
    return (
        _section(row),
        not row.lacks_tests,
        not row.all_skipped,
        not tally.mutants,
        rate,
        -tally.planned,
    )
