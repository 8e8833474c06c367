"""Findings about written mutants: new, changed, deleted, or without their code."""

from collections.abc import Collection, Iterator, Mapping, Sequence

from pytest_reqmut.compare.versions import Versions, status
from pytest_reqmut.core.comparison import Change
from pytest_reqmut.core.model import Mutant, Verdict
from pytest_reqmut.core.settings import Settings
from pytest_reqmut.mutate.patches import is_stale, patch_files
from pytest_reqmut.report.figures import CAUGHT, MISSED


def new_patches(versions: Versions) -> list[Mutant]:
    """Find the written mutants that the change adds or confirms."""
    found = []
    for mutant in versions.now.mutants:
        old = versions.counterparts.get(mutant.id)
        if mutant.name and (not old or old.unconfirmed != mutant.unconfirmed):
            found.append(mutant)
    return found


def stale_patches(versions: Versions) -> list[Mutant]:
    """Find the old written mutants whose code is gone, and could not be followed."""
    return [m for m in versions.now.mutants if m.id in versions.counterparts and is_stale(m)]


def patch_changes(
    versions: Versions,
    run: Sequence[Mutant],
    before: Mapping[str, Verdict],
    weakened: Collection[str],
    settings: Settings,
) -> Iterator[Change]:
    """Find the written mutants that are stale, new and surviving, deleted or changed.

    `run` holds the judged mutants, and `weakened` the old tests that changed or are gone.
    """
    for mutant in stale_patches(versions):
        yield _stale(mutant, versions, before.get(mutant.id), weakened)
    for mutant in run:
        is_new = mutant.name and mutant.id not in versions.counterparts
        if is_new and status(mutant.verdict) in MISSED and not mutant.unconfirmed:
            text = f"the new written mutant {mutant.name} survives"
            yield Change("review", "patch", text, _owner(mutant), mutant.path, mutant.line)
    present = {mutant.name: mutant for mutant in versions.now.mutants if mutant.name}
    files = patch_files(settings)
    for old in (mutant for mutant in versions.before.mutants if mutant.name):
        new = present.get(old.name)
        if new is None:
            fate = "is deleted or renamed"
        elif new.unconfirmed and not old.unconfirmed:
            fate = "is now marked unconfirmed"
        elif versions.change_of(str(files[old.name])) and _texts(old) != _texts(new):
            fate = "is changed"
        else:
            continue
        yield Change("review", "patch", f"the written mutant {old.name} {fate}", _owner(old))


def _stale(
    mutant: Mutant, versions: Versions, before: Verdict | None, weakened: Collection[str]
) -> Change:
    """Make the finding about a patch that has lost its code.

    It fails the change only if its function is still there, and the test that killed it changed.
    """
    assert mutant.verdict
    old = versions.counterparts[mutant.id]
    text = f"the written mutant {mutant.name} has lost its code"
    cure = "write it again for the new code, or delete it; `reqmut map` lists all such patches"
    details = mutant.verdict.reason, cure
    killers = before.killed_by if before and before.status in CAUGHT else ()
    weakened_killers = [test for test in killers if test in weakened]
    if weakened_killers and _keeps_its_function(old, versions):
        text += f", and {weakened_killers[0]}, which killed it, changed too"
        return Change("worse", "stale", text, _owner(mutant), details=details)
    return Change("review", "stale", text, _owner(mutant), details=details)


def _keeps_its_function(old: Mutant, versions: Versions) -> bool:
    statements = versions.statements
    in_file = statements.old.in_file.get(versions.real(old.path), [])
    names = {each.definition for each in in_file if old.line in each.lines}
    return any(each.definition in names and each in statements.successors for each in in_file)


def _owner(mutant: Mutant) -> str:
    return mutant.requirements[0] if mutant.requirements else ""


def _texts(mutant: Mutant) -> list[str]:
    return [edit.text for edit in mutant.edits]
