"""Looks for inputs that tell each survivor from the original, cheap kinds first."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property, partial
from importlib.util import find_spec
from itertools import islice
from typing import TYPE_CHECKING

from pytest_reqmut.propose.search.cases import (
    TIME_UP,
    Case,
    Difference,
    Findings,
    Found,
    Refusal,
    SearchOrder,
    Target,
)
from pytest_reqmut.propose.search.child import Child
from pytest_reqmut.propose.search.guard import IO
from pytest_reqmut.propose.search.hooks import HookFailed, Hooks
from pytest_reqmut.propose.search.inputs import Inputs
from pytest_reqmut.propose.search.lab import DISPUTED, Lab
from pytest_reqmut.propose.search.nodes import Script, compacted, size
from pytest_reqmut.propose.search.shrink import Shrinker
from pytest_reqmut.propose.search.sites import Site
from pytest_reqmut.propose.search.trial import SLOW

if TYPE_CHECKING:
    from pytest_reqmut.propose.search.regular import Regular

NO_DIFFERENCE = "no difference found"
NO_HYPOTHESIS = f"{NO_DIFFERENCE}; random inputs need pytest-reqmut[suggest]"
UNREACHED = "no call that a test can spell out was found to reach it"
MISBEHAVES = "the mutant hangs, crashes or does I/O, which makes no plain test"

_SECONDS_TO_VERIFY = 0.04
_SHORTEST_TURN = 0.03
_MOST_SETBACKS = 3
_MOST_DOUBTS = 25
_MOST_PASSES = 8

Round = tuple[str, Callable[[Site], Iterable[Script]], int]
"""The kind of input, where the scripts come from, and how many to try on a site."""


class Search:
    def __init__(
        self, order: SearchOrder, sites: list[Site], lab: Lab, inputs: Inputs, hooks: Hooks
    ) -> None:
        self.order, self.sites, self.lab, self.inputs, self.hooks = order, sites, lab, inputs, hooks
        self.pool = inputs.pool
        self.tests: list[Case] = []
        self.killed: dict[str, tuple[str, int]] = {}
        self.setbacks: dict[str, list[str]] = {}
        self.has_hypothesis = find_spec("hypothesis") is not None

    def _seconds_left(self) -> float:
        return self.order.deadline - time.time() - _SECONDS_TO_VERIFY * len(self.killed)

    @cached_property
    def _regular(self) -> Regular:
        from pytest_reqmut.propose.search.regular import Regular

        return Regular(self.pool, self.order.project.scratch)

    def _rounds(self) -> Iterator[Round]:
        inputs = self.inputs
        yield "direct", inputs.direct, 300
        if self.hooks.generates:
            yield "regular", partial(inputs.offered, hooks=self.hooks), 400
        yield "aimed", inputs.openings, 40
        yield "aimed", inputs.sweep, 300
        yield "aimed", inputs.combined, 100
        yield "aimed", lambda s: inputs.edges(s, partial(self.lab.route, scope=s.scope)), 100
        for _ in range(_MOST_PASSES):
            before = len(self.killed), inputs.variety
            yield "aimed", inputs.mixed, 200
            if self.has_hypothesis:
                yield "regular", lambda site: inputs.mixed(site, self._regular), 100
            if inputs.variety > before[1]:
                yield "aimed", inputs.sweep, 200
            if len(self.killed) == before[0]:
                return

    def findings(self) -> Findings:
        for site in self.sites:
            if site.does_io and not site.targets[0].at_import:
                self.setbacks.update((t.mutant.id, [IO] * _MOST_SETBACKS) for t in site.targets)
        for kind, source, count in self._rounds():
            sites = [site for site in self.sites if self._open(site)]
            for index, site in enumerate(sites):
                if self._seconds_left() > 0:
                    share = self._seconds_left() / (len(sites) - index) / 6
                    self._turn(site, kind, source, count, max(share, _SHORTEST_TURN))
        left = {
            target.mutant.id: self._reason(site, target)
            for site in self.sites
            for target in site.targets
            if target.mutant.id not in self.killed
        }
        return Findings(self._cover(), left)

    def _open(self, site: Site) -> list[Target]:
        return [
            target
            for target in site.targets
            if target.mutant.id not in self.killed
            and len(self.setbacks.get(target.mutant.id, ())) < _MOST_SETBACKS
        ]

    def _turn(
        self,
        site: Site,
        kind: str,
        source: Callable[[Site], Iterable[Script]],
        count: int,
        seconds: float,
    ) -> None:
        scripts = site.unseen(map(compacted, islice(source(site), count)))
        cases = []
        try:
            for found in self.lab.explore(scripts, time.time() + seconds):
                if isinstance(found, Refusal):
                    site.note(found)
                else:
                    self.inputs.keep(found)
                    cases += [] if site.lines.isdisjoint(found.lines) else [found]
        except HookFailed as failure:
            site.problem = str(failure)
        site.visited = site.visited or source == self.inputs.sweep
        site.tried += len(cases)
        cases.sort(key=lambda case: size(case.script))
        for target in self._open(site) if cases else ():
            if self._seconds_left() > 0:
                with self.lab.program(target.mutant.edits, target.at_import, cases) as mutant:
                    self._attack(site, target.mutant.id, mutant, kind, cases)

    def _attack(self, site: Site, name: str, mutant: Child, kind: str, cases: list[Case]) -> None:
        setbacks = self.setbacks.setdefault(name, [])
        start = doubts = 0
        while start < len(cases) and len(setbacks) < _MOST_SETBACKS and doubts < _MOST_DOUBTS:
            if self._seconds_left() < 0:
                return
            at, found = self.lab.scan(mutant, start)
            case, start = cases[at], at + 1
            if isinstance(found, Refusal):
                setbacks.append(MISBEHAVES if found.why in (SLOW, IO) else found.why)
            elif isinstance(found, Difference):
                index = next(self._killers(site, mutant), None)
                test = self._test(mutant, case) if index is None else self.tests[index]
                if isinstance(test, Case):
                    self.tests += [test] if index is None else []
                    self.killed[name] = kind, len(self.tests) - 1 if index is None else index
                    return
                if test.final:
                    setbacks.append(test.why)
                else:
                    site.doubts[name] = test.why
                    doubts += 1

    def _killers(self, site: Site, mutant: Child) -> Iterator[int]:
        for index, test in enumerate(self.tests):
            if not site.lines.isdisjoint(test.lines) and self.lab.fails(mutant, test):
                yield index

    def _test(self, mutant: Child, case: Case) -> Case | Refusal:
        test = Shrinker(self.lab, self.pool, mutant).shrink(case)
        if isinstance(test, Refusal):
            return test
        if why := self.lab.objection(test):
            return Refusal(why, final=True)
        mutant.stop()
        return test if self.lab.fails(mutant, test) else Refusal(NO_DIFFERENCE, final=True)

    def _cover(self) -> list[Found]:
        """Few tests that between them kill all that was killed."""
        kills: dict[int, set[str]] = {}
        for site in self.sites:
            for target in site.targets:
                if (name := target.mutant.id) in self.killed:
                    killers = {self.killed[name][1]}
                    if self._seconds_left() > -_SECONDS_TO_VERIFY * len(self.killed) / 3:
                        with self.lab.program(target.mutant.edits, target.at_import) as mutant:
                            killers.update(self._killers(site, mutant))
                    for index in killers:
                        kills.setdefault(index, set()).add(name)
        chosen = []
        while kills:
            best = min(kills, key=lambda i: (-len(kills[i]), size(self.tests[i].steps), i))
            names = kills.pop(best)
            chosen.append(Found(self.tests[best], {n: self.killed[n][0] for n in sorted(names)}))
            kills = {index: rest for index in kills if (rest := kills[index] - names)}
        return chosen

    def _reason(self, site: Site, target: Target) -> str:
        name = target.mutant.id
        if setbacks := self.setbacks.get(name):
            return Counter(setbacks).most_common(1)[0][0]
        if site.problem or site.doubts.get(name) == DISPUTED:
            return site.problem or DISPUTED
        if not site.visited:
            return TIME_UP
        if site.tried:
            return site.doubts.get(name) or (
                NO_DIFFERENCE if self.has_hypothesis else NO_HYPOTHESIS
            )
        if site.does_io:
            return IO
        return site.refusals.most_common(1)[0][0] if site.refusals else UNREACHED
