"""The map, written mutants and ignore comments follow code through a rename, move or reformat."""

import ast
import textwrap

import pytest
from branch import edit, found, gate, git, start
from planning import hook_with

from pytest_reqmut.cli.map import update_map
from pytest_reqmut.core.model import Requirement, Result, Trace
from pytest_reqmut.core.settings import Settings
from pytest_reqmut.core.sources import apply_edits, read_source
from pytest_reqmut.mutate import analyse, choose_operators
from pytest_reqmut.mutate.patches import is_stale, read_patches
from pytest_reqmut.own.mapped import load_map

FEE = """\
def fee(amount, age):
    start = 0
    total = amount + start
    if age < 26 or age > 65:
        total = max(total / 2, FLOOR)
    return total
"""
CODE = f"""\
FLOOR = 2


{FEE}

class Cart:
    def add(self, count):
        self.size = min(count, 9)  # reqmut: ignore[number] nine is a guess
        return fee(self.size, 30)
"""
MAP = """\
version = 1
[owners]
"shop" = []  # the rest
"shop/cart.py::FLOOR" = ["R2"]
"shop/cart.py::fee" = ["R1"]  # reviewed
"shop/cart.py::fee::total = amount" = ["R3"]
"shop/cart.py::fee::if age < 26 or" = ["R2"]
"shop/cart.py::Cart" = ["R4"]
"""
PATCH = """\
# Halves the amount without its start.
--- a/shop/cart.py
+++ b/shop/cart.py
@@ -7,2 +7,2 @@
     if age < 26 or age > 65:
-        total = max(total / 2, FLOOR)
+        total = max(amount // 2, FLOOR)
"""
GUARD = """\
--- a/shop/cart.py
+++ b/shop/cart.py
@@ -9,1 +9,3 @@
+    if age == 40:
+        return FLOOR
     return total
"""
FILES = {
    "shop/cart.py": CODE,
    "reqmut-map.toml": MAP,
    "reqmut-patches/R2-halved.patch": PATCH,
    "reqmut-patches/R1-forty.patch": GUARD,
}
TRACE = Trace(tuple(Requirement(f"R{n}") for n in range(1, 5)))
WRAPPED = "(\n        age < 26\n        or age > 65\n    ):"


def replacing(*texts):
    return lambda project: edit(project, "shop/cart.py", *texts)


def move_function(project):
    edit(project, "shop/cart.py", f"FLOOR = 2\n\n\n{FEE}", "from shop.fees import fee\n")
    project.write({"shop/fees.py": f"FLOOR = 2\n\n\n{FEE}"})


def make_method(project):
    method = textwrap.indent(f"@staticmethod\n{FEE}", "    ")
    edit(project, "shop/cart.py", FEE, f"class Fees:\n{method}\n\nfee = Fees.fee\n")


# Each gives the addresses that move, without the folder and the file's suffix.
REFACTORS = {
    "a variable": (replacing("total", "due"), {"cart::fee::due = amount + start"}),
    "parameters": (
        replacing("amount", "cost", "age", "years"),
        {"cart::fee::total = cost + start", "cart::fee::if years < 26 or years > 65:"},
    ),
    "a constant": (replacing("FLOOR", "LEAST"), {"cart::LEAST"}),
    "a new constant": (
        replacing("< 26", "< ADULT", "FLOOR = 2\n", "FLOOR = 2\nADULT = 26\n"),
        {"cart::fee::if age < ADULT or age > 65:"},
    ),
    "a class": (replacing("Cart", "Basket"), {"cart::Basket"}),
    "a function": (replacing("fee(", "charge("), {"cart::charge"}),
    "layout": (replacing("age < 26 or age > 65:", WRAPPED), set()),
    "indentation": (replacing("    ", "  "), set()),
    "to another module": (move_function, {"fees::FLOOR", "fees::fee"}),
    "into a class": (make_method, set()),
    "the file": (
        lambda project: git(project.root, "mv", "shop/cart.py", "shop/till.py"),
        {"till::FLOOR", "till::fee", "till::Cart"},
    ),
    "the folder": (lambda project: git(project.root, "mv", "shop", "store"), {"store"}),
}


def behaviour(project):
    """What each patch makes of the fees, whatever the function is called and wherever it is."""
    patches = read_patches(Settings(project.root), TRACE)
    results = {}
    for mutant in patches.mutants:
        assert not mutant.verdict, mutant.verdict.reason
        text = apply_edits(patches.sources[mutant.path].text, mutant.edits)
        exec(compile(text, mutant.path, "exec"), names := {})
        fee = names.get("fee") or names["charge"]
        results[mutant.name] = [fee(amount, age) for amount in (1, 9) for age in (20, 40, 50)]
    return results, patches


