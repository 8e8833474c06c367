"""Writes live values as source code, and keeps the imports and helpers that this source needs."""

from __future__ import annotations

import ast
import builtins
import enum
import functools
import inspect
import math
import os
import re
import sys
from collections import Counter, OrderedDict, deque
from collections.abc import Callable
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from fractions import Fraction
from pathlib import Path, PurePosixPath
from typing import Any
from uuid import UUID

from pytest_reqmut.core.outline import Outline
from pytest_reqmut.search.api import Api, parameters
from pytest_reqmut.search.steps import compiled

Definitions = dict[str, str]
"""For each global name of the tests, the import, `def` or `class` statement that binds it."""
STANDARD = {
    "pytest": "import pytest",
    "asyncio": "import asyncio",
    "islice": "from itertools import islice",
}

_LONGEST = 600
_LONGEST_HELPER = 25
SHORTEST_SECRET = 8
_BY_REPR = (Decimal, Fraction, UUID, date, datetime, time, timedelta, range, slice)
_RECORD_MARKS = ("__dataclass_fields__", "_fields", "__attrs_attrs__", "__pydantic_fields__")
_WRAPPERS: dict[type, type] = {frozenset: set, OrderedDict: dict, Counter: dict, deque: list}


def from_environment(text: str) -> list[str]:
    """List the values of environment variables that are in a text. Any of them may be a secret."""
    if len(text) < SHORTEST_SECRET:
        return []
    return [v for v in os.environ.values() if len(v) >= SHORTEST_SECRET and v in text]


class Unwritable(Exception):
    """A test cannot spell this value out, or it is too big to read."""


class Namespace(dict[str, Any]):
    """The variables of one script. Global names are bound when they are first used."""

    def __init__(self, definitions: Definitions, **variables: Any) -> None:
        super().__init__(variables)
        self._definitions = definitions

    def __missing__(self, name: str) -> Any:
        return _defined(self._definitions[name])[name]

    def evaluate(self, code: str) -> Any:
        return eval(compiled(code), {}, self)


@functools.cache
def _defined(statement: str) -> dict[str, Any]:
    exec(statement, scope := {"__name__": "helper"})
    return scope


