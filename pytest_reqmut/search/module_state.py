"""Notices and undoes what a call changes in the project's modules."""

from __future__ import annotations

from collections import deque
from contextlib import suppress
from types import ModuleType
from typing import Any

from pytest_reqmut.search.api import Api

_DEPTH = 4
_MOST_PARTS = 500


class ModuleState:
    """Shallow copies of the source modules, their classes and instances, and their containers."""

    def __init__(self, api: Api) -> None:
        self._api = api
        self._copies: dict[int, tuple[Any, Any, Any]] = {}
        """By ID: an object, its live contents (itself or its attributes), and a copy of those."""
        for module in api.modules.values():
            self._add(module, _DEPTH)

    def _add(self, holder: Any, depth: int) -> None:
        cls = type(holder)
        if issubclass(cls, list | set | deque | dict):
            live = holder
        elif depth == _DEPTH or self._api.is_own(holder if issubclass(cls, type) else cls):
            live = getattr(holder, "__dict__", None)
        else:
            return
        if not depth or live is None or id(holder) in self._copies:
            return
        self._copies[id(holder)] = holder, live, live.copy()
        parts = live
        if hasattr(live, "items"):
            parts = [value for name, value in live.items() if _is_state(name)]
        for part in list(parts)[:_MOST_PARTS]:
            with suppress(Exception):
                self._add(part, depth - 1)

    def restore(self) -> bool:
        """Undo what has changed, and say whether anything had."""
        changed = False
        for holder, live, before in self._copies.values():
            with suppress(Exception):  # the new value may be an array
                if live == before:
                    continue
            if live is holder:
                _refill(live, before)
                changed = True
            elif _restore_attributes(holder, live, before):
                changed = True
        return changed


def _refill(container: Any, items: Any) -> None:
    container.clear()
    if hasattr(container, "extend"):
        container.extend(items)
    else:
        container.update(items)


def _restore_attributes(holder: Any, live: Any, before: dict[str, Any]) -> bool:
    changed = False
    for name, now in list(live.items()):
        if now is before.get(name) or not _is_state(name) or isinstance(now, ModuleType):
            before[name] = now
        else:
            changed = True
            with suppress(Exception):
                delattr(holder, name)
                setattr(holder, name, before[name])
    return changed


def _is_state(name: object) -> bool:
    """Tell whether a variable of this name counts as state.

    Caches and Python's own attributes do not, and so may change.
    """
    return not any(word in str(name).lower() for word in ("__", "cache", "memo"))
