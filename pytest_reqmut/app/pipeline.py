"""The stages, in order."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import pytest

from pytest_reqmut import mutate, report, select, trace
from pytest_reqmut.analyses import Analyses
from pytest_reqmut.core.model import Footprints, Mutant, Note, Result, Trace, Verdict
from pytest_reqmut.headstart import HeadStart
from pytest_reqmut.mutate.patches import read_patches
from pytest_reqmut.own.planner import make_plan, read_test_code
from pytest_reqmut.reuse import Reuse
from pytest_reqmut.run.baseline import FirstRun, Unusable
from pytest_reqmut.run.engine import Engine
from pytest_reqmut.run.progress import Progress


class Pipeline:
    """`result` grows stage by stage, so that an interrupt leaves something to report."""

    def __init__(self, config: pytest.Config, start: HeadStart) -> None:
        self.start = start
        self.settings = settings = start.settings
        self.operators = mutate.choose_operators(settings.operators, config.hook)
        self.analyses = Analyses(start, self.operators)
        self.analyses.prepare(start.edited or ())
        self.specs = trace.read_specs(settings, config.hook)
        select.check_early(settings)
        self.engine = Engine(start, config.getini("python_files"))
        self.reuse = Reuse(config, start)
        self.result = Result()

    def look_ahead(self, test_ids: Iterable[str]) -> None:
        """On a first run, the code that collection has imported is analysed while the tests run."""
        if self.start.layout and self.start.edited is None:
            self.analyses.prepare(self.engine.likely_sources(self.start.layout, test_ids))

    def run(self, first: FirstRun, progress: Progress) -> Result:
        try:
            if known := self.reuse.recall(self.engine.layout, self.specs.files, first):
                return known
            self._observe(first, progress)
            footprints = self._plan(progress)
            if self.settings.plan:
                planned = Verdict("planned")
                mutants = (replace(m, verdict=m.verdict or planned) for m in self.result.mutants)
                self._add(mutants=tuple(mutants), scope=replace(self.result.scope, plan=True))
            else:
                self._judge(progress)
            if self.settings.suggest:
                self._suggest(footprints, progress)
        except Unusable as error:
            self._add(Note("unusable", str(error), broken=True))
        except KeyboardInterrupt:
            self._add(interrupted=True)
        judged = tuple(mutant for mutant in self.result.mutants if mutant.verdict)
        variants = tuple(variant for variant in self.result.variants if variant.verdict)
        self._add(mutants=judged, variants=variants, pending=len(self.result.mutants) - len(judged))
        self._add(*self.reuse.keep(self.result))
        return self.result

    def trace(self) -> Trace:
        return trace.link_tests(self.specs, self.engine.survey().descriptions, self.settings)

    def _add(self, *notes: Note, **fields: Any) -> None:
        self.result = replace(self.result, notes=(*self.result.notes, *notes), **fields)

    def _observe(self, first: FirstRun, progress: Progress) -> None:
        progress.stage("watching the tests")
        wait = self.engine.pool.in_background(self.engine.observe, first, self.reuse.earlier())
        self.analyses.prepare(self.engine.likely_sources(self.engine.layout, first.seconds))
        report.preload()
        wait()
        self.reuse.depend_on(self.engine.suite, self.engine.outlines)

    def _plan(self, progress: Progress) -> Footprints:
        progress.stage("planning")
        suite, traced = self.engine.suite, self.trace()
        paths, notes = self.engine.sources()
        sources, analyses, unreadable = self.analyses.get(paths)
        footprints = suite.footprints(sources)
        tests = suite.checked_tests(())
        test_code = read_test_code(self.settings.root, tests)
        planned = make_plan(analyses, traced, footprints, test_code)
        patches = read_patches(self.settings, traced)
        planned = replace(planned, mutants=(*planned.mutants, *patches.mutants))
        planned = self.engine.for_benchmark(planned)
        sources = {**sources, **patches.sources}
        planned, covered = select.narrow(
            planned, traced, tests, sources, self.operators.names, self.settings
        )
        self._add(
            *(*traced.notes, *notes, *unreadable, *planned.notes, *patches.notes),
            requirements=planned.requirements,
            mutants=planned.mutants,
            variants=patches.variants,
            tests=tests,
            sources=sources,
            owners=planned.owners,
            reasons=planned.reasons,
            pairs=planned.pairs,
            lines=planned.lines,
            branches=planned.branches,
            specs=traced.specs,
            stray=traced.stray,
            untagged=traced.untagged,
            stand_ins=traced.stand_ins,
            scope=covered,
        )
        self._traced = traced
        return footprints

    def _judge(self, progress: Progress) -> None:
        result = self.result
        everyone = (*result.variants, *result.mutants * self.settings.matrix)
        campaign = self.engine.campaign(self._traced, self.reuse.rulings, progress, everyone)

        def judged(mutants: tuple[Mutant, ...]) -> tuple[Mutant, ...]:
            return tuple(
                replace(m, verdict=m.verdict or campaign.verdicts.get(m.id)) for m in mutants
            )

        try:
            campaign.run([m for m in (*result.mutants, *result.variants) if m.verdict is None])
        except KeyboardInterrupt:
            self.engine.pool.hang_up()
            raise
        finally:
            campaign.cache.save()
            trust = campaign.judge.trust
            self._add(
                *trust.notes(),
                *trust.suite.notes(),
                mutants=judged(result.mutants),
                variants=judged(result.variants),
                tests=trust.suite.checked_tests(trust.flaky),
            )

    def _suggest(self, footprints: Footprints, progress: Progress) -> None:
        from pytest_reqmut.propose.search import write_suggestions

        progress.stage("looking for tests that kill the survivors")
        self._add(
            suggestions=write_suggestions(self.result, footprints, self.engine, self.settings)
        )
