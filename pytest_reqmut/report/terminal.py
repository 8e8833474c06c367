"""The table, the survivors and the findings, as pytest's summary shows them."""

from __future__ import annotations

import io
from collections import Counter
from collections.abc import Sequence

from rich.cells import cell_len
from rich.console import Console
from rich.table import Table
from rich.text import Text

from pytest_reqmut.core.model import Mutant, Note
from pytest_reqmut.report.excerpts import Excerpts
from pytest_reqmut.report.figures import (
    COLUMNS,
    Figures,
    Row,
    owners_of,
)
from pytest_reqmut.report.findings import COUNTED, INLINE, findings, headlines
from pytest_reqmut.report.gates import Outcome
from pytest_reqmut.report.screen import Screen
from pytest_reqmut.report.text import advice, advice_parts, first_of, heading, one_line, plural

MOST_ROWS = 30
MOST_SURVIVORS = 10
MOST_SURVIVORS_EACH = 3
MOST_DIFF_LINES = 8
MOST_ITEMS = 10
_GAP = 2
_GRADE_STYLES = {"low": "red", "middling": "yellow", "high": "green", "none": "dim"}


def draw_summary(screen: Screen, figures: Figures, verbose: bool) -> None:
    for note in headlines(figures.result):
        screen.say(note.text, "bold yellow" if note.broken else "")
    if figures.rows:
        _table(screen, figures, verbose)
    if verbose:
        _links(screen, figures)
    _survivors(screen, figures, verbose)
    screen.gap()
    for note in findings(figures):
        _note(screen, note, verbose)


def draw_gates(screen: Screen, outcomes: Sequence[Outcome], verbose: bool) -> None:
    for outcome in outcomes:
        screen.say(outcome.line, "green" if outcome.passed else "bold red")
        for item in first_of(outcome.items, None if verbose else 2 * MOST_ITEMS, " (-v)"):
            screen.say(item, indent=4)


def _table(screen: Screen, figures: Figures, verbose: bool) -> None:
    shown = figures.requirements
    if len(shown) > MOST_ROWS and not verbose:
        shown = figures.weakest(MOST_ROWS)
    draw_rows(screen, [*shown, *figures.unowned, figures.total])
    if len(shown) < len(figures.requirements):
        part = f"{len(shown)} of {len(figures.requirements):,} requirements"
        screen.say(f"{part}: the weakest, tested ones preferred; -v shows all.", "dim")


def draw_rows(screen: Screen, rows: Sequence[Row]) -> None:
    cells = [row.cells for row in rows]
    widths = [max(map(len, column)) for column in zip(COLUMNS, *cells, strict=True)]
    room = max(screen.width - sum(widths) - _GAP * len(widths), len("requirement"))
    labels = _labels(screen, rows, room)

    table = Table(box=None, padding=(0, 0, 0, _GAP), pad_edge=False)
    table.add_column("requirement", no_wrap=True)
    for name in COLUMNS:
        table.add_column(name, justify="right", no_wrap=True)
    for label, figures in zip(labels, cells, strict=True):
        table.add_row(Text(label), *map(Text, figures))
    output = io.StringIO()
    full_width = room + sum(widths) + _GAP * (len(widths) + 1)
    console = Console(
        file=output, width=full_width, height=25, color_system=None, force_jupyter=False
    )
    console.print(table)

    header, *lines = output.getvalue().splitlines()
    screen.put(header, "bold")
    for row, label, line in zip(rows, labels, lines, strict=True):
        if not label:
            screen.say(row.id)
        start, rate = line.rstrip().removesuffix(row.rate), row.rate
        screen.put(start + screen.paint(rate, _GRADE_STYLES[row.grade]))


def _labels(screen: Screen, rows: Sequence[Row], room: int) -> list[str]:
    """An ID and the start of its text. Empty where shortening would make two IDs look alike."""
    names = [_short_id(screen, row.id, room) for row in rows]
    uses = Counter(names)
    described = [cell_len(name) for name, row in zip(names, rows, strict=True) if row.text]
    column = min(max(described, default=0), room // 2)
    labels = []
    for name, row in zip(names, rows, strict=True):
        padded = name + " " * (max(column - cell_len(name), 0) + _GAP)
        if uses[name] > 1:
            labels.append("")
        elif row.text and room - cell_len(padded) >= 8:
            labels.append(screen.cut(padded + screen.clean(one_line(row.text)), room))
        else:
            labels.append(name)
    return labels


def _short_id(screen: Screen, name: str, room: int) -> str:
    if cell_len(screen.clean(name)) > room:
        name = name.rpartition("/")[2] or name
    return screen.cut_middle(screen.clean(name), room)


def _links(screen: Screen, figures: Figures) -> None:
    if not figures.result.stand_ins:
        for row in figures.requirements:
            if row.tests:
                screen.gap()
                screen.say(f"{row.id}  {one_line(row.text)}", "bold", hang=4)
                draw_links(screen, figures, row)


def draw_links(screen: Screen, figures: Figures, row: Row) -> None:
    for link in row.requirement.links if row.requirement else ():
        state = figures.states.get(link.test, "not run")
        remark = "" if state == "valid" else f"; {state}"
        screen.say(f"{link.test}  ({link.form}, {link.path}:{link.line}{remark})", indent=4)


def _survivors(screen: Screen, figures: Figures, verbose: bool) -> None:
    limits = (None, None) if verbose else (MOST_SURVIVORS, MOST_SURVIVORS_EACH)
    survivors = figures.worst_survivors(*limits)
    excerpts = Excerpts(figures.result.sources)
    for mutant in survivors:
        screen.gap()
        draw_survivor(screen, mutant, excerpts)
        if verbose and mutant.why:
            screen.say(f"Owner: {mutant.why}", "dim", indent=4)
    count = figures.total.tally.mutants - figures.total.tally.killed
    if len(survivors) < count:
        screen.gap()
        shown = f"{len(survivors)} of {plural(count, 'survivor')}"
        screen.say(f"{shown}; -v shows all, and `reqmut show ID` explains one.", "dim")


def draw_survivor(screen: Screen, mutant: Mutant, excerpts: Excerpts) -> None:
    owners = ", ".join(first_of(owners_of(mutant), 3))
    screen.say(f"{owners}  {heading(mutant)}", "bold", hang=4)
    screen.diff(excerpts.change(mutant, MOST_DIFF_LINES))
    text = advice(mutant)
    for part in filter(None, advice_parts(mutant) if len(text) + 4 > screen.width else [text]):
        screen.say(part, indent=4, hang=0)


def _note(screen: Screen, note: Note, verbose: bool) -> None:
    style = "bold red" if note.broken else ""
    most = None if verbose else MOST_ITEMS
    if not note.items or (note.kind in COUNTED and not verbose):
        screen.say(note.text + (" (-v lists them)" if len(note.items) > 1 else ""), style)
    elif note.kind in INLINE:
        screen.say(f"{note.text}: {', '.join(first_of(note.items, most, ' (-v)'))}", style)
    else:
        screen.say(note.text.rstrip(".:") + ":", style)
        for item in first_of(note.items, most, " (-v)"):
            screen.say(one_line(item), indent=4)
