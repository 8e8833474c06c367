"""Turns an observed suite into a plan: the files to mutate, the rows, and each row's mutants."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property

from pytest_reqmut.core.model import Footprints, Result, Scope, Trace
from pytest_reqmut.core.settings import Settings
from pytest_reqmut.mutate.patches import read_patches
from pytest_reqmut.observe.sources import SourceChooser
from pytest_reqmut.observe.suite import Suite
from pytest_reqmut.own.mapped import load_map
from pytest_reqmut.own.planner import make_plan
from pytest_reqmut.own.subjects import read_test_code
from pytest_reqmut.run import modules
from pytest_reqmut.run.checked import with_checked_code
from pytest_reqmut.run.context import Context
from pytest_reqmut.run.left_out import left_out_notes, selection_note
from pytest_reqmut.run.reviews import with_reviews
from pytest_reqmut.trace import link_tests


@dataclass(frozen=True)
class Planned:
    """A plan, and what else was learned while it was made."""

    result: Result
    footprints: Footprints
    left_out: Mapping[str, str]
    """The reason for each file that is not mutated."""
    unloaded: frozenset[str]
    """The files that are in the plan only because they were asked for."""


class Planner:
    """Plans one version of the project."""

    def __init__(self, context: Context, settings: Settings, suite: Suite) -> None:
        self._context, self._settings, self._suite = context, settings, suite
        self._chooser = SourceChooser(suite, settings.python_files)

    @cached_property
    def trace(self) -> Trace:
        """The rows and their tests."""
        settings, suite = self._settings, self._suite
        specs, project_map = self._context.specs(settings), load_map(settings.root)
        trace = link_tests(specs, suite.descriptions, settings, deselected=suite.deselected)
        paths = self._chooser.choose(mapped=project_map.files).paths
        return modules.with_module_rows(trace, paths, suite, settings, project_map)

    def plan(
        self, extra: Collection[str], only: Collection[str] | None, keep: Collection[str]
    ) -> Planned:
        """Make the plan. `Tree.plan` describes the arguments."""
        settings, suite, trace = self._settings, self._suite, self.trace
        root, tests, project_map = settings.root, suite.checked_tests(), load_map(settings.root)
        chosen = self._chooser.choose(extra, project_map.files, keep)
        files = self._context.analyses.read(root, chosen.paths, only)
        footprints = suite.footprints(files.sources)
        analyses = with_checked_code(files.analyses, footprints, tests, root)

        rows = modules.module_rows(trace, chosen.paths)
        owners = modules.with_module_owners(project_map, rows)
        test_code = read_test_code(root, tests)
        plan = make_plan(analyses, trace, footprints, test_code, owners, guesses=only is None)
        if rows:
            plan = modules.with_module_reasons(plan, rows)
        patches = read_patches(settings, trace)
        mutants = (*plan.mutants, *patches.mutants)

        notes = [*trace.notes, *chosen.notes, *files.notes, *plan.notes, *patches.notes]
        notes += left_out_notes(chosen.left_out, analyses)
        # Test files that a conftest.py keeps from being collected are no selection of the user's.
        unselected = trace.unselected if self._context.invocation.may_select else 0
        if unselected and tests:
            notes.append(selection_note(len(tests), unselected))
        result = Result(
            requirements=plan.requirements,
            mutants=mutants,
            variants=patches.variants,
            tests=tests,
            sources={**files.sources, **patches.sources},
            owners=plan.owners,
            reasons=plan.reasons,
            pairs=plan.pairs,
            lines=plan.lines,
            branches=plan.branches,
            specs=trace.specs,
            stray=trace.stray,
            untagged=trace.untagged,
            stand_ins=trace.stand_ins,
            unselected=unselected,
            notes=tuple(notes),
            scope=Scope(self._context.operators, planned=len(mutants), matrix=settings.matrix),
        )
        unasked = self._chooser.choose(mapped=project_map.files) if extra or keep else chosen
        unloaded = frozenset(chosen.paths).difference(unasked.paths)
        return Planned(with_reviews(result, root), footprints, chosen.left_out, unloaded)
