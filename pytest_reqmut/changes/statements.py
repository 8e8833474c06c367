"""Which statements of the changed files are old ones, perhaps moved, renamed or reformatted."""

import ast
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple, Protocol

from pytest_reqmut.changes.pairing import pair
from pytest_reqmut.core.outline import Function, first_line, shared_outline

Clause = ast.stmt | ast.ExceptHandler | ast.match_case
Role = Literal["name", "attribute", "keyword"]

_NO_BEHAVIOUR = ("ctx", "kind", "simple", "type_comment", "type_params")
_BODIES = ("body", "orelse", "finalbody", "handlers", "cases")
_LITERAL = ast.Constant | ast.Tuple | ast.BinOp | ast.UnaryOp
_ROLES: dict[type, Role] = {ast.Attribute: "attribute", ast.keyword: "keyword"}


class TwoVersions(Protocol):
    """A file as it was and as it is. A version in which it does not exist is empty."""

    @property
    def path(self) -> str: ...
    @property
    def old_path(self) -> str: ...
    @property
    def old(self) -> bytes: ...
    @property
    def new(self) -> bytes: ...


class Name(NamedTuple):
    """An identifier in a statement."""

    role: Role
    text: str


@dataclass(eq=False)
class Statement:
    """A simple statement, or the header of a compound one."""

    path: str
    """Where its file is now."""
    lines: range
    """In its own version."""
    definition: str
    """The dotted name of the function or class that it lies in, or is the header of."""
    shape: tuple[str, ...]
    """Its syntax and literals, without names and plain type annotations."""
    names: tuple[Name, ...]
    variables: frozenset[str]
    """The names that its function binds."""
    node: Clause
    imported: Collection[str]
    """The names that its file imports."""
    neighbours: tuple[tuple[str, ...], ...] = ()
    """The shapes of the statements before and after it."""

    @property
    def words(self) -> tuple[str, ...]:
        return tuple(name.text for name in self.names)

    @property
    def constant(self) -> tuple[str, ast.expr] | None:
        """The name and the literal, if it is like `DAY = 24 * 60` at the top of its file."""
        match _simplified(self.node, self.imported):
            case ast.Assign([ast.Name(name)], value) if not self.definition:
                parts = (part for part in ast.walk(value) if isinstance(part, ast.expr))
                if all(isinstance(part, _LITERAL) for part in parts):
                    return name, value
        return None


class Version:
    """The statements of the changed Python files, as they were or as they are."""

    def __init__(self) -> None:
        self.in_file: dict[str, list[Statement]] = {}
        """By the path in this version, and in the file's order."""
        self.bindings: Counter[str] = Counter()
        """How often each name is defined or assigned."""
        self._on_line: defaultdict[tuple[str, int], list[Statement]] = defaultdict(list)

    def __iter__(self) -> Iterator[Statement]:
        for statements in self.in_file.values():
            yield from statements

    def at(self, path: str, line: int) -> tuple[Statement, ...]:
        return tuple(self._on_line.get((path, line), ()))

    def add(self, path: str, present_path: str, data: bytes) -> None:
        """Read one file. One that does not parse has no statements."""
        try:
            outline = shared_outline(data)
        except (SyntaxError, ValueError, RecursionError):
            return
        nodes = list(ast.walk(outline.tree))
        self.bindings.update(_bound(outline.tree))
        imported = {(n.asname or n.name).split(".")[0] for n in nodes if isinstance(n, ast.alias)}
        variables = {d: frozenset(_bound(d.node)) for d in outline.definitions if d.is_function}
        spans = [(_header_lines(node), node) for node in nodes if isinstance(node, Clause)]
        found = self.in_file[path] = []
        for lines, node in sorted(spans, key=lambda span: span[0].start):
            definition, function = outline.at(lines.start), outline.function_at(lines.start)
            statement = Statement(
                present_path,
                lines,
                definition.name if definition else "",
                *_shape_and_names(node, imported, {}),
                variables[function] if function else frozenset(),
                node,
                imported,
            )
            found.append(statement)
            for line in lines:
                self._on_line[path, line].append(statement)
        shapes = [(), *(statement.shape for statement in found), ()]
        for index, statement in enumerate(found):
            statement.neighbours = shapes[index], shapes[index + 2]


