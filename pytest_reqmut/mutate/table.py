"""Our operators: the name of each, the nodes that it looks at, and the function that does it."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

import libcst as cst

from pytest_reqmut.mutate import boundary, declarations, omissions
from pytest_reqmut.mutate.replacement import Replacement
from pytest_reqmut.mutate.tree import SourceTree

_Operator = Callable[[Any, SourceTree], Iterable[Replacement]]
_VALUES = (cst.Return, cst.Assign, cst.AnnAssign, cst.Yield, cst.Arg, cst.Element, cst.DictElement)
OURS: tuple[tuple[str, tuple[type, ...], _Operator], ...] = (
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
