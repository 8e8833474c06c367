"""Time pytest-reqmut, mutmut and moonbuggy on four real projects: cold, whole process, 2 workers.

Needs mutmut 3.10.0, moonbuggy 0.2.0, psutil and pip beside pytest-reqmut, and a POSIX system.
"""

import argparse
import json
import os
import platform
import re
import shutil
import subprocess
import sys
import sysconfig
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from statistics import geometric_mean, median

from measure import (
    WORKERS,
    BenchmarkError,
    Score,
    measure,
    plain_seconds,
    print_row,
    run_reqmut,
    work_folder,
)
from reruns import measure_reruns, print_reruns

SHIPPING = Path(__file__).parents[2] / "docs" / "examples" / "shipping"
SCRIPTS = Path(sysconfig.get_path("scripts"))
FUNCTIONS_ONLY = "reqmut-functions"
# Each suite takes a second or two, and moonbuggy's default would wait 30 s for every endless loop.
MOONBUGGY_TIMEOUT = 5


@dataclass(frozen=True)
class Project:
    name: str
    version: str
    source: str
    function: tuple[str, str]
    test: tuple[str, str]
    also_copy: tuple[str, ...] = ()
    """What the tests need in mutmut's copy of the project."""
    mutmut_skips: tuple[str, ...] = ()
    """Tests that fail on mutmut's rewritten code with no mutant on, which would stop it."""
    import_path: str = "."

    @property
    def env(self):
        return {"PYTHONPATH": self.import_path}

    @property
    def args(self):
        return "--reqmut-operators=mutmut", f"--reqmut-source={self.source}"


PROJECTS = (
    Project(
        "inflection",
        "0.5.1",
        "inflection",
        ("inflection/__init__.py", "parameterize"),
        ("test_inflection.py", "test_titleize"),
    ),
    Project(
        "cachetools",
        "5.5.2",
        "src/cachetools",
        ("src/cachetools/__init__.py", "setdefault"),
        ("tests/test_lru.py", "test_lru"),
        import_path="src",
    ),
    Project(
        "parse",
        "1.20.2",
        "parse.py",
        ("parse.py", "findall"),
        ("tests/test_findall.py", "test_findall"),
        also_copy=("README.rst",),
    ),
    Project(
        "toolz",
        "1.0.0",
        "toolz",
        ("toolz/itertoolz.py", "frequencies"),
        ("toolz/tests/test_itertoolz.py", "test_groupby"),
        also_copy=("tlz",),
        mutmut_skips=(
            "toolz/tests/test_curried.py::test_curried_operator",
            "toolz/tests/test_curried.py::test_curried_namespace",
        ),
    ),
)


def fresh_copy(project, tool, work):
    release = f"{project.name}-{project.version}"
    archive = work / "downloads" / f"{release}.tar.gz"
    if not archive.exists():
        pip = [sys.executable, "-m", "pip", "download", "-q", "--no-deps", "-d", archive.parent]
        wanted = ["--no-binary", project.name, f"{project.name}=={project.version}"]
        subprocess.run([*pip, *wanted], check=True)
    shutil.rmtree(work / tool / release, ignore_errors=True)
    shutil.unpack_archive(archive, work / tool, filter="data")
    return work / tool / release


def reqmut(project, folder, cap):
    """Never capped: its quickest mutants come first, and would flatter it."""
    return run_reqmut(folder, project.args, project.env)


def reqmut_in_functions(project, folder, cap):
    env = {**project.env, "REQMUT_BENCH_FUNCTIONS_ONLY": "1"}
    return run_reqmut(folder, project.args, env)


def mutmut(project, folder, cap):
    """It puts its own copy of the code on the path, so it does without the project's `env`."""
    settings = {
        "source_paths": [project.source],
        "do_not_mutate": ["*/tests/*"],
        "also_copy": project.also_copy,
        "pytest_add_cli_args": [f"--deselect={test}" for test in project.mutmut_skips],
    }
    with (folder / "pyproject.toml").open("a") as file:
        print("\n[tool.mutmut]", file=file)
        for key, value in settings.items():
            print(key, "=", json.dumps(value), file=file)
    measured = measure([SCRIPTS / "mutmut", "run", f"--max-children={WORKERS}"], folder, cap=cap)
    if measured.status and not measured.capped:
        measured.fail("mutmut failed")
    # Its progress line outlasts an interrupt: killed, timed out, suspicious and survived.
    counts = [re.findall(rf"{sign} (\d+)", measured.output) for sign in "🎉⏰🤔🙁"]
    return Score(measured, sum(int(found[-1]) for found in counts if found))


def moonbuggy(project, folder, cap):
    """With all its operators, so that start-up is spread over as many mutants as it can make."""
    one_file = project.source.endswith(".py")
    source = (
        ["--source=.", "--include", project.source] if one_file else ["--source", project.source]
    )
    options = [f"--jobs={WORKERS}", "--operators=all", f"--timeout={MOONBUGGY_TIMEOUT}", "--quiet"]
    measured = measure([SCRIPTS / "moonbuggy", *source, *options], folder, project.env, cap)
    if measured.status not in (0, 1) and not measured.capped:
        measured.fail("moonbuggy failed")
    results = folder / ".moonbuggy" / "results.jsonl"
    lines = results.read_text("utf-8").splitlines() if results.exists() else []
    statuses = [json.loads(line)["status"] for line in lines]
    return Score(measured, sum(status not in ("NO_COVERAGE", "SKIPPED") for status in statuses))


