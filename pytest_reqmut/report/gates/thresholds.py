"""Gates on the kill rate: in total, and for each requirement."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from decimal import Decimal
from fnmatch import fnmatchcase
from fractions import Fraction

from pytest_reqmut.core.ids import bare
from pytest_reqmut.core.settings import Gates
from pytest_reqmut.report.figures import Figures, Row
from pytest_reqmut.report.gates.outcome import GateOutcome, per_requirement
from pytest_reqmut.report.text import first_of, plural


def has_threshold(gates: Gates) -> bool:
    return gates.fail_under is not None or _judges_each(gates)


def check_thresholds(figures: Figures, gates: Gates) -> Iterator[GateOutcome]:
    if gates.fail_under is not None and figures.total.tally.mutants:
        yield _total(figures.total, gates.fail_under)
    if _judges_each(gates):
        yield _each(figures, gates)
        yield from _unused_patterns(figures, gates)
    yield from _guesses(figures, gates)
    if skipped := [row.id for row in figures.rows if row.all_skipped]:
        yield _not_measured(skipped, "row", "with only skipped mutants")
    if no_code := [row.id for row in figures.requirements if row.no_code]:
        yield _not_measured(no_code, "requirement", "with no code by a review")


def _judges_each(gates: Gates) -> bool:
    return gates.fail_under_each is not None or bool(gates.thresholds)


def _total(total: Row, threshold: float) -> GateOutcome:
    if total.pending and not total.interval:
        return GateOutcome(False, f"{plural(total.pending, 'mutant')} not run")
    text = f"total {_comparison(total, threshold)}"
    return GateOutcome(_meets(total, threshold), text, is_about_total=True)


def _each(figures: Figures, gates: Gates) -> GateOutcome:
    failures = {}
    checked = 0
    for row in figures.requirements:
        own = _own_threshold(row, gates)
        threshold = gates.fail_under_each if own is None else own
        is_exempt = own == 0
        if threshold is None or is_exempt or _is_only_listed(row):
            continue
        checked += 1
        if shortfall := _shortfall(figures, row, threshold):
            failures[row.id] = shortfall
    target = "their threshold" if gates.thresholds else f"{_exact(gates.fail_under_each or 0):f}%"
    return per_requirement(figures, failures, checked, f"short of {target}")


def _is_only_listed(row: Row) -> bool:
    """Whether the row has no rate, for a reason that no test could mend."""
    if row.untested:
        return False
    return row.guess or row.no_code or (row.all_skipped and not row.pending)


def _shortfall(figures: Figures, row: Row, threshold: float) -> str:
    """Say why a requirement fails its threshold, or nothing if it passes."""
    needs = f"needs a kill rate of {_exact(threshold):f}%"
    if row.untested and row.tests:
        return f"no valid tests, and {needs}"
    if row.untested and row.unselected:
        return f"no selected tests, and {needs}"
    if row.untested:
        return f"no tests, and {needs}"
    if not row.tally.mutants and not row.interval:
        # A change need not touch every requirement.
        return f"no mutants, and {needs}" if threshold and not figures.changed_since else ""
    return "" if _meets(row, threshold) else _comparison(row, threshold)


def _unused_patterns(figures: Figures, gates: Gates) -> Iterator[GateOutcome]:
    unused = [
        pattern
        for pattern, _ in gates.thresholds
        if not any(_matches(row.id, pattern) for row in figures.requirements)
    ]
    if unused and figures.narrowed:
        yield GateOutcome(
            True, f"no requirement in scope for the thresholds of {', '.join(unused)}"
        )
    elif unused:
        yield GateOutcome(False, f"reqmut_thresholds: no requirement matches {', '.join(unused)}")


def _guesses(figures: Figures, gates: Gates) -> Iterator[GateOutcome]:
    names = [
        row.id
        for row in figures.requirements
        if row.guess and not row.untested and _own_threshold(row, gates) != 0
    ]
    reason = "with only a guess for code"
    if names and gates.strict_owners:
        text = f"{plural(len(names), 'requirement')} not measured, {reason} (reqmut_strict_owners)"
        failures = dict.fromkeys(names, "not measured: declare its code with `reqmut map`")
        yield GateOutcome(False, text, tuple(names), failures)
    elif names:
        yield _not_measured(names, "requirement", reason)


def _not_measured(names: Sequence[str], noun: str, reason: str) -> GateOutcome:
    """Name rows that no threshold could judge. They fail nothing."""
    text = f"{plural(len(names), noun)} not measured, {reason}"
    return GateOutcome(True, f"{text}: {', '.join(first_of(names, 10))}")


def _matches(name: str, pattern: str) -> bool:
    """Match an ID in any letter case, with or without the name of its spec."""
    name, pattern = name.casefold(), pattern.casefold()
    return name == pattern or fnmatchcase(name, pattern) or fnmatchcase(bare(name), pattern)


def _own_threshold(row: Row, gates: Gates) -> float | None:
    """Find the row's line in `reqmut_thresholds`.

    An ID wins over a glob, a longer pattern over a shorter one, and then the later line.
    """
    candidates = []
    for index, (pattern, threshold) in enumerate(gates.thresholds):
        if _matches(row.id, pattern):
            is_id = set(pattern).isdisjoint("*?[")
            candidates.append((is_id, len(pattern), index, threshold))
    return max(candidates)[-1] if candidates else None


def _exact(threshold: float) -> Decimal:
    return Decimal(str(threshold)).normalize()


def _assured_percent(row: Row) -> Fraction:
    """Give the kill rate or, for a sample, the lower end of its interval."""
    if row.interval:
        return 100 * row.interval.low
    return 100 * Fraction(row.tally.killed, row.tally.mutants)


def _meets(row: Row, threshold: float) -> bool:
    return _assured_percent(row) >= Fraction(_exact(threshold))


def _comparison(row: Row, threshold: float) -> str:
    """Say how a row's rate compares with the threshold."""
    limit = f"{_exact(threshold):f}"
    # Rounded down to no fewer decimals than the threshold has, the rate never crosses it.
    decimals = max(len(limit.partition(".")[2]), 1)
    rounded = Decimal(math.floor(_assured_percent(row) * 10**decimals)).scaleb(-decimals)
    rate = f"{rounded.normalize():f}"
    counts, meets = f"{row.tally.killed}/{row.tally.mutants}", _meets(row, threshold)
    if row.interval:
        span = f"{rate}% to {math.ceil(100 * row.interval.high)}%"
        sample = f"95% interval from {counts}, with {row.pending:,} not run"
        return f"kill rate {span} ({sample}) {'clears' if meets else 'does not clear'} {limit}%"
    return f"kill rate {rate}% ({counts}) {'meets' if meets else 'is below'} {limit}%"
