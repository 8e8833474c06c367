"""All that is known about one mutant or requirement, for `reqmut show`."""

from __future__ import annotations

import difflib

import pytest

from pytest_reqmut.core.model import Mutant, Result
from pytest_reqmut.report.excerpts import Excerpts, bare_lines
from pytest_reqmut.report.figures import Figures, Row, is_guess, is_unconfirmed, verdict_of
from pytest_reqmut.report.findings import headlines
from pytest_reqmut.report.owned import code_of
from pytest_reqmut.report.reviews import clause_of, review_lines
from pytest_reqmut.report.screen import Screen
from pytest_reqmut.report.stored import full_diff
from pytest_reqmut.report.survivors import PROVISIONAL, fold, provisional_survivors
from pytest_reqmut.report.table import draw_rows
from pytest_reqmut.report.terminal import draw_contradictions, draw_links, draw_survivor
from pytest_reqmut.report.text import (
    UNCONFIRMED,
    first_of,
    heading,
    one_line,
    outcome_of,
    paragraphs,
)


def draw_details(screen: Screen, result: Result, name: str) -> None:
    """Draw the mutant or the row that has this name."""
    figures = Figures(result)
    found = _find(figures, name)
    if isinstance(found, Row):
        _requirement(screen, figures, found)
    else:
        _mutant(screen, figures, found)


def _find(figures: Figures, name: str) -> Row | Mutant:
    """Find an ID as the table prints it, in any letter case, or the start of a mutant's ID."""
    wanted = name.strip().removeprefix("[").removesuffix("]").casefold()
    result = figures.result
    mutants = (*result.mutants, *result.variants, *result.provisional)
    attempts: tuple[list[Row] | list[Mutant], ...] = (
        [row for row in figures.rows if row.id == name],
        [row for row in figures.rows if row.id.casefold() == wanted],
        [m for m in mutants if wanted in (m.id, m.name.casefold())],
        [row for row in figures.rows if row.id.casefold().endswith((f":{wanted}", f"/{wanted}"))],
        [m for m in mutants if m.id.startswith(wanted)],
    )
    for matches in attempts if wanted else ():
        if len(matches) == 1:
            return matches[0]
        if matches:
            choices = ", ".join(first_of([match.id for match in matches], 8))
            raise pytest.UsageError(f"{name} could be any of {choices}")
    known = {each.id.casefold(): each.id for each in figures.rows}
    known.update((mutant.id, mutant.id) for mutant in mutants)
    close = difflib.get_close_matches(wanted, known, n=1)
    tip = f"; did you mean {known[close[0]]}?" if close else ""
    raise pytest.UsageError(f"that run has no mutant or requirement {name}{tip}")


def _mutant(screen: Screen, figures: Figures, mutant: Mutant) -> None:
    result = figures.result
    is_provisional = mutant in result.provisional
    screen.say(heading(mutant, "provisional" if is_provisional else ""), "bold")
    screen.gap()
    styles = {"-": "red", "+": "green", "@": "cyan"}
    diff = full_diff(mutant, result)
    if "\nGIT binary patch\n" in diff:
        diff = Excerpts(result.sources).as_text(mutant)
    for line in bare_lines(diff):
        screen.verbatim(line, styles.get(line[:1], ""))
    screen.gap()
    _owners(screen, figures, mutant)
    _verdict(screen, result, mutant)


def _owners(screen: Screen, figures: Figures, mutant: Mutant) -> None:
    if mutant in figures.result.variants:
        screen.say("A correct program: the tests should accept it.")
    elif not mutant.requirements and mutant.rollup:
        screen.say(f"Owner: no single requirement; it counts in {mutant.rollup}")
    elif not mutant.requirements:
        kind = "no requirement reaches this code" if mutant.untraced else "shared code"
        screen.say(f"Owner: none ({kind})")
    for row in figures.requirements:
        if row.id in mutant.requirements:
            screen.say(f"Owner: {row.id}  {one_line(row.text)}")
            if clause := clause_of(mutant, row):
                screen.say(f'It breaks the clause "{one_line(clause.text)}".')
    if mutant.why:
        screen.say(f"Why: {mutant.why}")
    if is_guess(mutant):
        screen.say("The owner is a guess: nothing sets this code apart as its own.")
    elif mutant.owner_kind != "none":
        screen.say(f"The owner is {mutant.owner_kind}.")


def _verdict(screen: Screen, result: Result, mutant: Mutant) -> None:
    verdict = verdict_of(mutant)
    screen.say(f"Verdict: {outcome_of(mutant)}")
    if mutant in result.provisional:
        screen.say(PROVISIONAL)
    for test in verdict.killed_by:
        screen.say(test, indent=4)
    if verdict.status == "survived" and mutant.hint:
        screen.say(mutant.hint)
    if is_unconfirmed(mutant):
        screen.say(UNCONFIRMED)
    if mutant.same_cure_as:
        screen.say(f"Same cure as: {mutant.same_cure_as}")
    if verdict.nearest:
        screen.say(f"Nearest test: {verdict.nearest}")
    if made := result.suggestions:
        if mutant.id in made.killed:
            screen.say(f"A suggested test in {made.path} kills it.")
        elif mutant.id in made.left:
            screen.say(f"No test suggested: {made.left[mutant.id]}")


def _requirement(screen: Screen, figures: Figures, row: Row) -> None:
    result = figures.result
    first, *rest = paragraphs(row.text).split("\n")
    screen.say(f"{row.id}  {first}", "bold", hang=4)
    for line in rest:
        screen.say(line, indent=4 + min(len(line) - len(line.lstrip()), 12))
    if row.requirement and row.requirement.path:
        screen.say(f"Defined at {row.requirement.path}:{row.requirement.line}")
    for line in review_lines(row):
        screen.say(line, indent=2)
    for note in headlines(result):
        screen.say(note.text)
    screen.gap()
    parts = [each for each in figures.requirements if each.id in row.parts]
    draw_rows(screen, figures, [row, *parts], with_clauses=False)
    draw_contradictions(screen, figures, row.contradictions)
    if code := code_of(figures, row):
        screen.gap()
        screen.say("Code:")
        for each in code:
            screen.say(each.in_full, indent=4)
    if row.requirement and row.requirement.links:
        screen.gap()
        screen.say("Tests:")
        draw_links(screen, figures, row)
    apart = [
        pair.second if pair.first == row.id else pair.first
        for pair in figures.pairs
        if row.id in (pair.first, pair.second) and not pair.tests
    ]
    if apart:
        screen.gap()
        screen.say(f"Never tested together with {', '.join(apart)}")
    excerpts = Excerpts(result.sources)
    waiting = [each for each in provisional_survivors(figures) if row.id in each.owners]
    for group in fold(row.survivors()) + waiting:
        screen.gap()
        draw_survivor(screen, group, excerpts)
    for mutant in row.own_mutants:
        if verdict_of(mutant).status in ("error", "skipped", "ignored"):
            screen.gap()
            screen.say(f"{heading(mutant)}  {verdict_of(mutant).reason}", hang=4)
