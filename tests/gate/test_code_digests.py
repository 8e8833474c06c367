"""Which of the cache's digests an edit changes, with made-up coverage and no process."""

from types import SimpleNamespace

import pytest

from pytest_reqmut.cache.code import Code

FILES = {
    "app.py": '''\
def one():
    """One."""
    return LIMIT
@route("/")
def two():
    return 2
LIMIT = 3
DEBUG = False
''',
    "test_app.py": """\
from app import one, two
def test_one():
    assert one()
def test_two():
    assert two()
""",
}
LINES = {"test_app.py::test_one": (3, 3), "test_app.py::test_two": (6, 5)}


def digests(root, files):
    for path, text in files.items():
        (root / path).write_text(text)
    ran = (
        {path: frozenset([(n, n)]) for path, n in zip(FILES, at, strict=True)}
        for at in LINES.values()
    )
    suite = SimpleNamespace(
        project=SimpleNamespace(root=root),
        used=set(files),
        ids=list(LINES),
        states=["valid"] * 2,
        descriptions=[SimpleNamespace(id=id, doctest=False) for id in LINES],
        activity=[SimpleNamespace(arcs=arcs) for arcs in ran],
        outside=SimpleNamespace(arcs={"app.py": frozenset([(-1, 1), (1, 4), (4, 5), (5, 7)])}),
        read_at_import=set(),
        readers={},
        untraceable=set(),
    )
    code = Code(suite, files)
    return {"shared": code.shared, **{id[-3:]: digest for id, digest in code.tests.items()}}


@pytest.mark.parametrize(
    ("path", "old", "new", "void"),
    [
        ("app.py", '"""One."""', '"""The first."""  # a comment', set()),
        ("app.py", "return LIMIT", "return -LIMIT", {"one"}),
        ("app.py", "return 2", "return 4", {"two"}),
        ("app.py", "= 3", "= 4", {"one"}),
        ("app.py", '"/"', '"/two"', {"two", "shared"}),
        ("app.py", "False", "True", {"shared"}),
        ("test_app.py", "assert two()", "two()", {"two"}),
        ("test_app.py", "from app", "from .app", {"one", "two"}),
    ],
)
def test_an_edit_voids_only_what_it_can_affect(tmp_path, path, old, new, void):
    before = digests(tmp_path, FILES)
    after = digests(tmp_path, {**FILES, path: FILES[path].replace(old, new)})
    assert {name for name in before if before[name] != after[name]} == void
