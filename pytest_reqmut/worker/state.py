"""The state that a project's modules hold, and the names under which it has changed."""

from __future__ import annotations

import collections
import datetime
import decimal
import functools
import gc
import locale
import logging
import operator
import os
import random
import re
import sys
import threading
import time
import types
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from typing import Any

import pytest

Name = tuple[str, str]
"""A file name, and a variable of its module or, as `Class.name`, of one of its classes."""

_MOST_OBJECTS = 300_000
_HEAP_TYPE = 1 << 9
_PYTHONS_OWN = re.compile(r"__\w+__|_abc_impl")
_OWN_DICT = (types.NoneType, types.GetSetDescriptorType, types.MemberDescriptorType)
_VALUES = frozenset({str, bytes, int, float, complex, bool, types.NoneType})
_ENDS = (
    *(types.ModuleType, logging.Logger, pytest.Config, re.Pattern, range, slice),
    *(types.CodeType, types.GenericAlias, types.UnionType, types.EllipsisType),
    *(types.GetSetDescriptorType, types.MemberDescriptorType, types.MethodDescriptorType),
    *(types.WrapperDescriptorType, types.ClassMethodDescriptorType),
    *(datetime.date, datetime.time, datetime.timedelta, datetime.timezone),
)
"""These hold nothing that a test could change, or nothing of the project's."""
_PLAIN_MODULES = frozenset({"decimal", "typing", "_collections", "collections"})
_PLAIN = frozenset(
    {
        *_VALUES,
        *(object, tuple, list, dict, set, frozenset, property, staticmethod, classmethod),
        *(types.MethodType, types.BuiltinFunctionType, types.CellType, types.SimpleNamespace),
        *(types.MappingProxyType, functools.partial, type(functools.cache(len))),
        *(operator.itemgetter, operator.attrgetter, operator.methodcaller),
    }
)
"""Types written in C that show the garbage collector all that they hold."""


class State:
    """Holds no object alive: it knows them by their IDs."""

    def __init__(self, files: Collection[str]) -> None:
        modules = [module for module in list(sys.modules.values()) if file_of(module) in files]
        self._files = {module.__name__: file_of(module) or "" for module in modules}
        self._names: dict[tuple[int, Name], object] = {}
        self._holds: dict[object, tuple[object, ...]] = {}
        self._opaque: set[object] = set()
        self._kinds: dict[type, bool] = {}
        self._queue: collections.deque[object] = collections.deque()
        for module in modules:
            self._add_names(module, self._files[module.__name__])
        while self._queue:
            value = self._queue.popleft()
            self._holds[id(value)] = tuple(map(self._add, self._parts(value)))

    def _add_names(self, space: object, file: str, prefix: str = "") -> None:
        for name, value in list(vars(space).items()):
            if not _PYTHONS_OWN.fullmatch(str(name)) or type(value) is types.FunctionType:
                self._names[id(space), (file, f"{prefix}{name}")] = self._add(value)

    def _add(self, value: object) -> object:
        if type(value) in _VALUES:
            return (hash(value), value == -1) if value == value else None
        if id(value) not in self._holds:
            self._holds[id(value)] = ()
            self._queue.append(value)
        return id(value)

    def _parts(self, value: Any) -> Iterable[object]:
        kind = type(value)
        if kind is types.FunctionType:
            own = value.__defaults__, value.__kwdefaults__, vars(value), *(value.__closure__ or ())
            return own
        if issubclass(kind, type):
            if file := self._files.get(vars(value).get("__module__")):
                self._add_names(value, file, f"{value.__qualname__}.")
            return ()
        if issubclass(kind, _ENDS):
            return ()
        if kind not in self._kinds:
            self._kinds[kind] = all(map(_is_plain, kind.__mro__))
        if not self._kinds[kind] or len(self._holds) > _MOST_OBJECTS:
            self._opaque.add(id(value))
            return ()
        if kind is dict:
            return [*value, *value.values()]
        with suppress(AttributeError, TypeError):
            object.__getattribute__(value, "__dict__")  # which Python makes only when asked
        return gc.get_referents(value)

    def changed_since(self, old: State) -> frozenset[Name]:
        spaces = {space for space, _ in self._names} & {space for space, _ in old._names}
        keys = (key for key in self._names.keys() | old._names.keys() if key[0] in spaces)
        rebound = {key[1] for key in keys if self._names.get(key) != old._names.get(key)}
        altered = {key for key, parts in self._holds.items() if old._holds.get(key, parts) != parts}
        return frozenset((*rebound, *self._leading_to(altered)))

    def opaque(self) -> frozenset[Name]:
        """Names that lead to something whose changes do not show, such as an iterator."""
        return frozenset(self._leading_to(self._opaque))

    def _leading_to(self, objects: set[object]) -> Iterator[Name]:
        holders = collections.defaultdict(list)
        for holder, parts in self._holds.items() if objects else ():
            for part in parts:
                holders[part].append(holder)
        found, waiting = set(objects), list(objects)
        while waiting:
            new = set(holders[waiting.pop()]) - found
            found |= new
            waiting += new
        return (name for (_, name), value in self._names.items() if value in found)


def _is_plain(kind: type) -> bool:
    in_python = kind.__flags__ & _HEAP_TYPE and not isinstance(
        vars(kind).get("__new__"), types.BuiltinFunctionType
    )
    known = kind in _PLAIN or kind.__module__ in _PLAIN_MODULES or issubclass(kind, BaseException)
    is_proxy = not isinstance(vars(kind).get("__dict__"), _OWN_DICT)
    return bool(in_python or known) and "__next__" not in vars(kind) and not is_proxy


def surroundings() -> object:
    """The settings of a whole process that code most often changes."""
    variables = {**os.environ._data, os.environ.encodekey("PYTEST_CURRENT_TEST"): None}  # type: ignore[attr-defined]
    digits, root, numpy = decimal.getcontext(), logging.root, sys.modules.get("numpy")
    return (
        (variables, os.getcwd(), locale.setlocale(locale.LC_ALL), time.tzname),
        (sys.path[:], sys.getrecursionlimit(), sys.stdout, sys.stderr, threading.active_count()),
        (digits.prec, digits.rounding, dict(digits.traps), numpy and numpy.geterr()),
        (root.level, root.manager.disable, root.handlers[:], random.getstate()),
    )


def file_of(module: object) -> str | None:
    """Without attribute access, which wakes lazy modules."""
    is_module = issubclass(type(module), types.ModuleType)
    name = object.__getattribute__(module, "__dict__").get("__file__") if is_module else None
    return name if isinstance(name, str) else None
