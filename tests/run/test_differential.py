"""Verdicts against the diff on disk."""

import pytest
from project import CASES, SHIPPING, changed_lines
from reference import disagreements

pytestmark = pytest.mark.usefixtures("parallel")

NO_POSIX = """
    import os, select, signal, sys

    import psutil  # which has other code for Windows

    del os.fork, os.register_at_fork, select.poll, signal.setitimer
    sys.modules["resource"] = sys.modules["fcntl"] = None
"""


# REQ-04
@pytest.mark.parametrize("case", [CASES / "traps", CASES / "tally", SHIPPING], ids=lambda c: c.name)
def test_every_verdict_agrees_with_plain_pytest(project, case):
    run = project.copy(case).reqmut()
    assert disagreements(project, run.mutants()) == []
    if case.name == "traps":
        lines = (project.root / "mutated.txt").read_text().splitlines()[1:]
        assert [line for line in lines if not run.mutants(line)] == []
        assert run.statuses("LIMIT = 75") == run.statuses("n + step") == {"killed"}
        assert {m["how"] for m in run.mutants("if ok:")} == {"crash"}


def test_fresh_needs_nothing_that_windows_lacks(project, tmp_path):
    project.copy(SHIPPING)
    args = "--reqmut-limit=1", "--reqmut-only=R1,R3", "-pno:cacheprovider"
    expected = project.reqmut(*args).verdicts()
    project.write(
        {
            "../site/sitecustomize.py": NO_POSIX,
            "conftest.py": "import os\nassert not hasattr(os, 'fork')",
        }
    )
    project.env["PYTHONPATH"] = str(tmp_path / "site")
    assert project.reqmut(*args).verdicts() == expected
    assert project.pytest("--reqmut", "--reqmut-engine=fork").status == 4


def test_state_that_outlives_a_test(project):
    """Neither verdict shows in the tests that run the mutated line, tried one by one."""
    project.write(
        {
            "app.py": """
                import os

                _CACHE = {}


                def price(name):
                    if name in _CACHE:
                        return _CACHE[name]
                    _CACHE[name] = len(name)
                    return len(name) + 0


                def work():
                    os.environ["BUSY"] = "yes"
                    os.environ.pop("BUSY")
            """,
            "test_app.py": """
                import os

                import app

                def test_fills(): app.price("ab")
                def test_reads(): assert app.price("ab") == 2
                def test_works(): app.work()
                def test_later(): assert "BUSY" not in os.environ
            """,
        }
    )
    run = project.reqmut("--reqmut-operators=number,drop-rule")
    assert run.statuses("+ 1") == {"survived"}
    (leak,) = run.mutants('os.environ.pop("BUSY")')
    assert (leak["status"], leak["killed_by"]) == ("killed", ["test_app.py::test_later"])
    assert disagreements(project, [*run.mutants("+ 1"), leak]) == []


def test_all_kinds_of_test_and_of_function(project):
    project.write(
        {
            "app.py": '''
                import functools

                SIZES = [1, 3]
                HOOKS = [lambda: 11]

                def doc():
                    """
                    >>> doc()
                    12
                    """
                    return 12

                def sub(): return 13

                def strict():
                    return 14

                @functools.singledispatch
                def kind(value): raise TypeError

                @kind.register
                def _(value: int):
                    return 15

                def lazy():
                    import late
                    return late.VALUE

                def unselected():
                    return 17

                def source():
                    return 18
            ''',
            "late.py": "VALUE = 16\n",
            "test_app.py": """
                import inspect
                import unittest

                import pytest

                import app

                @pytest.mark.parametrize("size", app.SIZES)
                def test_size(size): assert size in (1, 3)
                def test_hook(): assert app.HOOKS[0]() == 11

                class TestSub(unittest.TestCase):
                    def test_sub(self):
                        with self.subTest():
                            self.assertEqual(app.sub(), 13)

                @pytest.mark.xfail(strict=True)
                def test_strict(): assert app.strict() == 15
                @pytest.mark.skip
                def test_skipped(): assert False
                def test_kind(): assert app.kind(0) == 15
                def test_imports(): app.lazy()
                def test_lazy(): assert app.lazy() == 16
                def test_unselected(): assert app.unselected() == 17
                def test_source(): assert "18" in inspect.getsource(app.source)
            """,
        }
    )
    run = project.reqmut("--reqmut-operators=number", "--doctest-modules", "-k", "not unselected")
    assert [changed_lines(m) for m in run.mutants() if m["status"] != "killed"] == [
        "-    return 17\n+    return 18"
    ]
    assert len(run.mutants()) == 10
    assert "declared" not in {m["owner_kind"] for m in run.mutants()}  # app.py is a test file here
    assert "each test file is a row" in run.out
    assert run.report["summary"]["validity"] == pytest.approx(9 / 11, abs=0.001)


def test_code_that_loads_before_pytest_gets_a_new_interpreter(project, tmp_path):
    project.write(
        {
            "early.py": "def one():\n    return 1\n",
            "../site/sitecustomize.py": "import early",
            "test_early.py": "import early\ndef test_one(): assert early.one() == 1",
        }
    )
    project.env["PYTHONPATH"] = f"{tmp_path / 'site'}:{project.root}"
    run = project.reqmut("--reqmut-operators=number")
    assert run.statuses() == {"killed"}
    assert "new interpreter" in run.out


def test_a_mutant_that_was_never_loaded_is_an_error(project):
    tests = f"import runpy\ndef test_one(): assert runpy.run_path({str(project.root / 'one.py')!r})"
    project.write({"one.py": "N = 1\n", "test_one.py": tests})
    run = project.reqmut("--reqmut-operators=number", "--reqmut-fail-under=0")
    assert (run.status, run.statuses()) == (1, {"error"})


def test_test_ids_never_travel_on_a_command_line(project):
    project.write(
        {
            "app.py": "def last():\n    return 9999\n",
            "test_app.py": """
                import pytest
                from app import last

                @pytest.mark.parametrize("n", range(9000, 10_000), ids=lambda n: f"{n:03000}")
                def test_n(n): assert last() - n < 1 or n < 9999
            """,
        }
    )
    (mutant,) = project.reqmut("--reqmut-operators=number", "-q", "--reqmut-jobs=1").mutants()
    assert mutant["killed_by"] == [f"test_app.py::test_n[{9999:03000}]"]
