"""The places in the source where survivors sit, and the values that the code there mentions."""

from __future__ import annotations

import ast
import enum
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import date, timedelta
from decimal import Decimal
from functools import cache
from itertools import islice
from typing import Any

from pytest_reqmut.propose.search.cases import LINES_PER_FILE, Line, Refusal, Target
from pytest_reqmut.propose.search.nodes import Script

_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_NUMBER = re.compile(r"(?<![\w.])\d{1,9}(?:\.\d{1,6})?(?![\w.])")
_MOST_FROM_TABLE = 24


@dataclass(frozen=True)
class Clues:
    numbers: tuple[float, ...] = ()
    texts: tuple[str, ...] = ()
    dates: tuple[date, ...] = ()

    @classmethod
    def of(cls, values: Iterable[Any]) -> Clues:
        found = [value for value in values if not isinstance(value, bool)]
        numbers = [float(v) for v in found if isinstance(v, int | float | Decimal) and v == v]
        return cls(
            tuple(dict.fromkeys(number for number in numbers if abs(number) <= 1e12)),
            tuple(dict.fromkeys(v for v in found if type(v) is str and len(v) <= 120)),
            tuple(dict.fromkeys(v for v in found if isinstance(v, date))),
        )


@dataclass
class Site:
    """Targets that the same inputs reach."""

    lines: frozenset[Line]
    """A call that runs none of them cannot tell a target from the original."""
    scope: frozenset[Line]
    """The functions around those lines."""
    near: Clues
    wide: Clues
    targets: list[Target]
    tried: int = 0
    visited: bool = False
    does_io: bool = False
    problem: str = ""
    """What went wrong in the project's generator hook."""
    seen: set[int] = field(default_factory=set)
    refusals: Counter[str] = field(default_factory=Counter)
    doubts: dict[str, str] = field(default_factory=dict)
    """By mutant ID, why a difference did not become a test."""

    def note(self, refusal: Refusal) -> None:
        of_a_hook = refusal.why.startswith("pytest_reqmut_")  # it raised before any line ran
        if of_a_hook or (refusal.why and not self.scope.isdisjoint(refusal.lines)):
            self.refusals[refusal.why] += 1

    def unseen(self, scripts: Iterable[Script]) -> Iterator[Script]:
        for script in scripts:
            if (key := hash(script)) not in self.seen:
                self.seen.add(key)
                yield script


class Sites:
    def __init__(
        self,
        sources: Mapping[str, str],
        first_lines: Mapping[str, Line],
        namespaces: Mapping[str, Mapping[str, Any]],
    ) -> None:
        self.first_lines = first_lines
        self.namespaces = namespaces
        self._file = cache(lambda path: _File(sources.get(path, "")))

    def group(self, targets: Iterable[Target]) -> list[Site]:
        groups: dict[object, list[Target]] = {}
        for target in targets:
            mutant = target.mutant
            key = mutant.id if mutant.name else (mutant.path, mutant.line, mutant.reach)
            groups.setdefault(key, []).append(target)
        return [self._site(group) for group in groups.values()]

    def _site(self, targets: list[Target]) -> Site:
        mutant = targets[0].mutant
        edits = [edit for target in targets for edit in target.mutant.edits]
        changed = [(e.path, n) for e in edits for n in range(e.start, max(e.start, e.end) + 1)]
        changed = list(dict.fromkeys(changed))
        places = [*changed, *((mutant.path, line) for line in mutant.reach), *mutant.readers]
        functions = {(path, self._file(path).function(line)) for path, line in places}
        around = sorted((path, line) for path, span in functions for line in span)
        scope = self._ids(around)
        if not targets[0].at_import:
            lines = self._ids((mutant.path, line) for line in mutant.reach)
        elif around and not self._builds_tables(targets[0]):
            lines = scope
        else:
            paths = {path for path, _ in places}
            scope = lines = self._ids((p, n) for p in paths for n in range(self._file(p).length))
        written = [float(number) for edit in edits for number in _NUMBER.findall(edit.text)]
        near = [*self._values(changed), *written[:8], *self._values(mutant.readers)]
        wide = [*near, *self._values(around)]
        return Site(lines or scope, scope, Clues.of(near), Clues.of(wide), targets)

    def _builds_tables(self, target: Target) -> bool:
        """Whether what it does at import may show in any function of its file."""
        mutant = target.mutant
        file = self._file(mutant.path)
        if mutant.name:
            return not all(self._file(edit.path).function(edit.start) for edit in mutant.edits)
        return mutant.line in file.fields or not (mutant.readers or mutant.line in file.headers)

    def _ids(self, places: Iterable[tuple[str, int]]) -> frozenset[Line]:
        known = self.first_lines
        return frozenset(known[p] + n for p, n in places if p in known and n < LINES_PER_FILE)

    def _values(self, places: Iterable[tuple[str, int]]) -> Iterator[Any]:
        for path, line in places:
            for node in self._file(path).mentions.get(line, ()):
                if isinstance(node, ast.Constant):
                    yield node.value
                else:
                    name = node.id if isinstance(node, ast.Name) else node.attr
                    yield from islice(_flatten(self._look_up(path, name), 3), _MOST_FROM_TABLE)

    def _look_up(self, path: str, name: str) -> list[Any]:
        """A constant of this module, or else of any source module or its classes."""
        if name in self.namespaces.get(path, ()):
            return [self.namespaces[path][name]]
        spaces = list(self.namespaces.values()) if name.isupper() else []
        own = self.namespaces.get(path, {}).values()
        spaces += [vars(value) for value in own if issubclass(type(value), type)]
        return [space[name] for space in spaces if name in space]


class _File:
    def __init__(self, text: str) -> None:
        self.length = text.count("\n") + 2
        self.mentions: dict[int, list[ast.Constant | ast.Name | ast.Attribute]] = {}
        self.headers: set[int] = set()
        self.fields: set[int] = set()
        self._functions: dict[int, range] = {}
        try:
            tree = ast.parse(text.removeprefix("\ufeff"))
        except SyntaxError:
            return
        prose = {id(node.value) for node in ast.walk(tree) if isinstance(node, ast.Expr)}
        for node in ast.walk(tree):
            if isinstance(node, ast.Constant | ast.Name | ast.Attribute) and id(node) not in prose:
                self.mentions.setdefault(node.lineno, []).append(node)
            elif isinstance(node, ast.ClassDef):
                self.fields.update(n.lineno for n in node.body if isinstance(n, ast.AnnAssign))
            elif isinstance(node, _FUNCTIONS):
                start = min(each.lineno for each in (node, *node.decorator_list))
                span = range(start, (node.end_lineno or start) + 1)
                self.headers.update(range(start, node.body[0].lineno))
                for line in span:
                    self._functions.setdefault(line, span)

    def function(self, line: int) -> range:
        """The lines of the outermost function around this one."""
        return self._functions.get(line, range(0))


def _flatten(value: Any, depth: int) -> Iterator[Any]:
    if isinstance(value, enum.Enum):
        yield value.value
    elif isinstance(value, re.Pattern):
        yield value.pattern
    elif isinstance(value, timedelta):
        yield from (value.days, value.total_seconds())
    elif isinstance(value, int | float | Decimal | str | date):
        yield value
    elif isinstance(value, list | tuple | set | frozenset | dict) and depth:
        items = list(islice(value.items() if isinstance(value, dict) else value, 200))
        for item in sorted(items, key=repr) if isinstance(value, set | frozenset) else items:
            yield from _flatten(item, depth - 1)
