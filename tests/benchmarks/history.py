"""Replays a project's last commits through --reqmut-no-worse-than, each against its parent.

    python tests/benchmarks/history.py REPOSITORY [--commits 20] [-- PYTEST ARGUMENTS]

The project's test dependencies must be installed, and its tests must import its code from the
clone, as with `-o pythonpath=src`. Whether a finding is a false alarm is for the reader to judge.

The timed run starts with the parent's plan and those of its verdicts that the gate asks for, which
an untimed run of the gate finds. A whole run on the main branch would leave these and more.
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


def cache_the_parent(clone, commit, reqmut):
    """Leave nothing in the cache that was learned about the commit itself."""
    cache, kept = clone / ".pytest_cache", clone.parent / "parent-cache"
    git(clone, "checkout", "-qf", f"{commit}^")
    timed([*reqmut, "--reqmut-plan"], clone)
    shutil.copytree(cache, kept)
    git(clone, "checkout", "-qf", commit)
    timed([*reqmut, "--reqmut-no-worse-than=HEAD^"], clone)
    for verdicts in cache.rglob("snapshot-base"):
        shutil.copy(verdicts, kept / verdicts.relative_to(cache))
    shutil.rmtree(cache)
    kept.rename(cache)


def replay(clone, commit, args, options):
    """Print one commit's row and findings; return the gate's wall and CPU time over plain's."""
    report = clone.parent / f"{commit}.json"
    reqmut = [*PYTEST, *args, "--reqmut", f"--reqmut-jobs={options.jobs}"]
    report.unlink(missing_ok=True)
    shutil.rmtree(clone / ".pytest_cache", ignore_errors=True)
    if not options.cold:
        cache_the_parent(clone, commit, reqmut)
    git(clone, "checkout", "-qf", commit)
    timed([*PYTEST, *args], clone)  # so that neither timed run compiles the changed files
    plain = timed([*PYTEST, *args], clone)
    gate = timed([*reqmut, "--reqmut-no-worse-than=HEAD^", f"--reqmut-report=json:{report}"], clone)
    report.with_suffix(".txt").write_text(gate.stdout, "utf-8")
    if not report.exists():
        sys.exit(f"{commit}: no report:\n{gate.stdout}{gate.stderr}")
    result = json.loads(report.read_bytes())
    outcome = "tests fail" if plain.returncode else "fails" if gate.returncode else "passes"
    seconds = (f"{s:.1f}" for s in (plain.wall, gate.wall, plain.cpu, gate.cpu))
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
    parser.add_argument("--cold", action="store_true", help="start each gate with no cache")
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
        times = "plain s", "gate s", "plain CPU", "gate CPU"
        print_row("commit", "gate", "mutants", *times)
        oldest_first = reversed(commits[: options.commits])
        ratios = [replay(clone, commit, argv[end + 1 :], options) for commit in oldest_first]
    wall, cpu = map(statistics.median, zip(*ratios, strict=True))
    print(f"median time beside plain pytest's: {wall:.1f}x on the clock, {cpu:.1f}x in CPU time")


if __name__ == "__main__":
    main(sys.argv[1:])
