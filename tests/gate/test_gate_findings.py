"""Requirements, settings and the impact of a change, on real git repositories and made-up runs."""

import os
from dataclasses import replace

import pytest
from branch import changes, edit, git, start

from pytest_reqmut.changes.impact import Impact
from pytest_reqmut.changes.reach import Reach
from pytest_reqmut.changes.settings import ConfigChanges
from pytest_reqmut.compare.base import base_folder
from pytest_reqmut.compare.doubts import unconcerned_tests
from pytest_reqmut.compare.requirements import requirement_changes
from pytest_reqmut.compare.versions import Versions
from pytest_reqmut.core.git import Repository
from pytest_reqmut.core.model import CheckedTest, Footprints, Link, Mutant, Requirement, Result
from pytest_reqmut.core.sources import read_source


def row(id, text, *tests, **fields):
    links = tuple(Link(f"t.py::{test}", "t.py", 1, "comment") for test in tests)
    return Requirement(id, text, "SPEC.md" if text else "", 1, links, **fields)


ONE, TWO, TAG = row("R1", "One.", "a", "b"), row("R2", "Two."), row("R9", "", "c")
ROWS = {
    "nothing": ([ONE, TWO, TAG], []),
    "new, untested": ([ONE, TWO, TAG, row("R3", "Three.")], ["worse untested R3"]),
    "new, skipped": ([ONE, TWO, TAG, row("R3", "Three.", "skipped")], ["worse untested R3"]),
    "new, tested in parts": (
        [ONE, TWO, TAG, row("R3", "Three."), row("R3a", "Part.", "c", parent="R3")],
        [],
    ),
    "untagged": ([row("R1", "One."), TWO, TAG], ["worse lost-tests R1"]),
    "first test": ([ONE, row("R2", "Two.", "c"), TAG], ["better first-tests R2"]),
    "reworded": ([replace(ONE, text="Uno."), TWO, TAG], ["worse reworded R1"]),
    "reworded and retagged": ([row("R1", "Uno.", "a", "c"), TWO, TAG], ["worse reworded R1"]),
    "reworded with a test": ([row("R1", "Uno.", "a", "new"), TWO, TAG], ["review reworded R1"]),
    "reworded and accepted": ([ONE, replace(TWO, text="Dos."), TAG], ["review reworded R2"]),
    "rewrapped": ([replace(ONE, text=" One.\n"), TWO, TAG], []),
    "renumbered": ([replace(ONE, id="R2"), replace(TWO, id="R1"), replace(TAG, id="R8")], []),
    "deleted from the spec": ([TWO, TAG], ["review deleted R1"]),
    "its only tag deleted": ([ONE, TWO], ["worse lost-tests R9"]),
}


@pytest.mark.parametrize("kind", ROWS)
def test_requirements(project, kind):
    start(project, {"SPEC.md": "Before.\n"})
    accepted = 'version = 1\n[accepted]\n"R2" = "Dos."\n'
    project.write({"SPEC.md": "Now.\n", "reqmut-map.toml": accepted})
    tests = (CheckedTest(f"t.py::{name}") for name in ("a", "b", "c", "new"))
    before = Result(
        requirements=(ONE, TWO, TAG),
        mutants=(Mutant("m", "app.py", 1, "number", (), requirements=("R9",)),),
        tests=(*tests, CheckedTest("t.py::skipped", "skipped")),
    )
    rows, expected = ROWS[kind]
    now = replace(before, requirements=tuple(rows))
    found = requirement_changes(
        Versions(project.root, changes(project), before, now), {"t.py::new"}
    )
    assert [f"{c.effect} {c.kind} {c.requirement}" for c in found] == expected


