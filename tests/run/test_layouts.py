import shutil

import pytest
from project import Project

CODE = "LIMIT = 5\n\n\ndef fee():\n    return 7\n"
TEST = "from {} import LIMIT, fee\n\ndef test_fee(): assert (LIMIT, fee()) == (5, 7)\n"
SRC = "[pytest]\npythonpath = src\n"

LAYOUTS = {
    "src": (
        "src/pkg/rules.py",
        "tests/test_a.py",
        "pkg.rules",
        {"src/pkg/__init__.py": "", "pytest.ini": SRC},
    ),
    "one module": ("rules.py", "test_a.py", "rules", {}),
    "namespace": ("src/ns/rules.py", "tests/test_a.py", "ns.rules", {"pytest.ini": SRC}),
    "tests inside": (
        "pkg/rules.py",
        "pkg/tests/test_a.py",
        "pkg.rules",
        {
            "pkg/__init__.py": "",
            "pkg/tests/__init__.py": "from . import aid",
            "pkg/tests/aid.py": "N = 1",
        },
    ),
    "importlib": (
        "src/rules.py",
        "tests/test_a.py",
        "rules",
        {"pytest.ini": SRC + "addopts = --import-mode=importlib"},
    ),
    "conftest imports it": ("rules.py", "test_a.py", "rules", {"conftest.py": "import rules"}),
    "plugin": ("rules.py", "test_a.py", "rules", {"pytest.ini": "[pytest]\naddopts = -p rules"}),
}


def outcome(project, *args):
    run = project.reqmut("--reqmut-operators=number", *args)
    return [(mutant["path"], mutant["status"]) for mutant in run.mutants()]


# REQ-05
@pytest.mark.parametrize("name", LAYOUTS)
def test_needs_no_configuration(project, name):
    code, test, module, more = LAYOUTS[name]
    project.write({code: CODE, test: TEST.format(module), **more})
    assert outcome(project) == [(code, "killed")] * 2


def test_links_and_odd_characters_in_the_path(tmp_path):
    project = Project(tmp_path / "my [new] project")
    project.write({"lib/rules.py": CODE, "test_a.py": TEST.format("pkg.rules")})
    (project.root / "pkg").symlink_to("lib")
    (tmp_path / "link").symlink_to(project.root)
    args = f"--rootdir={tmp_path / 'link'}", str(tmp_path / "link" / "test_a.py::test_fee")
    assert outcome(project, *args) == [("lib/rules.py", "killed")] * 2


def test_an_installed_copy_is_mutated_unless_it_is_stale(project, tmp_path):
    project.write({"src/pkg/__init__.py": CODE, "tests/test_a.py": TEST.format("pkg")})
    site = project.root / ".tox" / "site-packages"
    shutil.copytree(project.root / "src", site)
    project.env["PYTHONPATH"] = str(site)
    assert outcome(project) == [("src/pkg/__init__.py", "killed")] * 2

    project.write({"src/pkg/__init__.py": CODE + "MORE = 1\n"})
    run = project.reqmut("--reqmut-fail-under=0")
    assert (run.status, run.mutants()) == (1, [])
    assert "stale" in run.out
    assert "src/pkg/__init__.py" in run.out


def test_named_sources_count_though_no_test_loads_them(project):
    files = {
        "app/rules.py": CODE,
        "app/idle.py": CODE,
        "app/bad.py": "def (",
        "test_a.py": TEST.format("app.rules"),
    }
    run = project.write(files).reqmut("--reqmut-operators=number", "--reqmut-source=app")
    assert {(m["path"], m["status"]) for m in run.mutants()} == {
        ("app/rules.py", "killed"),
        ("app/idle.py", "uncovered"),
    }
    assert "app/bad.py" in run.out


def test_files_as_editors_save_them(project):
    files = {
        "crlf.py": CODE.replace("\n", "\r\n").encode(),
        "bom.py": CODE.encode("utf-8-sig"),
        "latin.py": f"# coding: latin-1\n{CODE}".replace("7", "len('é') * 7").encode("latin-1"),
        "tabs.py": CODE.replace("    ", "\t").rstrip().encode(),
    }
    tests = {f"test_{name}": TEST.format(name[:-3]) for name in files}
    assert sorted(outcome(project.write({**files, **tests}))) == sorted(
        [(n, "killed") for n in files] * 2
    )
