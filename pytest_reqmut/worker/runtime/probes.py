"""Compares an expression's value with what a mutant would give, while the unchanged code runs.

In short, `a > b` becomes `check(start(n), operand(n, a) > operand(n, b))`. The program's own code
runs once, as ever. The mutant's formula, such as `v0_ >= v1_`, is then worked out
on copies of built-in values, so it has no side effects. Any other object is `Opaque`.
"""

from __future__ import annotations

import inspect
import os
import sys
from contextlib import suppress
from enum import Enum
from types import CodeType, FrameType
from typing import Any, NoReturn
from weakref import WeakValueDictionary, proxy

from pytest_reqmut.worker import events

MOST_EVALUATIONS = 1000
"""Of one probe in one test."""
MOST_EXAMPLES = 3
PURE_FUNCTIONS = frozenset(
    ("len", "min", "max", "abs", "round", "int", "float", "str", "bool", "Decimal", "timedelta")
)
_MOST_ITEMS = 50
_MOST_CHARACTERS = 40
_ENVIRONMENT = [value for value in os.environ.values() if len(value) >= 8]
"""Hints end up in CI logs and reports, and any of these may be a secret."""
_LIBRARIES = ("builtins", "datetime", "decimal", "fractions", "uuid", "freezegun.api")
_IMMUTABLE = {"NoneType", "bool", "int", "float", "str", "bytes", "Decimal", "Fraction", "UUID"}
_IMMUTABLE |= {"date", "datetime", "time", "timedelta", "FakeDate", "FakeDatetime"}
_COPIED = (list, tuple, set, frozenset, dict)
_SIZED: tuple[type, ...] = (*_COPIED, range, type({}.keys()), type({}.values()), type({}.items()))


class UnknownValue(Exception):
    """The answer would take running the program's own code."""


class Opaque:
    """A stand-in for an object. It tells only what can be seen without calling the object."""

    __slots__ = ("_operands", "_size", "_truth", "_value")

    def __init__(self, value: object, operands: Operands) -> None:
        self._value, self._operands = value, proxy(operands)
        self._size = len(value) if type(value) in _SIZED else None  # type: ignore[arg-type]
        self._truth: bool | None = None

    def __getattr__(self, name: str) -> object:
        found = inspect.getattr_static(self._value, name)
        if isinstance(self._value, type) and issubclass(self._value, Enum):
            found = self._value.__members__.get(name, found)
        if hasattr(type(found), "__get__"):
            raise UnknownValue
        return self._operands.copy(found)

    def __len__(self) -> int:
        return self._refuse() if self._size is None else self._size

    def __bool__(self) -> bool:
        if self._truth is not None:
            return self._truth
        asks = hasattr(type(self._value), "__bool__") or hasattr(type(self._value), "__len__")
        return not asks or len(self) > 0

    def _comparable(self) -> object:
        if type(self._value).__eq__ not in (object.__eq__, str.__eq__, int.__eq__):
            raise UnknownValue
        return self._value

    def __eq__(self, other: object) -> bool:
        if type(other) is Opaque:
            return self._comparable() == other._comparable()
        return self._comparable() == other

    def __hash__(self) -> int:
        value = self._comparable()
        return hash(value) if isinstance(value, str | int | Enum) else id(value)

    def _refuse(self, *_: object) -> NoReturn:
        raise UnknownValue

    __repr__ = __format__ = _refuse


class Operands:
    """The names in a formula, during one evaluation."""

    def __init__(self, probe: Probe) -> None:
        self.probe = probe
        self.is_finished = False
        self.frame: FrameType | None = None
        self.seen: dict[str, object] = {}
        self._copies: dict[int, tuple[object, object]] = {}

    def __del__(self) -> None:
        if not self.is_finished:  # the original raised, and the mutant might not have
            self.probe.record("unknown")

    def copy(self, value: Any, depth: int = 2) -> object:
        kind = type(value)
        if kind.__name__ in _IMMUTABLE and kind.__module__ in _LIBRARIES:
            return value
        is_function = kind is type or kind is type(len)
        if is_function and value.__name__ in PURE_FUNCTIONS and value.__module__ in _LIBRARIES:
            return value
        if id(value) not in self._copies:  # one copy for one object, so that `is` holds
            copied: object = Opaque(value, self)
            if kind in _COPIED and depth and len(value) <= _MOST_ITEMS:
                with suppress(UnknownValue, RuntimeError):  # an odd key, or another thread's change
                    items = [self.copy(item, depth - 1) for item in value]
                    if kind is dict:
                        values = (self.copy(item, depth - 1) for item in value.values())
                        items = list(zip(items, values, strict=False))
                    copied = kind(items)
            self._copies[id(value)] = (value, copied)
        return self._copies[id(value)][1]

    def __getitem__(self, name: str) -> object:
        if name in self.seen:
            return self.seen[name]
        if name in self.probe.operands:  # `and`, `or` or `if` made the original skip it
            return self.value_of(self.probe.operands[name])
        assert self.frame is not None
        for names in (self.frame.f_locals, self.frame.f_globals, self.frame.f_builtins):
            if name in names:
                return self.copy(names[name])
        raise UnknownValue

    def value_of(self, formula: str) -> Any:
        if formula not in _compiled:
            _compiled[formula] = compile(formula, "<probe>", "eval")
        return eval(_compiled[formula], {"__builtins__": {}}, self)  # type: ignore[arg-type]


