"""pytest's summary: one screen with the table, the best findings and the next step."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from pytest_reqmut.core.contradiction import Contradiction
from pytest_reqmut.core.model import Note
from pytest_reqmut.report.changes import sections
from pytest_reqmut.report.columns import table_rows
from pytest_reqmut.report.digest import digest, folded_notes, is_always_shown
from pytest_reqmut.report.excerpts import Excerpts
from pytest_reqmut.report.figures import MISSED, Figures, Row
from pytest_reqmut.report.findings import COUNTED, INLINE, findings, headlines, scope_of
from pytest_reqmut.report.gates import GateOutcome
from pytest_reqmut.report.next_step import next_step
from pytest_reqmut.report.owned import code_of
from pytest_reqmut.report.reviews import review_caveat
from pytest_reqmut.report.screen import Screen
from pytest_reqmut.report.survivors import SurvivorGroup, best_survivors, every_survivor
from pytest_reqmut.report.table import draw_rows
from pytest_reqmut.report.text import (
    contradiction_lines,
    describe_provenance,
    first_of,
    one_line,
    plural,
)

MOST_LINES = 48
"""With pytest's own header and last line, that makes a screen of 60."""
MOST_DIFF_LINES = 6
_LARGEST_SIZE = 15
_UNNAMED_SERVER = "tests need a server that is not named as disposable"
_EFFECT_STYLES = {"review": "bold yellow", "worse": "bold red", "better": "bold green"}


