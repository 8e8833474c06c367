"""Findings about requirements: untested, reworded or deleted ones."""

from collections.abc import Collection, Iterator

from pytest_reqmut.compare.pairing import pair
from pytest_reqmut.compare.versions import Versions
from pytest_reqmut.core import ids
from pytest_reqmut.core.comparison import Change, Effect
from pytest_reqmut.core.model import Requirement, Result
from pytest_reqmut.own.mapfile import MAP_NAME, acceptance, read_map
from pytest_reqmut.report.text import plural


def _rows(result: Result) -> tuple[Requirement, ...]:
    return () if result.stand_ins else result.requirements


def _origins(versions: Versions) -> dict[str, Requirement]:
    """For the ID of a present requirement, the same requirement at the merge base."""
    pairs = pair(
        _rows(versions.before),
        _rows(versions.now),
        [
            lambda row: (row.id, _text(row)),
            _text,  # renumbered
            lambda row: row.id,
            lambda row: (row.path, ids.bare(row.id)),  # a second spec has made IDs qualified
            lambda row: not row.path and frozenset(test.partition("::")[2] for test in row.tests),
        ],
    )
    return {new.id: old for old, new in pairs}


def new_requirements(versions: Versions) -> list[Requirement]:
    origins = _origins(versions)
    rows = (row for row in _rows(versions.now) if row.id not in origins)
    return [row for row in rows if not row.path or versions.change_of(row.path)]


def requirement_changes(versions: Versions, rewritten: Collection[str]) -> Iterator[Change]:
    """`rewritten` holds the tests whose code, fixtures or data changed."""
    before, now, origins = versions.before, versions.now, _origins(versions)
    had, has = _valid_tests(before), _valid_tests(now)
    owner_map = read_map(versions.root)
    present = {test.id for test in now.tests}
    for row in new_requirements(versions):
        if not has[row.id]:
            yield _about("worse", "untested", row, f"a new requirement with {_no_tests(row)}")
    for row in (row for row in now.requirements if row.id in origins):
        old, tests = origins[row.id], has[row.id]
        if had[old.id] and not tests:
            text = f"had {plural(len(had[old.id]), 'valid test')}, and now has {_no_tests(row)}"
            yield _about("worse", "lost-tests", row, text, *sorted(had[old.id])[:3])
        elif tests and not had[old.id]:
            text = f"had no valid test, and now has {len(tests)}"
            yield _about("better", "first-tests", row, text)
        if old.path and not row.path:
            text = "no spec defines it any more, so its text is not checked"
            yield _about("review", "deleted", row, text, f"was: {_text(old)}")
        if old.path and row.path and _text(old) != _text(row):
            texts = f"was: {_text(old)}", f"now: {_text(row)}"
            one_deleted = len(tests) < len(had[old.id]) and not had[old.id] <= present
            if owner_map.accepts(row):
                text = f"its text changed, and {MAP_NAME} accepts it"
                yield _about("review", "reworded", row, text, *texts)
            elif one_deleted or not tests.isdisjoint(rewritten):
                yield _about("review", "reworded", row, "its text and its tests changed", *texts)
            else:
                cure = f"change a test, or add under [accepted] in {MAP_NAME}: {acceptance(row)}"
                text = "its text changed, and none of its tests did"
                yield _about("worse", "reworded", row, text, *texts, cure)
    kept = {old.id for old in origins.values()}
    with_code = {name for old in versions.counterparts.values() for name in old.requirements}
    for old in (row for row in _rows(before) if row.id not in kept):
        # One that only tags named, or that a spec defines and no tag names any more.
        in_spec = now.stand_ins and old.path and not versions.change_of(old.path)
        has_code = (not old.path or now.stand_ins) and old.id in with_code
        if had[old.id] and (in_spec or has_code):
            text = f"no test claims it any more, and its {'text' if in_spec else 'code'} remains"
            yield Change(
                "worse", "lost-tests", text, old.id, details=tuple(sorted(had[old.id])[:3])
            )
        else:
            details = (f"was: {_text(old)}",) if old.text else ()
            yield Change("review", "deleted", "no longer a requirement", old.id, details=details)


def _about(effect: Effect, kind: str, row: Requirement, text: str, *details: str) -> Change:
    path, line = (row.path, row.line) if row.path else (row.links[0].path, row.links[0].line)
    return Change(effect, kind, text, row.id, path, line, details=details)


def _text(row: Requirement) -> str:
    return " ".join(row.text.split()) if row.path else ""


def _no_tests(row: Requirement) -> str:
    if row.tests:
        return "only skipped, failing or flaky tests"
    return "only deselected tests" if row.unselected else "no test"


def _valid_tests(result: Result) -> dict[str, set[str]]:
    """By requirement, with the tests of its parts."""
    valid = {test.id for test in result.tests if test.state == "valid"}
    found = {row.id: valid.intersection(row.tests) for row in result.requirements}
    for row in sorted(result.requirements, key=lambda row: -len(row.id)):
        if row.parent in found:
            found[row.parent] |= found[row.id]
    return found
