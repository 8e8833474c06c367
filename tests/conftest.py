import pytest
from project import Project


@pytest.fixture
def project(tmp_path):
    """An empty folder in which real pytest processes run."""
    return Project(tmp_path / "project")