TOOLS = {
    "reqmut": reqmut,
    FUNCTIONS_ONLY: reqmut_in_functions,
    "mutmut": mutmut,
    "moonbuggy": moonbuggy,
}


def race(projects, tools, cap, work):
    """Scores by tool and project. A tool that fails is named, and the others go on."""
    print_row(
        "project", "tool", "mutants", "seconds", "a second", "floor s", "steady MB", "peak MB"
    )
    scores = {tool: {} for tool in tools}
    for project in projects:
        for tool in tools:
            try:
                score = TOOLS[tool](project, fresh_copy(project, tool, work), cap)
            except BenchmarkError as error:
                print(f"{project.name}: {error}", flush=True)
                continue
            scores[tool][project.name] = score
            measured = score.measured
            print_row(
                project.name,
                tool,
                score.mutants,
                f"{'>' if measured.capped else ''}{measured.seconds:.1f}",
                f"{score.rate:.1f}",
                "-" if score.floor is None else f"{score.floor:.1f}",
                f"{measured.steady_mb:.0f}",
                f"{measured.peak_mb:.0f}",
            )
    print("> was stopped at the cap, and is rated on what it finished.")
    print(f"The floor is summed over {WORKERS} workers. Steady memory leaves out brief processes.")
    return scores


def print_ratios(scores, names):
    pairs = [
        (ours, peer)
        for ours in ("reqmut", FUNCTIONS_ONLY)
        for peer in ("mutmut", "moonbuggy")
        if ours in scores and peer in scores
    ]
    if pairs:
        print()
        print_row("mutants a second", "against", *(name[:9] for name in names), "geo. mean")
    for ours, peer in pairs:
        ratios = {
            name: scores[ours][name].rate / score.rate
            for name, score in scores[peer].items()
            if score.mutants and name in scores[ours] and scores[ours][name].mutants
        }
        cells = [f"{ratios[name]:.1f}x" if name in ratios else "-" for name in names]
        mean = f"{geometric_mean(ratios.values()):.1f}x" if ratios else "-"
        print_row(ours, peer, *cells, mean)


def rerun(projects, cold_scores, work):
    by_project = {}
    for project in projects:
        cold = cold_scores.get(project.name)
        if cold:
            folder = work / "reqmut" / f"{project.name}-{project.version}"
            edits = project.function, project.test
            by_project[project.name] = measure_reruns(
                folder, cold, *edits, project.args, project.env
            )
    print_reruns(by_project)


def small_runs(work, times):
    """--reqmut-limit=1 against plain pytest, and the cost of the plugin when it is off."""
    folder = shutil.copytree(SHIPPING, work / "shipping", dirs_exist_ok=True)
    # A machine's speed drifts, so each run is compared with the one next to it.
    args = "--reqmut-limit=1", "--cache-clear"
    limited = [
        (run_reqmut(folder, args).measured.seconds, plain_seconds(folder, times=1))
        for _ in range(times)
    ]
    off = [
        (plain_seconds(folder, times=1), plain_seconds(folder, ["-pno:reqmut"], times=1))
        for _ in range(5 * times)
    ]
    ratio = f"{median(ours / plain for ours, plain in limited):.1f}x"
    cost = f"{1000 * median(installed - blocked for installed, blocked in off):+.1f} ms"
    seconds = [f"{median(first for first, _ in pairs):.2f}" for pairs in (limited, off)]
    print()
    print_row("project", "run", "seconds", "against", "", "target")
    print_row("shipping", "limit=1, cold", seconds[0], "plain", ratio, "3x")
    print_row("shipping", "installed, off", seconds[1], "blocked", cost, "10 ms")


def main():
    names = [project.name for project in PROJECTS]
    parts = ["race", "reruns", "small"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--projects", nargs="+", choices=names, default=names)
    parser.add_argument("--tools", nargs="+", choices=TOOLS, default=list(TOOLS))
    parser.add_argument("--skip", nargs="+", choices=parts, default=[], help="reruns needs race")
    parser.add_argument("--cap", type=float, default=75, help="seconds for one peer's run")
    parser.add_argument("--times", type=int, default=15, help="repeats of the small runs")
    parser.add_argument("--work", type=Path, help="keep downloads and copies here, and reuse them")
    options = parser.parse_args()
    projects = [project for project in PROJECTS if project.name in options.projects]

    packages = ["pytest", *(tool for tool in options.tools if not tool.startswith("reqmut"))]
    versions = ", ".join(f"{name} {version(name)}" for name in packages)
    print(f"Python {platform.python_version()}, {versions}; {os.cpu_count()} cores\n")
    complete = True
    with work_folder(options.work) as work:
        if "race" not in options.skip:
            scores = race(projects, options.tools, options.cap, work)
            print_ratios(scores, [project.name for project in projects])
            complete = all(len(found) == len(projects) for found in scores.values())
            if "reruns" not in options.skip and "reqmut" in scores:
                rerun(projects, scores["reqmut"], work)
        if "small" not in options.skip:
            small_runs(work, options.times)
    return 0 if complete else 1


if __name__ == "__main__":
    try:
        sys.exit(main())
    except BenchmarkError as error:
        sys.exit(str(error))
