import os

import pytest
from project import Project

# Under tox this is pytest's default cache folder, which all the tests' projects would share.
os.environ.pop("TOX_ENV_DIR", None)


@pytest.fixture
def project(tmp_path):
    """An empty folder in which real pytest processes run."""
    return Project(tmp_path / "project")
