"""Verdicts from earlier runs, each kept while all that it rests on is unchanged."""

from __future__ import annotations

from array import array
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cache
from typing import Any, NamedTuple, TypeVar

from pytest_reqmut.core.model import Verdict
from pytest_reqmut.run.edits import Reach, edited_units, reach_of, version_of
from pytest_reqmut.run.inputs import Inputs
from pytest_reqmut.run.judge import Judge, Ruling, Trial
from pytest_reqmut.run.outline import digest
from pytest_reqmut.run.store import Store
from pytest_reqmut.worker.calls import mark_of
from pytest_reqmut.worker.messages import NO_TEST

T = TypeVar("T")
Tests = tuple[int, ...]


class _Entry(NamedTuple):
    shape: str
    """A digest of the mutant and of how it was run. Empty once the verdict is outdated."""
    ruling: Ruling
    tests: Tests
    """Those that it rests on."""
    own: Tests
    entered: bytes
    """The marks of the functions that ran on it."""
    lasting: bool
    """It is a kill that holds whatever other tests there are."""
    divisible: bool
    """It survived a large part of the suite, which need not all run again."""


class Rulings:
    def __init__(self, store: Store, inputs: Inputs, env: Mapping[str, str], judge: Judge) -> None:
        self._store, self._inputs, self._judge = store, inputs, judge
        self._version = version = version_of(judge.suite, judge.outlines)
        self._order = digest(version.ids)
        self._entries: dict[str, _Entry] = {}
        self._interned: dict[Any, Any] = {}
        if stored := store.load("verdicts"):
            old_inputs, old, entries = stored
            paths = inputs.changes_since(old_inputs, env)
            edited = None if paths is None else edited_units(old, version, paths)
            reach = None if edited is None else reach_of(edited, judge.suite, judge.outlines)
            if reach:
                self._entries = self._after(reach, old.ids, entries)

    def _after(
        self, reach: Reach, old_ids: tuple[str, ...], entries: dict[str, _Entry]
    ) -> dict[str, _Entry]:
        """The entries in this run's numbering, without what the edit has put in doubt."""
        if not reach.marks and old_ids == self._version.ids:
            return entries
        now = [self._judge.suite.index.get(name, NO_TEST) for name in old_ids]
        doubtful = reach.tests | {NO_TEST}

        @cache
        def standing(tests: Tests) -> Tests:
            return tuple(now[index] for index in tests if now[index] not in doubtful)

        @cache
        def edited(entered: bytes) -> set[int]:
            return reach.marks.intersection(array("H", entered))

        def updated(entry: _Entry) -> _Entry:
            tests, marks = standing(entry.tests), edited(entry.entered)
            touched = bool(marks) or len(tests) < len(entry.tests)
            ruling = replace(entry.ruling, whole=False, partly=touched or entry.ruling.partly)
            void = touched and not (entry.divisible and reach.unreached.isdisjoint(marks))
            shape = "" if void else entry.shape
            return entry._replace(shape=shape, ruling=ruling, tests=tests, own=standing(entry.own))

        return {name: updated(entry) for name, entry in entries.items()}

    def _shape(self, trial: Trial) -> str:
        after_others = not self._judge.trust.ordered.isdisjoint(trial.tests)
        return digest(
            [(edit.path, edit.end - edit.start, edit.text) for edit in trial.mutant.edits],
            (self._judge.suite.acts_at_import(trial.mutant), trial.in_order, trial.every_killer),
            after_others and self._order,
        )

    def last(self, mutant_id: str) -> Verdict | None:
        """What it got before, which may no longer hold."""
        entry = self._entries.get(mutant_id)
        return entry.ruling.verdict if entry else None

    def _entry(self, trial: Trial) -> _Entry | None:
        entry = self._entries.get(trial.mutant.id)
        return entry if entry and entry.shape == self._shape(trial) else None

    def get(self, trial: Trial) -> Ruling | None:
        if (entry := self._entry(trial)) is None:
            return None
        verdict = entry.ruling.verdict
        same_own = verdict.status == "survived" or trial.own == set(entry.own)
        if entry.lasting:
            killer = self._judge.suite.index.get(verdict.killed_by[0])
            holds = killer in trial.own if verdict.by_own else killer in trial.tests and same_own
        else:
            holds = same_own and trial.tests == set(entry.tests)
        return entry.ruling if holds else None

    def unmet(self, trial: Trial) -> set[int] | None:
        """For a survivor that need not meet all its tests again, those that it must."""
        entry = self._entry(trial)
        return trial.tests.difference(entry.tests) if entry and entry.divisible else None

    def put(self, trial: Trial, ruling: Ruling) -> None:
        status, mutant = ruling.verdict.status, trial.mutant
        if not self._store.folder or status not in ("killed", "timeout", "survived"):
            return
        units = ((e.path, self._judge.outlines.unit_at(e.path, e.start)) for e in mutant.edits)
        entered = ruling.entered | {mark_of(path, unit.plain_name) for path, unit in units}
        if ruling.partly:
            entered |= set(array("H", self._entries[mutant.id].entered))
        at_import = self._judge.suite.acts_at_import(mutant)
        self._entries[mutant.id] = _Entry(
            self._shape(trial),
            replace(ruling, basis=None, entered=frozenset()),
            self._tests(trial.tests if ruling.basis is None else ruling.basis),
            self._tests(trial.own),
            self._intern(array("H", sorted(entered)).tobytes()),
            lasting=ruling.basis is not None,
            divisible=status == "survived" and at_import and not trial.in_order,
        )

    def _tests(self, tests: Iterable[int]) -> Tests:
        return self._intern(tuple(sorted(tests)))

    def _intern(self, value: T) -> T:
        """Many mutants rest on the same tests."""
        found: T = self._interned.setdefault(value, value)
        return found

    def forget(self, mutant_id: str) -> None:
        self._entries.pop(mutant_id, None)

    def save(self) -> None:
        if self._store.folder and not self._inputs.changes_during_run():
            self._store.save("verdicts", (self._inputs, self._version, dict(self._entries)))
