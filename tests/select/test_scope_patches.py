"""Written mutants: patches in the forms that tools and agents write, and bad ones."""

import difflib
import random
import subprocess

import pytest

from pytest_reqmut.core.model import Requirement, Trace
from pytest_reqmut.core.settings import Settings
from pytest_reqmut.core.sources import apply_edits
from pytest_reqmut.mutate.patches import MAX_BYTES, UNCONFIRMED, read_patches

CODE = (
    "LIMIT = 5\n\n\ndef fee(total):\n    if total > LIMIT:\n        return 0\n\n    return 2\n"
    "\n\ndef tax(total):\n    return 2\n"
)
BROKEN = CODE.replace("total > LIMIT", "total >= LIMIT")
HEADER = "--- a/app.py\n+++ b/app.py\n"
HUNK = (
    "@@ -4,5 +4,5 @@\n def fee(total):\n-    if total > LIMIT:\n+    if total >= LIMIT:\n"
    "         return 0\n \n     return 2\n"
)
PATCH = HEADER + HUNK
IDS = ("R1", "R10", "FR-001-A", "FR-002", "1.2", "login:FR-001", "export:FR-001")


@pytest.fixture
def read(project):
    project.write({"app.py": CODE, "notes.txt": CODE, "tests/helper.py": CODE})

    def read(patch, name="R1-fault.patch"):
        project.write({f"patches/{name}": patch if isinstance(patch, bytes) else patch.encode()})
        settings = Settings(project.root, patches=project.root / "patches")
        return read_patches(settings, Trace(tuple(map(Requirement, IDS))))

    return read


def patched(patches, path="app.py"):
    (mutant,) = patches.mutants
    assert mutant.verdict is None
    source = patches.sources[path]
    edits = [edit for edit in mutant.edits if edit.path == path]
    return apply_edits(source.text, edits).encode(source.encoding)


def headed(old, new):
    return f"--- {old}\n+++ {new}\n{HUNK}"


