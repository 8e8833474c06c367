"""One project with each kind of value, hook and hazard, and one run of --reqmut-suggest on it."""

import subprocess
import sys

import pytest
from project import Project

FILE = "tests/test_suggested.py"
FILES = {
    "pytest.ini": "[pytest]\npythonpath = .\nfilterwarnings = error\n",
    "SPEC.md": '''
        - [R1] A bill says """so""", with C:\\new and a "quote"
        - [R2] Unlike a bill (R1), stock runs out.
    ''',
    "shop.py": """
        import enum
        import random
        import warnings
        from dataclasses import dataclass
        from datetime import date, timedelta
        from decimal import Decimal
        from typing import NamedTuple

        RATE = 1


        class Size(enum.Enum):
            SMALL = "small"
            LARGE = "large"


        class Span(NamedTuple):
            first: date
            last: date


        @dataclass(frozen=True)
        class Bill:
            amount: Decimal
            size: Size


        class SoldOut(Exception):
            pass


        def bill(amount: Decimal) -> Bill:
            return Bill(amount, Size.LARGE if amount >= 20 else Size.SMALL)


        def loan(start: date, pages: int) -> Span:
            return Span(start, start + timedelta(days=14 if pages > 300 else 7))


        def take(stock: list, count: int):
            if count >= 7:
                raise SoldOut
            if count >= 3:
                stock.append("voucher")


        def third(price: float, count: int) -> float:
            if price * count >= 777:
                return price / 3
            return price


        def old(count):
            warnings.warn("use third", DeprecationWarning, stacklevel=2)
            return count > 17


        def many(count):
            return count > 8


        async def later(count):
            return count > 23


        def divisors(number):
            return [n for n in (1, 2, 3) if number % n == 0 and number >= 12]


        def tiers(count):
            return "bulk" if count > 40 else "single"


        def unlucky(code):
            return code > 4000


        def save(path, count):
            if count > 5:
                with open(path, "a") as file:
                    file.write("saved")
            return count


        def roll(sides):
            return random.randint(1, 2) + (sides > 6)


        def overdue(day):
            return (date.today() - day).days > 30


        def set_rate(rate):
            global RATE
            RATE = 2 if rate > 9 else 3
            return RATE


        def letters(word):
            return list(set(word)) if len(word) >= 6 else []


        def count_up(number):
            while number > 50:
                number += 1
            return number
    """,
    "conftest.py": """
        def pytest_reqmut_operators():
            import libcst

            def strictness(node):
                if isinstance(node, libcst.GreaterThan):
                    yield libcst.GreaterThanEqual()
                elif isinstance(node, libcst.GreaterThanEqual):
                    yield libcst.GreaterThan()

            return {"strictness": strictness}  # one mutant for each threshold is quicker


        def pytest_reqmut_generate_inputs(function, observed):
            if function.__name__ == "unlucky":
                assert observed == [{"code": 1}]
                yield {"code": 4000}


        def pytest_reqmut_validate_input(function, arguments):
            if function.__name__ == "tiers":
                return arguments["count"] != 40


        def pytest_reqmut_judge_output(function, arguments, expected, actual):
            if function.__name__ == "divisors":
                return sorted(expected) == sorted(actual)
    """,
    "patches/R2-eight-is-many.ok.patch": """
        --- a/shop.py
        +++ b/shop.py
        @@ -58,2 +58,2 @@
         def many(count):
        -    return count > 8
        +    return count >= 8
    """,
    "tests/test_shop.py": """
        import asyncio
        from datetime import date
        from decimal import Decimal

        import pytest

        import shop


        # R1
        def test_bill():
            assert shop.bill(Decimal("5.50"))


        # R2
        def test_take():
            shop.take(["a", "b", "c", "d"], 1)


        def test_the_rest(tmp_path):
            shop.loan(date(2024, 5, 1), 100)
            shop.third(1000.0, 7)
            with pytest.warns(DeprecationWarning):
                shop.old(1)
            asyncio.run(shop.later(1))
            shop.divisors(30)
            shop.tiers(1)
            shop.many(1)
            shop.unlucky(1)
            shop.save("never.txt", 1)
            shop.roll(1)
            shop.overdue(date(2024, 5, 1))
            shop.set_rate(1)
            shop.letters("ab")
            shop.count_up(1)
    """,
}


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("suggest") / "shop").write(FILES)
    options = ["--reqmut-operators=strictness", "--reqmut-patches=patches"]
    run = project.reqmut(*options, f"--reqmut-suggest={FILE}", "-oreqmut_suggest_seconds=250")
    run.project, run.text = project, (project.root / FILE).read_text()
    return run


def outcome(run, changed_line):
    """The kind of input that killed the mutant, or the reason why it is left."""
    (mutant,) = [m for m in run.mutants(changed_line) if f"+{changed_line}" in m["diff"]]
    suggestions = run.report["suggestions"]
    return (suggestions["killed"] | suggestions["left"])[mutant["id"]]


@pytest.mark.parametrize(
    "text",
    [
        "Bill(amount=Decimal(20), size=Size.LARGE)",
        "Span(",
        "last=date(2024, 5, 8)",
        "with pytest.raises(SoldOut):",
        '"voucher"]',
        "pytest.approx(",
        "with pytest.warns(DeprecationWarning):",
        "assert asyncio.run(later(23)) is False",
    ],
)
def test_values_are_written_plainly(shop, text):
    assert text in shop.text


def test_a_computed_threshold_is_found(shop):
    assert outcome(shop, "    if price * count > 777:") == "aimed"


def test_the_generator_offers_inputs(shop):
    assert outcome(shop, "    return code >= 4000") == "regular"


def test_the_validator_keeps_inputs_out(shop):
    assert outcome(shop, '    return "bulk" if count >= 40 else "single"') == "no difference found"
    assert "tiers(40)" not in shop.text


def test_a_judged_output_is_left_to_the_judge(shop):
    assert "pytestconfig.hook.pytest_reqmut_judge_output(" in shop.text
    assert "assert divisors(" not in shop.text


def test_correct_variants_keep_inputs_out(shop):
    assert "variant disagrees" in outcome(shop, "    return count >= 8")
    assert "many(" not in shop.text


@pytest.mark.parametrize(
    ("changed_line", "reason"),
    [
        ("    return random.randint(1, 2) + (sides >= 6)", "random numbers"),
        ("    return (date.today() - day).days >= 30", "reads the clock"),
        ("    RATE = 2 if rate >= 9 else 3", "module state"),
        ("    if count >= 5:", "I/O"),
        ("    while number >= 50:", "hangs"),
        ("    return list(set(word)) if len(word) > 6 else []", "not always pass"),
    ],
)
def test_what_would_be_flaky_or_leak_is_left_with_its_reason(shop, changed_line, reason):
    assert reason in outcome(shop, changed_line)


def test_the_file_passes_in_any_order_of_sets_and_passes_ruff(shop):
    shop.project.env["PYTHONHASHSEED"] = "77"
    assert shop.project.pytest(FILE).status == 0
    ruff = [sys.executable, "-m", "ruff", "check", "--isolated", "--extend-select=I,B,UP,SIM"]
    done = subprocess.run([*ruff, shop.project.root / FILE], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
