"""Tells whether two conditions plainly cannot both hold, as `kind == "a"` and `kind == "b"`."""

from __future__ import annotations

import ast
import operator
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

from pytest_reqmut.mutate.syntax import name_of

Constants = Mapping[str, ast.Constant]
"""The module's constants that are literals, by name."""

_HOLDS: dict[type, Callable[[Any, Any], Any]] = {
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.Is: operator.eq,
    ast.IsNot: operator.ne,
    ast.In: lambda item, items: item in items,
    ast.NotIn: lambda item, items: item not in items,
}
_UNKNOWN = ...
_NUDGE = 1e-3


class _Demand(NamedTuple):
    """What a condition asks of one expression: that `holds(expression, value)` is `wanted`."""

    expression: str
    holds: Callable[[Any, Any], Any]
    value: Any
    wanted: bool


def are_exclusive(first: ast.expr, second: ast.expr, constants: Constants) -> bool:
    others = list(_demands(second, True, constants))
    for one in _demands(first, True, constants):
        for other in others:
            if one.expression == other.expression and not _can_both_hold(one, other):
                return True
    return False


def _demands(test: ast.expr, wanted: bool, constants: Constants) -> Iterator[_Demand]:
    """Yield what must be so for a condition to come out as wanted."""
    if isinstance(test, ast.UnaryOp) and isinstance(test.op, ast.Not):
        yield from _demands(test.operand, not wanted, constants)
    elif isinstance(test, ast.BoolOp):
        # A true `and` or a false `or` settles every operand.
        if isinstance(test.op, ast.And) == wanted:
            for value in test.values:
                yield from _demands(value, wanted, constants)
    elif not isinstance(test, ast.Compare):
        yield _Demand(ast.dump(test), lambda value, _: bool(value), True, wanted)
    elif wanted or len(test.ops) == 1:  # a false chain does not tell which link failed
        lefts = [test.left, *test.comparators]
        for left, op, right in zip(lefts, test.ops, test.comparators, strict=False):
            holds = _HOLDS[type(op)]
            if not isinstance(left, ast.Constant):
                yield _Demand(ast.dump(left), holds, _value(right, constants), wanted)
            if isinstance(left, ast.Constant) or name_of(left) in constants:
                yield _Demand(ast.dump(right), _flipped(holds), _value(left, constants), wanted)


def _flipped(holds: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    return lambda left, right: holds(right, left)


def _value(node: ast.expr, constants: Constants) -> Any:
    """Give a literal's value. A named constant, such as an enum member, is its name in bytes."""
    node = constants.get(name_of(node), node)
    if isinstance(node, ast.Tuple | ast.List | ast.Set):
        return tuple(_value(item, constants) for item in node.elts)
    if isinstance(node, ast.Constant):
        return node.value
    name = name_of(node)
    return name.encode() if name.rpartition(".")[2].isupper() else _UNKNOWN


def _can_both_hold(*demands: _Demand) -> bool:
    """Look for a value that meets all demands. In doubt, there is one."""
    values: list[Any] = []
    for demand in demands:
        values += demand.value if type(demand.value) is tuple else [demand.value]
    if _UNKNOWN in values:
        return True
    # Of two named constants, it is known only that they differ.
    has_names = any(isinstance(value, bytes) for value in values)
    if has_names and any(each.holds not in (_HOLDS[ast.Eq], _HOLDS[ast.In]) for each in demands):
        return True
    for trial in _trials(values, has_names):
        try:
            if all(each.holds(trial, each.value) == each.wanted for each in demands):
                return True
        except TypeError:
            if trial is not None:
                return True
    return False


def _trials(values: list[Any], has_names: bool) -> list[Any]:
    """List the values themselves, those just beside them, and some that are none of them."""
    numbers = [value for value in values if isinstance(value, int | float) and abs(value) < 1e15]
    if numbers:
        return [*values, *(number + step for number in numbers for step in (-_NUDGE, _NUDGE)), 0]
    return values if has_names else [*values, "", "\0"]
