"""The material of the tasks that ask for survivors to be killed: `tests` and `inputs`."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from pytest_reqmut.agents.answers import MAX_REQUIREMENTS
from pytest_reqmut.agents.tasks.common import (
    MOST_NEXT,
    entry,
    in_order,
    names_of_tests,
    show_tests,
)
from pytest_reqmut.agents.tasks.material import Material
from pytest_reqmut.agents.tasks.relevance import relevance
from pytest_reqmut.agents.workspace import TaskWorkspace
from pytest_reqmut.core.model import Mutant, Requirement
from pytest_reqmut.core.request import Request
from pytest_reqmut.report.excerpts import Excerpts
from pytest_reqmut.report.figures import Figures, Row, Tally, verdict_of, weakest_first
from pytest_reqmut.report.formats.brief import never_together
from pytest_reqmut.report.survivors import SurvivorGroup, fold
from pytest_reqmut.report.text import clip, first_of, plural

_AT_ONCE = 3
"""Requirements that are measured together: about as many as fill a task."""
_ENOUGH = 0.4
"""The share of its room below which a task takes no further requirement."""


def survivors_task(space: TaskWorkspace, material: Material, request: Request) -> dict[str, Any]:
    """Make a task about the survivors of some rows.

    It takes the rows named, or else the weakest that have work left, until it is full.
    """
    waiting = list({each.id: each for each in map(space.row, request.ids)}.values())
    waiting = waiting or _weakest_first(space, request.order)
    entries: list[dict[str, Any]] = []
    room = material.left
    while waiting and len(entries) < MAX_REQUIREMENTS:
        if entries and material.left < _ENOUGH * room:
            break
        if waiting[0].id not in space.explained:
            _measure(space, [each.id for each in waiting[:_AT_ONCE]])
        requirement = waiting.pop(0)
        row = _row(space, requirement)
        if request.ids or row.survivors() or (row.untested and row.mutants):
            entries.append(_describe(space, material, requirement, row))
    for folder in dict.fromkeys(each["test_folder"] for each in entries):
        material.add_fixtures(folder)
    material.add_templates()
    return {"requirements": entries, "next": first_of([each.id for each in waiting], MOST_NEXT)}


def _weakest_first(space: TaskWorkspace, order: Sequence[str]) -> list[Requirement]:
    requirements = space.result.requirements
    if not order:
        space.judge_rows(each.id for each in requirements)
        judged = tuple(mutant for mutant in space.result.mutants if mutant.verdict)
        rows = Figures(replace(space.result, mutants=judged)).requirements
        order = [row.id for row in weakest_first(rows)]
    return in_order(requirements, order)


def _measure(space: TaskWorkspace, rows: Sequence[str]) -> None:
    """Judge and explain these rows' mutants together, since each pass runs the suite."""
    space.judge_rows(rows)
    theirs = {mutant.id: mutant for row in rows for mutant in space.mutants_of(row)}
    explained = space.tree.explain(replace(space.result, mutants=tuple(theirs.values())))
    by_id = {mutant.id: mutant for mutant in explained.mutants}
    mutants = tuple(by_id.get(mutant.id, mutant) for mutant in space.result.mutants)
    space.result = replace(space.result, mutants=mutants)
    space.explained.update(rows)


def _row(space: TaskWorkspace, requirement: Requirement) -> Row:
    mutants = tuple(mutant for mutant in space.mutants_of(requirement.id) if mutant.verdict)
    rows = Figures(replace(space.result, mutants=mutants)).rows
    empty = Row(requirement.id, "unowned", (), Tally.of(()))
    return next((row for row in rows if row.id == requirement.id), empty)


def _describe(
    space: TaskWorkspace, material: Material, requirement: Requirement, row: Row
) -> dict[str, Any]:
    groups = fold(row.survivors())
    with material.at_most(0.65):
        shown = _show_survivors(space, material, groups)
    firsts = [group.first for group in shown]
    with material.at_most(0.5):
        nearest = [verdict_of(mutant).nearest for mutant in firsts]
        tests = space.valid([*nearest, *requirement.tests]) or list(space.valid_tests)[:2]
        show_tests(space, material, tests)
    with material.at_most(0.6):
        _show_context(space, material, requirement, firsts)

    excerpts = Excerpts(space.result.sources)
    survivors = defaultdict(list)
    for group in sorted(shown, key=lambda group: (group.first.path, group.first.line)):
        survivors[_place(group.first)].append(_survivor(group, excerpts))
    texts = {each.id: each.text for each in space.result.requirements}
    partners = Counter(name for m in firsts for name in m.requirements if name != requirement.id)
    described = entry(
        space,
        requirement,
        killed=f"{row.tally.killed} of {plural(row.tally.mutants, 'mutant')}",
        warning="Its code is a guess. Answer its review task first." if row.guess else "",
        tests=names_of_tests(space, requirement),
        test_folder=space.test_folder(requirement),
        survivors_not_shown=sum(len(group.mutants) for group in groups if group not in shown),
        shares_code_with={n: clip(texts.get(n, ""), 400) for n, _ in partners.most_common(3)},
        never_tested_with=never_together(space.result)[requirement.id][:10],
    )
    material.take(described)
    return {**described, "survivors": survivors}


def _show_survivors(
    space: TaskWorkspace, material: Material, groups: Sequence[SurvivorGroup]
) -> list[SurvivorGroup]:
    """Take survivors, each with its function, for as long as they fit."""
    excerpts = Excerpts(space.result.sources)

    def show(group: SurvivorGroup) -> bool:
        material.take(_survivor(group, excerpts))
        first = group.first
        return material.add_alone(first.path, first.line) or material.add_part(
            first.path, first.line
        )

    return [group for group in groups if material.if_it_fits(partial(show, group))]


def _show_context(
    space: TaskWorkspace, material: Material, requirement: Requirement, survivors: Sequence[Mutant]
) -> None:
    """Show what the survivors' code refers to, and a caller of each function that no test runs."""
    for mutant in survivors:
        material.add(mutant.path, mutant.line)
    unrun = {m.function for m in survivors if m.function and verdict_of(m).status == "uncovered"}
    for function in sorted(unrun):
        material.add_caller(function.rpartition(".")[2], list(space.result.sources))
    if not survivors:
        for place in relevance(space, material.files).ranked(requirement)[:10]:
            material.add(place.path, place.line)


def _place(mutant: Mutant) -> str:
    return f"{mutant.path}::{mutant.function}" if mutant.function else mutant.path


def _survivor(group: SurvivorGroup, excerpts: Excerpts) -> dict[str, Any]:
    first = group.first
    change = excerpts.as_text(first, 16)
    return {"id": first.id, "line": first.line, "change": change, "advice": group.advice}
