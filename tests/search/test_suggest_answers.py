"""Answers to the `inputs` task, given to `reqmut answer`."""

import json
import textwrap

import pytest
from project import Project

FILES = {
    "pytest.ini": "[pytest]\npythonpath = .\nreqmut_jobs = 1\nreqmut_operators = boundary\n"
    "reqmut_suggest_seconds = 250\n",
    "reqmut-map.toml": 'version = 1\n[owners]\n"vouchers.py" = ["R1"]\n',
    "vouchers.py": """
        import zlib

        def perks(code, spent):
            if zlib.crc32(code.encode()) != 487179424:
                return []
            return [] if spent > 50 else ["mug", "pen"]
    """,
    "tests/test_vouchers.py": """
        from vouchers import perks

        def test_unknown_code():  # R1
            assert perks("none", 5) == []
    """,
}
SOURCES = {
    "narrow": "def validate(function, arguments):\n    return arguments['spent'] > 5\n",
    "raises": "def regular(function, observed):\n    pass\n    yield {}['spent']\n",
    "empty": "def generate(function, observed):\n    pass\n",
    "global_judge": "import math\ndef judge(function, arguments, expected, actual): math\n",
    "useless": "def regular(function, observed):\n    yield {'code': 'x', 'spent': 1}\n",
    "good": """
        def aimed(function, observed):
            assert observed == [{"code": "none", "spent": 5}]
            yield {"code": "Kq7-gold", "spent": 50}

        def validate(function, arguments):
            return arguments["spent"] != 51

        def judge(function, arguments, expected, actual):
            return sorted(expected) == sorted(actual)
    """,
}


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("answers") / "shop").write(FILES)
    items = [
        {"requirement": "R1", "path": f"tests/test_{name}.py", "source": textwrap.dedent(source)}
        for name, source in SOURCES.items()
    ]
    (answer := project.root.parent / "answer.json").write_text(json.dumps({"inputs": items}))
    run = project.python("-c", "from pytest_reqmut.cli import main; main()", "answer", answer)
    assert run.out.startswith("{"), run.out
    project.replies = dict(zip(SOURCES, json.loads(run.out)["inputs"], strict=True))
    return project


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("narrow", "validate refuses a call that an existing test makes: perks('none', 5)"),
        ("raises", "regular raised KeyError at line 3: 'spent'"),
        ("empty", "defines none of validate, regular, aimed and judge"),
        ("global_judge", "judge uses a global name"),
        ("useless", "It kills no survivor of R1"),
    ],
)
def test_an_answer_of_no_use_is_rejected_with_the_cause(project, name, reason):
    assert project.replies[name]["status"] == "rejected"
    assert reason in project.replies[name]["reason"]
    assert not (project.root / f"tests/test_{name}.py").exists()


def test_a_generator_opens_the_way_and_the_validator_narrows_it(project):
    assert project.replies["good"]["status"] == "accepted"
    text = (project.root / "tests/test_good.py").read_text()
    assert 'perks("Kq7-gold", 50)' in text
    assert "51" not in text


def test_the_tests_accept_what_the_judge_accepts(project):
    assert 'expected=["mug", "pen"]' in (project.root / "tests/test_good.py").read_text()
    source = (project.root / "vouchers.py").read_text()
    project.write({"vouchers.py": source.replace('"mug", "pen"', '"pen", "mug"')})
    assert project.pytest().status == 0
    project.write({"vouchers.py": source.replace('"mug", "pen"', '"hat"')})
    assert project.pytest().status == 1
