"""Inputs that run through an answer's `drive` function."""

import pytest
from agent import answer
from project import Project

from pytest_reqmut.search.drive_file import DriveCase, DriveModule

SHOP = {
    "pytest.ini": "[pytest]\npythonpath = .\nreqmut_jobs = 1\nreqmut_operators = boundary\n",
    "shop.py": """
        def lend(db, books):  # reqmut: R1
            (count,) = db.execute("SELECT count(*) FROM loans").fetchone()
            if count + books > 5:
                return "too many"
            db.executemany("INSERT INTO loans VALUES (1)", [()] * books)
            return "lent"
    """,
    "conftest.py": """
        import sqlite3, pytest

        @pytest.fixture
        def db():
            db = sqlite3.connect(":memory:")
            db.execute("CREATE TABLE loans (book)")
            yield db
            db.close()
    """,
    "test_shop.py": "from shop import lend\n# R1\ndef test_it(db):\n    assert lend(db, 1)\n",
}
DRIVE = """\
import itertools
from shop import lend

def drive(db, before, books):
    lend(db, before)
    return {"odd": hash("seed"), "object": db}.get(books) or lend(db, books)

def aimed(function, observed):
    for before, books in itertools.product([0, 2], [-1, 1, 3, 4, 9, "odd", "object", None]):
        yield {"before": before, "books": books}

def validate(function, arguments):
    return arguments["books"] != -1
"""
BAD = [
    (DRIVE.replace("1, 3, 4, 9", "1"), "None of its 2 usable inputs"),
    (DRIVE.replace("def aimed", "def other"), "neither `regular` nor `aimed`"),
    (DRIVE.replace("!= -1", "== 77"), "no input that `validate` accepts"),
    (DRIVE.replace("drive(db,", "drive(missing, db,"), "fails on the unchanged code"),
]


@pytest.fixture(scope="module")
def driven(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("drive") / "shop").write(SHOP)
    sources = [*(source for source, _ in BAD), DRIVE]
    items = [{"requirement": "R1", "path": "test_loans.py", "source": each} for each in sources]
    project.replies = answer(project, inputs=items)["inputs"]
    return project


def test_the_inputs_that_kill_become_one_parametrized_test(driven):
    reply = driven.replies[-1]
    assert reply["status"] == "accepted", reply
    text = (driven.root / "test_loans.py").read_text()
    assert '# R1\n@pytest.mark.parametrize(\n    "before, books, expected",' in text
    assert "        (2, 3, 'lent'),\n" in text and "(0, 1," not in text
    assert "aimed" not in text and "itertools" not in text
    assert driven.reqmut().statuses() == {"killed"}


def test_inputs_with_no_steady_plain_result_are_left_out_and_counted(driven):
    for cause in ("differs from run to run", "written as source code", "fails on the unchanged"):
        assert cause in driven.replies[-1]["warning"]


def test_a_module_that_is_of_no_use_gets_the_cause(driven):
    for (_, cause), reply in zip(BAD, driven.replies, strict=False):
        assert reply["status"] == "rejected" and cause in reply["reason"], reply


def test_a_judge_is_kept_and_decides_where_results_differ():
    source = "def drive(**inputs):\n    return sorted(inputs)\n"
    source += "def judge(function, arguments, expected, actual):\n    return len(actual) == 2\n"
    module = {}
    exec(DriveModule(source).final_file("test_it", [DriveCase({"a": "1"}, "['a']")], []), module)
    module["test_it"]({"b": 1, "a": 2}, ["b", "a"])
    with pytest.raises(AssertionError):
        module["test_it"]({"b": 1}, ["a"])
