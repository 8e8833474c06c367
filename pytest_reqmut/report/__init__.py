"""From a result to the table, the gates and the report files."""

from pytest_reqmut.report.publishing import check_early, publish, remember

__all__ = ["check_early", "publish", "remember"]
