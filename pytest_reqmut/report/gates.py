"""Pass or fail: thresholds, tags, the baseline and the merge base."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from decimal import Decimal
from fnmatch import fnmatchcase
from fractions import Fraction
from pathlib import Path

import pytest

from pytest_reqmut.core.ids import bare
from pytest_reqmut.core.model import Mutant
from pytest_reqmut.core.settings import Gates
from pytest_reqmut.report.baseline import lost_tests, new_survivors, read_baseline
from pytest_reqmut.report.changes import describe_change
from pytest_reqmut.report.figures import Figures, Row, owners_of
from pytest_reqmut.report.findings import (
    describe_stray,
    label,
    nothing_to_check,
    unfit_reasons,
)
from pytest_reqmut.report.text import first_of, plural


@dataclass(frozen=True)
class Outcome:
    """The verdict of one gate."""

    passed: bool
    text: str
    items: tuple[str, ...] = ()
    by_requirement: Mapping[str, str] = field(default_factory=dict)
    """The requirements that fail it, and why."""
    survivors: tuple[Mutant, ...] = ()
    """The survivors that fail it."""
    repeats_changes: bool = False
    """Its items are the changes, which a page already shows next to it."""
    is_about_total: bool = False
    remark: str = ""
    """A sentence on what the gate did not check."""

    @property
    def line(self) -> str:
        return f"gate {'passed' if self.passed else 'FAILED'}: {self.text}"


def check_gates(figures: Figures, gates: Gates) -> list[Outcome]:
    """A stored comparison is a gate too, so that `reqmut merge` needs no option to enforce it."""
    result = figures.result
    compares = bool(gates.no_worse_than or result.comparison)
    if (
        replace(gates, strict_owners=False, strict_review=False, max_new_ignores=None) == Gates()
        and not compares
    ):
        return []
    if reasons := tuple(unfit_reasons(figures)):
        return [Outcome(False, "no gate passes on an empty, partial or broken run", reasons)]
    outcomes = []
    if gates.min_tests is not None:
        outcomes.append(_min_tests(figures, gates.min_tests))
    if gates.strict_tags:
        outcomes.append(_tags(figures))
    each = gates.fail_under_each is not None or bool(gates.thresholds)
    has_threshold = each or gates.fail_under is not None
    if result.scope.plan and (has_threshold or gates.baseline or compares):
        return [*outcomes, Outcome(False, "a plan runs no mutant, so no kill-rate gate passes")]
    if has_threshold:
        outcomes[:0] = [
            *_total(figures.total, gates.fail_under),
            *(_each(figures, gates) if each else ()),
            *_guesses(figures, gates),
            *_unmeasured(figures),
        ]
    if result.pending and (gates.baseline or compares):
        left = plural(result.pending, "mutant")
        return [*outcomes, Outcome(False, f"a new survivor may be among the {left} not run")]
    if gates.baseline:
        outcomes.extend(_baseline(figures, gates.baseline))
    if nothing_to_check(result):
        outcomes = [outcome for outcome in outcomes if not outcome.passed]
        if not outcomes and not compares:
            return [Outcome(True, f"nothing to check since {result.scope.diff}")]
    return [*outcomes, _no_worse(figures, gates)] if compares else outcomes


def _exact(threshold: float) -> Decimal:
    return Decimal(str(threshold)).normalize()


def _assured(row: Row) -> Fraction:
    """The kill rate in percent or, for a sample, the lower end of its interval."""
    return 100 * (
        row.interval.low if row.interval else Fraction(row.tally.killed, row.tally.mutants)
    )


def _meets(row: Row, threshold: float) -> bool:
    return _assured(row) >= Fraction(_exact(threshold))


def _compare(row: Row, threshold: float) -> str:
    """The rate is rounded down, to no fewer decimals than the threshold: it never crosses it."""
    limit = f"{_exact(threshold):f}"
    decimals = max(len(limit.partition(".")[2]), 1)
    rate = f"{Decimal(math.floor(_assured(row) * 10**decimals)).scaleb(-decimals).normalize():f}"
    counts, meets = f"{row.tally.killed}/{row.tally.mutants}", _meets(row, threshold)
    if row.interval:
        span = f"{rate}% to {math.ceil(100 * row.interval.high)}%"
        sample = f"95% interval from {counts}, with {row.pending:,} not run"
        return f"kill rate {span} ({sample}) {'clears' if meets else 'does not clear'} {limit}%"
    return f"kill rate {rate}% ({counts}) {'meets' if meets else 'is below'} {limit}%"


def _total(total: Row, threshold: float | None) -> Iterator[Outcome]:
    if threshold is None or not total.tally.mutants:
        return
    if total.pending and not total.interval:
        yield Outcome(False, f"{plural(total.pending, 'mutant')} not run")
    else:
        yield Outcome(
            _meets(total, threshold), f"total {_compare(total, threshold)}", is_about_total=True
        )


def _matches(name: str, pattern: str) -> bool:
    """In any letter case, with or without the name of the spec."""
    name, pattern = name.casefold(), pattern.casefold()
    return name == pattern or any(fnmatchcase(n, pattern) for n in (name, bare(name)))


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
        is_unmeasured = row.guess or row.no_code or (row.all_skipped and not row.pending)
        if is_unmeasured and not row.untested:
            continue
        checked += 1
        needs = f"needs a kill rate of {_exact(threshold):f}%"
        if row.untested:
            lack = f"no {'valid ' if row.tests else 'selected ' if row.unselected else ''}tests"
            failures[row.id] = f"{lack}, and {needs}"
        elif not row.tally.mutants and not row.interval:
            if threshold and not figures.changed_since:
                failures[row.id] = f"no mutants, and {needs}"
        elif not _meets(row, threshold):
            failures[row.id] = _compare(row, threshold)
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


def _guesses(figures: Figures, gates: Gates) -> Iterator[Outcome]:
    names = [
        row.id
        for row in figures.requirements
        if row.guess and not row.untested and _own_threshold(row, gates) != 0
    ]
    if not names:
        return
    text = f"{plural(len(names), 'requirement')} not measured, with only a guess for code"
    if gates.strict_owners:
        failures = dict.fromkeys(names, "not measured: declare its code with `reqmut map`")
        yield Outcome(False, f"{text} (reqmut_strict_owners)", tuple(names), failures)
    else:
        yield Outcome(True, f"{text}: {', '.join(first_of(names, 10))}")


def _unmeasured(figures: Figures) -> Iterator[Outcome]:
    """Name the rows that no threshold could judge. A mutant that strays fails no gate."""
    if names := [row.id for row in figures.rows if row.all_skipped]:
        text = f"{plural(len(names), 'row')} not measured, with only skipped mutants"
        yield Outcome(True, f"{text}: {', '.join(first_of(names, 10))}")
    if names := [row.id for row in figures.requirements if row.no_code]:
        text = f"{plural(len(names), 'requirement')} not measured, with no code by a review"
        yield Outcome(True, f"{text}: {', '.join(first_of(names, 10))}")


def _no_worse(figures: Figures, gates: Gates) -> Outcome:
    if not (comparison := figures.result.comparison):
        return Outcome(False, f"this run was not compared with {gates.no_worse_than}")
    worse = [change for change in comparison.changes if change.effect == "worse"]
    base = f"{comparison.ref} (merge base {comparison.commit[:12]})"
    if not worse:
        review = sum(change.effect == "review" for change in comparison.changes)
        rest = f"; {plural(review, 'change')} for the reviewer" if review else ""
        return Outcome(True, f"nothing is worse than {base}{rest}")
    failures = {
        name: "; ".join(change.text for change in worse if change.requirement == name)
        for name in {change.requirement: None for change in worse}
    }
    text = f"{plural(len(worse), 'change')} for the worse since {base}"
    return Outcome(False, text, tuple(map(describe_change, worse)), failures, repeats_changes=True)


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
    (new, untried), lost = new_survivors(baseline, figures), lost_tests(baseline, figures)
    if untried:
        text = f"{plural(len(untried), 'survivor')} in old code that {path.name} never tried"
        yield Outcome(True, f"{text}; renew it to compare them", tuple(map(label, untried)))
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
