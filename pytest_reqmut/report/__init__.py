"""From a result to the table, the gates and the report files."""

from pytest_reqmut.report.publishing import check_early, preload, publish, remember

__all__ = ["check_early", "preload", "publish", "remember"]
