"""`reqmut task`: prints a task for a coding agent."""

from __future__ import annotations

import argparse

import pytest

from pytest_reqmut.agents.answers import ITEMS
from pytest_reqmut.cli.common import (
    Commands,
    add_pytest_command,
    open_client,
    print_json,
)


def add_parser(commands: Commands) -> None:
    task = add_pytest_command(commands, "task", "print a task for a coding agent, as JSON", run)
    task.add_argument("kind", choices=ITEMS, metavar="KIND", help=", ".join(ITEMS))
    task.add_argument("ids", nargs="*", metavar="ID", help="up to ten (default: the weakest)")


def run(options: argparse.Namespace) -> pytest.ExitCode:
    ids = [name for word in options.ids for name in word.split(",") if name]
    return print_json(open_client(options).task(options.kind, ids))
