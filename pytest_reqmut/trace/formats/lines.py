"""Whether a line of a spec defines an ID, or only mentions one."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass

from pytest_reqmut.core import ids

Patterns = Sequence[re.Pattern[str]]

_MARGIN = re.compile(r"(?:\[[ xX]\]\s|[^\w\s\[(*`~\"'<]\s*|\s)*")
_OPENING = re.compile(r"(?P<open>[*_`\[(\\]*)(?:(?P<noun>(?i:requirement|req\.?))\s+[*_`\[(]*)?")
_QUALIFIED = re.compile(r"([A-Z]+-\d+)/(?=[A-Z])")
_WORD = re.compile(r"[^\W_](?:\w*[^\W_])?(?:[.~-]\w*[^\W_])*")
_CLOSING = re.compile(
    r"(?P<close>[*_`\])\\]*)"
    r"(?P<mark>\s*(?:[:|=]|[.)](?!\w)|[-\u2013\u2014]+\s|[\u2013\u2014]|\t| {2}))?"
)
_ANOTHER = re.compile(
    r"\s*(?:[,/&+]|and\b|or\b|to\b|through\b|\.\.|[-\u2013]|\u2192|->)\s*[*_`\[]*"
)
_TRAILING = re.compile(r"[*`]*(?:\[([^\[\]\s]+)\]|\(([^()\s]+)\)|\{#([^{}\s]+)\})[*`]*\.?$")
NORMATIVE = re.compile(r"\b(?:shall|must)\b", re.IGNORECASE)
_WORDED = re.compile(r"(?:R|REQ|N?FR|AC)(?:[-_][A-Z][A-Z0-9]*)+")
_ABOUT = re.compile(r"(?:is|are|was|were|has|have|had|applies|depends|and|or|which|says|used)\b")
_SELDOM = {"Q", "P", "T", "V", "H", "CHK", "ADR", "TC", "TASK", "STEP", "PHASE", "RISK"}
"""Series that more often number questions, priorities, tasks and decisions."""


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
    """None for no ID, empty for a certain one, or else the group of a tentative one."""
    if ids.USUAL.fullmatch(name) or any(pattern.fullmatch(name) for pattern in patterns):
        return ""
    if ids.STANDARD.fullmatch(name):
        return None
    if ids.NUMBER.fullmatch(name):
        return f"numbers with {name.count('.')} dots"
    if ids.NUMBERED.fullmatch(name):
        return ids.family(name) if ids.family(name) in _SELDOM else ""
    if ids.USUAL.fullmatch(name.upper()) or _WORDED.fullmatch(name):
        return ""
    return "names" if re.fullmatch(r"\w+(?:[.-]\w+)+|\w*[_\d]\w*", name) else None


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
        if not (marked or (closing["mark"] or "").strip() == ":"):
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
    return ids.family(other[0]) == ids.family(name) and not name[0].isdigit()


def trailing(text: str, patterns: Patterns) -> Start | None:
    """An ID in brackets at the end, which is as often a cross-reference."""
    match = _TRAILING.search(text[-120:])
    name = next(filter(None, match.groups())) if match else ""
    if not match or (group := doubt(name, patterns)) is None or ids.NUMBER.fullmatch(name):
        return None
    if group == "names" and not match[1]:
        return None
    keyed = group == "names" and match[0].startswith("`")
    return Start(name, text[: -len(match[0])].strip(), False, "" if keyed else group)
