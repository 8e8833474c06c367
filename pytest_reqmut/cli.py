"""The `reqmut` command: `show` explains a mutant or requirement, and `merge` joins shards."""

from __future__ import annotations

import argparse
import os
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

import pytest
from rich.console import Console

from pytest_reqmut import plugin, report
from pytest_reqmut.app.options import read_settings
from pytest_reqmut.report.details import draw_details
from pytest_reqmut.report.merge import merge_results
from pytest_reqmut.report.publishing import LAST_RUN
from pytest_reqmut.report.screen import Screen
from pytest_reqmut.report.stored import read_result
from pytest_reqmut.report.text import visible

_MERGE_OPTIONS = ("report", "fail-under", "fail-under-each", "min-tests", "baseline")
# Ini keys that need the project's code or plugins, which a job that only merges may lack.
_UNUSED_KEYS = ("addopts", "required_plugins", "filterwarnings", "reqmut_source", "reqmut_patches")
_IN_CACHE = Path("d", "reqmut")


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise pytest.UsageError(f"{message} (see {self.prog} --help)")


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="reqmut", description="Work with the results of pytest --reqmut.")
    commands = parser.add_subparsers(required=True, metavar="{show,merge}")

    show = commands.add_parser("show", help="explain a mutant or a requirement")
    show.add_argument("id", metavar="ID", help="a mutant's ID or its start, or a requirement's ID")
    show.add_argument("json", nargs="?", metavar="JSON", help="a report (default: the last run)")
    show.set_defaults(run=_show)

    merge = commands.add_parser("merge", help="join the JSON reports of shards", allow_abbrev=False)
    merge.add_argument("json", nargs="+", metavar="JSON", help="each shard's report")
    merge.add_argument("-v", "--verbose", action="count", default=0, help="list everything")
    for name, metavar, text in plugin._OPTIONS:
        if name in _MERGE_OPTIONS:
            merge.add_argument(
                f"--reqmut-{name}", dest=name, action="append", metavar=metavar, help=text
            )
    merge.set_defaults(run=_merge)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    try:
        options = _parser().parse_args(argv)
        status = int(options.run(options))
        sys.stdout.flush()
    except pytest.UsageError as error:
        print(f"ERROR: {visible(str(error))}", file=sys.stderr)
        return pytest.ExitCode.USAGE_ERROR
    except KeyboardInterrupt:
        return pytest.ExitCode.INTERRUPTED
    except BrokenPipeError:  # piped to `head`; the last flush must not fail again
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return pytest.ExitCode.TESTS_FAILED
    return status


def _show(options: argparse.Namespace) -> pytest.ExitCode:
    result = read_result(Path(options.json) if options.json else _last_run())
    screen = Screen(shutil.get_terminal_size().columns, _color())
    draw_details(screen, result, options.id)
    sys.stdout.write(screen.text())
    return pytest.ExitCode.OK


def _merge(options: argparse.Namespace) -> pytest.ExitCode:
    given = [f"--reqmut-{n}={value}" for n in _MERGE_OPTIONS for value in vars(options)[n] or ()]
    config = _pytest_config(given)
    settings = read_settings(config)
    report.check_early(settings)
    result = merge_results([(name, read_result(Path(name))) for name in options.json])
    passed = report.publish(
        result,
        settings.reports,
        settings.gates,
        root=settings.root,
        write=lambda text: print(text, end=""),
        verbosity=options.verbose,
        width=shutil.get_terminal_size().columns,
        color=_color(),
    )
    if _cache(config).is_dir():
        report.remember(result, _cache(config) / _IN_CACHE)
    if result.interrupted:
        return pytest.ExitCode.INTERRUPTED
    return pytest.ExitCode.OK if passed else pytest.ExitCode.TESTS_FAILED


def _color() -> bool:
    console = Console()
    return console.color_system is not None and not console.no_color


def _last_run() -> Path:
    here = Path.cwd()
    caches = [_cache(_pytest_config([])), *(up / ".pytest_cache" for up in (here, *here.parents))]
    for cache in caches:
        if os.path.isfile(path := cache / _IN_CACHE / LAST_RUN):
            return path
    raise pytest.UsageError(
        "found no stored run; run `pytest --reqmut` first, or name a report: reqmut show ID JSON"
    )


def _cache(config: pytest.Config) -> Path:
    name: str = config.getini("cache_dir")
    return config.rootpath / os.path.expandvars(os.path.expanduser(name))


class _StopAfterParsing:
    config: pytest.Config | None = None

    @pytest.hookimpl(tryfirst=True)
    def pytest_cmdline_main(self, config: pytest.Config) -> int:
        self.config = config
        return pytest.ExitCode.OK


def _pytest_config(arguments: Sequence[str]) -> pytest.Config:
    """The options and ini keys as pytest reads them here. None of the project's code is loaded."""
    stop = _StopAfterParsing()
    blanks = [f"--override-ini={key}=" for key in _UNUSED_KEYS]
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
        patch.delenv("PYTEST_PLUGINS", raising=False)
        patch.delenv("PYTEST_ADDOPTS", raising=False)
        quiet = ["--noconftest", "--capture=no", "--assert=plain"]
        pytest.main([*quiet, *blanks, *arguments], plugins=[plugin, stop])
    if stop.config is None:
        raise pytest.UsageError("pytest cannot read its configuration file")
    return stop.config
