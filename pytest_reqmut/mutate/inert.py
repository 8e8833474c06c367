"""Code that gets no mutants as a rule: types, metadata, logging and `__main__` blocks."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

import libcst as cst

from pytest_reqmut.mutate.analysis import Skipped
from pytest_reqmut.mutate.replacement import called_name
from pytest_reqmut.mutate.syntax import FUNCTIONS, name_of
from pytest_reqmut.mutate.tree import SourceTree
from pytest_reqmut.mutate.units import Units

_LOG_CALL = re.compile(
    r"(?i)(?:\w*_)?(?:log|logger|logging|getlogger|get_logger)_*\."
    r"(?:debug|info|warning|warn|error|exception|critical|fatal|log|trace|basicconfig|isenabledfor)"
    r"|.*\b(?:getlogger|get_logger)"
)
_TYPE_MAKERS = {"TypeVar", "ParamSpec", "TypeVarTuple", "NewType"}
_TYPE_FORMS = {"Union", "Optional", "Literal", "Callable", "Annotated", "Dict", "List", "Tuple"}
_TYPE_FORMS |= {"dict", "list", "tuple", "set", "type", "Mapping", "Sequence", "Iterable", "Type"}
_METADATA = {"__all__", "__version__", "__author__", "__license__", "__email__", "__slots__"}
_METADATA |= {"__copyright__", "__doc__", "__docformat__", "__credits__", "__maintainer__"}
_METADATA |= {"__version_info__", "__title__", "__description__", "__url__", "__lazy_modules__"}
_ALIASES = (cst.Assign, cst.AnnAssign, cst.TypeAlias)
_INERT = ("Import", "ImportFrom", "Global", "Nonlocal", "Pass")
_STRONGEST_FIRST: tuple[Skipped, ...] = ("inert", "logging", "main")


def skipped_units(file: Units) -> dict[int, Skipped]:
    """Find the units that get no mutants as a rule, each with the reason."""
    skipped: dict[int, Skipped] = {}
    passed_down: dict[int, Skipped] = {}
    for index, (unit, node) in enumerate(zip(file.units, file.nodes, strict=True)):
        holder = unit.parent
        if unit.arm == "else" and _is_special_guard(file.nodes[holder]):
            holder = file.units[holder].parent  # the other arm is ordinary code
        own = None if unit.kind == "part" else _reason(node)
        reasons = (own, passed_down.get(holder))
        reason = next((each for each in _STRONGEST_FIRST if each in reasons), None)
        if reason:
            passed_down[index] = reason
            skipped[index] = "inert" if own == "main" else reason
    return skipped


def _reason(node: ast.AST) -> Skipped | None:
    if _is_main_guard(node):
        return "main"
    if _is_inert(node):
        return "inert"
    statements = [*node.body, *node.orelse] if isinstance(node, ast.If) else [node]
    return "logging" if all(map(_is_logging, statements)) else None


def _is_special_guard(node: ast.AST) -> bool:
    return _is_main_guard(node) or _is_for_type_checkers(node)


def _is_main_guard(node: ast.AST) -> bool:
    if not isinstance(node, ast.If):
        return False
    sides = [getattr(node.test, "left", node), *getattr(node.test, "comparators", ())]
    return any(getattr(side, "value", None) == "__main__" for side in sides)


def _is_for_type_checkers(node: ast.AST) -> bool:
    return isinstance(node, ast.If) and name_of(node.test).endswith("TYPE_CHECKING")


def _is_inert(node: ast.AST) -> bool:
    if isinstance(node, ast.If):
        return _is_for_type_checkers(node)
    if isinstance(node, FUNCTIONS):
        return any(name_of(decorator).endswith("overload") for decorator in node.decorator_list)
    if _is_type_alias(node):
        return not any(isinstance(inner, ast.Call) for inner in ast.walk(node))
    if isinstance(node, ast.Assign | ast.AnnAssign | ast.AugAssign):
        target = node.targets[0] if isinstance(node, ast.Assign) else node.target
        called = name_of(getattr(node.value, "func", node)).rpartition(".")[2]
        return name_of(target) in _METADATA or called in _TYPE_MAKERS or _is_logging(node)
    if isinstance(node, ast.Expr):
        exports = name_of(getattr(node.value, "func", node)).startswith("__all__.")
        return isinstance(node.value, ast.Constant) or exports
    return type(node).__name__ in _INERT


def _is_type_alias(node: ast.AST) -> bool:
    if not isinstance(node, ast.Assign | ast.AnnAssign):
        return type(node).__name__ == "TypeAlias"
    return name_of(getattr(node, "annotation", node)).endswith("TypeAlias") or (
        isinstance(node.value, ast.Subscript) and _is_type_form(node.value)
    )


def _is_type_form(node: ast.Subscript) -> bool:
    base, _, name = name_of(node).rpartition(".")
    return (
        name in _TYPE_FORMS
        and base in ("", "typing", "t")
        and (name.istitle() or _names_type(node.slice))
    )


def _names_type(node: ast.expr) -> bool:
    name = name_of(node).rpartition(".")[2]
    return isinstance(node, ast.Tuple) or name in ("str", "int", "float") or name[:1].isupper()


def _is_logging(node: ast.AST) -> bool:
    call = getattr(node, "value", None)
    if not isinstance(call, ast.Call) or isinstance(node, ast.Return):
        return False
    name = name_of(call.func)
    if isinstance(call.func, ast.Attribute) and isinstance(call.func.value, ast.Call):
        name = name_of(call.func.value.func).rpartition(".")[2] + name
    return bool(_LOG_CALL.fullmatch(name))


def type_nodes(tree: SourceTree, file: Units) -> Iterator[cst.CSTNode]:
    """Nodes that only a type checker reads. A call in a type, such as `Field(ge=1)`, does run."""
    for node in tree.nodes:
        if type(node) is cst.TypeParameters:
            yield from tree.inside(node)
        elif type(node) is cst.Call and called_name(node) == "cast" and len(node.args) == 2:
            yield from tree.inside(node.args[0])
        elif type(node) is cst.Annotation and _is_on_a_local(node, tree):
            yield from tree.inside(node)
        elif type(node) is cst.Annotation or (
            type(node) in _ALIASES and _is_type_alias(file.nodes[file.unit_at(*tree.span(node))])
        ):
            inside = tree.inside(node)
            run = {n for call in inside if type(call) is cst.Call for n in tree.inside(call)}
            yield from (each for each in inside if each not in run)


def _is_on_a_local(annotation: cst.Annotation, tree: SourceTree) -> bool:
    """Python never evaluates such an annotation."""
    holder, *above = tree.ancestors(annotation)
    scope = next((a for a in above if isinstance(a, cst.FunctionDef | cst.ClassDef)), None)
    return isinstance(holder, cst.AnnAssign) and isinstance(scope, cst.FunctionDef)
