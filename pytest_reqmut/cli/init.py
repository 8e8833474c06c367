"""`reqmut init`: puts the check into the agent's loop and into CI, and overwrites nothing."""

from __future__ import annotations

import argparse
import difflib
import json
import re
import shlex
import sysconfig
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from importlib import resources
from pathlib import Path
from string import Template

import pytest

from pytest_reqmut.cli import ci_jobs
from pytest_reqmut.cli.check import HOOK_SECONDS
from pytest_reqmut.cli.common import Commands, add_pytest_command, open_client
from pytest_reqmut.cli.selection import AGENTS_FILE, AGENTS_MARK, Selection, read_selection
from pytest_reqmut.core.git import Repository
from pytest_reqmut.report.files import obstacle, write_whole
from pytest_reqmut.report.text import paragraphs

_SKILLS = (".agents/skills/reqmut/SKILL.md", ".claude/skills/reqmut/SKILL.md")
_HOOKS = (".claude/settings.json", ".codex/hooks.json")
_HOOK_GRACE = 60
"""The client waits this much longer than the hook, which needs time to end its workers."""
_BOM = "\ufeff"

Merge = Callable[[str], str]
"""Gives a file's new text from its present one, which is empty if there is no such file."""


@dataclass(frozen=True)
class _File:
    """A file that a set-up has a part in."""

    path: str
    old: str
    new: str


def add_parser(commands: Commands) -> None:
    text = "add a skill, a paragraph in AGENTS.md, a Stop hook and a CI job that run the check"
    init = add_pytest_command(commands, "init", text, run)
    init.add_argument("--dry-run", action="store_true", help="show the changes, and make none")


def run(options: argparse.Namespace) -> int:
    repository = Repository(Path.cwd(), None, "reqmut init")
    selection = read_selection(open_client(options), repository.top)
    files = [_merged(repository.top, *each) for each in _parts(repository, selection)]
    print(f"The tests to run: {paragraphs(selection.pytest_command())}")
    for file in files:
        if file.new == file.old:
            print(_why_kept(file, selection))
        elif options.dry_run:
            rows = difflib.unified_diff(
                file.old.splitlines(), file.new.splitlines(), file.path, file.path, lineterm=""
            )
            print(paragraphs("\n".join(rows)))
        else:
            _write(repository.top, file)
    if not ci_jobs.host_of(repository):
        print("No CI job, since the host is neither GitHub nor GitLab: run `reqmut check` there.")
    if not options.dry_run and any(file.new != file.old for file in files):
        print("In the CI job, check the variable REQMUT and the install step. Commit these files.")
        print("Codex runs the hook only once you have trusted it, under /hooks.")
        print("Next: reqmut check")
    return pytest.ExitCode.OK


def _parts(repository: Repository, selection: Selection) -> Iterator[tuple[str, Merge]]:
    typed, from_anywhere = _program(repository.top)
    words = {"reqmut": typed, "check": f"{typed} check{selection.for_reqmut}", "mark": AGENTS_MARK}
    skill, paragraph = _template("SKILL.md", words), _template("agents.md", words)
    hook = f"{from_anywhere} check --hook{selection.for_reqmut}"
    for path in _SKILLS:
        yield path, lambda old: old or skill
    yield AGENTS_FILE, lambda old: old if AGENTS_MARK in old else appended(old, paragraph)
    for path in _HOOKS:
        yield path, lambda old: with_stop_hook(old, hook)
    if ci_jobs.host_of(repository) == "github":
        yield ci_jobs.GITHUB_FILE, lambda old: old or ci_jobs.github(repository, selection)
    elif ci_jobs.host_of(repository) == "gitlab":
        yield (
            ci_jobs.GITLAB_FILE,
            lambda old: appended(old, ci_jobs.gitlab(repository, selection, old)),
        )


def _program(top: Path) -> tuple[str, str]:
    """Give the `reqmut` command as typed at the top, and as a hook must, whose PATH may lack it."""
    scripts = Path(sysconfig.get_path("scripts")).resolve()
    if (top / "uv.lock").is_file():
        return "uv run reqmut", "uv run reqmut"
    if scripts.is_relative_to(top):
        path = shlex.quote((scripts / "reqmut").relative_to(top).as_posix())
        return path, f'"$(git rev-parse --show-toplevel)"/{path}'
    return "reqmut", "reqmut"


def _template(name: str, words: dict[str, str]) -> str:
    file = resources.files(__package__) / "templates" / name
    return Template(file.read_text("utf-8")).substitute(words)


def appended(old: str, addition: str) -> str:
    """Put a text after a file's own, with an empty line between them."""
    if not (old.strip() and addition):
        return old + addition
    return old + ("\n" if old.endswith("\n") else "\n\n") + addition


def with_stop_hook(old: str, command: str) -> str:
    """Add the hook to a client's settings. Raises ValueError for a file of another shape."""
    settings = json.loads(old) if old.strip() else {}
    hooks = settings.setdefault("hooks", {}) if isinstance(settings, dict) else None
    groups = hooks.setdefault("Stop", []) if isinstance(hooks, dict) else None
    if not isinstance(groups, list):
        raise ValueError('it must have the shape {"hooks": {"Stop": [...]}}')
    if re.search(r"reqmut\S* check\b[^\n]*--hook", json.dumps(groups, indent=0)):
        return old
    hook = {"type": "command", "command": command, "timeout": HOOK_SECONDS + _HOOK_GRACE}
    groups.append({"hooks": [hook]})
    indent = re.search(r"(?m)^[ \t]+", old)
    return json.dumps(settings, indent=indent[0] if indent else 2, ensure_ascii=False) + "\n"


def _merged(top: Path, path: str, merge: Merge) -> _File:
    """Work out a file's new text, with its own line endings. Any trouble is a usage error."""
    file = top / path
    try:
        old = file.read_bytes().decode() if file.exists() else ""
        plain = old.removeprefix(_BOM).replace("\r\n", "\n")
        new = merge(plain)
    except UnicodeDecodeError:
        raise pytest.UsageError(f"{path}: save this file as UTF-8; nothing was changed") from None
    except json.JSONDecodeError as error:
        problem = f"this is not valid JSON: {error.msg}; nothing was changed"
        raise pytest.UsageError(f"{path}:{error.lineno}: {problem}") from None
    except (OSError, ValueError) as error:
        raise pytest.UsageError(f"{path}: {error}; nothing was changed") from None
    if new == plain:
        return _File(path, old, old)
    if problem := obstacle(file):
        raise pytest.UsageError(f"{path}: {problem}; nothing was changed")
    newline = "\r\n" if "\r\n" in old else "\n"
    if new.startswith(plain):
        return _File(path, old, old + new[len(plain) :].replace("\n", newline))
    start = _BOM if old.startswith(_BOM) else ""
    return _File(path, old, start + new.replace("\n", newline))


def _why_kept(file: _File, selection: Selection) -> str:
    """Say that a file is kept as it is, and which of pytest's arguments it lacks."""

    def is_there(word: str) -> bool:
        in_json = json.dumps(word)[1:-1]
        return word in file.old or in_json in file.old

    if lacking := [word for word in selection.arguments if not is_there(word)]:
        return f"kept     {file.path}, which lacks {paragraphs(shlex.join(lacking))}: edit it there"
    return f"kept     {file.path}"


def _write(top: Path, file: _File) -> None:
    try:
        write_whole(top / file.path, file.new)
    except OSError as error:
        raise pytest.UsageError(f"cannot write {file.path}: {error.strerror}") from None
    print(f"{'added to' if file.old else 'wrote   '} {file.path}")
