"""How well a requirement fits some code, by the tests that run it and by the terms they share."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from pytest_reqmut.core.model import Footprints, Requirement
from pytest_reqmut.mutate import words
from pytest_reqmut.own.program import File, Site

Scores = dict[str, float]

_EXACT = 1.5
_WEIGHTS = {"#2": 0.8, "#100": 1}
_OWN_ID = 4.0
# A term in more requirements than this tells none of them apart.
_MANY = 30
# A term in more statements of a file than this is part of its subject, not of one rule.
_FEW = 3
# A text with more terms than this shares some with any code, so each counts for less.
_LONG_TEXT = 25


@dataclass(frozen=True, slots=True)
class Runners:
    """The requirements whose tests run some code."""

    shares: Scores
    """The part of each one's tests that does."""
    fit: Scores
    """From 0 to 1: high if its tests run the code and those of others do not."""
    total: float
    incidental: bool = False
    """Most of the tests that run it have no tag, so it may be there for something else."""

    def dominance(self, requirement: str) -> float:
        return self.shares.get(requirement, 0) / self.total if self.total else 0


class Evidence:
    def __init__(
        self,
        requirements: Sequence[Requirement],
        files: Iterable[File],
        footprints: Footprints,
        test_code: Mapping[str, str],
    ) -> None:
        self.rank = {requirement.id: at for at, requirement in enumerate(requirements)}
        self.tests = {r.id: [t for t in r.tests if t in footprints.by_test] for r in requirements}
        tags: dict[str, list[str]] = defaultdict(list)
        for requirement, tests in self.tests.items():
            for test in tests:
                tags[test].append(requirement)
        self.masks: dict[File, dict[str, int]] = {}
        self._tagged: dict[File, int] = {}
        self._spread: dict[File, Counter[str]] = {}
        for file in files:
            masks = self.masks[file] = defaultdict(int)
            for at, test in enumerate(file.tests):
                for requirement in tags.get(test, ()):
                    masks[requirement] |= 1 << at
            self._tagged[file] = sum(1 << at for at, test in enumerate(file.tests) if test in tags)
            statements = (site.unit for site in file.sites if site.unit.kind != "part")
            self._spread[file] = Counter(term for unit in statements for term in unit.terms)
        self.tested = len({r for masks in self.masks.values() for r in masks})
        self.untested = {requirement for requirement, tests in self.tests.items() if not tests}
        self._runners: dict[tuple[File, int], Runners] = {}
        self._index = _index_terms(requirements, test_code)
        self.stranger = 1.2 + 0.6 * math.log10(max(len(requirements), 1))
        """The text score that a requirement needs where coverage does not speak for it."""

    def runners(self, site: Site) -> Runners:
        file = site.file
        mask = site.tests
        if (file, mask) not in self._runners:
            counts = {
                r: n for r, own in self.masks[file].items() if (n := (own & mask).bit_count())
            }
            shares = {r: count / len(self.tests[r]) for r, count in counts.items()}
            total, running = sum(shares.values()), (mask & self._tagged[file]).bit_count()
            # The Ochiai score, taken once by test and once with all requirements weighed alike.
            fit = {
                r: (math.sqrt(share * counts[r] / running) + share / math.sqrt(total)) / 2
                for r, share in shares.items()
            }
            self._runners[file, mask] = Runners(shares, fit, total, mask.bit_count() > 3 * running)
        return self._runners[file, mask]

    def is_everyones(self, runners: Runners) -> bool:
        return len(runners.shares) > 1 and len(runners.shares) >= 0.85 * self.tested

    def text(self, file: File | None, terms: Iterable[str]) -> Scores:
        """A term counts for less the more often `file` uses it."""
        scores: Scores = defaultdict(float)
        for term in dict.fromkeys(terms):
            if holders := self._index.get(term):
                rarity = math.sqrt(_FEW / max(self._spread[file][term], _FEW)) if file else 1
                for requirement, weight in holders.items():
                    scores[requirement] += weight * rarity
        return dict(scores)

    def is_common(self, file: File, term: str) -> bool:
        return self._spread[file][term] > _FEW

    def shared(self, requirement: str, terms: Iterable[str]) -> str:
        """The terms that count most for a requirement, as a reader would know them."""
        found = [term for term in dict.fromkeys(terms) if requirement in self._index.get(term, ())]
        found.sort(key=lambda term: -self._index[term][requirement])
        shown = (self._spellings(term) for term in found)
        return ", ".join(list(dict.fromkeys(shown))[:3])

    def _spellings(self, term: str) -> str:
        if term.startswith(words.NUMBER):
            return term[1:]
        return f'"{self._index.spellings.get(term, term.lstrip(words.LITERAL + words.NAME))}"'

    def ranked(self, scores: Mapping[str, float]) -> list[str]:
        return sorted(scores, key=lambda r: (-round(scores[r], 9), self.rank[r]))

    def in_order(self, requirements: Iterable[str]) -> tuple[str, ...]:
        return tuple(sorted(set(requirements), key=self.rank.__getitem__))


