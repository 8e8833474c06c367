"""Mutants that give a value equal to the original's for all ordinary numbers and strings."""

from __future__ import annotations

import re

import libcst as cst

from pytest_reqmut.mutate.replacement import Replacement, called_name
from pytest_reqmut.mutate.tree import SourceTree

_TEXT_CHECK = r"\.(?:strip|split|isdigit|isdecimal|isnumeric|isalpha|isalnum)\(\)"


def is_equivalent(change: Replacement, tree: SourceTree) -> bool:
    proofs = (_tie, _first_addition, _first_part, _one_item, _neutral, _empty_text)
    return any(proof(change, tree) for proof in proofs)


def _tie(change: Replacement, tree: SourceTree) -> bool:
    """Recognise `>=` for `>` in `a if a > b else b`, or in `if a > b: b = a`."""
    if change.operator != "boundary" or not isinstance(change.old, cst.BaseCompOp):
        return False
    _, test, holder, *_ = tree.ancestors(change.old)
    if not isinstance(test, cst.Comparison) or len(test.comparisons) > 1:
        return False
    arms: tuple[cst.CSTNode, ...] = ()
    if isinstance(holder, cst.IfExp) and holder.test is test:
        arms = (holder.body, holder.orelse)
    elif isinstance(holder, cst.If) and not holder.orelse and len(holder.body.body) == 1:
        step = only_statement(holder.body.body[0])
        if isinstance(step, cst.Assign) and len(step.targets) == 1:
            arms = (step.targets[0].target, step.value)
    sides = {tree.code(test.left), tree.code(test.comparisons[0].comparator)}
    return sides == set(map(tree.code, arms)) and "(" not in "".join(sides)


def only_statement(line: cst.CSTNode) -> cst.CSTNode:
    if isinstance(line, cst.SimpleStatementLine) and len(line.body) == 1:
        return line.body[0]
    return line


def _first_addition(change: Replacement, tree: SourceTree) -> bool:
    """Recognise `total = x` for `total += x`, on the line after `total = 0`."""
    old = change.old
    if change.operator != "augmented" or not isinstance(old, cst.AugAssign):
        return False
    line, block, *_ = tree.ancestors(old)
    lines = getattr(block, "body", ())
    if not isinstance(old.operator, cst.AddAssign) or only_statement(line) is not old:
        return False
    before = [only_statement(each) for each in lines[: lines.index(line)][-1:]]
    starts = [f"{tree.code(old.target)} = {nothing}" for nothing in ("0", "0.0", "''", '""')]
    return any(tree.code(statement) in starts for statement in before)


def _first_part(change: Replacement, tree: SourceTree) -> bool:
    """Recognise one more split in `text.split(sep, 1)[0]`, or in `text.rsplit(sep, 1)[-1]`."""
    if change.operator != "number":
        return False
    argument, call, item, *_ = tree.ancestors(change.old)
    if not isinstance(call, cst.Call) or not isinstance(item, cst.Subscript):
        return False
    taken = (called_name(call), tree.code(item.slice[0]))
    is_count = len(call.args) == 2 and call.args[1] is argument and tree.code(change.old) != "0"
    return is_count and taken in (("split", "0"), ("rsplit", "-1"))


def _neutral(change: Replacement, tree: SourceTree) -> bool:
    """Recognise `x / 1.0` for `x * 1.0`, and `x - 0` for `x + 0`."""
    old = change.old
    if change.operator != "operator" or not isinstance(old, cst.BinaryOperation):
        return False
    step = tree.code(old.operator).strip() + tree.code(old.right)
    return bool(re.fullmatch(r"[*/]1\.0*|[-+]0(\.0*)?", step))


def _empty_text(change: Replacement, tree: SourceTree) -> bool:
    """Recognise `not s` left out of `not s or not s.strip()`, whose second check covers it."""
    old = change.old
    if change.operator != "drop-rule" or not isinstance(old, cst.BooleanOperation):
        return False
    code, kept = (" ".join(text.split()) for text in (tree.code(old), tree.render(old, change.new)))
    found = re.fullmatch(rf"not ([\w.]+) or (not \1{_TEXT_CHECK})", code)
    found = found or re.fullmatch(rf"([\w.]+) and (\1{_TEXT_CHECK})", code)
    return bool(found and found[2] == kept)


def _one_item(change: Replacement, tree: SourceTree) -> bool:
    """Recognise `first-only` on a literal that has no second."""
    old = change.old
    if change.operator != "first-only" or not isinstance(old, cst.List | cst.Tuple):
        return False
    return len(old.elements) < 2 and all(isinstance(each, cst.Element) for each in old.elements)
