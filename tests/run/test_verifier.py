"""The verifier by itself: its interface, its controls, and the guard of each shortcut."""

import sys

import pytest
from verifying import PADDING, judge, mutant, status

from pytest_reqmut.core.model import Edit

APP = "def fee():\n    return 5\n"


def test_it_runs_an_edit_or_a_new_test(verifier_of):
    verifier = verifier_of(
        {"app.py": APP, "test_a.py": "import app\ndef test_a(): assert app.fee()"}
    )
    assert verifier.run([Edit("app.py", 2, 2, "    return 6\n")]).passed == ("test_a.py::test_a",)
    new = Edit("test_b.py", 1, 0, "import app\ndef test_b(): assert app.fee() == 6\n")
    (failure,) = verifier.run([new], paths=["test_b.py"]).failures
    assert (failure.test, failure.how) == ("test_b.py::test_b", "assertion")


def test_a_control_finds_a_test_that_needs_an_earlier_one(verifier_of):
    tests = """
        import logging, app

        def test_first(): logging.getLogger("shop").disabled = True
        def test_second(): assert app.fee() and logging.getLogger("shop").disabled
    """
    verifier = verifier_of({"app.py": APP, "test_a.py": tests, **PADDING})
    assert (status(verifier, 2, "    return 6"), status(verifier, 2, "    return 0")) == (
        "survived",
        "killed",
    )
    assert [(n.kind, n.items) for n in verifier.notes()] == [("order", ("test_a.py::test_second",))]


def test_a_control_leaves_out_a_test_that_has_begun_to_fail(verifier_of, tmp_path):
    flag = tmp_path / "broken"
    tests = f"import os, app\ndef test_a(): assert app.fee() and not os.path.exists({str(flag)!r})"
    verifier = verifier_of({"app.py": APP, "test_a.py": tests, **PADDING})
    flag.touch()
    assert status(verifier, 2, "    return 6") == "uncovered"
    assert verifier.suite.states[0] == "flaky"


def test_a_function_that_was_compiled_anew_is_not_swapped(verifier_of):
    app = APP + "\nfee.__code__ = fee.__code__.replace(co_consts=(None, 7))\n"
    tests = "import app\ndef test_a(): assert app.fee() == 7"
    verifier = verifier_of({"app.py": app, "test_a.py": tests})
    assert status(verifier, 2, "    return 6") == "survived"


def test_a_pause_at_import_is_refused_where_a_thread_runs(verifier_of):
    files = {
        "conftest.py": """
            from concurrent.futures import ThreadPoolExecutor

            import pytest

            POOL = ThreadPoolExecutor(1)
            POOL.submit(int).result()

            @pytest.fixture
            def pool(): return POOL
        """,
        "app.py": "N = 5\n",
        "test_a.py": "import app\ndef test_a(pool): assert pool.submit(int, app.N).result(2)",
    }
    verifier = verifier_of(files)
    assert status(verifier, 1, "N = 6") == "survived"


def test_libraries_are_not_imported_early_where_a_test_minds(verifier_of):
    tests = """
        import sys, app

        def test_lazy(): assert app.fee() and "colorsys" not in sys.modules
        def test_loads(): import colorsys
    """
    verifier = verifier_of({"app.py": APP, "test_a.py": tests})
    assert status(verifier, 2, "    return 6") == "survived"
    assert verifier.notes() == []


def test_a_costly_fixture_is_set_up_once_but_anew_for_mutants_that_it_runs(verifier_of, tmp_path):
    tests = f"""
        import time, pytest, app

        @pytest.fixture(scope="session")
        def start():
            with open({str(tmp_path / "set-ups")!r}, "a") as log:
                print(file=log)
            time.sleep(0.2)
            return app.start()

        def test_a(request): assert (request.getfixturevalue("start"), app.fee()) == (1, 5)
    """
    app, ini = APP + "def start():\n    return 1\n", "[pytest]\nfilterwarnings = error"
    verifier = verifier_of({"app.py": app, "test_a.py": tests, "pytest.ini": ini})
    found = judge(verifier, [mutant(2, f"    return {n}") for n in range(6, 14)])
    assert [verdict.status for verdict in found.values()] == ["killed"] * 8
    assert (tmp_path / "set-ups").read_text().count("\n") == 3  # observed, trunk, closing control
    verdict = judge(verifier, [mutant(4, "    return 2")])["    return 2"]
    assert verdict.status == "killed"
    assert (tmp_path / "set-ups").read_text().count("\n") > 3


