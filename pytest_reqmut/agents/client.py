"""Starts `pytest --reqmut` for the command line, the MCP server and the model loop alike."""

from __future__ import annotations

import json
import os
import re
import subprocess
import sys
import sysconfig
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec
import pytest

from pytest_reqmut.agents.answers import MAX_REQUIREMENTS, SCHEMA, read_answer
from pytest_reqmut.agents.config import last_run
from pytest_reqmut.cache.store import Store
from pytest_reqmut.config.invocation import PLAN_REQUEST, SYS_PATH
from pytest_reqmut.core.model import Result
from pytest_reqmut.report.figures import Figures, weakest_first
from pytest_reqmut.report.stored import read_result

REPLY = "reply.json"

_SECRET = re.compile(
    r"(ALIBABA|ANTHROPIC|AWS|AZURE|CEREBRAS|CLAUDE|CLOUDFLARE|CO|COHERE|COPILOT|CRUSOE|DASHSCOPE"
    r"|DEEPSEEK|FIREWORKS|GEMINI|GH|GITHUB|GOOGLE|GROQ|HEROKU|HF|LITELLM|META|MISTRAL|MOONSHOTAI"
    r"|NEBIUS|OLLAMA|OPENAI|OPENROUTER|OVHCLOUD|PAIG|PYDANTIC_AI|REQMUT|SAMBANOVA|SNOWFLAKE"
    r"|TOGETHER|VERCEL|VLLM|XAI|ZAI)_(\w+_)?(KEY|TOKEN)(_BEDROCK)?"
)
"""The variables in which model providers' keys are kept."""
_ONE_RUN = re.compile(
    r"--reqmut(-(only|limit|diff|budget|audit|log|no-worse-than|max-new-ignores|report))?(=.*)?"
    r"|--reqmut-(plan|matrix)|--cache-clear|--lf|--last-failed"
)
"""Options of the last run that narrow it, or ask for more than a task needs."""
_UNJUDGED = ("spec", "owners")
_PATIENCE = 15
"""Seconds that an interrupted pytest gets to end its workers."""


class Client:
    """The project in the current folder, with the pytest arguments that every request uses."""

    def __init__(self, config: pytest.Config, arguments: Sequence[str] | None) -> None:
        self.config = config
        if arguments is None:
            last = self.last_result()
            arguments = list(_lasting(last.command)) if last else []
        self.arguments = arguments
        self.secrets = {name for name in os.environ if _SECRET.fullmatch(name)}
        """The names of the variables that no pytest gets."""
        self.while_waiting: Callable[[str], None] = lambda line: None
        """Called twice a second with pytest's last line. It may raise, to end the run."""

    def last_result(self) -> Result | None:
        with suppress(pytest.UsageError):
            return read_result(path) if (path := last_run(self.config)) else None
        return None

    def run(self, *options: str) -> tuple[str, Result]:
        """An ordinary run: what it printed, and its result."""
        with tempfile.TemporaryDirectory(prefix="reqmut-") as folder:
            report = Path(folder, REPLY)
            output = self._pytest(Path(folder), [*options, f"--reqmut-report=json:{report}"], {})
            return re.sub(r"(?m)^json report: .*\n", "", output), read_result(report)

    def plan(self) -> tuple[Result, Path]:
        """Every requirement and mutant, with no verdicts; and the rootdir."""
        reply = self._request({})
        return msgspec.convert(reply["result"], Result, str_keys=True), Path(reply["root"])

    def task(self, kind: str, ids: Sequence[str] = ()) -> dict[str, Any]:
        if len(set(ids)) > MAX_REQUIREMENTS:
            raise pytest.UsageError(f"a task takes at most {MAX_REQUIREMENTS} requirements")
        last = None if ids else self.last_result()
        order = [row.id for row in weakest_first(Figures(last).requirements)] if last else []
        return self._request({"task": kind, "ids": list(ids), "order": order}, kind in _UNJUDGED)

    def answer(self, data: bytes) -> dict[str, Any]:
        return self.verify(read_answer(data))

    def verify(self, answer: dict[str, list[Any]]) -> dict[str, Any]:
        """New owners change which mutants are whose, so they get a run of their own."""
        replies: dict[str, Any] = {"schema": SCHEMA, **{kind: [] for kind in answer}}
        for kinds in (_UNJUDGED, ("mutants", "inputs", "tests")):
            if part := {kind: answer[kind] for kind in kinds if answer.get(kind)}:
                replies.update(self._request({"answer": part}, kinds == _UNJUDGED))
        return replies

    def _request(self, request: dict[str, Any], plan_only: bool = False) -> dict[str, Any]:
        """An empty reply to `plan_only` asks for the user's run of the tests after all."""
        with tempfile.TemporaryDirectory(prefix="reqmut-") as folder:
            path = Path(folder, PLAN_REQUEST if plan_only else "request.json")
            path.write_text(json.dumps(request))
            self._pytest(Path(folder), [], {"REQMUT_REQUEST": str(path)})
            reply: dict[str, Any] = json.loads(path.with_name(REPLY).read_bytes())
        if "error" in reply:
            raise pytest.UsageError(reply["error"])
        return reply or self._request(request)

    def _launcher(self) -> list[str]:
        """As in the last run: `python -m pytest` has another sys.path, and so other verdicts."""
        last = last_run(self.config)
        folders = Store(last and last.parent).load(SYS_PATH, list[str]) or ()
        script = Path(sysconfig.get_path("scripts"), "pytest")
        was_used = script.is_file() and script.parent.resolve() in map(Path, folders)
        return [str(script)] if was_used else ["-m", "pytest"]

    def _pytest(self, folder: Path, options: Sequence[str], variables: dict[str, str]) -> str:
        """Run pytest, which must leave a reply in `folder`, and give its output."""
        command = [sys.executable, *self._launcher(), "--reqmut", *options, *self.arguments]
        env = {name: value for name, value in os.environ.items() if name not in self.secrets}
        log = folder / "output.txt"
        with log.open("wb") as sink:
            process = subprocess.Popen(
                command, env=env | variables, stdin=subprocess.DEVNULL, stdout=sink, stderr=sink
            )
        try:
            while not _ends(process, 0.5):
                self.while_waiting(_tail(log, 1))
        finally:
            process.terminate()
            if not _ends(process, _PATIENCE):
                process.kill()
                process.wait()
        if not (folder / REPLY).exists():
            raise pytest.UsageError(f"pytest ended with status {process.returncode}: {_tail(log)}")
        return log.read_text("utf-8", "replace")


def _ends(process: subprocess.Popen[bytes], seconds: float) -> bool:
    with suppress(subprocess.TimeoutExpired):
        process.wait(seconds)
    return process.returncode is not None


def _tail(log: Path, lines: int = 25) -> str:
    return "\n".join(log.read_text("utf-8", "replace").strip().splitlines()[-lines:])


def _lasting(command: Sequence[str]) -> Iterator[str]:
    words = iter(command)
    for word in words:
        if not (found := _ONE_RUN.fullmatch(word)):
            yield word
        elif found[1] and not found[3]:
            next(words, None)
