"""Puts requirement tags above test functions."""

from __future__ import annotations

from collections.abc import Sequence

from pytest_reqmut.core.model import Edit
from pytest_reqmut.core.outline import Definition


def tag_above(path: str, lines: Sequence[str], test: Definition, names: Sequence[str]) -> Edit:
    line = lines[test.first - 1]
    indent = line[: len(line) - len(line.lstrip())]
    newline = "\r\n" if line.endswith("\r\n") else "\n"
    return Edit(path, test.first, test.first - 1, f"{indent}# {', '.join(names)}{newline}")
