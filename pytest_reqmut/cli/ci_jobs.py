"""The CI job that `reqmut init` writes, for GitHub Actions or GitLab."""

from __future__ import annotations

import json
import re
import shlex
from contextlib import suppress
from importlib import metadata, resources
from pathlib import Path
from string import Template
from typing import Literal
from urllib.parse import urlsplit

import pytest
import yaml

from pytest_reqmut.cli.selection import Selection
from pytest_reqmut.core.git import Repository

GITHUB_FILE = ".github/workflows/reqmut.yml"
GITLAB_FILE = ".gitlab-ci.yml"

_PLACEHOLDER = "git+https://git.example.com/pytest-reqmut.git"
_OTHER_HOSTS = re.compile(r"bitbucket|dev\.azure|visualstudio|codeberg|sr\.ht")


class _Template(Template):
    """Both hosts use the dollar sign themselves."""

    delimiter = "%"


def host_of(repository: Repository) -> Literal["github", "gitlab", ""]:
    """Tell the host by the remotes, then by the files. With no sign of any, it is GitHub."""
    remotes = repository.read("remote", "--verbose").decode(errors="replace").lower()
    hosts = " ".join(re.findall(r"(?:://|@)([\w.-]+)[:/]", remotes))
    if "gitlab" in hosts or ("github" not in hosts and (repository.top / GITLAB_FILE).exists()):
        return "gitlab"
    return "" if _OTHER_HOSTS.search(hosts) and "github" not in hosts else "github"


def github(repository: Repository, selection: Selection) -> str:
    gate = '--reqmut-no-worse-than="$BASE" --reqmut-report=github'
    summary = '--reqmut-report="markdown:$RUNNER_TEMP/reqmut.md"'
    branch = "main"
    with suppress(pytest.UsageError):
        branch = repository.default_branch().removeprefix("origin/")
    return _render(
        "github.yml",
        repository.top,
        selection,
        branch=branch,
        gate=selection.pytest_command(gate, summary),
        whole=selection.pytest_command(summary),
    )


def gitlab(repository: Repository, selection: Selection, present: str) -> str:
    """Give the jobs to add to this text of the CI file; nothing if it has them."""
    try:
        *_, document = [None, *yaml.load_all(present, yaml.BaseLoader)]
    except yaml.YAMLError as error:
        raise ValueError(f"this is not valid YAML: {' '.join(str(error).split())}") from None
    jobs = document or {}
    if not isinstance(jobs, dict) or re.search(r"(?m)^(\{|\.\.\.)", present):
        raise ValueError("a job cannot be added at the end of this file")
    if jobs.keys() & {".reqmut", "reqmut-gate", "reqmut-default-branch"}:
        return ""
    stages = jobs.get("stages") or ["test"]
    report = '--reqmut-report="junit:$CI_PROJECT_DIR/reqmut.xml"'
    return _render(
        "gitlab.yml",
        repository.top,
        selection,
        stage="test" if "test" in stages else str(stages[-1]),
        gate=selection.pytest_command('--reqmut-no-worse-than="$BASE"', report),
        whole=selection.pytest_command(report),
    )


def _render(name: str, top: Path, selection: Selection, **words: str) -> str:
    words["cache"] = Path(selection.folder, ".pytest_cache").as_posix()
    words["install"] = _install_command(top, selection.folder)
    words["source"] = _own_source()
    template = (resources.files(__package__) / "templates" / name).read_text("utf-8")
    return _Template(template).substitute({key: _scalar(text) for key, text in words.items()})


def _scalar(text: str) -> str:
    """Write a text as one line of YAML, in quotes only where it needs them."""
    quoted: str = yaml.safe_dump(text, width=1 << 30, allow_unicode=True)
    return quoted.partition("\n")[0]


def _install_command(top: Path, folder: str) -> str:
    """Guess how the project and its tests' packages are installed."""
    words = ["pip", "install"]
    if any((top / folder / name).is_file() for name in ("pyproject.toml", "setup.py")):
        words += ["-e", folder if folder == "." else f"./{folder}"]
    for name in ("requirements.txt", "requirements-dev.txt", "requirements-test.txt"):
        if (top / folder / name).is_file():
            words += ["-r", Path(folder, name).as_posix()]
    return f'{shlex.join(words)} "$REQMUT"'


def _own_source() -> str:
    """Give the git URL that this plugin was installed from, unless it holds a login."""
    origin = json.loads(metadata.distribution("pytest-reqmut").read_text("direct_url.json") or "{}")
    commit = origin.get("vcs_info", {}).get("commit_id")
    address = urlsplit(origin.get("url", ""))
    if commit and address.scheme == "https" and "@" not in address.netloc:
        return f"git+{origin['url']}@{commit}"
    return _PLACEHOLDER
