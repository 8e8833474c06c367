"""`reqmut task`: each is complete in itself."""

import json
import re
import subprocess
import sysconfig
from pathlib import Path

import jsonschema
from agent import AT_75, answer, files, new_test, printed, reqmut, shipping, task

from pytest_reqmut.agents.tasks.material import Material
from pytest_reqmut.agents.tasks.source_files import SourceFiles
from pytest_reqmut.cli import common


def test_a_tests_task_holds_the_requirement_its_code_tests_and_survivors(project):
    script, log = Path(sysconfig.get_path("scripts"), "pytest"), project.root.parent / "jobs.log"
    arguments = ["-opythonpath=.", f"--reqmut-log={log}"]
    shipping(project).python(script, "--reqmut", *arguments)
    found = task(project, "tests", "--", *arguments)
    assert not re.search(r"(?m)^ *\d+ ms .*: (passed|failed) in ", log.read_text())  # nothing ran
    first = next(each for each in found["requirements"] if each["id"] == "R1")
    assert first["text"].endswith("Pickup is never free.")
    (survivor,) = first["survivors"]["shipping.py::shipping_cost"]
    assert "order.total > FREE_FROM" in survivor["change"]
    assert "FREE_FROM = 75" in found["files"]["shipping.py"]
    assert "def test_large_courier_order_is_free():" in found["files"]["tests/test_weak.py"]
    assert "Stop when" in str(found["instructions"])
    jsonschema.validate({"tests": [new_test("r1", AT_75)]}, found["answer_schema"])
    assert task(project, "tests", "(shared)")["requirements"][0]["id"] == "(shared)"


def test_an_owners_task_gives_shortlists_and_no_verdicts(project):
    found = task(shipping(project), "owners")
    assert any("R1" in each["shortlist"] for each in found["candidates"])
    assert "surviv" not in json.dumps(found) and "killed" not in json.dumps(found)


def test_owners_tasks_fit_their_size_and_move_on_until_no_code_is_left(project):
    padding = ("    # " + "long " * 10 + "\n") * 8
    code = "".join(f"def f{n}(x):\n{padding}    return x > {n}\n" for n in range(20))
    spec = "".join(f"- [R{n}] Rule {n} {'is long and ' * 15}holds.\n" for n in range(1, 301))
    test = "import app\n# R1\ndef test_it():\n    assert app.f1(2)\n"
    project.write({"app.py": code, "SPEC.md": spec, "test_app.py": test})

    run = reqmut(project, "task", "owners")
    first = printed(run)
    assert 25_000 < len(run.out) <= 30_000 and max(map(len, run.out.splitlines())) < 2000
    texts = len(first["requirements"]) + len(first["other_requirements"])
    assert texts + first["other_requirements_not_shown"] == 300
    owners = [{"code": each["code"], "requirements": []} for each in first["candidates"]]
    answer(project, owners=owners)
    second = task(project, "owners")

    assert second["candidates_not_shown"] == 0 < first["candidates_not_shown"]
    shown = [each["code"] for each in first["candidates"] + second["candidates"]]
    assert shown == [f"app.py::f{n}" for n in range(20)]


def test_spec_tasks_move_past_the_tests_that_an_answer_left_untagged(project):
    padding = ("    # " + "long " * 10 + "\n") * 30
    tests = "".join(f"def test_{n}():\n{padding}    assert {n}\n" for n in range(20))
    first = task(project.write({"test_many.py": tests}), "spec")  # test_0 fails
    assert first["untagged_tests_not_shown"]
    answer(project, spec=[{"id": "R1", "text": "It holds."}])
    shown = first["untagged_tests"] + task(project, "spec")["untagged_tests"]
    assert len(set(shown)) == 20


def test_progress_goes_to_a_log_now_and_then(monkeypatch, capsys):
    monkeypatch.setattr(common.time, "monotonic", iter([0, 1, 21, 21, 22, 41, 41]).__next__)
    log = common._Log()
    for line in ("", "", "", "reqmut: mutants 3/9"):
        log.progress(line)
    monkeypatch.undo()
    lines = "reqmut: running the tests [21 s]\nreqmut: mutants 3/9 [41 s]\n"
    assert tuple(capsys.readouterr()) == ("", lines)


def test_a_task_takes_ten_requirements_and_the_arguments_of_the_last_run(project):
    rules = "".join(f"- [X{n}] Rule number {n}.\n" for n in range(1, 13))
    shipping(project).write({"rules.md": rules})
    project.reqmut("--reqmut-spec=rules.md", "--reqmut-spec=SPEC.md", "--reqmut-only", "R1")
    found = task(project, "mutants")
    assert len(found["requirements"]) == 10 and len(found["next"]) == 8

    run = reqmut(project, "task", "mutants", *(f"X{n}" for n in range(1, 12)))
    assert run.status == 4 and "at most 10" in run.out


def test_a_spec_becomes_a_patch_that_adds_only_text(project):
    tests = b"from calc import double\r\n\r\nclass TestIt:\r\n    def test_two(self):\r\n"
    project.write({"calc.py": "def double(x):\n    return 2 * x\n", "README.md": "It doubles.\n"})
    project.write({"test_calc.py": tests + b"        assert double(2) == 4\r\n"})
    found = task(project, "spec")
    assert found["docs"] == {"README.md": ["It doubles."]}

    before = files(project)
    rule = {"id": "R1", "text": "It doubles a number.", "tests": found["untagged_tests"]}
    unknown = {"id": "R2", "text": "It halves.", "tests": ["test_calc.py::test_half"]}
    accepted, rejected = answer(project, spec=[rule, unknown])["spec"]
    assert rejected["status"] == "rejected"
    assert files(project).items() - before.items() == {
        (accepted["file"], files(project)[accepted["file"]])
    }

    subprocess.run(["git", "apply", accepted["file"]], cwd=project.root, check=True)
    assert "R1  It doubles a number." in project.reqmut().out
    assert b"    # R1\r\n    def test_two" in files(project)["test_calc.py"]


def test_material_follows_fixtures_and_imports_and_marks_its_gaps(project):
    project.write(
        {
            "shop/rates.py": "UNUSED = 0\nVAT = 0.2\n",
            "shop/cart.py": "from .rates import VAT\n\ndef gross(net):\n    return net * VAT\n",
            "conftest.py": """
                import pytest

                @pytest.fixture
                def price():
                    return 10

                @pytest.fixture
                def other():
                    return 0
            """,
            "tests/test_cart.py": "def test_gross(price):\n    assert price\n",
        }
    )
    material = Material(SourceFiles(project.root), 10_000)
    material.add("shop/cart.py", 4)
    material.add("tests/test_cart.py", 2)
    shown = material.excerpts()
    assert shown["shop/rates.py"] == ["# ... line 2:", "VAT = 0.2"]
    assert "def price():" in shown["conftest.py"] and "def other():" not in shown["conftest.py"]


def test_material_holds_no_ignored_file_and_nothing_that_does_not_fit(project):
    secret = "import pytest\n@pytest.fixture\ndef token():\n    return 'tok_1'\n"
    app = "from local import KEY\ndef short():\n    return KEY\ndef long():\n" + "    pass\n" * 99
    project.write({".gitignore": "local.py\nconftest.py\n", "app.py": app})
    project.write({"local.py": "KEY = 'tok_2'\n", "conftest.py": secret})
    material = Material(SourceFiles(project.root), 500)
    material.add_fixtures(".")
    material.add("local.py", 1)
    assert material.add("app.py", 3) and not material.add("app.py", 5)
    assert material.excerpts() == {"app.py": [*app.split("\n")[:3], "# ..."]}
