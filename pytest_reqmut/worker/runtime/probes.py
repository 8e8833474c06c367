"""Compares an expression's value with what a mutant would give, while the unchanged code runs.

In short, `a > b` becomes `check(start(n), operand(n, a) > operand(n, b))`. The program's own code
runs once, as ever. The mutant's formula, such as `v0_ >= v1_`, is then worked out
on copies of built-in values, so it has no side effects. Any other object is `Opaque`.

Values leave here as samples, which may hold secrets. `explain/values.py` decides what is shown.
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
_MOST_CHARACTERS = 200
_LIBRARIES = ("builtins", "datetime", "decimal", "fractions", "uuid", "freezegun.api")
_IMMUTABLE = {"NoneType", "bool", "int", "float", "str", "bytes", "Decimal", "Fraction", "UUID"}
_IMMUTABLE |= {"date", "datetime", "time", "timedelta", "FakeDate", "FakeDatetime"}
_COPIED = (list, tuple, set, frozenset, dict)
_SIZED: tuple[type, ...] = (*_COPIED, range, type({}.keys()), type({}.values()), type({}.items()))

Sample = tuple[str, str, object]
"""A value as plain data: its form, the name of its type, and what the form tells of it."""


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
        """Make a stand-in for a value, on which no formula can run the program's code."""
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
        self.examples: set[tuple[Sample, ...]] = set()

    def record(self, *event: object) -> None:
        with suppress(Exception):  # a child process may have no way to the supervisor
            events.record((self.number, *event))

    def is_wanted(self) -> bool:
        """Count one evaluation, and say whether it is still to be measured."""
        if (test := os.environ.get("PYTEST_CURRENT_TEST", "")) != self.test:
            # Each test tells all that it met, since those before it may not be believed.
            self.test, self.left, self.gaps, self.examples = test, MOST_EVALUATIONS, {}, set()
        if self.left == 0:
            self.record("cut")
        self.left -= 1
        return self.left >= 0

    def compare(self, operands: Operands) -> None:
        """Work out the mutant's value, and record how it compares with the program's."""
        try:
            old, new = operands.value_of(self.old), operands.value_of(self.new)
            same = old is new or _are_equal(old, new)
        except Exception:
            self.left = -1  # nothing more can be learned in this test
            self.record("unknown")
            return
        if not same:
            self.left = -1
            self.record("differs", *_samples(old, new), _samples(*self._watch(operands)))
            return
        if self.left == MOST_EVALUATIONS - 1:
            self.record("same")
        self._record_met(self._watch(operands))

    def _record_met(self, values: list[Any]) -> None:
        """Record watched values that lie nearer to each other than any before, or a few others."""
        gap = _gap(values)
        if gap is not None:
            side = side_of(gap)
            if abs(gap) < self.gaps.get(side, float("inf")):
                self.gaps[side] = abs(gap)
                self.record("met", _samples(*values), gap)
        elif values and len(self.examples) < MOST_EXAMPLES:
            samples = _samples(*values)
            if samples not in self.examples:
                self.examples.add(samples)
                self.record("met", samples, None)

    def _watch(self, operands: Operands) -> list[Any]:
        try:
            return [operands.value_of(formula) for formula in self.watched]
        except Exception:
            return []


def side_of(gap: float) -> int:
    """Give -1 for a value below its threshold, 0 for one on it, and 1 for one above it."""
    if gap == 0:
        return 0
    return 1 if gap > 0 else -1


def _are_equal(old: Any, new: Any) -> bool:
    if old is None or new is None:
        return False
    return bool(old == new) or (old != old and new != new)  # NaN


def _gap(values: list[Any]) -> float | None:
    """Measure how far the left side of a comparison lies above the right one."""
    with suppress(Exception):
        left, right = values
        gap = left - right
        return float(gap.total_seconds() if hasattr(gap, "total_seconds") else gap)
    return None


def _samples(*values: Any) -> tuple[Sample, ...]:
    return tuple(map(_sample, values))


def _sample(value: Any) -> Sample:
    if type(value) is Opaque:
        inner: Any = value._value
        kind = type(inner)
        if issubclass(kind, Enum):
            return "member", kind.__name__, inner._name_
        return "object", kind.__name__, None
    name = type(value).__name__
    if type(value) in _COPIED and not value:
        return "empty", name, repr(value)
    is_long = type(value) in (str, bytes) and len(value) > _MOST_CHARACTERS
    if is_long or name not in _IMMUTABLE:
        return "object", name, None
    if type(value).__module__ == "builtins":
        return "literal", name, value
    return "text", name, str(value)


_probes: dict[int, Probe] = {}
_compiled: dict[str, CodeType] = {}
_open: WeakValueDictionary[tuple[int, int], Operands] = WeakValueDictionary()
"""The evaluations under way, by probe and frame. Only the argument of `check` keeps one alive."""


def define(*probes: Any) -> None:
    """Set up a file's probes. The instrumented file calls this before its first statement."""
    for number, *formulas in probes:
        _probes[number] = Probe(number, *formulas)


def start(number: int) -> Operands | None:
    """Begin one evaluation, unless the probe has seen enough in this test."""
    if not _probes[number].is_wanted():
        return None
    _open[number, id(sys._getframe(1))] = operands = Operands(_probes[number])
    return operands


def operand(number: int, name: str, as_truth: bool, value: object) -> object:
    """Keep a copy of an operand, and pass it on.

    In a condition, the object is asked for its truth here and not there, so it is asked only once.
    """
    result = bool(value) if as_truth else value
    if operands := _open.get((number, id(sys._getframe(1)))):
        operands.seen[name] = copied = operands.copy(value)
        if as_truth and type(copied) is Opaque:
            copied._truth = bool(result)
    return result


def check(operands: Operands | None, as_truth: bool, value: object) -> object:
    """End one evaluation: compare the program's value with the mutant's, and pass it on."""
    result = bool(value) if as_truth else value
    if operands:
        operands.is_finished = True
        operands.seen["result_"] = operands.copy(result)
        operands.frame = sys._getframe(1)
        operands.probe.compare(operands)
    return result
