"""Tests that plain `pytest` would collect and this run did not, found by reading their files."""

from collections.abc import Iterator, Sequence
from fnmatch import fnmatch
from pathlib import PurePosixPath

from pytest_reqmut.core.description import Description, Marker
from pytest_reqmut.core.files import project_files
from pytest_reqmut.core.settings import Settings
from pytest_reqmut.trace.claims import ClaimReader
from pytest_reqmut.trace.comments import CommentedFile


def uncollected(
    collected: Sequence[Description], reader: ClaimReader, settings: Settings
) -> Iterator[Description]:
    """Yield each test function that pytest did not collect, once for all its cases."""
    seen = {(test.path, test.name.rpartition(".")[2], test.line) for test in collected}
    named = {(test.module, test.name) for test in collected}
    for path in project_files(settings.root):
        if _is_test_file(path, settings):
            for test in _tests_in(reader.file(path)):
                place = (path, test.name.rpartition(".")[2], test.line)
                if place not in seen and (path, test.name) not in named:
                    yield test


def _is_test_file(path: str, settings: Settings) -> bool:
    file = PurePosixPath(path)
    if file.suffix != ".py" or not any(map(file.match, settings.python_files)):
        return False
    places = [file, *file.parents]
    for start in map(PurePosixPath, settings.testpaths or ["."]):
        depth = next((n for n, place in enumerate(places) if fnmatch(str(place), str(start))), None)
        between = places[1:depth]
        if depth is not None and not any(
            any(map(p.match, settings.norecursedirs)) for p in between
        ):
            return True
    return False


def _tests_in(file: CommentedFile) -> Iterator[Description]:
    markers = tuple(Marker(name, (("", value),)) for name, value, _ in file.marks)
    for name, code in file.by_name.items():
        *scopes, function = name.split(".")
        if function.startswith("test") and all("Test" in scope for scope in scopes):
            outer = (".".join(scopes[:size]) for size in range(len(scopes), 0, -1))
            yield Description(
                "::".join([file.path, *scopes, function]),
                file.path,
                code.first,
                module=file.path,
                name=name,
                classes=tuple((file.path, each) for each in outer),
                markers=markers,
            )
