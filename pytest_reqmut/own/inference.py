"""Owners for the code that has no declared one: first by the rules, then by its place."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence

from pytest_reqmut.own.evidence import Evidence
from pytest_reqmut.own.program import Claim, File, Site
from pytest_reqmut.own.rules import RULES, P, is_outvoted, listed

_MOST_OWNERS = 2
_ROUNDS = 5


def infer_owners(files: Sequence[File], evidence: Evidence) -> None:
    steps = sum(site.is_step for file in files for site in file.sites)
    largest = max(P["small"], P["fair"] * steps / max(len(evidence.requirements), 1))
    sites = [site for file in files for site in file.sites if not site.claim]
    for site in reversed(sites):
        if site.unit.kind != "class" and not site.unit.is_docstring:
            claim = _agreed(site, evidence)
            if claim and (site.unit.kind != "def" or _is_one_piece(site, claim, largest)):
                site.claim = claim
    # Each round sees only what the earlier ones settled, so the order of the code does not matter.
    for _ in range(_ROUNDS):
        _inherit(sites, largest)
        found = {site: _by_link(site, evidence) for site in sites if not site.claim}
        found = {
            s: c
            for s, c in found.items()
            if c and (s.unit.kind != "def" or _is_one_piece(s, c, largest))
        }
        for site, claim in found.items():
            site.claim = claim
        if not found:
            break
    _inherit(sites, largest)


def _is_one_piece(block: Site, claim: Claim, largest: float) -> bool:
    """Can all of this function or branch belong to the claim's owners?"""
    body = [
        s
        for each in block.statements("then" if block.unit.kind == "guard" else None)
        for s in (each, *each.descendants())
        if s.is_step
    ]
    others = sum(bool(s.owners) and set(s.owners).isdisjoint(claim.owners) for s in body)
    return len(body) <= largest and others <= P["others"] * len(body)


def _agreed(site: Site, evidence: Evidence) -> Claim | None:
    """What the rules say, unless they contradict each other."""
    clues = evidence.clues(site)
    claims = [claim for rule in RULES if (claim := rule(clues, evidence))]
    if not claims or not (owners := set.intersection(*(set(claim.owners) for claim in claims))):
        return None
    return Claim(evidence.in_order(owners), " ".join(claim.why for claim in claims[:2]))


def _inherit(sites: Iterable[Site], largest: float) -> None:
    """Code with no owner of its own has that of the function, branch or statement it lies in."""
    for site in sites:
        above = site.function if site.unit.arm == "else" else site.parent
        if not site.claim and above and above.claim:
            whole = site.unit.kind == "part" or _is_one_piece(above, above.claim, largest)
            if whole:
                site.claim = above.claim


def read_only_by(site: Site) -> tuple[Sequence[Site], str]:
    """A constant, variable or function goes with the code that uses it."""
    if site.is_step and (
        P["loc"] == 0
        or (
            P["loc"] == 2
            and not all(
                r.statement.unit.kind == "guard" or r.statement.unit.arm for r in site.readers
            )
        )
    ):
        return (), ""
    return site.readers if site.unit.kind != "class" else (), "It is used only by"


def holds_only(site: Site) -> tuple[Sequence[Site], str]:
    """A condition, loop or function goes with its body."""
    body = site.statements("then" if site.unit.kind == "guard" else None)
    return body if site.unit.kind != "class" else (), "It holds only"


def calls_only(site: Site) -> tuple[Sequence[Site], str]:
    """A statement goes with the functions that it calls."""
    called = [source for source in site.sources if source.unit.kind == "def"]
    return called if site.is_step else (), "It calls only"


LINKS: list[Callable[[Site], tuple[Sequence[Site], str]]] = [read_only_by, holds_only, calls_only]


def _by_link(site: Site, evidence: Evidence) -> Claim | None:
    for link in LINKS:
        others, how = link(site)
        if others and all(other.owners for other in others):
            owners = evidence.in_order(owner for other in others for owner in other.owners)
            if len(owners) <= _MOST_OWNERS and not is_outvoted(owners, evidence.clues(site)):
                return Claim(owners, f"{how} the code of {listed(owners)}.")
    return None
