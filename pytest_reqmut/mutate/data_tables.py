"""Finds tables of data, of which only a few rows are mutated: the rest would say the same."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Iterator

import libcst as cst

from pytest_reqmut.mutate.tree import SourceTree

_COLLECTIONS = (cst.List, cst.Tuple, cst.Set, cst.Dict)
_LITERALS = {cst.SimpleString, cst.Integer, cst.Float}
_LOGIC = {cst.Lambda, cst.Comparison, cst.BooleanOperation, cst.IfExp, cst.CompFor}
_LEAST_LITERALS = 100
_ROWS_KEPT = 4


def spare_rows(tree: SourceTree, is_wanted: Callable[[cst.CSTNode], bool]) -> Iterator[cst.CSTNode]:
    """Yield the rows that get no mutants. A row that `is_wanted` is never one of them.

    The rows to keep are drawn by their text, so that a new row seldom changes the choice.
    """
    spare: set[int] = set()
    for node in tree.nodes:
        if isinstance(node, _COLLECTIONS) and id(node) not in spare and is_table(node, tree):
            rows = sorted(node.elements, key=lambda row: _lot(row, tree))
            for row in rows[_ROWS_KEPT:]:
                if not is_wanted(row):
                    spare.update(map(id, tree.inside(row)))
                    yield row


def is_table(node: cst.CSTNode, tree: SourceTree) -> bool:
    """Tell whether the node is a long list, tuple, set or dict that holds data and no logic."""
    if not isinstance(node, _COLLECTIONS) or len(node.elements) <= _ROWS_KEPT:
        return False
    kinds = list(map(type, tree.inside(node)))
    literals = sum(kind in _LITERALS for kind in kinds)
    return literals >= _LEAST_LITERALS and _LOGIC.isdisjoint(kinds)


def _lot(row: cst.BaseElement | cst.BaseDictElement, tree: SourceTree) -> bytes:
    text = "".join(tree.code(getattr(row, "key", row.value)).split())
    return hashlib.sha256(text.encode(errors="surrogatepass")).digest()
