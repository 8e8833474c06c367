"""Finds, in a file's syntax tree, the one node that a mutant replaces."""

from __future__ import annotations

import ast
import copy
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from pytest_reqmut.core.model import Mutant
from pytest_reqmut.core.outline import Outline, shared_outline
from pytest_reqmut.core.sources import apply_edits, split_lines

_SYMBOLS = (ast.operator, ast.cmpop, ast.boolop, ast.unaryop, ast.expr_context)
_EXITS = (ast.Return, ast.Raise, ast.Continue, ast.Break)


class ParsedFile:
    """A source file, with the parent of each node."""

    def __init__(self, path: str, text: str) -> None:
        self.path, self.lines, self.outline = path, split_lines(text), shared_outline(text)

    @cached_property
    def parents(self) -> dict[ast.AST, ast.AST]:
        nodes = ast.walk(self.outline.tree)
        return {child: node for node in nodes for child in ast.iter_child_nodes(node)}

    def upwards(self, node: ast.AST) -> Iterator[ast.AST]:
        """Yield the node, and then all that hold it."""
        yield node
        while node in self.parents:
            node = self.parents[node]
            yield node

    def after(self, statement: ast.stmt) -> list[ast.stmt]:
        """List the statements that follow this one in its block."""
        for _, block in ast.iter_fields(self.parents[statement]):
            if isinstance(block, list) and statement in block:
                return block[block.index(statement) + 1 :]
        return []

    def start_of(self, statement: ast.stmt) -> int:
        """Give a statement's first line, which for a definition is that of its decorators."""
        definition = self.outline.at(statement.lineno)
        if definition and definition.node is statement:
            return definition.first
        return statement.lineno

    def is_condition(self, node: ast.AST) -> bool:
        """Say whether only the truth of an expression is used."""
        parent = self.parents[node]
        if isinstance(parent, ast.BoolOp):
            return self.is_condition(parent)
        negated = isinstance(parent, ast.UnaryOp) and isinstance(parent.op, ast.Not)
        tests = (getattr(parent, "test", None), getattr(parent, "guard", None))
        return negated or node in (*tests, *getattr(parent, "ifs", ()))


Parse = Callable[[str], ParsedFile | None]
"""Gives the mutated file with this path, unless it cannot be parsed."""


@dataclass(frozen=True)
class NodeChange:
    """A node of the file, and what stands there in the mutant."""

    file: ParsedFile
    old: ast.AST
    new: ast.AST

    @property
    def holder(self) -> ast.AST:
        return self.file.parents[self.old]

    @property
    def statement(self) -> ast.stmt:
        return next(node for node in self.file.upwards(self.old) if isinstance(node, ast.stmt))

    @property
    def forced_to(self) -> bool | None:
        """The truth value that the mutant puts in, if that is all that it does."""
        if isinstance(self.new, ast.Constant) and isinstance(self.new.value, bool):
            return self.new.value
        return None

    @property
    def handler(self) -> ast.ExceptHandler | None:
        """The `except` clause that the mutant takes out, if it does."""
        catches_nothing = isinstance(self.new, ast.Tuple) and not self.new.elts
        if catches_nothing and isinstance(self.holder, ast.ExceptHandler):
            return self.holder
        return None

    @property
    def skipped_branch(self) -> list[ast.AST]:
        """The code that can no longer run, because the mutant forces the condition before it."""
        branch = self.holder
        if self.forced_to is None or getattr(branch, "test", None) is not self.old:
            return []
        if isinstance(branch, ast.IfExp):
            return [branch.orelse if self.forced_to else branch.body]
        if isinstance(branch, ast.If) and self.forced_to:
            exits = isinstance(branch.body[-1], _EXITS)
            return [*branch.orelse, *(self.file.after(branch) if exits else ())]
        return [*branch.body] if isinstance(branch, ast.If | ast.While) else []


def find_change(mutant: Mutant, file: ParsedFile) -> NodeChange | None:
    """Compare the mutant with the file. Only its function or top-level statement is parsed."""
    holder = _outermost_at(mutant.line, file)
    if holder is None:
        return None
    first, last = file.start_of(holder), holder.end_lineno or holder.lineno
    if not all(e.path == file.path and first <= e.start and e.end <= last for e in mutant.edits):
        return None
    edits = [replace(e, start=e.start - first + 1, end=e.end - first + 1) for e in mutant.edits]
    text = apply_edits("".join(file.lines[first - 1 : last]), edits)
    try:
        statements = _parse_block(text, is_indented=holder.col_offset > 0)
        found = _differences(holder, statements[0]) if len(statements) == 1 else []
    except (SyntaxError, RecursionError):
        return None
    return NodeChange(file, *found[0]) if found else None


def rebuilt(node: ast.AST, substitute: Callable[[ast.AST], ast.AST | None]) -> ast.AST:
    """Copy a tree, putting in what `substitute` gives for a node. The tree itself is unchanged."""
    if other := substitute(node):
        return other
    node = copy.copy(node)
    for name, value in ast.iter_fields(node):
        if isinstance(value, list):
            items = [rebuilt(v, substitute) if isinstance(v, ast.AST) else v for v in value]
            setattr(node, name, items)
        elif isinstance(value, ast.AST):
            setattr(node, name, rebuilt(value, substitute))
    return node


def _outermost_at(line: int, file: ParsedFile) -> ast.stmt | None:
    if function := file.outline.function_at(line):
        return function.node
    return next((node for node in file.outline.tree.body if (node.end_lineno or 0) >= line), None)


def _parse_block(text: str, is_indented: bool) -> list[ast.stmt]:
    if not is_indented:
        return Outline(text).tree.body
    wrapper = Outline(f"if 1:\n{text}").tree.body[0]
    assert isinstance(wrapper, ast.If)
    return wrapper.body


def _differences(old: ast.AST, new: ast.AST) -> list[tuple[ast.AST, ast.AST]]:
    """Give nothing, or the smallest pair of nodes that holds all differences."""
    if type(old) is not type(new):
        return [(old, new)]
    found = []
    for name, value in ast.iter_fields(old):
        ours, theirs = _as_list(value), _as_list(getattr(new, name))
        if len(ours) != len(theirs):
            return [(old, new)]
        for one, other in zip(ours, theirs, strict=True):
            if isinstance(one, _SYMBOLS):
                if type(one) is not type(other):
                    return [(old, new)]
            elif isinstance(one, ast.AST) and isinstance(other, ast.AST):
                found += _differences(one, other)
            elif type(one) is not type(other) or one != other:
                return [(old, new)]
    return found if len(found) < 2 else [(old, new)]


def _as_list(field: object) -> list[object]:
    return field if isinstance(field, list) else [field]
