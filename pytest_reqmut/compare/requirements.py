"""Findings about requirements: untested, reworded, unreviewed or deleted ones."""

from collections.abc import Collection, Iterator

from pytest_reqmut.changes.pairing import pair
from pytest_reqmut.compare.versions import Versions
from pytest_reqmut.core import ids
from pytest_reqmut.core.clauses import review_gap
from pytest_reqmut.core.comparison import Change, Effect
from pytest_reqmut.core.model import Requirement, Result
from pytest_reqmut.core.node_ids import name_of
from pytest_reqmut.own.mapfile import MAP_NAME, acceptance, read_map
from pytest_reqmut.report.text import plural

_SHOWN = 3


def new_requirements(versions: Versions) -> list[Requirement]:
    origins = _origins(versions)
    rows = (row for row in _rows(versions.now) if row.id not in origins)
    return [row for row in rows if not row.path or versions.change_of(row.path)]


def requirement_changes(versions: Versions, rewritten: Collection[str]) -> Iterator[Change]:
    """Find the requirements that are untested, reworded, deleted or newly without code.

    `rewritten` holds the tests whose code, fixtures or data changed.
    """
    origins = _origins(versions)
    had, has = _valid_tests(versions.before), _valid_tests(versions.now)
    for row in new_requirements(versions):
        if not has[row.id]:
            yield _about("worse", "untested", row, f"a new requirement with {_no_tests(row)}")
    for row in versions.now.requirements:
        old = origins.get(row.id)
        if row.no_code and not (old and old.no_code):
            yield _about("review", "no-code", row, "is now marked as having no code", row.no_code)
        if not old:
            continue
        yield from _test_changes(row, had[old.id], has[row.id])
        if old.path and not row.path:
            text = "no spec defines it any more, so its text is not checked"
            yield _about("review", "deleted", row, text, f"was: {_text(old)}")
        if _is_reworded(old, row):
            present = {test.id for test in versions.now.tests}
            one_is_deleted = len(has[row.id]) < len(had[old.id]) and not had[old.id] <= present
            tests_changed = one_is_deleted or not has[row.id].isdisjoint(rewritten)
            yield _reworded(old, row, tests_changed, versions)
    if versions.now.stand_ins:
        for path in filter(versions.change_of, versions.now.specs):
            text = "a spec changed, but no test has a tag, so no requirement is checked"
            yield Change("review", "not-compared", text, path=path)
    kept = {old.id for old in origins.values()}
    for old in _rows(versions.before):
        if old.id not in kept:
            yield _vanished(old, had[old.id], versions)


def review_gaps(versions: Versions, now: Result) -> dict[str, str]:
    """Say for each new or reworded requirement what its review lacks, if anything."""
    origins = _origins(versions)
    new = {row.id for row in new_requirements(versions)}
    gaps = {}
    for row in now.requirements:
        old = origins.get(row.id)
        is_due = row.id in new or (old is not None and _is_reworded(old, row))
        if is_due and row.text and (gap := review_gap(row)):
            gaps[row.id] = gap
    return gaps


def unreviewed(gaps: dict[str, str], now: Result) -> Iterator[Change]:
    """Give the findings of `reqmut_strict_review`."""
    for row in now.requirements:
        if row.id in gaps:
            yield _about("worse", "unreviewed", row, f"is new or reworded, and {gaps[row.id]}")


def _rows(result: Result) -> tuple[Requirement, ...]:
    """Give the real requirements, and not the rows that stand in for them where there are none."""
    return () if result.stand_ins else result.requirements


def _origins(versions: Versions) -> dict[str, Requirement]:
    """Find for the ID of each present requirement the same requirement at the merge base."""
    pairs = pair(
        _rows(versions.before),
        _rows(versions.now),
        [
            lambda row: (row.id, _text(row)),
            _text,  # renumbered
            lambda row: row.id,
            lambda row: (row.path, ids.bare(row.id)),  # a second spec has made IDs qualified
            _test_names,  # a tag that no spec defines was renamed
        ],
    )
    return {new.id: old for old, new in pairs}


def _test_changes(row: Requirement, had: set[str], has: set[str]) -> Iterator[Change]:
    if had and not has:
        text = f"had {plural(len(had), 'valid test')}, and now has {_no_tests(row)}"
        yield _about("worse", "lost-tests", row, text, *sorted(had)[:_SHOWN])
    elif has and not had:
        yield _about("better", "first-tests", row, f"had no valid test, and now has {len(has)}")


def _is_reworded(old: Requirement, row: Requirement) -> bool:
    return bool(old.path and row.path) and _text(old) != _text(row)


def _reworded(
    old: Requirement, row: Requirement, tests_changed: bool, versions: Versions
) -> Change:
    texts = f"was: {_text(old)}", f"now: {_text(row)}"
    if read_map(versions.root).accepts(row):
        text = f"its text changed, and {MAP_NAME} accepts it"
        return _about("review", "reworded", row, text, *texts)
    if tests_changed:
        return _about("review", "reworded", row, "its text and its tests changed", *texts)
    cure = f"change a test, or add under [accepted] in {MAP_NAME}: {acceptance(row)}"
    text = "its text changed, and none of its tests did"
    return _about("worse", "reworded", row, text, *texts, cure)


def _vanished(old: Requirement, tests: set[str], versions: Versions) -> Change:
    """Judge a requirement that has no row now: it is withdrawn, or has only lost its tags."""
    no_tags_left = versions.now.stand_ins
    if tests and no_tags_left and old.path and not versions.change_of(old.path):
        remains = "text"
    elif tests and (no_tags_left or not old.path) and _has_code_left(old, versions):
        remains = "code"
    else:
        details = (f"was: {_text(old)}",) if old.text else ()
        return Change("review", "deleted", "no longer a requirement", old.id, details=details)
    text = f"no test claims it any more, and its {remains} remains"
    return Change("worse", "lost-tests", text, old.id, details=tuple(sorted(tests)[:_SHOWN]))


def _has_code_left(old: Requirement, versions: Versions) -> bool:
    changed = {change.old_path for change in versions.changes}
    for path, lines in versions.before.owners.items():
        if versions.real(path) not in changed and any(old.id in each for each in lines.values()):
            return True
    return any(old.id in mutant.requirements for mutant in versions.counterparts.values())


def _about(effect: Effect, kind: str, row: Requirement, text: str, *details: str) -> Change:
    place = row if row.path else row.links[0]
    return Change(effect, kind, text, row.id, place.path, place.line, details=details)


def _text(row: Requirement) -> str:
    return " ".join(row.text.split()) if row.path else ""


def _test_names(row: Requirement) -> frozenset[str]:
    """Give the names of its tests, if it has no text to be recognised by."""
    return frozenset() if row.path else frozenset(map(name_of, row.tests))


def _no_tests(row: Requirement) -> str:
    if row.tests:
        return "only skipped, failing or flaky tests"
    return "only deselected tests" if row.unselected else "no test"


def _valid_tests(result: Result) -> dict[str, set[str]]:
    """Find each requirement's valid tests, with those of its parts."""
    valid = {test.id for test in result.tests if test.state == "valid"}
    found = {row.id: valid.intersection(row.tests) for row in result.requirements}
    for row in sorted(result.requirements, key=lambda row: -len(row.id)):
        if row.parent in found:
            found[row.parent] |= found[row.id]
    return found
