"""The `boundary` operator: the edge of a comparison, and its threshold one step either way."""

from __future__ import annotations

import re
from collections.abc import Iterator
from decimal import Decimal

import libcst as cst

from pytest_reqmut.mutate.advice import quoted
from pytest_reqmut.mutate.replacement import Replacement, called_name, in_place_of
from pytest_reqmut.mutate.tree import SourceTree

_OTHER_EDGE: dict[type, type[cst.BaseCompOp]] = {
    cst.LessThan: cst.LessThanEqual,
    cst.LessThanEqual: cst.LessThan,
    cst.GreaterThan: cst.GreaterThanEqual,
    cst.GreaterThanEqual: cst.GreaterThan,
}
_AMOUNTS = {"Decimal", "D", "Fraction", "timedelta"}


def comparison(node: cst.Comparison, tree: SourceTree) -> Iterator[Replacement]:
    """Move the edge of each ordering comparison, and step the literals beside it."""
    left = node.left
    for target in node.comparisons:
        operator, right = target.operator, target.comparator
        if other := _OTHER_EDGE.get(type(operator)):
            spaces = {
                name: getattr(operator, name) for name in ("whitespace_before", "whitespace_after")
            }
            sides = f"{quoted(tree.code(left))} equals {quoted(tree.code(right))}"
            advice = f"Try a case in which {sides}, and check the outcome."
            yield Replacement("boundary", operator, other(**spaces), advice, "threshold")
            # Whether the threshold itself counts with the values above it.
            upper = isinstance(operator, cst.GreaterThanEqual | cst.LessThan)
            yield from _literal_steps(right, left, upper, tree)
            yield from _literal_steps(left, right, not upper, tree)
        left = right


def _literal_steps(
    threshold: cst.BaseExpression, value: cst.BaseExpression, upper: bool, tree: SourceTree
) -> Iterator[Replacement]:
    """Step a threshold both ways. `upper` says that it counts with the values above it."""
    shown = quoted(tree.code(threshold))
    for up, old, new in steps(threshold):
        crosses_itself = up == upper
        if called_name(value) == "len" and (crosses_itself or isinstance(new, cst.UnaryOperation)):
            continue  # for a count, this is the other edge again, or out of range
        place = "just above" if up else "just below"
        if crosses_itself:
            place = "exactly on"
        advice = f"Try {quoted(tree.code(value))} {place} {shown}, and check the outcome."
        yield Replacement("boundary", old, new, advice, "threshold")


def constant(
    node: cst.Assign | cst.AnnAssign | cst.Param, tree: SourceTree
) -> Iterator[Replacement]:
    """Step a constant or default. Planning keeps this only if something is compared with it."""
    name: cst.CSTNode
    if isinstance(node, cst.Param):
        name, value = node.name, node.default
    else:
        name = node.target if isinstance(node, cst.AnnAssign) else node.targets[0].target
        value = node.value
    for _, old, new in steps(value):
        advice = f"Try values on {quoted(tree.code(name))} and one step to either side."
        yield Replacement("boundary", old, new, advice, "threshold", if_threshold=True)


def steps(node: cst.CSTNode | None) -> Iterator[tuple[bool, cst.CSTNode, cst.BaseExpression]]:
    """Make a literal amount one unit of its last digit smaller, and then larger."""
    if isinstance(node, cst.Call) and called_name(node) in _AMOUNTS and len(node.args) == 1:
        node = node.args[0].value
    elif isinstance(node, cst.SimpleString):
        return
    if not isinstance(node, cst.BaseExpression) or (value := _amount(node)) is None:
        return
    exponent = min(int(value.normalize().as_tuple().exponent), 0)
    for up in (False, True):
        stepped = value + Decimal(1 if up else -1).scaleb(exponent)
        new: cst.BaseExpression
        if isinstance(node, cst.SimpleString):
            new = cst.SimpleString(f"{node.quote}{stepped:f}{node.quote}")
        else:
            digits = f"{abs(stepped):f}"
            new = cst.Float(digits) if "." in digits else cst.Integer(digits)
            new = cst.UnaryOperation(cst.Minus(), new) if stepped < 0 else new
        yield up, node, in_place_of(node, new)


def _amount(node: cst.BaseExpression) -> Decimal | None:
    if isinstance(node, cst.UnaryOperation) and isinstance(node.operator, cst.Minus):
        inner = _amount(node.expression)
        return None if inner is None else -inner
    if isinstance(node, cst.Integer | cst.Float) and abs(node.evaluated_value) < 1e15:
        return Decimal(repr(node.evaluated_value))
    if isinstance(node, cst.SimpleString) and re.fullmatch(r"-?\d{1,15}(\.\d+)?", node.raw_value):
        return Decimal(node.raw_value)
    return None
