"""What a review refuses, and what it keeps. One answer holds all cases, since it costs a run."""

import json

import pytest
from agent import answer, files, task
from project import Project

from pytest_reqmut.core.clauses import find_quotation, unquoted

PROJECT = {
    "pytest.ini": "[pytest]\npythonpath = .\nreqmut_jobs = 1\nreqmut_operators = boundary\n",
    "specs/001-fees/spec.md": """
        - **FR-001**: The fee is 2 a day, at most 20, and members pay half. Nobody pays on day 0.
        - **FR-002**: Names are shown in capitals.
        - **FR-003**: The changelog is kept up to date.
        - **FR-004**: Fees are whole numbers.
    """,
    "fees.py": """
        def fee(days, member=False):
            amount = min(2 * days, 21)
            if member:
                amount //= 2
            return amount


        def shown(name):  # reqmut: FR-002
            return name.upper()
    """,
    "tests/conftest.py": """
        import pytest

        @pytest.fixture
        def days():
            assert "in a fixture"
            return 3
    """,
    "tests/test_fees.py": """
        from fees import fee, shown

        # FR-001
        def test_fee(days):
            assert fee(days) == 6

        # FR-002
        def test_name():
            assert shown("ann") == "ANN" and fee(1)
    """,
}
CLAUSES = ["The fee is 2 a day", "at most 20", "members pay half"]
DAILY, HALF = "    amount = min(2 * days, 21)", "        amount //= 2"


def mutant(name, clause, old, new, claim, helper=""):
    diff = f"--- a/fees.py\n+++ b/fees.py\n@@\n-{old}\n+{new}\n" if old else ""
    witness = claim and f"from fees import fee\n{helper}\ndef test_it(days):\n    assert {claim}\n"
    item = {"requirement": "FR-001", "name": name, "clause": clause}
    return {**item, "diff": diff, "witness": witness}


def helper(days):
    return f"def paid():\n    return fee({days}, True)\n"


SPOILS = "import fees, pytest\n@pytest.fixture(autouse=True)\ndef spoil():\n    yield\n"
SPOILS += "    fees.fee.__defaults__ = (True,)\n"
READS = "'amount -= 3' not in open(__import__('fees').__file__).read()"
MUTANTS = [
    (mutant("caught", 1, DAILY, "    amount = min(days + 1, 21)", "fee(days) == 6"), "Killed by"),
    (mutant("two-off", 3, HALF, "        amount -= 2", "paid() == 3", helper(3)), "missed"),
    (mutant("third", 3, HALF, "        amount //= 3", "paid() == 6", helper(6)), "missed"),
    (mutant("no-witness", 3, HALF, "        amount //= 2 + (days == 12345)", ""), "It survives"),
    (mutant("cap", 2, "", "", "fee(30) == 20"), "fails on the unchanged code, so"),
    (mutant("idle", 1, DAILY, "    amount = min(2 * days, 9)", "fee(1) == 2"), "mutant too"),
    (mutant("blunt", 1, DAILY, "    amount = 0", "fee(1) == 2"), "blunt"),
    (mutant("typo", 3, HALF, "        amount //= two", "fee(1, True) == 1"), "lacks a name"),
    (mutant("reads", 3, HALF, "        amount -= 3", READS), "text of the source"),
    (mutant("spoils", 3, HALF, "        amount = 0", "fee(2, True) == 2", SPOILS), "these fail"),
    (mutant("import", 3, HALF, "        amount = 1", "1", "import missing"), "no assertion"),
    (mutant("alone", 1, "", "", "fee(1) == 2"), "contradicts nothing"),
    (mutant("twice", 1, HALF, "        amount -= 2", "fee(3, True) == 3"), "same change"),
    (mutant("spy", 3, HALF, "        amount //= len(PYTEST_CURRENT_TEST)", ""), "which test"),
    (mutant("beyond", 4, HALF, "        amount = 4", ""), "no clause 4"),
    (mutant("none", None, HALF, "        amount = 5", ""), "names no `clause`"),
    ({**mutant("x", 1, HALF, "        amount = 6", ""), "requirement": "FR-004"}, "were rejected"),
]
ANSWERED = [
    ({"requirement": "FR-001", "clauses": CLAUSES}, "caught 1 of 4"),
    ({"requirement": "FR-002", "no_code": "It is about style."}, "Code serves FR-002: fees.py:8"),
    ({"requirement": "FR-003", "no_code": "It is a rule of process."}, "no code"),
    ({"requirement": "FR-004", "clauses": ["Fees are integers"]}, "no quotation"),
]


