"""The project as a worker has it loaded: its files, and its public functions and classes."""

from __future__ import annotations

import functools
import inspect
import sys
import typing
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from types import CodeType, FunctionType, ModuleType
from typing import Any, NamedTuple

import pytest

from pytest_reqmut.core.launch import WORKER_PLUGIN
from pytest_reqmut.core.testcode import TestCode
from pytest_reqmut.worker.real import real

_SIGNS = "eq == ne != lt < le <= gt > ge >= add + sub - mul * truediv / mod % and & or | xor ^"
OPERATORS = {
    **{
        f"__{name}__": f"({{0}}) {sign} ({{1}})"
        for name, sign in zip(_SIGNS.split()[::2], _SIGNS.split()[1::2], strict=True)
    },
    **{f"__{name}__": f"{name}({{0}})" for name in ("len", "str", "repr", "bool", "int", "iter")},
    "__getitem__": "{0}[{1}]",
    "__setitem__": "{0}[{1}] = {2}",
    "__delitem__": "del {0}[{1}]",
    "__contains__": "({1}) in {0}",
}
"""How a test calls a special method. `{0}` is the object."""


@dataclass(frozen=True)
class ProjectFiles:
    """What a worker is told about the project."""

    sources: frozenset[str]
    test_code: TestCode
    local_folders: tuple[str, ...]
    """Paths that mean nothing on another machine."""


class EntryPoint(NamedTuple):
    """A way into the project's code."""

    path: str
    owner: type | None
    name: str
    function: Any
    template: str = ""
    """For a property or an operator, its source with a `{}` field for each argument."""
    bound: bool = False
    """Its first argument is the object or the class."""

    @property
    def is_constructor(self) -> bool:
        return self.name in ("__init__", "__post_init__")

    @property
    def dotted_name(self) -> str:
        return f"{self.owner.__qualname__}.{self.name}" if self.owner else self.name

    @property
    def callee(self) -> Any:
        """The function, method or class that hooks are given."""
        if self.owner and not self.template:
            return self.owner if self.is_constructor else getattr(self.owner, self.name)
        return self.function


class Api:
    """An index of the source modules that the tests have imported."""

    def __init__(self, project: ProjectFiles, project_path: Callable[[str], str | None]) -> None:
        self.project = project
        self._path = functools.cache(lambda filename: project_path(real.realpath(filename)))
        self.refresh()

    @classmethod
    def in_worker(
        cls, project: ProjectFiles, config: pytest.Config, definitions: Mapping[str, str]
    ) -> Api:
        """Load what the scripts import, since a test may import in its own body."""
        for statement in (each for each in definitions.values() if each.startswith("from ")):
            with suppress(Exception):  # a mutant may fail here, and then its scripts will
                exec(statement, {})
        runner: Any = config.pluginmanager.get_plugin(WORKER_PLUGIN)
        return cls(project, runner.mirror.project_path)

    def refresh(self) -> None:
        """Takes in the modules that have been imported since."""
        self.modules = {
            name: module
            for name, module in sorted(sys.modules.copy().items())
            if issubclass(type(module), ModuleType)
            and self.source_path(object.__getattribute__(module, "__dict__").get("__file__") or "")
        }
        vars(self).pop("entries", None)
        vars(self).pop("by_code", None)

    def source_path(self, filename: str) -> str:
        """The project path of a source file or of its installed copy; otherwise empty."""
        return path if (path := self._path(filename) or "") in self.project.sources else ""

    def is_own(self, cls: type) -> bool:
        return cls.__module__ in self.modules

    def is_from_tests(self, value: Any) -> bool:
        filename = getattr(sys.modules.get(value.__module__), "__file__", None)
        path = self._path(filename) if filename else None
        return bool(path and path in self.project.test_code)

    @functools.cached_property
    def entries(self) -> list[EntryPoint]:
        found: list[EntryPoint] = []
        for module in self.modules.values():
            path = self.source_path(module.__file__ or "")
            for name, value in list(vars(module).items()):
                with suppress(Exception):  # lazy proxies raise when they are looked at
                    if callable(value) and value.__module__ == module.__name__:
                        if isinstance(value, type):
                            found += _members(path, value)
                        if name[0] != "_" and hasattr(value, "__qualname__"):
                            found.append(EntryPoint(path, None, name, value))
        return found

    @functools.cached_property
    def by_code(self) -> dict[CodeType, EntryPoint]:
        inner = ((_undecorated(entry.function, entry.name), entry) for entry in self.entries[::-1])
        return {each.__code__: entry for each, entry in inner if isinstance(each, FunctionType)}


def _members(path: str, cls: type) -> Iterator[EntryPoint]:
    for name, member in vars(cls).items():
        if name[0] == "_" and name not in (*OPERATORS, "__init__", "__post_init__", "__call__"):
            continue
        if isinstance(member, property):
            yield EntryPoint(path, cls, name, member.fget, f"{{0}}.{name}", True)
            if member.fset:
                yield EntryPoint(path, cls, name, member.fset, f"{{0}}.{name} = {{1}}", True)
        elif isinstance(member, staticmethod | classmethod):
            yield EntryPoint(
                path, cls, name, member.__func__, bound=isinstance(member, classmethod)
            )
        elif inspect.isroutine(member) and callable(member):
            yield EntryPoint(path, cls, name, member, OPERATORS.get(name, ""), True)


def _undecorated(function: Any, name: str) -> Any:
    """Find the function as written, also under a decorator that does not use functools.wraps."""
    function = inspect.unwrap(function)
    for cell in getattr(function, "__closure__", None) or ():
        with suppress(ValueError):
            inner = cell.cell_contents
            if isinstance(inner, FunctionType) and inner.__name__ == name != function.__name__:
                return inner
    return function


def parameters(function: Any) -> tuple[inspect.Parameter, ...]:
    """The named parameters, with their annotations evaluated where that can be done."""
    try:
        found = _parameters(getattr(function, "__func__", function))
    except (TypeError, ValueError):  # no signature, or not hashable
        return ()
    return found[1:] if inspect.ismethod(function) else found


@functools.lru_cache(maxsize=2000)
def _parameters(function: Any) -> tuple[inspect.Parameter, ...]:
    hints: dict[str, Any] = {}
    for source in (function, function.__init__):
        with suppress(Exception):  # annotations may name what only a type checker imports
            hints |= typing.get_type_hints(source)
    return tuple(
        each.replace(annotation=hints.get(each.name, Any))
        for each in inspect.signature(function).parameters.values()
        if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)
    )
