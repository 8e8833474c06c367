"""Kills that are lost though the killer names neither the edited code nor the mutant's file.

Each case has a package and a folder of tests of its own, so that many share one run.
"""

import pytest
from branch import edit, found, gate, start

TRIPLE = "def total(n):\n    return n * 3\n"
ADULT = "def is_adult(age):\n    return age >= 18\n"
CAPPED = "import os\n\ndef allowed(n):\n    return n <= int(os.environ['NAME_MOST']) + 0\n"

# The files, of which `NAME/rule.py` loses a kill, and then the edit. NAME is the case's name.
CASES = {
    "fake": (
        {
            "NAME/rule.py": "def is_adult(user):\n    return user.years() >= 18\n",
            "tests/NAME/test_it.py": """
                from NAME.rule import is_adult

                class Grown:
                    def years(self):
                        return self.born
                    born = 18

                def test_it():
                    assert is_adult(Grown())
                """,
        },
        ("tests/NAME/test_it.py", "18", "30"),
    ),
    "inherited": (
        {
            "NAME/rule.py": TRIPLE,
            "tests/NAME/checks.py": """
                class Checks:
                    def same(self, got, want):
                        assert got == want
                """,
            "tests/NAME/between.py": "from .checks import Checks\nclass Case(Checks): ...\n",
            "tests/NAME/test_it.py": """
                from NAME.rule import total
                from .between import Case

                class TestIt(Case):
                    def test_it(self):
                        self.same(total(2), 6)
                """,
        },
        ("tests/NAME/checks.py", "got == want", "got"),
    ),
    "autouse": (
        {
            "NAME/rule.py": CAPPED,
            "tests/NAME/caps.py": """
                import pytest
                MOST = "5"

                @pytest.fixture(autouse=True)
                def cap(monkeypatch):
                    monkeypatch.setenv("NAME_MOST", MOST)
                """,
            "tests/NAME/conftest.py": "from .caps import cap\n",
            "tests/NAME/test_it.py": """
                from NAME.rule import allowed

                def test_it():
                    assert not allowed(6) or not allowed(99) and allowed(9)
                """,
        },
        ("tests/NAME/caps.py", '"5"', '"50"'),
    ),
    "backend": (
        {
            "NAME/rule.py": """
                import importlib

                def is_adult():
                    return importlib.import_module("tests.NAME.people").age() >= 18
                """,
            "tests/NAME/people.py": "def age():\n    return 18\n",
            "tests/NAME/test_it.py": "from NAME import rule\ndef test_it(): assert rule.is_adult()",
        },
        ("tests/NAME/people.py", "18", "30"),
    ),
    "shipped": (
        {
            "NAME/rule.py": TRIPLE,
            "NAME/testing.py": "def same_money(got, want):\n    assert got == want\n",
            "tests/NAME/test_it.py": """
                from NAME import rule, testing

                def test_it():
                    testing.same_money(rule.total(2), 6)
                """,
        },
        ("NAME/testing.py", "got == want", "got"),
    ),
    "computed": (
        {
            "NAME/rule.py": ADULT,
            "tests/NAME/edge.json": "18",
            "tests/NAME/test_format.py": "def test_it():\n    open('tests/NAME/edge.json').close()",
            "tests/NAME/test_it.py": """
                from NAME.rule import is_adult

                def test_it(name="edge"):
                    with open(f"tests/NAME/{name}.json") as file:
                        assert is_adult(int(file.read()))
                """,
        },
        ("tests/NAME/edge.json", "18", "30"),
    ),
    "table": (
        {
            "NAME/rule.py": "RATES = {\n    'de': 19,\n    'fr': 20,\n}\n",
            "NAME/tax.py": "from .rule import RATES\n\ndef tax(land):\n    return RATES[land]\n",
            "tests/NAME/test_it.py": """
                from NAME.tax import tax

                def test_it():
                    assert tax("fr") == 20
                """,
        },
        ("tests/NAME/test_it.py", "== 20", ""),
    ),
    "derived": (
        {
            "NAME/rule.py": "HOURS = 24\n",
            "NAME/__init__.py": "from .rule import HOURS\nDAY = str(HOURS)\n",
            "tests/NAME/test_it.py": "import NAME\ndef test_it():\n    assert NAME.DAY == '24'\n",
        },
        ("tests/NAME/test_it.py", "== '24'", ""),
    ),
    "field": (
        {
            "NAME/rule.py": "class Options:\n    retries: int = 3\n",
            "NAME/__init__.py": "from .rule import Options\n",
            "tests/NAME/test_it.py": """
                from NAME import Options

                def test_it():
                    assert 3 in vars(Options).values()
                """,
        },
        ("tests/NAME/test_it.py", "3 in ", ""),
    ),
    "cached": (
        {
            "NAME/rule.py": f"from functools import cache\n\n@cache\n{TRIPLE}",
            "tests/NAME/test_it.py": """
                from NAME.rule import total

                def test_first():
                    assert total(2)

                def test_second():
                    assert total(2) == 6
                """,
        },
        ("tests/NAME/test_it.py", "== 6", ""),
    ),
    "singleton": (
        {
            "NAME/rule.py": "def seconds(n):\n    return n * 60\n",
            "NAME/conf.py": """
                from .rule import seconds
                _loaded = None

                def load():
                    return seconds(True)

                def timeout():
                    global _loaded
                    _loaded = _loaded or load()
                    return _loaded
                """,
            "tests/NAME/test_it.py": """
                from NAME.conf import timeout

                def test_first():
                    assert timeout()

                def test_second():
                    assert timeout() == 60
                """,
        },
        ("tests/NAME/test_it.py", "== 60", ""),
    ),
    "misnamed": (
        {
            "NAME/rule.py": ADULT,
            "tests/NAME/test_it.py": """
                import pytest
                from NAME.rule import is_adult

                @pytest.fixture
                def test_ages(ages=[18]):
                    yield ages

                def test_first(test_ages):
                    pass

                def test_second(test_ages):
                    assert is_adult(test_ages[-1])
                """,
        },
        ("tests/NAME/test_it.py", "yield ages\n", "yield ages\n    ages.append(30)\n"),
    ),
    "listed": (
        {
            "NAME/rule.py": ADULT,
            "tests/NAME/people/young.json": "18",
            "tests/NAME/test_format.py": "def test_it(name='young.json'): ...",
            "tests/NAME/test_it.py": """
                from pathlib import Path
                from NAME.rule import is_adult
                AGES = [int(file.read_text()) for file in Path("tests/NAME/people").iterdir()]

                def test_it():
                    assert all(map(is_adult, AGES))
                """,
        },
        ("tests/NAME/people/young.json", "18", "30"),
    ),
    "starred": (
        {
            "NAME/rule.py": ADULT,
            "tests/NAME/support/__init__.py": "from .ages import *\n",
            "tests/NAME/support/ages.py": "GROWN = 18\n",
            "tests/NAME/test_it.py": """
                from NAME.rule import is_adult
                from .support import GROWN

                def test_it():
                    assert is_adult(GROWN)
                """,
        },
        ("tests/NAME/support/ages.py", "18", "30"),
    ),
}
REGISTERED = {
    "NAME/__init__.py": "RULES = []\nfrom . import rule\n",
    "NAME/rule.py": """
        from . import RULES

        @RULES.append
        def is_adult(age):
            return age >= 18

        @RULES.append
        def anyone(age):
            return bool(age)
        """,
    "tests/NAME/test_it.py": """
        from NAME import RULES

        def test_it():
            assert all(rule(18) for rule in RULES[:1])
        """,
}
# These put all tests in doubt, or have the merge base run them all, which would hide other faults.
APART = {
    "settings": (
        {
            "NAME/rule.py": """
                import importlib
                settings = importlib.import_module("tests.NAME.local")

                def is_adult():
                    return settings.AGE >= 18
                """,
            "tests/NAME/local.py": "AGE = 18\n",
            "tests/NAME/test_it.py": "from NAME import rule\ndef test_it(): assert rule.is_adult()",
        },
        ("tests/NAME/local.py", "18", "30"),
    ),
    "deleted": (
        {
            "NAME/rule.py": ADULT,
            "samples/edge.json": "18",
            "samples/old.json": "80",
            "tests/NAME/test_it.py": """
                from pathlib import Path
                from NAME.rule import is_adult

                def test_it():
                    assert all(is_adult(int(f.read_text())) for f in Path("samples").iterdir())
                """,
        },
        ("samples/edge.json",),
    ),
    "rebound": (
        {
            "NAME/rule.py": TRIPLE,
            "NAME/other.py": TRIPLE.replace("total", "cost"),
            "NAME/__init__.py": "from . import rule, other\nfrom .rule import total\n",
            "tests/NAME/test_it.py": "import NAME\ndef test_it():\n    assert NAME.total(2) == 6\n",
        },
        ("NAME/__init__.py", "rule import total", "other import cost as total"),
    ),
    "unimported": (REGISTERED, ("NAME/__init__.py", "from . import rule\n", "")),
}


