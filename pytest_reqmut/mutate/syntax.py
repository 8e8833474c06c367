"""Questions about `ast` nodes: what they read, write and mention, and how they divide."""

from __future__ import annotations

import ast
import builtins
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from pytest_reqmut.mutate import words

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
ORDERINGS = (ast.Lt, ast.LtE, ast.Gt, ast.GtE)
_CHANGERS = {"append", "extend", "add", "update", "insert", "remove", "discard", "pop", "clear"}
_CHANGERS |= {"setdefault", "sort", "reverse", "appendleft", "popleft"}
# What a requirement calls the work of some methods.
_IDIOMS = {
    "lower": "case lowercase",
    "upper": "case uppercase",
    "casefold": "case",
    "strip": "whitespace trim",
    "isdigit": "digit",
    "isupper": "upper uppercase",
    "islower": "lower lowercase",
    "normalize": "unicode accent diacritic",
    "ceil": "round",
    "floor": "round",
    "quantize": "round",
    "sorted": "alphabetical",
    "exit": "status",
    "SystemExit": "status",
}
_OPTION_MAKERS = {"add_argument", "add_option", "addoption"}


@dataclass
class Facts:
    """Names are `name`, or `base.attribute` where the base may be empty."""

    terms: list[str] = field(default_factory=list)
    reads: list[str] = field(default_factory=list)
    writes: list[str] = field(default_factory=list)
    compares: list[str] = field(default_factory=list)
    decides: bool = False
    adjusts: bool = False


def name_of(node: ast.AST) -> str:
    """The variable or attribute that an expression is, or is an item of."""
    while isinstance(node, ast.Subscript):
        node = node.value
    if isinstance(node, ast.Attribute):
        base = getattr(node.value, "id", None) or getattr(node.value, "attr", "")
        return f"{base}.{node.attr}"
    return node.id if isinstance(node, ast.Name) else ""


def facts(node: ast.AST, expressions: Sequence[ast.AST]) -> Facts:
    """What `node` does in these expressions of its own; its body is left out."""
    found = Facts()
    if isinstance(node, (*FUNCTIONS, ast.ClassDef)):
        found.writes.append(node.name)
        found.terms += (*words.words(node.name), words.NAME + node.name)
        docstring = (ast.get_docstring(node, clean=False) or "").strip()
        found.terms += (*words.mentions(docstring), *words.words(docstring.partition("\n")[0]))
        expressions = [*node.decorator_list, *getattr(node, "bases", ())]
    elif isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
        return found
    elif isinstance(node, ast.AugAssign):
        found.reads.append(name_of(node.target))
        found.adjusts = True
    pending = list(reversed(expressions))
    while pending:
        pending += reversed(_note(pending.pop(), found))
    if isinstance(node, ast.Assign) and not isinstance(node.targets[0], ast.Subscript):
        found.adjusts = name_of(node.targets[0]) in found.reads
    return found


def _note(node: ast.AST, found: Facts) -> list[ast.AST]:
    """Add one node's facts, and give the nodes under it that matter."""
    if isinstance(node, ast.Name | ast.Attribute):
        name = name_of(node)
        (found.reads if isinstance(node.ctx, ast.Load) else found.writes).append(name)
        last = name.rpartition(".")[2]
        found.terms += (*words.words(last), words.NAME + last)
        return [node.value] if isinstance(node, ast.Attribute) else []
    if isinstance(node, ast.Constant):
        if isinstance(node.value, str):
            found.terms += words.literal(node.value)
        elif isinstance(node.value, int | float) and node.value not in (0, 1):
            found.terms.append(words.number(node.value))
        return []
    found.decides |= isinstance(node, ast.IfExp | ast.BoolOp | ast.Compare) or bool(
        getattr(node, "ifs", None)
    )
    if isinstance(node, ast.Subscript):
        if not isinstance(node.ctx, ast.Load):
            found.writes.append(name_of(node))
        if isinstance(getattr(node.slice, "value", None), int):
            return [node.value]
    elif isinstance(node, ast.Compare) and any(isinstance(op, ORDERINGS) for op in node.ops):
        found.compares += _thresholds([node.left, *node.comparators])
    elif isinstance(node, ast.keyword):
        found.terms += words.words(node.arg or "")
    elif isinstance(node, ast.Call):
        called = name_of(node.func).rpartition(".")[2]
        found.terms += words.words(_IDIOMS.get(called, ""))
        if called == "round":
            return [node.func, *node.args[:1]]
        if called in ("min", "max"):
            found.decides = True
            return list(node.args)

        if called in _CHANGERS and isinstance(node.func, ast.Attribute):
            found.writes.append(name_of(node.func.value))
        elif called in _OPTION_MAKERS:
            found.decides = True
            flags = [str(arg.value) for arg in node.args if isinstance(arg, ast.Constant)]
            flags += [str(getattr(k.value, "value", "")) for k in node.keywords if k.arg == "dest"]
            found.writes += [f".{flag.lstrip('-').replace('-', '_')}" for flag in flags]
        elif len(node.args) + len(node.keywords) > 1 and not hasattr(builtins, called):
            # An argument that is only handed on says nothing about this line.
            handed = {a: name for a in (*node.args, *node.keywords) if (name := _variable(a))}
            found.reads += handed.values()
            return [child for child in ast.iter_child_nodes(node) if child not in handed]
    return list(ast.iter_child_nodes(node))


