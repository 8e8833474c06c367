"""The analysis of change on texts alone, with no git and no process."""

import ast
from types import SimpleNamespace

import pytest
from planning import Planned

from pytest_reqmut.changes.blocks import Uses, edited_blocks, read_blocks
from pytest_reqmut.changes.extensions import only_extends
from pytest_reqmut.changes.mutants import same_mutants_by_sources
from pytest_reqmut.changes.statements import Statements
from pytest_reqmut.changes.values import cached_blocks
from pytest_reqmut.changes.wiring import keeps_wiring
from pytest_reqmut.core.outline import shared_outline

CODE = '''\
from .rates import DAY
LIMIT = 3

def fee(days):
    """Per day."""
    total = days * DAY
    return min(total, LIMIT)

def late(days):
    return fee(days) + 1
'''


def change(*replacements):
    new = CODE
    for old, text in zip(replacements[::2], replacements[1::2], strict=True):
        assert old in new
        new = new.replace(old, text)
    return SimpleNamespace(path="a.py", old_path="a.py", old=CODE.encode(), new=new.encode())


@pytest.mark.parametrize(
    ("replacements", "reached"),
    [
        (("Per day.", "Daily.", "= 3", "= (3)  # most"), set()),
        (("+ 1", "+ 2"), {"late"}),
        (("= 3", "= 4"), {"fee", "late"}),
        ((".rates", "..rates"), {"fee", "late"}),
        (("DAY\nLIMIT", "DAY, HOUR\nLIMIT"), set()),
    ],
)
def test_an_edit_reaches_the_functions_that_use_what_it_changed(replacements, reached):
    edit = change(*replacements)
    _, added = edited_blocks(edit, lambda block: block.code)
    blocks = Uses(read_blocks("a.py", edit.new)).reached(added, lambda user, used: True)
    assert {block.function for block in blocks} - {""} == reached


@pytest.mark.parametrize(
    ("replacements", "new_lines"),
    [
        (("total", "due", "fee", "charge", "LIMIT", "MOST"), []),
        (("def fee(days)", "def fee(days: int) -> int", "total =", "total: int ="), []),
        (("min(total", "min(days"), [7]),
        (("min(", "max("), [7]),
        (("+ 1\n", "+ 1\n    return fee(days) + 1\n"), [11]),
    ],
)
def test_a_statement_is_new_only_if_it_does_something_else(replacements, new_lines):
    statements = Statements([change(*replacements)])
    kept = set(statements.successors.values())
    assert [each.lines.start for each in statements.new if each not in kept] == new_lines


def test_a_statement_is_not_taken_for_its_deleted_twin():
    guards = [f"if {name}:\n    x = 0\n" for name in "abc"]
    old, new = ("".join(guards[start:]).encode() for start in (0, 1))
    statements = Statements([SimpleNamespace(path="a.py", old_path="a.py", old=old, new=new)])
    assert [statements.origins("a.py", line)[0].lines.start for line in (2, 4)] == [4, 6]


def test_stored_mutants_are_known_again_after_a_rename_and_not_after_an_edit():
    old = Planned(CODE)
    new = Planned(change("total", "due", "fee", "charge", "+ 1", "+ 5").new.decode())
    same = same_mutants_by_sources(old.mutants, old.sources, new.mutants, new.sources)
    assert {mutant.line for mutant in new.mutants if mutant.id not in same} == {10}
    assert all(same[m.id].operator == m.operator for m in new.mutants if m.id in same)


@pytest.mark.parametrize(
    ("body", "extends"),
    [
        ("x = f(); assert x; y = g()", True),
        ("x = f(); assert x > 0; self.assertTrue(x); assert x", True),
        ("x = f(); assert len(x.items) == 1; assert x; assert x.pop()", True),
        ("x = f(); assert x.pop(); assert x", False),
        ("x = f(); self.assertRaises(Full, x.add); assert x", False),
        ("x = f(); x = 1; assert x", False),
        ("x = f(); assert (x := 1); assert x", False),
        ("x = f(); self.skipTest(''); assert x", False),
        ("x = f()", False),
    ],
)
def test_only_more_assertions_or_a_longer_end_extend_a_test(body, extends):
    (old,) = read_blocks("t.py", b"def test_it(self): x = f(); assert x")
    (new,) = read_blocks("t.py", f"def test_it(self): {body}".encode())
    assert only_extends(old, new) == extends


@pytest.mark.parametrize(
    ("replacements", "keeps"),
    [
        (("+ 1", "+ 2", "= 3", "= 4", "(days):", "(days, more=0):"), True),
        (("DAY\nLIMIT", "DAY, HOUR\nclass New: ...\nLIMIT"), True),
        (("def late", "@route('/')\ndef late"), False),
        (("def late", "def overdue"), False),
        (("def late", "def x", "def fee", "def late", "def x", "def fee"), False),
        (("from .rates import DAY\n", ""), False),
    ],
)
def test_only_additions_and_edits_to_bodies_or_values_keep_the_wiring(replacements, keeps):
    assert keeps_wiring(change(*replacements)) == keeps


