"""`reqmut harden`: lets a model answer tasks."""

from __future__ import annotations

import argparse

import pytest

from pytest_reqmut.agents.answers import TASKS
from pytest_reqmut.cli.common import (
    Commands,
    add_pytest_command,
    need_extra,
    open_client,
    positive,
)
from pytest_reqmut.core.request import MAX_CHARS


def add_parser(commands: Commands) -> None:
    harden = add_pytest_command(
        commands, "harden", "let a model answer tasks, weakest rows first", run
    )
    harden.add_argument(
        "ids", nargs="*", metavar="ID", help="default: every row with a finding or no review"
    )
    harden.add_argument("--model", metavar="NAME", help="PROVIDER:NAME, or a name at --base-url")
    harden.add_argument("--base-url", metavar="URL", help="an OpenAI-compatible address")
    for name, kind, default, text in (
        ("kinds", _kinds, "review,tests", "the kinds of task"),
        ("max-tokens", positive, "500000", "stop before using more, sent and received"),
        ("reply-tokens", positive, "8000", "the longest answer"),
        ("max-seconds", positive, "1800", "stop after this long"),
        ("max-chars", positive, str(MAX_CHARS), "the size of a task"),
    ):
        text += " (default: %(default)s)"
        metavar = "LIST" if kind is _kinds else "N"
        harden.add_argument(f"--{name}", type=kind, default=default, metavar=metavar, help=text)
    harden.add_argument("--dry-run", action="store_true", help="print the tasks and send nothing")


def run(options: argparse.Namespace) -> pytest.ExitCode:
    from pytest_reqmut.agents.harden import Orders, harden

    if options.model and not options.dry_run:
        need_extra("pydantic_ai", "model")
    orders = Orders(**{name: vars(options)[name] for name in Orders.__dataclass_fields__})
    return harden(open_client(options), orders)


def _kinds(text: str) -> list[str]:
    kinds = text.replace(",", " ").lower().split()
    if not kinds or not set(kinds) <= set(TASKS):
        raise argparse.ArgumentTypeError(f"choose from {', '.join(TASKS)}")
    return kinds
