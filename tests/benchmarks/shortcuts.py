"""What each shortcut saves: a run with it, beside one with a copy of the plugin that lacks it."""

import argparse
import os
import shutil
from pathlib import Path

from measure import print_row, run_reqmut, work_folder
from projects import PROJECTS

import pytest_reqmut

# The project and its limit, then the file and the change that switches the shortcut off.
SHORTCUTS = {
    "swap": ("flask-wtf", 0, "verify/candidates.py", '"swap" if', '"import" if'),
    "libraries": ("flask-wtf", 0, "verify/jobs.py", "suite.libraries if", "() if"),
    "batches": ("flask-wtf", 0, "verify/scheduler.py", "].leaks", "].verdict"),
    "warm": ("django-dirtyfields", 0, "verify/jobs.py", 'return "warm"', "return route"),
    "import": ("inflection", 120, "verify/jobs.py", "if only_there and", "if False and"),
}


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
            (project,) = (project for project in PROJECTS if project.name == name)
            args = [f"--reqmut-source={project.source}", *[f"--reqmut-limit={limit}"] * bool(limit)]
            env = project.env(work)
            if name not in whole:
                whole[name] = run_reqmut(project.fresh_copy("shortcuts", work), args, env)
            ours = whole[name]
            env["PYTHONPATH"] += os.pathsep + without(*change, work)
            slow = run_reqmut(project.fresh_copy("shortcuts", work), args, env).measured.seconds
            fast = ours.measured.seconds
            print_row(
                shortcut, name, ours.mutants, f"{fast:.1f}", f"{slow:.1f}", f"{1 - fast / slow:.0%}"
            )


if __name__ == "__main__":
    main()
