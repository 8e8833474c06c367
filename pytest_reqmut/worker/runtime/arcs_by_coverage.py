"""Records arcs with coverage's trace function, on Python 3.10 and 3.11."""

from __future__ import annotations

import itertools
import os
import re
import sys
import warnings
from collections.abc import Collection, Mapping, Sequence
from importlib.util import find_spec

import coverage

from pytest_reqmut.core.model import Arc


class ArcsByCoverage:
    """Records the arcs of the files below these folders, except in threads that C code starts."""

    def __init__(self, folders: Sequence[str]) -> None:
        self._contexts = itertools.count()
        self._taken: dict[str, tuple[Arc, ...]] = {}
        # Without this, coverage loses its place when SQLAlchemy or gevent switches greenlets.
        concurrency = ["thread", "greenlet"] if find_spec("greenlet") else ["thread"]
        self._coverage = coverage.Coverage(
            data_file=None,
            branch=True,
            config_file=False,
            include=[re.sub(r"[\[\]*]", "?", folder) + "**" for folder in folders],
            concurrency=concurrency,
        )
        self._coverage.set_option("run:core", "ctrace")
        self._coverage.set_option("run:disable_warnings", ["no-data-collected", "trace-changed"])
        core = os.environ.pop("COVERAGE_CORE", None)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            self._coverage.start()
        if core is not None:
            os.environ["COVERAGE_CORE"] = core
        # Take the arcs on their way to coverage's database, which is slow to ask per test.
        data = self._coverage.get_data()
        data.add_arcs = self._keep  # type: ignore[method-assign]
        data.add_file_tracers = lambda file_tracers: None  # type: ignore[method-assign]

    def _keep(self, arc_data: Mapping[str, Collection[Arc]]) -> None:
        self._taken = {name: tuple(arcs) for name, arcs in arc_data.items() if arcs}

    def take(self) -> dict[str, tuple[Arc, ...]]:
        """Return the arcs that ran since the last call, by file."""
        self._taken = {}
        self._coverage.switch_context(str(next(self._contexts)))
        return self._taken

    def forget_files(self) -> None:
        """Speed up later calls, which go over every file seen. No measured code may be running."""
        if self._coverage._collector and len(sys._current_frames()) == 1:
            self._coverage._collector.data.clear()
