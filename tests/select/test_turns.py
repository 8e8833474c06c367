"""The order of a run that may stop early."""

import random
from collections import Counter
from dataclasses import replace

from pytest_reqmut.core.model import Mutant, Verdict
from pytest_reqmut.select import in_turns


def make(name, count, **owners):
    return [Mutant(f"{name}{n}", "app.py", n, "number", (), **owners) for n in range(count)]


def test_requirements_roll_ups_and_unowned_code_take_turns():
    mutants = make("a", 90, requirements=("R1",)) + make("b", 2, requirements=("R2",))
    mutants += make("c", 30, rollup="SPEC.md") + make("d", 30)
    order = in_turns(mutants)
    assert sorted(order, key=mutants.index) == mutants
    assert Counter(m.id[0] for m in order[:17]) == {"a": 5, "b": 2, "c": 5, "d": 5}


def test_a_rows_order_depends_on_nothing_but_its_ids():
    mutants = make("a", 200, requirements=("R1",)) + make("b", 20, requirements=("R1", "R2"))
    alone = [m.id for m in in_turns(replace(m, requirements=("R1",)) for m in mutants)]
    assert 60 < sum(int(id[1:]) for id in alone[:40]) / 40 < 140
    others = make("c", 50, requirements=("R2",))
    some = [replace(m, verdict=Verdict("killed")) for m in random.Random(1).sample(mutants, 150)]
    order = [m.id for m in in_turns(some + others) if "R1" in m.requirements]
    assert order == [id for id in alone if id in {m.id for m in some}]
