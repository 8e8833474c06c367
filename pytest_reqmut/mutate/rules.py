"""Rules that meet on one value, and the operators about two of them: `order` and `combination`."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from dataclasses import dataclass

import libcst as cst

from pytest_reqmut.mutate.advice import quoted
from pytest_reqmut.mutate.exclusive import Constants, are_exclusive
from pytest_reqmut.mutate.replacement import Replacement, bracketed
from pytest_reqmut.mutate.syntax import name_of
from pytest_reqmut.mutate.tree import SourceTree
from pytest_reqmut.mutate.unit import NOWHERE
from pytest_reqmut.mutate.units import Units

# A rule is paired with this many before it, so that a long function does not cost its square.
NEIGHBOURS = 8
_FLAG = "applied_"
_ASSIGNMENTS = (ast.Assign, ast.AugAssign)
_FAMILIES = {ast.Add: "sum", ast.Sub: "sum", ast.Mult: "scale", ast.Div: "scale", ast.BitOr: "or"}
"""Steps of one family give the same result in either order."""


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
    """Find the pairs of rules in each block of a function that work on the same value."""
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
                is_mutated = first.unit not in skipped and second.unit not in skipped
                if is_mutated and _can_meet(first, second, constants):
                    yield RulePair(first, second, between, adjacent=before == at - 1)


def _rule(statement: cst.BaseStatement, tree: SourceTree, file: Units) -> RuleStatement:
    leading = getattr(statement, "leading_lines", ())
    begin, stop = tree.span(statement)
    begin = tree.span(leading[-1])[1] if leading else begin
    head = tree.text[begin : begin + 200]
    begin += len(head) - len(head.lstrip())  # past its indentation
    index = file.unit_at(begin, stop)
    inner = range(index, file.unit_at(stop - 1, stop - 1) + 1)
    units = [file.units[i] for i in inner]
    assigning = (file.units[i] for i in inner if isinstance(file.nodes[i], _ASSIGNMENTS))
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
    """Say whether it is a condition, or a step that changes a value that is already there."""
    if isinstance(rule.node, ast.Assign | ast.AugAssign):
        return bool(rule.writes & rule.reads) and len(getattr(rule.statement, "body", ())) == 1
    return isinstance(rule.node, ast.If)


def _can_meet(first: RuleStatement, second: RuleStatement, constants: Constants) -> bool:
    """Say whether both can apply in one call, and the second then uses what the first wrote."""
    if not (_is_rule(first) and _is_rule(second)) or first.exits:
        return False
    if first.writes.isdisjoint(second.writes | second.reads):
        return False
    if isinstance(first.node, ast.If) and isinstance(second.node, ast.If):
        return not are_exclusive(first.node.test, second.node.test, constants)
    return True


def order(pair: RulePair, tree: SourceTree) -> Iterator[Replacement]:
    """Swap two neighbouring rules that assign to the same variable."""
    first, second = pair.first, pair.second
    if not pair.adjacent or first.assigns.isdisjoint(second.assigns) or _commute(first, second):
        return
    if first.assigns & (second.reads - first.reads) and not _is_optional(first):
        return  # the first rule only sets the value up
    one, two = first.statement, second.statement
    both = " and ".join(quoted(_gist(each, tree)) for each in (one, two))
    advice = f"Try a case in which both swapped rules apply and their order shows: {both}."
    # Blank lines stay where they are; comments move with their rule.
    above_one, above_two = (getattr(each, "leading_lines", ()) for each in (one, two))
    if not any(line.comment for line in (*above_one, *above_two)):
        one = one.with_changes(leading_lines=above_two)
        two = two.with_changes(leading_lines=above_one)
    also, rules = (first.statement, two), (first.unit, second.unit)
    yield Replacement("order", second.statement, one, advice, "combination", also=also, rules=rules)


def _gist(rule: cst.CSTNode, tree: SourceTree) -> str:
    if isinstance(rule, cst.If):
        return tree.code(rule.test)
    lines = map(str.strip, tree.code(rule).splitlines())
    return next(line for line in lines if line and not line.startswith("#"))


def _is_optional(rule: RuleStatement) -> bool:
    """Say whether it is an `if` with no final `else`."""
    node: ast.stmt = rule.node
    while isinstance(node, ast.If) and len(node.orelse) == 1 and isinstance(node.orelse[0], ast.If):
        node = node.orelse[0]
    return isinstance(node, ast.If) and not node.orelse


def _commute(first: RuleStatement, second: RuleStatement) -> bool:
    """Say whether both only add to the value, or both only scale it, or they fill other keys."""
    if _targets(first).isdisjoint(_targets(second)):
        return True
    names = _plain_names(first.assigns & second.assigns)
    families = {_family(node, names) for rule in (first, second) for node in ast.walk(rule.node)}
    families.discard("")
    return len(families) == 1 and "other" not in families


def _targets(rule: RuleStatement) -> set[str]:
    targets: list[ast.expr] = []
    for node in ast.walk(rule.node):
        if isinstance(node, ast.AugAssign):
            targets.append(node.target)
        elif isinstance(node, ast.Assign):
            targets += [part for each in node.targets for part in getattr(each, "elts", [each])]
    return set(map(ast.unparse, targets))


def _family(node: ast.AST, names: set[str]) -> str:
    """Name a node's kind of step. A plain assignment, or a read of `names`, is "other"."""
    if isinstance(node, ast.AugAssign):
        is_text = isinstance(node.value, ast.Constant) and isinstance(node.value.value, str)
        appends = is_text or isinstance(node.value, ast.JoinedStr | ast.List)
        return "other" if appends else _FAMILIES.get(type(node.op), "other")
    if isinstance(node, ast.Name | ast.Attribute) and isinstance(node.ctx, ast.Load):
        name = node.id if isinstance(node, ast.Name) else node.attr
        return "other" if name in names else ""
    return "other" if isinstance(node, ast.Assign) else ""


def _plain_names(references: frozenset[str]) -> set[str]:
    """Give `rate` for a unit's references `7:rate` and `.rate`."""
    return {name.rpartition(":")[2].lstrip(".") for name in references}


def combination(pair: RulePair, tree: SourceTree) -> Iterator[Replacement]:
    """Skip the second rule when the first has applied."""
    first, second = pair.first.statement, pair.second.statement
    if not isinstance(first, cst.If) or not isinstance(second, cst.If):
        return
    inside = tree.inside(first.test)
    written = _plain_names(pair.between)
    repeatable = "\n" not in tree.code(first.test) and not any(
        isinstance(node, cst.Call | cst.NamedExpr | cst.Await | cst.Yield)
        or (isinstance(node, cst.Name) and node.value in written)
        for node in inside
    )
    applied, also = bracketed(first.test), None
    if not repeatable:  # so its outcome is kept in a variable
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
