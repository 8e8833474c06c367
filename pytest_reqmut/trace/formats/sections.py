"""What the title of a section or sheet says about the IDs in it."""

import re

RETIRED = re.compile(
    r"change ?log|out of scope|(?:removed|withdrawn|deleted|retired)(?: requirements)?", re.I
)
NEVER_DEFINES = re.compile(
    rf"{RETIRED.pattern}|open (?:questions|issues)|see also|related(?: requirements)?", re.I
)
SELDOM_DEFINES = re.compile(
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


def may_repeat(title: str) -> bool:
    """Do such sections often give an ID again that is defined elsewhere?"""
    return bool(_MAY_REPEAT.search(title)) and "requirements" not in title.lower()
