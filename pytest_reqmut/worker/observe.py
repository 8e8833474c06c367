"""Watches the unchanged code: what collection runs, and what each test runs and touches."""

from __future__ import annotations

import inspect
import os
import pickle
import random
import re
import sys
import sysconfig
import threading
from collections.abc import Generator, Iterator
from time import perf_counter
from typing import Any

import pytest

from pytest_reqmut.worker import processes
from pytest_reqmut.worker.describe import describe
from pytest_reqmut.worker.direct import warnings_are_errors
from pytest_reqmut.worker.findings import Attempt, Sighting, Survey, Trail
from pytest_reqmut.worker.messages import Row, Setup
from pytest_reqmut.worker.overlay import Overlay
from pytest_reqmut.worker.recorder import Recorder
from pytest_reqmut.worker.state import State, file_of, surroundings


class Observer:
    """A pytest plugin. Code run by a wide fixture is credited to every test that uses it."""

    def __init__(self, setup: Setup, overlay: Overlay) -> None:
        self.overlay = overlay
        self.recorder = Recorder(setup.include, overlay.folder)
        self.importers: dict[str, str] = {}
        self.at_import = Trail()
        self._collector = ""
        self._stack = [self.at_import]
        self._fixtures: dict[tuple[str, str], Trail] = {}
        self._fixture_seconds: dict[tuple[str, str], float] = {}
        self._closing: set[int] = set()
        self._children: dict[str, list[Trail]] = {}
        self._variables: set[str] = set()
        self._watching = False
        self._started = perf_counter()
        self._seen = os.path.join(overlay.folder, "seen")
        overlay.before_load = self._loading
        self._watch_environment()
        self._watch_source_readers()
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._forked)

    def _loading(self, path: str, filename: str, module: str) -> None:
        self.importers.setdefault(path, self._collector)
        self.pytest_collection()

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection(self) -> None:
        """Until the project's first file loads, coverage would only slow pytest's start."""
        self.resume()

    def _watch_environment(self) -> None:
        kind = type(os.environ)
        get, names = kind.__getitem__, self._variables

        def get_and_note(environ: Any, key: Any) -> Any:
            # Copying the whole environment, as for a child process, reads no variable on purpose.
            if sys._getframe(1).f_code.co_name in ("get", "__contains__") or _by_key():
                names.add(os.fsdecode(key))
            return get(environ, key)

        kind.__getitem__ = get_and_note  # type: ignore[method-assign]
        self._get_variable = get

    def _watch_source_readers(self) -> None:
        """`linecache` opens a file only for the first to ask."""
        get_lines = inspect.getsourcelines

        def get_and_note(target: Any) -> Any:
            found = get_lines(target)
            self.recorder.trail.effects.add(("read", inspect.getfile(inspect.unwrap(target))))
            return found

        inspect.getsourcelines = get_and_note  # type: ignore[assignment]

    def _forked(self) -> None:
        if self._watching:
            self.recorder.report_to_parent()
            self.recorder.loaded("*")

    def resume(self) -> None:
        if not self._watching:
            self._watching = True
            self.recorder.start()

    def pause(self) -> None:
        self._cut()
        self._watching = False
        self.recorder.stop()

    def retire(self) -> None:
        type(os.environ).__getitem__ = self._get_variable  # type: ignore[method-assign]

    def _cut(self) -> None:
        trail = self._stack[-1]
        trail.add(self.recorder.cut())
        names = set(os.listdir(self._seen))
        for name in names:
            if name.isdigit():
                self._children.setdefault(name, []).append(trail)
                if f"{name}.trail" in names:
                    self._credit_child(name)

    def _credit_child(self, name: str) -> None:
        path = os.path.join(self._seen, name)
        try:
            with open(f"{path}.trail", "rb") as file:
                found = pickle.load(file)
            os.unlink(f"{path}.trail")
        except (OSError, EOFError, pickle.UnpicklingError):
            if self._watching:
                return  # it is still writing
            with open(path, "rb") as file:
                files = set(os.fsdecode(file.read()).splitlines()) - {""}
            found = Trail(unmeasured=files - {"*"})
            if "*" in files:
                found.effects.add(("blind", ""))
        os.unlink(path)
        found.effects.add(("child", ""))
        for trail in self._children.pop(name):
            trail.add(found)

    def _push(self, trail: Trail) -> None:
        self._cut()
        self._stack.append(trail)

    def _pop(self) -> None:
        self._cut()
        self._stack.pop()

    def pytest_collectstart(self, collector: pytest.Collector) -> None:
        if isinstance(collector, pytest.File):
            self._collector = collector.nodeid
        elif isinstance(collector, pytest.Directory):  # its conftest.py loads next
            self._collector = ""

    def survey(
        self, session: pytest.Session, rows: tuple[Row, ...], errors: dict[str, str]
    ) -> Survey:
        for name in list(self._children):
            self._credit_child(name)
        functions = (item for item in session.items if isinstance(item, pytest.Function))
        return Survey(
            rows=rows,
            descriptions=tuple(map(describe, session.items)),
            test_files=frozenset(os.path.realpath(path) for path in {f.path for f in functions}),
            errors=errors,
            trail=self.at_import,
            importers=self.importers,
            unforkable=self.unforkable,
            lazy=not any("::" in arg for arg in session.config.args),
            seconds=self.seconds,
            is_function=tuple(isinstance(item, pytest.Function) for item in session.items),
            fails_late=warnings_are_errors(session.config),
        )

    def collected(self, tests_follow: bool) -> None:
        """A pause would lose the threads that were started at import."""
        if tests_follow:
            self._cut()
        else:
            self.pause()
        self.overlay.before_load = None
        self.seconds = perf_counter() - self._started
        self.unforkable = next(self._unforkable(), "")

    def _unforkable(self) -> Iterator[str]:
        if threading.active_count() > 1:
            yield "a thread is started at import"
        if processes.children():
            yield "a process is started at import"
        own = os.path.join(self.overlay.folder, "tmp", "")
        for kind, subject in sorted(self.at_import.effects):
            if kind == "socket":
                yield f"a socket ({subject}) is opened at import"
            elif kind in ("write", "database") and os.path.isfile(subject):
                yield f"{self.overlay.project_path(subject) or subject} is written at import"
            elif kind == "private" and subject.startswith(own) and os.path.lexists(subject):
                yield "a temporary file or folder is made at import"

    def watch(self, whole_suite: bool) -> Sighting:
        """Start on a run of tests."""
        self._sighting = Sighting()
        self._stack = [self._sighting.outside]
        self._files = set(self.overlay.loaded.values()) if whole_suite else set()
        self._state = State(self._files)
        self._items: dict[int, pytest.Item] = {}
        self._old_patterns = set(re._cache)  # type: ignore[attr-defined]
        self.resume()
        return self._sighting

    def before(self, index: int, item: pytest.Item) -> None:
        self._items[index] = item
        self._random, self._around = random.getstate(), _around()
        trail = self._sighting.trails.setdefault(index, Trail())
        self._stack = [trail]

    def after(self, index: int, attempt: Attempt) -> None:
        self._cut()
        self.recorder.forget_files()
        self._sighting.attempts[index] = attempt
        if random.getstate() != self._random:
            self._sighting.trails[index].effects.add(("random", ""))
        if _around() != self._around:
            self._sighting.meddlers.add(index)

    @pytest.hookimpl(wrapper=True)
    def pytest_fixture_setup(self, fixturedef: Any) -> Generator[None, object, object]:
        if fixturedef.scope == "function" or not self._watching:
            return (yield)
        key = fixturedef.argname, fixturedef.baseid
        trail, started = self._fixtures.setdefault(key, Trail()), perf_counter()

        def start_teardown() -> None:
            self._closing.add(id(fixturedef))
            self._push(trail)

        self._push(trail)
        try:
            return (yield)
        finally:
            self._pop()
            self._fixture_seconds[key] = perf_counter() - started
            fixturedef.addfinalizer(start_teardown)

    def pytest_fixture_post_finalizer(self, fixturedef: Any) -> None:
        if id(fixturedef) in self._closing:
            self._closing.remove(id(fixturedef))
            self._pop()

    def finish(self) -> Sighting:
        self.pause()
        for name in list(self._children):
            self._credit_child(name)
        sighting = self._sighting
        by_name: dict[str, list[tuple[str, str]]] = {}
        for key in self._fixtures:
            by_name.setdefault(key[0], []).append(key)
        for index, item in self._items.items():
            keys = [k for name in getattr(item, "fixturenames", ()) for k in by_name.get(name, ())]
            keys = [key for key in keys if item.nodeid.startswith(key[1]) or key[1] == "."]
            for key in keys:
                sighting.trails[index].add(self._fixtures[key])
                sighting.meddlers.update([index] if self._fixtures[key].arcs else ())
            sighting.fixture_seconds[index] = sum(self._fixture_seconds[key] for key in keys)
        state = State(self._files)
        sighting.changed_names = state.changed_since(self._state)
        sighting.opaque_names = state.opaque()
        sighting.environment = frozenset(self._variables)
        sighting.libraries = frozenset(self._libraries())
        new_patterns = set(re._cache) - self._old_patterns  # type: ignore[attr-defined]
        sighting.patterns = tuple((p, int(f)) for k, p, f in new_patterns if k in (str, bytes))
        sighting.memory = processes.peak_memory()
        return sighting

    def _libraries(self) -> Iterator[str]:
        standard = sysconfig.get_path("stdlib")
        for module in list(sys.modules.values()):
            name = file_of(module)
            if name and ("site-packages" in name or not name.startswith(standard)):
                yield name


def _around() -> object:
    try:
        return surroundings()
    except Exception:  # a test removed the current folder, or left a stand-in for `os.environ`
        return object()


def _by_key() -> bool:
    return sys._getframe(2).f_globals.get("__name__") not in (
        "pytest_reqmut.plugin",
        "collections.abc",
        "_collections_abc",
        "os",
    )