def lost_kills(project, cases, is_warm=False):
    """Make all these changes, and name the cases in which the gate finds the lost kill."""
    files = {"pytest.ini": "[pytest]\npythonpath = .\nreqmut_operators = number\n"}
    for name, (own, _) in cases.items():
        packages = dict.fromkeys(("NAME/__init__.py", "tests/NAME/__init__.py"), "")
        for path, text in {"tests/__init__.py": "", **packages, **own}.items():
            files[path.replace("NAME", name)] = text.replace("NAME", name)
    start(project, files)
    if is_warm:
        project.reqmut()
    for name, (_, (path, *texts)) in cases.items():
        if texts:
            edit(project, path.replace("NAME", name), *texts)
        else:
            (project.root / path).unlink()
    run = gate(project, "--reqmut-budget=none")
    return {path.removesuffix("/rule.py") for path, kind in found(run, "worse") if "lost" in kind}


@pytest.mark.parametrize("is_warm", [False, True], ids=["cold", "after a whole run"])
def test_a_kill_is_lost_through_a_fake_a_helper_a_constant_or_a_cache(project, is_warm):
    assert lost_kills(project, CASES, is_warm) == set(CASES)


@pytest.mark.parametrize("name", APART)
def test_a_kill_is_lost_through_a_setting_a_deleted_file_or_an_import(project, name):
    assert lost_kills(project, {name: APART[name]}) == {name}


