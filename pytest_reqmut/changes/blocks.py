"""Python files as blocks that bind and use names, to follow an edit to the code that it affects."""

import ast
import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from pytest_reqmut.core.git import FileChange
from pytest_reqmut.core.outline import Function, Outline

MODULE = "<module>"
"""The name that every block uses. A block that acts on the whole file binds it."""

# Names that pytest, unittest or Python use without any test mentioning them.
_IMPLICIT = re.compile(
    r"(async)?(set_?up|tear_?down)\w*|pytest\w+|collect_ignore\w*|__(?!version|all)\w+__|\*", re.I
)
_STEP = re.compile(r"(\w+\.)?(given|when|then|step)\(")


@dataclass(frozen=True, eq=False)
class Block:
    """A function, a class header, one imported name or another statement, with its comments."""

    path: str
    scope: tuple[str, ...] = (MODULE,)
    """MODULE, and the classes around it."""
    text: str = ""
    binds: frozenset[str] = frozenset([MODULE])
    lines: range = range(0)
    node: ast.AST | None = None

    @property
    def function(self) -> str:
        return self.node.name if isinstance(self.node, Function) else ""

    @property
    def is_class(self) -> bool:
        return isinstance(self.node, ast.ClassDef)

    @property
    def is_test(self) -> bool:
        return self.function.startswith("test")

    @cached_property
    def code(self) -> str:
        """Equal for blocks that differ only in layout, comments and docstrings."""
        if self.node is None:
            return self.text if self.binds else ""
        for node in ast.walk(self.node):
            if isinstance(node, Function | ast.ClassDef) and ast.get_docstring(node) is not None:
                del node.body[0]
        try:
            return ast.dump(self.node)
        except (RecursionError, ValueError):  # a very deep expression, or a very long number
            return self.text


def read_blocks(path: str, data: bytes) -> list[Block]:
    """A module that does not parse is one block."""
    lines = [line.decode(errors="replace").rstrip() for line in data.splitlines()]
    try:
        body = Outline(data).tree.body
    except (SyntaxError, ValueError, RecursionError):
        return [Block(path, text="\n".join(lines), lines=range(1, len(lines) + 1))]
    return list(_blocks(path, body, (MODULE,), lines, 0))


def edited_blocks(
    change: FileChange, key: Callable[[Block], Hashable]
) -> tuple[list[Block], list[Block]]:
    """The blocks that are gone and those that are new, by this key. All have the new path."""
    old, new = (
        {(block.scope, key(block)): block for block in read_blocks(change.path, data) if key(block)}
        for data in (change.old, change.new)
    )
    return [old[k] for k in old if k not in new], [new[k] for k in new if k not in old]


def words_in(text: str) -> set[str]:
    return set(re.findall(r"\w+", text))


class Uses:
    """Which blocks use which names."""

    def __init__(self, blocks: Iterable[Block]) -> None:
        self._users: defaultdict[str, list[Block]] = defaultdict(list)
        for block in blocks:
            for word in words_in(block.text).union(block.scope):
                self._users[word].append(block)

    def of(self, name: str) -> Sequence[Block]:
        return self._users.get(name, ())

    def reached(self, edited: Iterable[Block], sees: Callable[[Block, Block], bool]) -> set[Block]:
        """These blocks, and all that use them. `sees(user, used)` says whether a name carries."""
        found = set(edited)
        queue = list(found)
        while queue:
            used = queue.pop()
            users = {u for name in used.binds for u in self.of(name) if u not in found}
            users = {user for user in users if sees(user, used)}
            found |= users
            queue.extend(users)
        return found


def _blocks(
    path: str, body: Sequence[ast.stmt], scope: tuple[str, ...], lines: Sequence[str], done: int
) -> Iterator[Block]:
    for node in body:
        end = _last_line(node, lines)
        span = range(min(done + 1, node.lineno), end + 1)
        text = _text(lines[span.start - 1 : end])
        if isinstance(node, ast.ClassDef):
            last = max([node.lineno, *(base.end_lineno or 0 for base in node.bases)])
            members, node.body = node.body, []
            header = range(span.start, last + 1)
            yield Block(path, scope, _text(lines[done:last]), frozenset([node.name]), header, node)
            yield from _blocks(path, members, (*scope, node.name), lines, last)
        elif isinstance(node, ast.Import | ast.ImportFrom):
            # One block for each name, so that importing one more disturbs no other test.
            for alias in node.names:
                name = alias.asname or alias.name.partition(".")[0]
                text = f"from {getattr(node, 'module', '')} import {alias.name} as {name}"
                yield Block(path, scope, text, _bound({name}, scope))
            if comments := _text(line for line in lines[done:end] if line.lstrip()[:1] == "#"):
                yield Block(path, scope, comments, frozenset())
        elif isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
            yield Block(path, scope, text, frozenset(), span)  # a docstring
        else:
            yield Block(path, scope, text, _bound(_names(node), scope), span, node)
        done = end


def _last_line(node: ast.stmt, lines: Sequence[str]) -> int:
    """Indented comments below a function are still part of it."""
    end = node.end_lineno or node.lineno
    for index in range(end, len(lines)):
        code = lines[index].lstrip()
        if code.startswith("#") and len(lines[index]) - len(code) > node.col_offset:
            end = index + 1
        elif code:
            break
    return end


def _names(node: ast.stmt) -> set[str]:
    """What a statement defines; nothing where it may have any effect."""
    if isinstance(node, Function):
        calls = [call for call in node.decorator_list if isinstance(call, ast.Call)]
        given = {word.arg: ast.unparse(word.value) for call in calls for word in call.keywords}
        is_step = any(_STEP.match(ast.unparse(call)) for call in calls)  # of pytest-bdd
        if "autouse" in given or (is_step and not node.name.startswith("test")):
            return set()
        return {node.name, *words_in(given.get("name", ""))}
    if isinstance(node, ast.Assign | ast.AnnAssign):
        targets = node.targets if isinstance(node, ast.Assign) else [node.target]
        if all(isinstance(target, ast.Name) for target in targets):
            return {ast.unparse(target) for target in targets}
    return set()


def _bound(names: set[str], scope: tuple[str, ...]) -> frozenset[str]:
    implicit = not names or any(map(_IMPLICIT.fullmatch, names))
    return frozenset(scope[-1:] if implicit else names)


def _text(lines: Iterable[str]) -> str:
    return "\n".join(filter(None, lines))
