"""What is not worth mutating, and mutants that do not compile or that change nothing."""

from __future__ import annotations

import ast
import inspect
import re
from collections.abc import Hashable, Iterator
from types import CodeType
from typing import NamedTuple

import libcst as cst

from pytest_reqmut.mutate.positions import Layout
from pytest_reqmut.mutate.proposal import called_name
from pytest_reqmut.mutate.syntax import FUNCTIONS, name_of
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
_INERT = ("Import", "ImportFrom", "Global", "Nonlocal", "Pass", "TypeAlias")
# A longer statement, such as a table, is not compiled again for each of its mutants.
_LONG = 400
_SUSPENDS = inspect.CO_GENERATOR | inspect.CO_ASYNC_GENERATOR


def skipped_units(outline: Units) -> set[int]:
    skipped: set[int] = set()
    whole: set[int] = set()
    for index, (unit, node) in enumerate(zip(outline.units, outline.nodes, strict=True)):
        spared = unit.arm == "else" and _never_runs(outline.nodes[unit.parent])
        if (unit.parent in whole and not spared) or (unit.kind != "part" and _is_noise(node)):
            whole.add(index)
            skipped.add(index)
    return skipped


def _never_runs(node: ast.AST) -> bool:
    if not isinstance(node, ast.If):
        return False
    sides = [node.test, getattr(node.test, "left", node), *getattr(node.test, "comparators", ())]
    main = any(getattr(side, "value", None) == "__main__" for side in sides)
    return main or name_of(node.test).endswith("TYPE_CHECKING")


def _is_noise(node: ast.AST) -> bool:
    if isinstance(node, ast.If):
        return _never_runs(node) or all(map(_is_logging, [*node.body, *node.orelse]))
    if isinstance(node, FUNCTIONS):
        return any(name_of(decorator).endswith("overload") for decorator in node.decorator_list)
    if isinstance(node, ast.Assign | ast.AnnAssign | ast.AugAssign):
        target = node.targets[0] if isinstance(node, ast.Assign) else node.target
        value = node.value
        return (
            name_of(target) in _METADATA
            or name_of(getattr(node, "annotation", node)).endswith("TypeAlias")
            or name_of(getattr(value, "func", node)).rpartition(".")[2] in _TYPE_MAKERS
            or (isinstance(value, ast.Subscript) and _is_type_form(value))
            or _is_logging(node)
        )
    if isinstance(node, ast.Expr):
        exports = name_of(getattr(node.value, "func", node)).startswith("__all__.")
        return isinstance(node.value, ast.Constant) or exports or _is_logging(node)
    return type(node).__name__ in _INERT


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


def type_nodes(layout: Layout) -> Iterator[cst.CSTNode]:
    """Nodes that only a type checker reads."""
    for node in layout.nodes:
        kind = type(node)
        if kind is cst.Annotation or kind is cst.TypeParameters:
            yield from layout.inside(node)
        elif kind is cst.Call and called_name(node) == "cast":
            assert isinstance(node, cst.Call)
            if len(node.args) == 2:
                yield from layout.inside(node.args[0])


class Compiled(NamedTuple):
    key: Hashable
    """Equal for two mutants that compile to the same code."""
    rescopes: bool = False
    """It changes which names are local, so it can act without being run."""
    resuspends: bool = False
    """It turns a generator into a plain function, or the reverse."""


