"""Only what the project's tracked files spell out may be shown."""

import subprocess
from enum import IntEnum

import pytest

from pytest_reqmut.core.harmless import Harmless

SOURCE = """
LIMIT, RATE = 50, 2.5
def ship(order, zone="EU", mark=b"ok", size="E"):
    raise ValueError("order is too heavy")  # a horse could not pull it
"""


@pytest.fixture
def root(tmp_path):
    (tmp_path / "shop.py").write_text(SOURCE)
    (tmp_path / "local.py").write_text("TOKEN, PIN = 'tok_local', 73914\n")
    (tmp_path / ".env").write_text("TOKEN='tok_env'\n")
    (tmp_path / ".gitignore").write_text("local.py\n")
    return tmp_path


@pytest.mark.parametrize("value", [None, True, "", 50, -50, 2.5, "EU", b"ok", []])
def test_literals_are_harmless(root, value):
    assert Harmless(root).allows(value)


@pytest.mark.parametrize(
    "value",
    ["tok_local", "tok_env", 73914, b"tok", "E", {"tok_env": 1}, [50, 1], IntEnum("Tok", "A").A],
)
def test_nothing_else_is_harmless(root, value):
    assert not Harmless(root).allows(value)


def test_in_a_repository_only_tracked_files_count(root):
    (root / "untracked.py").write_text("KEY = 'tok_untracked'\n")
    (root / "link.py").symlink_to("local.py")
    subprocess.run(["git", "init", "-q"], cwd=root, check=True)
    subprocess.run(["git", "add", "shop.py", "link.py", ".env"], cwd=root, check=True)
    asked = ["EU", "tok_untracked", "tok_local", "tok_env"]
    assert list(filter(Harmless(root).allows, asked)) == ["EU"]


def test_a_new_text_widens_only_the_judge_that_includes_it(root):
    judge = Harmless(root)
    wider = judge.including(["assert ship(17) == 'big'", "not Python: parcel"])
    message = "assert 'big' == 17 in parcel in 'EU'"
    assert wider.text(message) == message
    assert not judge.allows("big")


def test_nothing_counts_where_git_cannot_answer(root):
    (root / ".git").write_text("not a repository")
    assert not Harmless(root).allows("EU")


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("assert 2.5 == 50", None),
        ("shop.py:14: ValueError: order is too heavy", None),
        ("TypeError: unsupported operand type(s) for +: 'int' and 'NoneType'", None),
        ("assert 73914 == 50", "assert <hidden> == 50"),
        ("assert {'EU': 'Bearer tok'} == b'tok'", "assert {'EU': <hidden>} == <hidden>"),
        ("assert 'order...heavy' == 'EU'", "assert <hidden> == 'EU'"),
        ("OSError: postgres://zone:s3cret@ship/order", "OSError: <hidden>"),
        ("got correct horse staple\n  - tok_env", "got <hidden>\n  - <hidden>"),
        ("KeyError: 'tok_e", "KeyError: <hidden>"),
        ("assert [50, 1, 50] == 0", "assert <hidden> == 0"),
        ("got $%&*!?", "got <hidden>"),
    ],
)
def test_text_keeps_only_harmless_parts(root, text, shown):
    assert Harmless(root).text(text) == (shown or text)
