"""Source and coverage in, mutants and their owners out. Only `analyse` loads libcst."""

from pytest_reqmut.core.model import Source
from pytest_reqmut.mutate.analysis import Analysis
from pytest_reqmut.mutate.catalog import Operators, choose_operators

__all__ = ["Analysis", "Operators", "analyse", "choose_operators"]


def analyse(path: str, source: Source, operators: Operators) -> Analysis:
    """All that can be known about one file without running it."""
    from pytest_reqmut.mutate.generate import analyse_file

    return analyse_file(path, source, operators)