PYPROJECT = '[tool.pytest.ini_options]\naddopts = "-q"\nreqmut_source = ["src"]\n'
SETTINGS = {
    "another tool's": (
        {"pyproject.toml": PYPROJECT + "[tool.x]\na = 1\n", "x.toml": "["},
        [],
        False,
    ),
    "ours": ({"pyproject.toml": PYPROJECT.replace("src", "src/a")}, ["reqmut_source"], False),
    "pytest's": ({"pyproject.toml": PYPROJECT.replace("-q", "-k easy")}, [], True),
    "ours in addopts": (
        {"pyproject.toml": PYPROJECT.replace("-q", "-o reqmut_operators=order")},
        ["addopts"],
        True,
    ),
    "line endings": ({"pyproject.toml": PYPROJECT.replace("\n", "\r\n").encode()}, [], False),
    "an empty file hides them": ({"pytest.ini": ""}, ["reqmut_source"], True),
    "a file that pytest passes over": ({"tox.ini": "[pytest]\nreqmut_limit = 1\n"}, [], False),
    "a file for -c": ({"ci.ini": "[pytest]\nreqmut_limit = 1\n"}, ["reqmut_limit"], False),
}


@pytest.mark.parametrize("kind", SETTINGS)
def test_settings(project, kind):
    start(project, {"pyproject.toml": PYPROJECT})
    files, keys, affect_tests = SETTINGS[kind]
    found = ConfigChanges(project.write(files).root, changes(project))
    assert [change.text.split()[0] for change in found.listed()] == keys
    assert found.affect_tests == affect_tests


FILES = {
    "app/rules.py": "LIMIT = 3\nDEBUG = 0\ndef one():\n    return LIMIT\ndef two():\n    return 2",
    "app/page.html": "<p>\n",
    "tests/conftest.py": "import pytest\n@pytest.fixture\ndef amount():\n    return 1\n",
    "tests/helpers.py": "def check(value):\n    assert value\ndef other():\n    pass\n",
    "tests/test_a.py": """
        from helpers import check
        def test_one(amount):
            "About one."
            assert one() == amount
        @pytest.mark.parametrize("n", [1, 2])
        def test_two(n):
            check(two())
        """,
    "README.md": "Hello.\n",
    "prompts/system.md": "Be kind.\n",
    "lib/checks.py": "def same(a, b):\n    assert a == b\n",
}
BOTH = "one two"
IMPACTS = {
    "prose": ("README.md", "Hello", "Bye", "", ""),
    "a docstring": ("tests/test_a.py", "About one.", "More.", "", ""),
    "a comment": ("tests/test_a.py", "== amount", "== amount  # checked", "", ""),
    "an assertion": ("tests/test_a.py", "== amount", ">= amount", "one", "one"),
    "one more assertion": ("tests/test_a.py", "    assert", "    assert 1\n    assert", "", "one"),
    "a longer end": ("tests/test_a.py", "== amount\n", "== amount\n    two()\n", "", "one"),
    "an early end": ("tests/test_a.py", "    assert", "    return\n    assert", "one", "one"),
    "a generator": ("tests/test_a.py", "== amount\n", "== amount\n    yield\n", "one", "one"),
    "a namesake": ("tests/test_a.py", "(two())\n", "(two())\ndef test_one(): ...\n", "one", "one"),
    "one more case": ("tests/test_a.py", "[1, 2]", "[0, 1, 2]", "", "two"),
    "one case less": ("tests/test_a.py", "[1, 2]", "[2]", "two", "two"),
    "a relative import": ("tests/test_a.py", "from helpers", "from ..helpers", "two", ""),
    "a fixture": ("tests/conftest.py", "1", "2", "one", "one"),
    "a helper": ("tests/helpers.py", "assert value", "pass", "two", "two"),
    "an unused helper": ("tests/helpers.py", "pass", "return", "", ""),
    "a hook": ("tests/conftest.py", "1\n", "1\ndef pytest_runtest_call(): ...\n", BOTH, BOTH),
    "an import": ("tests/test_a.py", "from helpers", "from fakes", "two", ""),
    "a function that it runs": ("app/rules.py", "return 2", "return 4", "", ""),
    "a constant that it reads": ("app/rules.py", "= 3", "= 4", "", ""),
    "a framework's setting": ("app/rules.py", "= 0", "= 1", BOTH, ""),
    "the code's data": ("app/page.html", "p", "b", BOTH, ""),
    "prose that is read": ("prompts/system.md", "kind", "brief", BOTH, ""),
    "code that runs unmutated": ("lib/checks.py", "assert a", "a", BOTH, ""),
}
RUN_AT_BASE = {"a function that it runs": "two", "a constant that it reads": "one"}


