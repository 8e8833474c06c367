"""Finds requirements whose tests replace their code with a mock, and never run it."""

from __future__ import annotations

import ast
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from pathlib import Path, PurePosixPath

from pytest_reqmut.core.model import CheckedTest, Footprints, Note, Requirement, Result
from pytest_reqmut.core.node_ids import function_of
from pytest_reqmut.core.outline import Definition, Outline, shared_outline
from pytest_reqmut.explain.changes import Parse

_PATCHES = re.compile(r"(.*\.)?(patch(\.object)?|setattr)")
_MOCKS = re.compile(r"(.*\.)?((Magic|Async|NonCallable)?Mock|create_autospec)")
_SET_UP = re.compile(r"set_?up(_?(class|method|function))?", re.IGNORECASE)
_MOST_IMPORTS = 5
"""How many imports are followed from the name that a test patches to its definition."""


def mock_notes(result: Result, footprints: Footprints, root: Path, parse: Parse) -> list[Note]:
    """Name the functions that a requirement's tests mock, and that none of them runs."""
    tests = {test.id: test for test in result.tests if test.id in footprints.by_test}
    reader, finder = _TestReader(root), _NameResolver(result.sources, parse)
    items = []
    for requirement in result.requirements:
        if result.stand_ins and requirement.is_module:  # its tests are all that happen to run it
            continue
        own = [tests[name] for name in requirement.tests if name in tests]
        mocked: dict[tuple[str, Definition], str] = {}
        for test in own:
            for target in sorted(reader.mocked_by(test)):
                for function in finder.functions(target):
                    name = function_of(test.id)
                    mocked.setdefault(function, f"{name} mocks `{target.rpartition('.')[2]}`")
        if not mocked:
            continue
        owned, run = _owned_lines(requirement, result), _lines_run(own, footprints)
        for (path, definition), how in mocked.items():
            body = range(definition.node.body[0].lineno, definition.last + 1)
            # With no code of its own, any code that its tests mock may be what it is about.
            is_own = not owned or not owned.get(path, set()).isdisjoint(body)
            if is_own and run[path].isdisjoint(body):
                items.append(f"{requirement.id}: {path}::{definition.name} ({how})")
    text = "The requirement's tests replace this code with a mock, and none of them runs it"
    return [Note("mocked", text, tuple(items))] if items else []


def _owned_lines(requirement: Requirement, result: Result) -> dict[str, set[int]]:
    owned = {}
    for path, owners in result.owners.items():
        if lines := {line for line, ids in owners.items() if requirement.id in ids}:
            owned[path] = lines
    return owned


def _lines_run(tests: Iterable[CheckedTest], footprints: Footprints) -> dict[str, set[int]]:
    run: dict[str, set[int]] = defaultdict(set)
    for test in tests:
        for path, arcs in footprints.by_test[test.id].items():
            run[path].update(line for _, line in arcs)
    return run


class _NameResolver:
    """Follows a dotted name through the project's imports. A library's name leads nowhere."""

    def __init__(self, paths: Iterable[str], parse: Parse) -> None:
        self._parse = parse
        self._modules: dict[str, list[str]] = defaultdict(list)
        for path in paths:
            parts = path.removesuffix(".py").removesuffix("/__init__").split("/")
            for start in range(len(parts)):  # any folder above it may be on `sys.path`
                self._modules[".".join(parts[start:])].append(path)
        self.functions = cache(self._functions)

    def _functions(self, target: str, imports: int = 0) -> list[tuple[str, Definition]]:
        """Find the function with this name, or the methods of the class, each with its file."""
        parts = target.split(".")
        for cut in range(len(parts) - 1, 0, -1):
            for path in self._modules.get(".".join(parts[:cut]), ()):
                if found := self._in_file(path, parts[cut:], imports):
                    return found
        return []

    def _in_file(self, path: str, names: list[str], imports: int) -> list[tuple[str, Definition]]:
        file = self._parse(path)
        if file is None:
            return []
        name, found = ".".join(names), []
        for each in file.outline.definitions:
            is_method = each.parent and each.parent.name == name and not each.parent.is_function
            if each.is_function and (each.name == name or is_method):
                found.append((path, each))
        if found or imports == _MOST_IMPORTS:
            return found
        origin = _origins(file.outline.tree, PurePosixPath(path)).get(names[0])
        return self.functions(".".join([origin, *names[1:]]), imports + 1) if origin else []


