"""What got worse since an earlier JSON report. Needs only the fields of the report's contract."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

import pytest

from pytest_reqmut.core.ids import bare
from pytest_reqmut.core.model import Mutant, Result, Scope, Source, Status
from pytest_reqmut.report.figures import MISSED, Figures, is_guess
from pytest_reqmut.report.stored import decode, full_diff, read_document


@dataclass(frozen=True)
class EarlierMutant:
    """A mutant in the baseline."""

    id: str
    status: Status
    operator: str = ""
    diff: str = ""


@dataclass(frozen=True)
class EarlierRequirement:
    """A requirement in the baseline."""

    id: str
    tests: tuple[str, ...]
    valid_tests: int | None = None
    path: str = ""

    @property
    def valid(self) -> int:
        return len(self.tests) if self.valid_tests is None else self.valid_tests


@dataclass(frozen=True)
class EarlierCode:
    """The files that the baseline mutated."""

    sources: dict[str, Source] = field(default_factory=dict)


@dataclass(frozen=True)
class Baseline:
    """The part of a JSON report that a later run is compared with."""

    mutants: tuple[EarlierMutant, ...]
    requirements: tuple[EarlierRequirement, ...]
    stand_ins: bool = False
    scope: Scope = field(default_factory=Scope)
    internal: EarlierCode = field(default_factory=EarlierCode)


def read_baseline(path: Path) -> Baseline:
    baseline = decode(Baseline, read_document(path), path)
    if baseline.scope.plan:
        raise pytest.UsageError(f"{path}: a plan has no verdicts, so it cannot be a baseline")
    return baseline


def new_survivors(baseline: Baseline, figures: Figures) -> tuple[list[Mutant], list[Mutant]]:
    """Those that fail the gate, and those in old code that the baseline never tried.

    A survivor is known by its ID or, once its function or file is renamed, by its change.
    """
    result = figures.result
    earlier = {mutant.id: mutant for mutant in baseline.mutants}
    moved: Counter[tuple[str, ...]] = Counter()
    if not (figures.narrowed or result.scope.limit):  # else a missing ID may be out of scope
        present = {mutant.id for mutant in result.mutants}
        moved.update(
            _change(mutant.operator, mutant.diff)
            for mutant in baseline.mutants
            if mutant.status in MISSED and mutant.id not in present
        )
    new: list[Mutant] = []
    untried: list[Mutant] = []
    for mutant in figures.with_status(*MISSED):
        if mutant.unconfirmed:
            continue
        if mutant.id in earlier:
            if earlier[mutant.id].status not in MISSED:
                new.append(mutant)
        elif moved and moved[change := _change(mutant.operator, full_diff(mutant, result))]:
            moved[change] -= 1
        else:
            (untried if _is_newly_chosen(mutant, baseline, result) else new).append(mutant)
    return new, untried


def _is_newly_chosen(mutant: Mutant, baseline: Baseline, result: Result) -> bool:
    """The baseline lacks it because an owner moved or we were upgraded, and not for new code."""
    then, now = baseline.scope, result.scope
    if is_guess(mutant) and (then.only or then.limit):
        return True
    whole = then.planned == len(baseline.mutants) and then.diff is None
    if mutant.name or not whole or (then.only, then.limit) != (now.only, now.limit):
        return False
    before = baseline.internal.sources.get(mutant.path)
    text = result.sources[mutant.path].text
    return before is not None and before.text.splitlines() == text.splitlines()


def _change(operator: str, diff: str) -> tuple[str, ...]:
    hunks = diff.partition("\n@@")[2].split("\n")[1:]
    lines = [line[0] + line[1:].strip() for line in hunks if line.startswith(("+", "-"))]
    return operator, *(lines or [diff])  # a binary patch has no hunks


def lost_tests(baseline: Baseline, figures: Figures) -> list[EarlierRequirement]:
    """Requirements that had valid tests and have none.

    One that only tags name vanishes with its last test. One that left its spec was withdrawn.
    """
    rows = {each.id: each for each in figures.result.requirements}
    short_ids = {bare(name) for name in rows}

    def lost(earlier: EarlierRequirement) -> bool:
        if earlier.id in rows:
            return figures.valid.isdisjoint(rows[earlier.id].tests)
        return not (
            figures.narrowed or baseline.stand_ins or earlier.path or earlier.id in short_ids
        )

    return [earlier for earlier in baseline.requirements if earlier.valid and lost(earlier)]
