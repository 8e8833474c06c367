"""Coverage's own view of a file: the lines and branches that could run."""

import ast

from coverage.config import DEFAULT_EXCLUDE, DEFAULT_PARTIAL, DEFAULT_PARTIAL_ALWAYS
from coverage.exceptions import NotPython
from coverage.parser import PythonParser

from pytest_reqmut.core.model import Arc
from pytest_reqmut.mutate.analysis import Measurable
from pytest_reqmut.mutate.units import Units


def measure(file: Units) -> tuple[Measurable, set[int]]:
    """Find the lines and branches that coverage counts, and the lines that have bytecode."""
    text = "".join(line.rstrip("\r\n") + "\n" for line in file.lines).replace("\f", " ")
    parser = PythonParser(text=text or "\n", exclude=_any_of(DEFAULT_EXCLUDE))
    try:
        parser.parse_source()
    except NotPython as error:  # it parses but does not compile, as with a stray `return`
        cause = error.__cause__
        raise cause if isinstance(cause, SyntaxError) else SyntaxError(str(error)) from None
    one_way = parser.lines_matching(_any_of([*DEFAULT_PARTIAL, *DEFAULT_PARTIAL_ALWAYS]))
    forks = {line for line, exits in parser.exit_counts().items() if exits > 1} - one_way
    possible = {arc for arc in parser.arcs() if arc[0] in forks and arc[1] not in parser.excluded}
    branches: dict[Arc, Arc] = {arc: arc for arc in possible}
    # A branch that leaves a `with` block is recorded as a jump back to the `with` line.
    for index, unit in enumerate(file.units):
        if unit.start in forks:
            for above in file.ancestors(index):
                if isinstance(file.nodes[above], ast.With | ast.AsyncWith):
                    recorded = (unit.start, file.units[above].start)
                    for arc in parser.translate_arcs([recorded]) & possible:
                        branches[recorded] = arc
    lines = range(1, len(file.lines) + 1)
    first_lines = {line: first for line in lines if (first := parser.first_line(line)) != line}
    return Measurable(frozenset(parser.statements), branches, first_lines), parser.raw_statements


def _any_of(patterns: list[str]) -> str:
    return "|".join(f"(?:{pattern})" for pattern in patterns)
