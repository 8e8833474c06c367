"""How exact a suite is: precision and recall over patches, and who kills what in a matrix run."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass

from pytest_reqmut.report.figures import CAUGHT, MISSED, Figures, Tally, verdict_of

BLUNT_PERCENT = 20


@dataclass(frozen=True)
class Programs:
    """The original and the `*.ok.patch` variants are correct; the other patches are wrong."""

    correct: int
    correct_accepted: int
    wrong: int
    wrong_accepted: int
    too_strict: dict[str, list[str]]
    """A test, and the correct variants that it rejects."""

    @property
    def accepted(self) -> int:
        return self.correct_accepted + self.wrong_accepted


@dataclass(frozen=True)
class Matrix:
    """What --reqmut-matrix found."""

    killed: int
    killed_by_one: int
    blunt: list[str]
    idle_tests: dict[str, list[str]]
    """A test, and the requirements that it claims but kills no mutant of."""


def judge_programs(figures: Figures) -> Programs | None:
    """Count the correct and the wrong programs that the suite accepts. None without patches."""
    result = figures.result
    patches = [mutant for mutant in result.mutants if mutant.operator == "patch"]
    # A review's own witnesses kill its patches, so its honest figure is the first try.
    wrong = Tally.of([patch for patch in patches if not patch.clause])
    variants = Tally.of(result.variants)
    if not wrong.mutants and not variants.mutants:
        return None
    too_strict = defaultdict(list)
    for variant in result.variants:
        for test in verdict_of(variant).killed_by:
            too_strict[test].append(variant.name)
    return Programs(
        correct=1 + variants.mutants,
        correct_accepted=1 + variants.mutants - variants.killed,
        wrong=wrong.mutants,
        wrong_accepted=wrong.mutants - wrong.killed,
        too_strict=dict(too_strict),
    )


def read_matrix(figures: Figures) -> Matrix | None:
    """Find blunt mutants and idle tests. None unless the run looked for every killer."""
    if not figures.result.scope.matrix:
        return None
    own = {each.id: figures.valid.intersection(each.tests) for each in figures.result.requirements}
    caught = figures.with_status(*CAUGHT)
    blunt = []
    for mutant in caught:
        if mutant.requirements:
            verdict = verdict_of(mutant)
            related = set().union(*(own.get(owner, ()) for owner in mutant.requirements))
            unrelated = len(figures.valid) - len(related)
            killers = len(set(verdict.killed_by) - related)
            if verdict.how == "import":  # every test fails, though none is on record
                killers = unrelated
            if 100 * killers > BLUNT_PERCENT * unrelated:
                blunt.append(mutant.id)

    idle = defaultdict(list)
    for row in figures.requirements:
        verdicts = [verdict_of(mutant) for mutant in row.mutants]
        if any(verdict.status in CAUGHT + MISSED for verdict in verdicts):
            for test in sorted(own[row.id].difference(*(each.killed_by for each in verdicts))):
                idle[test].append(row.id)

    verdicts = [verdict_of(mutant) for mutant in caught]
    by_one = sum(len(each.killed_by) == 1 and each.how != "import" for each in verdicts)
    return Matrix(len(caught), by_one, blunt, dict(idle))
