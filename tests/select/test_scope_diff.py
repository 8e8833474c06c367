"""--reqmut-diff on real git repositories, with a made-up plan: one mutant on each line."""

import ast
import re
import shutil
import subprocess

import pytest

from pytest_reqmut.core.model import (
    CheckedTest,
    Edit,
    Link,
    Mutant,
    Plan,
    Requirement,
    Trace,
)
from pytest_reqmut.core.settings import Settings
from pytest_reqmut.core.sources import read_source
from pytest_reqmut.mutate.patches import read_patches
from pytest_reqmut.select import changed_sources, check_early, narrow

FILES = {
    "SPEC.md": "# Rules\n\n- [R1] One.\n- [R2] Two.\n- [R3] Three.\n- [R4] Four.\n",
    "src/app.py": "A = 1  # R1\nB = 2  # R1\n\nC = 3  # R2\nD = 4  # R3\nE = 5  # R4\nF = 6\n",
    "tests/test_a.py": """
        import pytest

        from app import A

        BASE = 1


        @pytest.fixture
        def amount():
            return BASE


        # R1
        def test_one(amount):
            assert A == amount


        # R1
        def test_one_more():
            assert A


        # R2
        def test_two():
            assert open("tests/rates.csv")
        """,
    "tests/sub/test_b.py": """
        from helpers import make


        # R3
        def test_three():
            assert make()
        """,
    "tests/sub/conftest.py": "OPTION = 1\n",
    "tests/helpers.py": "from deep import make\n",
    "tests/deep.py": "def make():\n    return 1\n",
    "tests/rates.csv": "1,2\n",
    "logo.png": b"\x89PNG\0\1",
}


def git(folder, *args):
    identity = "-c", "user.name=Test", "-c", "user.email=test@example.com"
    subprocess.run(["git", *identity, *args], cwd=folder, check=True, capture_output=True)


def commit(folder):
    git(folder, "add", ".")
    git(folder, "commit", "-qm", "Change")


@pytest.fixture
def root(project):
    """The rootdir lies below the top of the repository."""
    project.write(FILES)
    git(project.root.parent, "init", "-qb", "main")
    commit(project.root)
    return project.root


def edit(path, old, new):
    text = path.read_text()
    assert old in text
    path.write_text(text.replace(old, new, 1))


def in_scope(root, ref="main", **options):
    """The rows, and the first letter of each mutated line."""
    tests, links = [], {}
    for file in sorted(root.glob("tests/**/test_*.py")):
        path, lines = file.relative_to(root).as_posix(), file.read_text().splitlines()
        for node in ast.parse(file.read_text()).body:
            if getattr(node, "name", "").startswith("test"):
                id = f"{path}::{node.name}"
                tests.append(CheckedTest(id, "valid", path, node.lineno, node.end_lineno))
                for tag in re.findall(r"R\d", lines[node.lineno - 2]):
                    links.setdefault(tag, []).append(Link(id, path, node.lineno - 1, "comment"))
    requirements = tuple(
        Requirement(id, path="SPEC.md", links=tuple(links.get(id, ())))
        for id in re.findall(r"R\d", (root / "SPEC.md").read_text())
    )
    sources = {file.relative_to(root).as_posix(): read_source(file) for file in root.glob("src/*")}
    mutants = [
        Mutant(line[0], path, n, "number", (Edit(path, n, n, ""),), requirements=tuple(owners))
        for path, source in sources.items()
        for n, line in enumerate(source.text.splitlines(), 1)
        if line[:1].isupper()
        for owners in [re.findall(r"R\d", line)]
    ]
    settings, trace = Settings(root, diff=ref, **options), Trace(requirements)
    plan = Plan(requirements, (*mutants, *read_patches(settings, trace).mutants))
    plan, _ = narrow(plan, trace, tests, sources, (), settings)
    names = sorted(mutant.name or mutant.id for mutant in plan.mutants)
    return " ".join(row.id for row in plan.requirements), "".join(names)


