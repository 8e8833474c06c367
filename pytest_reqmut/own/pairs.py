"""Requirements whose rules can apply together, and the requirement that is about such a pair."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable
from itertools import product

from pytest_reqmut.core import ids
from pytest_reqmut.core.model import Pair
from pytest_reqmut.own.evidence import OwnerEvidence
from pytest_reqmut.own.program import Claim, File, Site
from pytest_reqmut.own.rules import listed

_JOINING = re.compile(
    r"(?i)\b(both|first|before|after|afterwards|together|combin\w*|stack\w*|then|top of|"
    r"preced\w*|priority|overrid\w*|wins|even (?:if|when|with|for)|same time|last|as well|also)\b"
)


class Pairs:
    """The places where the rules of two requirements work on one value."""

    def __init__(self, files: Iterable[File], evidence: OwnerEvidence) -> None:
        self.files, self.evidence = list(files), evidence
        self.housed = {o for file in self.files for site in file.sites for o in site.owners}
        self._claims: dict[tuple[Site, Site], Claim | None] = {}
        texts = ((r.id, set(re.findall(ids.WORD, r.text))) for r in evidence.requirements.values())
        known = set(map(ids.bare, evidence.requirements))
        self.citing = {name: cited for name, words in texts if len(cited := words & known) > 1}

    def all(self) -> tuple[Pair, ...]:
        found: dict[tuple[str, ...], set[str]] = defaultdict(set)
        for file in self.files:
            for indexes in file.analysis.meetings:
                first, second = (file.sites[index] for index in indexes)
                if set(first.owners).isdisjoint(second.owners):
                    for a, b in product(first.owners, second.owners):
                        tests = self._applying(first, a) & self._applying(second, b)
                        found[self.evidence.in_order((a, b))] |= tests
        rank, tagged = self.evidence.rank, self.evidence.tests.of
        return tuple(
            Pair(a, b, tuple(sorted(found[a, b] | set(tagged[a]).intersection(tagged[b]))))
            for a, b in sorted(found, key=lambda pair: [rank[r] for r in pair])
        )

    def _applying(self, rule: Site, owner: str) -> set[str]:
        """The tests in which a rule takes effect."""
        if rule.unit.kind == "guard":
            body = rule.statements("then")[0]
            if body.unit.start > rule.unit.end:
                return set(rule.file.names(body.tests))
        else:
            inside = (
                s
                for source in rule.sources
                if source.unit.kind == "def"
                for s in source.descendants()
            )
            effects = [s for s in inside if s.unit.kind == "statement" and s.is_step and s.tests]
            passing = set(rule.file.names(rule.tests))
            acting = [s for s in effects if owner in s.owners]
            runs = [set(s.file.names(s.tests)) & passing for s in acting]
            if special := [tests for tests in runs if tests != passing]:
                return set().union(*special)
        # Coverage cannot tell, so the tags decide.
        return set(self.evidence.tests.of[owner]).intersection(rule.file.names(rule.tests))

    def claim(self, first: Site, second: Site) -> Claim | None:
        """Who owns a mutant of two rules. Nobody does unless they serve different requirements."""
        if (first, second) not in self._claims:
            self._claims[first, second] = self._claim(first, second)
        return self._claims[first, second]

    def _claim(self, first: Site, second: Site) -> Claim | None:
        if not first.owners or not second.owners or set(first.owners) & set(second.owners):
            return None
        both = self.evidence.in_order((*first.owners, *second.owners))
        if about := self._about(first, second, both):
            return Claim((about,), f"{about} is about {listed(both)} applying together.")
        return Claim(both, f"It takes both rules, of {listed(both)}, to tell.")

    def _about(self, first: Site, second: Site, both: tuple[str, ...]) -> str:
        evidence = self.evidence
        terms = [self._terms(rule) for rule in (first, second)]
        fits = [
            evidence.vocabulary.match(dict.fromkeys(sorted(a - b), 1))
            for a, b in (terms, terms[::-1])
        ]
        together = self._applying(first, first.owners[0]) & self._applying(second, second.owners[0])
        scores = {}
        for r in {*fits[0], *evidence.tests.checkers(second).fit, *self.citing}.difference(both):
            text, tests = evidence.requirements[r].text, evidence.tests.of[r]
            named = set(map(ids.bare, both)) <= self.citing.get(r, set())
            described = min(fit.get(r, 0) for fit in fits) + named
            free, joining = r not in self.housed, bool(_JOINING.search(text))
            shown = bool(tests) and 2 * len(together.intersection(tests)) > len(tests)
            if described >= 0.3 and joining + free + shown >= 2:
                scores[r] = described + shown
            elif free and shown and not text:
                scores[r] = 0.1
        return next(iter(evidence.ranked(scores)), "")

    def _terms(self, rule: Site) -> set[str]:
        sites = [rule, *(site for site in rule.descendants() if site.unit.arm != "else")]
        return {term for site in sites for term in self.evidence.vocabulary.terms(site)}
