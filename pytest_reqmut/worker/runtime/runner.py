"""One pytest session in a worker. It runs a job, after pausing wherever the job asks.

A session that pauses at a test is the trunk: it runs the unchanged suite in order, and each fork
starts with the fixtures and the state that the earlier tests have left.
"""

from __future__ import annotations

import importlib
import os
import pickle
import random
import sys
from collections.abc import Generator
from contextlib import suppress
from dataclasses import replace
from functools import cache
from importlib.machinery import SourceFileLoader
from typing import Any

import pytest

from pytest_reqmut.core.launch import WORKER_PLUGIN, Launch
from pytest_reqmut.worker import events, linux
from pytest_reqmut.worker.channel import Channel
from pytest_reqmut.worker.events import Collected, Finished, Returned, StateChanged, TestKey, Unable
from pytest_reqmut.worker.guard.audit import AuditHook
from pytest_reqmut.worker.guard.policy import Guard
from pytest_reqmut.worker.messages import (
    NO_TEST,
    Job,
    Pause,
    RunOn,
    TestIndex,
    fixture_name,
    keys_of,
)
from pytest_reqmut.worker.real import real
from pytest_reqmut.worker.runtime import early_imports, entered, fork_server, state
from pytest_reqmut.worker.runtime.items import FewItems
from pytest_reqmut.worker.runtime.patches import Process
from pytest_reqmut.worker.runtime.quiet import Quiet
from pytest_reqmut.worker.runtime.reporter import Reporter, message_of
from pytest_reqmut.worker.runtime.swap import Swap, Swapper
from pytest_reqmut.worker.runtime.wind_down import WindDown


