"""The errand that finds tests: it records the suite's calls, then searches on several cores."""

from __future__ import annotations

import gc
import time
from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial

import pytest

from pytest_reqmut.propose.search.cases import (
    CRASHED,
    TIME_UP,
    Case,
    Findings,
    Recording,
    SearchOrder,
)
from pytest_reqmut.propose.search.child import Child
from pytest_reqmut.propose.search.hooks import Hooks
from pytest_reqmut.propose.search.inputs import Inputs
from pytest_reqmut.propose.search.lab import Lab
from pytest_reqmut.propose.search.programs import Programs
from pytest_reqmut.propose.search.replay import record
from pytest_reqmut.propose.search.search import Search
from pytest_reqmut.propose.search.sites import Site, Sites
from pytest_reqmut.propose.search.slots import Pool

_RECORD_SHARE = 0.15
_REPLAY_SHARE = 0.2
_TARGETS_PER_JOB = 20
_PATIENCE = 10.0


def run(session: pytest.Session, order: SearchOrder) -> list[Findings]:
    programs = Programs(order.project)
    api = programs.read_api()
    gc.freeze()
    seconds = order.deadline - time.time()
    recording = record(session, order.tests, programs, api, seconds * _RECORD_SHARE)

    spaces = {programs.path_of(module.__file__ or "") or "": vars(module) for module in api.modules}
    sites = Sites(order.project.sources, programs.first_lines, spaces).group(order.targets)
    for site in sites:
        site.does_io = not site.scope.isdisjoint(recording.io_lines)
    hooks = Hooks(session.config.hook, api)
    with Lab(programs, api, hooks, order.variants) as lab:
        seeds = list(_replay(recording, lab, sites, time.time() + seconds * _REPLAY_SHARE))
    inputs = Inputs(Pool(api, recording.scripts), seeds, programs.first_line)

    findings = []
    shares = _shares(sites, max(1, min(order.jobs, len(order.targets) // _TARGETS_PER_JOB)))
    with ExitStack() as stack:
        starts = (partial(Search, order, share, lab, inputs, hooks) for share in shares)
        searchers = [stack.enter_context(Child(start)) for start in starts]
        for searcher in searchers:
            searcher.send("findings")
        for searcher, share in zip(searchers, shares, strict=True):
            found = searcher.receive(max(order.deadline - time.time(), 0) + _PATIENCE)
            why = TIME_UP if time.time() > order.deadline else CRASHED
            left = {target.mutant.id: why for site in share for target in site.targets}
            findings.append(found or Findings([], left))
    return findings


def _replay(recording: Recording, lab: Lab, sites: list[Site], until: float) -> Iterator[Case]:
    for found in lab.explore(recording.scripts, until):
        if isinstance(found, Case):
            yield found
        else:
            for site in sites:
                site.note(found)


def _shares(sites: list[Site], count: int) -> list[list[Site]]:
    """Neighbours stay together, since one test often kills several of them."""
    shares: list[list[Site]] = [[] for _ in range(count)]
    chosen: dict[object, list[Site]] = {}
    for site in sites:
        area = site.targets[0].mutant.path, site.targets[0].mutant.line // 8
        if area not in chosen:
            chosen[area] = min(shares, key=len)
        chosen[area].append(site)
    return [share for share in shares if share]
