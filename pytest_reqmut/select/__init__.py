"""Which part of the plan a run covers, and how the parts are joined again."""

from pytest_reqmut.select.narrowing import check_early, narrow
from pytest_reqmut.select.only import check_only
from pytest_reqmut.select.turns import in_turns

__all__ = ["check_early", "check_only", "in_turns", "narrow"]
