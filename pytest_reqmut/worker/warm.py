"""Work that each fork would repeat, done once before a pause.

A control run tells if a test minds; the verifier then does without.
"""

from __future__ import annotations

import importlib
import warnings
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import pytest


def import_libraries(names: Iterable[str]) -> None:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for name in names:
            with suppress(Exception, SystemExit):
                importlib.import_module(name)


def set_up_fixtures(session: pytest.Session, fixtures: Iterable[tuple[Any, str]]) -> None:
    """Each is the name of a session fixture, after a test that uses it."""
    stack = session._setupstate.stack
    stack[session] = [session.teardown], None
    for item, name in fixtures:
        stack[item] = [], None  # pytest gives fixtures only to a test that is under way
        item._request.getfixturevalue(name)
        del stack[item]
