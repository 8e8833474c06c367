"""`reqmut merge`: joins the JSON reports of shards, and applies the gates."""

from __future__ import annotations

import argparse
import shutil
from pathlib import Path

import pytest

from pytest_reqmut import plugin, report
from pytest_reqmut.agents.config import IN_CACHE, bare_config, cache_folder
from pytest_reqmut.cli.common import (
    Commands,
    has_color,
)
from pytest_reqmut.config.options import read_settings
from pytest_reqmut.report.merge import merge_results
from pytest_reqmut.report.stored import read_result

_MERGE_OPTIONS = ("report", "fail-under", "fail-under-each", "min-tests", "baseline")


def add_parser(commands: Commands) -> None:
    merge = commands.add_parser("merge", help="join the JSON reports of shards", allow_abbrev=False)
    merge.add_argument("json", nargs="+", metavar="JSON", help="each shard's report")
    merge.add_argument("-v", "--verbose", action="count", default=0, help="list everything")
    for name, metavar, text in plugin._OPTIONS:
        if name in _MERGE_OPTIONS:
            merge.add_argument(
                f"--reqmut-{name}", dest=name, action="append", metavar=metavar, help=text
            )
    merge.set_defaults(run=run)


def run(options: argparse.Namespace) -> pytest.ExitCode:
    given = [f"--reqmut-{n}={value}" for n in _MERGE_OPTIONS for value in vars(options)[n] or ()]
    config = bare_config(plugin, given)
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
        color=has_color(),
    )
    if cache_folder(config).is_dir():
        report.remember(result, cache_folder(config) / IN_CACHE)
    if result.interrupted:
        return pytest.ExitCode.INTERRUPTED
    return pytest.ExitCode.OK if passed else pytest.ExitCode.TESTS_FAILED
