"""Which spec a tag means, where several define its ID. The choice is made for a whole file."""

from __future__ import annotations

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cache, cached_property

from pytest_reqmut.core import ids
from pytest_reqmut.core.model import Requirement
from pytest_reqmut.trace.lists import Ref
from pytest_reqmut.trace.specs import Spec, SpecItem, Specs, index_rows
from pytest_reqmut.trace.words import language_of, stems

# Evidence is counted in words: 1 is a word in a test's name that a single requirement uses.
_ENOUGH = 0.9
_PATH = 1.5
"""What it weighs that a spec's name is in the file's path."""
_OVERRULES = 2.0
"""The lead with which a tag's own words take it away from its file's spec."""
_LEAD = 1.6
"""How many times the runner-up's evidence a winner needs."""
_TYPICAL = 15
"""Meaningful words in a requirement."""


@dataclass(frozen=True, slots=True)
class Mention:
    """A tag in a test or source file, with the text around it from the nearest to the farthest."""

    ref: Ref
    comment: str = ""
    near: str = ""
    """The name, docstring or code of what it tags."""
    around: str = ""
    """Those of the enclosing class or section."""
    test: str = ""
    """The node ID, which `reqmut_spec_map` may name."""


class RowChooser:
    """Resolves tags against traced rows, for stages that no longer have the specs."""

    def __init__(self, rows: Iterable[Requirement]) -> None:
        specs, self._row_ids = index_rows(rows)
        self._chooser = SpecChooser(specs)

    def choose(self, path: str, header: str, mentions: Sequence[Mention]) -> list[tuple[str, ...]]:
        """As `SpecChooser.choose`, with the IDs of rows."""
        chosen = self._chooser.choose(path, header, mentions)
        return [tuple(self._row_ids[entry] for entry in entries) for entries in chosen]

    def is_guess(self, path: str, header: str, mention: Mention) -> bool:
        """Whether several specs define the tag's ID, and nothing that the user wrote names one."""
        return len(self._chooser.stated(path, header, mention)) > 1


