"""Definitions in Markdown and plain text, among all the places that repeat an ID."""

from __future__ import annotations

import enum
import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from pytest_reqmut.core import ids
from pytest_reqmut.trace.formats.blocks import Block, plain
from pytest_reqmut.trace.formats.document import SECTIONS, Definition, Document, one_line
from pytest_reqmut.trace.formats.lines import NORMATIVE, Patterns, Start, doubt, leading, trailing
from pytest_reqmut.trace.formats.tables import read_rows

_SECTION_NUMBER = re.compile(r"\d+(?:\.\d+)*\.?\s+")
_NUMBERED_REQUIREMENT = re.compile(
    r"(?:requirement|requisito|anforderung|exigence|\u9700\u6c42|\u8981\u4ef6)\s*#?(\d+)(?!\.?\d)"
    r"[\s:.\u2013\u2014-]*(.*)",
    re.IGNORECASE,
)
_NEVER_DEFINES = re.compile(
    r"change ?log|open (?:questions|issues)|see also|related(?: requirements)?|out of scope"
    r"|(?:removed|withdrawn|deleted|retired)(?: requirements)?",
    re.IGNORECASE,
)
_SELDOM_DEFINES = re.compile(
    r"(?:revision|change|version|document) history|revisions|(?:\w+ )?traceability.*|references"
    r"|(?:table of )?contents",
    re.IGNORECASE,
)
"""Sections that may also be about a feature of that name, and then say "shall" or "must"."""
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
    heads: bool = False
    """It is a heading, so its text runs on to the next one."""
    titled: bool = False
    """Its first line is a title, not the start of a sentence."""
    body: list[str] = field(default_factory=list)


def read_prose(blocks: Iterable[Block], patterns: Patterns) -> Document:
    reader = _Reader(patterns)
    for block in blocks:
        reader.read(block)
    drafts = _definers(reader.drafts)
    spec_id = next((draft.start.spec for draft in drafts if draft.start.spec), "")
    series = {ids.family(d.start.id) for d in drafts if d is not reader.title and not d.start.group}
    if reader.title and series and ids.family(reader.title.start.id) not in series:
        drafts = [draft for draft in drafts if draft is not reader.title]
        spec_id = reader.title.start.id
    sizes = Counter(ids.family(draft.start.id) for draft in drafts)
    definitions = []
    for draft in drafts:
        name, group = draft.start.id, draft.start.group
        alone = len(sizes) > 1 and sizes[ids.family(name)] == 1
        if name in reader.parents or (alone and _is_like_a_product(name)):
            group = name
        body = " ".join(draft.body)
        if draft.titled:
            text = one_line(plain(draft.start.text), plain(body))
        else:
            text = plain(f"{draft.start.text} {body}")
        if text or draft.heads:
            weak = draft.rank <= _Rank.REPEAT and not NORMATIVE.search(text)
            definitions.append(Definition(name, text, draft.line, group, weak))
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
    kept: list[_Draft] = []
    for rivals in by_id.values():
        best = max(rivals, key=lambda draft: draft.rank)
        if best.rank > _Rank.SENTENCE:
            kept += (d for d in rivals if (d.rank, d.source) == (best.rank, best.source))
        elif ids.family(best.start.id) not in plainly:
            kept.append(best)
    return sorted(kept, key=lambda draft: draft.line)


