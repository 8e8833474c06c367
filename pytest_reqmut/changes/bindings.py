"""Where a version defines each name, which tells a rename or a move from a use of another name."""

from __future__ import annotations

import ast
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

from pytest_reqmut.core.outline import Function, Outline
from pytest_reqmut.core.syntax import bound_name, defines


class Bindings:
    """The names that the changed files define or assign, as they were or as they are."""

    def __init__(self) -> None:
        self.all: Counter[str] = Counter()
        """How often each name is bound."""
        self.in_file: defaultdict[str, Counter[str]] = defaultdict(Counter)
        """The same for each file, by its present path."""
        self._members: dict[tuple[str, str], set[str]] = {}
        """By file and dotted name: what a module or class defines, and a function's parameters."""
        self._homes: defaultdict[str, set[str]] = defaultdict(set)
        """The files that define a name at their top, by their paths in this version."""

    def add(self, path: str, present_path: str, outline: Outline) -> None:
        self.in_file[present_path] = Counter(bound_in(outline.tree))
        self.all.update(self.in_file[present_path])
        self._members[present_path, ""] = at_top = set(_defined_in(outline.tree.body))
        for name in at_top:
            self._homes[name].add(path)
        for definition in outline.definitions:
            self._members[present_path, definition.name] = set(_members_of(definition.node))

    def has_renamed(self, was: str, now: str, since: Bindings) -> bool:
        """Whether a definition of `was` has given way to one of `now`, overall or in one scope."""
        before, after = since.all, self.all
        if not (before[was] and after[now]):
            return False
        both_versions_have_both = after[was] > 0 and before[now] > 0
        if after[was] < before[was] and after[now] > before[now] and not both_versions_have_both:
            return True
        return any(
            was in old - new and now in new - old
            for scope, old in since._members.items()
            if was in old and (new := self._members.get(scope))
        )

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


def _members_of(node: ast.AST) -> Iterator[str]:
    """List a function's parameters, or what a class defines and what its methods assign."""
    if isinstance(node, Function):
        yield from (each.arg for each in ast.walk(node.args) if isinstance(each, ast.arg))
    elif isinstance(node, ast.ClassDef):
        yield from _defined_in(node.body)
        attributes = (each for each in ast.walk(node) if isinstance(each, ast.Attribute))
        yield from (each.attr for each in attributes if isinstance(each.ctx, ast.Store))


def _defined_in(body: Iterable[ast.stmt]) -> Iterator[str]:
    """List what a module or class defines. An import or a second name for a thing defines none."""
    for node in body:
        is_second_name = isinstance(node, ast.Assign) and isinstance(node.value, ast.Name)
        if not (is_second_name or isinstance(node, ast.Import | ast.ImportFrom)):
            yield from defines(node)
