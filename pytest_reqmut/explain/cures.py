"""Which survivors call for the same next step, so that a report can show one for all."""

from __future__ import annotations

import ast
import re
from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence

from pytest_reqmut.core.model import Mutant
from pytest_reqmut.core.outline import Function
from pytest_reqmut.explain.changes import NodeChange

_CLOCK = re.compile(r"\b(now|utcnow|time|monotonic|perf_counter)\(")


def same_cures(
    mutants: Sequence[Mutant], changes: Mapping[str, NodeChange], cures: Mapping[str, Hashable]
) -> dict[str, str]:
    """Each hidden mutant's ID, with the ID of the one that is shown. Rows are kept apart."""
    rows: dict[Hashable, list[Mutant]] = defaultdict(list)
    for mutant in sorted(mutants, key=lambda mutant: -mutant.specificity):
        rows[mutant.path, mutant.requirements, mutant.rollup, mutant.untraced].append(mutant)
    hidden: dict[str, str] = {}
    for row in rows.values():
        removers: dict[ast.AST, str] = {}
        shortened: dict[ast.AST, str] = {}
        found = [(m, changes[m.id]) for m in row if m.id in changes and _has_survived(m)]
        # A rule that never applies says more than one that always does.
        for mutant, each in sorted(found, key=lambda pair: _forced(pair[1].new) is True):
            removers = dict.fromkeys(_removed(each), mutant.id) | removers
            if mutant.operator == "drop-rule" and isinstance(each.old, ast.BoolOp):
                shortened.setdefault(each.old, mutant.id)
        removing = set(removers.values())
        first: dict[Hashable, str] = {}
        # Code that is left out, or never runs, says the most, so it stands for the rest.
        for mutant in sorted(row, key=lambda m: (_has_survived(m), m.id not in removing)):
            change = changes.get(mutant.id)
            around = change.file.upwards(change.old) if change else ()
            outer = [removers[n] for n in around if removers.get(n, mutant.id) != mutant.id]
            if outer:
                hidden[mutant.id] = outer[-1]
            elif change and mutant.operator == "operator" and change.old in shortened:
                hidden[mutant.id] = shortened[change.old]  # `or` for `and`, and one side alone
            elif first.setdefault(cures.get(mutant.id, mutant.id), mutant.id) != mutant.id:
                hidden[mutant.id] = first[cures[mutant.id]]

    def shown(id: str) -> str:
        while id in hidden:  # each step leads outwards, or to one that stands for its cure
            id = hidden[id]
        return id

    return {id: shown(id) for id in hidden}


def _has_survived(mutant: Mutant) -> bool:
    return bool(mutant.verdict and mutant.verdict.status == "survived")


def _removed(change: NodeChange) -> list[ast.AST]:
    """The code that no longer runs. If no test notices that, none notices a change in it."""
    old, new, holder = change.old, change.new, change.file.parents[change.old]
    if isinstance(old, ast.stmt):
        return [old] if isinstance(new, ast.Pass) else []
    if isinstance(holder, Function) and isinstance(old, ast.expr) and old in holder.decorator_list:
        is_validator = (
            isinstance(new, ast.Lambda) and "validat" in change.file.lines[old.lineno - 1]
        )
        return [old, *holder.body] if is_validator else []
    if isinstance(holder, ast.If | ast.IfExp) and holder.test is old and _forced(new) is not None:
        arm = holder.orelse if _forced(new) else holder.body
        return [old, *(arm if isinstance(arm, list) else [arm])]
    return []


def _forced(node: ast.AST) -> bool | None:
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, bool) else None


def is_doubtful(mutant: Mutant, change: NodeChange, differs: bool) -> bool:
    """Whether it is of a kind that often has no effect, or none that a requirement would name."""
    old, holder = change.old, change.file.parents[change.old]
    if isinstance(old, ast.Compare) and mutant.operator == "boundary":
        return bool(_CLOCK.search(mutant.edits[0].text))  # the edge is a microsecond wide
    if isinstance(old, ast.BoolOp) and mutant.operator == "drop-rule":  # as in `name or ""`
        return isinstance(old.op, ast.Or) and _is_empty(old.values[-1])
    if isinstance(old, ast.Call) and _forced(change.new):
        return getattr(old.func, "id", "") in ("hasattr", "isinstance")
    # A test takes an early exit, and passes without it too: it may be only a shortcut.
    if differs and isinstance(holder, ast.If) and _removed(change)[1:] == holder.body:
        return isinstance(holder.body[0], ast.Return) and _is_empty(holder.body[0].value)
    return False


def _is_empty(value: ast.expr | None) -> bool:
    if isinstance(value, ast.Constant):
        return value.value in (None, True, 0, "")
    return value is None or [] in (getattr(value, "elts", None), getattr(value, "keys", None))
