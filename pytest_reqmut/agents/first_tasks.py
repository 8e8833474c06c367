"""The material of the two tasks that come before any verdict: `spec` and `owners`."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

from pytest_reqmut.agents.accept.spec import offer, taggable, times_passed_over
from pytest_reqmut.agents.accept.workspace import Workspace
from pytest_reqmut.agents.answers import MAX_REQUIREMENTS
from pytest_reqmut.agents.material import BUDGET, Material
from pytest_reqmut.core.files import project_files
from pytest_reqmut.core.model import Requirement
from pytest_reqmut.own.draft import Proposal, proposals
from pytest_reqmut.own.mapfile import read_map
from pytest_reqmut.report.text import clip, first_of

_DOCUMENT = re.compile(r"(readme[^/]*|docs?/.*\.(md|rst))", re.IGNORECASE)
_MOST_NAMES = 50


def spec_task(space: Workspace, material: Material) -> dict[str, Any]:
    result = space.result
    functions = taggable([t for t in result.tests if result.stand_ins or t.id in result.untagged])
    shown: list[str] = []
    for name in sorted(functions, key=times_passed_over(space.root).__getitem__):
        if material.size + 80 * len(shown) > BUDGET:
            break
        material.add(functions[name].path, functions[name].end_line)
        shown.append(name)
    offer(space.root, shown)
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
    """Code without a declared owner: the likeliest to serve `named`, or else the next files."""
    texts = {each.id: each.text for each in space.result.requirements}
    chosen = [each.id for each in named]

    def rank(proposal: Proposal) -> tuple[int, str, int]:
        place = next((n for n, name in enumerate(_guesses(proposal)) if name in chosen), len(texts))
        return place, proposal.address.path, proposal.line

    shown: list[Proposal] = []
    rest: list[str] = []
    for proposal in sorted(proposals(space.result), key=rank):
        if not rest and material.size + 100 * len(shown) < BUDGET * (2 if named else 4) // 3:
            material.add_alone(proposal.address.path, proposal.line)
            shown.append(proposal)
        else:
            rest.append(str(proposal.address))
    shown.sort(key=lambda proposal: (proposal.address.path, proposal.line))
    rivals = Counter(name for proposal in shown for name in _guesses(proposal))
    likeliest = sorted(texts, key=lambda name: -rivals[name]) if shown else []
    chosen = chosen or likeliest[:MAX_REQUIREMENTS]
    # An owner that the shortlists miss can be found only among the texts that are shown.
    others, room = {}, BUDGET // 3 if named else BUDGET * 2
    for name in likeliest:
        if name not in chosen and (rivals[name] or room > 0):
            others[name] = clip(texts[name], 400 if named else 2000)
            room -= len(others[name])
    paths = material.excerpts()
    entries = [e for e in read_map(space.root).entries if not e.draft and e.address.path in paths]
    return {
        "requirements": [{"id": name, "text": texts[name]} for name in chosen],
        "other_requirements": {name: others[name] for name in texts if name in others},
        "other_requirements_not_shown": len(texts) - len(chosen) - len(others),
        "candidates": [{"code": str(p.address), "shortlist": _guesses(p)} for p in shown],
        "candidates_not_shown": len(rest),
        "other_code": first_of(rest, _MOST_NAMES),
        "declared": {str(entry.address): entry.requirements for entry in entries},
    }


def _guesses(proposal: Proposal) -> list[str]:
    return list(dict.fromkeys((*proposal.requirements, *proposal.shortlist)))
