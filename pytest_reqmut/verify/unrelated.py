"""Finds the test files that a job need not import, when it runs none of their tests.

The import of any test file can hide a mutant, as by setting the mutated constant. So one is
unrelated only if all that ran for it, in any file, was seen to do no more than define names.
"""

from __future__ import annotations

import ast
from collections.abc import Iterable
from functools import cache, cached_property
from pathlib import Path

from pytest_reqmut.core.outline import Function, Outline
from pytest_reqmut.observe.activity import Activity
from pytest_reqmut.observe.suite import Suite, lines_of

_DEFINES = (ast.Import, ast.ImportFrom, ast.ClassDef, Function, ast.Pass, ast.If, ast.Try)


class UnrelatedFiles:
    def __init__(self, suite: Suite) -> None:
        self._suite = suite
        self._file_of = [name.partition("::")[0] for name in suite.ids]
        self._to = cache(lambda path: frozenset(f for f, a in self._inert if path not in a.arcs))

    def of(self, path: str, tests: Iterable[int]) -> frozenset[str]:
        """To this mutated file, in a job that runs these tests."""
        return self._to(path).difference(self._file_of[test] for test in tests)

    @cached_property
    def _inert(self) -> list[tuple[str, Activity]]:
        return [(file, seen) for file, seen in self._suite.files.items() if self._is_inert(seen)]

    def _is_inert(self, activity: Activity) -> bool:
        if not activity.arcs or activity.has(*activity.effects.keys() - {"runs", "read", "list"}):
            return False
        for path, arcs in activity.arcs.items():
            try:
                outline = Outline(Path(self._suite.project.root, path).read_bytes())
            except (OSError, SyntaxError, ValueError, RecursionError):
                return False
            lines, nodes = lines_of(arcs), ast.walk(outline.tree)
            ran = (node for node in nodes if isinstance(node, ast.stmt) and node.lineno in lines)
            if not all(_only_defines(node, outline) for node in ran):
                return False
        return True


def _only_defines(node: ast.stmt, outline: Outline) -> bool:
    """A call is taken on trust only as a decorator, a mark or a field of a class."""
    around = outline.at(node.lineno)
    if isinstance(node, ast.Assign | ast.AnnAssign):
        targets = node.targets if isinstance(node, ast.Assign) else [node.target]
        names = [getattr(target, "id", "") for target in targets]
        is_trusted = names == ["pytestmark"] or (around and not around.outermost_function)
        has_call = any(isinstance(each, ast.Call) for each in ast.walk(node))
        return all(names) and bool(is_trusted or not has_call)
    is_docstring = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
    return is_docstring or isinstance(node, _DEFINES)