class _Reader:
    def __init__(self, patterns: Patterns) -> None:
        self._patterns = patterns
        self._headings: list[tuple[int, str]] = []
        self._main_title: tuple[int, str] | None = None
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
        """An ID in or under the first heading, which may name the whole spec."""

    def read(self, block: Block) -> None:
        if block.kind == "heading":
            self._heading(block)
        elif block.kind == "table":
            rows = [(n, ["" if "~~" in c else plain(c) for c in cells]) for n, cells in block.rows]
            for found in read_rows(rows, self._patterns, headed=True):
                start = Start(found.id, found.text, group=found.group)
                rank = _Rank.REPEAT if found.weak else _Rank.TABLE
                self._add(_Draft(start, found.line, rank, source=rows[0][1]))
        else:
            self._paragraph(block)

    def _add(self, draft: _Draft) -> _Draft:
        """Rank a draft by the section that it stands in, and keep it unless that rules it out."""
        titles = [h[1] for h in self._headings if h is not self._main_title or h[0] > 1]
        titles.append(self._label)
        seldom = any(map(_SELDOM_DEFINES.fullmatch, titles))
        if any(map(_NEVER_DEFINES.fullmatch, titles)):
            return draft
        if seldom and not NORMATIVE.search(draft.start.text):
            return draft
        repeats = any(
            _MAY_REPEAT.search(t) and "requirements" not in t.lower() for t in titles[-2:]
        )
        if (seldom or repeats) and _Rank.REPEAT < draft.rank < _Rank.HEADING:
            draft.rank, draft.source = _Rank.REPEAT, titles
        self.drafts.append(draft)
        return draft

    def _heading(self, block: Block) -> None:
        raw = block.lines[0]
        number = _SECTION_NUMBER.match(raw)
        bare = raw[number.end() :] if number else raw
        self._headings = [heading for heading in self._headings if heading[0] < block.level]
        self._headings.append((block.level, plain(bare).rstrip(":")))
        self._main_title = self._main_title or self._headings[0]
        self._label = ""
        if self._parent and block.level <= self._parent[1]:
            self._parent = None
        start = leading(bare, self._patterns) or trailing(bare, self._patterns)
        start = start or leading(raw, self._patterns)
        if numbered := _NUMBERED_REQUIREMENT.fullmatch(plain(raw)):
            start = Start(numbered[1], numbered[2])
            self._parent, self._criterion = (numbered[1], block.level), 0
        elif number and number[0].strip(". ").isdigit() and not start:
            start = Start(number[0].strip(". "), bare, group=SECTIONS)
        outer = [draft for draft in self._open if draft.heads and draft.level < block.level]
        self._open = [draft for draft in outer if not draft.body and not start]
        if start:
            repeated = any(draft.start.id == start.id for draft in outer)
            rank = _Rank.HEADING if start.plain and not repeated else _Rank.REPEAT
            source = None if rank is _Rank.HEADING else block.line
            draft = _Draft(start, block.line, rank, block.level, source, heads=True, titled=True)
            self._open = [self._add(draft)]
            if block.level == 1 and len(self.drafts) == 1 and ids.family(start.id) == "SPEC":
                self.title = draft
        if "acceptance criteria" in raw.lower():
            self._adopt_section()

    def _adopt_section(self) -> None:
        """Criteria under `### 2. Export` are numbered like those under `### Requirement 2`."""
        last = self.drafts[-1] if self.drafts else None
        if last and last.start.group == SECTIONS and not self._parent:
            self._parent, self._criterion = (last.start.id, last.level), 0

    def _paragraph(self, block: Block) -> None:
        self._close_drafts(block)
        if not block.level:
            self._label = ""
        nested = block.level > 1 and not all(draft.heads for draft in self._open)
        defined = False
        for offset, line in enumerate(block.lines):
            if self._field(line, block.line + offset):
                continue
            if start := self._criterion_in(block, offset) or self._start(block, offset, defined):
                defined = True
                rank = _Rank.NESTED if nested else _Rank.LINE
                titled = line.startswith("**") and line.endswith("**") and line.count("**") == 2
                if not start.plain:
                    set_off = block.kind == "item" or line.startswith("**")
                    rank = _Rank.REPEAT if start.likely and set_off else _Rank.SENTENCE
                self._begin(
                    _Draft(start, block.line + offset, rank, block.level, titled=titled), line
                )
                continue
            text = plain(line)
            if self._open and not _METADATA.match(text):
                label = _TEXT_LABEL.match(text)
                self._open[-1].body.append(text[label.end() :] if label else line.lstrip(": "))
            if not defined and not block.level:
                self._note_label(text, line)
        start = None if defined else trailing(" ".join(block.lines), self._patterns)
        if start and (block.kind == "item" or NORMATIVE.search(start.text)):
            self._add(_Draft(start, block.line, _Rank.SENTENCE, block.level))

    def _close_drafts(self, block: Block) -> None:
        """A definition goes on through what is indented under it, and the list that it opens."""
        inside = block.level - (block.kind == "item")
        while self._open and not (last := self._open[-1]).heads:
            awaits_text = not last.body and (last.titled or not last.start.text)
            opens_list = block.kind == "item" and not last.level
            if (awaits_text and not last.level) or opens_list or max(last.level, 1) <= inside:
                break
            self._open.pop()

    def _begin(self, draft: _Draft, line: str) -> None:
        last = self._open[-1] if self._open else None
        if last and last.heads and last.start.id == draft.start.id:
            last.body.append(draft.start.text)
            return
        if last and draft.start.group and not last.start.group:
            last.body.append(line)
        self._open = [outer for outer in self._open if outer.heads or 0 < outer.level < draft.level]
        self._open.append(self._add(draft))

    def _note_label(self, text: str, line: str) -> None:
        """A short line such as `Notes:` heads what follows it, as a heading would."""
        is_label = line.endswith((":", "**")) or text.isupper() or len(text.split()) < 3
        self._label = text.rstrip(":") if is_label and len(text) < 60 else ""
        if "acceptance criteria" in self._label.lower():
            self._adopt_section()

    def _criterion_in(self, block: Block, offset: int) -> Start | None:
        """The second item under `Requirement 1` is 1.2."""
        if not self._parent:
            return None
        parent, line = self._parent[0], block.lines[offset]
        start = leading(line, self._patterns)
        if start and start.id.startswith(f"{parent}."):
            self.parents.add(parent)
            return Start(start.id, start.text)
        in_turn = not offset and block.level == 1 and (block.number or 0) > self._criterion
        if not in_turn or (start and not start.group):
            return None
        self._criterion = block.number or 0
        self.parents.add(parent)
        return Start(f"{parent}.{block.number}", line)

    def _start(self, block: Block, offset: int, defined: bool) -> Start | None:
        line = block.lines[offset]
        start = leading(line, self._patterns)
        wordy = start and not re.search(r"\d", start.id)
        if not start or (wordy and trailing(" ".join(block.lines), self._patterns)):
            return None
        if not offset:
            return start
        previous = block.lines[offset - 1]
        if _DANGLING.search(previous) and not re.match(r"\S+:", line):
            return None
        if start.plain:
            return start
        after_sentence = defined or re.search(r"[.:!?]\W*$", previous)
        in_definition = self._open and self._open[-1].start.plain
        return start if after_sentence and not in_definition else None

    def _field(self, line: str, number: int) -> bool:
        """`ID: R1`, or an OpenFastTrace ID, on a line of its own under a heading."""
        text = plain(line)
        match = _ID_FIELD.fullmatch(text)
        name = match[1] if match else text if ids.TRACED.fullmatch(text) else ""
        if not name or doubt(name, self._patterns) is None:
            return False
        if not match and self._open and self._open[-1].body:
            return True  # an item that this one covers or depends on
        level, title = self._headings[-1] if self._headings else (0, "")
        if self._open and self._open[-1].start.id == name:
            return True
        draft = _Draft(Start(name, title), number, _Rank.HEADING, level, heads=True, titled=True)
        first = not self.drafts and len(self._headings) <= 1 and level <= 1
        self._open = [self._add(draft)]
        if first:
            self.title = self._open[0]
        return True
