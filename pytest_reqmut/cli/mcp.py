"""`reqmut mcp`: serves runs, tasks and answers over MCP."""

from __future__ import annotations

import argparse

import pytest

from pytest_reqmut.cli.common import (
    Commands,
    add_pytest_command,
    need_extra,
    open_client,
)


def add_parser(commands: Commands) -> None:
    add_pytest_command(commands, "mcp", "serve runs, tasks and answers over MCP, on stdio", run)


def run(options: argparse.Namespace) -> pytest.ExitCode:
    need_extra("mcp", "mcp")
    from pytest_reqmut.agents.mcp_server import serve_stdio

    serve_stdio(open_client(options))
    return pytest.ExitCode.OK
