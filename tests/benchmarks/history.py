"""Replays a project's last commits through --reqmut-no-worse-than, each against its parent.

    python tests/benchmarks/history.py REPOSITORY [--commits 20] [-- PYTEST ARGUMENTS]

The project's test dependencies must be installed, and its tests must import its code from the
clone, as with `-o pythonpath=src`. Whether a finding is a false alarm is for the reader to judge.

The timed run starts with the cache that the parent's run left, and with the parent's verdicts. A
job on the main branch would have given those; here a first, untimed run of the gate does.
"""

import argparse
import json
import resource
import shutil
import statistics
import subprocess
import sys
import time
from pathlib import Path

from measure import PYTEST, print_row, work_folder

from pytest_reqmut.cache.verdicts import FILES


def git(folder, *args):
    return subprocess.check_output(["git", *args], cwd=folder, text=True).strip()


def clocks():
    """The wall clock, and the CPU time of every process that was waited for."""
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.perf_counter(), usage.ru_utime + usage.ru_stime


def timed(command, folder):
    before = clocks()
    run = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    run.wall, run.cpu = (now - then for now, then in zip(clocks(), before, strict=True))
    return run


def with_the_parents_verdicts(command, clone):
    """The first run, and one that finds the parent's verdicts but none of this commit's."""
    cache = clone / ".pytest_cache/d/reqmut"
    earlier = {file.name: file.read_bytes() for file in cache.glob("*")}
    first = timed(command, clone)
    base = cache / FILES[1]
    if not base.exists() or base.read_bytes() == earlier.get(base.name):
        return first, first
    for file in set(cache.glob("*")) - {base}:
        file.write_bytes(earlier[file.name]) if file.name in earlier else file.unlink()
    return first, timed(command, clone)


def replay(clone, commit, args, jobs):
    """Print one commit's row and findings; return the gate's wall and CPU time over plain's."""
    report = clone.parent / f"{commit}.json"
    ours = "--reqmut-no-worse-than=HEAD^", f"--reqmut-jobs={jobs}", f"--reqmut-report=json:{report}"
    git(clone, "checkout", "-qf", commit)
    plain = timed([*PYTEST, *args], clone)
    first, gate = with_the_parents_verdicts([*PYTEST, *args, "--reqmut", *ours], clone)
    report.with_suffix(".txt").write_text(gate.stdout, "utf-8")
    if not report.exists() or first.returncode != gate.returncode:
        sys.exit(f"{commit}: no report, or two outcomes:\n{first.stdout}{gate.stdout}{gate.stderr}")
    result = json.loads(report.read_bytes())
    outcome = "tests fail" if plain.returncode else "fails" if gate.returncode else "passes"
    seconds = (f"{s:.1f}" for s in (plain.wall, gate.wall, plain.cpu, gate.cpu, first.cpu))
    print_row(commit, outcome, len(result["mutants"]), *seconds)
    print(f"    {git(clone, 'log', '-1', '--format=%s')}")
    for change in result["comparison"]["changes"]:
        print(f"    {change['effect']}: {change['text']} ({change['path']}:{change['line']})")
    sys.stdout.flush()
    return gate.wall / plain.wall, gate.cpu / plain.cpu


def main(argv):
    end = argv.index("--") if "--" in argv else len(argv)
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("repository", type=Path, help="a git repository, which is only read")
    parser.add_argument("--commits", type=int, default=20)
    parser.add_argument("--jobs", type=int, default=2)
    parser.add_argument("--add", type=Path, help="a folder of files that a build would generate")
    parser.add_argument("--keep", type=Path, help="a folder for the clone and each run's output")
    options = parser.parse_args(argv[:end])
    commits = git(options.repository, "log", "--first-parent", "--format=%h").split()
    with work_folder(options.keep) as folder:
        clone = folder / "clone"
        if not clone.exists():
            git(folder, "clone", "-q", options.repository.resolve(), clone)
        if options.add:
            shutil.copytree(options.add, clone, dirs_exist_ok=True)
        times = "plain s", "gate s", "plain CPU", "gate CPU", "first CPU"
        print_row("commit", "gate", "mutants", *times)
        oldest_first = reversed(commits[: options.commits])
        ratios = [replay(clone, commit, argv[end + 1 :], options.jobs) for commit in oldest_first]
    wall, cpu = map(statistics.median, zip(*ratios, strict=True))
    print(f"median time beside plain pytest's: {wall:.1f}x on the clock, {cpu:.1f}x in CPU time")


if __name__ == "__main__":
    main(sys.argv[1:])
