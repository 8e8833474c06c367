"""Small helpers for wording, and for keeping users' text inert."""

from __future__ import annotations

import re
from collections.abc import Sequence

from pytest_reqmut.core.model import Mutant
from pytest_reqmut.report.figures import verdict_of

# Control characters, line separators, direction overrides, and what UTF-8 or XML cannot hold.
_UNSAFE = re.compile(
    "[\x00-\x08\x0a-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)
_HOW: dict[str | None, str] = {
    "assertion": " by an assertion",
    "exception": " by an exception",
    "import": " at import",
    "crash": " by a crash",
}
_MEANING = {
    "timeout": "a test did not finish, which counts as a kill",
    "survived": "every test that runs this code still passes",
    "uncovered": "no test runs this code",
}


def visible(text: str) -> str:
    """One line, in which characters that would act on a terminal are spelled as escapes."""
    return _UNSAFE.sub(lambda match: ascii(match[0])[1:-1], text)


def one_line(text: str) -> str:
    return visible(" ".join(text.split()))


def clip(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1].rstrip() + "…"


def shared_start(one: Sequence[str], other: Sequence[str]) -> int:
    """How many items at the start of both are equal."""
    differences = (n for n, (a, b) in enumerate(zip(one, other, strict=False)) if a != b)
    return next(differences, min(len(one), len(other)))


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


def heading(mutant: Mutant) -> str:
    return f"{place(mutant)}  {mutant.operator}  {verdict_of(mutant).status}  [{mutant.id}]"


def advice_parts(mutant: Mutant) -> tuple[str, str]:
    """Which test a survivor calls for, and the existing test to start from."""
    verdict = verdict_of(mutant)
    if verdict.status == "uncovered":
        return "No test runs this code.", ""
    name = verdict.nearest.partition("::")[2] or verdict.nearest
    return mutant.hint, name and f"Nearest: {name}"


def advice(mutant: Mutant) -> str:
    return " ".join(filter(None, advice_parts(mutant)))


def outcome_of(mutant: Mutant) -> str:
    """The verdict in words, without the names of tests."""
    verdict = verdict_of(mutant)
    if verdict.status == "killed":
        own = ", in a test of its owner" if verdict.by_own else ""
        return f"killed{_HOW.get(verdict.how, '')}{own}"
    return f"{verdict.status}: {_MEANING.get(verdict.status) or verdict.reason}"
