"""Small helpers for wording, and for keeping users' text inert."""

from __future__ import annotations

import re
from collections.abc import Sequence

from pytest_reqmut.model import Mutant

# Control characters, line separators, direction overrides, and what UTF-8 or XML cannot hold.
_UNSAFE = re.compile(
    "[\x00-\x08\x0a-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)


def visible(text: str) -> str:
    """One line, in which characters that would act on a terminal are spelled as escapes."""
    return _UNSAFE.sub(lambda match: ascii(match[0])[1:-1], text)


def one_line(text: str) -> str:
    return visible(" ".join(text.split()))


def clip(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1].rstrip() + "…"


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def first_of(items: Sequence[str], most: int | None, more: str = "") -> list[str]:
    """At most `most` entries and, when there are others, a last one that counts them."""
    if most is None or len(items) <= most + 1:
        return list(items)
    return [*items[:most], f"and {len(items) - most:,} more{more}"]


def place(mutant: Mutant) -> str:
    line = f"{mutant.path}:{mutant.line}" if mutant.line else mutant.path
    return " ".join(filter(None, (mutant.name, line if mutant.edits or not mutant.name else "")))


def advice(mutant: Mutant) -> str:
    """Which test a survivor calls for, and the existing test to start from."""
    if mutant.verdict and mutant.verdict.status == "uncovered":
        return "No test runs this code."
    nearest = mutant.verdict.nearest if mutant.verdict else ""
    name = nearest.partition("::")[2] or nearest
    return " ".join(filter(None, (mutant.hint, name and f"Nearest: {name}")))
