"""The places in a script where another value can be tried."""

from __future__ import annotations

import ast
import inspect
import typing
from contextlib import suppress
from itertools import chain, repeat
from typing import Any, NamedTuple

from pytest_reqmut.search.api import parameters
from pytest_reqmut.search.steps import VARIABLE, Script, variable
from pytest_reqmut.search.values import Namespace, Writer

ATOMS = ("Decimal", "date", "datetime", "time", "timedelta", "UUID", "Fraction", "float")
"""Calls that spell out one value, so that their arguments are no slots."""
OPTION = "keyword argument"
"""The label of a slot that holds a whole keyword argument, which may be left out."""


class Slot(NamedTuple):
    """A value in a step, or an optional argument that the step leaves out."""

    step: int
    before: str
    text: str
    after: str
    label: str
    """The name of the parameter, field or key."""
    hint: Any = Any

    def filled(self, script: Script, text: str) -> Script:
        step = script[self.step]._replace(code=self.before + text + self.after)
        return (*script[: self.step], step, *script[self.step + 1 :])

    def takes_fractions(self, like: Any) -> bool:
        return not isinstance(like, int) or float in (self.hint, *typing.get_args(self.hint))


def slots(script: Script, variables: Namespace, writer: Writer) -> list[Slot]:
    """List the slots, from the last step back. `variables` tell which methods the steps call."""
    found: list[Slot] = []
    passed_as: dict[str, tuple[str, Any]] = {}

    def cut(node: ast.expr | ast.keyword) -> tuple[str, str, str]:
        code, start, end = step.code.encode(), node.col_offset, node.end_col_offset
        return code[:start].decode(), code[start:end].decode(), code[end:].decode()

    def visit(node: ast.AST, label: str = "", hint: Any = Any) -> None:
        if isinstance(node, ast.Name):
            passed_as[node.id] = label, hint
        elif isinstance(node, ast.expr) and not isinstance(node, ast.Lambda):
            if not VARIABLE.search((parts := cut(node))[1]):
                found.append(Slot(index, *parts, label, hint))
            visit_parts(node, label)

    def visit_parts(node: ast.AST, label: str) -> None:
        if isinstance(node, ast.Call):
            if ast.unparse(node.func) not in ATOMS:
                visit_arguments(node)
        elif isinstance(node, ast.Dict):
            for key, value in zip(node.keys, node.values, strict=True):
                visit(value, str(getattr(key, "value", "")))
        elif not isinstance(node, ast.UnaryOp | ast.Attribute):
            for child in list(ast.iter_child_nodes(node))[:4]:
                visit(child, f"{label}[]")

    def visit_arguments(call: ast.Call) -> None:
        known: dict[str, inspect.Parameter] = {}
        with suppress(Exception):
            known = {p.name: p for p in parameters(variables.evaluate(ast.unparse(call.func)))}
        names = chain(known, repeat(""))  # arguments beyond the known parameters have no name
        given = list(zip(names, call.args, strict=False))
        given += [(each.arg or "", each.value) for each in call.keywords]
        for name, value in given:
            visit(value, name, known.pop(name).annotation if name in known else Any)
        for before, text, after in map(cut, call.keywords):
            before = before.removesuffix(", ") if after[0] == ")" else before
            found.append(Slot(index, before, text, after.removeprefix(", "), OPTION))
        before, text, after = cut(call)
        for name, left_out in known.items():
            comma = ", " if call.args or call.keywords else ""
            opening = f"{before}{text[:-1]}{comma}{name}="
            default = writer.write(left_out.default) or "None"
            found.append(Slot(index, opening, default, f"){after}", name, left_out.annotation))

    for index, step in reversed(list(enumerate(script))):
        top = ast.parse(step.code).body[0]
        if step.role == "data" and isinstance(top, ast.Expr):
            visit(top.value, *passed_as.get(variable(index), ()))
        else:
            visit_parts(top.value if isinstance(top, ast.Expr) else top, "")
    return [slot for slot in found if not slot.label.startswith("_")]
