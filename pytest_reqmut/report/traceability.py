"""One row of the traceability matrix: from a requirement to its code, its tests and their kills."""

from __future__ import annotations

from dataclasses import dataclass

from pytest_reqmut.core.model import Mutant
from pytest_reqmut.report.figures import CAUGHT, Figures, Row, is_unconfirmed, verdict_of
from pytest_reqmut.report.findings import label, with_reasons
from pytest_reqmut.report.owned import code_of
from pytest_reqmut.report.text import contradiction_lines


@dataclass(frozen=True)
class Traceability:
    """What an auditor files for one row, as lines of text. Its parts have rows of their own."""

    owner_kinds: list[str]
    code: list[str]
    kills: dict[str, list[str]]
    """Each of its tests, and the row's mutants that the test is on record as killing."""
    other_kills: list[str]
    survivors: list[str]
    ignores: list[str]
    skipped: list[str]
    contradictions: list[str]


def is_in_matrix(row: Row) -> bool:
    """Whether the matrix lists a row: it does if the row owns code, or sets mutants aside."""
    if row.kind in ("parent", "spec"):
        return bool(row.own_mutants)
    return row.requirement is not None or bool(row.tally.ignored or row.tally.skipped)


def _survivor(mutant: Mutant) -> str:
    return f"{label(mutant)} (unconfirmed)" if is_unconfirmed(mutant) else label(mutant)


def traceability_of(figures: Figures, row: Row) -> Traceability:
    tests = row.requirement.tests if row.requirement else ()
    kills: dict[str, list[str]] = {test: [] for test in tests}
    other_kills = []
    for mutant in row.own_mutants:
        verdict = verdict_of(mutant)
        if verdict.status in CAUGHT:
            for test in (own := kills.keys() & verdict.killed_by):
                kills[test].append(label(mutant))
            if not own:
                other_kills.append(": ".join((label(mutant), *verdict.killed_by[:1])))
    code = code_of(figures, row)
    kinds = {each.kind for each in code} | {mutant.owner_kind for mutant in row.own_mutants}
    return Traceability(
        sorted(kinds - {"none"}),
        [each.in_full for each in code],
        kills,
        other_kills,
        [_survivor(mutant) for mutant in row.survivors()],
        list(with_reasons(row.own_mutants, "ignored")),
        list(with_reasons(row.own_mutants, "skipped")),
        ["; ".join(contradiction_lines(found)) for found in row.contradictions],
    )
