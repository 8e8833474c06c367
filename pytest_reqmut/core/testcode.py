"""Which of the project's Python files look like test code or tooling, by their names and places."""

import re
from collections.abc import Collection, Iterable
from fnmatch import fnmatch
from pathlib import PurePosixPath

_TEST_FOLDERS = {"test", "tests"}
_MAYBE_TEST_FOLDER = re.compile(r"\w+_tests?|tests?_\w+|testing|specs?|e2e|integration|unit")
"""A folder of such a name may as well be a package of the product."""
_TOOLING = ("setup.py", "noxfile.py")


class TestCode:
    """Answers `path in test_code`, from the files that hold tests and pytest's `python_files`.

    `others` holds the project's other files. With them, a folder called `tests` must hold a test
    file to count.
    """

    __test__ = False

    def __init__(
        self,
        files: Collection[str],
        patterns: Iterable[str] = ("test_*.py", "*_test.py"),
        others: Iterable[str] | None = None,
    ) -> None:
        self.files = frozenset(files)
        self._patterns = [pattern for pattern in patterns if pattern != "*.py"]
        self._knows_all_files = others is not None
        named = filter(self._is_named_like_a_test, others or ())
        self._test_files = set(map(PurePosixPath, (*self.files, *named)))
        self._homes = {home for file in self._test_files if (home := _home_of(file))}

    def is_certain(self, path: str) -> bool:
        """Tell whether pytest itself treats the file as test code."""
        return path in self.files or PurePosixPath(path).name == "conftest.py"

    def lies_with_tests(self, path: str) -> bool:
        """Tell whether the file is in a folder that is given over to tests."""
        file = PurePosixPath(path)
        has_own_tests = file.with_name(f"test_{file.name}") in self._test_files
        for folder in file.parents:
            if folder.name in _TEST_FOLDERS:
                if folder in self._homes or not self._knows_all_files:
                    return True
            elif folder in self._homes and not has_own_tests:
                return True
        return False

    def __contains__(self, path: str) -> bool:
        return (
            self.is_certain(path)
            or PurePosixPath(path).name in _TOOLING
            or self._is_named_like_a_test(path)
            or self.lies_with_tests(path)
        )

    def _is_named_like_a_test(self, path: str) -> bool:
        name = path.rpartition("/")[2]
        return any(fnmatch(name, pattern) for pattern in self._patterns)


def _home_of(test_file: PurePosixPath) -> PurePosixPath | None:
    """Find the folder of tests that holds this file. A `tests.py` is about the code beside it."""
    for folder in reversed(test_file.parents):
        if folder.name in _TEST_FOLDERS:
            return folder
    if test_file.name == "tests.py":
        return None
    return next((f for f in test_file.parents if _MAYBE_TEST_FOLDER.fullmatch(f.name)), None)
