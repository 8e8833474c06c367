"""What can be told about a proposed test file without running it."""

from __future__ import annotations

import posixpath
import re
import warnings
from pathlib import Path, PurePosixPath

from pytest_reqmut.agents.accept.workspace import refuse_directives
from pytest_reqmut.agents.answers import Rejected
from pytest_reqmut.agents.files import check_new
from pytest_reqmut.agents.tagging import tag_above
from pytest_reqmut.core.files import is_generated
from pytest_reqmut.core.outline import Definition, Outline
from pytest_reqmut.core.settings import Settings
from pytest_reqmut.core.sources import apply_edits, split_lines

_PLAIN_PATH = re.compile(r"(\w[\w. -]{0,99}/)*[^\W_][\w-]{0,99}\.py")
_READS_CODE = re.compile(r"\b(getsource\w*|findsource|__code__|linecache|(import|from) dis)\b")


def new_test_path(settings: Settings, written: str) -> str:
    path = posixpath.normpath(written.replace("\\", "/"))
    folders = [str(settings.root / folder) for folder in Path(path).parents][:-1]
    # Where every file may hold tests, only the name keeps an answer from adding other code.
    patterns = [re.sub(r"(^|/)\*\.py$", r"\1test_*.py", each) for each in settings.python_files]
    is_test = _PLAIN_PATH.fullmatch(path) and any(map(PurePosixPath(path).match, patterns))
    if not is_test or Path(path).name == "conftest.py" or any(map(is_generated, folders)):
        raise Rejected(
            f"{written!r} is not the path of a test file inside the project, "
            f"with a name like {' or '.join(patterns)}."
        )
    check_new(settings.root, path)
    return path


def checked_source(path: str, source: str, tag: str) -> str:
    """The source, with `tag` above each test that lacks it."""
    refuse_directives(source)
    if found := _READS_CODE.search(source):
        raise Rejected(f"It uses `{found[0]}`. Test what the code does, not how it is written.")
    source = source.removeprefix("\ufeff").rstrip() + "\n"
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            compile(source, path, "exec", dont_inherit=True)
        outline = Outline(source)
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        raise Rejected(f"It does not compile: {error}.") from None
    lines = split_lines(source)
    untagged = [
        test
        for test in outline.definitions
        if tag and test.outermost_function is test and test.node.name.startswith("test")
        if not _has_tag(lines, test, tag)
    ]
    return apply_edits(source, [tag_above(path, lines, test, [tag]) for test in untagged])


def _has_tag(lines: list[str], test: Definition, tag: str) -> bool:
    """Only a comment of IDs just above counts: a second tag is harmless, and a missed one not."""
    above = lines[test.first - 2].strip() if test.first > 1 else ""
    names = above.partition(": ")[0].lstrip("# ").split(",")
    return above.startswith("#") and tag in map(str.strip, names)
