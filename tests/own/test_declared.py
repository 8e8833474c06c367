"""Source tags and the map's entries, and which of them wins."""

import random

import pytest
from fares import FARE, TESTED
from planning import Planned

from pytest_reqmut.own.address import Address
from pytest_reqmut.own.mapfile import MapEntry, entry_line


def mapped(*lines, code=FARE, tested=TESTED):
    return Planned(code, tested, map="\n".join(("[owners]", *lines)))


# REQ-27
@pytest.mark.parametrize(
    "tag",
    [
        *("# R2", "# [R2] the rate", "# Implements: r-02", "# the rate (R2)", "# R2: unlike R1"),
        *("# @relation(R2, scope=line)", "# reqmut: R2"),
    ],
)
def test_a_source_tag_overrides_inference(tag):
    planned = Planned(FARE.replace("if night:", f"if night:  {tag}"), TESTED)
    for line in ("if night", "price *= NIGHT"):
        assert (planned.owners(line), planned.kinds(line)) == ({"R2"}, {"declared"})
    assert (planned.owners("NIGHT = 1.5"), planned.kinds("NIGHT = 1.5")) == ({"R2"}, {"inferred"})


# REQ-27
def test_a_tag_above_a_function_covers_it_and_an_inner_tag_wins():
    code = FARE.replace("    def fare", "    # R1\n    def fare").replace("+= 9", "+= 9  # R2")
    planned = Planned(code, TESTED)
    assert planned.owners("if extra") == planned.owners("round(") == {"R1"}
    assert planned.owners("+= 9") == {"R2"}


# REQ-27
def test_source_tags_with_several_specs_and_unknown_ones():
    tested = {"001-night:FR-001": TESTED["R1"], "002-bags:FR-001": TESTED["R2"]}
    code = FARE.replace("+= 9", "+= 9  # FR-001").replace("a + 1", "a + 1  # FR-009")
    ((ambiguous, unknown),) = [note.items for note in Planned(code, tested).plan.notes]
    assert ambiguous == "app.py:10: FR-001 could be 001-night:FR-001 or 002-bags:FR-001"
    assert unknown == "app.py:13: there is no FR-009"
    planned = Planned(code.replace("km * 7", "km * 7  # 002-bags:FR-001"), tested)
    assert planned.owners("km * 7") == planned.owners("+= 9") == {"002-bags:FR-001"}
    assert (planned.kinds("km * 7"), planned.kinds("+= 9")) == ({"declared"}, {"inferred"})


def test_a_tag_is_found_on_its_own_line_and_a_formula_is_no_tag():
    code = "# R1\n@staticmethod\ndef f(a):\n    return a + 3\nX = 4  # R2 := R1 * R3\n"
    planned = Planned(code, {"R1": ("",), "R2": ("",)})
    assert {m.why for m in planned.on("a + 3")} == {"A comment at app.py:1 tags this code."}
    assert "declared" not in planned.kinds("X = 4")


def test_shared_code_has_no_owner_and_takes_no_guess():
    code = FARE.replace("pet=False):", "pet=False):  # reqmut: shared")
    found = {(m.requirements, m.owner_kind) for m in Planned(code, TESTED).on("price")}
    assert found == {((), "declared")}


def test_strictdoc_marks_files_functions_and_ranges():
    code = '''
        """@relation(R1, scope=file)"""
        def f(a):
            """Adds. @relation(R2, scope=function)"""
            b = a + 3
            # @relation(R3, R4, scope=range_start)
            b += 4
            b += 5
            # @relation(R3, R4, scope=range_end)
            return b + 6
        # @relation(R4, scope=range_start)
        LIMIT = 7
        '''
    planned = Planned(code, {f"R{n}": ("",) for n in range(1, 5)})
    found = [planned.owners(f" {n}") for n in range(3, 8)]
    assert found == [{"R2"}, {"R3", "R4"}, {"R3", "R4"}, {"R2"}, {"R1"}]
    assert planned.plan.notes[0].items == ("app.py:10: the range of R4 has no end",)


