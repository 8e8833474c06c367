"""`reqmut answer`. One answer holds many items, since each answer costs a pytest run."""

import json
import re

from agent import AT_75, answer, files, new_test, printed, reqmut, shipping
from project import CASES, SHIPPING

from pytest_reqmut.core.drafts import STATE
from pytest_reqmut.core.model import Edit
from pytest_reqmut.run import contradictions
from pytest_reqmut.verify.verifier import Failure, Run

FREE = '    if order.method == "courier" and order.total >= FREE_FROM:'
READS = "def test_text():\n    import shipping\n    assert {} open(shipping.__file__).read()\n"
SEEDED = "import os\ndef test_seed():\n    assert os.environ.get('PYTHONHASHSEED') != '1'\n"
POLLUTES = "import shipping\n@pytest.fixture(autouse=True)\ndef spoil():\n    yield\n"
POLLUTES += "    shipping.REMOTE_FACTOR = 2\n"
HELPER = "import pytest\ndef fail():\n    assert 0\n@pytest.fixture\ndef add():\n    return fail"
STRICT = "def test_names():\n    import shipping\n    assert not hasattr(shipping, 'EXTRA')\n"


def mutant(name, old, new, requirement="R1", path="shipping.py"):
    diff = f"--- a/{path}\n+++ b/{path}\n@@\n-{old}\n+{new}\n"
    return {"requirement": requirement, "name": name, "diff": diff}


def at(path):
    return {**new_test("x", AT_75), "path": path}


BAD_TESTS = [
    (
        new_test("idle", "def test_weak():\n    assert shipping_cost(Order(total=99)) == 0"),
        "no surv",
    ),
    (new_test("syntax", "def test_(:"), "does not compile"),
    (new_test("name", "def test_name():\n    missing()"), "NameError"),
    (new_test("import", "import missing\n" + AT_75), "no assertion"),
    (new_test("helper", "def test_helper(add):\n    add()"), "no assertion of its own"),
    (new_test("exit", "import os\ndef test_exit():\n    os._exit(0)"), "no assertion"),
    (new_test("skipped", "@pytest.mark.skip\n" + AT_75), "no test that runs"),
    (new_test("flaky", SEEDED + AT_75), "flaky"),
    (new_test("strict", STRICT + AT_75), "correct variant extra.ok.patch"),
    (new_test("has", READS.format("'>= FREE_FROM' in")), "text of the source"),
    (new_test("lacks", AT_75 + READS.format("'> FREE_FROM' not in")), "text of the source"),
    (new_test("ignore", AT_75 + "# reqmut: ignore it\n"), "Only a person"),
    (new_test("unknown", AT_75, "R9"), "no R9"),
    (at("tests/test_weak.py"), "exists"),
    (at("../test_outside.py"), "inside the project"),
    (at("tests/conftest.py"), "test file"),
    (at("shipping2.py"), "test file"),
    (at("tests/link/test_x.py"), "plain path"),
    ({"requirement": "R1", "source": AT_75}, "`path`"),
    ("a test", "schema"),
]
BAD_MUTANTS = [
    (mutant("stale", "    gone = 1", "    gone = 2"), "stale"),
    (mutant("syntax", FREE, "    if :"), "does not compile"),
    (mutant("same", FREE, FREE + "  # note"), "only comments"),
    (mutant("ignore", FREE, "    if order.total > 75:  # reqmut: ignore"), "Only a person"),
    (mutant("broad", "BASE_RATE = 10.0", "BASE_RATE = 11.0"), "tests/test_weak.py::test_heavy"),
    (mutant("often", "BASE_RATE = 10.0", "BASE_RATE = 12.0"), "3 times already"),
    (mutant("import", "FREE_FROM = 75", "FREE_FROM = missing"), "at import"),
    (mutant("test", "# R2", "x = 1", path="tests/test_weak.py"), "belongs to the tests"),
    (mutant("unknown", FREE, "    if False:", "R9"), "no R9"),
]
BAD_OWNERS = [
    ({"code": "shipping.py::shiping_cost", "requirements": ["R1"]}, "shipping_cost"),
    ({"code": "shipping.py::FREE_FROM", "requirements": ["R9"]}, "no R9"),
    ({"code": "shipping.py::PER_POUND", "requirements": []}, "reqmut-map.toml:3 gives it to R4"),
]
BAD = {"tests": BAD_TESTS, "mutants": BAD_MUTANTS, "owners": BAD_OWNERS}


