"""Plan a pickled analysis from standard input; print the mutant count and heavy imports."""

import pickle
import sys

from pytest_reqmut.core.model import Footprints, Trace
from pytest_reqmut.own.planner import make_plan

analyses = {"a.py": pickle.load(sys.stdin.buffer)}
plan = make_plan(analyses, Trace(), Footprints({}, {}), {})
print(len(plan.mutants), *{"libcst", "mutmut", "coverage"}.intersection(sys.modules))
