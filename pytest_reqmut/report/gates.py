"""Pass or fail: thresholds, the baseline and tags, on a run that is whole."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from fnmatch import fnmatchcase
from fractions import Fraction
from pathlib import Path

import pytest

from pytest_reqmut.core.model import Mutant
from pytest_reqmut.core.settings import Gates
from pytest_reqmut.report.baseline import lost_tests, new_survivors, read_baseline
from pytest_reqmut.report.figures import Figures, Row, Tally, owners_of
from pytest_reqmut.report.findings import (
    describe_stray,
    label,
    nothing_to_check,
    unfit_reasons,
)
from pytest_reqmut.report.text import plural


@dataclass(frozen=True)
class Outcome:
    passed: bool
    text: str
    items: tuple[str, ...] = ()
    by_requirement: Mapping[str, str] = field(default_factory=dict)
    """The requirements that fail it, and why."""
    survivors: tuple[Mutant, ...] = ()
    """The survivors that fail it."""

    @property
    def line(self) -> str:
        return f"gate {'passed' if self.passed else 'FAILED'}: {self.text}"


def check_gates(figures: Figures, gates: Gates) -> list[Outcome]:
    if gates == Gates():
        return []
    if reasons := tuple(unfit_reasons(figures)):
        return [Outcome(False, "no gate passes on an empty, partial or broken run", reasons)]
    outcomes = []
    if gates.fail_under is not None and figures.total.tally.mutants:
        outcomes.append(_total(figures.total.tally, gates.fail_under))
    if gates.fail_under_each is not None or gates.thresholds:
        outcomes.extend(_each(figures, gates))
    if gates.min_tests is not None:
        outcomes.append(_min_tests(figures, gates.min_tests))
    if gates.strict_tags:
        outcomes.append(_tags(figures))
    if gates.baseline:
        outcomes.extend(_baseline(figures, gates.baseline))
    if nothing_to_check(figures.result):
        failed = [outcome for outcome in outcomes if not outcome.passed]
        return failed or [Outcome(True, f"nothing to check since {figures.result.scope.diff}")]
    return outcomes


def _exact(threshold: float) -> Decimal:
    return Decimal(str(threshold)).normalize()


def _meets(tally: Tally, threshold: float) -> bool:
    return Fraction(100 * tally.killed, tally.mutants) >= Fraction(_exact(threshold))


def _compare(tally: Tally, threshold: float) -> str:
    """The rate is rounded down, to no fewer decimals than the threshold: it never crosses it."""
    limit = f"{_exact(threshold):f}"
    decimals = max(len(limit.partition(".")[2]), 1)
    scaled = math.floor(Fraction(100 * tally.killed, tally.mutants) * 10**decimals)
    rate = f"{Decimal(scaled).scaleb(-decimals).normalize():f}"
    verb = "meets" if _meets(tally, threshold) else "is below"
    return f"kill rate {rate}% ({tally.killed}/{tally.mutants}) {verb} {limit}%"


def _total(tally: Tally, threshold: float) -> Outcome:
    return Outcome(_meets(tally, threshold), f"total {_compare(tally, threshold)}")


def _matches(name: str, pattern: str) -> bool:
    """In any letter case, with or without the name of the spec."""
    name, pattern = name.casefold(), pattern.casefold()
    return name == pattern or any(fnmatchcase(n, pattern) for n in (name, name.rpartition(":")[2]))


def _own_threshold(row: Row, gates: Gates) -> float | None:
    """An ID wins over a glob, a longer pattern over a shorter one, and then the later line."""
    found = [
        (not set(pattern) & set("*?["), len(pattern), index, threshold)
        for index, (pattern, threshold) in enumerate(gates.thresholds)
        if _matches(row.id, pattern)
    ]
    return max(found)[-1] if found else None


def _each(figures: Figures, gates: Gates) -> Iterator[Outcome]:
    failures = {}
    checked = 0
    for row in figures.requirements:
        own = _own_threshold(row, gates)
        threshold = gates.fail_under_each if own is None else own
        if threshold is None or own == 0:
            continue
        checked += 1
        needs = f"needs a kill rate of {_exact(threshold):f}%"
        if row.untested:
            failures[row.id] = f"no {'valid ' if row.tests else ''}tests, and {needs}"
        elif not row.tally.mutants:
            if threshold and not figures.result.scope.diff:
                failures[row.id] = f"no mutants, and {needs}"
        elif not _meets(row.tally, threshold):
            failures[row.id] = _compare(row.tally, threshold)
    target = "their threshold" if gates.thresholds else f"{_exact(gates.fail_under_each or 0):f}%"
    yield _per_requirement(figures, failures, checked, f"short of {target}")

    unused = tuple(
        pattern
        for pattern, _ in gates.thresholds
        if not any(_matches(row.id, pattern) for row in figures.requirements)
    )
    if unused and figures.narrowed:
        yield Outcome(True, f"no requirement in scope for the thresholds of {', '.join(unused)}")
    elif unused:
        yield Outcome(False, f"reqmut_thresholds: no requirement matches {', '.join(unused)}")


def _min_tests(figures: Figures, least: int) -> Outcome:
    failures = {
        row.id: f"{plural(row.valid, 'valid test')}, and needs {least}"
        for row in figures.requirements
        if row.valid < least
    }
    fault = f"with fewer than {plural(least, 'valid test')}"
    return _per_requirement(figures, failures, len(figures.requirements), fault)


def _per_requirement(figures: Figures, failures: dict[str, str], of: int, fault: str) -> Outcome:
    if not figures.requirements and not figures.narrowed:
        return Outcome(False, "there are no requirements to check")
    text = f"{len(failures) or 'none'} of {plural(of, 'requirement')} {fault}"
    items = tuple(f"{name}: {why}" for name, why in failures.items())
    return Outcome(not failures, text, items, failures)


def _tags(figures: Figures) -> Outcome:
    tags = tuple(dict.fromkeys(f"{t.problem} {describe_stray(t)}" for t in figures.result.stray))
    return Outcome(not tags, f"{plural(len(tags), 'unknown or ambiguous tag')}", tags)


def _baseline(figures: Figures, path: Path) -> Iterator[Outcome]:
    try:
        baseline = read_baseline(path)
    except pytest.UsageError as error:
        yield Outcome(False, str(error))
        return
    new, lost = new_survivors(baseline, figures), lost_tests(baseline, figures)
    if new:
        yield Outcome(
            False,
            f"{plural(len(new), 'new survivor')} since {path.name}",
            tuple(f"{'+'.join(owners_of(m))}: {label(m)} {m.operator}" for m in new),
            {owner: f"new survivors since {path.name}" for m in new for owner in owners_of(m)},
            tuple(new),
        )
    if lost:
        failures = {old.id: f"had {plural(old.valid, 'valid test')}, and has none" for old in lost}
        text = f"{plural(len(lost), 'requirement')} lost all tests since {path.name}"
        yield Outcome(False, text, tuple(f"{n}: {why}" for n, why in failures.items()), failures)
    if not new and not lost:
        yield Outcome(True, f"no new survivor and no lost tests since {path.name}")