def test_survivors_that_fail_only_together_both_survive(verifier_of):
    app = "def a():\n    return 1\n\ndef b():\n    return 1\n"
    tests = "import app\ndef test_a(): assert app.a() + app.b() < 4"
    verifier = verifier_of({"app.py": app, "test_a.py": tests, **PADDING})
    found = judge(verifier, [mutant(2, "    return 2"), mutant(5, "    return 2 ")])
    assert [verdict.status for verdict in found.values()] == ["survived"] * 2


def test_a_swap_is_no_control_for_a_pause_at_import(verifier_of, tmp_path, monkeypatch):
    """The library is loaded early at that pause, before the project has set its variable."""
    (libraries := tmp_path / "site-packages").mkdir()
    (libraries / "modes.py").write_text("import os\nMODE = os.environ.get('SHOP_MODE')")
    monkeypatch.setattr(sys, "path", [*sys.path, str(libraries)])
    app = APP + "N = 5\nimport os\nos.environ['SHOP_MODE'] = 'test'\nimport modes\n"
    tests = "import app\ndef test_a(): assert app.fee() and app.N and app.modes.MODE == 'test'"
    verifier = verifier_of({"app.py": app, "test_a.py": tests, **PADDING})
    assert status(verifier, 2, "    return 0") == "killed"
    assert (status(verifier, 3, "N = 6"), status(verifier, 3, "N = 0")) == ("survived", "killed")
    assert verifier.notes() == []


def test_few_items_are_made_unless_a_mutant_renames_one(verifier_of, tmp_path):
    conftest = f"""
        def pytest_collection_modifyitems(items):
            with open({str(tmp_path / "items")!r}, "a") as log:
                print(len(items), file=log)
    """
    tests = """
        import pytest, app

        @pytest.mark.parametrize("n", [1, app.N])
        def test_n(n): assert app.N and n < 6
        def test_m(): assert app.M
    """
    app = "N = 5\nM = 5\n"
    verifier = verifier_of({"app.py": app, "conftest.py": conftest, "test_a.py": tests, **PADDING})
    assert status(verifier, 2, "M = 0") == "killed"
    assert (tmp_path / "items").read_text().split()[:2] == ["28", "1"]
    verdict = judge(verifier, [mutant(1, "N = 6")])["N = 6"]
    assert verdict.killed_by == ("test_a.py::test_n[5]",)


def test_all_items_are_made_where_a_test_minds(verifier_of):
    tests = "import app\ndef test_a(request): assert app.N and request.session.testscollected > 9"
    verifier = verifier_of({"app.py": "N = 5\n", "test_a.py": tests, **PADDING})
    assert (status(verifier, 1, "N = 6"), status(verifier, 1, "N = 0")) == ("survived", "killed")
    assert verifier.notes() == []


def test_a_file_that_was_collected_for_a_pause_goes_with_it(verifier_of):
    verifier = verifier_of({"app.py": APP, "test_a.py": "def test_a(): assert True"})
    new = Edit("test_b.py", 1, 0, "import app\ndef test_b(): assert app.fee() == 5\n")
    edits = mutant(2, "    return 6").edits
    assert verifier.run(edits, paths=["test_b.py"], collected=[new]).status == "failed"
    assert verifier.run().passed == ("test_a.py::test_a",)


def test_hypothesis_is_no_reader_of_the_source(verifier_of):
    tests = """
        import app
        from hypothesis import given, settings, strategies

        @settings(max_examples=3, deadline=None)
        @given(strategies.integers())
        def test_a(n): assert app.fee()
    """
    ini = "[pytest]\naddopts = -p_hypothesis_pytestplugin"
    suite = verifier_of({"app.py": APP, "test_a.py": tests, "pytest.ini": ini}).suite
    assert "app.py" not in {*suite.read_at_import, *suite.readers}


def test_fastapi_is_no_reader_of_the_source(verifier_of):
    app = "import fastapi\napi = fastapi.FastAPI()\n@api.get('/')\ndef home():\n    return 1\n"
    tests = """
        import app
        from fastapi.testclient import TestClient

        def test_a(): assert TestClient(app.api).get("/").json() == 1
    """
    suite = verifier_of({"app.py": app, "test_a.py": tests}).suite
    assert (suite.usable, "app.py" in {*suite.read_at_import, *suite.readers}) == ([0], False)


