"""Operators that leave something out: `drop-rule`, `first-only` and `no-value`."""

from __future__ import annotations

from collections.abc import Iterator

import libcst as cst

from pytest_reqmut.mutate.advice import quoted
from pytest_reqmut.mutate.replacement import (
    Replacement,
    bracketed,
    called_name,
    in_place_of,
)
from pytest_reqmut.mutate.tree import SourceTree

_LOOPS = (cst.For, cst.While)


def guard(
    node: cst.If | cst.IfExp | cst.CompIf | cst.While, tree: SourceTree
) -> Iterator[Replacement]:
    """Force a condition to false and to true."""
    if not isinstance(node.test, cst.Name) or node.test.value not in ("True", "False"):
        yield from _forced(node.test, tree, also_true=not isinstance(node, cst.While))


def _forced(test: cst.BaseExpression, tree: SourceTree, also_true: bool) -> Iterator[Replacement]:
    code = tree.code(test)
    for value in ("False", "True") if also_true else ("False",):
        new: cst.BaseExpression = cst.Name(value)
        if ":=" in code:  # the names that it binds are still needed
            join = cst.And() if value == "False" else cst.Or()
            new = cst.BooleanOperation(bracketed(test), join, new)
        state = "holds" if value == "False" else "does not hold"
        advice = f"Try a case in which {quoted(code)} {state}, and check the outcome."
        yield Replacement("drop-rule", test, new, advice)


def case(node: cst.MatchCase, tree: SourceTree) -> Iterator[Replacement]:
    """Disable a `case`, or force its guard."""
    if node.guard:
        yield from _forced(node.guard, tree, also_true=True)
    else:
        space = cst.SimpleWhitespace(" ")
        new = node.with_changes(
            guard=cst.Name("False"), whitespace_before_if=space, whitespace_after_if=space
        )
        advice = f"Try the case {quoted(tree.code(node.pattern))}, and check the outcome."
        yield Replacement("drop-rule", node, new, advice)


def handler(
    node: cst.ExceptHandler | cst.ExceptStarHandler, tree: SourceTree
) -> Iterator[Replacement]:
    """Let an `except` catch nothing."""
    if node.type:
        advice = (
            f"Try a case that raises {quoted(tree.code(node.type))} here, and check the outcome."
        )
        yield Replacement("drop-rule", node.type, cst.Tuple([]), advice)


def operand(node: cst.BooleanOperation, tree: SourceTree) -> Iterator[Replacement]:
    """Leave out one side of `and` or `or`."""
    both = isinstance(node.operator, cst.And)
    for dropped, kept in ((node.left, node.right), (node.right, node.left)):
        if isinstance(dropped, cst.BooleanOperation) and type(dropped.operator) is type(
            node.operator
        ):
            continue  # each link of the chain is dropped in its own turn
        state = "fails" if both else "holds"
        advice = f"Try a case in which only {quoted(tree.code(dropped))} {state}."
        if not both and kept is node.left and not _is_condition(node, tree):
            advice = f"Try a case in which {quoted(tree.code(kept))} is None, empty or false."
        if "\n" in tree.code(node.operator) and _is_condition(node, tree):
            yield Replacement("drop-rule", dropped, cst.Name(str(both)), advice)
        else:
            yield Replacement("drop-rule", node, in_place_of(node, kept), advice)


def _is_condition(node: cst.BooleanOperation, tree: SourceTree) -> bool:
    """Say whether only its truth matters, so that an operand can give way to True or False."""
    above = next(a for a in tree.ancestors(node) if not isinstance(a, cst.BooleanOperation))
    tests = (cst.Comparison, cst.UnaryOperation)
    return isinstance(above, cst.If | cst.While | cst.CompIf) or any(
        isinstance(side, tests) for side in (node.left, node.right)
    )


def clamp(node: cst.Call, tree: SourceTree) -> Iterator[Replacement]:
    """Leave out one side of `min` or `max`."""
    plain = not any(arg.keyword or arg.star for arg in node.args)
    if called_name(node) in ("min", "max", "minimum", "maximum") and len(node.args) == 2 and plain:
        whole = isinstance(tree.parent(node), cst.BaseSmallStatement | cst.Arg)
        for kept, dropped in (node.args, node.args[::-1]):
            bare = whole and "\n" not in tree.code(kept.value)
            new = in_place_of(node, kept.value if bare else bracketed(kept.value))
            advice = f"Try a case that {quoted(tree.code(dropped.value))} decides."
            yield Replacement("drop-rule", node, new, advice)