@pytest.mark.parametrize("kind", IMPACTS)
def test_the_tests_that_a_change_disturbs_or_rewrites(project, kind):
    start(project, FILES)
    path, old, new, disturbed, rewritten = IMPACTS[kind]
    edit(project, path, old, new)
    lines = {"tests/test_a.py::test_one": 4, "tests/test_a.py::test_two": 6}
    result = Result(
        tests=tuple(CheckedTest(id, path="tests/test_a.py") for id in lines),
        sources={"app/rules.py": read_source(project.root / "app/rules.py")},
    )
    impact = Impact(project.root, changes(project), result, {"prompts/system.md", "lib/checks.py"})
    found = impact.disturbed, impact.rewritten
    assert [" ".join(sorted(id[-3:] for id in ids)) for ids in found] == [disturbed, rewritten]

    ran = Footprints({}, {id: {"app/rules.py": frozenset([(-1, n)])} for id, n in lines.items()})
    by_path = {change.path: change for change in changes(project)}
    left_out = unconcerned_tests(result, Reach(ran), impact, by_path.get)
    traced = " ".join(sorted(id[-3:] for id in set(lines) - left_out))
    expected = BOTH if path == "tests/test_a.py" else RUN_AT_BASE.get(kind, disturbed)
    assert traced == (BOTH if expected == "two" else expected)  # `one` is the first to run the file


@pytest.mark.parametrize(
    ("condition", "influenced"), [('__name__ == "__main__"', {"a.py"}), ("True", {"a.py", "b.py"})]
)
def test_a_main_block_carries_an_edit_into_no_other_file(project, condition, influenced):
    files = {"a.py": f"def f():\n    return 1\n\nif {condition}:\n    f()\n", "b.py": "B = 1\n"}
    start(project, files)
    edit(project, "a.py", "return 1", "return 2")
    result = Result(sources={path: read_source(project.root / path) for path in files})
    assert Impact(project.root, changes(project), result).code.influenced.keys() == influenced


@pytest.mark.parametrize(("edits", "count"), [(("[1]", "[2]"), 1), (("TestIt", "TestThis"), 0)])
def test_a_classs_cases_rewrite_its_tests_and_its_name_does_not(project, edits, count):
    code = "@mark.parametrize('n', [1])\nclass TestIt:\n    def test_a(self, n): ...\n"
    start(project, {"test_it.py": code})
    edit(project, "test_it.py", *edits)
    name = "TestIt" if count else "TestThis"
    result = Result(tests=(CheckedTest(f"test_it.py::{name}::test_a", path="test_it.py"),))
    assert len(Impact(project.root, changes(project), result).rewritten) == count


def test_a_spec_disturbs_tests_only_if_they_read_it_and_never_rewrites_one(project):
    start(project, {"SPEC.md": "- R1: 3 hours cost $6.\n"})
    edit(project, "SPEC.md", "3 hours cost $6", "0 hours are free")
    result = Result(tests=(CheckedTest("t.py::a"),), specs=("SPEC.md",))
    for read, disturbed in ((), set()), (["SPEC.md"], {"t.py::a"}):
        impact = Impact(project.root, changes(project), result, read)
        assert (impact.disturbed, impact.rewritten) == (disturbed, set())


