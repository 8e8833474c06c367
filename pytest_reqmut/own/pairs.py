"""Requirements whose rules can apply together, and the requirement that is about such a pair."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import product

from pytest_reqmut.core.model import Pair, Requirement
from pytest_reqmut.mutate import words
from pytest_reqmut.own.claims import Claim, listed
from pytest_reqmut.own.evidence import Evidence, terms_of
from pytest_reqmut.own.program import File, Site

_JOINING = re.compile(
    r"(?i)\b(both|first|before|after|afterwards|together|combin\w*|stack\w*|then|top of|"
    r"preced\w*|priority|overrid\w*|wins|even (?:if|when|with|for)|same time|last|as well|also)\b"
)


class Pairs:
    def __init__(
        self, files: Iterable[File], requirements: Sequence[Requirement], evidence: Evidence
    ) -> None:
        self.files, self.evidence = list(files), evidence
        self.texts = {requirement.id: requirement.text for requirement in requirements}
        self.housed = {o for file in self.files for site in file.sites for o in site.owners}
        self._claims: dict[tuple[Site, Site], Claim | None] = {}
        self.citing = [r for r, text in self.texts.items() if len(words.mentions(text)) > 1]

    def all(self) -> tuple[Pair, ...]:
        found: dict[tuple[str, ...], set[str]] = defaultdict(set)
        for file in self.files:
            for indexes in file.analysis.meetings:
                first, second = (file.sites[index] for index in indexes)
                if set(first.owners).isdisjoint(second.owners):
                    for a, b in product(first.owners, second.owners):
                        tests = self._applying(first, a) & self._applying(second, b)
                        found[self.evidence.in_order((a, b))] |= tests
        rank, tagged = self.evidence.rank, self.evidence.tests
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
            acting = [s for s in effects if owner in s.owners and not s.unit.trivial]
            runs = [set(s.file.names(s.tests)) & passing for s in acting]
            if special := [tests for tests in runs if tests != passing]:
                return set().union(*special)
        # Coverage cannot tell, so the tags decide.
        return set(self.evidence.tests[owner]).intersection(rule.file.names(rule.tests))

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
            return Claim((about,), f"{about} is about {listed(both)} applying together.", 0.9)
        return Claim(both, f"It takes both rules, of {listed(both)}, to tell.", 0.3)

    def _about(self, first: Site, second: Site, both: tuple[str, ...]) -> str:
        evidence = self.evidence
        terms = [self._terms(rule) for rule in (first, second)]
        fits = [evidence.text(None, sorted(terms[i] - terms[1 - i])) for i in (0, 1)]
        together = self._applying(first, first.owners[0]) & self._applying(second, second.owners[0])
        scores = {}
        for r in {*fits[0], *evidence.runners(second).fit, *self.citing}.difference(both):
            text, tests = self.texts[r], evidence.tests[r]
            named = {words.LITERAL + o.rpartition(":")[2].lower() for o in both} <= set(
                words.mentions(text)
            )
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
        return {term for site in sites for term in terms_of(site)}
