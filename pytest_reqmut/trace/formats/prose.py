"""Walks a document's blocks, and notes each place that may define an ID and the text under it."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import replace

from pytest_reqmut.core import ids
from pytest_reqmut.trace.formats import fields, sections
from pytest_reqmut.trace.formats.blocks import DocumentBlock, plain
from pytest_reqmut.trace.formats.candidates import IdCandidate, Line, Rank, choose
from pytest_reqmut.trace.formats.document import SECTIONS, STORIES, Document
from pytest_reqmut.trace.formats.lines import (
    NORMATIVE,
    Patterns,
    Start,
    leading,
    starts_in,
    trailing,
)
from pytest_reqmut.trace.formats.tables import MergedCell, read_rows

_SECTION_NUMBER = re.compile(r"\d+(?:\.\d+)*\.?\s+")
_REQUIREMENT = r"(?:requirement|requisito|anforderung|exigence|\u9700\u6c42|\u8981\u4ef6)"
_NUMBER_AND_TITLE = r"\s*#?(\d+)(?!\.?\w)[\s:.\u2013\u2014-]*(.*)"
_NUMBERED = re.compile(_REQUIREMENT + _NUMBER_AND_TITLE, re.IGNORECASE)
"""Kiro's heading."""
_STORY = re.compile(
    r"(?:user story|historia de usuario|hist[oó]ria de usu[aá]rio)" + _NUMBER_AND_TITLE, re.I
)
"""Spec Kit's."""
_NAMED = re.compile(r"requirement:\s*(.*\w.*)", re.IGNORECASE)
"""OpenSpec's."""
_STRUCK = re.compile(r"\**~~[^~]*~~\**")


def read_prose(blocks: Iterable[DocumentBlock], patterns: Patterns) -> Document:
    reader = _ProseReader(patterns)
    for block in blocks:
        reader.read(block)
    document = choose(reader.candidates, reader.lines, reader.title)
    return replace(document, left_out=reader.left_out, passed_over=reader.passed_over)


