"""The process that plans, judges and reports. It never imports the user's code."""

from __future__ import annotations

import errno
import gc
import logging
import os
import sys
import time
import warnings
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import takewhile
from pathlib import Path
from typing import Any

import psutil
import pytest

from pytest_reqmut import mutate, report, select
from pytest_reqmut.app.pipeline import Pipeline
from pytest_reqmut.app.pytest_link import PytestLink
from pytest_reqmut.cache.analyses import Analyses, kind_for_unchanged
from pytest_reqmut.cache.inputs import packages
from pytest_reqmut.cache.store import Store, digest
from pytest_reqmut.config.invocation import Invocation
from pytest_reqmut.config.provenance import read_provenance
from pytest_reqmut.core.files import project_files
from pytest_reqmut.core.launch import UserRun
from pytest_reqmut.core.model import Note, Result, Scope, Source
from pytest_reqmut.core.settings import Settings
from pytest_reqmut.core.testcode import TestCode
from pytest_reqmut.own.mapped import load_map
from pytest_reqmut.run.context import Context
from pytest_reqmut.run.tree import Tree
from pytest_reqmut.worker.guard.journal import remove

Exit = pytest.ExitCode


class Controller:
    """Serves the user's pytest, which calls `prepare` before its tests and `finish` after."""

    def __init__(
        self,
        link: PytestLink,
        invocation: Invocation,
        operators: mutate.Operators,
        has_custom_operators: bool,
        reads_specs: bool,
    ) -> None:
        self.link, self.invocation, self.settings = link, invocation, invocation.settings
        self._reads_specs = reads_specs
        self._likely_sources: list[str] = []
        self._start_seconds = 0.0
        self._provenance = read_provenance(self.settings, invocation.selection)

        def analyse(path: str, source: Source) -> mutate.Analysis:
            if has_custom_operators:
                found: mutate.Analysis = link.ask("analyse", path, source)
                return found
            return mutate.analyse(path, source, operators)

        store = Store(invocation.cache)
        tools = digest(
            operators.names,
            operators.known,
            packages(invocation.launch.sys_path, invocation.launch.root),
        )
        analyses = Analyses(Store(None) if has_custom_operators else store, tools, analyse)
        self._can_look_ahead = not (has_custom_operators or self.settings.cluster)
        by_hooks = has_custom_operators or reads_specs
        self.context = Context(
            invocation, os.getcwd(), store, analyses, operators.names, self, by_hooks
        )

    def pytest_reqmut_read_spec(self, path: Path) -> Any:
        return self.link.ask("read_spec", path) if self._reads_specs else None

    def prepare(self, loaded: Sequence[str], has_collection_errors: bool) -> None:
        """Raise `pytest.UsageError` for bad input. `loaded` holds the files that are imported."""
        settings = self.settings
        self._start_seconds = time.time() - psutil.Process(os.getppid()).create_time()
        specs = self.context.specs(settings)
        report.check_early(settings, specs.files)
        select.check_early(settings)
        load_map(settings.root)
        if settings.log:
            _log_to(settings.log)
        if settings.only and not has_collection_errors:
            with suppress(KeyboardInterrupt), self.link.interruptible():
                self._check_only()
        if self._can_look_ahead:
            self._likely_sources = _likely_sources(loaded, settings)

    def _check_only(self) -> None:
        """Refuse an unknown ID. To know the rows takes a collection, and the mutants a plan."""
        settings = self.settings
        names_mutants = any(map(_is_hex, settings.only)) and not settings.cluster
        with Tree(self.context, UserRun(), run_tests=names_mutants) as tree:
            if tree.is_usable:
                select.check_only(settings, tree.trace)
                if names_mutants:
                    tree.narrow(tree.plan(select.changed_sources(settings)))

    def look_ahead(self) -> None:
        """Analyse files while there is nothing else to do. A wrong guess costs only time."""
        if self.invocation.skips_tests:
            return  # a worker is about to run them
        kind = kind_for_unchanged(self.settings.gates)
        for path in takewhile(lambda _: not self.link.is_waiting, self._likely_sources):
            self.context.analyses.look_ahead(self.settings.root, path, kind)

    def finish(
        self,
        user: UserRun | None,
        interrupted: bool,
        notes: tuple[Note, ...],
        screen: dict[str, Any],
        wants_json: bool,
    ) -> tuple[str, Exit, object]:
        """Do the run, and return the text to show, the exit status and the hook's report."""
        invocation, started = self.invocation, time.monotonic()
        if user:
            user = replace(user, start_seconds=self._start_seconds)
        if invocation.request:
            self._serve(invocation.request, user or UserRun())
            return "", Exit.OK, None
        result = Result(interrupted=interrupted, scope=Scope(plan=self.settings.plan))
        if user and not interrupted:
            result = self._run(user)
        self._likely_sources.clear()
        if self.link.has_ended:
            return "", Exit.INTERRUPTED, None
        result = replace(
            result,
            notes=(*notes, *self.link.notes, *result.notes),
            provenance=self._provenance,
            command=invocation.command,
            seconds=time.monotonic() - started,
        )
        text, status = self._publish(result, screen)
        if not wants_json:
            return text, status, None
        from pytest_reqmut.report.stored import to_json

        return text, status, to_json(result)

    def _publish(self, result: Result, screen: dict[str, Any]) -> tuple[str, Exit]:
        """Write the reports and check the gates."""
        settings, lines = self.settings, list[str]()
        reports, gates, root = settings.reports, settings.gates, settings.root
        passed = report.publish(result, reports, gates, root=root, write=lines.append, **screen)
        if result.mutants and self.invocation.cache:
            report.remember(result, self.invocation.cache)
        if result.interrupted:
            return "".join(lines), Exit.INTERRUPTED
        if any(note.kind == "disk" for note in result.notes):
            return "".join(lines), Exit.USAGE_ERROR
        return "".join(lines), Exit.OK if passed else Exit.TESTS_FAILED

    def _run(self, user: UserRun) -> Result:
        settings, progress = self.settings, self.context.progress
        pipeline = Pipeline(self.context, user, self.link.say)
        with self.link.showing(progress):
            try:
                with self.link.interruptible():
                    if settings.cluster:
                        from pytest_reqmut.app.cluster import run_on_cluster

                        progress.stage("waiting for the cluster")
                        return run_on_cluster(settings, self.invocation.launch)
                    pipeline.run(self._likely_sources)
            except KeyboardInterrupt:
                pipeline.add(interrupted=True)
            except OSError as error:
                if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
                    raise
                text = f"The workers' copies do not fit in {os.path.dirname(self.context.folder)}"
                pipeline.add(Note("disk", f"{text}; set TMPDIR to a larger folder.", broken=True))
            finally:
                pipeline.close()
        return pipeline.conclude()

    def _serve(self, request: str, user: UserRun) -> None:
        from pytest_reqmut import agents

        with self.link.showing(self.context.progress), Tree(self.context, user) as tree:
            tree.while_observing = tree.look_ahead(self._likely_sources)
            with suppress(KeyboardInterrupt), self.link.interruptible():
                agents.serve(request, tree)


