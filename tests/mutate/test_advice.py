"""Hints say what was measured, in real pytest runs."""

import pytest
from project import Project, changed_lines

CLUB = """
    import os

    FREE_FROM = 50


    def penalty(days):
        if days <= 0:
            return 0
        return days * 2


    def fee(total):
        return 0 if total >= FREE_FROM else 5


    class Parcel:
        def __init__(self, kg):
            self.kg = kg

        async def is_heavy(self):
            return 30 < self.kg


    def total(prices):
        return sum(price for price in prices)


    def label(name, loud):
        if loud:
            name = name.upper()
        return name


    def has_key():
        return os.environ["CLUB_KEY"] != "none"


    def audit(log, entry):
        if entry:
            log.append(entry * 2)
            log.sort()


    def refund(amount):
        if amount > 100:
            return 100
        return amount + 1


    def number(text):
        try:
            return int(text)
        except KeyError:
            return 1
        except ValueError:
            return 0
        except Exception:
            return 0


    def may_enter(member, paid):
        if member and paid:
            return "in"


    def charge(card):
        return card.limit - 1


    def check_out(card):
        return charge(card)
"""
TESTS = """
    import asyncio
    from unittest.mock import patch

    import club


    # R1
    def test_penalty():
        assert [club.penalty(days) for days in (-1, 0, 1)] == [0, 0, 2]


    # R2
    def test_fee():
        assert [club.fee(total) for total in (10, 45, 60, 90)] == [5, 5, 0, 0]


    # R2
    def test_parcel():
        assert asyncio.run(club.Parcel(40).is_heavy())


    # R2
    def test_others():
        assert club.total([3]) == 3
        assert club.label("al", False) == "al"
        assert club.has_key()
        club.audit([], 4)
        assert club.number("x") == 0
        assert club.may_enter(1, 1) == "in" != club.may_enter(0, 0)


    # R3
    @patch("club.charge", return_value=7)
    def test_check_out(charge):
        assert club.check_out(None) == 7
"""


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("advice") / "project")
    project.env["CLUB_KEY"] = "key-that-is-secret"
    owners = '"club.py" = ["R2"]\n"club.py::penalty" = ["R1"]\n"club.py::charge" = ["R3"]\n'
    files = {"reqmut-map.toml": f"version = 1\n[owners]\n{owners}"}
    return project.write({"club.py": CLUB, "test_club.py": TESTS, **files}).reqmut("-v")


def only(run, *texts):
    (mutant,) = [m for m in run.mutants() if all(text in changed_lines(m) for text in texts)]
    return mutant


@pytest.mark.parametrize(
    "change, says",
    [
        (
            ["days < 0"],
            "In test_penalty, the change makes the condition `days <= 0` False instead of True",
        ),
        (["total > FREE_FROM"], "nearest to the threshold: `total` = 45, 60 and `FREE_FROM` = 50"),
        (["FREE_FROM = 49"], "(club.py:13) came out the same with the change in the one test"),
        (["30 <= self.kg"], "nearest to the threshold: `self.kg` = 40. Try a case in which"),
        (
            ["[*prices][:1]"],
            "`prices` never had a second item in the one test that reaches the line.",
        ),
        (["if loud", "if False"], "`loud` was never true in the one test that reaches the line."),
        (["entry * 3"], "In test_others, the change makes `entry * 2` 12 instead of 8, yet"),
        (["log.sort", "pass"], "No test failed. Try asserting on what `log.sort()` does."),
        (["except KeyError"], "No test runs this handler. Try a case that raises `KeyError`"),
        (["except ValueError"], "In test_others, this handler runs, yet the test passes"),
        (["amount - 1"], "No test runs `refund`."),
        (["name.lower()"], "No test runs this code."),
    ],
)
def test_a_hint_tells_what_was_seen(run, change, says):
    assert says in only(run, *change)["hint"]


def test_survivors_with_one_cure_are_shown_once(run):
    def shown(text):
        survivors = [m for m in run.mutants(text) if m["status"] in ("survived", "uncovered")]
        assert len(survivors) > 1
        return {m["same_cure_as"] or m["id"] for m in survivors}

    assert len(shown("self.kg")) == len(shown("prices")) == len(shown("amount")) == 1
    assert len(shown("entry * 2")) == 1
    assert run.out.count("No test runs this code in `refund`") == 1
    assert shown("self.kg") != shown("prices")


def test_a_guard_stands_for_its_branch_and_an_operand_for_the_other_keyword(run):
    assert only(run, "name.lower()")["same_cure_as"] == only(run, "if loud", "if False")["id"]
    sides = [only(run, f"+    if {side}:") for side in ("member", "paid")]
    assert [m["same_cure_as"] for m in sides] == ["", ""]
    assert only(run, "member or paid")["same_cure_as"] in [m["id"] for m in sides]


