"""Wraps the verifier, so that a mutant is run again only if an edit can change its verdict.

A kill holds while its tests, all the functions that ran on the mutant, and the signatures of those
that they name are the same. A survivor keeps the tests that it has passed, but after any edit it
has to pass the whole suite again.
"""

from __future__ import annotations

import threading
import time
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from pytest_reqmut.cache.code import Code, Key
from pytest_reqmut.cache.inputs import Inputs, Usage
from pytest_reqmut.cache.store import RESULT, Store, digest
from pytest_reqmut.core.model import Mutant, Note, Verdict
from pytest_reqmut.verify.evidence import Evidence
from pytest_reqmut.verify.scheduler import JudgingRequest
from pytest_reqmut.verify.verifier import Verifier

FILES = ("verdicts", "verdicts-base")
"""Of the work tree, and of the merge base. Each run may draw on both."""
_SAVE_SECONDS = 2.0
_WAIT_FOR_EACH_SECOND_OF_SAVING = 50


@dataclass(frozen=True)
class _Record:
    """The stored form of `Evidence`, which has tests by their IDs and not by their numbers."""

    verdict: Verdict
    final: bool
    every_killer: bool
    tests: tuple[str, ...]
    entered: frozenset[Key] | None
    whole: bool
    leaks: bool
    earlier: str
    """For a kill, a digest of the earlier tests that may have left state for its killer."""


@dataclass
class _StoredVerdicts:
    """Records, and the version of the project for which they hold."""

    shared: str
    marks: dict[str, str]
    """A few digits of each input's digest: enough to name one that changed, too few to guess it."""
    outside: dict[str, str]
    functions: dict[Key, str]
    signatures: dict[Key, str]
    tests: dict[str, str]
    records: dict[str, _Record]


