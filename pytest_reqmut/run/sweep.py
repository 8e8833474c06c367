"""Saves a fork for each mutant, where its tests are quick, plain and keep no state."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import cache

from pytest_reqmut.run.judge import SUSPECT, Judge, Trial, edits_of
from pytest_reqmut.run.pool import Worker
from pytest_reqmut.worker.findings import Probe
from pytest_reqmut.worker.messages import NO_TEST, Job, Sweep

_QUICK = 0.2
"""Seconds under coverage, with nothing warmed up."""
_MOST_TRIES = 6
_MOST_SLIPS = 2
"""How often a test may turn out slow, or not repeatable."""
_CREDIT = 12
"""Sweeps end once this many more have been wasted than have worked."""
_HARMLESS = ("read", "list")


class Sweeps:
    def __init__(self, judge: Judge) -> None:
        self.judge, self.suite, self.trust = judge, judge.suite, judge.trust
        self._suits = cache(self._test_suits)
        self._slips: Counter[int] = Counter()
        self._credit = _CREDIT

    def _test_suits(self, test: int) -> bool:
        suite = self.suite
        return (
            suite.rows[test].direct
            and suite.rows[test].seconds <= _QUICK
            and test not in suite.blind
            and suite.baseline.forward.attempts[test].state == "passed"
            and all(kind in _HARMLESS for kind, _ in suite.trails[test].effects)
            and all(self.judge.stateful.is_absent(*each) for each in suite.arcs[test].items())
        )

    def _groups(self, trial: Trial) -> tuple[tuple[int, ...], ...]:
        """The owner's tests, and the others."""
        trust = self.trust
        if trial.route != "collected" or trial.in_order or trial.every_killer:
            return ()
        doubted = trust.ordered, trust.shared, trust.indirect, trust.unforkable
        tests = {t for t in trial.tests if self._suits(t) and self._slips[t] < _MOST_SLIPS}
        tests = tests.difference(*doubted)
        place = self.judge.outlines.unit_at(trial.mutant.path, trial.mutant.line)
        return tuple(
            tuple(self.judge.ranking.order(trial.mutant, place, group, trial.near))
            for group in (tests & trial.own, tests - trial.own)
            if group
        )

    def run(self, trials: Sequence[Trial], worker: Worker) -> list[Trial]:
        """The same trials, with what the sweep found."""
        if self.suite.baseline.route != "collected" or self._credit < 0:
            return list(trials)
        known: dict[object, tuple[tuple[int, ...], ...]] = {}
        plans = {}
        for position, trial in enumerate(trials):
            mutant = trial.mutant
            key = mutant.path, mutant.reach, mutant.requirements, trial.in_order, trial.every_killer
            if key not in known:
                known[key] = self._groups(trial)
            if known[key]:
                plans[position] = known[key]
        found = list(trials)
        parts = [list(plans)]
        for _ in range(_MOST_TRIES):
            if not (parts := [part for part in parts if len(part) > 1]):
                break
            part = parts.pop(0)
            tests = {
                test for groups in {plans[p] for p in part} for group in groups for test in group
            }
            sweep = Sweep(
                tuple((edits_of([trials[p].mutant]), plans[p]) for p in part),
                frozenset(path for test in tests for path in self.suite.arcs[test]),
            )
            job = Job("collected", tests=tuple(tests), indirect=frozenset(), guard="watch")
            outcome = worker.ask(replace(job, sweep=sweep, patience=SUSPECT))
            self._slips.update(outcome.failures)
            probes: list[Probe | None] = outcome.value or []
            self._credit += 1 if probes else -1
            for position, probe in zip(part, probes, strict=False):
                if probe and probe.killer is not None and probe.entered is None:
                    probe.entered = outcome.entered
                found[position] = replace(trials[position], probe=probe)
            if outcome.stopped_at != NO_TEST:
                parts.append(part[: outcome.stopped_at] + part[outcome.stopped_at + 1 :])
            elif not probes:  # some mutant left state behind
                parts += part[: len(part) // 2], part[len(part) // 2 :]
        return found
