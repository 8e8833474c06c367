"""The `one-of` operator: of several alternatives, one is left out or another one wins."""

from __future__ import annotations

from collections.abc import Iterator

import libcst as cst

from pytest_reqmut.mutate import traits
from pytest_reqmut.mutate.advice import quoted
from pytest_reqmut.mutate.replacement import Replacement, called_name
from pytest_reqmut.mutate.tree import SourceTree
from pytest_reqmut.mutate.unvaried import reading
from pytest_reqmut.mutate.unvaried.reading import atom, rewritten

_NAME = "one-of"
_MOST_ALTERNATIVES = 4
_CAUGHT_JUST_IN_CASE = {"TypeError", "KeyError", "AttributeError", "IndexError"}
_EXITS = (cst.Return, cst.Raise, cst.Continue, cst.Break)


def any_or_all(node: cst.Call, tree: SourceTree) -> Iterator[Replacement]:
    """Write `all` for `any`, and the reverse."""
    if other := {"any": "all", "all": "any"}.get(tree.code(node.func)):
        advice = "Try several items of which only some pass this check."
        yield rewritten(_NAME, node.func, other, advice)


def other_fallback(node: cst.BooleanOperation, tree: SourceTree) -> Iterator[Replacement]:
    """Write `b or a` for `a or b`, where either may supply the value."""
    if not isinstance(node.operator, cst.Or) or reading.is_condition(node, tree):
        return
    sides = (node.left, node.right)
    if all(_is_looked_up(side) for side in sides):
        first, second = (atom(side, tree) for side in sides)
        advice = traits.BOTH_SET.advice(first, second)
        yield rewritten(_NAME, node, f"{second} or {first}", advice)


def _is_looked_up(node: cst.BaseExpression) -> bool:
    if isinstance(node, cst.Call):
        return called_name(node) in ("get", "getattr", "getenv")
    is_variable = isinstance(node, cst.Name | cst.Attribute | cst.Subscript)
    return is_variable and not reading.is_literal(node)


def without_one(node: cst.Tuple, tree: SourceTree) -> Iterator[Replacement]:
    """Leave one class out of `isinstance` or `except`, or one name out of `in (A, B)`."""
    parent = tree.parent(node)
    if isinstance(parent, cst.Arg):
        is_choice = called_name(tree.parent(parent)) == "isinstance"
    else:
        is_choice = isinstance(parent, cst.ExceptHandler | cst.ComparisonTarget)
    if isinstance(parent, cst.ComparisonTarget):
        is_choice = isinstance(parent.operator, cst.In | cst.NotIn)
    if not is_choice or not 1 < len(node.elements) <= _MOST_ALTERNATIVES:
        return
    for element in node.elements:
        is_name = isinstance(element.value, cst.Name | cst.Attribute)  # a literal has its mutant
        if is_name and tree.code(element.value) not in _CAUGHT_JUST_IN_CASE:
            others = [each for each in node.elements if each is not element]
            advice = f"Try a case with {quoted(tree.code(element.value))} here."
            yield Replacement(_NAME, node, node.with_changes(elements=others), advice)


def usual_errors(node: cst.ExceptHandler, tree: SourceTree) -> Iterator[Replacement]:
    """Let `except Exception` catch only the errors that tests most often raise."""
    if node.type and tree.code(node.type) == "Exception":
        advice = "Try an unexpected kind of error here, such as a `KeyError`."
        yield rewritten(_NAME, node.type, "(OSError, RuntimeError, ValueError)", advice)


def dependent(node: cst.IndentedBlock, tree: SourceTree) -> Iterator[Replacement]:
    """Make the second of two separate `if` statements depend on the first."""
    for first, second in zip(node.body, node.body[1:], strict=False):
        if not (isinstance(first, cst.If) and isinstance(second, cst.If)):
            continue
        if not (_is_option(first, tree) and _is_option(second, tree)):
            continue
        earlier, later = atom(first.test, tree), atom(second.test, tree)
        if _names(first.test, tree) <= _names(second.test, tree):
            continue  # two checks of one value seldom vary freely
        if _assigned(first, tree) & _assigned(second, tree):
            continue  # two rules on one value are the matter of `combination`
        advice = traits.WITHOUT.advice(later, earlier)
        yield rewritten(_NAME, second.test, f"{earlier} and {later}", advice)
        advice = traits.TOGETHER.advice(later, earlier)
        yield rewritten(_NAME, second.test, f"not {earlier} and {later}", advice)


def _is_option(statement: cst.If, tree: SourceTree) -> bool:
    """Say whether it adds a step for some inputs, and its condition can be asked again."""
    if statement.orelse or not reading.is_simple(statement.test, tree):
        return False
    exits = any(isinstance(each, _EXITS) for each in tree.inside(statement.body))
    return not exits and _names(statement.test, tree).isdisjoint(_assigned(statement, tree))


def _assigned(statement: cst.If, tree: SourceTree) -> set[str]:
    inside = tree.inside(statement.body)
    return {tree.code(n.target) for n in inside if isinstance(n, cst.AssignTarget | cst.AugAssign)}


def _names(node: cst.CSTNode, tree: SourceTree) -> set[str]:
    names = (each for each in tree.inside(node) if isinstance(each, cst.Name | cst.Attribute))
    return {tree.code(each) for each in names if not reading.is_literal(each)}
