"""Whether a line of a spec defines an ID, or only mentions one."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from pytest_reqmut.core import ids
from pytest_reqmut.trace.formats.blocks import DocumentBlock
from pytest_reqmut.trace.formats.document import BULLET

Patterns = Sequence[re.Pattern[str]]

_MARGIN = re.compile(r"(?:\[[ xX]\]\s|[^\w\s\[(*`~\"'<]\s*|\s)*")
_OPENING = re.compile(r"(?P<open>[*_`\[(\\]*)(?:(?P<noun>(?i:requirement|req\.?))\s+[*_`\[(]*)?")
_QUALIFIED = re.compile(r"([A-Z]+-\d+)/(?=[A-Z])")
_WORD = re.compile(r"[^\W_](?:\w*[^\W_])?(?:[.~-]\w*[^\W_])*")
_CLOSING = re.compile(
    r"(?P<close>[*_`\])\\]*)"
    r"(?P<mark>\s*(?:[:|=]|[.)](?!\w)|[-\u2013\u2014]+\s|[\u2013\u2014]|\t| {2}))?"
)
_ANOTHER = re.compile(r"\s*(?:[,/&+]|and\b|or\b|to\b|through\b|\.\.|->|[-\u2013\u2192])\s*[*_`\[]*")
_TRAILING = re.compile(r"[*`]*(?:\[([^\[\]\s]+)\]|\(([^()\s]+)\)|\{#([^{}\s]+)\})[*`]*\.?$")
NORMATIVE = re.compile(r"\b(?:shall|must)\b", re.IGNORECASE)
_WORDED = re.compile(r"(?:R|REQ|N?FR|AC)(?:[-_][A-Z][A-Z0-9]*)+")
_ABOUT = re.compile(r"(?:is|are|was|were|has|have|had|applies|depends|and|or|which|says|used)\b")
_SELDOM = {"Q", "P", "T", "V", "H", "CHK", "ADR", "TC", "TASK", "STEP", "PHASE", "RISK"}
"""Series that more often number questions, priorities, tasks and decisions."""
_LOOK_ALIKES = "look-alikes"
"""The group of what may be a standard, such as CP-1252, until `settle_series` decides."""
_DANGLING = re.compile(
    r"(?:,|\b(?:in|of|by|see|the|to|with|for|from|per|than|as|and|or|also|unlike))$"
)
_WRAP_WIDTH = 60
"""A shorter line was not ended by wrapping."""


@dataclass(frozen=True, slots=True)
class Start:
    """The ID that a line defines, and the text that it gives."""

    id: str
    text: str
    plain: bool = True
    """False where the line reads like a sentence about the ID."""
    group: str = ""
    spec: str = ""
    likely: bool = False
    """Not plain, only because its text starts in lower case."""


def doubt(name: str, patterns: Patterns) -> str | None:
    """Judge a name: None if it is no ID, empty if it surely is one, and else its group."""
    if ids.USUAL.fullmatch(name) or any(pattern.fullmatch(name) for pattern in patterns):
        return ""
    if ids.STANDARD.fullmatch(name):
        return _LOOK_ALIKES
    if ids.NUMBER.fullmatch(name):
        return f"numbers with {name.count('.')} dots"
    if ids.NUMBERED.fullmatch(name):
        return ids.family(name) if ids.family(name) in _SELDOM else ""
    if ids.USUAL.fullmatch(name.upper()) or _WORDED.fullmatch(name):
        return ""
    return "names" if re.fullmatch(r"\w+(?:[.-]\w+)+|\w*[_\d]\w*", name) else None


def settle_series(found: Sequence[tuple[str, str, str]]) -> list[str | None]:
    """The final `doubt` of each ID, text and group, once the whole document is known.

    Whatever its letters, a series is one of requirements if most of it says "shall" or "must".
    So is one that counts up from 1, unless such series usually number something else.
    """
    members = defaultdict(list)
    for name, text, group in found:
        if group == _LOOK_ALIKES or group in _SELDOM or re.fullmatch(r"\w*[^\W\d]-\d+", name):
            members[ids.family(name), group].append((ids.key(name).rpartition("-")[2], text))
    sure = set()
    has_others = any(not group for _, _, group in found)
    for (series, group), listed in members.items():
        counts_up = {"1", "2"} <= {number for number, _ in listed} and series not in _SELDOM
        normative = 2 * sum(bool(NORMATIVE.search(text)) for _, text in listed) > len(listed)
        if (
            counts_up
            or (normative and len(listed) > 1)
            or (group == _LOOK_ALIKES and not has_others and listed[0][0] == "1")
        ):
            sure.add((series, group))

    def settled(name: str, group: str) -> str | None:
        series = ids.family(name)
        if (series, group) in sure:
            return ""
        if group == _LOOK_ALIKES:
            return None if has_others or len(members[series, group]) < 2 else series
        return group

    return [settled(name, group) for name, _, group in found]


def starts_in(block: DocumentBlock, patterns: Patterns) -> list[Start | None]:
    """What each line of a paragraph defines. A line that wrapping began defines nothing."""
    starts: list[Start | None] = []
    last: tuple[Start, str] | None = None
    ends_in_id = trailing(" ".join(block.lines), patterns)
    for previous, line in zip(["", *block.lines], block.lines, strict=False):
        start = leading(line, patterns)
        if start and ends_in_id and not re.search(r"\d", start.id):
            start = None
        if start and previous and _is_wrapped(start, line, previous, last, block):
            start = None
        starts.append(start)
        last = (start, line) if start else last
    return starts


def _is_wrapped(
    start: Start, line: str, previous: str, last: tuple[Start, str] | None, block: DocumentBlock
) -> bool:
    """Whether a line starts with an ID only because the text wrapped there.

    `last` is the paragraph's latest definition, with its line.
    """
    if BULLET.match(line):
        return False
    labelled = bool(re.match(r"\S+:(?:\W|$)", line))
    after_sentence = bool(re.search(r"[.:!?]\W*$", previous))
    if _DANGLING.search(previous) and not labelled:
        return True
    if last and _markup(last[1]) == _markup(line) and last[0].group == start.group:
        if not start.plain:
            return last[0].plain
        in_turn = _number(start.id) == _number(last[0].id) + 1
        return not (labelled or after_sentence or in_turn or len(previous) < _WRAP_WIDTH)
    if start.group:
        return bool(last) or not (previous.endswith(":") and block.kind != "item")
    if line.count(")") > line.count("(") and not re.match(r"[\w-]+\)\s+[A-Z]", line):
        return True
    if labelled or (start.plain and line.startswith(("**", "[")) and after_sentence):
        return False
    after_title = start.plain and len(previous) < _WRAP_WIDTH and previous is block.lines[0]
    return bool(last) or block.kind == "item" or not (after_sentence or after_title)


def _markup(line: str) -> str:
    """The signs around the ID that opens a line."""
    match = re.match(r"([^\w\s]*)\s*[\w.~-]*\w([^\w\s]*)", line)
    return f"{match[1]} {match[2]}" if match else ""


def _number(name: str) -> int:
    return int(re.findall(r"\d{1,9}", f"0 {name}")[-1])


def leading(line: str, patterns: Patterns) -> Start | None:
    line = line[len(margin[0]) if (margin := _MARGIN.match(line)) else 0 :]
    line = ids.close_up(line[:16], ids.USUAL.fullmatch) + line[16:]
    opening = _OPENING.match(line)
    if not opening:
        return None
    qualified = _QUALIFIED.match(line, opening.end())
    start = (qualified or opening).end()
    word = next(filter(None, (p.match(line, start) for p in (*patterns, _WORD))), None)
    closing = _CLOSING.match(line, word.end()) if word else None
    if not word or not closing or (group := doubt(word[0], patterns)) is None:
        return None
    name, rest = word[0], line[closing.end() :]
    is_link = closing["close"].endswith("]") and re.match(
        r"\]\((?!#)", line[closing.end("close") - 1 :]
    )
    if is_link or _lists_another(line, closing.end("close"), name) or re.match(r"['\u2019]s", rest):
        return None
    marked = bool(opening["open"] or closing["close"])
    if not closing["mark"] and rest and not (rest[0].isspace() or marked):
        return None
    if "]" in closing["close"] and rest.startswith("(#"):
        return Start(name, rest, plain=False, group="contents")
    if "**" in opening["open"] and "**" not in closing["close"]:
        rest = re.sub(r"(?<=[^\W_])\*\*\s+(?=[A-Z])", ". ", rest, count=1).replace("**", "", 1)
    text = re.sub(r"^(?:[*_]+(?=\s|$)|[\s:|\u2013\u2014]|-\s)+", "", rest)
    bracketed = "[" in opening["open"]
    plain = bool(closing["mark"]) or bracketed or not text[:1].islower()
    if ids.NUMBER.fullmatch(name):
        if opening["noun"] or ("." in name and NORMATIVE.search(text)):
            group = ""
        elif "." not in name and not bracketed:
            return None
    elif group == "names":
        titled = re.fullmatch(r"[^\W\d]+[-_.]\d+", name) and text[:1].isupper()
        if not (marked or titled or (closing["mark"] or "").strip() == ":"):
            return None
        group = "" if bracketed else group
    elif ids.SHORT.fullmatch(name) and re.match(r"\s*[=<>]", line[word.end() :]):
        return None
    likely = not plain and not _ABOUT.match(text)
    return Start(name, text, plain, group, qualified[1] if qualified else "", likely)


def _lists_another(line: str, position: int, name: str) -> bool:
    joint = _ANOTHER.match(line, position)
    other = _WORD.match(line, joint.end()) if joint else None
    if not other or not re.search(r"\d", other[0]):
        return bool(re.search(r"\d-[A-Z].*\d$", name) and name.count(ids.family(name)) > 1)
    if ids.TRACED.fullmatch(other[0]):
        return True
    return ids.family(other[0]) == ids.family(name) and not name[0].isdigit()


def trailing(text: str, patterns: Patterns) -> Start | None:
    """An ID in brackets at the end, which is as often a cross-reference."""
    match = _TRAILING.search(text[-120:])
    name = next(filter(None, match.groups())) if match else ""
    if not match or (group := doubt(name, patterns)) is None or ids.NUMBER.fullmatch(name):
        return None
    if group in ("names", _LOOK_ALIKES) and not match[1]:
        return None
    keyed = group == "names" and match[0].startswith("`")
    return Start(name, text[: -len(match[0])].strip(), False, "" if keyed else group)
