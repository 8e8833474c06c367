"""Replays a checkout's real bug fixes through `reqmut check`, each against its parent.

    python tests/benchmarks/fixes.py REPOSITORY [--fixes 5] [-- PYTEST ARGUMENTS]

A fix is one of the latest commits that says so in its message, changes both code and tests, and
whose tests pass on it and fail on its parent's code. Each is timed with plain pytest, with a cold
check, and with a check after a further edit. Then it is checked with its own tests withheld.

The project's test dependencies must be installed, and its tests must import its code from the
clone, as with `-o pythonpath=src`. Mutants really run, so cut the network off. Whether a finding
is worth a test is for the reader to judge; `--keep` keeps each check's output.
"""

import argparse
import ast
import ctypes
import json
import os
import re
import resource
import shutil
import statistics
import subprocess
import sys
import sysconfig
import time
from contextlib import suppress
from pathlib import Path

from measure import PYTEST, print_row, work_folder

FIX = re.compile(r"\b(fix(es|ed)?|bug)\b", re.IGNORECASE)
TEST = re.compile(r"(^|/)(tests?/|test_|conftest)")
MOST_LINES = 60
"""A commit that changes more lines of code is more than a fix."""
HANGS = 60
"""A suite that takes more seconds is taken to hang."""
PR_SET_CHILD_SUBREAPER = 36
REQMUT = str(Path(sysconfig.get_path("scripts"), "reqmut"))


def git(folder, *args):
    return subprocess.check_output(["git", *args], cwd=folder, text=True, errors="replace").strip()


def clocks():
    """Give the wall clock, and the CPU time of all processes that were started, once they end."""
    wall = time.perf_counter()
    with suppress(ChildProcessError):
        while True:
            os.wait()
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return wall, usage.ru_utime + usage.ru_stime


def timed(command, folder):
    before = clocks()
    run = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    run.wall, run.cpu = (now - then for now, then in zip(clocks(), before, strict=True))
    return run


def status_of_tests(clone, args):
    """Give pytest's exit status. Tests that hang, as before the fix of a loop, have failed."""
    command = [*PYTEST, "-x", *args]
    try:
        return subprocess.run(command, cwd=clone, capture_output=True, timeout=HANGS).returncode
    except subprocess.TimeoutExpired:
        return 1


def check_out(clone, commit, from_parent=()):
    """Check out a commit with no cache, and with these files as its parent has them."""
    git(clone, "checkout", "-qf", commit)
    shutil.rmtree(clone / ".pytest_cache", ignore_errors=True)
    in_parent = git(clone, "ls-tree", "-r", "--name-only", "HEAD^").splitlines()
    for path in from_parent:
        if path in in_parent:
            git(clone, "checkout", "-q", "HEAD^", "--", path)
        else:
            git(clone, "rm", "-q", "--", path)


def find_fixes(clone, start, args):
    """Yield each fix with its files of code and of tests, newest first."""
    for line in git(clone, "log", "--no-merges", "--format=%h %s", start).splitlines():
        commit, _, subject = line.partition(" ")
        if not FIX.search(subject):
            continue
        stat = git(clone, "show", "--numstat", "--no-renames", "--format=", commit)
        rows = [row.split("\t") for row in stat.splitlines()]
        tests = [path for *_, path in rows if TEST.search(path)]
        code = {p: int(a) + int(b) for a, b, p in rows if p.endswith(".py") and p not in tests}
        if not (tests and 0 < sum(code.values()) <= MOST_LINES):
            continue
        check_out(clone, commit, code)
        if status_of_tests(clone, args) != 1:
            continue
        check_out(clone, commit)
        if status_of_tests(clone, args) == 0:
            yield commit, subject, list(code), tests


def edit_further(clone, code):
    """Put a `pass` into the first function that the fix changed, or else at the end of its file."""
    for path in code:
        hunks = re.findall(r"(?m)^@@ \S+ \+(\d+)", git(clone, "diff", "-U0", "HEAD^", "--", path))
        lines = (clone / path).read_text("utf-8").splitlines(keepends=True)
        for node in ast.walk(ast.parse("".join(lines))):
            is_function = isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)
            if is_function and any(node.lineno <= int(n) <= node.end_lineno for n in hunks):
                lines.insert(node.end_lineno, " " * node.body[0].col_offset + "pass\n")
                (clone / path).write_text("".join(lines), "utf-8")
                return
    with (clone / code[0]).open("a") as file:
        file.write("\n\ndef further():\n    pass\n")


