"""Runs mutants in waves, and stops at the first finding in each statement.

A wave holds one mutant of each statement that has no finding yet. Only a survivor in old code is
run at the merge base. The kills and the findings are checked in the whole suite once, at the end.
"""

from collections.abc import Collection, Iterable, Sequence

from pytest_reqmut.changes.influence import Lines
from pytest_reqmut.compare.doubts import Recheck, lies_in
from pytest_reqmut.compare.merge_base import MergeBase
from pytest_reqmut.compare.versions import Versions, status
from pytest_reqmut.core.model import Mutant, Verdict
from pytest_reqmut.report.figures import CAUGHT, MISSED
from pytest_reqmut.run.tree import Tree

# Work is counted in runs of one test, and not in seconds, so that every machine gives one verdict.
_START_WORK = 20
"""The work of starting one mutant."""
_IMPORT_WORK = 100
"""The work of starting one that acts at import, besides that of collecting each test again."""
_SPARE_WORK = 2000
_SPARE_SUITES = 2
"""Rechecks that are not required may take this much work, and as much as this many whole runs."""
_WORK_ONCE_FAILED = 800
"""All rechecks may take this much when the change fails anyway, since they only add findings."""
_SPARE_WAVE = 12


class Waves:
    """One search for new survivors and lost kills. `cached` is that of `Influence`."""

    def __init__(self, versions: Versions, head: Tree, base: MergeBase, cached: Lines) -> None:
        self._versions, self._head, self._base, self._cached = versions, head, base, cached
        self.before: dict[str, Verdict] = {}
        """Verdicts at the merge base, by the IDs of the present mutants."""
        self.cut_off: dict[str, Mutant] = {}
        """Those that the budget or an interrupt left without an answer."""
        self.after_first = 0
        """How many were not run, since their statement already had a finding."""
        self.over_limit = 0
        """How many rechecks were left out for the work that they would take."""
        self._finding_in: dict[object, Mutant] = {}
        self._unconfirmed: list[Mutant] = []

    def run(
        self,
        new: Sequence[Mutant],
        rechecks: Sequence[Recheck],
        is_limited: bool,
        excused: Collection[str] = (),
    ) -> None:
        """Run the mutants of new and changed statements, and then recheck old ones.

        If `is_limited`, the rechecks that are not required get only so much work. So do all others
        when a survivor in new code fails the change anyway, which an `excused` one does not.
        """
        required = [each for each in rechecks if each.is_required or not is_limited]
        spare = [each for each in rechecks if is_limited and not each.is_required]
        waiting = self._run_all(new)
        if is_limited and self._fails_on_new_code(excused):
            self._run_spare([*required, *spare], _WORK_ONCE_FAILED)
            waiting = self._settle(waiting)
        # This is asked again, since the whole suite may have killed that survivor.
        if not (is_limited and self._fails_on_new_code(excused)):
            waiting += self._run_all([each.mutant for each in required])
            self._run_spare(spare, _SPARE_WORK + _SPARE_SUITES * len(self._versions.now.tests))
            waiting = self._settle(waiting)
        if self.cut_off:
            self.cut_off.update((m.id, m) for m in waiting if self._is_open(m))
        self.after_first = sum(mutant.id not in self.cut_off for mutant in waiting)

    def ask_base(self, mutants: Iterable[Mutant]) -> None:
        """Put their verdicts at the merge base into `before`."""
        counterparts = self._versions.counterparts
        asked = [m for m in mutants if m.id in counterparts and m.id not in self.before]
        cached = {counterparts[mutant.id].id for mutant in asked if lies_in(mutant, self._cached)}
        verdicts = self._base.verdicts([counterparts[mutant.id] for mutant in asked], cached)
        for mutant in asked:
            if verdict := verdicts.get(counterparts[mutant.id].id):
                self.before[mutant.id] = verdict
            else:
                self.cut_off[mutant.id] = mutant

    def _fails_on_new_code(self, excused: Collection[str]) -> bool:
        findings = (mutant for mutant in self._finding_in.values() if mutant.id not in excused)
        return any(map(self._versions.in_new_code, findings))

    def _settle(self, waiting: list[Mutant]) -> list[Mutant]:
        """Confirm what was found, and go on wherever a finding falls. Return those still unrun."""
        while self._confirm():
            waiting = self._run_all(waiting)
        return waiting

    def _run_all(self, mutants: Sequence[Mutant]) -> list[Mutant]:
        """Run them until each statement is done or has a finding, and return the others."""
        waiting, can_swap = list(mutants), self._head.verifier.can_swap
        # A mutant that acts at import ends the session that the others share, so those go first.
        while not self.cut_off and (
            wave := self._next_wave(filter(can_swap, waiting)) or self._next_wave(waiting)
        ):
            self._run_wave(wave)
            done = {mutant.id for mutant in wave}
            waiting = [mutant for mutant in waiting if mutant.id not in done]
        return waiting

    def _run_spare(self, rechecks: Sequence[Recheck], work_left: int) -> None:
        """Run these rechecks in order, until they have used up the limit on work."""
        waiting = {recheck.mutant.id: recheck for recheck in rechecks}
        while work_left > 0 and not self.cut_off:
            next_ones = self._next_wave(recheck.mutant for recheck in waiting.values())
            wave = self._affordable([waiting[mutant.id] for mutant in next_ones], work_left)
            if not wave:
                break
            self._run_wave([recheck.mutant for recheck in wave])
            for recheck in wave:
                work_left -= self._work(recheck, self._survives(recheck.mutant))
                del waiting[recheck.mutant.id]
        self.over_limit = sum(self._is_open(recheck.mutant) for recheck in waiting.values())

    def _next_wave(self, mutants: Iterable[Mutant]) -> list[Mutant]:
        """Take the first mutant of each statement that has no finding yet."""
        first: dict[object, Mutant] = {}
        for mutant in filter(self._is_open, mutants):
            first.setdefault(self._versions.statement_of(mutant), mutant)
        return list(first.values())

    def _run_wave(self, wave: Sequence[Mutant]) -> None:
        if unjudged := [mutant for mutant in wave if not self._verdict(mutant)]:
            self._head.judge(unjudged, final_checks=False)
        self.cut_off.update((mutant.id, mutant) for mutant in wave if not self._verdict(mutant))
        self._note_findings(wave)
        findings = {mutant.id for mutant in self._finding_in.values()}
        for mutant in unjudged:
            if mutant.id in findings or status(self._verdict(mutant)) in CAUGHT:
                self._unconfirmed.append(mutant)

    def _note_findings(self, judged: Iterable[Mutant]) -> None:
        survivors = list(filter(self._survives, judged))
        self.ask_base(survivors)
        for mutant in survivors:
            is_new = mutant.id not in self._versions.counterparts
            if is_new or status(self.before.get(mutant.id)) in (*CAUGHT, "error"):
                self._finding_in[self._versions.statement_of(mutant)] = mutant

    def _confirm(self) -> bool:
        """Check the kills and findings in the whole suite, which may turn either into the other.

        True if it killed a finding, so that its statement goes on.
        """
        mutants, self._unconfirmed = self._unconfirmed, []
        final = self._head.judge(mutants) if mutants and not self.cut_off else {}
        self.cut_off.update((mutant.id, mutant) for mutant in mutants if mutant.id not in final)
        count = len(self._finding_in)
        self._finding_in = {key: m for key, m in self._finding_in.items() if self._survives(m)}
        goes_on = len(self._finding_in) < count
        self._note_findings(mutant for mutant in mutants if mutant.id in final)
        return goes_on

    def _is_open(self, mutant: Mutant) -> bool:
        return self._versions.statement_of(mutant) not in self._finding_in

    def _verdict(self, mutant: Mutant) -> Verdict | None:
        return self._head.verdicts.get(mutant.id) or self._head.provisional.get(mutant.id)

    def _survives(self, mutant: Mutant) -> bool:
        return status(self._verdict(mutant)) in MISSED

    def _affordable(self, rechecks: Sequence[Recheck], work_left: int) -> list[Recheck]:
        """Take a wave that keeps to the limit even if all survive. Only its last may overrun it."""
        wave = []
        for recheck in rechecks[:_SPARE_WAVE]:
            if work_left > 0:
                wave.append(recheck)
                work_left -= self._work(recheck, survives=True)
        return wave

    def _work(self, recheck: Recheck, survives: bool) -> int:
        """Count a recheck's work: a kill stops at one test, and a survivor runs them all twice."""
        start = _START_WORK
        if recheck.acts_at_import:
            start = _IMPORT_WORK + len(self._versions.now.tests)
        return 2 * (start + recheck.tests) if survives else start
