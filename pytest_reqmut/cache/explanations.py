"""What was measured about each survivor, kept so that an agent's task needs no test to run."""

from __future__ import annotations

from dataclasses import dataclass, replace

from pytest_reqmut.cache.store import Store, digest
from pytest_reqmut.core.model import Mutant, Result

_FILE = "explanations"


@dataclass(frozen=True)
class _Explanation:
    hint: str
    specificity: float
    same_cure_as: str


@dataclass(frozen=True)
class _StoredExplanations:
    version: str
    by_mutant: dict[str, _Explanation]


class ExplanationCache:
    """The explanations for one `version` of the project, which is a digest of all its inputs."""

    def __init__(self, store: Store, version: str) -> None:
        self._store, self._version = store, version
        stored = store.load(_FILE, _StoredExplanations)
        self._known = stored.by_mutant if stored and stored.version == version else {}

    def load(self, result: Result) -> Result | None:
        """Give the result with its survivors explained, if all of them are known."""
        missed = {mutant.id: _key(mutant) for mutant in result.mutants if _is_missed(mutant)}
        if not all(key in self._known for key in missed.values()):
            return None

        def explained(mutant: Mutant) -> Mutant:
            if mutant.id not in missed:
                return mutant
            known = self._known[missed[mutant.id]]
            shown = known.same_cure_as if known.same_cure_as in missed else ""
            return replace(
                mutant, hint=known.hint, specificity=known.specificity, same_cure_as=shown
            )

        return replace(result, mutants=tuple(map(explained, result.mutants)))

    def save(self, explained: Result) -> None:
        """Add this result's explanations to those that are known."""
        for each in filter(_is_missed, explained.mutants):
            self._known[_key(each)] = _Explanation(each.hint, each.specificity, each.same_cure_as)
        self._store.save(_FILE, _StoredExplanations(self._version, self._known))


def _is_missed(mutant: Mutant) -> bool:
    status = mutant.verdict.status if mutant.verdict else ""
    return status in ("survived", "uncovered") and not mutant.name


def _key(mutant: Mutant) -> str:
    """Give the key of a mutant's explanation, which includes its owners.

    A hint speaks of the owner's tests, so it does not hold for another owner.
    """
    return digest(mutant.id, mutant.requirements)
