"""What the checks of every kind of item share."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, TypeVar

from pytest_reqmut.agents.answers import Rejected, Reply, typed
from pytest_reqmut.core.model import Footprints, Mutant, Requirement, Result, Trace, Verdict
from pytest_reqmut.core.settings import Settings
from pytest_reqmut.own.mapped import KnownIds

if TYPE_CHECKING:
    from pytest_reqmut.verify.verifier import Verifier

T = TypeVar("T")
_DIRECTIVE = re.compile(r"#\s*(reqmut\s*:|pragma\b.*\bno (mutate|cover))", re.IGNORECASE)


class _Judge(Protocol):
    def __call__(
        self, mutants: Sequence[Mutant], every_killer: bool = ...
    ) -> Mapping[str, Verdict]: ...


@dataclass
class Workspace:
    """The planned project, and the means to run it."""

    settings: Settings
    result: Result
    """It gains the verdicts that were needed, and the mutants that were accepted."""
    trace: Trace
    footprints: Footprints
    verifier: Verifier
    judge: _Judge
    explain: Callable[[Result], Result]

    @property
    def root(self) -> Path:
        return self.settings.root

    @cached_property
    def _known(self) -> KnownIds:
        return KnownIds(self.result.requirements)

    def requirement(self, name: str) -> Requirement:
        if problem := self._known.problem(name.strip()):
            raise Rejected(sentence(problem))
        (found,) = self._known.matches(name.strip())
        return next(each for each in self.result.requirements if each.id == found)

    def valid(self, tests: Iterable[str]) -> list[str]:
        passing = {test.id for test in self.result.tests if test.state == "valid"}
        return [test for test in tests if test in passing]

    def judged(self, requirement: str) -> list[Mutant]:
        """A requirement's mutants, with their verdicts."""
        self.judge_all(m for m in self.result.mutants if requirement in m.requirements)
        return [mutant for mutant in self.result.mutants if requirement in mutant.requirements]

    def judge_all(self, mutants: Iterable[Mutant]) -> None:
        if due := [mutant for mutant in mutants if not mutant.verdict]:
            found = self.judge(due)
            judged = (replace(m, verdict=found.get(m.id, m.verdict)) for m in self.result.mutants)
            self.result = replace(self.result, mutants=tuple(judged))


def each(kind: str, items: Sequence[object], check: Callable[[Any], T]) -> list[T | Reply]:
    """What `check` gives for each item, or the reply that rejects the item."""
    outcomes: list[T | Reply] = []
    for item in items:
        try:
            outcomes.append(check(typed(kind, item)))
        except Rejected as rejection:
            outcomes.append(Reply("rejected", str(rejection)))
    return outcomes


def sentence(text: str) -> str:
    text = text.replace("there is", "There is", text.startswith("there is"))
    return text if text.endswith((".", "?")) else f"{text}."


def refuse_directives(text: str) -> None:
    if found := _DIRECTIVE.search(text):
        raise Rejected(f"It holds `{found[0]}`. Only a person may add such a comment.")
