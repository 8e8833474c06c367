"""Proposed mutants: patches that should each break one clause of a requirement."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace

from pytest_reqmut.agents.accept.workspace import Workspace, each, refuse_directives, sentence
from pytest_reqmut.agents.answers import ProposedMutant, Rejected, Reply, listed
from pytest_reqmut.agents.files import check_new, write_new
from pytest_reqmut.core.diffs import unified_diff
from pytest_reqmut.core.drafts import state_file
from pytest_reqmut.core.model import Mutant, Requirement, Verdict
from pytest_reqmut.mutate.patches import KEPT, UNCONFIRMED, PatchReader
from pytest_reqmut.own.mapfile import printable

BROAD_PERCENT = 20
NARROWINGS = 3


def accept_mutants(space: Workspace, items: Sequence[object]) -> list[Reply]:
    reader = PatchReader(space.root, space.trace)

    def parsed(item: ProposedMutant) -> Mutant:
        return _parsed(space, reader, space.requirement(item.requirement), item)

    # Together, so that all workers take part. Each is then answered from the cache.
    found = {m.id: m for m in each("mutants", items, parsed) if isinstance(m, Mutant)}
    space.judge(list(found.values()), every_killer=True)
    return each("mutants", items, lambda item: _accept(space, item))


def _accept(space: Workspace, item: ProposedMutant) -> Reply:
    requirement = space.requirement(item.requirement)
    reader = PatchReader(space.root, space.trace)
    mutant = _parsed(space, reader, requirement, item)
    path = f"{KEPT}/{mutant.name}"
    check_new(space.root, path)
    verdict = space.judge([mutant], every_killer=True)[mutant.id]
    _check_narrow(space, requirement, mutant.name, verdict)

    killed = verdict.status == "killed"
    sources = {**space.result.sources, **reader.sources}
    mutant = replace(mutant, verdict=verdict, unconfirmed=not killed)
    head = [] if killed else [UNCONFIRMED]
    head.append(f"# Breaks {requirement.id}. {printable(item.why)[:500]}".rstrip())
    write_new(space.root, path, "\n".join([*head, unified_diff(mutant.edits, sources)]))
    space.result = replace(space.result, mutants=(*space.result.mutants, mutant), sources=sources)
    if killed:
        return Reply("accepted", f"Killed by {listed(verdict.killed_by)}.", path)
    reason = "It survives. Gates count it once a test kills it, or a person keeps it."
    return Reply("accepted", reason, path)


def _parsed(
    space: Workspace, reader: PatchReader, requirement: Requirement, item: ProposedMutant
) -> Mutant:
    prefix = re.sub(r"[^\w.]+", "-", requirement.id.removesuffix(".py"))
    words = "-".join(re.findall(r"[^\W_]+", item.name.removesuffix(".patch")))
    words = words.removeprefix(f"{prefix}-")[:60] or "fault"
    mutant = reader.parse(item.diff.encode(), f"{prefix}-{words}.patch")
    if mutant.requirements != (requirement.id,):  # the name went on with another ID
        mutant = reader.parse(item.diff.encode(), f"{prefix}-fault-{words}.patch")
    if mutant.verdict:
        reason = re.sub(r"^\S+?\.patch:(?:(\d+):)? ", _diff_line, mutant.verdict.reason)
        raise Rejected(sentence(reason))
    if mutant.requirements != (requirement.id,):
        raise Rejected(f"No file name could tie a patch to {requirement.id} alone.")
    for edit in mutant.edits:
        old = reader.sources[edit.path].text
        refuse_directives(re.sub("#.*", lambda m: "" if m[0] in old else m[0], edit.text))  # noqa: B023
    for other in space.result.mutants:
        if other.name and other.edits == mutant.edits and requirement.id in other.requirements:
            raise Rejected(f"{other.name} makes the same change.")
    return mutant


def _diff_line(match: re.Match[str]) -> str:
    return f"Line {match[1]} of the diff: " if match[1] else "The diff: "


def _check_narrow(space: Workspace, requirement: Requirement, name: str, verdict: Verdict) -> None:
    if verdict.status == "error":
        raise Rejected(f"It could not be run: {sentence(verdict.reason)}")
    if verdict.status == "timeout" or verdict.how in ("import", "crash"):
        what = {"import": "fails at import", "crash": "crashes"}.get(verdict.how or "", "hangs")
        raise Rejected(f"The code {what} with it, which says nothing about {requirement.id}.")
    family = [
        each
        for each in space.result.requirements
        if requirement.id in (each.id, each.parent) or each.id == requirement.parent
    ]
    related = {test for each in family for test in each.tests}
    unrelated = set(space.valid(test.id for test in space.result.tests)) - related
    killers = [test for test in verdict.killed_by if test in unrelated]
    if 100 * len(killers) > BROAD_PERCENT * len(unrelated):
        tally = state_file(space.root, f"too-broad/{name}.count")
        with tally.open("ab") as file:
            file.write(b".")
        tries = tally.stat().st_size
        advice = f"Narrow it and send it under the same name ({tries} of {NARROWINGS})."
        if tries > NARROWINGS:
            advice = f"It has gone back {NARROWINGS} times already, so drop it."
        raise Rejected(
            f"It is too broad: {len(killers)} of {len(unrelated)} tests that are not "
            f"{requirement.id}'s kill it: {listed(killers)}. {advice}"
        )
