"""What requirement IDs look like, and when two spellings are the same ID."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache

_KINDS = (
    "REQ|REQS|RQ|FR|NFR|NF|FREQ|AC|SC|SR|SRS|SYS|SYSREQ|SWR|SWREQ|SSR|HLR|LLR|BR|UR|URS|UC|SPEC|PRD"
)
_NUMBER = r"\d+(?:[.-]\d+)*[a-z]?"

WORD = r"\w+(?:[.~-]\w+)*"
NUMBER = re.compile(r"\d{1,6}(?:\.\d{1,3})*[a-z]?")
SHORT = re.compile(r"[A-Za-z]\d+(?:\.\d+)*[a-z]?")
"""So short that it is often something else: a resistor, a score, a storage service."""
TRACED = re.compile(r"[a-z]+~[\w.-]+~\d+")
"""An OpenFastTrace ID."""
USUAL = re.compile(
    rf"R(?:\d{{1,3}}(?:\.\d+)*[a-z]?|(?:[-_][A-Z]{{2,}})*[-_]{_NUMBER})|US[-_]{_NUMBER}"
    rf"|(?:[A-Z]+[-_](?=N?FR|REQ))?(?:{_KINDS})(?:(?:[-_][A-Z][A-Z0-9]*)*[-_][A-Z]?)?{_NUMBER}"
    rf"|{TRACED.pattern}"
)
"""Counts as an ID with no spec to vouch for it."""
NUMBERED = re.compile(
    rf"(?![A-Z]\d+-[A-Z]\d+$)[A-Z][A-Za-z0-9]*(?:[-_.][A-Za-z0-9]+)*[-_.][A-Z]?\d+[a-z]?|[A-Z]+{_NUMBER}"
)
"""Could be an ID, or as well a ticket, a task or a standard."""
STANDARD = re.compile(
    r"(?:UTF|UCS|SHA|MD|CRC|AES|RSA|ISO|IEC|IEEE|RFC|PEP|CVE|CWE|GHSA|GH|BPO|HTTP|TLS|SSL|ECMA|ANSI"
    r"|ASCII|LATIN|CP|WINDOWS|BASE|IPV|UTC|GMT|COVID|GPT|PYTHON|X86|ISSUE|BUG|JIRA)[-_.]?\d.*",
    re.IGNORECASE,
)
_CHILD = re.compile(r"(.*\d)(?:\.?[a-z]|[.-]\d+)")
_PARTS = re.compile(r"\d+|[^\W\d_]+")
_SPACED = re.compile(r"\b([A-Z]{2,8}) (\d+(?:\.\d+)*)\b")
_HYPHENS = re.compile(r"[\u2010\u2011\u2212]|(?<=[A-Z])\u2013(?=\d)")


@lru_cache(maxsize=1 << 16)
def key(name: str) -> str:
    """Equal for spellings that differ in letter case, separators or leading zeros."""
    return "-".join(part.lstrip("0") or "0" for part in _PARTS.findall(name.upper())) or name


def family(name: str) -> str:
    """What the IDs of one series share: FR for FR-012a, and nothing for 1.2."""
    return re.split(r"-?\d", key(name), maxsplit=1)[0]


def qualified(spec: str, name: str) -> str:
    """The ID of a row whose bare ID several specs define, such as `001-login:FR-001`."""
    return f"{spec}:{name}" if spec else name


def split(name: str) -> tuple[str, str]:
    """The spec's name, which is empty for a bare ID, and the bare ID."""
    spec, _, rest = name.rpartition(":")
    return spec, rest


def bare(name: str) -> str:
    return split(name)[1]


def parent(name: str) -> str:
    """The ID that this one extends: FR-015 for FR-015a, 1 for 1.2, REQ-3 for REQ-3-1. Or empty."""
    match = _CHILD.fullmatch(name)
    return match[1] if match and not TRACED.fullmatch(name) else ""


def natural_order(name: str) -> list[tuple[int, str]]:
    return [(len(part) if part.isdigit() else 0, part) for part in key(name).split("-")]


def plain_hyphens(text: str) -> str:
    """Word processors put typographic hyphens, hard spaces and wide colons around IDs."""
    if text.isascii():
        return text
    text = unicodedata.normalize("NFC", text)
    return re.sub(r"(?<=[\d*\]])\uff1a", ": ", _HYPHENS.sub("-", text)).replace("\xa0", " ")


def close_up(text: str, is_id: Callable[[str], object]) -> str:
    """`FR 12` becomes `FR-12`, if that is an ID."""
    return _SPACED.sub(lambda m: f"{m[1]}-{m[2]}" if is_id(f"{m[1]}-{m[2]}") else m[0], text)


def own_ids(patterns: Iterable[re.Pattern[str]], text: str) -> Iterator[tuple[str, bool]]:
    """Matches of `reqmut_pattern`, and whether the pattern includes words that announce the ID."""
    for pattern in patterns:
        for match in pattern.finditer(text):
            if "id" in pattern.groupindex:
                name = match["id"]
            elif match.lastindex and re.search(r"[\s:(\[=]$", text[match.start() : match.start(1)]):
                name = match[1]
            else:
                name = match[0]
            if name:
                yield name, name != match[0]
