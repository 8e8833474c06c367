"""The contract with mutmut's operator table."""

import libcst as cst
from mutmut.mutation.mutators import mutation_operators
from planning import Planned

from pytest_reqmut.mutate.catalog import MUTMUT
from pytest_reqmut.mutate.mutmut_table import NAMES

SAMPLE = """\
def f(a, b=True):
    total = dict(x=1.5, y="Ab")
    other: int = None
    for item in a.split(",", 2):
        if not item or item is b or item in a:
            continue
        total += -item.lower() * a.rfind(b)
        while a <= b:
            break
    match a:
        case 1:
            return lambda: a
        case _:
            return deepcopy(a) if b else ~a
"""


def test_every_row_has_a_name():
    functions = {row[-1].__name__.removeprefix("operator_") for row in mutation_operators}
    assert functions <= set(NAMES)
    assert set(NAMES.values()) == set(MUTMUT)


def test_the_group_is_exactly_the_table():
    module = cst.parse_module(SAMPLE)
    expected, pending = set(), [module]
    while pending:
        node = pending.pop()
        pending += node.children
        for row in mutation_operators:
            if isinstance(node, row[0]):
                expected.update(module.deep_replace(node, new).code for new in row[-1](node))
    planned = Planned(SAMPLE, operators=["mutmut"])
    assert sorted(map(planned.mutated, planned.mutants)) == sorted(expected)
