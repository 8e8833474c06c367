"""Where a tag may stand, checked on the items that pytest really collects."""

import pickle

import pytest
from project import CASES, Project
from tracing import read, tags

from pytest_reqmut import trace

COLLECT = """
    import pickle
    from pytest_reqmut.worker.describe import describe

    def pytest_collection_finish(session):
        with open("items.pickle", "wb") as file:
            pickle.dump([describe(item) for item in session.items], file)
"""


def collect(project, *args):
    run = project.write({"conftest.py": COLLECT}).pytest("--collect-only", *args)
    assert run.status == 0, run.out
    items = pickle.loads((project.root / "items.pickle").read_bytes())
    specs, settings = read(project.root)
    return items, trace.link_tests(specs, items, settings)


@pytest.fixture(scope="module")
def places(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("places") / "project").copy(CASES / "places")
    return collect(project, "--doctest-modules")


def labels(case):
    rows = (CASES / case / "tags.txt").read_text().splitlines()
    pairs = (row.split(" | ") for row in rows if row and not row.startswith("#"))
    return {test: " ".join(sorted(wanted.split())) for wanted, test in pairs if wanted != "-"}


@pytest.mark.parametrize("case", ["tags", "scoped"])
def test_labelled_cases(project, case):
    _, result = collect(project.copy(CASES / case))
    assert tags(result) == labels(case)
    assert result.stray == ()


def test_every_place(places):
    assert tags(places[1]) == labels("places")


def source_line(path, line):
    return (CASES / "places" / path).read_text().splitlines()[line - 1]


def test_a_link_points_at_its_tag(places):
    forms = set()
    for row in places[1].requirements:
        for link in row.links:
            forms.add(link.form)
            if not link.form.endswith("name") and "computed" not in link.test:
                assert row.id in source_line(link.path, link.line).replace("_", "-"), link
    assert {"banner", "case comment", "class docstring", "file name", "marker"} < forms


@pytest.mark.parametrize(
    "name, path, first, last",
    [
        ("test_bare_decorator", "test_places.py", "@bare", ")"),
        ("test_inherited", "mixins.py", "def test_inherited(self):  # R21", "assert self"),
        ("test_property", "test_places.py", "@given(strategies.none())", "assert value is None"),
    ],
)
def test_the_span_of_a_test(places, name, path, first, last):
    item = next(item for item in places[0] if item.id.endswith(f"::{name}"))
    assert item.path == path
    assert source_line(path, item.line).strip() == first
    assert source_line(path, item.end_line).strip() == last


def test_items_that_are_not_python(project):
    project.write({"test_notes.txt": ">>> 1 + 1\n2\n", "SPEC.md": "- R1: Adds.\n"})
    items, result = collect(project)
    assert [(item.path, item.line) for item in items] == [("test_notes.txt", 1)]
    assert result.stand_ins
    assert [(row.id, len(row.tests)) for row in result.requirements] == [
        ("R1", 0),
        ("test_notes.txt", 1),
    ]
