"""A test module as blocks of text that bind and use names, so that two versions compare."""

import ast
import re
import warnings
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

MODULE = "<module>"
"""The name that every block uses. A block that acts on the whole file binds it."""

# Names that pytest, unittest or Python use without any test mentioning them.
_IMPLICIT = re.compile(r"(async)?(set_?up|tear_?down)\w*|pytest\w*|__\w+__|\*", re.IGNORECASE)
_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)


@dataclass(frozen=True)
class Block:
    """A function, a class header or another statement, with the comments above it."""

    scope: tuple[str, ...]
    """MODULE, and the classes around it."""
    text: str
    function: str = field(default="", compare=False)
    binds: frozenset[str] = field(default=frozenset(), compare=False)
    lines: range = field(default=range(0), compare=False)


def read_blocks(data: bytes) -> list[Block]:
    """A module that does not parse is one block."""
    lines = [line.decode(errors="replace").rstrip() for line in data.splitlines()]
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            body = ast.parse(data).body
    except (SyntaxError, ValueError):
        return [Block((MODULE,), "\n".join(lines), binds=frozenset([MODULE]))]
    return list(_blocks(body, (MODULE,), lines, 0))


def words_in(text: str) -> set[str]:
    return set(re.findall(r"\w+", text))


def reached(blocks: Sequence[Block], names: Iterable[str]) -> list[Block]:
    """The blocks that use these names, directly or through other blocks."""
    users: defaultdict[str, list[int]] = defaultdict(list)
    for index, block in enumerate(blocks):
        for word in words_in(block.text).union(block.scope):
            users[word].append(index)
    found: set[int] = set()
    queue = list(names)
    while queue:
        for index in users.pop(queue.pop(), ()):
            found.add(index)
            queue.extend(blocks[index].binds)
    return [blocks[index] for index in found]


def _blocks(
    body: Sequence[ast.stmt], scope: tuple[str, ...], lines: Sequence[str], done: int
) -> Iterator[Block]:
    for node in body:
        end = _last_line(node, lines)
        span = range(min(done + 1, node.lineno), end + 1)
        if isinstance(node, ast.ClassDef):
            header = max([node.lineno, *(base.end_lineno or 0 for base in node.bases)])
            yield Block(scope, _text(lines[done:header]), binds=frozenset([node.name]))
            yield from _blocks(node.body, (*scope, node.name), lines, header)
        elif isinstance(node, ast.Import | ast.ImportFrom):
            # One block for each name, so that importing one more disturbs no other test.
            origin = getattr(node, "module", "")
            for alias in node.names:
                name = alias.asname or alias.name.partition(".")[0]
                text = f"from {origin} import {alias.name} as {name}"
                yield Block(scope, text, binds=_bound({name}, scope))
            if comments := _text(line for line in lines[done:end] if line.lstrip()[:1] == "#"):
                yield Block(scope, comments)
        else:
            function = node.name if isinstance(node, _FUNCTIONS) else ""
            text = _text(lines[span.start - 1 : end])
            yield Block(scope, text, function, _bound(_names(node), scope), span)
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
    if isinstance(node, _FUNCTIONS):
        calls = [call for call in node.decorator_list if isinstance(call, ast.Call)]
        given = {word.arg: ast.unparse(word.value) for call in calls for word in call.keywords}
        return set() if "autouse" in given else {node.name, *words_in(given.get("name", ""))}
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
