"""`reqmut task`: prints a task for a coding agent."""

from __future__ import annotations

import argparse

import pytest

from pytest_reqmut.agents.answers import TASKS
from pytest_reqmut.cli.common import (
    Commands,
    add_pytest_command,
    open_client,
    positive,
    print_json,
)
from pytest_reqmut.core.request import MAX_CHARS


def add_parser(commands: Commands) -> None:
    task = add_pytest_command(commands, "task", "print a task for a coding agent, as JSON", run)
    task.add_argument("kind", choices=TASKS, metavar="KIND", help=", ".join(TASKS))
    task.add_argument(
        "ids",
        nargs="*",
        metavar="ID",
        help="up to ten, such as R1 or 001-login:FR-001 (default: the weakest)",
    )
    task.add_argument(
        "--code", action="append", default=[], metavar="PATH::NAME", help="show this code too"
    )
    task.add_argument(
        "--max-chars",
        type=positive,
        default=MAX_CHARS,
        metavar="N",
        help="the size of the task (default: %(default)s)",
    )


def run(options: argparse.Namespace) -> pytest.ExitCode:
    ids = [name for word in options.ids for name in word.split(",") if name]
    task = open_client(options).task(options.kind, ids, options.code, options.max_chars)
    return print_json(task)