@dataclass(frozen=True)
class Room:
    """How many entries each list may have. None is no limit, as under -v."""

    rows: int | None = None
    survivors: int | None = None
    contradictions: int | None = None
    items: int | None = None
    """Of a gate, of a section of changes, and of a note that makes the run broken."""
    examples: int | None = None
    """Of any other note."""

    @classmethod
    def of_size(cls, size: int) -> Room:
        return cls(
            rows=2 * size,
            survivors=2 * size // 3,
            contradictions=max(size // 3, 1),
            items=2 * size,
            examples=min(size, 3),
        )


class Summary:
    """Draws a result for the terminal. `written` has a line for each report file."""

    def __init__(
        self,
        figures: Figures,
        outcomes: Sequence[GateOutcome],
        written: Sequence[Note],
        verbose: bool,
    ) -> None:
        self._figures, self._result = figures, figures.result
        self._outcomes, self._written, self._verbose = outcomes, written, verbose
        self._excerpts = Excerpts(figures.result.sources)
        self._notes = findings(figures)
        # What to add for an unnamed server is the next step, and is said only there.
        self._servers = {note.text for note in self._notes if note.kind == "servers"}
        failing = [mutant for outcome in outcomes for mutant in outcome.survivors]
        self._best = best_survivors(figures, failing)
        self._step = next_step(figures, outcomes, self._best)

    def draw(self, width: int, color: bool) -> Screen:
        """Unless it is verbose, shorten every list in step until the whole fits on one screen."""
        sizes = range(_LARGEST_SIZE, 0, -1)
        rooms = [Room()] if self._verbose else map(Room.of_size, sizes)
        for room in rooms:
            screen, ending = Screen(width, color), Screen(width, color)
            self._body(screen, room)
            self._ending(ending, room)
            if screen.height + ending.height <= MOST_LINES:
                break
        # Only a comparison may run longer: nothing else shows its entries to a reviewer.
        if not self._verbose and not self._result.comparison:
            screen.shorten(MOST_LINES - ending.height, "(more with -v)")
        screen.extend(ending)
        return screen

    def _body(self, screen: Screen, room: Room) -> None:
        result = self._result
        for note in headlines(result, with_scope=False):
            screen.say(note.text, "bold yellow" if note.broken else "")
        self._changes(screen, room)
        if self._verbose or not self._figures.change_only:
            if scope := scope_of(result):
                screen.say(scope)
            if self._figures.rows:
                self._table(screen, room)
        shown = result.contradictions[: room.contradictions]
        draw_contradictions(screen, self._figures, shown)
        if rest := len(result.contradictions) - len(shown):
            screen.say(f"and {plural(rest, 'more contradiction')} (-v)", "bold red")
        if self._verbose:
            self._links(screen)
            self._every_survivor(screen)
        elif not result.comparison:  # old survivors would drown the new ones
            self._best_survivors(screen, room)
        screen.gap()
        self._remarks(screen, room)

    def _ending(self, screen: Screen, room: Room) -> None:
        for note in self._written:
            screen.verbatim(note.text, "bold red" if note.broken else "")
        for outcome in self._outcomes:
            screen.say(outcome.line, "green" if outcome.passed else "bold red")
            if self._verbose or not outcome.repeats_changes:
                for item in first_of(outcome.items, room.items, " (-v)"):
                    screen.say(_UNNAMED_SERVER if item in self._servers else item, indent=4)
            if outcome.remark:
                screen.say(outcome.remark, "dim")
        if self._step:
            screen.say(f"Next: {self._step.text}:", "bold")
            screen.verbatim(f"    {self._step.command}", "bold")

    def _changes(self, screen: Screen, room: Room) -> None:
        """Draw what differs from the merge base. Entries for the reviewer are never cut."""
        survivors_left = None if room.items is None else max(room.items, 4)
        for section in sections(self._result):
            screen.say(f"{section.title}:", _EFFECT_STYLES[section.effect])
            entries = section.entries
            if room.items is not None and section.effect != "review":
                entries = entries[: max(room.items, 10)]
            for entry in entries:
                screen.say(entry.line, indent=2)
                for line in entry.change.details:
                    screen.verbatim(f"      {one_line(line)}")  # some are meant to be pasted
                shown = entry.survivors[:survivors_left]
                for group in shown:
                    draw_survivor(screen, group, self._excerpts, indent=4)
                if survivors_left is not None:
                    survivors_left -= len(shown)
                if rest := len(entry.survivors) - len(shown):
                    screen.say(f"and {rest} more (-v)", "dim", indent=4)
            if rest := len(section.entries) - len(entries):
                screen.say(f"and {rest} more (-v)", "dim", indent=2)
            screen.gap()

    def _table(self, screen: Screen, room: Room) -> None:
        rows, left_out = table_rows(self._figures, room.rows)
        draw_rows(screen, self._figures, rows)
        if left_out:
            screen.say(f"{left_out}; -v shows all.", "dim")
        if caveat := review_caveat(self._figures):
            screen.say(caveat)
        if self._result.scope.plan and not self._figures.rows_are_modules:
            self._owned_code(screen, rows)
        elif self._has_only_inferred_owners():
            screen.say("Each row's code is inferred, and may be wrong. `reqmut map` declares it.")

    def _has_only_inferred_owners(self) -> bool:
        """Tell whether owners were inferred, and no `declared` column shows that."""
        kinds = {mutant.owner_kind for mutant in self._result.mutants}
        return "inferred" in kinds and "declared" not in kinds and not self._result.stand_ins

    def _owned_code(self, screen: Screen, rows: Sequence[Row]) -> None:
        screen.gap()
        title = "Owned code:" if self._verbose else "Owned code, inferred unless marked (-v):"
        screen.say(title, "bold")
        for row in rows:
            code = code_of(self._figures, row)
            if code and self._verbose:
                screen.say(row.id, indent=2)
                for each in code:
                    screen.say(each.in_full, indent=4)
            elif code and row.requirement:
                line = f"  {row.id}  {'; '.join(each.summary for each in code)}"
                screen.put(screen.cut(screen.clean(line), screen.width - 1))

    def _links(self, screen: Screen) -> None:
        if self._result.stand_ins:
            return
        for row in self._figures.requirements:
            if row.tests:
                screen.gap()
                screen.say(f"{row.id}  {one_line(row.text)}", "bold", hang=4)
                draw_links(screen, self._figures, row)

    def _best_survivors(self, screen: Screen, room: Room) -> None:
        groups = self._best[: room.survivors]
        for group in groups:
            screen.gap()
            draw_survivor(screen, group, self._excerpts)
        shown = sum(len(group.mutants) for group in groups if not group.provisional)
        count = len(self._figures.with_status(*MISSED))
        if shown < count:
            screen.gap()
            part = f"{shown} of {plural(count, 'survivor')}"
            screen.say(f"{part}; -v shows all, and `reqmut show ID` explains one.", "dim")

    def _every_survivor(self, screen: Screen) -> None:
        for group in every_survivor(self._figures):
            screen.gap()
            draw_survivor(screen, group, self._excerpts)
            if group.first.why:
                screen.say(f"Owner: {group.first.why}", "dim", indent=4)
            if others := [f"[{mutant.id}]" for mutant in group.mutants[1:]]:
                screen.say(f"Also: {' '.join(others)}", "dim", indent=4)

    def _remarks(self, screen: Screen, room: Room) -> None:
        if self._verbose:
            for note in self._notes:
                _draw_note(screen, note, room)
            if self._result.provenance:
                screen.say(describe_provenance(self._result.provenance), "dim")
            return
        for note in self._notes:
            if note.kind == "skipped-mutants" and self._servers:
                screen.say(f"{note.text} (-v)")
            elif is_always_shown(note) and not note.broken:
                _draw_note(screen, note, room)
        if folded := folded_notes(self._notes):
            screen.say(digest(folded, screen.width))
        for note in self._notes:
            if note.broken and note.text not in self._servers:
                _draw_note(screen, note, room)


def draw_contradictions(screen: Screen, figures: Figures, found: Sequence[Contradiction]) -> None:
    texts = {row.id: one_line(row.text) for row in figures.requirements}
    for each in found:
        screen.gap()
        screen.say(f"{each.requirement}  {texts.get(each.requirement, '')}", "bold", hang=4)
        first, *facts = contradiction_lines(each)
        screen.say(one_line(first), "bold red", indent=4)
        for fact in facts:
            screen.say(one_line(fact), indent=4)


def draw_links(screen: Screen, figures: Figures, row: Row) -> None:
    """List a requirement's tests, each with the form and place of its tag."""
    for link in row.requirement.links if row.requirement else ():
        state = figures.states.get(link.test, "not run")
        remark = "" if state == "valid" else f"; {state}"
        screen.say(f"{link.test}  ({link.form}, {link.path}:{link.line}{remark})", indent=4)


def draw_survivor(
    screen: Screen, group: SurvivorGroup, excerpts: Excerpts, indent: int = 0
) -> None:
    heading = group.heading
    if group.owners != (group.first.path,):  # a module's row would only repeat the path
        heading = f"{', '.join(first_of(group.owners, 3))}  {heading}"
    screen.say(heading, "bold", indent, hang=4)
    screen.diff(excerpts.change(group.first, MOST_DIFF_LINES), indent + 4)
    fits = len(group.advice) + indent + 4 <= screen.width
    for part in [group.advice] if fits else group.advice_parts:
        screen.say(part, indent=indent + 4, hang=0)


def _draw_note(screen: Screen, note: Note, room: Room) -> None:
    style = "bold red" if note.broken else ""
    is_brief = room.examples is not None
    if not note.items:
        screen.say(note.text, style)
    elif is_brief and note.kind in COUNTED and not note.broken:
        screen.say(f"{note.text} (-v)", style)
    elif note.kind in INLINE:
        screen.say(_inline(note, screen.width if is_brief else None), style)
    else:
        screen.say(note.text.rstrip(".:") + ":", style)
        for item in first_of(note.items, room.items if note.broken else room.examples, " (-v)"):
            if note.broken:  # paths and tracebacks, which are of no use once wrapped
                screen.verbatim(f"    {item}".rstrip())
            else:
                screen.say(one_line(item), indent=4)


def _inline(note: Note, width: int | None) -> str:
    """Put a note's items after its text: all of them, or as many as fit in the width."""
    whole = f"{note.text}: {', '.join(note.items)}"
    if width is None or len(whole) <= width:
        return whole
    line = ""
    for count in range(1, len(note.items) + 1):
        longer = f"{note.text}: {', '.join(first_of(note.items, count, ' (-v)'))}"
        if line and len(longer) > width:
            break
        line = longer
    return line
