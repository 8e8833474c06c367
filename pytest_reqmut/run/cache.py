"""What one run leaves for the next, in pytest's cache folder. All of it may be thrown away."""

from __future__ import annotations

import hashlib
import os
import pickle
import uuid
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from pytest_reqmut.model import Verdict
from pytest_reqmut.run.inputs import Inputs
from pytest_reqmut.run.judge import Judge, Ruling, Trial
from pytest_reqmut.run.outline import digest
from pytest_reqmut.run.stamps import Stamps, first_stamps, next_stamps, test_stamps
from pytest_reqmut.run.suite import ids_of

_CHECKSUM = 16
_LONGEST_BASIS = 64


class Store:
    """Files that are whole or absent. With no folder, it keeps nothing."""

    def __init__(self, folder: Path | None) -> None:
        self.folder = folder

    def load(self, name: str) -> Any:
        if self.folder:
            with suppress(Exception):  # unpickling what another version wrote can raise anything
                data = (self.folder / name).read_bytes()
                if data[:_CHECKSUM] == _checksum(data[_CHECKSUM:]):
                    return pickle.loads(data[_CHECKSUM:])
        return None

    def save(self, name: str, value: object) -> None:
        if self.folder:
            data = pickle.dumps(value, pickle.HIGHEST_PROTOCOL)
            draft = self.folder / f"{name}.{uuid.uuid4().hex}"
            try:
                draft.write_bytes(_checksum(data) + data)
                os.replace(draft, self.folder / name)
            except OSError:
                with suppress(OSError):
                    draft.unlink()


def _checksum(data: bytes) -> bytes:
    return hashlib.blake2b(data, digest_size=_CHECKSUM).digest()


@dataclass(frozen=True)
class _Entry:
    key: str
    basis: tuple[str, ...] | None
    ruling: Ruling


class Rulings:
    """Verdicts from earlier runs, each kept while all that it rests on is unchanged."""

    def __init__(self, store: Store, inputs: Inputs, env: Mapping[str, str], judge: Judge) -> None:
        self._store, self._inputs, self._judge = store, inputs, judge
        self._entries: dict[str, _Entry] = {}
        self._stamps: Stamps = first_stamps(judge.outlines)
        if stored := store.load("verdicts"):
            old_inputs, old_stamps, entries = stored
            changed = inputs.changes_since(old_inputs, env)
            if changed is not None:
                self._stamps = next_stamps(old_stamps, changed, judge.outlines, judge.suite)
                self._entries = entries if self._stamps.default == old_stamps.default else {}
        self._tests = test_stamps(self._stamps, judge.outlines, judge.suite)

    def _key(self, trial: Trial, basis: tuple[int, ...] | None) -> str:
        mutant, stamps, trust = trial.mutant, self._stamps, self._judge.trust
        tests = sorted(trial.tests) if basis is None else basis
        unit = self._judge.outlines.unit_at(mutant.path, mutant.line)
        after_others = not mutant.reach or not trust.ordered.isdisjoint(tests)
        return digest(
            [(edit.path, edit.end - edit.start, edit.text) for edit in mutant.edits],
            stamps.latest if after_others else stamps.of(mutant.path, unit),
            [(self._tests[index], index in trial.own) for index in tests],
            (bool(trial.own), trial.in_order, trial.every_killer),
        )

    def last(self, mutant_id: str) -> Verdict | None:
        """What it got before, which may no longer hold."""
        entry = self._entries.get(mutant_id)
        return entry.ruling.verdict if entry else None

    def get(self, trial: Trial) -> Ruling | None:
        entry = self._entries.get(trial.mutant.id)
        if entry is None:
            return None
        basis = None
        if entry.basis is not None:
            basis = tuple(self._judge.suite.index.get(name, -1) for name in entry.basis)
            if not trial.tests.issuperset(basis):
                return None
        return replace(entry.ruling, basis=basis) if entry.key == self._key(trial, basis) else None

    def put(self, trial: Trial, ruling: Ruling) -> None:
        if self._store.folder and ruling.verdict.status in ("killed", "timeout", "survived"):
            basis = ruling.basis if ruling.basis and len(ruling.basis) <= _LONGEST_BASIS else None
            names = ids_of(self._judge.suite.rows, basis or ())
            entry = _Entry(self._key(trial, basis), names or None, replace(ruling, basis=None))
            self._entries[trial.mutant.id] = entry

    def forget(self, mutant_id: str) -> None:
        self._entries.pop(mutant_id, None)

    def save(self) -> None:
        if self._store.folder and not self._inputs.changes_during_run():
            self._store.save("verdicts", (self._inputs, self._stamps, dict(self._entries)))
