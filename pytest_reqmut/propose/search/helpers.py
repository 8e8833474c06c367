"""Copies of the tests' own functions and classes, such as a fake clock, where they stand alone."""

from __future__ import annotations

import ast
import builtins
import inspect
import linecache
import textwrap
from types import CodeType

from pytest_reqmut.propose.search.nodes import Node

ANY_FUNCTION = Node("lambda", "lambda *args, **kwargs: args")
_LONGEST_CLASS = 25


def as_lambda(code: CodeType) -> Node | None:
    for found in ast.walk(ast.parse("".join(linecache.getlines(code.co_filename)))):
        if isinstance(found, ast.Lambda | ast.FunctionDef) and found.lineno == code.co_firstlineno:
            body = found.body
            if isinstance(body, list):
                if len(body) != 1 or not isinstance(body[0], ast.Return) or not body[0].value:
                    return None
                body = body[0].value
            whole = _without_annotations(ast.Lambda(found.args, body))
            return Node("lambda", ast.unparse(whole)) if _stands_alone(whole) else None
    return None


def as_helper(cls: type) -> Node | None:
    try:
        tree = ast.parse(textwrap.dedent(inspect.getsource(cls)))
    except (OSError, SyntaxError, TypeError):
        return None
    for found in ast.walk(tree):
        if isinstance(found, ast.ClassDef):
            found.bases = [base for base in found.bases if ast.unparse(base) != "object"]
    source = ast.unparse(_without_annotations(tree)).replace(":\n\n", ":\n", 1)
    is_plain = source.count("\n") < _LONGEST_CLASS and not cls.__name__.startswith("Test")
    return Node("helper", source, value=cls.__name__) if is_plain and _stands_alone(tree) else None


def _without_annotations(tree: ast.AST) -> ast.AST:
    for node in ast.walk(tree):
        if isinstance(node, ast.arg):
            node.annotation = None
        elif isinstance(node, ast.FunctionDef):
            node.returns = None
    return tree


def _stands_alone(tree: ast.AST) -> bool:
    names = [node for node in ast.walk(tree) if isinstance(node, ast.Name)]
    bound = {node.arg for node in ast.walk(tree) if isinstance(node, ast.arg)}
    bound |= {node.id for node in names if isinstance(node.ctx, ast.Store)}
    return all(node.id in bound or node.id in vars(builtins) for node in names)
