"""The structure of a Python file: its functions and classes, by dotted name and by line."""

from __future__ import annotations

import ast
import warnings
from dataclasses import dataclass
from functools import lru_cache
from importlib.util import decode_source

Function = ast.FunctionDef | ast.AsyncFunctionDef


def first_line(node: ast.stmt) -> int:
    """Give the line on which a statement starts, which is that of its first decorator, if any."""
    decorators = getattr(node, "decorator_list", ())
    return min(each.lineno for each in (node, *decorators))


def last_line(node: ast.stmt) -> int:
    return node.end_lineno or node.lineno


@dataclass(frozen=True, eq=False)
class Definition:
    """A `def` or `class` statement."""

    name: str
    """Dotted, as in `Cart.add`. A property's setter has the name of its getter."""
    node: ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef
    parent: Definition | None

    @property
    def first(self) -> int:
        """The line of its first decorator, or its own."""
        return first_line(self.node)

    @property
    def last(self) -> int:
        return last_line(self.node)

    @property
    def is_function(self) -> bool:
        return isinstance(self.node, Function)

    @property
    def outermost_function(self) -> Definition | None:
        around = self.parent.outermost_function if self.parent else None
        return around or (self if self.is_function else None)


class Outline:
    """A parsed file. Raises SyntaxError, ValueError or RecursionError, as `ast.parse` does."""

    def __init__(self, text: str | bytes) -> None:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            self.tree = ast.parse(text)
        self.definitions: list[Definition] = []
        """In the file's order, so each stands before those inside it."""
        waiting: list[tuple[ast.AST, Definition | None]] = [(self.tree, None)]
        while waiting:
            node, parent = waiting.pop()
            if isinstance(node, Function | ast.ClassDef):
                name = f"{parent.name}.{node.name}" if parent else node.name
                parent = Definition(name, node, parent)
                self.definitions.append(parent)
            inside = [n for n in ast.iter_child_nodes(node) if not isinstance(n, ast.expr)]
            waiting += [(child, parent) for child in reversed(inside)]
        self._by_line = {n: d for d in self.definitions for n in range(d.first, d.last + 1)}

    def at(self, line: int) -> Definition | None:
        """The innermost definition that holds this line."""
        return self._by_line.get(line)

    def function_at(self, line: int) -> Definition | None:
        """The outermost function that holds this line."""
        definition = self.at(line)
        return definition.outermost_function if definition else None


def shared_outline(text: str | bytes) -> Outline:
    """Parse a file once for all its readers, in both versions. None of them may change the tree."""
    return _outline(decode_source(text) if isinstance(text, bytes) else text)


_outline = lru_cache(maxsize=1000)(Outline)
