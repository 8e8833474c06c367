"""The user's choice of tests, as `reqmut init` writes it down and `reqmut check` reads it back."""

from __future__ import annotations

import os
import re
import shlex
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import pytest

from pytest_reqmut import plugin
from pytest_reqmut.agents.client import Client, without_passwords
from pytest_reqmut.agents.config import bare_config, last_command, last_run
from pytest_reqmut.config.last_command import lasting, may_select, overridden
from pytest_reqmut.core.git import Repository

AGENTS_FILE = "AGENTS.md"
AGENTS_MARK = "<!-- reqmut -->"
"""It opens our paragraph in that file."""

_COMMAND = re.compile(rf"(?s){AGENTS_MARK}.*?\n    [^\n]*?reqmut check([^\n]*)")
_NOT_TEXT = re.compile(r"[\x00-\x1f\x7f`]|\$\{\{|\$\[\[")
"""A workflow or a skill would read these as its own syntax, whatever the shell's quotes."""


@dataclass(frozen=True)
class Selection:
    """How the user runs pytest, in words that hold in any checkout."""

    folder: str
    """From the top of the repository."""
    arguments: tuple[str, ...]
    is_script: bool
    """The command is `pytest`, which has another `sys.path` than `python -m pytest`."""

    @property
    def for_reqmut(self) -> str:
        """The end of a `reqmut check` command, with a space before it if there is any."""
        words = []
        if self.arguments or self.folder != ".":
            words.append(f"--folder={self.folder}")
        if self.arguments:
            words += ["--", *self.arguments]
        return f" {shlex.join(words)}" if words else ""

    def pytest_command(self, *options: str) -> str:
        """Give a shell line to run at the top of the repository. `options` are shell text."""
        program = "pytest" if self.is_script else "python -m pytest"
        line = " ".join([program, "--reqmut", *options, *map(shlex.quote, self.arguments)])
        return line if self.folder == "." else f"(cd {shlex.quote(self.folder)} && {line})"


def read_selection(client: Client, top: Path) -> Selection:
    """Take the client's selection. One that must not or cannot be committed is a usage error."""
    command, folder = client.command, client.folder.resolve()
    if not folder.is_relative_to(top):
        raise pytest.UsageError(
            f"the last run started in {folder}, outside the repository; "
            "give pytest's arguments after `--`"
        )
    words = lasting([*shlex.split(command.addopts), *command.arguments])
    words = [_relative(word, top, folder) for word in words]
    place = folder.relative_to(top).as_posix()
    line = shlex.join(words)
    if without_passwords(line) != line:
        raise pytest.UsageError(
            "an argument of pytest seems to hold a password, and these files are to be committed; "
            "give pytest's arguments after `--`, without it"
        )
    for word in (place, *words):
        if found := _NOT_TEXT.search(word):
            raise pytest.UsageError(f"cannot write {found[0]!r} into a CI job or a skill: {word!r}")
    return Selection(place, tuple(words), command.is_script)


def _relative(word: str, top: Path, folder: Path) -> str:
    """Rewrite an absolute path into the repository, be it an argument or an option's value."""
    option, value = "", word
    if word.startswith("-") and "=" in word:
        name, _, value = word.partition("=")
        option = f"{name}="
    if os.path.isabs(value) and Path(value).is_relative_to(top):
        return option + Path(os.path.relpath(value, folder)).as_posix()
    return word


def selection_from_init(given: list[str] | None) -> list[str] | None:
    """Give the arguments for a check: in a new clone, those that `reqmut init` wrote down.

    The working directory becomes the one that they belong to.
    """
    if given is not None and (not given or may_select(given)):
        return given
    top = Repository(Path.cwd(), None).top
    found = None
    with suppress(OSError):
        found = _COMMAND.search((top / AGENTS_FILE).read_text("utf-8", "replace"))
    try:
        words = shlex.split(found[1]) if found else []
    except ValueError as error:
        raise pytest.UsageError(f"{AGENTS_FILE}: cannot read its `reqmut check`: {error}") from None
    if not words:
        return given
    config = bare_config(plugin)
    if last_command(config) or last_run(config):
        return given
    if words[0].startswith("--folder="):
        os.chdir(top / words[0].removeprefix("--folder="))
    written = words[words.index("--") + 1 :] if "--" in words else []
    return overridden(written, given or []) or given
