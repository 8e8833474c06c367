"""Pass or fail: thresholds, tags, the baseline and the merge base."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

import pytest

from pytest_reqmut.core.settings import Gates
from pytest_reqmut.report.baseline import lost_tests, new_survivors, read_baseline
from pytest_reqmut.report.changes import describe_change
from pytest_reqmut.report.figures import Figures, owners_of
from pytest_reqmut.report.findings import (
    describe_stray,
    label,
    nothing_to_check,
    unfit_reasons,
)
from pytest_reqmut.report.gates.outcome import GateOutcome, per_requirement
from pytest_reqmut.report.gates.thresholds import check_thresholds, has_threshold
from pytest_reqmut.report.text import plural

__all__ = ["GateOutcome", "check_gates"]


def check_gates(figures: Figures, gates: Gates) -> list[GateOutcome]:
    """Apply each gate that is set. With none, the list is empty.

    A stored comparison is a gate too, so that `reqmut merge` needs no option to enforce it.
    """
    result = figures.result
    compares = bool(gates.no_worse_than or result.comparison)
    needs_every_mutant = compares or gates.baseline is not None
    needs_verdicts = needs_every_mutant or has_threshold(gates)
    if not (needs_verdicts or gates.min_tests is not None or gates.strict_tags):
        return []
    if reasons := tuple(unfit_reasons(figures)):
        return [GateOutcome(False, "no gate passes on an empty, partial or broken run", reasons)]

    outcomes: list[GateOutcome] = []
    if has_threshold(gates) and figures.change_only and not gates.no_worse_than:
        text = "this report holds only a change's mutants, so it has no kill rate to check"
        outcomes.append(GateOutcome(False, text))
    elif has_threshold(gates) and not result.scope.plan:
        outcomes += check_thresholds(figures, gates)
    if gates.min_tests is not None:
        outcomes.append(_min_tests(figures, gates.min_tests))
    if gates.strict_tags:
        outcomes.append(_tags(figures))
    if result.scope.plan and needs_verdicts:
        return [*outcomes, GateOutcome(False, "a plan runs no mutant, so no kill-rate gate passes")]
    if result.pending and needs_every_mutant:
        left = plural(result.pending, "mutant")
        return [*outcomes, GateOutcome(False, f"a new survivor may be among the {left} not run")]
    if gates.baseline:
        outcomes += _baseline(figures, gates.baseline)
    if nothing_to_check(result):
        outcomes = [outcome for outcome in outcomes if not outcome.passed]
        if not outcomes and not compares:
            return [GateOutcome(True, f"nothing to check since {result.scope.diff}")]
    if compares:
        outcomes.append(_no_worse(figures, gates))
    return outcomes


def _no_worse(figures: Figures, gates: Gates) -> GateOutcome:
    if not (comparison := figures.result.comparison):
        return GateOutcome(False, f"this run was not compared with {gates.no_worse_than}")
    worse = [change for change in comparison.changes if change.effect == "worse"]
    base = f"{comparison.ref} (merge base {comparison.commit[:12]})"
    if not worse:
        review = sum(change.effect == "review" for change in comparison.changes)
        rest = f"; {plural(review, 'change')} for the reviewer" if review else ""
        return GateOutcome(
            True, f"nothing is worse than {base}{rest}", remark=comparison.not_rechecked
        )
    failures = {
        name: "; ".join(change.text for change in worse if change.requirement == name)
        for name in {change.requirement: None for change in worse}
    }
    text = f"{plural(len(worse), 'change')} for the worse since {base}"
    return GateOutcome(
        False,
        text,
        tuple(describe_change(change, figures.result) for change in worse),
        failures,
        repeats_changes=True,
        remark=comparison.not_rechecked,
    )


def _min_tests(figures: Figures, least: int) -> GateOutcome:
    failures = {
        row.id: f"{plural(row.valid, 'valid test')}, and needs {least}"
        for row in figures.requirements
        if row.valid < least
    }
    fault = f"with fewer than {plural(least, 'valid test')}"
    return per_requirement(figures, failures, len(figures.requirements), fault)


def _tags(figures: Figures) -> GateOutcome:
    tags = tuple(dict.fromkeys(f"{t.problem} {describe_stray(t)}" for t in figures.result.stray))
    return GateOutcome(not tags, f"{plural(len(tags), 'unknown or ambiguous tag')}", tags)


def _baseline(figures: Figures, path: Path) -> Iterator[GateOutcome]:
    try:
        baseline = read_baseline(path)
    except pytest.UsageError as error:
        yield GateOutcome(False, str(error))
        return
    (new, untried), lost = new_survivors(baseline, figures), lost_tests(baseline, figures)
    if untried:
        text = f"{plural(len(untried), 'survivor')} in old code that {path.name} never tried"
        yield GateOutcome(True, f"{text}; renew it to compare them", tuple(map(label, untried)))
    if new:
        yield GateOutcome(
            False,
            f"{plural(len(new), 'new survivor')} since {path.name}",
            tuple(f"{'+'.join(owners_of(m))}: {label(m)} {m.operator}" for m in new),
            {owner: f"new survivors since {path.name}" for m in new for owner in owners_of(m)},
            tuple(new),
        )
    if lost:
        failures = {old.id: f"had {plural(old.valid, 'valid test')}, and has none" for old in lost}
        text = f"{plural(len(lost), 'requirement')} lost all tests since {path.name}"
        yield GateOutcome(
            False, text, tuple(f"{n}: {why}" for n, why in failures.items()), failures
        )
    if not new and not lost:
        yield GateOutcome(True, f"no new survivor and no lost tests since {path.name}")