class VerdictCache:
    """Gives the stored verdicts that still hold, and has the verifier find the others."""

    def __init__(
        self, store: Store, name: str, verifier: Verifier, inputs: Inputs, usage: Usage
    ) -> None:
        self._store, self._name, self._verifier, self._inputs = store, name, verifier, inputs
        self._code = code = Code(verifier.suite, inputs.files)
        parts = inputs.parts(usage) | {"code that runs at import": code.shared}
        shared, marks = digest(parts), {name: digest(part)[:3] for name, part in parts.items()}
        self._void_because: list[str] = []
        outside = {name: inputs.outside(name) for name in usage.outside}
        self._now = _StoredVerdicts(
            shared, marks, outside, code.functions, code.signatures, code.tests, {}
        )
        self._killers: dict[str, tuple[str, ...]] = {}
        """Even from a void record, they are the best guess at what kills the mutant now."""
        self._lock, self._saved = threading.Lock(), time.monotonic()
        others = [each for each in FILES if each != name]
        for each in (*others, name):  # this version's own records win
            if old := store.load(each, _StoredVerdicts):
                self._take_over(old)

    def notes(self) -> list[Note]:
        """Say why no earlier verdict could be used, if that is so."""
        if not self._void_because:
            return []
        text = "No earlier verdict was used, since these have changed"
        return [Note("cache", text, tuple(self._void_because))]

    def _take_over(self, old: _StoredVerdicts) -> None:
        now, numbers = self._now, self._verifier.suite.numbers
        self._killers.update({k: r.verdict.killed_by for k, r in old.records.items()})
        outside = {name: self._inputs.outside(name) for name in old.outside}
        if (old.shared, old.outside) != (now.shared, outside):
            before, after = old.marks | old.outside, now.marks | outside
            self._void_because = sorted({name for name, _ in before.items() ^ after.items()})
            return
        self._void_because = []
        changed = {key for key, _ in old.functions.items() ^ now.functions.items()}
        is_same = not changed and list(old.tests.items()) == list(now.tests.items())
        # A mutant may have failed on a call that entered nothing, as of a method that was missing.
        for (_, name), _ in old.signatures.items() ^ now.signatures.items():
            changed |= self._code.naming[name]
        unedited = (name for name, _ in old.tests.items() & now.tests.items())
        same_tests = {t for t in unedited if changed.isdisjoint(self._code.runs[numbers[t]])}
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

    def judge(self, request: JudgingRequest) -> None:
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
        """Pick the mutants that would have to be run, since no stored verdict holds for them."""
        known = ((m, self._known(m, m.id in every_killer)) for m in mutants)
        return [mutant for mutant, evidence in known if not (evidence and evidence.verdict)]

    def _known(self, mutant: Mutant, every_killer: bool) -> Evidence | None:
        verifier = self._verifier
        key, numbers = _key(mutant), verifier.suite.numbers
        for name in self._killers.pop(key, ())[:1]:
            if name in numbers:
                verifier.try_first(mutant, numbers[name])
        record = self._now.records.get(key)
        if record is None or (record.verdict.killed_by and record.every_killer != every_killer):
            return None
        verdict: Verdict | None = record.verdict
        tests = frozenset(numbers[name] for name in record.tests if name in numbers)
        if record.verdict.status in ("survived", "uncovered"):
            nearest = verifier.nearest_test(mutant) if record.final else ""
            verdict = replace(record.verdict, nearest=nearest) if record.final else None
        else:
            killers = {numbers[name] for name in record.verdict.killed_by if name in numbers}
            own = verifier.own_tests(mutant)
            by_own = not own.isdisjoint(killers)
            # A cold run would try the owner's tests first.
            needed = set() if by_own or not killers else own & verifier.tests_to_try(mutant)
            if not needed <= tests:
                return None
            if record.earlier != self._earlier(mutant, record.verdict):
                record = replace(record, final=False)  # it must hold in the new order too
            verdict = replace(record.verdict, by_own=by_own)
        return Evidence(verdict, tests, record.entered, record.whole, record.leaks, record.final)

    def _earlier(self, mutant: Mutant, verdict: Verdict) -> str:
        suite = self._verifier.suite
        killer = suite.numbers.get(verdict.killed_by[0]) if verdict.killed_by else None
        tests = [] if killer is None else self._verifier.earlier_tests(mutant, killer)
        return digest([self._now.tests[suite.ids[test]] for test in tests])

    def _lasting(self, evidence: Evidence) -> Evidence | None:
        """Return the part of the evidence that will hold in a later run, if any does."""
        verdict, suite = evidence.verdict, self._verifier.suite
        if not verdict or verdict.status in ("error", "skipped") or suite.outside.places:
            return None
        # A server's data can change with no sign in any file.
        on_servers = {test for test in evidence.tests if suite.activity[test].places}
        if verdict.status in ("killed", "timeout"):
            return None if on_servers or (evidence.whole and suite.servers) else evidence
        if suite.servers or not self._verifier.has_all_tests:
            return replace(evidence, tests=evidence.tests - on_servers, whole=False, final=False)
        return evidence

    def _keep(self, mutant: Mutant, found: Evidence, every_killer: bool) -> None:
        evidence, ids = self._lasting(found), self._verifier.suite.ids
        with self._lock:
            self._now.records.pop(_key(mutant), None)
            if evidence and evidence.verdict:
                self._now.records[_key(mutant)] = _Record(
                    evidence.verdict,
                    evidence.final,
                    every_killer,
                    tuple(ids[test] for test in sorted(evidence.tests)),
                    evidence.entered,
                    evidence.whole or not mutant.reach,
                    evidence.leaks,
                    self._earlier(mutant, evidence.verdict),
                )
        if time.monotonic() > self._saved + _SAVE_SECONDS:
            self._save()

    def _save(self) -> None:
        """Write the verdicts, and set the time of the next write.

        That is soon enough that a killed run loses little, but saving never takes much of the time.
        """
        with self._lock:
            started = time.monotonic()
            self._store.save(self._name, self._now)
            self._saved = started + _WAIT_FOR_EACH_SECOND_OF_SAVING * (time.monotonic() - started)

    def discard(self) -> None:
        """Forget all verdicts, and the last result."""
        self._store.remove(*FILES, RESULT)


def _key(mutant: Mutant) -> str:
    return digest(mutant.id, [(edit.path, edit.text) for edit in mutant.edits])
