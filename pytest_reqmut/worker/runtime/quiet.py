"""Keeps the user's options and plugins, minus those that write output or cut the run short."""

from __future__ import annotations

import os
from collections.abc import Generator
from typing import Any

import pytest

from pytest_reqmut.worker import events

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
_LONGEST_MESSAGE = 2000
_SEEDS = ("randomly_seed", "hypothesis_seed")


class Quiet:
    """A pytest plugin."""

    def __init__(self, folder: str, paths: tuple[str, ...] | None) -> None:
        self.folder = folder
        self.paths = paths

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
        config._inicache["cache_dir"] = os.path.join(self.folder, "tmp", "cache")
        if self.paths is not None:
            config.args = list(self.paths)
            config.option.keyword = config.option.markexpr = ""
            config.option.deselect, config.option.pyargs = None, False
        return (yield)

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        """Linters are no tests, and Hypothesis need not look for the smallest failing example."""
        if linters := {type(item).__module__.split(".")[0] for item in items if _is_linter(item)}:
            events.emit("linters", sorted(linters))
            items[:] = [item for item in items if not _is_linter(item)]
        for item in items:
            if isinstance(item, pytest.Function):
                used = getattr(item.function, "_hypothesis_internal_use_settings", None)
                if used is not None:
                    phases = [p for p in used.phases if p.name not in ("shrink", "explain")]
                    quick = type(used)(used, phases=phases, report_multiple_bugs=False)
                    item.function._hypothesis_internal_use_settings = quick


def _is_linter(item: pytest.Item) -> bool:
    """As pytest-ruff, -mypy and the like make them: from a Python file that is not imported."""
    return item.path.suffix == ".py" and item.getparent(pytest.Module) is None


def skip_tracebacks() -> None:
    """Formatting one costs more than most tests."""

    def last_line(item: pytest.Item, excinfo: Any, *args: Any, **options: Any) -> str:
        return message_of(excinfo)

    pytest.Item._repr_failure_py = last_line  # type: ignore[method-assign, assignment]


def message_of(excinfo: pytest.ExceptionInfo[BaseException]) -> str:
    try:
        return f"{excinfo.typename}: {str(excinfo.value)[:_LONGEST_MESSAGE]}"
    except Exception:
        return excinfo.typename
