"""The `boundary` operator: the edge of a comparison, and its threshold one step either way."""

from __future__ import annotations

import re
from collections.abc import Iterator
from decimal import Decimal

import libcst as cst

from pytest_reqmut.mutate.positions import Layout
from pytest_reqmut.mutate.proposal import Proposal, called_name, in_place_of, quoted

_OTHER_EDGE: dict[type, type[cst.BaseCompOp]] = {
    cst.LessThan: cst.LessThanEqual,
    cst.LessThanEqual: cst.LessThan,
    cst.GreaterThan: cst.GreaterThanEqual,
    cst.GreaterThanEqual: cst.GreaterThan,
}
_AMOUNTS = {"Decimal", "D", "Fraction", "timedelta"}


def comparison(node: cst.Comparison, layout: Layout) -> Iterator[Proposal]:
    left = node.left
    for target in node.comparisons:
        operator, right = target.operator, target.comparator
        if other := _OTHER_EDGE.get(type(operator)):
            spaces = {
                name: getattr(operator, name) for name in ("whitespace_before", "whitespace_after")
            }
            sides = f"{quoted(layout.code(left))} equals {quoted(layout.code(right))}"
            hint = f"No test sits exactly on the threshold, where {sides}."
            yield Proposal("boundary", operator, other(**spaces), hint, "threshold")
            # Whether the threshold itself counts with the values above it.
            upper = isinstance(operator, cst.GreaterThanEqual | cst.LessThan)
            yield from _literal_steps(right, left, upper, layout)
            yield from _literal_steps(left, right, not upper, layout)
        left = right


def _literal_steps(
    threshold: cst.BaseExpression, value: cst.BaseExpression, upper: bool, layout: Layout
) -> Iterator[Proposal]:
    shown = quoted(layout.code(threshold))
    for up, old, new in _steps(threshold):
        crosses_itself = up == upper
        if called_name(value) == "len" and (crosses_itself or isinstance(new, cst.UnaryOperation)):
            continue  # for a count, this is the other edge again, or out of range
        place = "exactly on" if crosses_itself else "just above" if up else "just below"
        hint = f"No test has {quoted(layout.code(value))} {place} the threshold {shown}."
        yield Proposal("boundary", old, new, hint, "threshold")


def constant(node: cst.Assign | cst.AnnAssign | cst.Param, layout: Layout) -> Iterator[Proposal]:
    name: cst.CSTNode
    if isinstance(node, cst.Param):
        name, value = node.name, node.default
    else:
        name = node.target if isinstance(node, cst.AnnAssign) else node.targets[0].target
        value = node.value
    for up, old, new in _steps(value):
        place = "on or just above" if up else "on or just below"
        hint = f"No test sits {place} the threshold {quoted(layout.code(name))}."
        yield Proposal("boundary", old, new, hint, "threshold", if_threshold=True)


def _steps(node: cst.CSTNode | None) -> Iterator[tuple[bool, cst.CSTNode, cst.BaseExpression]]:
    """A literal amount made one unit of its last digit smaller, then larger."""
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
