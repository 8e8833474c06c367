"""`reqmut answer`: runs an answer to a task, and keeps what holds."""

from __future__ import annotations

import argparse
import sys

import pytest

from pytest_reqmut.agents.answers import MAX_BYTES, read_answer
from pytest_reqmut.cli.common import (
    Commands,
    add_pytest_command,
    open_client,
    print_json,
)


def add_parser(commands: Commands) -> None:
    answer = add_pytest_command(
        commands, "answer", "run an answer to a task, and keep what holds", run
    )
    answer.add_argument("file", metavar="FILE", help="the answer's JSON, or - for stdin")


def run(options: argparse.Namespace) -> pytest.ExitCode:
    try:
        with sys.stdin.buffer if options.file == "-" else open(options.file, "rb") as file:
            answer = read_answer(file.read(MAX_BYTES + 1))
    except (OSError, pytest.UsageError) as error:
        cause = error.strerror if isinstance(error, OSError) else error
        raise pytest.UsageError(f"cannot read the answer {options.file}: {cause}") from None
    return print_json(open_client(options).verify(answer))
