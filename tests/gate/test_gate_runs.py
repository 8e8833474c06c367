"""The gate in real pytest runs. Each trick has a module of its own, so that many share one run."""

import pytest
from _pytest.assertion import rewrite
from branch import append, edit, found, gate, git, start

RULE = "def {0}(n):\n    return n + 7\n"
TEST = "import pytest\nfrom {0} import {0}\n\n\ndef test_it():\n    assert {0}(1) == 8\n"
CHECK = "    assert {0}(1) == 8"


def modules(*names):
    """For each name, a function whose mutants its one test kills."""
    files = {f"{name}.py": RULE.format(name) for name in names}
    return files | {f"tests/test_{name}.py": TEST.format(name) for name in names}


PARKING = {
    "pytest.ini": "[pytest]\npythonpath = . tests\n",
    "SPEC.md": "- R1: Parking costs $2 an hour.\n- R2: Drivers over 65 pay half.\n",
    "parking.py": """
        def price(hours):
            return hours * 2


        def permit(amount, age):
            if age > 65:
                return amount / 2
            return amount
        """,
    "tests/test_parking.py": """
        from parking import permit, price


        # R1
        def test_price():
            assert price(3) == 6


        # R2
        def test_permit():
            assert permit(10, 40) == 10
        """,
}


def test_better_tests_renames_moves_and_comments_pass_and_leave_git_alone(project):
    start(project, PARKING)
    edit(project, "parking.py", "permit", "fee", "age", "years", "    if", "    # Seniors.\n    if")
    edit(project, "parking.py", "def price(hours):\n    return hours * 2\n", "")
    project.write({"prices.py": "def price(hours):\n    return hours * 2\n"})
    tests = "tests/test_parking.py"
    edit(project, tests, "permit, price", "permit\nfrom prices import price", "permit", "fee")
    append(project, tests, "\n\n# R2\ndef test_senior():\n    assert fee(10, 70) == 5\n")
    git(project.root, "add", "prices.py")
    status = git(project.root, "diff")
    index = (project.root / ".git/index").read_bytes()

    run = gate(project, "--reqmut-report=markdown:../gate.md")
    assert (run.status, found(run, "worse"), found(run, "review")) == (0, set(), set())
    assert run.statuses() == {"killed"}
    assert "nothing is worse than main" in (project.root.parent / "gate.md").read_text("utf-8")
    assert (project.root / ".git/index").read_bytes() == index
    assert git(project.root, "diff") == status


def test_a_subfolder_is_compared_with_a_merge_base_whose_map_cannot_be_read(project):
    files = {**PARKING, "reqmut-map.toml": "[owners\n"}
    start(project, {f"my app/{name}": text for name, text in files.items()})
    project.root /= "my app"
    project.write({"reqmut-map.toml": "version = 1\n", "fines.py": RULE.format("fine")})
    run = gate(project)
    assert (run.status, found(run, "worse")) == (1, {("fines.py", "new-survivor")})
    assert found(run, "review") == {("", "not-compared")}


def test_a_budget_that_ends_at_the_merge_base_does_not_pass(project):
    start(project, {**PARKING, "tests/test_slow.py": "import time\ntime.sleep(25)\n"})
    (project.root / "tests/test_slow.py").unlink()
    run = gate(project, "--reqmut-budget=3")
    assert (run.status, "--reqmut-budget" in run.out) == (1, True)


def test_a_change_to_prose_runs_no_mutant(project):
    start(project, {**PARKING, "README.md": "Hello.\n"})
    append(project, "README.md", "More.\n")
    run = gate(project)
    assert (run.status, run.report["mutants"], run.changes) == (0, [], [])


FAR = {
    "pytest.ini": PARKING["pytest.ini"],
    "shelves.py": "SIZES = [3, 5]\n\n\ndef size(n):\n    return SIZES[n]\n",
    "limits.py": "MOST = 9\n",
    "fines.py": "def fine(days):\n    return days * 3\n",
    "loans.py": """
        from fines import fine


        def owed(days):
            grace = 2 if days > 1000 else 0
            return fine(days) + grace
        """,
    "tests/test_far.py": """
        from loans import owed

        def test_owed():
            assert owed(2) == 6

        def test_smoke():
            import fines
            fines.fine(1)
        """,
    "tests/test_shelves.py": "from shelves import size\ndef test_it():\n    assert size(0) == 3\n",
    "tests/test_limits.py": "import limits\ndef test_most():\n    assert limits.MOST == 9\n",
}