class _TestReader:
    """Reads test files for what a test, its fixtures and its helpers mock."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._outline = cache(self._parse)
        self._origins = cache(lambda path: _origins(self._outline(path).tree, path))
        self._read = cache(self._mocked_and_used)

    def mocked_by(self, test: CheckedTest) -> set[str]:
        """Give the full dotted name of each thing that is mocked while this test runs."""
        path = PurePosixPath(test.path)
        function = self._outline(path).function_at(test.line)
        if function is None:
            return set()
        visible: dict[str, tuple[Definition, PurePosixPath]] = {}
        for file in [*(folder / "conftest.py" for folder in reversed(path.parents)), path]:
            for each in self._outline(file).definitions:
                if each.is_function and each.parent in (None, function.parent):
                    visible[each.node.name] = each, file
        mocked: set[str] = set()
        for decorator in function.parent.node.decorator_list if function.parent else ():
            mocked |= self._read(decorator, path)[0]
        waiting = [(function, path), *(each for each in visible.values() if _runs_unasked(each[0]))]
        for definition, file in waiting:  # it grows by the fixtures and helpers that are used
            found, used = self._read(definition.node, file)
            mocked |= found
            waiting += [visible[n] for n in used if n in visible and visible[n] not in waiting]
        return mocked

    def _parse(self, path: PurePosixPath) -> Outline:
        try:
            return shared_outline((self._root / path).read_bytes())
        except (OSError, SyntaxError, ValueError, RecursionError):
            return Outline("")

    def _mocked_and_used(self, code: ast.AST, path: PurePosixPath) -> tuple[set[str], set[str]]:
        nodes = list(ast.walk(code))
        used = {node.id for node in nodes if isinstance(node, ast.Name)}
        used |= {node.arg for node in nodes if isinstance(node, ast.arg)}
        origins = dict(self._origins(path))
        for node in nodes:  # after `cart = Cart()`, `cart.add` is `Cart.add`
            if isinstance(node, ast.Assign) and isinstance(node.value, ast.Call):
                made_by = _full_name(_class_made(node.value), origins)
                if made_by and isinstance(node.targets[0], ast.Name):
                    origins[node.targets[0].id] = made_by
        return {name for node in nodes for name in _mocked(node, origins) if name}, used


def _runs_unasked(function: Definition) -> bool:
    options = (k for d in function.node.decorator_list for k in getattr(d, "keywords", ()))
    return bool(_SET_UP.fullmatch(function.node.name)) or any(k.arg == "autouse" for k in options)


def _origins(tree: ast.Module, path: PurePosixPath) -> dict[str, str]:
    """Give the full dotted name of each name that a file imports."""
    origins = {}
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            for alias in node.names:
                top = alias.name.partition(".")[0]
                origins[alias.asname or top] = alias.name if alias.asname else top
        elif isinstance(node, ast.ImportFrom):
            package = path.parts[: -node.level] if node.level else ()
            module = [*package, *filter(None, [node.module])]
            for alias in node.names:
                origins[alias.asname or alias.name] = ".".join([*module, alias.name])
    return origins


def _class_made(call: ast.Call) -> ast.expr:
    """Give `Cart` for `Cart()`, `Mock(spec=Cart)` and `create_autospec(Cart)`."""
    if _makes_a_mock(call):
        specs = [each.value for each in call.keywords if each.arg in ("spec", "spec_set")]
        return [*specs, *call.args, call.func][0]
    return call.func


def _mocked(node: ast.AST, origins: Mapping[str, str]) -> Iterator[str]:
    """Find `a.b` in `patch("a.b")`, `setattr(a, "b", …)`, `a.b = Mock()` and `a.b.return_value`."""
    if isinstance(node, ast.Call) and node.args and _PATCHES.fullmatch(_dotted(node.func)):
        first, *others = node.args
        if isinstance(first, ast.Constant):
            yield str(first.value)
        elif others and isinstance(others[0], ast.Constant):
            holder = _full_name(first, origins)
            yield holder and f"{holder}.{others[0].value!s}"
    elif isinstance(node, ast.Attribute) and node.attr in ("return_value", "side_effect"):
        yield _full_name(node.value, origins)
    elif isinstance(node, ast.Assign) and _makes_a_mock(node.value):
        attributes = (each for each in node.targets if isinstance(each, ast.Attribute))
        yield from (_full_name(each, origins) for each in attributes)


def _makes_a_mock(node: ast.expr) -> bool:
    return isinstance(node, ast.Call) and bool(_MOCKS.fullmatch(_dotted(node.func)))


def _full_name(node: ast.AST, origins: Mapping[str, str]) -> str:
    """Give the dotted name from the top of its package, or nothing if its origin is unknown."""
    first, dot, rest = _dotted(node).partition(".")
    return origins[first] + dot + rest if first in origins else ""


def _dotted(node: ast.AST) -> str:
    if isinstance(node, ast.Attribute):
        return f"{_dotted(node.value)}.{node.attr}"
    return node.id if isinstance(node, ast.Name) else ""
