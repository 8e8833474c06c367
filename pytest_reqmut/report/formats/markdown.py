"""A summary for a pull request comment or a CI step summary."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from textwrap import indent

from pytest_reqmut.report.changes import sections
from pytest_reqmut.report.columns import caption, columns_of, reading_order, table_rows
from pytest_reqmut.report.excerpts import Excerpts
from pytest_reqmut.report.figures import MISSED, Figures, Row
from pytest_reqmut.report.findings import findings, headlines, scope_of
from pytest_reqmut.report.gates import GateOutcome
from pytest_reqmut.report.markup import bullets, document, escape, fenced, note_list
from pytest_reqmut.report.owned import code_of
from pytest_reqmut.report.reviews import review_caveat, review_summary
from pytest_reqmut.report.survivors import SurvivorGroup, best_survivors
from pytest_reqmut.report.text import (
    clip,
    contradiction_lines,
    describe_provenance,
    first_of,
    plural,
)

# GitHub refuses a comment over 65,536 characters, and drops a step summary over 1 MiB.
MOST_BYTES = 65_000
MOST_ROWS = 128


def render(figures: Figures, outcomes: Sequence[GateOutcome], root: Path) -> str:
    most = MOST_ROWS
    while len((text := document(_blocks(figures, outcomes, most))).encode()) > MOST_BYTES and most:
        most //= 2
    return text


def _blocks(figures: Figures, outcomes: Sequence[GateOutcome], most: int) -> Iterator[str]:
    """Write the blocks of a summary with `most` table rows. Every other list shrinks with it."""
    result, total = figures.result, figures.total
    excerpts = Excerpts(result.sources)
    yield "## Requirement mutation testing"
    yield from (f"**{escape(note.text)}**" for note in headlines(result, with_scope=False))
    for outcome in outcomes:
        yield escape(outcome.line) if outcome.passed else f"**{escape(outcome.line)}**"
        if not outcome.repeats_changes:
            yield bullets(map(escape, first_of(outcome.items, most // 8)))
        yield escape(outcome.remark)
    yield from _changes(figures, excerpts, most)
    if scope := scope_of(result):
        yield f"**{escape(scope)}**"
    if total.tally.mutants and not (result.comparison and result.scope.diff):
        killed = f"{total.tally.killed:,} of {plural(total.tally.mutants, 'mutant')} killed"
        yield f"Kill rate **{escape(total.rate)}**: {killed}."
    if figures.rows and not figures.change_only:
        rows, left_out = table_rows(figures, most, reading_order)
        yield _table(figures, rows)
        if left_out:
            yield f"{left_out}."
        yield escape(review_caveat(figures))
        if result.scope.plan:
            yield "Owned code is inferred unless marked."
    yield from _contradictions(figures, most // 4)
    notes = findings(figures)
    yield note_list(notes[max(len(notes) - most // 4, 0) :], most // 12)  # trouble stands last

    if not result.comparison and (groups := best_survivors(figures)[: most // 8]):
        shown = sum(len(group.mutants) for group in groups if not group.provisional)
        everyone = plural(len(figures.with_status(*MISSED)), "survivor")
        yield f"<details><summary>{shown} of {everyone}</summary>"
        for group in groups:
            yield from _survivor(group, excerpts)
        yield "</details>"
    yield escape(describe_provenance(result.provenance), 5000)


def _changes(figures: Figures, excerpts: Excerpts, most: int) -> Iterator[str]:
    room = most // 4
    for section in sections(figures.result):
        yield f"### {escape(section.title)}"
        for entry in section.entries[:most]:
            details = bullets(map(escape, first_of(entry.change.details, most // 8)), "  ")
            yield f"- {escape(entry.line)}\n{details}".rstrip()
            shown = entry.survivors[:room]
            room -= len(shown)
            for group in shown:
                yield indent(document(_survivor(group, excerpts)), "  ").rstrip()
            if rest := len(entry.survivors) - len(shown):
                yield f"  And {plural(rest, 'more survivor')}."
        if len(section.entries) > most:
            yield f"And {len(section.entries) - most:,} more."


def _contradictions(figures: Figures, most: int) -> Iterator[str]:
    texts = {row.id: row.text for row in figures.requirements}
    found = figures.result.contradictions
    for each in found[:most]:
        yield f"**{escape(each.requirement)}** {escape(texts.get(each.requirement, ''))}"
        yield bullets(map(escape, contradiction_lines(each)))
    if len(found) > most:
        yield f"And {plural(len(found) - most, 'more contradiction')}."


def _survivor(group: SurvivorGroup, excerpts: Excerpts) -> Iterator[str]:
    yield f"**{escape('+'.join(group.owners))}** {escape(group.heading)}"
    lines = excerpts.as_text(group.first, 12).split("\n")
    yield fenced("\n".join(clip(line, 200) for line in lines), "diff")
    yield escape(group.advice)


def _table(figures: Figures, rows: Sequence[Row]) -> str:
    columns = columns_of(figures)
    lines = [[figures.noun, *(each.name for each in columns)], [":--", *["--:"] * len(columns)]]
    for row in rows:
        name = f"**{escape(row.id)}** {escape(caption(row), 80)}".strip()
        if figures.result.scope.plan and (code := code_of(figures, row)):
            name += f"<br>{escape('; '.join(first_of([each.summary for each in code], 2)))}"
        for line in review_summary(row, most=2):
            name += f"<br>{escape(line, 160)}"
        lines.append([name, *(each.cell(row).replace("~", "\\~") for each in columns)])
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)
