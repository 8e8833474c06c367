"""Definitions in Markdown and plain text, among all the places that repeat an ID."""

from __future__ import annotations

import enum
import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from pytest_reqmut.trace import ids
from pytest_reqmut.trace.formats.blocks import Block, plain
from pytest_reqmut.trace.formats.document import Definition, Document, one_line
from pytest_reqmut.trace.formats.lines import Patterns, Start, doubt, leading, trailing
from pytest_reqmut.trace.formats.tables import read_rows

_SECTION_NUMBER = re.compile(r"\d+(?:\.\d+)*\.?\s+")
_NUMBERED_REQUIREMENT = re.compile(
    r"(?:requirement|requisito|anforderung|exigence|\u9700\u6c42|\u8981\u4ef6)\s*#?(\d+)(?!\.?\d)"
    r"[\s:.\u2013\u2014-]*(.*)",
    re.IGNORECASE,
)
_NEVER_DEFINES = re.compile(
    r"change ?log|(?:revision|change|version|document) history|revisions|(?:\w+ )?traceability.*"
    r"|open (?:questions|issues)|references|see also|related(?: requirements)?|out of scope"
    r"|(?:table of )?contents|(?:removed|withdrawn|deleted|retired)(?: requirements)?",
    re.IGNORECASE,
)
_MAY_REPEAT = re.compile(
    r"\b(?:notes?|history|changes|coverage|status|mapping|rationale|summary|overview|examples?"
    r"|dependenc\w+|depends|clarifications?|glossary|tests?|testing|verification|appendix|faq"
    r"|implementation|priorit\w+|questions|see|related)\b",
    re.IGNORECASE,
)
_ID_FIELD = re.compile(r":?(?:(?:requirement|req|spec)[ -])?u?id\s*:\s*(\S+)", re.IGNORECASE)
_METADATA = re.compile(
    r":\w+:|(?:priority|status|version|created|updated|date|author|owner|source|type|needs|covers"
    r"|tags|depends(?: on)?)\s*:",
    re.IGNORECASE,
)
_TEXT_LABEL = re.compile(r"^(?:description|statement|text|user story)\s*:\s*", re.IGNORECASE)
_DANGLING = re.compile(
    r"(?:,|\b(?:in|of|by|see|the|to|with|for|from|per|than|as|and|or|also|unlike))$"
)


class _Rank(enum.IntEnum):
    """Where several places give one ID, the highest defines it."""

    SENTENCE = 0
    REPEAT = 1
    TABLE = 2
    NESTED = 3
    LINE = 4
    HEADING = 5


@dataclass
class _Draft:
    start: Start
    line: int
    rank: _Rank
    level: int = 0
    """Of the heading, or of the list, that it stands in."""
    source: object = None
    """Two drafts of one rank clash only if this is equal too."""
    body: list[str] = field(default_factory=list)


def read_prose(blocks: Iterable[Block], patterns: Patterns) -> Document:
    reader = _Reader(patterns)
    for block in blocks:
        reader.read(block)
    drafts = _definers(reader.drafts)
    spec_id = next((draft.start.spec for draft in drafts if draft.start.spec), "")
    if reader.title and any(d is not reader.title and not d.start.group for d in drafts):
        drafts = [draft for draft in drafts if draft is not reader.title]
        spec_id = reader.title.start.id
    sizes = Counter(ids.family(draft.start.id) for draft in drafts)
    definitions = []
    for draft in drafts:
        name, group = draft.start.id, draft.start.group
        if name in reader.parents:
            group = name
        elif len(sizes) > 1 and sizes[ids.family(name)] == 1 and _is_like_a_product(name):
            group = name
        body = " ".join(draft.body)
        if draft.rank is _Rank.HEADING or draft.source == "heading":
            text = one_line(plain(draft.start.text), plain(body))
        else:
            text = plain(f"{draft.start.text} {body}")
        if text or draft.rank is _Rank.HEADING:
            definitions.append(Definition(name, text, draft.line, group))
    return Document(definitions, spec_id)