class _Index(dict[str, Scores]):
    """Term, then requirement, then weight."""

    spellings: dict[str, str]


def _index_terms(requirements: Sequence[Requirement], test_code: Mapping[str, str]) -> _Index:
    found: dict[str, Scores] = defaultdict(dict)
    index = _Index()
    index.spellings = {}
    for requirement in requirements:
        # The names of its tests say what a requirement is about, if less surely than its text.
        names = " ".join(dict.fromkeys(_test_name(test) for test in requirement.tests))
        for term in words.words(names):
            found[term][requirement.id] = 0.4 if requirement.text else 0.9
        for code in {test_code.get(test, "") for test in requirement.tests}:
            for term in words.in_test(code):
                found[term][requirement.id] = 0.8 if term.startswith(words.NAME) else 0.5
        terms = words.prose(requirement.text)
        weight = min(math.sqrt(_LONG_TEXT / max(len(terms), 1)), 1)
        for term in terms:
            found[term][requirement.id] = max(weight, found[term].get(requirement.id, 0))
        found[words.LITERAL + requirement.id.rpartition(":")[2].lower()][requirement.id] = _OWN_ID
        index.spellings.update(words.spellings(f"{names} {requirement.text}"))
    for term, holders in found.items():
        if len(holders) <= _MANY:
            exact = term.startswith((words.NUMBER, words.LITERAL))
            weight = _WEIGHTS.get(term, _EXACT if exact else 1)
            crowd = max(sum(min(held, 1) for held in holders.values()), 1) ** 0.7
            if term.startswith(words.NAME):  # what several requirements' tests use is just set-up
                crowd = len(holders) ** 1.5
            index[term] = {r: weight * held / crowd for r, held in holders.items()}
    return index


def _test_name(test: str) -> str:
    return test.partition("[")[0].partition("::")[2]


def _is_enum_member(site: Site) -> bool:
    """Its number is only a serial one."""
    return site.parent is not None and any(r.endswith("/Enum") for r in site.parent.unit.reads)


def terms_of(site: Site) -> list[str]:
    """Its own terms, those of its comments, and the values of the constants that it reads."""
    terms = list(site.unit.terms)
    for comment in site.unit.comments:
        terms += (*words.mentions(comment), *words.words(comment))
    for writer in site.inputs:  # `args.invert` stands for `-v`
        terms += (term for term in writer.unit.terms if term.startswith(words.LITERAL + "-"))
    for source in site.sources:
        if source.unit.kind == "statement" and not source.children and not _is_enum_member(source):
            terms += (t for t in source.unit.terms if t.startswith((words.NUMBER, words.LITERAL)))

    return terms


def combined(runners: Runners, text: Scores, also: Iterable[str] = ()) -> Scores:
    """Both kinds of evidence, for those who run the code and for `also`."""
    return {
        r: runners.fit.get(r, 0) + 1.2 * text.get(r, 0) / (text.get(r, 0) + 1.5)
        for r in (*runners.fit, *also)
    }
