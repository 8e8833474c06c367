"""A worker's job: records the tests' calls, varies them, and observes them on the original."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from random import Random

import pytest

from pytest_reqmut.search.api import Api, ProjectFiles
from pytest_reqmut.search.fuzzer import Fuzzer, OutOfTime
from pytest_reqmut.search.hooks import HookFailed, Hooks
from pytest_reqmut.search.module_state import ModuleState
from pytest_reqmut.search.observe import Observation, ScriptObserver
from pytest_reqmut.search.record import record
from pytest_reqmut.search.sites import SearchSite
from pytest_reqmut.search.steps import Script, size
from pytest_reqmut.search.values import STANDARD, Definitions, Writer
from pytest_reqmut.worker.real import real

_MOST_CANDIDATES = 700


@dataclass
class Exploration:
    """What the rounds so far have found."""

    project: ProjectFiles
    tests: Sequence[str]
    answer: str
    rounds: int = 0
    definitions: Definitions = field(default_factory=STANDARD.copy)
    recorded: list[Script] = field(default_factory=list)
    corpus: list[Script] = field(default_factory=list)
    candidates: dict[SearchSite, dict[Script, str]] = field(default_factory=dict)
    """The last round's checked scripts, each with its kind: direct, aimed or regular."""
    refusals: dict[SearchSite, str] = field(default_factory=dict)
    """The commonest reason why scripts were of no use. A site that ran out of time is missing."""
    problem: str = ""
    detail: str = ""
    """What the running code said about the problem. It may hold secrets."""


def run(
    session: pytest.Session, job: tuple[Exploration, Sequence[SearchSite], float]
) -> Exploration:
    found, sites, seconds = job
    started = real.clock()
    api = Api.in_worker(found.project, session.config, found.definitions)
    writer = Writer(api, found.definitions)
    if not found.rounds:
        untouched = ModuleState(api)
        found.recorded = record(session, found.tests, writer, started + seconds * 0.3)
        untouched.restore()
    try:
        observer = ScriptObserver(writer, Hooks(session.config, writer, found.answer))
        _explore(Fuzzer(observer, Random(found.rounds)), found, sites, started + seconds)
    except HookFailed as failure:
        found.problem, found.detail = failure.args[0], "".join(failure.args[1:])
    found.rounds += 1
    return found


def _explore(
    fuzzer: Fuzzer, found: Exploration, sites: Sequence[SearchSite], deadline: float
) -> None:
    fuzzer.until = (real.clock() + deadline) / 2
    with suppress(OutOfTime):
        for script in sorted(found.recorded, key=size):
            fuzzer.replay(script)
        for script in found.corpus:
            fuzzer.observe(script)
    old = len(fuzzer.kinds) if found.rounds else 0
    made: dict[SearchSite, list[Observation]] = {}
    for number, site in enumerate(sites):
        fuzzer.until = real.clock() + (deadline - real.clock()) / max((len(sites) - number) / 2, 1)
        fuzzer.made = made[site] = []
        with suppress(OutOfTime):
            if found.rounds:
                fuzzer.mix(site)
            else:
                fuzzer.aim(site)
            found.refusals[site] = ""
    new = list(fuzzer.kinds)[old:]
    for site, own in made.items():
        own = [seen for seen in own if site.at_import or site.lines & seen.lines]
        others = [seen for seen in new if site.lines & seen.lines]
        near = dict.fromkeys([*others[: _MOST_CANDIDATES // 4], *own, *others])
        usable = [seen for seen in near if not seen.refusal][:_MOST_CANDIDATES]
        found.candidates[site] = {tuple(seen.checked): fuzzer.kinds[seen] for seen in usable}
        if near and not usable:
            found.refusals[site] = Counter(seen.refusal for seen in near).most_common(1)[0][0]
    found.corpus = [seen.script for seen in fuzzer.corpus.values()]
