"""Runs the tests that reach survivors, in a fork, and records their calls."""

from __future__ import annotations

import time
from collections.abc import Generator, Sequence

import pytest

from pytest_reqmut.propose.search.api import Api
from pytest_reqmut.propose.search.cases import Recording
from pytest_reqmut.propose.search.child import Child
from pytest_reqmut.propose.search.nodes import Script
from pytest_reqmut.propose.search.programs import Programs
from pytest_reqmut.propose.search.record import Recorder
from pytest_reqmut.worker.execute import run_item, tear_down

_MOST_SCRIPTS = 3000
_BATCH_SECONDS = 0.3
_PATIENCE = 5.0


class _Player:
    """Also a pytest plugin."""

    def __init__(self, items: Sequence[pytest.Item], api: Api) -> None:
        self.items = items
        self.recorder = Recorder(api)
        self.scripts: list[Script] = []
        items[0].config.pluginmanager.register(self)

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_runtest_setup(self) -> Generator[None]:
        self.recorder.start()
        return (yield)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_teardown(self) -> None:
        self.scripts += self.recorder.finish()

    def play(self, index: int) -> tuple[int, list[Script], set[tuple[str, int]]]:
        """Run a few tests from this one on. The first value is where to go on."""
        self.scripts = []
        until = time.monotonic() + _BATCH_SECONDS
        while index < len(self.items) and time.monotonic() < until:
            run_item(self.items[index], next(iter(self.items[index + 1 : index + 2]), None))
            index += 1
        return index, self.scripts, self.recorder.io_frames

    def finish(self) -> None:
        tear_down(self.items[0].session)


def record(
    session: pytest.Session, tests: Sequence[str], programs: Programs, api: Api, seconds: float
) -> Recording:
    deadline = time.time() + seconds
    collected = {item.nodeid: item for item in session.items}
    items = [collected[name] for name in tests if name in collected]
    scripts: dict[Script, None] = {}
    io_frames: set[tuple[str, int]] = set()
    with Child(lambda: _Player(items, api)) as child:
        index = 0
        while index < len(items) and time.time() < deadline and len(scripts) < _MOST_SCRIPTS:
            answer = child.call("play", index, seconds=deadline - time.time() + _PATIENCE)
            index, found, frames = answer or (index + 1, [], set())
            scripts.update(dict.fromkeys(found))
            io_frames |= frames
        if 0 < index < len(items):
            child.call("finish", seconds=_PATIENCE)
    places = ((programs.first_line(filename), line) for filename, line in io_frames)
    io_lines = frozenset(first + line for first, line in places if first is not None)
    return Recording(tuple(scripts), io_lines)
