"""What a probe records agrees with running its mutant, and the program cannot tell it is there."""

import random
import weakref

import pytest
from planning import PATH, Planned

from pytest_reqmut.explain.changes import ParsedFile, find_change
from pytest_reqmut.explain.formulas import formulas
from pytest_reqmut.explain.instrument import instrumented
from pytest_reqmut.explain.measurements import Measurement
from pytest_reqmut.worker import events


@pytest.fixture
def measure(monkeypatch):
    """Call `f` with probes for all its mutants; give the outcomes, and each mutant's probes."""

    def measured(planned, inputs):
        file, probes, by_mutant = ParsedFile(PATH, planned.text), [], {}
        for mutant in planned.mutants:
            change = find_change(mutant, file)
            by_mutant[mutant] = list(map(Measurement, formulas(mutant, change, lambda _: file)))
            probes += by_mutant[mutant]
        monkeypatch.setattr(events, "record", lambda event: probes[event[0]].add("t", *event[1:]))
        edit = instrumented(file, dict(enumerate(probe.formula for probe in probes)))
        return outcomes(edit.text, inputs), by_mutant

    return measured


def outcomes(code, inputs):
    exec(code, space := {})

    def outcome(arguments):
        try:
            return space["f"](*arguments)
        except Exception as error:
            return type(error)

    return list(map(outcome, inputs))


def expression(draw, depth):
    if not depth:
        return draw.choice(["a", "b", "a", "b", "0", "2", "len(s)", "s[b]", "(s == 'é')"])
    shapes = ["({} + {})", "({} // {})", "({} < {})", "({} >= {} > {})", "({} and {})"]
    shapes += ["({} or\n{})", "(not {})", "({} if {} else {})", "min({}, {})", "({} in ({}, {}))"]
    parts = (expression(draw, draw.randrange(depth)) for _ in range(3))
    return draw.choice(shapes).format(*parts)


def test_the_widest_probe_agrees_with_its_mutant(measure):
    draw, seen = random.Random(13), set()
    for _ in range(120):
        planned = Planned(f"def f(a, b, s):\n    return {expression(draw, 3)}\n")
        inputs = [(draw.randint(-1, 3), draw.randint(0, 2), (4, 5)) for _ in range(3)]
        original = outcomes(planned.text, inputs)
        probed, by_mutant = measure(planned, inputs) if planned.mutants else (original, {})
        assert probed == original
        for mutant, probes in by_mutant.items():
            is_same = outcomes(planned.mutated(mutant), inputs) == original
            if any(probe.never_differs for probe in probes):
                assert is_same, (planned.text, mutant.edits, inputs)
                seen.add("same")
            elif probes and probes[-1].differs:
                assert not is_same, (planned.text, mutant.edits, inputs)
                seen.add("differs")
    assert seen == {"same", "differs"}


class Watched:
    """It lists all that is done to it."""

    def __init__(self):
        self.calls = []

    def note(self, name, result):
        self.calls.append(name)
        return result

    size = property(lambda self: self.note("size", 3))
    __bool__ = lambda self: self.note("bool", True)  # noqa: E731
    __eq__ = lambda self, other: self.note("eq", False)  # noqa: E731
    __lt__ = lambda self, other: self.note("lt", False)  # noqa: E731
    __len__ = lambda self: self.note("len", 2)  # noqa: E731
    __iter__ = lambda self: self.note("iter", iter([1, 2]))  # noqa: E731
    __repr__ = lambda self: self.note("repr", "")  # noqa: E731
    __hash__ = None
    get = lambda self, key: self.note("get", 1)  # noqa: E731


@pytest.mark.parametrize(
    "body",
    [
        "return x < 3 or x == 4",
        "if x or x.size > 2:\n        return x.get('a') + len(x)",
        "return [n for n in x if n > 1 and x.size]",
        "return (x and 1) or x.get(2)",
        "total = 0\n    total += x.size\n    return max(total, x.size)",
    ],
)
def test_probes_call_nothing_on_the_programs_objects(measure, body):
    planned, plain, probed = Planned(f"def f(x):\n    {body}\n"), Watched(), Watched()
    assert measure(planned, [[probed]])[0] == outcomes(planned.text, [[plain]])
    assert probed.calls == plain.calls


def test_probes_keep_no_object_alive(measure):
    planned = Planned("def f(make):\n    return make() is not None and len([]) < 1\n")
    made = weakref.WeakSet()

    class Thing:
        def __init__(self):
            made.add(self)

    assert measure(planned, [[Thing]])[0] == [True]
    assert not made
