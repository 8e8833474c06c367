"""Finds, in a file's syntax tree, the one node that a mutant replaces."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from pytest_reqmut.core.model import Mutant
from pytest_reqmut.core.outline import Outline
from pytest_reqmut.core.sources import apply_edits, split_lines

_SYMBOLS = (ast.operator, ast.cmpop, ast.boolop, ast.unaryop, ast.expr_context)


class ParsedFile:
    """A source file, with the parent of each node."""

    def __init__(self, path: str, text: str) -> None:
        self.path, self.lines, self.outline = path, split_lines(text), Outline(text)

    @cached_property
    def parents(self) -> dict[ast.AST, ast.AST]:
        nodes = ast.walk(self.outline.tree)
        return {child: node for node in nodes for child in ast.iter_child_nodes(node)}

    def upwards(self, node: ast.AST) -> Iterator[ast.AST]:
        """The node, then all that hold it."""
        yield node
        while node in self.parents:
            yield (node := self.parents[node])

    def is_condition(self, node: ast.AST) -> bool:
        """Whether only its truth is used."""
        parent = self.parents[node]
        if isinstance(parent, ast.BoolOp):
            return self.is_condition(parent)
        negated = isinstance(parent, ast.UnaryOp) and isinstance(parent.op, ast.Not)
        tests = (getattr(parent, "test", None), getattr(parent, "guard", None))
        return negated or node in (*tests, *getattr(parent, "ifs", ()))


@dataclass(frozen=True)
class NodeChange:
    """A node of the file, and what stands there in the mutant."""

    file: ParsedFile
    old: ast.AST
    new: ast.AST

    @property
    def statement(self) -> ast.stmt:
        return next(node for node in self.file.upwards(self.old) if isinstance(node, ast.stmt))

    @property
    def handler_body(self) -> range:
        """If it takes an `except` out, the lines of the handler's body, apart from its header."""
        holder = self.file.parents[self.old]
        if isinstance(holder, ast.ExceptHandler) and getattr(self.new, "elts", None) == []:
            first, last = holder.body[0].lineno, holder.end_lineno or 0
            return range(first, last + 1) if first > holder.lineno else range(0)
        return range(0)


def find_change(mutant: Mutant, file: ParsedFile) -> NodeChange | None:
    """Only the function or top-level statement around the edits is parsed again."""
    holder: ast.stmt | None
    if function := file.outline.function_at(mutant.line):
        holder, first = function.node, function.first
    else:
        holder = next(
            (n for n in file.outline.tree.body if (n.end_lineno or 0) >= mutant.line), None
        )
        if holder is None:
            return None
        first = first_line(holder)
    last = holder.end_lineno or first
    if not all(e.path == file.path and first <= e.start and e.end <= last for e in mutant.edits):
        return None
    edits = [replace(e, start=e.start - first + 1, end=e.end - first + 1) for e in mutant.edits]
    text = apply_edits("".join(file.lines[first - 1 : last]), edits)
    try:
        body = Outline(f"if 1:\n{text}" if holder.col_offset else text).tree.body
        body = getattr(body[0], "body", []) if body and holder.col_offset else body
        found = _differences(holder, body[0]) if len(body) == 1 else []
    except (SyntaxError, RecursionError):
        return None
    return NodeChange(file, *found[0]) if found else None


def first_line(statement: ast.stmt) -> int:
    return min(node.lineno for node in (statement, *getattr(statement, "decorator_list", ())))


def _differences(old: ast.AST, new: ast.AST) -> list[tuple[ast.AST, ast.AST]]:
    """Nothing, or the smallest pair of nodes that holds all differences."""
    if type(old) is not type(new):
        return [(old, new)]
    found = []
    for name, value in ast.iter_fields(old):
        ours, theirs = (v if isinstance(v, list) else [v] for v in (value, getattr(new, name)))
        if len(ours) != len(theirs):
            return [(old, new)]
        for one, other in zip(ours, theirs, strict=True):
            if isinstance(one, ast.AST) and other is not None and not isinstance(one, _SYMBOLS):
                found += _differences(one, other)
            elif type(one) is not type(other) or not (isinstance(one, _SYMBOLS) or one == other):
                return [(old, new)]
    return found if len(found) < 2 else [(old, new)]
