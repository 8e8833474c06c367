"""--reqmut-diff: mutants on changed lines, and all those of requirements that changed."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from pytest_reqmut.core.git import Change
from pytest_reqmut.core.model import CheckedTest, Mutant, Plan, Requirement, Source, Trace
from pytest_reqmut.core.settings import Settings
from pytest_reqmut.select.affected import Suite
from pytest_reqmut.select.only import bare_id
from pytest_reqmut.trace import parse_spec


def keep_changed(
    plan: Plan,
    trace: Trace,
    tests: Sequence[CheckedTest],
    sources: Mapping[str, Source],
    changes: Sequence[Change],
    settings: Settings,
) -> Plan:
    by_path = {change.path: change for change in changes}

    def locate(path: str) -> Path:
        return (settings.root / path).resolve()

    defined: dict[str, list[Requirement]] = {}
    for requirement in trace.requirements:
        defined.setdefault(requirement.path, []).append(requirement)
    specs = {locate(path): found for path, found in defined.items() if path}
    suite = Suite(settings.root, trace, tests, {locate(path) for path in sources})
    patches = settings.patches.resolve() if settings.patches else None
    touched: set[str] = set()
    for change in changes:
        if change.path in specs:
            touched.update(_reworded(change, specs[change.path], settings))
        elif not (patches and change.path.is_relative_to(patches)):
            touched.update(suite.requirements_touched(change))

    edited = {path: by_path[locate(path)].lines for path in sources if locate(path) in by_path}
    code_changed = any(edited.values()) or any(
        change.old_path.suffix == ".py" and not change.old_path.exists() for change in changes
    )

    def is_changed(mutant: Mutant) -> bool:
        if patches and mutant.name:
            patch = by_path.get((patches / mutant.name).resolve())
            # A patch with no edits is an error, and this very change may have made it stale.
            if (patch and patch.differs) or (code_changed and not mutant.edits):
                return True
        return any(
            not edited[edit.path].isdisjoint(range(edit.start, max(edit.start, edit.end) + 1))
            for edit in mutant.edits
            if edit.path in edited
        )

    mutants = tuple(
        mutant
        for mutant in plan.mutants
        if not touched.isdisjoint(mutant.requirements) or is_changed(mutant)
    )
    # A mutant of two rules at once does not bring in the row of the rule that did not change.
    rows = touched.union(m.requirements[0] for m in mutants if len(m.requirements) == 1)
    rows = rows.union(*(m.requirements for m in mutants if rows.isdisjoint(m.requirements)))
    requirements = tuple(row for row in plan.requirements if row.id in rows)
    return replace(plan, requirements=requirements, mutants=mutants)


def _reworded(change: Change, defined: Sequence[Requirement], settings: Settings) -> Iterator[str]:
    """The requirements of one spec that are new, or whose text is not what it was."""
    if not change.differs:
        return
    old, new = (_texts(change.path, data, settings) for data in (change.old, change.new))
    for requirement in defined:
        id = bare_id(requirement.id)
        if id not in old or old[id] != new.get(id):
            yield requirement.id


def _texts(path: Path, data: bytes, settings: Settings) -> dict[str, list[str]]:
    """Empty for a version that cannot be read, so that all of the spec counts as changed."""
    return {id: text.split() for id, text, _ in parse_spec(path, data, settings)}
