"""Live values as nodes, and nodes as live values."""

from __future__ import annotations

import dataclasses
import enum
import functools
import math
import re
from collections import Counter, OrderedDict, deque
from collections.abc import Callable, Iterable, Sequence
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from fractions import Fraction
from pathlib import Path, PurePath, PurePosixPath
from typing import Any
from uuid import UUID

from pytest_reqmut.propose.search.api import Api, resolve
from pytest_reqmut.propose.search.nodes import MOST_ITEMS, OPERATIONS, Node

LONGEST_TEXT = 400
LARGEST_NUMBER = 10**30
_LITERALS = (type(None), bool, int, float, str, bytes)
_MADE = (Decimal, Fraction, UUID, date, datetime, time, timedelta, complex)


class Unwritable(Exception):
    """A test cannot spell this value out, or it is too big to read."""


def made(key: str, *values: Node, mutable: bool = False) -> Node:
    arguments = (Node("arg", "", (value,)) for value in values)
    return Node("data", key, (Node("name", key), *arguments), mutable)


def atom(value: Any) -> Node:
    if isinstance(value, str | bytes):
        if len(value) > LONGEST_TEXT or (isinstance(value, str) and " at 0x" in value):
            raise Unwritable
    elif (
        (isinstance(value, Decimal) and value.is_nan())
        or value != value
        or (isinstance(value, int) and abs(value) > LARGEST_NUMBER)
    ):
        raise Unwritable
    if type(value) in _LITERALS and not (isinstance(value, float) and math.isinf(value)):
        return Node("atom", repr(value), (), value)
    if isinstance(value, datetime | time) and value.tzinfo is not None:
        value = type(value).fromisoformat(value.isoformat())
    return Node("atom", repr(value), (_constructor(value),), value)


def _constructor(value: Any) -> Node:
    name = type(value).__name__
    key = f"{type(value).__module__}:{name}"
    if isinstance(value, timedelta):
        units = [unit for unit in ("days", "seconds", "microseconds") if getattr(value, unit)]
        amounts = [Node("keyword", unit, (atom(getattr(value, unit)),)) for unit in units]
        return Node("data", key, (Node("name", key), *amounts))
    if isinstance(value, datetime | time) and value.tzinfo is not None:
        return made(f"{key}.fromisoformat", atom(value.isoformat()))
    if isinstance(value, date | time):
        fields = ("year", "month", "day", "hour", "minute", "second", "microsecond")
        numbers = [getattr(value, field) for field in fields if hasattr(value, field)]
        while len(numbers) > (3 if isinstance(value, date) else 2) and not numbers[-1]:
            numbers.pop()
        return made(key, *map(atom, numbers))
    if isinstance(value, Decimal) and re.fullmatch(r"0|-?[1-9]\d{0,20}", str(value)):
        return made(key, atom(int(value)))
    return made(key, atom(str(value)))


