"""Decides which run-time values and text may be shown in a hint, report, task, log or cache.

A running program holds secrets, and neither a name nor a shape gives them away. So nothing is
shown unless the project's tracked Python files already spell it out: whoever can read the
repository learns nothing new from it.
"""

from __future__ import annotations

import ast
import builtins
import keyword
import os
import re
import subprocess
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache, cached_property
from itertools import groupby
from pathlib import Path

from pytest_reqmut.core.files import project_files
from pytest_reqmut.core.outline import Outline

HIDDEN = "<hidden>"
"""What stands in for text that is not known to be harmless."""

_WORDS_OF_ERRORS = """
    a an the of to by at on no be been has have was were did does must should can cannot but only
    than too many few more one where got given found missing required expected unexpected actual
    invalid unsupported supported operand operands argument arguments positional keyword attribute
    name defined module named index out division zero literal base value values unpack enough item
    items key callable iterable subscriptable between instances instance concatenate local variable
    access associated maximum recursion depth exceeded such file directory takes function method
    called call calls once times raised match pattern contains left right differing diff identical
    omitting use full comparison failed obtained passed error timeout traceback most recent last
    line s e v vv nonetype
"""
_COMMON_WORDS = frozenset(
    word.lower() for word in (*_WORDS_OF_ERRORS.split(), *keyword.kwlist, *dir(builtins))
)
"""What Python's and pytest's own messages are made of."""

_WORD = re.compile(r"\d+\.\d+(?!\w)|\w+")
_QUOTED = re.compile(r"""((?<!\w)b?(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")(?!\w))""")
_PLACE = re.compile(r"(?P<path>[^:]+\.py):\d+:?")
_MARKS_OF_REPOSITORIES = (".git", ".hg", ".svn")
_SET_BY_GIT_HOOKS = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")


@dataclass
class _Spelled:
    """All that the tracked files spell out."""

    paths: set[str] = field(default_factory=set)
    literals: set[object] = field(default_factory=lambda: {"", b"", 0, 1})
    words: set[str] = field(default_factory=lambda: {"0", "1"})

    def add(self, source: str | bytes) -> None:
        """Add the words of a Python text and, if it parses, its literals."""
        text = source.decode(errors="replace") if isinstance(source, bytes) else source
        self.words.update(_WORD.findall(text))
        with suppress(SyntaxError, ValueError, RecursionError):
            nodes = ast.walk(Outline(source).tree)
            self.literals.update(node.value for node in nodes if isinstance(node, ast.Constant))


class Harmless:
    """The judge for one project. It reads the project's files when it is first asked."""

    def __init__(self, root: Path) -> None:
        self._root = root

    def including(self, texts: Iterable[str]) -> Harmless:
        """Make a judge that also trusts these Python texts, such as a test that an agent wrote."""
        ours, wider = self._spelled, Harmless(self._root)
        wider._spelled = _Spelled(ours.paths, set(ours.literals), set(ours.words))
        for text in texts:
            wider._spelled.add(text)
        return wider

    def allows(self, value: object) -> bool:
        """Say whether a value is a literal of the project.

        Known pieces can spell a secret, as its letters or bytes do. So a single letter or digit
        is not harmless, and a collection is only while it is empty.
        """
        if value is None or type(value) is bool:
            return True
        if isinstance(value, str | bytes) and type(value) in (str, bytes):
            return value in self._spelled.literals and not (len(value) == 1 and value.isalnum())
        if isinstance(value, int | float) and type(value) in (int, float):
            return abs(value) in self._spelled.literals
        return type(value) in (list, tuple, dict, set, frozenset) and not value

    def allows_name(self, name: str) -> bool:
        """Say whether the project or Python itself uses this word, such as a class's name."""
        return name in self._spelled.words or name.lower() in _COMMON_WORDS

    def text(self, text: str) -> str:
        """Rewrite free text, such as a failure's message, so that only harmless parts stay."""
        return "\n".join(map(self._line, text.split("\n")))

    def _line(self, line: str) -> str:
        pieces = _QUOTED.split(line)
        pieces[0::2] = map(self._unquoted, pieces[0::2])
        pieces[1::2] = map(self._quoted, pieces[1::2])
        return "".join(pieces)

    def _quoted(self, quoted: str) -> str:
        """Keep a string's repr whole or not at all."""
        with suppress(SyntaxError, ValueError):
            value = Outline(quoted).tree.body[0].value.value  # type: ignore[attr-defined]
            is_name = isinstance(value, str) and len(value) > 1 and self.allows_name(value)
            if is_name or self.allows(value):
                return quoted
        return HIDDEN

    def _unquoted(self, text: str) -> str:
        """Keep each phrase whole or not at all, since a secret can hold spaces and known words.

        Phrases are set apart by operators and by the common words of error messages.
        """
        kept = []
        for is_common, group in groupby(text.split(" "), _is_common):
            phrase = list(group)
            if is_common or self._is_harmless_phrase(phrase):
                kept += phrase
            else:
                kept.append(HIDDEN)
        return " ".join(kept)

    def _is_harmless_phrase(self, phrase: list[str]) -> bool:
        numbers = [word for word in _WORD.findall(" ".join(phrase)) if word[0].isdigit()]
        # Several small numbers in a row may be an address, a date, or the bytes of a key.
        return len(numbers) <= 1 and all(map(self._is_spelled, phrase))

    def _is_spelled(self, chunk: str) -> bool:
        place = _PLACE.fullmatch(chunk)
        if place and place["path"] in self._spelled.paths:
            return True
        words = _WORD.findall(chunk)
        return bool(words) and all(map(self.allows_name, words))

    @cached_property
    def tracked(self) -> frozenset[str]:
        return frozenset(_tracked_files(self._root))

    @cached_property
    def _spelled(self) -> _Spelled:
        spelled = _Spelled()
        for path in self.tracked:
            file = self._root / path
            if file.suffix != ".py" or file.is_symlink():
                continue
            with suppress(OSError):
                spelled.add(file.read_bytes())
                spelled.words.update(_WORD.findall(path))
                spelled.paths.add(path)
        return spelled


@cache
def harmless_in(root: Path) -> Harmless:
    """Return the judge for a project. All callers in a process share it, so files are read once."""
    return Harmless(root)


def _is_common(chunk: str) -> bool:
    """Say whether text between two spaces is an operator or a word of Python's own messages."""
    words = _WORD.findall(chunk)
    if not words:
        return len(chunk) <= 3
    return all(word.lower() in _COMMON_WORDS for word in words)


def _tracked_files(root: Path) -> list[str]:
    """List what git tracks. Outside any repository, list what no `.gitignore` excludes."""
    folders = (root.resolve(), *root.resolve().parents)
    if not any((folder / mark).exists() for folder in folders for mark in _MARKS_OF_REPOSITORIES):
        return list(project_files(root))
    env = {name: value for name, value in os.environ.items() if name not in _SET_BY_GIT_HOOKS}
    try:
        listed = subprocess.run(
            ["git", "ls-files", "-z"], cwd=root, env=env, capture_output=True, check=True
        )
    except (OSError, subprocess.CalledProcessError):
        return []  # no file is known to be tracked, so no value is shown
    return os.fsdecode(listed.stdout).split("\0")[:-1]