def test_what_does_not_hold_is_rejected_with_its_reason_and_nothing_is_written(project, tmp_path):
    variant = mutant("", "BASE_RATE = 10.0", "BASE_RATE = EXTRA = 10.0")["diff"]
    owners = 'version = 1\n[owners]\n"shipping.py::PER_POUND" = ["R4"]\n'
    shipping(project).write({"reqmut-patches/extra.ok.patch": variant, "reqmut-map.toml": owners})
    project.write({"conftest.py": HELPER, f"{STATE}/too-broad/R1-often.patch.count": "..."})
    (tmp_path / "outside").mkdir()
    (project.root / "tests/link").symlink_to(tmp_path / "outside")
    before = files(project)

    replies = answer(project, **{kind: [item for item, _ in bad] for kind, bad in BAD.items()})

    for kind, bad in BAD.items():
        for (item, cause), reply in zip(bad, replies[kind], strict=True):
            assert reply["status"] == "rejected" and cause in reply["reason"], (item, reply)
    assert files(project) == before
    assert not list(tmp_path.glob("**/test_outside.py")) and not any(
        (tmp_path / "outside").iterdir()
    )


def test_a_test_must_fit_into_the_suite(project):
    at_50 = "def test_50():\n    assert shipping_cost(Order(total=50, method='pickup')) == 9\n"
    elsewhere = {**new_test("x", at_50, "R2"), "path": "test_elsewhere.py"}
    tests = [new_test("a_spoils", POLLUTES + AT_75), elsewhere, new_test("good", AT_75)]
    tests.append(new_test("again", AT_75))

    spoils, elsewhere, good, again = answer(shipping(project), tests=tests)["tests"]

    assert "test_remote_zone" in spoils["reason"]
    assert "Put it in tests" in elsewhere["reason"]
    assert "earlier items" in again["reason"]
    assert good["status"] == "accepted", good
    assert "# R1\ndef test_at_75" in (project.root / good["file"]).read_text()


def test_a_suite_that_hangs_on_disguised_source_excuses_no_test_that_reads_it(project):
    reads = "open(shop.__file__).read()"
    old = f"import shop\n# R1\ndef test_it():\n    while 'fromhex' in {reads}: pass\n"
    project.write(
        {"shop.py": "FEE = 5  # reqmut: R1\n", "test_shop.py": old + "    assert shop.FEE\n"}
    )
    source = f"import shop\ndef test_text():\n    assert 'FEE = 5' in {reads}\n"
    item = {"requirement": "R1", "path": "test_more.py", "source": source}

    (reply,) = answer(project, tests=[item])["tests"]

    assert reply["status"] == "rejected" and "text of the source" in reply["reason"]


def test_survivors_are_swapped_into_one_collection_and_kills_at_import_count_too(project):
    early = "COST = shipping_cost(Order(total=50, method='pickup'))\n"
    early += "def test_50():\n    assert COST == 9\n"
    path, log = project.root.parent / "answer.json", project.root.parent / "jobs.log"
    path.write_text(json.dumps({"tests": [new_test("a", AT_75), new_test("b", early, "R2")]}))

    replies = printed(reqmut(shipping(project), "answer", path, "--", f"--reqmut-log={log}"))

    assert [reply["status"] for reply in replies["tests"]] == ["accepted"] * 2, replies
    jobs = log.read_text().partition("checking tests/test_a.py")[2].partition("tests/test_b")[0]
    assert re.search(r"failed in .*: shipping.py:\d+; .* route swap", jobs)
    assert jobs.count("route cold") == 2  # with the source disguised


def test_a_first_test_counts_with_any_kill_but_what_was_killed_is_not_called_a_survivor(project):
    code = "def fee(n):\n    return 1 if n > 5 else 0  # reqmut: R2\n"
    test = "from shop import fee\n# {}\ndef test_it():\n    assert fee({}) == {}\n"
    files = {"SPEC.md": "- [R1] Above 5 costs 1.\n- [R2] Up to 5 is free.\n", "shop.py": code}
    project.write({**files, "test_shop.py": test.format("R1", 6, 1)})
    first = {"requirement": "R2", "path": "test_more.py", "source": test.format("R2", 7, 1)}

    (reply,) = answer(project, tests=[first])["tests"]

    assert reply["status"] == "accepted", reply
    assert re.match(r"It kills 0 of \d+ survivors of R2. It also kills \d+ that", reply["reason"])
    survivors = {m["id"] for m in project.reqmut().mutants() if m["status"] != "killed"}
    assert set() < {line.split()[2] for line in reply["details"]} <= survivors


def test_a_surviving_patch_counts_once_a_test_kills_it(project):
    pickup = mutant("pickup is free", FREE, "    if order.total >= FREE_FROM:")
    never = mutant("never", FREE, "    if False:")
    survives, killed, again = answer(shipping(project), mutants=[pickup, never, pickup])["mutants"]
    assert survives["file"] == "reqmut-patches/R1-pickup-is-free.patch"
    assert "test_large_courier_order_is_free" in killed["reason"]
    assert again["status"] == "rejected"
    patch = project.root / survives["file"]
    assert patch.read_text().startswith("# reqmut: unconfirmed")
    assert "unconfirmed" not in (project.root / killed["file"]).read_text()

    body = "def test_pickup():\n    assert shipping_cost(Order(total=80, method='pickup')) == 9"
    assert answer(project, tests=[new_test("pickup", body)])["tests"][0]["status"] == "accepted"
    assert "unconfirmed" not in patch.read_text()


