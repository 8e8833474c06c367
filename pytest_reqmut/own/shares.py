"""How much of its own code each requirement's tests run, counted as coverage counts it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping

from pytest_reqmut.core.model import Share
from pytest_reqmut.own.evidence import OwnerEvidence
from pytest_reqmut.own.program import Claim, File

TOTAL = None


class ShareCounter:
    """By requirement, and under TOTAL for all code and all tests."""

    def __init__(self) -> None:
        self._run: Counter[str | None] = Counter()
        self._total: Counter[str | None] = Counter()

    def add(self, key: str | None, run: bool) -> None:
        self._run[key] += run
        self._total[key] += 1

    def share(self, key: str | None) -> Share:
        return Share(self._run[key], self._total[key])


def line_claims(file: File) -> dict[int, Claim]:
    """A line that several units start on has the owners of all; one inside a part, the part's."""
    claims: dict[int, Claim] = {}
    for site in file.sites:
        for line in site.unit.lines:
            earlier = claims.pop(line, None)
            if earlier and earlier.owners and line == site.statement.unit.start:
                owners = tuple(dict.fromkeys((*earlier.owners, *site.owners)))
                claims[line] = earlier._replace(owners=owners)
            elif site.claim and site.owners:
                claims[line] = site.claim
    return dict(sorted(claims.items()))


def tally_shares(
    files: Iterable[File],
    owners: Mapping[str, Mapping[int, tuple[str, ...]]],
    evidence: OwnerEvidence,
) -> tuple[ShareCounter, ShareCounter]:
    """Lines, then branches. What runs at import counts for every requirement that has tests."""
    lines, branches = ShareCounter(), ShareCounter()
    for file in files:
        measurable, masks = file.analysis.measurable, evidence.tests.masks[file]
        things = [
            (lines, line, file.by_line.get(line, 0), line in file.imported_lines)
            for line in measurable.statements
        ] + [
            (branches, arc[0], file.by_branch.get(arc, 0), arc in file.imported_branches)
            for arc in set(measurable.branches.values())
        ]
        for tally, line, tests, imported in things:
            tally.add(TOTAL, imported or bool(tests))
            for owner in owners.get(file.path, {}).get(line, ()):
                own = tests & masks.get(owner, 0)
                tally.add(owner, bool(own or (imported and evidence.tests.of[owner])))
    return lines, branches
