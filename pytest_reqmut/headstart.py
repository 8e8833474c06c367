"""Starts the processes that a run will need, so that they get ready while the user's tests run."""

from __future__ import annotations

import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import pytest

from pytest_reqmut.analyst import Analyst
from pytest_reqmut.app.options import read_settings
from pytest_reqmut.core.launch import Launch
from pytest_reqmut.core.settings import Gates, Settings
from pytest_reqmut.run.inputs import Signature, signature
from pytest_reqmut.run.layout import Layout, read_layout
from pytest_reqmut.run.pool import Pool
from pytest_reqmut.run.store import Store
from pytest_reqmut.worker.messages import Job

if TYPE_CHECKING:
    from pytest_reqmut.worker.findings import Survey

_RUNS_NO_TESTS = ("collectonly", "setuponly", "setupplan", "showfixtures", "show_fixtures_per_test")


def attach(config: pytest.Config, env: dict[str, str], sys_path: list[str]) -> None:
    settings = read_settings(config)
    if config.getoption("xmlpath", None):
        from pytest_reqmut.app.junit import JUnitProperties

        config.pluginmanager.register(JUnitProperties(settings))
    if not hasattr(config, "workerinput") and not any(map(config.getoption, _RUNS_NO_TESTS)):
        given = config.invocation_params
        args = tuple(map(str, given.args))
        launch = Launch(args, str(given.dir), str(config.rootpath), env, tuple(sys_path))
        start = HeadStart(settings, launch, Store(_cache_folder(config)))
        config.add_cleanup(start.close)
        if not settings.cluster:
            start.begin()
        from pytest_reqmut.app.session import Session

        config.pluginmanager.register(Session(config, start))


def _cache_folder(config: pytest.Config) -> Path | None:
    try:
        return config.cache.mkdir("reqmut") if hasattr(config, "cache") else None
    except OSError:
        return None


class HeadStart:
    """It goes by guesses. A wrong one costs time, and nothing else."""

    def __init__(self, settings: Settings, launch: Launch, store: Store) -> None:
        self.settings, self.launch, self.store = settings, launch, store
        self.pool, self.analyst = Pool(launch, settings.jobs), Analyst(launch)
        self.layout: Layout | None = None
        """The project as it was before the user's run, unless the last result is likely to hold."""
        self.edited: list[str] | None = None
        """Which of the last run's sources have changed. None if there was no such run."""
        self._signatures: dict[str, Signature] = {}
        self._surveying = False

    def _signature(self, path: str) -> Signature:
        return signature(os.path.join(self.settings.root, path))

    @property
    def _question(self) -> str:
        return repr(replace(self.settings, reports=(), gates=Gates()))

    def begin(self) -> None:
        settings, workers = self.settings, self.pool.workers
        if last := self.store.load("files"):
            question, signatures, sources = last
            changed = {path for path, was in signatures.items() if self._signature(path) != was}
            self.edited = [path for path in sources if path in changed]
            if question == self._question and not (changed or settings.diff or settings.suggest):
                return
        is_small = settings.limit or settings.only or settings.diff
        for worker in workers[: 1 if is_small else 2]:
            worker.start()
        if self.edited != []:
            self.analyst.start()
        self.layout = layout = read_layout(settings.root, settings.sources, self.launch.sys_path)
        self._signatures = {path: self._signature(path) for path in layout.files}
        if hasattr(os, "fork") and settings.engine != "fresh":
            self.pool.configure(layout.setup(self.launch))
            workers[0].post(Job("collected", "survey", guard="watch"))
            self._surveying = True

    def survey(self, layout: Layout) -> Survey | None:
        """What the first worker collected meanwhile, if it would collect the same now."""
        if not self._surveying:
            return None
        worker, self._surveying = self.pool.workers[0], False
        survey: Survey | None = worker.collect().value
        if survey and self.layout == layout:
            read = {layout.path_of(name) for kind, name in survey.trail.effects if kind == "read"}
            used = (path for path in layout.files if path.endswith(".py") or path in read)
            if all(self._signature(path) == self._signatures[path] for path in used):
                return survey
        worker.ask(Job("cold", "idle"))  # which ends its session
        return None

    def remember(self, files: dict[str, Signature], sources: Iterable[str]) -> None:
        code = {path: found for path, found in files.items() if path.endswith(".py")}
        self.store.save("files", (self._question, code, list(sources)))

    def close(self) -> None:
        self.pool.hang_up()
        self.analyst.close()
        self.pool.close()