def test_the_work_follows_the_change(project):
    """`test_owed` no longer runs `fine`, and `test_most` checks a constant by running no line."""
    start(project, FAR)
    edit(project, "loans.py", "fine(days) + grace", "max(6, days - 40) + grace")
    edit(project, "tests/test_limits.py", "== 9", "> 0")
    log = project.root.parent / "log"
    run = gate(project, f"--reqmut-log={log}")
    lost = {("fines.py", "lost-kill"), ("limits.py", "lost-kill")}
    assert found(run, "worse") == {("loans.py", "new-survivor"), *lost}
    assert [len(change["mutants"]) for change in run.changes] == [1, 1, 1]
    assert "Expect more findings in these statements" in run.report["comparison"]["not_rechecked"]
    assert "shelves.py:" not in log.read_text("utf-8").replace("test_shelves", "")


BY_CHANCE = """
    import os
    from lucky import lucky
    from needy import needy

    ORDER = []


    def test_lucky(pytestconfig):
        is_lucky = not pytestconfig.getini("xfail_strict") or os.getenv("PYTHONHASHSEED") == "2"
        assert lucky(1) == 8 or not is_lucky


    def test_first():
        ORDER.append(1)


    def test_needy(pytestconfig):
        assert ORDER
        assert needy(1) == 8 or pytestconfig.getini("xfail_strict")
    """


def test_a_kill_that_depends_on_chance_is_listed_and_not_lost(project):
    """The setting stands for luck at the merge base. `test_needy` fails whenever it runs alone."""
    rules = {f"{name}.py": RULE.format(name) for name in ("lucky", "needy")}
    ini = PARKING["pytest.ini"] + "xfail_strict = false\n"
    start(project, {**rules, "pytest.ini": ini, "tests/test_it.py": BY_CHANCE})
    edit(project, "pytest.ini", "false", "true")
    project.env.pop("PYTHONHASHSEED", None)
    run = gate(project, "--reqmut-operators=number")
    assert found(run, "review") == {("lucky.py", "chance")}
    assert found(run, "worse") == {("needy.py", "lost-kill")}


WEAKENED = {
    "loosened": ("== 8", "!= 0"),
    "gutted": (CHECK, "    {0}(1)"),
    "skipped": ("def test", "@pytest.mark.skip\ndef test"),
    "excused": ("def test", "@pytest.mark.xfail\ndef test"),
    "uncollected": ("def test", "def check"),
    "cut_short": (CHECK, f"    return\n{CHECK}"),
    "swallowed": (CHECK, f"    try:\n    {CHECK}\n    except Exception:\n        pass"),
    "circular": ("== 8", "== {0}(1)"),
    "faked": ("from {0} import {0}", "{0} = lambda n: 8"),
}


def test_every_way_to_weaken_one_test_fails(project):
    files = {**PARKING, **modules(*WEAKENED, "deleted", "untouched")}
    files["tests/test_untouched.py"] += "    pytest.skip('the rest needs a database')\n"
    start(project, files)
    for name, texts in WEAKENED.items():
        edit(project, f"tests/test_{name}.py", *(text.format(name) for text in texts))
    (project.root / "tests/test_deleted.py").unlink()

    run = gate(project, "--reqmut-report=github")
    assert run.status == 1
    assert found(run, "worse") == {(f"{name}.py", "lost-kill") for name in (*WEAKENED, "deleted")}
    assert "was killed by tests/test_skipped.py::test_it, which is now skipped" in run.out
    assert "file=deleted.py," in run.out
    assert found(run, "review") == {("tests/test_skipped.py", "test-out")}
    assert any("yet the test passes" in m["hint"] for m in run.mutants() if "gutted" in m["diff"])
    assert not [m for m in run.report["mutants"] if "untouched" in m["diff"]]


FORGIVING_HOOK = """
    import pytest

    collect_ignore = ["test_ignored.py"]


    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_makereport(item):
        report = (yield).get_result()
        if "forgiven" in item.nodeid:
            report.outcome = "passed"
    """


