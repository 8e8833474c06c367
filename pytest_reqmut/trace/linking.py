"""Tags are checked against the specs, and become each requirement's links."""

from __future__ import annotations

import bisect
import difflib
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from pytest_reqmut.core import ids
from pytest_reqmut.core.description import Description
from pytest_reqmut.core.model import Link, Note, Requirement, StrayTag, Trace
from pytest_reqmut.core.settings import Settings
from pytest_reqmut.trace.claims import ClaimReader, Claims, weigh
from pytest_reqmut.trace.formats.document import STORIES
from pytest_reqmut.trace.hierarchy import with_parents
from pytest_reqmut.trace.lists import MAX_RANGE, IdVocabulary
from pytest_reqmut.trace.scoping import Mention, SpecChooser
from pytest_reqmut.trace.specs import SpecItem, Specs
from pytest_reqmut.trace.tags import Passage, Strength, Tag, read_tags
from pytest_reqmut.trace.unselected import uncollected

_NEIGHBOURS = 25
"""How many IDs on each side of an unknown one are compared with it."""


def link_tests(
    specs: Specs,
    descriptions: Sequence[Description],
    settings: Settings,
    *,
    deselected: Sequence[Description] = (),
) -> Trace:
    known = _vocabulary(specs, settings)
    reader = ClaimReader(settings.root, known)
    tests = [reader.read(description) for description in descriptions]
    others = [*deselected, *uncollected([*descriptions, *deselected], reader, settings)]
    linker = _Linker(specs, tests, [reader.read(description) for description in others])
    untagged = linker.untagged
    requirements, used = linker.requirements()
    in_headers = _only_in_headers(requirements, tests, known)
    stand_ins = bool(tests) and len(untagged) == len(tests)
    files = _stand_ins(descriptions) if stand_ins else []
    return Trace(
        requirements=(*requirements, *files),
        specs=used,
        stray=linker.stray(requirements),
        untagged=untagged,
        stand_ins=stand_ins,
        unselected=len(others),
        notes=(*specs.notes, *_notes(specs, requirements, tests), *in_headers),
    )


def _vocabulary(specs: Specs, settings: Settings) -> IdVocabulary:
    return IdVocabulary(
        texts={key: " ".join(e.text for e in found) for key, found in specs.entries.items()},
        spellings=frozenset(entry.id for found in specs.entries.values() for entry in found),
        spec_names=frozenset(key for spec in specs.all for key in spec.keys),
        patterns=tuple(map(re.compile, settings.patterns)),
        scenarios=_scenarios(specs),
    )


def _scenarios(specs: Specs) -> dict[str, str]:
    owners = defaultdict(set)
    for entry in specs.in_order:
        for title in re.findall(r"(?m)^Scenario: (.+)", entry.text):
            owners[ids.key(title)].add(entry.id)
    return {title: names.pop() for title, names in owners.items() if len(names) == 1}


def _stand_ins(descriptions: Sequence[Description]) -> list[Requirement]:
    files = defaultdict(list)
    for test in descriptions:
        files[test.module].append(Link(test.id, test.path, max(test.line, 1), "test file"))
    return [Requirement(path, links=tuple(links)) for path, links in sorted(files.items())]


def _notes(specs: Specs, rows: Sequence[Requirement], tests: Sequence[Claims]) -> list[Note]:
    ranges = {f"{t.path}:{t.line}: {t.ref.id}" for c in tests for t in c.tags() if t.bad_range}
    idle = defaultdict(set)
    for path in sorted(specs.doubtful.keys() - {row.path for row in rows}):
        idle[specs.doubtful[path]].add(path)
    no_ids = "these files look like specs, but no requirement ID was found in them"
    problems = [
        *(("spec", f"{no_ids}; {advice}", paths) for advice, paths in idle.items()),
        (
            "range",
            f"ranges that run backwards or span more than {MAX_RANGE} IDs tag nothing",
            ranges,
        ),
        (
            "marker",
            "these req markers name no requirement; give each an ID, as in req('R1')",
            {place for claims in tests for place in claims.empty_markers},
        ),
    ]
    return [Note(kind, text, tuple(sorted(items))) for kind, text, items in problems if items]