class Compiler:
    """Compiles the least text around a change that shows whether it is valid and new."""

    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self._originals: dict[tuple[cst.CSTNode, bool], CodeType | None] = {}

    def check(self, old: cst.CSTNode, code: str, anything: bool = False) -> Compiled | None:
        """`anything` is for a change from an operator that may do what ours never do."""
        above = self.layout.ancestors(old)
        piece = None if anything else self._piece(old, above)
        if piece is not None and self._is_plain(old, above[0], code):
            return Compiled((self.layout.span(old), code))
        if piece is not None and self._original(piece, alone=True):
            return self._compare(piece, True, old, code)
        functions = [node for node in above if isinstance(node, cst.FunctionDef)]
        for holder in (*functions[-1:], *[old, *above][-2:]):
            if self._original(holder, alone=False):
                return self._compare(holder, False, old, code)
        return None

    def _is_plain(self, old: cst.CSTNode, parent: cst.CSTNode, code: str) -> bool:
        """Whether it swaps a literal that is not folded with another, so it is valid and new."""
        if isinstance(parent, cst.BinaryOperation | cst.Attribute | cst.If | cst.While):
            return False
        if isinstance(old, cst.SimpleString):
            return "\\" not in code and code.endswith(old.quote) and len(code) > 2
        return isinstance(old, cst.Integer) and code.isdigit()

    def _piece(self, old: cst.CSTNode, above: list[cst.CSTNode]) -> cst.CSTNode | None:
        code = self.layout.code(old)
        if isinstance(old, cst.Break | cst.Continue) or "yield" in code or ":=" in code:
            return None
        piece = None
        for node in (old, *above):
            if isinstance(node, cst.MatchPattern):
                return None
            if isinstance(node, cst.BaseExpression | cst.BaseSmallStatement):
                begin, stop = self.layout.span(node)
                if piece is None or stop - begin <= _LONG:
                    piece = node
            elif isinstance(node, cst.BaseStatement | cst.BaseSuite):
                break
        return piece

    def _original(self, holder: cst.CSTNode, alone: bool) -> CodeType | None:
        if (holder, alone) not in self._originals:
            self._originals[holder, alone] = _compile(holder, alone, self.layout.code(holder))
        return self._originals[holder, alone]

    def _compare(
        self, holder: cst.CSTNode, alone: bool, old: cst.CSTNode, code: str
    ) -> Compiled | None:
        (begin, stop), (start, end) = self.layout.span(holder), self.layout.span(old)
        text = self.layout.text
        before = self._original(holder, alone)
        after = _compile(holder, alone, text[begin:start] + code + text[end:stop])
        if before is None or after is None or (key := _key(after)) == _key(before):
            return None
        if alone:
            return Compiled((begin, stop, key))
        flags, names = zip(_scopes(before), _scopes(after), strict=True)
        return Compiled((begin, stop, key), names[0] != names[1], flags[0] != flags[1])


def _compile(holder: cst.CSTNode, alone: bool, text: str) -> CodeType | None:
    if alone:
        header = "async def _():" if "await" in text or "async" in text else "def _():"
        body = f"return ({text}\n)" if isinstance(holder, cst.BaseExpression) else text.lstrip()
        text = f"{header}\n {body}\n _"
    elif re.match(r"(?:\s*(?:#.*)?\n)*[ \t]", text):
        text = f"if 1:\n{text}"
    try:
        return compile(text, "<mutant>", "exec", dont_inherit=True, optimize=0)
    except (SyntaxError, ValueError):
        return None


def _key(code: CodeType) -> Hashable:
    constants = tuple(_key(c) if isinstance(c, CodeType) else _typed(c) for c in code.co_consts)
    table = getattr(code, "co_exceptiontable", b"")
    return code.co_code, code.co_names, code.co_varnames, code.co_freevars, table, constants


def _typed(value: object) -> Hashable:
    """1, 1.0 and True are equal, but are not the same constant."""
    if isinstance(value, tuple | frozenset):
        return type(value)(map(_typed, value))
    return type(value), repr(value) if isinstance(value, float | complex | slice) else value


def _scopes(code: CodeType) -> tuple[list[int], list[set[str]]]:
    flags, names = [], [{*code.co_varnames, *code.co_cellvars}]
    if code.co_flags & _SUSPENDS and code.co_name != "<genexpr>":
        flags.append(code.co_flags & _SUSPENDS)
    for inner in code.co_consts:
        if isinstance(inner, CodeType) and not inner.co_name.startswith("<"):
            more_flags, more_names = _scopes(inner)
            flags, names = flags + more_flags, names + more_names
    return flags, names
