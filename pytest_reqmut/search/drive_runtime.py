"""The part of a search through `drive` that runs beside the tests. It only records plain text."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterable
from itertools import islice
from typing import Any

import pytest

from pytest_reqmut.search.values import from_environment
from pytest_reqmut.worker.events import record

MOST_INPUTS = 100
"""From each generator."""


def record_inputs(module: dict[str, Any]) -> None:
    """Record each valid input that the module's generators yield, as source code by name."""
    drive = module["drive"]
    for name in ("aimed", "regular"):
        for offer in islice(_generated(module.get(name), drive), MOST_INPUTS):
            inputs = dict(offer)
            verdict = module["validate"](drive, inputs) if "validate" in module else None
            if verdict is None or verdict:
                record({str(key): _as_source(value, module) for key, value in inputs.items()})


def _generated(generator: Callable[..., Any] | None, drive: object) -> Iterable[Any]:
    if generator is None:
        return ()
    if inspect.signature(generator).parameters:
        return generator(drive, []) or ()
    return generator() or ()


def record_result(value: object, module: dict[str, Any]) -> None:
    """Record what `drive` returned as source code, and the environment's values that are in it."""
    text = _as_source(value, module)
    record((text, from_environment(text)))


def _as_source(value: object, module: dict[str, Any]) -> str:
    text = repr(value)
    try:
        is_faithful = bool(eval(text, dict(module)) == value)
    except Exception:
        is_faithful = False
    if not is_faithful:
        record(None)
        pytest.fail(type(value).__name__)
    return text
