"""Tasks and answers: the side that runs inside pytest, and the three ways to ask it."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pytest_reqmut.run.tree import Tree


def serve(request: str, tree: Tree) -> None:
    """Reply to the request in this file. The rest loads late, to keep `reqmut show` quick."""
    from pytest_reqmut.agents.requests import reply_to

    reply_to(request, tree)