FORMS = {
    "plain": PATCH,
    "wrong numbers": PATCH.replace("-4,5 +4,5", "-40,2 +41,9"),
    "bare @@": PATCH.replace("@@ -4,5 +4,5 @@", "@@"),
    "fenced": f"Here it is:\n\n```diff\n{PATCH}```\n\n- It moves the threshold.\n",
    "prose after": f"{PATCH}\nThis patch:\n- moves the threshold\n",
    "indented": "".join(f"   {line}" for line in f"```\n{PATCH}```\n".splitlines(True)),
    "no prefixes": headed("app.py", "app.py"),
    "dot": headed("./app.py", "./app.py"),
    "mnemonic prefixes": headed("i/app.py", "w/app.py"),
    "backslashes": headed("a\\app.py", "b\\app.py"),
    "from a backup": headed("app.py.orig\t2026-01-01 10:00:00", "app.py\t2026-01-01 10:01:00"),
    "to a copy": headed("app.py", "/tmp/copy.py"),
    "repository above": headed("a/project/app.py", "b/project/app.py"),
    "CRLF and BOM": "\ufeff" + PATCH.replace("\n", "\r\n"),
    "stripped blanks": PATCH.replace("\n \n", "\n\n") + "\n   \n",
    "no final newline": PATCH.rstrip(),
    "agent's envelope": f"*** Begin Patch\n*** Update File: app.py\n{HUNK}*** End Patch\n",
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_mutant(read, form):
    patches = read(FORMS[form])
    assert patched(patches) == BROKEN.encode()
    (mutant,) = patches.mutants
    assert (mutant.path, mutant.line, mutant.operator) == ("app.py", 5, "patch")
    assert (mutant.requirements, mutant.reach, mutant.name) == (
        ("R1",),
        (5, 6, 7, 8),
        "R1-fault.patch",
    )


@pytest.mark.parametrize("command", ["show", "show -U0", "format-patch -1 --stdout"])
def test_what_git_writes_over_two_files(project, read, command):
    def git(*args):
        identity = "-c", "user.name=Test", "-c", "user.email=test@example.com"
        return subprocess.check_output(["git", *identity, *args], cwd=project.root)

    odd = "pkg/prix été.py"
    git("init", "-q")
    for files in ({odd: b"A = 1"}, {odd: b"A = 1\nB = 2\n", "app.py": BROKEN}):
        project.write(files)
        git("add", ".")
        git("commit", "-qm", "Change\n\n- one thing\n- another")
    patch = git(*command.split())
    project.write({odd: b"A = 1", "app.py": CODE})
    patches = read(patch)
    assert (patched(patches), patched(patches, odd)) == (BROKEN.encode(), b"A = 1\nB = 2\n")


@pytest.mark.parametrize(("encoding", "newline"), [("latin-1", "\n"), ("utf-8-sig", "\r\n")])
def test_the_source_keeps_its_encoding_and_line_endings(project, read, encoding, newline):
    def saved(word):
        coding = encoding.removesuffix("-sig")
        return f"# coding: {coding}\nNAME = '{word}'\n".replace("\n", newline).encode(encoding)

    project.write({"app.py": saved("été")})
    patch = f"{HEADER}@@ -2 +2 @@\n-NAME = 'été'\n+NAME = 'à'\n".encode(encoding)
    assert patched(read(patch)) == saved("à")


def test_random_edits_come_back_from_their_diffs(project, read):
    pick = random.Random(1)
    for _ in range(150):
        old = [pick.choice(["\n", "a = 1\n", "-- a\n", "++ a\n", "b = 2\n"]) for _ in range(12)]
        new = list(old)
        for number in range(pick.randint(1, 3)):
            at = pick.randrange(len(new) + 1)
            new[at : at + pick.randrange(3)] = [f"c = {number}\n"] * pick.randrange(3)
        new.insert(pick.randrange(len(new) + 1), "d = 4\n")
        project.write({"app.py": "".join(old).encode()})
        diff = difflib.unified_diff(old, new, "a/app.py", "b/app.py", n=pick.randrange(4))
        assert patched(read("".join(diff))) == "".join(new).encode()


def test_a_line_number_decides_between_equal_places(read):
    patches = read(f"{HEADER}@@ -12 +12 @@\n-    return 2\n+    return 3\n")
    assert patched(patches).endswith(b"return 2\n\n\ndef tax(total):\n    return 3\n")


BAD = {
    "stale": (PATCH.replace("> LIMIT", "> MOST"), ":5: stale: app.py has no line 'if total > MOST"),
    "ambiguous": (f"{HEADER}@@\n-    return 2\n+    return 3\n", ":3: ambiguous: "),
    "no context": (f"{HEADER}@@\n+x = 1\n", ":3: the hunk needs unchanged lines"),
    "unmarked line": (PATCH.replace(" def fee", "def fee"), ":4: each line of a hunk must start"),
    "twice": (PATCH + HUNK, ":10: two hunks change line 5"),
    "syntax": (PATCH.replace(">= LIMIT:", ">="), ":3: app.py does not compile"),
    "comment": (PATCH.replace(">= LIMIT:", "> LIMIT:  # hm"), ": it changes only comments"),
    "no change": (PATCH.replace(">=", ">"), ": it changes nothing"),
    "empty": ("", ":1: not a unified diff"),
    "no header": (HUNK, ":1: no `--- FILE`"),
    "no hunk": (HEADER, ":1: no `@@` line"),
    "UTF-16": (PATCH.encode("utf-16"), ":1: it is binary or UTF-16"),
    "huge": (PATCH + "\n" * MAX_BYTES, ": it is over the limit"),
    "new file": (headed("/dev/null", "b/new.py"), ":1: a patch may only edit existing"),
    "rename": (headed("a/app.py", "b/other.py"), ":1: a patch may only edit existing"),
    "missing": (headed("lib/app.py", "lib/app.py"), ":1: stale: lib/app.py does not exist"),
    "not Python": (headed("a/notes.txt", "b/notes.txt"), ":1: notes.txt is not a Python file"),
    "a test": (PATCH.replace("app.py", "tests/helper.py"), ":1: tests/helper.py belongs to the"),
    "dots": (PATCH.replace("app.py", "../app.py"), ":1: ../app.py is outside the project"),
    "symlink": (PATCH.replace("app.py", "link.py"), ":1: link.py is outside the project"),
}


# REQ-35
@pytest.mark.parametrize("kind", BAD)
def test_a_bad_patch_is_an_error_that_names_file_line_and_cause(project, read, kind):
    project.write({"../app.py": CODE})
    (project.root / "link.py").symlink_to(project.root.parent / "app.py")
    patch, message = BAD[kind]
    (mutant,) = read(patch).mutants
    assert (mutant.verdict.status, mutant.edits, mutant.requirements) == ("error", (), ("R1",))
    assert mutant.verdict.reason.startswith(f"patches/R1-fault.patch{message}")


@pytest.mark.parametrize(
    ("name", "owners"),
    [
        ("R10-fault.diff", ["R10"]),
        ("r1_fault.PATCH", ["R1"]),
        ("R1-10-percent.patch", ["R1"]),
        ("R1+FR-002-both.patch", ["R1", "FR-002"]),
        ("FR-001-A-fault.patch", ["FR-001-A"]),
        ("1.2-fault.patch", ["1.2"]),
        ("0001-R10-fault.patch", ["R10"]),
        ("export-FR-001-fault.patch", ["export:FR-001"]),
        ("login/FR-001-fault.patch", ["login:FR-001"]),
        ("R10/fault.patch", ["R10"]),
    ],
)
def test_the_file_name_gives_the_requirements(read, name, owners):
    (mutant,) = read(PATCH, name).mutants
    assert (list(mutant.requirements), mutant.verdict) == (owners, None)


# REQ-35
@pytest.mark.parametrize(
    ("name", "message"),
    [("R7-fault.patch", "R7, which is no known"), ("FR-001-x.patch", "login:FR-001 or export")],
)
def test_an_unknown_or_ambiguous_requirement_is_an_error(read, name, message):
    assert message in read(PATCH, name).mutants[0].verdict.reason


def test_a_patch_with_no_id_is_shared_and_named(read):
    patches = read(PATCH, "fault.patch")
    assert (patches.mutants[0].requirements, patches.notes[0].items) == ((), ("fault.patch",))


def test_an_ok_patch_is_a_variant(read):
    patches = read(PATCH, "another-way.ok.patch")
    assert (patches.mutants, patches.notes) == ((), ())
    assert [(v.name, len(v.edits)) for v in patches.variants] == [("another-way.ok.patch", 1)]


def test_kept_patches_are_read_with_no_option_and_beside_it(project, read):
    project.write({"reqmut-patches/R1-fault.patch": PATCH.encode()})
    trace = Trace((Requirement("R1"),))
    for folder in (None, project.root / "reqmut-patches"):
        (kept,) = read_patches(Settings(project.root, patches=folder), trace).mutants
        assert (kept.name, kept.owner_kind) == ("R1-fault.patch", "declared")
    named, twin = read(PATCH).mutants
    assert (named.id, twin.requirements) == (kept.id, ("R1",))
    assert twin.id != named.id


def test_a_proposed_patch_is_unconfirmed_until_its_first_line_is_deleted(read):
    (proposed,), (kept,) = (read(head + PATCH).mutants for head in (f"\ufeff{UNCONFIRMED}\r\n", ""))
    assert (proposed.unconfirmed, kept.unconfirmed) == (True, False)
    assert (proposed.id, proposed.edits) == (kept.id, kept.edits)


def test_a_script_without_a_suffix_can_be_patched(project, read):
    project.write({"bin/fee": CODE})
    assert patched(read(PATCH.replace("app.py", "bin/fee")), "bin/fee") == BROKEN.encode()
