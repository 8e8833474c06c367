"""Mutants that do their worst."""

import pytest
from leftovers import marked

pytestmark = pytest.mark.usefixtures("parallel")

APP = """
    import ctypes, os, shutil, subprocess, threading, time

    import pytest

    def loops():
        while False:
            pass

    def blocks():
        if False:
            threading.Event().wait()

    def eats():
        if False:
            bytearray(8 << 30)

    def segfaults():
        if False:
            ctypes.string_at(0)

    def leaves():
        if False:
            os._exit(0)

    def gives_up():
        if False:
            pytest.exit("bye")

    def litters():
        if False:
            subprocess.Popen(["sleep", "600"], start_new_session=bool(1))

    def dawdles():
        if False:
            time.sleep(1.5)

    def deletes():
        if False:
            shutil.rmtree("data")
            open("stray.txt", "w").close()
"""
EXPECTED = {
    "loops": ("timeout", None),
    "blocks": ("timeout", None),
    "eats": ("killed", "exception"),
    "segfaults": ("killed", "crash"),
    "leaves": ("killed", "crash"),
    "gives_up": ("killed", "crash"),
    "litters": ("survived", None),
    "dawdles": ("survived", None),
    "deletes": ("survived", None),
}


# REQ-08
def test_each_is_contained_and_the_run_goes_on(project):
    tests = "".join(f"def test_{name}(): app.{name}()\n" for name in EXPECTED)
    project.write({"app.py": APP, "test_app.py": f"import app\n{tests}", "data/kept.txt": "mine"})
    project.env["MARK"] = mark = f"runaway-{project.root}"
    run = project.reqmut("--reqmut-operators=name")

    lines = (project.root / "app.py").read_text().splitlines()
    found = {lines[m["line"] - 2][4:-3]: (m["status"], m.get("how")) for m in run.mutants("False:")}
    assert found == EXPECTED
    assert marked(mark) == []
    assert (project.root / "data" / "kept.txt").read_text() == "mine"
    assert not (project.root / "stray.txt").exists()
