"""Runs of IDs in a line of text: lists, ranges and qualifiers."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

from pytest_reqmut.core import ids

MAX_RANGE = 200

_WORD = re.compile(ids.WORD)
_TITLE_WORD = re.compile(r"[^\W_]+")
_START = re.compile(r"(?<![\w./~$%-])\w")
_QUALIFIER = re.compile(r"([\w./-]*\w)(::?|#|/)(?=\w)")
_RANGE = re.compile(r"\s*(?:\.{2,3}|\u2026|[-\u2013\u2014])\s*|\s+(?:to|through|thru)\s+")
_SEPARATOR = re.compile(
    r"[\])]?\s*(?:[,;/&+|\u00d7]\s*)?(?:(?:and|or|x|plus)\s+)?"
    r"(?:(?:requirements?|reqs?\.?)\s+)?[\[(@]?",
    re.IGNORECASE,
)
_REMARK = re.compile(r"\s*[(\[]([^()\[\]]*)[)\]]")
_LAST_NUMBER = re.compile(r"(.*?)(\d{1,9})([a-z]?)")


@dataclass(frozen=True)
class IdVocabulary:
    """What the specs and settings add to the usual shapes of ID."""

    texts: Mapping[str, str]
    """The key of each defined ID, and what the specs say under it."""
    spellings: frozenset[str]
    spec_names: frozenset[str]
    """The key of each name that a spec goes by."""
    patterns: tuple[re.Pattern[str], ...]
    scenarios: Mapping[str, str] = field(default_factory=dict)
    """The key of each scenario's title, and the one requirement that has it."""

    @cached_property
    def has_wordy_ids(self) -> bool:
        """Whether a line with no digit can hold an ID."""
        return bool(self.patterns) or not all(re.search(r"\d", name) for name in self.spellings)

    @cached_property
    def series(self) -> frozenset[str]:
        return frozenset(map(ids.family, self.spellings))

    @cached_property
    def _titles(self) -> dict[str, str]:
        """The key of each ID of several words, and each start of such a key with an empty ID."""
        titles = {ids.key(name): name for name in sorted(self.spellings) if " " in name}
        starts = (key[: dash.start()] for key in titles for dash in re.finditer("-", key))
        return dict.fromkeys(starts, "") | titles

    @property
    def has_titles(self) -> bool:
        """Whether a spec has names of several words for IDs, as OpenSpec's do."""
        return bool(self._titles)

    def title_at(self, text: str, start: int) -> int:
        """Where the longest ID of several words ends that starts here, or 0."""
        if not self._titles:
            return 0
        end = 0
        for word in _TITLE_WORD.finditer(text, start):
            title = self._titles.get(ids.key(text[start : word.end()]))
            if title is None:
                break
            if title:
                end = word.end()
                if title.endswith(")") and text.startswith(")", end):
                    end += 1
        return end

    def is_own(self, word: str) -> bool:
        return any(pattern.fullmatch(word) for pattern in self.patterns)

    def could_be_id(self, word: str) -> bool:
        if word in self.spellings or ids.NUMBER.fullmatch(word):
            return True
        if word[0].isdigit():
            return False
        if ids.STANDARD.fullmatch(word):
            return ids.family(word) in self.series
        if ids.NUMBERED.fullmatch(word) or ids.USUAL.fullmatch(word):
            return True
        if ids.SHORT.fullmatch(word) or word.isalpha():
            return False
        return ids.key(word) in self.texts or bool(ids.USUAL.fullmatch(word.upper()))


@dataclass(frozen=True, slots=True)
class Ref:
    """An ID as a tag gives it."""

    id: str
    qualifier: str = ""
    """The spec that is named before it."""
    remark: str = ""
    """What follows it in brackets, which may name a spec."""
    implied: bool = False
    """It lies inside a range, where a spec may have left gaps."""


@dataclass(frozen=True, slots=True)
class IdSequence:
    """IDs that follow each other in a line, from `start` to `end`."""

    refs: tuple[Ref, ...]
    start: int
    end: int
    bad_range: str = ""


def find_runs(text: str, known: IdVocabulary) -> Iterator[IdSequence]:
    position = 0
    while start := _START.search(text, position):
        run = read_run(text, start.start(), known)
        position = run.end if run else start.end()
        if run:
            yield run


