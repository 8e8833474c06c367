"""Which statements of the changed files are old ones, perhaps moved, renamed or reformatted."""

import ast
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

from pytest_reqmut.compare.pairing import pair
from pytest_reqmut.core.git import FileChange
from pytest_reqmut.core.outline import Function, Outline

_CLAUSES = (ast.stmt, ast.ExceptHandler, ast.match_case)
_NO_BEHAVIOUR = ("ctx", "kind", "simple", "type_comment", "type_params")


@dataclass(eq=False)
class Statement:
    """A simple statement, or the header of a compound one."""

    path: str
    """Where its file is now."""
    definition: str
    shape: tuple[str, ...]
    """Its syntax and literals, without names and plain type annotations."""
    names: tuple[str, ...]
    variables: frozenset[str]
    """The names that its function binds."""
    neighbours: tuple[tuple[str, ...], ...] = ()
    """The shapes of the statements before and after it."""


class Version:
    """The changed Python files, as they were or as they are."""

    def __init__(self, files: Mapping[str, tuple[str, bytes]]) -> None:
        """For each path in this version, the present path and this version's contents."""
        self.statements: list[Statement] = []
        self.bindings: Counter[str] = Counter()
        self._on_line: defaultdict[tuple[str, int], list[Statement]] = defaultdict(list)
        for path, (present_path, data) in files.items():
            try:
                self._read(path, present_path, Outline(data))
            except (SyntaxError, ValueError, RecursionError):
                continue

    def at(self, path: str, line: int) -> tuple[Statement, ...]:
        return tuple(self._on_line.get((path, line), ()))

    def _read(self, path: str, present_path: str, outline: Outline) -> None:
        nodes = list(ast.walk(outline.tree))
        self.bindings.update(_bound(outline.tree))
        imported = {(n.asname or n.name).split(".")[0] for n in nodes if isinstance(n, ast.alias)}
        variables = {d: frozenset(_bound(d.node)) for d in outline.definitions if d.is_function}
        spans = [(_header_lines(node), node) for node in nodes if isinstance(node, _CLAUSES)]
        found = []
        for lines, node in sorted(spans, key=lambda span: span[0].start):
            definition, function = outline.at(lines.start), outline.function_at(lines.start)
            statement = Statement(
                present_path,
                definition.name if definition else "",
                *_flatten(node, imported),
                variables[function] if function else frozenset(),
            )
            found.append(statement)
            for line in lines:
                self._on_line[path, line].append(statement)
        shapes = [(), *(statement.shape for statement in found), ()]
        for index, statement in enumerate(found):
            statement.neighbours = shapes[index], shapes[index + 2]
        self.statements += found


class Statements:
    """Both versions, and what each statement of the present one was before."""

    def __init__(self, changes: Iterable[FileChange]) -> None:
        code = [change for change in changes if change.path.endswith(".py")]
        self.old = Version({c.old_path: (c.path, c.old) for c in code if c.blob})
        self.new = Version({c.path: (c.path, c.new) for c in code})
        pairs = pair(
            self.old.statements,
            self.new.statements,
            [
                lambda s: (s.shape, s.names, s.path, s.definition, s.neighbours),
                lambda s: (s.shape, s.names, s.path, s.definition),
                lambda s: (s.shape, s.path, s.definition),
                lambda s: (s.shape, s.definition),
                lambda s: (s.shape, s.neighbours),
                lambda s: (s.shape, s.names),
                lambda s: s.shape,
            ],
            self._same_but_for_renames,
        )
        self._origins = {new: old for old, new in pairs}

    def origins(self, path: str, line: int) -> tuple[Statement, ...]:
        """What the statements on this line were; nothing if one of them is new or changed."""
        here = self.new.at(path, line)
        known = all(statement in self._origins for statement in here)
        return tuple(self._origins[statement] for statement in here) if known else ()

    def _same_but_for_renames(self, old: Statement, new: Statement) -> bool:
        """A name is renamed only if its definition is: `a` for an existing `b` is a change."""
        before, now = self.old.bindings, self.new.bindings
        return all(
            a == b
            or (a in old.variables - new.variables and b in new.variables - old.variables)
            or (now[a] < before[a] and now[b] > before[b] and not (now[a] and before[b]))
            for a, b in zip(old.names, new.names, strict=True)
        )


def _header_lines(node: ast.stmt | ast.ExceptHandler | ast.match_case) -> range:
    start = node.pattern if isinstance(node, ast.match_case) else node
    first = min([start.lineno, *(each.lineno for each in getattr(node, "decorator_list", ()))])
    if isinstance(node, ast.Match):
        return range(first, (node.subject.end_lineno or first) + 1)
    if body := getattr(node, "body", None):
        return range(first, max(start.lineno + 1, _header_lines(body[0]).start))
    return range(first, (start.end_lineno or first) + 1)


def _flatten(statement: ast.AST, imported: set[str]) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Its shape and its names. `module.name` reads as `name`, which moving the code may make it."""
    shape, names = [], []
    waiting: list[object] = [statement]
    while waiting:
        item = waiting.pop()
        if isinstance(item, ast.Attribute) and _is_module(item.value, imported):
            item = ast.Name(item.attr)
        if isinstance(item, ast.AnnAssign) and item.value and not _constrains(item.annotation):
            item = ast.Assign([item.target], item.value)
        if isinstance(item, ast.Constant):
            shape.append(repr(item.value))
        elif isinstance(item, ast.AST):
            shape.append(type(item).__name__)
            waiting += [value for name, value in ast.iter_fields(item) if _counts(name, value)]
        elif isinstance(item, list):
            shape.append(f"[{len(item)}")
            waiting += item
        elif isinstance(item, str):
            shape.append("_")
            names.append(item)
        else:
            shape.append(f"={item}")
    return tuple(shape), tuple(names)


def _counts(field: str, value: object) -> bool:
    if field in ("annotation", "returns"):
        return isinstance(value, ast.AST) and _constrains(value)
    is_body = field in ("body", "orelse", "finalbody", "handlers", "cases")
    return field not in _NO_BEHAVIOUR and not (is_body and isinstance(value, list))


def _constrains(annotation: ast.AST) -> bool:
    """As `Annotated[int, Field(gt=0)]` does, and `list[int]` does not."""
    nodes = ast.walk(annotation)
    return any(isinstance(n, ast.Call) or getattr(n, "id", "") == "Literal" for n in nodes)


def _is_module(node: ast.expr, imported: set[str]) -> bool:
    while isinstance(node, ast.Attribute) and node.attr.islower():
        node = node.value
    return isinstance(node, ast.Name) and node.id in imported and node.id.islower()


def _bound(tree: ast.AST) -> Iterator[str]:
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
