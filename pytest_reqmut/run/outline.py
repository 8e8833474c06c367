"""A Python file as units: its outermost functions, and the statements around them."""

from __future__ import annotations

import ast
import hashlib
import sys
import warnings
from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

_PLAIN_DECORATORS = {
    *("property", "setter", "getter", "deleter", "staticmethod", "classmethod", "abstractmethod"),
    *("cache", "lru_cache", "cached_property", "contextmanager", "wraps", "overload", "override"),
    "fixture",
}
_Function = ast.FunctionDef | ast.AsyncFunctionDef


@dataclass(frozen=True, eq=False)
class Unit:
    name: str
    """Unique in its file."""
    first: int = 0
    last: int = 0
    body: int = 0
    """The first line that runs only when the function is called."""
    digest: str = ""
    text: str = ""
    """A digest that, unlike the other, changes with comments and layout."""
    mentions: frozenset[str] = frozenset()
    """Names that it uses. Attributes stand with and without a dot in front."""
    is_test: bool = False
    is_decorated: bool = False
    """By something that may do more than call it."""

    @property
    def plain_name(self) -> str:
        return self.name.replace("'", "")

    @property
    def is_function(self) -> bool:
        return bool(self.digest)


@dataclass(frozen=True)
class Outline:
    units: tuple[Unit, ...]
    """In the file's order."""
    skeleton: str
    """A digest of all that runs at import, apart from test functions' definitions."""


class Outlines:
    def __init__(self, by_path: Mapping[str, Outline]) -> None:
        self.by_path = by_path
        self._starts = {path: [unit.first for unit in o.units] for path, o in by_path.items()}

    def units(self, path: str) -> tuple[Unit, ...]:
        return self.by_path[path].units if path in self.by_path else ()

    def unit_at(self, path: str, line: int) -> Unit:
        position = bisect_right(self._starts.get(path, ()), line)
        return self.by_path[path].units[position - 1] if position else _NOWHERE


_NOWHERE = Unit("")


def digest(*parts: object) -> str:
    return hashlib.blake2b(repr(parts).encode(), digest_size=12).hexdigest()


def outline(data: bytes, holds_tests: bool) -> Outline:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            tree = ast.parse(data)
    except (SyntaxError, ValueError, RecursionError):
        return Outline((), digest(data))
    reader = _Reader(data.splitlines(), holds_tests)
    units = tuple(reader.units(tree.body, ""))
    return Outline(units, digest(reader.skeleton))


class _Reader:
    def __init__(self, lines: list[bytes], holds_tests: bool) -> None:
        self.lines, self.holds_tests = lines, holds_tests
        self.skeleton: list[str] = []
        self._taken: set[str] = set()

    def _unique(self, name: str) -> str:
        while name in self._taken:
            name += "'"
        self._taken.add(name)
        return name

    def units(self, body: list[ast.stmt], prefix: str) -> Iterator[Unit]:
        for node in body:
            first = min(n.lineno for n in (node, *getattr(node, "decorator_list", ())))
            last = node.end_lineno or first
            if isinstance(node, _Function):
                yield self._function(node, prefix, first, last)
            elif isinstance(node, ast.ClassDef):
                parts = [*node.bases, *node.keywords, *node.decorator_list, *_generics(node)]
                self.skeleton.append(f"class {prefix}{node.name}{list(map(ast.dump, parts))}")
                name = self._unique(prefix + node.name)
                yield Unit(name, first, last)
                yield from self.units(node.body, f"{name}.")
            else:
                self.skeleton.append(prefix + ast.dump(node))
                name, text = self._unique(digest(self.skeleton[-1])), self._text(first, last)
                yield Unit(name, first, last, text=text)

    def _text(self, first: int, last: int) -> str:
        return digest(self.lines[first - 1 : last])

    def _function(self, node: _Function, prefix: str, first: int, last: int) -> Unit:
        is_test = self.holds_tests and node.name.startswith("test")
        nodes = list(ast.walk(node))
        if not is_test:
            head = (
                node.args,
                node.returns,
                *node.decorator_list,
                *_generics(node),
                *_docstring(node),
            )
            kind = type(node).__name__, any(isinstance(n, ast.Yield | ast.YieldFrom) for n in nodes)
            self.skeleton.append(f"{prefix}{node.name}{kind}{[p and ast.dump(p) for p in head]}")
        names = (ast.unparse(each).partition("(")[0] for each in node.decorator_list)
        return Unit(
            self._unique(prefix + node.name),
            first,
            last,
            body=node.body[0].lineno,
            digest=digest(ast.dump(node)),
            text=self._text(first, last),
            mentions=_mentions(nodes),
            is_test=is_test,
            is_decorated=any(name.rpartition(".")[2] not in _PLAIN_DECORATORS for name in names),
        )


def _generics(node: ast.AST) -> list[ast.AST]:
    return getattr(node, "type_params", [])


def _docstring(node: _Function) -> list[ast.stmt]:
    """Doctests and help texts read it without calling the function."""
    return node.body[:1] if ast.get_docstring(node, clean=False) else []


def _mentions(nodes: Sequence[ast.AST]) -> frozenset[str]:
    names: set[str] = set()
    for node in nodes:
        if isinstance(node, ast.Name):
            names.add(node.id)
        elif isinstance(node, ast.Attribute):
            names.update((node.attr, f".{node.attr}"))
        elif isinstance(node, ast.alias):
            names.update((node.name, f".{node.name}"))
        elif isinstance(node, ast.Constant) and isinstance(node.value, str):
            tail = node.value.rpartition(".")[2]
            names.update([f".{tail}"] if tail.isidentifier() else ())
    return frozenset(map(sys.intern, names))
