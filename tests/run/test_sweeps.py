"""Several mutants share a process only where that changes no verdict."""

from reference import disagreements

OPERATORS = "--reqmut-operators=number,augmented"
COUNT_PROCESSES = """
    import os
    from pathlib import Path

    if "REQMUT_WORKER" in os.environ:
        log = os.open(Path(__file__).parent.parent / "forks", os.O_WRONLY | os.O_APPEND)
        os.register_at_fork(after_in_child=lambda: os.write(log, b"."))
"""


def test_mutants_of_plain_functions_share_a_process(project):
    project.write(
        {
            "../forks": "",
            "conftest.py": COUNT_PROCESSES,
            "app.py": f"def squares():\n    return {[n * n for n in range(60)]}\n",
            "test_app.py": """
                import app

                def test_squares(): assert app.squares() == [n * n for n in range(60)]
            """,
        }
    )
    run = project.reqmut(OPERATORS, "--reqmut-jobs=1")
    assert [mutant["status"] for mutant in run.mutants()] == ["killed"] * 60
    assert 0 < len((project.root.parent / "forks").read_text()) < 20


# REQ-04
def test_state_that_a_second_run_of_a_test_would_meet(project):
    """`+=` as `=` shows only from the second call on, and each suite makes just one."""
    project.write(
        {
            "app.py": """
                import itertools

                DEEP = {"stats": [{"calls": 0}]}
                TICKETS = itertools.count()


                def deep():
                    DEEP["stats"][0]["calls"] += 1
                    return 11


                def by_default(box=[0]):
                    box[0] += 1
                    return box[0] + 12 - 12


                def hidden():
                    total = next(TICKETS)
                    total += 1
                    return total + 13 - 13


                def spare():
                    return 14 + 15
            """,
            "test_app.py": """
                import app

                def test_deep():
                    before = app.DEEP["stats"][0]["calls"]
                    app.deep()
                    assert app.DEEP["stats"][0]["calls"] == before + 1

                def test_default():
                    before = app.by_default.__defaults__[0][0]
                    assert app.by_default() == before + 1

                def test_hidden():
                    before = int(repr(app.TICKETS)[6:-1])
                    assert app.hidden() == before + 1

                def test_spare(): assert app.spare() == 29
            """,
        }
    )
    run = project.reqmut(OPERATORS, "--reqmut-jobs=1")
    assigned = [mutant for mutant in run.mutants() if mutant["operator"] == "augmented"]
    assert [mutant["status"] for mutant in assigned] == ["survived"] * 3
    assert disagreements(project, assigned[:1]) == []


# REQ-04
def test_what_one_mutant_leaves_behind_does_not_reach_the_next(project):
    """The unchanged code fills nothing. The first mutant does, and so hides the others."""
    project.write(
        {
            "app.py": """
                MEMO = {}


                def price(n):
                    if n in MEMO:
                        return MEMO[n]
                    remember = 0
                    value = n + 20 + 30 + 40 + 50
                    if remember:
                        MEMO[n] = value
                    return value
            """,
            "test_app.py": """
                import app

                def test_price(): assert app.price(1) == 141
            """,
        }
    )
    run = project.reqmut("--reqmut-operators=number", "--reqmut-jobs=1")
    assert run.statuses("remember") == {"survived"}
    assert [mutant["status"] for mutant in run.mutants("value = n")] == ["killed"] * 4


# REQ-04
def test_a_test_that_passes_only_once_in_a_process(project):
    project.write(
        {
            "app.py": "def total():\n    return max(100, 1, 2, 3, 4, 5, 6, 7, 8)\n",
            "test_app.py": """
                import os

                import app

                def test_once():
                    assert "SEEN" not in os.environ
                    os.environ["SEEN"] = "yes"
                    assert app.total() == 100
            """,
        }
    )
    run = project.reqmut("--reqmut-operators=number", "--reqmut-jobs=1")
    assert sorted(mutant["status"] for mutant in run.mutants()) == ["killed", *["survived"] * 8]


# REQ-04
def test_what_a_mutant_leaves_in_a_library_neither_kills_nor_hides(project):
    project.write(
        {
            "app.py": """
                import csv
                import decimal


                def finish():
                    digits = decimal.getcontext()
                    digits.prec = 5
                    digits.prec = 28


                def third():
                    with decimal.localcontext() as digits:
                        digits.prec = 28
                        return len(str(decimal.Decimal(1) / 3))


                def limit():
                    csv.field_size_limit(10)
                    abs(1)
                    return csv.field_size_limit()
            """,
            "test_app.py": """
                import app

                def test_third(): assert app.third() == 30
                def test_limit(): assert app.limit() == 10
                def test_finish(): app.finish()
            """,
        }
    )
    run = project.reqmut("--reqmut-operators=drop-rule,number", "--reqmut-jobs=1")
    removed = {m["line"]: m["status"] for m in run.mutants() if m["operator"] == "drop-rule"}
    assert (removed[13], removed[18]) == ("survived", "killed")


def test_a_lambda_counts_as_covered_only_if_it_is_called(project):
    project.write(
        {
            "app.py": """
                RULES = [
                    lambda: 11,
                    lambda step=20: 12,
                    (
                        lambda: 13
                    ),
                ]
            """,
            "test_app.py": """
                from app import RULES

                def test_rules():
                    assert (RULES[0](), RULES[1].__defaults__, RULES[2]()) == (11, (20,), 13)
            """,
        }
    )
    run = project.reqmut("--reqmut-operators=number")
    statuses = [run.statuses(text) for text in ("lambda: 12", "=21", "20: 13", "lambda: 14")]
    assert statuses == [{"killed"}, {"killed"}, {"uncovered"}, {"killed"}]
