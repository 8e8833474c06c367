"""What `pytest --reqmut` does in place of a report when `Client` starts it with a request."""

from __future__ import annotations

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec
import pytest

from pytest_reqmut.agents.accept import accept_answer
from pytest_reqmut.agents.answers import Rejected
from pytest_reqmut.agents.client import REPLY
from pytest_reqmut.agents.tasks import make_task
from pytest_reqmut.agents.workspace import TaskWorkspace
from pytest_reqmut.core.request import Request, read_request

if TYPE_CHECKING:
    from pytest_reqmut.run.tree import Tree


def reply_to(path: str, tree: Tree) -> None:
    """Read the request in this file, and write the reply beside it."""
    try:
        reply = _reply(read_request(path), tree)
    except (Rejected, pytest.UsageError) as error:
        reply = {"error": str(error)}
    Path(path).with_name(REPLY).write_text(json.dumps(msgspec.to_builtins(reply)))


def _reply(request: Request, tree: Tree) -> dict[str, Any]:
    space = TaskWorkspace(tree)
    if not tree.is_usable:
        raise pytest.UsageError(space.result.notes[0].text)
    if tree.needs_user_run and not request.after_user_run:
        return {"needs_user_run": True}
    if request.action == "task":
        return make_task(space, request)
    if request.action == "answer":
        return accept_answer(space, request.answer)
    return {"result": space.result, "root": str(space.root)}
