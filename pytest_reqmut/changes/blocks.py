"""Python files as blocks that bind and use names, to follow an edit to the code that it affects."""

import ast
import copy
import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Literal

from pytest_reqmut.core.git import FileChange
from pytest_reqmut.core.outline import Function, shared_outline

MODULE = "<module>"
"""The name that every block uses. A block that acts on the whole file binds it."""

Kind = Literal["function", "class", "import", "statement", "docstring", "comment", "file"]

# Names that pytest, unittest or Python use without any test mentioning them.
_IMPLICIT = re.compile(
    r"(async)?(set_?up|tear_?down)\w*|pytest\w+|collect_ignore\w*|__(?!version|all)\w+__|\*", re.I
)
_BDD_STEP = re.compile(r"(\w+\.)?(given|when|then|step)\(")


@dataclass(frozen=True, eq=False)
class Block:
    """A function, a class header, one imported name or another statement, with its comments.

    `Block(path)` stands for the whole file.
    """

    path: str
    kind: Kind = "file"
    scope: tuple[str, ...] = (MODULE,)
    """MODULE, and the classes around it."""
    text: str = ""
    binds: frozenset[str] = frozenset([MODULE])
    """The names by which other code uses it."""
    lines: range = range(0)
    node: ast.AST | None = None
    """Its syntax, without docstrings. Only a function, class header or statement has one."""
    docstrings: tuple[str, ...] = ()
    """Those of the functions and classes in `node`."""

    @property
    def function(self) -> str:
        """The function's name, if the block is one."""
        return self.node.name if isinstance(self.node, Function) else ""

    @property
    def is_test(self) -> bool:
        return self.function.startswith("test") and "fixture" not in self.decorators

    @cached_property
    def decorators(self) -> list[str]:
        """The last part of each decorator's name, as `fixture` for `@pytest.fixture()`."""
        nodes = (getattr(each, "func", each) for each in getattr(self.node, "decorator_list", ()))
        return [getattr(node, "attr", None) or getattr(node, "id", "") for node in nodes]

    @cached_property
    def code(self) -> str:
        """A text that is equal for blocks that differ only in layout, comments and docstrings."""
        if self.kind in ("docstring", "comment"):
            return ""
        if self.node is None:
            return self.text
        try:
            return ast.dump(self.node)
        except (RecursionError, ValueError):  # a very deep expression, or a very long number
            return self.text


@lru_cache(maxsize=1000)  # most files are the same in both versions, and have several readers
def read_blocks(path: str, data: bytes) -> tuple[Block, ...]:
    """Divide a file into blocks. One that does not parse is a single block of the kind `file`."""
    lines = [line.decode(errors="replace").rstrip() for line in data.splitlines()]
    try:
        body = shared_outline(data).tree.body
    except (SyntaxError, ValueError, RecursionError):
        return (Block(path, text="\n".join(lines), lines=range(1, len(lines) + 1)),)
    return tuple(_blocks(path, body, (MODULE,), lines, 0))


def read_ahead(root: Path, path: str) -> None:
    """Divide a file into blocks now, for those who will ask later."""
    with suppress(OSError):
        for block in read_blocks(path, (root / path).read_bytes()):
            _ = block.code


def edited_blocks(
    change: FileChange, key: Callable[[Block], Hashable]
) -> tuple[list[Block], list[Block]]:
    """Find the blocks that are gone and those that are new, by this key. All have the new path."""

    def by_key(data: bytes) -> dict[Hashable, Block]:
        blocks = read_blocks(change.path, data)
        return {(block.scope, key(block)): block for block in blocks if key(block)}

    old, new = by_key(change.old), by_key(change.new)
    gone = [block for sign, block in old.items() if sign not in new]
    added = [block for sign, block in new.items() if sign not in old]
    return gone, added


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

    def reached(
        self,
        edited: Iterable[Block],
        sees: Callable[[Block, Block], bool],
        names_of: Callable[[Block], Iterable[str]] = lambda block: block.binds,
    ) -> set[Block]:
        """Find these blocks and all that use them, directly or through others.

        `sees(user, used)` says whether a name in the one block can mean the other.
        """
        found = set(edited)
        waiting = list(found)
        while waiting:
            used = waiting.pop()
            for name in names_of(used):
                for user in self.of(name):
                    if user not in found and sees(user, used):
                        found.add(user)
                        waiting.append(user)
        return found


