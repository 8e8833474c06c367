"""Whose tests a changed file affects. In doubt it names too many requirements, never too few."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache, cached_property
from pathlib import Path

from pytest_reqmut.core.git import Change
from pytest_reqmut.core.ids import key
from pytest_reqmut.core.model import CheckedTest, Trace
from pytest_reqmut.select.blocks import MODULE, Block, reached, read_blocks, words_in
from pytest_reqmut.select.only import bare_id

_TEST_FILE = re.compile(r"test_.*\.py|.*_test\.py")
_TEST_FOLDERS = ("test", "tests", "testing")
_PROSE = (".md", ".rst")
_RANGE = re.compile(
    r"\b([A-Z]+)[-_]?(\d{1,4}) ?(?:-|\u2013|\.\.\.?|to|through) ?(?:\1[-_]?)?(\d{1,4})\b"
)


class Suite:
    """All paths are absolute, with symlinks resolved."""

    def __init__(
        self, root: Path, trace: Trace, tests: Sequence[CheckedTest], sources: set[Path]
    ) -> None:
        self.root = root.resolve()
        self.trace = trace
        self.sources = sources
        self.locate = cache(lambda path: (root / path).resolve())
        self.tests_in: defaultdict[Path, list[CheckedTest]] = defaultdict(list)
        for test in tests:
            for path in {test.id.partition("::")[0], test.path} - {""}:
                self.tests_in[self.locate(path)].append(test)
        self.claims: defaultdict[str, set[str]] = defaultdict(set)
        for requirement in trace.requirements:
            for id in requirement.tests:
                self.claims[id].add(requirement.id)

    def requirements_touched(self, change: Change) -> set[str]:
        path = change.path
        if "__pycache__" in path.parts:
            return set()
        if path.name == "conftest.py":
            return self._conftest(change)
        if path in self.sources:  # its only tests are doctests
            tests = self.tests_in.get(path, [])
            return self._claimed(t for t in tests if _overlaps(t, change.lines))
        if path.suffix == ".py" and (path in self.tests_in or _TEST_FILE.fullmatch(path.name)):
            return self._test_module(change)
        if not path.is_relative_to(self.root) or not change.differs:
            return set()
        if path in self.tests_in:
            return self._of_files([path]) | self._named_in(change.old.decode(errors="replace"))
        if path.suffix != ".py":
            return self._data_file(path)
        if path.name == "__init__.py" and self._test_folder(path):
            return self._under(path.parent) | self._of_files(self._users([path]))
        return self._of_files(self._users([path])) if self._is_support(path) else set()

    def _conftest(self, change: Change) -> set[str]:
        if change.path == change.old_path and read_blocks(change.old) == read_blocks(change.new):
            return set()
        return self._under(change.path.parent) | self._under(change.old_path.parent)

    def _test_module(self, change: Change) -> set[str]:
        old, new = read_blocks(change.old), read_blocks(change.new)
        added, gone = set(new) - set(old), set(old) - set(new)
        names = {name for block in added | gone for name in block.binds}
        affected = added.union(reached(new, names))
        lines = {line for block in affected for line in block.lines}
        in_use = names.union(*(block.binds for block in affected))
        touched = self._claimed(
            test
            for test in self.tests_in.get(change.path, [])
            if MODULE in names
            or (self.locate(test.path) == change.path and _overlaps(test, lines))
            or not in_use.isdisjoint(words_in(test.id.partition("::")[2].partition("[")[0]))
        )
        if any(not _is_test(block) for block in gone):
            touched |= self._of_files(self._users([change.path]))
        # Tests may have lost a tag, which only the old text can tell.
        touched |= self._named_in("\n".join(block.text for block in gone))
        touched |= self._named_in(change.old_path.stem) ^ self._named_in(change.path.stem)
        present = {(block.scope, block.function) for block in new}
        for block in gone:
            if _is_test(block) and (block.scope, block.function) not in present:
                touched |= self._lost(block, old, change)
        return touched

    def _lost(self, test: Block, old: Sequence[Block], change: Change) -> set[str]:
        """Requirements that a deleted test may have had from its class, its file or a banner."""
        around = [block.text for block in old if not block.binds.isdisjoint(test.scope)]
        found = self._named_in("\n".join([test.text, change.old_path.stem, *around]))
        return found or self._of_files([change.path]) | self._named_in(
            "\n".join(block.text for block in old)
        )

    def _data_file(self, path: Path) -> set[str]:
        if readers := [file for file, text in self._texts.items() if path.name in text]:
            return self._of_files([*readers, *self._users(readers)])
        hidden = any(part.startswith(".") for part in path.relative_to(self.root).parts)
        if hidden or path.suffix in _PROSE or not self._test_folder(path):
            return set()
        return next(filter(None, map(self._under, path.parents)), set())

    def _users(self, modules: Iterable[Path]) -> set[Path]:
        """The suite's files that name these modules, directly or through others."""
        found: set[Path] = set()
        queue = list(modules)
        while queue:
            module = queue.pop()
            name = module.parent.name if module.stem == "__init__" else module.stem
            users = self._files_with.get(name, set()) - found - {module}
            found |= users
            queue.extend(users)
        return found

    def _test_folder(self, path: Path) -> bool:
        """Whether the path lies in a folder that is meant for tests."""
        return any(
            folder.name in _TEST_FOLDERS or folder in self._folders
            for folder in path.parents
            if folder != self.root and folder.is_relative_to(self.root)
        )

    def _is_support(self, path: Path) -> bool:
        return path not in self.sources and (
            path.parent in self._folders or self._test_folder(path)
        )

    @cached_property
    def _folders(self) -> set[Path]:
        """Those that hold tests and no code under test."""
        return {path.parent for path in self.tests_in} - {path.parent for path in self.sources}

    @cached_property
    def _texts(self) -> dict[Path, str]:
        """Test modules, conftest.py files and helper modules."""
        files = set(self.tests_in)
        for folder in {parent for path in self.tests_in for parent in path.parents}:
            files.add(folder / "conftest.py")
            if self._test_folder(folder / "conftest.py"):
                files.update(folder.rglob("*.py"))
        return {
            path: path.read_text("utf-8", "replace")
            for path in files - self.sources
            if path.is_file()
        }

    @cached_property
    def _files_with(self) -> dict[str, set[Path]]:
        files: dict[str, set[Path]] = {}
        for path, text in self._texts.items():
            for word in words_in(text):
                files.setdefault(word, set()).add(path)
        return files

    def _under(self, folder: Path) -> set[str]:
        files = [path for path in self.tests_in if path.is_relative_to(folder)]
        return self._of_files(files)

    def _of_files(self, files: Iterable[Path]) -> set[str]:
        found: set[str] = set()
        for path in files:
            if path.name == "conftest.py":
                found |= self._under(path.parent)
            else:
                found |= self._claimed(self.tests_in.get(path, []))
        return found

    def _claimed(self, tests: Iterable[CheckedTest]) -> set[str]:
        return {id for test in tests for id in self.claims.get(test.id, ())}

    def _named_in(self, text: str) -> set[str]:
        """Requirements whose ID is in the text, in any punctuation or within a range."""
        if self.trace.stand_ins or not text:
            return set()
        ranges = [
            f"{prefix}{number}"
            for prefix, first, last in _RANGE.findall(text)
            for number in range(int(first), int(last) + 1)
        ]
        spelled_out = " ".join([re.sub(r"Test(?=[A-Z])", " ", text), *ranges])
        words = f"-{key(spelled_out)}-"
        return {row.id for row in self.trace.requirements if f"-{key(bare_id(row.id))}-" in words}


def _is_test(block: Block) -> bool:
    return block.function.startswith("test")


def _overlaps(test: CheckedTest, lines: Iterable[int]) -> bool:
    return any(test.line <= line <= test.end_line for line in lines)
