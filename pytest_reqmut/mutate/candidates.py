"""A replacement as whole-line edits, with its ID and the lines that must run for it to act."""

from __future__ import annotations

from collections.abc import Hashable
from itertools import pairwise

import libcst as cst

from pytest_reqmut.core.sources import split_lines
from pytest_reqmut.mutate.advice import UNMEASURED
from pytest_reqmut.mutate.analysis import Candidate
from pytest_reqmut.mutate.comments import Comments
from pytest_reqmut.mutate.compiling import Compiled, Compiler
from pytest_reqmut.mutate.ids import MutantIds
from pytest_reqmut.mutate.replacement import Replacement
from pytest_reqmut.mutate.tree import SourceTree
from pytest_reqmut.mutate.unit import NOWHERE
from pytest_reqmut.mutate.units import Units

_Edit = tuple[int, int, str]
"""The first and last line that are replaced, and their new text."""
_WHOLE = (cst.BaseStatement, cst.BaseSuite, cst.MatchCase, cst.Else, cst.Finally, cst.Module)


def _common_start(one: str, other: str) -> int:
    """Count the characters with which both texts start."""
    differing = (at for at, (a, b) in enumerate(zip(one, other, strict=False)) if a != b)
    return next(differing, min(len(one), len(other)))


class CandidateMaker:
    """The maker of one file's candidates."""

    def __init__(
        self,
        path: str,
        lines: list[str],
        tree: SourceTree,
        file: Units,
        comments: Comments,
        traced: set[int],
    ) -> None:
        self.path, self.lines, self.traced = path, lines, traced
        self.tree, self.file, self.comments = tree, file, comments
        self.compiler = Compiler(tree)
        self._ids = MutantIds(path, file, comments)
        self._has_lambdas = "lambda" in tree.text
        self._reaches: dict[int, tuple[int, ...]] = {}

    def line_of(self, node: cst.CSTNode) -> int:
        return self.file.line_at(self.tree.span(node)[0])

    def make(
        self, change: Replacement, skipped: set[int], custom: bool
    ) -> tuple[Candidate, Hashable] | None:
        """Make the candidate, and a key that is equal for mutants with the same effect."""
        tree = self.tree
        code = tree.render(change.old, change.new)
        splices = [(*tree.span(change.old), code)]
        other, unit = change.rules
        if other == NOWHERE:
            unit = self._changed_unit(*splices[0])
        if unit in skipped:
            return None
        if change.also:
            splices.insert(0, (*tree.span(change.also[0]), tree.render(*change.also)))
            (begin, middle, earlier), (start, stop, _) = splices
            if middle == start:  # the two touch, so they make one edit
                splices = [(begin, stop, earlier + code)]
        edits = tuple(edit for splice in splices if (edit := self._edit(*splice)))
        compiled = Compiled(edits)
        if other == NOWHERE:
            if (checked := self.compiler.check(change.old, code, custom)) is None:
                return None
            compiled = checked
        if not edits:
            return None
        candidate = Candidate(
            id=self._ids.of(edits),
            operator=change.operator,
            edits=edits,
            unit=unit,
            reach=self._reach(change, unit, compiled),
            hint=f"{UNMEASURED} {change.advice}".rstrip(),
            missing=change.missing,
            ignored=self._reason_to_ignore(change, edits[0][0]),
            other=other,
            if_threshold=change.if_threshold,
            in_lambda=0 if custom or compiled.resuspends else self._lambda_line(change),
        )
        return candidate, compiled.key

    def _reason_to_ignore(self, change: Replacement, first_line: int) -> str:
        """Find the reason in an ignore comment on the change, or on either of its two rules."""
        rules = (self.file.units[index].start for index in change.rules if index != NOWHERE)
        for line in (first_line, *rules):
            for name in (change.operator, change.alias or change.operator):
                if reason := self.comments.reason(name, line):
                    return reason
        return ""

    def _lambda_line(self, change: Replacement) -> int:
        """Give the line where a lambda starts, if all that changes is its body."""
        old, new = change.old, change.new
        if not self._has_lambdas:
            return 0
        if isinstance(old, cst.Lambda) and isinstance(new, cst.Lambda) and old.params is new.params:
            old = old.body
        for inner, outer in pairwise((old, *self.tree.ancestors(old))):
            if type(outer) is cst.Lambda and outer.body is inner:
                suspends = "yield" in self.tree.code(outer)
                begin = self.tree.span(outer.lpar[-1])[1] if outer.lpar else 0
                return 0 if suspends else self.file.line_at(begin or self.tree.span(outer)[0])
        return 0

    def _changed_unit(self, begin: int, stop: int, code: str) -> int:
        """Find the smallest unit that holds all that differs when `code` replaces this span."""
        old = self.tree.text[begin:stop]
        head = _common_start(old, code)
        if old[:1].isspace():  # a block, in which only one statement may differ
            begin += head
            rest = self.tree.text[begin:stop]
            return self.file.unit_at(begin + len(rest) - len(rest.lstrip()), stop)
        tail = _common_start(old[head:][::-1], code[head:][::-1])
        return self.file.unit_at(min(begin + head, stop - 1), stop - tail)

    def _edit(self, begin: int, stop: int, code: str) -> _Edit | None:
        """Turn a replaced span into whole lines, leaving out those that stay the same."""
        file = self.file
        first, last = file.line_at(begin), file.line_at(max(stop - 1, begin))
        last = min(last, len(file.lines))
        head = file.text[file.line_starts[first - 1] : begin]
        old = file.lines[first - 1 : last]
        new = split_lines(head + code + file.text[stop : file.line_starts[last]])
        while old and new and old[0] == new[0]:
            del old[0], new[0]
            first += 1
        while old and new and old[-1] == new[-1]:
            del old[-1], new[-1]
            last -= 1
        text = "".join(new)
        if last >= len(self.lines) and not self.lines[-1].endswith(("\n", "\r")):
            # The file has no final newline, and neither does its mutant.
            if not old:
                first, text = last, file.lines[last - 1] + text
            text = text.removesuffix("\n").removesuffix("\r")
        return (first, last, text) if old or new else None

    def _reach(self, change: Replacement, index: int, compiled: Compiled) -> tuple[int, ...]:
        """List the lines of which one must run for the mutant to act, if there are any."""
        file = self.file
        if compiled.resuspends:
            return ()  # calling a generator runs none of its lines
        index = file.statement_of(index)
        lines = self._statement_lines(index)
        spread: set[int] = set()
        for node in (change.old, *(change.also or ())[:1]):
            begin, stop = self.tree.span(node)
            if isinstance(node, _WHOLE):
                spread.update(range(file.line_at(begin), file.line_at(stop - 1) + 1))
            elif node is not change.old:
                spread.update(file.units[change.rules[0]].lines)
        if compiled.rescopes and (function := file.units[index].function) != NOWHERE:
            spread.update(range(file.units[function].end + 1, file.last_lines[function] + 1))
        return tuple(sorted({*lines, *spread})) if spread else lines

    def _statement_lines(self, index: int) -> tuple[int, ...]:
        """List a statement's lines, and those around it if none of its own has bytecode."""
        if index not in self._reaches:
            lines = set(self.file.units[index].lines)
            for above in self.file.ancestors(index):
                if lines & self.traced:
                    break
                lines.update(self.file.units[above].lines)
            self._reaches[index] = tuple(sorted(lines)) if lines & self.traced else ()
        return self._reaches[index]
