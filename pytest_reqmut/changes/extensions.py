"""Recognises an edit that only adds to a test, and so cannot make it catch less."""

import ast
import copy
import re
from collections.abc import Callable, Sequence

from pytest_reqmut.changes.blocks import Block
from pytest_reqmut.core.outline import Function

_ONLY_LOOKS = re.compile(
    r"len|isinstance|type|str|repr|(pytest\.)?approx|self\.assert(?!Raises)\w+"
)


def only_extends(old: Block, new: Block) -> bool:
    """Whether the new test is the old one with more cases, plain assertions or a longer end."""
    was, now = old.node, new.node
    if not (old.is_test and isinstance(was, Function) and isinstance(now, Function)):
        return False
    if (old.scope, type(was), was.name) != (new.scope, type(now), now.name):
        return False
    if len(was.decorator_list) != len(now.decorator_list) or not _same(was.args, now.args):
        return False
    if _yields(now) and not _yields(was):  # unittest passes a generator without running it
        return False
    decorators = zip(was.decorator_list, now.decorator_list, strict=True)
    keeps_cases = all(_same(a, b) or _has_more_cases(a, b) for a, b in decorators)
    return keeps_cases and _starts_with(now.body, was.body, may_skip=_is_plain_assertion)


def _has_more_cases(old: ast.expr, new: ast.expr) -> bool:
    """Whether both are one `parametrize` mark, but for further rows in its literal list."""
    was, now = _cases(old), _cases(new)
    if was is None or now is None or not _same(_without_cases(old), _without_cases(new)):
        return False
    return _starts_with(now, was, may_skip=lambda case: True)


def _cases(mark: ast.expr) -> Sequence[ast.expr] | None:
    if isinstance(mark, ast.Call) and ast.unparse(mark.func).endswith("parametrize"):
        match mark.args:
            case [_, ast.List(cases) | ast.Tuple(cases)]:
                return cases
    return None


def _without_cases(mark: ast.expr) -> ast.expr:
    assert isinstance(mark, ast.Call)
    bare = copy.copy(mark)
    bare.args = mark.args[:1]
    return bare


def _starts_with(
    new: Sequence[ast.AST], old: Sequence[ast.AST], may_skip: Callable[[ast.AST], bool]
) -> bool:
    """Whether `new` holds all of `old` in order, and before its end only what may be skipped."""
    matched = 0
    for node in new:
        if matched == len(old):
            break
        if _same(node, old[matched]):
            matched += 1
        elif not may_skip(node):
            return False
    return matched == len(old)


def _is_plain_assertion(node: ast.AST) -> bool:
    """Whether it only looks. `assert client.post(...).ok` changes what the next lines check."""
    is_assertion = isinstance(node, ast.Assert | ast.Expr)
    if not (is_assertion and ast.unparse(node).startswith(("assert ", "self.assert"))):
        return False
    parts = list(ast.walk(node))
    called = (ast.unparse(part.func) for part in parts if isinstance(part, ast.Call))
    acts = any(isinstance(part, ast.NamedExpr | ast.Await) for part in parts)
    return not acts and all(map(_ONLY_LOOKS.fullmatch, called))


def _yields(function: ast.AST) -> bool:
    return any(isinstance(node, ast.Yield | ast.YieldFrom) for node in ast.walk(function))


def _same(one: ast.AST, other: ast.AST) -> bool:
    return ast.dump(one) == ast.dump(other)