class Statements:
    """Both versions of the changed files, and which of their statements are the same."""

    def __init__(self, files: Iterable[TwoVersions]) -> None:
        self.old, self.new = Version(), Version()
        for file in files:
            if file.path.endswith(".py"):
                self.old.add(file.old_path, file.path, file.old)
                self.new.add(file.path, file.path, file.new)
        self.successors: dict[Statement, Statement] = {}
        """For each old statement that is still there, the present one."""
        self._origins: dict[Statement, Statement] = {}
        self._pair(self.old, self.new)
        self._follow_extracted_constants()

    def _pair(self, before: Iterable[Statement], now: Iterable[Statement]) -> None:
        pairs = pair(
            before,
            now,
            [
                lambda s: (s.shape, s.words, s.path, s.definition, s.neighbours),
                lambda s: (s.shape, s.words, s.path, s.definition),
                lambda s: (s.shape, s.path, s.definition),
                lambda s: (s.shape, s.definition),
                lambda s: (s.shape, s.neighbours),
                lambda s: (s.shape, s.words),
                lambda s: s.shape,
            ],
            self._same_but_for_renames,
        )
        self.successors.update(pairs)
        self._origins.update((new, old) for old, new in pairs)

    def _follow_extracted_constants(self) -> None:
        """Recognise the statements in which a new constant has taken the place of its literal.

        The constant is then a part of that old statement. One that several statements use stays
        new code, since its mutants alter them all at once and so are like no old ones.
        """
        unpaired = [statement for statement in self.new if statement not in self._origins]
        definitions: dict[str, Statement] = {}
        literals: dict[str, ast.expr] = {}
        for statement in unpaired:
            if constant := statement.constant:
                name, literal = constant
                if (self.old.bindings[name], self.new.bindings[name]) == (0, 1):
                    definitions[name], literals[name] = statement, literal
        users: defaultdict[str, list[Statement]] = defaultdict(list)
        others = [statement for statement in unpaired if statement not in definitions.values()]
        for statement in others:
            if not isinstance(statement.node, ast.ImportFrom):
                for name in statement.words:
                    if name in literals:
                        users[name].append(statement)
            spelled_out = _shape_and_names(statement.node, statement.imported, literals)
            statement.shape, statement.names = spelled_out
        if users:
            self._pair([old for old in self.old if old not in self.successors], others)
        for name, (user, *more) in users.items():
            if user in self._origins and not more:
                self._origins[definitions[name]] = self._origins[user]

    def origins(self, path: str, line: int) -> tuple[Statement, ...]:
        """Find what the statements on a present line were; nothing if one is new or changed."""
        here = self.new.at(path, line)
        if all(statement in self._origins for statement in here):
            return tuple(self._origins[statement] for statement in here)
        return ()

    def _same_but_for_renames(self, old: Statement, new: Statement) -> bool:
        names = zip(old.words, new.words, strict=True)
        return all(was == now or self._is_renamed(was, now, old, new) for was, now in names)

    def _is_renamed(self, was: str, now: str, old: Statement, new: Statement) -> bool:
        """Whether the name `was` has become `now` because its definition was renamed.

        To use one existing name in place of another is a change, and no rename.
        """
        lost, gained = old.variables - new.variables, new.variables - old.variables
        if was in lost and now in gained:
            return True
        before, after = self.old.bindings, self.new.bindings
        definition_changed_its_name = after[was] < before[was] and after[now] > before[now]
        both_versions_have_both = after[was] > 0 and before[now] > 0
        return definition_changed_its_name and not both_versions_have_both


def _header_lines(node: Clause) -> range:
    """Find a statement's own lines: with its decorators, and without its body."""
    start = node.pattern if isinstance(node, ast.match_case) else node
    first = first_line(start) if isinstance(start, ast.stmt) else start.lineno
    if isinstance(node, ast.Match):
        return range(first, (node.subject.end_lineno or first) + 1)
    if body := getattr(node, "body", None):
        return range(first, max(start.lineno + 1, _header_lines(body[0]).start))
    return range(first, (start.end_lineno or first) + 1)


def _shape_and_names(
    statement: ast.AST, imported: Collection[str], literals: Mapping[str, ast.expr]
) -> tuple[tuple[str, ...], tuple[Name, ...]]:
    """Divide a statement into its syntax with blanks for names, and the names that fill them.

    A name in `literals` is read as its value.
    """
    shape, names = [], []
    waiting: list[tuple[object, Role]] = [(statement, "name")]
    while waiting:
        item, role = waiting.pop()
        item = _simplified(item, imported)
        if isinstance(item, ast.Name):
            item = literals.get(item.id, item)
        if isinstance(item, ast.Constant):
            shape.append(repr(item.value))
        elif isinstance(item, ast.AST):
            shape.append(type(item).__name__)
            role = _ROLES.get(type(item), "name")
            waiting += [
                (value, role) for key, value in ast.iter_fields(item) if _counts(key, value)
            ]
        elif isinstance(item, list):
            shape.append(f"[{len(item)}")
            waiting += [(each, role) for each in item]
        elif isinstance(item, str):
            shape.append("_")
            names.append(Name(role, item))
        else:
            shape.append(f"={item}")
    return tuple(shape), tuple(names)


def _simplified(item: object, imported: Collection[str]) -> object:
    """Read `module.name` as `name`, which a move may make it, and `x: int = 1` as `x = 1`."""
    if isinstance(item, ast.Attribute) and _is_module(item.value, imported):
        return ast.Name(item.attr)
    if isinstance(item, ast.AnnAssign) and item.value and not _constrains(item.annotation):
        return ast.Assign([item.target], item.value)
    return item


def _counts(field: str, value: object) -> bool:
    """Whether this field of a node is part of what the statement itself does."""
    if field in ("annotation", "returns"):
        return isinstance(value, ast.AST) and _constrains(value)
    is_body = field in _BODIES and isinstance(value, list)
    return field not in _NO_BEHAVIOUR and not is_body


def _constrains(annotation: ast.AST) -> bool:
    """Whether a type restricts values, as `Annotated[int, Field(gt=0)]` does."""
    nodes = ast.walk(annotation)
    return any(isinstance(n, ast.Call) or getattr(n, "id", "") == "Literal" for n in nodes)


def _is_module(node: ast.expr, imported: Collection[str]) -> bool:
    while isinstance(node, ast.Attribute) and node.attr.islower():
        node = node.value
    return isinstance(node, ast.Name) and node.id in imported and node.id.islower()


def _bound(tree: ast.AST) -> Iterator[str]:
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