class Probe:
    """One expression of one mutant. It records only what is news, as (number, event, *details)."""

    def __init__(
        self, number: int, old: str, new: str, watched: list[str], operands: dict[str, str]
    ) -> None:
        self.number, self.old, self.new = number, old, new
        self.watched, self.operands = watched, operands
        self.test: str | None = None
        self.left = MOST_EVALUATIONS
        self.gaps: dict[int, float] = {}
        self.examples: set[tuple[str, ...]] = set()

    def record(self, *event: object) -> None:
        with suppress(Exception):  # a child process may have no way to the supervisor
            events.record((self.number, *event))

    def is_wanted(self) -> bool:
        if (test := os.environ.get("PYTEST_CURRENT_TEST", "")) != self.test:
            # Each test tells all that it met, since those before it may not be believed.
            self.test, self.left, self.gaps, self.examples = test, MOST_EVALUATIONS, {}, set()
        if self.left == 0:
            self.record("cut")
        self.left -= 1
        return self.left >= 0

    def compare(self, operands: Operands) -> None:
        try:
            old, new = operands.value_of(self.old), operands.value_of(self.new)
            same = old is new or _are_equal(old, new)
        except Exception:
            self.left = -1
            self.record("unknown")
            return
        if not same:
            self.left = -1
            self.record("differs", *_shown(old, new), _shown(*self._watch(operands)))
            return
        if self.left == MOST_EVALUATIONS - 1:
            self.record("same")
        values = self._watch(operands)
        if (gap := _gap(values)) is not None:
            side = (gap > 0) - (gap < 0)
            if abs(gap) < self.gaps.get(side, float("inf")):
                self.gaps[side] = abs(gap)
                self.record("met", _shown(*values), gap)
        elif values and len(self.examples) < MOST_EXAMPLES:
            if (shown := _shown(*values)) in self.examples:
                return
            self.examples.add(shown)
            self.record("met", shown, None)

    def _watch(self, operands: Operands) -> list[Any]:
        try:
            return [operands.value_of(formula) for formula in self.watched]
        except Exception:
            return []


def _are_equal(old: Any, new: Any) -> bool:
    if old is None or new is None:
        return False
    return bool(old == new) or (old != old and new != new)  # NaN


def _gap(values: list[Any]) -> float | None:
    """How far the left side of a comparison lies above the right one."""
    with suppress(Exception):
        left, right = values
        gap = left - right
        return float(gap.total_seconds() if hasattr(gap, "total_seconds") else gap)
    return None


def _shown(*values: Any) -> tuple[str, ...]:
    return tuple(map(_text_of, values))


def _text_of(value: Any) -> str:
    if type(value) is Opaque:
        value = value._value
        if issubclass(type(value), Enum):
            return f"{type(value).__name__}.{value._name_}"
    else:
        with suppress(UnknownValue, ValueError):
            text = repr(value) if type(value).__module__ == "builtins" else str(value)
            if not any(secret in text for secret in _ENVIRONMENT):
                return text[: _MOST_CHARACTERS - 3] + "..." if text[_MOST_CHARACTERS:] else text
    size = f" of {len(value)}" if type(value) in _SIZED else ""
    return f"<{type(value).__name__}{size}>"


_probes: dict[int, Probe] = {}
_compiled: dict[str, CodeType] = {}
_open: WeakValueDictionary[tuple[int, int], Operands] = WeakValueDictionary()
"""The evaluations under way, by probe and frame. Only the argument of `check` keeps one alive."""


def define(*probes: Any) -> None:
    for number, *formulas in probes:
        _probes[number] = Probe(number, *formulas)


def start(number: int) -> Operands | None:
    if not _probes[number].is_wanted():
        return None
    _open[number, id(sys._getframe(1))] = operands = Operands(_probes[number])
    return operands


def operand(number: int, name: str, as_truth: bool, value: object) -> object:
    """In a condition, the object is asked for its truth here, in place of being asked there."""
    result = bool(value) if as_truth else value
    if operands := _open.get((number, id(sys._getframe(1)))):
        operands.seen[name] = copied = operands.copy(value)
        if as_truth and type(copied) is Opaque:
            copied._truth = bool(result)
    return result


def check(operands: Operands | None, as_truth: bool, value: object) -> object:
    result = bool(value) if as_truth else value
    if operands:
        operands.is_finished = True
        operands.seen["result_"] = operands.copy(result)
        operands.frame = sys._getframe(1)
        operands.probe.compare(operands)
    return result
