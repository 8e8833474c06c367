"""The counts and rates of a result, worked out once for every report and gate."""

from pytest_reqmut.report.figures.rows import (
    HIGH_PERCENT,
    LOW_PERCENT,
    Row,
    findings_first,
    weakest_first,
)
from pytest_reqmut.report.figures.sums import Figures
from pytest_reqmut.report.figures.tally import (
    CAUGHT,
    MISSED,
    Tally,
    is_guess,
    is_unconfirmed,
    owners_of,
    percent,
    ratio,
    verdict_of,
)

__all__ = [
    "CAUGHT",
    "HIGH_PERCENT",
    "LOW_PERCENT",
    "MISSED",
    "Figures",
    "Row",
    "Tally",
    "findings_first",
    "is_guess",
    "is_unconfirmed",
    "owners_of",
    "percent",
    "ratio",
    "verdict_of",
    "weakest_first",
]
