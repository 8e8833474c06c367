"""Work that each fork would repeat, done once before a pause.

A control run tells if a test minds; the verifier then does without.
"""

from __future__ import annotations

import importlib
import warnings
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any


def import_libraries(names: Iterable[str]) -> None:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for name in names:
            with suppress(Exception, SystemExit):
                importlib.import_module(name)


def set_up_fixtures(fixtures: Sequence[tuple[Any, str]], is_group: bool) -> None:
    """Each is a fixture's name, after a test that uses it. A group's tests have one parent."""
    first = fixtures[0][0]
    if is_group:  # in the order that pytest would take
        fixtures = [(first, name) for name in first.fixturenames if (first, name) in fixtures]
    state = first.session._setupstate
    state.setup(first.parent if is_group else first.session)
    for item, name in fixtures:
        state.stack[item] = [], None  # pytest gives fixtures only to a test that is under way
        item._request.getfixturevalue(name)
        del state.stack[item]
