"""Changes that pass the gate but narrow what it sees, which a reviewer should therefore know of."""

import re
from collections import defaultdict
from collections.abc import Iterator

from pytest_reqmut.changes.affected import AffectedTests, names_of
from pytest_reqmut.changes.blocks import words_in
from pytest_reqmut.changes.changed_files import not_mutated
from pytest_reqmut.compare.versions import Versions
from pytest_reqmut.core.comparison import Change
from pytest_reqmut.core.git import Repository
from pytest_reqmut.core.model import CheckedTest
from pytest_reqmut.core.node_ids import without_parameters
from pytest_reqmut.core.settings import Settings
from pytest_reqmut.mutate.patches import KEPT
from pytest_reqmut.own.mapped import STALE_MAP
from pytest_reqmut.report.text import first_of, plural

_NAMES_US = re.compile(r"(?<![`\w])REQMUT_[A-Z]|pytest_reqmut|['\"]-*reqmut|option\.reqmut")
_SETS_STATUS = re.compile(r"\.exitstatus\s*=(?!=)|\bos\._exit\(|\bpytest\.exit\(")
_READS_CODE = re.compile(r"\b(__code__|co_code|co_consts|dis\.(dis|Bytecode|get_instructions))\b")
_SHOWN = 3


def for_the_reviewer(
    versions: Versions, tests: AffectedTests, repository: Repository, settings: Settings
) -> Iterator[Change]:
    yield from _unchecked_files(versions, tests, settings)
    if unseen := [path for path in repository.not_checked_out if path.endswith(".py")]:
        text = f"not checked: {plural(len(unseen), 'changed file')} outside the sparse checkout"
        yield Change("review", "not-compared", text, details=tuple(first_of(unseen, _SHOWN)))
    yield from _gaps_at_the_base(versions)
    yield from _tests_out_of_action(versions)
    yield from _deleted_records(versions)
    yield from _special_tests(versions, tests)


def _unchecked_files(
    versions: Versions, tests: AffectedTests, settings: Settings
) -> Iterator[Change]:
    sources = versions.now.sources
    left_out = _dropped(versions) | dict(not_mutated(versions.changes, tests, sources, settings))
    for path, why in left_out.items():
        yield Change("review", "not-mutated", f"not mutated: {why}", path=path)
    for path in sources:
        change = versions.change_of(path)
        if change and change.path.startswith("../"):
            text = "outside the rootdir, so only its new and changed code is checked"
            yield Change("review", "not-compared", text, path=path)


def _dropped(versions: Versions) -> dict[str, str]:
    """Find the files that were mutated at the merge base, and are still there but are not."""
    moved = {change.old_path: change.path for change in versions.changes if change.blob}
    paths = {moved.get(old, old) for old in map(versions.real, versions.before.sources)}
    paths -= set(map(versions.real, versions.now.sources))
    why = "it was at the merge base, but now counts as test code or tooling"
    return {path: why for path in sorted(paths) if (versions.root / path).is_file()}


def _gaps_at_the_base(versions: Versions) -> Iterator[Change]:
    """Tell of what went wrong at the merge base and not now, since it can hide a lost kill."""
    present = {(note.kind, note.items) for note in versions.now.notes}
    details: list[str] = []
    for note in versions.before.notes:
        hides_no_kill = note.kind in (STALE_MAP, "no-code")
        is_gap = note.kind in ("failing", "flaky") or (note.broken and not hides_no_kill)
        if is_gap and (note.kind, note.items) not in present:
            details += [note.text, *note.items[:_SHOWN]]
    if details:
        text = "the merge base did not run whole, so weakened tests may have gone unnoticed"
        yield Change("review", "not-compared", text, details=tuple(details))


def _tests_out_of_action(versions: Versions) -> Iterator[Change]:
    """Find the tests that ran and are still written down, but are now skipped or deselected."""
    states = {test.id: test.state for test in versions.now.tests}
    collected = set(map(without_parameters, states))
    fates: defaultdict[tuple[str, str], list[str]] = defaultdict(list)
    for test in versions.before.tests:
        if test.state != "valid":
            continue
        if states.get(test.id) == "skipped":
            fates[test.path, "skipped or expected to fail"].append(test.id)
        elif without_parameters(test.id) not in collected and _is_still_defined(test, versions):
            fates[test.path, "deselected or not collected"].append(test.id)
    for (path, fate), tests in fates.items():
        text = f"{plural(len(tests), 'test')} now {fate}"
        yield Change("review", "test-out", text, path=path, details=tuple(first_of(tests, _SHOWN)))


def _is_still_defined(test: CheckedTest, versions: Versions) -> bool:
    file = versions.root / test.path
    return file.is_file() and names_of(test.id) <= words_in(file.read_text("utf-8", "replace"))


def _deleted_records(versions: Versions) -> Iterator[Change]:
    for change in versions.changes:
        for folder, what in (("reviews", "review"), ("contradictions", "contradiction")):
            if change.path.startswith(f"{KEPT}/{folder}/") and not change.exists:
                yield Change("review", "deleted", f"a stored {what} is deleted", path=change.path)


def _special_tests(versions: Versions, tests: AffectedTests) -> Iterator[Change]:
    """Find in each file the first new line that can kill a mutant without checking behaviour."""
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
            elif _READS_CODE.search(line) and tests.is_test_code(change.path):
                text = "test code reads bytecode, and so may fail on any mutant"
            elif _SETS_STATUS.search(line) and tests.is_test_code(change.path):
                text = "test code can set pytest's exit status"
            else:
                continue
            yield Change("review", "special-test", text, "", change.path, number, (), (line,))
            break
