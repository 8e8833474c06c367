"""Code that is never mutated: types, metadata, logging, and what no test can run."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

import libcst as cst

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


def skipped_units(file: Units) -> set[int]:
    skipped: set[int] = set()
    whole: set[int] = set()
    for index, (unit, node) in enumerate(zip(file.units, file.nodes, strict=True)):
        spared = unit.arm == "else" and _never_runs(file.nodes[unit.parent])
        if (unit.parent in whole and not spared) or (unit.kind != "part" and _is_inert(node)):
            whole.add(index)
            skipped.add(index)
    return skipped


def _never_runs(node: ast.AST) -> bool:
    if not isinstance(node, ast.If):
        return False
    sides = [node.test, getattr(node.test, "left", node), *getattr(node.test, "comparators", ())]
    main = any(getattr(side, "value", None) == "__main__" for side in sides)
    return main or name_of(node.test).endswith("TYPE_CHECKING")


def _is_inert(node: ast.AST) -> bool:
    if isinstance(node, ast.If):
        return _never_runs(node) or all(map(_is_logging, [*node.body, *node.orelse]))
    if isinstance(node, FUNCTIONS):
        return any(name_of(decorator).endswith("overload") for decorator in node.decorator_list)
    if _is_type_alias(node):
        return not any(isinstance(inner, ast.Call) for inner in ast.walk(node))
    if isinstance(node, ast.Assign | ast.AnnAssign | ast.AugAssign):
        target = node.targets[0] if isinstance(node, ast.Assign) else node.target
        value = node.value
        return (
            name_of(target) in _METADATA
            or name_of(getattr(value, "func", node)).rpartition(".")[2] in _TYPE_MAKERS
            or _is_logging(node)
        )
    if isinstance(node, ast.Expr):
        exports = name_of(getattr(node.value, "func", node)).startswith("__all__.")
        return isinstance(node.value, ast.Constant) or exports or _is_logging(node)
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
