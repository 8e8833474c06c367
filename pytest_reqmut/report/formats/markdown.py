"""A summary for a pull request comment or a CI step summary."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from pytest_reqmut.report.excerpts import Excerpts
from pytest_reqmut.report.figures import COLUMNS, Figures, Row, owners_of
from pytest_reqmut.report.findings import findings, headlines
from pytest_reqmut.report.gates import Outcome
from pytest_reqmut.report.markup import bullets, document, escape, fenced, note_list
from pytest_reqmut.report.text import advice, clip, first_of, heading, plural

# GitHub refuses a comment over 65,536 characters, and drops a step summary over 1 MiB.
MOST_BYTES = 65_000
MOST_ROWS = 128


def render(figures: Figures, outcomes: Sequence[Outcome], root: Path) -> str:
    most = MOST_ROWS
    while len((text := document(_blocks(figures, outcomes, most))).encode()) > MOST_BYTES and most:
        most //= 2
    return text


def _blocks(figures: Figures, outcomes: Sequence[Outcome], most: int) -> Iterator[str]:
    """`most` is the number of table rows, and every other list shrinks with it."""
    total = figures.total
    yield "## Requirement mutation testing"
    yield from (f"**{escape(note.text)}**" for note in headlines(figures.result))
    if total.tally.mutants:
        killed = f"{total.tally.killed:,} of {plural(total.tally.mutants, 'mutant')} killed"
        yield f"Kill rate **{total.rate}**: {killed}."
    for outcome in outcomes:
        yield escape(outcome.line) if outcome.passed else f"**{escape(outcome.line)}**"
        yield bullets(map(escape, first_of(outcome.items, most // 8)))
    if figures.rows:
        yield _table([*figures.weakest(most), *figures.unowned, total])
        if (count := len(figures.requirements)) > most:
            yield f"{most} of {count:,} requirements: the weakest, tested ones preferred."
    yield note_list(findings(figures)[::-1][: most // 4][::-1], most // 12)

    if survivors := figures.worst_survivors(most // 8):
        excerpts = Excerpts(figures.result.sources)
        everyone = plural(total.tally.mutants - total.tally.killed, "survivor")
        yield f"<details><summary>{len(survivors)} of {everyone}</summary>"
        for mutant in survivors:
            yield f"**{escape('+'.join(owners_of(mutant)))}** {escape(heading(mutant))}"
            lines = excerpts.as_text(mutant, 12).split("\n")
            yield fenced("\n".join(clip(line, 200) for line in lines), "diff")
            yield escape(advice(mutant))
        yield "</details>"


def _table(rows: Sequence[Row]) -> str:
    lines = [("requirement", *COLUMNS), (":--", *["--:"] * len(COLUMNS))]
    lines += [(f"**{escape(row.id)}** {escape(row.text, 80)}".strip(), *row.cells) for row in rows]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)
