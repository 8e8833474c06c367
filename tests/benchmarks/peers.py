"""Time pytest-reqmut, mutmut and moonbuggy on six real projects: cold, whole process, 2 workers.

Needs mutmut 3.10.0, moonbuggy 0.2.0, psutil and pip beside pytest-reqmut, and a POSIX system.
"""

import argparse
import json
import os
import platform
import re
import shutil
import sys
import sysconfig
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
from projects import PROJECTS
from reruns import measure_reruns, print_reruns
from time_spent import print_time_spent

SHIPPING = Path(__file__).parents[2] / "docs" / "examples" / "shipping"
SCRIPTS = Path(sysconfig.get_path("scripts"))
# Each suite takes a second or two, and moonbuggy's default would wait 30 s for every endless loop.
MOONBUGGY_TIMEOUT = 5


def reqmut(project, folder, work, cap):
    return run_reqmut(
        folder, [*project.args, f"--reqmut-log={work / project.name}.log"], project.env(work)
    )


def mutmut(project, folder, work, cap):
    """It puts its own copy of the code on the path, so it gets only the libraries."""
    settings = {
        "source_paths": [project.source],
        "do_not_mutate": ["*/tests/*"],
        **project.mutmut,
    }
    with (folder / "pyproject.toml").open("a") as file:
        print("\n[tool.mutmut]", file=file)
        for key, value in settings.items():
            print(key, "=", json.dumps(value), file=file)
    env = {"PYTHONPATH": project.libraries(work)}
    measured = measure([SCRIPTS / "mutmut", "run", f"--max-children={WORKERS}"], folder, env, cap)
    if measured.status and not measured.capped:
        measured.fail("mutmut failed")
    # Its progress line outlasts an interrupt: killed, timed out, suspicious and survived.
    counts = [re.findall(rf"{sign} (\d+)", measured.output) for sign in "🎉⏰🤔🙁"]
    return Score(measured, sum(int(found[-1]) for found in counts if found))


def moonbuggy(project, folder, work, cap):
    """With all its operators, so that start-up is spread over as many mutants as it can make."""
    one_file = project.source.endswith(".py")
    source = (
        ["--source=.", "--include", project.source] if one_file else ["--source", project.source]
    )
    options = [f"--jobs={WORKERS}", "--operators=all", f"--timeout={MOONBUGGY_TIMEOUT}", "--quiet"]
    measured = measure([SCRIPTS / "moonbuggy", *source, *options], folder, project.env(work), cap)
    if measured.status not in (0, 1) and not measured.capped:
        measured.fail("moonbuggy failed")
    results = folder / ".moonbuggy" / "results.jsonl"
    lines = results.read_text("utf-8").splitlines() if results.exists() else []
    statuses = [json.loads(line)["status"] for line in lines]
    return Score(measured, sum(status not in ("NO_COVERAGE", "SKIPPED") for status in statuses))


TOOLS = {
    "reqmut": reqmut,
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
                score = TOOLS[tool](project, project.fresh_copy(tool, work), work, cap)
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
    pairs = [("reqmut", peer) for peer in scores if peer != "reqmut" and "reqmut" in scores]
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
            folder = next((work / "reqmut" / project.name).iterdir()) / project.folder
            edits = project.function, project.test
            by_project[project.name] = measure_reruns(
                folder, cold, *edits, project.args, project.env(work)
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
    parser.add_argument("--cap", type=float, default=600, help="seconds for one peer's run")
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
            print_time_spent({name: work / f"{name}.log" for name in scores.get("reqmut", ())})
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
