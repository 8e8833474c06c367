"""Wraps the verifier, so that a mutant is run again only if an edit can change its verdict.

A kill holds while its tests, and all the functions that ran on the mutant, are the same. A survivor
keeps the tests that it has passed, but after any edit it has to pass the whole suite again.
"""

from __future__ import annotations

import threading
import time
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from pytest_reqmut.cache.code import Code, Key
from pytest_reqmut.cache.inputs import Inputs, Usage
from pytest_reqmut.cache.store import RESULT, Store, digest
from pytest_reqmut.core.model import Mutant, Verdict
from pytest_reqmut.verify.judge import Evidence
from pytest_reqmut.verify.scheduler import Request
from pytest_reqmut.verify.verifier import Verifier

FILES = ("verdicts", "verdicts-base")
"""Of the work tree, and of the merge base. Each run may draw on both."""
_SAVE_SECONDS = 2.0


@dataclass(frozen=True)
class _Record:
    """`Evidence`, with tests by their IDs."""

    verdict: Verdict
    final: bool
    every_killer: bool
    tests: tuple[str, ...]
    entered: frozenset[Key] | None
    whole: bool
    leaks: bool


@dataclass
class _Stored:
    """Records, and the version of the project for which they hold."""

    shared: str
    outside: dict[str, str]
    functions: dict[Key, str]
    tests: dict[str, str]
    records: dict[str, _Record]


class VerdictCache:
    def __init__(
        self, store: Store, name: str, verifier: Verifier, inputs: Inputs, usage: Usage
    ) -> None:
        self._store, self._name, self._verifier, self._inputs = store, name, verifier, inputs
        self._code = code = Code(verifier.suite, inputs.files)
        shared = digest(inputs.surroundings(usage), code.shared)
        outside = {name: inputs.outside(name) for name in usage.outside}
        self._now = _Stored(shared, outside, code.functions, code.tests, {})
        self._killers: dict[str, tuple[str, ...]] = {}
        """Even from a void record, they are the best guess at what kills the mutant now."""
        self._lock, self._saved = threading.Lock(), time.monotonic()
        for each in sorted(FILES, key=name.__eq__):
            if old := store.load(each, _Stored):
                self._take_over(old)

    def _take_over(self, old: _Stored) -> None:
        now, numbers = self._now, self._verifier.suite.numbers
        self._killers.update({k: r.verdict.killed_by for k, r in old.records.items()})
        outside = {name: self._inputs.outside(name) for name in old.outside}
        if (old.shared, old.outside) != (now.shared, outside):
            return
        changed = {key for key, _ in old.functions.items() ^ now.functions.items()}
        same_tests = {name for name, _ in old.tests.items() & now.tests.items()}
        is_same = not changed and list(old.tests.items()) == list(now.tests.items())
        # Where it is not known what ran on a mutant, it may have been anything that is named.
        callers = self._code.callers(changed)
        apart = {test for test in same_tests if callers.isdisjoint(self._code.runs[numbers[test]])}
        for key, record in old.records.items():
            if not is_same:
                intact = apart if record.entered is None else same_tests
                tests = tuple(test for test in record.tests if test in intact)
                if record.whole or not changed.isdisjoint(record.entered or ()):
                    continue
                if not record.verdict.killed_by:
                    record = replace(record, tests=tests, final=False)
                elif tests != record.tests:
                    continue
            if record.final or key not in now.records:
                now.records[key] = record

    def judge(self, request: Request) -> None:
        known = {m.id: self._known(m, m.id in request.every_killer) for m in request.mutants}
        request.known = {name: evidence for name, evidence in known.items() if evidence}

        def keep(mutant: Mutant, evidence: Evidence) -> None:
            self._keep(mutant, evidence, mutant.id in request.every_killer)

        request.keep = keep
        try:
            self._verifier.judge(request)
        finally:
            self._save()

    def open(self, mutants: Sequence[Mutant], every_killer: Collection[str]) -> list[Mutant]:
        """Those that would have to be run."""
        known = ((m, self._known(m, m.id in every_killer)) for m in mutants)
        return [mutant for mutant, evidence in known if not (evidence and evidence.verdict)]

    def _known(self, mutant: Mutant, every_killer: bool) -> Evidence | None:
        suite, candidates = self._verifier.suite, self._verifier.candidates
        key, numbers = _key(mutant), suite.numbers
        for name in self._killers.pop(key, ())[:1]:
            if name in numbers:
                candidates.learn(mutant, numbers[name])
        record = self._now.records.get(key)
        if record is None or (record.verdict.killed_by and record.every_killer != every_killer):
            return None
        verdict: Verdict | None = record.verdict
        tests = frozenset(numbers[name] for name in record.tests if name in numbers)
        if record.verdict.status in ("survived", "uncovered"):
            nearest = candidates.nearest(mutant) if record.final else ""
            verdict = replace(record.verdict, nearest=nearest) if record.final else None
        else:
            killers = {numbers[name] for name in record.verdict.killed_by if name in numbers}
            own = candidates.own(mutant)
            by_own = not own.isdisjoint(killers)
            # A cold run would try the owner's tests first, and put a killer in its context.
            needed = set() if by_own or not killers else own & candidates.all(mutant)
            if not record.whole:
                needed.update(*(candidates.context(mutant, killer) for killer in killers))
            if not needed <= tests:
                return None
            verdict = replace(record.verdict, by_own=by_own)
        return Evidence(verdict, tests, record.entered, record.whole, record.leaks, record.final)

    def _keep(self, mutant: Mutant, evidence: Evidence, every_killer: bool) -> None:
        verdict, ids = evidence.verdict, self._verifier.suite.ids
        with self._lock:
            self._now.records.pop(_key(mutant), None)
            if verdict and verdict.status != "error":
                self._now.records[_key(mutant)] = _Record(
                    verdict,
                    evidence.final,
                    every_killer,
                    tuple(ids[test] for test in sorted(evidence.tests)),
                    evidence.entered,
                    evidence.whole or not mutant.reach,
                    evidence.leaks,
                )
        if time.monotonic() > self._saved + _SAVE_SECONDS:
            self._save()

    def _save(self) -> None:
        """Often enough that a killed run loses little, and never for much of the time."""
        with self._lock:
            started = time.monotonic()
            self._store.save(self._name, self._now)
            self._saved = started + 50 * (time.monotonic() - started)

    def discard(self) -> None:
        """Forget all verdicts, and the last result."""
        self._store.remove(*FILES, RESULT)


def _key(mutant: Mutant) -> str:
    return digest(mutant.id, [(edit.path, edit.text) for edit in mutant.edits])