def _likely_sources(loaded: Sequence[str], settings: Settings) -> list[str]:
    """Pick from the imported files those that a plan is likely to mutate.

    An analysis is stored, so none is made of a file that git ignores: it may hold secrets.
    """
    root, test_code = settings.root, TestCode((), settings.python_files)
    files = (Path(name) for name in loaded if name.endswith(".py"))
    wanted = (f for f in files if any(map(f.is_relative_to, settings.sources or [root])))
    paths = {file.relative_to(root).as_posix() for file in wanted if file.is_relative_to(root)}
    return [path for path in project_files(root) if path in paths and path not in test_code]


def _is_hex(word: str) -> bool:
    return len(word) >= 4 and set(word.lower().strip("[]")) <= set("0123456789abcdef")


def _log_to(path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    handler = logging.FileHandler(path, "w", "utf-8", errors="backslashreplace")
    handler.setFormatter(logging.Formatter("%(relativeCreated)7d ms  %(threadName)s: %(message)s"))
    logger = logging.getLogger("pytest_reqmut")
    logger.addHandler(handler)
    logger.setLevel(logging.DEBUG)


def main() -> None:
    """Answer the user's pytest until it ends, and then remove the workers' folders."""
    folder, link, controller = os.getcwd(), PytestLink(), None
    warnings.simplefilter("ignore")
    gc.set_threshold(200_000)  # planning makes many objects, and few cycles
    # After each system call, a worker's thread waits this long for one that is planning.
    sys.setswitchinterval(0.0002)
    try:
        while message := link.receive():
            name, arguments, args = message
            controller = controller or Controller(link, *arguments)
            os.chdir(controller.invocation.launch.cwd)  # messages give paths from there
            try:
                link.send("answer", getattr(controller, name)(*args))
            except pytest.UsageError as error:
                link.send("error", str(error))
            controller.look_ahead()
    finally:
        for name in set(os.listdir(folder)) - {"output"}:
            remove(os.path.join(folder, name))
    remove(folder)
    logging.shutdown()
    os._exit(0)  # Python's own exit would go through all that planning has left


if __name__ == "__main__":
    main()
