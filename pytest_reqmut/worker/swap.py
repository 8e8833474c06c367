"""Puts a mutant into functions that are already loaded, by compiling just the one function."""

from __future__ import annotations
import __future__

import ast
import gc
import warnings
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from types import CodeType, FunctionType

from pytest_reqmut.worker import overlay
from pytest_reqmut.worker.messages import LineEdit

Undo = Callable[[], None]

_FUTURES = __future__.annotations.compiler_flag
_NEW_LOCALS = 0x2  # set on the code of a function, and not of a class body
_KIND = 0x20 | 0x80 | 0x200  # generator, coroutine, async generator


@dataclass(frozen=True, eq=False)
class _Function:
    """A function that no other function holds."""

    first: int
    body: int
    last: int
    heads: str
    """Lines that stand in for the classes and blocks around it."""
    code: CodeType


class Swapper:
    def __init__(self) -> None:
        self._overlay = overlay.current()
        self._live: dict[str, list[FunctionType]] = {}
        self._files: dict[str, tuple[list[str], list[_Function]]] = {}
        self._users: dict[_Function, list[list[FunctionType]]] = {}
        names = set(self._overlay.loaded.values())
        gc.unfreeze()  # or they would not be listed
        for value in gc.get_objects():
            if type(value) is FunctionType and value.__code__.co_filename in names:
                self._live.setdefault(value.__code__.co_filename, []).append(value)

    def read(self, paths: Iterable[str]) -> None:
        """Parse these now, so that forks need not."""
        for path in self._overlay.loaded.keys() & paths:
            self._file(path)

    def prepare(self, path: str, start: int, end: int, text: str) -> Callable[[], Undo] | None:
        return self.prepare_all([(path, start, end, text)])

    def prepare_all(self, edits: Iterable[LineEdit]) -> Callable[[], Undo] | None:
        """None where a swap might not equal importing the edited files."""
        by_function: dict[tuple[str, _Function], list[LineEdit]] = {}
        for edit in edits:
            path, start, end, _ = edit
            functions = self._file(path)[1] if path in self._overlay.loaded else []
            function = next((f for f in functions if f.body <= start and end <= f.last), None)
            if function is None:
                return None
            by_function.setdefault((path, function), []).append(edit)
        swaps: list[tuple[FunctionType, CodeType]] = []
        for (path, function), own_edits in by_function.items():
            lines = self._file(path)[0][function.first - 1 : function.last]
            for _, start, end, text in sorted(own_edits, reverse=True):
                lines[start - function.first : end - function.first + 1] = [text]
            found = self._swaps(function, "".join(lines))
            if not found:
                return None
            swaps += found

        def swap() -> Undo:
            before = [(f, f.__code__) for f, _ in swaps]
            _assign(swaps)
            return lambda: _assign(before)

        return swap

    def _swaps(self, function: _Function, text: str) -> list[tuple[FunctionType, CodeType]]:
        users = self._users_of(function)
        new = _compile(function, text) if users[0] else None
        if new is None or (new.co_flags ^ function.code.co_flags) & _KIND:
            return []
        codes = list(_nested(new))
        if any(users[1:]) and len(codes) != len(users):
            return []
        swaps = [(f, code) for group, code in zip(users, codes, strict=False) for f in group]
        return swaps if all(_shape(f.__code__) == _shape(code) for f, code in swaps) else []

    def _file(self, path: str) -> tuple[list[str], list[_Function]]:
        if path not in self._files:
            lines, _ = self._overlay.read_lines(path)
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                tree = ast.parse("".join(lines))
                module = compile(tree, self._overlay.loaded[path], "exec", dont_inherit=True)
            codes = {(c.co_name, c.co_firstlineno): c for c in _nested(module)}
            self._files[path] = lines, list(_functions(tree, "", lines, codes))
        return self._files[path]

    def _users_of(self, function: _Function) -> list[list[FunctionType]]:
        """The live functions of its code, and of each code object within it.

        Nothing, if a live function was compiled from these lines in some other way.
        """
        if function not in self._users:
            live = [
                f
                for f in self._live.get(function.code.co_filename, ())
                if function.body <= f.__code__.co_firstlineno <= function.last
                or (f.__code__.co_name, f.__code__.co_firstlineno)
                == (function.code.co_name, function.first)
            ]
            users = [[f for f in live if f.__code__ == code] for code in _nested(function.code)]
            self._users[function] = users if sum(map(len, users)) == len(live) else [[]]
        return self._users[function]


def _assign(pairs: list[tuple[FunctionType, CodeType]]) -> None:
    for function, code in pairs:
        function.__code__ = code


def _shape(code: CodeType) -> object:
    """What a function object holds on to from the time it was made."""
    return code.co_name, code.co_freevars, code.co_argcount, code.co_kwonlyargcount


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested(constant)


def _functions(
    parent: ast.AST, heads: str, lines: list[str], codes: dict[tuple[str, int], CodeType]
) -> Iterator[_Function]:
    for node in ast.iter_child_nodes(parent):
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            first = min(n.lineno for n in (node, *node.decorator_list))
            body = node.body[0]
            own_line = not lines[body.lineno - 1].encode()[: body.col_offset].strip()
            if (code := codes.get((node.name, first))) and own_line and node.end_lineno:
                yield _Function(first, body.lineno, node.end_lineno, heads, code)
        elif isinstance(node, ast.ExceptHandler):
            yield from _functions(node, heads, lines, codes)
        elif isinstance(node, ast.stmt) and hasattr(node, "body"):
            indent = lines[node.lineno - 1][: node.col_offset]
            head = f"class {node.name}:" if isinstance(node, ast.ClassDef) else "if 1:"
            is_elif = lines[node.lineno - 1].lstrip().startswith("elif")
            inner = heads if is_elif else f"{heads}{indent}{head}\n"
            yield from _functions(node, inner, lines, codes)


def _compile(function: _Function, text: str) -> CodeType | None:
    old = function.code
    padding = "\n" * (function.first - 1 - function.heads.count("\n"))
    with warnings.catch_warnings():
        warnings.simplefilter("error")  # the user's filters decide what a warning means, at import
        try:
            source = padding + function.heads + text
            module = compile(source, old.co_filename, "exec", old.co_flags & _FUTURES, True)
        except (SyntaxError, Warning):
            return None
    place = old.co_name, old.co_firstlineno
    found = (c for c in _nested(module) if (c.co_name, c.co_firstlineno) == place)
    return next((code for code in found if code.co_flags & _NEW_LOCALS), None)
