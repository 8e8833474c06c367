"""`reqmut check`: the pull-request gate in a few lines, for a person or as an agent's Stop hook."""

from __future__ import annotations

import argparse
import os
import shlex
import time
from pathlib import Path

import pytest

from pytest_reqmut.agents.client import Client, without_passwords
from pytest_reqmut.cli.common import Commands, add_pytest_command, open_client
from pytest_reqmut.cli.hook import answer_stop_hook
from pytest_reqmut.cli.selection import selection_from_init
from pytest_reqmut.config.arguments import joined
from pytest_reqmut.core.comparison import STOP_IF_RED
from pytest_reqmut.core.git import HOOK_VARIABLES, Repository
from pytest_reqmut.core.model import Result
from pytest_reqmut.report import check as report
from pytest_reqmut.report.check import Conclusion, NextCommands
from pytest_reqmut.run.contradictions import stored_files

HOOK_SECONDS = 120


class _OutOfTime(Exception):
    """The check has passed its time limit."""


def add_parser(commands: Commands) -> None:
    text = "fail on what a change makes worse: untested new code, and lost kills"
    check = add_pytest_command(commands, "check", text, run)
    check.add_argument("ref", nargs="?", metavar="REF", help="default: the default branch")
    check.add_argument("--hook", action="store_true", help="answer an agent's Stop hook on stdin")
    check.add_argument(
        "--timeout",
        type=float,
        metavar="SECONDS",
        help=f"give up after this long (default: {HOOK_SECONDS} with --hook, else never)",
    )
    check.add_argument(
        "--folder", metavar="PATH", help="run pytest there; the path starts at the repository's top"
    )


def run(options: argparse.Namespace) -> int:
    if options.hook:
        answer_stop_hook(lambda: _check(options, options.timeout or HOOK_SECONDS))
        return pytest.ExitCode.OK
    conclusion = _check(options, options.timeout)
    print(conclusion.text)
    if conclusion.kind in ("passed", "nothing", "contradiction"):
        return pytest.ExitCode.OK
    return pytest.ExitCode.TESTS_FAILED


def _check(options: argparse.Namespace, seconds: float | None) -> Conclusion:
    again, started_in = _same_command(options), Path.cwd()
    try:
        here = Repository(started_in, None, "reqmut check")
        if options.folder:
            os.chdir(here.top / options.folder)
        ref = options.ref or here.default_branch()
        client = _open_client(options, seconds)
        root = client.config.rootpath
        if not Repository(root, ref, "reqmut check").changes() and not stored_files(root):
            return report.nothing_to_check(ref)
        result, failed_gates = _run_gate(client, ref)
        return report.conclude(result, failed_gates, _next_commands(client, again, started_in))
    except _OutOfTime:
        reasons = [
            f"It took over {seconds:g} s. Give it a longer --timeout, or none.",
            "The next check reuses the verdicts found so far, unless they rest on a server.",
        ]
        return report.undecided(reasons, again)
    except (pytest.UsageError, OSError) as error:
        return report.undecided(str(error).splitlines(), again)


def _open_client(options: argparse.Namespace, seconds: float | None) -> Client:
    options.pytest = selection_from_init(options.pytest)
    client = open_client(options)
    if "GIT_INDEX_FILE" in os.environ:  # in git's own hook, a test's git would use this repository
        client.withheld.update(HOOK_VARIABLES)
    if seconds:
        deadline, show_progress = time.monotonic() + seconds, client.while_waiting

        def wait(line: str) -> None:
            if time.monotonic() > deadline:
                raise _OutOfTime
            show_progress(line)

        client.while_waiting = wait
    return client


def _run_gate(client: Client, ref: str) -> tuple[Result, list[str]]:
    """Run the gate, and give its result and a line for each gate that failed.

    The tests run once, in a worker. Only if some fail there does plain pytest get its turn.
    """
    gate = f"--reqmut-no-worse-than={ref}"
    output, result = client.run(gate, variables={STOP_IF_RED: "1", "REQMUT_NO_OWN_RUN": "1"})
    if any(note.kind in ("red", "unusable") for note in result.notes):
        output, result = client.run(gate, variables={STOP_IF_RED: "1"})
    failed_gates = [line for line in output.splitlines() if line.startswith("gate FAILED")]
    if client.status and not failed_gates:  # such as a plugin's own threshold
        failed_gates = [f"pytest ended with status {client.status}"]
    return result, failed_gates


def _next_commands(client: Client, again: str, started_in: Path) -> NextCommands:
    """Write the commands so that they work in the folder where the user is."""

    def run_in(folder: Path, command: str) -> str:
        return command if folder == started_in else f"cd {shlex.quote(str(folder))} && {command}"

    selection = [word for word in joined(client.arguments) if not word.startswith("--reqmut")]
    tests = without_passwords(shlex.join(["python", "-m", "pytest", "-x", *selection]))
    return NextCommands(
        again=again,
        tests=run_in(client.folder, tests),
        in_full=run_in(Path.cwd(), client.last_typed),
        show=run_in(Path.cwd(), "reqmut show"),
    )


def _same_command(options: argparse.Namespace) -> str:
    """Give the command that repeats this check. pytest's arguments are remembered by then."""
    words = ["reqmut", "check"]
    if options.ref:
        words.append(options.ref)
    if options.folder and options.folder != ".":
        words.append(f"--folder={options.folder}")
    return shlex.join(words)