def test_a_stored_kill_is_rechecked_though_no_name_leads_to_it(project):
    files = {
        "NAME/rule.py": "SECRET = 42\n",
        "NAME/__init__.py": "from .rule import *\n",
        "tests/NAME/test_it.py": "import NAME\ndef test_it(): assert 42 in vars(NAME).values()",
    }
    case = files, ("tests/NAME/test_it.py", "42 in ", "")
    assert lost_kills(project, {"hidden": case}, is_warm=True) == {"hidden"}


@pytest.mark.parametrize(
    ("edits", "kind"),
    [
        (("return n, tax", "return n, n * 5"), "lost-kill"),
        (("n * 5", "n * 5  # reqmut: ignore any rate will do"), "ignore"),
    ],
    ids=["made redundant", "ignored"],
)
def test_a_kill_in_a_cached_function_counts_though_its_killer_runs_no_line(project, edits, kind):
    """With so many tests, a mutant does not simply meet them all."""
    code = """
        from functools import cache

        def taxed(n):
            tax = n * 5
            return n, tax

        @cache
        def price():
            return taxed(True)
    """
    tests = """
        import pytest, app

        def test_net(): assert app.price()[0]
        def test_tax(): assert app.price()[1] == 5

        @pytest.mark.parametrize("n", range(30))
        def test_other(n): assert n < 30
    """
    start(project, {"app.py": code, "test_app.py": tests})
    edit(project, "app.py", *edits)
    assert found(gate(project, "--reqmut-operators=number"), "worse") == {("app.py", kind)}


def test_a_spec_that_no_test_names_is_listed(project):
    tests = "from rule import total\ndef test_it():\n    assert total(1) == 3\n"
    start(project, {"rule.py": TRIPLE, "test_rule.py": tests})
    project.write({"SPEC.md": "- R1: Each item costs $3.\n"})
    run = gate(project, "--reqmut-spec=SPEC.md")
    assert (run.status, "no test has a tag, so no requirement is checked" in run.out) == (0, True)
