"""Runs one test through pytest's own protocol, and says how it went."""

from __future__ import annotations

from collections.abc import Generator
from typing import Any, Literal

import pytest

from pytest_reqmut.worker.findings import Attempt

NAME = "reqmut-outcomes"


def how_it_failed(error: BaseException) -> Literal["assertion", "exception"]:
    return "assertion" if isinstance(error, AssertionError | pytest.fail.Exception) else "exception"


class Outcomes:
    """A pytest plugin. It reads reports, not exceptions: unittest and subtests raise none."""

    def __init__(self) -> None:
        self.__name__ = NAME
        self.attempt = Attempt()

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(self, call: pytest.CallInfo[None]) -> Generator[None, Any, Any]:
        report = yield
        if report.failed and call.excinfo and self.attempt.state != "failed":
            doctest = "DocTestFailure" in call.excinfo.typename.replace("Doctest", "DocTest")
            self.attempt.how = "assertion" if doctest else how_it_failed(call.excinfo.value)
        return report

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.when == "call":
            self.attempt.call_seconds = report.duration
        if report.failed:
            self.attempt.state = "failed"
        elif report.skipped and self.attempt.state == "passed" and not hasattr(report, "context"):
            self.attempt.state = "skipped"  # a report with a context is only a subtest's


def attempt_item(item: pytest.Item, next_item: pytest.Item | None) -> Attempt:
    outcomes: Any = item.config.pluginmanager.get_plugin(NAME)
    outcomes.attempt = attempt = Attempt()
    try:
        item.config.hook.pytest_runtest_protocol(item=item, nextitem=next_item)
    except (pytest.exit.Exception, KeyboardInterrupt):
        attempt.state, attempt.how = "failed", "crash"
    except Exception:  # plain pytest ends with an internal error
        attempt.state = "failed"
    return attempt


def run_item(item: pytest.Item, next_item: pytest.Item | None) -> bool:
    return attempt_item(item, next_item).state != "failed"


def tear_down(session: pytest.Session) -> None:
    """After a run that stopped early, fixtures may still hold files, ports or tables."""
    try:
        session._setupstate.teardown_exact(None)
    except BaseException:
        return
