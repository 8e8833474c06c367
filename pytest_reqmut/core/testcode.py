"""Which of the project's Python files are test code or tooling, and so are not mutated."""

import re
from collections.abc import Collection, Iterable
from fnmatch import fnmatch
from posixpath import dirname

_TEST_FOLDERS = {"test", "tests"}
_TEST_HOME = re.compile(r"(\w+_)?(tests?|testing|specs?|e2e|integration|unit)|tests?_\w+")
"""A folder of such a name holds test code only if it holds tests."""
_TOOLING = ("conftest.py", "setup.py", "noxfile.py")


class TestCode:
    """Answers `path in test_code`, from the files that hold tests and pytest's `python_files`."""

    __test__ = False

    def __init__(
        self, files: Collection[str], patterns: Iterable[str] = ("test_*.py", "*_test.py")
    ) -> None:
        self.files = frozenset(files)
        self._patterns = [pattern for pattern in patterns if pattern != "*.py"]
        homes = set(map(dirname, files))
        self._homes = {home for home in homes if _TEST_HOME.fullmatch(home.split("/")[-1])}

    def __contains__(self, path: str) -> bool:
        *folders, name = path.split("/")
        return (
            path in self.files
            or name in _TOOLING
            or any(fnmatch(name, pattern) for pattern in self._patterns)
            or not _TEST_FOLDERS.isdisjoint(folders)
            or dirname(path) in self._homes
        )
