"""Plans made by direct calls, from a snippet and the calls that stand in for its tests."""

import ast
import sys
import textwrap
from contextlib import suppress

import pluggy

from pytest_reqmut import hookspecs
from pytest_reqmut.core import ids
from pytest_reqmut.core.model import Footprints, Link, Requirement, Source, Trace
from pytest_reqmut.core.sources import apply_edits, split_lines
from pytest_reqmut.mutate import analyse, choose_operators
from pytest_reqmut.own.mapfile import parse_map
from pytest_reqmut.own.mapped import ProjectMap
from pytest_reqmut.own.planner import make_plan
from pytest_reqmut.own.subjects import parse_test

PATH = "app.py"


def hook_with(*plugins):
    manager = pluggy.PluginManager("pytest")
    manager.add_hookspecs(hookspecs)
    for plugin in plugins:
        manager.register(plugin)
    return manager.hook


def arcs_of(code, namespace):
    """The arcs in PATH that running this code takes, as coverage records them."""
    arcs, last = set(), {}

    def trace(frame, event, _):
        if frame.f_code.co_filename != PATH:
            return None
        edge = -frame.f_code.co_firstlineno
        if event in ("line", "return"):
            line = frame.f_lineno if event == "line" else edge
            arcs.add((last.get(frame, edge), line))
            last[frame] = line
        return trace

    before = sys.gettrace()
    sys.settrace(trace)
    try:
        with suppress(ValueError):
            exec(code, namespace)
    finally:
        sys.settrace(before)
    return {PATH: frozenset(arcs)}


class Planned:
    """`requirements` maps an ID to its text, followed by one line of code for each test."""

    def __init__(self, text, requirements=None, operators=(), plugins=(), others=None, map=""):
        self.text = textwrap.dedent(text).lstrip("\n")
        self.sources = {PATH: Source(self.text)}
        self.sources.update({path: Source(code) for path, code in (others or {}).items()})
        chosen = choose_operators(operators, hook_with(*plugins))
        analyses = {path: analyse(path, source, chosen) for path, source in self.sources.items()}
        namespace, by_test, test_code, traced = {"__name__": "app"}, {}, {}, []
        at_import = arcs_of(compile(self.text, PATH, "exec"), namespace) if requirements else {}
        for name, (says, *calls) in (requirements or {}).items():
            tests = {f"t.py::test[{name}-{n}]": call for n, call in enumerate(calls)}
            by_test.update({test: arcs_of(call, namespace) for test, call in tests.items()})
            test_code.update({test: parse_test(ast.parse(call)) for test, call in tests.items()})
            links = tuple(Link(test, "t.py", 1, "comment") for test in tests)
            spec = f"{ids.split(name)[0] or 'spec'}.md"
            traced.append(Requirement(name, says, spec, links=links, parent=ids.parent(name)))
        footprints = Footprints(at_import, by_test)
        project_map = ProjectMap(parse_map(map).entries)
        self.plan = make_plan(analyses, Trace(tuple(traced)), footprints, test_code, project_map)
        self.mutants = self.plan.mutants

    def changes(self, operator=None):
        """The new text of each mutant's last edit."""
        chosen = (m for m in self.mutants if operator in (None, m.operator))
        return [m.edits[-1].text.strip() for m in chosen]

    def on(self, code):
        """The mutants that start on a line holding this code."""
        lines = {path: split_lines(source.text) for path, source in self.sources.items()}
        return [m for m in self.mutants if code in lines[m.path][m.line - 1]]

    def owners(self, code):
        single = [
            m for m in self.on(code) if m.missing != "combination" and m.owner_kind != "guess"
        ]
        assert single, f"no mutant on {code}"
        return {owner for m in single for owner in m.requirements or "-"}

    def kinds(self, code):
        return {m.owner_kind for m in self.on(code) if m.missing != "combination"} - {"guess"}

    def mutated(self, mutant):
        return apply_edits(self.sources[mutant.path].text, mutant.edits)
