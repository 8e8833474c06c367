"""`reqmut mcp`: runs, details, tasks and answers as tools of a stdio server."""

from __future__ import annotations

import asyncio
import json
import re
import threading
import time
from collections.abc import Callable
from typing import Any, Literal

import pytest
from mcp.server.mcpserver import Context, MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations

from pytest_reqmut.agents.answers import json_text
from pytest_reqmut.agents.client import Client
from pytest_reqmut.core.request import MAX_CHARS
from pytest_reqmut.report.details import draw_details
from pytest_reqmut.report.screen import Screen

_INSTRUCTIONS = """\
pytest-reqmut answers: if this requirement broke, would a test notice? To find out, take a `task`
of the kind review, and send your `answer`. Repeat until the task lists no requirement. Then call
`run` for the table, and take a `tests` task for the survivors that are left. If the project has
no requirements, start with a `spec` task. Nothing counts until it has been run and accepted.
Report every contradiction to the user."""
_STILL_RUNNING = "It is still running. Repeat this call, with the same arguments, for its result."
_LONGEST_CALL = 270
"""Seconds. Some clients end a call after 300."""
_RUN_BUDGET = 120
_PROGRESS_SECONDS = 1
_READS = ToolAnnotations(read_only_hint=True, open_world_hint=False)
_ADDS = ToolAnnotations(read_only_hint=False, destructive_hint=False, open_world_hint=False)


class _Job:
    """One call's work, in a thread. It can outlast the call that started it."""

    def __init__(self, client: Client, turn: threading.Lock, work: Callable[[], str]) -> None:
        self.cancelled = threading.Event()
        self.last_line = ""
        self.future = asyncio.ensure_future(asyncio.to_thread(self._run, client, turn, work))

    def _run(
        self, client: Client, turn: threading.Lock, work: Callable[[], str]
    ) -> str | ToolError:
        with turn:
            client.while_waiting = self._while_waiting
            try:
                self._while_waiting("")
                return work()
            except pytest.UsageError as error:
                return ToolError(str(error))

    def _while_waiting(self, line: str) -> None:
        self.last_line = line
        if self.cancelled.is_set():
            raise pytest.UsageError("cancelled")


class _Jobs:
    """Runs one job at a time. A call reports progress, and ends pytest if it is cancelled."""

    def __init__(self, client: Client) -> None:
        self._client = client
        self._turn = threading.Lock()
        self.unfinished: dict[str, _Job] = {}

    async def call(self, context: Context, key: object, work: Callable[[], str]) -> str:
        """Do a call's work as a job, and return its result.

        `key` tells a repeated call, which takes over the job that the earlier one left.
        """
        job = self.unfinished.pop(repr(key), None) or _Job(self._client, self._turn, work)
        started = time.monotonic()
        try:
            while not (await asyncio.wait([job.future], timeout=_PROGRESS_SECONDS))[0]:
                if (seconds := time.monotonic() - started) > _LONGEST_CALL:
                    self.unfinished[repr(key)] = job
                    return _STILL_RUNNING
                await context.report_progress(seconds, message=job.last_line)
        except BaseException:
            job.cancelled.set()
            raise
        if isinstance(outcome := job.future.result(), ToolError):
            raise outcome
        return outcome


def serve_stdio(client: Client) -> None:
    server = MCPServer("reqmut", instructions=_INSTRUCTIONS, log_level="WARNING")
    jobs = _Jobs(client)

    @server.tool(structured_output=False, annotations=_READS)
    async def run(
        context: Context,
        ids: list[str] | None = None,
        limit: int | None = None,
        plan: bool = False,
        budget: int = _RUN_BUDGET,
    ) -> str:
        """Mutate each requirement's code, and give the table and the survivors.

        `ids` names requirements, `limit` caps the mutants of each, and `plan` runs no mutant.
        After `budget` seconds it reports on a sample, and the next call goes on from there.
        """
        options = [f"--reqmut-only={name}" for name in ids or ()]
        if limit is not None:
            options.append(f"--reqmut-limit={limit}")
        options.append("--reqmut-plan" if plan else f"--reqmut-budget={budget}")
        return await jobs.call(context, options, lambda: _summary(client, options))

    @server.tool(structured_output=False, annotations=_READS)
    async def show(context: Context, id: str) -> str:
        """Explain one requirement or mutant of the last run."""

        def details() -> str:
            if not (result := client.last_result()):
                raise pytest.UsageError("found no stored run; call `run` first")
            screen = Screen(100, False)
            draw_details(screen, result, id)
            return _cut(screen.text())

        return await jobs.call(context, ("show", id), details)

    @server.tool(structured_output=False, annotations=_READS)
    async def task(
        context: Context,
        kind: Literal["review", "spec", "owners", "mutants", "inputs", "tests"] = "review",
        ids: list[str] | None = None,
        code: list[str] | None = None,
        max_chars: int = MAX_CHARS,
    ) -> str:
        """Give instructions, material and the schema of the answer, for up to ten requirements.

        Without `ids`, it takes the weakest requirements that have work left. `code` names more
        code to show, as PATH::NAME.
        """
        wanted = kind, ids or [], code or [], max_chars
        return await jobs.call(context, wanted, lambda: json_text(client.task(*wanted)))

    @server.tool(structured_output=False, annotations=_ADDS)
    async def answer(context: Context, answer: dict[str, Any]) -> str:
        """Verify the answer to a task by running it, and write what holds to the project."""
        data = json.dumps(answer).encode()
        return await jobs.call(context, data, lambda: json_text(client.answer(data)))

    server.run("stdio")


def _summary(client: Client, options: list[str]) -> str:
    """Give the command and our part of its output. Pytest's own tracebacks may hold secrets."""
    output = client.run(*options)[0]
    ours = re.split(r"(?m)^=+ reqmut =+$", output)[1:]
    text = re.split(r"(?m)^=+ .* =+$", ours[-1])[0] if ours else ""
    return _cut(f"$ {client.last_typed}\n{text.strip()}\npytest's exit status: {client.status}")


def _cut(text: str) -> str:
    if len(text) <= MAX_CHARS:
        return text
    start = text[: MAX_CHARS - 100].rpartition("\n")[0]
    return f"{start}\nThe rest does not fit. Name fewer requirements."
