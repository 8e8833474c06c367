"""Which mutants of the work tree are old ones, on real mutants and real git repositories."""

import random

import pytest
from branch import changes, edit, start
from planning import hook_with

from pytest_reqmut.compare.ignores import ignore_changes, newly_ignored
from pytest_reqmut.compare.versions import Versions
from pytest_reqmut.core.model import Footprints, Result, Trace, Verdict
from pytest_reqmut.core.sources import read_source
from pytest_reqmut.mutate import analyse, choose_operators
from pytest_reqmut.own.planner import make_plan

FEE = """\
def fee(amount, age, floor=2):
    if age < 26 or age > 65:
        return max(amount / 2, floor)
    return amount + RATES["day"]
"""
SHOP = f"""\
RATES = {{
    "day": 20,
    "hour": 3,
}}


{FEE}

class Cart:
    def add(self, count):
        if count > 9:
            return False
        self.size += count
        self.free = fee(count, 30) < 5
        return True

    def clear(self):
        self.size = 0  # pragma: no mutate
"""


def plan(root):
    operators = choose_operators((), hook_with())
    sources = {file.name: read_source(file) for file in root.glob("*.py")}
    analyses = {path: analyse(path, source, operators) for path, source in sources.items()}
    mutants = make_plan(analyses, Trace(), Footprints({}, {}), {}).mutants
    return Result(mutants=mutants, sources=sources)


@pytest.fixture
def compare(project):
    start(project, {"shop.py": SHOP})
    before = plan(project.root)
    return lambda: Versions(project.root, changes(project), before, plan(project.root))


def new_code(versions):
    """The lines that hold mutants in new code."""
    mutants = filter(versions.in_new_code, versions.now.mutants)
    return {versions.now.sources[m.path].text.splitlines()[m.line - 1].strip() for m in mutants}


SAME = {
    "a function is renamed": ("fee", "charge"),
    "variables are renamed": ("amount", "count", "age", "years"),
    "a class, an attribute and a constant": ("Cart", "Basket", "size", "n", "RATES", "PRICES"),
    "comments": ("    if age", "    # The young and the old.\n    if age", "True\n", "True  # 1\n"),
    "layout": (
        '"',
        "'",
        "age < 26 or age > 65:",
        "(\n        age < 26\n        or age > 65\n    ):",
    ),
    "types": ("(amount, age, floor=2)", "(amount: int, age: int, floor: int = 2) -> float"),
    "a function moves down": (FEE, "", "mutate\n", f"mutate\n\n\n{FEE}"),
}


@pytest.mark.parametrize("kind", SAME)
def test_code_that_does_the_same_keeps_its_mutants(project, compare, kind):
    edit(project, "shop.py", *SAME[kind])
    versions = compare()
    assert new_code(versions) == set()
    assert len(versions.counterparts) == len(versions.before.mutants)
    assert all(versions.counterparts[m.id].operator == m.operator for m in versions.now.mutants)
    assert list(ignore_changes(versions, newly_ignored(versions), {}, cap=0)) == []