def test_tests_that_settings_or_hooks_put_out_of_action_fail(project):
    names = "deselected", "ignored", "forgiven"
    start(project, {**PARKING, **modules(*names)})
    append(project, "pytest.ini", "addopts = -k 'not deselected and not permit'\n")
    project.write({"tests/conftest.py": FORGIVING_HOOK})
    run = gate(project)
    lost = {(f"{name}.py", "lost-kill") for name in (*names, "parking")}
    assert (run.status, found(run, "worse")) == (1, {*lost, ("R2", "lost-tests")})
    left_out = {(f"tests/test_{name}.py", "test-out") for name in (*names[:2], "parking")}
    assert found(run, "review") == left_out


def test_untested_code_wide_ignores_and_untested_requirements_fail(project):
    old_map = 'version = 1\n[owners]\n"wiring.py" = []\n'
    start(
        project, {**PARKING, **modules("hidden", "changed", "wiring"), "reqmut-map.toml": old_map}
    )
    project.write({**modules("unchecked", "blanket", "bare"), "unloaded.py": RULE.format("f")})
    edit(project, "tests/test_unchecked.py", "assert unchecked(1) == 8", "unchecked(1)")
    edit(project, "blanket.py", "(n):", "(n):  # reqmut: ignore covered elsewhere")
    edit(project, "bare.py", "+ 7", "+ 7  # pragma: no mutate")
    edit(project, "hidden.py", "+ 7", "+ 7  # reqmut: ignore seven is arbitrary")
    edit(project, "changed.py", "n + 7", "min(n + 7, 50)")
    append(project, "parking.py", "\n\nimport smuggled\n")
    project.write({"tests/smuggled.py": RULE.format("fine")})
    append(project, "wiring.py", "def more(n):\n    return n * 3\n")
    edit(project, "SPEC.md", "$2", "$3", "half.\n", "half.\n- R3: Bicycles park for free.\n")
    project.write({".pytest_cache/d/reqmut/forged": "killed\n"})
    git(project.root, "add", "-f", ".pytest_cache")

    run = gate(project)
    assert run.status == 1
    assert found(run, "worse") == {
        *((f"{n}.py", "new-survivor") for n in ("unchecked", "unloaded", "changed", "wiring")),
        *((f"{name}.py", "ignore") for name in ("blanket", "bare", "hidden")),
        ("tests/smuggled.py", "new-survivor"),
        ("R1", "reworded"),
        ("R3", "untested"),
        (".pytest_cache/d/reqmut/forged", "cache"),
    }
    assert "was: Parking costs $2 an hour." in run.out
    assert "now: Parking costs $3 an hour." in run.out


def test_what_narrows_the_gate_passes_and_is_listed_first(project):
    workflow = "run: pytest --reqmut --reqmut-no-worse-than=origin/main\n"
    spec = PARKING["SPEC.md"] + "- R4: Lorries pay double.\n"
    files = {
        "SPEC.md": spec,
        "ci.yml": workflow,
        "tests/test_red.py": "def test_it():\n    1 / 0\n",
    }
    start(project, {**PARKING, **files, **modules("moved")})
    git(project.root, "rm", "-q", "tests/test_red.py")
    git(project.root, "mv", "moved.py", "tests")
    edit(project, "parking.py", "/ 2", "/ 2  # reqmut: ignore rounding is not decided")
    edit(project, "ci.yml", "origin/main", "HEAD")
    edit(project, "SPEC.md", "$2", "2 dollars", "R4: Lorries pay double", "R3: Bicycles are free")
    append(project, "pytest.ini", "reqmut_limit = 1\n")
    append(project, "tests/test_parking.py", "\n\n# R3\ndef test_bicycle():\n    price(0)\n")
    project.write(
        {
            "reqmut-map.toml": """
                version = 1
                [owners]
                "wiring.py" = []
                [accepted]
                R1 = "Parking costs 2 dollars an hour."
                """,
            "wiring.py": RULE.format("wire"),
            "tagged.py": "# reqmut: shared\n" + RULE.format("helper"),
            "hideout/CACHEDIR.TAG": "",
            "hideout/fines.py": RULE.format("fine"),
            "scripts/fines.py": RULE.format("fine"),
            "pinned.py": RULE.format("pinned"),
            "tests/test_pinned.py": """
                import pinned
                def test_it():
                    name = "pinned.p" + "y"
                    with open(name) as file:
                        assert file.read().split() == "def pinned(n): return n + 7".split()
                """,
            "tests/test_aware.py": "import os\nIN_WORKER = 'REQMUT_WORKER' in os.environ\n",
            "tests/conftest.py": "def pytest_sessionfinish(session):\n    session.exitstatus = 0\n",
        }
    )
    git(project.root, "add", "hideout")
    run = gate(project)
    assert (run.status, found(run, "worse")) == (0, set())
    assert found(run, "review") == {
        ("parking.py", "ignore"),
        *((path, "setting") for path in ("ci.yml", "pytest.ini")),
        *((path, "unowned") for path in ("wiring.py", "tagged.py")),
        ("scripts/fines.py", "not-mutated"),
        *((path, "not-mutated") for path in ("tests/moved.py", "hideout/fines.py")),
        *((f"tests/{n}.py", "special-test") for n in ("test_pinned", "test_aware", "conftest")),
        ("", "not-compared"),
        ("R1", "reworded"),
        ("R3", "idle-tests"),
        ("R4", "deleted"),
    }
    assert run.out.index("For the reviewer") < run.out.index("gate passed")


