"""Where a version defines each name, which tells a rename or a move from a use of another name."""

from __future__ import annotations

import ast
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

from pytest_reqmut.core.outline import Function
from pytest_reqmut.core.syntax import bound_name, defines


class Bindings:
    """The names that the changed files define or assign, as they were or as they are."""

    def __init__(self) -> None:
        self.all: Counter[str] = Counter()
        """How often each name is bound."""
        self._members: Counter[str] = Counter()
        """The same for what modules, classes and objects hold, and so without local variables."""
        self._homes: defaultdict[str, set[str]] = defaultdict(set)
        """The files that define a name at their top."""

    def add(self, path: str, tree: ast.Module) -> None:
        self.all.update(bound_in(tree))
        self._members.update(_defined_in(tree.body))
        for node in ast.walk(tree):
            if isinstance(node, ast.ClassDef):
                self._members.update(_defined_in(node.body))
            elif isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store):
                self._members[node.attr] += 1
        for name in _defined_in(tree.body):
            self._homes[name].add(path)

    def has_renamed(self, was: str, now: str, since: Bindings) -> bool:
        """Whether a definition of `was` is gone, and one of `now` has come."""
        for before, after in ((since.all, self.all), (since._members, self._members)):
            definition_changed_its_name = after[was] < before[was] and after[now] > before[now]
            both_versions_have_both = after[was] > 0 and before[now] > 0
            if definition_changed_its_name and not both_versions_have_both:
                return True
        return False

    def has_moved(self, was: str, now: str, since: Bindings) -> bool:
        """Whether the definition of `was` has left a file, and that of `now` has come to one."""
        has_left = since._homes[was] - self._homes[was]
        return bool(has_left and self._homes[now] - since._homes[now])


def bound_in(tree: ast.AST) -> Iterator[str]:
    """List each name that this code defines or assigns, as often as it does."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            yield node.id
        elif isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store):
            yield node.attr
        elif isinstance(node, ast.arg):
            yield node.arg
        elif isinstance(node, ast.alias) and node.asname:
            yield node.asname
        elif isinstance(node, Function | ast.ClassDef | ast.ExceptHandler) and node.name:
            yield node.name


def full_names_of_imports(nodes: Iterable[ast.AST]) -> dict[str, str]:
    """Tell what each imported name stands for, such as `os.path.join` for `join`."""
    found = {}
    for node in nodes:
        if isinstance(node, ast.Import):
            found.update({bound_name(a): a.name if a.asname else bound_name(a) for a in node.names})
        elif isinstance(node, ast.ImportFrom):
            start = "." * node.level + (f"{node.module}." if node.module else "")
            found.update({bound_name(alias): start + alias.name for alias in node.names})
    return found


def _defined_in(body: Iterable[ast.stmt]) -> Iterator[str]:
    """List what a module or class defines. An import or a second name for a thing defines none."""
    for node in body:
        is_second_name = isinstance(node, ast.Assign) and isinstance(node.value, ast.Name)
        if not (is_second_name or isinstance(node, ast.Import | ast.ImportFrom)):
            yield from defines(node)
