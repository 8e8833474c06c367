"""Excerpts of the project for a task: the code asked for, and what it takes to understand it."""

from __future__ import annotations

import ast
import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import PurePosixPath

from pytest_reqmut.agents.answers import json_text
from pytest_reqmut.agents.tasks.source_files import SourceFiles
from pytest_reqmut.core.outline import Function, last_line
from pytest_reqmut.core.syntax import bound_name, defines, is_fixture, uses
from pytest_reqmut.report.text import clip

_LONG = 40
"""Lines. What is only referred to, and is longer, is cut to its start."""
_FARTHEST = 2
"""References from the code asked for. A function that far away shows only its signature."""
_PER_LINE = 8
"""The characters that JSON adds to each line."""
_LONGEST_LINE = 1000
TEMPLATES = (".html", ".jinja", ".jinja2", ".j2", ".sql")
_TEMPLATE = re.compile(r"""["']([\w/.-]+\.(?:html|jinja2?|j2|sql))["']""")
_SET_UP = {"__init__", "setUp", "setUpClass", "setUpTestData", "setup_method", "setup_class"}


class Material:
    """A growing set of lines of the project's files, within a room of so many characters.

    Each `add` method shows all that it is asked for or nothing, and says whether that fitted.
    """

    def __init__(self, files: SourceFiles, room: int, *, hides_assertions: bool = False) -> None:
        self.files = files
        self.left = room
        self._hides_assertions = hides_assertions
        self._shown: defaultdict[str, set[int]] = defaultdict(set)
        self._followed: set[object] = set()

    def take(self, value: object) -> None:
        """Use up the room for a value that the task holds beside its files."""
        text = json_text(value)
        self.left -= len(text) + 2 * text.count("\n") + _PER_LINE

    @contextmanager
    def at_most(self, share: float) -> Iterator[None]:
        """Let a part of the task use only this share of the room that is left."""
        held_back = max(0, int(self.left * (1 - share)))
        self.left -= held_back
        try:
            yield
        finally:
            self.left += held_back

    def if_it_fits(self, add: Callable[[], object]) -> bool:
        """Call a function that shows lines. Undo that if they do not fit, or if it gives False."""
        shown = defaultdict(set, {path: set(lines) for path, lines in self._shown.items()})
        before = self.left, shown, set(self._followed)
        if add() is False or self.left < 0:
            self.left, self._shown, self._followed = before
            return False
        return True

    def add(self, path: str, line: int) -> bool:
        """Show the function or top-level statement at this line, and what it refers to."""

        def show() -> None:
            members: Sequence[ast.stmt] = ()
            for node in self.files[path].around(line):
                if isinstance(node, ast.ClassDef):
                    self._show_class(path, node, 0, set())
                    members = node.body
                else:
                    self._show(path, node, 0, members)

        return self.if_it_fits(show)

    def add_alone(self, path: str, line: int) -> bool:
        """Show the same without what it refers to, so that more code fits."""

        def show() -> None:
            nodes = self.files[path].around(line)
            for node in nodes:
                self._statement(path, node, node.lineno if isinstance(node, ast.ClassDef) else None)
            if nodes and isinstance(nodes[-1], ast.ClassDef):  # a class is shown by its fields
                for member in nodes[-1].body:
                    if not isinstance(member, Function):
                        self._statement(path, member)

        return self.if_it_fits(show)

    def add_whole(self, path: str, line: int) -> bool:
        """Show the innermost class, function or statement at this line, whole."""
        nodes = self.files[path].around(line)
        if not nodes:
            return True
        first, last = self.files[path].first(nodes[-1]), last_line(nodes[-1])
        is_shown = self.add_alone(path, line)
        return is_shown and self.if_it_fits(lambda: self._lines(path, first, last, whole=True))

    def add_part(self, path: str, line: int) -> bool:
        """Show only the lines around this one, for a function that is too long to fit."""
        last = min(line + _LONG // 4, len(self.files[path].lines))
        return self.if_it_fits(lambda: self._lines(path, max(line - _LONG // 4, 1), last))

    def add_caller(self, name: str, paths: Sequence[str]) -> bool:
        """Show the first function in these files that mentions this one."""
        for path in paths:
            file = self.files[path]
            if not any(name in line for line in file.lines):
                continue
            for top in file.body:
                for node in top.body if isinstance(top, ast.ClassDef) else [top]:
                    if isinstance(node, Function) and node.name != name and name in uses(node):
                        return self.add(path, node.lineno)
        return False

    def add_fixtures(self, folder: str, used: Collection[str] = ()) -> None:
        """Show what a test in this folder could use: the `used` fixtures, and then the others."""
        fixtures = [(path, node) for path, nodes in self._fixtures(folder) for node in nodes]
        with self.at_most(0.7):
            for path, node in fixtures:
                if not set(defines(node)).isdisjoint(used):
                    self.if_it_fits(partial(self._show, path, node, 0))
        for far in (_FARTHEST, 1):  # signatures first
            for path, node in fixtures:
                self.if_it_fits(partial(self._show, path, node, far))

    def add_set_up(self, path: str) -> None:
        """Show a test file's imports, fixtures and set-up methods, and none of its tests."""
        for node in self.files[path].body:
            if isinstance(node, ast.Import | ast.ImportFrom):
                self.if_it_fits(partial(self._statement, path, node))
            elif is_fixture(node):
                self.if_it_fits(partial(self._show, path, node, 1))
            elif isinstance(node, ast.ClassDef) and any(map(_sets_up, node.body)):
                self.if_it_fits(partial(self._show_class, path, node, 1, set()))

    def add_templates(self) -> None:
        """Show the page templates and SQL files that the excerpts name, and those they include."""
        text = "\n".join(line for lines in self.excerpts().values() for line in lines)
        waiting = _TEMPLATE.findall(text)
        for name in waiting:
            for path in [path for path in self.files.paths if f"/{path}".endswith(f"/{name}")]:
                self.add_file(path)
                included = _TEMPLATE.findall("".join(self.files[path].lines))
                waiting += [new for new in included if new not in waiting]

    def add_file(self, path: str) -> bool:
        return self.if_it_fits(lambda: self._lines(path, 1, len(self.files[path].lines)))

    def _fixtures(self, folder: str) -> Iterator[tuple[str, list[ast.stmt]]]:
        for above in PurePosixPath(folder, "conftest.py").parents:
            conftest = str(above / "conftest.py")
            yield conftest, list(filter(is_fixture, self.files[conftest].body))

    def excerpts(self) -> dict[str, list[str]]:
        """The lines by path. A comment marks each gap, with the number of the line after it."""
        return {
            path: list(self._excerpt(path)) for path in sorted(self._shown) if self._shown[path]
        }

    def _excerpt(self, path: str) -> Iterator[str]:
        lines, last = self.files[path].lines, 0
        is_blind = self._hides_assertions and self.files.is_test_code(path)
        hidden = self.files[path].assertions if is_blind else set()
        for number in sorted(self._shown[path]):
            gap = lines[last : number - 1]
            if "".join(gap).strip():
                yield f"# ... line {number}:"
            else:
                yield from ("" for _ in gap)
            line = lines[number - 1].rstrip("\r\n")
            if number not in hidden:
                yield clip(line, _LONGEST_LINE)
            elif number - 1 not in hidden:
                yield f"{line[: len(line) - len(line.lstrip())]}# ... an assertion"
            last = number
        if "".join(lines[last:]).strip():
            yield "# ..."

    def _lines(self, path: str, first: int, last: int, *, whole: bool = False) -> None:
        new = set(range(first, last + 1)) - self._shown[path]
        if not whole:
            new -= self.files[path].prose
        lines = self.files[path].lines
        if new:
            self.left -= 3 * _PER_LINE  # the mark of a gap
        self.left -= sum(min(len(lines[n - 1]), _LONGEST_LINE) + _PER_LINE for n in new)
        self._shown[path] |= new

    def _statement(self, path: str, node: ast.stmt, last: int | None = None) -> None:
        self._lines(path, self.files[path].first(node), last or last_line(node))

    def _head(self, path: str, node: ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef) -> None:
        self._statement(path, node, max(node.lineno, node.body[0].lineno - 1))

    def _is_new(self, *step: object) -> bool:
        is_new = step not in self._followed
        self._followed.add(step)
        return is_new

    def _show(self, path: str, node: ast.stmt, far: int, members: Sequence[ast.stmt] = ()) -> None:
        """Show a statement, or only its start if it is long or far from the requirement's code.

        `far` counts the references that led here. `members` are those of the class around.
        """
        if not self._is_new(node, far):
            return
        prose = self.files[path].prose
        lines = [n for n in range(node.lineno, last_line(node) + 1) if n not in prose]
        is_long = far > 0 and len(lines) > _LONG + 1
        if isinstance(node, Function) and (is_long or far >= _FARTHEST):
            self._head(path, node)
            return
        self._statement(path, node, lines[_LONG] if is_long else None)
        if far < _FARTHEST:
            names = uses(node)
            if isinstance(node, Function):
                names.add("pytestmark")
            self._follow(path, members, names, far)
            self._follow(path, self.files[path].body, names, far)
            if isinstance(node, Function) and (node.name.startswith("test") or is_fixture(node)):
                for conftest, fixtures in self._fixtures(posixpath.dirname(path)):
                    self._follow(conftest, fixtures, names, far)

    def _show_class(self, path: str, node: ast.ClassDef, far: int, names: set[str]) -> None:
        """Show its head, its fields, its set-up, and the methods that are named."""
        self._head(path, node)
        for member in node.body:
            if not isinstance(member, Function) or member.name in names or _sets_up(member):
                self._show(path, member, max(far, 1))
        if far == 0:
            heads = {name for each in (*node.bases, *node.decorator_list) for name in uses(each)}
            self._follow(path, self.files[path].body, heads, far)

    def _follow(self, path: str, body: Sequence[ast.stmt], names: set[str], far: int) -> None:
        """Show the statements of `body` that define these names."""
        for node in body:
            if names.isdisjoint(defines(node)) and not is_fixture(node, "autouse"):
                continue
            if isinstance(node, ast.Import | ast.ImportFrom):
                self._statement(path, node)
                self._follow_import(path, node, names, far)
            elif isinstance(node, ast.ClassDef):
                self._show_class(path, node, far + 1, names)
            else:
                self._show(path, node, far if is_fixture(node) else far + 1, body)

    def _follow_import(
        self, path: str, node: ast.Import | ast.ImportFrom, names: set[str], far: int
    ) -> None:
        if not self._is_new(node, far, frozenset(names)):
            return
        package: list[str] = []
        if isinstance(node, ast.ImportFrom):
            if node.level:
                package += PurePosixPath(path).parts[: -node.level]
            if node.module:
                package += node.module.split(".")
        for alias in node.names:
            if bound_name(alias) not in names:
                continue
            if module := self.files.module([*package, *alias.name.split(".")]):
                body = self.files[module].body
            else:
                module = self.files.module(package)
                body = [each for each in self.files[module].body if alias.name in defines(each)]
            if not module:
                continue
            # What test code imports from the application would crowd out the code under review.
            if self.files.is_test_code(module) or not self.files.is_test_code(path):
                self._follow(module, body, {alias.name, *names}, far)


def _sets_up(member: ast.stmt) -> bool:
    return is_fixture(member) or not _SET_UP.isdisjoint(defines(member))
