"""The project's files, as far as a task may show them."""

from __future__ import annotations

import ast
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from pytest_reqmut.core.files import project_files
from pytest_reqmut.core.outline import Outline, first_line, last_line
from pytest_reqmut.core.sources import read_source, split_lines
from pytest_reqmut.core.syntax import defines
from pytest_reqmut.core.testcode import TestCode

_DOCUMENTS = re.compile(
    r"description|summary|help|epilog|responses|\w*examples?|openapi\w*|\w*extra"
)
"""Keyword arguments that document code, as web and command-line frameworks name them."""


@dataclass(frozen=True)
class SourceFile:
    lines: Sequence[str]
    body: Sequence[ast.stmt] = ()

    def first(self, node: ast.stmt) -> int:
        """A statement's first line, with its decorators and the comments above it."""
        line = first_line(node)
        while line > 1 and self.lines[line - 2].lstrip().startswith("#"):
            line -= 1
        return line

    @cached_property
    def prose(self) -> set[int]:
        """The inner lines of long docstrings, descriptions and examples, which excerpts skip."""
        long: list[ast.AST] = []
        for node in (node for top in self.body for node in ast.walk(top)):
            if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
                long.append(node)
            elif isinstance(node, ast.keyword) and _DOCUMENTS.fullmatch(node.arg or ""):
                long.append(node.value)
        spans = (
            (n.lineno + 2, n.end_lineno or 0) for n in long if isinstance(n, ast.expr | ast.stmt)
        )
        return {line for first, last in spans if last - first > 2 for line in range(first, last)}

    @cached_property
    def assertions(self) -> set[int]:
        """The lines that would tell what a test checks."""
        nodes = (node for top in self.body for node in ast.walk(top))
        return {
            number
            for node in nodes
            if isinstance(node, ast.stmt) and _asserts(node)
            for number in range(node.lineno, last_line(node) + 1)
        }

    def around(self, line: int) -> list[ast.stmt]:
        """The classes that hold this line, and then the function or statement that does."""
        found: list[ast.stmt] = []
        body = self.body
        while node := next((n for n in body if self.first(n) <= line <= last_line(n)), None):
            found.append(node)
            body = node.body if isinstance(node, ast.ClassDef) else ()
        return found


class SourceFiles:
    """The project's files, each read once. One that git ignores, or a link, reads as empty."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._read: dict[str, SourceFile] = {}

    @cached_property
    def paths(self) -> dict[str, None]:
        return dict.fromkeys(project_files(self._root))

    def __getitem__(self, path: str) -> SourceFile:
        if path not in self._read:
            self._read[path] = self._load(path)
        return self._read[path]

    def _load(self, path: str) -> SourceFile:
        file = self._root / path
        if path not in self.paths or file.is_symlink():
            return SourceFile(())
        try:
            if file.suffix not in (".py", ".pyw", ""):
                return SourceFile(split_lines(file.read_text("utf-8-sig", "replace")))
            text = read_source(file).text
            return SourceFile(split_lines(text), Outline(text).tree.body)
        except (OSError, SyntaxError, ValueError, RecursionError):
            return SourceFile(())

    def is_test_code(self, path: str) -> bool:
        names = (name for node in self[path].body for name in defines(node))
        return path in TestCode(()) or any(name.startswith(("test_", "Test")) for name in names)

    def module(self, parts: Sequence[str]) -> str:
        """The path of the module with this dotted name, or nothing."""
        stem = "/".join(parts)
        ends = (f"/{stem}.py", f"/{stem}/__init__.py")
        found = [path for path in self.paths if f"/{path}".endswith(ends)]
        # Deeper than under src/, a name such as `logging` is another module's.
        return min((p for p in found if p.count("/") <= len(parts) + 1), key=len, default="")


def _asserts(node: ast.stmt) -> bool:
    """Whether this is an `assert`, an expected exception, or a call such as `assertEqual`."""
    if isinstance(node, ast.Expr):
        heads = [node.value]
    elif isinstance(node, ast.With | ast.AsyncWith):
        heads = [item.context_expr for item in node.items]
    else:
        return isinstance(node, ast.Assert)
    called = (ast.unparse(head.func) for head in heads if isinstance(head, ast.Call))
    return any(re.search(r"assert|expect|check|\.(raises|warns|fail)$", name) for name in called)
