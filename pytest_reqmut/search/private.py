"""Keeps what the tests get from private files, variables and servers out of suggested tests.

A result is computed, so the project cannot be expected to spell it out. Where the tests use nothing
private, it need not. Elsewhere any unknown word may be a secret, or be made from one.
"""

from __future__ import annotations

import ast
import os
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

from pytest_reqmut.cache.variables import variables_that_count
from pytest_reqmut.core.harmless import harmless_in
from pytest_reqmut.observe.suite import Suite
from pytest_reqmut.search.steps import Script, statements
from pytest_reqmut.search.values import SHORTEST_SECRET
from pytest_reqmut.worker.mirror import below

_WORD = re.compile(r"[^\W_]+")
_LONGEST_FILLER = 2
"""The search makes up words as short as this."""
_MOST_CHARS = 1 << 20
_VERSION_FILE = "_version.py"
"""Build tools write it, and git ignores it. Other generated files may well hold secrets."""
_INSTALLED = [
    os.path.join(prefix, folder)
    for prefix in ("/usr", "/usr/local", sys.prefix, sys.base_prefix)
    for folder in ("bin", "lib", "lib64", "share")
]
"""Other folders there, such as `/usr/src` and `/usr/local/etc`, hold applications' own files."""
_OF_PYTHON = re.compile(r"(USER|LOGNAME|LANG|LANGUAGE|TZ|TERM)$|PYTHON|PYTEST|REQMUT|LC_")
"""The variables that Python, pytest and this plugin read in any session."""


class PrivateData:
    """What one suite may know that its repository does not. `answer` is a trusted text."""

    def __init__(self, suite: Suite, answer: str) -> None:
        root = Path(suite.project.root)
        files = (file for file in _private_files(suite) if file.name != _VERSION_FILE)
        texts = list(filter(None, map(_read, files)))
        texts += _private_variables(suite)
        self._is_used = bool(texts or suite.servers)
        self._private = _words(texts)
        public = (path for path in suite.project.files if _is_public(path, suite))
        known = (_read(root / path) for path in public if path in suite.used or _is_code(path))
        self._known = _words([answer, *known]) if self._is_used else set()
        self.may_show_in = cache(self._may_show_in)

    def _may_show_in(self, script: Script) -> bool:
        """Tell whether a test has a literal that may be private."""
        if not self._is_used:
            return False
        nodes = ast.walk(ast.parse("\n".join(statements(script))))
        values = (node.value for node in nodes if isinstance(node, ast.Constant))
        texts = (v.decode("latin-1") if isinstance(v, bytes) else str(v) for v in values)
        return any(
            word in self._private or (len(word) > _LONGEST_FILLER and not word.isdigit())
            for word in _words(texts) - self._known - {"none", "true", "false"}
        )


def _private_files(suite: Suite) -> Iterator[Path]:
    """Find the files that the tests read, and that are neither the repository's nor installed."""
    not_private = [*_INSTALLED, "/proc", "/sys", suite.folder, str(Path(__file__).parents[1])]
    not_private = list(map(os.path.realpath, not_private))
    for name in suite.touched("read", "runs"):
        if (path := suite.path_of(name)) is not None:
            if not _is_public(path, suite):
                yield Path(suite.project.root, path)
        elif "-packages" not in name and not any(below(name, top) for top in not_private):
            yield Path(name)


def _private_variables(suite: Suite) -> Iterator[str]:
    """Give the values of the environment variables that the tests or their libraries may read."""
    harmless = harmless_in(Path(suite.project.home))
    for name in variables_that_count(os.environ, suite.environment):
        value = os.environ[name]
        is_plain = len(value) < SHORTEST_SECRET or _is_path(value) or harmless.allows(value)
        if not is_plain and (harmless.allows(name) or not _OF_PYTHON.match(name)):
            yield value


def _is_path(value: str) -> bool:
    return os.path.isabs(value) and any(map(os.path.exists, value.split(os.pathsep)))


def _is_public(path: str, suite: Suite) -> bool:
    """Tell whether git tracks a file. New code counts too, unless it is ignored."""
    is_tracked = path in harmless_in(Path(suite.project.home)).tracked
    return path in suite.project.files and (is_tracked or _is_code(path))


def _is_code(path: str) -> bool:
    return path.endswith(".py")


def _read(file: Path) -> str:
    if file.suffix != ".pyc" and file.is_file():
        with suppress(OSError), file.open(encoding="utf-8", errors="replace") as text:
            return text.read(_MOST_CHARS)
    return ""


def _words(texts: Iterable[str]) -> set[str]:
    return {word for text in texts for word in _WORD.findall(text.casefold())}
