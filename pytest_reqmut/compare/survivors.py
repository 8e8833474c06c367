"""Findings about mutants: new survivors, lost kills and new kills."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

from pytest_reqmut.compare.versions import Versions, status
from pytest_reqmut.core.comparison import Change, Effect
from pytest_reqmut.core.model import Mutant, Verdict
from pytest_reqmut.report.figures import CAUGHT, MISSED
from pytest_reqmut.report.text import plural

_SHOWN = 3


def about(
    effect: Effect, kind: str, text: str, mutants: Sequence[Mutant], *details: str, line: int = 0
) -> Change:
    """Make a finding about these mutants of one file, under the first of their requirements."""
    owners = list(dict.fromkeys(name for mutant in mutants for name in mutant.requirements))
    first, *others = owners or [""]
    also = [f"also concerns {', '.join(others)}"] if others else []
    line = line or min(mutant.line for mutant in mutants)
    ids = tuple(mutant.id for mutant in mutants)
    return Change(effect, kind, text, first, mutants[0].path, line, ids, (*details, *also))


def by_function(mutants: Iterable[Mutant]) -> Iterator[tuple[str, list[Mutant]]]:
    """Group mutants by function and first owner. Each group comes after its place's name."""
    groups: defaultdict[object, list[Mutant]] = defaultdict(list)
    for mutant in mutants:
        groups[mutant.path, mutant.function, mutant.requirements[:1]].append(mutant)
    return ((group[0].function or group[0].path, group) for group in groups.values())


def verdict_changes(
    versions: Versions,
    mutants: Iterable[Mutant],
    before: Mapping[str, Verdict],
    excused: set[str],
    by_chance: Collection[str] = (),
) -> Iterator[Change]:
    """Find the new survivors, lost kills and new kills, and make one finding for each function.

    `before` holds the verdicts at the merge base, by the IDs of the present mutants.
    The `excused` ones may survive in new code, and those killed `by_chance` anywhere.
    """
    new, lost, unsteady, unknown, won = [], [], [], [], []
    for mutant in (mutant for mutant in mutants if not mutant.unconfirmed):
        was, now = status(before.get(mutant.id)), status(mutant.verdict)
        if mutant.id in by_chance:
            unsteady.append(mutant)
        elif now in MISSED and was in CAUGHT:
            lost.append(mutant)
        elif now in MISSED and was == "error":
            unknown.append(mutant)
        elif now in MISSED and versions.in_new_code(mutant) and mutant.id not in excused:
            new.append(mutant)
        elif now in CAUGHT and was in MISSED:
            won.append(mutant)
    for place, group in by_function(lost):
        killers = dict.fromkeys(test for m in group for test in before[m.id].killed_by[:1])
        text = f"{plural(len(group), 'mutant')} in {place} no longer killed"
        yield about("worse", "lost-kill", text, group, *_fates(list(killers), versions))
    for place, group in by_function(new):
        if all(status(mutant.verdict) == "uncovered" for mutant in group):
            text = f"no test runs the new or changed code in {place}"
        else:
            text = f"{plural(len(group), 'survivor')} in new or changed code in {place}"
        yield about("worse", "new-survivor", text, group)
    for place, group in by_function(unsteady):
        killers = dict.fromkeys(f"by {before[m.id].killed_by[0]}" for m in group)
        text = f"{plural(len(group), 'mutant')} in {place} killed in some runs only"
        yield about("review", "chance", text, group, *list(killers)[:_SHOWN])
    for place, group in by_function(unknown):
        text = f"{plural(len(group), 'survivor')} in {place} had no verdict at the merge base"
        yield about("review", "not-compared", text, group)
    for place, group in by_function(won):
        text = f"{plural(len(group), 'old survivor')} in {place} now killed"
        yield about("better", "new-kill", text, group)


def _fates(killers: Sequence[str], versions: Versions) -> Iterator[str]:
    """Say what has become of the tests that used to kill."""
    states = {test.id: test.state for test in versions.now.tests}
    for test in killers[:_SHOWN]:
        if test not in states:
            fate = "is deleted, renamed or deselected"
        elif states[test] == "valid":
            fate = "now passes"
        else:
            fate = f"is now {states[test]}"
        yield f"was killed by {test}, which {fate}"
    if len(killers) > _SHOWN:
        yield f"and by {plural(len(killers) - _SHOWN, 'other test')}"
