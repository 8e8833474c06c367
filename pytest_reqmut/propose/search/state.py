"""Notices calls that change the project's modules, which would leak into other tests."""

from __future__ import annotations

import enum
from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import date
from itertools import count
from numbers import Number
from types import ModuleType
from typing import Any

_PLAIN = (str, bytes, Number, date, tuple, enum.Enum)
_CONTAINERS = (list, dict, set, deque)
_MOST_ITEMS = 200


class ModuleState:
    def __init__(self, modules: list[ModuleType]) -> None:
        self._places = [
            (holder, name)
            for holder in _holders(modules)
            for name, value in holder.items()
            if (value is None or isinstance(value, (*_PLAIN, *_CONTAINERS, count)))
            and not any(word in name.lower() for word in ("__", "cache", "memo"))
        ]
        self._before = self._read()

    def changed(self) -> bool:
        return self._read() != self._before

    def _read(self) -> list[object]:
        return [_summary(holder.get(name)) for holder, name in self._places]


def _holders(modules: list[ModuleType]) -> Iterator[Mapping[str, Any]]:
    """The namespaces of the modules, and of their classes and instances."""
    names = {module.__name__ for module in modules}
    for module in modules:
        yield vars(module)
        for value in vars(module).values():
            cls = value if issubclass(type(value), type) else type(value)
            with suppress(TypeError):
                if cls.__module__ in names and not issubclass(cls, enum.Enum):
                    yield vars(value)


def _summary(value: Any) -> object:
    if isinstance(value, _CONTAINERS):
        return len(value) if len(value) > _MOST_ITEMS else repr(value)
    if isinstance(value, count):
        return repr(value)
    return value if isinstance(value, _PLAIN) else None
