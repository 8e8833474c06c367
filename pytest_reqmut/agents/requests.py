"""What `pytest --reqmut` does in place of a report when `Client` starts it with a request."""

from __future__ import annotations

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec
import pytest

from pytest_reqmut.agents.accept import ACCEPT
from pytest_reqmut.agents.accept.workspace import Workspace
from pytest_reqmut.agents.answers import Rejected
from pytest_reqmut.agents.client import REPLY
from pytest_reqmut.agents.tasks import make_task
from pytest_reqmut.config.invocation import PLAN_REQUEST
from pytest_reqmut.core.settings import Settings

if TYPE_CHECKING:
    from pytest_reqmut.run.tree import Tree


def reply_to(path: str, tree: Tree, settings: Settings) -> None:
    request = json.loads(Path(path).read_bytes())
    reply: dict[str, Any]
    if path.endswith(PLAN_REQUEST) and not _all_pass(tree):
        Path(path).with_name(REPLY).write_text("{}")
        return
    try:
        result = tree.plan()
        if not tree.is_usable:
            raise pytest.UsageError(result.notes[0].text)
        space = Workspace(
            settings, result, tree.trace, tree.footprints, tree.verifier, tree.judge, tree.explain
        )
        if "task" in request:
            reply = make_task(space, request["task"], request["ids"], request["order"])
        elif "answer" in request:
            reply = {kind: ACCEPT[kind](space, items) for kind, items in request["answer"].items()}
        else:
            reply = {"result": result, "root": str(settings.root)}
    except (Rejected, pytest.UsageError) as error:
        reply = {"error": str(error)}
    Path(path).with_name(REPLY).write_text(json.dumps(msgspec.to_builtins(reply)))


def _all_pass(tree: Tree) -> bool:
    """If not, only the user's own run can tell whether the worker is to blame."""
    return tree.is_usable and not (tree.suite.baseline.states or tree.suite.baseline.errors)
