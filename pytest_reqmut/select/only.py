"""--reqmut-only: the rows and mutants that the user names."""

import difflib
import re
from collections.abc import Sequence
from dataclasses import replace
from fnmatch import fnmatchcase

import pytest

from pytest_reqmut.core.ids import bare, key
from pytest_reqmut.core.model import Mutant, Plan, Trace
from pytest_reqmut.core.settings import Settings

_MUTANT_ID = re.compile(r"\[?([0-9a-f]{4,})\]?", re.IGNORECASE)
_SHARED_ROW = ("shared", "(shared)")
_SHOWN = 8


def check_only(settings: Settings, trace: Trace) -> None:
    """Refuse unknown requirements. Mutant IDs and modules have to wait until the tests have run."""
    entries = settings.only
    if trace.stand_ins:
        entries = tuple(entry for entry in entries if not (settings.root / entry).is_file())
    _sort_entries(entries, trace)


def keep_only(plan: Plan, trace: Trace, entries: Sequence[str]) -> tuple[Plan, set[str]]:
    """Cut the plan down to these entries. Also return the IDs of the mutants that they name."""
    rows, shared, prefixes = _sort_entries(entries, trace)
    named = [_find_mutant(prefix, plan.mutants, trace) for prefix in prefixes]
    ids = {mutant.id for mutant in named}
    mutants = tuple(
        mutant
        for mutant in plan.mutants
        if mutant.id in ids
        or not rows.isdisjoint(mutant.requirements)
        or (shared and not mutant.requirements)
    )
    rows.update(owner for mutant in named for owner in mutant.requirements)
    requirements = tuple(row for row in plan.requirements if row.id in rows)
    return replace(plan, requirements=requirements, mutants=mutants), ids


def _sort_entries(entries: Sequence[str], trace: Trace) -> tuple[set[str], bool, list[str]]:
    """Sort the entries into rows, a wish for the shared row, and beginnings of mutant IDs."""
    ids = [requirement.id for requirement in trace.requirements]
    rows: set[str] = set()
    shared = False
    prefixes = []
    for entry in entries:
        words = [entry] if _matching(entry, ids) else entry.split()
        for word in words:
            if found := _matching(word, ids):
                rows.update(found)
            elif word.lower() in _SHARED_ROW:
                shared = True
            elif match := _MUTANT_ID.fullmatch(word):
                prefixes.append(match[1])
            else:
                raise pytest.UsageError(
                    f"--reqmut-only={word}: no such requirement; {_advice(word, ids)}"
                )
    return rows, shared, prefixes


def _matching(entry: str, ids: Sequence[str]) -> list[str]:
    """Find the rows that an entry means. A bare ID means that requirement in every spec."""
    if entry in ids:
        return [entry]
    wanted = entry.casefold().removeprefix("./")
    names = {id: (id.casefold(), bare(id).casefold()) for id in ids}
    if exact := [id for id in ids if wanted in (*names[id], f"[{id.casefold()}]")]:
        return exact
    return [id for id in ids if any(fnmatchcase(name, wanted) for name in names[id])]


def _find_mutant(prefix: str, mutants: Sequence[Mutant], trace: Trace) -> Mutant:
    wanted = prefix.lower()
    found = [mutant for mutant in mutants if mutant.id.startswith(wanted)]
    found = [mutant for mutant in found if mutant.id == wanted] or found
    if len(found) == 1:
        return found[0]
    if found:
        problem = f"several mutants start with that: {_some([mutant.id for mutant in found])}"
    else:
        advice = _advice(prefix, [requirement.id for requirement in trace.requirements])
        problem = f"no such mutant (an ID changes with its code) or requirement; {advice}"
    raise pytest.UsageError(f"--reqmut-only={prefix}: {problem}")


def _advice(word: str, ids: Sequence[str]) -> str:
    if not ids:
        return "none were found"
    by_name = {key(name): name for id in ids for name in (id, bare(id))}
    if same := by_name.get(key(word)):
        return f"did you mean {same}?"
    if close := difflib.get_close_matches(key(word), by_name):
        return f"did you mean {' or '.join(sorted(by_name[name] for name in close))}?"
    return f"there are {_some(ids)}"


def _some(names: Sequence[str]) -> str:
    more = f" and {len(names) - _SHOWN} more" if len(names) > _SHOWN else ""
    return ", ".join(names[:_SHOWN]) + more
