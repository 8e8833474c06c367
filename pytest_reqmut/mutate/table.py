"""Our operators: the name of each, the nodes that it looks at, and the function that does it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import libcst as cst

from pytest_reqmut.mutate import boundary, declarations, omissions
from pytest_reqmut.mutate.replacement import Replacement
from pytest_reqmut.mutate.tree import SourceTree
from pytest_reqmut.mutate.unvaried import items, texts
from pytest_reqmut.mutate.unvaried.reading import function_of

_Operator = Callable[[Any, SourceTree], Iterable[Replacement]]
_VALUES = (cst.Return, cst.Assign, cst.AnnAssign, cst.Yield, cst.Arg, cst.Element, cst.DictElement)
_Row = tuple[str, tuple[type, ...], _Operator]
_ANYWHERE: tuple[_Row, ...] = (
    ("boundary", (cst.Comparison,), boundary.comparison),
    ("boundary", (cst.Assign, cst.AnnAssign, cst.Param), boundary.constant),
    ("boundary", (cst.Call,), declarations.bounds),
    ("drop-rule", (cst.Call,), declarations.constraints),
    ("drop-rule", (cst.Decorator,), declarations.checking_decorator),
    ("drop-rule", (cst.If, cst.IfExp, cst.CompIf, cst.While), omissions.guard),
    ("drop-rule", (cst.MatchCase,), omissions.case),
    ("drop-rule", (cst.ExceptHandler, cst.ExceptStarHandler), omissions.handler),
    ("drop-rule", (cst.BooleanOperation,), omissions.operand),
    ("drop-rule", (cst.Call,), omissions.clamp),
    ("drop-rule", (cst.BaseSmallStatement,), omissions.statement),
    ("first-only", (cst.For, cst.CompFor), omissions.first_only),
    ("no-value", (cst.Arg,), declarations.default),
    ("no-value", _VALUES, omissions.no_value),
)
_IN_FUNCTIONS: tuple[_Row, ...] = (
    ("text-form", (cst.Call,), texts.method),
    ("text-form", (cst.Attribute,), texts.case_flag),
    ("text-form", (cst.Comparison,), texts.containment),
    ("text-form", (cst.Comparison,), texts.equality),
    ("second-time", (cst.ListComp, cst.Call), items.without_duplicates),
    ("second-time", (cst.Call,), items.with_duplicates),
    ("second-time", (cst.Expr,), items.appended_once),
    ("second-time", (cst.Call,), items.file_mode),
    ("second-time", (cst.Assign,), items.one_entry),
    ("second-time", (cst.ExceptHandler,), items.gives_up),
    ("which-items", (cst.Call,), items.query_clause),
    ("which-items", (cst.Call,), items.unsorted),
    ("which-items", (cst.Call,), items.first_of_several),
    ("which-items", (cst.Subscript,), items.other_end),
)


def _in_functions(operator: _Operator) -> _Operator:
    def limited(node: Any, tree: SourceTree) -> Iterator[Replacement]:
        return (each for each in operator(node, tree) if function_of(each.old, tree))

    return limited


OURS = (*_ANYWHERE, *((name, kinds, _in_functions(run)) for name, kinds, run in _IN_FUNCTIONS))
