"""Of all the places in a document that give an ID, the one that defines it, and its whole text."""

from __future__ import annotations

import enum
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby

from pytest_reqmut.core import ids
from pytest_reqmut.trace.formats.blocks import DocumentBlock, plain
from pytest_reqmut.trace.formats.document import STORIES, Document, SpecDefinition, join_text, only
from pytest_reqmut.trace.formats.lines import NORMATIVE, Start, settle_series


class Rank(enum.IntEnum):
    """Where several places give one ID, the highest defines it."""

    SENTENCE = 0
    REPEAT = 1
    TABLE = 2
    NESTED = 3
    LINE = 4
    HEADING = 5


@dataclass(eq=False)
class IdCandidate:
    """A place that may define an ID."""

    start: Start
    line: int
    rank: Rank
    level: int = 0
    """Of the heading, or of the list, that it stands in."""
    source: object = None
    """Two candidates of one rank clash only if this is equal too."""
    heads: bool = False
    """It is a heading, so its text runs on to the next one of its level."""
    titled: bool = False
    """Its first line is a title, not the start of a sentence."""
    block: DocumentBlock | None = None
    outer: tuple[IdCandidate, ...] = ()
    """Those that it stands inside, innermost last."""
    parents: list[str] = field(default_factory=list)
    """The IDs that its fields name as its parents."""
    has_criteria: bool = False
    """Its numbered criteria are the requirements, so it is a row only if a test names it."""
    has_text: bool = False


@dataclass(frozen=True, slots=True)
class Line:
    """A line of text, with the candidates that it stands inside, innermost last."""

    text: str
    block: DocumentBlock
    inside: tuple[IdCandidate, ...]
    is_field: bool = False
    """Such as `Priority: high` under a heading. It follows the statement in the text."""
    starts: IdCandidate | None = None


def choose(
    candidates: Sequence[IdCandidate], lines: Sequence[Line], title: IdCandidate | None
) -> Document:
    """Choose the candidates that define requirements.

    `title` is an ID in or under the first heading, which may name the whole spec.
    """
    kept = _best(candidates)
    spec_id = next((each.start.spec for each in kept if each.start.spec), "")
    series = {ids.family(c.start.id) for c in kept if c is not title and not c.start.group}
    if title and series and ids.family(title.start.id) not in series:
        kept = [each for each in kept if each is not title]
        spec_id = title.start.id
    groups = dict(_groups(kept))
    firm = {each for each, group in groups.items() if not group and each.rank > Rank.REPEAT}

    # A line belongs to the innermost sure definition, and to the doubtful ones inside that.
    bodies: dict[IdCandidate, list[Line]] = defaultdict(list)
    for line in lines:
        if line.starts in firm:
            continue
        for each in reversed(line.inside):
            bodies[each].append(line)
            if each in firm:
                break

    definitions = []
    for each, group in groups.items():
        if (text := _text(each, bodies[each])) or each.heads:
            weak = each.rank <= Rank.REPEAT and not NORMATIVE.search(text)
            above = [
                o for o in each.outer if o in firm or o.has_criteria or groups.get(o) == STORIES
            ]
            parent = above[-1].start.id if above else only(each.parents)
            definitions.append(SpecDefinition(each.start.id, text, each.line, group, weak, parent))
    return Document(definitions, spec_id)


def _best(candidates: Sequence[IdCandidate]) -> list[IdCandidate]:
    """The best candidate of each ID, and any other that is as good, which defines it twice."""
    by_id = defaultdict(list)
    for each in candidates:
        by_id[ids.key(each.start.id)].append(each)
    plainly = {ids.family(c.start.id) for c in candidates if c.rank > Rank.SENTENCE}
    kept: list[IdCandidate] = []
    for rivals in by_id.values():
        best = max(rivals, key=lambda each: each.rank)
        if best.rank > Rank.SENTENCE:
            kept += (c for c in rivals if (c.rank, c.source) == (best.rank, best.source))
        elif ids.family(best.start.id) not in plainly:
            kept.append(best)
    return sorted(kept, key=lambda each: each.line)


def _groups(kept: Sequence[IdCandidate]) -> Iterator[tuple[IdCandidate, str]]:
    """Those that may be IDs at all, each with its `SpecDefinition.group`."""
    sizes = Counter(ids.family(each.start.id) for each in kept)
    settled = settle_series([(each.start.id, each.start.text, each.start.group) for each in kept])
    for each, group in zip(kept, settled, strict=True):
        name = each.start.id
        alone = len(sizes) > 1 and sizes[ids.family(name)] == 1
        if each.has_criteria or (alone and group == "" and _is_like_a_term(name)):
            yield each, name
        elif group is not None:
            yield each, group


def _is_like_a_term(name: str) -> bool:
    """Whether a name is like S3, EC2 or Top-3, which count only as part of a series."""
    term = re.fullmatch(r"[A-Za-z]+\d\w*|[A-Z][a-z]+[-_]\d+", name)
    return bool(term) and not ids.USUAL.fullmatch(name.upper())


def _text(candidate: IdCandidate, lines: Sequence[Line]) -> str:
    """Join a candidate's lines into its text.

    Paragraphs are set off by an empty line, and list items stand on lines of their own.
    """
    lines = sorted(lines, key=lambda line: line.is_field)
    parts = [(block, [line.text for line in run]) for block, run in groupby(lines, _block_of)]
    while parts and parts[-1][0].kind == "heading":
        parts.pop()
    opening = candidate.start.text
    if not candidate.titled and parts and parts[0][0] is candidate.block:
        opening = " ".join([opening, *parts.pop(0)[1]])
    top = min((block.level for block, _ in parts if block.kind == "item"), default=0)
    body = ""
    for block, texts in parts:
        text = "\n".join(texts) if block.kind in ("verbatim", "table") else plain(" ".join(texts))
        if block.kind == "item" and block is not candidate.block:
            body += f"\n{'  ' * (block.level - top)}{block.bullet}{text}"
        elif text:
            body += f"\n\n{text}"
    if candidate.block and candidate.block.kind == "table":
        return opening
    if candidate.titled:
        return join_text(plain(opening), body)
    return (plain(opening) + body).strip()


def _block_of(line: Line) -> DocumentBlock:
    return line.block
