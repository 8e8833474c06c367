"""A process that analyses files while the tests run."""

from __future__ import annotations

import subprocess
import sys
from collections import deque
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from pytest_reqmut.core.launch import Launch
from pytest_reqmut.core.model import Source
from pytest_reqmut.worker.wire import receive, send

if TYPE_CHECKING:
    from pytest_reqmut.mutate import Analysis, Operators

_SCRIPT = Path(__file__).with_name("mutate") / "__main__.py"


class Analyst:
    """If the process fails, nothing is lost: the caller analyses the file, and meets the error."""

    def __init__(self, launch: Launch) -> None:
        self._launch = launch
        self._process: subprocess.Popen[bytes] | None = None
        self._closed = False
        self._waiting: deque[tuple[str, Source]] = deque()
        self._asked: dict[tuple[str, Source], Analysis | None] = {}

    def start(self) -> None:
        if not self._process and not self._closed:
            self._process = subprocess.Popen(
                [sys.executable, _SCRIPT.resolve()],
                bufsize=0,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                cwd=self._launch.cwd,
                env=self._launch.env,
                start_new_session=True,
            )

    def ask(self, path: str, source: Source, operators: Operators) -> None:
        self.start()
        if self._process and self._process.stdin and (path, source) not in self._asked:
            self._asked[path, source] = None
            self._waiting.append((path, source))
            with suppress(OSError):
                send(self._process.stdin.fileno(), (path, source, operators))

    def answer(self, path: str, source: Source) -> Analysis | None:
        try:
            while self._process and self._process.stdout and (path, source) in self._waiting:
                self._asked[self._waiting.popleft()] = receive(self._process.stdout.fileno())
        except (EOFError, OSError):
            self.close()
        return self._asked.get((path, source))

    def close(self) -> None:
        process, self._process, self._closed = self._process, None, True
        self._asked.clear()
        if process:
            with process:
                process.kill()
