"""Every mutant's verdict: from the cache or the workers, then checked again as a whole."""

from __future__ import annotations

import itertools
import time
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from pytest_reqmut.core.model import Mutant, Verdict
from pytest_reqmut.run.cache import Rulings
from pytest_reqmut.run.crosscheck import CrossCheck
from pytest_reqmut.run.judge import Judge, Ruling, Unswappable
from pytest_reqmut.run.pool import Worker
from pytest_reqmut.run.progress import Progress
from pytest_reqmut.run.sweep import Sweeps

_SAVE_EVERY = 2.0
_CROSS_CHECK_SHARE = 0.1
_CROSS_CHECK_SECONDS = 0.5
_MOST_IN_A_TURN = 48
_WORTH_A_HOST = 8


class Campaign:
    """`verdicts` is good to read after an interrupt."""

    def __init__(
        self, judge: Judge, cache: Rulings, progress: Progress, every_killer: Collection[str]
    ) -> None:
        self.judge, self.cache, self.progress, self.every_killer = (
            judge,
            cache,
            progress,
            every_killer,
        )
        self.pool = judge.trust.pool
        self.verdicts: dict[str, Verdict] = {}
        self._sweeps = Sweeps(judge)
        self._whole: set[str] = set()
        self._partly: set[str] = set()
        self._started = time.monotonic()
        self._next_save = self._started + _SAVE_EVERY

    def run(self, mutants: Sequence[Mutant]) -> None:
        """All that needs the workers' first hosts comes first, since starting a host is slow."""
        acts_at_import = self.judge.suite.acts_at_import
        waiting = [mutant for mutant in mutants if not self._reuse(mutant)]
        while waiting:
            self.progress.stage("mutants", len(waiting))
            self._judge_all([mutant for mutant in waiting if not acts_at_import(mutant)], 1)
            void = self._recheck([mutant for mutant in waiting if mutant.id in self.verdicts])
            self._cross_check([m for m in mutants if self.judge.route(m) == "collected"])
            self._judge_all([m for m in waiting if m.id not in self.verdicts], _WORTH_A_HOST)
            void |= self.judge.trust.flaky
            waiting = [mutant for mutant in mutants if self._rests_on(mutant, void)]
            for mutant in waiting:
                del self.verdicts[mutant.id]
                self._whole.discard(mutant.id)
                self.cache.forget(mutant.id)
        self.progress.stage("running the whole suite on the survivors")
        self._cross_check(mutants)

    def _cross_check(self, mutants: Sequence[Mutant]) -> None:
        unchecked = [m for m in mutants if m.id in self.verdicts and m.id not in self._whole]
        survivors = [m for m in unchecked if self.verdicts[m.id].status == "survived"]
        spent = len(self.pool.workers) * (time.monotonic() - self._started)
        seconds = _CROSS_CHECK_SECONDS + _CROSS_CHECK_SHARE * spent
        CrossCheck(self.judge, self._overrule, self._partly).run(survivors, seconds)
        self._whole.update(mutant.id for mutant in survivors)

    def _reuse(self, mutant: Mutant) -> bool:
        last = self.cache.last(mutant.id)
        if last is None:
            return False
        trial = self.judge.trial(mutant, mutant.id in self.every_killer)
        if ruling := self.cache.get(trial):
            self._record(mutant, self.judge.with_nearest(trial, ruling))
            if ruling.unswappable:
                self.judge.unswappable.add(mutant.id)
        else:
            self.judge.expect(mutant, last)
        return ruling is not None

    def _judge_all(self, mutants: list[Mutant], fewest: int) -> None:
        self.pool.each(self._judge_turn, self._turns(mutants, fewest))

    def _turns(self, mutants: list[Mutant], fewest: int) -> Iterator[list[Mutant]]:
        """Neighbours go to one worker, where each learns from the last, and share its host."""
        size = min(_MOST_IN_A_TURN, fewest + len(mutants) // (4 * len(self.pool.workers)))
        in_order = sorted(mutants, key=lambda mutant: (mutant.path, mutant.line))
        for _, group in itertools.groupby(in_order, key=lambda mutant: mutant.path):
            while turn := list(itertools.islice(group, size)):
                yield turn

    def _judge_turn(self, mutants: list[Mutant], worker: Worker) -> None:
        trials = [self.judge.trial(mutant, mutant.id in self.every_killer) for mutant in mutants]
        trials = [replace(trial, unmet=self.cache.unmet(trial)) for trial in trials]
        for trial in self._sweeps.run(trials, worker):
            try:
                ruling = self.judge.rule(trial, worker, may_defer=True)
            except Unswappable:
                continue
            self._record(trial.mutant, ruling)
            self.cache.put(trial, ruling)
            self.progress.advance()
            if (started := time.monotonic()) > self._next_save:
                self._next_save = float("inf")
                self.cache.save()
                self._next_save = time.monotonic() + max(
                    _SAVE_EVERY, 50 * (time.monotonic() - started)
                )

    def _record(self, mutant: Mutant, ruling: Ruling) -> None:
        self.verdicts[mutant.id] = ruling.verdict
        if ruling.whole:
            self._whole.add(mutant.id)
        if ruling.partly:
            self._partly.add(mutant.id)

    def _overrule(self, mutant: Mutant, ruling: Ruling) -> None:
        """Not cached: such a kill rests on the whole suite."""
        self.verdicts[mutant.id] = replace(ruling.verdict, nearest="")

    def _killers(self, mutant: Mutant) -> set[int]:
        return {self.judge.suite.index[name] for name in self.verdicts[mutant.id].killed_by}

    def _recheck(self, mutants: Sequence[Mutant]) -> set[int]:
        return self.judge.trust.recheck({index for m in mutants for index in self._killers(m)})

    def _rests_on(self, mutant: Mutant, void: set[int]) -> bool:
        return bool(void) and not void.isdisjoint(self._killers(mutant))
