"""What an agent does in a project: `reqmut task` and `reqmut answer`, as real processes."""

import json
import sys

from project import SHIPPING

REQMUT = [sys.executable, "-c", "import sys, pytest_reqmut.cli as cli; sys.exit(cli.main())"]
IMPORTS = "import pytest\nfrom shipping import Order, shipping_cost\n\n"
AT_75 = "def test_at_75():\n    assert shipping_cost(Order(total=75)) == 0\n"


def shipping(project):
    """With few operators, which is quicker."""
    project.copy(SHIPPING)
    with (project.root / "pytest.ini").open("a") as ini:
        ini.write("reqmut_jobs = 1\nreqmut_operators = boundary\n")
    return project


def reqmut(project, *args):
    return project.python(*REQMUT[1:], *args)


def printed(run):
    assert run.status == 0, run.out
    return json.loads(run.out)


def task(project, *args):
    return printed(reqmut(project, "task", *args))


def answer(project, **items):
    path = project.root.parent / "answer.json"
    path.write_text(json.dumps({"schema": 1, **items}))
    return printed(reqmut(project, "answer", path))


def new_test(name, body, requirement="R1"):
    return {"requirement": requirement, "path": f"tests/test_{name}.py", "source": IMPORTS + body}


def files(project):
    paths = (path.relative_to(project.root) for path in project.root.rglob("*") if path.is_file())
    kept = (path for path in paths if not {".pytest_cache", "__pycache__"} & set(path.parts))
    return {path.as_posix(): (project.root / path).read_bytes() for path in kept}