def test_openfasttrace_tags():
    code = FARE.replace("    def unused", "    # [impl->dsn~spare-part~1]\n    def unused")
    assert Planned(code, {"dsn~spare-part~1": ("",)}).owners("a + 1") == {"dsn~spare-part~1"}


def test_a_tag_in_a_modules_docstring_covers_the_file():
    planned = Planned('"""[impl->dsn~fare~1]"""\nRATE = 3\n', {"dsn~fare~1": ("",)})
    assert (planned.owners("RATE"), planned.kinds("RATE")) == ({"dsn~fare~1"}, {"declared"})


@pytest.mark.parametrize("seed", range(10))
def test_adding_tests_never_moves_a_declared_owner(seed):
    chance, code = random.Random(seed), FARE
    for line in chance.sample(["if night:", "if extra:", "if pet:", "km * 7", "bags * 2"], 2):
        code = code.replace(line, f"{line}  # {chance.choice(['R1', 'R2', 'reqmut: shared'])}")
    tested = {"R1": ("",), "R2": ("",), "R3": ("R1 applies before R2.",)}
    declared = []
    for _ in range(6):
        mutants = mapped('"app.py::NIGHT" = ["R3"]', code=code, tested=tested).mutants
        declared.append({m.id: m.requirements for m in mutants if m.owner_kind == "declared"})
        name = chance.choice(list(tested))
        tested[name] += (f"fare(1, {chance.choice(['night', 'bags', 'pet'])}=1)",)
    assert declared[0]
    assert all(each == declared[0] for each in declared)


def test_the_narrowest_entry_wins_in_any_order():
    lines = [
        '"*.py" = ["R2"]',
        '"./app.py" = []',
        '"app.py::fare" = "r-01"',
        '"app.py::fare::if  pet" = ["R2", "R1"]',
        '"app.py::NIGHT" = ["R2"]',
    ]
    for planned in (mapped(*lines), mapped(*lines[::-1])):
        found = [planned.owners(line) for line in ("a + 1", "if extra", "+= 9", "NIGHT = ")]
        assert found == [{"-"}, {"R1"}, {"R1", "R2"}, {"R2"}]
        assert {m.owner_kind for m in planned.mutants} == {"declared"}


def test_an_entry_for_a_condition_does_not_reach_into_else():
    code = "def f(a):\n    if a == 'x':\n        return 3\n    elif a:\n        return 4\n"
    planned = mapped("""'app.py::f::if a=="x"' = ['R1']""", code=code, tested={"R1": ("",)})
    assert (planned.kinds("return 3"), "declared" in planned.kinds("return 4")) == (
        {"declared"},
        False,
    )


def test_a_tag_wins_over_an_entry_for_the_same_code():
    code = FARE.replace("pet=False):", "pet=False):  # R2")
    planned = mapped('"app.py::fare" = ["R1"]', '"app.py::fare::if pet" = ["R1"]', code=code)
    assert (planned.owners("if night"), planned.owners("if pet")) == ({"R2"}, {"R1"})


def test_a_draft_is_inferred_until_it_is_confirmed_or_changed():
    draft = entry_line(MapEntry(Address.parse("app.py::unused"), ("R1",), draft=True))
    assert (mapped(draft).owners("a + 1"), mapped(draft).kinds("a + 1")) == ({"R1"}, {"inferred"})
    assert mapped(draft.partition("#")[0]).kinds("a + 1") == {"declared"}
    assert mapped(draft.replace("R1", "R2")).kinds("a + 1") == {"declared"}
    assert mapped(draft, '"app.py" = ["R2"]').owners("a + 1") == {"R2"}


def test_an_unknown_id_is_named_with_its_line_and_breaks_the_gates():
    planned = mapped("", '"app.py::fare" = ["R11"]')
    (note,) = planned.plan.notes
    assert note.broken
    assert note.items == ("reqmut-map.toml:3: there is no R11; is it R1?",)
    assert planned.kinds("if night") == {"none"}
