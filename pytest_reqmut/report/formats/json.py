"""The JSON report."""

from collections.abc import Sequence
from pathlib import Path

from pytest_reqmut.report.figures import Figures
from pytest_reqmut.report.gates import GateOutcome
from pytest_reqmut.report.stored import dumps


def render(figures: Figures, outcomes: Sequence[GateOutcome], root: Path) -> str:
    return dumps(figures)
