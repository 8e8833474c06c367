"""Operators that leave something out: `drop-rule`, `first-only` and `no-value`."""

from __future__ import annotations

from collections.abc import Iterator

import libcst as cst

from pytest_reqmut.mutate.positions import Layout
from pytest_reqmut.mutate.proposal import Proposal, bracketed, called_name, in_place_of, quoted

_LOOPS = (cst.For, cst.While)


def guard(node: cst.If | cst.IfExp | cst.CompIf | cst.While, layout: Layout) -> Iterator[Proposal]:
    if not isinstance(node.test, cst.Name) or node.test.value not in ("True", "False"):
        yield from _forced(node.test, layout, also_true=not isinstance(node, cst.While))


def _forced(test: cst.BaseExpression, layout: Layout, also_true: bool) -> Iterator[Proposal]:
    code = layout.code(test)
    for value in ("False", "True") if also_true else ("False",):
        new: cst.BaseExpression = cst.Name(value)
        if ":=" in code:  # the names that it binds are still needed
            join = cst.And() if value == "False" else cst.Or()
            new = cst.BooleanOperation(bracketed(test), join, new)
        state = "holds" if value == "False" else "does not hold"
        hint = f"No test checks a case in which {quoted(code)} {state}."
        yield Proposal("drop-rule", test, new, hint)


def case(node: cst.MatchCase, layout: Layout) -> Iterator[Proposal]:
    if node.guard:
        yield from _forced(node.guard, layout, also_true=True)
    else:
        space = cst.SimpleWhitespace(" ")
        new = node.with_changes(
            guard=cst.Name("False"), whitespace_before_if=space, whitespace_after_if=space
        )
        hint = f"No test checks the case {quoted(layout.code(node.pattern))}."
        yield Proposal("drop-rule", node, new, hint)


def handler(node: cst.ExceptHandler | cst.ExceptStarHandler, layout: Layout) -> Iterator[Proposal]:
    if node.type:
        hint = f"No test checks that {quoted(layout.code(node.type))} is handled here."
        yield Proposal("drop-rule", node.type, cst.Tuple([]), hint)


def operand(node: cst.BooleanOperation, layout: Layout) -> Iterator[Proposal]:
    both = isinstance(node.operator, cst.And)
    for dropped, kept in ((node.left, node.right), (node.right, node.left)):
        if isinstance(dropped, cst.BooleanOperation) and type(dropped.operator) is type(
            node.operator
        ):
            continue  # each link of the chain is dropped in its own turn
        state = "fails" if both else "holds"
        hint = f"No test checks a case in which only {quoted(layout.code(dropped))} {state}."
        if "\n" in layout.code(node.operator) and _is_condition(node, layout):
            yield Proposal("drop-rule", dropped, cst.Name(str(both)), hint)
        else:
            yield Proposal("drop-rule", node, in_place_of(node, kept), hint)


def _is_condition(node: cst.BooleanOperation, layout: Layout) -> bool:
    """Whether only its truth matters, so that an operand can give way to True or False."""
    above = next(a for a in layout.ancestors(node) if not isinstance(a, cst.BooleanOperation))
    tests = (cst.Comparison, cst.UnaryOperation)
    return isinstance(above, cst.If | cst.While | cst.CompIf) or any(
        isinstance(side, tests) for side in (node.left, node.right)
    )


def clamp(node: cst.Call, layout: Layout) -> Iterator[Proposal]:
    plain = not any(arg.keyword or arg.star for arg in node.args)
    if called_name(node) in ("min", "max", "minimum", "maximum") and len(node.args) == 2 and plain:
        whole = isinstance(layout.parent(node), cst.BaseSmallStatement | cst.Arg)
        for kept, dropped in (node.args, node.args[::-1]):
            bare = whole and "\n" not in layout.code(kept.value)
            new = in_place_of(node, kept.value if bare else bracketed(kept.value))
            hint = f"No test checks a case that {quoted(layout.code(dropped.value))} decides."
            yield Proposal("drop-rule", node, new, hint)


