"""Which tests an edit to test code or data affects. In doubt it names too many, never too few."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from functools import cache, cached_property
from pathlib import Path, PurePosixPath

from pytest_reqmut.changes.blocks import MODULE, Block, Uses, read_blocks, words_in
from pytest_reqmut.core.files import project_files
from pytest_reqmut.core.git import FileChange, real_path
from pytest_reqmut.core.model import CheckedTest
from pytest_reqmut.core.node_ids import file_of, function_of
from pytest_reqmut.core.testcode import TestCode

_PROSE = (".md", ".rst")
_FOR_THE_FOLDER = ("conftest.py", "__init__.py")


class AffectedTests:
    """The tests, and the test code that they use. Its methods return test IDs."""

    def __init__(self, root: Path, tests: Sequence[CheckedTest], sources: Collection[str]) -> None:
        self._root = root
        self._sources = {real_path(root, path) for path in sources}
        named: defaultdict[str, list[CheckedTest]] = defaultdict(list)
        for test in tests:
            for path in {file_of(test.id), test.path} - {""}:
                named[path].append(test)
        self.tests_in = {real_path(root, path): found for path, found in named.items()}
        """For each file, the tests that it defines or inherits."""
        self._test_code = TestCode(self.tests_in)
        self._importers = cache(self._find_importers)
        self._loading = cache(self._find_loading)

    def is_test_code(self, path: str) -> bool:
        return path.endswith(".py") and path not in self._sources and self.is_among_tests(path)

    def is_among_tests(self, path: str) -> bool:
        in_folder = not self._test_folders.isdisjoint(PurePosixPath(path).parents)
        return in_folder or path in self._test_code

    def using(self, edited: Iterable[Block]) -> set[str]:
        """Find the tests that are among these blocks or use one, directly or through others."""
        edited = list(edited)
        if not edited:
            return set()
        names: defaultdict[str, set[str]] = defaultdict(set)
        for block in self._uses.reached(edited, self._sees, self._known_as):
            names[block.path].update(_concerns(block))
            if MODULE in block.binds and block.path not in self._sources:
                for importer in self._loading(block.path):  # as of an autouse fixture
                    names[importer].add(MODULE)
        found: set[str] = set()
        for path, bound in names.items():
            if MODULE in bound and PurePosixPath(path).name in _FOR_THE_FOLDER:
                found |= self._under(PurePosixPath(path).parent)
            for test in self.tests_in.get(path, ()):
                if MODULE in bound or not bound.isdisjoint(names_of(test.id)):
                    found.add(test.id)
        return found

    def reading(self, change: FileChange) -> set[str]:
        """Find the tests that a file holds as text, such as doctests, or that may read it."""
        path = PurePosixPath(change.path)
        tests = self.tests_in.get(change.path, [])
        if path.suffix == ".py":
            if change.path not in self._sources:
                return set()
            return {doctest.id for doctest in tests if _overlaps(doctest, change.lines)}
        is_outside = path.parts[0] == ".."
        if is_outside or not (tests or self._may_be_data(path)) or not change.differs:
            return set()
        if tests:
            return {test.id for test in tests}
        if self._files_naming(path):
            return self.naming(path)
        for folder in path.parents:  # no code names it, so any test near it may read it
            if nearest := self._under(folder):
                return nearest
        return set()

    def naming(self, path: PurePosixPath) -> set[str]:
        """Find the tests whose code names this file or folder."""
        return self.using(map(Block, self._files_naming(path)))

    def _may_be_data(self, path: PurePosixPath) -> bool:
        is_hidden = any(part.startswith(".") for part in path.parts)
        if not is_hidden and path.suffix not in _PROSE and self.is_among_tests(str(path)):
            return True
        return bool(self._files_naming(path))

    def _files_naming(self, path: PurePosixPath) -> set[str]:
        """Find the files of test code that have this file's name in a statement."""
        longest_word = max(words_in(path.name), key=len, default="")
        blocks = self._uses.of(longest_word)
        return {block.path for block in blocks if block.node and path.name in block.code}

    def _known_as(self, block: Block) -> frozenset[str]:
        """Give the names that lead to a block. Only the product may name a fake's method."""
        return block.binds if block.path in self._sources else _concerns(block)

    def is_loaded_by_pytest(self, path: str) -> bool:
        """Whether this file, or one that imports it, is pytest's: tests, a conftest or fixtures."""
        with_fixtures = {block.path for block in self._uses.of("fixture")}
        return any(
            file in self.tests_in or file in with_fixtures or file.endswith(_FOR_THE_FOLDER)
            for file in (path, *self._loading(path))
        )

    def _find_loading(self, path: str) -> set[str]:
        """Find the files of test code that import this one, directly or through others."""
        found, waiting = set[str](), [path]
        while waiting:
            blocks = self._uses.of(module_name(waiting.pop()))
            new = {block.path for block in blocks if block.kind == "import"} - found
            found |= new
            waiting += new
        return found - {path}

    def _sees(self, user: Block, used: Block) -> bool:
        """Whether a name in one block can mean the other block.

        Fixtures need no import, and a test file's own may replace one that a conftest uses.
        """
        if user.path == used.path:
            return True
        if MODULE not in used.binds:
            if used.path in self._sources:
                return True
            is_fixture = used.function and "fixture" in used.text
            both_hold_tests = user.path in self.tests_in and used.path in self.tests_in
            if is_fixture and not both_hold_tests:
                return True
        return user.path in self._importers(used.path)

    def _find_importers(self, path: str) -> set[str]:
        return self._loading(path).union(block.path for block in self._uses.of(module_name(path)))

    def _under(self, folder: PurePosixPath) -> set[str]:
        files = (path for path in self.tests_in if folder in PurePosixPath(path).parents)
        return {test.id for path in files for test in self.tests_in[path]}

    @cached_property
    def _test_folders(self) -> set[PurePosixPath]:
        """The folders that hold tests, and no code under test at any depth."""
        with_code = {folder for path in self._sources for folder in PurePosixPath(path).parents}
        return {PurePosixPath(path).parent for path in self.tests_in} - with_code

    @cached_property
    def _uses(self) -> Uses:
        blocks: list[Block] = []
        for path in filter(self.is_test_code, {*project_files(self._root), *self.tests_in}):
            file = self._root / path
            if file.is_file():
                blocks += read_blocks(path, file.read_bytes())
        return Uses(blocks)


def module_name(path: str) -> str:
    """Give the last part of the name by which a file is imported."""
    file = PurePosixPath(path)
    return file.parent.name if file.stem == "__init__" else file.stem


def names_of(test: str) -> set[str]:
    """Give the names of a test's function and classes."""
    return words_in(function_of(test))


def _concerns(block: Block) -> frozenset[str]:
    """Give the names of the functions and classes that an edit to this block concerns.

    Whatever uses or inherits a class may use any member of it, so a member stands for its class.
    """
    if block.is_test or not block.binds:
        return block.binds
    return block.binds.union(block.scope[1:])


def _overlaps(test: CheckedTest, lines: Collection[int]) -> bool:
    return any(line in lines for line in range(test.line, test.end_line + 1))
