"""What each operator makes."""

import pickle
import subprocess
import sys

import libcst as cst
import pytest
from planning import Planned, hook_with
from project import CASES, SHIPPING

from pytest_reqmut.core.model import Source
from pytest_reqmut.mutate import analyse, choose_operators


# REQ-24
@pytest.mark.parametrize(
    "condition, expected",
    [
        ("x >= 75", ["x > 75", "x >= 74", "x >= 76"]),
        ("0.25 < x", ["0.25 <= x", "0.24 < x", "0.26 < x"]),
        ("x > 0", ["x >= 0", "x > -1", "x > 1"]),
        ("x <= -2", ["x < -2", "x <= -3", "x <= -1"]),
        ("x < Decimal('9.5')", ["x <= Decimal('9.5')", "x < Decimal('9.4')", "x < Decimal('9.6')"]),
        ("len(x) >= 8", ["len(x) > 8", "len(x) >= 7"]),
        ("x < '10'", ["x <= '10'"]),
        ("x == 3", []),
    ],
)
def test_boundary(condition, expected):
    assert Planned(f"ok = {condition}").changes("boundary") == [f"ok = {e}" for e in expected]


# REQ-24
def test_boundary_hints_say_which_side_to_try():
    hints = [m.hint for m in Planned("a = x >= 5\nb = x > 5", operators=["boundary"]).mutants]
    sides = ["equals", "just below", "exactly on", "equals", "exactly on", "just above"]
    assert all(side in hint for side, hint in zip(sides, hints, strict=True))


# REQ-24
def test_only_constants_that_are_thresholds_are_stepped_even_from_another_file():
    user = "import app\nfrom app import RATE\ndef f(x):\n    return x * RATE > app.LIMIT\n"
    planned = Planned("LIMIT = 75\nRATE = 3\n", others={"user.py": user})
    made = [(m.operator, m.edits[0].text, m.readers) for m in planned.mutants if m.path == "app.py"]
    assert made == [
        ("boundary", "LIMIT = 74\n", (("user.py", 4),)),
        ("boundary", "LIMIT = 76\n", (("user.py", 4),)),
        ("number", "RATE = 4\n", (("user.py", 4),)),
    ]


@pytest.mark.parametrize(
    "body, expected",
    [
        ("if a or b: c(); d()", ["if False: c(); d()", "if a or b: pass; d()", "if b: c(); d()"]),
        ("if(a):\n        c()", ["if False:", "if True:"]),
        ("return(a)or b", ["return b"]),
        ("return 2 * max(a + b, c)", ["return 2 * (a + b)", "return 2 * c"]),
        ("if m := a():\n        return m", ["if (m := a()) and False:"]),
        ("return [x for x in a if x]", ["return [x for x in a if True]"]),
        ("a = b(a)", ["pass"]),
        ("try: a()\n    except OSError: return 1", ["except (): return 1"]),
        ("match a:\n        case 1: return 2", ["case 1 if False: return 2"]),
        ("raise E(\n        a)", ["E("]),
    ],
)
def test_drop_rule(body, expected):
    assert set(expected) <= set(Planned(f"def f(a, b):\n    {body}\n").changes("drop-rule"))


def test_drop_rule_leaves_out_removals_that_change_nothing_or_everything():
    planned = Planned("""
        def f(items):
            first = g()
            for item in items:
                if item:
                    h += 1
                continue
            return
        """)
    assert planned.changes("drop-rule") == ["if False:", "if True:"]


def test_first_only_handles_any_iterable():
    planned = Planned("def f(items):\n    return [x for x in items]\n", operators=["first-only"])
    results = []
    for mutant in planned.mutants:
        exec(planned.mutated(mutant), namespace := {"list": None})
        results.append([namespace["f"](iter("abc")), namespace["f"]([])])
    assert results == [[["a"], []], [["c"], []]]


