"""Asks the original, the correct variants and the mutants, each in its own process."""

from __future__ import annotations

import importlib
import time
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from pytest_reqmut.core.model import Edit
from pytest_reqmut.propose.search import nodes
from pytest_reqmut.propose.search.api import Api
from pytest_reqmut.propose.search.cases import Case, Difference, Line, Refusal
from pytest_reqmut.propose.search.child import Child
from pytest_reqmut.propose.search.hooks import Hooks
from pytest_reqmut.propose.search.nodes import Script
from pytest_reqmut.propose.search.programs import Programs
from pytest_reqmut.propose.search.trial import SLOW, SPOILING, Trial

UNREPEATABLE = "the original gives another result each time"
DISPUTED = "a correct variant disagrees with the original wherever a difference was found"
LOCAL = "the results hold paths of this machine"

_PATIENCE = 5.0
_BATCH = 25
_MOST_REMEMBERED = 10_000


class Lab:
    """Leaving it as a context ends its processes; they start again when they are needed."""

    def __init__(
        self, programs: Programs, api: Api, hooks: Hooks, variants: Sequence[Sequence[Edit]]
    ) -> None:
        self._programs, self._api, self._hooks = programs, api, hooks
        self._original = Child(self._trial)
        self._variants = [self.program(edits, True) for edits in variants]
        self._remembered: dict[Script, Case | Refusal] = {}
        self._named_modules: set[str] = set()

    def __enter__(self) -> Lab:
        return self

    def __exit__(self, *_: object) -> None:
        for child in (self._original, *self._variants):
            child.stop()

    def _trial(self, cases: Sequence[Case] = ()) -> Trial:
        return Trial(self._api, self._hooks, self._programs.first_line, cases)

    def program(self, edits: Sequence[Edit], at_import: bool, cases: Sequence[Case] = ()) -> Child:
        """It inherits the cases that it is to scan, which is cheaper than sending them."""
        swap = self._programs.swap(edits, at_import)

        def start() -> Trial:
            if swap:
                swap()
            else:
                self._programs.forget(edits)
                for module in self._api.modules:  # here, where imports are not timed or guarded
                    if module.__name__ in self._named_modules:
                        importlib.import_module(module.__name__)
            return self._trial(cases)

        return Child(start)

    def explore(self, scripts: Iterable[Script], until: float) -> Iterator[Case | Refusal]:
        """Run them on the original, and look at all that they leave, while there is time."""
        if len(self._remembered) > _MOST_REMEMBERED:
            self._remembered.clear()
        scripts = iter(scripts)
        while batch := list(islice(scripts, _BATCH)):
            yield from filter(None, map(self._remembered.get, batch))
            new = [script for script in batch if script not in self._remembered]
            self._named_modules.update(
                node.head.partition(":")[0]
                for script in new
                for top in script
                for node in nodes.walk(top)
                if node.kind == "name"
            )
            while new:
                seconds = min(until - time.time(), 1)
                found = self._original.call("explore", new, seconds, seconds=_PATIENCE)
                found = found or [Refusal(SLOW)]
                if isinstance(found[-1], Refusal) and found[-1].why in SPOILING:
                    self._original.stop()
                self._remembered.update(zip(new, found, strict=False))
                yield from found
                new = new[len(found) :] if time.time() < until else []
            if time.time() > until:
                return

    def scan(self, program: Child, start: int) -> tuple[int, Difference | Refusal | bool]:
        index, found = program.call("scan", start, 0.5, seconds=_PATIENCE) or (start, Refusal(SLOW))
        if isinstance(found, Refusal):
            program.stop()
        return index, found

    def observe(self, steps: Script, careful: bool = False) -> Case | Refusal:
        found: Case | Refusal | None
        found = self._original.call("observe", steps, False, careful, seconds=_PATIENCE)
        if isinstance(found, Refusal) and found.why in SPOILING:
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
