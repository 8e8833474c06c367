"""Proposed requirements and tags, as one patch for the user to apply."""

from __future__ import annotations

import ast
import os
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from itertools import count
from pathlib import Path

from pytest_reqmut.agents.answers import (
    ProposedRequirement,
    Rejected,
    Reply,
    each,
    listed,
    refuse_directives,
)
from pytest_reqmut.agents.files import write_new
from pytest_reqmut.agents.tagging import line_above
from pytest_reqmut.agents.workspace import TaskWorkspace
from pytest_reqmut.core import ids
from pytest_reqmut.core.diffs import unified_diff
from pytest_reqmut.core.drafts import STATE, state_file
from pytest_reqmut.core.model import CheckedTest, Edit
from pytest_reqmut.core.node_ids import without_parameters
from pytest_reqmut.core.outline import Outline
from pytest_reqmut.core.sources import apply_edits, read_source, split_lines
from pytest_reqmut.mutate.patches import KEPT
from pytest_reqmut.own.mapfile import printable

SPEC = "SPEC.md"
_OFFERED, _PASSED_OVER = "spec-offered.txt", "spec-passed-over.txt"


def taggable(tests: Sequence[CheckedTest]) -> dict[str, CheckedTest]:
    """The tests that can carry a tag, by their ID without parameters."""
    return {without_parameters(t.id): t for t in tests if t.path.endswith(".py") and t.end_line}


def offer(root: Path, tests: Sequence[str]) -> None:
    """Note the tests that a task shows, so that its answer tells which were left untagged."""
    state_file(root, _OFFERED).write_text("\n".join(tests), "utf-8")


def times_passed_over(root: Path) -> Counter[str]:
    return Counter(_noted(root, _PASSED_OVER))


def _noted(root: Path, name: str) -> list[str]:
    path = root / STATE / name
    return path.read_text("utf-8").splitlines() if path.is_file() else []


def accept_spec(space: TaskWorkspace, items: Sequence[object]) -> list[Reply]:
    """Write the accepted items as one patch.

    The patch is made here from plain data, so it applies and adds nothing but comments.
    """
    names = (f"{KEPT}/spec-{number}.patch.txt" for number in count(1))
    path = next(name for name in names if not os.path.lexists(space.root / name))
    functions = taggable(space.result.tests)
    defined = {ids.key(each.id) for each in space.result.requirements if each.path}
    rules: dict[str, str] = {}
    tags: defaultdict[tuple[str, int], list[str]] = defaultdict(list)

    def accept(item: ProposedRequirement) -> Reply:
        name, text = item.id.strip(), printable(item.text)
        if not ids.USUAL.fullmatch(name):
            raise Rejected(f"{name!r} is not an ID such as R1 or FR-001.")
        if not text and ids.key(name) not in {*defined, *map(ids.key, rules)}:
            raise Rejected("It has no text.")
        if text and ids.key(name) in {*defined, *map(ids.key, rules)}:
            raise Rejected(f"{name} is defined already. To tag more tests, leave the text empty.")
        refuse_directives(text)
        wanted = [without_parameters(test) for test in item.tests]
        if unknown := [test for test in wanted if test not in functions]:
            raise Rejected(f"These are not collected test functions: {listed(unknown)}.")
        if text:
            rules[name] = text
        for test in map(functions.__getitem__, wanted):
            tags[test.path, test.end_line].append(name)
        return Reply(
            "accepted", f"{name} is in the patch. Once a person has read it: git apply {path}", path
        )

    replies = each("spec", items, accept)
    try:
        if rules or tags:
            write_new(space.root, path, _spec_diff(space, rules) + _tags_diff(space, tags))
    except Rejected as rejection:
        return [Reply("rejected", str(rejection)) if r.file else r for r in replies]
    offered = (name for name in _noted(space.root, _OFFERED) if name in functions)
    left = [n for n in offered if (functions[n].path, functions[n].end_line) not in tags]
    with state_file(space.root, _PASSED_OVER).open("a", encoding="utf-8") as file:
        file.writelines(f"{name}\n" for name in left)
    return replies


def _spec_diff(space: TaskWorkspace, rules: Mapping[str, str]) -> str:
    new = [f"- [{name}] {text}\n" for name, text in rules.items()]
    if not new:
        return ""
    if not (space.root / SPEC).is_file():
        added = "".join(f"+{line}" for line in ("# Requirements\n", "\n", *new))
        return f"--- /dev/null\n+++ b/{SPEC}\n@@ -0,0 +1,{len(new) + 2} @@\n{added}"
    source = read_source(space.root / SPEC)
    lines = split_lines(source.text)
    last = "".join(line if line.endswith("\n") else f"{line}\n" for line in lines[-1:])
    edit = Edit(SPEC, max(len(lines), 1), len(lines), last + "".join(new))
    return unified_diff([edit], {SPEC: source})


def _tags_diff(space: TaskWorkspace, tags: Mapping[tuple[str, int], Sequence[str]]) -> str:
    diffs = []
    for path in sorted({path for path, _ in tags}):
        source = read_source(space.root / path)
        outline, lines = Outline(source.text), split_lines(source.text)
        edits = [
            line_above(path, lines, test, f"# {', '.join(dict.fromkeys(names))}")
            for (file, line), names in tags.items()
            if file == path and (test := outline.function_at(line))
        ]
        if ast.dump(Outline(apply_edits(source.text, edits)).tree) != ast.dump(outline.tree):
            raise Rejected(f"The tags would change the code of {path}.")
        diffs.append(unified_diff(edits, {path: source}))
    return "".join(diffs)