def test_a_function_is_behind_a_cache_only_if_no_other_test_runs_it():
    code = b"@cache\ndef get(): load(); echo()\ndef load(): 1\ndef echo(): wrap()\ndef wrap(): 1"
    blocks, tests = read_blocks("a.py", code), {"echo": {"first", "other"}}
    found = cached_blocks(blocks, Uses(blocks), lambda b: tests.get(b.function, {"first"}))
    assert {block.function for block in found} == {"get", "load"}


def test_reading_blocks_leaves_the_shared_tree_as_it_was():
    data = b'class A:\n    def f(self):\n        "a"\n        if 1:\n            def g(): "b"; 2\n'
    assert read_blocks("a.py", data)[1].docstrings == ("a", "b")
    assert ast.dump(shared_outline(data).tree) == ast.dump(ast.parse(data))


RULE = "def big(n):\n    return n > {}\n"
CART = "class Cart:\n{}    def big(self, n):\n        return n > {}\n"
SIZED = """
def label(count): ...
class Cart:
    def __init__(self, size):
        self.{0} = size
    def big(self):
        return self.{0} > 9
"""
SAME_AND_NOT = {
    "another attribute of an imported object": (
        {"a.py": "from web import request\n" + RULE.format("request.args.size")},
        {"a.py": "from web import request\n" + RULE.format("request.form.size")},
        ["return n > request.form.size"],
    ),
    "the same name in another module": (
        {"a.py": "import eu, us\n" + RULE.format("eu.MOST")},
        {"a.py": "import eu, us\n" + RULE.format("us.MOST")},
        ["return n > us.MOST"],
    ),
    "an attribute for a variable": (
        {"a.py": RULE.format("size")},
        {"a.py": RULE.format("n.size")},
        ["return n > n.size"],
    ),
    "another way to import": (
        {"a.py": "import os.path\n" + RULE.format("os.path.getsize(n)")},
        {"a.py": "from os.path import getsize\n" + RULE.format("getsize(n)")},
        [],
    ),
    "a relative import of a name becomes one of its module": (
        {"a.py": "from .rates import MOST\n" + RULE.format("MOST")},
        {"a.py": "from shop import rates\n" + RULE.format("rates.MOST")},
        [],
    ),
    "a module's nickname": (
        {"a.py": "import numpy\n" + RULE.format("numpy.pi")},
        {"a.py": "import numpy as np\n" + RULE.format("np.pi")},
        [],
    ),
    "a definition that moves between modules": (
        {"a.py": "import eu\n" + RULE.format("eu.MOST"), "eu.py": "MOST = 1"},
        {"a.py": "import us\n" + RULE.format("us.MOST"), "us.py": "MOST = 1"},
        [],
    ),
    "a function that moves away from an object": (
        {"a.py": "stock = {}\n" + RULE.format("stock.get(n)")},
        {"a.py": "stock = {}\n", "b.py": "from a import stock\n" + RULE.format("stock.get(n)")},
        [],
    ),
    "a renamed attribute with the names of variables": (
        {"a.py": SIZED.format("size")},
        {"a.py": SIZED.format("count")},
        [],
    ),
    "a renamed parameter whose two names occur elsewhere": (
        {"a.py": "def label(n, m): ...\ndef fee(n): ...\n" + RULE.format("fee(n=1)")},
        {"a.py": "def label(n, m): ...\ndef fee(m): ...\n" + RULE.format("fee(m=1)")},
        [],
    ),
    "a renamed method whose two names occur elsewhere": (
        {"a.py": "class A: a = b = 1\nclass B:\n  def a(self): ...\n" + RULE.format("n.a()")},
        {"a.py": "class A: a = b = 1\nclass B:\n  def b(self): ...\n" + RULE.format("n.b()")},
        [],
    ),
    "two modules get constants of one name": (
        {"a.py": RULE.format(30), "b.py": RULE.format(60)},
        {"a.py": "N = 30\n" + RULE.format("N"), "b.py": "N = 60\n" + RULE.format("N")},
        [],
    ),
    "a renamed function whose old name stays": (
        {"a.py": "def calc(): ...\n" + RULE.format("calc()")},
        {"a.py": "def total(): ...\ncalc = total\n" + RULE.format("total()")},
        ["calc = total"],
    ),
    "a list becomes a constant": (
        {"a.py": RULE.format("[1, 2].index(n)")},
        {"a.py": "STEPS = [1, 2]\n" + RULE.format("STEPS.index(n)")},
        [],
    ),
    "a number becomes a class's constant": (
        {"a.py": CART.format("", 9)},
        {"a.py": CART.format("    MOST = 9\n", "self.MOST")},
        [],
    ),
    "a number becomes a field": (
        {"a.py": CART.format("", 9)},
        {"a.py": CART.format("    most: int = 9\n", "self.most")},
        ["most: int = 9", "return n > self.most"],
    ),
}


@pytest.mark.parametrize("kind", SAME_AND_NOT)
def test_a_statement_is_old_while_its_names_mean_the_same_things(kind):
    old, new, expected = SAME_AND_NOT[kind]
    statements = Statements(
        SimpleNamespace(
            path=p, old_path=p, old=old.get(p, "").encode(), new=new.get(p, "").encode()
        )
        for p in old | new
    )
    changed = (s for s in statements.new if not statements.origins(s.path, s.lines.start))
    assert [text for s in changed if "import" not in (text := ast.unparse(s.node))] == expected
