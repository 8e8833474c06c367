"""Chooses the files to mutate, and gives the reason for each that is left out."""

from __future__ import annotations

import os
import sys
import sysconfig
import tempfile
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from pytest_reqmut.core.files import in_generated_folder, repository_top
from pytest_reqmut.core.model import Note
from pytest_reqmut.core.testcode import TestCode
from pytest_reqmut.observe.boilerplate import OMITTED, Omitted, kind_of_boilerplate
from pytest_reqmut.observe.helpers import find_test_code
from pytest_reqmut.observe.installed import is_library
from pytest_reqmut.observe.suite import Suite
from pytest_reqmut.worker.mirror import below

HELPER = "for tests or tooling"
IGNORED = "ignored by git"
OUTSIDE = "outside the repository"


@dataclass(frozen=True)
class Sources:
    """The choice of files."""

    paths: list[str]
    left_out: Mapping[str, str]
    """The reason for each file that is not mutated, unless it is plainly a part of the tests."""
    notes: list[Note]


class SourceChooser:
    """Sorts the files of one observed suite into product code and the rest."""

    def __init__(self, suite: Suite, python_files: Iterable[str]) -> None:
        self._suite, self._project = suite, suite.project
        self._root = Path(suite.project.root)
        tests = (test for test in suite.descriptions if not test.doctest)
        holding_tests = {path for test in tests for path in (test.path, test.module)}
        self._by_name = TestCode(holding_tests, python_files, suite.project.files)
        self._omitted = Omitted(self._root, Path(suite.project.home))
        self._ran = set(filter(self._is_own_code, suite.used | suite.uncopied))
        self._read = cache(self._read_text)

    def choose(
        self, extra: Collection[str] = (), mapped: Collection[str] = (), keep: Collection[str] = ()
    ) -> Sources:
        """Choose among the files that the tests run, or those under --reqmut-source.

        The other three are mutated even if no test loads them. `mapped` files, which the map names,
        are never taken for boilerplate, and those to `keep` not for test helpers either.
        """
        project = self._project
        if not self._suite.ids:
            text = "No tests were selected, so nothing was mutated."
            return Sources([], {}, [Note("no-tests", text, broken=True)])
        if project.named:
            wanted = project.named | project.files.intersection((*extra, *keep))
        else:
            wanted = project.files.intersection((*self._ran, *extra, *mapped, *keep))
        test_code = find_test_code(wanted | self._ran, self._by_name, project.files, self._read)
        kept = {path for path in keep if not self._by_name.is_certain(path)} | project.named_files

        paths, left_out = set(), {}
        for path in wanted:
            if path in kept:
                paths.add(path)
            elif path in test_code:
                if not (self._by_name.is_certain(path) or self._by_name.lies_with_tests(path)):
                    left_out[path] = HELPER
            elif path not in mapped and (kind := self._kind_of_boilerplate(path)):
                left_out[path] = kind
            else:
                paths.add(path)
        if not project.named:
            left_out.update(dict.fromkeys(self._ran - project.files - test_code, IGNORED))
            left_out.update(dict.fromkeys(map(self._shown, _packages(self._suite)), OUTSIDE))
        stale = self._stale(paths)
        return Sources(sorted(paths - stale), left_out, list(self._notes(paths, stale)))

    def _is_own_code(self, path: str) -> bool:
        """Tell whether a file that ran is the project's Python, and no template or library."""
        file = self._root / path
        if file.suffix not in (".py", ".pyw", "") or not os.path.isfile(file):
            return False
        if path in self._project.files:
            return True
        return not (in_generated_folder(self._root, path) or is_library(file))

    def _read_text(self, path: str) -> str:
        try:
            return (self._root / path).read_text("utf-8-sig", "replace")
        except OSError:
            return ""  # the analysis names it as unreadable

    def _kind_of_boilerplate(self, path: str) -> str:
        kind = kind_of_boilerplate(self._read(path))
        return OMITTED if not kind and path in self._omitted else kind

    def _shown(self, package: Path) -> str:
        return Path(os.path.relpath(package, self._project.home)).as_posix()

    def _stale(self, paths: set[str]) -> set[str]:
        """Pick the files of which the tests ran an installed copy that differs."""
        suite = self._suite
        installed = os.path.join(suite.folder, "installed")
        ran = suite.paths(name for name in suite.touched("runs") if below(name, installed))
        return paths & self._project.stale & ran

    def _notes(self, paths: set[str], stale: set[str]) -> Iterator[Note]:
        if stale:
            text = (
                "Not mutated, because the tests import a stale installed copy; "
                "reinstall the project"
            )
            yield Note("stale", text, tuple(sorted(stale)), broken=True)
        elif not paths:
            text = "No code to mutate: looked for Python files, other than tests,"
            if self._project.named:
                text += " under --reqmut-source."
            else:
                text += " that the tests run. Name the code with --reqmut-source=PATH."
            yield Note("no-code", text, broken=True)


def code_beside_rootdir(suite: Suite) -> set[str]:
    """Find the packages that the tests ran from elsewhere in the repository, and workers lack."""
    home = Path(suite.project.home)
    top = repository_top(home)
    if top is None or suite.project.named:
        return set()
    inside = (package for package in _packages(suite) if package.is_relative_to(top))
    return {
        Path(os.path.relpath(package, home)).as_posix()
        for package in inside
        if not in_generated_folder(top, package.relative_to(top).as_posix())
    }


def _packages(suite: Suite) -> set[Path]:
    """Find the code that ran and is neither the project's, nor installed, nor temporary."""
    project = suite.project
    known = [suite.folder, str(Path(__file__).parents[1]), sys.prefix, sysconfig.get_path("stdlib")]
    temporary = os.path.realpath(tempfile.gettempdir())
    if not below(project.home, temporary):
        known.append(temporary)
    known = [os.path.realpath(folder) for folder in known]

    found = set()
    for name in suite.touched("runs"):
        is_known = "-packages" in name or any(below(name, folder) for folder in known)
        if is_known or not name.endswith(".py") or project.path_of(name):
            continue
        if os.path.isfile(name) and not is_library(Path(name)):
            found.add(_top_level(Path(name), Path(project.home)))
    return found


def _top_level(file: Path, home: Path) -> Path:
    """Find the outermost package that holds this file but not the rootdir, or else the file."""
    place = file
    while (place.parent / "__init__.py").exists() and not home.is_relative_to(place.parent):
        place = place.parent
    return place
