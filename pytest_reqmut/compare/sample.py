"""A few old mutants to try when a change may matter to tests in a way that no analysis shows.

A program that a test starts can read a spec, or git's objects, without being seen to. So when only
a spec changed, or only files outside a sparse checkout, "nothing is in doubt" is an inference.
"""

from collections import Counter
from collections.abc import Callable, Sequence

from pytest_reqmut.changes.reach import Reach
from pytest_reqmut.core.model import Mutant, Result

_SIZE = 5


def file_to_sample(now: Result, reach: Reach, is_changed: Callable[[str], bool]) -> str | None:
    """Choose the file with most lines of the changed specs' requirements, or most that are run."""
    rows = {row.id for row in now.requirements if row.path and is_changed(row.path)}
    owned: Counter[str] = Counter()
    for path, lines in now.owners.items():
        owned[path] = sum(not rows.isdisjoint(owners) for owners in lines.values())
    return max(now.sources, key=lambda path: (owned[path], len(reach.by_line(path))), default=None)


def sample_of(mutants: Sequence[Mutant], reach: Reach) -> list[Mutant]:
    """Take one mutant from each of a few lines that tests run.

    It is the line's bluntest, since that is the likeliest to have had a kill to lose.
    """
    by_line: dict[int, Mutant] = {}
    for mutant in sorted(mutants, key=lambda mutant: mutant.specificity):
        if not (mutant.verdict or mutant.name) and reach.tests_of(mutant):
            by_line.setdefault(mutant.line, mutant)
    return list(by_line.values())[:_SIZE]
