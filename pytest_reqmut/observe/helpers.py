"""Tells test code from product code, by where a file lies, what it imports and who imports it."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Iterable, Iterator
from pathlib import PurePosixPath

from pytest_reqmut.core.testcode import TestCode

_SUPPORT_NAME = re.compile(
    r"_?(tests?|testing|test_?(util|helper|base|case)s?|fixtures?|factor(y|ies)|helpers?|mocks?"
    r"|fakes?)"
)
_IMPORTS_TEST_LIBRARY = re.compile(
    r"(?m)^(from|import) (pytest|unittest|mock|hypothesis|factory|(django|rest_framework)\.test)\b"
)
_IMPORT = re.compile(r"(?m)^[ \t]*(?:from +(\.*)([\w.]*) +)?import +(\([^)]*\)|.*)")
_TEST_CASE = re.compile(r"(?m)^class \w+\([^)]*TestCase\b")


def find_test_code(
    paths: Collection[str], by_name: TestCode, files: Collection[str], read: Callable[[str], str]
) -> set[str]:
    """Pick the tests and their helpers from `paths`. `files` holds all the project's files.

    A file that only looks like a helper is product code once other product code imports it.
    """
    certain = {path for path in paths if by_name.is_certain(path)}
    helpers = {p for p in paths if p not in certain and (p in by_name or _supports_tests(p, read))}
    unread = [path for path in paths if path not in certain and path not in helpers]
    by_module = _by_module_name(paths, files)
    while unread and helpers:
        importer = unread.pop()
        imported = helpers.intersection(_imported_files(importer, read(importer), by_module))
        helpers -= imported
        unread += imported
    return certain | helpers


def _supports_tests(path: str, read: Callable[[str], str]) -> bool:
    """Tell whether a file uses a test library, and has a helper's name or a base class of tests."""
    text = read(path)
    if not _IMPORTS_TEST_LIBRARY.search(text):
        return False
    file = PurePosixPath(path)
    is_named_so = _SUPPORT_NAME.fullmatch(file.stem) or _SUPPORT_NAME.fullmatch(file.parent.name)
    return bool(is_named_so or _TEST_CASE.search(text))


def _module_parts(path: str) -> tuple[str, ...]:
    file = PurePosixPath(path)
    return file.parent.parts if file.stem == "__init__" else (*file.parent.parts, file.stem)


def _by_module_name(paths: Iterable[str], files: Collection[str]) -> dict[str, list[str]]:
    """Map each dotted name to the files that it may mean. No name starts inside a package."""
    found: dict[str, list[str]] = {}
    for path in paths:
        parts = _module_parts(path)
        for start in range(len(parts)):
            if not start or "/".join((*parts[:start], "__init__.py")) not in files:
                found.setdefault(".".join(parts[start:]), []).append(path)
    return found


def _imported_files(path: str, text: str, by_module: dict[str, list[str]]) -> Iterator[str]:
    """Yield the files that this one imports. A name that fits several files is no evidence."""
    for name in _imported_names(path, text):
        if len(found := by_module.get(name, [])) == 1:
            yield found[0]


def _imported_names(path: str, text: str) -> Iterator[str]:
    """Yield each dotted name that an import statement may load. A parser would be much slower."""
    folder = PurePosixPath(path).parent.parts
    for dots, module, names in _IMPORT.findall(text):
        package = list(folder[: len(folder) - len(dots) + 1]) if dots else []
        if module:
            package.append(module)
        yield ".".join(package)
        for entry in re.sub(r"#.*|[()]", "", names).split(","):
            yield ".".join([*package, *entry.split()[:1]])
