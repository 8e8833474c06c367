"""A bar with the time left on a terminal; an occasional plain line in a log."""

from __future__ import annotations

import threading
import time
from typing import TYPE_CHECKING, TextIO

if TYPE_CHECKING:
    from rich.progress import Progress as Bar

_FIRST_BAR = 0.5
_EVERY_LINE = 15.0


class Progress:
    def __init__(self, stream: TextIO | None) -> None:
        self._stream = stream
        self._stage, self._done, self._total = "starting", 0, 0
        self._since = time.monotonic()
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._show, daemon=True)

    def __enter__(self) -> Progress:
        self._thread.start()
        return self

    def __exit__(self, *error: object) -> None:
        self._stop.set()
        self._thread.join()

    def stage(self, name: str, total: int = 0) -> None:
        self._stage, self._done, self._total, self._since = name, 0, total, time.monotonic()

    def advance(self) -> None:
        self._done += 1

    def _status(self) -> str:
        done, total, spent = self._done, self._total, time.monotonic() - self._since
        if not total:
            return f"{self._stage} ({spent:.0f} s)" if spent >= 2 else self._stage
        left = round(spent * max(total - done, 0) / done) if done and spent > 1 else None
        estimate = "" if left is None else f", about {left // 60}:{left % 60:02} left"
        return f"{self._stage} {min(done, total)}/{total}{estimate}"

    def _show(self) -> None:
        stream = self._stream
        if stream is None:
            return
        if not stream.isatty():
            start = "\n"
            while not self._stop.wait(_EVERY_LINE):
                print(f"{start}reqmut: {self._status()}", file=stream, flush=True)
                start = ""
        elif not self._stop.wait(_FIRST_BAR):
            print(file=stream)
            with _bar(stream) as bar:
                task = bar.add_task("")
                while not self._stop.wait(0.2):
                    total, done = self._total or None, self._done
                    bar.update(task, description=self._status(), total=total, completed=done)
                    bar.refresh()


def _bar(stream: TextIO) -> Bar:
    from rich import progress
    from rich.console import Console

    return progress.Progress(
        progress.TextColumn("reqmut"),
        progress.BarColumn(bar_width=24),
        progress.TextColumn("{task.description}"),
        console=Console(file=stream),
        auto_refresh=False,
        transient=True,
        redirect_stdout=False,
        redirect_stderr=False,
    )