NOTHING = "", ""
R1, R2, R3 = ("R1", "AB"), ("R2", "C"), ("R3", "D")
FIRST_FILE = "R1 R2", "ABC"
NEW_TEST = "import os\n\n\n# R4\ndef test_four():\n    assert os\n\n\n# R2"
EDITS = {
    "changed line": ("src/app.py", "B = 2", "B = 7", ("R1", "B")),
    "shared line": ("src/app.py", "F = 6", "F = 7", ("", "F")),
    "deleted line": ("src/app.py", "D = 4  # R3\n", "", ("R2 R4", "CE")),
    "commented out": ("src/app.py", "D = 4", "# D = 4", ("R2 R4", "CE")),
    "lines move": ("src/app.py", "A = 1", "# About.\n\nA = 1", NOTHING),
    "deleted blank": ("src/app.py", "\n\n", "\n", NOTHING),
    "reworded": ("SPEC.md", "Two.", "Twice.", R2),
    "reworded, no tests": ("SPEC.md", "Four.", "More.", ("R4", "E")),
    "new requirement": ("SPEC.md", "- [R1]", "- [R5] Five.\n- [R1]", ("R5", "")),
    "spec's title": ("SPEC.md", "# Rules", "# The rules\n\nThey are few.", NOTHING),
    "test body": ("tests/test_a.py", "A == amount", "A", R1),
    "comment in a test": ("tests/test_a.py", "assert A\n", "assert A\n    # More to come.\n", R1),
    "new test and import": ("tests/test_a.py", "# R2", NEW_TEST, ("R4", "E")),
    "moved tag": ("tests/test_a.py", "# R2", "# R4", ("R2 R4", "CE")),
    "deleted test": ("tests/test_a.py", "# R1\ndef test_one_more():\n    assert A\n\n\n", "", R1),
    "fixture": ("tests/test_a.py", "return BASE", "return 1", R1),
    "fixture's constant": ("tests/test_a.py", "BASE = 1", "BASE = 1.0", R1),
    "autouse": ("tests/test_a.py", "fixture\n", "fixture(autouse=True)\n", FIRST_FILE),
    "pytestmark": ("tests/test_a.py", "BASE = 1", "BASE = 1\npytestmark = []", FIRST_FILE),
    "conftest": ("tests/sub/conftest.py", "1", "2", R3),
    "helper's helper": ("tests/deep.py", "1", "2", R3),
    "data file": ("tests/rates.csv", "1", "3", FIRST_FILE),
}


@pytest.mark.parametrize("kind", EDITS)
def test_an_uncommitted_edit(root, kind):
    path, old, new, expected = EDITS[kind]
    edit(root / path, old, new)
    assert in_scope(root) == expected


def test_empty_binary_and_rename_only_diffs_have_nothing_to_check(root, project):
    assert in_scope(root) == NOTHING
    project.write({"logo.png": b"\0\2", "tests/__pycache__/test_a.pyc": b"\0"})
    project.write({"src/app.py": FILES["src/app.py"].replace("\n", "\r\n").encode()})
    assert in_scope(root) == NOTHING
    project.write({"src/app.py": FILES["src/app.py"]})
    git(root, "mv", "tests/test_a.py", "tests/test_c.py")
    (root / "src/app.py").rename(root / "src/main.py")
    assert in_scope(root) == NOTHING


def test_a_renamed_file_counts_with_its_changed_lines_only(root):
    git(root, "mv", "src/app.py", "src/main.py")
    edit(root / "src/main.py", "C = 3", "C = 9")
    assert in_scope(root) == R2


def test_a_deleted_test_file_brings_back_its_requirements(root):
    (root / "tests/test_a.py").unlink()
    assert in_scope(root) == FIRST_FILE


def test_committed_staged_and_untracked_work_counts_from_the_merge_base(root, project):
    git(root, "checkout", "-qb", "upstream")
    edit(root / "src/app.py", "E = 5", "E = 9")
    commit(root)
    git(root, "checkout", "-q", "main")
    edit(root / "src/app.py", "A = 1", "A = 9")
    commit(root)
    edit(root / "src/app.py", "C = 3", "C = 9")
    git(root, "add", ".")
    project.write({'src/-odd "é" *.py': "G = 7\n"})
    assert in_scope(root, "upstream") == ("R1 R2", "ACG")
    assert in_scope(root, "upstream", only=("R2",)) == R2


