import random
from itertools import combinations

import pytest

from pytest_reqmut.core.model import Edit, Mutant
from pytest_reqmut.verify.estimate import Estimate
from pytest_reqmut.verify.scheduler import rounds
from pytest_reqmut.verify.whole_suite import batches


@pytest.mark.parametrize(
    "count, sizes", [(0, []), (7, [7]), (47, [47]), (48, [24, 24]), (1000, [24, 120, 856])]
)
def test_rounds_grow_and_leave_no_small_rest(count, sizes):
    assert list(rounds(count)) == sizes


@pytest.mark.parametrize("seed", range(20))
def test_each_survivor_is_in_one_batch_and_no_edits_overlap(seed):
    pick = random.Random(seed)
    mutants = []
    for number in range(pick.randrange(60)):
        path, start = pick.choice("ab"), pick.randrange(1, 30)
        edit = Edit(path, start, start + pick.randrange(-1, 3), "")
        mutants.append(Mutant(str(number), path, start, "", (edit,)))

    def ids(mutants):
        return [[m.id for m in batch] for batch in batches(mutants, lambda m: m.line // 10)]

    found = batches(mutants, lambda m: m.line // 10)
    assert sorted(m.id for batch in found for m in batch) == sorted(m.id for m in mutants)
    for batch in found:
        for one, other in combinations((m.edits[0] for m in batch), 2):
            assert one.path != other.path or one.end < other.start or other.end < one.start
    assert ids(pick.sample(mutants, len(mutants))) == ids(mutants)


def test_the_estimate_scales_the_search_and_the_checks_apart():
    estimate = Estimate(dict.fromkeys("abcd", 1.0), [12], session=10.0, workers=2)
    assert estimate.seconds == 2 + 10
    estimate.searched("a", 4.0)
    assert estimate.seconds == 6 + 10
    estimate.round_ended(batches=5)
    estimate.checked(3.0)
    assert estimate.seconds == 6 + 2 * 3
