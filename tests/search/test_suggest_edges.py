"""--reqmut-suggest with fakes, a frozen clock, a broken hook, or no way to import."""

import pytest

from pytest_reqmut.search.rounds import PRIVATE

FILE = "tests/test_suggested.py"
QUICK = ("--reqmut-operators=boundary", "-oreqmut_suggest_seconds=120")
FEES = {
    "pytest.ini": "[pytest]\n",
    "fees.py": """
        def fee(weight):
            return 5 + (weight - 10 if weight > 10 else 0)
    """,
    "test_fees.py": """
        from fees import fee

        def test_fee():
            assert fee(1) == 5
    """,
}


def test_a_file_that_cannot_import_the_project_is_not_left_behind(project):
    project.write({f"app/{name}".replace("app/pytest", "pytest"): FEES[name] for name in FEES})
    run = project.reqmut(*QUICK, "app", "--reqmut-suggest=elsewhere/test_more.py")
    assert run.report["suggestions"]["tests"] == 0
    assert not run.report["suggestions"]["killed"]
    assert "put it beside your tests" in " ".join(run.report["suggestions"]["left"].values())
    assert not (project.root / "elsewhere").exists()


def test_a_hook_that_raises_is_named_and_no_file_is_written(project):
    hook = "def pytest_reqmut_validate_input(arguments):\n    return arguments['size'] > 0\n"
    run = project.write(FEES | {"conftest.py": hook}).reqmut(*QUICK, f"--reqmut-suggest={FILE}")
    reasons = set(run.report["suggestions"]["left"].values())
    assert reasons == {"pytest_reqmut_validate_input raised KeyError: 'size'"}
    assert not (project.root / FILE).exists()


def test_a_patch_is_killed_with_a_fake_of_the_tests_under_a_frozen_clock(project):
    project.write(
        {
            "pytest.ini": "[pytest]\n",
            "conftest.py": "import freezegun\nfreezegun.freeze_time('2020-01-01').start()\n",
            "lease.py": """
                class Lease:
                    def __init__(self, clock):
                        self._clock = clock
                        self._until = clock() + 30

                    def valid(self):
                        return self._clock() < self._until
            """,
            "test_lease.py": """
                class Clock:
                    now = 0

                    def __call__(self):
                        return self.now

                def test_expiry():  # R1
                    from lease import Lease

                    clock = Clock()
                    lease = Lease(clock)
                    clock.now = 100
                    assert not lease.valid()
            """,
            "patches/R1-late.patch": """
                --- a/lease.py
                +++ b/lease.py
                @@ -6,2 +6,2 @@
                     def valid(self):
                -        return self._clock() < self._until
                +        return self._clock() < self._until + 5
            """,
        }
    )
    run = project.reqmut(*QUICK, "--reqmut-patches=patches", "--reqmut-suggest=test_more.py")
    (patch,) = run.mutants("+ 5")
    assert patch["id"] in run.report["suggestions"]["killed"]
    text = (project.root / "test_more.py").read_text()
    assert "class Clock:" in text
    assert "clock.now = 30" in text


SIGNER = {
    "pytest.ini": "[pytest]\n",
    ".gitignore": "key.txt\n",
    "key.txt": "hunter2horse",
    "test_signer.py": """
        from signer import header, label

        def test_it():
            assert (header(1), label(1)) == ("", "")
    """,
}


@pytest.mark.parametrize(
    "key", ["open('key.txt').read()", "os.environ['SIGNER_KEY']"], ids=["file", "variable"]
)
def test_no_suggested_test_holds_a_secret_or_what_is_made_from_one(project, key):
    code = f"""
        import os
        KEY = {key}

        def header(level):
            return KEY[::-1].upper() if level > 10 else ""

        def label(level):
            return "high".upper() if level > 10 else ""
    """
    project.env["SIGNER_KEY"] = "hunter2horse"
    run = project.write(SIGNER | {"signer.py": code}).reqmut(*QUICK, "--reqmut-suggest=test_new.py")
    text = (project.root / "test_new.py").read_text()
    assert "HIGH" in text
    assert "ESROH" not in text
    assert PRIVATE in run.report["suggestions"]["left"].values()
