"""Where coverage, a fork or a batch would mislead. The suites are too large to be run whole for
each survivor, as small ones are."""

import pytest
from reference import disagreements

PADDING = {"test_zz.py": "".join(f"def test_{n}(): assert {n} < 25\n" for n in range(25))}

# The files, the operators, and for some changed text the right status.
CASES = {
    "state that two survivors would put right together": (
        {
            "app.py": """
                import logging

                def hush(really):
                    if really:
                        logging.disable()

                def speak(really):
                    if really:
                        logging.disable(logging.NOTSET)
            """,
            "test_app.py": """
                import logging, app

                def test_hush(): app.hush(False)
                def test_speak(): app.speak(False)
                def test_later(): assert logging.getLogger().isEnabledFor(logging.ERROR)
            """,
        },
        "drop-rule",
        {},
    ),
    "a warning that only the session's end counts": (
        {
            "conftest.py": """
                SEEN = []
                def pytest_warning_recorded(): SEEN.append(1)
                def pytest_sessionfinish(session): session.exitstatus |= len(SEEN)
            """,
            "app.py": """
                import warnings

                def age(years):
                    if years > 120:
                        warnings.warn("too old")
                    return years
            """,
            "test_app.py": "import app\ndef test_age(): assert app.age(120) == 120",
        },
        "boundary,drop-rule",
        {">= 120": "killed"},
    ),
    "an exit handler": (
        {
            "app.py": """
                import atexit, os

                def open_till(balance):
                    atexit.register(lambda: balance and os._exit(3))

                def start():
                    open_till(0)
            """,
            "test_app.py": "import app\ndef test_start(): app.start()",
        },
        "number",
        {"open_till(1)": "killed"},
    ),
    "a module's teardown": (
        {
            "app.py": "OPEN = []\n\ndef borrow():\n    OPEN.append('a')\n    OPEN.clear()\n",
            "test_app.py": """
                import app

                def teardown_module(): assert not app.OPEN
                def test_borrow(): app.borrow()
                def test_other(): assert app
            """,
        },
        "drop-rule",
        {"OPEN.clear": "killed"},
    ),
    "a closed standard error": (
        {
            "app.py": "import sys\n\ndef report():\n    if False:\n        sys.stderr.close()\n",
            "test_app.py": "import app\ndef test_report(): app.report()",
        },
        "name",
        {},
    ),
    "code that is read and never run": (
        {
            "app.py": "def rule():\n    return 41\n",
            "test_app.py": "import app\ndef test_rule(): assert 41 in app.rule.__code__.co_consts",
        },
        "number",
        {"42": "killed"},
    ),
    "a thread with no tracer": (
        {
            "app.py": "def fill(box):\n    box.put(41)\n",
            "test_app.py": """
                import _thread, queue, app

                def test_fill():
                    _thread.start_new_thread(app.fill, (box := queue.Queue(),))
                    assert box.get() == 41
            """,
        },
        "number",
        {"42": "killed"},
    ),
    "tests that a mutant skips or creates": (
        {
            "app.py": "ON = True\nLAST = 2\n",
            "conftest.py": """
                import app

                collect_ignore = [] if app.ON else ["test_on.py"]

                def pytest_generate_tests(metafunc):
                    if "step" in metafunc.fixturenames:
                        metafunc.parametrize("step", range(app.LAST))
            """,
            "test_on.py": "import app\ndef test_on(): assert app.ON",
            "test_steps.py": "def test_step(step): assert step < 2",
        },
        "name,number",
        {"ON = False": "survived", "LAST = 3": "killed"},
    ),
    "a default that a later test file sets too": (
        {
            "app.py": "import os\n\nos.environ.setdefault('MODE', 'safe')\n",
            "test_a.py": "import os, app\ndef test_mode(): assert os.environ['MODE'] == 'safe'",
            "test_b.py": "import os\nos.environ['MODE'] = 'safe'\ndef test_b(): assert os",
        },
        "drop-rule,string",
        {"safe": "survived"},
    ),
    "a clock, files and threads that stay patched": (
        {
            "conftest.py": """
                import subprocess, threading, time

                time.time = time.monotonic = lambda: 5.0
                subprocess.Popen.__init__ = threading.Thread.start = None
            """,
            "app.py": "def wait():\n    n = 0\n    while n != 3:\n        n += 1\n    return n\n",
            "test_app.py": "import app\ndef test_wait(): assert app.wait() == 3",
            "test_skips.py": "import unittest\nraise unittest.SkipTest('not here')",
        },
        "number",
        {"n += 2": "timeout", "!= 4": "killed"},
    ),
}


# REQ-04
@pytest.mark.parametrize("name", CASES)
def test_verdicts_equal_plain_pytest(project, name):
    files, operators, expected = CASES[name]
    run = project.write({**files, **PADDING}).reqmut(f"--reqmut-operators={operators}")
    assert {text: run.statuses(text) for text in expected} == {t: {s} for t, s in expected.items()}
    assert disagreements(project, run.mutants()) == []
