"""The analysis of change on texts alone, with no git and no process."""

import ast
from types import SimpleNamespace

import pytest
from planning import Planned

from pytest_reqmut.changes.blocks import Uses, edited_blocks, read_blocks
from pytest_reqmut.changes.extensions import only_extends
from pytest_reqmut.changes.mutants import same_mutants_by_sources
from pytest_reqmut.changes.statements import Statements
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


def test_reading_blocks_leaves_the_shared_tree_as_it_was():
    data = b'class A:\n    def f(self):\n        "a"\n        if 1:\n            def g(): "b"; 2\n'
    assert read_blocks("a.py", data)[1].docstrings == ("a", "b")
    assert ast.dump(shared_outline(data).tree) == ast.dump(ast.parse(data))
