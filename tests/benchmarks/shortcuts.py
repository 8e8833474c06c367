"""What each shortcut saves: a run with it, beside one with a copy of the plugin that lacks it."""

import argparse
import os
import shutil
from pathlib import Path

import scale
from measure import print_row, run_reqmut, work_folder
from projects import PROJECTS
from slow_suite import generate

import pytest_reqmut

# The project and its limit, then the file and the change that switches the shortcut off.
SHORTCUTS = {
    "swap": ("flask-wtf", 0, "verify/candidates.py", '"swap" if', '"import" if'),
    "libraries": ("flask-wtf", 0, "verify/routes.py", "else self._suite.libraries", "else ()"),
    "batches": ("flask-wtf", 0, "verify/scheduler.py", "].leaks", "].verdict"),
    "trunk": ("django-dirtyfields", 0, "verify/stations.py", "= 0.05", "= 1e9"),
    "trunk, by module": ("fees", 0, "verify/stations.py", "= 0.05", "= 1e9"),
    "items": ("limits", 0, "verify/routes.py", "FEW = 16", "FEW = 0"),
    "namesakes": ("shop", 0, "verify/candidates.py", "_NAMESAKES = 3", "_NAMESAKES = 999"),
    "import": ("inflection", 120, "verify/routes.py", "if paths == {path} and", "if False and"),
}


def fees(folder):
    """Twenty quick tests, behind a fixture of their module that takes 0.3 s."""
    generate(folder, 20, 0)
    fixture = '@pytest.fixture(scope="module", autouse=True)\ndef slow():\n    time.sleep(0.3)\n'
    (folder / "conftest.py").write_text(f"import time\nimport pytest\n{fixture}")
    return folder


def limits(folder):
    """Forty constants, each with a test of its own, beside 1,500 other cases."""
    generate(folder, 0, 0)
    (folder / "fees.py").write_text("".join(f"LIMIT_{n} = {n}5\n" for n in range(1, 41)))
    tests = (f"def test_{n}():\n    assert fees.LIMIT_{n} == {n}5\n" for n in range(1, 41))
    other = '@pytest.mark.parametrize("n", range(1500))\ndef test_other(n):\n    assert n >= 0\n'
    (folder / "test_fees.py").write_text(f"import pytest\nimport fees\n{''.join(tests)}{other}")
    return folder


def shop(folder):
    """Forty modules whose constants and fields have the same names, each with a test file."""
    scale.generate(folder, 40)
    return folder


def run(name, limit, work, plugin=""):
    args, env = [f"--reqmut-limit={limit}"] * bool(limit), {"PYTHONPATH": "."}
    if project := next((project for project in PROJECTS if project.name == name), None):
        args, env = [*args, f"--reqmut-source={project.source}"], project.env(work)
        folder = project.fresh_copy("shortcuts", work)
    else:
        folder = {"fees": fees, "limits": limits, "shop": shop}[name](work / name)
    env["PYTHONPATH"] += (os.pathsep + plugin) * bool(plugin)
    return run_reqmut(folder, args, env)


def without(file, old, new, work):
    home = work / "plugin"
    shutil.rmtree(home, ignore_errors=True)
    path = shutil.copytree(Path(pytest_reqmut.__file__).parent, home / "pytest_reqmut") / file
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))
    return str(home)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=SHORTCUTS, default=list(SHORTCUTS))
    parser.add_argument("--work", type=Path, help="keep downloads and copies here, and reuse them")
    options = parser.parse_args()
    print_row("shortcut", "project", "mutants", "with", "without", "saves")
    whole = {}
    with work_folder(options.work) as work:
        for shortcut in options.only:
            name, limit, *change = SHORTCUTS[shortcut]
            if name not in whole:
                whole[name] = run(name, limit, work)
            ours = whole[name]
            slow = run(name, limit, work, without(*change, work)).measured.seconds
            fast = ours.measured.seconds
            print_row(
                shortcut, name, ours.mutants, f"{fast:.1f}", f"{slow:.1f}", f"{1 - fast / slow:.0%}"
            )


if __name__ == "__main__":
    main()
