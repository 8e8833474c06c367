"""Tells the supervisor how collection and each test went, and stops at the first failure."""

from __future__ import annotations

from collections.abc import Generator
from pathlib import Path
from typing import Any
from warnings import WarningMessage

import pytest

from pytest_reqmut.worker import events
from pytest_reqmut.worker.messages import Job, TestKey
from pytest_reqmut.worker.real import real
from pytest_reqmut.worker.runtime.quiet import message_of


class Reporter:
    """A pytest plugin. It reads reports, not exceptions: unittest and subtests raise none."""

    def __init__(self) -> None:
        self.keys: dict[pytest.Item, TestKey] = {}
        self.has_collection_error = False
        self._session: pytest.Session | None = None
        self._state, self._how, self._message = "passed", "exception", ""

    def take(self, job: Job) -> None:
        self._job, self._process = job, real.getpid()

    @property
    def is_own_process(self) -> bool:
        """And not a fork that a test has let run on."""
        return self._process == real.getpid()

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        known = self._job.bad_collectors
        if report.skipped:
            events.emit("skipped", report.nodeid)
        if report.failed and report.nodeid not in (known or ()):
            self.has_collection_error = known is not None
            events.emit("uncollected", (report.nodeid, str(report.longrepr).strip()[-2000:]))

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Generator[None, Any, Any]:
        key, self._session = self.keys.get(item, (item.nodeid, 0)), item.session
        self._state, self._how, self._message = "passed", "exception", ""
        events.emit("test", key)
        started = real.clock()
        try:
            return (yield)
        except BaseException as error:  # as from `pytest.exit`; the session ends here
            self._state, self._how, self._message = "failed", "crash", repr(error)
            raise
        finally:
            if not self.is_own_process:
                real.exit(0)
            seconds = real.clock() - started
            events.emit("result", key, self._state, self._how, self._message, seconds)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, Any, Any]:
        report = yield
        if report.failed and call.excinfo and self._state != "failed":
            asserted = isinstance(call.excinfo.value, AssertionError | pytest.fail.Exception)
            doctest = "doctestfailure" in call.excinfo.typename.lower()
            self._how = "assertion" if asserted or doctest else "exception"
            self._message = message_of(call.excinfo)
            if self._job.paths is not None and call.when == "call":
                events.emit("raised", (report.nodeid, _raised_in(item, call.excinfo)))
        return report

    def pytest_warning_recorded(self, warning_message: WarningMessage, when: str) -> None:
        if when == "runtest":
            events.emit("warning", f"{warning_message.category} {warning_message.message}"[:60])

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.failed:
            self._state = "failed"
            if self._session and not self._job.keep_going:
                self._session.shouldfail = "reqmut: a test failed"
        elif report.skipped and self._state == "passed" and not hasattr(report, "context"):
            self._state = "skipped"  # a report with a context is only a subtest's


def _raised_in(item: pytest.Item, excinfo: pytest.ExceptionInfo[BaseException]) -> str:
    """The last of the project's files in the traceback."""
    root, paths = item.config.rootpath, (Path(entry.path) for entry in excinfo.traceback)
    inside = [p for p in paths if p.is_relative_to(root) and "site-packages" not in p.parts]
    return inside[-1].relative_to(root).as_posix() if inside else ""
