"""Merges one test module into another, with one block of imports and no helper twice."""

from __future__ import annotations

import ast
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from itertools import count

import libcst as cst

from pytest_reqmut.core.imports import import_block
from pytest_reqmut.core.outline import Outline, last_line
from pytest_reqmut.core.sources import split_lines
from pytest_reqmut.core.syntax import defines, is_fixture, single_imports, uses

_ACT_ON_EVERY_TEST = {
    *("pytestmark", "pytest_plugins", "pytest_generate_tests", "setUpModule", "tearDownModule"),
    *("setup_module", "teardown_module", "setup_function", "teardown_function"),
}


@dataclass(frozen=True)
class MergedModule:
    text: str
    tests: list[str]
    """The names of the added tests, as they follow the path in a test's ID."""


class _Module:
    """A module, as its docstring, the imports that follow it, and the remaining statements."""

    def __init__(self, text: str) -> None:
        self.lines = split_lines(text)
        self.outline = Outline(text)
        self.statements = list(self.outline.tree.body)
        self.docstring_end = 0
        if ast.get_docstring(self.outline.tree) is not None:
            self.docstring_end = last_line(self.statements.pop(0))
        self.imports_end = self.docstring_end
        self.imports: dict[str, str] = {}
        """For each import of one name, the name that it binds."""
        while self.statements and self._is_plain_import(self.statements[0]):
            self.imports.update(single_imports(self.statements[0]))
            self.imports_end = last_line(self.statements.pop(0))
        self.definitions = {name: node for node in self.statements for name in defines(node)}

    def _is_plain_import(self, node: ast.stmt) -> bool:
        if not isinstance(node, ast.Import | ast.ImportFrom) or node.names[0].name == "*":
            return False
        return not any(other.lineno == last_line(node) for other in self.statements[1:2])

    @property
    def effects(self) -> list[str]:
        """The statements that bear on every test of the module."""
        return [ast.dump(node) for node in self.statements if _has_effect(node)]

    @property
    def parameters(self) -> set[str]:
        """The names that may stand for fixtures."""
        nodes = ast.walk(self.outline.tree)
        return {node.arg for node in nodes if isinstance(node, ast.arg)}

    def sources(self) -> list[tuple[ast.stmt, str]]:
        """Each statement after the imports, with its text and the comments above it."""
        found, start = [], self.imports_end
        for node in self.statements:
            found.append((node, "".join(self.lines[start : last_line(node)]).strip("\n")))
            start = last_line(node)
        return found


def merged(text: str, source: str) -> MergedModule | None:
    """Add the module `source` to the module `text`. None if that could change what either does."""
    target, new = _Module(text), _Module(source)
    if target.statements and (target.effects != new.effects or _names_conflict(target, new)):
        return None
    if renames := _renames(target, new):
        new = _Module(cst.parse_module(source).visit(_Renamer(renames)).code)
    blocks = [
        block
        for node, block in new.sources()
        if block and not any(_is_copy(node, other) for other in target.statements)
    ]
    rest = "".join(target.lines[target.imports_end :]).replace("\r\n", "\n").strip("\n")
    parts = [_head(target, new.imports), rest, *blocks]
    text_with_lf = "\n\n\n".join(filter(None, parts)) + "\n"
    newline = "\r\n" if "\r\n" in text else "\n"
    tests = [
        each.name.replace(".", "::")
        for each in new.outline.definitions
        if each.outermost_function is each and each.node.name.startswith("test")
        if not is_fixture(each.node)
    ]
    return MergedModule(text_with_lf.replace("\n", newline), tests)


def _head(target: _Module, imports: Collection[str]) -> str:
    """The docstring and all imports. A block of imports that holds comments keeps its form."""
    docstring = "".join(target.lines[: target.docstring_end])
    block = "".join(target.lines[target.docstring_end : target.imports_end])
    missing = [statement for statement in imports if statement not in target.imports]
    if missing and "#" in block:
        block += import_block(missing)
    elif missing:
        block = "\n" + import_block([*target.imports, *missing])
    return (docstring + block).replace("\r\n", "\n").strip("\n")


def _names_conflict(target: _Module, new: _Module) -> bool:
    """Whether one name would mean two things, in a way that no renaming of a definition mends."""
    origins = {name: _origin(statement) for statement, name in target.imports.items()}
    for statement, name in new.imports.items():
        if name in target.definitions or origins.get(name, _origin(statement)) != _origin(
            statement
        ):
            return True
    fixtures = {name for name, node in target.definitions.items() if is_fixture(node)}
    return bool(fixtures & (new.parameters - new.definitions.keys()))


def _origin(statement: str) -> str:
    """Say what an import binds. `import os` and `import os.path` bind the same object."""
    if statement.startswith("import ") and " as " not in statement:
        return statement.partition(".")[0]
    return statement


def _renames(target: _Module, new: _Module) -> dict[str, str]:
    """Choose new names for the definitions that the target has with another meaning."""
    taken = {*target.definitions, *target.imports.values()}
    clashes: set[str] = set()
    while True:  # a copy that refers to a renamed definition is no copy any more
        found = set()
        for name, node in new.definitions.items():
            other = target.definitions.get(name)
            is_shared = other is not None and _is_copy(node, other) and not clashes & uses(node)
            hides_a_fixture = is_fixture(node) and name in target.parameters
            if (name in taken or hides_a_fixture) and not is_shared:
                found.add(name)
        if found == clashes:
            break
        clashes = found
    taken |= uses(new.outline.tree) | new.definitions.keys()
    return {
        name: next(f"{name}_{n}" for n in count(2) if f"{name}_{n}" not in taken)
        for name in clashes
    }


class _Renamer(cst.CSTTransformer):
    """Renames variables, functions and parameters, but no attribute or keyword argument."""

    def __init__(self, renames: Mapping[str, str]) -> None:
        self._renames = renames

    def leave_Name(self, original_node: cst.Name, updated_node: cst.Name) -> cst.Name:
        name = updated_node.value
        return updated_node.with_changes(value=self._renames.get(name, name))

    def leave_Attribute(
        self, original_node: cst.Attribute, updated_node: cst.Attribute
    ) -> cst.Attribute:
        return updated_node.with_changes(attr=original_node.attr)

    def leave_Arg(self, original_node: cst.Arg, updated_node: cst.Arg) -> cst.Arg:
        return updated_node.with_changes(keyword=original_node.keyword)


def _is_copy(node: ast.stmt, other: ast.stmt) -> bool:
    """Whether one statement can serve both modules. Tests and mutable values cannot."""
    if ast.dump(node) != ast.dump(other):
        return False
    if _has_effect(node):
        return True
    if isinstance(node, ast.Assign | ast.AnnAssign):
        return not isinstance(node.value, ast.List | ast.Dict | ast.Set)
    return is_fixture(node) or not any(name.lower().startswith("test") for name in defines(node))


def _has_effect(node: ast.stmt) -> bool:
    names = defines(node)
    if not names or isinstance(node, ast.Import | ast.ImportFrom):
        return True
    return not _ACT_ON_EVERY_TEST.isdisjoint(names) or is_fixture(node, "autouse")
