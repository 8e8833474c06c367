"""What a run takes over from earlier ones: a whole result, the baseline, single verdicts."""

from __future__ import annotations

import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import pytest

from pytest_reqmut.core.model import Note, Result
from pytest_reqmut.core.settings import Gates
from pytest_reqmut.headstart import HeadStart
from pytest_reqmut.run.baseline import FirstRun
from pytest_reqmut.run.cache import Rulings
from pytest_reqmut.run.edits import version_of
from pytest_reqmut.run.inputs import Inputs, read_inputs
from pytest_reqmut.run.judge import Judge
from pytest_reqmut.run.layout import Layout
from pytest_reqmut.run.outline import Outlines, digest
from pytest_reqmut.run.refresh import Earlier
from pytest_reqmut.run.suite import Suite

_OUTPUT_OPTIONS = ("xmlpath", "htmlpath", "log_file", "report_log", "json_report_file")
_PRESENTATION = (
    *("verbose", "quiet", "color", "tbstyle", "reportchars", "no_header", "no_summary"),
    *("cacheclear", "basetemp", "durations", "maxfail", "numprocesses", "dist", "tx"),
    *_OUTPUT_OPTIONS,
)


class Reuse:
    def __init__(self, config: pytest.Config, start: HeadStart) -> None:
        self.config, self.start = config, start
        self.settings, self.launch, self.store = start.settings, start.launch, start.store
        self._inputs: Inputs | None = None
        self._question = ""

    @property
    def inputs(self) -> Inputs:
        assert self._inputs is not None
        return self._inputs

    def recall(self, layout: Layout, specs: Iterable[Path], first: FirstRun) -> Result | None:
        """The last result, if it answers the same question about the same inputs."""
        settings, config = self.settings, self.config
        old_inputs, question, result = self.store.load("result") or (None, "", None)
        outputs = [report.path for report in settings.reports if report.path]
        named = (config.getoption(name, None) for name in _OUTPUT_OPTIONS)
        outputs += [Path(self.launch.cwd, name) for name in named if name]
        self._inputs = read_inputs(
            layout, self.launch.sys_path, self._options(), outputs, old_inputs
        )
        patches = sorted(settings.patches.rglob("*")) if settings.patches else []
        self._question = digest(
            replace(settings, reports=(), gates=Gates()),
            [(path, path.is_file() and path.read_bytes()) for path in (*specs, *patches)],
            (sorted(first.seconds), sorted(first.failed)),
        )
        same = question == self._question and not settings.diff and not settings.suggest
        if same and old_inputs and self.inputs.changes_since(old_inputs, self.launch.env) == set():
            assert isinstance(result, Result)
            self._remember_files(result)
            return result
        return None

    def _options(self) -> object:
        """All that pytest was told, short of what changes no test's outcome."""
        told = {
            name: value
            for name, value in vars(self.config.known_args_namespace).items()
            if not name.startswith("reqmut") and name not in _PRESENTATION
        }
        overrides = told.get("override_ini") or ()
        told["override_ini"] = [text for text in overrides if not text.startswith("reqmut_")]
        ini = self.config.inipath
        text = ini.read_bytes() if ini else b""
        return (
            sorted(told.items()),
            text,
            self.launch.cwd,
            self.launch.sys_path,
            self.settings.engine,
        )

    def earlier(self) -> Earlier | None:
        """What the last run saw of the suite, unless more than the project's files has changed."""
        if not (stored := self.store.load("suite")):
            return None
        inputs, baseline, version = stored
        paths = self.inputs.changes_since(inputs, self.launch.env)
        return None if paths is None else Earlier(baseline, version, paths)

    def depend_on(self, suite: Suite, outlines: Outlines) -> None:
        forward, root = suite.baseline.forward, suite.layout.root
        collected = {os.path.join(root, row.file) for row in suite.rows if row.file[-3:] != ".py"}
        touched = {
            "read": suite.touched("read", "database") | collected,
            "list": suite.touched("list"),
            "write": suite.touched("write", "append", "database"),
            "library": forward.libraries,
        }
        self._inputs = self.inputs.with_usage(touched, forward.environment, self.launch.env)
        if self.store.folder and not self.inputs.changes_during_run():
            self.store.save("suite", (self.inputs, suite.baseline, version_of(suite, outlines)))

    def rulings(self, judge: Judge) -> Rulings:
        return Rulings(self.store, self.inputs, self.launch.env, judge)

    def keep(self, result: Result) -> list[Note]:
        """Store a finished result, or name the files that changed under the run."""
        if self._inputs is None:
            return []
        if changed := self.inputs.changes_during_run():
            text = "These files were changed or deleted during the run, by a mutant or an edit"
            return [Note("changed", text, tuple(sorted(changed)), broken=True)]
        if any(test.state == "flaky" for test in result.tests):
            self.store.save("suite", None)
        errors = any(m.verdict and m.verdict.status == "error" and m.edits for m in result.mutants)
        if result.tests and not (result.interrupted or result.suggestions or errors):
            self.store.save("result", (self.inputs, self._question, result))
            self._remember_files(result)
        return []

    def _remember_files(self, result: Result) -> None:
        files = {path: found for path, (found, _) in self.inputs.files.items()}
        self.start.remember(files, result.sources)
