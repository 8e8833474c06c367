"""The Stop hook of Claude Code and Codex: sends an agent back to its findings, but not for ever."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Callable
from contextlib import redirect_stdout, suppress
from dataclasses import dataclass
from pathlib import Path

import msgspec
import pytest

from pytest_reqmut.core.git import Repository
from pytest_reqmut.report.check import Conclusion

MOST_BLOCKS = 3
"""An agent is sent back this often in a row, even if each try brings other findings."""
_MOST_SESSIONS = 20


@dataclass(frozen=True)
class _Stop:
    """What an agent's client says when the agent wants to stop."""

    session_id: str | None = None
    cwd: str | None = None
    stop_hook_active: bool | None = False
    """The agent is at work only because a Stop hook has sent it back."""


@dataclass(frozen=True)
class Blocks:
    """How often an agent has been sent back in a row, and for what."""

    count: int = 0
    findings: frozenset[str] = frozenset()


def answer_stop_hook(check: Callable[[], Conclusion]) -> None:
    """Read the hook's JSON and print the decision. The reason for not blocking goes to stderr."""
    decision: dict[str, str] = {}
    try:
        with redirect_stdout(sys.stderr):
            decision = _decide(check)
    except (Exception, KeyboardInterrupt) as error:  # whatever happens, the agent may stop
        print(f"reqmut: no verdict, so the agent may stop: {error!r}", file=sys.stderr)
    print(json.dumps(decision))


def why_not_block(conclusion: Conclusion, earlier: Blocks | None) -> str:
    """Give the reason to let the agent stop, if there is one.

    `earlier` is None if the agent was sent back but no record of that can be found.
    """
    if not conclusion.findings:
        return "there is no verdict" if conclusion.kind == "undecided" else "there is no finding"
    if earlier is None:
        return "it was sent back before, and it is not known for what"
    if conclusion.findings <= earlier.findings:
        return "it was sent back for these findings already"
    if earlier.count >= MOST_BLOCKS:
        return f"it was sent back {MOST_BLOCKS} times in a row"
    return ""


def _decide(check: Callable[[], Conclusion]) -> dict[str, str]:
    stop = msgspec.json.decode(sys.stdin.buffer.read().decode("utf-8-sig"), type=_Stop)
    if stop.cwd and os.path.isdir(stop.cwd):
        os.chdir(stop.cwd)
    conclusion = check()
    file, session = _record_file(), stop.session_id or ""
    sessions = _read(file)
    earlier = sessions.pop(session, None)
    if not stop.stop_hook_active:
        earlier = Blocks()
    reason = why_not_block(conclusion, earlier)
    if earlier and not reason:
        earlier = Blocks(earlier.count + 1, earlier.findings | conclusion.findings)
    _write(file, {**sessions, session: earlier or Blocks()})
    if reason:
        print(f"reqmut: the agent may stop, since {reason}.\n{conclusion.text}", file=sys.stderr)
        return {}
    return {"decision": "block", "reason": f"reqmut check\n{conclusion.text}"}


def _record_file() -> Path | None:
    """Find the record of blocks. It lies in git's folder, where it is no part of the change."""
    with suppress(pytest.UsageError):
        return Repository(Path.cwd(), None).location("--git-path", "reqmut-hook.json")
    return None


def _read(file: Path | None) -> dict[str, Blocks]:
    """Read the record, unless it cannot be written: its count of blocks would then never rise."""
    if file and os.access(file, os.W_OK):
        with suppress(OSError, msgspec.DecodeError):
            return msgspec.json.decode(file.read_bytes(), type=dict[str, Blocks])
    return {}


def _write(file: Path | None, sessions: dict[str, Blocks]) -> None:
    if file:
        with suppress(OSError):
            file.write_bytes(msgspec.json.encode(dict(list(sessions.items())[-_MOST_SESSIONS:])))
