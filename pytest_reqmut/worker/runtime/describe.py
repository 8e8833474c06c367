"""Describes a collected test, for tracing."""

from __future__ import annotations

import contextlib
import enum
import inspect
import itertools
import linecache
import operator
import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from types import CellType, CodeType

import pytest

from pytest_reqmut.core.description import Description, Marker

_FOREIGN = re.compile(r"^<|^\.\./|site-packages/")
_PARAM = type(pytest.param())
_NOT_TAGS = {"parametrize", "skip", "skipif", "xfail", "filterwarnings", "usefixtures", "timeout"}


def describe(item: pytest.Item) -> Description:
    root = item.config.rootpath
    module = _relative(item.path, root)
    markers = tuple(_marker(mark) for mark in item.iter_markers() if mark.name not in _NOT_TAGS)
    if not isinstance(item, pytest.Function):
        doctest = getattr(item, "dtest", None)
        line = (getattr(doctest, "lineno", None) or 0) + 1
        end_line = line + (getattr(doctest, "docstring", None) or "").count("\n")
        name = item.name.rpartition(f"{item.path.stem}.")[2]
        is_example = bool(doctest) or module.endswith(".py")  # as Sybil finds them in docstrings
        return Description(
            item.nodeid, module, line, end_line, module, name, (), markers, doctest=is_example
        )

    classes = tuple(
        (_relative(file, root), cls.__qualname__)
        for cls in _classes(item)
        if (file := getattr(sys.modules.get(cls.__module__), "__file__", None))
    )
    code = _code(item)
    path = _relative(code.co_filename, root) if code else ""
    if code and (path == module or not _FOREIGN.search(path)):
        line, end_line = code.co_firstlineno, _end_line(code)
    else:
        path, line, end_line = module, 0, 0
    scopes = [node.name for node in item.listchain() if isinstance(node, pytest.Class)]
    name = ".".join([*scopes, item.originalname])
    cases = tuple(_cases(item))
    return Description(item.nodeid, path, line, end_line, module, name, classes, markers, cases)


def _relative(file: str | Path, root: Path) -> str:
    if (inside := str(file).removeprefix(f"{root}{os.sep}")) != str(file):
        return inside.replace(os.sep, "/")
    path = Path(file)
    if path.resolve().is_relative_to(root.resolve()):
        return path.resolve().relative_to(root.resolve()).as_posix()
    return (Path(os.path.relpath(path, root)) if path.drive == root.drive else path).as_posix()


def _marker(mark: pytest.Mark) -> Marker:
    values = []
    for keyword, given in (*(("", arg) for arg in mark.args), *mark.kwargs.items()):
        several = sorted(given, key=repr) if isinstance(given, set | frozenset) else given
        for value in several if isinstance(several, list | tuple) else [given]:
            if isinstance(value, enum.Enum):
                named = isinstance(value.value, str) and " " not in value.value
                values.append((keyword, value.value if named else value.name))
            elif type(value) in (int, float) or isinstance(value, str):
                values.append((keyword, str(value)))
    return Marker(mark.name, tuple(values))


def _classes(item: pytest.Function) -> list[type]:
    """Its class, the bases that it inherits the method through, and the classes around it."""
    around = [node.obj for node in reversed(item.listchain()) if isinstance(node, pytest.Class)]
    if not around or not all(map(inspect.isclass, around)):
        return []
    bases = around[0].__mro__
    owner = next((base for base in bases if item.originalname in vars(base)), around[0])
    return [base for base in bases if owner in base.__mro__] + around[1:]


def _code(item: pytest.Function) -> CodeType | None:
    """The function as written, beneath decorators whether or not they use `functools.wraps`."""
    found: list[CodeType] = []
    waiting = [item.obj]
    for _ in range(50):
        if not waiting:
            break
        function = waiting.pop(0)
        function = getattr(function, "__func__", function)
        inner = getattr(getattr(function, "hypothesis", None), "inner_test", None)
        inner = inner or getattr(function, "__wrapped__", None) or getattr(function, "func", None)
        if inner:
            waiting.insert(0, inner)
        elif inspect.isfunction(function):
            if function.__code__.co_name == item.originalname:
                return function.__code__
            found.append(function.__code__)
            waiting.extend(_enclosed(function.__closure__ or ()))
    return found[0] if found else None


def _enclosed(cells: tuple[CellType, ...]) -> Iterator[object]:
    for cell in cells:
        with contextlib.suppress(ValueError):  # an empty cell
            if inspect.isfunction(cell.cell_contents):
                yield cell.cell_contents


def _end_line(code: CodeType) -> int:
    """The last line with code, and then the closing brackets and comments that follow it."""
    last = max((line or 0 for _, _, line in code.co_lines()), default=0)
    last = max(last, code.co_firstlineno)
    lines = linecache.getlines(code.co_filename)
    if last > len(lines):
        return last
    first = lines[code.co_firstlineno - 1]
    margin = len(first) - len(first.lstrip())
    for number in range(last, len(lines)):
        if lines[number].strip():
            if not lines[number][: margin + 1].isspace():
                break
            last = number + 1
    return last


def _cases(item: pytest.Function) -> Iterator[tuple[str, int]]:
    """Find the test's case in each `parametrize`.

    `callspec.indices` counts through all combinations of stacked marks, so check by value.
    """
    callspec = getattr(item, "callspec", None)
    if callspec is None:
        return
    for mark in item.iter_markers("parametrize"):
        given = dict(zip(("argnames", "argvalues"), mark.args, strict=False), **mark.kwargs)
        names, rows = given.get("argnames"), given.get("argvalues")
        if not names or not isinstance(rows, list | tuple):
            continue
        bare = isinstance(names, str) and "," not in names.strip(", ")
        names = names.replace(",", " ").split() if isinstance(names, str) else names
        values = [callspec.params.get(name) for name in names]
        likely = callspec.indices.get(names[0], 0)
        for index in itertools.chain([likely] if likely < len(rows) else [], range(len(rows))):
            row = rows[index]
            if isinstance(row, _PARAM):
                row = row.values
            elif bare:
                row = [row]
            if isinstance(row, list | tuple) and all(map(operator.is_, row, values)):
                yield names[0], index
                break
