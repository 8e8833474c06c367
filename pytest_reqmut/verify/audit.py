"""--reqmut-audit: checks a random sample of the verdicts the slow and certain way."""

import random
from dataclasses import replace

from pytest_reqmut.core.model import Audit, Result, Verdict
from pytest_reqmut.verify.verifier import Verifier


def audit(result: Result, count: int, verifier: Verifier) -> Result:
    """Judge a random sample again with no shortcut, and correct the verdicts that differ."""
    decided = [mutant for mutant in result.mutants if _is_caught(mutant.verdict) is not None]
    drawn = random.sample(decided, min(count, len(decided)))
    corrected = {
        mutant.id: replace(mutant, verdict=verdict)
        for mutant, verdict in zip(drawn, verifier.audit(drawn), strict=True)
        if _is_caught(verdict) != _is_caught(mutant.verdict)
    }
    mutants = tuple(corrected.get(mutant.id, mutant) for mutant in result.mutants)
    return replace(result, mutants=mutants, audit=Audit(len(drawn), tuple(corrected)))


def _is_caught(verdict: Verdict | None) -> bool | None:
    caught = {"killed": True, "timeout": True, "survived": False, "uncovered": False}
    return caught.get(verdict.status) if verdict else None