class Writer:
    """Writes values as source. An input need only be like its value; a result must equal it."""

    def __init__(self, api: Api, definitions: Definitions) -> None:
        self.api, self.definitions = api, definitions
        self.name: Callable[[Any], str] = functools.cache(self._name)
        self.helper: Callable[[Any], str] = functools.cache(self._helper)

    def write(
        self, value: Any, expected: bool = False, known: Callable[[Any], str] | None = None
    ) -> str:
        """Write a value as source, or give nothing. `known` may give the source for a part."""
        self._room, self._expected, self._known = 60, expected, known
        try:
            text = self._write(value, expected)
        except Exception:  # Unwritable, or a property of the value that raises
            return ""
        is_local = any(part in text for part in (" at 0x", *self.api.project.local_folders))
        if is_local or len(text) > _LONGEST or from_environment(text):
            return ""
        return text

    def _write(self, value: Any, approximate: bool = False) -> str:
        cls = type(value)
        self._room -= 1
        if self._room < 0 or (cls in (float, Decimal) and math.isnan(value)):
            raise Unwritable
        if cls is float and math.isinf(value):
            return f"float('{value}')"
        if cls is float and approximate:
            return f"pytest.approx({float(f'{value:.10g}')})"
        if cls in (type(None), bool, int, float, complex, str, bytes):
            return repr(value)
        if cls in _BY_REPR:
            return self._by_repr(value)
        if self._known and (text := self._known(value)):
            return text
        if cls in (list, tuple):
            items = ", ".join(self._write(item, approximate) for item in value)
            if cls is list:
                return f"[{items}]"
            return f"({items},)" if len(value) == 1 else f"({items})"
        if cls is dict:
            pairs = (f"{self._write(k)}: {self._write(v, approximate)}" for k, v in value.items())
            return f"{{{', '.join(pairs)}}}"
        if cls is set:
            return f"{{{', '.join(sorted(map(self._write, value)))}}}" if value else "set()"
        if cls in _WRAPPERS:
            return f"{self.name(cls)}({self._write(_WRAPPERS[cls](value)) if value else ''})"
        if isinstance(value, Path | PurePosixPath):
            return f"{self.name(Path if isinstance(value, Path) else cls)}({value.as_posix()!r})"
        if isinstance(value, enum.Enum) and value.name in cls.__members__:
            return f"{self.name(cls)}.{value.name}"
        if inspect.isclass(value) or inspect.isroutine(value):
            return self.name(value)
        return self._record(value)

    def _by_repr(self, value: Any) -> str:
        def imported(match: re.Match[str]) -> str:
            return self.name(getattr(sys.modules[match[1] or type(value).__module__], match[2]))

        text = re.sub(r"^Decimal\('(0|-?[1-9]\d*)'\)", r"Decimal(\1)", repr(value))
        return re.sub(r"(?:\b(datetime|zoneinfo)\.|^)(\w+)(?=\(|\.utc)", imported, text)

    def _record(self, value: Any) -> str:
        """Write an object as a call of its class, if each parameter is also an attribute."""
        cls = type(value)
        is_fake = not self._expected and self.api.is_from_tests(cls)
        is_record = not self._expected or any(hasattr(cls, mark) for mark in _RECORD_MARKS)
        if not (is_fake or (is_record and self.api.is_own(cls))):
            raise Unwritable
        fields = []
        for each in parameters(cls):
            field = getattr(value, each.name)
            is_default = type(field) is type(each.default) and field == each.default
            if self._expected and isinstance(field, float):
                raise Unwritable  # its fields are compared one by one, within a tolerance
            if self._expected or not is_default:
                fields.append(f"{each.name}={self._write(field)}")
        text = f"{self.helper(cls) if is_fake else self.name(cls)}({', '.join(fields)})"
        if self._expected and Namespace(self.definitions).evaluate(text) != value:
            raise Unwritable
        return text

    def _name(self, value: Any) -> str:
        """Imports a class or function, from the outermost package that exports it."""
        top, *inner = names = value.__qualname__.split(".")
        if any(name[0] in "_<" for name in names) or self.api.is_from_tests(value):
            raise Unwritable
        parts = value.__module__.split(".")
        for module in (".".join(parts[: end + 1]) for end in range(len(parts))):
            found: Any = sys.modules.get(module)
            if functools.reduce(lambda a, b: getattr(a, b, None), names, found) == value:
                if module != "builtins":
                    top = self._define(top, f"from {module} import {top}")
                return ".".join([top, *inner])
        raise Unwritable

    def nearest(self, cls: type) -> str:
        """The class, or its closest base that a test can import."""
        return next(filter(None, map(self.write, cls.__mro__)))

    def _define(self, name: str, statement: str) -> str:
        """Binds the name, or another one if it is taken or if pytest would collect it."""
        first, text = name, statement
        while (
            hasattr(builtins, name)
            or name.startswith(("test", "Test"))
            or self.definitions.setdefault(name, text) != text
        ):
            name = f"Other{name}" if name[0].isupper() else f"other_{name}"
            if statement.startswith("from "):
                text = f"{statement} as {name}"
            else:
                text = statement.replace(f" {first}", f" {name}", 1)
        return name

    def _helper(self, value: Any) -> str:
        """Copies a function or class of the tests, such as a fake clock."""
        lines, index = inspect.findsource(value)
        for node in ast.walk(Outline("".join(lines)).tree):
            name = "<lambda>" if isinstance(node, ast.Lambda) else getattr(node, "name", "")
            if getattr(node, "lineno", 0) == index + 1 and name == value.__name__:
                return self.copy(node, _LONGEST_HELPER)
        raise Unwritable

    def copy(self, tree: Any, most_lines: float = math.inf) -> str:
        """Defines a function or class that uses no global name."""
        read: set[str] = set()
        bound = set(vars(builtins))
        for node in ast.walk(tree):
            if isinstance(node, ast.arg):
                bound.add(node.arg)
                node.annotation = None
            elif isinstance(node, ast.FunctionDef):
                node.returns = None
            elif isinstance(node, ast.ClassDef):
                node.bases = [base for base in node.bases if ast.unparse(base) != "object"]
        for node in ast.walk(tree):
            if isinstance(node, ast.alias):
                bound.add(node.asname or node.name.partition(".")[0])
            elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
                bound.add(node.id)
            elif isinstance(node, ast.Name):
                read.add(node.id)
        text = ast.unparse(tree).replace(":\n\n", ":\n", 1)
        if read - bound or text.count("\n") > most_lines:
            raise Unwritable
        return text if isinstance(tree, ast.Lambda) else self._define(tree.name, text)
