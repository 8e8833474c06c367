"""What got worse since an earlier JSON report. Needs only the fields of the report's contract."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import pytest

from pytest_reqmut.changes.mutants import same_mutants_by_sources
from pytest_reqmut.core.ids import bare
from pytest_reqmut.core.model import Edit, Mutant, Result, Scope, Source, Status
from pytest_reqmut.report.figures import MISSED, Figures, is_guess
from pytest_reqmut.report.stored import decode, full_diff, read_document


@dataclass(frozen=True)
class EarlierEdits:
    """What a mutant in the baseline changed."""

    edits: tuple[Edit, ...] = ()


@dataclass(frozen=True)
class EarlierMutant:
    """A mutant in the baseline."""

    id: str
    status: Status
    operator: str = ""
    diff: str = ""
    path: str = ""
    line: int = 0
    function: str = ""
    internal: EarlierEdits = EarlierEdits()

    @cached_property
    def change(self) -> tuple[str, tuple[str, ...]]:
        return self.operator, _changed_lines(self.diff)

    def as_planned(self) -> Mutant:
        edits = self.internal.edits
        return Mutant(self.id, self.path, self.line, self.operator, edits, function=self.function)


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
    """Find the survivors that fail the gate, and those in old code that the baseline never tried.

    A survivor is known by its ID or, once its code is renamed, moved or reformatted, as the
    pull-request gate knows it.
    """
    result = figures.result
    survivors = [mutant for mutant in figures.with_status(*MISSED) if not mutant.unconfirmed]
    earlier = {mutant.id: mutant for mutant in baseline.mutants}
    if unknown := [mutant for mutant in survivors if mutant.id not in earlier]:
        earlier.update(_under_new_ids(unknown, baseline, figures))
    new: list[Mutant] = []
    untried: list[Mutant] = []
    for mutant in survivors:
        was = earlier.get(mutant.id)
        if was and was.status in MISSED:
            continue
        is_untried = was.status == "skipped" if was else _is_newly_chosen(mutant, baseline, result)
        if is_untried:
            untried.append(mutant)
        else:
            new.append(mutant)
    return new, untried


def _under_new_ids(
    unknown: Sequence[Mutant], baseline: Baseline, figures: Figures
) -> dict[str, EarlierMutant]:
    """Find the baseline's mutant for each of these present ones, among those whose ID is gone."""
    result, old_sources = figures.result, baseline.internal.sources
    present = {mutant.id for mutant in result.mutants}
    gone = {mutant.id: mutant for mutant in baseline.mutants if mutant.id not in present}
    is_partial = figures.narrowed or result.scope.limit  # then a missing ID may be out of scope
    sources = {**old_sources, **result.sources} if is_partial else result.sources

    old = (mutant.as_planned() for mutant in gone.values() if mutant.internal.edits)
    earlier = {mutant.id for mutant in baseline.mutants}
    new = (mutant for mutant in result.mutants if mutant.id not in earlier)
    pairs = same_mutants_by_sources(old, old_sources, new, sources)
    found = {id: gone.pop(was.id) for id, was in pairs.items()}
    if not is_partial:  # a baseline need not hold its sources, but always holds its diffs
        survivors = [mutant for mutant in gone.values() if mutant.status in MISSED]
        for mutant in (mutant for mutant in unknown if mutant.id not in found):
            change = mutant.operator, _changed_lines(full_diff(mutant, result))
            if was := next((m for m in survivors if m.change == change), None):
                survivors.remove(was)
                found[mutant.id] = was
    return found


def _is_newly_chosen(mutant: Mutant, baseline: Baseline, result: Result) -> bool:
    """Whether the baseline lacks it for an owner that moved or an upgrade, not for new code."""
    then, now = baseline.scope, result.scope
    if not mutant.name and then.operators and mutant.operator not in then.operators:
        return True
    if is_guess(mutant) and (then.only or then.limit):
        return True
    whole = then.planned == len(baseline.mutants) and then.diff is None
    if mutant.name or not whole or (then.only, then.limit) != (now.only, now.limit):
        return False
    before = baseline.internal.sources.get(mutant.path)
    text = result.sources[mutant.path].text
    return before is not None and before.text.splitlines() == text.splitlines()


def _changed_lines(diff: str) -> tuple[str, ...]:
    hunks = diff.partition("\n@@")[2].split("\n")[1:]
    lines = [line[0] + line[1:].strip() for line in hunks if line.startswith(("+", "-"))]
    return tuple(lines or [diff])  # a binary patch has no hunks


def lost_tests(baseline: Baseline, figures: Figures) -> list[EarlierRequirement]:
    """Find the requirements that had valid tests and have none.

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