class Runner:
    """A pytest plugin that runs a job, and pauses where it asks. Each fork gets a new `job`."""

    def __init__(self, link: Channel, launch: Launch, process: Process, job: Job) -> None:
        self.__name__ = WORKER_PLUGIN
        self.link, self.launch, self.process, self.job = link, launch, process, job
        self.mirror = process.mirror
        self.hook = AuditHook(Guard(self.mirror, lambda: self.job.rights))
        self.reporter = Reporter()
        self._few_items = FewItems(self.mirror.prefix)
        self._unseeded = random.getstate()
        self._session_process = real.getpid()
        self._pauses_passed = 0
        self._imports_reached: set[Pause] = set()
        self._places = cache(self.mirror.places)
        self._items: list[pytest.Item] = []
        self._index = TestIndex()
        self._running: pytest.Item | None = None
        self._forked_in: pytest.Item | None = None
        """The test at which this process left the trunk."""
        self._swapper: Swapper | None = None
        self._swaps: list[Swap] | None = []
        self._state_before: state.State = {}

    def main(self) -> int:
        launch, job, process, folder = self.launch, self.job, self.process, self.mirror.folder
        os.chdir(launch.cwd)
        sys.path[:] = launch.sys_path
        sys.argv = [os.path.join(os.path.dirname(pytest.__file__), "__main__.py"), *launch.args]
        plugins: list[object] = [
            self,
            self.reporter,
            Quiet(self.mirror, job),
            WindDown(folder, job.grace),
        ]
        process.hook, process.describe_failure = self.hook, message_of
        if job.route == "import":
            plugins.append(self._few_items)
            process.before_import = self._pause_at_import
        process.patch()
        if job.rights.observed:
            from pytest_reqmut.worker.runtime.observer import Observer

            plugins.append(Observer(process))
        elif job.tests is not None:
            self.hook.on_exec.append(entered.watcher(folder))
        self._take(job)
        return pytest.main(list(launch.args), plugins)

    @property
    def _next_pause(self) -> Pause | None:
        ahead = self.job.pauses[self._pauses_passed :]
        return ahead[0] if ahead else None

    def _take(self, job: Job) -> None:
        """Run on as this job."""
        self.job = job
        self.reporter.take(job)
        linux.cap_memory(job.memory)
        is_shared = any(pause.path for pause in job.pauses[self._pauses_passed :])
        self._few_items.keep(None if is_shared else job.only)

    def _pause(self) -> None:
        """Serve jobs. This returns in each fork, and in the server when it is to run on."""
        self._state_before = {}
        with self.hook.deaf():
            message = fork_server.serve(self.link, self._prepare, self._unseeded)
        if isinstance(message, RunOn):
            self._take(message.job)
        elif message is None:  # run no further test, and let the session end in its own way
            self._swaps = []
            self._take(replace(self.job, tests=(), pauses=(), call=None, only=None))
        else:
            self._pauses_passed += 1
            self._take(message)

    def _prepare(self, job: Job) -> None:
        """Do a job's work that later forks of the same server can use too."""
        if job.watch_state and self._items and not self._state_before:
            self._state_before = state.snapshot(self.mirror.folder)
        self._swaps = []
        if job.route == "swap" and job.edits:
            if not (self._swapper and self._swapper.is_current):
                self._swapper = Swapper(self.mirror)
            self._swaps = self._swapper.prepare(job.edits, job.texts)

    def _pause_at_import(self, loader: SourceFileLoader, name: str) -> None:
        while (pause := self._next_pause) and pause.path and pause not in self._imports_reached:
            if real.realpath(loader.path) not in self._places(pause.path):
                return
            self._imports_reached.add(pause)
            space = getattr(sys.modules.get(name), "__dict__", {})
            if pause.at == "import" and space.get("__file__") == loader.path:
                early_imports.run_leading_imports(loader, space)
            early_imports.import_libraries(pause.libraries)
            self._pause()

    def pytest_sessionstart(self) -> None:
        self._session_process = real.getpid()

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> Generator[None, Any, Any]:
        self._items = list(session.items)
        keys = keys_of(item.nodeid.replace(self.mirror.prefix, "") for item in self._items)
        self._index = TestIndex(keys)
        self.reporter.keys = dict(zip(self._items, keys, strict=True))
        if self.reporter.has_collection_error:
            self._end(session)
            session.items = []
            return (yield)
        while (pause := self._next_pause) and pause.at != "test":
            if pause.path:  # the file was loaded in some other way
                real.exit(1)
            early_imports.import_libraries(pause.libraries)
            self._pause()
        session.items = self._all_but(pause.skip) if pause else self._begin(session)
        try:
            return (yield)
        finally:
            if self.job.watch_state and not session.testsfailed:
                now = state.snapshot(self.mirror.folder)
                events.emit(StateChanged(state.changed(self._state_before, now)))
            self._end(session)

    def _all_but(self, skip: tuple[TestKey, ...]) -> list[pytest.Item]:
        skipped = set(map(self._index.find, skip))
        return [item for number, item in enumerate(self._items) if number not in skipped]

    def _begin(self, session: pytest.Session) -> list[pytest.Item]:
        """Put the mutant in, after the last pause. Return the tests to run."""
        job, keys = self.job, self._index.keys
        events.emit(Collected(list(keys) if job.rights.observed else []))
        if self._swaps is None or not (job.only or set()) <= {name for name, _ in keys}:
            events.emit(Unable("incomplete" if job.only else "unswappable"))
            real.exit(1)
        if job.watch_state and not self._state_before:
            self._state_before = state.snapshot(self.mirror.folder)
        for function, code in self._swaps or ():
            function.__code__ = code
        if job.call:
            value = importlib.import_module(job.call[0]).run(session, job.call[1])
            events.emit(Returned(pickle.dumps(value)))
        if job.tests is None:
            return self._all_but(job.skip)
        numbers = dict.fromkeys(map(self._index.find, job.tests))
        return [self._items[number] for number in numbers if number != NO_TEST]

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> Generator[None, Any, Any]:
        self._running = item
        self._pause_at_test("")
        return (yield)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_fixture_setup(self, fixturedef: Any) -> Generator[None, object, object]:
        value = yield
        self._pause_at_test(fixture_name(fixturedef))
        return value

    def _pause_at_test(self, fixture: str) -> None:
        """On the trunk, pause if the job starts with the running test, and after this fixture."""
        item, tests, pause = self._running, self.job.tests, self._next_pause
        if not (pause and item and tests) or pause.fixture != fixture:
            return
        if self._index.find(tests[0]) != self._index.find(self.reporter.keys[item]):
            return
        self._pause()
        if not self._next_pause:
            items = item.session.items  # pytest's loop is under way, so it is changed in place
            items[items.index(item) + 1 :] = self._begin(item.session)[1:]
            self._forked_in = item
            entered.watch_anew()
            self.reporter.start_test(item)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_teardown(self, item: pytest.Item) -> Generator[None, Any, Any]:
        """Tear down the fixtures that the job's next test does not need.

        Pytest has kept the fixtures for the trunk's next test, which may not be the job's.
        """
        try:
            return (yield)
        finally:
            if item is self._forked_in:
                items = item.session.items
                later = items[items.index(item) + 1 :]
                following = later[0] if later else None
                item.session._setupstate.teardown_exact(following)

    def _end(self, session: pytest.Session) -> None:
        """End a fork here, since the session's end belongs to the process in which it started."""
        if not self.reporter.is_own_process:
            real.exit(0)
        events.emit(Finished())
        if self._session_process != real.getpid():
            with suppress(BaseException):  # after `pytest.exit`, fixtures are still set up
                session._setupstate.teardown_exact(None)
            real.exit(0)
