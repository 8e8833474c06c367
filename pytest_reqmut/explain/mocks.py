"""Finds requirements whose tests replace their code with a mock, and never run it."""

from __future__ import annotations

import ast
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path, PurePosixPath

from pytest_reqmut.core.model import CheckedTest, Footprints, Note, Result
from pytest_reqmut.core.outline import Definition, Outline
from pytest_reqmut.explain.changes import ParsedFile

_PATCHES = re.compile(r"(.*\.)?(patch(\.object)?|setattr)")
_MOCKS = re.compile(r"(.*\.)?((Magic|Async|NonCallable)?Mock|create_autospec)")
_SET_UP = re.compile(r"set_?up(_?(class|method|function))?", re.IGNORECASE)


def mock_notes(
    result: Result, footprints: Footprints, root: Path, parsed: Callable[[str], ParsedFile | None]
) -> tuple[Note, ...]:
    tests = {test.id: test for test in result.tests if test.id in footprints.by_test}
    reader = _TestReader(root)
    items = []
    for requirement in result.requirements:
        mockers: dict[str, str] = {}
        own = [test for test in requirement.tests if test in tests]
        for test in own:
            mockers = dict.fromkeys(reader.mocked_by(tests[test]), test) | mockers
        if not mockers:
            continue
        run: dict[str, set[int]] = defaultdict(set)
        for test in own:
            for path, arcs in footprints.by_test[test].items():
                run[path].update(line for _, line in arcs)
        owned = {
            path: lines
            for path, owners in result.owners.items()
            if (lines := {line for line, ids in owners.items() if requirement.id in ids})
        }
        # With no code of its own, any code that its tests mock may be what it is about.
        for path in owned or result.sources:
            names = [name for name in mockers if name in result.sources[path].text]
            file = parsed(path) if names else None
            for each in file.outline.definitions if file else ():
                name = next(
                    (d.node.name for d in (each, each.parent) if d and d.node.name in names), ""
                )
                body = range(each.node.body[0].lineno, each.last + 1)
                is_own = not owned[path].isdisjoint(body) if owned else name == each.node.name
                if name and each.is_function and is_own and run[path].isdisjoint(body):
                    test = mockers[name].partition("::")[2]
                    items.append(f"{requirement.id}: {path}::{each.name} ({test} mocks `{name}`)")
    text = "The requirement's tests replace this code with a mock, and none of them runs it"
    return (Note("mocked", text, tuple(items)),) if items else ()


class _TestReader:
    """A reader of test files, for the names that a test, its fixtures and its helpers mock."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self._outline = cache(self._parse)
        self._read = cache(_mocked_and_used)

    def _parse(self, path: PurePosixPath) -> Outline:
        try:
            return Outline((self.root / path).read_bytes())
        except (OSError, SyntaxError, ValueError, RecursionError):
            return Outline("")

    def mocked_by(self, test: CheckedTest) -> set[str]:
        path = PurePosixPath(test.path)
        function = self._outline(path).function_at(test.line)
        if function is None:
            return set()
        files = [*(folder / "conftest.py" for folder in reversed(path.parents)), path]
        visible = {
            each.node.name: each
            for file in files
            for each in self._outline(file).definitions
            if each.is_function and each.parent in (None, function.parent)
        }
        waiting = [function, *filter(_runs_unasked, visible.values())]
        mocked = {name for d in _class_decorators(function) for name in self._read(d)[0]}
        for each in waiting:
            found, used = self._read(each.node)
            mocked |= found
            waiting += [visible[n] for n in used if n in visible and visible[n] not in waiting]
        return mocked


def _class_decorators(function: Definition) -> list[ast.expr]:
    return function.parent.node.decorator_list if function.parent else []


def _runs_unasked(function: Definition) -> bool:
    options = (k for d in function.node.decorator_list for k in getattr(d, "keywords", ()))
    return bool(_SET_UP.fullmatch(function.node.name)) or any(k.arg == "autouse" for k in options)


def _mocked_and_used(code: ast.AST) -> tuple[set[str], set[str]]:
    nodes = list(ast.walk(code))
    used = {
        n.id if isinstance(n, ast.Name) else n.arg
        for n in nodes
        if isinstance(n, ast.Name | ast.arg)
    }
    return {name for node in nodes for name in _mocked(node)}, used


def _mocked(node: ast.AST) -> Iterator[str]:
    """The last name in `patch("a.b")`, `setattr(a, "b", …)`, `a.b = Mock()`, `a.b.return_value`."""
    if isinstance(node, ast.Call) and _PATCHES.fullmatch(_dotted(node.func)):
        texts = [each.value for each in node.args[:2] if isinstance(each, ast.Constant)]
        yield from (str(text).rpartition(".")[2] for text in texts[:1])
    elif isinstance(node, ast.Attribute) and node.attr in ("return_value", "side_effect"):
        yield from [node.value.attr] if isinstance(node.value, ast.Attribute) else []
    elif isinstance(node, ast.Assign) and _MOCKS.fullmatch(
        _dotted(getattr(node.value, "func", node))
    ):
        yield from (target.attr for target in node.targets if isinstance(target, ast.Attribute))


def _dotted(node: ast.AST) -> str:
    if isinstance(node, ast.Attribute):
        return f"{_dotted(node.value)}.{node.attr}"
    return node.id if isinstance(node, ast.Name) else ""
