"""Each rule and link of inference, what is left where it abstains, and the labelled projects."""

import pytest
from fares import FARE, TESTED
from planning import Planned
from project import CASES, SHIPPING, Project

from pytest_reqmut.core.model import Share


def test_coverage_guards_and_readers_need_no_spec():
    planned = Planned(FARE, TESTED)
    for line in ("NIGHT = 1.5", "if night", "price *= NIGHT"):
        assert planned.owners(line) == {"R1"}
    for line in ("extra = bags", "if extra", "price += extra"):
        assert planned.owners(line) == {"R2"}
    assert planned.owners("km * 7") == planned.owners("round(") == {"-"}
    assert planned.on("NIGHT = 1.5")[0].why == "It is used only by the code of R1."
    assert planned.plan.reasons["app.py"][1] == ("inferred", "It is used only by the code of R1.")
    assert {m.function for m in planned.on("price")} == {"fare"}


def test_code_that_no_test_runs_goes_by_the_text_or_is_untraced():
    planned = Planned(FARE, {**TESTED, "R3": ("A pet rides for $9.",)})
    assert planned.owners("if pet") == planned.owners("price += 9") == {"R3"}
    assert planned.on("if pet")[0].why == 'It shares 9, "pet" with R3.'
    assert {m.line for m in planned.mutants if m.untraced} == {13}
    assert planned.plan.requirements[2].lines == Share(0, 3)


def test_shares_count_own_tests_on_own_code():
    plan = Planned(FARE, TESTED).plan
    assert (plan.requirements[0].lines, plan.requirements[0].branches) == (Share(4, 4), Share(1, 2))
    assert (plan.lines, plan.branches) == (Share(11, 13), Share(5, 6))


def test_a_branch_that_leaves_a_with_block_counts():
    code = """
        from contextlib import nullcontext
        def f(a):
            with nullcontext():
                if (a and
                        a > 1):
                    a = 2
            return a
        """
    assert Planned(code, {"R1": ("", "f(0)", "f(3)")}).plan.branches == Share(2, 2)


@pytest.mark.parametrize(
    "text, value",
    [("3% more", "0.03"), ("10% off", "0.9"), ("$1,200", "1200"), ("for 15 minutes", "900")],
)
def test_figures_match_as_code_writes_them(text, value):
    code = f"def f(a):\n    b = a * {value}\n    c = a * 77\n    return b, c\n"
    planned = Planned(code, {"R1": (text, "f(1)"), "R2": ("77", "f(1)"), "R3": ("",)})
    assert planned.owners("b = a") == {"R1"}


def test_rows_on_one_line_have_their_own_owners():
    planned = Planned(
        "RATES = {'gold': 0.2, 'silver': 0.1}\ndef f(tier):\n    return RATES[tier]\n",
        {"R1": ("Gold gets 20%.", "f('gold')"), "R2": ("Silver gets 10%.", "f('silver')")},
        ["number"],
    )
    assert [m.requirements for m in planned.mutants] == [("R1",), ("R2",)]


STORE = """
    HELD = {}
    def save(item, n):
        HELD[item] = n * 3
    def summary():
        return sum(HELD.values()) + 5
    """


@pytest.mark.parametrize(
    "test",
    [
        "save('a', 1); assert summary() == 8",
        "save('a', 1); total = summary(); shown = str(total); assert shown == '8'",
    ],
)
def test_code_that_only_sets_the_scene_gets_no_owner(test):
    planned = Planned(STORE, {"R1": ("Units that were saved are summed up.", test)})
    assert planned.owners("sum(") == {"R1"}
    assert planned.owners("n * 3") == {"-"}


def test_a_call_whose_effect_is_asserted_is_what_the_test_checks():
    code = "class Cart:\n    def add(self, n):\n        self.units = n * 3\n"
    planned = Planned(code, {"R1": ("", "c = Cart(); c.add(1); assert c.units == 3")})
    assert planned.owners("n * 3") == {"R1"}


