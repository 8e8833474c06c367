"""What the commands share: their pytest client, progress lines and output."""

from __future__ import annotations

import argparse
import importlib.util
import json
import shutil
import signal
import sys
import time
from collections.abc import Callable
from typing import TypeAlias

import pytest
from rich.console import Console

from pytest_reqmut import plugin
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
    client.while_waiting = _show_progress if sys.stderr.isatty() else _log_progress()
    return client


def _show_progress(line: str) -> None:
    """On one line, with the cursor left at its start."""
    text = line[: shutil.get_terminal_size().columns - 1] if line.startswith("reqmut: ") else ""
    print(f"\x1b[K{paragraphs(text)}\r", end="", file=sys.stderr, flush=True)


def _log_progress() -> Callable[[str], None]:
    """A line now and then, so that an agent or a log can tell slow from stuck."""
    started = last = time.monotonic()

    def log(line: str) -> None:
        nonlocal last
        if (now := time.monotonic()) >= last + _LINE_SECONDS:
            last, text = now, line if line.startswith("reqmut: ") else "reqmut: running the tests"
            print(f"{paragraphs(text)} [{now - started:.0f} s]", file=sys.stderr, flush=True)

    return log


def print_json(document: object) -> pytest.ExitCode:
    text = json.dumps(document, indent=1, ensure_ascii=False)
    sys.stdout.buffer.write(f"{text}\n".encode("utf-8", "backslashreplace"))
    return pytest.ExitCode.OK


def need_extra(module: str, extra: str) -> None:
    if importlib.util.find_spec(module) is None:
        raise pytest.UsageError(f"this needs an extra: pip install 'pytest-reqmut[{extra}]'")
