"""Rules that meet on one value, and the operators about two of them: `order` and `combination`."""

from __future__ import annotations

import ast
import operator
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import libcst as cst

from pytest_reqmut.mutate.advice import quoted
from pytest_reqmut.mutate.replacement import Replacement, bracketed
from pytest_reqmut.mutate.syntax import name_of
from pytest_reqmut.mutate.tree import SourceTree
from pytest_reqmut.mutate.unit import NOWHERE
from pytest_reqmut.mutate.units import Units

# A rule is paired with this many before it, so that a long function does not cost its square.
NEIGHBOURS = 8
_FLAG = "applied_"
_RULES = (ast.If, ast.Assign, ast.AugAssign)
_HOLDS: dict[type, Any] = {
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.Is: operator.eq,
    ast.IsNot: operator.ne,
    ast.In: lambda a, b: a in b,
    ast.NotIn: lambda a, b: a not in b,
}


@dataclass(frozen=True)
class RuleStatement:
    """A statement of a function, with the variables that it reads and writes."""

    unit: int
    node: ast.stmt
    statement: cst.BaseStatement
    reads: frozenset[str]
    writes: frozenset[str]
    assigns: frozenset[str]
    """The part of `writes` that is assigned, not just added to."""
    exits: bool


@dataclass(frozen=True)
class RulePair:
    """Two rules in one block, of which the second uses what the first writes."""

    first: RuleStatement
    second: RuleStatement
    between: frozenset[str]
    """What is written from the first rule up to the second."""
    adjacent: bool


def meetings(tree: SourceTree, file: Units, skipped: set[int]) -> Iterator[RulePair]:
    constants = {
        name_of(node.targets[0]): node.value
        for node in file.tree.body
        if isinstance(node, ast.Assign) and isinstance(node.value, ast.Constant)
    }
    for block in tree.nodes:
        if type(block) is not cst.IndentedBlock or len(block.body) < 2:
            continue
        rules = [_rule(statement, tree, file) for statement in block.body]
        if file.units[rules[0].unit].function == NOWHERE:
            continue
        for at, second in enumerate(rules):
            between: frozenset[str] = frozenset()
            for before in range(at - 1, max(at - NEIGHBOURS, 0) - 1, -1):
                first = rules[before]
                between |= first.writes
                if (
                    all(_is_rule(rule) and rule.unit not in skipped for rule in (first, second))
                    and not first.exits
                    and first.writes & (second.writes | second.reads)
                    and not _exclude(first.node, second.node, constants)
                ):
                    yield RulePair(first, second, between, adjacent=before == at - 1)


def _rule(statement: cst.BaseStatement, tree: SourceTree, file: Units) -> RuleStatement:
    leading = getattr(statement, "leading_lines", ())
    begin, stop = tree.span(statement)
    begin = tree.span(leading[-1])[1] if leading else begin
    begin += len(code := tree.text[begin : begin + 200]) - len(code.lstrip())
    index = file.unit_at(begin, stop)
    inner = range(index, file.unit_at(stop - 1, stop - 1) + 1)
    units = [file.units[i] for i in inner]
    assigning = (file.units[i] for i in inner if isinstance(file.nodes[i], _RULES[1:]))
    node = file.nodes[index]
    assert isinstance(node, ast.stmt)
    return RuleStatement(
        unit=index,
        node=node,
        statement=statement,
        reads=frozenset(name for unit in units for name in unit.reads),
        writes=frozenset(name for unit in units for name in unit.writes),
        assigns=frozenset(name for unit in assigning for name in unit.writes),
        exits=any(unit.exits and unit.parent == index and unit.arm == "then" for unit in units),
    )


def _is_rule(rule: RuleStatement) -> bool:
    """A condition, or a step that changes a value that is already there."""
    if isinstance(rule.node, ast.Assign | ast.AugAssign):
        return bool(rule.writes & rule.reads) and len(getattr(rule.statement, "body", ())) == 1
    return isinstance(rule.node, ast.If)


def _exclude(first: ast.stmt, second: ast.stmt, constants: dict[str, ast.Constant]) -> bool:
    """Whether two conditions plainly cannot both hold."""
    if not isinstance(first, ast.If) or not isinstance(second, ast.If):
        return False
    demands = [list(_demands(node.test, True, constants)) for node in (first, second)]
    return any(a[0] == b[0] and not _can_both_hold(a, b) for a in demands[0] for b in demands[1])


_Demand = tuple[str, Any, Any, bool]
"""An expression, a test of it against a value, and the outcome that is asked for."""


def _demands(test: ast.expr, wanted: bool, constants: dict[str, ast.Constant]) -> Iterator[_Demand]:
    if isinstance(test, ast.UnaryOp) and isinstance(test.op, ast.Not):
        yield from _demands(test.operand, not wanted, constants)
    elif isinstance(test, ast.BoolOp):
        if isinstance(test.op, ast.And) == wanted:
            for value in test.values:
                yield from _demands(value, wanted, constants)
    elif isinstance(test, ast.Compare):
        for left, op, right in zip(
            [test.left, *test.comparators], test.ops, test.comparators, strict=False
        ):
            holds = _HOLDS[type(op)]
            if wanted or len(test.ops) == 1:
                if not isinstance(left, ast.Constant):
                    yield ast.dump(left), holds, _value(right, constants), wanted
                if isinstance(left, ast.Constant) or name_of(left) in constants:
                    flipped = lambda a, b, holds=holds: holds(b, a)  # noqa: E731
                    yield ast.dump(right), flipped, _value(left, constants), wanted
    else:
        yield ast.dump(test), lambda a, _: bool(a), True, wanted


