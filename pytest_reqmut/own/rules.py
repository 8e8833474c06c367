"""The rules that name the owner of one piece of code. Each is independent, and mostly abstains."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection

from pytest_reqmut.own.evidence import Clues, Evidence
from pytest_reqmut.own.program import Claim
from pytest_reqmut.own.terms import Scores

P = {
    "lead": 1.5,
    "dom": 0.7,
    "tagged": 0.34,
    "hint": 0.3,
    "word": 0.6,
    "fit": 0.5,
    "alone": 1.0,
    "slope": 0.8,
    "out": 1.5,
    "narrow": 0.6,
    "lead2": 1.5,
    "small": 4,
    "fair": 2,
    "others": 0.2,
    "nterms": 1,
    "title": 0.3,
    "veto": 1.5,
    "vmin": 0.8,
    "two": 1,
    "deep": 1,
    "loc": 2,
    "btext": 0,
}


def cited(clues: Clues, evidence: Evidence) -> Claim | None:
    """Its docstring or a comment names one or two requirements, though not as a tag."""
    names = clues.site.cited
    if not 0 < len(names) <= 2:
        return None
    return Claim(names, f"Its docstring or a comment names {listed(names)}.")


def own_branch(clues: Clues, evidence: Evidence) -> Claim | None:
    """One requirement's tests take this branch, while those of others come by and do not."""
    owner = _dominant(clues)
    if (
        not owner
        or clues.checkers.total > P["narrow"] * clues.around.total
        or len(clues.around.shares) < 2
    ):
        return None
    if is_outvoted([owner], clues) or clues.text.get(owner, 0) < P["btext"]:
        return None
    return Claim((owner,), f"The tests of {owner} take this branch, and others pass it by.")


def own_function(clues: Clues, evidence: Evidence) -> Claim | None:
    """One requirement's tests call this function and assert on it, and hardly any others do."""
    about: Scores = dict(evidence.tests.about.get(clues.site, {}))
    if not about and P["deep"] and clues.site.unit.kind == "def":
        about = {r: s * len(evidence.tests.of[r]) for r, s in clues.checkers.shares.items()}
    if not about:
        return None
    shares = {r: n / len(evidence.tests.of[r]) for r, n in about.items()}
    owner = max(shares, key=shares.__getitem__)
    if shares[owner] < P["dom"] * sum(shares.values()) or clues.checkers.tagged < P["tagged"]:
        return None
    if evidence.requirements[owner].text and clues.text.get(owner, 0) * P["out"] < max(
        clues.text.values(), default=0
    ):
        return None
    return Claim((owner,), f"The tests of {owner} call this function and assert on it.")


def tests_and_text(clues: Clues, evidence: Evidence) -> Claim | None:
    """Of the requirements whose tests check it, one has clearly the most in common with it."""
    fit = clues.checkers.fit
    owner = _leader(clues.text, P["word"], P["lead"], fit)
    if not owner or fit[owner] < P["fit"] * max(fit.values()):
        return None
    if clues.text[owner] * P["out"] < max(clues.text.values()) or not _named(
        owner, clues, evidence
    ):
        return None
    shared = evidence.vocabulary.shared(owner, clues.terms)
    if (
        P["two"]
        and evidence.requirements[owner].text
        and len(shared) < 2
        and shared[0][0] not in "#'"
        and _leader(fit, 0, 1.2, fit) != owner
    ):
        return None
    return Claim(
        (owner,), f"The tests of {owner} run it, and it shares {_shared(owner, clues, evidence)}."
    )


def described(clues: Clues, evidence: Evidence) -> Claim | None:
    """One requirement's text has so much in common with it that no test need run it."""
    enough = P["alone"] + P["slope"] * math.log10(len(evidence.requirements) or 1)
    owner = _leader(clues.text, enough, P["lead2"], clues.text)
    if not owner or not _named(owner, clues, evidence):
        return None
    return Claim((owner,), f"It shares {_shared(owner, clues, evidence)}.")


RULES: list[Callable[[Clues, Evidence], Claim | None]] = [
    cited,
    own_branch,
    own_function,
    tests_and_text,
    described,
]


def is_outvoted(owners: Collection[str], clues: Clues) -> bool:
    own = max(clues.text.get(owner, 0) for owner in owners)
    return max(clues.text.values(), default=0) > max(P["vmin"], P["veto"] * own)


def _named(owner: str, clues: Clues, evidence: Evidence) -> bool:
    if clues.site.unit.kind != "def":
        return True
    title = evidence.vocabulary.match(dict.fromkeys(evidence.vocabulary.title(clues.site), 1))
    return title.get(owner, 0) >= P["title"] * max(title.values(), default=0)


def _dominant(clues: Clues) -> str:
    checkers = clues.checkers
    if checkers.tagged < P["tagged"]:
        return ""
    enough = P["dom"] * checkers.total
    return next((r for r, share in checkers.shares.items() if share >= enough), "")


def _leader(scores: Scores, enough: float, lead: float, among: Collection[str]) -> str:
    """The one that has enough, and clearly more than the next."""
    *_, (second, _), (best, name) = sorted(
        [(0, ""), (0, ""), *((scores.get(r, 0), r) for r in among)]
    )
    return name if best >= max(enough, lead * second) else ""


def _shared(owner: str, clues: Clues, evidence: Evidence) -> str:
    shown = (clues.terms[term] for term in evidence.vocabulary.shared(owner, clues.terms))
    return f"{', '.join(list(dict.fromkeys(shown))[:3])} with {owner}"


def listed(names: Collection[str]) -> str:
    *first, last = names
    return f"{', '.join(first)} and {last}" if first else last
