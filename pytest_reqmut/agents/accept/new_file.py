"""What can be told about a proposed test file without running it."""

from __future__ import annotations

import posixpath
import re
import warnings
from pathlib import Path, PurePosixPath

from pytest_reqmut.agents.answers import Rejected, refuse_directives
from pytest_reqmut.agents.files import check_inside, check_new
from pytest_reqmut.agents.tagging import tagged
from pytest_reqmut.core.files import is_generated
from pytest_reqmut.core.settings import Settings

_PLAIN_PATH = re.compile(r"(\w[\w. -]{0,99}/)*[^\W_][\w-]{0,99}\.py")
_READS_CODE = re.compile(r"\b(getsource\w*|findsource|__code__|linecache|(import|from) dis)\b")


def new_test_path(settings: Settings, written: str) -> str:
    """Check the path that an answer gives for a new test file. Raises `Rejected`."""
    path = _test_path(settings, written)
    check_new(settings.root, path)
    return path


def witness_path(settings: Settings, folder: str, stem: str) -> str:
    """Name a test file in this folder as the project's `python_files` wants it."""
    patterns = [posixpath.basename(pattern) for pattern in _patterns(settings)]
    pattern = next((each for each in patterns if each.count("*") == 1), "test_*.py")
    if pattern.startswith("test*"):
        stem = f"_{stem}"
    path = _test_path(settings, posixpath.join(folder, pattern.replace("*", stem)))
    if posixpath.dirname(path):
        check_inside(settings.root, posixpath.dirname(path))
    return path


def _patterns(settings: Settings) -> list[str]:
    """Give pytest's `python_files`.

    Where every file may hold tests, only the name keeps an answer from adding other code.
    """
    return [re.sub(r"(^|/)\*\.py$", r"\1test_*.py", each) for each in settings.python_files]


def _test_path(settings: Settings, written: str) -> str:
    path = posixpath.normpath(written.replace("\\", "/"))
    folders = [str(settings.root / folder) for folder in Path(path).parents][:-1]
    patterns = _patterns(settings)
    is_test = _PLAIN_PATH.fullmatch(path) and any(map(PurePosixPath(path).match, patterns))
    if not is_test or Path(path).name == "conftest.py" or any(map(is_generated, folders)):
        raise Rejected(
            f"{written!r} is not the path of a test file inside the project, "
            f"with a name like {' or '.join(patterns)}."
        )
    return path


def checked_source(path: str, source: str, tag: str, clause: str = "") -> str:
    """Check a module's text, and give it with `tag` on each test. Raises `Rejected`."""
    refuse_directives(source)
    if found := _READS_CODE.search(source):
        raise Rejected(f"It uses `{found[0]}`. Test what the code does, not how it is written.")
    source = source.removeprefix("\ufeff").replace("\r\n", "\n").rstrip() + "\n"
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            compile(source, path, "exec", dont_inherit=True)
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        raise Rejected(f"It does not compile: {error}.") from None
    return tagged(source, tag, clause) if tag else source
