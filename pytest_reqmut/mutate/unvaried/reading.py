"""What these operators share: questions about a variable, and a short way to write a change."""

from __future__ import annotations

import re
from typing import NamedTuple

import libcst as cst

from pytest_reqmut.mutate.replacement import Replacement, bracketed
from pytest_reqmut.mutate.tree import SourceTree


class Method(NamedTuple):
    """A call such as `name.strip()`."""

    receiver: cst.BaseExpression
    name: str
    arguments: list[cst.BaseExpression]


def method_call(node: cst.CSTNode | None) -> Method | None:
    """Take a method call apart, if it has only plain positional arguments."""
    if not isinstance(node, cst.Call) or not isinstance(node.func, cst.Attribute):
        return None
    if any(argument.keyword or argument.star for argument in node.args):
        return None
    return Method(node.func.value, node.func.attr.value, [each.value for each in node.args])


def rewritten(operator: str, old: cst.CSTNode, code: str, advice: str) -> Replacement:
    """Replace an expression by this code. It must bind as tightly as the old one does."""
    try:
        new = cst.parse_expression(code)
    except cst.ParserSyntaxError:  # it spans lines, and had its brackets from the code around it
        new = cst.parse_expression(f"({code})")
    if getattr(old, "lpar", None):
        new = bracketed(new)
    return Replacement(operator, old, new, advice)


def atom(node: cst.BaseExpression, tree: SourceTree) -> str:
    """Write an expression so that it can stand beside any operator."""
    code = tree.code(node)
    is_display = isinstance(node, cst.List | cst.ListComp | cst.Dict | cst.Set)
    return code if is_display or bracketed(node) is node else f"({code})"


def is_simple(node: cst.CSTNode, tree: SourceTree) -> bool:
    """Say whether an expression can be evaluated a second time without effect."""
    acting = (cst.Call, cst.Await, cst.NamedExpr, cst.Yield)
    return not any(isinstance(inner, acting) for inner in tree.inside(node))


def is_condition(node: cst.CSTNode, tree: SourceTree) -> bool:
    """Say whether only the truth of an expression is used."""
    parent = tree.parent(node)
    if isinstance(parent, cst.BooleanOperation):
        return is_condition(parent, tree)
    if isinstance(parent, cst.UnaryOperation):
        return isinstance(parent.operator, cst.Not)
    return getattr(parent, "test", None) is node


def is_literal(node: cst.CSTNode) -> bool:
    """Say whether it is a number, a string, or the name of a constant."""
    if isinstance(node, cst.Name):
        return node.value in ("True", "False", "None") or node.value.isupper()
    return isinstance(node, cst.BaseNumber | cst.SimpleString)


def function_of(node: cst.CSTNode, tree: SourceTree) -> cst.FunctionDef | None:
    """Find the innermost function in whose body the node lies."""
    for above in tree.ancestors(node):
        if isinstance(above, cst.FunctionDef) and above.body is node:
            return above
        node = above
    return None


def parameter(node: cst.CSTNode, tree: SourceTree) -> cst.Param | None:
    """Find the parameter that a name refers to."""
    function = function_of(node, tree) if isinstance(node, cst.Name) else None
    if not isinstance(node, cst.Name) or function is None:
        return None
    listed = function.params
    for each in (*listed.posonly_params, *listed.params, *listed.kwonly_params):
        if each.name.value == node.value:
            return each
    return None


def declared_types(node: cst.CSTNode, tree: SourceTree) -> set[str]:
    """Give the types that the file declares for a parameter or attribute, such as {"int", "None"}.

    An attribute is taken to be the field of that name, if the file's classes agree on its type.
    """
    annotations = set()
    if isinstance(node, cst.Attribute):
        annotations = tree.fields.get(node.attr.value, set())
    elif (declared := parameter(node, tree)) and declared.annotation:
        annotations = {tree.code(declared.annotation.annotation)}
    if len(annotations) != 1:
        return set()
    (text,) = annotations
    text = re.sub(r"^Annotated\[\s*([^,]*),.*", r"\1", text, flags=re.DOTALL)
    text = re.sub(r"^Optional\[(.*)\]$", r"\1 | None", text)
    return {name.strip() for name in re.sub(r"\[.*\]", "", text).split("|")}
