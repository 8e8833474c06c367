"""Proposed generators of inputs, which become tests of what the code does today."""

from __future__ import annotations

from collections.abc import Sequence

from pytest_reqmut.agents.accept.new_file import checked_source, new_test_path
from pytest_reqmut.agents.answers import ProposedFile, Rejected, Reply, each
from pytest_reqmut.agents.files import confirm_patch, write_new
from pytest_reqmut.agents.workspace import Workspace


def accept_inputs(space: Workspace, items: Sequence[object]) -> list[Reply]:
    """The input search turns generators into tests, and has verified those."""
    from pytest_reqmut.search.suggest import try_inputs

    def accept(item: ProposedFile) -> Reply:
        name = space.requirement(item.requirement).id
        path = new_test_path(space.settings, item.path)
        checked_source(path, item.source, "")
        space.judge_rows([name])
        found = try_inputs(
            item.source,
            name,
            path,
            space.result,
            space.tree.footprints,
            space.verifier,
            space.settings,
        )
        if found.problem:
            raise Rejected(found.problem)
        write_new(space.root, path, found.text)
        for mutant in space.result.mutants:
            if mutant.id in found.killed:
                confirm_patch(space.root, mutant)
        total = len(found.killed) + len(found.left)
        reason = f"Its tests kill {len(found.killed)} of {total} survivors of {name}."
        return Reply("accepted", reason, path, "They record what the code does today.")

    return each("inputs", items, accept)
