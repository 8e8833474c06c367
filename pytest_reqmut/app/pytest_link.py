"""The user's pytest process, as the controller sees it."""

from __future__ import annotations

import _thread
import os
import queue
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import pytest

from pytest_reqmut.core.progress import Progress
from pytest_reqmut.worker import channel
from pytest_reqmut.worker.pool import leftovers

_TICK_SECONDS, _FIRST_TICK, _LINE_SECONDS = 0.25, 1.0, 15.0
_CLOSE = ("close",)


class PytestLink:
    """The controller's link to the user's pytest, from which it gets calls and interrupts."""

    def __init__(self) -> None:
        self._link = channel.accept()
        self._messages: queue.Queue[tuple[Any, ...]] = queue.Queue()
        self._sending = threading.Lock()
        self._is_interruptible = self._is_interrupted = self.has_ended = False
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, self._interrupt)
        threading.Thread(target=self._listen, daemon=True).start()
        folder = os.getcwd()
        leftovers.claim(folder)
        self.notes = tuple(leftovers.recover(os.path.dirname(folder)))
        """What was put back for earlier runs that were killed."""

    def _listen(self) -> None:
        with suppress(EOFError, OSError):
            while (message := self._link.recv()) != _CLOSE:
                if message[0] == "interrupt":
                    _thread.interrupt_main()
                else:
                    self._messages.put(message)
        self.has_ended = True
        self._messages.put(_CLOSE)
        _thread.interrupt_main()

    def _interrupt(self, number: int, frame: object) -> None:
        self._is_interrupted = True
        if self._is_interruptible:
            self._is_interruptible = False  # what follows is tidying up
            raise KeyboardInterrupt

    @contextmanager
    def interruptible(self) -> Iterator[None]:
        """Let an interrupt be raised within this block. One that came earlier is raised now."""
        self._is_interruptible = True
        try:
            if self._is_interrupted:
                self._interrupt(signal.SIGINT, None)
            yield
        finally:
            self._is_interruptible = False

    @property
    def is_waiting(self) -> bool:
        return not self._messages.empty()

    def receive(self) -> tuple[Any, ...] | None:
        """Wait for the next message. Return None when the user's pytest has ended."""
        message = self._messages.get()
        if message is _CLOSE:
            self._messages.put(message)
            return None
        return message

    def send(self, kind: str, value: object) -> None:
        with self._sending, suppress(OSError):
            self._link.send((kind, value))

    def ask(self, service: str, *args: object) -> Any:
        self.send(service, args)
        kind, value = self.receive() or ("error", "pytest has ended")
        if kind == "error":
            raise pytest.UsageError(f"A pytest_reqmut hook failed on {args[0]}: {value}")
        return value

    def say(self, text: str) -> None:
        self.send("progress", (text, "both"))

    @contextmanager
    def showing(self, progress: Progress) -> Iterator[None]:
        """Show progress during this block: every tick on a terminal, and fewer lines in a log."""
        done = threading.Event()

        def tick() -> None:
            last_line, wait = time.monotonic(), _FIRST_TICK
            while not done.wait(wait):
                stays, wait = time.monotonic() > last_line + _LINE_SECONDS, _TICK_SECONDS
                last_line = time.monotonic() if stays else last_line
                self.send("progress", (str(progress), "log" if stays else "terminal"))

        thread = threading.Thread(target=tick)
        thread.start()
        try:
            yield
        finally:
            done.set()
            thread.join()
