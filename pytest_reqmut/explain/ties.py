"""Recognises `>=` for `>` where both branches agree on the threshold, so no input can kill it.

In `if kg > LIMIT: fee += (kg - LIMIT) * RATE`, the mutant differs only where `kg` equals `LIMIT`.
With one put for the other, the branch reads `fee += 0`, which does nothing.
"""

from __future__ import annotations

import ast
from collections.abc import Sequence

from pytest_reqmut.explain.changes import NodeChange, ParsedFile, rebuilt

_EDGES = ({ast.Lt, ast.LtE}, {ast.Gt, ast.GtE})


def tie(change: NodeChange) -> ast.Compare | None:
    """Give the comparison, if the mutant moves its edge and the branches agree there."""
    old, new = change.old, change.new
    if not (isinstance(old, ast.Compare) and isinstance(new, ast.Compare) and len(old.ops) == 1):
        return None
    if {type(old.ops[0]), type(new.ops[0])} not in _EDGES:
        return None
    condition: ast.AST = old
    while isinstance(change.file.parents[condition], ast.BoolOp | ast.UnaryOp):
        condition = change.file.parents[condition]
    branch = change.file.parents[condition]
    if getattr(branch, "test", None) is not condition or _may_act(condition):
        return None
    edge = _Edge(old)
    if isinstance(branch, ast.IfExp) and edge.value(branch.body) == edge.value(branch.orelse):
        return old
    if isinstance(branch, ast.If) and _arms_agree(branch, change.file, edge):
        return old
    return None


class _Edge:
    """Code as it reads where the two sides of a comparison are equal."""

    def __init__(self, comparison: ast.Compare) -> None:
        varying, self._fixed = comparison.left, comparison.comparators[0]
        if isinstance(varying, ast.Constant):
            varying, self._fixed = self._fixed, varying
        self._varying = ast.unparse(varying)

    def value(self, node: ast.expr) -> str:
        """Write an expression in its simplest form."""
        return ast.unparse(self._simplified(node))

    def steps(self, statements: Sequence[ast.stmt]) -> list[str]:
        """Write statements out up to their `return`, without those at the start that do nothing."""
        steps: list[str] = []
        for statement in statements:
            if steps:  # the two sides may be equal no more
                steps.append(ast.unparse(statement))
            elif step := self._step(statement):
                steps.append(step)
            if isinstance(statement, ast.Return):
                break
        return steps

    def _step(self, statement: ast.stmt) -> str:
        if isinstance(statement, ast.Pass):
            return ""
        if isinstance(statement, ast.Return) and statement.value:
            return f"return {self.value(statement.value)}"
        if isinstance(statement, ast.AugAssign):
            target: ast.expr = statement.target
            value = self.value(ast.BinOp(target, statement.op, statement.value))
        elif isinstance(statement, ast.Assign) and len(statement.targets) == 1:
            target, value = statement.targets[0], self.value(statement.value)
        else:
            return ast.unparse(statement)
        # A variable may be bound here for the first time, but then its value cannot be its own.
        return "" if value == self.value(target) else f"{ast.unparse(target)} = {value}"

    def _simplified(self, node: ast.AST) -> ast.AST:
        def simplify(inner: ast.AST) -> ast.AST | None:
            if isinstance(inner, ast.expr) and ast.unparse(inner) == self._varying:
                return self._fixed
            if isinstance(inner, ast.BinOp):
                left, right = self._simplified(inner.left), self._simplified(inner.right)
                assert isinstance(left, ast.expr) and isinstance(right, ast.expr)
                return _arithmetic(left, inner.op, right)
            is_negated = isinstance(inner, ast.UnaryOp) and isinstance(inner.op, ast.USub)
            if is_negated and _is(self._simplified(inner.operand), 0):  # type: ignore[attr-defined]
                return ast.Constant(0)
            if _is(inner, 0):  # 0.0 too
                return ast.Constant(0)
            return None

        return rebuilt(node, simplify)


def _arms_agree(branch: ast.If, file: ParsedFile, edge: _Edge) -> bool:
    after = file.after(branch)
    taken, other = edge.steps([*branch.body, *after]), edge.steps([*branch.orelse, *after])
    return taken == other


def _arithmetic(left: ast.expr, operator: ast.operator, right: ast.expr) -> ast.expr:
    """Apply the rules for 0 and 1, and for a value less itself."""
    whole = ast.BinOp(left, operator, right)
    if _may_act(whole):
        return whole
    if isinstance(operator, ast.Sub) and ast.unparse(left) == ast.unparse(right):
        return ast.Constant(0)
    if isinstance(operator, ast.Add | ast.Sub) and _is(right, 0):
        return left
    if isinstance(operator, ast.Add) and _is(left, 0):
        return right
    if isinstance(operator, ast.Mult | ast.Div | ast.FloorDiv) and _is(left, 0):
        return left
    if isinstance(operator, ast.Mult) and _is(right, 0):
        return right
    if isinstance(operator, ast.Mult | ast.Div) and _is(right, 1):
        return left
    return whole


def _is(node: ast.AST, number: int) -> bool:
    is_number = isinstance(node, ast.Constant) and type(node.value) in (int, float)
    return is_number and getattr(node, "value", None) == number


def _may_act(node: ast.AST) -> bool:
    """Say whether code might do more than give a value."""
    for inner in ast.walk(node):
        if isinstance(inner, ast.Call) and getattr(inner.func, "id", "") != "len":
            return True
        if isinstance(inner, ast.NamedExpr | ast.Await | ast.Yield | ast.YieldFrom):
            return True
    return False
