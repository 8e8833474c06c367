"""Ends a job early but in order, so that its fixtures undo what they did on a server.

The supervisor sends a signal four times a second. The first ends the session after the running
test. If the test does not end by itself, later ones make it fail.
"""

from __future__ import annotations

import signal
import sys
from collections.abc import Generator
from types import FrameType
from typing import Any

import pytest

from pytest_reqmut.worker.messages import WIND_DOWN_SECONDS, WIND_DOWN_SIGNAL

_MESSAGE = "reqmut: the job was stopped"
_SIGNALS_FOR_A_TEST, _SIGNALS_FOR_A_LIBRARY = 4, 4
"""How long each may take to end by itself."""


class _TimeIsUp(KeyboardInterrupt):
    """Raised in a test to end it early.

    It is a `KeyboardInterrupt`, on which database drivers cancel their query and stay usable.
    """


class WindDown:
    """A pytest plugin that ends a job on a signal, and still lets its fixtures clean up."""

    def __init__(self, folder: str, grace: float) -> None:
        """Listen for the signal.

        A fixture that is cut short never cleans up, so it gets `grace` seconds.
        """
        self._for_a_fixture = int(grace / WIND_DOWN_SECONDS)
        self._folder = folder
        self._session: pytest.Session | None = None
        self._is_unittest = self._is_tracing = False
        self._patience = self._for_a_fixture
        if WIND_DOWN_SIGNAL:
            signal.signal(WIND_DOWN_SIGNAL, self._on_signal)

    def pytest_sessionstart(self, session: pytest.Session) -> None:
        self._session = session

    def _on_signal(self, number: int, frame: FrameType | None) -> None:
        if self._session:
            self._session.shouldfail = _MESSAGE
        self._patience -= 1
        if self._patience == 0:
            self._fail_at_next_line(frame)
        elif self._patience <= -_SIGNALS_FOR_A_LIBRARY:
            self._patience = _SIGNALS_FOR_A_TEST
            # On KeyboardInterrupt, unittest would skip `tearDown`.
            raise pytest.fail.Exception(_MESSAGE) if self._is_unittest else _TimeIsUp

    def _fail_at_next_line(self, frame: FrameType | None) -> None:
        """Raise in the project's own code, since an error inside a driver spoils its connection."""

        def trace(frame: FrameType, event: str, argument: object) -> Any:
            if not frame.f_code.co_filename.startswith(self._folder):
                return None
            if event == "line":
                self._patience = _SIGNALS_FOR_A_TEST
                pytest.fail(_MESSAGE)
            return trace

        while frame:
            frame.f_trace, frame = trace, frame.f_back
        self._is_tracing = True
        sys.settrace(trace)

    def _phase(self, item: pytest.Item, patience: int) -> Generator[None, Any, Any]:
        self._is_unittest = type(item).__name__ == "TestCaseFunction"
        self._patience = patience
        try:
            return (yield)
        except _TimeIsUp:
            raise pytest.fail.Exception(_MESSAGE) from None
        finally:
            if self._is_tracing:
                sys.settrace(None)
            self._patience = self._for_a_fixture

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> Generator[None, Any, Any]:
        return (yield from self._phase(item, self._for_a_fixture))

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Generator[None, Any, Any]:
        return (yield from self._phase(item, _SIGNALS_FOR_A_TEST))

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_runtest_teardown(self, item: pytest.Item) -> Generator[None, Any, Any]:
        return (yield from self._phase(item, self._for_a_fixture))
