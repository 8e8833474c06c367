"""Which tests may behave otherwise than at the merge base. In doubt, more."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path, PurePosixPath

from pytest_reqmut.changes.affected import Suite
from pytest_reqmut.changes.blocks import MODULE, Block, Uses, edited_blocks, read_blocks
from pytest_reqmut.compare import config
from pytest_reqmut.core.git import FileChange, real_path
from pytest_reqmut.core.model import Arc, Footprints, Mutant, Result
from pytest_reqmut.own.mapfile import MAP_NAME

Lines = Mapping[str, Collection[int]]

_NOT_DATA = (".py", ".pyi", ".md", ".rst", ".patch", ".diff", MAP_NAME)


class Impact:
    """What the changed files mean for the present tests. Its sets hold test IDs."""

    def __init__(
        self, root: Path, changes: Sequence[FileChange], now: Result, read: Collection[str] = ()
    ) -> None:
        """`read` holds the files that the present tests opened or ran."""
        self._now, self._read_files = now, read
        self._names = {real_path(root, path): path for path in now.sources}
        self.suite = Suite(root, now.tests, now.sources)
        self.config = config.ConfigChanges(root, changes)
        specs = {*now.specs, *(row.path for row in now.requirements if not now.stand_ins)}
        self.specs = {real_path(root, path) for path in specs if path}
        self._changes = [change for change in changes if change.path not in self.specs]
        self._in_tests: tuple[list[Block], list[Block]] = [], []
        self._in_code: list[Block] = []
        self._gone: list[Block] = []
        self._old_lines: defaultdict[str, set[int]] = defaultdict(set)
        self._runs_unmeasured = False
        """Tests run changed code that has no coverage, since it is not mutated."""
        for change in self._changes:
            if change.path.endswith(".py"):
                self._read(change)

    @cached_property
    def rewritten(self) -> set[str]:
        """Their code, fixtures or data differ in more than names, place, comments or layout."""
        gone, added = ([b for b in side if _is_content(b)] for side in self._in_tests)
        was, now = Counter(map(_content, gone)), Counter(map(_content, added))
        edited = [b for b in (*gone, *added) if was[_content(b)] != now[_content(b)]]
        return self.suite.using(edited) | self._readers

    @property
    def is_none(self) -> bool:
        """No test reads, runs or is configured by anything that changed."""
        edits = self._in_code or any(self._in_tests)
        return not (edits or self._readers or self._reaches_all)

    def in_edited_functions(self, mutants: Iterable[Mutant]) -> Iterator[Mutant]:
        """Comments, docstrings and layout are no edit."""
        blocks = (block for block in set(self._in_code).difference(self._gone) if block.function)
        lines = {(self._names.get(block.path), n) for block in blocks for n in block.lines}
        return (mutant for mutant in mutants if (mutant.path, mutant.line) in lines)

    def undisturbed(self, before: Result, then: Footprints, now: Footprints) -> set[str]:
        """With the same outcome, code and data then and now, and running only unchanged code."""
        if self._reaches_all:
            return set()
        reached = self._source_uses.reached(self._in_code, self._sees) if self._in_code else set()
        lines: defaultdict[str, set[int]] = defaultdict(set)
        for block in reached.difference(self._gone):
            lines[self._names.get(block.path, block.path)].update(block.lines)
        values = (block for block in reached if block.node and not block.function)
        same = {id for id, _ in usable_tests(before) & usable_tests(self._now)}
        same -= self.suite.using([*self._in_tests[0], *self._in_tests[1], *values]) | self._readers
        changed = {path for change in self._changes for path in (change.path, change.old_path)}

        def runs_as_before(test: str) -> bool:
            old, new = then.by_test.get(test, {}), now.by_test.get(test, {})
            if _runs(old, self._old_lines) or _runs(new, lines):
                return False
            return all(old[path] == new.get(path) for path in old.keys() - changed)

        return set(filter(runs_as_before, same))

    def _read(self, change: FileChange) -> None:
        gone, added = edited_blocks(change, lambda block: block.code)
        if self.suite.is_test_code(change.path):
            moved = change.path != change.old_path and change.old_path.endswith("conftest.py")
            self._in_tests[0].extend([*gone, *[Block(change.old_path), Block(change.path)] * moved])
            self._in_tests[1].extend(added)
        elif change.path in self._names or not change.exists:
            self._in_code += gone + added
            self._gone += gone
            self._old_lines[change.old_path].update(n for block in gone for n in block.lines)
        elif change.path in self._read_files and (gone or added):
            self._runs_unmeasured = True

    def _sees(self, user: Block, used: Block) -> bool:
        """Coverage shows which tests call a function, unless it is called at import."""
        if used.function:
            at_import = not user.function or f"@{used.function}" in user.text
            return at_import and used in self._in_code
        return user.path == used.path or bool(used.node)

    @cached_property
    def _readers(self) -> set[str]:
        others = (change for change in self._changes if change.path != MAP_NAME)
        return set().union(*map(self.suite.reading, others))

    @cached_property
    def _reaches_all(self) -> bool:
        """Pytest's settings, the code's data files, or code that acts without being named."""
        return (
            self.config.affect_tests
            or self._runs_unmeasured
            or any(map(self._is_data_of_the_code, self._changes))
            or any(MODULE in block.binds and block.path in self._names for block in self._in_code)
            or any(map(self._is_setting, self._gone))
        )

    def _is_setting(self, block: Block) -> bool:
        """A constant that changed and that no code names is read by a framework."""
        users = (self._source_uses.of(name) for name in block.binds if name.isupper())
        return not block.function and any(len(found) == 1 for found in users)

    def _is_data_of_the_code(self, change: FileChange) -> bool:
        path = PurePosixPath(change.path)
        if change.path in self._read_files and path.suffix != ".py":
            is_followed = self.suite.is_among_tests(change.path) and self.suite.reading(change)
            return change.differs and not is_followed
        if change.path.endswith(_NOT_DATA):
            return False
        folders = {PurePosixPath(source).parent for source in self._names} - {PurePosixPath()}
        named = any(path.name in source.text for source in self._now.sources.values())
        return (named or not folders.isdisjoint(path.parents)) and change.differs

    @cached_property
    def _source_uses(self) -> Uses:
        sources = ((real, self._now.sources[path]) for real, path in self._names.items())
        return Uses(b for path, s in sources for b in read_blocks(path, s.text.encode(s.encoding)))


def usable_tests(result: Result) -> set[tuple[str, str]]:
    """IDs and states. A test that skips itself half-way can kill a mutant before that."""
    return {(test.id, test.state) for test in result.tests if test.state in ("valid", "skipped")}


def reached_by(
    tests: Iterable[str], footprints: Footprints, mutants: Iterable[Mutant], *, in_doubt: bool
) -> Iterator[Mutant]:
    """The mutants that these tests run. `in_doubt` adds all that act at import, or anywhere."""
    tests = list(tests)
    run = _lines(footprints.by_test.get(test, {}) for test in tests)
    at_import = _lines([footprints.at_import] * in_doubt)
    for mutant in mutants if tests else ():
        if (
            any(line in run[mutant.path] or line in at_import[mutant.path] for line in mutant.reach)
            or any(line in run[path] for path, line in mutant.readers)
            or (not mutant.reach and (in_doubt or mutant.line in run[mutant.path]))
        ):
            yield mutant


def _lines(footprints: Iterable[Mapping[str, Collection[Arc]]]) -> Lines:
    arcs: defaultdict[str, set[Arc]] = defaultdict(set)
    for footprint in footprints:
        for path, found in footprint.items():
            arcs[path].update(found)
    return defaultdict(set, {path: {n for arc in arcs[path] for n in arc} for path in arcs})


def _runs(footprint: Mapping[str, Collection[Arc]], lines: Lines) -> bool:
    return any(n in lines[path] for path in lines for arc in footprint.get(path, ()) for n in arc)


def _is_content(block: Block) -> bool:
    """Neither an import nor the header of a class."""
    return block.node is not None and not block.is_class


def _content(block: Block) -> str:
    return block.code.replace(repr(block.function), "", 1) if block.is_test else block.code
