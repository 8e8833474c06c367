"""A verdict holds with the state that earlier tests leave, wherever that state lies."""

import pytest
from verifying import HARMLESS, PADDING, judge, mutant, statuses

ANY_USERS = "def any_users(count):\n    return count > 0\n"
IN_A_FIXTURE = """
    import pytest, app

    @pytest.fixture(scope="module")
    def users(): return []

    def test_a(users): assert app.any_users(5)
    def test_b(users): users.append("ann")
    def test_c(users): users.append("bob"); assert app.any_users(len(users))
"""
IN_A_LIBRARY = """
    import logging, app

    def count(): return len(logging.getLogger("shop").filters)
    def test_a(): logging.getLogger("shop").addFilter(print)
    def test_b(): logging.getLogger("shop").addFilter(len); assert app.any_users(count())
"""
A_THREAD = "import threading\nthreading.Thread(target=threading.Event().wait, daemon=True).start()"


@pytest.mark.parametrize(
    "files",
    [
        {"test_a.py": IN_A_FIXTURE},
        {"test_a.py": IN_A_LIBRARY},
        {"test_a.py": IN_A_FIXTURE, "conftest.py": A_THREAD},
    ],
    ids=["in a fixture", "in a library", "with no trunk"],
)
def test_a_mutant_that_fails_a_test_only_out_of_order_survives(verifier_of, files):
    verifier = verifier_of({"app.py": ANY_USERS, **files, **PADDING})
    assert statuses(verifier, "return count > 1", "return count > 2") == ["survived", "killed"]


def test_a_cache_that_the_trunk_has_filled_hides_no_kill(verifier_of):
    app = "def rate():\n    return 5\nimport functools\nrate = functools.cache(rate)\n"
    tests = "import app\ndef test_a(): app.rate()\ndef test_b(): assert app.rate() == 5"
    assert statuses(verifier_of({"app.py": app, "test_a.py": tests, **PADDING}), "return 6") == [
        "killed"
    ]


def test_survivors_that_cancel_out_in_a_fixture_are_both_killed(verifier_of):
    app = "def receive(db):\n    pass\ndef ship(db):\n    pass\n"
    tests = """
        import sqlite3, pytest, app

        @pytest.fixture(scope="session")
        def db(): return sqlite3.connect(":memory:").execute("CREATE TABLE t AS SELECT 0 AS n")

        def test_a(db): app.receive(db)
        def test_b(db): app.ship(db)
        def test_c(db): assert db.execute("SELECT n FROM t").fetchone() == (0,)
    """
    verifier = verifier_of({"app.py": app, "test_a.py": tests, **PADDING})
    change = "    db.execute('UPDATE t SET n = n %s 1')"
    found = judge(verifier, [mutant(2, change % "+"), mutant(4, change % "-")])
    assert [verdict.killed_by for verdict in found.values()] == [("test_a.py::test_c",)] * 2


def test_a_test_that_sleeps_and_then_passes_is_no_timeout(verifier_of):
    verifier = verifier_of({"app.py": HARMLESS, "test_a.py": "import app\ndef test_a(): app.act()"})
    run = verifier.run(mutant(2, "    import time; time.sleep(9)").edits)
    assert run.status == "passed"


def test_no_process_with_a_native_thread_is_forked(verifier_of):
    conftest = """
        import ctypes

        libc = ctypes.CDLL(None)
        libc.pthread_create(ctypes.byref(ctypes.c_ulong()), None, libc.pause, None)
    """
    tests = (
        "import os, app\ndef test_a(): app.act(); assert len(os.listdir('/proc/self/task')) == 2"
    )
    verifier = verifier_of({"app.py": HARMLESS, "conftest.py": conftest, "test_a.py": tests})
    assert statuses(verifier, "pass # harmless") == ["survived"]
    assert "native thread" in verifier.notes()[0].text


def test_many_threads_fit_under_the_memory_cap(verifier_of):
    tests = """
        import threading, app

        def test_a():
            barrier = threading.Barrier(301)
            for _ in range(300):
                threading.Thread(target=barrier.wait, daemon=True).start()
            barrier.wait()
            app.act()
    """
    verifier = verifier_of({"app.py": HARMLESS, "test_a.py": tests})
    assert verifier.run(mutant(2, "    pass # harmless").edits).status == "passed"


def test_costly_password_hashes_are_named_with_their_cure(verifier_of):
    tests = """
        from werkzeug.security import generate_password_hash

        def test_a(): assert generate_password_hash("a", "pbkdf2:sha256:3000000")
    """
    (note,) = verifier_of({"test_a.py": tests}).notes()
    assert (note.kind, "pbkdf2:sha256:1" in note.text) == ("hashing", True)
