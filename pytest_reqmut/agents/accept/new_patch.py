"""What can be told about a proposed patch without running it."""

from __future__ import annotations

import ast
import re

from pytest_reqmut.agents.answers import ProposedMutant, Rejected, refuse_directives, sentence
from pytest_reqmut.agents.files import file_name
from pytest_reqmut.core import ids
from pytest_reqmut.core.model import Mutant, Requirement
from pytest_reqmut.core.outline import Outline
from pytest_reqmut.core.sources import apply_edits
from pytest_reqmut.mutate.patches import PatchReader

_SPOTS_A_TEST = re.compile(r"PYTEST_\w+|\bpytest\b|\b_getframe\b|\binspect\.stack\b")
_EQUALS_A_LITERAL = re.compile(r"""== *(\d[\d.]{3,}|"[^"]{4,}"|'[^']{4,}')""")
_NEAR = 10
"""Lines. Patches that start further apart are not compared, which spares parsing a long file."""


def read_patch(
    reader: PatchReader, item: ProposedMutant, requirement: Requirement, written_id: str
) -> Mutant:
    """Read the diff under a file name that ties it to this requirement alone."""
    if not item.diff.strip():
        raise Rejected("It has no `diff`.")
    prefix = file_name(written_id.removesuffix(".py"))
    words = "-".join(re.findall(r"[^\W_]+", item.name.removesuffix(".patch")))
    words = words.removeprefix(f"{file_name(ids.bare(requirement.id))}-")[:60] or "fault"
    mutant = reader.parse(item.diff.encode(), f"{prefix}-{words}.patch")
    if mutant.requirements != (requirement.id,):  # the name went on with another ID
        mutant = reader.parse(item.diff.encode(), f"{prefix}-fault-{words}.patch")
    if mutant.verdict:
        reason = re.sub(r"^\S+?\.patch:(?:(\d+):)? ", _diff_line, mutant.verdict.reason)
        raise Rejected(sentence(reason))
    if mutant.requirements != (requirement.id,):
        raise Rejected(f"No file name could tie a patch to {requirement.id} alone.")
    for comment in _new(reader, mutant, re.compile("#.*")):
        refuse_directives(comment)
    if found := _new(reader, mutant, _SPOTS_A_TEST):
        raise Rejected(f"It uses `{found[0]}`. A fault must not depend on which test is running.")
    return mutant


def _diff_line(match: re.Match[str]) -> str:
    return f"Line {match[1]} of the diff: " if match[1] else "The diff: "


def _new(reader: PatchReader, mutant: Mutant, pattern: re.Pattern[str]) -> list[str]:
    """List what the pattern finds in the patch's lines, and the file does not hold already."""
    return [
        text
        for edit in mutant.edits
        for text in pattern.findall(edit.text)
        if text not in reader.sources[edit.path].text
    ]


def special_case_warning(reader: PatchReader, mutant: Mutant, requirement: Requirement) -> str:
    """Warn of a fault that is planted for one value, since its witness then guards nothing else."""
    for literal in _new(reader, mutant, _EQUALS_A_LITERAL):
        if literal.strip("\"'") not in requirement.text:
            return f"It singles out {literal}, as no misreading would. Send a likelier fault too."
    return ""


def is_same_change(reader: PatchReader, first: Mutant, second: Mutant) -> bool:
    """Whether two patches give the same program, whatever their comments and layout."""
    paths = {edit.path for edit in first.edits}
    if paths != {edit.path for edit in second.edits} or abs(first.line - second.line) > _NEAR:
        return False

    def patched(mutant: Mutant, path: str) -> str:
        edits = [edit for edit in mutant.edits if edit.path == path]
        return ast.dump(Outline(apply_edits(reader.sources[path].text, edits)).tree)

    return bool(paths) and all(patched(first, path) == patched(second, path) for path in paths)
