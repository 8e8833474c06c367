"""A Python file as units: its outermost functions, and the statements around them."""

from __future__ import annotations

import ast
import hashlib
import warnings
from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

ANYTHING = "*"
"""Mentioned by a unit that picks what to call at run time."""

_DYNAMIC = {"getattr", "globals", "vars", "eval", "exec", "import_module", "__subclasses__"}
_PLAIN_DECORATORS = {
    *("property", "setter", "getter", "deleter", "staticmethod", "classmethod", "abstractmethod"),
    *("cache", "lru_cache", "cached_property", "contextmanager", "wraps", "overload", "override"),
    *("functools", "contextlib", "abc", "typing", "pytest", "fixture"),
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
    binds: frozenset[str] = frozenset()
    """Names through which other code reaches it."""
    mentions: frozenset[str] = frozenset()
    """Names that it uses. Attributes stand with and without a dot in front."""
    is_test: bool = False

    @property
    def is_function(self) -> bool:
        return bool(self.digest)


@dataclass(frozen=True)
class Outline:
    units: tuple[Unit, ...]
    """In the file's order."""
    skeleton: str
    """A digest of all that runs at import, apart from test functions' definitions."""
    defines: frozenset[str]


class Outlines:
    def __init__(self, by_path: Mapping[str, Outline]) -> None:
        self.by_path = by_path
        self._starts = {path: [unit.first for unit in o.units] for path, o in by_path.items()}

    def unit_at(self, path: str, line: int) -> Unit:
        position = bisect_right(self._starts.get(path, ()), line)
        return self.by_path[path].units[position - 1] if position else _NOWHERE


_NOWHERE = Unit("")


def digest(*parts: object) -> str:
    return hashlib.blake2b(repr(parts).encode(), digest_size=12).hexdigest()


def outline(data: bytes, holds_tests: bool) -> Outline:
    """Comments and layout are in no digest."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            tree = ast.parse(data)
    except (SyntaxError, ValueError, RecursionError):
        return Outline((), digest(data), frozenset())
    skeleton: list[str] = []
    units = tuple(_units(tree.body, None, "", skeleton, holds_tests, set()))
    defines = {node.name for node in tree.body if isinstance(node, _Function | ast.ClassDef)}
    return Outline(units, digest(skeleton), frozenset(defines))


def _units(
    body: list[ast.stmt],
    owner: ast.ClassDef | None,
    prefix: str,
    skeleton: list[str],
    holds_tests: bool,
    taken: set[str],
) -> Iterator[Unit]:
    def unique(name: str) -> str:
        while name in taken:
            name += "'"
        taken.add(name)
        return name

    for node in body:
        first = min(n.lineno for n in (node, *getattr(node, "decorator_list", ())))
        last = node.end_lineno or first
        if isinstance(node, _Function):
            is_test = holds_tests and node.name.startswith("test")
            if not is_test:
                head = (node.args, node.returns, *node.decorator_list, *_docstring(node))
                skeleton.append(f"{prefix}{node.name}{[part and ast.dump(part) for part in head]}")
            binds = frozenset(_bound_by(node, owner, is_test))
            name, start = unique(prefix + node.name), node.body[0].lineno
            code, mentions = digest(ast.dump(node)), _mentions([node])
            yield Unit(name, first, last, start, code, binds, mentions, is_test)
        elif isinstance(node, ast.ClassDef):
            parts = [*node.bases, *node.keywords, *node.decorator_list]
            skeleton.append(f"class {prefix}{node.name}{[ast.dump(part) for part in parts]}")
            name = unique(prefix + node.name)
            yield Unit(name, first, last, binds=frozenset([node.name]), mentions=_mentions(parts))
            yield from _units(node.body, node, f"{name}.", skeleton, holds_tests, taken)
        else:
            skeleton.append(prefix + ast.dump(node))
            names = _mentions([node])
            is_import = isinstance(node, ast.Import | ast.ImportFrom)
            binds = frozenset(_stored(node)) if is_import else frozenset(_stored(node)) or names
            name = unique(f"{prefix}{digest(skeleton[-1])}")
            if is_import:  # only another name for something needs following
                names = frozenset(f".{alias.name}" for alias in node.names if alias.asname)  # type: ignore[attr-defined]
            yield Unit(
                name, first, last, binds=binds | ({owner.name} if owner else set()), mentions=names
            )


def _docstring(node: _Function) -> list[ast.stmt]:
    """Doctests and help texts read it without calling the function."""
    return node.body[:1] if ast.get_docstring(node, clean=False) else []


def _bound_by(node: _Function, owner: ast.ClassDef | None, is_test: bool) -> Iterator[str]:
    yield node.name
    if owner and not is_test and (owner.bases or node.name.startswith("__")):
        yield owner.name  # Python or a base class may call it, unnamed
    roots = (
        ast.unparse(decorator).partition("(")[0].split(".") for decorator in node.decorator_list
    )
    for root in roots:
        if not is_test and root[0] not in _PLAIN_DECORATORS and root[-1] not in _PLAIN_DECORATORS:
            yield from (root[0], ANYTHING)  # it may be registered somewhere


def _stored(statement: ast.stmt) -> Iterator[str]:
    for node in ast.walk(statement):
        if isinstance(node, ast.alias) and node.asname:
            yield node.asname
        elif isinstance(node, _Function | ast.ClassDef):
            yield node.name
        elif isinstance(getattr(node, "ctx", None), ast.Store):
            yield from (name for name in _mentions([node]) if not name.startswith("."))


def _mentions(nodes: Sequence[ast.AST]) -> frozenset[str]:
    names: set[str] = set()
    for node in (inner for outer in nodes for inner in ast.walk(outer)):
        if isinstance(node, ast.Name):
            names.add(node.id)
        elif isinstance(node, ast.Attribute):
            names.update((node.attr, f".{node.attr}"))
        elif isinstance(node, ast.alias):
            names.update((node.name, f".{node.name}"))
        elif isinstance(node, ast.Constant) and isinstance(node.value, str):
            tail = node.value.rpartition(".")[2]
            names.update([f".{tail}"] if tail.isidentifier() else ())
    return frozenset(names | {ANYTHING} if names & _DYNAMIC else names)
