"""`reqmut show`: explains a mutant or a requirement of a stored run."""

from __future__ import annotations

import argparse
import shutil
import sys
from pathlib import Path

import pytest

from pytest_reqmut import plugin
from pytest_reqmut.agents.config import bare_config, last_run
from pytest_reqmut.cli.common import (
    Commands,
    has_color,
)
from pytest_reqmut.report.details import draw_details
from pytest_reqmut.report.screen import Screen
from pytest_reqmut.report.stored import read_result


def add_parser(commands: Commands) -> None:
    show = commands.add_parser("show", help="explain a mutant or a requirement")
    show.add_argument("id", metavar="ID", help="a mutant's ID or its start, or a requirement's ID")
    show.add_argument("json", nargs="?", metavar="JSON", help="a report (default: the last run)")
    show.set_defaults(run=run)


def run(options: argparse.Namespace) -> pytest.ExitCode:
    path = Path(options.json) if options.json else last_run(bare_config(plugin))
    if path is None:
        raise pytest.UsageError(
            "found no stored run; run `pytest --reqmut` first, or name a report: "
            "reqmut show ID JSON"
        )
    screen = Screen(shutil.get_terminal_size().columns, has_color())
    draw_details(screen, read_result(path), options.id)
    sys.stdout.write(screen.text())
    return pytest.ExitCode.OK
