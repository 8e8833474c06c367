"""The owners that the project states: in source tags, and in the map."""

from __future__ import annotations

from collections.abc import Sequence

from pytest_reqmut.core.model import Note
from pytest_reqmut.own.evidence import OwnerEvidence
from pytest_reqmut.own.mapfile import MAP_NAME, MapEntry
from pytest_reqmut.own.mapped import KnownIds, ProjectMap, placed
from pytest_reqmut.own.program import Claim, File
from pytest_reqmut.own.source_tags import SourceTags


def declare_owners(
    files: Sequence[File], project_map: ProjectMap, evidence: OwnerEvidence
) -> tuple[Note, ...]:
    """The narrowest declaration wins, then a tag over an entry. Any of them wins over a draft."""
    requirements = list(evidence.requirements.values())
    tags, known = SourceTags(requirements), KnownIds(requirements)
    claims = {entry: _claim(entry, known) for entry in project_map.entries}
    for file in files:
        entries = placed(project_map.entries, file.path, file.analysis.units)
        stated = [*((units, claims[entry]) for entry, units in entries), *tags.read(file)]
        stated.sort(key=lambda each: (each[1].kind != "inferred", -len(each[0])))
        for units, claim in stated:
            ordered = claim._replace(owners=evidence.in_order(claim.owners))
            for index in units:
                file.sites[index].claim = ordered
    unknown = tuple(
        f"{MAP_NAME}:{entry.line}: {problem}"
        for entry in project_map.entries
        for problem in filter(None, map(known.problem, entry.requirements))
    )
    note = Note("map-id", "These IDs in the map name no single requirement", unknown, broken=True)
    return (*project_map.notes, *([note] if unknown else []), *tags.notes)


def _claim(entry: MapEntry, known: KnownIds) -> Claim:
    where = f"{MAP_NAME}:{entry.line}"
    owners = tuple(found[0] for found in map(known.matches, entry.requirements) if len(found) == 1)
    if entry.requirements and not owners:
        return Claim((), f"The entry at {where} names no known requirement.", "none")
    if entry.draft:
        return Claim(owners, f"The entry at {where} is a draft that nobody has confirmed.")
    what = "this code" if owners else "that this code serves no requirement"
    return Claim(owners, f"The entry at {where} declares {what}.", "declared")
