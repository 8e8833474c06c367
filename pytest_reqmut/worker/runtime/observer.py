"""Watches the unchanged suite: what collection, each wide fixture and each test runs."""

from __future__ import annotations

import os
import pickle
import random
import sys
from collections.abc import Generator, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

import pytest

from pytest_reqmut.core.description import Description
from pytest_reqmut.worker import events
from pytest_reqmut.worker.mirror import Mirror
from pytest_reqmut.worker.real import real
from pytest_reqmut.worker.runtime import state
from pytest_reqmut.worker.runtime.describe import describe
from pytest_reqmut.worker.runtime.guard import Guard
from pytest_reqmut.worker.runtime.recorder import Recorder


class Observer:
    """A pytest plugin. Between `enter` and `leave`, events belong to a test, fixture or file."""

    def __init__(self, mirror: Mirror, guard: Guard) -> None:
        self._mirror = mirror
        self._items: list[pytest.Item] = []
        self._deselected: list[pytest.Item] = []
        self._closing: set[int] = set()
        self._state: state.State = {}
        self._count = 0
        self._preloaded = set(sys.modules)
        for module in list(sys.modules.values()):
            if type(module) is type(sys) and (file := vars(module).get("__file__")):
                events.emit("preloaded", real.realpath(file))
        self._watch_environment()
        self._recorder = Recorder(mirror, guard)

    def _watch_environment(self) -> None:
        kind = type(os.environ)
        get, seen = kind.__getitem__, set()

        def get_and_note(environ: Any, key: Any) -> Any:
            caller = sys._getframe(1)
            # Copying the whole environment, as for a child process, reads no variable on purpose.
            by_name = caller.f_code.co_name in ("get", "__contains__") or (
                caller.f_globals.get("__name__")
                not in ("collections.abc", "_collections_abc", "os")
                and not str(caller.f_globals.get("__name__")).startswith("pytest_reqmut")
            )
            if by_name and key not in seen:
                seen.add(key)
                events.emit("variable", os.fsdecode(key))
            return get(environ, key)

        kind.__getitem__ = get_and_note  # type: ignore[method-assign]

    def _enter(self, fixture: str) -> None:
        self._recorder.cut()
        events.emit("enter", fixture)

    def _leave(self, seconds: float = 0.0) -> None:
        self._recorder.cut()
        events.emit("leave", seconds)

    @pytest.hookimpl(wrapper=True)
    def pytest_make_collect_report(self, collector: pytest.Collector) -> Generator[None, Any, Any]:
        if not isinstance(collector, pytest.Module):
            return (yield)
        self._recorder.cut()
        events.emit("collect", collector.nodeid.replace(self._mirror.prefix, ""))
        try:
            return (yield)
        finally:
            self._leave()
            self._recorder.forget_files()

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        self._items = list(session.items)  # the runner may leave some out

    def pytest_deselected(self, items: list[pytest.Item]) -> None:
        self._deselected += items

    @pytest.hookimpl(wrapper=True)
    def pytest_runtestloop(self, session: pytest.Session) -> Generator[None, Any, Any]:
        self._recorder.cut()
        described = [list(map(self._describe, items)) for items in (self._items, self._deselected)]
        events.emit("descriptions", pickle.dumps(described))
        self._state = state.snapshot(self._mirror.folder)
        try:
            return (yield)
        finally:
            self._compare_state()
            events.emit("libraries", list(self._libraries()))
            with suppress(OSError):
                status = real.read(real.open("/proc/self/status", os.O_RDONLY), 1 << 14).split()
                events.emit("memory", 1024 * int(status[status.index(b"VmData:") + 1]))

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
        events.emit("state", state.changed(self._state, state.snapshot(self._mirror.folder)))

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Generator[None, Any, Any]:
        before = random.getstate()
        self._enter("")
        try:
            return (yield)
        finally:
            if random.getstate() != before:
                events.emit("random", "")
            events.emit("properties", [(str(n), str(v)) for n, v, *_ in item.user_properties])
            self._leave()
            self._recorder.forget_files()
            self._count += 1
            if self._count.bit_count() == 1:  # after tests 1, 2, 4, 8 and so on
                self._compare_state()

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_teardown(self, item: Any) -> None:
        """A test's fixtures are those that it names, and those that it has asked for meanwhile."""
        info, request = getattr(item, "_fixtureinfo", None), getattr(item, "_request", None)
        used = [each for found in info.name2fixturedefs.values() for each in found] if info else []
        used += request._fixture_defs.values() if request else ()
        events.emit("fixtures", [_name(each) for each in used if each.scope != "function"])

    @pytest.hookimpl(wrapper=True)
    def pytest_fixture_setup(self, fixturedef: Any) -> Generator[None, object, object]:
        if fixturedef.scope == "function":
            return (yield)

        def start_teardown() -> None:
            self._closing.add(id(fixturedef))
            self._enter(_name(fixturedef))

        self._enter(_name(fixturedef))
        started = real.clock()
        try:
            return (yield)
        finally:
            self._leave(real.clock() - started)
            fixturedef.addfinalizer(start_teardown)

    def pytest_fixture_post_finalizer(self, fixturedef: Any) -> None:
        if id(fixturedef) in self._closing:
            self._closing.remove(id(fixturedef))
            self._leave()

    @pytest.hookimpl(trylast=True)
    def pytest_unconfigure(self) -> None:
        self._recorder.cut()


def _name(fixturedef: Any) -> str:
    shared = fixturedef.scope == "session" and fixturedef.params is None
    return f"{'session' if shared else 'wide'} {fixturedef.argname} {fixturedef.baseid}"
