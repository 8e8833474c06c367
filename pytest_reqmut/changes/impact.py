"""What the changed files mean for the present code and tests. In doubt, more is affected."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Sequence
from functools import cached_property
from pathlib import Path, PurePosixPath

from pytest_reqmut.changes.affected import AffectedTests, names_of
from pytest_reqmut.changes.blocks import Block, edited_blocks, words_in
from pytest_reqmut.changes.extensions import only_extends
from pytest_reqmut.changes.influence import Influence
from pytest_reqmut.changes.settings import ConfigChanges
from pytest_reqmut.changes.wiring import keeps_wiring
from pytest_reqmut.core.git import FileChange, real_path
from pytest_reqmut.core.model import Result

_NOT_DATA = (".py", ".pyi", ".md", ".rst", ".patch", ".diff")
_FOR_TESTS = re.compile(r"(^|[/_])(py)?test|assert", re.IGNORECASE)
"""In the path or name of a helper that a package ships for tests, as in `shop/testing.py`."""


class Impact:
    """The code and the tests that a change touches. Its sets hold the IDs of present tests.

    `read` holds the files that the tests opened or ran, and `ours` those that only reqmut reads.
    `seen_using` gives the tests that were seen to run some lines of a file, or to open it.
    """

    def __init__(
        self,
        root: Path,
        changes: Sequence[FileChange],
        now: Result,
        read: Collection[str] = (),
        ours: Collection[str] = (),
        seen_using: Callable[[str, Collection[int]], set[str]] = lambda path, lines: set(),
    ) -> None:
        self._now, self._read_files, self._seen_using = now, read, seen_using
        self._sources = {real_path(root, path): path for path in now.sources}
        self.tests = AffectedTests(root, now.tests, now.sources)
        self.config = ConfigChanges(root, changes)
        specs = {*now.specs, *(row.path for row in now.requirements if not now.stand_ins)}
        self.specs = {real_path(root, path) for path in specs if path}
        not_for_tests = self.specs.union(ours)
        self._changes = [change for change in changes if change.path not in not_for_tests]
        self._specs_as_data = [c for c in changes if c.path in self.specs and c.path in read]
        self._gone_from_tests: list[Block] = []
        self._added_to_tests: list[Block] = []
        self._gone_from_code: list[Block] = []
        self._added_to_code: list[Block] = []
        self._runs_unmeasured = False
        """Tests run changed code that has no coverage, since it is not mutated."""
        for change in self._changes:
            if change.path.endswith(".py"):
                self._read(change)
        self.code = Influence(
            now.sources, self._sources, self._gone_from_code, self._added_to_code, seen_using
        )

    def _read(self, change: FileChange) -> None:
        gone, added = edited_blocks(change, lambda block: block.code)
        if self.tests.is_test_code(change.path):
            self._gone_from_tests += gone
            self._added_to_tests += added
            if change.path != change.old_path and change.old_path.endswith("conftest.py"):
                self._gone_from_tests += [Block(change.old_path), Block(change.path)]
        elif change.path in self._sources or not change.exists:
            self._gone_from_code += gone
            self._added_to_code += added
        elif change.path in self._read_files and (gone or added):
            self._runs_unmeasured = True

    @property
    def is_none(self) -> bool:
        """Whether no test reads, runs or is configured by anything that changed."""
        in_code = self._gone_from_code or self._added_to_code
        in_tests = self._gone_from_tests or self._added_to_tests
        return not (in_code or in_tests or self._readers or self.reaches_all)

    @cached_property
    def rewritten(self) -> set[str]:
        """The tests whose code, fixtures or data differ in more than names, place or layout."""
        gone = list(filter(_is_content, self._gone_from_tests))
        added = list(filter(_is_content, self._added_to_tests))
        # A block that only moved is as often among the gone as among the added.
        was, now = Counter(map(_content, gone)), Counter(map(_content, added))
        edited = [b for b in (*gone, *added) if was[_content(b)] != now[_content(b)]]
        return self.tests.using(edited) | self._readers

    @cached_property
    def disturbed(self) -> set[str]:
        """The tests that may catch less: their code, fixtures, helpers, data or settings changed.

        A test that `only_extends` its old version is not among them.
        """
        if self.reaches_all:
            return {test.id for test in self._now.tests}
        values = [block for block in self.code.reached if block.node and not block.function]
        shipped = (b for b in self._gone_from_code if _FOR_TESTS.search(f"{b.path}/{b.function}"))
        named = self.tests.using([*self._test_edits, *values, *shipped])
        present = set(self._test_edits).intersection(self._added_to_tests)
        seen = (self._seen_using(block.path, block.lines) for block in present if block.function)
        return named.union(self._readers, *seen)

    @cached_property
    def edited(self) -> set[str]:
        """Those of the disturbed tests whose own function changed."""
        found = set()
        for block in self._test_edits:
            for test in self.tests.tests_in.get(block.path, ()):
                if block.is_test and block.function in names_of(test.id):
                    found.add(test.id)
        return found

    @cached_property
    def words_of_old_tests(self) -> set[str]:
        """The words in the test code that was edited or deleted, as it was."""
        gone = set(self._test_edits).intersection(self._gone_from_tests)
        return set().union(*(words_in(block.text) for block in gone))

    @cached_property
    def _test_edits(self) -> list[Block]:
        """The blocks of test code that are gone or new, but for tests that were only extended."""
        added: defaultdict[object, list[Block]] = defaultdict(list)
        for block in self._added_to_tests:
            added[block.path, block.scope, block.function].append(block)
        extended: set[Block] = set()
        for old in self._gone_from_tests:
            namesakes = added[old.path, old.scope, old.function]
            is_collected = old.path in self.tests.tests_in
            if is_collected and len(namesakes) == 1 and only_extends(old, namesakes[0]):
                extended.update((old, namesakes[0]))
        return [b for b in (*self._gone_from_tests, *self._added_to_tests) if b not in extended]

    @property
    def rewires(self) -> bool:
        """Whether a test may have ceased to run some code, and run no changed line in its place.

        Today's coverage cannot tell who used to run a function that is gone or not registered.
        """
        return not all(keeps_wiring(c) for c in self._changes if c.path.endswith(".py"))

    @cached_property
    def _readers(self) -> set[str]:
        """The tests that a changed file holds as text, or that may read one."""
        found = set[str]().union(*map(self.tests.reading, self._changes))
        for change in self._changes:
            path = PurePosixPath(change.path)
            if path.suffix != ".py" and self.tests.is_among_tests(change.path) and change.differs:
                found |= self._seen_using(change.path, ())
                if str(path.parent) in self._read_files:  # tests list it, perhaps at import
                    found |= self.tests.naming(path.parent)
        return found

    @cached_property
    def reaches_all(self) -> bool:
        """Whether the change may matter to any test, so that none can be told from the others."""
        return (
            self.config.affect_tests
            or self._runs_unmeasured
            or any(change.differs for change in self._specs_as_data)
            or any(map(self._is_data_of_the_code, self._changes))
            or self.code.may_act_anywhere
            or any(map(self._is_setting_for_tests, self._test_edits))
        )

    def _is_setting_for_tests(self, block: Block) -> bool:
        """Whether it is a value in a file that is loaded by its name, as Django's settings are."""
        is_value = block.kind == "statement" and block.path in self._read_files
        return is_value and not self.tests.is_loaded_by_pytest(block.path)

    def _is_data_of_the_code(self, change: FileChange) -> bool:
        """Whether the code under test may read this changed file."""
        path = PurePosixPath(change.path)
        was_listed = not change.exists and str(path.parent) in self._read_files
        if (change.path in self._read_files or was_listed) and path.suffix != ".py":
            is_test_data = self.tests.is_among_tests(change.path) and self.tests.reading(change)
            return change.differs and not is_test_data
        if change.path.endswith(_NOT_DATA):
            return False
        packages = {PurePosixPath(source).parent for source in self._sources if "/" in source}
        is_in_a_package = not packages.isdisjoint(path.parents)
        is_named = any(path.name in source.text for source in self._now.sources.values())
        return (is_named or is_in_a_package) and change.differs


def _is_content(block: Block) -> bool:
    return block.kind in ("function", "statement") or bool(block.decorators)


def _content(block: Block) -> str:
    """Give a block's code, and that of a test or a class without its name."""
    if block.is_test or block.kind == "class":
        return block.code.replace(repr(getattr(block.node, "name", "")), "", 1)
    return block.code
