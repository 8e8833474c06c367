"""Proposed clauses, and the reviews that they open for an answer's mutants."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import count
from typing import Literal

from msgspec.structs import replace

from pytest_reqmut.agents.answers import (
    ProposedClauses,
    Rejected,
    Reply,
    each,
    listed,
    refuse_directives,
)
from pytest_reqmut.agents.files import file_name, write_over
from pytest_reqmut.agents.workspace import TaskWorkspace
from pytest_reqmut.core.clauses import find_quotation, says_something, unquoted
from pytest_reqmut.core.model import Mutant, Requirement
from pytest_reqmut.own.mapfile import printable
from pytest_reqmut.report.text import clip, plural
from pytest_reqmut.run import contradictions
from pytest_reqmut.run.reviews import FOLDER, Review, ReviewedMutant, Reviews, review_text

_SEVERAL_SENTENCES = re.compile(r"[a-z0-9)]{2}[.;] +[A-Z]")


class OpenReviews:
    """The current review of each requirement, while an answer adds to it.

    Clauses start a new review. Mutants that come without them add to the stored one.
    """

    def __init__(self, space: TaskWorkspace, items: Sequence[object]) -> None:
        self._space = space
        self._stored = Reviews(space.root, space.result.requirements)
        self._open: dict[str, Review] = {}
        self._refused: set[str] = set()
        self._started: set[str] = set()
        """The requirements whose clauses this answer gives."""
        self._sent: set[str] = set()
        """The patches that this answer gives, new or not."""
        self._measured: set[str] = set()
        """The requirements for which this answer gives a new mutant."""
        self._outcomes = each("clauses", items, self._start)

    def _start(self, item: ProposedClauses) -> Requirement:
        requirement = self._space.requirement(item.requirement)
        if requirement.id in self._started:
            raise Rejected(f"An earlier item of this answer has the clauses of {requirement.id}.")
        self._refused.add(requirement.id)
        review = Review(
            self._space.written_id(requirement),
            printable(requirement.text),
            spec=requirement.path,
            no_code=printable(item.no_code)[:500],
            clauses=[printable(clause) for clause in item.clauses],
        )
        if not review.text:
            raise Rejected(f"No spec gives {requirement.id} a text, so it has nothing to quote.")
        if review.no_code:
            self._check_no_code(requirement, review)
        else:
            _check_clauses(review)
        if earlier := self._stored.by_id.get(requirement.id):
            review.mutants = _carried_over(earlier, review)
        self._refused.remove(requirement.id)
        self._started.add(requirement.id)
        self._open[requirement.id] = review
        return requirement

    def _check_no_code(self, requirement: Requirement, review: Review) -> None:
        """Refuse the mark where code is known, since it spares a requirement its mutants."""
        refuse_directives(review.no_code)
        if review.clauses:
            raise Rejected("Give either `clauses` or `no_code`.")
        kinds = ["declared"]
        if self._space.valid(requirement.tests):
            kinds.append("inferred")
        result = self._space.result
        lines = [
            f"{path}:{line}"
            for path, reasons in result.reasons.items()
            for line, (kind, _) in reasons.items()
            if kind in kinds and requirement.id in result.owners[path].get(line, ())
        ]
        patches = [mutant.name for mutant in self._space.mutants_of(requirement.id) if mutant.name]
        if places := listed([*lines, *patches], 5):
            raise Rejected(
                f"Code serves {requirement.id}: {places}. "
                "If that is wrong, give that code its right owners."
            )

    def current(self, requirement: Requirement) -> Review:
        """The review that a mutant of this requirement belongs to. Raises `Rejected`."""
        name = requirement.id
        if name in self._refused:
            raise Rejected(f"The clauses of {name} were rejected. Send it again with them.")
        if name not in self._open:
            stored = self._stored.by_id.get(name)
            if not stored or not stored.is_current(requirement):
                raise Rejected(f'{name} has no review of its present text. Send its "clauses" too.')
            self._open[name] = replace(stored, mutants=list(stored.mutants))
        return self._open[name]

    def is_started(self, requirement: Requirement) -> bool:
        """Whether this answer gives the requirement's clauses."""
        return requirement.id in self._started

    def clause_of(self, patch: Mutant) -> int | None:
        """The clause that a kept patch is tied to, in a review that is open."""
        mutants = (mutant for review in self._open.values() for mutant in review.mutants)
        return next((mutant.clause for mutant in mutants if mutant.patch == patch.name), None)

    def witnesses(self, name: str) -> set[str]:
        """The tests that an earlier answer added for the present review."""
        if name in self._started:
            return set()
        mutants = self._open[name].mutants
        return {test for mutant in mutants if mutant.first_try for test in mutant.witnesses}

    def repeat(self, patch: str) -> None:
        """Note that this answer sends a kept patch again, whose first try then stands."""
        self._sent.add(patch)

    def add(
        self,
        name: str,
        patch: str,
        clause: int,
        first_try: Literal["caught", "missed"] | None,
        witnesses: Sequence[str],
    ) -> None:
        """Tie a patch to a clause. One that was kept before has no new `first_try`."""
        review = self._open[name]
        self._sent.add(patch)
        if first_try:
            self._measured.add(name)
        entry = ReviewedMutant(patch, clause, first_try, list(witnesses))
        for index, earlier in enumerate(review.mutants):
            if earlier.patch == patch:
                entry.first_try = first_try or earlier.first_try
                entry.witnesses = entry.witnesses or earlier.witnesses
                review.mutants[index] = entry
                return
        review.mutants.append(entry)

    def close(self) -> list[Reply]:
        """Write the reviews that have changed, and give the reply to each item of clauses."""
        for name in self._started & self._measured:  # a second review measures again
            review = self._open[name]
            review.mutants = [
                mutant if mutant.patch in self._sent else replace(mutant, first_try=None)
                for mutant in review.mutants
            ]
        for name, review in self._open.items():
            if review != self._stored.by_id.get(name):
                write_over(self._space.root, self._path(name), review_text(review))
        return [
            self._reply(outcome) if isinstance(outcome, Requirement) else outcome
            for outcome in self._outcomes
        ]

    def summary(self, replies: Iterable[Reply]) -> str:
        """Sum up the reviews that the answer has touched, and say what to do next."""
        if not self._open:
            return ""
        tries = [review.first_try for review in self._open.values() if review.first_try]
        caught, total = sum(t.caught for t in tries), sum(t.total for t in tries)
        statuses = Counter(reply.status for reply in replies)
        unchecked = [name for name in self._open if self._unchecked(name)]
        parts = [f"At the first try, the suite caught {caught} of {plural(total, 'mutant')}."]
        if number := statuses["contradiction"]:
            parts.append(f"Tell a person of {plural(number, 'contradiction')}.")
        if number := statuses["rejected"]:
            parts.append(f"Mend {plural(number, 'rejected item')}.")
        if unchecked:
            parts.append(
                f"Send mutants, without clauses, for what is unchecked in {listed(unchecked)}."
            )
        if partly := [
            n for n, r in self._open.items() if r.clauses and unquoted(r.clauses, r.text)
        ]:
            parts.append(f"Some words of {listed(partly)} are in no clause.")
        if not unchecked and not statuses["rejected"]:
            parts.append("`reqmut task review` gives the next requirements.")
        return " ".join(parts)

    def _unchecked(self, name: str) -> list[tuple[int, str]]:
        review = self._open[name]
        checked = {review.clauses[mutant.clause - 1] for mutant in review.mutants}
        checked |= contradictions.contradicted_clauses(self._space.root, review.requirement)
        return [(n, clause) for n, clause in enumerate(review.clauses, 1) if clause not in checked]

    def _path(self, name: str) -> str:
        if name not in self._stored.paths:
            stem = f"{FOLDER}/{file_name(self._open[name].requirement)}"
            paths = (f"{stem}.toml" if n == 1 else f"{stem}_{n}.toml" for n in count(1))
            self._stored.paths[name] = next(p for p in paths if not (self._space.root / p).exists())
        return self._stored.paths[name]

    def _reply(self, requirement: Requirement) -> Reply:
        name, review = requirement.id, self._open[requirement.id]
        if review.no_code:
            return Reply("accepted", f"{name} is marked as served by no code.", self._path(name))
        reason = f"{name} has {plural(len(review.clauses), 'clause')}."
        if first_try := review.first_try:
            reason += (
                f" At the first try, the suite caught {first_try.caught} of {first_try.total}."
            )
        details = [
            f"Clause {number} is unchecked, as it has no accepted mutant: {clause}"
            for number, clause in self._unchecked(name)
        ]
        return Reply("accepted", reason, self._path(name), _warning(review), details)


