"""Values written as source, scripts, and the text of the file, called directly."""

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
from time import time as clock
from uuid import UUID

import pytest

from pytest_reqmut.core.model import CheckedTest, Link, Mutant, Requirement, Result
from pytest_reqmut.core.testcode import TestCode
from pytest_reqmut.search.api import Api, ProjectFiles
from pytest_reqmut.search.render import Suggested, file_text, suggested_tests
from pytest_reqmut.search.steps import Step, groups, pick
from pytest_reqmut.search.values import STANDARD, Writer

LEAVES = [
    *(None, True, 0, -3, 10**20, 0.1 + 0.2, 1e-9, math.inf, 2j, b"\x00'", "", "it's", 'a "b"'),
    *("é\u2028\\\n\t\u2013", "long (words, " * 9, Decimal("1.50"), Fraction(1, 3), UUID(int=5)),
    *(date(2024, 2, 29), datetime(2024, 1, 1, 0, 0, 5), time(0, 0), timedelta(-1, 5)),
    *(datetime(2024, 1, 1, tzinfo=timezone(timedelta(hours=2))), HTTPStatus.OK, range(3)),
    *(PurePosixPath("a/b"), frozenset({1, 2}), int, deque([1])),
]


@pytest.fixture
def writer():
    project = ProjectFiles(frozenset(), TestCode(()), ("/home/me/",))
    return Writer(Api(project, lambda filename: None), STANDARD.copy())


def random_value(rng, depth=2):
    if not depth or rng.random() < 0.3:
        return rng.choice(LEAVES)
    items = [random_value(rng, depth - 1) for _ in range(rng.randint(0, 3))]
    keys = rng.sample(["a", 1, (1,), None], len(items))
    pairs = dict(zip(keys, items, strict=True))
    return rng.choice([items, tuple(items), pairs, set(keys), Counter(keys), OrderedDict(keys=1)])


def test_random_values_come_back_from_the_file(writer, tmp_path):
    rng = random.Random(1)
    values = [*LEAVES, *(random_value(rng) for _ in range(150))]
    steps = [Step(f"echo({writer.write(v)})", value=writer.write(v, expected=True)) for v in values]
    writer.definitions["echo"] = "def echo(value):\n    return value"
    tests = [Suggested(f"test_{n}", (step,), (), []) for n, step in enumerate(steps)]
    assert all(step.value for step in steps)
    exec(text := file_text(tests, writer.definitions), namespace := {})
    passed = []
    namespace["echo"] = lambda value: passed.append(value) or value
    for test in tests:
        namespace[test.name]()
    assert passed == values
    (tmp_path / "test_it.py").write_text(text, encoding="utf-8")
    ruff = [sys.executable, "-m", "ruff", "check", "--isolated", "--select=E4,E7,F,I,B,UP,SIM"]
    done = subprocess.run([*ruff, tmp_path], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout


@pytest.mark.parametrize(
    "value",
    [math.nan, Decimal("NaN"), "x" * 1000, list(range(100)), object(), "<A at 0x7f>", "/home/me/a"],
    ids=lambda value: type(value).__name__,
)
def test_values_that_a_test_cannot_show_are_refused(writer, value):
    assert writer.write(value) == ""


def test_a_value_from_the_environment_is_refused(writer, monkeypatch):
    monkeypatch.setenv("API_TOKEN", "tok_77aa01")
    assert writer.write({"Authorization": "Bearer tok_77aa01"}) == ""


def test_a_list_that_holds_itself_is_refused(writer):
    items = []
    items.append(items)
    assert writer.write(items) == ""


def test_names_that_clash_get_an_alias(writer):
    code = f"({writer.write(clock)}, {writer.write(time(1, 2))})"
    text = file_text([Suggested("test_it", (Step(f"found({code})"),), (), [])], writer.definitions)
    found = []
    exec(f"{text}\ntest_it()", {"found": found.extend})
    assert found == [clock, time(1, 2)]


@pytest.mark.parametrize(
    "text",
    ['"""\nimport os', 'ends with "', '"a"', "\\", "\x1b[31m\x00", "# noqa", "a\\N{b} " * 40],
)
@pytest.mark.parametrize("name", ["R1", 'odd "id"'])
def test_requirement_text_stays_text(name, text):
    test = Suggested("test_it", (Step("len('')", value="0"),), [Requirement(name, text)], [])
    tree = ast.parse(file_text([test], STANDARD))
    assert all(isinstance(node, ast.Import) for node in tree.body[1:-1])
    assert " ".join(ast.get_docstring(tree).split()).endswith(" ".join([f"{name}:", *text.split()]))


@pytest.mark.parametrize(
    ("state", "owner_kind", "tags"),
    [
        ("valid", "inferred", ["R1"]),
        ("valid", "guess", []),
        ("failing", "declared", []),
        (None, "declared", []),
    ],
)
def test_a_recording_is_never_the_only_evidence_for_a_requirement(state, owner_kind, tags):
    links = (Link("test_old", "test_a.py", 1, "comment"),) if state else ()
    result = Result((Requirement("R1", links=links),), tests=(CheckedTest("test_old", state),))
    mutant = Mutant("m", "a.py", 1, "boundary", (), requirements=("R1",), owner_kind=owner_kind)
    (test,) = suggested_tests({(Step("fee(1)", value="2"),): [mutant]}, result)
    assert [requirement.id for requirement in test.requirements] == tags


def test_dropping_a_step_drops_those_that_need_it():
    script = (Step("[1]"), Step("[2]"), Step("len(_v0_)"), Step("len(_v1_)"))
    assert pick(script, {1, 2, 3}) == (Step("[2]"), Step("len(_v0_)"))
    assert groups(script) == [{0, 2}, {1, 3}]
