"""What speaks for a requirement as the owner of some code: its tests, and its text."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from pytest_reqmut.core.model import Footprints, Requirement
from pytest_reqmut.core.node_ids import function_of
from pytest_reqmut.own.program import File, Site
from pytest_reqmut.own.subjects import CallGraph, TestSource, called_as
from pytest_reqmut.own.terms import Scores, Terms, Vocabulary

_LONG_BODY = 15
"""A function with more terms than this shares some with any text, so each counts for less."""


@dataclass(frozen=True, slots=True)
class Checkers:
    """The requirements whose tests run some code other than to set the scene."""

    shares: Scores
    """The part of each one's tests that does."""
    fit: Scores
    """From 0 to 1: high if its tests run the code and those of others do not."""
    tagged: float
    """The part of all the tests that run it that have a tag."""

    @property
    def total(self) -> float:
        return sum(self.shares.values())


class TaggedTests:
    """Each requirement's tests, and the code that they check."""

    def __init__(
        self,
        requirements: Sequence[Requirement],
        files: Sequence[File],
        footprints: Footprints,
        sources: Mapping[str, TestSource],
        vocabulary: Vocabulary,
    ) -> None:
        self.of = {r.id: [t for t in r.tests if t in footprints.by_test] for r in requirements}
        self.cover_most = 2 * sum(map(bool, self.of.values())) >= len(self.of)
        """Otherwise the owner of what a test runs is often a requirement that has no tests."""
        tags: dict[str, list[str]] = defaultdict(list)
        for requirement, tests in self.of.items():
            for test in tests:
                tags[test].append(requirement)
        self.masks: dict[File, dict[str, int]] = {file: defaultdict(int) for file in files}
        """Each requirement's tests, as a mask over a file's."""
        self.tagged = dict.fromkeys(files, 0)
        bits = {file: {test: 1 << at for at, test in enumerate(file.tests)} for file in files}
        for file in files:
            for test in tags.keys() & bits[file].keys():
                self.tagged[file] |= bits[file][test]
                for requirement in tags[test]:
                    self.masks[file][requirement] |= bits[file][test]
        self.about: dict[Site, Counter[str]] = defaultdict(Counter)
        """By function, how many tests of each requirement are about it."""
        self._checking: dict[Site, int] = defaultdict(int)
        self._callers: dict[str, Counter[str]] = defaultdict(Counter)
        """By name, how many tests of each requirement call it."""
        graph = CallGraph(files)
        for test, names in tags.items():
            for called in sources.get(test, TestSource()).calls:
                self._callers[called].update(names)
            said = vocabulary.words(function_of(test).split("::")[-1]).keys()
            ran = {called_as(function) for function in graph.ran[test]}
            topic = {n for n in ran if (own := vocabulary.words(n).keys()) and own <= said}
            subjects = graph.subjects(test, sources.get(test, TestSource()), topic)
            for function in subjects:
                self.about[function].update(names)
            for function in graph.reach(test, subjects):
                self._checking[function] |= bits[function.file][test]
        self._known: dict[tuple[Site, int], Checkers] = {}

    def checkers(self, site: Site) -> Checkers:
        if not site.function:  # a field has no coverage, and acts when its class is called
            holder = site.statement.parent
            name = holder.unit.name if holder and holder.unit.kind == "class" else ""
            return self._weighed(self._callers.get(name.rpartition(".")[2], {}), 0)
        if (key := (site.function, site.tests)) not in self._known:
            mask = site.tests & self._checking[site.function]
            own = sorted(self.masks[site.file].items())
            counts = {r: count for r, tests in own if (count := (tests & mask).bit_count())}
            tagged = (site.tests & self.tagged[site.file]).bit_count()
            self._known[key] = self._weighed(counts, tagged / max(site.tests.bit_count(), 1))
        return self._known[key]

    def _weighed(self, counts: Mapping[str, int], tagged: float) -> Checkers:
        shares = {r: count / len(self.of[r]) for r, count in counts.items()}
        total = sum(shares.values())
        # The Ochiai score, with all requirements weighed alike however many tests they have.
        fit = {r: share / math.sqrt(total) for r, share in shares.items()}
        return Checkers(shares, fit, tagged)


@dataclass(frozen=True, slots=True)
class Clues:
    """The evidence about one piece of code: a function, a branch, a statement or a part of one."""

    site: Site
    checkers: Checkers
    """For a condition, those that take its branch."""
    around: Checkers
    """Those that reach the condition that leads to it. The same, where there is none."""
    terms: Terms
    text: Scores
    """How much of that each requirement's text shares."""
    title: Scores
    """The same for the name and summary of a function or class."""


class OwnerEvidence:
    """The clues about any piece of code, and the order of the requirements."""

    def __init__(
        self,
        requirements: Sequence[Requirement],
        files: Sequence[File],
        footprints: Footprints,
        sources: Mapping[str, TestSource],
    ) -> None:
        self.requirements = {requirement.id: requirement for requirement in requirements}
        self.rank = {name: at for at, name in enumerate(self.requirements)}
        self.vocabulary = Vocabulary(requirements)
        self.tests = TaggedTests(requirements, files, footprints, sources, self.vocabulary)
        self._clues: dict[Site, Clues] = {}

    def clues(self, site: Site) -> Clues:
        if site not in self._clues:
            self._clues[site] = self._gather(site)
        return self._clues[site]

    def _gather(self, site: Site) -> Clues:
        vocabulary, checkers = self.vocabulary, self.tests.checkers
        inside, first, before = [site], site, site
        if site.unit.kind == "def":
            inside += [each for each in site.descendants() if each.is_step]
            first = before = inside[min(1, len(inside) - 1)]
        elif site.unit.kind in ("guard", "loop") and (body := site.body):
            inside += [each for each in body if each.unit.kind == "statement"]
            first = body[0]
        elif site.parent and site.unit.arm == "else":
            before = site.parent
        terms = {term: shown for each in inside for term, shown in vocabulary.terms(each).items()}
        brevity = min(1, math.sqrt(_LONG_BODY / max(len(terms), 1)))
        weights = {term: weight * brevity for term, weight in vocabulary.in_file(inside).items()}
        title = vocabulary.title(site) if site.unit.kind in ("def", "class") else {}
        named = dict.fromkeys(title, 1.0)
        text, titled = vocabulary.match(weights | named), vocabulary.match(named)
        return Clues(site, checkers(first), checkers(before), terms | title, text, titled)

    def ranked(self, scores: Mapping[str, float]) -> list[str]:
        return sorted(scores, key=lambda r: (-round(scores[r], 9), self.rank[r]))

    def in_order(self, requirements: Iterable[str]) -> tuple[str, ...]:
        return tuple(sorted(set(requirements), key=self.rank.__getitem__))
