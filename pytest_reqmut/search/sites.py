"""Where a survivor lies, and the numbers and words of the code around it."""

from __future__ import annotations

import ast
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

from pytest_reqmut.core.model import Footprints, Mutant, Result
from pytest_reqmut.core.outline import Definition, Outline

_MOST_CLUES = 12


class SearchSite(NamedTuple):
    """What the search aims at. Survivors on one line share it."""

    lines: frozenset[tuple[str, int]]
    """A script must run one of these to show a difference."""
    scope: frozenset[tuple[str, int]]
    """The lines of the functions around them."""
    names: frozenset[tuple[str, str]]
    """The paths and dotted names of those functions, and of the class that it lies in."""
    at_import: bool
    """It acts at import, so that `lines` are only a guess."""
    numbers: tuple[float, ...]
    texts: tuple[str, ...]
    """These and the numbers are sorted, the nearest first."""


class Sites:
    """Finds the site of each mutant."""

    def __init__(self, result: Result, footprints: Footprints) -> None:
        self._at_import = footprints.at_import
        self._outlines: dict[str, Outline] = {}
        self._constants: dict[str, list[ast.expr]] = defaultdict(list)
        for path, source in result.sources.items():
            with suppress(SyntaxError, ValueError, RecursionError):
                self._outlines[path] = outline = Outline(source.text.removeprefix("\ufeff"))
                classes = [each.node for each in outline.definitions if not each.is_function]
                for node in (node for top in (outline.tree, *classes) for node in top.body):
                    if isinstance(node, ast.Assign | ast.AnnAssign) and node.value:
                        target = node.targets[0] if isinstance(node, ast.Assign) else node.target
                        self._constants[getattr(target, "id", "")].append(node.value)

    def of(self, mutant: Mutant) -> SearchSite:
        path, line = mutant.path, mutant.line
        outline = self._outlines.get(path, Outline(""))
        home = outline.function_at(line)
        in_body = home is not None and line >= home.node.body[0].lineno
        imported = any(arc[1] in mutant.reach for arc in self._at_import.get(path, ()))
        at_import = not home or (in_body and imported)
        if not at_import:
            around = [(path, home)] if home else []
        else:
            around = [(p, f) for p, n in mutant.readers if (f := self._function_at(p, n))]
        wide = around or [(path, each) for each in outline.definitions]
        scope = frozenset((p, n) for p, each in wide for n in range(each.first, each.last + 1))
        lines = mutant.readers if at_import else [(path, n) for n in mutant.reach if in_body]
        names = [*around, *((path, each) for each in [outline.at(line)] if each)]

        tops = [top for top in outline.tree.body if top.lineno <= line <= (top.end_lineno or 0)]
        nodes = _near(line, [home.node] if home else tops)
        nodes += [each for _, f in around if f is not home for each in _near(0, [f.node])]
        values = list(self._values(nodes, 2))
        if mutant.name:  # a written patch brings numbers of its own
            values[2:2] = map(
                float, re.findall(r"\b\d{1,9}\b", "".join(e.text for e in mutant.edits))
            )
        numbers = [v for v in values if isinstance(v, int | float) and abs(v) < 1e12]
        texts = [v for v in values if isinstance(v, str) and len(v) < 80 and v.count(" ") < 3]
        return SearchSite(
            scope.intersection(lines) or scope,
            scope,
            frozenset((p, re.sub(r"\.__(post_)?init__$", "", each.name)) for p, each in names),
            at_import,
            tuple(dict.fromkeys(numbers))[:_MOST_CLUES],
            tuple(dict.fromkeys(texts))[:_MOST_CLUES],
        )

    def _function_at(self, path: str, line: int) -> Definition | None:
        return self._outlines[path].function_at(line) if path in self._outlines else None

    def _values(self, nodes: Iterable[ast.AST], depth: int) -> Iterator[object]:
        """Literals, also those behind the names of constants."""
        for node in nodes:
            if isinstance(node, ast.Constant) and not isinstance(node.value, bool):
                yield node.value
            elif depth and (name := getattr(node, "id", None) or getattr(node, "attr", None)):
                for value in self._constants.get(name, ()):
                    yield from self._values(ast.walk(value), depth - 1)


def _near(line: int, trees: Iterable[ast.AST]) -> list[ast.expr]:
    nodes = [node for tree in trees for node in ast.walk(tree) if isinstance(node, ast.expr)]
    return sorted(nodes, key=lambda node: (abs(node.lineno - line), node.col_offset))
