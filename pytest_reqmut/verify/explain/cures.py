"""Which survivors call for the same next step, so that a report can show one for all."""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence

from pytest_reqmut.core.model import Mutant
from pytest_reqmut.verify.explain.changes import NodeChange


def same_cures(
    mutants: Sequence[Mutant], changes: Mapping[str, NodeChange], cures: Mapping[str, Hashable]
) -> dict[str, str]:
    """Each hidden mutant's ID, with the ID of the one that is shown. Rows are kept apart."""
    rows: dict[Hashable, list[Mutant]] = defaultdict(list)
    for mutant in sorted(mutants, key=lambda mutant: -mutant.specificity):
        rows[mutant.path, mutant.requirements, mutant.rollup, mutant.untraced].append(mutant)
    shown: dict[str, str] = {}
    for row in rows.values():
        removers: dict[ast.AST, str] = {}
        for mutant in row:
            if mutant.id in changes and mutant.verdict and mutant.verdict.status == "survived":
                removers = dict.fromkeys(_removed(changes[mutant.id]), mutant.id) | removers
        first: dict[Hashable, str] = {}
        # One that leaves code out says the most, so it stands for the others.
        for mutant in sorted(row, key=lambda mutant: mutant.id not in removers.values()):
            change = changes.get(mutant.id)
            around = change.file.upwards(change.old) if change else ()
            outer = [
                removers[node] for node in around if removers.get(node, mutant.id) != mutant.id
            ]
            if outer:
                shown[mutant.id] = outer[-1]
            elif mutant.id in cures:
                shown[mutant.id] = first.setdefault(cures[mutant.id], mutant.id)
    # The one in a mutant's place may itself be hidden, but by one that is shown.
    return {id: shown.get(other, other) for id, other in shown.items() if other != id}


def _removed(change: NodeChange) -> list[ast.stmt]:
    """The statements that no longer run. If no test notices that, none notices a change in them."""
    if isinstance(change.old, ast.stmt):
        return [change.old] if isinstance(change.new, ast.Pass) else []
    guard = change.statement
    if (
        isinstance(guard, ast.If)
        and guard.test is change.old
        and isinstance(change.new, ast.Constant)
    ):
        return guard.orelse if change.new.value else guard.body
    return []
