"""Code that this change declares to belong to no requirement, in the map or by a comment."""

import re
from collections.abc import Iterable, Iterator
from functools import cache

import pytest

from pytest_reqmut.compare.survivors import by_function
from pytest_reqmut.compare.versions import Versions, status
from pytest_reqmut.core.comparison import Change
from pytest_reqmut.core.model import Mutant
from pytest_reqmut.own.mapfile import MAP_NAME, OwnerMap, parse_map, read_map
from pytest_reqmut.own.mapped import lines_without_requirement
from pytest_reqmut.report.figures import MISSED
from pytest_reqmut.report.text import plural

_SHARED = re.compile(rb"#\s*reqmut\s*:\s*shared\b", re.IGNORECASE)


def newly_unowned(versions: Versions) -> set[str]:
    """Find the IDs of the mutants that this change gives to no requirement.

    New code under an old entry or comment is not among them.
    """

    @cache
    def newly_mapped(path: str) -> set[int]:
        if not (change := versions.change_of(MAP_NAME)):
            return set()
        text = versions.now.sources[path].text
        now = lines_without_requirement(read_map(versions.root), path, text)
        return now - lines_without_requirement(_old_map(change.old), path, text)

    @cache
    def newly_tagged(path: str) -> bool:
        change = versions.change_of(path)
        return bool(change and len(_SHARED.findall(change.new)) > len(_SHARED.findall(change.old)))

    def is_new(mutant: Mutant) -> bool:
        if old := versions.counterparts.get(mutant.id):
            return not _is_unowned(old)
        return newly_tagged(mutant.path) or mutant.line in newly_mapped(mutant.path)

    return {m.id for m in versions.now.mutants if _is_unowned(m) and is_new(m)}


def unowned_changes(versions: Versions, ids: set[str], run: Iterable[Mutant]) -> Iterator[Change]:
    missed = {m.id for m in run if status(m.verdict) in MISSED and versions.in_new_code(m)}
    for place, group in by_function(m for m in versions.now.mutants if m.id in ids):
        old = [versions.counterparts[m.id] for m in group if m.id in versions.counterparts]
        owners = ", ".join(dict.fromkeys(name for mutant in old for name in mutant.requirements))
        excused = tuple(mutant.id for mutant in group if mutant.id in missed)
        text = f"code in {place} is now mapped to no requirement"
        if excused:
            text += f", which excuses {plural(len(excused), 'new survivor')}"
        details = (f"was: {owners}",) if owners else ()
        yield Change("review", "unowned", text, "", group[0].path, group[0].line, excused, details)


def _is_unowned(mutant: Mutant) -> bool:
    return mutant.owner_kind == "declared" and not mutant.requirements


def _old_map(data: bytes) -> OwnerMap:
    try:
        return parse_map(data.decode("utf-8-sig", "replace"))
    except pytest.UsageError:  # this change may be the one that mends it
        return parse_map("")