def _is_like_a_product(name: str) -> bool:
    """S3 or EC2, in a list of terms."""
    return name.isalnum() and not name.isdigit() and not ids.USUAL.fullmatch(name)


def _definers(drafts: list[_Draft]) -> list[_Draft]:
    """The best draft of each ID, and any other that is as good, which defines it twice."""
    by_id = defaultdict(list)
    for draft in drafts:
        by_id[draft.start.id.upper()].append(draft)
    plainly = {ids.family(d.start.id) for d in drafts if d.rank > _Rank.SENTENCE}
    kept = []
    for rivals in by_id.values():
        best = max(rivals, key=lambda draft: draft.rank)
        if best.rank > _Rank.REPEAT:
            kept += (d for d in rivals if (d.rank, d.source) == (best.rank, best.source))
        elif best.rank is _Rank.REPEAT or ids.family(best.start.id) not in plainly:
            kept.append(best)
    return sorted(kept, key=lambda draft: draft.line)


class _Reader:
    def __init__(self, patterns: Patterns) -> None:
        self._patterns = patterns
        self._headings: list[tuple[int, str]] = []
        self._open: list[_Draft] = []
        """The drafts that further text belongs to, innermost last."""
        self._label = ""
        """The paragraph that introduces the current list."""
        self._parent: tuple[str, int] | None = None
        """The number and heading level of the requirement whose criteria are numbered."""
        self._criterion = 0
        self.drafts: list[_Draft] = []
        self.parents: set[str] = set()
        self.title: _Draft | None = None
        """An `ID:` field under the first heading, which may name the whole spec."""

    def read(self, block: Block) -> None:
        if block.kind == "heading":
            self._heading(block)
        elif any(
            _NEVER_DEFINES.fullmatch(title) for _, title in self._headings[1:] or self._headings
        ):
            return
        elif block.kind == "table":
            rows = [(n, ["" if "~~" in c else plain(c) for c in cells]) for n, cells in block.rows]
            for found in read_rows(rows, self._patterns, headed=True):
                start = Start(found.id, found.text, group=found.group)
                self._add(_Draft(start, found.line, _Rank.TABLE, source=rows[0][1]))
        else:
            self._paragraph(block)

    def _add(self, draft: _Draft) -> _Draft:
        titles = [title for _, title in self._headings[1:][-1:]] + [self._label]
        repeats = any(_MAY_REPEAT.search(t) and "requirements" not in t.lower() for t in titles)
        if repeats and draft.rank is not _Rank.HEADING:
            draft.rank = min(draft.rank, _Rank.REPEAT)
        self.drafts.append(draft)
        return draft

    def _heading(self, block: Block) -> None:
        raw = block.lines[0]
        number = _SECTION_NUMBER.match(raw)
        bare = raw[number.end() :] if number else raw
        self._headings = [heading for heading in self._headings if heading[0] < block.level]
        self._headings.append((block.level, plain(bare).rstrip(":")))
        self._label = ""
        if self._parent and block.level <= self._parent[1]:
            self._parent = None
        if any(_NEVER_DEFINES.fullmatch(title) for _, title in self._headings[1:]):
            self._open = []
            return
        start = leading(bare, self._patterns) or trailing(bare, self._patterns)
        start = start or leading(raw, self._patterns)
        if numbered := _NUMBERED_REQUIREMENT.fullmatch(plain(raw)):
            start = Start(numbered[1], numbered[2])
            self._parent, self._criterion = (numbered[1], block.level), 0
        elif number and number[0].strip(". ").isdigit() and not start:
            start = Start(number[0].strip(". "), bare, group="sections")
        outer = [d for d in self._open if d.source == "heading" and d.level < block.level]
        self._open = [draft for draft in outer if not draft.body and not start]
        if start:
            repeated = any(draft.start.id == start.id for draft in outer)
            rank = _Rank.HEADING if start.plain and not repeated else _Rank.NESTED
            self._open = [self._add(_Draft(start, block.line, rank, block.level, "heading"))]
            if repeated or not start.plain:
                self._open[0].rank = _Rank.REPEAT
        if "acceptance criteria" in raw.lower():
            self._adopt_section()

    def _adopt_section(self) -> None:
        """Criteria under `### 2. Export` are numbered like those under `### Requirement 2`."""
        last = self.drafts[-1] if self.drafts else None
        if last and last.start.group == "sections" and not self._parent:
            self._parent, self._criterion = (last.start.id, last.level), 0

    def _paragraph(self, block: Block) -> None:
        inside = block.level - (block.kind == "item")
        introduced = block.kind == "item" and bool(self._open) and self._open[-1].level == 0
        while self._open and self._open[-1].source != "heading":
            last = self._open[-1]
            awaits_text = not (last.start.text or last.body) or last.source == "title"
            if awaits_text or introduced or max(last.level, 1) <= inside:
                break
            self._open.pop()
        if not block.level:
            self._label = ""
        nested = block.level > 1 and any(draft.source != "heading" for draft in self._open)
        defined = False
        for offset, line in enumerate(block.lines):
            if self._field(line, block.line + offset):
                continue
            start = self._start(block, offset, defined)
            if start:
                defined = True
                rank = _Rank.SENTENCE if not start.plain else _Rank.NESTED if nested else _Rank.LINE
                if start.group and self._open and not self._open[-1].start.group:
                    self._open[-1].body.append(line)
                self._open = [
                    d for d in self._open if d.source == "heading" or 0 < d.level < block.level
                ]
                self._open.append(self._add(_Draft(start, block.line + offset, rank, block.level)))
            elif self._open and not _METADATA.match(plain(line)):
                labelled = _TEXT_LABEL.match(plain(line))
                self._open[-1].body.append(plain(line)[labelled.end() :] if labelled else line)
        if not defined and (start := trailing(" ".join(block.lines), self._patterns)):
            if block.kind == "item" or _is_normative(start.text):
                self._add(_Draft(start, block.line, _Rank.SENTENCE, block.level))
        if not defined and not block.level and len(label := plain(block.lines[-1])) < 60:
            self._label = label if label.endswith(":") or block.lines[-1].endswith("**") else ""
            if "acceptance criteria" in label.lower():
                self._adopt_section()

    def _start(self, block: Block, offset: int, defined: bool) -> Start | None:
        line = block.lines[offset]
        start = leading(line, self._patterns)
        if offset:
            wrapped = _DANGLING.search(block.lines[offset - 1]) and not re.match(r"\S+:", line)
            if not start or wrapped:
                return None
            mid_sentence = not re.search(r"[.:!?]\W*$", block.lines[offset - 1]) and not defined
            return None if not start.plain and (mid_sentence or self._open_is_plain()) else start
        if self._parent and start and start.id.startswith(f"{self._parent[0]}."):
            self.parents.add(self._parent[0])
            return Start(start.id, start.text)
        own_id = start and not start.group
        if (
            self._parent
            and not own_id
            and block.level == 1
            and (block.number or 0) > self._criterion
        ):
            self._criterion = block.number or 0
            self.parents.add(self._parent[0])
            return Start(f"{self._parent[0]}.{block.number}", line)
        return start

    def _open_is_plain(self) -> bool:
        return bool(self._open) and self._open[-1].start.plain

    def _field(self, line: str, number: int) -> bool:
        """`ID: R1`, or an OpenFastTrace ID, on a line of its own under a heading."""
        text = plain(line)
        match = _ID_FIELD.fullmatch(text)
        name = match[1] if match else text if ids.TRACED.fullmatch(text) else ""
        if not name or (not match and line is not text and self._open and self._open[-1].body):
            return bool(name)
        if doubt(name, self._patterns) is None:
            return False
        level, title = self._headings[-1] if self._headings else (0, "")
        if self._open and self._open[-1].start.id == name:
            return True
        first = not self.drafts and len(self._headings) <= 1 and level <= 1
        self._open = [
            self._add(_Draft(Start(name, title), number, _Rank.HEADING, level, "heading"))
        ]
        if first:
            self.title = self._open[0]
        return True


def _is_normative(text: str) -> bool:
    return bool(re.search(r"\b(?:shall|must)\b", text, re.IGNORECASE))
