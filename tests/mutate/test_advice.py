"""Hints say what was measured, in real pytest runs."""

import re

import pytest
from project import Project, changed_lines

from pytest_reqmut.report.stored import read_result

CLUB = """
    FREE_FROM = 50


    def penalty(days):
        if days <= 0:
            return 0
        return days + 1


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


    def size():
        return "small"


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


    def direction():
        return -7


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
        assert [club.penalty(days) for days in (-1, 0, 1)][::2] == [0, 2]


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
        assert club.size()
        assert club.direction()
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
    owners = '"club.py" = ["R2"]\n"club.py::penalty" = ["R1"]\n"club.py::charge" = ["R3"]\n'
    files = {"reqmut-map.toml": f"version = 1\n[owners]\n{owners}"}
    run = project.write({"club.py": CLUB, "test_club.py": TESTS, **files}).reqmut("-v")
    run.result = read_result(project.root.with_suffix(".json"))
    return run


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
        (["FREE_FROM = 49"], "(club.py:11) came out the same with the change in the one test"),
        (["30 <= self.kg"], "nearest to the threshold: `self.kg` = 40. Try a case in which"),
        (
            ["[*prices][:1]"],
            "`prices` never had a second item in the one test that reaches the line.",
        ),
        (["if loud", "if False"], "`loud` was never true in the one test that reaches the line."),
        (["entry * 3"], "In test_others, the change makes `entry * 2` different, yet"),
        (["return -8"], "In test_others, the change makes this value different, yet"),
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


def test_a_constant_and_its_comparison_have_one_cure(run):
    edge, constant = only(run, "total > FREE_FROM"), only(run, "FREE_FROM = 49")
    assert (edge["same_cure_as"], constant["same_cure_as"]) == ("", edge["id"])


def test_a_handler_stands_for_its_body(run):
    assert only(run, "-        return 1", "2")["same_cure_as"] == only(run, "except KeyError")["id"]


def test_a_missed_case_ranks_above_a_weak_assertion_and_that_above_a_text(run):
    ranks = {m.id: m.specificity for m in run.result.mutants}
    changes = ("total > FREE_FROM", "entry * 3", "XXsmallXX")
    edge, weak, text = (ranks[only(run, change)["id"]] for change in changes)
    assert edge > weak > 0 > text


def test_no_secret_is_shown_in_any_shape(project):
    code = """
        import enum, os
        import local

        def check(given, mode):
            token = open(".env").read().split("=")[1]
            Key = enum.Enum("Key", [token])
            return [
                os.environ["CLUB_KEY"] != "none",
                token[4:12] != "none",
                token.encode() != b"none",
                {token: 1} != {"none": 1},
                list(token.encode()) != [0],
                next(iter(Key)) != "none",
                local.TOKEN != "none",
                local.PIN > 5,
                local.PIN + 1,
                given != "none",
                mode != "none",
            ]
    """
    test = """
        import os, pytest, subprocess, sys, vault

        @pytest.mark.parametrize("given", ["guest"])
        def test_it(given):
            assert vault.check(given, "fast")
            subprocess.run([sys.executable, "-c", "import vault; vault.check(1, 1)"], check=True)
    """
    project.env["CLUB_KEY"] = "env_MADEUP"
    secrets = {".env": "A=dot_MADEUP_1", "local.py": "TOKEN, PIN = 'py_MADEUP', 7390142\n"}
    project.write({"vault.py": code, "test_it.py": test, ".gitignore": "local.py\n.env", **secrets})
    run = project.reqmut("-v", "--reqmut-operators=text,boundary,number", "--reqmut-log=../log")
    stored = [*(project.root / ".pytest_cache").rglob("*"), project.root.parent / "log"]
    kept = b"".join(path.read_bytes() for path in stored if path.is_file()).decode("latin-1")
    assert not re.findall("MADEUP|739014", run.out + str(run.report) + kept)
    assert "`mode` = 'fast'" in only(run, 'mode != "XX')["hint"]
    assert "`local.PIN` was only above `5`" in only(run, "PIN >= 5")["hint"]


def test_code_that_coverage_cannot_see_is_not_said_to_have_no_test(project):
    code = "def count(n, out, done):\n    out.append(n >= 100)\n    done.release()\n"
    test = """
        import _thread, scan

        def test_it():
            out, done = [], _thread.allocate_lock()
            done.acquire()
            _thread.start_new_thread(scan.count, (200, out, done))
            done.acquire(timeout=1)
            assert out == [True]
    """
    run = project.write({"scan.py": code, "test_scan.py": test}).reqmut()
    assert "killed" in run.statuses()
    assert "No test runs" not in only(run, "n > 100")["hint"]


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

        # R5
        def test_namesakes_in_libraries(monkeypatch):
            monkeypatch.setattr(pay.json, "f5", print, raising=False)
            Mock().f5.return_value = 1
            with patch("pay.json.JSONDecoder.__init__"):
                pass

        # R6
        def test_where_it_is_imported():
            with patch("shop.f6"):
                pass
    """
    code = "".join(f"def f{n}():\n    return g  # reqmut: R{n}\n" for n in range(1, 7))
    code += "import json\nclass Card:\n    def __init__(self):\n        g()  # reqmut: R5\ng = 1"
    files = {"pay.py": code, "shop.py": "from pay import f6", "conftest.py": fixture}
    out = project.write({**files, "test_pay.py": tests}).reqmut("-v").out
    assert re.findall(r"R\d: pay.py::(\S+)", out) == ["f1", "f2", "f3", "f6"]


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
    ).reqmut("-v")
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


def test_a_test_file_that_stands_in_for_a_requirement_is_told_of_its_mocks(project):
    tests = """
        import pay

        def test_set(monkeypatch):
            monkeypatch.setattr(pay, "charge", print)
    """
    files = {"pay.py": "def charge():\n    return 1\n", "test_pay.py": tests}
    assert "test_pay.py: pay.py::charge" in project.write(files).reqmut("-v").out
