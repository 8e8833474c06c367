"""Words a survivor's hint: what was measured, and then what to try."""

from __future__ import annotations

import ast
from collections.abc import Collection, Sequence

from pytest_reqmut.core.model import Mutant
from pytest_reqmut.explain.changes import NodeChange
from pytest_reqmut.explain.formulas import Formula
from pytest_reqmut.explain.measurements import Difference, Measurement, Watched
from pytest_reqmut.explain.values import ValueWriter
from pytest_reqmut.mutate.advice import UNMEASURED, quoted
from pytest_reqmut.mutate.syntax import ORDERINGS
from pytest_reqmut.worker.runtime.probes import MOST_EVALUATIONS, MOST_EXAMPLES, side_of

_ASSERT = "Try a stronger assertion there, or a case where it matters; it may also have no effect."
_LONGEST_VALUES = 120
_SIDES = {-1: "below", 0: "equal to", 1: "above"}


def of_tie(comparison: ast.Compare) -> str:
    """Word the hint for the edge of a comparison on which both branches agree."""
    left, right = (quoted(ast.unparse(side)) for side in (comparison.left, *comparison.comparators))
    return (
        f"Both branches give the same value where {left} equals {right}, so no ordinary input "
        "can kill this mutant. To leave it out, add `# reqmut: ignore[boundary]` and the reason."
    )


def of_handler(tests: Collection[str], own: Collection[str], values: ValueWriter) -> str:
    """Word the hint for an `except` that is taken out. `tests` are those that run its body."""
    name = values.test_name(min(tests, key=lambda test: (test not in own, test)))
    return f"In {name}, this handler runs, yet the test passes without it. {_ASSERT}"


def of_difference(measured: Measurement, test: str, values: ValueWriter) -> str:
    """Word the hint for a value that the mutant changes in this test, which does not notice."""
    formula, difference = measured.formula, measured.differs[test]
    subject = formula.subject
    if formula.file.is_condition(formula.root) and subject.startswith("`"):
        subject = f"the condition {subject}"
    what = f"the change makes {subject} {_how_it_differs(difference, values)}"
    if listed := _listed(formula, [difference.watched], values):
        what += f" ({listed})"
    if not test:
        return f"Outside the tests, as modules load, {what}. Try asserting on what that affects."
    return f"In {values.test_name(test)}, {what}, yet the test passes. {_ASSERT}"


def of_sameness(
    mutant: Mutant, change: NodeChange, measured: Measurement, values: ValueWriter
) -> str:
    """Word the hint for a mutant that no input of the tests tells from the original."""
    formula = measured.formula
    seen = formula.never or f"{formula.subject} came out the same with the change"
    seen = f"{seen[0].upper()}{seen[1:]} in {_tests(measured)}"
    if met := _values_met(measured, values):
        seen += f"; {met}"
    advice = mutant.hint.removeprefix(UNMEASURED).strip()
    if formula.is_trait:  # the sentence before has just named the value
        advice = advice.replace(f"which {formula.subject}", "which it")
    elif isinstance(change.new, ast.Pass):
        advice = "Try an input that it changes, and check the outcome."
    return f"{seen}. {advice}".rstrip()


def _how_it_differs(difference: Difference, values: ValueWriter) -> str:
    old, new = values.shown(difference.old), values.shown(difference.new)
    if old and new and old != new:  # two long values can look alike once they are cut
        return f"{new} instead of {old}"
    return "different"


def _tests(measured: Measurement) -> str:
    """Say which tests the measurement rests on."""
    heard, total = len(measured.tests - measured.unheard), len(measured.tests)
    if not heard:
        text = "the evaluations measured as modules load"
    elif heard < total:
        text = f"the {heard} measured of the {total} tests that reach the line"
    elif heard == 1:
        text = "the one test that reaches the line"
    else:
        text = f"the {heard} tests that reach the line"
    if measured.cut:
        text += f" (the first {MOST_EVALUATIONS:,} evaluations of each)"
    return text


def _values_met(measured: Measurement, values: ValueWriter) -> str:
    """Tell the values nearest to a threshold, or else a few examples."""
    formula = measured.formula
    nearest = _nearest_on_each_side(measured)
    if nearest:
        lead, rows = "nearest to the threshold:", list(nearest.values())
        if not all(values.shown(row[at]) for row in rows for at in _names(formula)):
            left, right = (quoted(ast.unparse(node)) for node, _ in formula.watched)
            return f"{left} was only {' or '.join(_SIDES[side] for side in nearest)} {right}"
    else:
        lead, rows = "for example with", list(measured.met)[:MOST_EXAMPLES]
    listed = _listed(formula, rows, values)
    if len(listed) > _LONGEST_VALUES:
        closest = min(rows, key=lambda row: abs(measured.met[row] or 0))
        listed = _listed(formula, [closest], values)
    return f"{lead} {listed}" if listed else ""


def _nearest_on_each_side(measured: Measurement) -> dict[int, Watched]:
    """Find the values nearest to a threshold from below, on it and above, if it has one."""
    operators = getattr(measured.formula.root, "ops", ())
    gaps = {row: gap for row, gap in measured.met.items() if gap is not None}
    if len(gaps) < len(measured.met) or not any(isinstance(op, ORDERINGS) for op in operators):
        return {}
    nearest: dict[int, Watched] = {}
    for row in sorted(gaps, key=lambda row: abs(gaps[row])):
        nearest.setdefault(side_of(gaps[row]), row)
    return dict(sorted(nearest.items()))


def _names(formula: Formula) -> dict[int, str]:
    """Quote the watched expressions that are not plain literals, by their position."""
    names = {}
    for at, (node, _) in enumerate(formula.watched):
        if any(isinstance(inner, ast.Name) for inner in ast.walk(node)):
            names[at] = quoted(ast.unparse(node))
    return names


def _listed(formula: Formula, rows: Sequence[Watched], values: ValueWriter) -> str:
    """List values, as in "`days` = -1, 1" or "`a` = 1 and `b` = 2; `a` = 4 and `b` = 3"."""
    rows = [row for row in rows if row]
    columns = {
        name: [values.described(row[at]) for row in rows]
        for at, name in _names(formula).items()
        if any(values.shown(row[at]) for row in rows)
    }
    varying = [column for column in columns.values() if len(set(column)) > 1]
    if len(varying) <= 1:
        return " and ".join(f"{n} = {', '.join(dict.fromkeys(c))}" for n, c in columns.items())
    cases = []
    for index in range(len(rows)):
        cases.append(" and ".join(f"{n} = {column[index]}" for n, column in columns.items()))
    return "; ".join(cases)
