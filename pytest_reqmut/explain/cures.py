"""Finds the survivors that call for the same test, so that a report can show one for all."""

from __future__ import annotations

import ast
import re
from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence

from pytest_reqmut.core.model import Mutant
from pytest_reqmut.core.outline import Function
from pytest_reqmut.explain.changes import NodeChange
from pytest_reqmut.explain.formulas import Formula


def missing_input(mutant: Mutant, change: NodeChange | None, formula: Formula | None) -> Hashable:
    """Name the cure of a survivor that needs another input. `formula` is where it would show."""
    if mutant.missing == "combination":  # its hint quotes the two rules that must meet
        return mutant.path, mutant.function, frozenset(re.findall("`[^`]*`", mutant.hint))
    if formula is None:
        return change.statement if change else mutant.id
    function = formula.file.outline.function_at(formula.root.lineno)
    # One test tries a threshold from all sides, whether a constant or the comparison changed.
    if isinstance(formula.root, ast.Compare) and mutant.operator in ("boundary", "number"):
        return formula.file.path, function, ast.dump(formula.root)
    if formula.never:
        return formula.file.path, function, formula.never
    return formula.root, mutant.hint


def missing_assertion(mutant: Mutant, change: NodeChange, formula: Formula, test: str) -> Hashable:
    """Name the cure of a survivor whose value differs in this test, which does not notice."""
    if formula.file.is_condition(formula.root) or not mutant.function:
        holders = formula.file.upwards(formula.root)
        return "assert", next(node for node in holders if isinstance(node, ast.stmt))
    # An exact assertion on a function's result shows all the values that go into it.
    return "assert", change.file.path, mutant.function, test


def same_cures(
    mutants: Sequence[Mutant], changes: Mapping[str, NodeChange], cures: Mapping[str, Hashable]
) -> dict[str, str]:
    """Give the ID of each mutant that need not be shown, with the ID of the one that is."""
    best_first = sorted(mutants, key=lambda mutant: -mutant.specificity)
    rows: dict[Hashable, list[Mutant]] = defaultdict(list)
    for mutant in best_first:
        if mutant.id in changes:
            rows[mutant.requirements, mutant.rollup, mutant.untraced].append(mutant)
    hidden: dict[str, str] = {}
    for row in rows.values():
        hidden.update(_inside_removed_code(row, changes))
        hidden = _swapped_keywords(row, changes) | hidden

    first: dict[Hashable, str] = {}
    for mutant in best_first:
        if mutant.id not in hidden:
            leader = first.setdefault(cures[mutant.id], mutant.id)
            if leader != mutant.id:
                hidden[mutant.id] = leader

    def shown(id: str) -> str:
        while id in hidden:  # each step leads outwards, or to one that stands for its cure
            id = hidden[id]
        return id

    return {id: shown(id) for id in hidden}


def _inside_removed_code(row: list[Mutant], changes: Mapping[str, NodeChange]) -> dict[str, str]:
    """Match mutants with a survivor that removes their code.

    If no test notices that code is gone, none notices a change in it.
    """
    survivors = [mutant for mutant in row if _has_survived(mutant)]
    # A rule that never applies says more than one that always does.
    survivors.sort(key=lambda mutant: changes[mutant.id].forced_to is True)
    removers: dict[ast.AST, str] = {}
    for mutant in survivors:
        for node in _removed(changes[mutant.id]):
            removers.setdefault(node, mutant.id)
    hidden = {}
    for mutant in row:
        change = changes[mutant.id]
        for node in change.file.upwards(change.old):  # the outermost remover wins
            if removers.get(node, mutant.id) != mutant.id:
                hidden[mutant.id] = removers[node]
    return hidden


def _swapped_keywords(row: list[Mutant], changes: Mapping[str, NodeChange]) -> dict[str, str]:
    """Match `or` for `and` with a survivor that leaves one side of the same expression out."""
    on_keywords = [m for m in row if isinstance(changes[m.id].old, ast.BoolOp) and _has_survived(m)]
    shortened: dict[ast.AST, str] = {}
    for mutant in on_keywords:
        if mutant.operator == "drop-rule":
            shortened.setdefault(changes[mutant.id].old, mutant.id)
    return {
        mutant.id: shortened[changes[mutant.id].old]
        for mutant in on_keywords
        if mutant.operator == "operator" and changes[mutant.id].old in shortened
    }


def _has_survived(mutant: Mutant) -> bool:
    return bool(mutant.verdict and mutant.verdict.status == "survived")


def _removed(change: NodeChange) -> list[ast.AST]:
    """List the code that no longer runs with this change."""
    old, holder = change.old, change.holder
    if isinstance(old, ast.stmt):
        return [old] if isinstance(change.new, ast.Pass) else []
    if change.handler:
        return [*change.handler.body]
    if isinstance(holder, Function) and isinstance(old, ast.expr) and old in holder.decorator_list:
        is_taken_off = isinstance(change.new, ast.Lambda)
        is_validator = "validat" in change.file.lines[old.lineno - 1]
        return [old, *holder.body] if is_taken_off and is_validator else []
    if change.forced_to is not None and getattr(holder, "test", None) is old:
        return [old, *change.skipped_branch]
    return []