def _check_clauses(review: Review) -> None:
    if not review.clauses:
        raise Rejected("It has no clause. If no code serves it, give the reason as `no_code`.")
    places: list[tuple[int, int]] = []
    for number, clause in enumerate(review.clauses, 1):
        place = find_quotation(clause, review.text)
        if place is None:
            raise Rejected(
                f"Clause {number} is no quotation from the requirement: {clip(clause, 200)!r}. "
                "Copy one unbroken passage, word for word."
            )
        if not says_something(clause):
            raise Rejected(f"Clause {number} states nothing: {clause!r}.")
        if place in places:
            raise Rejected(f"Clause {number} repeats clause {places.index(place) + 1}.")
        places.append(place)


def _carried_over(earlier: Review, review: Review) -> list[ReviewedMutant]:
    """Keep the earlier review's mutants for each clause whose words are the same."""
    places = [find_quotation(clause, review.text) for clause in review.clauses]
    mutants = []
    for mutant in earlier.mutants:
        place = find_quotation(earlier.clauses[mutant.clause - 1], review.text)
        if place in places:
            first_try = mutant.first_try if printable(earlier.text) == review.text else None
            mutants.append(replace(mutant, clause=places.index(place) + 1, first_try=first_try))
    return mutants


def _warning(review: Review) -> str:
    warnings = []
    if passages := unquoted(review.clauses, review.text):
        quoted = "; ".join(f'"{passage}"' for passage in passages)
        warnings.append(f"No clause covers these words: {quoted}.")
    for number, clause in enumerate(review.clauses, 1):
        if _SEVERAL_SENTENCES.search(clause):
            warnings.append(f"Clause {number} holds several sentences; give each its own clause.")
    return " ".join(warnings)
