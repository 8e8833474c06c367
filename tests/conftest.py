import os

import pytest
from project import Project
from servers import mariadb, postgresql, redis_server  # noqa: F401

# Under tox this is pytest's default cache folder, which all the tests' projects would share.
os.environ.pop("TOX_ENV_DIR", None)

PLAIN_FIXTURES = {"capsys", "monkeypatch", "request", "tmp_path", "tmp_path_factory"}


@pytest.fixture
def project(tmp_path):
    """An empty folder in which real pytest processes run."""
    return Project(tmp_path / "project")


def pytest_itemcollected(item):
    """Mark as quick the tests that have no way to start a process."""
    cases = getattr(item, "callspec", None)
    fixtures = set(item.fixturenames) - set(cases.params if cases else ())
    if fixtures <= PLAIN_FIXTURES and not {"Project", "subprocess"} & vars(item.module).keys():
        item.add_marker("quick")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return refuse_skips((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return refuse_skips((yield))


def refuse_skips(report):
    """Where every program is meant to be installed, a test that lacks one fails."""
    if report.skipped and os.environ.get("REQMUT_TESTS_NEED_ALL"):
        reason = str(report.longrepr[-1] if isinstance(report.longrepr, tuple) else "")
        if reason.startswith(("Skipped: needs ", "Skipped: could not import")):
            report.outcome, report.longrepr = "failed", reason
    return report
