"""What the probes recorded, and the hint that says it."""

from __future__ import annotations

import ast
from collections.abc import Collection, Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from pytest_reqmut.core.model import Mutant
from pytest_reqmut.explain.changes import NodeChange
from pytest_reqmut.explain.formulas import Formula
from pytest_reqmut.mutate.advice import UNMEASURED, quoted
from pytest_reqmut.worker.runtime.probes import MOST_EVALUATIONS, MOST_EXAMPLES

_ASSERT = "Try a stronger assertion there, or a case where it matters; it may also have no effect."
_LONG = 120
_Values = tuple[str, ...]


@dataclass
class Measurement:
    """All that one probe recorded, in tests that passed."""

    formula: Formula
    tests: set[str] = field(default_factory=set)
    """Those that reach it."""
    unheard: set[str] = field(default_factory=set)
    """The part of `tests` that was not run with the probes, or did not pass."""
    differs: dict[str, tuple[str, str, _Values]] = field(default_factory=dict)
    """By test: the value, the mutant's value, and the watched ones."""
    met: dict[_Values, float | None] = field(default_factory=dict)
    """Watched values for which nothing differed, and how far apart they lie."""
    same: bool = False
    unknown: bool = False
    cut: bool = False

    def add(self, test: str, event: str, *details: Any) -> None:
        if event == "differs":
            self.differs.setdefault(test, details)
        elif event == "met":
            self.met[details[0]] = details[1]
        self.tests.update(filter(None, [test]))
        self.same |= event == "same"
        self.unknown |= event == "unknown"
        self.cut |= event == "cut"

    @property
    def never_differs(self) -> bool:
        return self.same and not self.differs and not self.unknown


class Explanation(NamedTuple):
    """A survivor's hint."""

    hint: str
    cure: Hashable
    """Equal for two survivors that call for the same step."""


def explanation(
    mutant: Mutant, change: NodeChange | None, measured: Sequence[Measurement], own: Collection[str]
) -> Explanation:
    """`own` are the tests of its requirements."""
    advice = mutant.hint.removeprefix(UNMEASURED).strip()
    differing = [each for each in measured if each.differs]
    same = [each for each in measured if each.never_differs]
    statement = change.statement if change else mutant.id
    # A difference can be lost in a wider expression around it, but not at another reader.
    if differing and not any(_holds(each.formula, differing[-1].formula) for each in same):
        nearest = mutant.verdict.nearest if mutant.verdict else ""
        test = min(differing[-1].differs, key=lambda t: (t not in own, not t, t != nearest, t))
        # An exact assertion on a function's result shows all the values that go into it.
        formula = differing[-1].formula
        place = statement if formula.file.is_condition(formula.root) else mutant.function
        return Explanation(_difference(differing[-1], test), (place or statement, test))
    if not same:
        return Explanation(mutant.hint, (statement, mutant.hint))
    told = same[0]
    never = told.formula.never or f"{told.formula.subject} came out the same with the change"
    if isinstance(change and change.new, ast.Pass):
        advice = "Try an input that it changes, and check the outcome."
    hint = f"{never[0].upper()}{never[1:]} in {_tests(told)}{_values_met(told)}. {advice}".rstrip()
    alike = isinstance(told.formula.root, ast.Compare) or mutant.operator == "first-only"
    return Explanation(hint, (statement, told.formula.root if alike else hint))


def of_handler(mutant: Mutant, tests: Collection[str], own: Collection[str]) -> str:
    """The hint for an `except` that is taken out. `tests` are those that run its body."""
    if not tests:
        return mutant.hint.replace(UNMEASURED, "No test runs this handler.", 1)
    name = _short(min(tests, key=lambda test: (test not in own, test)))
    return f"In {name}, this handler runs, yet the test passes without it. {_ASSERT}"


def _short(test: str) -> str:
    return test.partition("::")[2] or test


def _holds(outer: Formula, inner: Formula) -> bool:
    return outer.root in inner.file.upwards(inner.root)


def _difference(measured: Measurement, test: str) -> str:
    old, new, watched = measured.differs[test]
    values = _values(measured.formula, [watched]) if watched else ""
    subject = measured.formula.subject
    if measured.formula.file.is_condition(measured.formula.root) and subject.startswith("`"):
        subject = f"the condition {subject}"
    how = "different" if old == new else f"{new} instead of {old}"  # long values are shown cut
    what = f"the change makes {subject} {how}{f' ({values})' if values else ''}"
    if not test:
        return f"Outside the tests, as modules load, {what}. Try asserting on what that affects."
    return f"In {_short(test)}, {what}, yet the test passes. {_ASSERT}"


def _tests(measured: Measurement) -> str:
    heard, total = len(measured.tests - measured.unheard), len(measured.tests)
    if not heard:
        text = "the evaluations measured as modules load"
    elif heard < total:
        text = f"the {heard} measured of the {total} tests that reach the line"
    else:
        text = (
            "the one test that reaches the line"
            if heard == 1
            else f"the {heard} tests that reach the line"
        )
    return text + f" (the first {MOST_EVALUATIONS:,} evaluations of each)" * measured.cut


def _values_met(measured: Measurement) -> str:
    gaps = {values: gap for values, gap in measured.met.items() if gap is not None}
    nearest = {
        (gap > 0) - (gap < 0): v for v, gap in sorted(gaps.items(), key=lambda i: -abs(i[1]))
    }
    operators = getattr(measured.formula.root, "ops", ())
    is_ordering = any(isinstance(each, ast.Lt | ast.LtE | ast.Gt | ast.GtE) for each in operators)
    if is_ordering and nearest and len(gaps) == len(measured.met):
        lead, rows = "nearest to the threshold:", [nearest[side] for side in sorted(nearest)]
    else:
        lead, rows = "for example with", list(measured.met)[:MOST_EXAMPLES]
    if len(values := _values(measured.formula, rows)) > _LONG:
        values = _values(measured.formula, [min(rows, key=lambda row: abs(gaps.get(row, 0)))])
    return f"; {lead} {values}" if values else ""


def _values(formula: Formula, rows: Sequence[_Values]) -> str:
    """Such as "`days` = -1, 1", or "`a` = 1 and `b` = 2; `a` = 4 and `b` = 3"."""
    names = {
        at: quoted(ast.unparse(node))
        for at, (node, _) in enumerate(formula.watched)
        if any(isinstance(inner, ast.Name) for inner in ast.walk(node))
    }
    columns = {name: [row[at] for row in rows] for at, name in names.items()}
    if not rows or sum(len(set(column)) > 1 for column in columns.values()) > 1:
        return "; ".join(
            " and ".join(f"{n} = {row[at]}" for at, n in names.items()) for row in rows
        )
    return " and ".join(f"{n} = {', '.join(dict.fromkeys(c))}" for n, c in columns.items())
