"""Questions about `ast` nodes: what they read and write, and how they divide."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
ORDERINGS = (ast.Lt, ast.LtE, ast.Gt, ast.GtE)
_CHANGERS = {"append", "extend", "add", "update", "insert", "remove", "discard", "pop", "clear"}
_CHANGERS |= {"setdefault", "sort", "reverse", "appendleft", "popleft"}
_OPTION_MAKERS = {"add_argument", "add_option", "addoption"}


@dataclass
class Facts:
    """The names that some code uses: `name`, or `base.attribute` where the base may be empty."""

    reads: list[str] = field(default_factory=list)
    writes: list[str] = field(default_factory=list)
    compares: list[str] = field(default_factory=list)


def name_of(node: ast.AST) -> str:
    """Name the variable or attribute that an expression is, or is an item of."""
    while isinstance(node, ast.Subscript):
        node = node.value
    if isinstance(node, ast.Attribute):
        base = getattr(node.value, "id", None) or getattr(node.value, "attr", "")
        return f"{base}.{node.attr}"
    return node.id if isinstance(node, ast.Name) else ""


def facts(node: ast.AST, expressions: Sequence[ast.AST]) -> Facts:
    """Collect the names that `node` uses in these expressions of its own, and not in its body."""
    found = Facts()
    if isinstance(node, (*FUNCTIONS, ast.ClassDef)):
        found.writes.append(node.name)
        expressions = [*node.decorator_list, *getattr(node, "bases", ())]
    elif isinstance(node, ast.AugAssign):
        found.reads.append(name_of(node.target))
    for expression in expressions:
        for inner in ast.walk(expression):
            _note(inner, found)
    return found


def _note(node: ast.AST, found: Facts) -> None:
    if isinstance(node, ast.Name | ast.Attribute):
        (found.reads if isinstance(node.ctx, ast.Load) else found.writes).append(name_of(node))
    elif isinstance(node, ast.Subscript) and not isinstance(node.ctx, ast.Load):
        found.writes.append(name_of(node))
    elif isinstance(node, ast.Compare) and any(isinstance(op, ORDERINGS) for op in node.ops):
        found.compares += _thresholds([node.left, *node.comparators])
    elif isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute):
        if node.func.attr in _CHANGERS:
            found.writes.append(name_of(node.func.value))
        elif node.func.attr in _OPTION_MAKERS:  # `--dry-run` is read as `args.dry_run`
            flags = [str(arg.value) for arg in node.args if isinstance(arg, ast.Constant)]
            flags += [str(getattr(k.value, "value", "")) for k in node.keywords if k.arg == "dest"]
            found.writes += [f".{flag.lstrip('-').replace('-', '_')}" for flag in flags]


def _thresholds(sides: list[ast.expr]) -> list[str]:
    """Name a comparison's thresholds. Beside `LIMIT` or `40`, a variable such as `kg` is none."""
    names = [name_of(side) for side in sides if isinstance(side, ast.Name | ast.Attribute)]
    fixed = [name for name in names if name.rpartition(".")[2].isupper()]
    return fixed if fixed or any(isinstance(side, ast.Constant) for side in sides) else names


def parts(nodes: Iterable[ast.AST]) -> Iterator[Sequence[ast.AST]]:
    """Yield the outermost pieces under these nodes that may each serve another requirement."""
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
