import pytest


@pytest.fixture
def parallel(project):
    project.jobs = 2
