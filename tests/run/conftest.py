import sys
from contextlib import ExitStack

import pytest

from pytest_reqmut.core.launch import Launch, UserRun
from pytest_reqmut.core.model import Trace
from pytest_reqmut.core.progress import Progress
from pytest_reqmut.observe.baseline import run_baseline
from pytest_reqmut.observe.project import Project
from pytest_reqmut.observe.suite import Suite
from pytest_reqmut.verify.verifier import Verifier
from pytest_reqmut.worker.pool import Pool


@pytest.fixture
def parallel(project):
    project.jobs = 2


@pytest.fixture(params=["kernel", "no kernel"])
def any_guard(request, project, tmp_path):
    """Without its module for seccomp, a worker has only what it would have on another system."""
    if request.param == "no kernel":
        hide = "import sys\nsys.modules['pytest_reqmut.worker.guard.seccomp'] = None\n"
        project.write({"../site/sitecustomize.py": hide}).env["PYTHONPATH"] = str(tmp_path / "site")
    return request.param


@pytest.fixture
def verifier_of(project, tmp_path):
    """Writes files, and gives a verifier with real workers on them."""
    with ExitStack() as stack:

        def start(files, disposable=()):
            root = str(project.write(files).root)
            launch = Launch((), root, root, project.env, (root, *sys.path[1:]))
            tree = Project(project.root, launch, ())
            pool = Pool(launch, tree.copies, project.jobs, str(tmp_path), disposable)
            stack.callback(pool.close)
            suite = Suite(run_baseline(pool, UserRun(), ["cold"], True), tree)
            return Verifier(suite, pool, Trace(), Progress())

        yield start
