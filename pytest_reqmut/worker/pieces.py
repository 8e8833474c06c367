"""A module compiled statement by statement, so that a fork compiles only what its mutant edits."""

from __future__ import annotations
import __future__

import ast
import sys
import warnings
from bisect import bisect_right
from collections.abc import Sequence
from types import CodeType

from pytest_reqmut.worker.messages import LineEdit


class Pieces:
    def __init__(self, lines: list[str], filename: str) -> None:
        self._lines, self._filename = lines, filename
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            tree = ast.parse("".join(lines))
            whole = compile(tree, filename, "exec", dont_inherit=True)
            self._flags = whole.co_flags & __future__.annotations.compiler_flag
            self._starts, end = [1], 0
            for node in tree.body if _can_split(whole) else ():
                first = min(n.lineno for n in (node, *getattr(node, "decorator_list", ())))
                if end and first > end:
                    self._starts.append(end + 1)
                end = node.end_lineno or first
            self._starts.append(len(lines) + 1)
            self._codes = [self._compile(n, n, ()) for n in range(len(self._starts) - 1)]

    def _compile(self, first: int, last: int, edits: Sequence[LineEdit]) -> CodeType:
        start = self._starts[first]
        lines = self._lines[start - 1 : self._starts[last + 1] - 1]
        for _, begin, end, text in sorted(edits, reverse=True):
            lines[begin - start : end - start + 1] = [text]
        text = "".join(lines)
        # After `pass`, a string is no docstring.
        head = "pass" * (start > 1 and "__future__" not in text) + "\n" * (start - 1)
        code: CodeType = compile(head + text, self._filename, "exec", self._flags, True)
        return code

    def with_edits(self, edits: Sequence[LineEdit]) -> list[CodeType] | None:
        """None where the edited statements do not stand by themselves."""
        if not edits:
            return self._codes
        lines = [line for _, start, end, _ in edits for line in (start, end)]
        pieces = [bisect_right(self._starts, line, 1, len(self._codes)) - 1 for line in lines]
        first, last = min(pieces), max(pieces)
        try:
            edited = self._compile(first, last, edits)
        except SyntaxError:
            return None
        return [*self._codes[:first], edited, *self._codes[last + 1 :]]


def _can_split(module: CodeType) -> bool:
    """From Python 3.14, one function gives all of a module's annotations."""
    return sys.version_info < (3, 14) or "__annotate__" not in module.co_names
