"""All that the controller needs to know of the user's pytest, as plain data."""

from __future__ import annotations

import os
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import pytest

from pytest_reqmut.config.arguments import without_options
from pytest_reqmut.config.provenance import selected_by
from pytest_reqmut.core.launch import Launch
from pytest_reqmut.core.settings import Settings

_REQUEST = "REQMUT_REQUEST"
_NO_OWN_RUN = "REQMUT_NO_OWN_RUN"
_OUTPUT_OPTIONS = ("xmlpath", "htmlpath", "log_file", "report_log", "json_report_file")
_PRESENTATION = (
    *("verbose", "quiet", "color", "tbstyle", "reportchars", "no_header", "no_summary"),
    *("cacheclear", "basetemp", "durations", "maxfail", "numprocesses", "dist", "tx"),
    *_OUTPUT_OPTIONS,
)
_ONE_RUN_ONLY = {
    *("--reqmut-report", "--reqmut-fail-under", "--reqmut-fail-under-each", "--reqmut-min-tests"),
    *("--reqmut-baseline", "--reqmut-no-worse-than", "--reqmut-shard", "--reqmut-cluster"),
    *("--reqmut-suggest", "--reqmut-plan", "--reqmut-budget", "--reqmut-audit", "--reqmut-log"),
    "--cache-clear",
}


@dataclass(frozen=True)
class Invocation:
    """How pytest was started."""

    settings: Settings
    launch: Launch
    selection: tuple[str, ...]
    """The arguments that choose tests."""
    cache: Path | None
    options: str
    """All that pytest was told, short of what changes no test's outcome."""
    outputs: tuple[Path, ...]
    """The files that pytest and this plugin write."""
    request: str | None
    """The file in which `reqmut task` or the like asks for something else than a report."""
    skips_tests: bool
    """The user's own process runs no test, since only our result is wanted."""

    @property
    def may_select(self) -> bool:
        """Whether pytest was told to run only some tests, or was started below the rootdir."""
        return bool(self.selection) or self.launch.cwd != self.launch.root

    @property
    def command(self) -> tuple[str, ...]:
        """The arguments that repeat this run, and go on from its cache."""
        return tuple(without_options(self.launch.args, _ONE_RUN_ONLY))


def read_invocation(
    config: pytest.Config, settings: Settings, env: Mapping[str, str], sys_path: Sequence[str]
) -> Invocation:
    given = config.invocation_params
    launch = Launch(
        args=tuple(map(str, given.args)),
        cwd=str(given.dir),
        root=str(config.rootpath),
        env={name: value for name, value in env.items() if name not in (_REQUEST, _NO_OWN_RUN)},
        sys_path=tuple(sys_path),
        flags=tuple(subprocess._args_from_interpreter_flags()),  # type: ignore[attr-defined]
    )
    named = (config.getoption(name, None) for name in _OUTPUT_OPTIONS)
    outputs = [settings.log, settings.gates.baseline, *(each.path for each in settings.reports)]
    outputs += [given.dir / name for name in named if name]
    options = _pytest_options(config), launch.cwd, launch.sys_path, launch.flags, settings.engine
    return Invocation(
        settings=settings,
        launch=launch,
        selection=tuple(selected_by(config)),
        cache=_cache_folder(config),
        options=ascii(options),
        outputs=tuple(filter(None, outputs)),
        request=os.environ.pop(_REQUEST, None),
        skips_tests=bool(os.environ.pop(_NO_OWN_RUN, "")),
    )


def _pytest_options(config: pytest.Config) -> object:
    """Collect the options that can change a test's outcome, for the cache's keys."""
    options = {
        name: value
        for name, value in vars(config.known_args_namespace).items()
        if not name.startswith("reqmut") and name not in _PRESENTATION
    }
    overrides = options.get("override_ini") or ()
    options["override_ini"] = [text for text in overrides if not text.startswith("reqmut_")]
    ini = config.inipath
    if ini and not ini.is_relative_to(config.rootpath):  # the project's digests do not cover it
        options["ini_file"] = ini.read_bytes()
    return sorted(options.items())


def _cache_folder(config: pytest.Config) -> Path | None:
    try:
        return config.cache.mkdir("reqmut") if hasattr(config, "cache") else None
    except OSError:
        return None