def _variable(argument: ast.AST) -> str:
    value = argument.value if isinstance(argument, ast.keyword) else argument
    return value.id if isinstance(value, ast.Name) and value.id.islower() else ""


def _thresholds(sides: list[ast.expr]) -> list[str]:
    """In `weight > LIMIT` or `weight > 40`, `weight` is what is measured, not a threshold."""
    names = [name_of(side) for side in sides if isinstance(side, ast.Name | ast.Attribute)]
    fixed = [name for name in names if name.rpartition(".")[2].isupper()]
    return fixed if fixed or any(isinstance(side, ast.Constant) for side in sides) else names


def parts(nodes: Iterable[ast.AST]) -> Iterator[Sequence[ast.AST]]:
    """The outermost pieces under these nodes that may each serve another requirement."""
    for node in nodes:
        if isinstance(node, ast.Name | ast.Constant | ast.JoinedStr):
            continue
        if isinstance(node, ast.Dict) and len(node.keys) > 1:
            rows = zip(node.keys, node.values, strict=True)
            yield from ([key, value] if key else [value] for key, value in rows)
        elif isinstance(node, ast.IfExp) and _spreads(node):
            yield [node.body, node.test]
            yield [node.orelse]
        elif len(pieces := _pieces(node)) > 1:
            yield from ([piece] for piece in pieces)
        else:
            yield from parts(ast.iter_child_nodes(node))


def _spreads(node: ast.expr) -> bool:
    return node.lineno != node.end_lineno or isinstance(getattr(node, "orelse", None), ast.IfExp)


def _pieces(node: ast.AST) -> Sequence[ast.AST]:
    if isinstance(node, ast.List | ast.Tuple | ast.Set):
        rows = all(isinstance(item, ast.Tuple | ast.List | ast.Call) for item in node.elts)
        return node.elts if rows or _spreads(node) else ()
    if isinstance(node, ast.BoolOp):
        return node.values
    if isinstance(node, ast.BinOp) and _spreads(node):
        return [node.left, node.right]
    if isinstance(node, ast.Call) and _spreads(node) and isinstance(node.func, ast.Name):
        return [*node.args, *node.keywords]
    return ()


def is_trivial(node: ast.AST) -> bool:
    if isinstance(node, ast.Return):
        value = node.value
        if isinstance(value, ast.Constant):
            return value.value in (None, 0, 1, "")
        return value is None or isinstance(value, ast.Name) or getattr(value, "elts", None) == []
    return isinstance(node, ast.Pass | ast.Continue | ast.Break)


def local_names(function: ast.FunctionDef | ast.AsyncFunctionDef) -> set[str]:
    names = {arg.arg for arg in ast.iter_child_nodes(function.args) if isinstance(arg, ast.arg)}
    outer: set[str] = set()
    pending: list[ast.AST] = list(function.body)
    while pending:
        node = pending.pop()
        if isinstance(node, ast.Name):
            if isinstance(node.ctx, ast.Store):
                names.add(node.id)
        elif isinstance(node, ast.Global | ast.Nonlocal):
            outer.update(node.names)
        elif isinstance(node, (*FUNCTIONS, ast.ClassDef)):
            names.add(node.name)
        elif not isinstance(node, ast.Call | ast.Attribute | ast.Constant):
            pending += ast.iter_child_nodes(node)
    return names - outer
