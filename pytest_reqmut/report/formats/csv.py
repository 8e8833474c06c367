"""A traceability matrix: a row for each requirement and test, safe to open in a spreadsheet."""

import csv
import io
import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path

from pytest_reqmut.report.figures import Figures, Row
from pytest_reqmut.report.findings import caveats, scope_of
from pytest_reqmut.report.gates import GateOutcome
from pytest_reqmut.report.reviews import basis, clause_line, worst_clauses_first
from pytest_reqmut.report.text import clip, paragraphs
from pytest_reqmut.report.traceability import is_in_matrix, traceability_of

# Scripts may read columns by position, so new ones go at the end.
_COLUMNS = (
    *("requirement", "text", "defined_at", "test", "test_state", "tagged_at"),
    *("valid_tests", "mutants", "killed", "by_own", "ignored", "errors", "kill_rate", "warning"),
    *("parent", "owner_source", "code", "killed_by_test", "killed_by_others", "survivors"),
    *("ignores", "contradictions", "planned", "not_run", "kill_rate_low", "kill_rate_high"),
    *("commit", "clean", "time", "version", "selection", "scope"),
    *("skipped", "skipped_mutants", "review", "clauses", "first_try"),
)
_LONGEST_CELL = 32_000  # Excel holds 32,767 characters


def render(figures: Figures, outcomes: Sequence[GateOutcome], root: Path) -> str:
    run = {"warning": "; ".join(caveats(figures)), "scope": scope_of(figures.result)}
    if made := figures.result.provenance:
        clean = "" if made.clean is None else str(made.clean).lower()
        run.update(commit=made.commit, clean=clean, time=made.time, version=made.version)
        run.update(selection=shlex.join(made.selection))
    lines = [line for row in figures.rows if is_in_matrix(row) for line in _lines(figures, row)]
    output = io.StringIO()
    writer = csv.DictWriter(output, _COLUMNS)
    writer.writeheader()
    if not lines and any(run.values()):
        lines = [{}]  # an empty run still says why it is empty
    for line in lines:
        writer.writerow({name: _inert(value) for name, value in {**line, **run}.items()})
    text = output.getvalue()
    return text if text.isascii() else f"\ufeff{text}"  # Excel needs the mark to read UTF-8


def _lines(figures: Figures, row: Row) -> Iterator[dict[str, object]]:
    requirement, tally, evidence = row.requirement, row.tally, traceability_of(figures, row)
    cells: dict[str, object] = {
        "requirement": row.id,
        "text": row.text,
        "valid_tests": row.valid,
        **{n: getattr(tally, n) for n in ("mutants", "killed", "by_own", "ignored", "errors")},
        "kill_rate": "" if row.exact_rate is None else _fraction(tally.killed, tally.mutants),
        "owner_source": ", ".join(evidence.owner_kinds),
        "code": evidence.code,
        "contradictions": evidence.contradictions,
        "skipped": tally.skipped,
        "planned": tally.planned,
        "not_run": row.pending,
    }
    # Repeated for each test, these would grow with tests times mutants.
    first_line_only = {
        "killed_by_others": evidence.other_kills,
        "survivors": evidence.survivors,
        "ignores": evidence.ignores,
        "skipped_mutants": evidence.skipped,
    }
    if span := row.interval:
        cells["kill_rate_low"] = _fraction(*span.low.as_integer_ratio())
        cells["kill_rate_high"] = _fraction(*span.high.as_integer_ratio())
    if requirement is None:
        yield {**cells, **first_line_only}
        return
    if requirement.path:
        cells["defined_at"] = f"{requirement.path}:{requirement.line}"
    cells["parent"] = requirement.parent
    cells["review"] = basis(row)
    cells["clauses"] = [clause_line(clause) for clause in worst_clauses_first(row)]
    if first := requirement.first_try:
        cells["first_try"] = f"{first.caught} of {first.total}"  # Excel reads 1/4 as a date
    if not requirement.tests:
        yield {**cells, **first_line_only, "test_state": _why_no_test(row)}
    tagged_at = {link.test: f"{link.path}:{link.line}" for link in reversed(requirement.links)}
    for test in requirement.tests:
        yield {
            **cells,
            **first_line_only,
            "test": test,
            "test_state": figures.states.get(test, "not run"),
            "tagged_at": tagged_at[test],
            "killed_by_test": evidence.kills[test],
        }
        first_line_only = {}


def _why_no_test(row: Row) -> str:
    if row.tests:
        return "tested in parts"
    return "not selected" if row.unselected else "no tests"


def _fraction(part: int, whole: int) -> object:
    return part * 10_000 // whole / 10_000 if whole else ""


def _inert(value: object) -> str:
    """Write a cell, with a line for each item of a list, and an apostrophe before a formula."""
    text = "\n".join(value) if isinstance(value, list) else str(value)
    text = clip(paragraphs(text).strip(), _LONGEST_CELL)
    return f"'{text}" if text.startswith(("=", "+", "-", "@")) else text
