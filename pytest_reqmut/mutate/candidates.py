"""A replacement as whole-line edits, with its ID and the lines that must run for it to act."""

from __future__ import annotations

import hashlib
from collections import Counter
from collections.abc import Hashable, Iterable
from itertools import pairwise

import libcst as cst

from pytest_reqmut.core.sources import split_lines
from pytest_reqmut.mutate.advice import UNMEASURED
from pytest_reqmut.mutate.analysis import Candidate
from pytest_reqmut.mutate.comments import Comments
from pytest_reqmut.mutate.compiling import Compiled, Compiler
from pytest_reqmut.mutate.replacement import Replacement
from pytest_reqmut.mutate.tree import SourceTree
from pytest_reqmut.mutate.unit import NOWHERE
from pytest_reqmut.mutate.units import Units

_ID_BYTES = 6
_Edit = tuple[int, int, str]
_Splice = tuple[int, int, str]
_WHOLE = (cst.BaseStatement, cst.BaseSuite, cst.MatchCase, cst.Else, cst.Finally, cst.Module)


def _common_start(one: str, other: str) -> int:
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
        self._places = self._name_lines()
        self._has_lambdas = "lambda" in tree.text
        self._reaches: dict[int, tuple[int, ...]] = {}

    def line_of(self, node: cst.CSTNode) -> int:
        return self.file.line_at(self.tree.span(node)[0])

    def make(
        self, change: Replacement, skipped: set[int], custom: bool
    ) -> tuple[Candidate, Hashable] | None:
        """The candidate, and a key that is equal for mutants with the same effect."""
        tree, file = self.tree, self.file
        code = tree.render(change.old, change.new)
        splices = [(*tree.span(change.old), code)]
        other, unit = change.rules
        if other == NOWHERE:
            unit = self._changed_unit(*splices[0])
        if unit in skipped:
            return None
        if change.also:
            splices.insert(0, (*tree.span(change.also[0]), tree.render(*change.also)))
            if splices[0][1] == splices[1][0]:
                splices = [(splices[0][0], splices[1][1], splices[0][2] + code)]
        edits = tuple(edit for splice in splices if (edit := self._edit(*splice)))
        compiled = Compiled(edits)
        if other == NOWHERE:
            if (checked := self.compiler.check(change.old, code, custom)) is None:
                return None
            compiled = checked
        if not edits:
            return None
        ignored_at = [
            edits[0][0],
            *(file.units[i].start for i in change.rules if i != NOWHERE),
        ]
        names = (change.operator, change.alias or change.operator)
        reasons = (self.comments.reason(name, line) for line in ignored_at for name in names)
        candidate = Candidate(
            id=self._id(edits),
            operator=change.operator,
            edits=edits,
            unit=unit,
            reach=self._reach(change, unit, compiled),
            hint=f"{UNMEASURED} {change.advice}".rstrip(),
            missing=change.missing,
            ignored=next(filter(None, reasons), ""),
            other=other,
            if_threshold=change.if_threshold,
            in_lambda=0 if custom or compiled.resuspends else self._lambda_line(change),
        )
        return candidate, compiled.key

    def _lambda_line(self, change: Replacement) -> int:
        """Where the lambda starts, if all that changes is its body."""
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
        old = self.tree.text[begin:stop]
        head = _common_start(old, code)
        if old[:1].isspace():  # a block, in which only one statement may differ
            begin += head
            rest = self.tree.text[begin:stop]
            return self.file.unit_at(begin + len(rest) - len(rest.lstrip()), stop)
        tail = _common_start(old[head:][::-1], code[head:][::-1])
        return self.file.unit_at(min(begin + head, stop - 1), stop - tail)

    def _edit(self, begin: int, stop: int, code: str) -> _Edit | None:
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
            if not old:
                first, text = last, file.lines[last - 1] + text
            text = text.removesuffix("\n").removesuffix("\r")
        return (first, last, text) if old or new else None

    def _bare(self, lines: Iterable[str], first: int, last: int) -> str:
        """The code in these lines, without indentation or the comments of lines first to last."""
        remarks = [self.comments.by_line.get(line, "") for line in range(first, last + 1)]
        bare = []
        for line in map(str.strip, lines):
            for remark in filter(None, remarks):
                line = line.removesuffix(remark.rstrip())
            bare.append(line.rstrip())
        return "\n".join(filter(None, bare))

    def _name_lines(self) -> list[str]:
        """A name for each line that edits elsewhere leave alone.

        It is the line's code, the functions and classes around it, and the line that it hangs from.
        Twins are counted off.
        """
        file = self.file
        codes = [self._bare([text], n, n) for n, text in enumerate(file.lines, 1)]
        contexts = [""] * len(codes)
        scopes: dict[int, str] = {NOWHERE: ""}
        for index, unit in enumerate(file.units):
            scope = scopes[unit.parent]
            if unit.kind in ("def", "class"):
                scope += "." + getattr(file.nodes[index], "name", "")
            scopes[index] = scope
            if unit.kind != "part":
                above = file.units[unit.parent] if unit.arm == "then" else None
                context = f"{scope}\n{codes[above.start - 1] if above else ''}"
                contexts[unit.start - 1] = context
                for line in unit.lines[1:]:
                    contexts[line - 1] = f"{context}\n{codes[unit.start - 1]}"
        counts: Counter[tuple[str, str]] = Counter()
        names = []
        for place in zip(contexts, codes, strict=True):
            counts[place] += 1
            names.append(f"{place[0]}\n{place[1]}\n{counts[place]}")
        return [*names, ""]

    def _id(self, edits: tuple[_Edit, ...]) -> str:
        pieces = [self.path]
        for first, last, text in edits:
            new = self._bare(split_lines(text), first, last)
            old = self._bare(self.file.lines[first - 1 : last], first, last)
            pieces += [self._places[first - 1], old, new]
        data = "\0".join(pieces).encode(errors="surrogatepass")
        return hashlib.blake2b(data, digest_size=_ID_BYTES).hexdigest()

    def _reach(self, change: Replacement, index: int, compiled: Compiled) -> tuple[int, ...]:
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
        """Its lines or, where the compiler leaves none of them to trace, those around it too."""
        if index not in self._reaches:
            lines = set(self.file.units[index].lines)
            for above in self.file.ancestors(index):
                if lines & self.traced:
                    break
                lines.update(self.file.units[above].lines)
            self._reaches[index] = tuple(sorted(lines)) if lines & self.traced else ()
        return self._reaches[index]
