"""`reqmut mcp`, driven by the official client."""

import asyncio
import json
import threading
from types import SimpleNamespace

import psutil
import pytest
from agent import AT_75, REQMUT, new_test, shipping
from mcp import Client, StdioServerParameters

from pytest_reqmut.agents import mcp_server


def connect(project):
    arguments = [*REQMUT[1:], "mcp"]
    return Client(
        StdioServerParameters(command=REQMUT[0], args=arguments, cwd=project.root, env=project.env)
    )


async def text(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    return "error: " * result.is_error + result.content[0].text


def test_run_show_task_and_answer(project):
    async def session():
        async with connect(shipping(project)) as client:
            tools = (await client.list_tools()).tools
            assert [tool.name for tool in tools] == ["run", "show", "task", "answer"]
            assert [tool.annotations.read_only_hint for tool in tools] == [True] * 3 + [False]
            assert "call `run` first" in await text(client, "show", id="R1")
            assert "kill rate" in await text(client, "run")
            assert "order.total > FREE_FROM" in await text(client, "show", id="R1")
            task = json.loads(await text(client, "task", kind="tests", ids=["R1"]))
            assert [each["id"] for each in task["requirements"]] == ["R1"]
            assert (await text(client, "answer", answer={"tests": 1})).startswith("error: ")
            replies = await text(client, "answer", answer={"tests": [new_test("r1", AT_75)]})
            assert json.loads(replies)["tests"][0]["status"] == "accepted"

    asyncio.run(session())
    assert (project.root / "tests/test_r1.py").is_file()


def test_a_long_run_reports_progress_and_can_be_cancelled(project, tmp_path):
    pid = tmp_path / "pid"
    slow = f"open({str(pid)!r}, 'w').write(str(os.getpid()))\ntime.sleep(600)"
    shipping(project).write({"tests/test_slow.py": f"import os, time\n{slow}"})

    async def session():
        started = asyncio.Event()

        async def on_progress(progress, total, message):
            if pid.exists() and pid.read_text():
                started.set()

        async with connect(project) as client:
            call = asyncio.ensure_future(client.call_tool("run", {}, progress_callback=on_progress))
            await started.wait()
            call.cancel()
            with pytest.raises(asyncio.CancelledError):
                await call
            assert "call `run` first" in await text(client, "show", id="R1")
            assert not psutil.pid_exists(int(pid.read_text()))

    asyncio.run(asyncio.wait_for(session(), 200))


def test_a_call_that_lasts_too_long_returns_and_its_repetition_gets_the_result(monkeypatch):
    monkeypatch.setattr(mcp_server, "_LONGEST_CALL", -1)
    monkeypatch.setattr(mcp_server, "_PROGRESS_SECONDS", 0.01)
    jobs, may_end = mcp_server._Jobs(SimpleNamespace()), threading.Event()

    async def session():
        first = await jobs.call(None, "key", lambda: may_end.wait() and "the result")
        may_end.set()
        await jobs.unfinished[repr("key")].future
        return first, await jobs.call(None, "key", lambda: "started again")

    first, second = asyncio.run(session())
    assert "Repeat this call" in first and second == "the result"
