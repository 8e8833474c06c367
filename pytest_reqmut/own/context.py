"""How likely each requirement is for a statement, by all the evidence in it and around it.

That is too unsure to name an owner. It ranks the shortlist, and picks the row to roll up to.
"""

from __future__ import annotations

import heapq
import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from pytest_reqmut.own.evidence import OwnerEvidence
from pytest_reqmut.own.program import File, Site
from pytest_reqmut.own.terms import Scores


class _Weights(NamedTuple):
    """What each kind of evidence adds to a requirement's score, at most."""

    text: float = 0
    title: float = 0
    tests: float = 0
    cited: float = 0


# Rounded from a logistic regression on the applications that docs/ownership.md calls tuned.
_STATEMENT = _Weights(text=4.5, tests=2.5, cited=4)
_BRANCH = _Weights(text=3.5, cited=4)
_FUNCTION = _Weights(text=3, title=2, tests=2.5, cited=4)
_CLASS = _Weights(title=4, cited=2)
_FILE = _Weights(text=2, tests=1, cited=2)
_HEADER = _Weights(cited=4)
_CALLERS = _Weights(text=1, tests=1, cited=2)
_CALLED = _Weights(text=4, tests=1.5, cited=2)

_STRONG = 2.0
"""A text that shares this much with the code gets the whole weight."""
_NOBODY = 20
"""The odds that a statement serves no requirement, beside those that the scores give."""
_KEPT = 50
"""Of each kind of evidence, only the best requirements are added up."""


class OwnerChances:
    """The chances of the requirements. They sum to less than 1: the rest is for none of them."""

    def __init__(self, evidence: OwnerEvidence) -> None:
        self._evidence = evidence
        self._scores: dict[tuple[Site, _Weights], Scores] = {}
        self._files: dict[File, Scores] = {}
        self._functions: dict[Site, Scores] = {}
        self._chances: dict[Site, Scores] = {}

    def chances(self, site: Site) -> Scores:
        if site not in self._chances:
            function = site if site.unit.kind == "def" else site.function
            called = (s for each in (site, *site.descendants()) for s in each.sources)
            scores = _sum(
                self._mean([site], _STATEMENT),
                self._mean(_nearest(site, "guard", "loop"), _BRANCH),
                self._mean([s for s in called if s.unit.kind == "def"], _CALLED),
                self._around(function or site.statement),
            )
            odds = {name: math.expm1(score) for name, score in scores.items()}
            total = sum(odds.values()) + _NOBODY
            self._chances[site] = {name: each / total for name, each in odds.items()}
        return self._chances[site]

    def _around(self, site: Site) -> Scores:
        """What all of a function or constant shares: itself, its users, its class and its file."""
        if site not in self._functions:
            if site.file not in self._files:
                functions = [each for each in site.file.sites if each.unit.kind == "def"]
                header = [each for each in site.file.sites[:1] if each.unit.is_docstring]
                whole = self._mean(functions, _FILE), self._mean(header, _HEADER)
                self._files[site.file] = _sum(*whole)
            users = [r.function for r in site.readers if r.function and r.function is not site]
            self._functions[site] = _sum(
                self._mean([site] if site.unit.kind == "def" else [], _FUNCTION),
                self._mean(users, _CALLERS),
                self._mean(_nearest(site, "class"), _CLASS),
                self._files[site.file],
            )
        return self._functions[site]

    def _mean(self, sites: Sequence[Site], weights: _Weights) -> Scores:
        scores = [self._score(site, weights) for site in dict.fromkeys(sites)]
        return _scaled(_sum(*scores), 1 / len(scores)) if scores else {}

    def _score(self, site: Site, weights: _Weights) -> Scores:
        if (site, weights) not in self._scores:
            clues = self._evidence.clues(site)
            self._scores[site, weights] = _sum(
                _scaled(clues.text, weights.text / max([_STRONG, *clues.text.values()])),
                _scaled(clues.title, weights.title / max([_STRONG, *clues.title.values()])),
                _scaled(clues.checkers.fit, weights.tests),
                {name: weights.cited / math.sqrt(len(site.cited)) for name in site.cited},
            )
        return self._scores[site, weights]


def _nearest(site: Site, *kinds: str) -> list[Site]:
    """The innermost block of these kinds that it lies in, if any. An `else` is not in its `if`."""
    while site.parent:
        if site.parent.unit.kind in kinds and site.unit.arm != "else":
            return [site.parent]
        site = site.parent
    return []


def _best(scores: Scores) -> Scores:
    if len(scores) <= _KEPT:
        return scores
    return dict(heapq.nlargest(_KEPT, scores.items(), key=lambda item: (item[1], item[0])))


def _scaled(scores: Scores, factor: float) -> Scores:
    return {name: score * factor for name, score in _best(scores).items()} if factor else {}


def _sum(*parts: Mapping[str, float]) -> Scores:
    total: Scores = defaultdict(float)
    for part in parts:
        for name, score in part.items():
            total[name] += score
    return total