# REQ-25
@pytest.mark.parametrize(
    "first, second, swapped",
    [
        ("if a: x *= 2", "if b: x += 1", True),
        ("x = g(x)", "x = h(x)", True),
        ("if a > 5: x = 0", "if a > 3: x += 1", True),
        ("if a: x += 2", "if b: x -= 1", False),
        ("if a: x['p'] = 2", "if b: x['q'] = 1", False),
        ("if a == 'p': x = 0", "if b and a == 'q': x += 1", False),
        ("if a == Kind.ONE: x = 0", "if a in (Kind.TWO, Kind.TEN): x += 1", False),
        ("if a < 3: x = 0", "if a >= 3: x += 1", False),
        ("if a: x = 0", "if not a: x += 1", False),
        ("if a is None: x = 0", "if a is not None: x += 1", False),
    ],
)
def test_order_swaps_rules_only_where_it_can_matter(first, second, swapped):
    planned = Planned(f"def f(a, b, x):\n    {first}\n    {second}\n", operators=["order"])
    assert planned.changes() == [f"{second}\n    {first}"] * swapped


# REQ-25
def test_combination_remembers_a_condition_that_cannot_be_asked_again():
    planned = Planned(
        """
        def f(x, member):
            if x > 100:
                x -= 50
            if member:
                x -= 1
            return x
        """,
        {"R1": ("", "f(120, False)"), "R2": ("", "f(5, True)")},
        ["combination"],
    )
    (mutant,) = planned.mutants
    exec(planned.mutated(mutant), namespace := {})
    assert [namespace["f"](*args) for args in [(120, False), (5, True), (120, True)]] == [70, 4, 70]
    assert (mutant.requirements, mutant.reach) == (("R1", "R2"), (2, 4))


def test_inert_code_is_never_mutated():
    planned = Planned(
        '''
        """Doc."""
        from typing import TYPE_CHECKING, overload
        __all__ = ["f"]
        __lazy_modules__ = {"math"}
        __version_info__ = (1, 2)
        T = TypeVar("T")
        Mode = Literal["a", "b"]
        log = logging.getLogger("app")
        if TYPE_CHECKING:
            LIMIT = 3
        @overload
        def f(a: int = 1): ...
        def f(a: Literal[3]) -> "int":
            """Doc."""
            self._logger.info("got %s", a + 1)
            if a > 2:
                logging.getLogger("x").debug("big")
        if __name__ == "__main__":
            f(3)
        ''',
        operators=["all"],
    )
    assert planned.changes() == []


def test_mutants_that_do_not_compile_or_change_nothing_or_repeat_are_dropped():
    assert Planned("for x in y:\n    break\n", operators=["keyword"]).changes() == []
    assert Planned("x = 0 * 5", operators=["number"]).changes() == ["x = 1 * 5"]
    assert Planned("f(a, a)", operators=["argument"]).changes()[2:] == ["f(a)"]
    planned = Planned("x = a >= b", operators=["operator", "boundary"])
    assert [m.operator for m in planned.mutants] == ["boundary"]


def test_hints_claim_only_that_no_test_failed():
    planned = Planned((SHIPPING / "shipping.py").read_text(), operators=["all"])
    assert {m.hint[:19] for m in planned.mutants} == {"No test failed. Try"}


def test_long_flat_source_is_mutated():
    arms = "".join(f"    elif n == {n}: return {n}\n" for n in range(1, 400))
    source = Source(f"def code(n):\n    if n == 0: return 0\n{arms}")
    analysis = analyse("bin/code", source, choose_operators(["operator"], hook_with()))
    assert (len(analysis.candidates), analysis.notes) == (400, ())


def test_an_integer_too_long_to_print_is_left_alone():
    huge = "0x" + "f" * 5000
    planned = Planned(f"def f(a):\n    if a > {huge}: a += 1\n    if {huge} > a: a *= 2\n")
    assert planned.plan.notes == ()
    assert len(planned.changes("boundary")) == len(planned.changes("number")) == 2


@pytest.mark.parametrize(
    "line", ["return g(x)", "g(x)", "x = y.z()", "yield x", "assert x", "return f'{x}'", "del x"]
)
def test_default_set_reaches_plain_lines(line):
    assert Planned(f"def f(x):\n    {line}\n").on(line)


def test_default_set_reaches_the_traps():
    files = {p.name: p.read_text() for p in (CASES / "traps" / "traps").glob("*.py")}
    planned = Planned("", others=files)
    wanted = (CASES / "traps" / "mutated.txt").read_text().splitlines()[1:]
    assert [line for line in wanted if not planned.on(line)] == []