def _blocks(
    path: str, body: Sequence[ast.stmt], scope: tuple[str, ...], lines: Sequence[str], done: int
) -> Iterator[Block]:
    """Divide the body of a module or class, which starts below line `done`."""
    for node in body:
        end = _last_line(node, lines)
        span = range(min(done + 1, node.lineno), end + 1)
        text = _text(lines[span.start - 1 : end])
        if isinstance(node, ast.ClassDef):
            last = max([node.lineno, *(base.end_lineno or 0 for base in node.bases)])
            members, node = node.body, copy.copy(node)
            node.body = []
            header, name = _text(lines[done:last]), frozenset([node.name])
            yield Block(path, "class", scope, header, name, range(span.start, last + 1), node)
            yield from _blocks(path, members, (*scope, node.name), lines, last)
        elif isinstance(node, ast.Import | ast.ImportFrom):
            yield from _imports(path, node, scope)
            comments = _text(line for line in lines[done:end] if line.lstrip().startswith("#"))
            if comments:
                yield Block(path, "comment", scope, comments, frozenset())
        elif isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
            yield Block(path, "docstring", scope, text, frozenset(), span)
        else:
            kind: Kind = "function" if isinstance(node, Function) else "statement"
            binds = _bound(_defined_names(node), scope)
            yield Block(path, kind, scope, text, binds, span, *_without_docstrings(node))
        done = end


def _imports(
    path: str, node: ast.Import | ast.ImportFrom, scope: tuple[str, ...]
) -> Iterator[Block]:
    """Make one block for each name, so that importing one more disturbs no other code."""
    origin = ""
    if isinstance(node, ast.ImportFrom):
        origin = f"from {'.' * node.level}{node.module or ''} "
    for alias in node.names:
        name = alias.asname or alias.name.partition(".")[0]
        text = f"{origin}import {alias.name} as {name}"
        yield Block(path, "import", scope, text, _bound({name}, scope))


def _without_docstrings(node: ast.AST) -> tuple[ast.AST, tuple[str, ...]]:
    """Give a copy of a statement's syntax that lacks the docstrings, and those."""
    found, node = [], copy.copy(node)
    waiting = [node]
    while waiting:
        each = waiting.pop()
        if isinstance(each, Function | ast.ClassDef):
            docstring = ast.get_docstring(each, clean=False)
            if docstring is not None:
                found.append(docstring)
                each.body = each.body[1:]
        for field in ("body", "orelse", "finalbody", "handlers", "cases"):
            if inside := list(map(copy.copy, getattr(each, field, ()))):
                setattr(each, field, inside)
                waiting += inside
    return node, tuple(found)


def _last_line(node: ast.stmt, lines: Sequence[str]) -> int:
    """Find a statement's last line. Indented comments below a function are still part of it."""
    end = node.end_lineno or node.lineno
    for index in range(end, len(lines)):
        code = lines[index].lstrip()
        if code.startswith("#") and len(lines[index]) - len(code) > node.col_offset:
            end = index + 1
        elif code:
            break
    return end


def _defined_names(node: ast.stmt) -> set[str]:
    """Find the names that a statement defines, or none if it may act without being named."""
    if isinstance(node, Function):
        calls = [call for call in node.decorator_list if isinstance(call, ast.Call)]
        given = {word.arg: word.value for call in calls for word in call.keywords}
        is_step = any(_BDD_STEP.match(f"{ast.unparse(call.func)}(") for call in calls)
        if "autouse" in given or (is_step and not node.name.startswith("test")):
            return set()
        if "name" in given:  # as in `@pytest.fixture(name="db")`
            return {node.name, *words_in(ast.unparse(given["name"]))}
        return {node.name}
    if isinstance(node, ast.Assign | ast.AnnAssign):
        targets = node.targets if isinstance(node, ast.Assign) else [node.target]
        if all(isinstance(target, ast.Name) for target in targets):
            return {ast.unparse(target) for target in targets}
    return set()


def _bound(names: set[str], scope: tuple[str, ...]) -> frozenset[str]:
    """Give the names by which other code uses a block that defines these names.

    One that acts without being named stands for the class or module around it.
    """
    if not names or any(map(_IMPLICIT.fullmatch, names)):
        return frozenset(scope[-1:])
    return frozenset(names)


def _text(lines: Iterable[str]) -> str:
    return "\n".join(filter(None, lines))
