"""Small questions about the statements of a module, for showing code and for merging tests."""

from __future__ import annotations

import ast

from pytest_reqmut.core.outline import Function


def bound_name(alias: ast.alias) -> str:
    """The name that an import binds."""
    return alias.asname or alias.name.partition(".")[0]


def defines(node: ast.stmt) -> list[str]:
    """The names that a definition, an import or an assignment binds."""
    if isinstance(node, Function | ast.ClassDef):
        return [node.name]
    if isinstance(node, ast.Import | ast.ImportFrom):
        return [bound_name(alias) for alias in node.names]
    if isinstance(node, ast.Assign | ast.AnnAssign):
        targets = node.targets if isinstance(node, ast.Assign) else [node.target]
        parts = (part for target in targets for part in ast.walk(target))
        return [p.id for p in parts if isinstance(p, ast.Name) and isinstance(p.ctx, ast.Store)]
    return []


def uses(tree: ast.AST) -> set[str]:
    """The names, attributes and parameters in some code. A parameter may name a fixture."""
    found = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.Name):
            found.add(node.id)
        elif isinstance(node, ast.Attribute):
            found.add(node.attr)
        elif isinstance(node, ast.arg):
            found.add(node.arg)
    return found


def is_fixture(node: ast.stmt, word: str = "fixture") -> bool:
    """Whether this is a function with the word in a decorator."""
    return isinstance(node, Function) and any(word in ast.unparse(d) for d in node.decorator_list)


def single_imports(node: ast.stmt) -> dict[str, str]:
    """Split an import into statements of one name each, and give the name that each binds."""
    assert isinstance(node, ast.Import | ast.ImportFrom)
    start = ""
    if isinstance(node, ast.ImportFrom):
        start = f"from {'.' * node.level}{node.module or ''} "
    return {f"{start}import {ast.unparse(alias)}": bound_name(alias) for alias in node.names}
