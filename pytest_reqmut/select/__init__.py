"""Which part of the plan a run covers, and in which order."""

from pytest_reqmut.changes.changed_files import changed_sources
from pytest_reqmut.select.narrowing import check_early, narrow
from pytest_reqmut.select.only import check_only
from pytest_reqmut.select.turns import in_turns

__all__ = ["changed_sources", "check_early", "check_only", "in_turns", "narrow"]
