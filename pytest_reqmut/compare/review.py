"""Changes that pass the gate but narrow what it sees, which a reviewer should therefore know of."""

import re
from collections.abc import Iterator

from pytest_reqmut.changes.affected import Suite
from pytest_reqmut.changes.changed_files import not_mutated
from pytest_reqmut.compare.versions import Versions
from pytest_reqmut.core.comparison import Change
from pytest_reqmut.core.settings import Settings

_NAMES_US = re.compile(r"(?<![`\w])REQMUT_[A-Z]|pytest_reqmut|['\"]-*reqmut|option\.reqmut")
_SETS_STATUS = re.compile(r"\.exitstatus\s*=(?!=)|\bos\._exit\(|\bpytest\.exit\(")
_READS_CODE = re.compile(r"\b(__code__|co_code|co_consts|dis\.(dis|Bytecode|get_instructions))\b")


def for_the_reviewer(versions: Versions, suite: Suite, settings: Settings) -> Iterator[Change]:
    now = versions.now
    left_out = dict(not_mutated(versions.changes, suite, now.sources, settings))
    for path, why in (_dropped(versions) | left_out).items():
        yield Change("review", "not-mutated", f"not mutated: {why}", path=path)
    for path in now.sources:
        if (change := versions.change_of(path)) and change.path.startswith("../"):
            text = "outside the rootdir, so only its new and changed code is checked"
            yield Change("review", "not-compared", text, path=path)
    yield from _patches(versions)
    gaps = [n for n in versions.before.notes if n.broken or n.kind in ("failing", "flaky")]
    if gaps := [note for note in gaps if note not in now.notes]:
        text = "the merge base did not run whole, so weakened tests may have gone unnoticed"
        details = (line for note in gaps for line in (note.text, *note.items[:3]))
        yield Change("review", "not-compared", text, details=tuple(details))
    yield from _special_tests(versions, suite)


def _dropped(versions: Versions) -> dict[str, str]:
    """Files that were mutated at the merge base, and are still there."""
    moved = {change.old_path: change.path for change in versions.changes if change.blob}
    paths = {moved.get(old, old) for old in map(versions.real, versions.before.sources)}
    paths -= set(map(versions.real, versions.now.sources))
    why = "it was at the merge base, but now counts as test code or tooling"
    return {path: why for path in sorted(paths) if (versions.root / path).is_file()}


def _patches(versions: Versions) -> Iterator[Change]:
    present = {mutant.name: mutant for mutant in versions.now.mutants if mutant.name}
    for old in (mutant for mutant in versions.before.mutants if mutant.name):
        new = present.get(old.name)
        if new is None:
            fate = "is deleted or renamed"
        elif new.unconfirmed and not old.unconfirmed:
            fate = "is now marked unconfirmed"
        elif [edit.text for edit in old.edits] != [edit.text for edit in new.edits]:
            fate = "is changed"
        else:
            continue
        owner = "".join(old.requirements[:1])
        yield Change("review", "patch", f"the written mutant {old.name} {fate}", owner)


def _special_tests(versions: Versions, suite: Suite) -> Iterator[Change]:
    """Code that can kill a mutant without checking any behaviour."""
    for change in versions.changes:
        if not change.path.endswith(".py"):
            continue
        old = set(change.old.splitlines())
        for number, data in enumerate(change.new.splitlines(), 1):
            line = data.decode(errors="replace").strip()
            if data in old or line.startswith("#"):
                continue
            if _NAMES_US.search(line):
                text = "new code can tell that it runs under reqmut"
            elif _READS_CODE.search(line) and suite.is_test_code(change.path):
                text = "test code reads bytecode, and so fail on any mutant"
            elif _SETS_STATUS.search(line) and suite.is_test_code(change.path):
                text = "test code can set pytest's exit status"
            else:
                continue
            yield Change("review", "special-test", text, "", change.path, number, (), (line,))
            break
