"""The controller's process, as the user's pytest sees it."""

from __future__ import annotations

import os
import shutil
import tempfile
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import pytest

from pytest_reqmut.worker import channel


class ControllerLink:
    """The link to the controller. It starts before any conftest.py can patch what that takes."""

    def __init__(self, env: Mapping[str, str]) -> None:
        self.arguments: tuple[object, ...] = ()
        """The arguments with which the `Controller` is made."""
        self.services: Mapping[str, Callable[..., object]] = {}
        """What the controller may ask of this process in turn, such as a hook."""
        self._env, self._owner = env, os.getpid()
        self._prepared: tuple[object, ...] = ()
        self._is_interrupted = False
        self._start()

    def _start(self) -> None:
        try:
            self._folder = tempfile.mkdtemp(prefix="reqmut-")
            self._process, self._link = channel.start(
                f"{__package__}.controller", self._folder, self._env
            )
        except OSError as error:
            raise pytest.UsageError(f"--reqmut cannot use the temporary folder: {error}") from None

    def prepare(self, *args: object) -> None:
        self.ask("prepare", *args)
        self._prepared = args

    def ask(self, name: str, *args: object) -> Any:
        """Call the controller. If it is killed from outside, another goes on from its cache."""
        with suppress(EOFError, OSError):
            return self._ask(name, *args)
        if self._process.wait() >= 0:
            raise self._failure()
        self.services["progress"]("the controller was killed, and is started again", "both")
        self.close()
        self._start()
        if self._is_interrupted:
            self.interrupt()
        try:
            if self._prepared:
                self._ask("prepare", *self._prepared)
            return self._ask(name, *args)
        except (EOFError, OSError):
            raise self._failure() from None

    def _failure(self) -> pytest.UsageError:
        status, output = self._process.wait(), ""
        with suppress(OSError):
            output = Path(self._folder, "output").read_text("utf-8", "replace")[-4000:]
        if not output and not shutil.disk_usage(os.path.dirname(self._folder)).free:
            output = "The temporary folder is full; set TMPDIR to a larger one."
        return pytest.UsageError(f"--reqmut failed with status {status}\n{output}")

    def _ask(self, name: str, *args: object) -> Any:
        self._link.send((name, self.arguments, args))
        while True:
            kind, value = self._link.recv()
            if kind == "answer":
                return value
            if kind == "error":
                raise pytest.UsageError(value)
            if kind == "progress":
                self.services[kind](*value)
                continue
            try:
                self._link.send(("answer", self.services[kind](*value)))
            except Exception as error:
                self._link.send(("error", f"{type(error).__name__}: {error}"))

    def interrupt(self) -> None:
        self._is_interrupted = True
        with suppress(OSError):
            self._link.send(("interrupt",))

    def close(self) -> None:
        """End the controller, which first ends its workers and removes their folders."""
        if os.getpid() == self._owner:  # a fork that a test has made must not end it
            with suppress(OSError):
                self._link.send(("close",))
            self._link.close()
            if self._process.wait() >= 0:  # or else the next controller has files to put back
                shutil.rmtree(self._folder, ignore_errors=True)


def start(config: pytest.Config, env: Mapping[str, str]) -> ControllerLink:
    link = ControllerLink(env)
    config.add_cleanup(link.close)
    return link
