"""The tasks as one document, for a person or an agent who edits the tests directly."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from importlib.resources import files
from pathlib import Path

from pytest_reqmut.core.model import Result
from pytest_reqmut.report.excerpts import Excerpts
from pytest_reqmut.report.figures import Figures, Row, verdict_of, weakest_first
from pytest_reqmut.report.findings import findings, headlines
from pytest_reqmut.report.gates import GateOutcome
from pytest_reqmut.report.instructions import instructions
from pytest_reqmut.report.markup import bullets, code, document, escape, fenced, note_list
from pytest_reqmut.report.next_step import rerun_command
from pytest_reqmut.report.reviews import has_review, review_caveat, review_lines
from pytest_reqmut.report.survivors import SurvivorGroup, fold
from pytest_reqmut.report.text import (
    contradiction_lines,
    describe_provenance,
    first_of,
    place,
    plural,
)

PER_SECTION = 10
MOST_SURVIVORS = 20
MOST_ITEMS = 20
_MISSING = {"threshold": "Threshold", "items": "List", "combination": "Combination"}
_SAID_PER_REQUIREMENT = ("untested", "pairs", "stand-ins")


def render(figures: Figures, outcomes: Sequence[GateOutcome], root: Path) -> str:
    return document(_blocks(figures, outcomes))


def survivors_shown(row: Row) -> tuple[list[SurvivorGroup], int]:
    """Choose the survivors for a row's task, in the order of the code, and count the others."""
    groups = fold(row.survivors())
    shown = sorted(groups[:MOST_SURVIVORS], key=lambda group: (group.first.path, group.first.line))
    return shown, sum(len(group.mutants) for group in groups[MOST_SURVIVORS:])


def never_together(result: Result) -> defaultdict[str, list[str]]:
    """Map each requirement to those that can apply with it and never do in a test."""
    apart = defaultdict(list)
    for pair in result.pairs:
        if not pair.tests:
            apart[pair.first].append(pair.second)
            apart[pair.second].append(pair.first)
    return apart


def _template(name: str) -> str:
    return (files("pytest_reqmut.report") / "templates" / name).read_text("utf-8").strip()


def _prose(name: str, kind: str) -> str:
    """Read a part of the brief, around the method of the task of this kind."""
    return _template(name).replace("{method}", instructions(kind, method_only=True))


def _blocks(figures: Figures, outcomes: Sequence[GateOutcome]) -> Iterator[str]:
    result, tally = figures.result, figures.total.tally
    apart = never_together(result)
    faulted = {name for outcome in outcomes for name in outcome.by_requirement}
    work = [
        row
        for row in weakest_first(figures.rows)
        if row.untested
        or row.contradictions
        or row.failed_clauses
        or row.survivors()
        or row.id in faulted
        or apart[row.id]
    ]

    yield "# Work order: strengthen the tests"
    yield escape(describe_provenance(result.provenance))
    yield from (f"**{escape(note.text)}**" for note in headlines(result))
    if tally.mutants:
        killed = f"{tally.killed:,} of {plural(tally.mutants, 'mutant')}"
        yield f"The tests kill {killed} ({figures.total.rate})."
    yield escape(review_caveat(figures))
    for outcome in outcomes:
        if not outcome.passed:
            yield f"**{escape(outcome.line)}**"
            yield bullets(map(escape, first_of(outcome.items, MOST_ITEMS)))
    nothing = "No survivor and no untested requirement is known."
    yield _prose("brief-method.md", "tests") if work else nothing
    if result.stand_ins:
        yield _prose("brief-tagging.md", "spec")
    if notes := [note for note in findings(figures) if note.kind not in _SAID_PER_REQUIREMENT]:
        yield "## Notes on this run"
        yield note_list(notes, MOST_ITEMS)

    excerpts = Excerpts(result.sources)
    sections = range(0, len(work), PER_SECTION)
    for number, start in enumerate(sections, 1):
        yield f"## Requirements, weakest first: part {number} of {len(sections)}"
        for row in work[start : start + PER_SECTION]:
            yield from _task(figures, row, apart[row.id], excerpts)

    yield _template("brief-patches.md")


def _task(figures: Figures, row: Row, apart: list[str], excerpts: Excerpts) -> Iterator[str]:
    survivors = row.survivors()
    shown, hidden = survivors_shown(row)
    yield f"### {escape(row.id)}"
    yield from _about(figures, row)

    missing = [
        f"{_MISSING[mutant.missing]}: {escape(mutant.hint)}"
        for mutant in survivors
        if mutant.missing in _MISSING and mutant.hint and verdict_of(mutant).status == "survived"
    ]
    if apart:
        others = escape(", ".join(first_of(apart, MOST_ITEMS)))
        missing.append(f"Combination: never tested together with {others}.")
    if missing:
        yield "Missing cases:"
        yield bullets(first_of(list(dict.fromkeys(missing)), MOST_ITEMS))

    if hidden:
        yield f"{len(survivors) - hidden} of {len(survivors):,} survivors (the re-check lists all):"
    elif shown:
        yield "Survivors:"
    for group in shown:
        yield from _survivor(group, excerpts)

    only = row.id if row.requirement else ",".join(group.first.id for group in shown)
    yield "Re-check:"
    yield fenced(rerun_command(figures.result, only, verbose=True), "sh")


def _about(figures: Figures, row: Row) -> Iterator[str]:
    requirement = row.requirement
    if row.text:
        yield f"> {escape(row.text, 5000)}"
    if has_review(row):
        yield bullets(map(escape, review_lines(row)))
    facts = []
    if requirement is None:
        facts.append("No single requirement owns this code, so any test may kill these mutants.")
    elif requirement.path:
        facts.append(f"Defined at {code(f'{requirement.path}:{requirement.line}')}.")
    if row.tally.mutants:
        facts.append(f"{row.tally.killed} of {plural(row.tally.mutants, 'mutant')} killed.")
    if row.untested:
        facts.append(f"**It has no valid test.** Write one, and tag it {code(f'# {row.id}')}.")
    if row.guess:
        facts.append("**Its code is a guess.** Declare it first: `reqmut task owners`.")
    yield " ".join(facts)
    for found in row.contradictions:
        head, *values = map(escape, contradiction_lines(found))
        yield f"**{head}**"
        yield bullets(values)
    if requirement and requirement.tests:
        states = ((test, figures.states.get(test, "not run")) for test in requirement.tests)
        tests = [code(test) + ("" if state == "valid" else f" ({state})") for test, state in states]
        yield "Tests:"
        yield bullets(first_of(tests, MOST_ITEMS))


def _survivor(group: SurvivorGroup, excerpts: Excerpts) -> Iterator[str]:
    mutant = group.first
    name = f"{code(place(mutant))} {escape(mutant.operator)} {code(mutant.id)}"
    yield ": ".join(filter(None, (name, escape(group.advice))))
    yield fenced(excerpts.as_text(mutant, 30), "diff")
