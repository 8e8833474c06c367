"""Analyses, tags and coverage become the plan: mutants in their rows."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from pytest_reqmut.core.model import (
    CheckedTest,
    Edit,
    Footprints,
    Mutant,
    Note,
    Plan,
    Requirement,
    Trace,
    Verdict,
)
from pytest_reqmut.core.sources import read_source, split_lines
from pytest_reqmut.mutate.analysis import Analysis, Candidate
from pytest_reqmut.mutate.unit import NOWHERE
from pytest_reqmut.own.claims import Claim, Judge
from pytest_reqmut.own.evidence import Evidence, combined
from pytest_reqmut.own.ownership import assign_owners
from pytest_reqmut.own.pairs import Pairs
from pytest_reqmut.own.program import File, Site, build_program
from pytest_reqmut.own.shares import TOTAL, line_owners, tally_shares
from pytest_reqmut.own.source_tags import apply_source_tags

# How much a mutant's verdict says about its owner, beside the strength of the owner's claim.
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
_MOST_READERS = 20
_NOT_ABOUT_CODE = re.compile(
    r"(?:\w+ ){0,2}(?:(?:documentation|docs|readme) (?:shall|must|should)"
    r"|(?:tests|test suite) (?:shall|must|should) (?:cover|validate|verify|exercise))\b",
    re.IGNORECASE,
)
# Weak links that fit several statements equally well go to different ones.
_CROWDING = 0.02


def make_plan(
    analyses: Mapping[str, Analysis],
    trace: Trace,
    footprints: Footprints,
    test_code: Mapping[str, str],
) -> Plan:
    """`test_code`, from `read_test_code`, helps where all tests run the same lines."""
    files = list(build_program(analyses, footprints).values())
    evidence = Evidence(trace.requirements, files, footprints, test_code)
    tag_notes = apply_source_tags(files, evidence)
    of_code = tuple(map(_for_inference, trace.requirements))
    same = of_code == trace.requirements
    assign_owners(files, evidence if same else Evidence(of_code, files, footprints, test_code))
    pairs = Pairs(files, trace.requirements, evidence)
    placed = [each for file in files for each in _mutants(file, evidence, pairs)]
    owners = {file.path: found for file in files if (found := line_owners(file))}
    lines, branches = tally_shares(files, owners, evidence)
    return Plan(
        requirements=tuple(
            replace(each, lines=lines.share(each.id), branches=branches.share(each.id))
            for each in trace.requirements
        ),
        mutants=_with_weak_links(placed, evidence),
        owners=owners,
        pairs=pairs.all(),
        lines=lines.share(TOTAL),
        branches=branches.share(TOTAL),
        notes=(*_merged([note for file in files for note in file.analysis.notes]), *tag_notes),
    )


def _for_inference(requirement: Requirement) -> Requirement:
    """One about tests or documentation has no code, whatever its tests happen to run."""
    if _NOT_ABOUT_CODE.match(requirement.text):
        return replace(requirement, text="", links=())
    return requirement


def read_test_code(root: Path, tests: Iterable[CheckedTest]) -> dict[str, str]:
    """The source of each test function, by test ID."""
    by_path: dict[str, list[CheckedTest]] = defaultdict(list)
    for test in tests:
        by_path[test.path].append(test)
    code = {}
    for path, inside in by_path.items():
        with suppress(OSError, SyntaxError, UnicodeError):
            lines = split_lines(read_source(root / path).text)
            spans = {(test.line, test.end_line) for test in inside}
            texts = {span: "".join(lines[max(span[0] - 1, 0) : span[1]]) for span in spans}
            code.update({test.id: texts[test.line, test.end_line] for test in inside})
    return code


def _mutants(file: File, evidence: Evidence, pairs: Pairs) -> Iterator[tuple[Site, Mutant]]:
    made: set[str] = set()
    for candidate in file.analysis.candidates:
        site = file.sites[candidate.unit]
        if candidate.id in made or (candidate.if_threshold and not site.is_threshold):
            continue
        claim = Claim(site.owners, site.why, site.strength)
        if candidate.other != NOWHERE:
            first = file.sites[candidate.other]
            if of_both := pairs.claim(first, site):
                claim = of_both
            elif candidate.operator == "combination":
                continue
            elif first.owners and not site.owners:
                claim = Claim(first.owners, first.why, first.strength)
        made.add(candidate.id)
        yield site, _mutant(candidate, site, claim, evidence)


def _mutant(candidate: Candidate, site: Site, claim: Claim, evidence: Evidence) -> Mutant:
    path = site.file.path
    untraced = not claim.owners and _is_untraced(site, evidence)
    unowned = (
        "No requirement's tests reach it." if untraced else "Nothing ties it to one requirement."
    )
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
        why=claim.why or unowned,
        specificity=round((claim.strength + telling) / max(len(claim.owners), 1), 3),
        untraced=untraced,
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


def _is_untraced(site: Site, evidence: Evidence) -> bool:
    function = site.function or site.statement
    if function.unit.kind != "def":
        return False
    return not any(s.at_import or evidence.runners(s).total for s in function.children if s.is_step)


def _with_weak_links(placed: list[tuple[Site, Mutant]], evidence: Evidence) -> tuple[Mutant, ...]:
    """Give one mutant to each requirement whose tests run code but that owns none."""
    mutants = [mutant for _, mutant in placed]
    housed = {owner for mutant in mutants if not mutant.verdict for owner in mutant.requirements}
    choices: dict[Site, list[int]] = defaultdict(list)
    for at, (site, mutant) in enumerate(placed):
        if not mutant.verdict and mutant.missing != "combination":
            choices[site.statement].append(at)
    judge = Judge(evidence)
    scores: dict[str, dict[Site, float]] = defaultdict(dict)
    for site in choices:
        runners = evidence.runners(site)
        if not housed.issuperset(runners.fit):
            for r, fit in combined(runners, judge.text_in_context(site)).items():
                if r not in housed:
                    scores[r][site] = fit + site.is_step - site.strength**2 - 0.1 * site.unit.exits
    taken: Counter[Site] = Counter()
    for r in evidence.in_order(scores):
        fits = {site: score - _CROWDING * taken[site] for site, score in scores[r].items()}
        best = max(fits, key=fits.__getitem__)
        taken[best] += 1
        at = max(choices[best], key=lambda i: (not mutants[i].weak_link, mutants[i].specificity))
        mutant = mutants[at]
        why = f"Nothing sets the code of {r} apart; its tests run this."
        mutants[at] = replace(
            mutant,
            requirements=evidence.in_order((*mutant.requirements, r)),
            why=f"{mutant.why} {why}" if mutant.requirements else why,
            weak_link=True,
            specificity=0,
        )
    return tuple(mutants)


def _merged(notes: list[Note]) -> Iterator[Note]:
    """One note of each kind, with the items of all files."""
    items: dict[Note, list[str]] = defaultdict(list)
    for note in notes:
        items[replace(note, items=())] += note.items
    return (replace(note, items=tuple(found)) for note, found in items.items())
