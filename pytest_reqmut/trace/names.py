"""IDs inside the names of tests, classes, files and cases."""

import re
from collections.abc import Container, Iterator

from pytest_reqmut.core import ids
from pytest_reqmut.trace.tags import OTHER_MEANING

_PART = re.compile(r"\d+(?:[a-z](?![a-z]))?|[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_BEFORE_NUMBER = {"req", "requirement", "requirements", "ac", "criterion"}
_BEFORE_SHORT = {"", "test", "tests", "and", "req", "requirement", "covers", "verifies"}
_BEFORE_THING = {"to", "from", "in", "on", "of", "into", "via", "with", "by", "high", "low"}
_LONGEST = 6


def ids_in_name(name: str, confirmed: Container[str]) -> Iterator[str]:
    """The keys among `confirmed` that the name spells, longest first at each place."""
    if not any(map(str.isdigit, name)):
        return
    parts = [part.lower() for part in _PART.findall(name)]
    start = taken = 0
    while start < len(parts):
        previous = parts[start - 1] if start > taken else ""
        for end in range(min(len(parts), start + _LONGEST), start, -1):
            key = ids.key("_".join(parts[start:end]))
            if (
                key in confirmed
                and parts[end - 1][0].isdigit()
                and _fits(previous, parts[start:end], parts[end:])
            ):
                yield key
                start = taken = end
                break
        else:
            start += 1


def _fits(previous: str, parts: list[str], rest: list[str]) -> bool:
    if parts[0][0].isdigit():
        return previous in _BEFORE_NUMBER
    if len(parts[0]) > 1:
        return True
    if OTHER_MEANING.search(" ".join([previous, *rest[:1]])):
        return False
    last = all(len(part) == 1 or part == "and" or part[0].isdigit() for part in rest)
    return previous in _BEFORE_SHORT or (last and previous not in _BEFORE_THING)
