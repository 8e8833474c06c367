"""Replays a project's last commits through --reqmut-no-worse-than, each against its parent.

    python tests/benchmarks/history.py REPOSITORY [--commits 20] [-- PYTEST ARGUMENTS]

The project's test dependencies must be installed, and its tests must import its code from the
clone, as with `-o pythonpath=src`. Before a commit that edits Python files, its parent gets a whole
run, which fills the cache as a job on the main branch would. Whether a finding is a false alarm is
for the reader to judge.
"""

import argparse
import json
import resource
import shutil
import statistics
import subprocess
import sys
from pathlib import Path

from measure import PYTEST, BenchmarkError, measure, print_row, work_folder


def git(folder, *args):
    return subprocess.check_output(["git", *args], cwd=folder, text=True).strip()


def cpu_seconds():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def timed(command, folder):
    """The run, and the CPU time of every process that was waited for."""
    before = cpu_seconds()
    return measure(command, folder), cpu_seconds() - before


def replay(clone, commit, args, jobs):
    """Print one commit's row and findings; return the gate's wall and CPU time over plain's."""
    report = clone.parent / "report.json"
    reqmut = [*PYTEST, *args, "--reqmut", f"--reqmut-jobs={jobs}"]
    edits_code = git(clone, "diff", "--name-only", f"{commit}^", commit, "--", "*.py")
    if edits_code or not (clone / ".pytest_cache").exists():
        git(clone, "checkout", "-qf", f"{commit}^")
        measure(reqmut, clone)
    git(clone, "checkout", "-qf", commit)
    plain, plain_cpu = timed([*PYTEST, *args], clone)
    report.unlink(missing_ok=True)
    ours = "--reqmut-no-worse-than=HEAD^", f"--reqmut-report=json:{report}"
    gate, cpu = timed([*reqmut, *ours], clone)
    if not report.exists():
        gate.fail(f"the gate gave no report on {commit}")
    result = json.loads(report.read_bytes())
    outcome = "tests fail" if plain.status else "fails" if gate.status else "passes"
    seconds = (f"{each:.1f}" for each in (plain.seconds, gate.seconds, plain_cpu, cpu))
    print_row(commit, outcome, len(result["mutants"]), *seconds)
    print(f"    {git(clone, 'log', '-1', '--format=%s')}")
    for change in (result["comparison"] or {}).get("changes", ()):
        print(f"    {change['effect']}: {change['text']} ({change['path']}:{change['line']})")
    (clone.parent / f"{commit}.txt").write_text(gate.output, "utf-8")
    return gate.seconds / plain.seconds, cpu / plain_cpu


def main(argv):
    end = argv.index("--") if "--" in argv else len(argv)
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("repository", type=Path, help="a git repository, which is only read")
    parser.add_argument("--commits", type=int, default=20)
    parser.add_argument("--jobs", type=int, default=2)
    parser.add_argument("--add", type=Path, help="a folder of files that a build would generate")
    parser.add_argument("--keep", type=Path, help="a folder for the clone and each run's output")
    options = parser.parse_args(argv[:end])
    with work_folder(options.keep) as folder:
        clone = folder / "clone"
        git(folder, "clone", "-q", options.repository.resolve(), clone)
        if options.add:
            shutil.copytree(options.add, clone, dirs_exist_ok=True)
        newest = git(clone, "log", "--first-parent", "--format=%h", f"-{options.commits}").split()
        print_row("commit", "gate", "mutants", "plain s", "gate s", "plain CPU", "gate CPU")
        ratios = [replay(clone, commit, argv[end + 1 :], options.jobs) for commit in newest[::-1]]
    wall, cpu = map(statistics.median, zip(*ratios, strict=True))
    print(f"median time beside plain pytest's: {wall:.1f}x on the clock, {cpu:.1f}x in CPU time")


if __name__ == "__main__":
    try:
        main(sys.argv[1:])
    except BenchmarkError as error:
        sys.exit(str(error))
