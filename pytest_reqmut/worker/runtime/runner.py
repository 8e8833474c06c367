"""One pytest session in a worker. It runs a job, after pausing wherever the job asks."""

from __future__ import annotations

import ast
import importlib
import os
import pickle
import random
import sys
from collections.abc import Callable, Generator
from contextlib import suppress
from dataclasses import replace
from functools import cache
from importlib.machinery import SourceFileLoader
from types import CodeType
from typing import Any

import pytest

from pytest_reqmut.core.launch import WORKER_PLUGIN, Launch
from pytest_reqmut.worker import events, linux
from pytest_reqmut.worker.channel import Channel
from pytest_reqmut.worker.messages import NO_TEST, Job, TestIndex, TestKey, keys_of
from pytest_reqmut.worker.mirror import Mirror
from pytest_reqmut.worker.real import real
from pytest_reqmut.worker.runtime import entered, fork_server, quiet, state, warm
from pytest_reqmut.worker.runtime.guard import Guard
from pytest_reqmut.worker.runtime.hashes import SharedHashes
from pytest_reqmut.worker.runtime.items import FewItems
from pytest_reqmut.worker.runtime.reporter import Reporter
from pytest_reqmut.worker.runtime.swap import Swap, Swapper


class Runner:
    """A pytest plugin. `job` is replaced in each fork."""

    def __init__(
        self, link: Channel, launch: Launch, mirror: Mirror, job: Job, rules: int | None
    ) -> None:
        self.__name__ = WORKER_PLUGIN
        self.link, self.launch, self.mirror, self.job, self.rules = link, launch, mirror, job, rules
        self.guard = Guard(mirror.folder, job.rights)
        self.reporter = Reporter()
        self._few_items = FewItems(mirror.prefix)
        self._hashes = SharedHashes(mirror)
        self._unseeded = random.getstate()
        self._session_process = real.getpid()
        self._pauses_passed = 0
        self._swapper: Swapper | None = None
        self._swaps: list[Swap] | None = []

    def main(self) -> int:
        launch, job, folder = self.launch, self.job, self.mirror.folder
        os.chdir(launch.cwd)
        sys.path[:] = launch.sys_path
        sys.argv = [os.path.join(os.path.dirname(pytest.__file__), "__main__.py"), *launch.args]
        quiet.skip_tracebacks()
        paths = job.paths and tuple(os.path.join(self.mirror.root, path) for path in job.paths)
        plugins: list[object] = [self, self.reporter, quiet.Quiet(folder, paths)]
        if job.observe:
            from pytest_reqmut.worker.runtime.observer import Observer

            plugins.append(Observer(self.mirror, self.guard))
        elif job.tests is not None:
            self.guard.on_exec.append(entered.watcher(folder))
        if not job.syncs:
            linux.skip_disk_syncs()
            self._hashes.install()
        if job.route == "import":
            plugins.append(self._few_items)
            self._pause_at_imports()
        self._take(job)
        return pytest.main(list(launch.args), plugins)

    def _take(self, job: Job) -> None:
        """Run on as this job. Confinement is for good, so it waits for the last shared pause."""
        self.job = job
        self.guard.allow(job.rights)
        self.reporter.take(job)
        self._hashes.is_on = job.shares_hashes
        linux.cap_memory(job.memory)
        left = job.pauses[self._pauses_passed :]
        self._few_items.keep(None if any(pause.path for pause in left) else job.only)
        self._few_items.unrelated = left[0].unrelated if left else job.unrelated
        if job.confined and all(pause.confined for pause in left):
            linux.confine(self.rules, job.logs)

    def _pause(self, prepare: Callable[[Job], None] = lambda job: None) -> None:
        self._pauses_passed += 1
        self.guard.busy = True
        job = fork_server.serve(self.link, prepare, self._unseeded)
        self.guard.busy = False
        if job is None:  # run no test, and let the session end in its own way
            job, self._swaps = replace(self.job, tests=(), pauses=(), call=None, only=None), []
        self._take(job)

    def _pause_at_imports(self) -> None:
        """A file's leading imports run before the pause, so that each fork finds them loaded."""
        get_code, places, reached = SourceFileLoader.get_code, cache(self.mirror.places), set()

        def get_code_after_pause(loader: SourceFileLoader, name: str) -> CodeType | None:
            while left := self.job.pauses[self._pauses_passed :]:
                pause = left[0]
                is_here = pause.path and real.realpath(loader.path) in places(pause.path)
                if not is_here or pause in reached:
                    break
                reached.add(pause)
                space = getattr(sys.modules.get(name), "__dict__", {})
                if pause.at == "import" and space.get("__file__") == loader.path:
                    _run_leading_imports(loader, space)
                warm.import_libraries(pause.libraries)
                self._pause()
            return get_code(loader, name)

        SourceFileLoader.get_code = get_code_after_pause  # type: ignore[assignment]

    def pytest_sessionstart(self) -> None:
        self._session_process = real.getpid()

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> None:
        key, job = self.reporter.keys.get(item), self.job
        self._hashes.is_on = job.shares_hashes and key not in job.timed

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> Generator[None, Any, Any]:
        items = list(session.items)
        keys = keys_of(item.nodeid.replace(self.mirror.prefix, "") for item in items)
        index = TestIndex(keys)
        self.reporter.keys = dict(zip(items, keys, strict=True))
        if self.reporter.has_collection_error:
            self._end()
            session.items = []
            return (yield)
        before = self._pause_after_collection(lambda key: items[index.find(key)])
        job = self.job
        events.emit("collected", keys if job.observe else None)
        if self._swaps is None or not (job.only or set()) <= {name for name, _ in keys}:
            events.emit("stop", "incomplete" if job.only else "unswappable", "")
            real.exit(1)
        for function, code in self._swaps or ():
            function.__code__ = code
        if job.call:
            value = importlib.import_module(job.call[0]).run(session, job.call[1])
            events.emit("value", pickle.dumps(value))
        if job.tests is None:
            skipped = set(map(index.find, job.skip))
            session.items = [item for number, item in enumerate(items) if number not in skipped]
        else:
            numbers = dict.fromkeys(map(index.find, job.tests))
            session.items = [items[number] for number in numbers if number != NO_TEST]
        try:
            return (yield)
        finally:
            if job.watch_state and not session.testsfailed:
                events.emit("state", state.changed(before, state.snapshot(self.mirror.folder)))
            self._end()

    def _pause_after_collection(self, item_of: Callable[[TestKey], pytest.Item]) -> state.State:
        """Also give the state in which the tests start."""
        before: state.State = {}

        def prepare(job: Job) -> None:
            if job.watch_state and not before:
                before.update(state.snapshot(self.mirror.folder))
            self._swaps = []
            if job.route == "swap" and job.edits:
                self._swapper = self._swapper or Swapper(self.mirror)
                self._swaps = self._swapper.prepare(job.edits, job.texts)

        while left := self.job.pauses[self._pauses_passed :]:
            if left[0].path:  # the file was loaded in some other way
                real.exit(1)
            warm.import_libraries(left[0].libraries)
            if left[0].fixtures:
                fixtures = [(item_of(key), name) for key, name in left[0].fixtures]
                warm.set_up_fixtures(fixtures, is_group=left[0].at == "group")
                self._swapper = None  # the fixtures may have made more functions
                before.clear()
            self._pause(prepare)
        if self.job.watch_state and not before:
            before = state.snapshot(self.mirror.folder)
        return before

    def _end(self) -> None:
        """The session's end belongs to the process in which it started."""
        if self.reporter.is_own_process:
            events.emit("finished", "")
        if self._session_process != real.getpid() or not self.reporter.is_own_process:
            real.exit(0)


def _run_leading_imports(loader: SourceFileLoader, space: dict[str, Any]) -> None:
    leading: list[ast.stmt] = []
    with suppress(Exception):  # each fork meets the same error, where pytest can see it
        for position, statement in enumerate(ast.parse(loader.get_data(loader.path)).body):
            if isinstance(statement, ast.Import | ast.ImportFrom):
                leading.append(statement)
            elif position or not isinstance(statement, ast.Expr):
                break
        exec(compile(ast.Module(leading, []), loader.path, "exec", dont_inherit=True), space)
