"""Watches the unchanged suite: what collection, each wide fixture and each test runs."""

from __future__ import annotations

import itertools
import pickle
import random
import sys
from collections.abc import Generator, Iterable, Iterator
from dataclasses import replace
from typing import Any

import pytest

from pytest_reqmut.core.description import Description
from pytest_reqmut.worker import events, linux
from pytest_reqmut.worker.events import (
    Described,
    Effect,
    FixturesUsed,
    Measured,
    PropertiesRecorded,
    ScopeClosed,
    ScopeOpened,
    StateChanged,
)
from pytest_reqmut.worker.messages import fixture_name
from pytest_reqmut.worker.real import real
from pytest_reqmut.worker.runtime import state
from pytest_reqmut.worker.runtime.describe import describe
from pytest_reqmut.worker.runtime.hashing import HashingClock
from pytest_reqmut.worker.runtime.patches import Process
from pytest_reqmut.worker.runtime.recorder import Recorder


class Observer:
    """A pytest plugin that reports what each test and each wide fixture does.

    Within a scope, events belong to that test or fixture.
    """

    def __init__(self, process: Process) -> None:
        self._mirror = process.mirror
        self._items: list[pytest.Item] = []
        self._deselected: list[pytest.Item] = []
        self._closing: set[int] = set()
        self._set_up_numbers = itertools.count()
        self._live: dict[int, set[str]] = {}
        """For each wide fixture that is set up, its scope and those of the fixtures it asks for."""
        self._state: state.State = {}
        self._count = 0
        self._preloaded = set(sys.modules)
        for module in list(sys.modules.values()):
            if type(module) is type(sys) and (file := vars(module).get("__file__")):
                events.emit(Effect("preloaded", real.realpath(file)))
        self._recorder = Recorder(process)

    def _enter(self, fixture: str) -> None:
        self._recorder.cut()
        events.emit(ScopeOpened(fixture))

    def _leave(self, seconds: float = 0.0, fixture: str = "") -> None:
        self._recorder.cut()
        events.emit(ScopeClosed(seconds, fixture))

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        self._items = list(session.items)  # the runner may leave some out

    def pytest_deselected(self, items: list[pytest.Item]) -> None:
        self._deselected += items

    @pytest.hookimpl(wrapper=True)
    def pytest_runtestloop(self, session: pytest.Session) -> Generator[None, Any, Any]:
        self._recorder.cut()
        described = [list(map(self._describe, items)) for items in (self._items, self._deselected)]
        events.emit(Described(pickle.dumps(described)))
        hashing = HashingClock()
        self._state = state.snapshot(self._mirror.folder)
        try:
            return (yield)
        finally:
            self._compare_state()
            events.emit(Measured(list(self._libraries()), linux.peak_memory(), hashing.stop()))

    def _libraries(self) -> Iterator[str]:
        """The modules from outside the project that were loaded, in order."""
        for name, module in list(sys.modules.items()):
            if type(module) is type(sys) and name not in self._preloaded:
                file = vars(module).get("__file__")
                if type(file) is str and not file.startswith(self._mirror.folder):
                    yield name

    def _describe(self, item: pytest.Item) -> Description:
        return replace(describe(item), id=item.nodeid.replace(self._mirror.prefix, ""))

    def _compare_state(self) -> None:
        events.emit(StateChanged(state.changed(self._state, state.snapshot(self._mirror.folder))))

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Generator[None, Any, Any]:
        before = random.getstate()
        self._enter("")
        try:
            return (yield)
        finally:
            if random.getstate() != before:
                events.emit(Effect("random"))
            events.emit(PropertiesRecorded([(str(n), str(v)) for n, v, *_ in item.user_properties]))
            self._leave()
            self._recorder.arcs.forget_files()
            self._count += 1
            if self._count.bit_count() == 1:  # after tests 1, 2, 4, 8 and so on
                self._compare_state()

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_teardown(self, item: Any) -> None:
        """Report the test's wide fixtures: those that it names, and those that it has asked for."""
        info, request = getattr(item, "_fixtureinfo", None), getattr(item, "_request", None)
        used = [each for found in info.name2fixturedefs.values() for each in found] if info else []
        used += request._fixture_defs.values() if request else ()
        events.emit(FixturesUsed(sorted(self._set_ups_of(used))))

    def _set_ups_of(self, fixturedefs: Iterable[Any]) -> set[str]:
        return {name for each in fixturedefs for name in self._live.get(id(each), ())}

    @pytest.hookimpl(wrapper=True)
    def pytest_fixture_setup(
        self, fixturedef: Any, request: Any
    ) -> Generator[None, object, object]:
        """Report what a wide fixture does as it is set up and torn down.

        Each set-up is a scope of its own, since a fixture may differ by module or parameter.
        """
        if fixturedef.scope == "function":
            return (yield)
        name = f"{fixture_name(fixturedef)} {next(self._set_up_numbers)}"
        asked_before = set(request._fixture_defs)

        def start_teardown() -> None:
            self._closing.add(id(fixturedef))
            self._enter(name)

        self._enter(name)
        started = real.clock()
        try:
            value = yield
            if _can_hold_state(value, fixturedef.scope):
                events.emit(Effect("state"))
            return value
        finally:
            self._leave(real.clock() - started, fixture_name(fixturedef))
            asked = (
                found for key, found in request._fixture_defs.items() if key not in asked_before
            )
            self._live[id(fixturedef)] = {name, *self._set_ups_of(asked)}
            fixturedef.addfinalizer(start_teardown)

    def pytest_fixture_post_finalizer(self, fixturedef: Any) -> None:
        self._live.pop(id(fixturedef), None)
        if id(fixturedef) in self._closing:
            self._closing.remove(id(fixturedef))
            self._leave()

    @pytest.hookimpl(trylast=True)
    def pytest_unconfigure(self) -> None:
        self._recorder.cut()


def _can_hold_state(value: object, scope: str) -> bool:
    """Tell whether a fixture with this value can carry state between tests.

    A class's or module's fixture with no value may have set attributes, as `setUpClass` does.
    """
    if value is None:
        return scope != "session"
    return type(value) not in (str, bytes, int, float, bool)