def statement(node: cst.BaseSmallStatement, layout: Layout) -> Iterator[Proposal]:
    code = layout.code(node)
    if "yield" in code or not _is_removable(node, layout):
        return
    new: cst.BaseSmallStatement = cst.Pass(semicolon=node.semicolon)
    hint = f"No test fails when {quoted(code)} is left out."
    if isinstance(node, cst.Raise):
        hint = "No test checks that this error is raised."
        if node.exc and "\n" in code:
            new = cst.Expr(node.exc, semicolon=node.semicolon)
    spare = isinstance(node, cst.Assert) or _is_whole_rule(node, layout)
    yield Proposal("drop-rule", node, new, hint, spare=spare)


def _is_removable(node: cst.BaseSmallStatement, layout: Layout) -> bool:
    """A first assignment is not: without it, any test at all fails on an unbound name."""
    if isinstance(node, cst.Expr):
        return isinstance(node.value, cst.Call | cst.Await)
    if isinstance(node, cst.Assign):
        target = node.targets[0].target
        if isinstance(target, cst.Name):
            inside = (n for n in layout.inside(node.value) if isinstance(n, cst.Name))
            return any(n.value == target.value and _is_variable(n, layout) for n in inside)
        function = next((a for a in layout.ancestors(node) if isinstance(a, cst.FunctionDef)), None)
        sets_up = function is not None and function.name.value == "__init__"
        return isinstance(target, cst.Subscript) or (
            isinstance(target, cst.Attribute) and not sets_up
        )
    if isinstance(node, cst.Return):
        bare = node.value is None or layout.code(node.value) == "None"
        return bare and not _is_last(node, (cst.FunctionDef,), layout)
    if isinstance(node, cst.Continue):
        return not _is_last(node, _LOOPS, layout)
    return isinstance(node, cst.AugAssign | cst.Raise | cst.Break | cst.Del | cst.Assert)


def _is_variable(name: cst.Name, layout: Layout) -> bool:
    parent = layout.parent(name)
    return name not in (getattr(parent, "attr", None), getattr(parent, "keyword", None))


def _is_last(node: cst.CSTNode, holders: tuple[type, ...], layout: Layout) -> bool:
    """Whether nothing would follow it in its function or loop anyway."""
    for above in layout.ancestors(node):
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


def _is_whole_rule(node: cst.CSTNode, layout: Layout) -> bool:
    """Whether removing it is the same as forcing its guard to false."""
    for above in layout.ancestors(node):
        if not isinstance(above, cst.BaseSuite | cst.SimpleStatementLine):
            return isinstance(above, cst.If) and not above.orelse
        if len(above.body) > 1:
            break
    return False


def first_only(node: cst.For | cst.CompFor, layout: Layout) -> Iterator[Proposal]:
    if node.asynchronous or called_name(node.iter) in ("count", "cycle", "repeat"):
        return  # these cannot be listed
    shown = quoted(layout.code(node.iter))
    # Unlike `list(items)`, this works where a project has its own `list`.
    one, listed = cst.Integer("1"), cst.List([cst.StarredElement(bracketed(node.iter))])
    for which, part in (
        ("first", cst.Slice(None, one)),
        ("last", cst.Slice(cst.UnaryOperation(cst.Minus(), one), None)),
    ):
        hint = f"No test has several items in {shown} where more than the {which} one matters."
        new = cst.Subscript(listed, [cst.SubscriptElement(part)])
        yield Proposal("first-only", node.iter, new, hint, "items")


def no_value(node: cst.CSTNode, layout: Layout) -> Iterator[Proposal]:
    value = getattr(node, "value", None)
    if not isinstance(value, cst.BaseExpression) or getattr(node, "star", None):
        return
    code = layout.code(value)
    begin = layout.span(node)[0]
    starts_line = not layout.text[layout.text.rfind("\n", 0, begin) + 1 : begin].strip()
    if "yield" not in code and (
        starts_line or isinstance(node, cst.BaseSmallStatement | cst.Yield)
    ):
        new = cst.SimpleString('""') if code == "None" else cst.Name("None")
        if code != "None" or isinstance(node, cst.Assign | cst.AnnAssign):
            hint = f"No test depends on the value of {quoted(code)} here."
            yield Proposal("no-value", value, new, hint, spare=True)
