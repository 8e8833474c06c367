"""The project's public functions and classes: their names, parameters and code objects."""

from __future__ import annotations

import functools
import importlib
import inspect
import sys
import typing
from collections.abc import Callable, Iterator
from contextlib import suppress
from types import CodeType, FunctionType, ModuleType
from typing import Any, NamedTuple

from pytest_reqmut.propose.search.nodes import OPERATIONS, Node


class Entry(NamedTuple):
    """A way in. `role` is function, method, classmethod, getter, setter or operator."""

    key: str
    role: str
    code: CodeType

    @property
    def name(self) -> str:
        return self.key.partition(":")[2].rpartition(".")[2]

    @property
    def owner(self) -> str:
        return self.key.rpartition(".")[0]


class Parameter(NamedTuple):
    name: str
    hint: Any
    default: Any
    positional: bool
    """It cannot be passed by keyword."""
    keyword: bool
    """It can only be passed by keyword."""

    @property
    def required(self) -> bool:
        return self.default is inspect.Parameter.empty


def resolve(key: str) -> Any:
    module, _, qualname = key.partition(":")
    found = sys.modules.get(module) or importlib.import_module(module)
    return functools.reduce(getattr, qualname.split("."), found)


def innermost(function: Any, name: str) -> Any:
    """The function under its decorators, also those that do not use functools.wraps."""
    function = inspect.unwrap(function)
    for cell in getattr(function, "__closure__", None) or ():
        with suppress(ValueError):
            inner = cell.cell_contents
            if isinstance(inner, FunctionType) and inner.__name__ == name != function.__name__:
                return inner
    return function


class Api:
    def __init__(self, is_source: Callable[[str], bool], is_test: Callable[[str], bool]) -> None:
        self.is_source = functools.cache(is_source)
        self._is_test = is_test
        self.modules = [
            module
            for _, module in sorted(sys.modules.copy().items())
            if isinstance(module, ModuleType) and self.is_source(vars(module).get("__file__") or "")
        ]
        self.entries: dict[CodeType, Entry] = {}
        self.classes: dict[str, str] = {}
        """The file of each public class."""
        self._instances: dict[int, str] = {}
        self._parameters: dict[str, tuple[Parameter, ...]] = {}
        self._names = {module.__name__ for module in self.modules}
        self._class_keys: dict[tuple[type, bool], str] = {}
        for module in self.modules:
            for name, value in list(vars(module).items()):
                with suppress(Exception):  # lazy proxies raise when they are looked at
                    if not name.startswith("_"):
                        self._add(module, name, value)

    def _add(self, module: ModuleType, name: str, value: Any) -> None:
        key = self._exported(module.__name__, name, value)
        if isinstance(value, type):
            if value.__module__ == module.__name__:
                self.classes[key] = module.__file__ or ""
                for entry in self.members(value):
                    self._enter(entry)
        elif isinstance(function := innermost(value, name), FunctionType):
            if function.__module__ == module.__name__:
                self._enter(Entry(key, "function", function.__code__))
        elif self.is_own(type(value)):
            self._instances.setdefault(id(value), key)

    def _enter(self, entry: Entry) -> None:
        if entry.code not in self.entries or entry.name == entry.code.co_name:
            self.entries[entry.code] = entry

    def members(self, cls: type) -> Iterator[Entry]:
        """Public methods, properties and operators, inherited ones included."""
        owner = self.key(cls, private=True)
        for name in dir(cls) if owner else ():
            special = name.startswith("__") and name.endswith("__")
            if name.startswith("_") and not special:
                continue
            for role, function in _functions(inspect.getattr_static(cls, name, None)):
                if special and name not in ("__init__", "__post_init__", "__call__"):
                    role = "operator" if name.strip("_") in OPERATIONS else ""
                code = getattr(innermost(function, name), "__code__", None)
                if role and isinstance(code, CodeType) and self.is_source(code.co_filename):
                    yield Entry(f"{owner}.{name}", role, code)

    def is_own(self, cls: type) -> bool:
        return cls.__module__ in self._names

    def is_from_tests(self, value: Any) -> bool:
        return self._is_test(getattr(sys.modules.get(value.__module__), "__file__", None) or "")

    def key(self, value: Any, private: bool = False) -> str:
        """How a test imports this object; empty if it cannot."""
        if id(value) in self._instances:
            return self._instances[id(value)]
        if not isinstance(value, type):
            return self._key(value, private) if callable(value) and inspect.isroutine(value) else ""
        if (value, private) not in self._class_keys:
            self._class_keys[value, private] = self._key(value, private)
        return self._class_keys[value, private]

    def _key(self, value: Any, private: bool) -> str:
        module, qualname = getattr(value, "__module__", None), getattr(value, "__qualname__", "<")
        if module not in sys.modules or module == "__main__" or "<" in qualname:
            return ""
        if not private and any(part.startswith("_") for part in qualname.split(".")):
            return ""
        if self.is_from_tests(value):
            return ""
        with suppress(AttributeError):
            if resolve(key := self._exported(module, qualname, value)) == value:
                return key
        return ""

    @staticmethod
    def _exported(module: str, qualname: str, value: Any) -> str:
        """Prefer the outermost package that exports it."""
        parts = module.split(".")
        for end in range(1, len(parts)):
            package = ".".join(parts[:end])
            with suppress(AttributeError, ImportError):
                if resolve(f"{package}:{qualname}") is value:
                    return f"{package}:{qualname}"
        return f"{module}:{qualname}"

    def nearest(self, cls: type) -> Node:
        """The class, or its closest base that a test can import."""
        return Node("name", next(filter(None, map(self.key, cls.__mro__))))

    def parameters(self, key: str) -> tuple[Parameter, ...]:
        """Named parameters, without `self`."""
        if key not in self._parameters:
            try:
                self._parameters[key] = tuple(_parameters(key))
            except (AttributeError, ImportError, TypeError, ValueError):
                self._parameters[key] = ()
        return self._parameters[key]


def _functions(member: Any) -> list[tuple[str, Any]]:
    if isinstance(member, property):
        return [("getter", member.fget), ("setter", member.fset)]
    if isinstance(member, functools.cached_property):
        return [("getter", member.func)]
    if isinstance(member, classmethod | staticmethod):
        return [("classmethod" if isinstance(member, classmethod) else "function", member.__func__)]
    return [("method", member)] if callable(member) and not isinstance(member, type) else []


def _parameters(key: str) -> Iterator[Parameter]:
    function = resolve(key)
    outer, _, name = key.rpartition(".") if "." in key.partition(":")[2] else ("", "", "")
    if not isinstance(function, type) and not inspect.ismethod(function):
        function = innermost(function, name or key.partition(":")[2])
    found = list(inspect.signature(function).parameters.values())
    member = inspect.getattr_static(resolve(outer), name, None) if outer else None
    if [role for role, _ in _functions(member)] == ["method"]:
        del found[:1]
    hints: dict[str, Any] = {}
    for source in (function, inspect.getattr_static(function, "__init__")):
        with suppress(Exception):  # annotations may name what only a type checker imports
            hints |= typing.get_type_hints(source)
    for each in found:
        if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD):
            only = each.kind is each.POSITIONAL_ONLY, each.kind is each.KEYWORD_ONLY
            yield Parameter(each.name, hints.get(each.name, Any), each.default, *only)