@pytest.mark.parametrize("seed", range(4))
def test_no_mix_of_comments_blank_lines_and_encodings_makes_new_code(project, compare, seed):
    choose = random.Random(seed).choice
    lines = [choose(["", "\n", "# Größe\n"]) + line for line in SHOP.splitlines(True)]
    text = "".join(lines).replace("\n", ["\n", "\r\n"][seed % 2])
    project.write({"shop.py": text.encode(["utf-8", "utf-8-sig"][seed // 2])})
    versions = compare()
    assert new_code(versions) == set()
    assert len(versions.counterparts) == len(versions.before.mutants)
    assert list(ignore_changes(versions, newly_ignored(versions), {}, cap=0)) == []


def test_twin_mutants_keep_their_order_when_a_line_is_split(project, compare):
    edit(project, "shop.py", "age < 26 or age > 65:", "(age < 26\n            or age > 65):")
    versions = compare()
    for mutant in versions.now.mutants:
        old = versions.counterparts[mutant.id].edits[0].text
        assert [n in mutant.edits[0].text for n in ("27", "66")] == [n in old for n in ("27", "66")]


def test_a_function_moves_to_another_module_and_the_file_is_renamed(project, compare):
    edit(project, "shop.py", FEE, "import fees\n", "= fee(", "= fees.fee(")
    (project.root / "shop.py").rename(project.root / "store.py")
    project.write({"fees.py": FEE})
    versions = compare()
    assert new_code(versions) == set()
    assert len(versions.counterparts) == len(versions.before.mutants)


def test_an_extracted_constant_keeps_the_mutants_of_its_literal(project, compare):
    edit(project, "shop.py", "> 9", "> MOST", '["day"]', "[names.DAY]")
    edit(project, "shop.py", "RATES = {", "import names\nMOST: int = 9\nRATES = {")
    project.write({"names.py": 'DAY = "day"\n'})
    versions = compare()
    assert new_code(versions) == set()
    (ten,) = (m for m in versions.now.mutants if m.edits[0].text == "MOST: int = 10\n")
    assert versions.counterparts[ten.id].edits[0].text.strip() == "if count > 10:"


CONSTANTS = {
    "another value": ("N = 8", ("> 9", "> N"), {"N = 8", "if count > N:"}),
    "assigned twice": ("N = 9\nN += 0", ("> 9", "> N"), {"N = 9", "N += 0", "if count > N:"}),
    "in two statements": ("N = 2", ("floor=2", "floor=N", "/ 2", "/ N"), {"N = 2"}),
    "also in new code": (
        "N = 9",
        ("> 9", "> N", "< 5", "< N"),
        {"N = 9", "self.free = fee(count, 30) < N"},
    ),
}


@pytest.mark.parametrize("kind", CONSTANTS)
def test_any_other_new_constant_is_new_code(project, compare, kind):
    definition, edits, expected = CONSTANTS[kind]
    edit(project, "shop.py", "RATES = {", f"{definition}\nRATES = {{", *edits)
    assert new_code(compare()) == expected


CHANGED = {
    "a number": ("> 9", "> 8", "if count > 8:"),
    "another variable": ("return amount +", "return floor +", 'return floor + RATES["day"]'),
    "another builtin": ("max(", "min(", "return min(amount / 2, floor)"),
    "another attribute": ("self.size += count", "self.free += count", "self.free += count"),
    "a copy": ("        return True", "        self.size += count\n        return True", None),
}


@pytest.mark.parametrize("kind", CHANGED)
def test_only_what_changed_is_new(project, compare, kind):
    old, new, expected = CHANGED[kind]
    edit(project, "shop.py", old, new)
    assert new_code(compare()) == {expected or "self.size += count"}


def test_a_new_row_leaves_the_other_rows_of_a_table_old(project, compare):
    edit(project, "shop.py", "3,", '3,\n    "week": 70,')
    assert new_code(compare()) == {"RATES = {", '"week": 70,'}


IGNORES = {
    "narrow": ("> 9:", "> 9:  # reqmut: ignore[boundary] nine is a guess", "review", "hides"),
    "no reason": ("> 9:", "> 9:  # reqmut: ignore", "worse", "gives no reason"),
    "bare pragma": ("> 9:", "> 9:  # pragma: no mutate", "worse", "gives no reason"),
    "function": ("def fee", "# reqmut: ignore tested by hand\ndef fee", "worse", "whole function"),
    "class": ("Cart:", "Cart:  # reqmut: ignore legacy", "worse", "whole class"),
    "block": ("> 9:", "> 9:  # pragma: no mutate block legacy", "worse", "whole block"),
    "new code under an old one": ("size = 0", "size = 7", "review", "an old ignore comment"),
}


@pytest.mark.parametrize("kind", IGNORES)
def test_a_new_ignore(project, compare, kind):
    old, new, effect, words = IGNORES[kind]
    edit(project, "shop.py", old, new)
    versions = compare()
    change = next(ignore_changes(versions, newly_ignored(versions), {}, cap=None))
    assert (change.effect, words in change.text) == (effect, True)


def test_a_narrow_ignore_fails_over_a_killed_mutant_or_past_the_cap(project, compare):
    edit(project, "shop.py", *IGNORES["narrow"][:2])
    versions = compare()
    hidden = newly_ignored(versions)

    def findings(status, cap):
        before = {mutant.id: Verdict(status) for mutant in hidden}
        return [(c.effect, c.kind) for c in ignore_changes(versions, hidden, before, cap)]

    assert findings("survived", cap=1) == [("review", "ignore")]
    assert findings("killed", cap=1) == [("worse", "ignore")]
    assert findings("survived", cap=0) == [("review", "ignore"), ("worse", "too-many-ignores")]
