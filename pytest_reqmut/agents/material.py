"""Excerpts of the project for a task: the code asked for, and what it takes to understand it."""

from __future__ import annotations

import ast
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path, PurePosixPath

from pytest_reqmut.core.files import project_files
from pytest_reqmut.core.outline import Function, Outline
from pytest_reqmut.core.sources import read_source, split_lines

BUDGET = 45_000
"""Characters of material past which a task takes no more."""

_LONG = 40
"""Lines. What is only referred to, and is longer, is cut to its start."""
_FARTHEST = 2
"""References from the code asked for. A function that far away shows only its signature."""
_SHORT_FILE = 4000
"""Characters."""
_TEMPLATE = re.compile(r"""["']([\w/.-]+\.(?:html|jinja2?|j2|sql))["']""")


@dataclass(frozen=True)
class _File:
    lines: Sequence[str]
    body: Sequence[ast.stmt]

    def first(self, node: ast.stmt) -> int:
        """A statement's first line, with its decorators and the comments above it."""
        line = min(each.lineno for each in (node, *getattr(node, "decorator_list", ())))
        while line > 1 and self.lines[line - 2].lstrip().startswith("#"):
            line -= 1
        return line


class Material:
    """A growing set of lines of the project's Python files."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._files: dict[str, _File] = {}
        self._shown: defaultdict[str, set[int]] = defaultdict(set)
        self._followed: set[tuple[ast.stmt, int]] = set()

    @cached_property
    def _paths(self) -> list[str]:
        return list(project_files(self._root))

    @property
    def size(self) -> int:
        """In characters."""
        return sum(len(self._files[p].lines[n - 1]) for p, ns in self._shown.items() for n in ns)

    def add(self, path: str, line: int) -> None:
        """Show the function or top-level statement at this line, and what it refers to."""
        file, body = self._file(path), self._file(path).body
        members: Sequence[ast.stmt] = ()
        while node := next((n for n in body if file.first(n) <= line <= _last(n)), None):
            if not isinstance(node, ast.ClassDef):
                return self._show(path, node, 0, members)
            self._show_class(path, node, 0, set())
            members = body = node.body
        return None

    def add_alone(self, path: str, line: int) -> None:
        """Show the same without what it refers to, so that more code fits."""
        file, body = self._file(path), self._file(path).body
        while node := next((n for n in body if file.first(n) <= line <= _last(n)), None):
            if not isinstance(node, ast.ClassDef):
                return self._lines(path, node, _last(node))
            self._lines(path, node, node.lineno)
            body = node.body
        return None

    def add_caller(self, name: str, paths: Sequence[str]) -> None:
        """Show the first function in these files that mentions this one."""
        for path in paths:
            file = self._file(path)
            for top in file.body if any(name in line for line in file.lines) else ():
                for node in top.body if isinstance(top, ast.ClassDef) else [top]:
                    if isinstance(node, Function) and node.name != name and name in _uses(node):
                        return self.add(path, node.lineno)
        return None

    def add_fixtures(self, test_path: str) -> None:
        """Show what else a test there could use. Of a long conftest.py, only the signatures."""
        for conftest, fixtures in self._fixtures(test_path):
            is_long = sum(map(len, self._file(conftest).lines)) > _SHORT_FILE
            for fixture in fixtures:
                self._show(conftest, fixture, _FARTHEST if is_long else 1)

    def _fixtures(self, test_path: str) -> Iterator[tuple[str, list[ast.stmt]]]:
        for folder in PurePosixPath(test_path).parents:
            conftest = str(folder / "conftest.py")
            yield conftest, list(filter(_is_fixture, self._file(conftest).body))

    def excerpts(self) -> dict[str, str]:
        """By path. A comment marks each gap, with the number of the line that follows it."""
        return {path: "".join(self._excerpt(path)) for path in sorted(self._shown)}

    def templates(self) -> dict[str, str]:
        """The start of each page template or SQL file that the excerpts name."""
        names = dict.fromkeys(_TEMPLATE.findall("".join(self.excerpts().values())))
        paths = (p for name in names for p in self._paths if f"/{p}".endswith(f"/{name}"))
        plain = (path for path in paths if not (self._root / path).is_symlink())
        texts = {p: (self._root / p).read_text("utf-8-sig", "replace") for p in islice(plain, 5)}
        return {
            p: t if len(t) <= _SHORT_FILE else f"{t[:_SHORT_FILE]}\n# ..." for p, t in texts.items()
        }

    def _excerpt(self, path: str) -> Iterator[str]:
        lines, last = self._files[path].lines, 0
        for number in sorted(self._shown[path]):
            if gap := lines[last : number - 1]:
                yield f"# ... line {number}:\n" if "".join(gap).strip() else "\n" * len(gap)
            yield lines[number - 1].rstrip("\r\n") + "\n"
            last = number
        if "".join(lines[last:]).strip():
            yield "# ...\n"

    def _file(self, path: str) -> _File:
        if path not in self._files:
            try:
                text = read_source(self._root / path).text
                self._files[path] = _File(split_lines(text), Outline(text).tree.body)
            except (OSError, SyntaxError, ValueError, RecursionError):
                self._files[path] = _File((), ())
        return self._files[path]

    def _lines(self, path: str, node: ast.stmt, last: int) -> None:
        self._shown[path].update(range(self._files[path].first(node), last + 1))

    def _show(self, path: str, node: ast.stmt, far: int, members: Sequence[ast.stmt] = ()) -> None:
        """`far` counts the references that led here. `members` are those of the class around."""
        if (node, far) in self._followed:
            return
        self._followed.add((node, far))
        long = far > 0 and _last(node) - node.lineno > _LONG
        if isinstance(node, Function) and (long or far >= _FARTHEST):
            return self._lines(path, node, max(node.lineno, node.body[0].lineno - 1))
        self._lines(path, node, node.lineno + _LONG if long else _last(node))
        if far < _FARTHEST:
            names = _uses(node)
            self._follow(path, members, names, far)
            self._follow(path, self._file(path).body, names, far)
            if isinstance(node, Function) and (node.name.startswith("test") or _is_fixture(node)):
                for conftest, fixtures in self._fixtures(path):
                    self._follow(conftest, fixtures, names, far)
        return None

    def _show_class(self, path: str, node: ast.ClassDef, far: int, names: set[str]) -> None:
        """Its head, its fields, its set-up, and the methods that are named."""
        self._lines(path, node, max(node.lineno, node.body[0].lineno - 1))
        for member in node.body:
            wanted = not isinstance(member, Function) or member.name in names
            if wanted or _defines(member) & {"__init__", "setUp", "setup_method"}:
                self._show(path, member, max(far, 1))
        if far == 0:
            heads = {name for each in (*node.bases, *node.decorator_list) for name in _uses(each)}
            self._follow(path, self._file(path).body, heads, far)

    def _follow(self, path: str, body: Sequence[ast.stmt], names: set[str], far: int) -> None:
        """Show the statements of `body` that define these names."""
        for node in body:
            if not (_defines(node) & names or _is_fixture(node, "autouse")):
                continue
            if isinstance(node, ast.Import | ast.ImportFrom):
                self._lines(path, node, _last(node))
                self._follow_import(path, node, names, far)
            elif isinstance(node, ast.ClassDef):
                self._show_class(path, node, far + 1, names)
            else:
                self._show(path, node, far + (not _is_fixture(node)), body)

    def _follow_import(
        self, path: str, node: ast.Import | ast.ImportFrom, names: set[str], far: int
    ) -> None:
        if (node, hash((far, frozenset(names)))) in self._followed:
            return
        self._followed.add((node, hash((far, frozenset(names)))))
        package = []
        if isinstance(node, ast.ImportFrom):
            above = PurePosixPath(path).parts[: -node.level] if node.level else ()
            package = [*above, *filter(None, (node.module or "").split("."))]
        for alias in node.names:
            if _bound(alias) in names:
                if module := self._module([*package, *alias.name.split(".")]):
                    self._follow(module, self._file(module).body, names, far)
                elif module := self._module(package):
                    body = [n for n in self._file(module).body if alias.name in _defines(n)]
                    self._follow(module, body, {alias.name, *names}, far)

    def _module(self, parts: Sequence[str]) -> str:
        stem = "/".join(parts)
        ends = (f"/{stem}.py", f"/{stem}/__init__.py")
        found = [path for path in self._paths if f"/{path}".endswith(ends)]
        # Deeper than under src/, a name such as `logging` is another module's.
        return min((p for p in found if p.count("/") <= len(parts) + 1), key=len, default="")


def _last(node: ast.stmt) -> int:
    return node.end_lineno or node.lineno


def _bound(alias: ast.alias) -> str:
    return alias.asname or alias.name.partition(".")[0]


def _defines(node: ast.stmt) -> set[str]:
    if isinstance(node, Function | ast.ClassDef):
        return {node.name}
    if isinstance(node, ast.Import | ast.ImportFrom):
        return set(map(_bound, node.names))
    if isinstance(node, ast.Assign | ast.AnnAssign):
        targets = node.targets if isinstance(node, ast.Assign) else [node.target]
        return {name for target in targets for name in _uses(target)}
    return set()


def _uses(node: ast.AST) -> set[str]:
    """Names, attributes and parameters, which may be fixtures; and a test module's own marks."""
    fields = {ast.Name: "id", ast.Attribute: "attr", ast.arg: "arg"}
    found = {getattr(n, fields[type(n)]) for n in ast.walk(node) if type(n) in fields}
    return found | {"pytestmark"} if isinstance(node, Function) else found


def _is_fixture(node: ast.stmt, word: str = "fixture") -> bool:
    return isinstance(node, Function) and any(word in ast.unparse(d) for d in node.decorator_list)
