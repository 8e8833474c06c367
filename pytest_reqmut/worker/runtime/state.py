"""A summary of the project's variables and the process's settings, to tell which tests change.

It never decides a verdict. A change only makes the verifier run more tests, in the suite's order.
"""

from __future__ import annotations

import decimal
import locale
import logging
import sys
from collections import deque
from contextlib import suppress
from functools import _lru_cache_wrapper
from itertools import islice
from types import FunctionType, ModuleType
from typing import Any

from pytest_reqmut.worker.real import identity, real

_PLAIN = (str, bytes, int, float, bool, type(None))
_DEPTH, _WIDTH = 3, 8

State = dict[tuple[str, str], object]
"""By the module or class, and the variable's name."""


def snapshot(folder: str) -> State:
    state: State = {
        ("os", "environ"): {k: v for k, v in real.environ.items() if k != "PYTEST_CURRENT_TEST"},
        ("os", "chdir"): _summary_of_folder(),
        ("sys", "path"): tuple(sys.path),
        ("sys", "setrecursionlimit"): sys.getrecursionlimit(),
        ("logging", "disable"): logging.root.manager.disable,
        ("logging", "setLevel"): logging.root.level,
        ("decimal", "getcontext"): (decimal.getcontext().prec, decimal.getcontext().rounding),
        ("locale", "setlocale"): locale.setlocale(locale.LC_ALL),
    }
    for name, module in list(sys.modules.items()):
        space = _attributes(module)
        if type(file := space.get("__file__")) is str and file.startswith(folder):
            _add(state, name, name, space)
    return state


def changed(before: State, after: State) -> list[str]:
    """The names of the variables that differ. A module that loads in between has changed none."""
    owners = {owner for owner, _ in before}
    keys = (key for key in before.keys() | after.keys() if key[0] in owners)
    return sorted({key[1] for key in keys if before.get(key) != after.get(key)})


def _summary_of_folder() -> str:
    try:
        return real.getcwd()
    except OSError:
        return ""


def _add(state: State, module: str, owner: str, space: Any) -> None:
    for name, value in list(space.items()):
        kind = type(value)
        if type(name) is not str or name.startswith(("__", "@")) or kind is ModuleType:
            continue
        if not issubclass(kind, type):
            state[owner, name] = _summary(value, _DEPTH)
        elif owner == module and vars(value).get("__module__") == module:
            _add(state, module, f"{module}.{name}", vars(value))


def _attributes(value: object) -> Any:
    """Give an object's attributes, without running a proxy's or a lazy module's own code."""
    try:
        return object.__getattribute__(value, "__dict__")
    except Exception:
        return {}


def _summary(value: Any, depth: int) -> object:
    kind = type(value)
    if kind in _PLAIN:
        return value if value == value else "nan"
    if kind is _lru_cache_wrapper:
        return value.cache_info().currsize
    if kind.__name__ == "Connection" and kind.__module__ == "sqlite3":
        with suppress(Exception):  # it is closed
            return value.total_changes
    if not depth or issubclass(kind, type | ModuleType):
        return identity(kind)
    if kind is FunctionType:
        return identity(value), value.__defaults__ and _summary(value.__defaults__, depth - 1)
    for base in (dict, list, tuple, set, deque):
        if issubclass(kind, base):
            items: Any = dict.values(value) if base is dict else base.__iter__(value)
            some = list(islice(items, _WIDTH ** max(depth - 1, 1)))
            return base.__len__(value), [_summary(item, depth - 1) for item in some]
    space = _attributes(value)
    return _summary(space, depth) if type(space) is dict else identity(kind)