class _ProseReader:
    """The state of the walk: the headings, lists and candidates that the next block is inside."""

    def __init__(self, patterns: Patterns) -> None:
        self._patterns = patterns
        self._headings: list[tuple[int, str]] = []
        self._main_title: tuple[int, str] | None = None
        self._title_is_free = False
        """No `ID:` line has taken the last heading as its title."""
        self._open: list[IdCandidate] = []
        """Those that further text belongs to, innermost last."""
        self._label = ""
        """The paragraph that introduces the current list."""
        self._keyword = ""
        """The same, where it is one of OpenFastTrace's."""
        self._numbered: IdCandidate | None = None
        """The requirement whose criteria are numbered."""
        self._criterion = 0
        self.candidates: list[IdCandidate] = []
        self.lines: list[Line] = []
        self.title: IdCandidate | None = None
        self.left_out: list[str] = []
        self.passed_over: list[tuple[str, str]] = []

    def read(self, block: DocumentBlock) -> None:
        if block.kind == "heading":
            self._heading(block)
            return
        if block.kind == "unclosed":
            self._unclosed(block)
            return
        self._close(block)
        if block.kind == "table":
            self._table(block)
        elif block.kind == "verbatim":
            self._write("\n".join(block.lines), block)
        elif block.kind != "rule" and not self._links(block):
            self._paragraph(block)

    def _unclosed(self, block: DocumentBlock) -> None:
        lines = (line.lstrip("# ") for line in block.lines)
        starts = (self._start_of_heading(line, line) for line in lines)
        if hidden := next((start.id for start in starts if start and not start.group), ""):
            problem = f"a code fence or comment is never closed, so it hides {hidden} and the rest"
            self.left_out.append(f"line {block.line}: {problem}")

    def _add(self, candidate: IdCandidate) -> IdCandidate:
        """Rank a candidate by its section, and keep it unless that rules it out."""
        candidate.outer = tuple(o for o in self._open if o.start.id != candidate.start.id)
        titles = [h[1] for h in self._headings if h is not self._main_title or h[0] > 1]
        titles = titles[:-1] if candidate.heads else [*titles, self._label]
        seldom = any(map(sections.SELDOM_DEFINES.fullmatch, titles))
        if title := next(filter(sections.NEVER_DEFINES.fullmatch, titles), ""):
            name, text = candidate.start.id, candidate.start.text
            if NORMATIVE.search(text) and not (
                candidate.start.group or sections.RETIRED.fullmatch(title)
            ):
                reason = f"line {candidate.line}: {name} stands under {title!r}"
                self.passed_over.append((name, reason))
            return candidate
        if seldom and not NORMATIVE.search(candidate.start.text):
            return candidate
        repeats = seldom or any(map(sections.may_repeat, titles[-2:]))
        if repeats and Rank.REPEAT < candidate.rank < Rank.HEADING:
            candidate.rank, candidate.source = Rank.REPEAT, titles
        self.candidates.append(candidate)
        return candidate

    def _write(self, text: str, block: DocumentBlock, *, is_field: bool = False) -> None:
        if self._open:
            self.lines.append(Line(text, block, tuple(self._open), is_field))
            self._open[-1].has_text |= not is_field

    def _begin(self, candidate: IdCandidate, text: str, block: DocumentBlock) -> None:
        """Open a candidate.

        Its own line is also text of those around it, in case it turns out to be a mention.
        """
        self._add(candidate)
        self.lines.append(Line(text, block, tuple(self._open), starts=candidate))
        self._open.append(candidate)

    def _heading(self, block: DocumentBlock) -> None:
        raw = block.lines[0]
        number = _SECTION_NUMBER.match(raw)
        bare = raw[number.end() :] if number else raw
        self._headings = [heading for heading in self._headings if heading[0] < block.level]
        self._headings.append((block.level, plain(bare).rstrip(":")))
        self._main_title = self._main_title or self._headings[0]
        self._label, self._keyword, self._title_is_free = "", "", True
        self._open = [each for each in self._open if each.heads and each.level < block.level]
        if self._numbered not in self._open:
            self._numbered = None
        if start := self._start_of_heading(raw, bare):
            repeated = any(each.start.id == start.id for each in self._open)
            rank = Rank.HEADING if start.plain and not repeated else Rank.REPEAT
            source = None if rank is Rank.HEADING else block.line
            found = IdCandidate(
                start, block.line, rank, block.level, source, heads=True, titled=True
            )
            self._begin(found, raw, block)
            if _NUMBERED.fullmatch(plain(raw)):
                self._numbered, self._criterion = found, 0
            if block.level == 1 and len(self.candidates) == 1 and ids.family(start.id) == "SPEC":
                self.title = found
        elif not fields.TEXT_LABEL.fullmatch(bare):
            self._write(raw, block)
        if "acceptance criteria" in raw.lower():
            self._adopt_section()

    def _start_of_heading(self, raw: str, bare: str) -> Start | None:
        if numbered := _NUMBERED.fullmatch(plain(raw)):
            return Start(numbered[1], numbered[2])
        if story := _STORY.fullmatch(plain(bare)):
            return Start(f"US{story[1]}", story[2], group=STORIES)
        named = _NAMED.fullmatch(plain(bare))
        title = named[1] if named else bare
        start = leading(title, self._patterns) or trailing(title, self._patterns)
        if named and (not start or start.group or not ids.USUAL.fullmatch(start.id)):
            # A colon in an ID would read as the end of a spec's name.
            return Start(" ".join(title.replace(":", " ").split()), "")
        start = start or leading(raw, self._patterns)
        number = raw.removesuffix(bare).strip(". ")
        return start or (Start(number, bare, group=SECTIONS) if number.isdigit() else None)

    def _adopt_section(self) -> None:
        """Let the open section number its criteria.

        Criteria under `### 2. Export` are numbered like those under `### Requirement 2`.
        """
        last = self._open[-1] if self._open else None
        if last and last.start.group == SECTIONS and not self._numbered:
            self._numbered, self._criterion = last, 0

    def _close(self, block: DocumentBlock) -> None:
        """Close the candidates that end before this block.

        A definition goes on through what is indented under it, and the list that it opens.

        One that stands alone on its line acts as a heading, up to the next of its kind or a rule.
        """
        inside = block.level - 1 if block.kind == "item" else block.level
        while self._open and not (last := self._open[-1]).heads:
            is_title = last.titled or not last.start.text
            runs_on = block.kind != "rule" and (is_title or block.kind != "paragraph")
            if (runs_on and not last.level) or max(last.level, 1) <= inside:
                break
            self._open.pop()

    def _table(self, block: DocumentBlock) -> None:
        kept = (row for row in block.rows if not any(map(_STRUCK.fullmatch, row[1][:1])))
        rows = [(number, list(map(_cell, cells))) for number, cells in kept]
        table = read_rows(rows, self._patterns, headed=True)
        definitions = table.definitions
        defining = {found.line for found in definitions if not (found.group or found.weak)}
        if defining and not block.level:
            self._open = [outer for outer in self._open if outer.titled]
        for found in definitions:
            start = Start(found.id, found.text, group=found.group)
            rank = Rank.REPEAT if found.weak else Rank.TABLE
            row = IdCandidate(start, found.line, rank, source=rows[0][1], block=block)
            self._add(row).parents += filter(None, [found.parent])
        if defining:
            self.left_out += table.left_out
            return
        for _, cells in rows:
            self._write(" | ".join(" ".join(cell.split()) for cell in cells), block)

    def _links(self, block: DocumentBlock) -> bool:
        """Whether this is an item in StrictDoc's or OpenFastTrace's list of links."""
        if block.kind != "item" or not self._open:
            self._keyword = ""
            return False
        relation = fields.relation(block)
        if relation.get("Type") == "Parent":
            self._open[-1].parents.append(relation.get("ID", ""))
        if self._keyword == "Covers":
            self._open[-1].parents += ids.TRACED.findall(block.lines[0])[:1]
        return bool(relation or self._keyword)

    def _paragraph(self, block: DocumentBlock) -> None:
        if not block.level:
            self._label = ""
        inside = self._sure_requirement()
        names = [fields.id_in(s, self._patterns, inside) if ":" in s else "" for s in block.lines]
        if any(names) and "Type: SECTION" in map(plain, block.lines):
            return
        starts = starts_in(block, self._patterns)
        whole = " ".join(block.lines)
        criterion = self._criterion_in(block, 0)
        if not (criterion or any(starts) or any(names)):
            start = trailing(whole, self._patterns)
            if start and (block.kind == "item" or NORMATIVE.search(start.text)):
                self._define(start, whole, block, 0)
                return
        if names.count("") == len(names) - 1 and not any(starts):
            # Fields that stand before the ID in its paragraph are its own.
            self._identify(max(names), block.line + names.index(max(names)))
        for offset, line in enumerate(block.lines):
            traced = fields.traced_id(line)
            if traced and block.kind == "item":
                self._write(line, block)
            elif name := names[offset] or traced:
                self._identify(name, block.line + offset)
            elif (
                start := (self._criterion_in(block, offset) if offset else criterion)
                or starts[offset]
            ):
                self._define(start, line, block, offset)
            else:
                self._continue(line, block, any(names))
                if not (block.level or criterion or any(starts[:offset])):
                    self._note_label(line)

    def _sure_requirement(self) -> str:
        """The ID whose text this is, unless a heading has just begun something else."""
        last = self.lines[-1] if self.lines else None
        if last and last.block.kind == "heading" and not last.starts:
            return ""
        sure = (each for each in reversed(self._open) if not each.start.group)
        return next((each.start.id for each in sure if each is not self.title), "")

    def _define(self, start: Start, line: str, block: DocumentBlock, offset: int) -> None:
        last = self._open[-1] if self._open else None
        if last and last.heads and last.start.id == start.id:
            self._write(
                start.text, replace(block, kind="paragraph") if not block.lines[1:] else block
            )
            return
        rank = Rank.NESTED if block.level > 1 and last and not last.heads else Rank.LINE
        if not start.plain:
            set_off = block.kind == "item" or line.startswith("**")
            rank = Rank.REPEAT if start.likely and set_off else Rank.SENTENCE
        if rank > Rank.SENTENCE and not start.group:
            self._open = [
                outer
                for outer in self._open
                if outer.heads or (outer.level < block.level and (outer.level or outer.titled))
            ]
        elif last and last.block is block and last.start.group == start.group:
            self._open.pop()
        titled = line.startswith("**") and line.endswith("**") and line.count("**") == 2
        found = IdCandidate(
            start, block.line + offset, rank, block.level, titled=titled, block=block
        )
        self._begin(found, line, block)

    def _continue(self, line: str, block: DocumentBlock, beside_id: bool) -> None:
        if not self._open:
            return
        last = self._open[-1]
        if ids.TRACED.fullmatch(last.start.id) and (keyword := fields.tracing_keyword(line)):
            self._keyword = keyword
            return
        opening = last.heads and not last.has_text
        if opening and fields.is_for_tools(line):
            return
        label = fields.TEXT_LABEL.match(line) if not last.has_text else None
        text = line[label.end() :] if label else line.removeprefix(": ")
        is_field = block.kind != "item" and opening and fields.is_about_the_item(line, beside_id)
        self._write(text, block, is_field=is_field)

    def _note_label(self, line: str) -> None:
        """Note a label. A short line such as `Notes:` heads what follows it, as a heading would."""
        text = plain(line)
        is_label = line.endswith((":", "**")) or text.isupper() or len(text.split()) < 3
        self._label = text.rstrip(":") if is_label and len(text) < 60 else ""
        if "acceptance criteria" in self._label.lower():
            self._adopt_section()

    def _criterion_in(self, block: DocumentBlock, offset: int) -> Start | None:
        """Read a numbered criterion. The second item under `Requirement 1` is 1.2."""
        if not self._numbered:
            return None
        parent, line = self._numbered.start.id, block.lines[offset]
        start = leading(line, self._patterns)
        if start and start.id.startswith(f"{parent}.") and (start.plain or not offset):
            self._numbered.has_criteria = True
            return Start(start.id, start.text)
        in_turn = not offset and block.level == 1 and (block.number or 0) > self._criterion
        if not in_turn or (start and not start.group):
            return None
        self._criterion = block.number or 0
        self._numbered.has_criteria = True
        return Start(f"{parent}.{block.number}", line)

    def _identify(self, name: str, number: int) -> None:
        """Start a requirement at an `ID:` line.

        An ID on a line of its own makes a requirement of the heading above it, or starts one.
        """
        if self._open and self._open[-1].start.id == name:
            return
        level, title = self._headings[-1] if self._headings else (0, "")
        first = not self.candidates and len(self._headings) <= 1 and level <= 1
        start = Start(name, title if self._title_is_free else "")
        self._open = [each for each in self._open if each.heads and each.level < level]
        if self._title_is_free and self.lines and self.lines[-1].block.kind == "heading":
            self.lines.pop()
        found = IdCandidate(start, number, Rank.HEADING, level, heads=True, titled=True)
        self._open.append(self._add(found))
        self._title_is_free = False
        if first and not ids.TRACED.fullmatch(name):
            self.title = found


def _cell(text: str) -> str:
    """A table cell's text, without what is struck through."""
    lines = re.split(r"\n|<br ?/?>", _STRUCK.sub("", text))
    clean = "\n".join(map(plain, lines))
    return MergedCell(clean) if isinstance(text, MergedCell) else clean