def _only_in_headers(
    rows: Sequence[Requirement], tests: Sequence[Claims], known: IdVocabulary
) -> Iterator[Note]:
    """Says why a requirement has no test, though a test file opens with its ID."""
    tested = {ids.key(ids.bare(row.id)) for row in rows if row.links or row.unselected}
    untested = {ids.key(ids.bare(row.id)) for row in rows} - tested
    items = []
    for path, header in {claims.test.module: claims.header for claims in tests}.items():
        tags = read_tags(Passage(path, "docstring", list(enumerate(header.split("\n")))), known)
        names = (tag.ref.id for tag in tags if tag.strength is Strength.STATED)
        if missed := [name for name in dict.fromkeys(names) if ids.key(name) in untested]:
            items.append(f"{path}: {', '.join(missed)}")
    if items:
        text = (
            "these IDs have no test, as the top of a file tags none; to tag all its tests, "
            "write pytestmark = pytest.mark.req('R1')"
        )
        yield Note("header", text, tuple(items))


class _Linker:
    """Each definition's tests. Unselected tests are read too, so selection moves no link."""

    def __init__(self, specs: Specs, selected: list[Claims], unselected: list[Claims]) -> None:
        tests = selected + unselected
        self._specs = specs
        self._selected = {claims.test.id for claims in selected}
        self._unselected: dict[SpecItem | str, set[str]] = defaultdict(set)
        self._links: dict[SpecItem | str, dict[str, Link]] = defaultdict(dict)
        """By definition, or by ID where no spec has one; then by test."""
        self._ambiguous: dict[tuple[str, str], tuple[Link, Sequence[SpecItem]]] = {}
        self._proven: set[tuple[str, str]] = set()
        """The file and group of each definition that a tag names."""
        sure = sorted({t.ref.id for c in tests for t in c.tags() if t.sure and not t.bad_range})
        self._spelling = {ids.key(name): name for name in reversed(sure)}
        self._spec_names = {key for spec in specs.all for key in spec.keys if key[0].isalpha()}
        self._confirmed = {*self._spelling, *specs.entries}
        firm = [e.id for found in specs.entries.values() for e in found if not e.group]
        self._defined_series = set(map(ids.family, firm))
        self._series = self._defined_series | set(map(ids.family, sure))
        tags = [self._tags(claims) for claims in tests]
        self.untagged = tuple(c.test.id for c, own in zip(selected, tags, strict=False) if not own)
        self._link([(c, tag) for c, own in zip(tests, tags, strict=True) for tag in own])

    def _link(self, tagged: Sequence[tuple[Claims, Tag]]) -> None:
        chooser = SpecChooser(self._specs)
        files = defaultdict(list)
        for claims, tag in tagged:
            mention = Mention(tag.ref, tag.context, claims.near, claims.around, claims.test.id)
            files[claims.test.module, claims.header].append(mention)
        chosen = {file: iter(chooser.choose(*file, found)) for file, found in files.items()}
        for claims, tag in tagged:
            path, line = claims.feature_tags.get(ids.key(tag.ref.id), (tag.path, tag.line))
            tag = replace(tag, path=path, line=line) if tag.form == "marker" else tag
            self._record(tag, claims.test.id, next(chosen[claims.test.module, claims.header]))

    def _tags(self, claims: Claims) -> list[Tag]:
        own = list(filter(self._counts, claims.own))
        shared = [list(filter(self._counts, tags)) for tags in claims.shared]
        tags = weigh(own, shared)
        written = {ids.key(tag.ref.id) for tag in tags if tag.strength > Strength.PASSING}
        named = [t for t in claims.named(self._confirmed) if t.ref.id not in written]
        if named := [tag for tag in named if self._is_firm(tag.ref.id)]:
            tags = [tag for tag in tags if tag.strength > Strength.PASSING] + named
        qualified = {ids.key(tag.ref.id) for tag in tags if tag.ref.qualifier}
        return [tag for tag in tags if tag.ref.qualifier or ids.key(tag.ref.id) not in qualified]

    def _is_firm(self, key: str) -> bool:
        entries = self._specs.entries.get(key, ())
        return key in self._spelling or any(entry.group in ("", STORIES) for entry in entries)

    def _counts(self, tag: Tag) -> bool:
        name, key = tag.ref.id, ids.key(tag.ref.id)
        if tag.bad_range:
            return False
        if tag.ref.qualifier and tag.strength is Strength.PASSING:
            return bool(self._specs.look_up(name, tag.ref.qualifier))
        if key in self._specs.entries:
            placed = tag.heading or tag.context.strip("#[] ") == name
            outright = placed and tag.strength is Strength.STATED
            if self._defined_series and _is_used_as_a_word(name, tag.context):
                outright = False
            return tag.sure or outright or self._is_firm(key)
        if self._specs.all and not tag.ref.qualifier and not self._specs.look_up(name):
            in_series = tag.strength is Strength.ASIDE and ids.family(name) in self._defined_series
            if key in self._spec_names or not (tag.strength is Strength.STATED or in_series):
                return False
        if tag.ref.implied and ids.family(name) in self._defined_series:
            return False
        if tag.sure:
            return True
        if ids.NUMBER.fullmatch(name) or (ids.SHORT.fullmatch(name) and len(name) > 4):
            return key in self._spelling
        usual = ids.USUAL.fullmatch(name) and not ids.SHORT.fullmatch(name)
        return ids.family(name) in self._series or bool(usual and not self._specs.all)

    def _record(self, tag: Tag, test: str, entries: Sequence[SpecItem]) -> None:
        name = ids.qualified(tag.ref.qualifier, self._spelling.get(ids.key(tag.ref.id), tag.ref.id))
        target = entries[0] if entries else name
        if test not in self._selected:
            if len(entries) < 2:
                self._unselected[target].add(test)
            return
        link = Link(test, tag.path, tag.line, tag.form)
        self._proven.update((entry.path, entry.group) for entry in entries)
        if len(entries) > 1:
            self._ambiguous.setdefault((link.test, entries[0].id), (link, entries))
        else:
            self._links[target].setdefault(test, link)

    def _row_id(self, entry: SpecItem) -> str:
        rivals = [e for e in self._specs.look_up(entry.id) if e is not entry and self._is_shown(e)]
        return ids.qualified(entry.spec.name if rivals else "", entry.id)

    def _is_shown(self, entry: SpecItem) -> bool:
        return not entry.group or (entry.path, entry.group) in self._proven

    def requirements(self) -> tuple[list[Requirement], tuple[str, ...]]:
        """The rows, and the specs that they come from."""
        shown = list(filter(self._is_shown, self._specs.in_order))
        rows = [
            self._row(entry, Requirement(self._row_id(entry), entry.text, entry.path, entry.line))
            for entry in shown
        ]
        undefined = sorted(
            (name for name in self._links if isinstance(name, str)), key=ids.natural_order
        )
        rows += (self._row(name, Requirement(name)) for name in undefined)
        return with_parents(rows, shown, self._specs), tuple(
            dict.fromkeys(entry.spec.path for entry in shown)
        )

    def _row(self, target: SpecItem | str, row: Requirement) -> Requirement:
        links = tuple(self._links.get(target, {}).values())
        return replace(row, links=links, unselected=len(self._unselected.get(target, ())))

    def stray(self, rows: Sequence[Requirement]) -> tuple[StrayTag, ...]:
        defined = [row.id for row in rows if row.path]
        found: list[StrayTag] = []
        nearest = _Nearest(defined)
        specs = {row.id: row.path for row in rows}
        uses = Counter((link.path, row.path) for row in rows for link in row.links)
        for row in rows:
            if defined and not row.path:
                close = nearest.to(row.id)
                for link in row.links:
                    # The specs that the file's other tags use come first.
                    ranked = Counter({name: uses[link.path, specs[name]] for name in close})
                    found.append(
                        StrayTag(
                            row.id, "unknown", link, tuple(n for n, _ in ranked.most_common(3))
                        )
                    )
        for (test, name), (link, entries) in self._ambiguous.items():
            if not any(test in self._links.get(entry, ()) for entry in entries):
                found.append(StrayTag(name, "ambiguous", link, tuple(map(self._row_id, entries))))
        return tuple(found)


def _is_used_as_a_word(name: str, line: str) -> bool:
    """Whether an ID is used as a word, as in "the H1 heading" or "BM25 scores are positive"."""
    return name[0].isalpha() and name.isalnum() and bool(re.search(rf"\b{name} +[a-z]", line))


class _Nearest:
    """The defined IDs, in an order that keeps the search for a mistyped one short."""

    def __init__(self, defined: Sequence[str]) -> None:
        self._rows = defaultdict(list)
        for row in defined:
            self._rows[ids.bare(row).upper()].append(row)
        self._names = sorted(self._rows, key=ids.natural_order)

    def to(self, name: str) -> tuple[str, ...]:
        wanted = ids.bare(name).upper()
        close = [re.sub(r"(?<=\d)(?:[A-Z]|[.-]\d+)$", "", wanted)]
        if close[0] not in self._rows:
            at = bisect.bisect(self._names, ids.natural_order(wanted), key=ids.natural_order)
            around = self._names[max(at - _NEIGHBOURS, 0) : at + _NEIGHBOURS]
            close = difflib.get_close_matches(wanted, around, 1, 0.5)
        return tuple(self._rows[close[0]]) if close else ()
