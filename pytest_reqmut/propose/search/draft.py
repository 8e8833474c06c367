"""Writes the file, and takes tests out of it until all that it claims has been seen to hold."""

from __future__ import annotations

import ast
import glob
import time
from collections import Counter
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

from pytest_reqmut.core.model import Result
from pytest_reqmut.propose.search import nodes
from pytest_reqmut.propose.search.cases import (
    LINES_PER_FILE,
    TIME_UP,
    Case,
    Findings,
    Project,
    Target,
)
from pytest_reqmut.propose.search.emit import Suggested, file_text, name_for
from pytest_reqmut.propose.search.verify import Verified, VerifyOrder

if TYPE_CHECKING:
    from pytest_reqmut.run.engine import Engine

NOT_COLLECTED = "pytest cannot import the project from the file; put it beside your tests"
REJECTED = "the test that was found does not always pass on the original"
NOT_CONFIRMED = "the test that was found does not fail on the mutant under pytest"

_ERRAND = f"{__package__}.verify"
_GRACE = 30.0
_TARGETS_PER_JOB = 30
_HASHING = ("set", "frozenset", "hash")


class Draft:
    def __init__(
        self, path: Path, result: Result, targets: Sequence[Target], findings: Iterable[Findings]
    ) -> None:
        self.path = path
        self.left: dict[str, str] = {}
        self.killed: dict[str, str] = {}
        self.tests: list[Suggested] = []
        self._targets = {target.mutant.id: target for target in targets}
        self._killer: dict[str, str] = {}
        cases: dict[Case, list[str]] = {}
        by_text: dict[str, Case] = {}
        for each in findings:
            self.left |= each.left
            for found in each.tests:
                self.killed |= found.kills
                text = file_text([Suggested("test", found.case, ())])
                cases.setdefault(by_text.setdefault(text, found.case), []).extend(found.kills)
        self._name(cases, result)

    def _name(self, cases: dict[Case, list[str]], result: Result) -> None:
        """In the order of the requirements, and within one in the order of the code."""
        requirements = () if result.stand_ins else result.requirements
        numbers = {requirement.id: number for number, requirement in enumerate(requirements)}
        entries = []
        for case, kills in cases.items():
            mutants = [self._targets[name].mutant for name in kills]
            owners = sorted({numbers[r] for m in mutants for r in m.requirements if r in numbers})
            place = min((m.path, m.line, m.id) for m in mutants)
            entries.append(((not owners, owners, place), case, kills))
        used: Counter[str] = Counter()
        for (_, owners, _), case, kills in sorted(entries, key=lambda entry: entry[0]):
            name = stem = name_for(case)
            while used[name]:
                used[stem] += 1
                name = f"{stem}_case_{used[stem]}"
            used[name] += 1
            self.tests.append(Suggested(name, case, tuple(requirements[n] for n in owners)))
            self._killer.update(dict.fromkeys(kills, name))

    def verify(self, engine: Engine, project: Project, deadline: float) -> None:
        if not self.tests:
            return
        folders = [folder for folder in self.path.parents if not folder.exists()]
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            file = self.path.open("x", encoding="utf-8")
        except OSError as error:
            self._drop({test.name for test in self.tests}, f"cannot write the file: {error}")
            return
        settled = False
        try:
            with file:
                hash_seeds = _may_depend_on_hashes(self.tests, project)
                while self.tests and not settled:
                    self._write(file)
                    order = VerifyOrder(project, (), deadline, True, hash_seeds)
                    settled, hash_seeds = self._round(engine, order), False
        finally:
            if not settled:
                self.path.unlink()
                compiled = self.path.parent / "__pycache__"
                for file_name in compiled.glob(f"{glob.escape(self.path.stem)}.*.pyc"):
                    file_name.unlink()
                for folder in (compiled, *folders):
                    with suppress(OSError):
                        folder.rmdir()

    def _write(self, file: TextIO) -> None:
        file.seek(0)
        file.truncate()
        file.write(file_text(self.tests))
        file.flush()

    def _round(self, engine: Engine, order: VerifyOrder) -> bool:
        """Whether the file can stay as it is."""
        pairs = [
            (t, self._killer[name]) for name, t in self._targets.items() if name in self.killed
        ]
        count = max(1, min(engine.jobs, len(pairs) // _TARGETS_PER_JOB))
        orders = [
            replace(order, targets=tuple(pairs[n::count]), original=not n) for n in range(count)
        ]
        with ThreadPoolExecutor(count) as pool:
            answers = list(pool.map(lambda each: self._ask(engine, each), orders))
        first = answers[0]
        if first is None or first.rejected:
            names = first.rejected if first else {test.name for test in self.tests}
            self._drop(names, REJECTED if first else NOT_COLLECTED)
            return False
        failures = {name: f for answer in answers if answer for name, f in answer.failures.items()}
        for name in (name for answer in answers if answer for name in answer.needs_start):
            alone = replace(order, targets=((self._targets[name], ""),), served=True)
            if time.time() < order.deadline and (answer := self._ask(engine, alone)):
                failures |= answer.failures
        for name in list(self.killed):
            if not failures.get(name):
                del self.killed[name]
                self.left[name] = NOT_CONFIRMED if name in failures else TIME_UP
            elif self._killer[name] not in failures[name]:
                self._killer[name] = min(failures[name])
        idle = {test.name for test in self.tests} - {self._killer[name] for name in self.killed}
        self._drop(idle, NOT_CONFIRMED)
        return not idle

    def _ask(self, engine: Engine, order: VerifyOrder) -> Verified | None:
        edits = order.targets[0][0].mutant.edits if order.served else ()
        seconds = (
            max(order.deadline - time.time(), 0) + _GRACE + len(order.targets) + len(self.tests)
        )
        answer = engine.errand(_ERRAND, order, edits=edits, paths=[str(self.path)], seconds=seconds)
        return answer if isinstance(answer, Verified) else None

    def _drop(self, names: set[str], why: str) -> None:
        self.tests = [test for test in self.tests if test.name not in names]
        for mutant in [name for name in self.killed if self._killer[name] in names]:
            del self.killed[mutant]
            self.left[mutant] = why


def _may_depend_on_hashes(tests: Sequence[Suggested], project: Project) -> bool:
    if any(n.kind == "set" for test in tests for top in test.case.steps for n in nodes.walk(top)):
        return True
    run = {divmod(line, LINES_PER_FILE) for test in tests for line in test.case.lines}
    paths = sorted(project.sources)
    for file in {file for file, _ in run}:
        for top in ast.parse(project.sources[paths[file]].removeprefix("\ufeff")).body:
            for node in ast.walk(top):
                if isinstance(node, ast.Set | ast.SetComp) or getattr(node, "id", "") in _HASHING:
                    is_function = isinstance(top, ast.FunctionDef)
                    if not is_function or (file, getattr(node, "lineno", 0)) in run:
                        return True
    return False