def test_reach_is_the_statement_or_the_header():
    planned = Planned(
        """
        @route(
            1)
        def f(a=2):
            if (a >
                    3):
                # why
                return g(
                    4)
        """,
        operators=["number"],
    )
    assert [m.reach for m in planned.mutants] == [(1, 2, 3), (1, 2, 3), (4, 5), (7, 8)]


def test_reach_widens_when_a_mutant_acts_at_compile_time():
    code = "def f(a):\n    if a:\n        x = {}\n    return y\n"
    (unbinds,) = Planned(code.format("(y := 1)"), operators=["assignment"]).mutants
    (no_generator,) = Planned(code.format("yield"), operators=["assignment"]).mutants
    assert (unbinds.reach, no_generator.reach) == ((2, 3, 4), ())


def test_ids_outlive_unrelated_edits_and_the_choice_of_operators():
    code = "def f(a):\n    if a >= 1:\n        return True\n    if a < -9:\n        return True\n"
    before = Planned(code)
    edited = code.replace("(a):", "(a):\n    if a is None:\n        return True")
    after = Planned("def g(a):\n    return True\n" + edited.replace("1:", "1:  # why"))
    ids = {m.id for m in before.mutants}
    assert len(ids) == len(before.mutants)
    assert ids < {m.id for m in after.mutants}
    assert {m.id for m in Planned(code, operators=["operator"]).mutants} < ids


@pytest.mark.parametrize(
    "text, problem",
    [
        ("def f(:\n", "app.py:1"),
        ("x = 1\nreturn x\n", "app.py:2"),
        ("\0", "null"),
        pytest.param("x = " + "9" * 5000, "app.py:1", id="5,000 digits"),
    ],
)
def test_a_file_that_cannot_be_parsed_is_named_and_the_rest_goes_on(text, problem):
    planned = Planned(text, others={"good.py": "x = 1\n"})
    (note,) = planned.plan.notes
    assert note.broken
    assert problem in note.items[0]
    assert planned.changes() == ["x = 2"]


def test_unknown_operator():
    with pytest.raises(pytest.UsageError, match="did you mean boundary"):
        choose_operators(["boundry"], hook_with())
    assert choose_operators(["Drop_Rule order"], hook_with()).names == ("drop-rule", "order")


def offering(table):
    class Plugin:
        @pytest.hookimpl
        def pytest_reqmut_operators(self):
            return table

    return Plugin()


def test_user_operator():
    def floor(node):
        if isinstance(node, cst.Name) and node.value == "ceil":
            yield cst.Name("floor")

    planned = Planned("x = ceil(y)", plugins=[offering({"rounding": floor})])
    assert planned.changes("rounding") == ["x = floor(y)"]


def test_user_operator_on_a_whole_statement():
    def no_else(node):
        if isinstance(node, cst.If) and isinstance(node.orelse, cst.Else):
            yield node.with_changes(orelse=None)

    code = "def f(a):\n\tif a:\n\t\tb()\n\telif c:\n\t\td()\n\telse:\n\t\te()\n"
    planned = Planned(code, operators=["no-else"], plugins=[offering({"no-else": no_else})])
    assert [planned.mutated(m) for m in planned.mutants] == [code[: code.index("\telse")]]


@pytest.mark.parametrize("operator", [lambda node: 1 / 0, lambda node: ["text"]])
def test_user_operator_that_fails_is_named(operator):
    planned = Planned("x = 1", plugins=[offering({"mine": operator})])
    (note,) = planned.plan.notes
    assert note.broken
    assert note.items[0].startswith("mine at app.py:1")
    assert planned.changes() == ["x = 2"]


@pytest.mark.parametrize("table", [["x"], {"boundary": print}, {"two words": print}, {"x": 3}])
def test_bad_operator_table(table):
    with pytest.raises(pytest.UsageError, match="pytest_reqmut_operators"):
        choose_operators([], hook_with(offering(table)))


def test_a_stored_analysis_is_planned_without_the_heavy_libraries():
    analysis = analyse("a.py", Source("x = 1\n"), choose_operators([], hook_with()))
    probe = CASES.parent / "mutate" / "load_analysis.py"
    done = subprocess.run(
        [sys.executable, probe], input=pickle.dumps(analysis), capture_output=True
    )
    assert done.stdout.split() == [b"1"], done.stderr
