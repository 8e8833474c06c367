"""The places in a script that can take another value, and the values seen in such places."""

from __future__ import annotations

import enum
import types
import typing
from collections.abc import Iterable, Iterator, Mapping
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import Any, NamedTuple

from pytest_reqmut.propose.search import nodes
from pytest_reqmut.propose.search.api import Api, Parameter
from pytest_reqmut.propose.search.nodes import Node, Place, Script
from pytest_reqmut.propose.search.values import atom, describe

_MOST_SEEN = 60
_PLAINEST = {
    type(value): value
    for value in (
        *(False, 1, 1.0, "a", b"a", Decimal(1)),
        *(date(2024, 1, 15), datetime(2024, 1, 15, 12), time(12), timedelta(days=1)),
    )
}


class Slot(NamedTuple):
    place: Place
    """Of the value; for an argument that the call leaves out, of the call."""
    owner: str
    name: str
    hint: Any
    value: Node
    omitted: bool = False

    def filled(self, script: Script, value: Node) -> Script:
        if not self.omitted:
            return nodes.replaced(script, self.place, value)
        call = script[self.place[0]]
        for index in self.place[1:]:
            call = call.parts[index]
        parts = (*call.parts, Node("keyword", self.name, (value,)))
        return nodes.replaced(script, self.place, call._replace(parts=parts))


def options(hint: Any) -> tuple[Any, ...]:
    """The members of a union; any other hint alone."""
    origin = typing.get_origin(hint)
    if origin in (typing.Union, types.UnionType):
        return tuple(option for member in typing.get_args(hint) for option in options(member))
    if hasattr(hint, "__supertype__"):
        return options(hint.__supertype__)
    return options(hint.__value__) if type(hint).__name__ == "TypeAliasType" else (hint,)


def item_hint(hint: Any, index: int = 0) -> Any:
    arguments = next(filter(None, map(typing.get_args, options(hint))), ())
    arguments = tuple(argument for argument in arguments if argument is not ...)
    return arguments[min(index, len(arguments) - 1)] if arguments else Any


def sort_of(node: Node) -> str:
    if node.kind == "atom":
        return type(node.value).__name__
    if node.kind == "member":
        return node.head.rpartition(".")[0]
    return node.head if node.kind == "data" else node.kind


