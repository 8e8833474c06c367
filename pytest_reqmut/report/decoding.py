"""The model's dataclasses to JSON values and back, with every value checked against its type."""

from __future__ import annotations

import dataclasses
import types
import typing
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any, Literal

Decoder = Callable[[Any], Any]

_JSON_NAMES = {
    dict: "an object",
    list: "a list",
    str: "a string",
    int: "a whole number",
    float: "a number",
    bool: "true or false",
}


class ShapeError(ValueError):
    """A JSON value is not what the model holds there. `trail` leads to it."""

    def __init__(self, problem: str) -> None:
        self.problem = problem
        self.trail: list[object] = []

    def __str__(self) -> str:
        return f"{'.'.join(map(str, self.trail))} {self.problem}".strip()


def encode(value: Any) -> Any:
    if value is None or isinstance(value, (str, int, float)):
        return value
    if isinstance(value, (tuple, list)):
        return [encode(item) for item in value]
    if isinstance(value, Mapping):
        return {str(key): encode(item) for key, item in value.items()}
    return {name: encode(getattr(value, name)) for name in value.__dataclass_fields__}


@cache
def decoder(kind: Any) -> Decoder:
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    if dataclasses.is_dataclass(kind):
        return _record(kind)
    if origin is Literal:
        return lambda value: _one_of(value, arguments)
    if origin in (typing.Union, types.UnionType):
        present = decoder(arguments[0])
        return lambda value: None if value is None else present(value)
    if origin is tuple:
        return _tuple(arguments)
    if origin is Mapping:
        return _mapping(*arguments)
    return lambda value: _expect(value, kind)


def _expect(value: Any, kind: type) -> Any:
    if type(value) is not kind and (kind, type(value)) != (float, int):
        raise ShapeError(f"is not {_JSON_NAMES[kind]}")
    return value


def _one_of(value: Any, choices: tuple[str, ...]) -> Any:
    if value not in choices:
        raise ShapeError(f"is not one of {', '.join(choices)}")
    return value


def _inside(step: object, decode: Decoder, value: Any) -> Any:
    try:
        return decode(value)
    except ShapeError as error:
        error.trail.insert(0, step)
        raise


def _record(kind: Any) -> Decoder:
    parts = {name: decoder(hint) for name, hint in typing.get_type_hints(kind).items()}
    required = [
        field.name
        for field in dataclasses.fields(kind)
        if field.default is dataclasses.MISSING and field.default_factory is dataclasses.MISSING
    ]

    def decode(value: Any) -> Any:
        _expect(value, dict)
        for name in required:
            if name not in value:
                raise ShapeError(f"has no {name}")
        return kind(**{n: _inside(n, part, value[n]) for n, part in parts.items() if n in value})

    return decode


def _tuple(arguments: tuple[Any, ...]) -> Decoder:
    repeats = arguments[-1] is ...
    parts = [decoder(argument) for argument in arguments if argument is not ...]

    def decode(value: Any) -> Any:
        if len(_expect(value, list)) != len(parts) and not repeats:
            raise ShapeError(f"is not a list of {len(parts)}")
        return tuple(_inside(n, parts[0 if repeats else n], item) for n, item in enumerate(value))

    return decode


def _mapping(key_kind: type, item_kind: Any) -> Decoder:
    part = decoder(item_kind)

    def decode(value: Any) -> Any:
        if key_kind is int and not all(key.isdecimal() for key in _expect(value, dict)):
            raise ShapeError("has a key that is not a number")
        items = _expect(value, dict).items()
        return {key_kind(key): _inside(key, part, item) for key, item in items}

    return decode
