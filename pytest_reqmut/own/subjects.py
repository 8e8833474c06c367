"""Which functions a test checks, and which it calls only to set the scene, read from its source."""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from pytest_reqmut.core.model import CheckedTest
from pytest_reqmut.core.outline import Definition, Outline, shared_outline
from pytest_reqmut.mutate.syntax import name_of
from pytest_reqmut.own.program import File, Site

_EXPECTING = ("assert", "raises", "warns")
"""How the names of calls start that are a test's assertions."""


@dataclass(frozen=True)
class TestSource:
    """What a test's source says about the code that it runs. Names have no dots."""

    __test__ = False

    calls: frozenset[str] = frozenset()
    """The names that it calls, and those that the fixtures in its reach call."""
    assertions: tuple[frozenset[str], ...] = ()
    """The names in each assertion, variables and all."""
    made_by: Mapping[str, frozenset[str]] | None = None
    """For each variable, the names in the last statement that sets it or calls a method of it."""

    def asserted(self, functions: Collection[str]) -> set[str]:
        """The first of these functions that each assertion leads back to."""
        found: set[str] = set()
        for names in self.assertions:
            seen: frozenset[str] = frozenset()
            while names and not any(name in functions for name in names):
                seen |= names
                made = ((self.made_by or {}).get(name, ()) for name in names)
                names = frozenset().union(*made) - seen
            found.update(name for name in names if name in functions)
        return found


def read_test_code(root: Path, tests: Iterable[CheckedTest]) -> dict[str, TestSource]:
    """By test ID. A test whose source cannot be read is left out."""
    outlines: dict[str, Outline | None] = {}
    fixtures: dict[str, set[str]] = defaultdict(set)

    def load(path: str) -> Outline | None:
        if path not in outlines:
            outlines[path] = None
            with suppress(OSError, SyntaxError, ValueError, RecursionError):
                outlines[path] = outline = shared_outline((root / path).read_bytes())
                for fixture in filter(_sets_up, outline.definitions):
                    fixtures[path].update(_called(fixture.node))
        return outlines[path]

    read: dict[tuple[str, int], TestSource] = {}
    found = {}
    for test in tests:
        place, outline = (test.path, test.line), load(test.path)
        if place not in read and outline and (function := outline.function_at(test.line)):
            above = [str(folder / "conftest.py") for folder in PurePosixPath(test.path).parents]
            set_up = {name for path in (test.path, *above) if load(path) for name in fixtures[path]}
            read[place] = parse_test(function.node, set_up)
        if place in read:
            found[test.id] = read[place]
    return found


def _sets_up(definition: Definition) -> bool:
    decorators = (name_of(getattr(d, "func", d)) for d in definition.node.decorator_list)
    return "setup" in definition.node.name.lower() or any("fixture" in d for d in decorators)


def parse_test(test: ast.AST, set_up: Iterable[str] = ()) -> TestSource:
    assertions = []
    made_by: dict[str, frozenset[str]] = {}
    statements = [node for node in ast.walk(test) if isinstance(node, ast.stmt)]
    for node in sorted(statements, key=lambda node: node.lineno):
        value = getattr(node, "value", None)
        heads = [item.context_expr for item in getattr(node, "items", ())]
        calls = (_last(head.func) for head in (value, *heads) if isinstance(head, ast.Call))
        if isinstance(node, ast.Assert):
            assertions.append(_names(node.test))
        elif any(name.startswith(_EXPECTING) for name in calls):
            assertions.append(_names(node))
        elif isinstance(node, ast.Assign | ast.AnnAssign) and value:
            targets = node.targets if isinstance(node, ast.Assign) else [node.target]
            made_by |= dict.fromkeys((n for t in targets for n in _names(t)), _names(value))
        elif isinstance(node, ast.Expr) and value:
            call = value.value if isinstance(value, ast.Await) else value
            receiver = name_of(getattr(call, "func", call)).rpartition(".")[0]
            made_by[receiver] = _names(value)
    return TestSource(frozenset((*_called(test), *set_up)), tuple(assertions), made_by)


def _last(node: ast.AST) -> str:
    return name_of(node).rpartition(".")[2]


def _names(node: ast.AST) -> frozenset[str]:
    return frozenset(_last(n) for n in ast.walk(node) if isinstance(n, ast.Name | ast.Attribute))


def _called(node: ast.AST) -> Iterator[str]:
    return (_last(inner.func) for inner in ast.walk(node) if isinstance(inner, ast.Call))


class CallGraph:
    """Which functions name which, and which of them each test ran."""

    def __init__(self, files: Sequence[File]) -> None:
        self.callees: dict[Site, set[Site]] = defaultdict(set)
        self.ran: dict[str, list[Site]] = defaultdict(list)
        for file in files:
            entered: dict[Site, int] = defaultdict(int)
            for site in file.sites:
                if site.function:
                    entered[site.function] |= site.tests if site.is_step else 0
                    for source in (site, *site.sources):
                        self.callees[site.function].update(_functions(source))
            for function, tests in entered.items():
                for test in file.names(tests):
                    self.ran[test].append(function)

    def subjects(self, test: str, source: TestSource, topic: Collection[str]) -> set[Site]:
        """The functions that a test is about. `topic` holds names that its own name speaks of.

        They are those that it asserts on, and those that it enters by a way that its source does
        not show, as through a web client or a child process.
        """
        ran = self.ran[test]
        named = {called_as(function) for function in ran}
        asserted = source.asserted(named) | (source.calls & named).intersection(topic)
        inner = {callee for f in ran for callee in self.callees[f] if callee is not f}
        entries = [function for function in ran if function not in inner]
        found = {f for f in ran if called_as(f) in asserted}
        found.update(f for f in entries if called_as(f) not in source.calls)
        return found or set(entries or ran)

    def reach(self, test: str, subjects: set[Site]) -> set[Site]:
        """The functions that the test ran, and that these lead to."""
        ran, found, pending = set(self.ran[test]), set(subjects), list(subjects)
        while pending:
            new = (self.callees[pending.pop()] & ran) - found
            found |= new
            pending += new
        return found


def called_as(function: Site) -> str:
    """A method such as `__init__` goes by the name of its class."""
    *outer, name = function.unit.name.split(".")
    return outer[-1] if outer and name.startswith("__") and name.endswith("__") else name


def _functions(site: Site) -> list[Site]:
    """Those that may run when this function or class is named."""
    if site.unit.kind == "class":
        return [s for s in site.children if s.unit.kind == "def" and s.unit.name.endswith("__")]
    return [site] if site.unit.kind == "def" else []
