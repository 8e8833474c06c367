"""Ties collected items to the rows that jobs name, and collects only the rows that a job needs."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import Any
from unittest import SkipTest

import pytest

from pytest_reqmut.worker import direct
from pytest_reqmut.worker.messages import NO_TEST, Row

Step = tuple[int, pytest.Item | None, direct.Call | None]
"""A row, and the item or the call that runs it."""


def _function_of(test_id: str) -> str:
    path, _, name = test_id.partition("::")
    return f"{path}::{name.partition('[')[0]}"


def _by_function(items: Iterable[pytest.Item]) -> dict[str, list[pytest.Item]]:
    groups: dict[str, list[pytest.Item]] = {}
    for item in items:
        groups.setdefault(_function_of(item.nodeid), []).append(item)
    return groups


def make_rows(session: pytest.Session) -> tuple[Row, ...]:
    allowed = direct.suite_allows(session.config)
    rows = {}
    for items in _by_function(session.items).values():
        chain = items[0].listchain()
        depth = max((n for n, node in enumerate(chain) if isinstance(node, pytest.File)), default=0)
        file: Any = chain[depth]
        top = chain[min(depth + 1, len(chain) - 1)].name.partition("[")[0]
        calls = [direct.call_for(item) if allowed else None for item in items]
        read = all(calls) and direct.calls_from_marks(file.obj, top, items[0].name)
        expandable = bool(
            read
            and len(read) == len(calls)
            and all(map(direct.same_call, read, calls))
            and not hasattr(file.obj, "pytestmark")
        )
        for item, call in zip(items, calls, strict=True):
            rows[item] = Row(item.nodeid, file.nodeid, top, call is not None, expandable)
    return tuple(rows[item] for item in session.items)


class Table:
    def __init__(self, rows: Sequence[Row]) -> None:
        self.rows = rows
        self.usable = tuple(index for index, row in enumerate(rows) if row.usable)
        self.function = [_function_of(row.id) for row in rows]
        self.cases: dict[str, list[int]] = {}
        for index, function in enumerate(self.function):
            self.cases.setdefault(function, []).append(index)

    def match(self, items: Sequence[pytest.Item]) -> Iterator[tuple[int, pytest.Item]]:
        """Pair items with rows, though a mutant or the clock may change the IDs of their cases."""
        found: dict[pytest.Item, int] = {}
        for function, group in _by_function(items).items():
            cases = self.cases.get(function, [])
            by_id = {self.rows[index].id: index for index in cases}
            spare = NO_TEST if not cases else min(cases, key=lambda i: self.rows[i].usable)
            for position, item in enumerate(group):
                other = cases[position] if len(cases) == len(group) else spare
                found[item] = by_id.get(item.nodeid, other) if len(by_id) == len(cases) else other
        return ((found[item], item) for item in items)


class LateCollector:
    """A pytest plugin that holds test files back from collection until a job asks for them."""

    def __init__(self) -> None:
        self.files: dict[str, list[pytest.File]] = {}
        self.holding = True
        self._names: set[str] = set()

    @pytest.hookimpl(tryfirst=True)
    def pytest_make_collect_report(self, collector: pytest.Collector) -> Any:
        if self.holding and isinstance(collector, pytest.File):
            self.files.setdefault(collector.nodeid, []).append(collector)
            return pytest.CollectReport(collector.nodeid, "passed", None, [])
        return None

    @pytest.hookimpl(tryfirst=True)
    def pytest_pycollect_makeitem(self, collector: pytest.Collector, name: str) -> Any:
        return [] if isinstance(collector, pytest.Module) and name not in self._names else None

    def module(self, file: str) -> Any:
        """Import a test file as collection would. Skipping the whole file gives None."""
        for node in self.files.get(file, ()):
            if isinstance(node, pytest.Module):
                try:
                    return node.obj
                except (pytest.skip.Exception, SkipTest):
                    return None
        return None

    def steps(
        self, session: pytest.Session, table: Table, wanted: Sequence[int], indirect: Any
    ) -> list[Step]:
        self.holding = False
        chosen = set(wanted)
        steps: list[Step] = []
        names: dict[str, set[str]] = {}
        for function in dict.fromkeys(table.function[index] for index in wanted):
            cases = table.cases[function]
            row = table.rows[cases[0]]
            calls = None
            if row.expandable and indirect is not None and indirect.isdisjoint(cases):
                name = function.rpartition("::")[2]
                calls = direct.calls_from_marks(self.module(row.file), row.top, name)
            if calls is not None and len(calls) == len(cases):
                steps += [(i, None, c) for i, c in zip(cases, calls, strict=True) if i in chosen]
            else:
                names.setdefault(row.file, set()).add(row.top)
        items: list[pytest.Item] = []
        for file, self._names in names.items():
            for node in self.files.get(file, ()):
                items += session.genitems(node)
        if items:
            session.config.hook.pytest_collection_modifyitems(
                session=session, config=session.config, items=items
            )
            session.items = items
        chosen -= {index for index, _, _ in steps}
        steps += [(index, item, None) for index, item in table.match(items) if index in chosen]
        return sorted(steps, key=lambda step: step[0])
