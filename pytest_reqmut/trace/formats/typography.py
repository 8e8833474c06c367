"""Formatting that changes what a text says: struck-through words, superscripts and subscripts."""

from __future__ import annotations

import re

_PLAIN = "0123456789+-\u2212()"
_RAISED = str.maketrans(_PLAIN, "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁽⁾")
_LOWERED = str.maketrans(_PLAIN, "₀₁₂₃₄₅₆₇₈₉₊₋₋₍₎")
_STRUCK_TAG = re.compile(r"(?is)<((?:\w+:)?(?:del|s|strike))(?:\s[^<>]*)?>.*?</\1>")
_STRUCK_STYLE = re.compile(r"(?is)<((?:\w+:)?span)\s[^<>]*line-through[^<>]*>.*?</\1>")
_SCRIPT_TAG = re.compile(r"(?i)<((?:\w+:)?(su[pb]))>([^<>]*)</\1>")


def as_seen(text: str, is_struck: bool, alignment: str | None) -> str:
    """Give a run of text as a reader takes it. `alignment` is superscript, subscript or else."""
    if is_struck:
        return ""
    if alignment == "subscript":
        return text.translate(_LOWERED)
    if alignment != "superscript" or re.fullmatch(r"\W*|st|nd|rd|th", text.strip()):
        return text
    return text.translate(_RAISED) if set(text.strip()) <= set(_PLAIN) else f"^{text}"


def without_formatting_tags(markup: str) -> str:
    """Apply the same to HTML, whose other tags stay."""
    markup = _STRUCK_STYLE.sub("", _STRUCK_TAG.sub("", markup))
    alignments = {"sup": "superscript", "sub": "subscript"}
    return _SCRIPT_TAG.sub(lambda tag: as_seen(tag[3], False, alignments[tag[2].lower()]), markup)
