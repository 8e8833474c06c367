"""What a row rests on: the clauses of its review, or operators alone."""

from __future__ import annotations

from collections import Counter

from pytest_reqmut.core.clauses import review_gap
from pytest_reqmut.core.model import Clause, Mutant
from pytest_reqmut.report.figures import Figures, Row, weakest_first
from pytest_reqmut.report.text import one_line, plural

_WORST_FIRST = ("contradicted", "missed", "unchecked", "caught")


def has_review(row: Row) -> bool:
    """Whether it has a review of any kind, even a stale one."""
    requirement = row.requirement
    if requirement is None:
        return False
    return bool(requirement.clauses or requirement.review_is_stale or requirement.no_code)


def review_cell(row: Row) -> str:
    """Give the text of the `review` column: the clauses caught, or why there are none."""
    if row.requirement is None:
        return ""
    if row.requirement.review_is_stale:
        return "stale"
    if row.clauses:
        caught = sum(clause.status == "caught" for clause in row.clauses)
        return f"{caught}/{len(row.clauses)}"
    return "no code" if row.requirement.no_code else "none"


def basis(row: Row) -> str:
    """Say in one line what a requirement's figures rest on."""
    requirement = row.requirement
    if requirement is None:
        return ""
    if requirement.review_is_stale:
        return "its review is stale, since its text has changed"
    if requirement.clauses:
        count = Counter(clause.status for clause in requirement.clauses)
        text = f"{count['caught']} of {plural(len(requirement.clauses), 'clause')} caught"
        if count["unchecked"]:
            text += f", {count['unchecked']} unchecked"
        if first := requirement.first_try:
            text += f"; first try: {first.caught} of {plural(first.total, 'fault')} caught"
        return text
    if requirement.no_code:
        return f"no code serves it: {one_line(requirement.no_code)}"
    if any(mutant.name for mutant in row.mutants):
        return "not reviewed: operators and written patches only"
    return "not reviewed: operators only"


def clause_of(mutant: Mutant, row: Row) -> Clause | None:
    """Find the clause of this row that a review's mutant was written against."""
    if mutant.clause and 0 < mutant.clause <= len(row.clauses):
        return row.clauses[mutant.clause - 1]
    return None


def clause_line(clause: Clause) -> str:
    return f'{clause.status}: "{one_line(clause.text)}"'


def worst_clauses_first(row: Row) -> list[Clause]:
    return sorted(row.clauses, key=lambda clause: _WORST_FIRST.index(clause.status))


def review_lines(row: Row) -> list[str]:
    """List a row's clauses, the worst first, then the words that none quotes, then its basis."""
    if row.requirement is None:
        return []
    unquoted = [f'in no clause: "{one_line(text)}"' for text in row.requirement.unquoted]
    return [*map(clause_line, worst_clauses_first(row)), *unquoted, basis(row)]


def review_summary(row: Row, most: int) -> list[str]:
    """List a reviewed row's worst clauses and its basis, to stand below it in a table."""
    if not has_review(row):
        return []
    return [*map(clause_line, row.failed_clauses[:most]), basis(row)]


def next_to_review(figures: Figures) -> Row | None:
    """Pick a stale review, then an incomplete one, then the weakest tested row that has none.

    Clauses are quotations, so only a requirement that has a text can be reviewed.
    """
    waiting = []
    for row in weakest_first(figures.requirements):
        if row.requirement and row.text and review_gap(row.requirement):
            urgency = (not row.requirement.review_is_stale, not row.clauses, row.untested)
            waiting.append((urgency, row))
    if not waiting:
        return None
    return min(waiting, key=lambda entry: entry[0])[1]


def review_caveat(figures: Figures) -> str:
    """Warn that rows with no full review say little, and name the next to review."""
    rows = figures.requirements
    count = sum(bool(review_gap(row.requirement)) for row in rows if row.requirement)
    if not count or figures.result.scope.plan:
        return ""
    warning = "With operators only, even 100% can hide faults."
    if figures.result.stand_ins:  # a module or a test file has no words to review
        return warning
    if any(map(has_review, rows)):
        subject = (
            f"{count:,} of {len(rows):,} rows {'lacks' if count == 1 else 'lack'} a full review"
        )
    else:
        subject = "No row is reviewed"
    if following := next_to_review(figures):
        subject += f" (next: {following.id})"
    return f"{subject}. {warning}"
