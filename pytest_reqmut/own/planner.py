"""Analyses, tags and coverage become the plan: mutants in their rows."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace

from pytest_reqmut.core.model import Edit, Footprints, Mutant, Note, Plan, Trace, Verdict
from pytest_reqmut.mutate.analysis import Analysis, Candidate, noise_notes
from pytest_reqmut.mutate.unit import NOWHERE
from pytest_reqmut.own.declared import declare_owners
from pytest_reqmut.own.evidence import OwnerEvidence
from pytest_reqmut.own.fallback import Shortlists, with_guesses
from pytest_reqmut.own.inference import infer_owners
from pytest_reqmut.own.mapped import ProjectMap
from pytest_reqmut.own.pairs import Pairs
from pytest_reqmut.own.program import Claim, File, Site, build_program
from pytest_reqmut.own.shares import TOTAL, line_claims, tally_shares
from pytest_reqmut.own.subjects import TestSource, read_test_code

__all__ = ["make_plan", "read_test_code"]

# How much a mutant's verdict says about its owner.
_TELLING = {
    "boundary": 0.5,
    "order": 0.4,
    "drop-rule": 0.35,
    "first-only": 0.35,
    "number": 0.3,
    "combination": 0.25,
    "operator": 0.2,
    "text": 0.1,
    "no-value": 0,
    "assignment": 0,
}
_SURENESS = {"declared": 1.0, "inferred": 0.6}
_MOST_READERS = 20
_SHARED = Claim((), "Nothing ties it to one requirement.", "none")
_UNTRACED = Claim((), "No requirement's tests reach it.", "none")


def make_plan(
    analyses: Mapping[str, Analysis],
    trace: Trace,
    footprints: Footprints,
    test_code: Mapping[str, TestSource],
    project_map: ProjectMap | None = None,
    *,
    guesses: bool = True,
) -> Plan:
    """Make the plan. `test_code` comes from `read_test_code`, and `project_map` from `load_map`.

    With `guesses`, a row that has no mutant gets one that its tests run. That suits only analyses
    that hold the mutants of all files.
    """
    files = list(build_program(analyses, footprints).values())
    evidence = OwnerEvidence(trace.requirements, files, footprints, test_code)
    notes = declare_owners(files, project_map or ProjectMap(), evidence)
    infer_owners(files, evidence)
    pairs, shortlists = Pairs(files, evidence), Shortlists(evidence)
    placed = [
        (site, _mutant(candidate, site, claim or _unowned(site, evidence), shortlists))
        for file in files
        for candidate, site, claim in _candidates(file, pairs)
    ]
    claims = {file.path: found for file in files if (found := line_claims(file))}
    owners = {path: {n: c.owners for n, c in found.items()} for path, found in claims.items()}
    lines, branches = tally_shares(files, owners, evidence)
    return Plan(
        requirements=tuple(
            replace(each, lines=lines.share(each.id), branches=branches.share(each.id))
            for each in trace.requirements
        ),
        mutants=with_guesses(placed, evidence) if guesses else tuple(m for _, m in placed),
        owners=owners,
        reasons={p: {n: (c.kind, c.why) for n, c in found.items()} for p, found in claims.items()},
        pairs=pairs.all(),
        lines=lines.share(TOTAL),
        branches=branches.share(TOTAL),
        notes=(
            *_merged([note for file in files for note in file.analysis.notes]),
            *noise_notes(analyses),
            *notes,
        ),
    )


def _candidates(file: File, pairs: Pairs) -> Iterator[tuple[Candidate, Site, Claim | None]]:
    made: set[str] = set()
    for candidate in file.analysis.candidates:
        site = file.sites[candidate.unit]
        if candidate.id in made or (candidate.if_threshold and not site.is_threshold):
            continue
        claim = site.claim
        if candidate.other != NOWHERE:
            first = file.sites[candidate.other]
            if of_both := pairs.claim(first, site):
                claim = of_both
            elif candidate.operator == "combination":
                continue
            else:
                claim = _of_either(first, site)
        made.add(candidate.id)
        yield candidate, site, claim


def _of_either(first: Site, second: Site) -> Claim | None:
    """For two statements that are not two rules. One more test could make them so, unless both are
    declared, and a declared owner never moves."""
    claim = first.claim if first.owners and not second.claim else second.claim
    settled = all(each.claim and each.claim.kind == "declared" for each in (first, second))
    return claim._replace(kind="inferred") if claim and claim.owners and not settled else claim


def _unowned(site: Site, evidence: OwnerEvidence) -> Claim:
    function, tagged = site.function or site.statement, evidence.tests.tagged[site.file]
    steps = (each for each in function.children if each.is_step)
    reached = function.unit.kind != "def" or any(s.at_import or s.tests & tagged for s in steps)
    return _SHARED if reached else _UNTRACED


def _mutant(candidate: Candidate, site: Site, claim: Claim, shortlists: Shortlists) -> Mutant:
    path, holder = site.file.path, site
    while holder.parent and holder.unit.kind not in ("def", "class"):
        holder = holder.parent
    shortlist, rollup = shortlists.of(site.statement) if claim.kind != "declared" else ((), "")
    if claim not in (_SHARED, _UNTRACED):
        rollup = ""
    elif rollup:
        claim = Claim((), f"It is likely to serve a part of {rollup}; no rule tells which.", "none")
    runs = bool(site.function and site.statement.tests)
    telling = _TELLING.get(candidate.operator, 0.15) + 0.2 * runs
    readers = (
        (reader.statement for reader in _definition(site).readers) if not site.function else ()
    )
    lines = dict.fromkeys((r.file.path, line) for r in readers for line in r.unit.lines[:3])
    return Mutant(
        id=candidate.id,
        path=path,
        line=candidate.edits[0][0],
        operator=candidate.operator,
        edits=tuple(Edit(path, *edit) for edit in candidate.edits),
        reach=candidate.reach,
        in_lambda=candidate.in_lambda,
        readers=tuple(lines)[:_MOST_READERS],
        requirements=claim.owners,
        owner_kind=claim.kind,
        rollup=rollup,
        shortlist=shortlist,
        why=claim.why,
        function=holder.unit.name if holder.unit.kind in ("def", "class") else "",
        specificity=round((_SURENESS.get(claim.kind, 0) + telling) / max(len(claim.owners), 1), 3),
        untraced=claim == _UNTRACED,
        hint=candidate.hint,
        missing=candidate.missing,
        verdict=Verdict("ignored", reason=candidate.ignored) if candidate.ignored else None,
    )


def _definition(site: Site) -> Site:
    """The default or the assignment that a part lies in."""
    return (
        _definition(site.parent)
        if site.parent and site.unit.kind == "part" and not site.readers
        else site
    )


def _merged(notes: list[Note]) -> Iterator[Note]:
    """One note of each kind, with the items of all files."""
    items: dict[Note, list[str]] = defaultdict(list)
    for note in notes:
        items[replace(note, items=())] += note.items
    return (replace(note, items=tuple(found)) for note, found in items.items())
