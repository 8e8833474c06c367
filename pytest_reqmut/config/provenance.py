"""Records what a run is made from: the commit, the time, our version and the choice of tests."""

import os
from collections.abc import Iterator
from datetime import datetime, timezone
from importlib.metadata import version
from pathlib import Path

import pytest

from pytest_reqmut.core.git import Repository
from pytest_reqmut.core.provenance import Provenance
from pytest_reqmut.core.settings import Settings

_FILTERS = {
    "keyword": "-k",
    "markexpr": "-m",
    "deselect": "--deselect",
    "ignore": "--ignore",
    "ignore_glob": "--ignore-glob",
}
_SWITCHES = {"lf": "--last-failed", "stepwise": "--stepwise"}


def read_provenance(settings: Settings, selection: tuple[str, ...]) -> Provenance:
    """Describe the checkout. Call it before the tests run, since they may leave files behind."""
    try:
        repository = Repository(settings.root, "HEAD")
        commit, clean = repository.base, not any(_changed_files(repository, settings))
    except pytest.UsageError:  # no git, no repository, or no commit yet
        commit, clean = "", None
    time = datetime.now(timezone.utc).strftime("%Y-%m-%dT%H:%M:%SZ")
    return Provenance(version("pytest-reqmut"), time, commit, clean, selection)


def _changed_files(repository: Repository, settings: Settings) -> Iterator[Path]:
    """Yield the modified and untracked files, other than bytecode and this run's own output."""
    outputs = (settings.log, *(report.path for report in settings.reports))
    ours = {path.resolve() for path in outputs if path and path != settings.gates.baseline}
    top = Path(os.fsdecode(repository.read("rev-parse", "--show-toplevel").removesuffix(b"\n")))
    status = "status", "--porcelain", "-z", "--untracked-files=all", "--no-renames"
    for entry in repository.read("--no-optional-locks", *status).split(b"\0")[:-1]:
        path = top / os.fsdecode(entry[3:])
        if path.parent.name != "__pycache__" and path not in ours:
            yield path


def selected_by(config: pytest.Config) -> Iterator[str]:
    """Yield the arguments that choose tests, from the command line and from `addopts` alike."""
    if config.args_source == pytest.Config.ArgsSource.ARGS:
        yield from config.args
    for name, option in _FILTERS.items():
        value = config.getoption(name, None) or []
        for text in [value] if isinstance(value, str) else value:
            yield from (option, str(text))
    yield from (option for name, option in _SWITCHES.items() if config.getoption(name, False))
