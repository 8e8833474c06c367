"""Ways for a test to look at a result: one comparison if it can, else its public parts."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Iterable, Iterator, Mapping, Sequence, Sized
from types import MemberDescriptorType
from typing import Any

from pytest_reqmut.propose.search.api import Api
from pytest_reqmut.propose.search.nodes import Node, attr, op, walk
from pytest_reqmut.propose.search.values import atom, build, describe, made

_READABLE = (property, functools.cached_property, MemberDescriptorType)


def _is_float(node: Node) -> bool:
    return node.kind == "atom" and isinstance(node.value, float) and not node.parts


def expected_value(value: Any, api: Api) -> Node | None:
    """What the value can be compared with; None if it has to be looked at in parts."""
    node = describe(value, api, output=True)
    if node is None or node.kind == "name":
        return node
    for part in walk(node):
        if part.kind == "data" and any(map(_is_float, walk(part))):
            return None
    has_records = any(part.kind == "data" for part in walk(node))
    node = _approximate(node)
    try:
        return node if not has_records or matches(value, node) else None
    except Exception:  # a record that refuses its own fields
        return None


def _approximate(node: Node) -> Node:
    if _is_float(node):
        return made("pytest:approx", atom(float(f"{node.value:.10g}")))
    if node.kind == "pair":
        return node._replace(parts=(node.parts[0], _approximate(node.parts[1])))
    if node.kind in ("list", "tuple", "dict"):
        return node._replace(parts=tuple(map(_approximate, node.parts)))
    return node


def by_identity(expected: Node) -> bool:
    return expected.kind == "atom" and (expected.value is None or type(expected.value) is bool)


def matches(value: Any, expected: Node) -> bool:
    if by_identity(expected):
        return value is expected.value
    is_approximate = expected.head == "pytest:approx" and type(value) is float
    if is_approximate and value == expected.parts[1].parts[0].value:  # pytest.approx is slow
        return True
    return bool(value == build(expected))


def probes(value: Any, it: Node, api: Api) -> Iterator[Node]:
    """Expressions on `it`, the plainest first."""
    cls: Any = type(value)
    if inspect.isroutine(value) or isinstance(value, type):
        yield op("callable", it)
    if inspect.isfunction(value) or api.is_own(cls):
        fields = [k for k, v in getattr(value, "__dict__", {}).items() if not callable(v)]
        names = [*fields, *(() if inspect.isfunction(value) else _readable(cls))]
        yield from (attr(it, name) for name in dict.fromkeys(names) if _is_public(name))
    if isinstance(value, Sized):
        yield op("len", it)
    if cls is dict:
        keys = [describe(key, api) for key in list(value)[:4]]
        yield from (op("getitem", it, key) for key in keys if key)
    elif cls in (list, tuple) and isinstance(value, Sequence):
        indexes = [0, 1, -1][: len(value)]
        yield from (op("getitem", it, atom(index)) for index in indexes)
    elif isinstance(value, Mapping):
        yield op("dict", it)
    elif isinstance(value, Iterable) and not isinstance(value, str | bytes | set | frozenset):
        yield op("iter", it)
    for name in ("str", "repr"):
        code = getattr(getattr(cls, f"__{name}__"), "__code__", None)
        if code and api.is_source(code.co_filename):
            yield op(name, it)


def _is_public(name: object) -> bool:
    return isinstance(name, str) and name.isidentifier() and name[0].islower()


@functools.cache
def _readable(cls: type) -> list[str]:
    found = [name for name in dir(cls) if isinstance(inspect.getattr_static(cls, name), _READABLE)]
    return [*getattr(cls, "_fields", ()), *found]
