"""The material of the two tasks that come before any verdict: `spec` and `owners`."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from pytest_reqmut.agents.accept.spec import offer, taggable, times_passed_over
from pytest_reqmut.agents.answers import MAX_REQUIREMENTS
from pytest_reqmut.agents.tasks.material import Material
from pytest_reqmut.agents.workspace import TaskWorkspace
from pytest_reqmut.core.request import Request
from pytest_reqmut.own.draft import Proposal, proposals
from pytest_reqmut.own.mapfile import read_map
from pytest_reqmut.report.text import clip, first_of

_DOCUMENT = re.compile(r"(readme[^/]*|docs?/.*\.(md|rst))", re.IGNORECASE)
_MOST_NAMES = 20
_LONGEST_TEXT = 400


def spec_task(space: TaskWorkspace, material: Material, request: Request) -> dict[str, Any]:
    """Make the task that asks for a spec: show the requirements, the docs and untagged tests."""
    result = space.result
    with material.at_most(0.25):
        known = {} if result.stand_ins else {each.id: each.text for each in result.requirements}
        texts = _texts(material, known, list(reversed(known)))  # new IDs follow the last ones
    with material.at_most(0.35):
        docs = _docs(material)
    untagged = set(result.untagged)
    functions = taggable([t for t in result.tests if result.stand_ins or t.id in untagged])
    shown: list[str] = []
    for name in sorted(functions, key=times_passed_over(space.root).__getitem__):
        path, line = functions[name].path, functions[name].end_line
        if not material.add(path, line) and not material.add_alone(path, line) and shown:
            break
        material.take(name)
        shown.append(name)
    offer(space.root, shown)
    return {
        "requirements": [{"id": name, "text": text} for name, text in texts.items()],
        "requirements_not_shown": len(known) - len(texts),
        "untagged_tests": shown,
        "untagged_tests_not_shown": len(functions) - len(shown),
        "docs": docs,
    }


def _docs(material: Material) -> dict[str, list[str]]:
    """The start of the README, and of other pages while there is room."""
    docs: dict[str, list[str]] = {}
    paths = filter(_DOCUMENT.fullmatch, material.files.paths)
    for path in sorted(paths, key=lambda path: path.count("/")):
        for line in material.files[path].lines:
            text = clip(line.rstrip(), 1000)
            if not material.if_it_fits(partial(material.take, text)):
                return docs
            docs.setdefault(path, []).append(text)
    return docs


def _texts(material: Material, texts: Mapping[str, str], wanted: Sequence[str]) -> dict[str, str]:
    """Take as many of the wanted requirements as fit, and give them in the spec's order."""
    taken = {}
    for name in wanted:
        text = clip(texts[name], _LONGEST_TEXT)
        if not material.if_it_fits(partial(material.take, {name: text})):
            break
        taken[name] = text
    return {name: taken[name] for name in texts if name in taken}


def owners_task(space: TaskWorkspace, material: Material, request: Request) -> dict[str, Any]:
    """Make the task that asks for the owners of code that has no declared one.

    It shows the code that is likeliest to serve the requirements named, or else the next files.
    """
    texts = {each.id: each.text for each in space.result.requirements}
    chosen = list(dict.fromkeys(space.requirement(name).id for name in request.ids))

    def rank(proposal: Proposal) -> tuple[int, str, int]:
        places = (n for n, name in enumerate(_guesses(proposal)) if name in chosen)
        return next(places, len(texts)), proposal.address.path, proposal.line

    waiting = sorted(proposals(space.result), key=rank)
    all_texts = sum(min(len(text), _LONGEST_TEXT) + 30 for text in texts.values())
    with material.at_most(max(0.45, 0.9 - all_texts / max(material.left, 1))):
        shown = _show_candidates(material, waiting)
    rest = first_of([str(each.address) for each in waiting[len(shown) :]], _MOST_NAMES)
    shown.sort(key=lambda proposal: (proposal.address.path, proposal.line))
    rivals = Counter(name for proposal in shown for name in _guesses(proposal))
    likeliest = sorted(texts, key=lambda name: -rivals[name]) if shown else []
    chosen = chosen or likeliest[: MAX_REQUIREMENTS // 2]
    paths = material.excerpts()
    entries = [e for e in read_map(space.root).entries if not e.draft and e.address.path in paths]
    body = {
        "requirements": [{"id": name, "text": texts[name]} for name in chosen],
        "candidates": [_candidate(proposal) for proposal in shown],
        "candidates_not_shown": len(waiting) - len(shown),
        "other_code": rest,
        "declared": {str(e.address): ", ".join(e.requirements) for e in entries[-_MOST_NAMES:]},
    }
    material.take([body["requirements"], rest, body["declared"]])
    # An owner that the shortlists miss can be found only among the texts that are shown.
    others = _texts(material, texts, [name for name in likeliest if name not in chosen])
    return {
        **body,
        "other_requirements": others,
        "other_requirements_not_shown": len(texts) - len(chosen) - len(others),
    }


def _show_candidates(material: Material, waiting: Sequence[Proposal]) -> list[Proposal]:
    """Take candidates in order while they fit. The first is taken even if only a part does."""
    shown: list[Proposal] = []
    for proposal in waiting:
        path = proposal.address.path
        if not material.add_alone(path, proposal.line):
            if shown:
                break
            material.add_part(path, proposal.line)
        material.take(_candidate(proposal))
        shown.append(proposal)
    return shown


def _candidate(proposal: Proposal) -> dict[str, Any]:
    return {"code": str(proposal.address), "shortlist": _guesses(proposal)}


def _guesses(proposal: Proposal) -> list[str]:
    return list(dict.fromkeys((*proposal.requirements, *proposal.shortlist)))
