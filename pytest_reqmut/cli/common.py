"""What the commands share: their pytest client, progress lines and output."""

from __future__ import annotations

import argparse
import importlib.util
import shutil
import signal
import sys
import time
from collections.abc import Callable
from typing import TypeAlias

import pytest
from rich.console import Console

from pytest_reqmut import plugin
from pytest_reqmut.agents.answers import json_text
from pytest_reqmut.agents.client import Client
from pytest_reqmut.agents.config import bare_config
from pytest_reqmut.report.text import paragraphs

Commands: TypeAlias = "argparse._SubParsersAction[argparse.ArgumentParser]"

_LINE_SECONDS = 20
_AFTER_DASHES = "It uses the pytest arguments of the last run, or those after `--`."


def add_pytest_command(
    commands: Commands, name: str, text: str, run: Callable[[argparse.Namespace], int]
) -> argparse.ArgumentParser:
    """Add a command that runs pytest, and so takes pytest's arguments after `--`."""
    command = commands.add_parser(name, help=text, description=text, epilog=_AFTER_DASHES)
    command.set_defaults(run=run)
    return command


def has_color() -> bool:
    console = Console()
    return console.color_system is not None and not console.no_color


def open_client(options: argparse.Namespace) -> Client:
    """SIGTERM becomes an interrupt, so that the pytest it starts is ended too."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    client = Client(bare_config(plugin), options.pytest)
    if sys.stderr.isatty():
        client.announce, client.while_waiting = _show_command, _show_progress
    else:
        log = _Log()
        client.announce, client.while_waiting = log.command, log.progress
    return client


def _show_command(command: str) -> None:
    print(f"\x1b[Kreqmut: running `{paragraphs(command)}`", file=sys.stderr, flush=True)


def _show_progress(line: str) -> None:
    """On one line, with the cursor left at its start."""
    text = line[: shutil.get_terminal_size().columns - 1]
    print(f"\x1b[K{paragraphs(text)}\r", end="", file=sys.stderr, flush=True)


class _Log:
    """Timed lines on stderr, so that an agent or a log can tell slow from stuck."""

    def __init__(self) -> None:
        self._started = self._last = time.monotonic()

    def command(self, command: str) -> None:
        self._write(f"reqmut: running `{command}`")

    def progress(self, line: str) -> None:
        if time.monotonic() >= self._last + _LINE_SECONDS:
            self._write(line or "reqmut: running the tests")

    def _write(self, text: str) -> None:
        self._last = time.monotonic()
        seconds = self._last - self._started
        print(f"{paragraphs(text)} [{seconds:.0f} s]", file=sys.stderr, flush=True)


def print_json(document: object) -> pytest.ExitCode:
    sys.stdout.buffer.write(f"{json_text(document)}\n".encode("utf-8", "backslashreplace"))
    return pytest.ExitCode.OK


def positive(text: str) -> int:
    """Read an option's value as a positive whole number."""
    if not text.isdecimal() or not 0 < int(text) < 10**12:
        raise argparse.ArgumentTypeError(f"{text!r} is not a positive whole number")
    return int(text)


def need_extra(module: str, extra: str) -> None:
    if importlib.util.find_spec(module) is None:
        raise pytest.UsageError(f"this needs an extra: pip install 'pytest-reqmut[{extra}]'")
