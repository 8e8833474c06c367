"""Password hashes that the jobs of a run share, and the guards of that shortcut."""

from verifying import PADDING, judge, mutant, status

from pytest_reqmut.core.model import Edit

LIBRARIES = """
    import pickle, bcrypt
    from django.contrib.auth.hashers import PBKDF2PasswordHasher
    from passlib.hash import pbkdf2_sha256
    from werkzeug.security import check_password_hash, generate_password_hash
    from pytest_reqmut.worker.events import record

    django = PBKDF2PasswordHasher()
    WAYS = [
        (lambda p: bcrypt.hashpw(p.encode(), bcrypt.gensalt(4)),
         lambda p, h: bcrypt.checkpw(p.encode(), h)),
        (lambda p: django.encode(p, django.salt(), 10), django.verify),
        (pbkdf2_sha256.using(rounds=10).hash, pbkdf2_sha256.verify),
        (generate_password_hash, lambda p, h: check_password_hash(h, p)),
    ]

    def test_a():
        for make, check in WAYS:
            first, second = make("secret"), make("secret")
            assert first != second and check("secret", second) and not check("other", second)
            record(first)
        assert pickle.loads(pickle.dumps(bcrypt.hashpw)) is bcrypt.hashpw
"""
LOGIN = """\
import hashlib, time
def login(known):
    if not known:
        hashlib.pbkdf2_hmac("sha256", b"dummy", b"salt", 300_000)
    return known
def seconds(known):
    started = time.process_time()
    login(known)
    return time.process_time() - started
"""
DUMMY = '        hashlib.pbkdf2_hmac("sha256", b"{}", b"salt", 300_000)'


def test_jobs_get_the_same_salted_hashes_but_the_audit_and_new_tests_do_not(verifier_of):
    verifier, tests = verifier_of({"test_a.py": LIBRARIES}), ["test_a.py::test_a"]
    first, second = verifier.run(tests=tests), verifier.run(tests=tests)
    assert (first.status, second.status, len(first.records)) == ("passed", "passed", 4)
    assert first.records == second.records
    for run in (verifier.run(tests=tests, hash_seed=0), verifier.run(paths=["test_a.py"])):
        assert run.status == "passed" and set(run.records).isdisjoint(first.records)


def test_a_salt_that_serves_as_a_token_is_new_in_each_job(verifier_of):
    tests = """
        from werkzeug.security import gen_salt
        from pytest_reqmut.worker.events import record

        def test_a(): record(gen_salt(24))
    """
    verifier = verifier_of({"test_a.py": tests})
    first, second = (verifier.run(tests=["test_a.py::test_a"]).records[0][1] for _ in range(2))
    assert first != second


def test_a_hash_is_computed_once(verifier_of):
    tests = "import app\ndef test_a(): assert not app.login(False)"
    jobs = verifier_of({"app.py": LOGIN, "test_a.py": tests}).scheduler.jobs
    runs = [jobs.run("swap", "", (), [0]) for _ in range(2)]
    assert [(r.status, len(r.values("hashed"))) for r in runs] == [("passed", 1), ("passed", 0)]


def test_a_test_that_reads_a_clock_gets_real_hashes(verifier_of):
    """With shared ones its control would pass, and only a mutant's new hash would take time."""
    tests = """
        import time, hashlib, app

        def test_a():
            started = time.process_time()
            hashlib.pbkdf2_hmac("sha256", b"usual", b"salt", 300_000)
            usual = time.process_time() - started
            assert app.seconds(False) + 0.003 > usual / 5
    """
    verifier = verifier_of({"app.py": LOGIN, "test_a.py": tests, **PADDING})
    found = judge(verifier, [mutant(4, DUMMY.format("other")), mutant(4, "        pass")])
    assert [verdict.status for verdict in found.values()] == ["survived", "killed"]
    assert status(verifier, 3, "    if False:") == "killed"


def test_hashes_are_real_where_a_test_minds(verifier_of):
    """The first mutant fails before any hash, so its control is the first to compute one."""
    tests = "import app\ndef test_a(): assert app.login(1) and app.seconds(False) > 0.005"
    verifier = verifier_of({"app.py": LOGIN, "test_a.py": tests, **PADDING})
    assert status(verifier, 5, "    return None") == "killed"
    assert status(verifier, 5, "    return True") == "survived"
    assert verifier.notes() == []


def test_a_project_that_is_such_a_library_is_left_alone(verifier_of):
    tests = "import bcrypt\ndef test_a(): assert bcrypt.gensalt() == 'old'"
    verifier = verifier_of({"bcrypt.py": "def gensalt():\n    return 'old'\n", "test_a.py": tests})
    edit, tests = Edit("bcrypt.py", 2, 2, "    return 'new'\n"), ["test_a.py::test_a"]
    assert [verifier.run(e, tests=tests).status for e in ([], [edit])] == ["passed", "failed"]