def test_code_that_merely_shares_a_word_gets_no_owner():
    code = "def f(a):\n    parcel = a * 3\n    return parcel, 4\n"
    rows = {"R1": ("A parcel is insured.", "f(1)"), "R2": ("Letters fly.", "f(2)")}
    assert Planned(code, rows).owners("a * 3") == {"-"}


def test_words_are_stemmed_in_the_language_of_the_spec():
    code = "def anular_reservas(a):\n    return a * 3\n"
    rows = {
        "R1": ("Una reserva puede ser anulada por el cliente.",),
        "R2": ("El pago es de un día.",),
    }
    assert Planned(code, rows).owners("a * 3") == {"R1"}


def test_rules_that_disagree_leave_the_code_without_an_owner():
    planned = Planned(FARE.replace("if night:", "if night:  # unlike R2"), TESTED)
    assert planned.owners("if night") == {"-"}


def test_a_docstring_that_names_a_requirement_is_evidence_but_no_declaration():
    planned = Planned(FARE.replace("(a):", '(a):\n        """Needed for R2."""'), TESTED)
    assert (planned.owners("a + 1"), planned.kinds("a + 1")) == ({"R2"}, {"inferred"})


def test_a_function_much_larger_than_a_requirements_share_is_not_owned_whole():
    code = "def f(a):\n" + "".join(f"    print(a * {n})\n" for n in range(3, 13))
    tested = {"R1": ("", "f(1)")}
    assert Planned(code, tested).owners("a * 3") == {"R1"}
    assert Planned(code, tested | {f"R{n}": ("",) for n in range(2, 9)}).owners("a * 3") == {"-"}


@pytest.mark.parametrize(
    "names, row",
    [
        (("R1.1", "R1.2", "R2.1"), "R1"),
        (("a:R1", "a:R2", "b:R1"), "a.md"),
        (("R1", "R2", "R3"), ""),
    ],
)
def test_code_that_fits_several_requirements_rolls_up(names, row):
    texts = ("An invoice is exported as CSV.", "An invoice is exported as PDF.", "Users log in.")
    rows = {name: (text,) for name, text in zip(names, texts, strict=True)}
    rows |= {f"{names[2]}{n}": ("Other things.",) for n in range(9)}
    planned = Planned("def export_invoice(invoice):\n    return invoice.export(3)\n", rows)
    found = {(m.requirements, m.owner_kind, m.rollup, m.shortlist) for m in planned.mutants}
    assert found == {((), "none", row, names[:2])}


def test_guesses_are_marked_and_spread_over_the_function_that_the_tests_assert_on():
    code = "def other(a):\n    return a * 9\ndef f(a):\n    b = a * 3\n    return b * 5\n"
    planned = Planned(code, dict.fromkeys(("R1", "R2"), ("", "other(1); assert f(1)")))
    guesses = [m for m in planned.mutants if m.requirements]
    assert sorted(m.requirements for m in guesses) == [("R1",), ("R2",)]
    assert [(m.line, m.owner_kind) for m in guesses] == [(4, "guess"), (5, "guess")]


def test_a_guess_takes_nothing_from_another_row():
    code, first = "def f(a):  # R1\n    return a * 3\n", {"R1": ("", "f(1)")}
    *others, guess = Planned(code, first | {"R2": ("", "f(2)")}).mutants
    assert tuple(others) == Planned(code, first).mutants
    assert (guess.requirements, guess.owner_kind) == (("R2",), "guess")
    assert guess.id not in {m.id for m in others}


def test_coverage_alone_is_not_enough_where_most_requirements_have_no_tests():
    untested = {f"R{n}": ("",) for n in range(3, 6)}
    assert Planned(FARE, TESTED | untested).owners("if night") == {"-"}
    worded = {"R1": ("Night rides cost more.", TESTED["R1"][1])}
    assert Planned(FARE, TESTED | untested | worded).owners("if night") == {"R1"}


def test_a_loop_that_one_requirements_tests_enter_is_its_own():
    code = "def f(a):\n    while a > 9:\n        a -= 3\n    return a * 5\n"
    planned = Planned(code, {"R1": ("", "f(10)"), "R2": ("", "f(1)")})
    assert (planned.owners("a -= 3"), planned.owners("a * 5")) == ({"R1"}, {"-"})