class SpecChooser:
    """Resolves tags to the definitions that they mean."""

    def __init__(self, specs: Specs) -> None:
        self._specs = specs
        language = language_of(entry.text for entry in specs.in_order)
        self._stems = cache(lambda text: stems(text, language))
        self._cited = cache(lambda text: frozenset(_citations(text)))

    def choose(
        self, path: str, header: str, mentions: Sequence[Mention]
    ) -> list[Sequence[SpecItem]]:
        """Give for each of a file's tags no definition, the one meant, or all that it may mean.

        `header` is the file's docstring and opening comments. Tags that name no spec go to the one
        that the whole file speaks for, unless their own words clearly speak for another.
        """
        stated = [self.stated(path, header, mention) for mention in mentions]
        if all(len(entries) < 2 for entries in stated):
            return stated
        matches = [self._match(path, *pair) for pair in zip(mentions, stated, strict=True)]
        # The cases of one test, and the tests under one banner, repeat a tag. It votes once.
        distinct = {(m.ref.id, m.comment): s for m, s in zip(mentions, matches, strict=True)}
        support = self._support(path, header, [scores for scores in distinct.values() if scores])
        chosen = []
        for entries, scores in zip(stated, matches, strict=True):
            spec = _decide(scores, support) if len(scores) > 1 else None
            chosen.append([entry for entry in entries if entry.spec is spec] or entries)
        return chosen

    def stated(self, path: str, header: str, mention: Mention) -> Sequence[SpecItem]:
        """The definitions that are left once all that the user wrote about specs is heeded."""
        ref = mention.ref
        entries = self._specs.look_up(ref.id, ref.qualifier)
        if len(entries) < 2:
            return entries
        entries = [entry for entry in entries if entry.spec.goes_by(ref.remark)] or entries
        for pattern, specs in self._specs.mapping:
            globs = (pattern, f"{pattern}/*", f"{pattern}::*", f"*/{pattern}")
            if any(fnmatchcase(name, glob) for name in (path, mention.test) for glob in globs):
                entries = [entry for entry in entries if entry.spec in specs] or entries
        for text in (mention.comment, mention.near, mention.around, header):
            cited = self._cited(text) - {ids.key(ref.id)}
            entries = [entry for entry in entries if entry.spec.keys & cited] or entries
        return entries

    @cached_property
    def _rarity(self) -> dict[str, float]:
        every = self._specs.in_order
        uses = Counter(word for entry in every for word in self._stems(entry.text))
        scale = math.log(1 + len(every))
        return {word: math.log(1 + len(every) / count) / scale for word, count in uses.items()}

    def _match(self, path: str, mention: Mention, entries: Sequence[SpecItem]) -> dict[Spec, float]:
        """How well the words around a tag fit each definition and the name of its spec."""
        if len(entries) < 2:
            return {entry.spec: 0 for entry in entries}
        layers = ((mention.around, 0.6), (mention.near, 1.0), (mention.comment, 1.5))
        nearness = {word: weight for text, weight in layers for word in self._stems(text)}
        words = {e.spec: (self._stems(e.text), self._stems(e.spec.name)) for e in entries}
        in_all = frozenset.intersection(*(text | name for text, name in words.values()))
        scores = {}
        for spec, (text, name) in words.items():
            # A long text shares words with any test.
            brevity = min(1, math.sqrt(_TYPICAL / max(len(text), 1)))
            weights = {word: self._rarity[word] * brevity for word in text}
            # A word of the name that is in the path counts once for the file, not for each tag.
            fresh = name - self._stems(path)
            weights |= {word: max(weights.get(word, 0), 1 / len(name)) for word in fresh}
            shared = (weights.keys() & nearness.keys()) - in_all
            scores[spec] = math.fsum(weights[word] * nearness[word] for word in shared)
        return scores

    def _support(
        self, path: str, header: str, matches: Sequence[Mapping[Spec, float]]
    ) -> dict[Spec, float]:
        """The evidence for each spec from the whole file. One tag's words count for 1 at most."""
        specs = list(dict.fromkeys(spec for scores in matches for spec in scores))
        support: dict[Spec, float] = defaultdict(float)
        for scores in matches:
            for spec in scores:
                # An ID that few of the specs define speaks for those few.
                support[spec] += 2 * (1 / len(scores) - 1 / len(specs))
            if len(scores) > 1:
                best, second = _top_two(scores)
                support[best] += min(1, scores[best] - scores[second])
        words = self._stems(f"{path} {header}")
        for spec in specs:
            name = self._stems(spec.name)
            support[spec] += len(name & words) / max(len(name), 1) / 2
        for spec in self._in_path(specs, path):
            support[spec] += _PATH
        return support

    def _in_path(self, specs: Sequence[Spec], path: str) -> list[Spec]:
        """Specs whose name or number is in the path, or whose name holds the file's."""
        numbers = re.findall(r"(?:^|/|test_|spec_|feature_)(0\d+)", path)
        names = {spec: self._stems(spec.name) for spec in specs}
        whole = [
            spec
            for spec, name in names.items()
            if spec.name.partition("-")[0] in numbers
            or f"-{ids.key(spec.name)}-" in f"-{ids.key(path)}-"
            or (name and name <= self._stems(path))
        ]
        if whole:
            return [s for s in whole if not any(names[s] < names[other] for other in whole)]
        file = self._stems(path.rpartition("/")[2])
        return [spec for spec, name in names.items() if file and file <= name]


def _decide(own: Mapping[Spec, float], support: Mapping[Spec, float]) -> Spec | None:
    by_words, by_file = _winner(own), _winner({spec: support[spec] for spec in own})
    if by_words and by_file and own[by_words] - own[by_file] >= _OVERRULES:
        return by_words
    return by_file or by_words


def _winner(scores: Mapping[Spec, float]) -> Spec | None:
    best, second = _top_two(scores)
    return best if scores[best] >= max(_ENOUGH, _LEAD * scores[second]) else None


def _top_two(scores: Mapping[Spec, float]) -> list[Spec]:
    return sorted(scores, key=scores.__getitem__, reverse=True)[:2]


def _citations(text: str) -> Iterable[str]:
    """Keys of what may name a spec: `003-export`, `specs/export/`, `f12`, `Feature: export`."""
    for word in re.findall(r"\w+(?:[./-]\w+)+", text):
        yield ids.key(word)
        if "/" in word or word.endswith(".md"):
            yield from (ids.key(part) for part in word.split("/") if not part.isdigit())
    yield from map(ids.key, re.findall(r"\b[a-z]{1,8}\d+\b", text))
    labelled = r"\b(?:feature|spec)\b(?:[*\s]*:[*\s]*([\w -]+)|\s+(\d+)\b)"
    for name, number in re.findall(labelled, text, re.IGNORECASE):
        yield ids.key(name or number)
