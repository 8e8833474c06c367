"""A traceability matrix: a row for each requirement and test, safe to open in a spreadsheet."""

import csv
import io
from collections.abc import Iterator, Sequence
from pathlib import Path

from pytest_reqmut.report.figures import Figures, Row
from pytest_reqmut.report.findings import unfit_reasons
from pytest_reqmut.report.gates import Outcome
from pytest_reqmut.report.text import one_line

_REQUIREMENT = ("requirement", "text", "defined_at")
_TEST = ("test", "test_state", "tagged_at")
_FIGURES = ("valid_tests", "mutants", "killed", "by_own", "ignored", "errors", "kill_rate")
_COLUMNS = (*_REQUIREMENT, *_TEST, *_FIGURES)


def render(figures: Figures, outcomes: Sequence[Outcome], root: Path) -> str:
    warning = "; ".join(unfit_reasons(figures))
    output = io.StringIO()
    writer = csv.writer(output)
    writer.writerow((*_COLUMNS, "warning"))
    if warning and not figures.requirements:
        writer.writerow((*[""] * len(_COLUMNS), _inert(warning)))
    for row in figures.requirements:
        writer.writerows(map(_inert, (*cells, warning)) for cells in _lines(figures, row))
    text = output.getvalue()
    return text if text.isascii() else f"\ufeff{text}"  # Excel needs the mark to read UTF-8


def _lines(figures: Figures, row: Row) -> Iterator[tuple[object, ...]]:
    requirement, tally = row.requirement, row.tally
    assert requirement is not None
    about = row.id, row.text, requirement.path and f"{requirement.path}:{requirement.line}"
    rate = "" if tally.rate is None else tally.killed * 10_000 // tally.mutants / 10_000
    counts = row.valid, tally.mutants, tally.killed, tally.by_own, tally.ignored, tally.errors, rate
    tagged_at = {link.test: f"{link.path}:{link.line}" for link in reversed(requirement.links)}
    for test in requirement.tests:
        yield *about, test, figures.states.get(test, "not run"), tagged_at[test], *counts
    if not requirement.tests:
        yield *about, "", "no tests", "", *counts


def _inert(value: object) -> str:
    """A leading apostrophe keeps a spreadsheet from reading a formula."""
    text = one_line(str(value))
    return f"'{text}" if text.startswith(("=", "+", "-", "@")) else text
