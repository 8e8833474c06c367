"""Imports that each fork would repeat, done once before a pause.

A control run tells if a test minds, and the verifier then does without.
"""

from __future__ import annotations

import ast
import importlib
import warnings
from collections.abc import Iterable
from contextlib import suppress
from importlib.machinery import SourceFileLoader
from typing import Any


def import_libraries(names: Iterable[str]) -> None:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for name in names:
            with suppress(Exception, SystemExit):
                importlib.import_module(name)


def run_leading_imports(loader: SourceFileLoader, space: dict[str, Any]) -> None:
    """Run the import statements with which a file begins, in its own namespace."""
    leading: list[ast.stmt] = []
    with suppress(Exception):  # each fork meets the same error, where pytest can see it
        for position, statement in enumerate(ast.parse(loader.get_data(loader.path)).body):
            is_docstring = position == 0 and isinstance(statement, ast.Expr)
            if isinstance(statement, ast.Import | ast.ImportFrom):
                leading.append(statement)
            elif not is_docstring:
                break
        exec(compile(ast.Module(leading, []), loader.path, "exec", dont_inherit=True), space)
