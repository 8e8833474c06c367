"""Owners for the code that has no declared one: first by the rules, then by its place."""

from __future__ import annotations

from collections.abc import Callable, Container, Iterable, Sequence

from pytest_reqmut.own.evidence import OwnerEvidence
from pytest_reqmut.own.program import Claim, File, Site
from pytest_reqmut.own.rules import RULES, is_outvoted, listed

_MOST_OWNERS = 2
_ROUNDS = 5
_SMALL = 4
"""A block of so few statements can always have one owner."""


def infer_owners(files: Sequence[File], evidence: OwnerEvidence) -> None:
    steps = sum(site.is_step for file in files for site in file.sites)
    # A block much larger than a requirement's share of the code is likely to serve several.
    largest = max(_SMALL, 2 * steps / max(len(evidence.requirements), 1))
    sites = [site for file in files for site in file.sites if not site.claim]
    small = {site for site in sites if _size(site) <= largest}
    claimable = [s for s in sites if s.unit.kind != "class" and not s.unit.is_docstring]
    claimable = [site for site in claimable if site in small or site.unit.kind != "def"]
    for site in claimable:
        site.claim = _agreed(site, evidence)
    _inherit(sites, small)
    # Each round sees only what the earlier ones settled, so the order of the code does not matter.
    for _ in range(_ROUNDS):
        linked = {site: _by_link(site, evidence) for site in claimable if not site.claim}
        if not any(linked.values()):
            break
        for site, claim in linked.items():
            site.claim = claim
        _inherit(sites, small)


def _size(block: Site) -> int:
    return sum(site.is_step for each in block.body for site in (each, *each.descendants()))


def _inherit(sites: Iterable[Site], small: Container[Site]) -> None:
    """Code with no owner of its own has that of the small function or block that it lies in."""
    for site in sites:
        above = site.function if site.unit.arm == "else" else site.parent
        if above and not site.claim and (site.unit.kind == "part" or above in small):
            site.claim = above.claim


def _agreed(site: Site, evidence: OwnerEvidence) -> Claim | None:
    """What the rules say, unless they contradict each other."""
    clues = evidence.clues(site)
    claims = [claim for rule in RULES if (claim := rule(clues, evidence))]
    if not claims or not (owners := set.intersection(*(set(claim.owners) for claim in claims))):
        return None
    return Claim(evidence.in_order(owners), claims[0].why)


def read_only_by(site: Site) -> tuple[Sequence[Site], str]:
    """A constant or function goes with the code that uses it, and a variable with the branches."""
    users = (reader.statement.unit for reader in site.readers)
    if site.is_step and not all(user.kind in ("guard", "loop") or user.arm for user in users):
        return (), ""
    return site.readers, "It is used only by"


def holds_only(site: Site) -> tuple[Sequence[Site], str]:
    """A condition, loop or function goes with its body."""
    return site.body, "It holds only"


def calls_only(site: Site) -> tuple[Sequence[Site], str]:
    """A statement goes with the functions that it calls."""
    called = [source for source in site.sources if source.unit.kind == "def"]
    return called if site.is_step else (), "It calls only"


LINKS: list[Callable[[Site], tuple[Sequence[Site], str]]] = [read_only_by, holds_only, calls_only]


def _by_link(site: Site, evidence: OwnerEvidence) -> Claim | None:
    for link in LINKS:
        others, how = link(site)
        if others and all(other.owners for other in others):
            owners = evidence.in_order(owner for other in others for owner in other.owners)
            if len(owners) <= _MOST_OWNERS and not is_outvoted(owners, evidence.clues(site)):
                return Claim(owners, f"{how} the code of {listed(owners)}.")
    return None
