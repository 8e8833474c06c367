"""`reqmut task`: each is complete in itself."""

import json
import re
import subprocess
import sysconfig
from pathlib import Path

import jsonschema
from agent import answer, files, reqmut, shipping, task
from project import SHIPPING

from pytest_reqmut import cli
from pytest_reqmut.agents.material import Material


def test_a_tests_task_holds_the_requirement_its_code_tests_and_survivors(project):
    script, log = Path(sysconfig.get_path("scripts"), "pytest"), project.root.parent / "jobs.log"
    arguments = ["-opythonpath=.", f"--reqmut-log={log}"]
    shipping(project).python(script, "--reqmut", *arguments)
    found = task(project, "tests", "--", *arguments)
    assert not re.search(r"(?m)^ *\d+ ms .*: failed in ", log.read_text())  # no kill is run again
    first = next(each for each in found["requirements"] if each["id"] == "R1")
    assert first["text"].endswith("Pickup is never free.")
    (survivor,) = first["survivors"]["shipping.py::shipping_cost"]
    assert "order.total > FREE_FROM" in survivor["change"]
    assert "FREE_FROM = 75" in found["files"]["shipping.py"]
    assert "def test_large_courier_order_is_free" in found["files"]["tests/test_weak.py"]
    assert "Stop when" in found["instructions"]
    stored = json.loads((SHIPPING / "answers/3-tests.json").read_bytes())
    jsonschema.validate(stored, found["answer_schema"])


def test_an_owners_task_gives_shortlists_and_no_verdicts(project):
    found = task(shipping(project), "owners")
    assert any("R1" in each["shortlist"] for each in found["candidates"])
    assert "surviv" not in json.dumps(found) and "killed" not in json.dumps(found)


def test_owners_tasks_show_every_requirement_and_move_on_until_no_code_is_left(project):
    padding = "    # " + "long " * 800 + "\n"
    code = "".join(f"def f{n}(x):\n{padding}    return x > {n}\n" for n in range(20))
    spec = "".join(f"- [R{n}] Rule {n} {'is long and ' * 15}holds.\n" for n in range(1, 301))
    test = "import os, app\n# R1\ndef test_it():\n    assert 'REQMUT_WORKER' in os.environ"
    test += " or open('ran', 'w')\n    assert app.f1(2)\n"
    project.write({"app.py": code, "SPEC.md": spec, "test_app.py": test})

    first = task(project, "owners")
    assert len(first["requirements"]) + len(first["other_requirements"]) == 300
    owners = [{"code": each["code"], "requirements": []} for each in first["candidates"]]
    answer(project, owners=owners)
    second = task(project, "owners")

    assert second["candidates_not_shown"] == 0 < first["candidates_not_shown"]
    shown = [each["code"] for each in first["candidates"] + second["candidates"]]
    assert shown == [f"app.py::f{n}" for n in range(20)]
    assert not (project.root / "ran").exists()  # only a worker has run the test


def test_spec_tasks_move_past_the_tests_that_an_answer_left_untagged(project):
    padding = "    # " + "long " * 800 + "\n"
    tests = "".join(f"def test_{n}():\n{padding}    assert {n}\n" for n in range(20))
    first = task(project.write({"test_many.py": tests}), "spec")  # test_0 fails
    assert first["untagged_tests_not_shown"]
    answer(project, spec=[{"id": "R1", "text": "It holds."}])
    shown = first["untagged_tests"] + task(project, "spec")["untagged_tests"]
    assert len(set(shown)) == 20


def test_progress_goes_to_a_log_now_and_then(monkeypatch, capsys):
    monkeypatch.setattr(cli.time, "monotonic", iter([0, 1, 21, 22, 41]).__next__)
    log = cli._log_progress()
    for line in ("", "tests/test_a.py ..", "", "reqmut: mutants 3/9"):
        log(line)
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
    assert found["docs"] == {"README.md": "It doubles.\n"}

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
    material = Material(project.root)
    material.add("shop/cart.py", 4)
    material.add("tests/test_cart.py", 2)
    shown = material.excerpts()
    assert shown["shop/rates.py"] == "# ... line 2:\nVAT = 0.2\n"
    assert "def price" in shown["conftest.py"] and "def other" not in shown["conftest.py"]
