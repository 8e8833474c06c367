"""When the evidence is enough to give one piece of code an owner, and how to say why."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from pytest_reqmut.mutate.words import words
from pytest_reqmut.own.evidence import Evidence, Runners, Scores, combined, terms_of
from pytest_reqmut.own.program import Site

MOST_OWNERS = 3
# Scores closer than this are a tie.
_TIE = 0.08
# The part of all runs, with requirements weighed alike, that makes code one requirement's own.
_DOMINANT = 0.6
# A branch is a special case if no more than this part of the runs that reach it take it.
_NARROW = 0.6
# Text scores: a word that several requirements use, that two do, that one does, and a figure.
_A_HINT, _A_NAME, _A_WORD, _A_FIGURE = 0.3, 0.55, 0.7, 1.4
SHORT_FUNCTION, _SMALL_TABLE, _SMALL_SPEC = 4, 8, 20
# Where more requirements than this run some code, coverage alone cannot pick one.
_CROWD = 6


class Claim(NamedTuple):
    owners: tuple[str, ...]
    why: str
    strength: float


def give(site: Site, claim: Claim) -> bool:
    """The first claim stands."""
    if site.owners or not claim.owners:
        return False
    site.owners, site.why, site.strength = claim
    return True


def common_owners(sites: Iterable[Site]) -> tuple[str, ...]:
    found = {site.owners for site in sites}
    return found.pop() if len(found) == 1 else ()


def listed(names: Collection[str]) -> str:
    *first, last = names
    return f"{', '.join(first)} and {last}" if first else last


def _sets_up(site: Site) -> bool:
    return site.function is not None and ".__init__" in site.function.unit.writes


class Judge:
    def __init__(self, evidence: Evidence) -> None:
        self.evidence = evidence

    def branch(self, guard: Site, first: Site, terms: list[str]) -> Claim | None:
        evidence = self.evidence
        runners, reaching = evidence.runners(first), evidence.runners(guard)
        text = evidence.text(guard.file, terms)
        if not reaching.total:
            return self._claim(self._text_leader(text, self._alone(guard), 2), runners, terms, 0.5)
        owner = self._text_leader(text, evidence.stranger, 2)
        if len(runners.fit) == 1 and owner in reaching.fit and runners.fit.keys() & text.keys():
            owner = ""  # its tests come this far and turn away, and another's text fits too
        if owner or not runners.total:
            # A branch that no test takes is likelier to be that of a requirement with no tests.
            odds = 1.5 if len(evidence.rank) <= _SMALL_SPEC else 0.5
            likely = {r: s * odds if r in evidence.untested else s for r, s in text.items()}
            among = {r for r in text if r in reaching.fit or r in evidence.untested}
            owner = owner or self._text_leader(likely, _A_WORD, 1.4, among)
            owner = owner or self._text_leader(text, 0.85 * evidence.stranger, 1.4)
            return self._claim(owner, runners, terms)
        leaders = self.leaders(combined(runners, text))
        special = runners.total <= _NARROW * reaching.total and not first.unit.trivial
        if len(leaders) == 1 and (special or runners.dominance(leaders[0]) >= _DOMINANT):
            narrower = len(runners.fit) < len(reaching.fit)
            apart = (narrower or special or len(runners.fit) == 1) and not runners.incidental
            if apart or text.get(leaders[0], 0) >= _A_HINT:
                return self._claim(leaders[0], runners, terms, 0.8 if narrower else 0.6)
        return self._claim(self._text_leader(text, _A_FIGURE, 1.6, runners.fit), runners, terms)

    def statement(self, site: Site) -> Claim | None:
        runners, terms = self.evidence.runners(site), terms_of(site)
        text = self.evidence.text(site.file, terms)
        if owner := self._text_leader(text, self._alone(site), 2):
            return self._claim(owner, runners, terms)
        for owner in runners.shares:
            if runners.dominance(owner) >= _DOMINANT and (
                not runners.incidental or self.text_in_context(site).get(owner, 0) >= _A_NAME
            ):
                return self._claim(owner, runners, terms, 0.6)
        return self._claim(self._text_leader(text, _A_FIGURE, 1.6, runners.fit), runners, terms)

    def choice(self, site: Site) -> Claim | None:
        """A statement that chooses or adjusts is a rule of its own, so one word can place it."""
        evidence, unit = self.evidence, site.unit
        runners, terms = evidence.runners(site), terms_of(site)
        if not unit.decides:
            adjusted = {term for name in unit.writes for term in words(name)}
            terms = [t for t in terms if t not in adjusted and not evidence.is_common(site.file, t)]
        for table in site.sources:
            if table.unit.kind == "statement" and 0 < len(table.children) <= _SMALL_TABLE:
                terms += table.unit.terms
        among = {*runners.fit, *(evidence.untested if len(evidence.rank) <= _SMALL_SPEC else ())}
        text = {r: s for r, s in evidence.text(site.file, terms).items() if r in among}
        if owner := self._text_leader(text, _A_NAME, 1.4):
            return self._claim(owner, runners, terms, 0.62)
        both = evidence.in_order(r for r, score in text.items() if score >= _A_WORD)
        if (
            len(both) == 2
            and unit.decides
            and unit.kind == "statement"
            and evidence.is_everyones(runners)
        ):
            return Claim(both, f"It shares terms with both {listed(both)}.", 0.4)
        return None

    def exception(self, site: Site, whole: Claim) -> Claim | None:
        """A claim on one piece of something, where its own terms point elsewhere."""
        terms = terms_of(site)
        text = self.evidence.text(site.file, terms)
        owner = self._text_leader(text, self.evidence.stranger, 2)
        if len(whole.owners) != 1:
            users = whole.owners or self._users(site.statement)
            owner = owner or self._text_leader(text, _A_WORD, 1.4, users)
            owner = owner or self._text_leader(text, 0.85 * self.evidence.stranger, 1.4)
        if owner and site.unit.kind == "part" and not self._describes_all(site, owner):
            owner = ""
        runners = self.evidence.runners(site)
        if not owner and site.function and site.parent and site.unit.kind == "part":
            # An arm of a conditional expression, on lines of its own, has its own coverage.
            special = runners.total <= _NARROW * self.evidence.runners(site.parent).total
            leaders = self.leaders(combined(runners, text)) if special else ()
            owner = leaders[0] if len(leaders) == 1 else ""
        return self._claim(owner, runners, terms) if (owner,) != whole.owners else None

    def function(self, function: Site, body: Sequence[Site]) -> Claim | None:
        evidence = self.evidence
        runners = evidence.runners(body[0])
        name = terms_of(function)
        inside = [term for site in body for term in terms_of(site)]
        text = evidence.text(None, name)
        # A helper that many places call and every test runs needs more than a word in its name.
        general = evidence.is_everyones(runners) and len(function.readers) != 1
        owner = self._text_leader(text, _A_FIGURE if general else _A_NAME, 1.6, runners.fit)
        if not owner and (len(body) <= SHORT_FUNCTION or not runners.total):
            for requirement, score in evidence.text(function.file, inside).items():
                text[requirement] = text.get(requirement, 0) + score
            enough = self._alone(body[0]) * max(len(body) / SHORT_FUNCTION, 1) ** 0.5
            owner = self._text_leader(text, _A_FIGURE, 1.6, runners.fit)
            owner = owner or self._text_leader(text, enough, 1.6)
        return self._claim(owner, runners, name + inside, 0.6)

    def main_path(
        self, site: Site, housed: Collection[str], branched: Collection[str]
    ) -> tuple[str, float] | None:
        """The best of those that have no code yet, or that have no branch and are named here."""
        runners = self.evidence.runners(site)
        if all(r in branched for r in runners.fit):
            return None
        text, own = self.text_in_context(site), self.evidence.text(site.file, terms_of(site))
        everyones = self.evidence.is_everyones(runners)
        needed = 0.5 if everyones or len(runners.fit) > _CROWD or runners.incidental else 0
        general = everyones and (site.unit.exits or _sets_up(site))
        scores = {
            r: score
            for r, score in combined(runners, text).items()
            if runners.fit[r] >= 0.25 and r not in branched and text.get(r, 0) >= needed
            if r not in housed or ((own if everyones else text).get(r, 0) >= 0.5 and not general)
        }
        leaders = self.leaders(scores)
        if len(leaders) > 1:  # its own terms settle a tie
            leaders = (self._text_leader(own, _A_NAME, 1.4, leaders),)
        return (leaders[0], scores[leaders[0]]) if leaders and leaders[0] else None

    def among_few(self, site: Site) -> Claim | None:
        """Code that only a small part of the requirements run goes to the best of them."""
        runners, tested = self.evidence.runners(site), self.evidence.tested
        count = len(runners.fit)
        if not 0 < count <= min(tested / 2, max(MOST_OWNERS, tested / 4)):
            return None
        text = self.text_in_context(site)
        leaders = self.leaders(combined(runners, text))
        short = site.function is not None and len(site.function.children) <= SHORT_FUNCTION
        described = all(
            text.get(r, 0) >= (_A_HINT if count <= MOST_OWNERS else _A_WORD) for r in leaders
        )
        if len(leaders) > 2 or max(runners.fit[r] for r in leaders) < 0.3:
            return None
        if not described and (count > 2 or runners.incidental or not (short or len(leaders) == 1)):
            return None
        why = f"Of the {count} requirements whose tests run it, {listed(leaders)} came closest."
        return Claim(leaders, why, 0.35)

    def constant(self, site: Site) -> Claim | None:
        """For a constant, a default, or a statement that runs only at import."""
        evidence = self.evidence
        terms = terms_of(site) if site.unit.kind != "class" else []
        text = evidence.text(site.file, terms)
        readers = [r for r in site.readers if r.owners or r.tests or r.at_import]
        owners = evidence.in_order(owner for reader in readers for owner in reader.owners)
        settled = bool(readers) and all(reader.owners for reader in readers)
        nobody = Runners({}, {}, 0)
        if site.children and site.unit.kind == "statement":
            text = {}  # a table's terms belong to its rows
        if not settled or len(owners) > 1:
            owner = self._text_leader(
                text, _A_WORD if settled else _A_FIGURE, 1.6, owners or self._users(site)
            )
            if claim := self._claim(
                owner or self._text_leader(text, evidence.stranger, 2), nobody, terms
            ):
                return claim
        if settled and len(owners) <= MOST_OWNERS:
            return Claim(owners, f"Only the code of {listed(owners)} reads it.", 0.6 / len(owners))
        return None

    def serves_others(self, site: Site, reader: str) -> bool:
        """Whether a value matters beyond the one requirement whose code reads it.

        It does if it is just a stage on the way to everybody's result, or a public attribute, which
        tests read themselves, that other requirements speak of as much.
        """
        uses = [each.statement for each in site.readers]
        if all(
            u.unit.kind != "guard" and (u.function, u.tests) == (site.function, site.tests)
            for u in uses
        ):
            text = self.evidence.text(site.file, terms_of(site))
            if self._text_leader(text, _A_HINT, 1.4) != reader:
                return True
        public = [name for name in site.unit.writes if name[:1] == "." and name[1:2] != "_"]
        text = self.evidence.text(None, (t for name in public for t in words(name)))
        others = (text.get(r, 0) for r in self.evidence.runners(site).fit if r != reader)
        return max(others, default=0) >= max(text.get(reader, 0), 0.01)

    def text_in_context(self, site: Site) -> Scores:
        text = self.evidence.text(site.file, terms_of(site))
        if site.function:
            for requirement, score in self.evidence.text(None, terms_of(site.function)).items():
                text[requirement] = text.get(requirement, 0) + score
        return text

    def leaders(self, scores: Scores) -> tuple[str, ...]:
        best = max(scores.values(), default=0)
        return self.evidence.in_order(r for r, score in scores.items() if score > best - _TIE)

    def _describes_all(self, table: Site, owner: str) -> bool:
        """Terms from a few rows of a table place those rows, not the rest."""
        rows = [row.unit.terms for row in table.children]
        label = set(table.unit.terms).difference(*rows)
        matching = sum(self.evidence.text(None, row).get(owner, 0) >= _A_WORD for row in rows)
        return not rows or owner in self.evidence.text(None, label) or 2 * matching > len(rows)

    def _alone(self, site: Site) -> float:
        """The text score that is enough by itself: more, where no requirement's tests come near."""
        steps = site.function.statements()[:2] if site.function else []
        reached = any(self.evidence.runners(step).total for step in steps)
        return self.evidence.stranger * (1 if reached else self.evidence.stranger / _A_FIGURE)

    def _users(self, site: Site) -> set[str]:
        """The requirements whose tests run it or, for a constant, the code that reads it."""
        steps = [site] if site.function else [r for r in site.readers if r.function]
        return {r for step in steps for r in self.evidence.runners(step).fit}

    def _text_leader(
        self, text: Scores, enough: float, lead: float, among: Collection[str] | None = None
    ) -> str:
        ranked = self.evidence.ranked(
            {r: s for r, s in text.items() if among is None or r in among}
        )
        if not ranked or text[ranked[0]] < enough:
            return ""
        return ranked[0] if len(ranked) == 1 or text[ranked[0]] >= lead * text[ranked[1]] else ""

    def _claim(
        self, owner: str, runners: Runners, terms: list[str], strength: float = 0.7
    ) -> Claim | None:
        if not owner:
            return None
        reasons = []
        if len(runners.fit) == 1 and owner in runners.fit:
            reasons.append(f"only the tests of {owner} run it")
        elif runners.fit.get(owner, 0) >= max(runners.fit.values(), default=1) and (
            runners.dominance(owner) > 0.4
        ):
            reasons.append(f"mostly the tests of {owner} run it")
        if shared := self.evidence.shared(owner, terms):
            reasons.append(f"it shares {shared} with {owner}")
        why = ", and ".join(reasons) or f"the tests of {owner} fit it best"
        return Claim((owner,), f"{why[0].upper()}{why[1:]}.", strength)
