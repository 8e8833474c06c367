"""Lets the mutants of logging and of `__main__` blocks stand where tests check that code."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path, PurePosixPath

from pytest_reqmut.core.model import CheckedTest, Footprints
from pytest_reqmut.core.sources import read_source, split_lines
from pytest_reqmut.mutate.analysis import Analysis, Candidate

_READS_LOGS = re.compile(
    r"\b(caplog|assert(No)?Logs|LogCapture|log_capture|capture_logs)\b"
    r"|\.(debug|info|warning|error|exception|critical)\.(assert_|call)"
)


def with_checked_code(
    analyses: Mapping[str, Analysis],
    footprints: Footprints,
    tests: Sequence[CheckedTest],
    root: Path,
) -> dict[str, Analysis]:
    """Mutate a `__main__` block that a test runs, and logging that runs in a test of logs."""
    has_logging = any("logging" in analysis.if_checked for analysis in analyses.values())
    of_logs = list(_tests_of_logs(tests, root)) if has_logging else []
    found = {}
    for path, analysis in analyses.items():
        added: list[Candidate] = []
        if main := analysis.if_checked.get("main"):
            ran = _lines_run(path, footprints.by_test, footprints)
            if any(not ran.isdisjoint(candidate.reach) for candidate in main):
                added += main
        if logging := analysis.if_checked.get("logging"):
            ran = _lines_run(path, of_logs, footprints)
            # Tests rightly look for a part of a message, so its exact text is not mutated.
            added += (c for c in logging if c.operator != "text" and not ran.isdisjoint(c.reach))
        candidates = sorted((*analysis.candidates, *added), key=lambda each: each.edits[0][0])
        found[path] = replace(analysis, candidates=tuple(candidates))
    return found


def _lines_run(path: str, tests: Iterable[str], footprints: Footprints) -> set[int]:
    distinct = {footprints.by_test.get(test, {}).get(path, frozenset()) for test in tests}
    return {line for arcs in distinct for arc in arcs for line in arc}


def _tests_of_logs(tests: Sequence[CheckedTest], root: Path) -> Iterator[str]:
    """Yield the tests that read log records, themselves or through a fixture or helper."""

    @cache
    def lines_of(path: str) -> list[str]:
        with suppress(OSError, SyntaxError, UnicodeError):
            return split_lines(read_source(root / path).text)
        return []

    @cache
    def readers_in(path: str) -> set[str]:
        return set(_functions_that_read_logs(lines_of(path)))

    for test in tests:
        code = "".join(lines_of(test.path)[max(test.line - 1, 0) : test.end_line])
        conftests = (str(folder / "conftest.py") for folder in PurePosixPath(test.path).parents)
        readers = readers_in(test.path).union(*map(readers_in, conftests))
        if readers and not readers.isdisjoint(re.findall(r"\w+", code)):
            yield test.id


def _functions_that_read_logs(lines: list[str]) -> Iterator[str]:
    text = "".join(lines)
    if not _READS_LOGS.search(text):
        return
    with suppress(SyntaxError, ValueError):
        for node in ast.walk(ast.parse(text)):
            if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
                code = "".join(lines[node.lineno - 1 : node.end_lineno])
                if _READS_LOGS.search(code):
                    yield node.name
