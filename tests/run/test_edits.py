"""What is kept, and what runs again, after one function or one test is edited."""

import shutil

import pytest
from project import Project

OPERATORS = "--reqmut-operators=number,boundary"
APP = """\
import os

RATES = {"low": 1, "high": 5}


def size(n):
    if n >= 10:
        return 20
    return globals()["spa" + "re"](n)


def spare(n):
    return 20


def rate(name):
    return RATES[name]


def charge():
    return 7


def bonus():
    return int(os.environ.get("BONUS", "0")) and 3
"""
TESTS = """\
import subprocess
import sys

import app


def test_size():  # R1
    assert app.size(10) == 20


def test_rate():  # R2
    assert app.rate("low")


def test_charge():  # R3
    assert app.charge() == 7


def test_bonus():  # R4
    assert app.bonus() in (0, 3)
"""
FILES = {"app.py": APP, "test_app.py": TESTS}


def edit(project, name, old, new):
    path = project.root / name
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new, 1))


def rerun(project):
    """It must equal a cold run."""
    run, cold = project.reqmut(OPERATORS), project.reqmut(OPERATORS, "-pno:cacheprovider")
    assert run.verdicts() == cold.verdicts()
    assert run.report["requirements"] == cold.report["requirements"]
    return run


def seconds(run, text):
    return [mutant["seconds"] for mutant in run.mutants(text)]


@pytest.mark.parametrize(
    "check",
    [
        "assert app.size(10) == 20",
        "subprocess.check_call([sys.executable, '-c', 'import app;assert app.size(10) == 20'])",
    ],
    ids=["here", "in a child"],
)
def test_a_function_that_only_a_mutant_reaches_is_an_input(project, check):
    project.write({**FILES, "test_app.py": TESTS.replace("assert app.size(10) == 20", check)})
    assert project.reqmut(OPERATORS).statuses("n > 10") == {"survived"}
    edit(project, "app.py", "def spare(n):\n    return 20", "def spare(n):\n    return 21")
    assert project.reqmut(OPERATORS).statuses("n > 10") == {"killed"}
    edit(project, "app.py", "return 21", "return 20")
    assert project.reqmut(OPERATORS).statuses("n > 10") == {"survived"}


def test_a_mutant_of_a_table_meets_the_tests_that_an_edit_concerns(project):
    first = project.write(FILES).reqmut(OPERATORS)
    assert first.statuses('"low": 2') == first.statuses('"high": 6') == {"survived"}
    edit(project, "test_app.py", 'rate("low")', 'rate("low") == 1')
    run = rerun(project)
    assert (run.statuses('"low": 2'), run.statuses('"high": 6')) == ({"killed"}, {"survived"})
    assert seconds(run, "return 8") == seconds(first, "return 8")


def test_a_mutant_of_a_table_can_steer_another_test_into_the_edited_function(project):
    steering = "def route():\n    return charge() if RATES['high'] > 5 else 7\n"
    tests = TESTS.replace("charge() == 7", "charge()")
    tests += "\n\ndef test_route():  # R2\n    assert app.route() == 7\n"
    project.write({"app.py": f"{APP}\n\n{steering}", "test_app.py": tests})
    assert project.reqmut(OPERATORS).statuses('"high": 6') == {"survived"}
    edit(project, "app.py", "return 7\n", "return 9\n")
    assert project.reqmut(OPERATORS).statuses('"high": 6') == {"killed"}


def test_an_edit_that_leaves_state_behind_changes_what_other_tests_run(project):
    assert project.write(FILES).reqmut(OPERATORS).statuses("and 4") == {"survived"}
    edit(project, "app.py", "    return 7", '    os.environ["BONUS"] = "1"\n    return 7')
    assert project.reqmut(OPERATORS).statuses("and 4") == {"killed"}
    edit(project, "app.py", '    os.environ["BONUS"] = "1"\n', "")
    assert project.reqmut(OPERATORS).statuses("and 4") == {"survived"}