def test_a_costly_fixture_of_a_module_or_class_is_shared_too(verifier_of, tmp_path):
    tests = f"""
        import time, unittest, pytest, app

        def start(name):
            with open({str(tmp_path / "set-ups")!r}, "a") as log:
                print(name, file=log)
            time.sleep(0.1)
            return app.start()

        @pytest.fixture(scope="module")
        def started(): return start("module")

        def test_a(started): assert started == 1 and app.fee() > 4

        class TestB(unittest.TestCase):
            @classmethod
            def setUpClass(cls): cls.started = start("class")
            def test_b(self): assert app.tax() == 2
    """
    app = APP + "def start():\n    return 1\ndef tax():\n    return 2\n"
    verifier = verifier_of({"app.py": app, "test_a.py": tests, **PADDING})
    mutants = [mutant(2, "    return 0"), mutant(6, "    return 3"), mutant(2, "    return 4")]
    found = judge(verifier, [*mutants, mutant(6, "    return 1")])
    assert [verdict.status for verdict in found.values()] == ["killed"] * 4
    # They are set up when observed, for the search, for the closing control and for the order.
    assert (tmp_path / "set-ups").read_text().split() == ["module", "class"] * 4
    (verdict,) = judge(verifier, [mutant(4, "    return 2")]).values()
    assert verdict.killed_by == ("test_a.py::test_a",)


def test_a_test_that_passed_after_another_can_still_fail_in_the_suites_order(verifier_of):
    tests = """
        import logging, time, app

        def test_a(): time.sleep(0.05); assert app.fee() == 5 or logging.getLogger("x").disabled
        def test_b(): app.fee(); logging.getLogger("x").disabled = True
        def test_c(): assert app.tax()
    """
    app = APP + "def tax():\n    return 2\ndef unused():\n    return 2\n"
    verifier = verifier_of({"app.py": app, "test_a.py": tests, **PADDING})
    mutants = [mutant(2, "    return 6"), mutant(4, "    return 3"), mutant(6, "    return 4")]
    found = judge(verifier, mutants)
    assert [verdict.status for verdict in found.values()] == ["killed", "survived", "uncovered"]


def test_early_libraries_may_break_the_collection(verifier_of, tmp_path, monkeypatch):
    (libraries := tmp_path / "site-packages").mkdir()
    (libraries / "modes.py").write_text("import os\nMODE = os.environ.get('SHOP_MODE')")
    monkeypatch.setattr(sys, "path", [*sys.path, str(libraries)])
    app = APP + "N = 5\nimport os\nos.environ['SHOP_MODE'] = 'test'\nimport modes\n"
    tests = """
        import threading, app

        assert app.modes.MODE
        threading.Thread(target=threading.Event().wait, daemon=True).start()
        def test_a(): assert app.fee() and app.N
    """
    verifier = verifier_of({"app.py": app, "test_a.py": tests})
    assert (status(verifier, 3, "N = 6"), status(verifier, 3, "N = 0")) == ("survived", "killed")


@pytest.mark.parametrize(
    "hides",
    [
        "import app\napp.N = 5",
        "import helper",
        "from unittest import mock\npatched = mock.patch('app.N', 5).start()",
        "import app\n@app.resets\ndef other():\n    pass",
    ],
)
def test_a_test_file_whose_import_hides_a_mutant_is_imported(verifier_of, hides):
    files = {
        "app.py": "N = 5\ndef resets(function):\n    global N\n    N = 5\n    return function\n",
        "helper.py": "import app\napp.N = 5",
        "test_a.py": "import app\ndef test_a(): assert app.N",
        "test_b.py": f"{hides}\n",
    }
    assert status(verifier_of({**files, **PADDING}), 1, "N = 0") == "survived"


def test_a_common_name_brings_no_tests_but_its_reader_still_kills(verifier_of):
    files = {f"other{n}.py": "SIZE = 1\ndef size():\n    return SIZE\n" for n in range(4)} | {
        f"test_other{n}.py": f"import other{n}\ndef test_it():\n    assert other{n}.size()"
        for n in range(4)
    }
    reader = "import app\ndef test_a():\n    assert app.SIZE and app.RARE"
    verifier = verifier_of(
        {**files, "app.py": "SIZE = 5\nRARE = 5\n", "test_a.py": reader} | PADDING
    )
    assert verifier.tests_to_try(mutant(2, "RARE = 0")) == {0}
    assert not verifier.tests_to_try(mutant(1, "SIZE = 0"))
    assert status(verifier, 1, "SIZE = 0") == "killed"
