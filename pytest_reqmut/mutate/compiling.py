"""Compiles mutants, to drop those that are invalid or have the bytecode of the original."""

from __future__ import annotations

import inspect
import re
from collections.abc import Hashable
from types import CodeType
from typing import NamedTuple

import libcst as cst

from pytest_reqmut.mutate.tree import SourceTree

# A longer statement, such as a table, is not compiled again for each of its mutants.
_LONG = 400
_WORK = {cst.Expr, cst.Raise, cst.Call, cst.Comparison}
"""None of these is a target of an assignment, or is worked out by the compiler."""
_SUSPENDS = inspect.CO_GENERATOR | inspect.CO_ASYNC_GENERATOR


class Compiled(NamedTuple):
    """What the compiler tells about a mutant."""

    key: Hashable
    """Equal for two mutants that compile to the same code."""
    rescopes: bool = False
    """It changes which names are local, so it can act without being run."""
    resuspends: bool = False
    """It turns a generator into a plain function, or the reverse."""


class Compiler:
    """A compiler of the least text around a change that shows whether it is valid and new."""

    def __init__(self, tree: SourceTree) -> None:
        self.tree = tree
        self._originals: dict[tuple[cst.CSTNode, bool], CodeType | None] = {}

    def check(self, old: cst.CSTNode, code: str, anything: bool = False) -> Compiled | None:
        """Compile the change, and return None if it is invalid or makes no difference.

        With `anything`, the change may be of any kind, as a user's operator can make it.
        """
        above = self.tree.ancestors(old)
        piece = None if anything else self._piece(old, above)
        if piece is not None and self._is_plain(old, above[0], code):
            return Compiled((self.tree.span(old), code))
        if piece is not None and self._original(piece, alone=True):
            return self._compare(piece, True, old, code)
        functions = [node for node in above if isinstance(node, cst.FunctionDef)]
        outermost_function, top_statement_and_module = functions[-1:], [old, *above][-2:]
        for holder in (*outermost_function, *top_statement_and_module):
            if self._original(holder, alone=False):
                return self._compare(holder, False, old, code)
        return None

    def _is_plain(self, old: cst.CSTNode, parent: cst.CSTNode, code: str) -> bool:
        """Tell whether it is surely valid and new: work left out, or a literal left unfolded."""
        if code in ("pass", "None", "True", "False") and type(old) in _WORK:
            return True
        if isinstance(parent, cst.BinaryOperation | cst.Attribute | cst.If | cst.While):
            return False
        if isinstance(old, cst.SimpleString):
            return "\\" not in code and code.endswith(old.quote) and len(code) > 2
        return isinstance(old, cst.Integer) and code.isdigit()

    def _piece(self, old: cst.CSTNode, above: list[cst.CSTNode]) -> cst.CSTNode | None:
        """Find a short expression or statement around the change that compiles by itself."""
        code = self.tree.code(old)
        if isinstance(old, cst.Break | cst.Continue) or "yield" in code or ":=" in code:
            return None
        piece = None
        for node in (old, *above):
            if isinstance(node, cst.MatchPattern):
                return None
            if isinstance(node, cst.Annotation):  # inside a function it would not be compiled
                break
            if isinstance(node, cst.BaseExpression | cst.BaseSmallStatement):
                begin, stop = self.tree.span(node)
                if piece is None or stop - begin <= _LONG:
                    piece = node
            elif isinstance(node, cst.BaseStatement | cst.BaseSuite):
                break
        return piece

    def _original(self, holder: cst.CSTNode, alone: bool) -> CodeType | None:
        if (holder, alone) not in self._originals:
            self._originals[holder, alone] = _compile(holder, alone, self.tree.code(holder))
        return self._originals[holder, alone]

    def _compare(
        self, holder: cst.CSTNode, alone: bool, old: cst.CSTNode, code: str
    ) -> Compiled | None:
        (begin, stop), (start, end) = self.tree.span(holder), self.tree.span(old)
        text = self.tree.text
        before = self._original(holder, alone)
        after = _compile(holder, alone, text[begin:start] + code + text[end:stop])
        if before is None or after is None or (key := _key(after)) == _key(before):
            return None
        if alone:
            return Compiled((begin, stop, key))
        (old_flags, old_names), (new_flags, new_names) = _scopes(before), _scopes(after)
        return Compiled((begin, stop, key), old_names != new_names, old_flags != new_flags)


def _compile(holder: cst.CSTNode, alone: bool, text: str) -> CodeType | None:
    if alone:
        header = "async def _():" if "await" in text or "async" in text else "def _():"
        body = f"return ({text}\n)" if isinstance(holder, cst.BaseExpression) else text.lstrip()
        text = f"{header}\n {body}\n _"
    elif re.match(r"(?:\s*(?:#.*)?\n)*[ \t]", text):
        text = f"if 1:\n{text}"
    try:
        return compile(text, "<mutant>", "exec", dont_inherit=True, optimize=0)
    except (SyntaxError, ValueError):
        return None


def _key(code: CodeType) -> Hashable:
    constants = tuple(_key(c) if isinstance(c, CodeType) else _typed(c) for c in code.co_consts)
    table = getattr(code, "co_exceptiontable", b"")
    return code.co_code, code.co_names, code.co_varnames, code.co_freevars, table, constants


def _typed(value: object) -> Hashable:
    """Pair a constant with its type, since 1, 1.0 and True are equal but not the same."""
    if isinstance(value, tuple | frozenset):
        return type(value)(map(_typed, value))
    return type(value), repr(value) if isinstance(value, float | complex | slice) else value


def _scopes(code: CodeType) -> tuple[list[int], list[set[str]]]:
    """List the generator flags and the local names of this code and the functions in it."""
    flags, names = [], [{*code.co_varnames, *code.co_cellvars}]
    if code.co_flags & _SUSPENDS and code.co_name != "<genexpr>":
        flags.append(code.co_flags & _SUSPENDS)
    for inner in code.co_consts:
        if isinstance(inner, CodeType) and not inner.co_name.startswith("<"):
            more_flags, more_names = _scopes(inner)
            flags, names = flags + more_flags, names + more_names
    return flags, names