def statement(node: cst.BaseSmallStatement, tree: SourceTree) -> Iterator[Replacement]:
    """Remove a statement."""
    code = tree.code(node)
    if "yield" in code or not _is_removable(node, tree):
        return
    new: cst.BaseSmallStatement = cst.Pass(semicolon=node.semicolon)
    advice = f"Try asserting on what {quoted(code)} does."
    if isinstance(node, cst.Break | cst.Continue):
        advice = "Try more items after the one that gets here, and check the outcome."
    if isinstance(node, cst.Raise):
        advice = "Try a test that expects this very error."
        if node.exc and "\n" in code:
            new = cst.Expr(node.exc, semicolon=node.semicolon)
    spare = isinstance(node, cst.Assert) or _is_whole_rule(node, tree)
    yield Replacement("drop-rule", node, new, advice, spare=spare)


def _is_removable(node: cst.BaseSmallStatement, tree: SourceTree) -> bool:
    """Say whether removing it tells something. Without a first assignment, every test fails."""
    if isinstance(node, cst.Expr):
        return isinstance(node.value, cst.Call | cst.Await)
    if isinstance(node, cst.Assign):
        target = node.targets[0].target
        if isinstance(target, cst.Name):
            inside = (n for n in tree.inside(node.value) if isinstance(n, cst.Name))
            return any(n.value == target.value and _is_variable(n, tree) for n in inside)
        function = next((a for a in tree.ancestors(node) if isinstance(a, cst.FunctionDef)), None)
        sets_up = function is not None and function.name.value == "__init__"
        return isinstance(target, cst.Subscript) or (
            isinstance(target, cst.Attribute) and not sets_up
        )
    if isinstance(node, cst.Return):
        bare = node.value is None or tree.code(node.value) == "None"
        return bare and not _is_last(node, (cst.FunctionDef,), tree)
    if isinstance(node, cst.Continue):
        return not _is_last(node, _LOOPS, tree)
    return isinstance(node, cst.AugAssign | cst.Raise | cst.Break | cst.Del | cst.Assert)


def _is_variable(name: cst.Name, tree: SourceTree) -> bool:
    parent = tree.parent(name)
    return name not in (getattr(parent, "attr", None), getattr(parent, "keyword", None))


def _is_last(node: cst.CSTNode, holders: tuple[type, ...], tree: SourceTree) -> bool:
    """Say whether nothing would follow it in its function or loop anyway."""
    for above in tree.ancestors(node):
        if isinstance(above, holders):
            return True
        if isinstance(above, _LOOPS) or (isinstance(above, cst.Try) and above.orelse):
            return False
        if (
            isinstance(above, cst.BaseSuite | cst.SimpleStatementLine)
            and above.body[-1] is not node
        ):
            return False
        node = above
    return False


def _is_whole_rule(node: cst.CSTNode, tree: SourceTree) -> bool:
    """Say whether removing it is the same as forcing its guard to false."""
    for above in tree.ancestors(node):
        if not isinstance(above, cst.BaseSuite | cst.SimpleStatementLine):
            return isinstance(above, cst.If) and not above.orelse
        if len(above.body) > 1:
            break
    return False


def first_only(node: cst.For | cst.CompFor, tree: SourceTree) -> Iterator[Replacement]:
    """Let a loop handle only its first item, or only its last."""
    if node.asynchronous or called_name(node.iter) in ("count", "cycle", "repeat"):
        return  # these cannot be listed
    shown = quoted(tree.code(node.iter))
    # Unlike `list(items)`, this works where a project has its own `list`.
    one, listed = cst.Integer("1"), cst.List([cst.StarredElement(bracketed(node.iter))])
    advice = f"Try several items in {shown}, and check the outcome for each."
    for part in (cst.Slice(None, one), cst.Slice(cst.UnaryOperation(cst.Minus(), one), None)):
        new = cst.Subscript(listed, [cst.SubscriptElement(part)])
        yield Replacement("first-only", node.iter, new, advice, "items")


def no_value(node: cst.CSTNode, tree: SourceTree) -> Iterator[Replacement]:
    """Put None for a value. It is kept only on a line with no other mutant."""
    value = getattr(node, "value", None)
    if not isinstance(value, cst.BaseExpression) or getattr(node, "star", None):
        return
    code = tree.code(value)
    begin = tree.span(node)[0]
    starts_line = not tree.text[tree.text.rfind("\n", 0, begin) + 1 : begin].strip()
    if "yield" not in code and (
        starts_line or isinstance(node, cst.BaseSmallStatement | cst.Yield)
    ):
        new = cst.SimpleString('""') if code == "None" else cst.Name("None")
        if code != "None" or isinstance(node, cst.Assign | cst.AnnAssign):
            advice = f"Try asserting on what {quoted(code)} is used for."
            if code in ("None", "..."):
                advice = "Try leaving this value out, and check the outcome."
            yield Replacement("no-value", value, new, advice, spare=True)
