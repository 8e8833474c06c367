"""Keeps the user's options and plugins, minus those that write output or cut the run short."""

from __future__ import annotations

import os
from collections.abc import Generator
from typing import Any

import pytest

from pytest_reqmut.worker import events
from pytest_reqmut.worker.events import LintersDropped
from pytest_reqmut.worker.messages import Job
from pytest_reqmut.worker.mirror import Mirror

_OPTIONS: dict[str, Any] = {
    # pytest
    **dict.fromkeys(("lf", "failedfirst", "newfirst", "cacheclear", "usepdb", "trace"), False),
    **dict.fromkeys(("stepwise", "stepwise_skip", "stepwise_reset", "showlocals"), False),
    **dict.fromkeys(("xmlpath", "pastebin", "debug", "durations"), None),
    "maxfail": 0,
    "continue_on_collection_errors": True,
    "tbstyle": "no",
    "log_file": os.devnull,
    # pytest-xdist, -cov, -randomly, -random-order, -html, -json-report, -reportlog, -testmon
    "numprocesses": 0,
    "dist": "no",
    "distload": False,
    "tx": [],
    "looponfail": False,
    "cov_source": [],
    "no_cov": True,
    "cov_fail_under": None,
    "randomly_reorganize": False,
    "random_order_enabled": False,
    "random_order_bucket": "none",
    "htmlpath": None,
    "json_report": False,
    "report_log": None,
    "allure_report_dir": None,
    "testmon": False,
}
_SEEDS = ("randomly_seed", "hypothesis_seed")


class Quiet:
    """A pytest plugin that turns off what writes output or cuts the run short."""

    def __init__(self, mirror: Mirror, job: Job) -> None:
        self.folder = mirror.folder
        self.paths = job.paths and tuple(os.path.join(mirror.root, path) for path in job.paths)
        self.xdist_name = job.xdist_name
        if job.xdist_name:
            os.environ["PYTEST_XDIST_WORKER"] = job.xdist_name

    def _apply(self, options: Any) -> None:
        for name, value in _OPTIONS.items():
            if hasattr(options, name):
                setattr(options, name, value)
        for name in _SEEDS:
            if getattr(options, name, 0) in (None, "default", "last"):
                setattr(options, name, 1)
        options.basetemp = os.path.join(self.folder, "tmp", "base")

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_load_initial_conftests(self, early_config: pytest.Config) -> Generator[None]:
        self._apply(early_config.known_args_namespace)
        if self.paths is not None:
            early_config.known_args_namespace.file_or_dir = list(self.paths)
        return (yield)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_cmdline_main(self, config: pytest.Config) -> Generator[None, Any, Any]:
        self._apply(config.option)
        if self.xdist_name:  # pytest-django and xdist's `worker_id` fixture look here
            run = os.path.basename(os.path.dirname(self.folder))
            vars(config)["workerinput"] = {"workerid": self.xdist_name, "testrunuid": run}
        config._inicache["cache_dir"] = os.path.join(self.folder, "tmp", "cache")
        if self.paths is not None:
            config.args = list(self.paths)
            config.option.keyword = config.option.markexpr = ""
            config.option.deselect, config.option.pyargs = None, False
        return (yield)

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        """Leave out linters' items, since a mutant's layout says nothing about the tests."""
        if linters := {type(item).__module__.split(".")[0] for item in items if _is_linter(item)}:
            events.emit(LintersDropped(sorted(linters)))
            items[:] = [item for item in items if not _is_linter(item)]


def _is_linter(item: pytest.Item) -> bool:
    """Tell whether an item comes from a Python file that is not imported, as pytest-ruff's do."""
    return item.path.suffix == ".py" and item.getparent(pytest.Module) is None
