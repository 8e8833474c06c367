"""Which statements of the changed files are old ones, perhaps moved, renamed or reformatted."""

import ast
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import pairwise, product
from typing import Protocol

from pytest_reqmut.changes.bindings import Bindings, bound_in, full_names_of_imports
from pytest_reqmut.changes.pairing import pair
from pytest_reqmut.changes.shapes import DottedName, Name, literal_constant, shape_and_names
from pytest_reqmut.core.outline import first_line, shared_outline

Clause = ast.stmt | ast.ExceptHandler | ast.match_case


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
    names: tuple[DottedName, ...]
    variables: frozenset[str]
    """The names that its function binds."""
    node: Clause
    imported: Mapping[str, str]
    """The full name of each name that its file imports."""
    is_in_function: bool
    neighbours: tuple[tuple[str, ...], ...] = ()
    """The shapes of the statements before and after it."""
    follows: Hashable = None
    """The shape and the names of the statement before it."""

    @property
    def words(self) -> tuple[str, ...]:
        return tuple(part.text for name in self.names for part in name)

    @property
    def constant(self) -> tuple[str, ast.expr] | None:
        """The name and the literal, if it is like `DAY = 24 * 60` in a module or class."""
        found = None if self.is_in_function else literal_constant(self.node)
        is_field = found and self.definition and not found[0].isupper()
        return None if is_field else found


class Version:
    """The statements of the changed Python files, as they were or as they are."""

    def __init__(self) -> None:
        self.in_file: dict[str, list[Statement]] = {}
        """By the path in this version, and in the file's order."""
        self.bindings = Bindings()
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
        self.bindings.add(path, present_path, outline)
        imported = full_names_of_imports(nodes)
        variables = {d: frozenset(bound_in(d.node)) for d in outline.definitions if d.is_function}
        spans = [(_header_lines(node), node) for node in nodes if isinstance(node, Clause)]
        found = self.in_file[path] = []
        for lines, node in sorted(spans, key=lambda span: span[0].start):
            definition, function = outline.at(lines.start), outline.function_at(lines.start)
            statement = Statement(
                present_path,
                lines,
                definition.name if definition else "",
                *shape_and_names(node, {}),
                variables[function] if function else frozenset(),
                node,
                imported,
                is_in_function=bool(function),
            )
            found.append(statement)
            for line in lines:
                self._on_line[path, line].append(statement)
        shapes = [(), *(statement.shape for statement in found), ()]
        for index, statement in enumerate(found):
            statement.neighbours = shapes[index], shapes[index + 2]
        for before, statement in pairwise(found):
            statement.follows = before.shape, before.words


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
                lambda s: (s.shape, s.words, s.path, s.definition, s.follows, s.neighbours),
                lambda s: (s.shape, s.words, s.path, s.definition, s.follows),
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
        constants = {each: found for each in unpaired if (found := self._new_constant(each))}
        if not constants:
            return
        others = [statement for statement in unpaired if statement not in constants]
        users: defaultdict[Statement, list[Statement]] = defaultdict(list)
        for statement in others:
            literals = {}
            for definition, (name, literal) in constants.items():
                is_only_one = self.new.bindings.all[name] == 1
                if name in statement.words and (is_only_one or definition.path == statement.path):
                    literals[name] = literal
                    if not isinstance(statement.node, ast.ImportFrom):
                        users[definition].append(statement)
            statement.shape, statement.names = shape_and_names(statement.node, literals)
        if users:
            self._pair([old for old in self.old if old not in self.successors], others)
        for definition, (user, *more) in users.items():
            if user in self._origins and not more:
                self._origins[definition] = self._origins[user]

    def _new_constant(self, statement: Statement) -> tuple[str, ast.expr] | None:
        """Give a constant's name and value, if its file binds that name only here and only now."""
        before, after = (each.bindings.in_file[statement.path] for each in (self.old, self.new))
        constant = statement.constant
        is_new = constant and (before[constant[0]], after[constant[0]]) == (0, 1)
        return constant if is_new else None

    def origins(self, path: str, line: int) -> tuple[Statement, ...]:
        """Find what the statements on a present line were; nothing if one is new or changed."""
        here = self.new.at(path, line)
        if all(statement in self._origins for statement in here):
            return tuple(self._origins[statement] for statement in here)
        return ()

    def parts_in_both(self, old: Statement, new: Statement) -> Iterator[tuple[Name, str]]:
        """Yield each name of a statement that is still there, with its present spelling."""
        for was, now in zip(old.names, new.names, strict=True):
            # A move may have added or dropped the name of a module at the start.
            for before, after in zip(reversed(was), reversed(now), strict=False):
                yield before, after.text

    def _same_but_for_renames(self, old: Statement, new: Statement) -> bool:
        for was, now in zip(old.names, new.names, strict=True):
            before, after = [part.text for part in was], [part.text for part in now]
            if not (before == after or self._means_the_same(before, after, old, new)):
                return False
        return True

    def _means_the_same(
        self, was: list[str], now: list[str], old: Statement, new: Statement
    ) -> bool:
        """Whether two dotted names differ only by renames, by imports, or by a moved definition."""

        def are_alike(before: list[str], after: list[str]) -> bool:
            pairs = zip(before, after, strict=False)
            parts = (a == b or self._is_renamed(a, b, old, new) for a, b in pairs)
            return len(before) == len(after) and all(parts)

        if are_alike(was, now) or are_alike(_in_full(was, old), _in_full(now, new)):
            return True
        for before, after in product(_without_modules(was, old), _without_modules(now, new)):
            was_imported = before == was and was[0] in old.imported
            is_imported = after == now and now[0] in new.imported
            has_moved = self.new.bindings.has_moved(before[0], after[0], since=self.old.bindings)
            if are_alike(before, after) and (was_imported or is_imported or has_moved):
                return True
        return False

    def _is_renamed(self, was: str, now: str, old: Statement, new: Statement) -> bool:
        """Whether the name `was` has become `now` because its definition was renamed.

        To use one existing name in place of another is a change, and no rename.
        """
        lost, gained = old.variables - new.variables, new.variables - old.variables
        if was in lost and now in gained:
            return True
        return self.new.bindings.has_renamed(was, now, since=self.old.bindings)


def _in_full(parts: list[str], statement: Statement) -> list[str]:
    """Put the full name in place of an imported one, as `os.path.join` for `join`."""
    return [*statement.imported.get(parts[0], parts[0]).split("."), *parts[1:]]


def _without_modules(parts: list[str], statement: Statement) -> Iterator[list[str]]:
    """Yield a dotted name, and what is left of it without each start that may name a module."""
    yield parts
    if parts[0] in statement.imported:
        yield from (parts[start:] for start in range(1, len(parts)))


def _header_lines(node: Clause) -> range:
    """Find a statement's own lines: with its decorators, and without its body."""
    start = node.pattern if isinstance(node, ast.match_case) else node
    first = first_line(start) if isinstance(start, ast.stmt) else start.lineno
    if isinstance(node, ast.Match):
        return range(first, (node.subject.end_lineno or first) + 1)
    if body := getattr(node, "body", None):
        return range(first, max(start.lineno + 1, _header_lines(body[0]).start))
    return range(first, (start.end_lineno or first) + 1)
