"""The material of the two tasks that come before any verdict: `spec` and `owners`."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

from pytest_reqmut.core.files import project_files
from pytest_reqmut.core.model import Requirement
from pytest_reqmut.own.draft import Proposal, proposals
from pytest_reqmut.own.mapfile import read_map
from pytest_reqmut.propose.accept.spec import taggable
from pytest_reqmut.propose.accept.workspace import Workspace
from pytest_reqmut.propose.answers import MAX_REQUIREMENTS
from pytest_reqmut.propose.material import BUDGET, Material
from pytest_reqmut.report.text import clip, first_of

_DOCUMENT = re.compile(r"(readme[^/]*|docs?/.*\.(md|rst))", re.IGNORECASE)
_MOST_TESTS = 60
_MOST_NAMES = 200


def spec_task(space: Workspace, material: Material) -> dict[str, Any]:
    result = space.result
    functions = taggable([t for t in result.tests if result.stand_ins or t.id in result.untagged])
    shown = []
    for name, test in list(functions.items())[:_MOST_TESTS]:
        if material.size < BUDGET // 2:
            material.add(test.path, test.end_line)
            shown.append(name)
    docs, room = {}, BUDGET // 2
    for path in sorted(filter(_DOCUMENT.fullmatch, project_files(space.root)), key=_depth):
        if room > 0 and not (space.root / path).is_symlink():
            docs[path] = clip((space.root / path).read_text("utf-8-sig", "replace"), room)
            room -= len(docs[path])
    known = [] if result.stand_ins else result.requirements
    return {
        "requirements": [{"id": each.id, "text": each.text} for each in known],
        "untagged_tests": shown,
        "untagged_tests_not_shown": len(functions) - len(shown),
        "docs": docs,
    }


def _depth(path: str) -> int:
    return path.count("/")


def owners_task(
    space: Workspace, material: Material, named: Sequence[Requirement]
) -> dict[str, Any]:
    """The code without a declared owner that is likeliest to serve the requirements."""
    texts = {each.id: each.text for each in space.result.requirements}
    open_code = proposals(space.result)
    weight: Counter[str] = Counter()
    for proposal in open_code:
        for name in _guesses(proposal)[:1]:
            weight[name] += proposal.mutants
    waiting = sorted(texts, key=lambda name: -weight[name]) if open_code else []
    chosen = [each.id for each in named] or waiting[:MAX_REQUIREMENTS]

    def rank(proposal: Proposal) -> int:
        return next((n for n, name in enumerate(_guesses(proposal)) if name in chosen), len(texts))

    shown: list[Proposal] = []
    rest = []
    for proposal in sorted(open_code, key=rank):
        if material.size + 100 * len(shown) < BUDGET * 2 // 3:
            material.add_alone(proposal.address.path, proposal.line)
            shown.append(proposal)
        else:
            rest.append(str(proposal.address))
    shown.sort(key=lambda proposal: (proposal.address.path, proposal.line))
    others, room = {}, BUDGET // 3
    rivals = Counter(name for proposal in shown for name in _guesses(proposal))
    for name in sorted(texts, key=lambda name: -rivals[name]):
        if name not in chosen and (rivals[name] or room > 0):
            others[name] = clip(texts[name], 400)
            room -= len(others[name])
    paths = material.excerpts()
    entries = [e for e in read_map(space.root).entries if not e.draft and e.address.path in paths]
    return {
        "requirements": [{"id": name, "text": texts[name]} for name in chosen],
        "other_requirements": {name: others[name] for name in texts if name in others},
        "candidates": [{"code": str(p.address), "shortlist": _guesses(p)} for p in shown],
        "other_code": first_of(rest, _MOST_NAMES),
        "declared": {str(entry.address): entry.requirements for entry in entries},
    }


def _guesses(proposal: Proposal) -> list[str]:
    return list(dict.fromkeys((*proposal.requirements, *proposal.shortlist)))
