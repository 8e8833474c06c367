"""Values, scripts, the file's text and the guard, called directly."""

import ast
import math
import random
import subprocess
import sys
from collections import Counter, OrderedDict, deque
from datetime import date, datetime, time, timedelta, timezone
from decimal import Decimal
from fractions import Fraction
from http import HTTPStatus
from pathlib import PurePosixPath
from uuid import UUID

import pytest

from pytest_reqmut.core.model import Requirement
from pytest_reqmut.propose.search import nodes
from pytest_reqmut.propose.search.api import Api
from pytest_reqmut.propose.search.cases import Case, Expect
from pytest_reqmut.propose.search.child import Child
from pytest_reqmut.propose.search.emit import Suggested, file_text
from pytest_reqmut.propose.search.guard import IO, Forbidden, Guard
from pytest_reqmut.propose.search.nodes import Node
from pytest_reqmut.propose.search.probes import expected_value
from pytest_reqmut.propose.search.values import atom, build, describe

API = Api(lambda _: False, lambda _: False)
LEAVES = [
    *(None, True, 0, -3, 10**20, 0.1 + 0.2, 1e-9, math.inf, 2j, b"\x00'", "", "it's", 'a "b"'),
    *("é\u2028\\\n\t\u2013", "long words " * 20, Decimal("1.50"), Fraction(1, 3), UUID(int=5)),
    *(date(2024, 2, 29), datetime(2024, 1, 1, 0, 0, 5), time(0, 0), timedelta(-1, 5)),
    *(datetime(2024, 1, 1, tzinfo=timezone(timedelta(hours=2))), HTTPStatus.OK, range(3)),
    *(PurePosixPath("a/b"), frozenset({1, 2}), int),
]


def random_value(rng, depth=2):
    if not depth or rng.random() < 0.3:
        return rng.choice(LEAVES)
    items = [random_value(rng, depth - 1) for _ in range(rng.randint(0, 3))]
    keys = rng.sample(["a", 1, (1,), None], len(items))
    pairs = dict(zip(keys, items, strict=True))
    return rng.choice([items, tuple(items), pairs, set(keys), Counter(keys), OrderedDict(keys=1)])


def copying(value, name="test_copy", requirements=()):
    """A test that `copy.copy(value)` equals the value."""
    argument = Node("arg", "x", (describe(value, API),))
    steps = (Node("call", "copy:copy", (Node("name", "copy:copy"), argument)),)
    return Suggested(name, Case(steps, steps, (Expect(expected_value(value, API)),)), requirements)


def test_random_values_come_back_from_nodes_and_from_the_file(tmp_path):
    rng = random.Random(1)
    values = [*LEAVES, deque([1]), *(random_value(rng) for _ in range(150))]
    assert [build(describe(value, API)) for value in values] == values
    text = file_text([copying(value, f"test_{n}") for n, value in enumerate(values)])
    exec(text, namespace := {})
    for number in range(len(values)):
        namespace[f"test_{number}"]()
    (tmp_path / "test_it.py").write_text(text, encoding="utf-8")
    ruff = [sys.executable, "-m", "ruff", "check", "--isolated", "--select=E4,E7,F,I,B,UP,SIM"]
    done = subprocess.run([*ruff, tmp_path], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout


@pytest.mark.parametrize(
    "value",
    [math.nan, Decimal("NaN"), "x" * 1000, 10**40, list(range(100)), object(), repr(API)],
    ids=lambda value: type(value).__name__,
)
def test_values_that_a_test_cannot_show_are_refused(value):
    assert describe(value, API) is None


def test_a_list_that_holds_itself_is_refused():
    items = []
    items.append(items)
    assert describe(items, API) is None


@pytest.mark.parametrize(
    "text",
    ['"""\nimport os', 'ends with "', '"a"', "\\", "\x1b[31m\x00", "# noqa", "a\\N{b} " * 40],
)
@pytest.mark.parametrize("name", ["R1", 'odd "id"'])
def test_requirement_text_stays_text(name, text):
    tree = ast.parse(file_text([copying(1, requirements=(Requirement(name, text),))]))
    *head, function = tree.body
    assert all(isinstance(node, ast.Expr | ast.Import | ast.ImportFrom) for node in head)
    texts = [node.value for node in ast.walk(function) if isinstance(node, ast.Constant)]
    assert text.split() in [each.split() for each in texts if isinstance(each, str)]


def test_names_that_clash_get_an_alias():
    clock = Node("call", "time:time", (Node("name", "time:time"),))
    steps = (clock, nodes.op("str", atom(time(1, 2))))
    case = Case(steps, steps, (Expect(), Expect(atom("01:02:00"))))
    text = file_text([Suggested("test_it", case, ())])
    assert "from datetime import time as datetime_time" in text
    exec(text, namespace := {})
    namespace["test_it"]()


def test_forms_that_linters_refuse_are_avoided():
    text = "long words " * 10
    warn = Node("call", "", (Node("name", "builtins:str"), Node("arg", "", (atom(text),))))
    steps = (describe([1], API), nodes.op("eq", nodes.step(0), nodes.step(0)), warn)
    warns = Node("name", "builtins:UserWarning")
    expects = (Expect(), Expect(atom(True)), Expect(atom(text), warns=warns))
    written = file_text([Suggested("test_it", Case(steps, steps, expects), ())])
    _, compared, block, checked = ast.parse(written).body[-1].body
    assert ast.unparse(compared) == "assert eq(data, data) is True"
    assert (len(block.body), type(checked)) == (1, ast.Assert)


def test_dropping_a_step_drops_those_that_need_it():
    first, second = describe([1], API), describe([2], API)
    script = (first, second, nodes.op("len", nodes.step(0)), nodes.op("len", nodes.step(1)))
    assert nodes.without(script, {0}) == (second, nodes.op("len", nodes.step(0)))
    assert [nodes.compacted(part) for part in nodes.independent(script)] == [
        (nodes.op("len", first),),
        (nodes.op("len", second),),
    ]


class Guarded:
    sealed = True

    def attempt(self, source, folder):
        guard = Guard(lambda _: False, __name__)
        guard.active = True
        try:
            exec(source, {"folder": folder})
        except Forbidden:
            return guard.seen
        finally:
            guard.active = False
        return "allowed"


@pytest.mark.parametrize(
    "source, outcome",
    [
        ("(folder / 'new').write_text('x')", IO),
        ("(folder / 'kept').read_text()", IO),
        ("try: (folder / 'kept').unlink()\nexcept Exception: pass", IO),
        ("import shutil; shutil.rmtree(folder)", IO),
        ("import socket; socket.socket()", IO),
        ("import subprocess, sys; subprocess.run([sys.executable, '-V'])", IO),
        ("import sqlite3; sqlite3.connect(folder / 'db')", IO),
        ("import sqlite3; sqlite3.connect(':memory:').close()", "allowed"),
        ("import colorsys", "allowed"),
        ("while True: pass", None),
        ("import os; os._exit(0)", None),
    ],
)
def test_the_guard_stops_io_and_the_process_is_expendable(tmp_path, source, outcome):
    (tmp_path / "kept").touch()
    with Child(Guarded) as child:
        assert child.call("attempt", source, tmp_path, seconds=60 if outcome else 0.1) == outcome
        assert child.call("attempt", "pass", tmp_path, seconds=60) == "allowed"
    assert [path.name for path in tmp_path.iterdir()] == ["kept"]
