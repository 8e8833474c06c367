"""Each kind of evidence for an owner, then the labelled projects from end to end."""

import pytest
from planning import Planned
from project import CASES, SHIPPING, Project

from pytest_reqmut.core.model import Share

FARE = """
    NIGHT = 1.5
    def fare(km, night=False, bags=0, pet=False):
        extra = bags * 2
        price = km * 7
        if night:
            price *= NIGHT
        if extra:
            price += extra
        if pet:
            price += 9
        return round(price, 2)
    def unused(a):
        return a + 1
    """
TESTED = {"R1": ("", "fare(1, night=True)"), "R2": ("", "fare(1, bags=1)")}


def test_coverage_guards_and_readers_need_no_spec():
    planned = Planned(FARE, TESTED)
    for line in ("NIGHT = 1.5", "if night", "price *= NIGHT"):
        assert planned.owners(line) == {"R1"}
    for line in ("extra = bags", "if extra", "price += extra"):
        assert planned.owners(line) == {"R2"}
    assert planned.owners("km * 7") == planned.owners("round(") == {"-"}
    assert planned.on("NIGHT = 1.5")[0].why == "Only the code of R1 reads it."


def test_code_that_no_test_runs_goes_by_the_text_or_is_untraced():
    planned = Planned(FARE, {**TESTED, "R3": ("A pet rides for $9.",)})
    assert planned.owners("if pet") == planned.owners("price += 9") == {"R3"}
    assert planned.on("price += 9")[0].why == 'It shares 9, "pet" with R3.'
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


# REQ-27
@pytest.mark.parametrize(
    "tag", ["# R2", "# [R2] the rate", "# Implements: r-02", "# the rate (R2)", "# R2: unlike R1"]
)
def test_a_source_tag_overrides_inference(tag):
    planned = Planned(FARE.replace("if night:", f"if night:  {tag}"), TESTED)
    for line in ("NIGHT = 1.5", "if night", "price *= NIGHT"):
        assert planned.owners(line) == {"R2"}


# REQ-27
def test_a_tag_above_a_function_covers_it_and_an_inner_tag_wins():
    code = FARE.replace("    def fare", "    # R1\n    def fare").replace("+= 9", "+= 9  # R2")
    planned = Planned(code, TESTED)
    assert planned.owners("if extra") == planned.owners("round(") == {"R1"}
    assert planned.owners("+= 9") == {"R2"}


# REQ-27
def test_source_tags_with_several_specs_and_unknown_ones():
    tested = {"001-night:FR-001": TESTED["R1"], "002-bags:FR-001": TESTED["R2"]}
    code = FARE.replace("km * 7", "km * 7  # 002-bags:FR-001").replace("+= 9", "+= 9  # FR-001")
    planned = Planned(code.replace("a + 1", "a + 1  # FR-009"), tested)
    assert planned.owners("km * 7") == {"002-bags:FR-001"}
    ((ambiguous, unknown),) = [note.items for note in planned.plan.notes]
    assert ambiguous == "app.py:10: FR-001 could be 001-night:FR-001 or 002-bags:FR-001"
    assert unknown == "app.py:13: there is no FR-009"


def test_a_requirement_that_nothing_sets_apart_gets_one_weak_link():
    planned = Planned("def f(a):\n    return a * 3\n", dict.fromkeys(("R1", "R2"), ("", "f(1)")))
    assert sorted(m.requirements for m in planned.mutants if m.weak_link) == [("R1",), ("R2",)]


def test_weak_links_spread_over_equally_good_statements():
    code = "def f(a):\n    b = a * 3\n    c = a * 5\n    return b, c\n"
    planned = Planned(code, dict.fromkeys(("R1", "R2"), ("", "f(1)")))
    assert sorted(m.line for m in planned.mutants if m.weak_link) == [2, 3]


@pytest.mark.parametrize(
    "text", ["Integration tests shall cover real fares.", "The documentation MUST show a fare."]
)
def test_a_requirement_about_tests_or_docs_gets_only_a_weak_link(text):
    planned = Planned(FARE, {**TESTED, "R3": (text, "fare(1, pet=True)")})
    assert [m.weak_link for m in planned.mutants if "R3" in m.requirements] == [True]


def test_the_last_reader_of_a_long_list_does_not_own_every_addition():
    additions = "".join(f"    out.append(a * {n})\n" for n in range(2, 8))
    code = f"def f(a, b=0):\n    out = []\n{additions}    if b:\n        print(out)\n"
    planned = Planned(code, {"R1": ("", "f(1, 1)"), "R2": ("", "f(1)"), "R3": ("", "f(2)")})
    assert not any("R1" in m.requirements for m in planned.on("out.append"))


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


@pytest.fixture(scope="module")
def reports(tmp_path_factory):
    found = {}

    def report(folder, *args):
        if (folder, args) not in found:
            project = Project(tmp_path_factory.mktemp("owners") / "project").copy(folder)
            found[folder, args] = project.reqmut("--reqmut-jobs=1", *args).report
        return found[folder, args]

    return report


LABELLED = ("lending", "tickets", "signup", "orders", "slugs", "payroll")
KNOWN_MISSES = {
    "self.state = target",
    'return re.findall(r"[A-Za-z0-9]+", text)',
    "return span - 0.5 if span > 6 else span",
    "yield Shift(day, duration(float(start), float(end)))",
    "worked = sum(s.hours for s in shifts)",
}


@pytest.mark.parametrize(
    "folder",
    [
        SHIPPING,
        *(CASES / name for name in LABELLED),
        pytest.param(CASES / "tally", marks=pytest.mark.slow),
    ],
    ids=lambda path: path.name,
)
def test_labelled_lines(folder, reports):
    found = {}
    for mutant in reports(folder)["mutants"]:
        if mutant["operator"] not in ("order", "combination"):
            line = (folder / mutant["path"]).read_text().splitlines()[mutant["line"] - 1]
            found.setdefault(line.strip(), set()).update(mutant["requirements"] or "-")
    labels = [row.split(" | ", 1) for row in (folder / "owners.txt").read_text().splitlines()[1:]]
    missed = {line for allowed, line in labels if not found[line] <= set(allowed.split())}
    assert missed <= KNOWN_MISSES


def test_the_strong_shipping_suite_kills_what_the_weak_one_misses(reports):
    weak, strong = reports(SHIPPING)["mutants"], reports(SHIPPING, "strong")["mutants"]
    survived = {m["operator"] for m in weak if m["status"] == "survived"}
    assert survived >= {"boundary", "order", "combination"}
    for owner, operator in [("R1", "boundary"), ("R2", "boundary"), ("R6", "order")]:
        own = [m for m in strong if m["operator"] == operator and m["requirements"] == [owner]]
        assert {m["status"] for m in own} == {"killed"}
