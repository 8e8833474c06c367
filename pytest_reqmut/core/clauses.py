"""A review's clauses: how the suite does on each, and which words of the text they leave out."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from pytest_reqmut.core.model import Clause, ClauseStatus, Mutant, Requirement, Result

_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff"
"""Thai, Lao, Japanese and Chinese set no spaces between words, so each character counts as one."""
_WORD = re.compile(rf"\d+(?:[.,]\d+)+|[{_UNSPACED}]|[^\W_{_UNSPACED}]+|[<>=≤≥≠%$€£]")
_FILLERS = {"a", "an", "the", "and", "or", "but", "system", "shall", "must", "should", "will"}
"""Words that state nothing by themselves, and so need no clause."""


def with_clause_statuses(result: Result) -> Result:
    """Give each clause the status that this result's verdicts and contradictions show."""
    mutants: defaultdict[tuple[str, int | None], list[Mutant]] = defaultdict(list)
    for mutant in result.mutants:
        for name in mutant.requirements if mutant.clause else ():
            mutants[name, mutant.clause].append(mutant)
    contradicted = {(each.requirement, each.clause) for each in result.contradictions}

    def judged(name: str, number: int, clause: Clause) -> Clause:
        if (name, clause.text) in contradicted:
            return replace(clause, status="contradicted")
        return replace(clause, status=_status(mutants[name, number], clause.mutants))

    requirements = []
    for each in result.requirements:
        clauses = tuple(judged(each.id, n, clause) for n, clause in enumerate(each.clauses, 1))
        requirements.append(replace(each, clauses=clauses))
    return replace(result, requirements=tuple(requirements))


def _status(mutants: Sequence[Mutant], written: int) -> ClauseStatus:
    """Give a clause's status.

    A clause is caught only if all its mutants were run, which a sample or a shard may not do.
    """
    statuses = [mutant.verdict.status for mutant in mutants if mutant.verdict]
    if "survived" in statuses or "uncovered" in statuses:
        return "missed"
    caught = statuses.count("killed") + statuses.count("timeout")
    return "caught" if caught and caught >= written else "unchecked"


def review_gap(requirement: Requirement) -> str:
    """Say what the requirement's review lacks, or nothing if it is current and complete.

    It needs no verdict, so a planned requirement will do. The text follows the requirement's ID.
    """
    if requirement.review_is_stale:
        return "has a review that was written for another text"
    if requirement.no_code:
        return ""
    if not requirement.clauses:
        return "has no review"
    for clause in requirement.clauses:
        if not clause.confirmed and clause.status != "contradicted":
            return f'has an unchecked clause, with no confirmed mutant: "{clause.text}"'
    return ""


def find_quotation(clause: str, text: str) -> tuple[int, int] | None:
    """Find the start and end of a clause in a text, whatever its case, spacing and punctuation."""
    return next(iter(_places(clause, text)), None)


def _places(clause: str, text: str) -> list[tuple[int, int]]:
    wanted = [word.casefold() for word in _WORD.findall(clause)]
    found = list(_WORD.finditer(text))
    words = [match[0].casefold() for match in found]
    size = len(wanted)
    starts = (n for n in range(len(words)) if wanted and words[n : n + size] == wanted)
    return [(found[n].start(), found[n + size - 1].end()) for n in starts]


def says_something(passage: str) -> bool:
    return any(word.casefold() not in _FILLERS for word in _WORD.findall(passage))


def unquoted(clauses: Sequence[str], text: str) -> tuple[str, ...]:
    """List the passages of the text that no clause quotes."""
    passages = []
    position = 0
    places = sorted(place for clause in clauses for place in _places(clause, text))
    for start, end in [*places, (len(text), len(text))]:
        passage = text[position:start]
        if says_something(passage):
            passages.append(" ".join(passage.split()).lstrip(" .,;:-*)").rstrip(" .,;:-*("))
        position = max(position, end)
    return tuple(passages)
