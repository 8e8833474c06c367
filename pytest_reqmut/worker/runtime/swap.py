"""Puts a mutant into functions that are already loaded, by compiling just the one function."""

from __future__ import annotations
import __future__

import gc
import sys
import warnings
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from types import CodeType, FunctionType

from pytest_reqmut.core.model import Edit
from pytest_reqmut.core.outline import Definition, Outline
from pytest_reqmut.core.sources import apply_edits, split_lines
from pytest_reqmut.worker.mirror import Mirror
from pytest_reqmut.worker.real import real

Swap = tuple[FunctionType, CodeType]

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
    """Finds the live functions of the project, once, in a fork server."""

    def __init__(self, mirror: Mirror) -> None:
        self._live: dict[str, list[FunctionType]] = {}
        self._files: dict[str, tuple[list[str], list[_Function]]] = {}
        self._users: dict[_Function, list[list[FunctionType]]] = {}
        self._names: dict[str, list[str]] = {}
        self._module_count = len(sys.modules)
        gc.unfreeze()  # or they would not be listed
        for value in gc.get_objects():
            if type(value) is FunctionType:
                self._live.setdefault(value.__code__.co_filename, []).append(value)
        for name in self._live:
            path = mirror.project_path(real.realpath(name)) if "site-packages" not in name else None
            if path:
                self._names.setdefault(path, []).append(name)

    @property
    def is_current(self) -> bool:
        """Whether no module has been imported since the functions were listed."""
        return self._module_count == len(sys.modules)

    def prepare(self, edits: Iterable[Edit], texts: Mapping[str, str]) -> list[Swap] | None:
        """Compile the swaps for these edits.

        It gives None where a swap might not equal importing the edited files. `texts` holds each
        file without its edits. One that is not loaded yet needs no swap.
        """
        by_function: dict[_Function, list[Edit]] = {}
        for edit in edits:
            for name in self._names.get(edit.path, ()):
                functions = self._file(name, texts[edit.path])[1]
                inside = (f for f in functions if f.body <= edit.start and edit.end <= f.last)
                if (function := next(inside, None)) is None:
                    return None
                by_function.setdefault(function, []).append(edit)
        swaps: list[Swap] = []
        for function, own in by_function.items():
            lines, shift = self._files[function.code.co_filename][0], function.first - 1
            moved = (replace(e, start=e.start - shift, end=e.end - shift) for e in own)
            text = apply_edits("".join(lines[shift : function.last]), moved)
            if not (found := self._swaps(function, text)):
                return None
            swaps += found
        return swaps

    def _swaps(self, function: _Function, text: str) -> list[Swap]:
        users = self._users_of(function)
        new = _compile(function, text) if users[0] else None
        if new is None or (new.co_flags ^ function.code.co_flags) & _KIND:
            return []
        codes = list(nested(new))
        if any(users[1:]) and len(codes) != len(users):
            return []
        swaps = [(f, code) for group, code in zip(users, codes, strict=False) for f in group]
        return swaps if all(_shape(f.__code__) == _shape(code) for f, code in swaps) else []

    def _file(self, name: str, text: str) -> tuple[list[str], list[_Function]]:
        if name not in self._files:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                module = compile(text, name, "exec", dont_inherit=True)
            codes = {(c.co_name, c.co_firstlineno): c for c in nested(module)}
            lines = split_lines(text)
            self._files[name] = lines, list(_functions(Outline(text), lines, codes))
        return self._files[name]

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
            users = [[f for f in live if f.__code__ == code] for code in nested(function.code)]
            self._users[function] = users if sum(map(len, users)) == len(live) else [[]]
        return self._users[function]


def _shape(code: CodeType) -> object:
    """What a function object holds on to from the time it was made."""
    return code.co_name, code.co_freevars, code.co_argcount, code.co_kwonlyargcount


def nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from nested(constant)


def _functions(
    outline: Outline, lines: list[str], codes: dict[tuple[str, int], CodeType]
) -> Iterator[_Function]:
    for each in outline.definitions:
        body, code = each.node.body[0], codes.get((each.node.name, each.first))
        own_line = not lines[body.lineno - 1].encode()[: body.col_offset].strip()
        if each.outermost_function is each and code and own_line:
            yield _Function(each.first, body.lineno, each.last, _heads(each, lines), code)


def _heads(definition: Definition, lines: list[str]) -> str:
    """The classes around a definition, or else a block that allows its indentation."""
    parent = definition.parent
    if parent is None:
        return "if 1:\n" if definition.node.col_offset else ""
    indent = lines[parent.node.lineno - 1][: parent.node.col_offset]
    return f"{_heads(parent, lines)}{indent}class {parent.node.name}:\n"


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
    found = (c for c in nested(module) if (c.co_name, c.co_firstlineno) == place)
    return next((code for code in found if code.co_flags & _NEW_LOCALS), None)