class Pool:
    def __init__(self, api: Api, scripts: Iterable[Script]) -> None:
        self.api = api
        self._seen: dict[tuple[str, str], dict[Node, None]] = {}
        for script in scripts:
            for slot in self.slots(script):
                if not nodes.uses(slot.value):
                    named = [("", slot.name)] if slot.name.isidentifier() else []
                    for key in ((slot.owner, slot.name), *named, (sort_of(slot.value), "")):
                        if len(seen := self._seen.setdefault(key, {})) < _MOST_SEEN:
                            seen[slot.value] = None

    def seen(self, slot: Slot) -> list[Node]:
        """In this very place, then under the same name elsewhere."""
        here, elsewhere = (slot.owner, slot.name), ("", slot.name)
        return list(self._seen.get(here, {}) | self._seen.get(elsewhere, {}))

    def of_sort(self, sort: str) -> list[Node]:
        return list(self._seen.get((sort, ""), ()))

    def slots(self, script: Script) -> list[Slot]:
        return [
            slot
            for index, node in enumerate(script)
            for slot in self._inside(Slot((index,), "", "[]", Any, node), top=True)
        ]

    def with_defaults(self, script: Script) -> Iterator[Script]:
        """With one optional argument left out."""
        for slot in self.slots(script):
            optional = (each.name for each in self.api.parameters(slot.owner) if not each.required)
            if not slot.omitted and slot.name in optional:
                yield nodes.replaced(script, slot.place[:-1])

    def _inside(self, slot: Slot, top: bool = False) -> Iterator[Slot]:
        place, owner, name, hint, node, _ = slot
        if node.kind in nodes.COLLECTIONS or not (top or node.kind in ("step", "pair")):
            yield slot
        if node.kind in nodes.CALLS:
            yield from self._arguments(node, place)
        elif node.kind == "op":
            for index, part in enumerate(node.parts):
                if index != 1 or node.head != "setattr":
                    label = node.parts[1].value if node.head == "setattr" else f"[{index}]"
                    yield from self._inside(Slot((*place, index), node.head, label, Any, part))
        elif node.kind != "atom":
            for index, part in enumerate(node.parts):
                fixed = index if node.kind in ("pair", "tuple") else 0
                inner = hint if node.kind == "dict" else item_hint(hint, fixed)
                yield from self._inside(
                    Slot((*place, index), owner, f"{name}[{fixed}]", inner, part)
                )

    def _arguments(self, call: Node, place: Place) -> Iterator[Slot]:
        parameters = {each.name: each for each in self.api.parameters(call.head)}
        yield from self._inside(Slot((*place, 0), "", "[]", Any, call.parts[0]), top=True)
        for index, part in enumerate(call.parts[1:], 1):
            if not part.head and call.kind == "data":
                parameters.clear()
            hint = parameters.pop(part.head).hint if part.head in parameters else Any
            yield from self._inside(
                Slot((*place, index, 0), call.head, part.head or "*", hint, part.parts[0])
            )
        for each in parameters.values():
            if not (each.required or each.positional or each.name.startswith("_")):
                value = describe(each.default, self.api) or self._empty(each.hint)
                if value:
                    yield Slot(place, call.head, each.name, each.hint, value, omitted=True)

    def _empty(self, hint: Any) -> Node | None:
        example = self.example(hint)
        return Node(example.kind) if example and example.kind in nodes.COLLECTIONS else None

    def call(self, key: str, callee: Node, depth: int = 3, kind: str = "call") -> Node | None:
        """A call with plain values for what it requires; None if some have no known type."""
        parts = []
        for each in self.api.parameters(key):
            if each.required:
                if not (value := self._argument(key, each, depth)):
                    return None
                named = each.keyword or (kind == "data" and not each.positional)
                parts.append(Node("keyword" if named else "arg", each.name, (value,)))
        return Node(kind, key, (callee, *parts), kind == "data" or None)

    def _argument(self, key: str, parameter: Parameter, depth: int) -> Node | None:
        example = self.example(parameter.hint, depth)
        seen = self.seen(Slot((), key, parameter.name, parameter.hint, atom(None)))
        fitting = (each for each in seen if example is None or sort_of(each) == sort_of(example))
        return next(fitting, example)

    def example(self, hint: Any, depth: int = 3) -> Node | None:
        """A plain value of this type."""
        return next(filter(None, (self._example(each, depth) for each in options(hint))), None)

    def _example(self, hint: Any, depth: int) -> Node | None:
        origin, arguments = typing.get_origin(hint) or hint, typing.get_args(hint)
        if origin is typing.Literal:
            return describe(arguments[0], self.api)
        if not isinstance(origin, type) or origin is Any or not depth:
            return None
        if origin in _PLAINEST:
            return atom(_PLAINEST[origin])
        if issubclass(origin, enum.Enum):
            return describe(next(iter(origin), None), self.api)
        if origin.__module__ in ("builtins", "collections.abc"):
            return self._collection(origin, arguments, depth)
        key = self.api.key(origin)
        if seen := self.of_sort(key):
            return seen[0]
        is_own = key and self.api.is_own(origin)
        return self.call(key, Node("name", key), depth - 1, "data") if is_own else None

    def _collection(self, origin: type, arguments: tuple[Any, ...], depth: int) -> Node | None:
        found = [self.example(each, depth - 1) for each in arguments if each is not ...]
        items = tuple(item for item in found if item) if all(found) else ()
        if issubclass(origin, Mapping):
            return Node("dict", "", (Node("pair", "", items),) if len(items) == 2 else ())
        if origin in (tuple, set):
            return Node(origin.__name__, "", items)
        is_list = issubclass(list, origin) and origin is not object
        return Node("list", "", items) if is_list else None
