"""Work that a host does once, so that its forks need not."""

import ast
import re
import sys
import warnings
from contextlib import suppress

from pytest_reqmut.worker.messages import Setup


def compile_patterns(setup: Setup) -> None:
    """A pattern that warns stays out of the cache, so that it warns in the test."""
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        for pattern, flags in setup.patterns:
            with suppress(Warning, re.error, ValueError):
                re.compile(pattern, flags)


def namespace(filename: str, module_name: str) -> dict[str, object] | None:
    """That of the module which is being imported from this file."""
    module = sys.modules.get(module_name)
    return vars(module) if getattr(module, "__file__", None) == filename else None


def run_leading_imports(text: str, filename: str, space: dict[str, object]) -> None:
    """Each fork runs these statements again, and finds the modules loaded."""
    leading: list[ast.stmt] = []
    with suppress(Exception):  # the fork meets the same error, where pytest can see it
        for position, statement in enumerate(ast.parse(text).body):
            if isinstance(statement, ast.Import | ast.ImportFrom):
                leading.append(statement)
            elif position or not isinstance(statement, ast.Expr):
                break
        exec(compile(ast.Module(leading, []), filename, "exec", dont_inherit=True), space)
