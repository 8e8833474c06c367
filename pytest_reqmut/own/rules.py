"""The rules that name the owner of one piece of code. Each is independent, and mostly abstains."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Collection

from pytest_reqmut.own.evidence import Clues, OwnerEvidence
from pytest_reqmut.own.program import Claim
from pytest_reqmut.own.terms import Scores

_LEAD = 1.5
"""One score is clearly above another if it is this many times as large."""
_DOMINANT = 0.7
"""The part of the tests that run some code that must be one requirement's."""
_TAGGED = 1 / 3
"""With fewer tags among the tests that run some code, the tags say little about it."""
_NARROW = 0.7
"""A branch that more of the passing tests take than this is the plain path."""
_RARE_WORD = 0.6
"""What a word weighs that only one requirement uses, in a long text or a file that repeats it."""


def cited(clues: Clues, evidence: OwnerEvidence) -> Claim | None:
    """Its docstring or a comment names one or two requirements, though not as a tag."""
    names = clues.site.cited
    if not 0 < len(names) <= 2:
        return None
    return Claim(names, f"Its docstring or a comment names {listed(names)}.")


def own_branch(clues: Clues, evidence: OwnerEvidence) -> Claim | None:
    """One requirement's tests take this branch, while those of others come by and do not."""
    owner = _dominant(clues, clues.checkers.shares)
    passing = clues.around
    if not owner or len(passing.shares) < 2 or clues.checkers.total > _NARROW * passing.total:
        return None
    confirmed = evidence.tests.cover_most or clues.text.get(owner, 0) >= _RARE_WORD / 2
    if not confirmed or is_outvoted([owner], clues):
        return None
    return Claim((owner,), f"The tests of {owner} take this branch, and others pass it by.")


def own_function(clues: Clues, evidence: OwnerEvidence) -> Claim | None:
    """One requirement's tests assert on this function, and hardly any others do."""
    about = evidence.tests.about.get(clues.site, Counter())
    shares = {r: n / len(evidence.tests.of[r]) for r, n in about.items()}
    owner = _dominant(clues, shares)
    if not owner or (evidence.requirements[owner].text and not _is_near_best(owner, clues.text)):
        return None
    return Claim((owner,), f"The tests of {owner} assert on this function, and few others do.")


def tests_and_text(clues: Clues, evidence: OwnerEvidence) -> Claim | None:
    """Of the requirements whose tests check it, one has clearly the most in common with it."""
    fit = clues.checkers.fit
    owner = _leader(clues.text, _RARE_WORD, fit)
    if not owner or 2 * fit[owner] < max(fit.values()) or not _is_near_best(owner, clues.text):
        return None
    tests_decide = evidence.tests.cover_most and _leader(fit, 0, fit) == owner
    if not tests_decide and _is_one_word(owner, clues, evidence):
        return None
    shared = _shared(owner, clues, evidence)
    return Claim((owner,), f"The tests of {owner} run it, and it shares {shared}.")


def described(clues: Clues, evidence: OwnerEvidence) -> Claim | None:
    """One requirement's text has so much in common with it that no test need run it."""
    # The more requirements there are, the more one of them shares with any code by chance.
    enough = 1 + 1.2 * math.log10(len(evidence.requirements) or 1)
    owner = _leader(clues.text, enough, clues.text)
    if not owner or _is_one_word(owner, clues, evidence):
        return None
    return Claim((owner,), f"It shares {_shared(owner, clues, evidence)}.")


RULES: list[Callable[[Clues, OwnerEvidence], Claim | None]] = [
    cited,
    own_branch,
    own_function,
    tests_and_text,
    described,
]


def is_outvoted(owners: Collection[str], clues: Clues) -> bool:
    """Does another requirement's text have clearly more in common with the code?"""
    own = max(clues.text.get(owner, 0) for owner in owners)
    return max(clues.text.values(), default=0) > max(0.8, _LEAD * own)


def _is_near_best(owner: str, scores: Scores) -> bool:
    return scores.get(owner, 0) * _LEAD >= max(scores.values(), default=0)


def _is_one_word(owner: str, clues: Clues, evidence: OwnerEvidence) -> bool:
    """Is one word, not a figure or a literal, all that it shares with the owner's text?"""
    shared = evidence.vocabulary.shared(owner, clues.terms)
    return bool(evidence.requirements[owner].text) and len(shared) < 2 and shared[0][0] not in "#'"


def _dominant(clues: Clues, shares: Scores) -> str:
    if clues.checkers.tagged < _TAGGED:
        return ""
    enough = _DOMINANT * sum(shares.values())
    return next((r for r, share in shares.items() if share >= enough), "")


def _leader(scores: Scores, enough: float, among: Collection[str]) -> str:
    """The one that has enough, and clearly more than the next."""
    *_, (second, _), (best, name) = sorted(
        [(0, ""), (0, ""), *((scores.get(r, 0), r) for r in among)]
    )
    return name if best >= max(enough, _LEAD * second) else ""


def _shared(owner: str, clues: Clues, evidence: OwnerEvidence) -> str:
    shown = (clues.terms[term] for term in evidence.vocabulary.shared(owner, clues.terms))
    return f"{', '.join(list(dict.fromkeys(shown))[:3])} with {owner}"


def listed(names: Collection[str]) -> str:
    *first, last = names
    return f"{', '.join(first)} and {last}" if first else last