def read_run(text: str, start: int, known: IdVocabulary) -> IdSequence | None:
    refs: list[Ref] = []
    bad_range = ""
    position = end = start
    while item := _item(text, position, known):
        ref, last, after = item
        if refs and ref.id[0].isdigit() and not refs[-1].id[0].isdigit():
            if not (whole := _shorthand(refs[-1].id, ref.id, text[end:position])):
                break
            ref = replace(ref, id=whole)
        if not last and (dash := _RANGE.match(text, after)):
            other = _item(text, dash.end(), known)
            spaced = " " in dash[0] and other and other[0].id[0].isdigit() != ref.id[0].isdigit()
            if other and not spaced and _ends(ref.id, other[0].id):
                last, after = other[0].id, other[2]
        if refs and not ref.qualifier and ids.family(ref.id) == ids.family(refs[-1].id):
            ref = replace(ref, qualifier=refs[-1].qualifier)
        found = _expand(ref, last) if last else [ref]
        if not found:
            bad_range = text[position:after]
        refs += found
        end = after
        if (remark := _REMARK.match(text, after)) and not read_run(remark[1], 0, known):
            refs = [replace(ref, remark=ref.remark or remark[1]) for ref in refs]
            after = remark.end()
        separator = _SEPARATOR.match(text, after)
        if not separator or not separator[0]:
            break
        position = separator.end()
    return IdSequence(tuple(refs), start, end, bad_range) if end > start else None


def _item(text: str, start: int, known: IdVocabulary) -> tuple[Ref, str, int] | None:
    """One ID, the other end if it is a range in one word, and where it stops."""
    for pattern in known.patterns:
        own = pattern.match(text, start)
        if own and own[0] and not text[own.end() : own.end() + 1].isalnum():
            return Ref(own[0]), "", own.end()
    if (prefix := _QUALIFIER.match(text, start)) and (rest := _bare(text, prefix.end(), known)):
        if text[start : rest[2]] in known.spellings:
            return Ref(text[start : rest[2]]), "", rest[2]
        if _qualifies(prefix[1], prefix[2], rest[0], known):
            return Ref(rest[0], prefix[1]), rest[1], rest[2]
    bare = _bare(text, start, known)
    return (Ref(bare[0]), bare[1], bare[2]) if bare else None


def _bare(text: str, start: int, known: IdVocabulary) -> tuple[str, str, int] | None:
    if end := known.title_at(text, start):
        return text[start:end], "", end
    match = _WORD.match(text, start)
    if not match or len(word := match[0]) > 100:
        return None
    if "-" in word and word not in known.spellings:
        for dash in re.finditer(r"(?<=\d)[a-z]?-", word):
            first, last = word[: dash.end() - 1], word[dash.end() :]
            ends = _ends(first, last)
            if not ends or not known.could_be_id(first):
                continue
            # REQ-3-10 is one ID, unless a spec has REQ-3.
            nested = "-" in first and len(last) < 3 and ids.key(first) not in known.texts
            if not last.isdigit() or (ends[1] < ends[2] and not nested):
                return first, last, match.end()
    return (word, "", match.end()) if known.could_be_id(word) else None


def _qualifies(prefix: str, mark: str, name: str, known: IdVocabulary) -> bool:
    if ids.key(prefix) in known.spec_names:
        return not (name.isdigit() or ids.family(prefix) == ids.family(name) != "")
    if name[0].isdigit():
        return False
    if known.could_be_id(prefix.split("/")[0]):
        return ids.family(prefix) == "SPEC" != ids.family(name)
    return mark != "/" or prefix[0].isdigit()


def _shorthand(previous: str, number: str, separator: str) -> str:
    """The second ID of `FR-001/002` or `FR-001, 002`."""
    match = _LAST_NUMBER.fullmatch(previous)
    if not match or not separator.strip() or not number.isdigit():
        return ""
    alike = len(number) == len(match[2]) and number.startswith("0")
    return match[1] + number if alike or separator == "/" else ""


def _ends(first: str, last: str) -> tuple[str, int, int] | None:
    """The shared start and both numbers, if the two can be the ends of a range."""
    low, high = _LAST_NUMBER.fullmatch(first), _LAST_NUMBER.fullmatch(last)
    if not low or not high or (high[1] and not low[1].endswith(high[1])):
        return None
    if low[2].startswith("0") and len(high[2]) < len(low[2]):
        return None
    return low[1], int(low[2]), int(high[2])


def _expand(first: Ref, last: str) -> list[Ref]:
    """List the IDs of a range. One that runs backwards or is too long has none."""
    low, high = _LAST_NUMBER.fullmatch(first.id), _LAST_NUMBER.fullmatch(last)
    if not low or not high or not 0 <= int(high[2]) - int(low[2]) < MAX_RANGE:
        return []
    if low[2] == high[2] and low[3]:
        inside = [low[2] + chr(letter) for letter in range(ord(low[3]) + 1, ord(high[3] or "a"))]
    else:
        inside = [str(n).zfill(len(low[2])) for n in range(int(low[2]) + 1, int(high[2]))]
    return [
        first,
        *(replace(first, id=low[1] + number, implied=True) for number in inside),
        replace(first, id=low[1] + high[2] + high[3]),
    ]
