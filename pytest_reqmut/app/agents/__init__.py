"""Tasks and answers: the side that runs inside pytest, and the three ways to ask it."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pytest_reqmut.app.tree import Tree
    from pytest_reqmut.core.settings import Settings


def serve(request: str, tree: Tree, settings: Settings) -> None:
    """Reply to the request in this file. The rest loads late, to keep `reqmut show` quick."""
    from pytest_reqmut.app.agents.requests import reply_to

    reply_to(request, tree, settings)
