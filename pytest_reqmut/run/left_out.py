"""Counts what a run leaves out: code that is not mutated, and tests that were not selected."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace

from pytest_reqmut.core.model import Mutant, Note, Result
from pytest_reqmut.mutate.analysis import Analysis
from pytest_reqmut.observe.suite import Suite


def left_out_notes(files: Mapping[str, str], analyses: Mapping[str, Analysis]) -> Iterator[Note]:
    """Count in one line the files, table rows and mutants that are not mutated or run."""
    counts = []
    if files:
        reasons = Counter(files.values()).most_common()
        listed = ", ".join(f"{count} {reason}" for reason, count in reasons)
        counts.append(f"{_count(len(files), 'file')} ({listed})")
    tables = {path: each.spare_rows for path, each in analyses.items() if each.spare_rows}
    if tables:
        counts.append(f"{_count(sum(tables.values()), 'row')} of data tables")
    if noise := sum(each.noise_count for each in analyses.values()):
        counts.append(f"{_count(noise, 'mutant')} as noise")
    items = [f"{path} ({reason})" for path, reason in sorted(files.items())]
    items += (f"{path} ({_count(rows, 'row')} of a table)" for path, rows in tables.items())
    if files:
        items.append("--reqmut-source=FILE mutates a file, whatever it looks like.")
    if counts:
        yield Note("left-out", f"Left out: {'; '.join(counts)}.", tuple(items))


def selection_note(selected: int, unselected: int, dropped: int = 0) -> Note:
    """Say that only a part of the suite ran, and how many mutants were dropped for that."""
    text = (
        f"Only part of the suite was selected ({_count(selected, 'test')}); "
        f"the other {unselected:,} may kill what survives here"
    )
    if dropped:
        text += f", and {_count(dropped, 'mutant')} that no selected test reaches did not run"
    return Note("selection", f"{text}.")


def without_unreached(result: Result, suite: Suite) -> Result:
    """Drop the mutants that no selected test reaches, since the other tests may well do so."""

    def is_reached(mutant: Mutant) -> bool:
        if mutant.name or not mutant.reach or mutant.path in suite.readers:
            return True
        if suite.running(mutant.path, mutant.reach):
            return True
        if any(suite.running(path, [line]) for path, line in mutant.readers):
            return True
        runs_at_import = not suite.at_import.get(mutant.path, frozenset()).isdisjoint(mutant.reach)
        return runs_at_import and not mutant.readers and mutant.path in suite.by_file

    kept = tuple(filter(is_reached, result.mutants))
    requirements = result.requirements
    if result.stand_ins:  # such a row is shown only for the sake of its mutants
        rows = {row for mutant in kept for row in mutant.requirements}
        requirements = tuple(each for each in requirements if each.id in rows)
    note = selection_note(len(result.tests), result.unselected, len(result.mutants) - len(kept))
    return replace(
        result,
        requirements=requirements,
        mutants=kept,
        notes=tuple(note if each.kind == note.kind else each for each in result.notes),
        scope=replace(result.scope, planned=len(kept)),
    )


def _count(number: int, noun: str) -> str:
    return f"1 {noun}" if number == 1 else f"{number:,} {noun}s"