@pytest.fixture(scope="module")
def reviewed(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("review") / "fees").write(PROJECT)
    project.task = task(project, "review", "FR-001", "--code=tests/test_fees.py")
    project.before = files(project)
    clauses, mutants = ([item for item, _ in cases] for cases in (ANSWERED, MUTANTS))
    project.replies = answer(project, clauses=clauses, mutants=mutants)
    return project


def test_the_task_has_fixtures_and_an_example_without_their_assertions(reviewed):
    shown = reviewed.task["files"]
    assert "    return 3" in shown["tests/conftest.py"]
    assert "def test_name():" in shown["tests/test_fees.py"]
    assert not any(words in json.dumps(shown) for words in ("test_fee(", "== 6", "ANN", "in a fix"))


@pytest.mark.parametrize("kind, cases", [("clauses", ANSWERED), ("mutants", MUTANTS)])
def test_each_item_gets_its_reason(reviewed, kind, cases):
    for (item, words), reply in zip(cases, reviewed.replies[kind], strict=True):
        assert words in reply["reason"], (item, reply)


def test_the_reply_opens_with_a_summary(reviewed):
    summary = "caught 1 of 4 mutants. Tell a person of 1 contradiction. Mend 14 rejected items."
    assert f"{summary} Some words of FR-001 are in no clause." in reviewed.replies["summary"]


def test_a_fault_that_is_planted_for_one_value_gets_a_warning(reviewed):
    assert "singles out 12345" in reviewed.replies["mutants"][3]["warning"]


def test_the_words_that_no_clause_covers_are_shown(reviewed):
    assert '"Nobody pays on day 0"' in reviewed.replies["clauses"][0]["warning"]


def test_only_what_holds_is_written_and_every_id_carries_its_spec(reviewed):
    new = {path: data for path, data in files(reviewed).items() if path not in reviewed.before}
    kept = [
        f"001-fees/FR-001-{name}.patch" for name in ("caught", "two-off", "third", "no-witness")
    ]
    kept += ["reviews/001-fees/FR-001.toml", "reviews/001-fees/FR-003.toml"]
    others = {reviewed.replies["mutants"][4]["file"], "tests/test_001_fees_clauses.py"}
    assert new.keys() == {*(f"reqmut-patches/{name}" for name in kept), *others}
    assert new["tests/test_001_fees_clauses.py"].count(b"# 001-fees:FR-001") == 2


def test_a_review_holds_when_another_spec_gains_its_id_and_the_cache_is_gone(reviewed, project):
    project.copy(reviewed.root).write({"specs/002-mail/spec.md": "- **FR-001**: Mail is sent.\n"})

    rows = {row["id"]: row for row in project.reqmut().report["requirements"]}

    fees = rows["001-fees:FR-001"]
    assert [each["status"] for each in fees["clauses"]] == ["caught", "contradicted", "missed"]
    assert fees["first_try"] == {"caught": 1, "total": 4}
    assert (rows["002-mail:FR-001"]["clauses"], rows["002-mail:FR-001"]["first_try"]) == ([], None)


def test_a_review_cannot_ask_for_the_tests(reviewed):
    (problem,) = reviewed.task["code_not_shown"]
    assert "holds tests" in problem


@pytest.mark.parametrize(
    "clause, is_quoted",
    [
        ("at MOST\n$1.50 a `day`", True),
        ("at most $1.5", False),
        ("at most a day", False),
        ("ost $1.50", False),
        ("...", False),
    ],
)
def test_a_quotation_has_the_same_words_in_the_same_order(clause, is_quoted):
    assert bool(find_quotation(clause, "It costs **at most** $1.50 a day.")) == is_quoted


def test_a_text_without_spaces_can_be_quoted_in_part():
    assert unquoted(["满75元免运费"], "订单满75元免运费但自提除外") == ("订单", "但自提除外")


def test_words_that_state_nothing_need_no_clause():
    text = "The system shall lock the account, and never delete it."
    assert unquoted(["lock the account", "delete it"], text) == ("and never",)
