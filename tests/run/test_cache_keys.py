"""What the cache's keys take in, worked out with no process."""

import json

import pytest

from pytest_reqmut.cache.inputs import Inputs, Usage, packages
from pytest_reqmut.cache.variables import variables_that_count
from pytest_reqmut.core.launch import Launch
from pytest_reqmut.observe.project import Project

NAMES = ["API_URL", "BUILD_NUMBER", "GIT_DEPTH", "MY_SHELL_THING", "PGHOST", "SHLVL", "TZ"]


@pytest.mark.parametrize(
    "read, expected",
    [
        ([], ["PGHOST", "TZ"]),
        (["BUILD_NUMBER", "SHLVL"], ["BUILD_NUMBER", "PGHOST", "TZ"]),
        (["*"], ["API_URL", "MY_SHELL_THING", "PGHOST", "TZ"]),
    ],
)
def test_a_variable_counts_if_tests_may_read_it(read, expected):
    assert variables_that_count(NAMES, read) == expected


@pytest.mark.parametrize(
    "name, usage, counts",
    [
        ("prices.json", Usage(), True),
        ("NOTES.md", Usage(), False),
        ("NOTES.md", Usage(read=frozenset(["NOTES.md"])), True),
        ("out.json", Usage(written=frozenset(["out.json"])), False),
        (".coverage", Usage(), False),
    ],
)
def test_which_files_count(tmp_path, name, usage, counts):
    def key(text):
        (tmp_path / name).write_text(text)
        launch = Launch((), str(tmp_path), str(tmp_path), {}, ())
        return Inputs(Project(tmp_path, launch, ()), launch, "", ()).everything(usage)

    assert (key("one") != key("two")) is counts


@pytest.mark.parametrize(
    "origin, counts",
    [
        ({"url": "https://example.com/lib.git", "vcs_info": {"vcs": "git"}}, True),
        ({"url": "file:///conda/build/work", "dir_info": {}}, True),
        ({"url": "file:///elsewhere", "dir_info": {"editable": True}}, False),
        ({"url": "file:///my%20project", "dir_info": {}}, False),
    ],
)
def test_a_package_counts_wherever_it_came_from_unless_it_is_the_project(tmp_path, origin, counts):
    (info := tmp_path / "lib-1.0.dist-info").mkdir()
    (info / "direct_url.json").write_text(json.dumps(origin))

    def key(record):
        (info / "RECORD").write_text(record)
        return packages([str(tmp_path)], "/my project")

    assert (key("one") != key("two")) is counts
