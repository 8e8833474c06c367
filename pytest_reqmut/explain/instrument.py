"""Writes probes into a source file. It only inserts text, so the rest stays as it is."""

from __future__ import annotations

import ast
import warnings
from collections import defaultdict
from collections.abc import Mapping
from itertools import count

from pytest_reqmut.core.model import Edit
from pytest_reqmut.explain.changes import ParsedFile
from pytest_reqmut.explain.formulas import Formula

_PROBES = "_reqmut_probes_"
_NO_ARGUMENTS = (ast.Tuple, ast.Yield, ast.YieldFrom)
"""Python allows few nested brackets, so only these get a pair of their own."""


def instrumented(file: ParsedFile, formulas: Mapping[int, Formula]) -> Edit | None:
    """Write the file with these numbered probes. Give None if it would not compile."""
    # By line: the column, the order among insertions at that column, and the text.
    insertions: dict[int, list[tuple[int, tuple[int, ...], str]]] = defaultdict(list)
    order = count()

    def wrap(node: ast.expr, call: str) -> None:
        start, end = (
            (node.lineno, node.col_offset),
            (node.end_lineno or 0, node.end_col_offset or 0),
        )
        turn = next(order)
        # At one place, calls close before others open; the outer opens first and closes last.
        opening, closing = f"({_PROBES}.{call}, {file.is_condition(node)}, ", "))"
        if isinstance(node, _NO_ARGUMENTS):
            opening, closing = f"{opening}(", ")))"
        insertions[start[0]].append((start[1], (1, -end[0], -end[1], turn), opening))
        insertions[end[0]].append((end[1], (0, -start[0], -start[1], -turn), closing))

    table = []
    for number, formula in formulas.items():
        wrap(formula.root, f"check({_PROBES}.start({number})")
        for node, name in formula.operands.items():
            wrap(node, f"operand({number}, {name!r}")
        sources = {name: ast.unparse(node) for node, name in formula.operands.items()}
        watched = [text for _, text in formula.watched]
        table.append((number, formula.old, formula.new, watched, sources))

    lines = list(file.lines)
    for line, found in insertions.items():
        data = lines[line - 1].encode()  # columns count bytes
        for column, _, text in sorted(found, reverse=True):
            data = data[:column] + text.encode() + data[column:]
        lines[line - 1] = data.decode()
    first = next(filter(_may_follow_an_import, file.outline.tree.body))
    header = (
        f"import pytest_reqmut.worker.runtime.probes as {_PROBES}; {_PROBES}.define(*{table!a})\n"
    )
    lines.insert(file.start_of(first) - 1, header)
    text = "".join(lines)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            compile(text, file.path, "exec", dont_inherit=True)
    except (SyntaxError, RecursionError, MemoryError):
        return None
    return Edit(file.path, 1, len(file.lines), text)


def _may_follow_an_import(statement: ast.stmt) -> bool:
    is_docstring = isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)
    return not is_docstring and getattr(statement, "module", "") != "__future__"
