"""Runs an answer's inputs through its `drive` function, and keeps those that kill a survivor."""

from __future__ import annotations

import datetime
import re
from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from pathlib import PurePosixPath
from typing import TYPE_CHECKING

from pytest_reqmut.agents.accept.tests import PendingTestFile
from pytest_reqmut.agents.accept.trial import Trial, check_passes, failures
from pytest_reqmut.agents.answers import Rejected
from pytest_reqmut.agents.tagging import tagged
from pytest_reqmut.agents.tasks.material import TEMPLATES
from pytest_reqmut.agents.workspace import TaskWorkspace
from pytest_reqmut.core.files import project_files
from pytest_reqmut.core.harmless import harmless_in
from pytest_reqmut.core.model import Edit, Mutant, Requirement
from pytest_reqmut.search.drive_file import DriveCase, DriveModule, Inputs

if TYPE_CHECKING:
    from pytest_reqmut.verify.verifier import Run

_LONGEST_RESULT = 600
_WORD = re.compile(r"\w*[^\W\d_]\w*")
_NOT_PLAIN = "cannot be written as source code; use literals, lists and dictionaries"


class DriveSearch:
    """One item's search. `dropped` counts the inputs that were of no use, by the reason."""

    def __init__(self, space: TaskWorkspace, module: DriveModule, path: str) -> None:
        self._space, self._module, self._path = space, module, path
        self._verifier = space.verifier
        self.dropped: Counter[str] = Counter()

    def candidate(self, requirement: Requirement, survivors: Sequence[Mutant]) -> PendingTestFile:
        """Make the file of the cases that kill, and check its claims. Raises `Rejected`."""
        self._verifier.progress.stage(f"running the inputs of {self._path}")
        inputs = self._inputs()
        fixtures = self._module.fixtures(inputs)
        cases = self._steady(self._observed(inputs), fixtures)
        killers = self._killers(cases, fixtures, survivors)
        if not killers:
            tried = f"None of its {len(cases)} usable inputs kills a survivor of {requirement.id}."
            raise Rejected(" ".join([tried, *self.notes()]))
        name = f"test_{PurePosixPath(self._path).stem.removeprefix('test_').replace('-', '_')}"
        chosen = [case for case in cases if case in killers.values()]
        text = self._module.final_file(name, chosen, fixtures)
        # A recording is no evidence for a requirement that has no test of its own.
        if (tag := self._space.tag_for(requirement)) and self._space.valid(requirement.tests):
            text = tagged(text, tag)
        file = self._file(text)
        trial = Trial(self._space, [file])
        check_passes(self._space, trial.on_original(file))
        claimed = list(killers)
        runs = self._verifier.map(lambda mutant: trial.on_mutant(file, mutant), claimed)
        killed = [m for m, run in zip(claimed, runs, strict=True) if run.status == "failed"]
        if not killed:
            raise Rejected("Its inputs kill only after others have run, so they share some state.")
        return PendingTestFile(
            file, requirement.id, killed, [m for m in survivors if m not in killed]
        )

    def notes(self) -> list[str]:
        return [f"Left out {count}: {why}." for why, count in self.dropped.most_common(3)]

    def _file(self, text: str) -> Edit:
        return Edit(self._path, 1, 0, text)

    def _run(self, text: str, edits: Sequence[Edit] = (), hash_seed: int | None = None) -> Run:
        files = [self._file(text), *edits]
        return self._verifier.run(files, paths=[self._path], keep_going=True, hash_seed=hash_seed)

    def _test(self, number: int) -> str:
        return f"{self._path}::test_case[{number}]"

    def _inputs(self) -> list[Inputs]:
        run = self._run(self._module.generating_file())
        found = [inputs for _, inputs in run.records]
        if None in found:
            raise Rejected(f"An input {_NOT_PLAIN}.")
        if run.status != "passed":
            raise Rejected(f"Its generators cannot be used: {failures(run)}")
        if not found:
            raise Rejected("Its generators yield no input that `validate` accepts.")
        return list({repr(inputs): inputs for inputs in found}.values())

    def _observed(self, inputs: Sequence[Inputs]) -> list[DriveCase]:
        """Ask the unchanged code for the expected values."""
        run = self._run(self._module.observing_file(inputs))
        results = dict(run.records)
        errors = {failure.test: failure.message.strip()[-300:] for failure in run.failures}
        if not results and not any("::" in test for test in errors):
            raise Rejected(f"It cannot be run: {failures(run)}")
        cases = []
        for number, arguments in enumerate(inputs):
            test = self._test(number)
            if test not in results:
                why = f"`drive` fails on the unchanged code: {errors.get(test, run.status)}"
            elif results[test] is None:
                why = f"the result {_NOT_PLAIN}"
            else:
                why = self._objection(arguments, *results[test])
            if why:
                self.dropped[why] += 1
            else:
                cases.append(DriveCase(arguments, results[test][0]))
        return cases

    def _objection(self, inputs: Inputs, result: str, from_environment: Sequence[str]) -> str:
        """Say why a result must not be written into a test. It could hold a secret, or a date."""
        own = f"{self._module.source} {inputs}"
        harmless = harmless_in(self._space.root)
        if len(result) > _LONGEST_RESULT:
            return f"the result is over {_LONGEST_RESULT} characters; return only what matters"
        if any(value not in own and not harmless.allows(value) for value in from_environment):
            return "the result holds the value of an environment variable"
        for word in _WORD.findall(re.sub(r"\\[nrt]", " ", result)):
            is_known = harmless.allows_name(word) or word.casefold() in own.casefold()
            if not is_known and word not in self._template_words:
                return "the result holds text that neither the project nor your module spells out"
        this_year = datetime.date.today().year
        for date, year in re.findall(r"((\d{4})-\d\d-\d\d)", result):
            if abs(int(year) - this_year) <= 1 and date not in own:
                return "the result holds a date near today's, so the test would not last"
        return ""

    @cached_property
    def _template_words(self) -> set[str]:
        root = self._space.root
        files = (root / path for path in project_files(root) if path.endswith(TEMPLATES))
        texts = (file.read_text("utf-8", "replace") for file in files if not file.is_symlink())
        return {word for text in texts for word in _WORD.findall(text)}

    def _steady(self, cases: list[DriveCase], fixtures: Sequence[str]) -> list[DriveCase]:
        """Keep the cases that hold in another order and interpreter, and on correct variants."""
        checks: list[tuple[str, Sequence[Edit], int | None]] = [
            ("the result differs from run to run", (), 2),
            *(
                (f"{v.name} gives another result", v.edits, None)
                for v in self._space.result.variants
            ),
        ]
        for why, edits, hash_seed in checks:
            backwards = cases[::-1]
            if cases and (edits or hash_seed):
                run = self._run(self._module.searching_file(backwards, fixtures), edits, hash_seed)
                passed = [case for n, case in enumerate(backwards) if self._test(n) in run.passed]
                self.dropped += Counter({why: len(cases) - len(passed)})
                cases = passed[::-1]
        return cases

    def _killers(
        self, cases: Sequence[DriveCase], fixtures: Sequence[str], survivors: Sequence[Mutant]
    ) -> dict[Mutant, DriveCase]:
        """Find a case that kills each survivor. Earlier killers go first, so that few are kept."""
        if not cases:
            return {}
        file = self._file(self._module.searching_file(cases, fixtures))
        by_test = {self._test(number): case for number, case in enumerate(cases)}
        killers: dict[Mutant, DriveCase] = {}

        def attack(mutant: Mutant) -> None:
            kills = Counter(list(killers.values()))
            tests = sorted(by_test, key=lambda test: -kills[by_test[test]])
            run = None
            if self._verifier.can_swap(mutant):
                run = self._verifier.run(
                    mutant.edits, tests=tests, paths=[file.path], collected=[file]
                )
            if run is None or run.status == "crashed":
                run = self._verifier.run([file, *mutant.edits], tests=tests, paths=[file.path])
            for failure in run.failures:
                if failure.test in by_test and failure.how in ("assertion", "exception"):
                    killers[mutant] = by_test[failure.test]

        self._verifier.progress.stage(f"trying the inputs on {len(survivors)} survivors")
        self._verifier.map(attack, sorted(survivors, key=lambda m: not self._verifier.can_swap(m)))
        return killers
