"""Makes the mutants of a source file. libcst is slow to import, so it loads on first use."""

from pytest_reqmut.core.model import Source
from pytest_reqmut.mutate.analysis import Analysis
from pytest_reqmut.mutate.catalog import Operators, choose_operators

__all__ = ["Analysis", "Operators", "analyse", "choose_operators", "outline"]


def analyse(path: str, source: Source, operators: Operators) -> Analysis:
    """Find all that can be known about one file without running it."""
    from pytest_reqmut.mutate.generate import analyse_file

    return analyse_file(path, source, operators)


def outline(path: str, source: Source) -> Analysis:
    """Find a file's units and coverage targets but no mutants, at about a fifth of the cost."""
    from pytest_reqmut.mutate.generate import outline_file

    return outline_file(path, source)
