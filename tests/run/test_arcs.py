"""The two recorders of arcs tell the same lines and branches, each in a process of its own."""

import ast
import random
import sys
import textwrap

import pytest

from pytest_reqmut.mutate.measurable import measure
from pytest_reqmut.mutate.units import Units
from pytest_reqmut.observe.suite import lines_of

APP = """
    import asyncio, contextlib, sys, threading

    def branches(n):
        if n > 1: return "many"
        for each in range(n):
            if each:
                break
        else:
            n = [
                each for each in range(3) if each
            ]
        return n

    def recursive(n):
        if n:
            recursive(n - 1)
            return 1
        return 0

    def raises():
        try:
            {}[1]
        finally:
            branches(0)

    def numbers():
        try:
            yield 1
            yield from branches(1)
        except KeyError:
            yield 3

    def closed_early():
        if branches(2): yield 1

    async def waits():
        await asyncio.sleep(0)
        return branches(1)

    def endless():
        endless()

    def main():
        recursive(3), (lambda: branches(5))(), list(numbers()), asyncio.run(waits())
        with contextlib.suppress(KeyError):
            raises()
        thrown, closed = numbers(), closed_early()
        next(thrown), thrown.throw(KeyError), next(closed), closed.close()
        thread = threading.Thread(target=recursive, args=[1])
        thread.start(), thread.join()
        with contextlib.suppress(RecursionError):
            endless()
        return branches(3)

    left_open = numbers()
    next(left_open)
"""
RECORD = """
    import importlib, os, sys

    module = importlib.import_module(f"pytest_reqmut.worker.runtime.arcs_by_{sys.argv[1]}")
    folder = os.path.abspath("code_of") + os.sep
    recorder = getattr(module, f"ArcsBy{sys.argv[1].title()}")([folder])
    from code_of import app
    for step in (int, *getattr(app, "steps", [app.main, app.main]), int):
        step()
        print([arc for arcs in recorder.take().values() for arc in arcs])
"""
pytestmark = pytest.mark.skipif(sys.version_info < (3, 12), reason="sys.monitoring is new in 3.12")


def recorded(project, app, way):
    """The lines, entries and branches at import, in each step, and afterwards."""
    project.write({"code_of/app.py": app, "record.py": RECORD})
    measurable, _ = measure(Units((project.root / "code_of/app.py").read_text()))

    def first(line):
        return measurable.first_lines.get(line, line) if line > 0 else -first(-line or 1)

    def meaning(arcs):
        plain = ((first(a), first(b)) for a, b in arcs)
        branches = {measurable.branches[arc] for arc in plain if arc in measurable.branches}
        return lines_of(frozenset(arcs)), branches

    steps = map(ast.literal_eval, project.python("record.py", way).out.splitlines())
    return list(map(meaning, steps))


def test_monitoring_tells_what_coverage_tells(project):
    at_import, in_main, again, afterwards = found = recorded(project, APP, "monitoring")
    assert found == recorded(project, APP, "coverage")
    assert len(in_main[0]) > 40
    assert len(in_main[1]) > 6
    assert again == in_main != at_import
    assert afterwards == (set(), set())


def test_each_greenlet_keeps_its_own_place(project):
    app = """
        from greenlet import getcurrent, greenlet
        def switches(other):
            if other is not None:
                other.switch(None)
                return "first"
            getcurrent().parent.switch()
            return "second"
        def main(): switches(other := greenlet(switches)), other.switch()
    """
    lines, branches = recorded(project, app, "monitoring")[1]
    assert lines == {-2, 3, 4, 5, 6, 7, -8, 8}
    assert {arc for arc in branches if arc[0] == 3} == {(3, 4), (3, 6)}


def test_a_hot_loop_is_not_reported_on_each_round(project):
    app = """
        import sys
        def main():
            calls = []
            sys.monitoring.register_callback(4, sys.monitoring.events.BRANCH, counted(calls))
            for each in range(1000):
                if each == 999:
                    assert len(calls) < 1010, "the `for` may report, but not the `if`"
        def counted(calls):
            report = sys.monitoring.register_callback(4, sys.monitoring.events.BRANCH, None)
            return eval("lambda *args: calls.append(1) or report(*args)", locals())
        steps = [main]
    """
    assert {(6, 7), (6, 5)} <= recorded(project, app, "monitoring")[1][1]


PRELUDE = """
import asyncio, contextlib, functools, random
dice = random.Random()
def maybe(share): return dice.random() < share
async def some(count):
    for each in range(count):
        yield await asyncio.sleep(0, each)
def run(function, seed):
    dice.seed(seed)
    for _ in range(12):
        with contextlib.suppress(KeyError):
            asyncio.run(function())
"""
CONDITIONS = ("{}", "{} and {}", "{} or {}", "not ({}\n  and {})", "({} if {} else {})")
SHAPES = (
    "if {test}:\n{block}",
    "if {test}:\n{block}else:\n{block}",
    "if {test}:\n{block}elif {test}:\n{block}",
    "if {test}: {simple}\n",
    "for _ in range(dice.randrange(4)):\n{loop}",
    "for (\n  a,\n  b\n) in [(1, 2)] * maybe(0.2):\n{loop}else:\n{block}",
    "async for _ in some(dice.randrange(3)):\n{loop}",
    "while maybe(0.6):\n{loop}",
    "try:\n{block}except KeyError:\n{block}",
    "try:\n{block}finally:\n    maybe(0)\n",
    "with contextlib.nullcontext():\n{block}",
    "match dice.randrange(5):\n    case 0:\n{deeper}    case 1 | 2 if {test}:\n{deeper}",
)


class Pieces:
    """Gives a random piece of code for each field of a shape."""

    def __init__(self, dice, depth=0, in_loop=False):
        self.dice, self.depth, self.in_loop = dice, depth, in_loop

    def __getitem__(self, field):
        dice = self.dice
        if field == "test":
            return dice.choice(CONDITIONS).format(*dice.choices(["maybe(0.1)", "maybe(0.9)"], k=3))
        if field == "simple":
            jumps = ["break", "continue"] * self.in_loop
            return dice.choice(["maybe(0)"] * 6 + ["return 1", "raise KeyError", *jumps])
        inner = Pieces(dice, self.depth + 1, self.in_loop or field == "loop")
        shapes = dice.choices(SHAPES, k=dice.randrange(3) + (not self.depth)) * (self.depth < 3)
        shapes += ["{simple}\n"] * (not shapes or dice.random() < 0.4)
        text = "".join(shape.format_map(inner) for shape in shapes)
        return textwrap.indent(text, " " * (8 if field == "deeper" else 4))


@pytest.mark.parametrize("seed", (0, 1, 18))
def test_random_programs_have_the_lines_and_branches_that_coverage_tells(project, seed):
    pieces, names = Pieces(random.Random(seed)), [f"f{number}" for number in range(60)]
    functions = "".join(f"async def {name}():\n{pieces['block']}" for name in names)
    steps = f"[functools.partial(run, f, n) for f in ({', '.join(names)}) for n in range(2)]"
    app = f"{PRELUDE}{functions}main, steps = None, {steps}\n"
    ours, theirs = (recorded(project, app, way) for way in ("monitoring", "coverage"))
    assert sum(len(branches) for _, branches in ours) > 500
    for (lines, branches), (their_lines, their_branches) in zip(ours, theirs, strict=True):
        assert (lines ^ their_lines, branches ^ their_branches) == (set(), set())
