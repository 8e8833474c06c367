"""`reqmut map`: drafts the map of owners, and keeps it and the patches in step with the code."""

from __future__ import annotations

import argparse
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import pytest

from pytest_reqmut.cli.common import (
    Commands,
    add_pytest_command,
    open_client,
)
from pytest_reqmut.core.diffs import unified_diff
from pytest_reqmut.core.model import Result, Trace
from pytest_reqmut.mutate.patch_format import preamble
from pytest_reqmut.mutate.patches import MOVED_PATCHES, PatchReader, is_stale
from pytest_reqmut.own.draft import Proposal, proposals
from pytest_reqmut.own.mapfile import (
    MAP_NAME,
    MapEntry,
    entry_line,
    key_on,
    map_text,
    parse_map,
    printable,
    with_addresses,
    with_lines,
    write_map,
)
from pytest_reqmut.own.mapped import load_map
from pytest_reqmut.report.files import write_whole
from pytest_reqmut.report.text import clip, plural

_WIDTH = 120
_LISTED = 20
_DRAFTS = "# Inferred. Correct the IDs of an entry, or delete its comment to confirm it."
_UNSURE = "# Unsure, most mutants first. Put the right IDs or none in an entry, and remove its #."


def add_parser(commands: Commands) -> None:
    add_pytest_command(commands, "map", "draft reqmut-map.toml, and update it and the patches", run)


def run(options: argparse.Namespace) -> int:
    return update_map(*open_client(options).plan())


def update_map(result: Result, root: Path) -> int:
    """Bring the map and the patches up to date with a fresh plan.

    The exit status is 1 if the map or the plan still needs mending.
    """
    for line in (*_rewrite_entries(root), *_rewrite_patches(result, root)):
        print(printable(line))
    text = map_text(root)
    entries = parse_map(text).entries
    known = {str(entry.address) for entry in entries}
    known.update(key_on(line.lstrip("# \t")) for line in text.splitlines())
    found = proposals(result)
    new = list({p.address: p for p in found if str(p.address) not in known}.values())
    if new:
        texts = {requirement.id: requirement.text for requirement in result.requirements}
        write_map(root, with_lines(text, _lines(new, texts)))
    for line in _summary(result, entries, new, is_first=not text.strip()):
        print(line)
    broken = [note for note in result.notes if note.broken]
    for note in broken:
        print(f"\n{printable(note.text)}", *map(printable, note.items), sep="\n  ")
    stale = [
        m.verdict.reason for m in (*result.mutants, *result.variants) if m.verdict and is_stale(m)
    ]
    if stale:
        text = "These patches have lost their code; write them again, or delete them"
        print(f"\n{text}", *map(printable, stale), sep="\n  ")
    return pytest.ExitCode.TESTS_FAILED if broken or stale else pytest.ExitCode.OK


def _rewrite_entries(root: Path) -> Iterator[str]:
    """Give the entries whose code has moved their new addresses, and tell of each."""
    if moved := load_map(root).moved:
        write_map(root, with_addresses(map_text(root), moved))
    for old, new in moved.items():
        yield f"Moved {old} to {' and '.join(map(str, new))}."


def _rewrite_patches(result: Result, root: Path) -> Iterator[str]:
    """Write the patches whose code has moved so that they fit it again, and tell of each."""
    paths = (path for note in result.notes if note.kind == MOVED_PATCHES for path in note.items)
    reader = PatchReader(root, Trace())
    for path in paths:
        file = root / path
        # Only the edits matter here, so it is read as a variant, whose name need hold no ID.
        edits = reader.read(file, "any.ok.patch").edits
        if edits:
            diff = unified_diff(edits, reader.sources).encode()
            try:
                write_whole(file, (preamble(file.read_bytes()) + diff).decode("utf-8", "replace"))
            except OSError as error:
                raise pytest.UsageError(f"cannot write {path}: {error.strerror}") from None
            yield f"Rewrote {path} for the code as it is now."


def _lines(new: Sequence[Proposal], texts: Mapping[str, str]) -> Iterator[str]:
    def described(name: str, width: int) -> str:
        return printable(f"{name} {clip(printable(texts.get(name, '')), width)}")

    if drafts := [each for each in new if each.requirements]:
        yield from ("", _DRAFTS)
    for each in drafts:
        about = "; ".join(described(name, _WIDTH // 2) for name in each.requirements)
        yield entry_line(MapEntry(each.address, each.requirements, draft=True, why=about))
    if unsure := [each for each in new if not each.requirements]:
        yield from ("", _UNSURE)
    for each in sorted(unsure, key=lambda each: -each.mutants):
        yield from ("", f"# {plural(each.mutants, 'mutant')} at {_place(each)}")
        yield from (f"#   {described(name, _WIDTH)}" for name in each.shortlist)
        yield f"# {entry_line(MapEntry(each.address, each.shortlist[:1]))}"


def _summary(
    result: Result, entries: Sequence[MapEntry], new: Sequence[Proposal], *, is_first: bool
) -> Iterator[str]:
    drafts = sum(bool(each.requirements) for each in new)
    if new:
        added = f"{plural(drafts, 'draft')}, and {len(new) - drafts} unsure as comments"
        yield f"{'Wrote' if is_first else 'Added new code to'} {MAP_NAME}: {added}."
    else:
        yield "Found no code to map." if is_first else f"{MAP_NAME} lacks no code."
    if not is_first:
        yield from (f"  {printable(str(each.address))}" for each in new[:_LISTED])
        if len(new) > _LISTED:
            yield f"  and {len(new) - _LISTED} more"
    declared = sum(mutant.owner_kind == "declared" for mutant in result.mutants)
    yield f"{declared} of {plural(len(result.mutants), 'mutant')} are in declared code."
    if waiting := drafts + sum(entry.draft for entry in entries):
        yield f"Review the {plural(waiting, 'draft')} in {MAP_NAME}; a draft counts as inferred."


def _place(proposal: Proposal) -> str:
    return printable(f"{proposal.address.path}:{proposal.line}")
