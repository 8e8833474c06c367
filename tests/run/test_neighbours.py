"""Other plugins and libraries, really installed and switched on."""

import re
from itertools import takewhile

import pytest
from project import SHIPPING, Project

pytestmark = pytest.mark.usefixtures("parallel")

QUICK = "--reqmut-limit=3"


def table(run):
    lines = run.out.partition("= reqmut =")[2].splitlines()[1:]
    return list(takewhile(lambda line: not line.startswith("No row is reviewed"), lines))


@pytest.fixture(scope="module")
def plain_table(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("plain") / "shipping").copy(SHIPPING)
    found = table(project.reqmut(QUICK))
    assert found[-1].startswith("total")
    return found


# REQ-10
@pytest.mark.parametrize(
    "addopts",
    [
        "-p xdist.plugin -n 2 -x",
        "-p pytest_randomly --lf",
        "-W error -p no:cacheprovider --pdb --reqmut-jobs=1",
    ],
)
def test_the_table_is_the_same(project, plain_table, addopts):
    project.copy(SHIPPING).env["PYTEST_ADDOPTS"] = addopts
    run = project.reqmut(QUICK)
    assert (run.status, table(run)) == (0, plain_table)
    assert "fallback" not in [note["kind"] for note in run.report["notes"]]


# REQ-10
def test_the_users_coverage_and_junit_are_their_own(project, plain_table):
    args = ["-ppytest_cov.plugin", "--cov=shipping", "--cov-fail-under=100", "--junitxml=j.xml"]

    def outputs(run):
        cases = re.findall(r'<testcase classname="(.*?)" name="(.*?)"', junit.read_text())
        return run.status, re.findall(r"^(?:shipping.py|TOTAL) .*%$", run.out, re.M), cases

    junit = project.copy(SHIPPING).root / "j.xml"
    before = outputs(project.pytest(*args))
    run = project.reqmut(QUICK, *args)
    assert (outputs(run), table(run)) == (before, plain_table)
    assert junit.read_text().count('<property name="requirement" value="R1"') == 2
    assert [path.name for path in project.root.glob(".coverage*")] == [".coverage"]


def test_asyncio_numpy_and_hypothesis(project):
    project.write(
        {
            "app.py": """
                import asyncio

                import numpy

                async def later():
                    return await asyncio.to_thread(lambda: 10)

                def norm():
                    ones = numpy.ones([SIZE, SIZE])
                    return float((ones @ ones).max()) + 20

                def clamp(n):
                    return min(n, 30), 40

                SIZE = len("x" * int("200"))
            """,
            "test_app.py": """
                import pytest
                from hypothesis import given, strategies

                import app

                @pytest.mark.asyncio
                async def test_later(): assert await app.later() == 10
                def test_norm(): assert app.norm() == 220
                @given(strategies.integers())
                def test_clamp(n): assert app.clamp(n)[0] <= 30
            """,
        }
    )
    plugins = "-ppytest_asyncio.plugin", "-p_hypothesis_pytestplugin"
    run = project.reqmut("--reqmut-operators=number", *plugins)
    assert [m["status"] for m in run.mutants()].count("killed") == 3
    assert run.statuses("41") == {"survived"}
    assert list(project.root.glob(".hypothesis/examples/*/*")) == []


def test_django_with_sqlite(project):
    project.write(
        {
            "pytest.ini": "[pytest]\nDJANGO_SETTINGS_MODULE = settings\npythonpath = .",
            "settings.py": """
                INSTALLED_APPS = ["shop"]
                SQLITE = {"ENGINE": "django.db.backends.sqlite3", "TEST": {"NAME": "t.db"}}
                DATABASES = {"default": SQLITE}
            """,
            "shop/__init__.py": "",
            "shop/models.py": """
                from django.db import models

                class Item(models.Model):
                    stock = models.IntegerField(default=10)

                def scarce():
                    return Item.objects.filter(stock__lt=30).count() * 50
            """,
            "test_shop.py": """
                from shop.models import Item, scarce

                def test_scarce(db):
                    assert Item.objects.create().stock == 10
                    assert scarce() == 50
            """,
        }
    )
    run = project.reqmut("--reqmut-operators=number", "-ppytest_django.plugin", "--reqmut-jobs=2")
    assert [run.statuses(n) for n in ("11", "31", "51")] == [{"killed"}, {"survived"}, {"killed"}]


def test_warnings_that_are_errors_kill(project):
    project.write(
        {
            "app.py": "import warnings\ndef old():\n    if False:\n        warnings.warn('old')\n",
            "test_app.py": "import app\ndef test_old(): app.old()",
        }
    )
    assert project.reqmut("--reqmut-operators=name").statuses() == {"survived"}
    assert project.reqmut("--reqmut-operators=name", "-Werror").statuses() == {"killed"}


def test_a_linter_plugins_items_are_no_tests(project):
    linter = """
        import pytest

        class Lint(pytest.Item):
            def runtest(self): assert "2" not in self.path.read_text()

        class Source(pytest.File):
            def collect(self): yield Lint.from_parent(self, name="lint")

        def pytest_collect_file(file_path, parent):
            if file_path.name == "app.py":
                return Source.from_parent(parent, path=file_path)
    """
    tests = "import app\ndef test_n(): assert app.N"
    run = project.write({"conftest.py": linter, "app.py": "N = 1\n", "test_app.py": tests}).reqmut()
    assert run.statuses("N = 2") == {"survived"}
    assert [note["items"] for note in run.report["notes"] if note["kind"] == "linters"] == [
        ["conftest"]
    ]
