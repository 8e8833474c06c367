"""Which survivors no input can kill, and which are minor. No process is started."""

import itertools
import random
import textwrap
from dataclasses import replace

import pytest
from planning import PATH, Planned

from pytest_reqmut.core.model import DOUBTFUL, Verdict
from pytest_reqmut.explain.changes import ParsedFile, find_change
from pytest_reqmut.explain.formulas import formulas
from pytest_reqmut.explain.measurements import Measurement
from pytest_reqmut.explain.ranking import worth
from pytest_reqmut.explain.ties import tie


def changes_of(body, operators=("noise",)):
    planned = Planned("def f(a, b, c=7):\n" + textwrap.indent(body, "    "), operators=operators)
    file = ParsedFile(PATH, planned.text)
    return planned, [(mutant, find_change(mutant, file)) for mutant in planned.mutants]


@pytest.mark.parametrize(
    "body, is_tie",
    [
        ("if a > b:\n    c += (a - b) * 3\nreturn c", True),
        ("if c and a > 40:\n    c -= 2 * (a - 40) / b\nreturn c", True),
        ("if a <= 0:\n    return 0\nreturn a * 2", True),
        ("if a < 0:\n    a = -a\nreturn a", True),
        ("return a - b if a > b else 0.0", True),
        ("if a > b:\n    c += a * 3\nreturn c", False),
        ("if a > b:\n    b = a\n    c = 1\nreturn b, c", False),
        ("if a > b:\n    c += (a - b) * g()\nreturn c", False),
        ("if a <= 0:\n    return 0\nreturn a + 1", False),
        ("if a > b and g():\n    c += a - b\nreturn c", False),
    ],
)
def test_an_edge_on_which_both_branches_agree_is_recognised(body, is_tie):
    assert any(tie(change) for _, change in changes_of(body)[1]) == is_tie


def test_no_input_kills_what_is_called_a_tie():
    draw, ties = random.Random(5), 0
    values = ["a", "b", "c", "0", "1", "(a - b)", "(b - a) * c", "c + (a - b)", "-a", "a * b"]
    steps = ["c += {}", "c *= {}", "c = {}", "a = {}", "b -= {}", "return {}", "pass"]

    def block():
        chosen = draw.choices(steps, k=draw.choice([1, 1, 2]))
        return "; ".join(step.format(draw.choice(values)) for step in chosen)

    def results(code):
        exec(code, space := {})
        return [space["f"](*each) for each in itertools.product(range(-1, 3), repeat=3)]

    for _ in range(200):
        other = draw.choice(["", f"else: {block()}\n", f"{block()}\n"])
        body = f"if a > {draw.choice('b0')}: {block()}\n{other}return a, b, c"
        planned, changes = changes_of(body, ["boundary", "noise"])
        for mutant, change in changes:
            if tie(change):
                ties += 1
                assert results(planned.mutated(mutant)) == results(planned.text), body
    assert ties > 5


def rank(body, text, event=None):
    """The rank of the survivor that writes this text, after its probe recorded this event."""
    mutant, change = next(each for each in changes_of(body)[1] if text in each[0].edits[0].text)
    mutant, told = replace(mutant, verdict=Verdict("survived")), None
    if event:
        told = Measurement(formulas(mutant, change, lambda _: None)[0])
        told.add("test", *event)
    return worth(mutant, change, told)


@pytest.mark.parametrize(
    "body, text",
    [
        ("return c", "c=8"),
        ("return g(retries=3)", "retries=4"),
        ("return 'done'", "XXdoneXX"),
        ("a = g(a)\na = h(a)", "h(a)\n    a = g"),
        ("if sys.platform == 'win32':\n    return a + 1", "a - 1"),
        ("if a:  # pragma: no cover\n    return b", "if False"),
        ("if a:\n    raise NotImplementedError", "if False"),
    ],
)
def test_minor_findings_rank_below_all_others(body, text):
    assert DOUBTFUL < rank(body, text) < 0


def test_a_branch_that_no_test_takes_ranks_first_and_a_needless_shortcut_last():
    body = "if not a:\n    return 0\nreturn sum(a)"
    assert rank(body, "if False", ["same"]) >= 2 > rank(body, "if False") >= 0
    assert rank(body, "if False", ["differs", (), (), ()]) == DOUBTFUL


@pytest.mark.parametrize("ending, is_minor", [("raise ImportError", True), ("dll = None", False)])
def test_unrun_code_of_a_file_for_another_platform_is_minor(ending, is_minor):
    guard = f"if sys.platform == 'win32':\n    dll = load()\nelse:\n    {ending}\n"
    planned = Planned(f"{guard}def f(a):\n    return a + 1\n")
    mutant = next(m for m in planned.mutants if "a - 1" in m.edits[0].text)
    change = find_change(mutant, ParsedFile(PATH, planned.text))
    assert (worth(replace(mutant, verdict=Verdict("uncovered")), change, None) < 0) == is_minor
