"""The last whole result, for a run that asks the same question of the same files."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from pytest_reqmut.cache.inputs import Inputs, Usage
from pytest_reqmut.cache.store import RESULT, Store, digest
from pytest_reqmut.core.launch import UserRun
from pytest_reqmut.core.model import Result
from pytest_reqmut.core.settings import Gates, Settings


class ResultCache:
    """`read` holds the files that only this plugin reads: specs, the map, patches."""

    def __init__(
        self, store: Store, inputs: Inputs, settings: Settings, read: Iterable[Path], user: UserRun
    ) -> None:
        asks_more = settings.audit or settings.suggest
        needs_git = settings.diff or settings.gates.no_worse_than
        self._store, self._inputs = Store(None) if asks_more or needs_git else store, inputs
        self._question = digest(
            inputs.portable(repr(replace(settings, reports=(), log=None, gates=Gates()))),
            [(inputs.portable(str(path)), path.read_bytes()) for path in read if path.is_file()],
            (sorted(user.seconds), sorted(user.failed), sorted(user.uncollected)),
        )

    def _key(self, usage: Usage) -> str:
        return digest(self._question, self._inputs.everything(usage))

    def load(self) -> Result | None:
        if stored := self._store.load(RESULT, tuple[str, Usage, Result]):
            key, usage, result = stored
            return result if key == self._key(usage) else None
        return None

    def save(self, result: Result, usage: Usage) -> None:
        is_unsteady = any(test.state == "flaky" for test in result.tests)
        errors = any(m.verdict and m.verdict.status == "error" and m.edits for m in result.mutants)
        is_broken = any(note.broken for note in result.notes)
        if not (result.interrupted or result.pending or is_unsteady or errors or is_broken):
            self._store.save(RESULT, (self._key(usage), usage, result))
