"""Proposed generators of inputs, which become tests of what the code does today."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from pytest_reqmut.agents.accept.driving import DriveSearch
from pytest_reqmut.agents.accept.new_file import checked_source, new_test_path
from pytest_reqmut.agents.accept.tests import Checker, PendingTestFile, judge_named_rows
from pytest_reqmut.agents.answers import ProposedFile, Rejected, Reply, each
from pytest_reqmut.agents.files import confirm_patch, write_new
from pytest_reqmut.agents.workspace import TaskWorkspace
from pytest_reqmut.report.figures import MISSED
from pytest_reqmut.search.drive_file import DriveModule

_RECORDED = "The expected values record what the code does today."


def accept_inputs(space: TaskWorkspace, items: Sequence[object]) -> list[Reply]:
    """Search through the module's `drive` if it has one, and else through public functions."""
    judge_named_rows(space, items)
    checker = Checker(space)
    notes: dict[str, list[str]] = {}

    def check(item: ProposedFile) -> PendingTestFile | Reply:
        row = space.row(item.requirement)
        path = new_test_path(space.settings, item.path)
        checker.check_path(path)
        module = DriveModule(checked_source(path, item.source, ""))
        if not module.has_drive:
            return _search_functions(space, row.id, path, module.source)
        if module.problem:
            raise Rejected(module.problem)
        mutants = space.mutants_of(row.id)
        survivors = [m for m in mutants if m.verdict and m.verdict.status in MISSED]
        if not survivors:
            raise Rejected(f"{row.id} has no survivor left.")
        search = DriveSearch(space, module, path)
        candidate = checker.approve(search.candidate(row, survivors))
        notes[path] = search.notes()
        return candidate

    replies = checker.keep(each("inputs", items, check))
    for reply in replies:
        if reply.status == "accepted":
            reply.warning = " ".join(
                filter(None, [_RECORDED, reply.warning, *notes.get(reply.file, ())])
            )
    return replies


def _search_functions(space: TaskWorkspace, name: str, path: str, source: str) -> Reply:
    """Turn the generators into verified tests by the search of --reqmut-suggest, and write them."""
    from pytest_reqmut.search.suggest import try_inputs

    result = replace(space.result, mutants=tuple(space.mutants_of(name)))
    footprints = space.tree.footprints
    found = try_inputs(source, name, path, result, footprints, space.verifier, space.settings)
    if found.problem:
        raise Rejected(found.problem)
    write_new(space.root, path, found.text)
    for mutant in result.mutants:
        if mutant.id in found.killed:
            confirm_patch(space.root, mutant)
    total = len(found.killed) + len(found.left)
    return Reply(
        "accepted", f"Its tests kill {len(found.killed)} of {total} survivors of {name}.", path
    )
