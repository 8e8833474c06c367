"""Probing keeps to its deadline, and serves the first survivors first."""

import time

from verifying import mutant

from pytest_reqmut.explain.changes import ParsedFile, find_change
from pytest_reqmut.explain.formulas import formulas
from pytest_reqmut.explain.probing import ProbeRun

CODE = "def a(n):\n    return n > 5\ndef b(n):\n    return n < 5\n"
TESTS = "import app\ndef test_a():\n    assert app.a(9)\ndef test_b():\n    assert app.b(1)\n"


def test_only_what_fits_is_measured(verifier_of):
    verifier = verifier_of({"app.py": CODE, "test_app.py": TESTS})
    file = ParsedFile("app.py", CODE)
    survivors = [mutant(4, "    return n <= 5"), mutant(2, "    return n >= 5")]
    wanted = {m.id: formulas(m, find_change(m, file), lambda _: file) for m in survivors}

    def measured(seconds):
        run = ProbeRun(verifier, survivors, wanted)
        notes = run.measure(time.monotonic() + seconds)
        return [run.measurements[m.id][0].never_differs for m in survivors], len(notes)

    assert measured(600) == ([True, True], 0)
    assert measured(-1) == ([False, False], 1)
    verifier.suite.start_seconds = 10_000  # as if each run were slow to start
    verifier.suite.seconds[0] = 10_000
    assert measured(600) == ([True, False], 1)