def test_coverage_warns_of_an_owner_but_does_not_reject_it(project):
    code = "shipping.py::shipping_cost::rate *= REMOTE_FACTOR"
    (reply,) = answer(shipping(project), owners=[{"code": code, "requirements": ["r4"]}])["owners"]
    assert reply["status"] == "accepted"
    assert reply["warning"] == "No test of R4 runs it; those of R5 do."
    assert f'"{code}" = ["R4"]' in (project.root / "reqmut-map.toml").read_text()


def test_inputs_feed_the_search_if_the_validator_accepts_the_existing_tests(project):
    aimed = "def aimed(function, observed):\n    yield {'order': Order(total=75)}\n"
    narrow = "def validate(function, arguments):\n    return False\n"
    inputs = [new_test("narrow", narrow + aimed), new_test("aimed", aimed)]
    narrow, aimed = answer(shipping(project), inputs=inputs)["inputs"]
    assert narrow["status"] == "rejected" and "validate" in narrow["reason"].lower()
    assert aimed["status"] == "accepted", aimed
    assert "total=75" in (project.root / aimed["file"]).read_text()


def test_a_contradiction_is_shown_until_it_passes(project):
    shipping(project).write(
        {"shipping.py": (SHIPPING / "shipping.py").read_text().replace("75", "76")}
    )
    before = files(project)
    (reply,) = answer(project, tests=[new_test("r1", AT_75)])["tests"]
    assert reply["status"] == "contradiction"
    assert files(project).keys() - before.keys() == {reply["file"]}
    assert reply["file"].startswith("reqmut-patches/contradictions/")
    head = (project.root / reply["file"]).read_text().partition("\n\n")[0]
    assert "shipping_cost(Order(total=75" in head.partition("# input: ")[2]
    assert head.endswith("# expected: 0\n# actual: 10.0")

    run = project.reqmut("--reqmut-plan", "--cache-clear")
    assert run.status == 0
    assert "contradiction: test_at_75" in run.out
    assert "shipping_cost(Order(total=75" in run.out.partition("input: ")[2]
    assert "expected: 0\n" in run.out and "actual: 10.0\n" in run.out

    project.write({"shipping.py": (SHIPPING / "shipping.py").read_bytes()})
    run = project.reqmut("--reqmut-plan", "-v")
    assert "contradiction:" not in run.out and "pass now" in run.out


def test_a_sum_of_results_is_not_given_as_a_contradictions_input(tmp_path):
    source = "def test_a():\n    loans = lend(2)\n    assert len(loans) + 2 == 3\n"
    message = "AssertionError: assert (0 + 2) == 3\n +  where 0 = len([])"
    run = Run("failed", failures=(Failure("t.py::test_a", "assertion", message, "t.py"),))
    (found,) = contradictions.keep(tmp_path, "R1", Edit("t.py", 1, 0, source), run)
    assert found.input.startswith("loans = lend(2)")


def test_patches_and_tags_keep_ids_of_any_shape(project):
    faults = {
        "002-export:FR-002": ("rows[:1000]", "rows[:999]", "len(export([['a']] * 1000)) == 1000"),
        "1.1": ("in title.lower()", "in title.lower()[:9]", "matches('z', 'a' * 9 + 'z')"),
    }
    lines = (project.copy(CASES / "scoped").root / "app.py").read_text().splitlines()
    mutants, tests = [], []
    for number, (name, (old, new, claim)) in enumerate(faults.items()):
        (line,) = (line for line in lines if old in line)
        mutants.append(mutant("short", line, line.replace(old, new), name, "app.py"))
        source = f"from app import *\n\ndef test_new():\n    assert {claim}\n"
        tests.append({"requirement": name, "path": f"tests/test_{number}.py", "source": source})
    with (project.root / "pytest.ini").open("a") as ini:
        ini.write("reqmut_jobs = 1\nreqmut_operators = boundary\n")
    replies = answer(project, mutants=mutants, tests=tests)
    assert [reply["status"] for reply in replies["mutants"] + replies["tests"]] == ["accepted"] * 4

    report = project.reqmut("--reqmut-plan").report
    rows = {row["id"]: row for row in report["requirements"]}
    for name, test in zip(faults, tests, strict=True):
        assert test["path"] in str(rows[name]["tests"])
    owners = [m["requirements"] for m in report["mutants"] if m["operator"] == "patch"]
    assert sorted(owners) == [[name] for name in faults]