def _value(node: ast.expr, constants: dict[str, ast.Constant]) -> Any:
    """A literal's value. Named constants, such as enum members, are taken to differ."""
    node = constants.get(name_of(node), node)
    if isinstance(node, ast.Tuple | ast.List | ast.Set):
        return tuple(_value(item, constants) for item in node.elts)
    if isinstance(node, ast.Constant):
        return node.value
    return name_of(node).encode() if name_of(node).rpartition(".")[2].isupper() else ...


def _can_both_hold(*demands: _Demand) -> bool:
    values = [v for _, _, value, _ in demands for v in (value if type(value) is tuple else [value])]
    if ... in values:
        return True
    numbers = [v for v in values if isinstance(v, int | float) and abs(v) < 1e15]
    named = any(isinstance(v, bytes) for v in values)
    trials = [*values, *(n + step for n in numbers for step in (-1e-3, 1e-3))]
    trials += [0] if numbers else ["", "\0"] if not named else []
    plain = (_HOLDS[op] for op in (ast.Eq, ast.In))
    if named and not {demand[1] for demand in demands} <= set(plain):
        return True
    for trial in trials:
        try:
            if all(holds(trial, value) == wanted for _, holds, value, wanted in demands):
                return True
        except TypeError:
            if trial is not None:
                return True
    return False


def order(pair: RulePair, tree: SourceTree) -> Iterator[Replacement]:
    first, second = pair.first, pair.second
    if pair.adjacent and first.assigns & second.assigns and not _commute(first, second):
        if first.assigns & second.reads - first.reads and not _is_optional(first):
            return  # the first rule only sets the value up
        one, two = first.statement, second.statement
        both = " and ".join(quoted(_gist(each, tree)) for each in (one, two))
        advice = f"Try a case in which both rules apply and their order shows: {both}."
        # Blank lines stay where they are; comments move with their rule.
        gaps = [getattr(statement, "leading_lines", ()) for statement in (one, two)]
        if not any(line.comment for gap in gaps for line in gap):
            one, two = (
                one.with_changes(leading_lines=gaps[1]),
                two.with_changes(leading_lines=gaps[0]),
            )
        also = (first.statement, two)
        rules = (first.unit, second.unit)
        yield Replacement(
            "order", second.statement, one, advice, "combination", also=also, rules=rules
        )


def _gist(rule: cst.CSTNode, tree: SourceTree) -> str:
    if isinstance(rule, cst.If):
        return tree.code(rule.test)
    lines = map(str.strip, tree.code(rule).splitlines())
    return next(line for line in lines if line and not line.startswith("#"))


def _is_optional(rule: RuleStatement) -> bool:
    node: ast.stmt = rule.node
    while isinstance(node, ast.If) and len(node.orelse) == 1 and isinstance(node.orelse[0], ast.If):
        node = node.orelse[0]
    return isinstance(node, ast.If) and not node.orelse


def _commute(first: RuleStatement, second: RuleStatement) -> bool:
    """Whether both only add to the value, or both only scale it, or they fill different keys."""
    shared, kinds, targets = first.assigns & second.assigns, set(), []
    names = {name.rpartition(":")[2].lstrip(".") for name in shared}
    for rule in (first, second):
        targets.append(set[str]())
        for node in ast.walk(rule.node):
            name = getattr(node, "id", None) or getattr(node, "attr", None)
            if isinstance(node, ast.AugAssign):
                textual = isinstance(node.value, ast.JoinedStr | ast.List) or isinstance(
                    getattr(node.value, "value", None), str
                )
                kinds.add("other" if textual else _FAMILIES.get(type(node.op), "other"))
                targets[-1].add(ast.unparse(node.target))
            elif isinstance(node, ast.Assign):
                kinds.add("other")
                targets[-1].update(
                    ast.unparse(part) for t in node.targets for part in getattr(t, "elts", [t])
                )
            elif name in names and isinstance(getattr(node, "ctx", None), ast.Load):
                kinds.add("other")
    return not targets[0] & targets[1] or (len(kinds) == 1 and "other" not in kinds)


_FAMILIES = {ast.Add: "sum", ast.Sub: "sum", ast.Mult: "scale", ast.Div: "scale", ast.BitOr: "or"}


def combination(pair: RulePair, tree: SourceTree) -> Iterator[Replacement]:
    first, second = pair.first.statement, pair.second.statement
    if not isinstance(first, cst.If) or not isinstance(second, cst.If):
        return
    inside = tree.inside(first.test)
    written = {name.rpartition(":")[2].lstrip(".") for name in pair.between}
    repeatable = "\n" not in tree.code(first.test) and not any(
        isinstance(node, cst.Call | cst.NamedExpr | cst.Await | cst.Yield)
        or (isinstance(node, cst.Name) and node.value in written)
        for node in inside
    )
    applied, also = bracketed(first.test), None
    if not repeatable:
        also = (first.test, cst.NamedExpr(cst.Name(_FLAG), applied))
        applied = cst.Name(_FLAG)
    own = second.test
    loose = isinstance(own, cst.IfExp | cst.NamedExpr | cst.Lambda) or isinstance(
        getattr(own, "operator", None), cst.Or
    )
    new = cst.BooleanOperation(
        bracketed(own) if loose else own, cst.And(), cst.UnaryOperation(cst.Not(), applied)
    )
    both = f"{quoted(tree.code(first.test))} and {quoted(tree.code(own))}"
    advice = f"Try a case in which both rules apply: {both}."
    rules = (pair.first.unit, pair.second.unit)
    yield Replacement("combination", own, new, advice, "combination", also=also, rules=rules)
