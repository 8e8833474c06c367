"""Small helpers for wording, and for keeping users' text inert."""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterable, Sequence

from pytest_reqmut.core.contradiction import Contradiction
from pytest_reqmut.core.model import DOUBTFUL, Mutant
from pytest_reqmut.core.node_ids import name_of
from pytest_reqmut.core.provenance import Provenance
from pytest_reqmut.report.figures import is_unconfirmed, verdict_of

UNCONFIRMED = "Unconfirmed: it may equal the original, so no gate counts it."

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
    "planned": "it has not been run",
}


def visible(text: str) -> str:
    """Make one line, in which characters that would act on a terminal are spelled as escapes."""
    return _UNSAFE.sub(lambda match: ascii(match[0])[1:-1], text)


def one_line(text: str) -> str:
    return visible(" ".join(text.split()))


def paragraphs(text: str) -> str:
    """Spell control characters as escapes, but keep line breaks and indentation."""
    return "\n".join(visible(line.expandtabs(4).rstrip()) for line in re.split(r"\r?\n", text))


def clip(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1].rstrip() + "…"


def shared_start(one: Sequence[str], other: Sequence[str]) -> int:
    """Count the equal items at the start of both."""
    differences = (n for n, (a, b) in enumerate(zip(one, other, strict=False)) if a != b)
    return next(differences, min(len(one), len(other)))


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def first_of(items: Sequence[str], most: int | None, more: str = "") -> list[str]:
    """Keep `most` items and, when there are several others, add one that counts them."""
    if most is None or len(items) <= most + 1:
        return list(items)
    return [*items[:most], f"and {len(items) - most:,} more{more}"]


def line_ranges(lines: Iterable[int], most: int | None = 6) -> str:
    """Write line numbers as ranges, such as `3, 7-9`."""
    runs: list[list[int]] = []
    for line in sorted(set(lines)):
        if runs and line == runs[-1][1] + 1:
            runs[-1][1] = line
        else:
            runs.append([line, line])
    return ", ".join(first_of([f"{a}-{b}" if a < b else str(a) for a, b in runs], most))


def place(mutant: Mutant) -> str:
    """Name a mutant's file and line, after the name of its patch if it has one."""
    line = f"{mutant.path}:{mutant.line}" if mutant.line else mutant.path
    if not mutant.name:
        return line
    return f"{mutant.name} {line}".rstrip() if mutant.edits else mutant.name


def heading(mutant: Mutant, status: str = "") -> str:
    status = status or verdict_of(mutant).status
    return f"{place(mutant)}  {mutant.operator}  {status}  [{mutant.id}]"


def advice_parts(mutant: Mutant) -> list[str]:
    """Say which test a survivor calls for, and which existing test to start from."""
    verdict = verdict_of(mutant)
    is_uncovered = verdict.status == "uncovered"
    parts = ["No test runs this code." if is_uncovered else mutant.hint or "No test failed."]
    if is_unconfirmed(mutant):
        parts.append(UNCONFIRMED)
    if verdict.nearest and not is_uncovered and mutant.specificity != DOUBTFUL:
        parts.append(f"Nearest: {name_of(verdict.nearest) or verdict.nearest}")
    return parts


def advice(mutant: Mutant) -> str:
    return " ".join(advice_parts(mutant))


def outcome_of(mutant: Mutant) -> str:
    """Put the verdict in words, without the names of tests."""
    verdict = verdict_of(mutant)
    if verdict.status == "killed":
        own = ", in a test of its owner" if verdict.by_own else ""
        return f"killed{_HOW.get(verdict.how, '')}{own}"
    return f"{verdict.status}: {_MEANING.get(verdict.status) or verdict.reason}"


def contradiction_lines(found: Contradiction) -> list[str]:
    """Describe a contradiction: a line on what was found, and one for each fact."""
    facts = {"input": found.input, "expected": found.expected, "actual": found.actual}
    return [
        f"contradiction: {found.test} ({found.path}) fails on the unchanged code",
        *(f"{name}: {value}" for name, value in facts.items() if value),
    ]


def describe_provenance(made: Provenance | None) -> str:
    if made is None:
        return ""
    state = "a clean tree" if made.clean else "uncommitted changes"
    code = f"commit {made.commit}, with {state}" if made.commit else "code that is in no git commit"
    tests = f"Tests selected: {shlex.join(made.selection) or 'all.'}"
    return f"Made at {made.time} by pytest-reqmut {made.version}, from {code}. {tests}"
