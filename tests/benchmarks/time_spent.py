"""Where a run's time went, from its --reqmut-log."""

import re
from collections import Counter

from measure import WORKERS, print_row

KINDS = (
    "observing",
    "planning",
    "kills",
    "survivors",
    "at import",
    "trunk",
    "checks",
    "advice",
    "waiting",
)
STAGES = {"watching": "observing", "planning": "planning", "mutants": "mutants"}
STAGE = re.compile(r" *(\d+) ms .*: stage (\w+)")
ESTIMATE = re.compile(r"(\d+) ms .*: progress: mutants (\d+)/(\d+), about (\d+):(\d+)")
JOB = re.compile(r" *\d+ ms  worker.*?: (\w+) in ([\d.]+) s \(.*?\): (.*) on route (\w+)(.*)")


def time_spent(log):
    """Seconds of wall time. A job's are shared among the workers; what is left is waiting."""
    spent, stage, since = Counter(), "observing", None
    for line in log.read_text("utf-8").splitlines():
        if found := STAGE.match(line):
            now = int(found[1]) / 1000
            spent[stage] += now - (since or now)
            stage, since = STAGES.get(found[2], "advice"), now
        elif (found := JOB.match(line)) and stage == "mutants":
            status, seconds, what, route, ways = found.groups()
            kind = "survivors" if status == "passed" else "kills"
            kind = "at import" if route == "import" else kind
            if "no edit" in what or "whole suite" in what or "," in what:
                kind = "checks"
            elif "trunk" in ways:
                kind = "trunk"
            spent[kind] += float(seconds) / WORKERS
            spent["mutants"] -= float(seconds) / WORKERS
    spent["waiting"] = spent.pop("mutants", 0)
    return spent


def estimates(log):
    """Each estimate of the time left, over the true time, once a fifth of the mutants is done."""
    text = log.read_text("utf-8")
    end = int(re.search(r"(\d+) ms .*: stage (measuring|ending)", text)[1])
    return [
        (60 * int(minutes) + int(seconds)) / ((end - int(now)) / 1000)
        for now, done, count, minutes, seconds in ESTIMATE.findall(text)
        if 0.19 < int(done) / int(count) < 0.95
    ]


def print_time_spent(logs):
    print()
    print_row("project", "", *KINDS, "estimates")
    for name, log in logs.items():
        spent = time_spent(log)
        shares, ratios = (f"{spent[kind] / spent.total():.0%}" for kind in KINDS), estimates(log)
        print_row(name, "", *shares, f"{min(ratios):.1f}-{max(ratios):.1f}x" if ratios else "-")