def test_a_test_that_is_no_longer_skipped_counts(project):
    skip = "@__import__('pytest').mark.skip\ndef test_charge"
    project.write({**FILES, "test_app.py": TESTS.replace("def test_charge", skip)})
    assert project.reqmut(OPERATORS).statuses("return 8") == {"uncovered"}
    edit(project, "test_app.py", skip, "def test_charge")
    assert project.reqmut(OPERATORS).statuses("return 8") == {"killed"}


def test_an_edit_to_a_test_leaves_its_namesake_in_another_file_alone(project):
    other = "import app\n\n\ndef test_charge():\n    assert app.rate('high')\n"
    first = project.write({**FILES, "test_other.py": other}).reqmut(OPERATORS)
    edit(project, "test_other.py", "rate('high')", "rate('high') == 5")
    run = rerun(project)
    assert run.statuses('"high": 6') == {"killed"}
    assert seconds(run, "return 8") == seconds(first, "return 8")


def test_a_timeout_outlasts_an_edit_elsewhere(project):
    loop = "def count():\n    n = 0\n    while n != 3:\n        n += 1\n    return n\n"
    test = "def test_count():  # R5\n    assert app.count() == 3\n"
    project.write({"app.py": f"{APP}\n\n{loop}", "test_app.py": f"{TESTS}\n\n{test}"})
    first = project.reqmut(OPERATORS)
    edit(project, "app.py", "return 7\n", "return 3 + 4\n")
    run = project.reqmut(OPERATORS)
    assert run.statuses("n += 2") == {"timeout"}
    assert seconds(run, "n += 2") == seconds(first, "n += 2")


def test_edits_that_cannot_affect_a_kill_and_a_new_checkout_keep_it(project, tmp_path):
    first = project.write(FILES).reqmut(OPERATORS)
    edit(project, "app.py", "def charge():\n", '# A remark.\ndef charge():\n    """Flat."""\n')
    edit(project, "app.py", '"high": 5}', '"high": 50}\n\n\ndef helper():\n    return os.sep')
    project.write(
        {"test_new.py": "import app, yaml\n\nN = 1\n\ndef test_new(): assert app.helper()"}
    )
    elsewhere = Project(tmp_path / "elsewhere" / "checkout")
    shutil.copytree(project.root, elsewhere.root, dirs_exist_ok=True)
    assert seconds(rerun(elsewhere), "return 8") == seconds(first, "return 8") != []


def test_a_constant_voids_the_kills_of_functions_that_read_it(project):
    app = "LOW = 1\nSTEP = LOW + 1\n\n\ndef fee():\n    return max(STEP, LOW, 7)\n"
    tests = "import app\ndef test_fee(): assert app.fee() != 8"
    project.write({"app.py": app, "test_app.py": tests})
    assert project.reqmut(OPERATORS).statuses("LOW, 8") == {"killed"}
    edit(project, "app.py", "LOW = 1", "LOW = 20")
    assert project.reqmut(OPERATORS).statuses("LOW, 8") == {"survived"}


LIMITED = "def send(n, mailer):\n    if n > 100:\n        mailer.warn(n)\n"
FAKED = """
    import app

    class Fake:
        def log(self): ...

    def test_send(most):
        app.send(most, Fake())

    def test_most():
        assert MOST

    MOST = 100
"""
FROM_THE_MODULE = "import pytest\n@pytest.fixture\ndef most(request): return request.module.MOST"


@pytest.mark.parametrize(
    ("method", "old", "new"),
    [
        ("log(self)", "    def log", "    def warn(self, n): ...\n    def log"),
        ("warn(self)", "warn(self)", "warn(self, n)"),
        ("log(self)", "MOST = 100", "MOST = 5"),
    ],
    ids=["a new method", "a new signature", "a constant that a conftest reads"],
)
def test_a_kill_rests_on_more_than_the_functions_that_ran(project, method, old, new):
    tests = FAKED.replace("log(self)", method)
    project.write({"app.py": LIMITED, "test_app.py": tests, "conftest.py": FROM_THE_MODULE})
    assert project.reqmut(OPERATORS).statuses("n >= 100") == {"killed"}
    edit(project, "test_app.py", old, new)
    assert project.reqmut(OPERATORS).statuses("n >= 100") == {"survived"}