def test_a_file_outside_a_sparse_checkout_is_no_change(project):
    start(project, {"a.py": "", "far/b.py": "", "far/c.py": "C = 1\n", "near/d.py": "D = 1\n"})
    git(project.root, "switch", "-qc", "change")
    project.write({"far/b.py": "B = 1\n"})
    git(project.root, "rm", "-q", "far/c.py", "near/d.py")
    git(project.root, "commit", "-qam", "Edit")
    git(project.root, "sparse-checkout", "set", "--cone", "near")
    repository = Repository(project.root, "main")
    assert [change.path for change in repository.changes()] == ["near/d.py"]
    assert repository.not_checked_out == ["far/b.py", "far/c.py"]


def test_the_old_side_of_a_file_in_lfs_is_its_contents(project):
    """The filter stands in for Git LFS, which stores a pointer and gives back the contents."""
    pointer = "version https://git-lfs.github.com/spec/v1"
    start(project, {".gitattributes": "*.xlsx filter=big\n"})
    git(project.root, "config", "filter.big.clean", f"sed '1i {pointer}'")
    git(project.root, "config", "filter.big.smudge", "sed 1d")
    project.write({"spec.xlsx": "old\n"})
    git(project.root, "add", ".")
    git(project.root, "commit", "-qm", "Add the spec")
    assert git(project.root, "show", "HEAD:spec.xlsx").startswith(pointer)
    project.write({"spec.xlsx": "newer\n"})
    assert [change.old for change in changes(project)] == [b"old\n"]


def test_gits_own_cure_for_a_folder_of_another_user_is_given_whole(project, monkeypatch):
    start(project, {})
    monkeypatch.setenv("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    with pytest.raises(pytest.UsageError, match=r"git config --global --add safe\.directory"):
        Repository(project.root, "main")


def test_the_default_branch_is_the_remotes_unless_the_local_one_is_current_or_ahead(project):
    def default():
        return Repository(project.root, None).default_branch()

    start(project, {})
    git(project.root, "branch", "-m", "release")
    assert default() == "release"
    git(project.root, "switch", "-qc", "change")
    with pytest.raises(pytest.UsageError, match="reqmut check BRANCH"):
        default()
    git(project.root, "commit", "-q", "--allow-empty", "-m", "Merged by another")
    git(project.root, "update-ref", "refs/remotes/origin/release", "HEAD")
    git(project.root, "symbolic-ref", "refs/remotes/origin/HEAD", "refs/remotes/origin/release")
    assert default() == "origin/release"
    git(project.root, "commit", "-q", "--allow-empty", "-m", "Not pushed")
    git(project.root, "branch", "-f", "release")
    assert default() == "release"


def test_the_base_has_the_old_files_and_the_ignored_ones_and_the_index_is_left_alone(project):
    start(project, {".gitignore": ".env\n", "a.py": "A = 1\n", "old/b.py": "B = 1\n", "c.py": ""})
    git(project.root, "mv", "old", "new")
    project.write({".env": "KEY=1\n", "a.py": "A = 2\n", "more/d.py": "D = 1\n", "c.py": ""})
    project.write({".venv/pyvenv.cfg": ""})
    index = (project.root / ".git/index").read_bytes()
    repository = Repository(project.root, "main")
    with base_folder(repository, repository.changes()) as folder:
        paths = {p.relative_to(folder).as_posix(): p for p in folder.rglob("*")}
        found = {n: p.is_dir() or p.read_text() for n, p in paths.items() if n != ".git"}
        assert (folder / ".venv").is_symlink()
        assert git(folder, "log", "--format=%s") == "Start\n"
    assert found == {
        ".env": "KEY=1\n",
        ".gitignore": ".env\n",
        ".venv": True,
        "a.py": "A = 1\n",
        "c.py": "",
        "old": True,
        "old/b.py": "B = 1\n",
    }
    assert ((project.root / ".git/index").read_bytes(), folder.exists()) == (index, False)
