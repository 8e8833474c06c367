"""Where a tag may stand, checked on the items that pytest really collects."""

import pickle

import pytest
from project import CASES, Project
from tracing import noted, read, tags

from pytest_reqmut import trace
from pytest_reqmut.core.description import Description, Marker

COLLECT = """
    import pickle
    from pytest_reqmut.worker.runtime.describe import describe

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


def test_properties_scopes_and_empty_markers(project):
    project.write(
        {
            "SPEC.md": "- R1: A.\n- R2: B.\n- R3: C.\n- R4: D.\n- 1.2: It shall.\n",
            "test_a.py": """\
                import pytest

                def test_property(record_property, request):
                    record_property("Requirement ID", "R1")
                    request.node.user_properties.append(("verifies", ["R2"]))
                    record_property("seconds", 1.2)
                    record_property("metric", "R3")

                # @relation(R4, scope=range_start)
                @pytest.mark.req("Requirement 1.2")
                def test_first(): pass
                def test_second(): pass
                # @relation(R4, scope=range_end)
                @pytest.mark.req()
                @pytest.mark.req("to be decided")
                def test_after(): pass
                """,
            "test_b.py": '"""@relation(\nR3,\nscope=file)"""\n# R1\ndef test_file(): pass\n',
        }
    )
    _, result = collect(project)
    assert tags(result) == {
        "test_property": "R1 R2",
        "test_first": "1.2 R4",
        "test_second": "R4",
        "test_file": "R1 R3",
    }
    assert noted(result) == ["test_a.py:16: req('to be decided')", "test_a.py:16: req()"]


def test_a_property_that_is_known_only_at_run_time(project):
    specs, settings = read(project.root)
    marker = Marker("record_property", (("requirement", "R7"),))
    test = Description("test_a.py::test_it", "test_a.py", name="test_it", markers=(marker,))
    assert tags(trace.link_tests(specs, [test], settings)) == {"test_it": "R7"}


def test_tests_outside_the_selection_are_counted(project):
    source = "# R1\ndef test_a(): pass\n\n# R2\nclass TestB:\n    def test_b(self): pass\n"
    project.write(
        dict.fromkeys(["t/test_a.py", "t/test_b.py", "t/old/test_c.py", "test_d.py"], source)
    )
    items, _ = collect(project.write({"SPEC.md": "- R1: A.\n- R2: B.\n"}), "t/test_a.py::test_a")
    specs, settings = read(project.root, testpaths=("t",), norecursedirs=("old",))
    rows = trace.link_tests(specs, items, settings).requirements
    assert [(row.id, len(row.tests), row.unselected) for row in rows] == [
        ("R1", 1, 1),
        ("R2", 0, 2),
    ]


def test_a_scenarios_link_points_into_its_feature_file(project):
    project.write(
        {
            "fees.feature": "@R1\nFeature: Fees\n  @R2\n  Scenario: Small\n    Given a cart\n\n"
            "  @R2\n  Scenario: A large order\n    Given a cart\n",
            "test_a.py": "from pytest_bdd import scenarios\nscenarios('fees.feature')\n",
        }
    )
    name, markers = "test_a_large_order", (Marker("R1"), Marker("R2"))
    test = Description(f"test_a.py::{name}", "test_a.py", 0, 0, "test_a.py", name, (), markers)
    specs, settings = read(project.root)
    rows = trace.link_tests(specs, [test], settings).requirements
    places = [(link.path, link.line) for row in rows for link in row.links]
    assert places == [("fees.feature", 1), ("fees.feature", 7)]
