"""Tagging witnesses, and merging them into one file."""

import pytest

from pytest_reqmut.agents.accept.merging import merged
from pytest_reqmut.agents.tagging import tagged

HEAD = '"""Witnesses."""\n'
FIRST = """\
from os import sep
import pytest
LIMIT = 1
def limit():
    return LIMIT
def same():
    return 0
def test_it():
    assert limit() == 1
"""
FIXTURE = "import pytest\n@pytest.fixture\ndef client():\n    return 1\n"


def test_a_merged_module_keeps_each_tests_meaning_and_shares_what_is_the_same():
    second = FIRST.replace("1", "2").replace("sep", "name") + "    assert dict(limit=0).keys()\n"
    found = merged(merged(HEAD, FIRST).text, second)
    assert found.text.startswith(f"{HEAD}\nfrom os import name, sep\n\nimport pytest\n\n\n")
    assert found.tests == ["test_it_2"] and found.text.count("def same") == 1
    assert "dict(limit=0)" in found.text
    module = {}
    exec(found.text, module)
    module["test_it"]()
    module["test_it_2"]()


@pytest.mark.parametrize(
    "first, second",
    [
        ("import datetime\n", "from datetime import datetime\n"),
        ("", "import pytest\npytestmark = pytest.mark.slow\n"),
        ("", FIXTURE.replace("fixture", "fixture(autouse=True)")),
        (FIXTURE, "def test_b(client): pass\n"),
        ("", "import os\nos.environ['A'] = '1'\n"),
    ],
)
def test_modules_that_would_change_each_other_are_not_merged(first, second):
    assert merged(f"{HEAD}{first}def test_a(): pass\n", second) is None


def test_a_new_fixture_does_not_hide_one_that_the_file_uses():
    found = merged(f"{HEAD}def test_a(client): pass\n", f"{FIXTURE}def test_b(client): pass\n")
    assert "def test_a(client)" in found.text and "def test_b(client_2)" in found.text


def test_a_persons_comments_and_line_endings_stay():
    text = f"{HEAD}import sys  # why\n\n# Checked.\ndef test_a(): pass\n".replace("\n", "\r\n")
    found = merged(text, "import os\ndef test_b(): pass\n").text
    assert "import sys  # why\r\nimport os\r\n" in found and "# Checked.\r\ndef test_a" in found
    assert found.count("\n") == found.count("\r\n")


@pytest.mark.parametrize(
    "source",
    [
        "# R8\ndef test_a(): pass\n",
        "# R8\n# More.\n@mark\ndef test_a(): pass\n",
        "@mark\n# R1, R8: why\ndef test_a(): pass\n",
        "def test_a():  # R8\n    pass\n",
        "def test_a():\n    # R8\n    pass\n",
        "def test_a():\n    '''R8: why'''\n",
        "import pytest\n@pytest.mark.req('R8')\ndef test_a(): pass\n",
    ],
)
def test_a_test_that_has_its_tag_gets_no_second_one(source):
    assert tagged(source, "R8") == source


@pytest.mark.parametrize(
    "tag, clause, above, wanted",
    [
        ("fees:R8", "", "# R8, R80\n", "# fees:R8, R80\n"),
        ("R8", "", "# R80\n", "# R80\n# R8\n"),
        ("R8", "Unlike FR-002, it is free", "", "# R8\n"),
        ("fees:Daily cap", "", "", 'import pytest\n@pytest.mark.req("fees:Daily cap")\n'),
    ],
)
def test_a_tag_carries_its_spec_and_names_no_other_requirement(tag, clause, above, wanted):
    assert tagged(f"{above}def test_a(): pass\n", tag, clause) == f"{wanted}def test_a(): pass\n"
