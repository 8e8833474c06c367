"""The last whole result, for a run that asks the same question of the same files."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec

from pytest_reqmut.cache.inputs import Inputs, Usage
from pytest_reqmut.cache.store import RESULT, Store, digest
from pytest_reqmut.core.launch import UserRun
from pytest_reqmut.core.model import Result
from pytest_reqmut.core.settings import Gates, Settings


@dataclass(frozen=True)
class _StoredResult:
    key: str
    usage: Usage
    result: msgspec.Raw
    """Decoded only if the key fits."""


class ResultCache:
    """The stored result. `read` holds the files that only this plugin reads, such as specs.

    `more` stands for whatever else shapes the result.
    """

    def __init__(
        self,
        store: Store,
        inputs: Inputs,
        settings: Settings,
        read: Iterable[Path],
        user: UserRun,
        more: object,
    ) -> None:
        asks_more = settings.audit or settings.suggest
        needs_git = settings.diff or settings.gates.no_worse_than
        self._store = Store(None) if asks_more or needs_git else store
        self._inputs, self._wants_log = inputs, bool(settings.log)
        # A whole result is the same under any budget, and for any report or gate.
        question = replace(settings, reports=(), log=None, gates=Gates(), budget=None)
        self._question = digest(
            inputs.portable(repr(question)),
            [name for name, _ in settings.gates.thresholds],  # they can choose the kind of row
            [(inputs.portable(str(path)), path.read_bytes()) for path in read if path.is_file()],
            [
                sorted(tests)
                for tests in (user.seconds, user.failed, user.skipped, user.uncollected)
            ],
            more,
        )

    def _key(self, usage: Usage) -> str:
        return digest(self._question, self._inputs.everything(usage))

    def load(self) -> Result | None:
        """Return the stored result, if it answers the question. A log needs a real run."""
        stored = None if self._wants_log else self._store.load(RESULT, _StoredResult)
        if stored is None or stored.key != self._key(stored.usage):
            return None
        return msgspec.msgpack.decode(stored.result, type=Result)

    def save(self, result: Result, usage: Usage) -> None:
        """Store the result, if it is whole and another run would give the same."""
        is_unsteady = any(test.state == "flaky" for test in result.tests)
        errors = any(m.verdict and m.verdict.status == "error" and m.edits for m in result.mutants)
        is_broken = any(note.broken for note in result.notes)
        if not (result.interrupted or result.pending or is_unsteady or errors or is_broken):
            result = replace(result, scope=replace(result.scope, budget=None))
            self._store.save(RESULT, {"key": self._key(usage), "usage": usage, "result": result})
