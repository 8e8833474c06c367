"""Proposed entries for the map. Running cannot verify an owner, so coverage only warns."""

from __future__ import annotations

from collections.abc import Sequence

from pytest_reqmut.agents.answers import ProposedOwner, Rejected, Reply, each, listed, sentence
from pytest_reqmut.agents.workspace import TaskWorkspace
from pytest_reqmut.core.model import Requirement
from pytest_reqmut.own.address import Address, ProjectCode, covered
from pytest_reqmut.own.mapfile import MAP_NAME, MapEntry, confirm, map_text, parse_map

_PROPOSED = "proposed"
"""Starts the comment of an entry that an answer wrote, which a later answer may replace."""


def accept_owners(space: TaskWorkspace, items: Sequence[object]) -> list[Reply]:
    code, text = ProjectCode(space.root), map_text(space.root)
    lines = text.split("\n")
    by_people = {
        entry.address: entry
        for entry in parse_map(text).entries
        if not entry.draft and f"# {_PROPOSED}" not in lines[entry.line - 1]
    }
    new: dict[Address, MapEntry] = {}

    def accept(item: ProposedOwner) -> Reply:
        address = Address.parse(item.code)
        if problem := code.problem(address):
            raise Rejected(sentence(problem))
        owners = [space.requirement(name) for name in item.requirements]
        names = [space.written_id(owner) for owner in owners]
        if kept := by_people.get(address):
            if set(owners) == {space.requirement(name) for name in kept.requirements}:
                return Reply("accepted", "The map says so already.")
            given = listed(kept.requirements) or "no requirement"
            raise Rejected(
                f"{MAP_NAME}:{kept.line} gives it to {given}. A person must change that."
            )
        if address in new:
            names = [*new[address].requirements, *names]
        why = f"{_PROPOSED}: {item.why[:200]}" if item.why.strip() else _PROPOSED
        new[address] = MapEntry(address, tuple(dict.fromkeys(names)), why=why)
        warning = _disagreement(space, code, address, owners)
        reason = f"{address} now serves {listed(new[address].requirements) or 'no requirement'}."
        return Reply("accepted", reason, MAP_NAME, warning)

    replies = each("owners", items, accept)
    if new:
        confirm(space.root, new.values())
    return replies


def _disagreement(
    space: TaskWorkspace, code: ProjectCode, address: Address, owners: Sequence[Requirement]
) -> str:
    lines: dict[str, set[int]] = {}
    for path in code.files(address):
        units = code.units(path)
        inside = [i for at in address.find(units) for i in covered(units, at)]
        chosen = [units[i] for i in inside] or units
        # What lies outside function bodies runs in whichever test imports the file first.
        lines[path] = {n for u in chosen if u.function >= 0 and u.kind != "def" for n in u.lines}
    runners = set()
    for test, arcs in space.tree.footprints.by_test.items():
        for path, wanted in lines.items():
            if any(end in wanted for _, end in arcs.get(path, ())):
                runners.add(test)
    if not runners:  # a constant, or untested code: coverage has no opinion
        return ""
    others = [each.id for each in space.result.requirements if runners.intersection(each.tests)]
    if not owners:
        return f"Only tests of {others[0]} run it." if len(others) == 1 else ""
    absent = [owner.id for owner in owners if owner.id not in others and owner.tests]
    instead = f"; those of {listed(others, 5)} do" if others else ""
    return f"No test of {listed(absent)} runs it{instead}." if absent else ""
