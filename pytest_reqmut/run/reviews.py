"""Reviews as they are kept in the repository: one TOML file for each requirement."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal

import msgspec
import tomlkit
from tomlkit.exceptions import TOMLKitError

from pytest_reqmut.core.clauses import find_quotation, unquoted
from pytest_reqmut.core.model import Clause, FirstTry, Mutant, Note, Requirement, Result
from pytest_reqmut.mutate.patches import KEPT
from pytest_reqmut.own.mapfile import printable
from pytest_reqmut.own.mapped import KnownIds

FOLDER = f"{KEPT}/reviews"
_VERSION = 1
_MAX_BYTES = 1_000_000
_HEAD = "# A review, written by `reqmut answer`. It goes stale when the requirement's text changes."


class ReviewedMutant(msgspec.Struct, omit_defaults=True):
    """A patch that was written against one clause."""

    patch: str
    """Its path inside `reqmut-patches`."""
    clause: int
    first_try: Literal["caught", "missed"] | None = None
    """How the suite did on it. None if it comes from an earlier review."""
    witnesses: list[str] = []
    """The tests that joined the suite with it."""


class Review(msgspec.Struct, omit_defaults=True):
    """The content of a review's file."""

    requirement: str
    text: str
    """The requirement's text at the time of the review."""
    spec: str = ""
    no_code: str = ""
    clauses: list[str] = []
    mutants: list[ReviewedMutant] = []

    def is_current(self, requirement: Requirement) -> bool:
        return printable(self.text) == printable(requirement.text)

    @property
    def first_try(self) -> FirstTry | None:
        tries = [mutant.first_try for mutant in self.mutants if mutant.first_try]
        return FirstTry(tries.count("caught"), len(tries)) if tries else None


class Reviews:
    """The project's reviews and their files, by the ID of their requirement's row."""

    def __init__(self, root: Path, requirements: Sequence[Requirement]) -> None:
        self.by_id: dict[str, Review] = {}
        self.paths: dict[str, str] = {}
        self.unreadable: list[str] = []
        self.orphans: list[str] = []
        self._known = KnownIds(requirements)
        self._rows = {each.id: each for each in requirements}
        for file in sorted((root / FOLDER).rglob("*.toml")):
            path = file.relative_to(root).as_posix()
            try:
                self._add(path, _read(file))
            except (OSError, ValueError, TOMLKitError, msgspec.ValidationError) as error:
                self.unreadable.append(f"{path}: {error}")

    def _add(self, path: str, review: Review) -> None:
        rows = [self._rows[name] for name in self._known.matches(review.requirement)]
        if len(rows) > 1:  # another spec has gained the same ID since
            rows = [row for row in rows if row.path == review.spec]
        if len(rows) != 1:
            self.orphans.append(path)
        elif rows[0].id in self.paths:
            raise ValueError(f"{self.paths[rows[0].id]} reviews {rows[0].id} too; delete one")
        else:
            self.by_id[rows[0].id], self.paths[rows[0].id] = review, path


def _read(file: Path) -> Review:
    if not file.is_file() or file.stat().st_size > _MAX_BYTES:
        raise ValueError(f"it must be a file of at most {_MAX_BYTES:,} bytes")
    try:
        fields = tomlkit.parse(file.read_text("utf-8-sig")).unwrap()
    except UnicodeDecodeError:
        raise ValueError("save it as UTF-8") from None
    if fields.get("version", _VERSION) != _VERSION:
        raise ValueError(f"this pytest-reqmut reads `version = {_VERSION}`; upgrade it")
    review = msgspec.convert(fields, Review)
    for clause in review.clauses:
        if not find_quotation(clause, review.text):
            raise ValueError(f"the clause {clause!r} is no quotation from its `text`")
    for mutant in review.mutants:
        if not 1 <= mutant.clause <= len(review.clauses):
            raise ValueError(f"{mutant.patch} names clause {mutant.clause}, which it lacks")
    return review


def review_text(review: Review) -> str:
    """Write a review as TOML."""
    fields = {"version": _VERSION, **msgspec.to_builtins(review)}
    if review.clauses:
        fields["clauses"] = tomlkit.item(review.clauses).multiline(True)
    return f"{_HEAD}\n{tomlkit.dumps(fields)}"


def with_reviews(result: Result, root: Path) -> Result:
    """Add the stored reviews to a plan that holds every patch. No clause has a status yet."""
    reviews = Reviews(root, result.requirements)
    patches = {mutant.name: mutant for mutant in result.mutants if mutant.name}
    requirements = []
    for requirement in result.requirements:
        review = reviews.by_id.get(requirement.id)
        if review is None:
            requirements.append(requirement)
        elif review.is_current(requirement):
            requirements.append(_reviewed(requirement, review, patches))
        else:
            requirements.append(replace(requirement, review_is_stale=True))
    notes = list(result.notes)
    if reviews.unreadable:
        text = "These reviews cannot be read"
        notes.append(Note("reviews", text, tuple(reviews.unreadable), broken=True))
    if reviews.orphans:
        text = "These reviews name no requirement of this run"
        notes.append(Note("reviews", text, tuple(reviews.orphans)))
    mutants = tuple(patches.get(mutant.name, mutant) for mutant in result.mutants)
    return replace(result, requirements=tuple(requirements), mutants=mutants, notes=tuple(notes))


def _reviewed(requirement: Requirement, review: Review, patches: dict[str, Mutant]) -> Requirement:
    """Give the requirement its clauses, and each of its patches in `patches` a clause's number."""
    clauses = []
    for number, text in enumerate(review.clauses, 1):
        names = [each.patch for each in review.mutants if each.clause == number]
        found = [patches[name] for name in names if name in patches]
        own = [patch for patch in found if requirement.id in patch.requirements]
        patches.update({patch.name: replace(patch, clause=number) for patch in own})
        confirmed = [patch for patch in own if patch.edits and not patch.unconfirmed]
        clauses.append(Clause(text, mutants=len(own), confirmed=len(confirmed)))
    return replace(
        requirement,
        clauses=tuple(clauses),
        unquoted=unquoted(review.clauses, requirement.text) if clauses else (),
        first_try=review.first_try,
        no_code=review.no_code,
    )
