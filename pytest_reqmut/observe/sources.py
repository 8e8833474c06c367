"""Which files to mutate, and a note on all project code that the tests run but that is left out."""

from __future__ import annotations

import os
import sys
import sysconfig
import tempfile
from collections.abc import Collection, Iterator
from pathlib import Path
from posixpath import dirname

from pytest_reqmut.core.model import Note
from pytest_reqmut.core.testcode import TestCode
from pytest_reqmut.observe.suite import Suite
from pytest_reqmut.worker.mirror import below


def choose_sources(
    suite: Suite, test_code: TestCode, extra: Collection[str]
) -> tuple[list[str], list[Note]]:
    """`extra` holds files to mutate even if no test loads them."""
    project, notes = suite.project, list[Note]()
    if not suite.ids:
        text = "No tests were selected, so nothing was mutated."
        return [], [Note("no-tests", text, broken=True)]
    ran = {path for path in suite.used | suite.uncopied if _is_python(project.root, path)}
    ignored = ran - project.files
    wanted = (project.named or ran - ignored) | (project.files & set(extra))
    paths = {path for path in wanted if path in project.named_files or path not in test_code}
    installed = os.path.join(suite.folder, "installed")
    stale = paths & project.stale
    stale &= suite.paths(name for name in suite.touched("runs") if below(name, installed))

    if stale:
        text = "Not mutated, because the tests import a stale installed copy; reinstall the project"
        notes.append(Note("stale", text, tuple(sorted(stale)), broken=True))
    elif not paths:
        where = "under --reqmut-source" if project.named else "that the tests run in the rootdir"
        text = f"No code to mutate: looked for Python files, other than tests, {where}."
        advice = "" if project.named else " Name the code with --reqmut-source=PATH."
        notes.append(Note("no-code", text + advice, broken=True))
    left_out = [
        *(f"{path} (git ignores it)" for path in sorted(ignored) if path not in test_code),
        *(f"{path} (named like a test)" for path in _doubtful(wanted - paths, test_code)),
        *(f"{name} (outside the rootdir)" for name in sorted(set(_outside(suite)))),
    ]
    if left_out and not project.named:
        text = "The tests run this code, but it was not mutated; --reqmut-source=PATH includes it"
        notes.append(Note("left-out", text, tuple(left_out)))
    return sorted(paths - stale), notes


def _is_python(root: str, path: str) -> bool:
    """Template engines run code under the template's name."""
    suffix = os.path.splitext(path)[1]
    return suffix in (".py", ".pyw", "") and os.path.isfile(os.path.join(root, path))


def _doubtful(paths: Collection[str], test_code: TestCode) -> list[str]:
    """Files that count as test code, though they hold no test and lie in no folder of tests."""

    def is_plain(path: str) -> bool:
        in_folder = f"{dirname(path)}/any.py" in test_code
        return in_folder or path in test_code.files or path.endswith("conftest.py")

    return sorted(path for path in paths if not is_plain(path))


def _outside(suite: Suite) -> Iterator[str]:
    """The folders of code that is neither the project's, nor installed, nor temporary."""
    project, temporary = suite.project, os.path.realpath(tempfile.gettempdir())
    known = [suite.folder, str(Path(__file__).parents[1]), sys.prefix, sysconfig.get_path("stdlib")]
    known = [*map(os.path.realpath, known), *[temporary] * (not below(project.root, temporary))]
    for name in suite.touched("runs"):
        is_known = any(below(name, top) for top in known) or "-packages" in name
        if not (is_known or project.path_of(name)) and name[-3:] == ".py" and os.path.isfile(name):
            yield Path(os.path.relpath(os.path.dirname(name), project.root)).as_posix()
