"""Tells the supervisor how collection and each test went, and stops at the first failure."""

from __future__ import annotations

import zlib
from collections.abc import Generator
from pathlib import Path
from typing import Any
from warnings import WarningMessage

import pytest

from pytest_reqmut.worker import events
from pytest_reqmut.worker.events import (
    CollectionFailed,
    FileSkipped,
    TestEnded,
    TestKey,
    TestStarted,
    Warned,
)
from pytest_reqmut.worker.messages import Job
from pytest_reqmut.worker.real import real

_LONGEST_MESSAGE = 2000


class Reporter:
    """A pytest plugin that reports how collection and each test went.

    It reads reports, not exceptions: unittest and subtests raise none.
    """

    def __init__(self) -> None:
        self.keys: dict[pytest.Item, TestKey] = {}
        self.has_collection_error = False
        self._session: pytest.Session | None = None
        self._result = TestEnded(("", 0), "passed", "exception", "", "", 0.0)
        self._started = 0.0

    def take(self, job: Job) -> None:
        """Report for this job from now on."""
        self._job, self._process = job, real.getpid()

    @property
    def is_own_process(self) -> bool:
        """Whether this is the job's process, and not a fork that a test has made."""
        return self._process == real.getpid()

    def start_test(self, item: pytest.Item) -> None:
        key, self._session = self.keys.get(item, (item.nodeid, 0)), item.session
        self._result = TestEnded(key, "passed", "exception", "", "", 0.0)
        self._started = real.clock()
        events.emit(TestStarted(key))

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        known = self._job.bad_collectors
        if report.skipped:
            events.emit(FileSkipped(report.nodeid))
        if report.failed and report.nodeid not in (known or ()):
            self.has_collection_error = known is not None
            message = str(report.longrepr).strip()[-_LONGEST_MESSAGE:]
            events.emit(CollectionFailed(report.nodeid, message))

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Generator[None, Any, Any]:
        self.start_test(item)
        try:
            return (yield)
        except BaseException as error:  # as from `pytest.exit`; the session ends here
            message = f"{type(error).__name__}: {error}"
            self._result = self._result._replace(state="failed", how="crash", message=message)
            raise
        finally:
            if not self.is_own_process:
                real.exit(0)
            events.emit(self._result._replace(seconds=real.clock() - self._started))

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, Any, Any]:
        report = yield
        if report.failed and call.excinfo and self._result.state != "failed":
            asserted = isinstance(call.excinfo.value, AssertionError | pytest.fail.Exception)
            doctest = "doctestfailure" in call.excinfo.typename.lower()
            wants_place = self._job.paths is not None and call.when == "call"
            self._result = self._result._replace(
                how="assertion" if asserted or doctest else "exception",
                message=message_of(call.excinfo),
                raised_in=_raised_in(item, call.excinfo) if wants_place else "",
            )
        return report

    def pytest_warning_recorded(self, warning_message: WarningMessage, when: str) -> None:
        if when == "runtest":
            text = f"{warning_message.category} {warning_message.message}"[:60]
            events.emit(Warned(zlib.crc32(ascii(text).encode())))

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        is_subtest = hasattr(report, "context")
        if report.failed:
            self._result = self._result._replace(state="failed")
            if self._session and not self._job.keep_going:
                self._session.shouldfail = "reqmut: a test failed"
        elif report.skipped and self._result.state == "passed" and not is_subtest:
            self._result = self._result._replace(state="skipped")


def message_of(excinfo: pytest.ExceptionInfo[BaseException]) -> str:
    """Return an exception's type and text."""
    try:
        return f"{excinfo.typename}: {str(excinfo.value)[:_LONGEST_MESSAGE]}"
    except Exception:
        return excinfo.typename


def _raised_in(item: pytest.Item, excinfo: pytest.ExceptionInfo[BaseException]) -> str:
    """Return the last of the project's files in the traceback."""
    root, paths = item.config.rootpath, (Path(entry.path) for entry in excinfo.traceback)
    inside = [p for p in paths if p.is_relative_to(root) and "site-packages" not in p.parts]
    return inside[-1].relative_to(root).as_posix() if inside else ""
