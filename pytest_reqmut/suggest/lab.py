"""Asks the original, the correct variants and the mutants, each in its own process."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import ExitStack

from pytest_reqmut.model import Edit
from pytest_reqmut.suggest import nodes
from pytest_reqmut.suggest.api import Api
from pytest_reqmut.suggest.cases import Case, Difference, Line, Refusal
from pytest_reqmut.suggest.child import Child
from pytest_reqmut.suggest.hooks import Hooks
from pytest_reqmut.suggest.nodes import Script
from pytest_reqmut.suggest.programs import Programs
from pytest_reqmut.suggest.trial import SLOW, STATE, Trial

UNREPEATABLE = "the original gives another result each time"
DISPUTED = "a correct variant disagrees with the original wherever a difference was found"
LOCAL = "the results hold paths of this machine"

_PATIENCE = 5.0
_MOST_REMEMBERED = 10_000


class Lab(ExitStack):
    def __init__(
        self, programs: Programs, api: Api, hooks: Hooks, variants: Sequence[Sequence[Edit]]
    ) -> None:
        super().__init__()
        self._programs, self._api, self._hooks = programs, api, hooks
        self._original = self.enter_context(Child(self._trial))
        self._variants = [self.enter_context(self.program(edits, True)) for edits in variants]
        self._remembered: dict[Script, Case | Refusal] = {}

    def _trial(self) -> Trial:
        return Trial(self._api, self._hooks, self._programs.first_line)

    def program(self, edits: Sequence[Edit], at_import: bool) -> Child:
        swap = self._programs.swap(edits, at_import)

        def start() -> Trial:
            if swap:
                swap()
            else:
                self._programs.forget(edits)
            return self._trial()

        return Child(start)

    def explore(self, script: Script) -> Case | Refusal:
        """Run it on the original, and look at all that it leaves."""
        if script not in self._remembered:
            if len(self._remembered) >= _MOST_REMEMBERED:
                self._remembered.clear()
            self._remembered[script] = self.observe(script, probing=True)
        return self._remembered[script]

    def observe(
        self, steps: Script, probing: bool = False, careful: bool = False
    ) -> Case | Refusal:
        found: Case | Refusal | None
        found = self._original.call("observe", steps, probing, careful, seconds=_PATIENCE)
        if isinstance(found, Refusal) and found.why in (SLOW, STATE):
            self._original.stop()
        return found or Refusal(SLOW)

    def route(self, script: Script, scope: frozenset[Line]) -> object:
        return self._original.call("route", script, scope, seconds=_PATIENCE)

    def difference(self, program: Child, case: Case) -> Difference | Refusal | None:
        brief = case._replace(script=(), lines=frozenset(), classes=())
        found = program.call("difference", brief, seconds=_PATIENCE)
        if found is None or isinstance(found, Refusal):
            program.stop()
        return Refusal(SLOW) if found is None else found or None

    def fails(self, program: Child, case: Case) -> bool:
        """Whether the test, as it would be written, fails on this program."""
        found = self.difference(program, case)
        return isinstance(found, Difference) and (not found.needs_pin or found.step == case.pinned)

    def disputed(self, case: Case) -> bool:
        for variant in self._variants:
            found = self.difference(variant, case)
            if isinstance(found, Refusal):
                return True
            if found and (not found.needs_pin or found.step in (case.pinned, len(case.steps) - 1)):
                return True
        return False

    def steady(self, case: Case) -> Case | Refusal:
        """The case without the steps whose results change from run to run."""
        again = self.observe(case.steps)
        if isinstance(again, Refusal) or again.steps != case.steps:
            return Refusal(UNREPEATABLE)
        pairs = enumerate(zip(case.expects, again.expects, strict=True))
        changed = {index for index, (first, second) in pairs if first != second and second.asserts}
        steps = nodes.without(case.steps, changed)
        return again if not changed else self.observe(steps) if steps else Refusal(UNREPEATABLE)

    def objection(self, case: Case) -> str:
        """Why the case must not become a test, from runs in new processes; empty if it may."""
        project = self._programs.project
        if any(folder in repr((case.steps, case.expects)) for folder in project.local_folders):
            return LOCAL
        self._original.stop()
        for careful in (True, False, False):
            again = self.observe(case.steps, careful=careful)
            if isinstance(again, Refusal):
                return again.why or UNREPEATABLE
            if again.expects != case.expects:
                return UNREPEATABLE
        return ""
