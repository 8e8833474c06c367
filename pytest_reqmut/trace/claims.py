"""All the tags that bear on one test, from its function, case, classes, banners and markers."""

from __future__ import annotations

from collections.abc import Container, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from pytest_reqmut.core import ids
from pytest_reqmut.core.description import Description, Marker
from pytest_reqmut.trace.comments import CommentedCode, CommentedFile
from pytest_reqmut.trace.gherkin import Features, Places
from pytest_reqmut.trace.lists import IdVocabulary, Ref
from pytest_reqmut.trace.markers import is_for_tracing, marker_tags, property_marker
from pytest_reqmut.trace.names import ids_in_name
from pytest_reqmut.trace.tags import Passage, Strength, Tag, read_tags


@dataclass(frozen=True)
class Claims:
    """What a test says about itself, before anything is checked against the specs."""

    test: Description
    own: list[Tag]
    shared: list[list[Tag]]
    """One list for each class docstring, class comment and banner that covers it."""
    names: list[tuple[str, str, int, str]]
    """Each name that may hold an ID, with its file, line and form."""
    near: str
    """The test's own name, docstring and opening comments."""
    around: str
    """Those of its classes, and its banners."""
    header: str
    feature_tags: Places
    """Where a pytest-bdd scenario's tags are written."""
    empty_markers: list[str]
    """The place of each `req` marker that names nothing."""

    def tags(self) -> Iterator[Tag]:
        yield from self.own
        for tags in self.shared:
            yield from tags

    def named(self, confirmed: Container[str]) -> Iterator[Tag]:
        for name, path, line, form in self.names:
            for key in ids_in_name(name, confirmed):
                yield Tag(Ref(key), path, line, form, context=name)


class ClaimReader:
    """A reader of tests' claims, which parses each file once and reads each passage once."""

    def __init__(self, root: Path, known: IdVocabulary) -> None:
        self._root = root
        self._known = known
        self._files: dict[str, CommentedFile] = {}
        self._tags: dict[int, list[Tag]] = {}

    def read(self, test: Description) -> Claims:
        file = self.file(test.path)
        function = None if test.doctest else file.by_line.get(test.line)
        function = function or file.by_name.get(test.name)
        found = (self.file(path).by_name.get(name) for path, name in test.classes)
        classes = [block for block in found if block]
        blocks = [function, *classes] if function else classes
        line = function.line if function else max(test.line, 1)

        passages = list(function.passages) if function else []
        if test.doctest:
            passages = [passage for passage in passages if passage.heading]
        names = [(test.name.rpartition(".")[2], test.path, line, "name")]
        for argument, index in test.cases:
            cases = next((block.cases[argument] for block in blocks if argument in block.cases), [])
            for case in cases[index : index + 1]:
                passages += case.passages
                names.append((case.label, test.path, case.line, "case name"))
        names += ((block.name, block.path, block.line, "class name") for block in classes)
        names += ((marker.name, test.path, line, "marker") for marker in test.markers)
        parts = test.module.removesuffix(".py").split("/")
        names += ((part, test.module, 1, "file name") for part in parts)

        shared = [passage for block in classes for passage in block.passages]
        shared += {id(banner): banner for block in blocks for banner in block.banners}.values()
        shared += (passage for lines, passage in file.spans if line in lines)
        marked = list(self._marked(test, blocks, line))
        empty = [m for m in test.markers if m.name == "req" and self._names_nothing(m)]
        titles = [test.name.removeprefix("test_"), *(s for b in blocks for _, s, _ in b.decorators)]
        return Claims(
            test,
            own=[*marked, *(t for p in passages for t in self._read(p))],
            shared=[tags for passage in shared if (tags := self._read(passage))],
            names=names,
            near="\n".join([names[0][0], *(p.text for p in passages if p.heading)]),
            around="\n".join([*(block.name for block in classes), *(p.text for p in shared)]),
            header=self.file(test.module).header,
            feature_tags=self._features.places(titles) if file.uses_gherkin else {},
            empty_markers=[f"{test.path}:{line}: req({_arguments(m)})" for m in empty],
        )

    @cached_property
    def _features(self) -> Features:
        return Features(self._root)

    def _names_nothing(self, marker: Marker) -> bool:
        tags = (marker_tags("req", *value, ("", 0), self._known) for value in marker.values)
        return not any(map(any, tags))

    def file(self, path: str) -> CommentedFile:
        if path not in self._files:
            self._files[path] = CommentedFile(self._root, path)
        return self._files[path]

    def _read(self, passage: Passage) -> list[Tag]:
        if id(passage) not in self._tags:
            self._tags[id(passage)] = read_tags(passage, self._known)
        return self._tags[id(passage)]

    def _marked(self, test: Description, blocks: list[CommentedCode], line: int) -> Iterator[Tag]:
        written = [(block.path, *string) for block in blocks for string in block.decorators]
        marks = [(test.module, *string) for string in self.file(test.module).marks]
        places = {value: (path, number) for path, _, value, number in reversed(written + marks)}
        given = [(mark.name, *value) for mark in test.markers for value in mark.values]
        recorded = [(b.path, *each) for b in blocks for each in b.properties]
        recorded += ((test.path, *each[1:], line) for each in given if each[0] == "record_property")
        for path, name, value, number in recorded:
            if marker_name := property_marker(name, value):
                tags = marker_tags(marker_name, "", value, (path, number), self._known)
                yield from (replace(tag, form="property") for tag in tags)
        given = [each for each in given if each[0] != "record_property"]
        given += ((name, "", value) for _, name, value, _ in written if is_for_tracing(name))
        for name, keyword, value in dict.fromkeys(given):
            place = places.get(value, (test.path, line))
            yield from marker_tags(name, keyword, value, place, self._known)
        for marker in test.markers:
            if ids.USUAL.fullmatch(marker.name):
                place = places.get(marker.name, (test.path, line))
                yield Tag(Ref(marker.name.replace("_", "-")), *place, "marker")


def _arguments(marker: Marker) -> str:
    return ", ".join(f"{key}={value!r}" if key else repr(value) for key, value in marker.values)


def weigh(own: list[Tag], shared: list[list[Tag]]) -> list[Tag]:
    """Drop mentions beside firmer tags, and a group's other IDs where the test picks from them."""
    own = _firmest(own)
    firm = {ids.key(tag.ref.id) for tag in own if tag.strength > Strength.PASSING}
    tags = list(own)
    for group in map(_firmest, shared):
        summary = group[0].form not in ("class comment", "scope") if group else False
        if not (summary and any(ids.key(tag.ref.id) in firm for tag in group)):
            tags += (replace(t, strength=Strength.STATED) if t.strength > 1 else t for t in group)
    return [tag for tag in tags if tag.strength > Strength.PASSING] or tags


def _firmest(tags: list[Tag]) -> list[Tag]:
    stated = {ids.family(tag.ref.id) for tag in tags if tag.strength is Strength.STATED}
    return [t for t in tags if t.strength is Strength.STATED or ids.family(t.ref.id) not in stated]
