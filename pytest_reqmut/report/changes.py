"""What --reqmut-no-worse-than found, in the order in which reports show it."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass

from pytest_reqmut.core.comparison import Change
from pytest_reqmut.core.model import Result
from pytest_reqmut.report.figures import MISSED, verdict_of
from pytest_reqmut.report.survivors import SurvivorGroup, fold

_TITLES = {"worse": "Worse than {}", "review": "For the reviewer", "better": "Better than {}"}


@dataclass(frozen=True)
class Entry:
    """A change as one line, with the survivors that it is about."""

    change: Change
    line: str
    survivors: list[SurvivorGroup]


@dataclass(frozen=True)
class Section:
    """The changes of one effect, with each requirement's together."""

    effect: str
    title: str
    entries: list[Entry]


def sections(result: Result) -> list[Section]:
    """What got worse, entries for the reviewer, then what got better. None is empty."""
    if not (comparison := result.comparison):
        return []
    missed = {m.id: m for m in result.mutants if verdict_of(m).status in MISSED}
    order = list(Counter(change.requirement for change in comparison.changes))
    found = []
    for effect, title in _TITLES.items():
        changes = [change for change in comparison.changes if change.effect == effect]
        changes.sort(key=lambda change: (not change.requirement, order.index(change.requirement)))
        entries = [
            Entry(c, describe_change(c, result), fold(missed[n] for n in c.mutants if n in missed))
            for c in changes
        ]
        if entries:
            found.append(Section(effect, title.format(comparison.ref), entries))
    return found


def describe_change(change: Change, result: Result) -> str:
    """Put a change on one line, after its requirement unless the rows are only files."""
    where = f"{change.path}:{change.line}" if change.line else change.path
    text = f"{change.text} ({where})" if where not in change.text else change.text
    is_about_code = result.stand_ins and change.path
    return f"{change.requirement}: {text}" if change.requirement and not is_about_code else text
