"""Which tests an edit to test code or data affects. In doubt it names too many, never too few."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from functools import cache, cached_property
from pathlib import Path, PurePosixPath

from pytest_reqmut.changes.blocks import MODULE, Block, Uses, read_blocks, words_in
from pytest_reqmut.core.files import project_files
from pytest_reqmut.core.git import FileChange, real_path
from pytest_reqmut.core.model import CheckedTest
from pytest_reqmut.core.testcode import TestCode

_PROSE = (".md", ".rst")
_FOR_THE_FOLDER = ("conftest.py", "__init__.py")


class Suite:
    """The tests, and the test code that they use. Its methods return test IDs."""

    def __init__(self, root: Path, tests: Sequence[CheckedTest], sources: Collection[str]) -> None:
        self._root = root
        self._sources = {real_path(root, path) for path in sources}
        named: defaultdict[str, list[CheckedTest]] = defaultdict(list)
        for test in tests:
            for path in {test.id.partition("::")[0], test.path} - {""}:
                named[path].append(test)
        self.tests_in = {real_path(root, path): found for path, found in named.items()}
        self._test_code = TestCode(self.tests_in)
        self._importers = cache(lambda path: {b.path for b in self._uses.of(module_name(path))})

    def is_test_code(self, path: str) -> bool:
        return path.endswith(".py") and path not in self._sources and self.is_among_tests(path)

    def using(self, edited: Iterable[Block]) -> set[str]:
        """The tests that are among these blocks or use one, directly or through others."""
        edited = list(edited)
        reached = self._uses.reached(edited, self._sees) if edited else set()
        names: defaultdict[str, set[str]] = defaultdict(set)
        for block in reached:
            names[block.path].update(_concerns(block))
        found: set[str] = set()
        for path, bound in names.items():
            if MODULE in bound and PurePosixPath(path).name in _FOR_THE_FOLDER:
                found |= self._under(PurePosixPath(path).parent)
            found.update(
                test.id
                for test in self.tests_in.get(path, ())
                if MODULE in bound
                or not bound.isdisjoint(words_in(test.id.partition("::")[2].partition("[")[0]))
            )
        return found

    def reading(self, change: FileChange) -> set[str]:
        """The tests that a file holds as text, such as doctests, or that may read it as data."""
        path = PurePosixPath(change.path)
        tests = self.tests_in.get(change.path, [])
        if path.suffix == ".py":
            doctests = tests if change.path in self._sources else []
            return {test.id for test in doctests if _overlaps(test, change.lines)}
        if path.parts[0] == ".." or not (tests or self._may_be_data(path)) or not change.differs:
            return set()
        if tests:
            return {test.id for test in tests}
        if readers := self._naming(path):
            return self.using(map(Block, readers))
        return next(filter(None, map(self._under, path.parents)), set())

    def _may_be_data(self, path: PurePosixPath) -> bool:
        hidden = any(part.startswith(".") for part in path.parts)
        unnamed = not hidden and path.suffix not in _PROSE and self.is_among_tests(str(path))
        return unnamed or bool(self._naming(path))

    def _naming(self, path: PurePosixPath) -> set[str]:
        blocks = self._uses.of(max(words_in(path.name), key=len, default=""))
        return {block.path for block in blocks if block.node and path.name in block.code}

    def _sees(self, user: Block, used: Block) -> bool:
        """Fixtures need no import, and a test file's own may replace one that a conftest uses."""
        if user.path == used.path:
            return True
        if MODULE not in used.binds:
            if used.path in self._sources:
                return True
            is_fixture = used.function and "fixture" in used.text
            if is_fixture and not (user.path in self.tests_in and used.path in self.tests_in):
                return True
        return user.path in self._importers(used.path)

    def is_among_tests(self, path: str) -> bool:
        in_folder = not self._folders.isdisjoint(PurePosixPath(path).parents)
        return in_folder or path in self._test_code

    def _under(self, folder: PurePosixPath) -> set[str]:
        files = (path for path in self.tests_in if folder in PurePosixPath(path).parents)
        return {test.id for path in files for test in self.tests_in[path]}

    @cached_property
    def _folders(self) -> set[PurePosixPath]:
        """Those that hold tests, and no code under test at any depth."""
        with_code = {folder for path in self._sources for folder in PurePosixPath(path).parents}
        return {PurePosixPath(path).parent for path in self.tests_in} - with_code

    @cached_property
    def _uses(self) -> Uses:
        paths = filter(self.is_test_code, {*project_files(self._root), *self.tests_in})
        files = {path: self._root / path for path in paths if (self._root / path).is_file()}
        return Uses(b for path, file in files.items() for b in read_blocks(path, file.read_bytes()))


def module_name(path: str) -> str:
    """The last part of the name by which a file is imported."""
    file = PurePosixPath(path)
    return file.parent.name if file.stem == "__init__" else file.stem


def _concerns(block: Block) -> frozenset[str]:
    """Inherited tests in other files may use any member of a class, so it stands for the class."""
    return block.binds if block.is_test or not block.binds else block.binds.union(block.scope[1:])


def _overlaps(test: CheckedTest, lines: Collection[int]) -> bool:
    return any(line in lines for line in range(test.line, test.end_line + 1))