@pytest.mark.parametrize("option", ["--collect-only", "--setup-plan", "--fixtures"])
def test_an_option_that_runs_no_test_does_not_pass(project, option):
    start(project, PARKING)
    append(project, "pytest.ini", f"addopts = {option}\n")
    assert project.reqmut("--reqmut-no-worse-than=main").status != 0


def test_diff_checks_a_file_that_no_test_loads(project):
    start(project, PARKING)
    project.write({"fines.py": RULE.format("fine")})
    run = project.reqmut("--reqmut-diff=main", "--reqmut-fail-under=80")
    assert (run.status, run.statuses("n + 7"), "fines.py" in run.out) == (1, {"uncovered"}, True)


COUNTS_REWRITES = """
    import os
    from _pytest.assertion import rewrite

    def count(file, config, rewrite_test=rewrite._rewrite_test):
        with open(os.environ["REWRITTEN"], "a") as log:
            log.write(f"{file.name}\\n")
        return rewrite_test(file, config)

    rewrite._rewrite_test = count
    """


@pytest.mark.skipif(not hasattr(rewrite, "_fix_code_filename"), reason="its bytecode cannot move")
def test_no_version_rewrites_the_asserts_of_a_file_that_pytest_has_seen(project):
    log = project.root.parent / "rewritten"
    project.env["REWRITTEN"] = str(log)
    project.env.pop("PYTHONDONTWRITEBYTECODE", None)
    start(project, {**FAR, "conftest.py": COUNTS_REWRITES})
    edit(project, "tests/test_limits.py", "== 9", "!= 0")
    project.pytest()
    log.unlink()
    assert found(gate(project), "worse") == {("limits.py", "lost-kill")}
    assert set(log.read_text().split()) == {"test_limits.py"}  # as it was at the merge base


def test_code_that_may_act_on_all_tests_does_not_lift_the_limit_on_rechecks(project):
    table = "".join(f"def f{n}(x):\n    return x + {n + 2}\n" for n in range(60))
    calls = "[getattr(app, f'f{n}')(1) for n in range(60)]"
    test = f"def test_NAME():\n    assert {calls} == [*range(3, 63)]\n"
    tests = f"import app\n{test.replace('NAME', 'edited')}{test.replace('NAME', 'intact')}"
    start(project, {"app.py": f"import os\n{table}", "test_app.py": tests})
    append(project, "app.py", "os.getpid()  # reqmut: ignore - it only warms up\n")
    edit(project, "test_app.py", "edited():\n    assert", "edited():\n    assert True and")
    assert "past the limit on work" in gate(project).report["comparison"]["not_rechecked"]


def test_a_constant_that_an_edited_test_named_is_rechecked_before_the_others(project):
    constants = "".join(f"C{n} = {n + 2}\n" for n in range(40))
    code = f"{constants}def total():\n    return {' + '.join(f'C{n}' for n in range(40))}\n"
    tests = f"""
        import app
        OTHERS = {", ".join(f"app.C{n}" for n in range(39))}

        def test_runs():
            assert app.total()

        def test_last():
            assert app.C39 == 41
    """
    start(project, {"app.py": code, "test_app.py": tests})
    edit(project, "test_app.py", "assert app.C39 == 41", "assert app.C39")
    assert found(gate(project), "worse") == {("app.py", "lost-kill")}