def check(clone, args, options, name):
    report = clone.parent / f"{name}.json"
    report.unlink(missing_ok=True)
    ours = f"--reqmut-jobs={options.jobs}", f"--reqmut-report=json:{report}"
    run = timed(
        [REQMUT, "check", "HEAD^", f"--timeout={options.timeout}", "--", *args, *ours], clone
    )
    report.with_suffix(".txt").write_text(run.stdout, "utf-8")
    run.verdict = run.stdout.partition(":")[0]
    run.report = json.loads(report.read_bytes()) if report.exists() else {}
    return run


def failing_places(report):
    """Give the functions, or the files, in which a report's gate fails on a mutant."""
    worse = (c for c in report["comparison"]["changes"] if c["effect"] == "worse")
    ids = {id for change in worse for id in change["mutants"]}
    return {(m["path"], m["function"]) for m in report["mutants"] if m["id"] in ids}


def missed_places(clone, args, options, ours):
    """Say where another installation's gate fails and ours does not, and how far it came."""
    report = clone.parent / "wider.json"
    report.unlink(missing_ok=True)
    gate = "--reqmut", "--reqmut-no-worse-than=HEAD^", f"--reqmut-report=json:{report}"
    limits = f"--reqmut-jobs={options.jobs}", f"--reqmut-budget={options.timeout}"
    timed([options.wider, "-m", "pytest", *gate, *limits, *args], clone)
    wider = json.loads(report.read_bytes())
    places = sorted(failing_places(wider) - failing_places(ours))
    return f"{places}, after {len(wider['mutants'])} mutants, with {wider['pending']} not run"


def replay(clone, fix, args, options):
    commit, subject, code, tests = fix
    plain = timed([*PYTEST, *args], clone)
    cold = check(clone, args, options, commit)
    edit_further(clone, code)
    warm = check(clone, args, options, f"{commit}-edited")
    check_out(clone, commit, tests)
    withheld = check(clone, args, options, f"{commit}-withheld")
    times = (f"{run.cpu:.1f}/{run.wall:.1f}" for run in (plain, cold, warm))
    print_row(commit, *times, len(cold.report.get("mutants", ())), cold.verdict, withheld.verdict)
    print(f"    {subject}")
    if options.wider and cold.report:
        check_out(clone, commit)
        missed = missed_places(clone, args, options, cold.report)
        print(f"    only the wider gate fails on: {missed}")
    sys.stdout.flush()
    return plain, cold, warm, withheld


def summarise(rows):
    for clock in ("cpu", "wall"):
        for name, column, times, more in (("cold", 1, 5, 5), ("after an edit", 2, 3, 3)):
            pairs = [(getattr(row[0], clock), getattr(row[column], clock)) for row in rows]
            ratios = [ours / plain for plain, ours in pairs]
            share = statistics.median(ours / (times * plain + more) for plain, ours in pairs)
            print(
                f"{clock}, {name}: median {statistics.median(ratios):.1f}x, most {max(ratios):.1f}x"
                f"; the median is {share:.0%} of {times}x + {more} s"
            )
    for name, column in (("whole commits", 1), ("with tests withheld", 3)):
        print(f"{name}: {', '.join(sorted(row[column].verdict for row in rows))}")


def main(argv):
    end = argv.index("--") if "--" in argv else len(argv)
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("repository", type=Path, help="a git repository, which is only read")
    parser.add_argument("--start", default="HEAD", help="the latest commit to consider")
    parser.add_argument("--fixes", type=int, default=5)
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument("--timeout", type=int, default=300, help="seconds for each check")
    parser.add_argument("--wider", help="the Python of another installation, to compare findings")
    parser.add_argument("--keep", type=Path, help="a folder for the clone and each run's output")
    options = parser.parse_args(argv[:end])
    args = argv[end + 1 :]
    if sys.platform == "linux":  # so that processes which outlive pytest are counted too
        ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    with work_folder(options.keep) as folder:
        clone = folder / "clone"
        if not clone.exists():
            git(folder, "clone", "-q", options.repository.resolve(), clone)
        start = git(options.repository, "rev-parse", options.start)
        print_row("fix", "plain CPU/wall", "cold", "after an edit", "mutants", "whole", "withheld")
        fixes = zip(range(options.fixes), find_fixes(clone, start, args), strict=False)
        summarise([replay(clone, fix, args, options) for _, fix in fixes])


if __name__ == "__main__":
    main(sys.argv[1:])
