"""Hooks that a conftest.py or plugin may implement. `docs/extending.md` has examples."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Mapping
    from pathlib import Path


@pytest.hookspec
def pytest_reqmut_operators() -> Mapping[str, Callable[[Any], Iterable[Any]]] | None:
    """Name operators. Each is called with every libcst node, and yields its replacements."""


@pytest.hookspec(firstresult=True)
def pytest_reqmut_read_spec(path: Path) -> Iterable[tuple[str, str, int]] | None:
    """Give the ID, text and line of each requirement in a spec, or None for another format."""


@pytest.hookspec
def pytest_reqmut_result(config: pytest.Config, result: dict[str, Any]) -> None:
    """Receive the finished run, in the form of the JSON report."""


@pytest.hookspec
def pytest_reqmut_generate_inputs(
    function: Callable[..., Any], observed: list[dict[str, Any]]
) -> Iterable[dict[str, Any]] | None:
    """Offer more arguments, by parameter name, for --reqmut-suggest to try on a function."""


@pytest.hookspec(firstresult=True)
def pytest_reqmut_validate_input(
    function: Callable[..., Any], arguments: dict[str, Any]
) -> bool | None:
    """Return False to keep --reqmut-suggest from using these arguments."""


@pytest.hookspec(firstresult=True)
def pytest_reqmut_judge_output(
    function: Callable[..., Any], arguments: dict[str, Any], expected: Any, actual: Any
) -> bool | None:
    """Say whether `actual` is as right as `expected`, where an output has several right forms."""


@pytest.hookspec(firstresult=True)
def pytest_reqmut_propose(
    task: dict[str, Any], replies: dict[str, Any] | None
) -> dict[str, Any] | None:
    """Answer a task of `reqmut harden`. `replies` are those to the last answer to this task."""
