"""pytest's configuration and the last run, as the `reqmut` command finds them."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path

import pytest

from pytest_reqmut.config.last_command import LastCommand, recall_command
from pytest_reqmut.report.publishing import LAST_RUN

IN_CACHE = Path("d", "reqmut")
# Ini keys that need the project's code or plugins, which a job that only merges may lack.
_UNUSED_KEYS = ("addopts", "required_plugins", "filterwarnings", "reqmut_source", "reqmut_patches")


class _StopAfterParsing:
    config: pytest.Config | None = None

    @pytest.hookimpl(tryfirst=True)
    def pytest_cmdline_main(self, config: pytest.Config) -> int:
        self.config = config
        return pytest.ExitCode.OK


def project_config(arguments: Sequence[str], *plugins: object) -> pytest.Config:
    """The configuration, with the project's plugins and first conftest.py files loaded."""
    stop = _StopAfterParsing()
    pytest.main([*arguments, "--capture=no", "--assert=plain"], plugins=[*plugins, stop])
    if stop.config is None:
        raise pytest.UsageError("pytest cannot read its configuration file")
    return stop.config


def bare_config(plugin: object, arguments: Sequence[str] = ()) -> pytest.Config:
    """The options and ini keys as pytest reads them here. None of the project's code is loaded."""
    blanks = [f"--override-ini={key}=" for key in _UNUSED_KEYS]
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
        patch.delenv("PYTEST_PLUGINS", raising=False)
        patch.delenv("PYTEST_ADDOPTS", raising=False)
        return project_config(["--noconftest", *blanks, *arguments], plugin)


def cache_folder(config: pytest.Config) -> Path:
    name: str = config.getini("cache_dir")
    return config.rootpath / os.path.expandvars(os.path.expanduser(name))


def last_run(config: pytest.Config) -> Path | None:
    here = Path.cwd()
    caches = [cache_folder(config), *(up / ".pytest_cache" for up in (here, *here.parents))]
    return next(filter(os.path.isfile, (cache / IN_CACHE / LAST_RUN for cache in caches)), None)


def last_command(config: pytest.Config) -> LastCommand | None:
    """Find how pytest was last started in this project, from here or from a folder above."""
    here = Path.cwd()
    folders = [config.rootpath, here]
    if not config.inipath:  # the rootdir then depends on the arguments
        folders += here.parents
    for folder in folders:
        cache = cache_folder(config) if folder == config.rootpath else folder / ".pytest_cache"
        if found := recall_command(folder, cache / IN_CACHE):
            return found
    return None
