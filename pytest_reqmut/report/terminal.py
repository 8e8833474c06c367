"""The changes, the table, the survivors and the findings, as pytest's summary shows them."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import accumulate

from pytest_reqmut.core.model import Note
from pytest_reqmut.report.changes import sections
from pytest_reqmut.report.columns import table_rows
from pytest_reqmut.report.excerpts import Excerpts
from pytest_reqmut.report.figures import MISSED, Figures, Row
from pytest_reqmut.report.findings import COUNTED, INLINE, findings, headlines, scope_of
from pytest_reqmut.report.gates import Outcome
from pytest_reqmut.report.owned import code_of
from pytest_reqmut.report.screen import Screen
from pytest_reqmut.report.survivors import SurvivorGroup, worst_survivors
from pytest_reqmut.report.table import draw_rows
from pytest_reqmut.report.text import (
    contradiction_lines,
    describe_provenance,
    first_of,
    heading,
    one_line,
    plural,
)

MOST_ROWS = 30
MOST_SURVIVORS = 10
MOST_SURVIVORS_EACH = 3
MOST_DIFF_LINES = 8
MOST_ITEMS = 10
MOST_EXAMPLES = 3
_EFFECT_STYLES = {"review": "bold yellow", "worse": "bold red", "better": "bold green"}


def draw_summary(screen: Screen, figures: Figures, verbose: bool) -> None:
    result = figures.result
    for note in headlines(result, with_scope=False):
        screen.say(note.text, "bold yellow" if note.broken else "")
    _changes(screen, figures, verbose)
    if scope := scope_of(result):
        screen.say(scope)
    if figures.rows:
        _table(screen, figures, verbose)
    draw_contradictions(screen, figures)
    if verbose:
        _links(screen, figures)
    if verbose or not result.comparison:  # old survivors would drown the new ones
        _survivors(screen, figures, verbose)
    screen.gap()
    for note in findings(figures):
        _note(screen, note, verbose)
    if verbose and result.provenance:
        screen.say(describe_provenance(result.provenance), "dim")


def draw_gates(screen: Screen, outcomes: Sequence[Outcome], verbose: bool) -> None:
    for outcome in outcomes:
        screen.say(outcome.line, "green" if outcome.passed else "bold red")
        for item in first_of(outcome.items, None if verbose else 2 * MOST_ITEMS, " (-v)"):
            screen.say(item, indent=4)


def _changes(screen: Screen, figures: Figures, verbose: bool) -> None:
    """Entries for the reviewer are never cut: nothing else makes anybody look at them."""
    excerpts = Excerpts(figures.result.sources)
    room = 2 * MOST_SURVIVORS
    for section in sections(figures.result):
        screen.say(f"{section.title}:", _EFFECT_STYLES[section.effect])
        most = None if verbose or section.effect == "review" else MOST_ROWS
        for entry in section.entries[:most]:
            screen.say(entry.line, indent=2)
            for line in entry.change.details:
                screen.verbatim(f"      {one_line(line)}")  # some are meant to be pasted
            shown = entry.survivors if verbose else entry.survivors[: min(room, MOST_ITEMS)]
            room -= len(shown)
            for group in shown:
                draw_survivor(screen, group, excerpts, indent=4)
            if len(shown) < len(entry.survivors):
                screen.say(f"and {len(entry.survivors) - len(shown)} more (-v)", "dim", indent=4)
        if most and len(section.entries) > most:
            screen.say(f"and {len(section.entries) - most} more (-v)", "dim", indent=2)
        screen.gap()


def _table(screen: Screen, figures: Figures, verbose: bool) -> None:
    rows, left_out = table_rows(figures, None if verbose else MOST_ROWS)
    draw_rows(screen, figures, rows)
    if left_out:
        screen.say(f"{left_out}; -v shows all.", "dim")
    if figures.result.scope.plan:
        _owned_code(screen, figures, rows, verbose)


def _owned_code(screen: Screen, figures: Figures, rows: Sequence[Row], verbose: bool) -> None:
    screen.gap()
    screen.say("Owned code:" if verbose else "Owned code, inferred unless marked (-v):", "bold")
    for row in rows:
        code = code_of(figures, row)
        if code and verbose:
            screen.say(row.id, indent=2)
            for each in code:
                screen.say(each.in_full, indent=4)
        elif code and row.requirement:
            line = f"  {row.id}  {'; '.join(each.summary for each in code)}"
            screen.put(screen.cut(screen.clean(line), screen.width - 1))


def draw_contradictions(screen: Screen, figures: Figures, only: str | None = None) -> None:
    texts = {row.id: one_line(row.text) for row in figures.requirements}
    for found in figures.result.contradictions:
        if only in (None, found.requirement):
            screen.gap()
            screen.say(f"{found.requirement}  {texts.get(found.requirement, '')}", "bold", hang=4)
            for number, line in enumerate(contradiction_lines(found)):
                screen.say(one_line(line), "" if number else "bold red", indent=4)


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
    groups = worst_survivors(figures, *limits)
    excerpts = Excerpts(figures.result.sources)
    for group in groups:
        screen.gap()
        draw_survivor(screen, group, excerpts)
        if verbose and group.first.why:
            screen.say(f"Owner: {group.first.why}", "dim", indent=4)
        if verbose and (others := group.mutants[1:]):
            screen.say(f"Also: {' '.join(f'[{mutant.id}]' for mutant in others)}", "dim", indent=4)
    shown, count = sum(len(group.mutants) for group in groups), len(figures.with_status(*MISSED))
    if shown < count:
        screen.gap()
        part = f"{shown} of {plural(count, 'survivor')}"
        screen.say(f"{part}; -v shows all, and `reqmut show ID` explains one.", "dim")


def draw_survivor(
    screen: Screen, group: SurvivorGroup, excerpts: Excerpts, indent: int = 0
) -> None:
    owners = ", ".join(first_of(group.owners, 3))
    screen.say(f"{owners}  {heading(group.first)}", "bold", indent, hang=4)
    screen.diff(excerpts.change(group.first, MOST_DIFF_LINES), indent + 4)
    fits = len(group.advice) + indent + 4 <= screen.width
    for part in filter(None, [group.advice] if fits else group.advice_parts):
        screen.say(part, indent=indent + 4, hang=0)


def _note(screen: Screen, note: Note, verbose: bool) -> None:
    style = "bold red" if note.broken else ""
    if not note.items or (note.kind in COUNTED and not verbose):
        screen.say(note.text + (" (-v lists them)" if len(note.items) > 1 else ""), style)
    elif note.kind in INLINE:
        ends = accumulate(len(item) + 2 for item in note.items)
        room = 2 * screen.width - len(note.text) - 20
        most = None if verbose else max(sum(end <= room for end in ends), 1)
        screen.say(f"{note.text}: {', '.join(first_of(note.items, most, ' (-v)'))}", style)
    else:
        screen.say(note.text.rstrip(".:") + ":", style)
        most = None if verbose else MOST_ITEMS if note.broken else MOST_EXAMPLES
        for item in first_of(note.items, most, " (-v)"):
            if note.broken:  # paths and tracebacks, which are of no use once wrapped
                screen.verbatim(f"    {item}".rstrip())
            else:
                screen.say(one_line(item), indent=4)