def test_the_users_git_configuration_changes_nothing(root, project):
    project.write({".gitattributes": "*.py -diff\n"})
    for setting in (
        "diff.noprefix true",
        "diff.relative true",
        "diff.renames false",
        "diff.external false",
        "color.ui always",
    ):
        git(root, "config", *setting.split())
    git(root, "mv", "src/app.py", "src/é a.py")
    edit(root / "src/é a.py", "C = 3", "C = 9")
    assert in_scope(root) == R2


def test_a_patch_is_in_scope_when_it_is_new_or_has_gone_stale(root, project):
    patch = "--- a/src/app.py\n+++ b/src/app.py\n@@\n-F = 6\n+F = 0\n"
    project.write({"tests/patches/R1-x.patch": patch})
    patches = root / "tests/patches"
    assert in_scope(root, patches=patches) == ("R1", "R1-x.patch")
    commit(root)
    assert in_scope(root, patches=patches) == NOTHING
    edit(root / "src/app.py", "F = 6", "F = 7")
    assert in_scope(root, patches=patches) == ("R1", "FR1-x.patch")


@pytest.mark.parametrize("ref", ["mian", "--all", "^main", "main..HEAD", "HEAD:project"])
def test_an_unknown_ref_is_refused(root, ref):
    with pytest.raises(pytest.UsageError, match="git knows no such ref"):
        check_early(Settings(root, diff=ref))


def test_a_shallow_clone_is_refused_when_it_lacks_the_merge_base(root, tmp_path_factory):
    git(root, "checkout", "-qb", "feature")
    edit(root / "src/app.py", "A = 1", "A = 9")
    commit(root)
    clone = tmp_path_factory.mktemp("clone")
    git(clone, "clone", "--depth=1", "--no-single-branch", root.parent.as_uri(), ".")
    for ref, message in [
        ("origin/main", "shallow clone; run `git fetch --unshallow`"),
        ("HEAD~1", "shallow clone"),
        ("main", "did you mean origin/main"),
    ]:
        with pytest.raises(pytest.UsageError, match=message):
            check_early(Settings(clone, diff=ref))
    git(clone, "fetch", "--unshallow")
    assert in_scope(clone / "project", "origin/main") == ("R1", "A")


def test_a_folder_outside_any_repository_is_refused(root, monkeypatch):
    shutil.rmtree(root.parent / ".git")
    monkeypatch.setenv("GIT_CEILING_DIRECTORIES", str(root.parent))
    monkeypatch.setenv("LC_ALL", "C")
    with pytest.raises(pytest.UsageError, match="not a git repository"):
        check_early(Settings(root, diff="main"))


def test_a_hook_in_a_linked_worktree_sees_what_the_main_checkout_would(
    root, tmp_path_factory, monkeypatch
):
    linked = tmp_path_factory.mktemp("linked")
    git(root, "worktree", "add", "-qb", "work", linked)
    edit(linked / "project/src/app.py", "C = 3", "C = 9")
    monkeypatch.setenv("GIT_DIR", str(root.parent / ".git/worktrees" / linked.name))
    monkeypatch.setenv("GIT_INDEX_FILE", ".git/index")
    assert in_scope(linked / "project") == R2


def test_changed_files_are_mutated_unless_they_are_tests_tooling_or_outside_the_source(
    root, project
):
    names = "src/new.py lib/new.py tests/new.py docs/conf.py src/migrations/one.py setup.py"
    project.write(dict.fromkeys(names.split(), "X = 1\n"))
    (root / "src/app.py").unlink()
    assert changed_sources(Settings(root, diff="main")) == ["lib/new.py", "src/new.py"]
    assert changed_sources(Settings(root, diff="main", sources=(root / "lib",))) == ["lib/new.py"]
    assert changed_sources(Settings(root)) == []
