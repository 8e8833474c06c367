"""`reqmut mcp`: runs, details, tasks and answers as tools of a stdio server."""

from __future__ import annotations

import asyncio
import json
import threading
import time
from collections.abc import Callable
from typing import Any, Literal

import pytest
from mcp.server.mcpserver import Context, MCPServer
from mcp.server.mcpserver.exceptions import ToolError

from pytest_reqmut.agents.client import Client
from pytest_reqmut.report.details import draw_details
from pytest_reqmut.report.screen import Screen

_INSTRUCTIONS = """\
pytest-reqmut answers: if this requirement broke, would a test notice? Call `run` for the table.
To strengthen it, take a `task` and send your `answer`, in the order owners, mutants, tests (and
spec first, if the project has no requirements). Nothing counts until it has been run and accepted.
Report every contradiction to the user."""
_MOST_OUTPUT = 20_000
_PROGRESS_SECONDS = 1


def serve_stdio(client: Client) -> None:
    server = MCPServer("reqmut", instructions=_INSTRUCTIONS, log_level="WARNING")
    one_at_a_time = threading.Lock()

    async def call(context: Context, work: Callable[[], str]) -> str:
        """Do the work in a thread. Report progress meanwhile, and end pytest on cancellation."""
        cancelled, last_line = threading.Event(), [""]

        def while_waiting(line: str) -> None:
            last_line[0] = line
            if cancelled.is_set():
                raise pytest.UsageError("cancelled")

        def in_turn() -> str | ToolError:
            with one_at_a_time:
                client.while_waiting = while_waiting
                try:
                    while_waiting("")
                    return work()
                except pytest.UsageError as error:
                    return ToolError(str(error))

        job, start = asyncio.ensure_future(asyncio.to_thread(in_turn)), time.monotonic()
        try:
            while not (await asyncio.wait([job], timeout=_PROGRESS_SECONDS))[0]:
                await context.report_progress(time.monotonic() - start, message=last_line[0])
        finally:
            cancelled.set()
        if isinstance(outcome := job.result(), ToolError):
            raise outcome
        return outcome

    @server.tool(structured_output=False)
    async def run(
        context: Context, ids: list[str] | None = None, limit: int | None = None, plan: bool = False
    ) -> str:
        """Mutate each requirement's code, and give the table and the survivors.

        `ids` names requirements, `limit` caps the mutants of each, and `plan` runs no mutant.
        """
        options = [f"--reqmut-only={name}" for name in ids or ()]
        options += [f"--reqmut-limit={limit}"] * (limit is not None) + ["--reqmut-plan"] * plan
        return await call(context, lambda: client.run(*options)[0][-_MOST_OUTPUT:])

    @server.tool(structured_output=False)
    async def show(context: Context, id: str) -> str:
        """Explain one requirement or mutant of the last run."""

        def details() -> str:
            if not (result := client.last_result()):
                raise pytest.UsageError("found no stored run; call `run` first")
            screen = Screen(100, False)
            draw_details(screen, result, id)
            return screen.text()

        return await call(context, details)

    @server.tool(structured_output=False)
    async def task(
        context: Context,
        kind: Literal["spec", "owners", "mutants", "inputs", "tests"],
        ids: list[str] | None = None,
    ) -> str:
        """Give instructions, material and the schema of the answer, for up to ten requirements.

        Without `ids`, it takes the weakest requirements that have work left.
        """
        return await call(context, lambda: _json(client.task(kind, ids or ())))

    @server.tool(structured_output=False)
    async def answer(context: Context, answer: dict[str, Any]) -> str:
        """Verify the answer to a task by running it, and write what holds to the project."""
        return await call(context, lambda: _json(client.answer(json.dumps(answer).encode())))

    server.run("stdio")


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)
