"""Which changed Python files are mutated even if no test loads them, and why others are not."""

import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import PurePosixPath

from pytest_reqmut.changes.affected import AffectedTests, module_name
from pytest_reqmut.changes.blocks import read_blocks, words_in
from pytest_reqmut.core.git import FileChange, Repository, real_path
from pytest_reqmut.core.model import Source
from pytest_reqmut.core.settings import Settings
from pytest_reqmut.core.testcode import TestCode

_TOOLING = re.compile(
    r"(docs?|examples?|bench(marks?)?|scripts|build|\.[^/]+)/.*|(.*/)?(migrations|alembic)/.*"
    r"|(.*/)?(manage|fabfile|dodo|wsgi|asgi|setup|noxfile)\.py"
)
_IMPORT = re.compile(r"^[ \t]*(?:from [\w. ]+)?import[ \t]+(?:\([^)]*\)|.*)", re.MULTILINE)


def open_repository(settings: Settings) -> Repository | None:
    """Open the comparison that the user asked for, if any. A bad ref is a usage error."""
    if ref := settings.gates.no_worse_than:
        return Repository(settings.root, ref, "--reqmut-no-worse-than")
    return Repository(settings.root, settings.diff) if settings.diff else None


def changed_sources(settings: Settings) -> list[str]:
    """List the changed files that are mutated even if no test loads them."""
    repository = open_repository(settings)
    return sources_among(repository.changes(), settings) if repository else []


def sources_among(changes: Iterable[FileChange], settings: Settings) -> list[str]:
    test_code = TestCode(())
    paths = (change.path for change in changes if _is_code(change))
    return [path for path in paths if path not in test_code and not _left_out(path, settings)]


def not_mutated(
    changes: Iterable[FileChange],
    tests: AffectedTests,
    sources: Mapping[str, Source],
    settings: Settings,
) -> Iterator[tuple[str, str]]:
    """List each changed file that may hold code under test but has no mutants, and why."""
    mutated = {real_path(settings.root, path) for path in sources}
    imports = (line for source in sources.values() for line in _IMPORT.findall(source.text))
    imported = words_in(" ".join(imports))
    for change in changes:
        path = change.path
        if path in mutated or not _is_code(change):
            continue
        if path == change.old_path and not change.differs:
            continue
        if not tests.is_test_code(path):
            why = _left_out(path, settings)
            yield path, why or "it is ignored, generated, unreadable or a helper of the tests"
        elif module_name(path) in imported and not _shadowed(path, sources):
            yield path, "it counts as test code, but the code under test imports that name"
        elif _TOOLING.fullmatch(path) and path not in tests.tests_in:
            yield path, "it looks like tooling"
        elif _only_named_like_a_test(change, tests):
            yield path, "it is named like a test file, but holds no test"


def _is_code(change: FileChange) -> bool:
    return change.path.endswith(".py") and not change.path.startswith("../") and change.exists


def _left_out(path: str, settings: Settings) -> str:
    """Give the reason not to mutate a changed file that no test loads, if there is one."""
    if settings.sources:
        file = (settings.root / path).resolve()
        named = any(file.is_relative_to(source.resolve()) for source in settings.sources)
        return "" if named else "it is outside --reqmut-source"
    return "it looks like tooling, and no test loads it" if _TOOLING.fullmatch(path) else ""


def _shadowed(path: str, sources: Iterable[str]) -> bool:
    """Whether the code under test has a module of this name, which its imports then mean."""
    return module_name(path) in map(module_name, sources)


def _only_named_like_a_test(change: FileChange, tests: AffectedTests) -> bool:
    """Whether nothing but its name makes a file test code."""
    neighbour = str(PurePosixPath(change.path).with_name("module.py"))
    return not (
        change.path in tests.tests_in
        or change.path.endswith("conftest.py")
        or tests.is_test_code(neighbour)
        or any(block.is_test for block in read_blocks(change.path, change.new))
    )
