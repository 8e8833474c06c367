"""--reqmut-diff: mutants on changed lines, and all those of requirements that changed."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import PurePosixPath

from pytest_reqmut.changes.affected import AffectedTests
from pytest_reqmut.changes.blocks import Block, edited_blocks, read_blocks
from pytest_reqmut.changes.changed_files import not_mutated
from pytest_reqmut.core import ids
from pytest_reqmut.core.git import FileChange, real_path
from pytest_reqmut.core.model import CheckedTest, Mutant, Note, Plan, Requirement, Source, Trace
from pytest_reqmut.core.settings import Settings
from pytest_reqmut.mutate.patches import patch_files
from pytest_reqmut.trace import parse_spec

_RANGE = re.compile(
    r"\b([A-Z]+)[-_]?(\d{1,4}) ?(?:-|\u2013|\.\.\.?|to|through) ?(?:\1[-_]?)?(\d{1,4})\b"
)


def keep_changed(
    plan: Plan,
    trace: Trace,
    tests: Sequence[CheckedTest],
    sources: Mapping[str, Source],
    changes: Sequence[FileChange],
    settings: Settings,
) -> Plan:
    root = settings.root
    affected = AffectedTests(root, tests, sources)
    by_path = {change.path: change for change in changes}
    patches = {name: real_path(root, file) for name, file in patch_files(settings).items()}
    others = [change for change in changes if change.path not in patches.values()]
    touched = _touched(others, trace, affected, settings)
    edited = {path: c.lines for path in sources if (c := by_path.get(real_path(root, path)))}
    code_changed = any(edited.values()) or any(
        change.old_path.endswith(".py") and not (root / change.old_path).exists()
        for change in changes
    )

    def is_changed(mutant: Mutant) -> bool:
        if mutant.name:
            patch = by_path.get(patches.get(mutant.name, ""))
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
    unchecked = not_mutated(changes, affected, sources, settings)
    left = tuple(f"{path}: {why}" for path, why in unchecked)
    notes = (Note("not-mutated", "These changed files are not mutated", left),) if left else ()
    return replace(plan, requirements=requirements, mutants=mutants, notes=plan.notes + notes)


def _touched(
    changes: Iterable[FileChange], trace: Trace, affected: AffectedTests, settings: Settings
) -> set[str]:
    """Find the requirements whose text or tests changed."""
    specs: defaultdict[str, list[Requirement]] = defaultdict(list)
    for requirement in trace.requirements:
        specs[requirement.path].append(requirement)
    defined = {real_path(settings.root, path): found for path, found in specs.items() if path}
    touched, tests = set[str](), set[str]()
    edited: list[Block] = []
    for change in changes:
        if change.path in defined:
            touched.update(_reworded(change, defined[change.path], settings))
        elif not affected.is_test_code(change.path):
            tests |= affected.reading(change)
            if (
                change.path in affected.tests_in
                and not change.path.endswith(".py")
                and change.differs
            ):
                touched |= _named_in(change.old.decode(errors="replace"), trace)
        elif change.path in affected.tests_in or not change.exists:
            gone, added = edited_blocks(change, lambda block: block.text)
            edited += gone + added
            lost, unsure = _lost_tags(change, gone, trace)
            touched |= lost
            if unsure or not change.exists:
                edited.append(Block(change.path))
        elif change.path != change.old_path or any(edited_blocks(change, lambda block: block.text)):
            edited += [Block(change.path), Block(change.old_path)]
    tests |= affected.using(edited)
    return touched | {row.id for row in trace.requirements if not tests.isdisjoint(row.tests)}


def _lost_tags(change: FileChange, gone: Sequence[Block], trace: Trace) -> tuple[set[str], bool]:
    """Find the requirements that a test file may have ceased to claim, by its old text.

    Also tell whether a test is gone that had no tag of its own, and so may have had any there.
    """
    old_name, name = (PurePosixPath(path).stem for path in (change.old_path, change.path))
    lost = _named_in("\n".join(block.text for block in gone), trace)
    lost |= _named_in(old_name, trace) ^ _named_in(name, trace)
    old = read_blocks(change.path, change.old)
    present = {(block.scope, block.function) for block in read_blocks(change.path, change.new)}
    unsure = False
    for test in gone:
        if test.is_test and (test.scope, test.function) not in present:
            classes = [block.text for block in old if not block.binds.isdisjoint(test.scope)]
            found = _named_in("\n".join([test.text, old_name, *classes]), trace)
            lost |= found
            unsure |= not found
    if unsure:
        lost |= _named_in(change.old.decode(errors="replace"), trace)
    return lost, unsure


def _named_in(text: str, trace: Trace) -> set[str]:
    """Find the requirements whose ID is in the text, in any punctuation or within a range."""
    if trace.stand_ins or not text:
        return set()
    ranges = [
        f"{prefix}{number}"
        for prefix, first, last in _RANGE.findall(text)
        for number in range(int(first), int(last) + 1)
    ]
    spelled_out = " ".join([re.sub(r"Test(?=[A-Z])", " ", text), *ranges])
    words = f"-{ids.key(spelled_out)}-"
    return {row.id for row in trace.requirements if f"-{ids.key(ids.bare(row.id))}-" in words}


def _reworded(
    change: FileChange, defined: Sequence[Requirement], settings: Settings
) -> Iterator[str]:
    """List one spec's new and reworded requirements: all, if a version cannot be read."""
    if not change.differs:
        return
    old, new = (
        {
            id: text.split()
            for id, text, _ in parse_spec(settings.root / change.path, data, settings)
        }
        for data in (change.old, change.new)
    )
    for requirement in defined:
        id = ids.bare(requirement.id)
        if id not in old or old[id] != new.get(id):
            yield requirement.id
