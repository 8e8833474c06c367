"""The `reqmut` command: stored results, the map, and work for agents and models."""

from __future__ import annotations

import argparse
import importlib.util
import json
import os
import shutil
import signal
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NoReturn

import pytest
from rich.console import Console

from pytest_reqmut import plugin, report
from pytest_reqmut.app.agents.client import Client
from pytest_reqmut.app.agents.config import IN_CACHE, bare_config, cache_folder, last_run
from pytest_reqmut.app.options import read_settings
from pytest_reqmut.propose.answers import ITEMS, MAX_BYTES, read_answer
from pytest_reqmut.report.details import draw_details
from pytest_reqmut.report.merge import merge_results
from pytest_reqmut.report.screen import Screen
from pytest_reqmut.report.stored import read_result
from pytest_reqmut.report.text import paragraphs

_MERGE_OPTIONS = ("report", "fail-under", "fail-under-each", "min-tests", "baseline")
_LINE_SECONDS = 20
_AFTER_DASHES = "It uses the pytest arguments of the last run, or those after `--`."


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise pytest.UsageError(f"{message} (see {self.prog} --help)")


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="reqmut", description="Work with the results of pytest --reqmut.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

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

    def with_pytest(name: str, text: str, run: object) -> argparse.ArgumentParser:
        command = commands.add_parser(name, help=text, description=text, epilog=_AFTER_DASHES)
        command.set_defaults(run=run)
        return command

    with_pytest("map", "draft and check reqmut-map.toml", _map)
    task = with_pytest("task", "print a task for a coding agent, as JSON", _task)
    task.add_argument("kind", choices=ITEMS, metavar="KIND", help=", ".join(ITEMS))
    task.add_argument("ids", nargs="*", metavar="ID", help="up to ten (default: the weakest)")
    answer = with_pytest("answer", "run an answer to a task, and keep what holds", _answer)
    answer.add_argument("file", metavar="FILE", help="the answer's JSON, or - for stdin")
    with_pytest("mcp", "serve runs, tasks and answers over MCP, on stdio", _mcp)

    harden = with_pytest("harden", "let a model answer tasks, weakest rows first", _harden)
    harden.add_argument("ids", nargs="*", metavar="ID", help="default: every row with a finding")
    harden.add_argument("--model", metavar="NAME", help="PROVIDER:NAME, or a name at --base-url")
    harden.add_argument("--base-url", metavar="URL", help="an OpenAI-compatible address")
    for name, kind, default, text in (
        ("kinds", _kinds, "owners,mutants,tests", "the kinds of task"),
        ("max-tokens", _positive, "500000", "stop before using more, sent and received"),
        ("reply-tokens", _positive, "8000", "the longest answer"),
        ("max-seconds", _positive, "1800", "stop after this long"),
    ):
        text += " (default: %(default)s)"
        metavar = "LIST" if kind is _kinds else "N"
        harden.add_argument(f"--{name}", type=kind, default=default, metavar=metavar, help=text)
    harden.add_argument("--dry-run", action="store_true", help="print the tasks and send nothing")
    return parser


def _positive(text: str) -> int:
    if not text.isdecimal() or not 0 < int(text) < 10**12:
        raise argparse.ArgumentTypeError(f"{text!r} is not a positive whole number")
    return int(text)


def _kinds(text: str) -> list[str]:
    kinds = text.replace(",", " ").lower().split()
    if not kinds or not set(kinds) <= set(ITEMS):
        raise argparse.ArgumentTypeError(f"choose from {', '.join(ITEMS)}")
    return kinds


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    for_pytest = None
    if "--" in words and words[0] not in ("show", "merge"):
        words, for_pytest = words[: words.index("--")], words[words.index("--") + 1 :]
    try:
        options = _parser().parse_args(words, argparse.Namespace(pytest=for_pytest))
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


def _show(options: argparse.Namespace) -> pytest.ExitCode:
    path = Path(options.json) if options.json else last_run(bare_config(plugin))
    if path is None:
        raise pytest.UsageError(
            "found no stored run; run `pytest --reqmut` first, or name a report: "
            "reqmut show ID JSON"
        )
    screen = Screen(shutil.get_terminal_size().columns, _color())
    draw_details(screen, read_result(path), options.id)
    sys.stdout.write(screen.text())
    return pytest.ExitCode.OK


def _merge(options: argparse.Namespace) -> pytest.ExitCode:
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
        color=_color(),
    )
    if cache_folder(config).is_dir():
        report.remember(result, cache_folder(config) / IN_CACHE)
    if result.interrupted:
        return pytest.ExitCode.INTERRUPTED
    return pytest.ExitCode.OK if passed else pytest.ExitCode.TESTS_FAILED


def _color() -> bool:
    console = Console()
    return console.color_system is not None and not console.no_color


def _client(options: argparse.Namespace) -> Client:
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


def _map(options: argparse.Namespace) -> int:
    from pytest_reqmut.app.map_command import update_map

    return update_map(*_client(options).plan())


def _task(options: argparse.Namespace) -> pytest.ExitCode:
    ids = [name for word in options.ids for name in word.split(",") if name]
    return _print_json(_client(options).task(options.kind, ids))


def _answer(options: argparse.Namespace) -> pytest.ExitCode:
    try:
        with sys.stdin.buffer if options.file == "-" else open(options.file, "rb") as file:
            answer = read_answer(file.read(MAX_BYTES + 1))
    except (OSError, pytest.UsageError) as error:
        cause = error.strerror if isinstance(error, OSError) else error
        raise pytest.UsageError(f"cannot read the answer {options.file}: {cause}") from None
    return _print_json(_client(options).verify(answer))


def _print_json(document: object) -> pytest.ExitCode:
    text = json.dumps(document, indent=1, ensure_ascii=False)
    sys.stdout.buffer.write(f"{text}\n".encode("utf-8", "backslashreplace"))
    return pytest.ExitCode.OK


def _need(module: str, extra: str) -> None:
    if importlib.util.find_spec(module) is None:
        raise pytest.UsageError(f"this needs an extra: pip install 'pytest-reqmut[{extra}]'")


def _mcp(options: argparse.Namespace) -> pytest.ExitCode:
    _need("mcp", "mcp")
    from pytest_reqmut.app.agents.mcp_server import serve_stdio

    serve_stdio(_client(options))
    return pytest.ExitCode.OK


def _harden(options: argparse.Namespace) -> pytest.ExitCode:
    from pytest_reqmut.app.agents.harden import Orders, harden

    if options.model and not options.dry_run:
        _need("pydantic_ai", "model")
    orders = Orders(**{name: vars(options)[name] for name in Orders.__dataclass_fields__})
    return harden(_client(options), orders)
