"""The search itself: explores on the original, tries each survivor, and picks few short tests."""

from __future__ import annotations

import time
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from pytest_reqmut.core.model import Edit, Mutant
from pytest_reqmut.search import compare, explore
from pytest_reqmut.search.explore import Exploration
from pytest_reqmut.search.private import PrivateData
from pytest_reqmut.search.sites import SearchSite
from pytest_reqmut.search.steps import Script, needed, pick, size

if TYPE_CHECKING:
    from pytest_reqmut.verify.verifier import Verifier


TIME_UP = "the time ran out; raise reqmut_suggest_seconds, or narrow with --reqmut-only"
CRASHED = "the search hung or crashed; --reqmut-log shows where"
NO_DIFFERENCE = "no difference found"
UNREACHED = "no call that a test can spell out was found to reach it"
MISBEHAVES = "the mutant hangs, crashes or does I/O, which makes no plain test"
DISPUTED = "a correct variant disagrees with the original on the inputs that kill it"
UNSTEADY = "the test that was found does not always pass on the original"
PRIVATE = "the test that was found may show a secret from a file, a variable or a server"

_MOST_ROUNDS = 5
_SHORTEST_ROUND = 0.3
_SHORTENING = 5.0
"""The seconds past the deadline in which tests are still made shorter."""
_MOST_KILLERS = 12
"""For each survivor and round, the tests that are checked on the original and the variants."""
_GRACE = 30.0
"""For a worker to collect the tests, and to finish what it is doing at its deadline."""


class InputSearch:
    """The rounds of one search. Its course depends on counts alone, unless the time runs out."""

    def __init__(
        self,
        verifier: Verifier,
        found: Exploration,
        variants: Sequence[Sequence[Edit]],
        deadline: float,
    ) -> None:
        self.verifier = verifier
        self.found = found
        self._private = PrivateData(verifier.suite, found.answer)
        self.variants = variants
        self.deadline = deadline
        self.reasons: dict[Mutant, str] = {}
        """Why each survivor is left, if it is."""
        self.kinds: dict[Mutant, str] = {}
        self._shortest: dict[Mutant, Script] = {}
        self._kills: dict[Script, list[Mutant]] = defaultdict(list)

    def run(self, sites: Mapping[Mutant, SearchSite]) -> dict[Script, list[Mutant]]:
        """Search in rounds, and return a few tests that together kill all that can be killed."""
        self._sites, self.reasons = sites, dict.fromkeys(sites, TIME_UP)
        for number in range(_MOST_ROUNDS):
            alive = [m for m in sites if m not in self.kinds and self.reasons[m] != MISBEHAVES]
            before = len(self.kinds)
            if not alive or not self._explore(alive):
                break
            self._attack(alive)
            if number and len(self.kinds) == before:
                break
        chosen: dict[Script, list[Mutant]] = {}
        tests, left = list(dict.fromkeys(self._shortest.values())), set(self.kinds)
        while left:
            test = min(tests, key=lambda t: (-len(left.intersection(self._kills[t])), size(t)))
            kills = [mutant for mutant in self._kills[test] if mutant in left]
            chosen.setdefault(self._shortened(test, kills), []).extend(kills)
            left -= set(kills)
        return chosen

    def _explore(self, mutants: list[Mutant]) -> bool:
        if (seconds := (self.deadline - time.monotonic()) / 2) < _SHORTEST_ROUND:
            return False
        sites = list(dict.fromkeys(self._sites[mutant] for mutant in mutants))
        job = replace(self.found, candidates={}), sites, seconds
        found = self.verifier.call(explore.__name__, job, seconds=seconds + _GRACE)
        self.found = found or replace(self.found, problem="" if self.found.rounds else CRASHED)
        if self.found.problem:
            self.reasons |= dict.fromkeys(mutants, self.found.problem)
        return bool(found) and not found.problem

    def _attack(self, mutants: list[Mutant]) -> None:
        killers = self.verifier.map(self._killers, mutants)
        objections = self._objections([t for each in killers for t in list(each)[:_MOST_KILLERS]])
        for mutant, kinds in zip(mutants, killers, strict=True):
            sound = [test for test in kinds if objections.get(test) == "" or test in self._kills]
            for test in sound:
                self._kills[test].append(mutant)
            if sound:
                self._shortest[mutant] = sound[0]
                is_direct = any(kinds[test] == "direct" for test in sound)
                self.kinds[mutant] = "direct" if is_direct else kinds[sound[0]]
            elif kinds:
                self.reasons[mutant] = objections[next(iter(kinds))]

    def _killers(self, mutant: Mutant) -> dict[Script, str]:
        """The tests that fail on the mutant, the shortest first, each with its kind."""
        if time.monotonic() > self.deadline:
            return {}
        candidates = self.found.candidates[site := self._sites[mutant]]
        tests: dict[Script, str] = {}
        if self.reasons[mutant] in (TIME_UP, UNREACHED) and site in self.found.refusals:
            why = self.found.refusals[site] or UNREACHED
            self.reasons[mutant] = NO_DIFFERENCE if candidates else why
        for script, failure in self._failures(list(candidates), mutant.edits, True).items():
            if isinstance(failure, str):
                self.reasons[mutant] = MISBEHAVES
            elif self._private.may_show_in(failure):
                if self.reasons[mutant] != MISBEHAVES:
                    self.reasons[mutant] = PRIVATE
            else:
                tests.setdefault(failure, candidates[script])
        return {test: tests[test] for test in sorted(tests, key=size)}

    def _objections(self, tests: list[Script]) -> dict[Script, str]:
        """Say for each test why it cannot be used. The text is empty if it can."""
        objections = dict.fromkeys(tests, "")
        for edits in (*self.variants, ()):
            for test, failure in self._failures(list(objections), edits, False).items():
                why = failure if isinstance(failure, str) else UNSTEADY
                objections[test] = DISPUTED if edits else why
        return objections

    def _shortened(self, test: Script, kills: list[Mutant]) -> Script:
        """Shorten a script by as many steps as it can do without."""

        def sound(cuts: list[list[int]]) -> list[tuple[list[int], Script]]:
            pairs = [(cut, pick(test, set(range(len(test))) - set(cut))) for cut in cuts]
            for mutant in kills:
                failures = self._failures([s for _, s in pairs], mutant.edits, True)
                pairs = [(cut, s) for cut, s in pairs if isinstance(failures.get(s), tuple)]
            objections = self._objections([script for _, script in pairs])
            return [(cut, script) for cut, script in pairs if not objections[script]]

        while time.monotonic() < self.deadline + _SHORTENING:
            optional = sorted(set(range(len(test))) - needed(test, len(test) - 1))
            spare = [cut[0] for cut, _ in sound([[index] for index in optional])]
            if not (shorter := sound([spare[count:] for count in range(len(spare))])):
                break
            test = shorter[0][1]
        return test

    def _failures(
        self, scripts: list[Script], edits: Sequence[Edit], on_mutant: bool
    ) -> dict[Script, Script | str]:
        if not scripts:
            return {}
        job = compare.ScriptBatch(self.found.project, self.found.definitions, scripts, on_mutant)
        failures = self.verifier.call(compare.__name__, job, edits=edits, seconds=_GRACE)
        if failures is None:
            return dict.fromkeys(scripts, CRASHED)
        return {scripts[index]: failure for index, failure in failures.items()}