def test_a_shortcut_that_no_test_needs_gives_way_to_other_survivors(project):
    code = """
        def total(prices):
            if not prices:
                return 0
            print(prices)
            print(len(prices))
            print(sorted(prices))
            return sum(prices)
    """
    test = "from shop import total\n# R1\ndef test():\n    assert (total([]), total([2])) == (0, 2)"
    run = project.write({"shop.py": code, "test_shop.py": test}).reqmut()
    assert only(run, "if False")["status"] == "survived"
    assert (run.out.count("- print("), "- if not prices" in run.out) == (3, False)


def test_a_value_from_the_environment_is_not_shown(run):
    assert "<str>" in only(run, "XXnoneXX")["hint"]
    assert "is-secret" not in run.out + str(run.report)


def test_code_that_is_only_mocked_is_named(run):
    assert "R3: club.py::charge (test_check_out mocks `charge`)" in run.out
    assert "R2: club.py" not in run.out


def test_mocks_in_other_styles(project):
    fixture = """
        import pytest
        from unittest.mock import patch

        @pytest.fixture
        def no_bank():
            import pay
            with patch.object(pay, "f2"):
                yield
    """
    tests = """
        from unittest.mock import Mock, patch
        import pay

        # R1
        def test_set(monkeypatch):
            monkeypatch.setattr(pay, "f1", print)

        # R2
        def test_fixture(no_bank):
            pass

        class TestIt:
            def setup_method(self):
                pay.f3 = Mock()

            # R3
            def test_set_up(self):
                pass

        # R4
        def test_spy():
            with patch("pay.f4", wraps=pay.f4):
                pay.f4()
    """
    code = "".join(f"def f{n}():\n    return g  # reqmut: R{n}\n" for n in (1, 2, 3, 4)) + "g = 1"
    out = project.write({"pay.py": code, "conftest.py": fixture, "test_pay.py": tests}).reqmut().out
    assert [f"R{n}: pay.py::f{n}" in out for n in (1, 2, 3, 4)] == [True, True, True, False]


def test_many_cases_of_one_test_do_not_crowd_another_out(project):
    test = """
        import pytest
        from shop import names

        @pytest.mark.parametrize("case", range(310))
        def test_one(case):
            assert names(["a"]) == ["a"]

        def test_three():
            assert names("abc")
    """
    project.write({"shop.py": "def names(xs):\n    return [x for x in xs]\n", "test_shop.py": test})
    run = project.reqmut("--reqmut-operators=first-only")
    assert only(run, "[-1:]")["hint"].startswith("In test_three, the change makes the number of")


def test_code_that_only_a_failing_test_runs_is_not_said_to_have_no_test(project):
    code = "def free(n):\n    return n > 50\ndef one():\n    return 1\n"
    test = "import fee\ndef test_a():\n    assert fee.free(1)\ndef test_b():\n    assert fee.one()"
    run = project.write({"fee.py": code, "test_fee.py": test}).reqmut()
    assert only(run, "n >= 50")["hint"] == "No passing test was seen to run this code."


def test_a_test_that_probes_disturb_is_left_out_and_changes_no_verdict(project):
    test = """
        import fee

        # R1
        def test_fee():
            assert fee.free(70)
            assert not [name for name in vars(fee) if "probes" in name]
    """
    run = project.write(
        {"fee.py": "def free(n):\n    return n > 50\n", "test_fee.py": test}
    ).reqmut()
    assert run.statuses("n >= 50") == {"survived"}
    assert only(run, "n >= 50")["hint"].startswith("No test failed. Try")
    assert "did not pass with probes" in run.out


def test_a_reader_of_a_namesake_or_of_a_passed_value_gives_no_hint(project):
    code = """
        from dataclasses import dataclass

        class Van:
            LIMIT = 10

            def fits(self, kg):
                return kg <= self.LIMIT

        class Bike:
            LIMIT = 10

        @dataclass
        class Box:
            size: int = 20

            def holds(self, count):
                return count <= self.size
    """
    test = """
        from fleet import Box, Van

        def test_it():
            assert Van().fits(10) and Box(20).holds(20)
    """
    run = project.write({"fleet.py": code, "test_fleet.py": test}).reqmut()
    assert only(run, "int = 19")["hint"].startswith("No test failed")
    assert "came out the same" in only(run, "int = 21")["hint"]
    hints = [m["hint"] for m in run.mutants("LIMIT = 10") if m["line"] > 8]
    assert hints
    assert not [hint for hint in hints if "kg" in hint]
