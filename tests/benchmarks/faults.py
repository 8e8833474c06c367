"""Measures how many written faults our survivors point at, with no model.

    python tests/benchmarks/faults.py FOLDER --python PYTHON --import-path src --work DIR

FOLDER holds a checkout in `app/`, pytest's arguments in `pytest_args.json`, and `faults.json`: a
list of {"id", "path", "patch", "witness", "caught_by_suite"}. PYTHON has the application's
dependencies and this plugin. Mutants really run, so start this in an empty network namespace.

A survivor points at a fault that the suite misses if it lies in a hunk of the fault's patch, and
the fault's witness kills it. Only mutants in those hunks are run, and with `--sample` a random few
of the `unvaried` operators' mutants from the same files, whose survivors are written out to label.
"""

import argparse
import json
import os
import random
import re
import shutil
import subprocess
from collections import Counter
from pathlib import Path

from pytest_reqmut.mutate.catalog import UNVARIED

MISSED = ("survived", "uncovered")


class Application:
    """A copy of the checkout, in which pytest runs."""

    def __init__(self, options):
        self.folder, self.python = options.folder.resolve(), options.python
        self.root, home = options.work.resolve() / "app", options.work.resolve() / "home"
        shutil.copytree(self.folder / "app", self.root, dirs_exist_ok=True, ignore=in_git_folder)
        home.mkdir(exist_ok=True)
        subprocess.run(["git", "init", "-q"], cwd=self.root, check=True)
        subprocess.run(["git", "add", "-A"], cwd=self.root, check=True)
        self.args = json.loads((self.folder / "pytest_args.json").read_text())
        self.env = {
            "PATH": os.environ["PATH"],
            "HOME": str(home),
            "LANG": "C.UTF-8",
            "PYTHONHASHSEED": "0",
            "PYTHONPATH": str(self.root / options.import_path),
        }

    def pytest(self, *args, timeout=None):
        command = [self.python, "-m", "pytest", "-q", *args]
        return subprocess.run(
            command, cwd=self.root, env=self.env, capture_output=True, text=True, timeout=timeout
        )

    def mutants(self, *args):
        report = self.root.parent / "report.json"
        report.unlink(missing_ok=True)
        ours = "--reqmut", "--reqmut-jobs=1", f"--reqmut-report=json:{report}"
        run = self.pytest(*self.args, *ours, *args)
        if not report.exists():
            raise SystemExit(run.stdout[-3000:] + run.stderr[-3000:])
        return json.loads(report.read_text())["mutants"]

    def witness_fails(self, fault, mutant=None):
        """Run a fault's witness with plain pytest, with the mutant applied on disk."""
        source, witness = self.root / fault["path"], self.root / "tests" / "test_witness.py"
        original = source.read_bytes()
        shutil.copy(self.folder / fault["witness"], witness)
        try:
            if mutant:
                diff = mutant["diff"].encode()
                subprocess.run(["git", "apply"], input=diff, cwd=self.root, check=True)
            return self.pytest("-x", str(witness), timeout=120).returncode != 0
        except subprocess.TimeoutExpired:
            return True
        finally:
            source.write_bytes(original)
            witness.unlink()
            # Two versions of a file can have one size and time, and so share stale bytecode.
            for folder in (source.parent, witness.parent):
                for name in (source.stem, witness.stem):
                    for cached in folder.glob(f"__pycache__/{name}.*"):
                        cached.unlink()

    def in_hunks(self, fault, mutants):
        patch = (self.folder / fault["patch"]).read_text()
        hunks = re.findall(r"(?m)^@@ -(\d+),(\d+)", patch)
        lines = {int(start) + step for start, count in hunks for step in range(int(count))}
        return [m for m in mutants if m["path"] == fault["path"] and m["line"] in lines]


def in_git_folder(folder, names):
    return [name for name in names if name in (".git", "__pycache__")]


def pointing_operators(app, fault, mutants):
    """Name the operators of the survivors that point at a fault. Of the older ones, one will do."""
    found = set()
    for mutant in app.in_hunks(fault, mutants):
        name = mutant["operator"] if mutant["operator"] in UNVARIED else "older"
        if mutant["status"] in MISSED and name not in found and app.witness_fails(fault, mutant):
            found.add(name)
    return found


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--python", required=True)
    parser.add_argument("--import-path", default=".")
    parser.add_argument("--work", type=Path, required=True)
    parser.add_argument("--sample", type=int, default=0)
    options = parser.parse_args()
    app = Application(options)
    faults = json.loads((app.folder / "faults.json").read_text())
    missed = [fault for fault in faults if not fault["caught_by_suite"]]
    if app.witness_fails(missed[0]):
        raise SystemExit("A witness fails on the unchanged code.")

    planned = app.mutants("--reqmut-plan")
    new = [mutant for mutant in planned if mutant["operator"] in UNVARIED]
    print(f"{len(planned)} mutants, of which new: {dict(Counter(m['operator'] for m in new))}")
    nearby = sorted(m["id"] for m in new if m["path"] in {fault["path"] for fault in faults})
    sample = random.Random(0).sample(nearby, min(options.sample, len(nearby)))
    chosen = {m["id"] for fault in missed for m in app.in_hunks(fault, planned)} | set(sample)
    judged = {m["id"]: m for m in app.mutants(f"--reqmut-only={','.join(sorted(chosen))}")}
    print(f"{len(judged)} run: {dict(Counter(m['status'] for m in judged.values()))}")
    print(f"the sample: {dict(Counter(judged[id]['status'] for id in sample))}")
    survivors = [judged[id] for id in sample if judged[id]["status"] == "survived"]
    (options.work / "to-label.json").write_text(json.dumps(survivors, indent=1))

    pointed = {f["id"]: pointing_operators(app, f, judged.values()) for f in missed}
    for id, operators in pointed.items():
        print(id, ", ".join(sorted(operators)) or "-")
    older = sum("older" in operators for operators in pointed.values())
    total = sum(map(bool, pointed.values()))
    print(
        f"Of {len(missed)} missed faults, survivors point at {total}; older operators at {older}."
    )


if __name__ == "__main__":
    main()
