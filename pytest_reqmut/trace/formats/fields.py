"""Lines such as `**UID**: R1` and `Needs: utest`, in the notation of documents and of tools."""

import re

from pytest_reqmut.core import ids
from pytest_reqmut.trace.formats.blocks import DocumentBlock, plain
from pytest_reqmut.trace.formats.lines import Patterns, doubt

_ID = re.compile(r"(:?(?:(?:requirement|req|spec)[ -])?u?id)\s*:\s*(\S+)", re.IGNORECASE)
_ABOUT_THE_ITEM = re.compile(
    r"(?:priority|status|version|created|updated|date|author|owner|source|type|tags)\s*:", re.I
)
_ANY = re.compile(r"\w+(?: \w+)?:")
_FOR_TOOLS = re.compile(r":[\w-]+:(?:\s|$)|MID:|Relations:$")
"""Sphinx's options, and StrictDoc's machine ID and list of links."""
_TRACING = re.compile(r"(Needs|Covers|Depends|Tags|Status):")
TEXT_LABEL = re.compile(
    r"[*_]*(?:description|statement|text|user story)[*_]*\s*(?::[*_]*\s*|$)", re.IGNORECASE
)


def id_in(line: str, patterns: Patterns, inside: str = "") -> str:
    """The ID of an `ID:` line. The fields that tools write take one of any shape.

    In the text of the requirement `inside`, such a line more often describes a record.
    """
    if not (match := _ID.fullmatch(plain(line))):
        return ""
    label, name = match.groups()
    if label in ("UID", ":id") or any(p.fullmatch(name) for p in (ids.USUAL, *patterns)):
        return name
    if doubt(name, patterns) is None or (inside and ids.family(inside) != ids.family(name)):
        return ""
    return name


def traced_id(line: str) -> str:
    """An OpenFastTrace ID on a line of its own."""
    return plain(line) if "~" in line and ids.TRACED.fullmatch(plain(line)) else ""


def tracing_keyword(line: str) -> str:
    """The keyword that opens one of OpenFastTrace's own parts of an item."""
    return match[1] if (match := _TRACING.match(line)) else ""


def relation(block: DocumentBlock) -> dict[str, str]:
    """An item of StrictDoc's list of relations, by field."""
    if block.kind != "item" or not re.fullmatch(
        r"Type: (Parent|Child|File)", plain(block.lines[0])
    ):
        return {}
    pairs = (plain(line).partition(":") for line in block.lines)
    found = {name: value.strip() for name, _, value in pairs}
    return found if found.keys() & {"ID", "Path"} else {}


def is_for_tools(line: str) -> bool:
    return ":" in line and bool(_FOR_TOOLS.match(plain(line)))


def is_about_the_item(line: str, beside_id: bool) -> bool:
    """Whether a line is a field such as `Priority: high`, and so no part of the statement."""
    return not TEXT_LABEL.match(line) and bool(
        (_ANY if beside_id else _ABOUT_THE_ITEM).match(plain(line))
    )
