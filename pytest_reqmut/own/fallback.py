"""What is left where inference abstains: a shortlist, a roll-up, and a guess for an empty row."""

from __future__ import annotations

import hashlib
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace

from pytest_reqmut.core.model import Mutant
from pytest_reqmut.own.context import OwnerChances
from pytest_reqmut.own.evidence import OwnerEvidence
from pytest_reqmut.own.program import Site
from pytest_reqmut.own.terms import Scores

_SHORTLIST = 5
_LIKELY = 0.55
"""The chance at which a parent or a spec gets the code."""


class Shortlists:
    """The requirements that fit a statement best, and the row that holds most of them."""

    def __init__(self, evidence: OwnerEvidence) -> None:
        self._evidence, self._context = evidence, OwnerChances(evidence)
        self._known: dict[Site, tuple[tuple[str, ...], str]] = {}
        self._parents = {each.parent for each in evidence.requirements.values()}
        # With one spec, its row would say no more than "(shared)" does.
        self._several_specs = len({each.path for each in evidence.requirements.values()} - {""}) > 1

    def of(self, site: Site) -> tuple[tuple[str, ...], str]:
        """The shortlist, and the parent requirement or spec to roll up to, if there is one."""
        if site not in self._known:
            chances = self._context.chances(site)
            best = tuple(self._evidence.ranked(chances)[:_SHORTLIST])
            self._known[site] = best, self._rollup(chances)
        return self._known[site]

    def _rollup(self, chances: Scores) -> str:
        parents: Scores = defaultdict(float)
        specs: Scores = defaultdict(float)
        for name, chance in chances.items():
            requirement = self._evidence.requirements[name]
            parents[requirement.parent or (name if name in self._parents else "")] += chance
            specs[requirement.path if self._several_specs else ""] += chance
        rows = (parents | specs).items()
        return next((row for row, chance in rows if row and chance >= _LIKELY), "")


def with_guesses(
    placed: Sequence[tuple[Site, Mutant]], evidence: OwnerEvidence
) -> tuple[Mutant, ...]:
    """Give one mutant to each requirement whose tests run code but that owns none."""
    mutants = [mutant for _, mutant in placed]
    housed = {owner for m in mutants if not m.verdict for owner in m.requirements}
    choices: dict[Site, list[int]] = defaultdict(list)
    for at, (site, mutant) in enumerate(placed):
        put_aside = mutant.owner_kind == "declared" and not mutant.requirements
        if not (mutant.verdict or put_aside or mutant.missing == "combination"):
            choices[site.statement].append(at)
    reached: dict[str, list[Site]] = defaultdict(list)
    for site in choices:
        for name, tests in evidence.tests.masks[site.file].items():
            if name not in housed and tests & site.tests:
                reached[name].append(site)
    crowded: Counter[Site] = Counter()
    for name in evidence.in_order(reached):
        site = max(reached[name], key=lambda s: _promise(s, name, crowded[s], evidence))
        free = [i for i in choices[site] if mutants[i].owner_kind != "guess"]
        at = max(free or choices[site], key=lambda i: mutants[i].specificity)
        taken = mutants[at]
        why = f"A guess: nothing ties code to {name}, and its tests run this."
        guess = replace(
            taken,
            requirements=(name,),
            why=why,
            owner_kind="guess",
            rollup="",
            specificity=0,
        )
        if taken.requirements:  # its owner keeps it, and the guess is a copy
            copy = hashlib.sha256(f"{taken.id} {name}".encode()).hexdigest()[: len(taken.id)]
            mutants.append(replace(guess, id=copy))
        else:
            mutants[at] = guess
        crowded[site] += 1
    return tuple(mutants)


def _promise(site: Site, name: str, guesses: int, evidence: OwnerEvidence) -> tuple[float, ...]:
    """Best is a free mutant, in a function that the tests are about, that fits the text."""
    clues = evidence.clues(site)
    about = site.function is not None and name in evidence.tests.about.get(site.function, ())
    checked = name in evidence.tests.checkers(site).fit
    fit = clues.text.get(name, 0) + clues.checkers.fit.get(name, 0)
    return checked, about, -guesses, not site.claim, fit