class Describer:
    """Describes one value. An input need only be like the value; an output must equal it."""

    def __init__(
        self, api: Api, output: bool = False, known: Callable[[Any], Node | None] | None = None
    ) -> None:
        self.api = api
        self.output = output
        self.known = known
        self.room = MOST_ITEMS

    def __call__(self, value: Any) -> Node:
        self.room -= 1
        if self.room < 0:
            raise Unwritable
        cls = type(value)
        if cls in _LITERALS or cls in _MADE:
            return atom(value)
        if self.known and (node := self.known(value)):
            return node
        if cls in (list, tuple):
            return Node(cls.__name__, "", tuple(map(self, value)))
        if cls is dict:
            return Node(
                "dict", "", tuple(Node("pair", "", (self(k), self(value[k]))) for k in value)
            )
        if cls is set:
            return Node("set", "", tuple(sorted(map(self, value), key=repr)))
        if isinstance(value, enum.Enum):
            return self._member(value)
        if key := self.api.key(value):
            return Node("name", key)
        return self._standard(value) or self._record(value)

    def _member(self, value: enum.Enum) -> Node:
        if not (key := self.api.key(type(value))):
            raise Unwritable
        if value.name in type(value).__members__ and value.name.isidentifier():
            return Node("member", f"{key}.{value.name}")
        return made(key, self(value.value))

    def _standard(self, value: Any) -> Node | None:
        cls = type(value)
        if cls is frozenset:
            return made("builtins:frozenset", self(set(value)))
        if cls in (OrderedDict, Counter, deque):
            items = list(value) if cls is deque else dict(value)
            return made(f"collections:{cls.__name__}", self(items), mutable=True)
        if cls in (range, slice):
            bounds = (value.start, value.stop, value.step)
            return made(f"builtins:{cls.__name__}", *map(self, bounds))
        if isinstance(value, Path | PurePosixPath):
            name = "Path" if isinstance(value, Path) else "PurePosixPath"
            return made(f"pathlib:{name}", atom(PurePath(value).as_posix()))
        return None

    def _record(self, value: Any) -> Node:
        """A call of the class, where each parameter is also an attribute."""
        cls = type(value)
        key = self.api.key(cls)
        parameters = self.api.parameters(key) if key else ()
        is_tuple = isinstance(value, tuple) and hasattr(cls, "_fields")
        is_record = is_tuple or dataclasses.is_dataclass(cls)
        if not key or not (is_record or (parameters and not self.output)):
            raise Unwritable
        arguments = []
        for name, _, default, *_ in parameters:
            try:
                field = self(getattr(value, name))
            except AttributeError:
                raise Unwritable from None
            if self.output or not self._is_default(field, cls, name, default):
                arguments.append(Node("keyword", name, (field,)))
        frozen = is_tuple or getattr(getattr(cls, "__dataclass_params__", None), "frozen", False)
        return Node("data", key, (Node("name", key), *arguments), not frozen)

    def _is_default(self, field: Node, cls: type, name: str, default: Any) -> bool:
        factory = getattr(getattr(cls, "__dataclass_fields__", {}).get(name), "default_factory", 0)
        if factory in (list, dict, set):
            default = factory()
        simple = type(default) in (*_LITERALS, *_MADE, tuple, list, dict, set)
        return (simple or isinstance(default, enum.Enum)) and describe(default, self.api) == field


def describe(value: Any, api: Api, output: bool = False) -> Node | None:
    try:
        return Describer(api, output)(value)
    except Unwritable:
        return None


def arguments_of(call: Node, results: Sequence[Any]) -> tuple[list[Any], dict[str, Any]]:
    values = [(part, build(part.parts[0], results)) for part in call.parts[1:]]
    args = [value for part, value in values if part.kind == "arg"]
    return args, {part.head: value for part, value in values if part.kind == "keyword"}


@functools.cache
def _defined(source: str, name: str) -> Any:
    exec(source, namespace := {"__name__": "helper"})
    return namespace[name]


def build(node: Node, results: Sequence[Any] = ()) -> Any:
    """Evaluate the node, given the results of the earlier steps."""
    kind = node.kind
    if kind == "atom":
        return node.value
    if kind == "step":
        return results[node.value]
    if kind in ("name", "member"):
        return resolve(node.head)
    if kind == "lambda":
        return eval(node.head, {})
    if kind == "helper":
        return _defined(node.head, node.value)
    if kind in ("call", "data"):
        function = build(node.parts[0], results)
        args, kwargs = arguments_of(node, results)
        return function(*args, **kwargs)
    parts = [build(part, results) for part in node.parts]
    if kind == "attr":
        return getattr(parts[0], node.head)
    if kind == "op":
        return OPERATIONS[node.head][1](*parts)
    makers: dict[str, Callable[[Iterable[Any]], Any]] = {"list": list, "set": set, "dict": dict}
    return makers.get(kind, tuple)(parts)
