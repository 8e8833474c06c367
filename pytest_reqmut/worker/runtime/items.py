"""Spares pytest from making an item of each test, where a job runs only a few.

Each test file is still imported, since its import may change what a test finds.
"""

from __future__ import annotations

from collections.abc import Generator
from typing import Any

import pytest

from pytest_reqmut.core.node_ids import function_of


class FewItems:
    """A pytest plugin that collects only the tests with given IDs, once it is given some."""

    def __init__(self, prefix: str) -> None:
        self._prefix = prefix
        self.keep(None)

    def keep(self, ids: frozenset[str] | None) -> None:
        self.ids = ids
        self._names = {name for test in ids or () for name in function_of(test).split("::")}

    @pytest.hookimpl(tryfirst=True)
    def pytest_pycollect_makeitem(self, name: str) -> list[pytest.Item] | None:
        return None if self.ids is None or name in self._names else []

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_generate_tests(self, metafunc: pytest.Metafunc) -> Generator[None, Any, Any]:
        result = yield
        if self.ids is not None:
            function, cases = metafunc.definition.nodeid, metafunc._calls
            names = (f"{function}[{case.id}]".replace(self._prefix, "") for case in cases)
            kept = [case for case, name in zip(cases, names, strict=True) if name in self.ids]
            metafunc._calls = kept or cases[:1]
        return result
