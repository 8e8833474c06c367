"""The `reqmut` command: the check, stored results, the map, and work for agents and models."""

from __future__ import annotations

import argparse
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.metadata import version
from typing import NoReturn

import pytest

from pytest_reqmut.report.text import paragraphs

_COMMANDS = ("check", "init", "show", "merge", "map", "task", "answer", "mcp", "harden")


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise pytest.UsageError(f"{message} (see {self.prog} --help)")


def _parser(words: Sequence[str]) -> argparse.ArgumentParser:
    """Make the parser. If the words start with a command, only that one is imported."""
    parser: argparse.ArgumentParser = _Parser(
        prog="reqmut", description="Work with the results of pytest --reqmut."
    )
    parser.add_argument("--version", action="version", version=version("pytest-reqmut"))
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name in [word for word in words[:1] if word in _COMMANDS] or _COMMANDS:
        import_module(f"{__name__}.{name}").add_parser(commands)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    for_pytest = None
    if "--" in words and words[0] not in ("show", "merge"):
        words, for_pytest = words[: words.index("--")], words[words.index("--") + 1 :]
    try:
        options = _parser(words).parse_args(words, argparse.Namespace(pytest=for_pytest))
        status = int(options.run(options))
        sys.stdout.flush()
    except pytest.UsageError as error:
        print(f"ERROR: {paragraphs(str(error))}", file=sys.stderr)
        return pytest.ExitCode.USAGE_ERROR
    except KeyboardInterrupt:
        return pytest.ExitCode.INTERRUPTED
    except BrokenPipeError:  # piped to `head`; the last flush must not fail again
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return pytest.ExitCode.TESTS_FAILED
    return status