def test_a_helper_with_no_words_of_its_own_rolls_up_with_its_class():
    code = "class InvoiceExporter:\n    def step(self, a):\n        return a * 3\n"
    texts = ("An invoice is exported as CSV.", "An invoice is exported as PDF.", "Users log in.")
    rows = {name: (text,) for name, text in zip(("R1.1", "R1.2", "R2.1"), texts, strict=True)}
    rows |= {f"R3.{n}": ("Other things.",) for n in range(99)}
    assert {m.rollup for m in Planned(code, rows).mutants} == {"R1"}
    assert {m.rollup for m in Planned(code.replace("InvoiceExporter", "A"), rows).mutants} == {""}


def test_pairs_are_judged_from_coverage():
    def pairs(*more):
        tested = {**TESTED, "R2": (*TESTED["R2"], "fare(2, bags=2)", *more)}
        return [(p.first, p.second, p.tests) for p in Planned(FARE, tested).plan.pairs]

    assert pairs() == [("R1", "R2", ())]
    assert pairs("fare(1, night=True, bags=1)") == [("R1", "R2", ("t.py::test[R2-2]",))]


def test_a_requirement_about_a_pair_owns_its_mutants():
    planned = Planned(FARE, {**TESTED, "R3": ("R1 applies before R2.",)}, ["order", "combination"])
    owned = [(m.operator, m.requirements) for m in planned.mutants]
    assert owned == [("order", ("R3",)), ("combination", ("R3",))]


SMALL = ("lending", "tickets", "signup", "orders", "slugs", "payroll", "tally")


def test_labelled_lines(tmp_path):
    """Count the lines that are right, and lines in a wrong row."""
    figures = {}
    for folder in (SHIPPING, *(CASES / name for name in SMALL)):
        found = {}
        run = Project(tmp_path / folder.name).copy(folder).reqmut("--reqmut-plan")
        for mutant in run.report["mutants"]:
            if (
                mutant["operator"] not in ("order", "combination")
                and mutant["owner_kind"] != "guess"
            ):
                line = (folder / mutant["path"]).read_text().splitlines()[mutant["line"] - 1]
                found.setdefault(line.strip(), set()).update(mutant["requirements"] or "-")
        rows = (row.split(" | ", 1) for row in (folder / "owners.txt").read_text().splitlines()[1:])
        extra = [found.get(line, {"-"}) - set(allowed.split()) for allowed, line in rows]
        figures[folder.name] = extra.count(set()), sum(bool(each - {"-"}) for each in extra)
    assert (figures.pop("shipping"), figures.pop("tally")) == ((19, 0), (15, 0))
    right, wrong = map(sum, zip(*figures.values(), strict=True))
    assert right >= 122
    assert wrong <= 5


def test_the_strong_shipping_suite_kills_what_the_weak_one_misses(tmp_path):
    project = Project(tmp_path / "shipping").copy(SHIPPING)
    operators = "--reqmut-operators=boundary,order,combination"
    weak, strong = (project.reqmut(operators, *args).report["mutants"] for args in ([], ["strong"]))
    assert {m["requirements"][0] for m in weak if m["status"] == "survived"} >= {"R1", "R2", "R6"}
    for owner, operator in [("R1", "boundary"), ("R2", "boundary"), ("R6", "order")]:
        own = [m for m in strong if m["operator"] == operator and m["requirements"] == [owner]]
        assert {m["status"] for m in own} == {"killed"}


def test_a_field_is_run_by_the_tests_that_call_its_class():
    code = "class Booking:\n    age = 18\n    size = 40\n"
    others = {"R2": ("Rooms hold 40.", "Booking"), "R3": ("Names are short.", "Booking()")}
    planned = Planned(code, {"R1": ("A guest is at least 18.", "Booking()"), **others})
    assert (planned.owners("18"), planned.owners("40")) == ({"R1"}, {"-"})
