"""Starts `pytest --reqmut` for the command line, the MCP server and the model loop alike."""

from __future__ import annotations

import json
import os
import re
import shlex
import subprocess
import sys
import sysconfig
import tempfile
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import msgspec
import pytest

from pytest_reqmut.agents.answers import MAX_REQUIREMENTS, SCHEMA, read_answer
from pytest_reqmut.agents.config import last_command, last_run
from pytest_reqmut.config.last_command import LastCommand, lasting, may_select, overridden
from pytest_reqmut.core.harmless import HIDDEN, Harmless
from pytest_reqmut.core.model import Result
from pytest_reqmut.core.request import MAX_CHARS, Request
from pytest_reqmut.report.figures import Figures, weakest_first
from pytest_reqmut.report.stored import read_result

REPLY = "reply.json"

_PATIENCE = 15
"""Seconds that an interrupted pytest gets to end its workers."""
_LAST_LINES = 25
_PASSWORD = re.compile(
    r"(://[^/:@\s]*:)[^@\s]+(?=@)|(--[\w-]*(?:password|passwd|secret|token|key)[= ])[^\s']+",
    re.IGNORECASE,
)


class Client:
    """The project in the current folder, with the pytest arguments that every request uses."""

    def __init__(self, config: pytest.Config, arguments: Sequence[str] | None) -> None:
        """Make a client. `arguments` are those after `--`, if the user gave any."""
        self.config = config
        self._given = arguments
        self.status = 0
        """The exit status of the last pytest."""
        self.last_typed = ""
        """Its command, as a user would type it."""
        self.withheld: set[str] = set()
        """The names of the variables that no pytest gets."""
        self.announce: Callable[[str], None] = lambda line: None
        """Called with each pytest command, before it starts."""
        self.while_waiting: Callable[[str], None] = lambda line: None
        """Called twice a second with the last line of progress. It may raise, to end the run."""

    @property
    def arguments(self) -> list[str]:
        return self.command.arguments

    @property
    def folder(self) -> Path:
        """Where pytest runs."""
        return Path(self.command.folder)

    @property
    def command(self) -> LastCommand:
        """Decide how to start pytest.

        The last run's selection holds until the user gives another, or a bare `--`.

        It is read for each run, because the user may run pytest beside a long-lived server.
        """
        last = last_command(self.config) or self._from_last_result()
        if self._given is None:
            return last
        if self._given and not may_select(self._given):
            return replace(last, arguments=overridden(last.arguments, self._given))
        addopts = os.environ.get("PYTEST_ADDOPTS", "")
        return LastCommand(os.getcwd(), list(self._given), addopts, last.is_script)

    def _from_last_result(self) -> LastCommand:
        result = self.last_result()
        return LastCommand(os.getcwd(), lasting(result.command) if result else [])

    def last_result(self) -> Result | None:
        if path := last_run(self.config):
            with suppress(pytest.UsageError):
                return read_result(path)
        return None

    def run(self, *options: str, variables: Mapping[str, str] = {}) -> tuple[str, Result]:
        """Make an ordinary run, and give what it printed and its result."""
        with tempfile.TemporaryDirectory(prefix="reqmut-") as folder:
            report = Path(folder, REPLY)
            hidden = [f"--reqmut-report=json:{report}"]
            output = self._pytest(Path(folder), options, hidden, variables)
            return re.sub(r"(?m)^json report: .*\n", "", output), read_result(report)

    def plan(self) -> tuple[Result, Path]:
        """Give every requirement and mutant, with no verdicts, and the rootdir."""
        reply = self._request(Request("plan"))
        return msgspec.convert(reply["result"], Result, str_keys=True), Path(reply["root"])

    def task(
        self,
        kind: str,
        ids: Sequence[str] = (),
        code: Sequence[str] = (),
        max_chars: int = MAX_CHARS,
    ) -> dict[str, Any]:
        if len(set(ids)) > MAX_REQUIREMENTS:
            raise pytest.UsageError(f"a task takes at most {MAX_REQUIREMENTS} requirements")
        order = []
        if not ids and (last := self.last_result()):
            order = [row.id for row in weakest_first(Figures(last).requirements)]
        return self._request(Request("task", kind, list(ids), order, list(code), max_chars))

    def answer(self, data: bytes) -> dict[str, Any]:
        return self.verify(read_answer(data))

    def verify(self, answer: dict[str, list[Any]]) -> dict[str, Any]:
        """Check an answer that has been read, and give the reply to each of its items."""
        replies = self._request(Request("answer", answer=answer)) if any(answer.values()) else {}
        summary = {"summary": replies["summary"]} if "summary" in replies else {}
        lists = sorted(answer, key=lambda kind: kind == "owners")  # their replies say least
        return {"schema": SCHEMA, **summary, **{kind: replies.get(kind, []) for kind in lists}}

    def _request(self, request: Request) -> dict[str, Any]:
        """Send a request, and give the reply.

        Pytest's own process runs no test, unless some have failed in a worker.
        """
        with tempfile.TemporaryDirectory(prefix="reqmut-") as folder:
            path = Path(folder, "request.json")
            path.write_text(json.dumps(asdict(request)))
            variables = {"REQMUT_REQUEST": str(path)}
            if not request.after_user_run:
                variables["REQMUT_NO_OWN_RUN"] = "1"
            self._pytest(Path(folder), [], [], variables)
            reply: dict[str, Any] = json.loads(path.with_name(REPLY).read_bytes())
        if "error" in reply:
            raise pytest.UsageError(reply["error"])
        if reply.get("needs_user_run"):
            return self._request(replace(request, after_user_run=True))
        return reply

    def _pytest(
        self,
        folder: Path,
        options: Sequence[str],
        hidden_options: Sequence[str],
        variables: Mapping[str, str],
    ) -> str:
        """Run pytest, which must leave a reply in `folder`, and give its output."""
        last = self.command
        if not os.path.isdir(last.folder):
            raise pytest.UsageError(
                f"the last run started in {last.folder}, which is gone; "
                "give pytest's arguments after `--`"
            )
        env = {name: value for name, value in os.environ.items() if name not in self.withheld}
        if last.addopts and last.addopts not in env.get("PYTEST_ADDOPTS", ""):
            env["PYTEST_ADDOPTS"] = f"{env.get('PYTEST_ADDOPTS', '')} {last.addopts}".strip()
        script = Path(sysconfig.get_path("scripts"), "pytest")
        launcher = [str(script)] if last.is_script and script.is_file() else ["-m", "pytest"]
        self.last_typed = _as_typed(last, options, env.get("PYTEST_ADDOPTS", ""))
        self.announce(self.last_typed)
        log = folder / "output.txt"
        with log.open("wb") as sink:
            process = subprocess.Popen(
                [sys.executable, *launcher, "--reqmut", *options, *hidden_options, *last.arguments],
                cwd=last.folder,
                env={**env, **variables},
                stdin=subprocess.DEVNULL,
                stdout=sink,
                stderr=sink,
            )
        self.status = self._wait(process, log)
        output = log.read_text("utf-8", "replace")
        if not (folder / REPLY).exists():
            raise pytest.UsageError(f"pytest ended with status {self.status}: {self._why(output)}")
        return output

    def _wait(self, process: subprocess.Popen[bytes], log: Path) -> int:
        try:
            while not _ends(process, 0.5):
                line = log.read_text("utf-8", "replace").rstrip().rpartition("\n")[2]
                self.while_waiting(line if line.startswith("reqmut: ") else "")
        finally:
            process.terminate()
            if not _ends(process, _PATIENCE):
                process.kill()
        return process.wait()

    def _why(self, output: str) -> str:
        """Give a usage error whole. Other output may hold the project's secrets."""
        usage_error = re.search(r"(?ms)^ERROR: .*", output)
        if usage_error and self.status == pytest.ExitCode.USAGE_ERROR:
            return usage_error[0].strip()
        end = "\n".join(output.strip().splitlines()[-_LAST_LINES:])
        shown = Harmless(self.config.rootpath).text(end)
        return shown if shown == end else f"{shown}\nRun pytest itself to see what is hidden."


def _as_typed(command: LastCommand, options: Sequence[str], addopts: str) -> str:
    """Write the command for a shell, without passwords."""
    program = ["pytest"] if command.is_script else ["python", "-m", "pytest"]
    line = shlex.join([*program, "--reqmut", *options, *command.arguments])
    if addopts:
        line = f"PYTEST_ADDOPTS={shlex.quote(addopts)} {line}"
    if command.folder != os.getcwd():
        line = f"cd {shlex.quote(command.folder)} && {line}"
    return without_passwords(line)


def without_passwords(text: str) -> str:
    """Hide the password in each URL, and the value of each option that is named like a secret."""
    return _PASSWORD.sub(lambda found: (found[1] or found[2]) + HIDDEN, text)


def _ends(process: subprocess.Popen[bytes], seconds: float) -> bool:
    with suppress(subprocess.TimeoutExpired):
        process.wait(seconds)
    return process.returncode is not None
