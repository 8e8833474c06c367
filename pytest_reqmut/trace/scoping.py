"""Which spec a tag means, where several define its ID."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase

from pytest_reqmut.core import ids
from pytest_reqmut.trace.claims import Claims
from pytest_reqmut.trace.specs import Entry, Specs
from pytest_reqmut.trace.tags import Tag
from pytest_reqmut.trace.words import stems

_ENOUGH = 0.9
"""Almost the weight of one word that a single requirement uses."""
_PATH = 1.5
"""What it weighs that a spec's name is in the test's path."""
_TYPICAL = 15
"""Meaningful words in a requirement."""
_LEAD = 1.6
"""How many times the runner-up's evidence the winner needs."""


class Chooser:
    def __init__(self, specs: Specs) -> None:
        self._specs = specs
        self._stems: dict[str, frozenset[str]] = {}
        self._weights: dict[str, float] = {}
        self._cited: dict[str, frozenset[str]] = {}

    def choose(self, entries: Sequence[Entry], tag: Tag, claims: Claims) -> Sequence[Entry]:
        """Each kind of evidence narrows the choice, until one definition is left."""
        for evidence in (self._remark, self._mapping, self._citation, self._words):
            if len(entries) > 1:
                entries = evidence(entries, tag, claims) or entries
        return entries

    def _remark(self, entries: Sequence[Entry], tag: Tag, claims: Claims) -> list[Entry]:
        return [entry for entry in entries if entry.spec.goes_by(tag.ref.remark)]

    def _mapping(self, entries: Sequence[Entry], tag: Tag, claims: Claims) -> list[Entry]:
        test = claims.test
        for pattern, specs in self._specs.mapping:
            globs = (pattern, f"{pattern}/*", f"{pattern}::*", f"*/{pattern}")
            matches = any(fnmatchcase(n, glob) for n in (test.module, test.id) for glob in globs)
            if matches and (chosen := [entry for entry in entries if entry.spec in specs]):
                return chosen
        return []

    def _citation(self, entries: Sequence[Entry], tag: Tag, claims: Claims) -> list[Entry]:
        for text in (tag.context, claims.near, claims.around, claims.header):
            if text not in self._cited:
                self._cited[text] = frozenset(_citations(text))
            cited = self._cited[text] - {ids.key(tag.ref.id)}
            if chosen := [entry for entry in entries if entry.spec.keys & cited]:
                return chosen
        return []

    def _in_path(self, entries: Sequence[Entry], claims: Claims) -> list[Entry]:
        """Specs whose name is in the test's path, or holds the name of the test's file."""
        path = f"-{ids.key(claims.test.module)}-"
        words = self._stems_of(claims.test.module)

        numbers = re.findall(r"(?:^|/|test_|spec_|feature_)(0\d+)", claims.test.module)

        names = {entry: self._stems_of(entry.spec.name) for entry in entries}
        whole = [
            entry
            for entry, name in names.items()
            if entry.spec.name.partition("-")[0] in numbers
            or f"-{ids.key(entry.spec.name)}-" in path
            or (name and name <= words)
        ]
        if whole:
            return [e for e in whole if not any(names[e] < names[other] for other in whole)]
        file = self._stems_of(claims.test.module.rpartition("/")[2])
        return [entry for entry, name in names.items() if file and file <= name]

    def _words(self, entries: Sequence[Entry], tag: Tag, claims: Claims) -> list[Entry]:
        """The test's path decides, unless its words speak more strongly for another spec."""
        if not self._weights:
            every = [entry for spec in self._specs.entries.values() for entry in spec]
            uses = Counter(word for entry in every for word in self._stems_of(entry.text))
            scale = math.log(1 + len(every))
            self._weights = {w: math.log(1 + len(every) / n) / scale for w, n in uses.items()}
        # The IDs on one line come from one spec, so each is evidence for the others.
        beside = {t.ref.id for t in claims.tags() if (t.path, t.line) == (tag.path, tag.line)}
        beside.add(tag.ref.id)
        listed = [entry for name in beside for entry in self._specs.look_up(name)]
        texts = [
            self._stems_of(entry.text).union(
                *(self._stems_of(other.text) for other in listed if other.spec is entry.spec)
            )
            for entry in entries
        ]
        names = [self._stems_of(entry.spec.name) for entry in entries]
        in_all = frozenset.intersection(*(t | n for t, n in zip(texts, names, strict=True)))
        layers = (
            (self._stems_of(claims.header), 0.25),
            (self._stems_of(f"{claims.around} {claims.test.module}"), 0.6),
            (self._stems_of(claims.near), 1.0),
            (self._stems_of(tag.context), 1.5),
        )

        def score(text: frozenset[str], name: frozenset[str]) -> float:
            # A long text shares words with any test.
            brevity = min(1, math.sqrt(_TYPICAL * len(beside) / max(len(text), 1)))
            return sum(
                max(
                    self._weights.get(word, 0) * brevity * (word in text),
                    (word in name) / len(name or "x"),
                )
                * max(nearness * (word in words) for words, nearness in layers)
                for word in sorted((text | name) - in_all)
            )

        in_path = self._in_path(entries, claims)
        scores = [
            score(text, frozenset()) + _PATH if entry in in_path else score(text, name)
            for entry, text, name in zip(entries, texts, names, strict=True)
        ]
        second, best = sorted(scores)[-2:]
        winner = entries[scores.index(best)]
        if best >= max(_ENOUGH, _LEAD * second) or in_path == [winner]:
            return [winner]
        return []

    def _stems_of(self, text: str) -> frozenset[str]:
        if text not in self._stems:
            self._stems[text] = stems(text)
        return self._stems[text]


def _citations(text: str) -> Iterable[str]:
    """Keys of what may name a spec: `003-export`, `specs/export/`, `Feature: export`."""
    for word in re.findall(r"\w+(?:[./-]\w+)+", text):
        yield ids.key(word)
        if "/" in word or word.endswith(".md"):
            yield from (ids.key(part) for part in word.split("/") if not part.isdigit())
    labelled = r"\b(?:feature|spec)\b(?:[*\s]*:[*\s]*([\w -]+)|\s+(\d+)\b)"
    for name, number in re.findall(labelled, text, re.IGNORECASE):
        yield ids.key(name or number)
