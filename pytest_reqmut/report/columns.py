"""Which rows and columns a table has, and the text of its cells."""

from __future__ import annotations

import math
import re
from collections.abc import Callable
from dataclasses import dataclass

from pytest_reqmut.core.model import Share
from pytest_reqmut.report.figures import Figures, Row, findings_first, percent, weakest_first
from pytest_reqmut.report.reviews import review_cell
from pytest_reqmut.report.text import one_line, plural

_FEW_UNTESTED = 5
_BOILERPLATE = re.compile(
    r"(?:^|(?<=[.,:] )|(?<=then ))"
    r"((the |el |le |das |o )?(system|application|app|software|product|sistema|système) "
    r"(shall|must|will|should|debe|deberá|doit|muss|soll|deve)"
    r"|(?-i:THE (\S+ ){1,3}SHALL))"  # EARS, in which the subject is always the system
    r" (?!(not|never|no|nicht) )(?P<letter>.?)",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Column:
    """A column of figures: its heading, a sentence that explains it, and a row's cell."""

    name: str
    meaning: str
    cell: Callable[[Row], str]


def _tests(row: Row) -> str:
    if row.lines is None:
        return ""
    return f"{row.valid}/{row.tests}" if row.tests else "0"


def _coverage(row: Row, share: Share | None) -> str:
    if share is None:
        return ""
    return percent(share.run, share.total) if row.valid else "-"


def _declared(row: Row) -> str:
    share = row.declared
    return percent(share.run, share.total)


def _interval(row: Row) -> str:
    if not row.interval:
        return "exact" if row.tally.mutants else "-"
    return f"{math.floor(100 * row.interval.low)}-{math.ceil(100 * row.interval.high)}%"


def _state(row: Row) -> str:
    return "" if row.rate == "planned" else row.rate


_COVERAGE = (
    Column("tests", "Tests that pass on the unchanged code, out of all with the tag.", _tests),
    Column(
        "lines",
        "The share of its own lines that its own tests run.",
        lambda row: _coverage(row, row.lines),
    ),
    Column("branches", "The same for branches.", lambda row: _coverage(row, row.branches)),
)
_DECLARED = Column(
    "declared",
    "The share of its mutants whose owner comes from the map, a source tag or a patch's name.",
    _declared,
)
_PLAN = (
    Column("mutants", "The mutants that a run would try.", lambda row: str(row.tally.planned)),
    Column("state", "What else stands between it and a kill rate.", _state),
)
_KILLS = (
    Column(
        "killed",
        "Mutants (small faults put in on purpose) that a test noticed, out of all that were run.",
        lambda row: f"{row.tally.killed}/{row.tally.mutants}",
    ),
    Column(
        "by own",
        "Mutants killed by one of the requirement's own tests.",
        lambda row: "" if row.lines is None else str(row.tally.by_own),
    ),
)
_SAMPLE = (
    Column("not run", "Mutants that are still to run.", lambda row: str(row.pending)),
    Column("95% CI", "The 95% confidence interval for the kill rate of a whole run.", _interval),
)
_SKIPPED = Column(
    "skipped",
    "Mutants that were not run to the end, since that could do harm. No rate counts them.",
    lambda row: str(row.tally.skipped or ""),
)
_DOUBTS = Column(
    "doubts",
    "Contradictions and unconfirmed survivors, which the kill rate leaves out.",
    lambda row: str(len(row.contradictions) + row.tally.unconfirmed or ""),
)
_REVIEW = Column(
    "review",
    "The clauses of its text whose written faults the tests all catch, out of all its clauses. "
    "With none, only operators have tried it, and a high rate does not show that it is safe.",
    review_cell,
)
_RATE = Column(
    "kill rate",
    "Killed as a percentage, or as a count where there are few mutants. ~ marks an estimate, and "
    "a guess is a row with no code of its own, which is not measured. A row is unsettled while "
    "its survivors lack the whole-suite check.",
    lambda row: row.rate,
)


def columns_of(figures: Figures) -> list[Column]:
    """Choose the columns that say something. The last holds the kill rate, or why there is none."""
    result, total = figures.result, figures.total
    columns = list(_COVERAGE)
    if total.declared.run and not figures.rows_are_modules:
        columns.append(_DECLARED)
    if result.scope.plan:
        return [*columns, *_PLAN]
    columns += _KILLS
    if total.tally.skipped:
        columns.append(_SKIPPED)
    if result.contradictions or total.tally.unconfirmed:
        columns.append(_DOUBTS)
    if total.interval:
        columns += _SAMPLE
    if not result.stand_ins:
        columns.append(_REVIEW)
    return [*columns, _RATE]


def reading_order(rows: list[Row]) -> list[Row]:
    """Sort the weakest first, unless untested rows are so many that they would hide the rest."""
    ranked = weakest_first(rows)
    if sum(row.untested for row in rows) <= _FEW_UNTESTED:
        return ranked
    return findings_first(sorted(ranked, key=lambda row: row.untested))


def table_rows(
    figures: Figures, most: int | None, order: Callable[[list[Row]], list[Row]] = findings_first
) -> tuple[list[Row], str]:
    """Choose at most `most` requirements and a third as many groups, and say what is left out."""
    requirements, groups, parts = order(figures.requirements), figures.groups, []
    if most is not None and len(requirements) > most:
        with_news = [row for row in requirements if not _awaits_its_turn(row)] or requirements
        count = min(most, len(with_news))
        parts.append(f"{count} of {plural(len(requirements), figures.noun)}")
        # Requirements with no test are also listed as a gap, so they are the first left out.
        ranked = weakest_first(with_news)
        ranked.sort(key=lambda row: not (row.tests or row.contradictions or row.failed_clauses))
        kept = {row.id for row in ranked[:most]}
        requirements = [row for row in reading_order(requirements) if row.id in kept]
    if most is not None and len(groups) > most // 3:
        parts.append(f"{most // 3} of {len(groups):,} specs and parents")
        ranked = sorted(weakest_first(groups), key=lambda row: (row.kind != "spec", not row.tests))
        groups = ranked[: most // 3]
    rows = [*requirements, *groups, *figures.unowned, figures.total]
    if not parts:
        return rows, ""
    which = "largest" if figures.result.scope.plan else "weakest"
    return rows, f"{' and '.join(parts)}: the {which}, tested ones preferred"


def _awaits_its_turn(row: Row) -> bool:
    """Tell whether a sample has not reached this row, so that it has nothing to say yet."""
    has_news = row.tally.mutants or row.provisional or row.contradictions or row.failed_clauses
    return bool(row.pending and not has_news)


def caption(row: Row) -> str:
    """Write the line beside the ID: the text without boilerplate, or what a sum holds."""
    text = _BOILERPLATE.sub(_without_subject, one_line(row.text))
    if row.parts:
        count = len(row.parts)
        whole = f"with {plural(count, 'part')}" if row.requirement else f"sum of {count}"
        return f"({whole}) {text}".rstrip()
    return "(no single requirement)" if row.kind in ("parent", "spec") else text


def _without_subject(match: re.Match[str]) -> str:
    """Keep the letter after the boilerplate, as a capital if it now starts a further sentence."""
    follows_sentence = match.string[: match.start()].endswith(". ")
    return match["letter"].upper() if follows_sentence else match["letter"]
