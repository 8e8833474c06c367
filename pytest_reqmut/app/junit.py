"""Requirement IDs as properties in pytest's own --junitxml."""

from __future__ import annotations

import pytest

from pytest_reqmut import trace
from pytest_reqmut.core.settings import Settings
from pytest_reqmut.worker.runtime.describe import describe


class JUnitProperties:
    """A pytest plugin, for whichever process collects."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        specs = trace.read_specs(self.settings, session.config.hook)
        traced = trace.link_tests(specs, [describe(item) for item in session.items], self.settings)
        items = {item.nodeid: item for item in session.items}
        for requirement in () if traced.stand_ins else traced.requirements:
            for test in requirement.tests:
                items[test].user_properties.append(("requirement", requirement.id))