@pytest.mark.parametrize("is_committed", [False, True], ids=["edited", "committed"])
@pytest.mark.parametrize("kind", REFACTORS)
def test_entries_and_patches_follow_a_refactor_and_map_rewrites_them(project, kind, is_committed):
    start(project, FILES)
    faults, _ = behaviour(project)
    refactor, expected = REFACTORS[kind]
    refactor(project)
    if is_committed:
        git(project.root, "add", ".")
        git(project.root, "commit", "-qm", "Refactor")

    followed = load_map(project.root)
    assert not [note for note in followed.notes if note.broken]
    names = {str(e.address).removeprefix("shop/").replace(".py", "") for e in followed.entries}
    assert expected <= names
    assert [entry.requirements for entry in followed.entries] == [
        (),
        *((name,) for name in ("R2", "R1", "R3", "R2", "R4")),
    ]
    now, patches = behaviour(project)
    assert now == faults

    assert update_map(Result(mutants=(), notes=patches.notes), project.root) == 0
    rewritten = load_map(project.root)
    assert (rewritten.entries, rewritten.notes) == (followed.entries, ())
    assert "# reviewed" in (project.root / "reqmut-map.toml").read_text()
    now, patches = behaviour(project)
    assert (now, patches.notes) == (faults, ())
    assert (project.root / "reqmut-patches/R2-halved.patch").read_text().startswith("# Halves")


def test_a_line_that_is_put_beside_a_patch_is_not_called_a_rename_or_a_move(project):
    start(project, FILES)
    faults, _ = behaviour(project)
    edit(project, "shop/cart.py", "age > 65:\n", "age > 65:\n        assert amount\n")
    now, patches = behaviour(project)
    (note,) = patches.notes
    assert (now, note.items) == (faults, ("reqmut-patches/R2-halved.patch",))
    assert "the code at or near them changed" in note.text
    assert not load_map(project.root).notes


def test_what_has_lost_its_code_is_stale_and_is_not_given_to_a_look_alike(project):
    start(project, FILES)
    edit(project, "shop/cart.py", FEE, "def tip(total):\n    start = 0\n    return total\n")
    (note,) = load_map(project.root).notes
    assert (note.broken, len(note.items)) == (True, 3)
    edit(project, "shop/cart.py", "total", "bill")
    assert all(map(is_stale, read_patches(Settings(project.root), TRACE).mutants))


def test_a_patch_is_not_carried_into_a_file_that_lacks_a_name_that_it_needs(project):
    start(project, FILES)
    edit(project, "shop/cart.py", FEE, "from shop.fees import fee\n")
    project.write({"shop/fees.py": "from shop import cart\n" + FEE.replace("FLOOR", "cart.FLOOR")})
    assert all(map(is_stale, read_patches(Settings(project.root), TRACE).mutants))


LAYOUTS = [
    "min(\n            count, 9\n        )  # reqmut: ignore[number] a guess\n",
    "min(  # reqmut: ignore[number] a guess\n            count, 9\n        )\n",
    "(\n            min(count, 9)  # reqmut: ignore[number] a guess\n        )\n",
    "min(\n            count,\n            9,\n        )  # pragma: no mutate\n",
]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_an_ignore_comment_holds_where_a_formatter_puts_it(project, layout):
    line = next(line for line in CODE.splitlines(True) if "ignore" in line)
    project.write({"cart.py": CODE.replace(line, f"        self.size = {layout}")})
    source = read_source(project.root / "cart.py")
    assert ast.dump(ast.parse(source.text)) == ast.dump(ast.parse(CODE))
    candidates = analyse("cart.py", source, choose_operators(["number"], hook_with())).candidates
    of_nine = [each for each in candidates if "10" in each.edits[0][2]]
    assert of_nine
    assert all(each.ignored for each in of_nine)


TESTS = """
    from shop.cart import fee

    # R1
    def test_forty():
        assert fee(9, 40) == 9

    # R2
    def test_young():
        assert fee(9, 20) == 4.5
    """


def test_the_gate_lists_what_has_lost_its_code_and_fails_only_if_a_killer_changed_too(project):
    owners = '[owners]\n"shop/cart.py::fee::return total" = ["R1"]\n'
    files = {**FILES, "reqmut-map.toml": owners, "test_cart.py": TESTS}
    start(project, {**files, "pytest.ini": "[pytest]\nreqmut_operators = order\n"})
    edit(project, "shop/cart.py", "return total", "return +total", "total / 2", "total * 0.5")
    edit(project, "test_cart.py", "== 4.5", "> 0")
    run = gate(project, "-v")
    assert (found(run, "review"), found(run, "worse")) == ({("R1", "stale")}, {("R2", "stale")})
    assert "entries of the map are stale" in run.out
    assert "broken run" not in run.out
