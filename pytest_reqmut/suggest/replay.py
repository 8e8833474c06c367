"""An errand: runs the tests that reach survivors, and records their calls."""

from __future__ import annotations

import time
from collections.abc import Generator
from dataclasses import dataclass

import pytest

from pytest_reqmut.suggest.cases import Project, Recording
from pytest_reqmut.suggest.nodes import Script
from pytest_reqmut.suggest.programs import Programs
from pytest_reqmut.suggest.record import Recorder
from pytest_reqmut.worker.execute import run_item, tear_down

_MOST_SCRIPTS = 3000


@dataclass(frozen=True)
class RecordOrder:
    project: Project
    tests: tuple[str, ...]
    """The most useful first."""
    seconds: float


class _Plugin:
    def __init__(self, recorder: Recorder) -> None:
        self.recorder = recorder
        self.scripts: dict[Script, None] = {}

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_runtest_setup(self) -> Generator[None]:
        self.recorder.start()
        return (yield)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_teardown(self) -> None:
        self.scripts.update(dict.fromkeys(self.recorder.finish()))


def run(session: pytest.Session, order: RecordOrder) -> Recording:
    programs = Programs(order.project)
    recorder = Recorder(programs.read_api())
    session.config.pluginmanager.register(plugin := _Plugin(recorder))
    deadline = time.time() + order.seconds
    collected = {item.nodeid: item for item in session.items}
    items = [collected[name] for name in order.tests if name in collected]
    for item, next_item in zip(items, [*items[1:], None], strict=False):
        if time.time() > deadline or len(plugin.scripts) > _MOST_SCRIPTS:
            tear_down(session)
            break
        run_item(item, next_item)
    places = ((programs.first_line(filename), line) for filename, line in recorder.io_frames)
    io_lines = frozenset(first + line for first, line in places if first is not None)
    return Recording(tuple(plugin.scripts), io_lines)
