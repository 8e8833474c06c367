"""--reqmut-shard: splitting the mutants among machines, and proof that all had the same plan."""

import hashlib
import json
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path, PurePosixPath

from pytest_reqmut.core.model import CheckedTest, Mutant, Plan, Source
from pytest_reqmut.core.node_ids import file_of


def in_order(mutants: Iterable[Mutant]) -> tuple[Mutant, ...]:
    """Sort mutants by place. A whole run, its shards and their merger all use this order."""
    return tuple(sorted(mutants, key=lambda m: (m.path, m.line, m.operator, m.id)))


def keep_shard(mutants: Sequence[Mutant], number: int, count: int) -> tuple[Mutant, ...]:
    """Pick one shard's mutants. Neighbours cost about the same, so they are dealt out in turn."""
    to_run_first = sorted(in_order(mutants), key=lambda mutant: mutant.verdict is not None)
    return in_order(to_run_first[number - 1 :: count])


def fingerprint(
    plan: Plan, tests: Sequence[CheckedTest], sources: Mapping[str, Source], root: Path
) -> str:
    """Digest the plan and the tests, whatever the checkout's path and line endings."""
    facts = [
        {path: _unix(source.text) for path, source in sources.items()},
        {path: file_digest(root / path) for path in _suite_files(tests, root)},
        sorted(test.id.replace(str(root), "") for test in tests),
        sorted((row.id, _unix(row.text)) for row in plan.requirements),
        sorted(mutant.id for mutant in plan.mutants),
        sorted(
            (mutant.id, edit.path, edit.start, edit.end, _unix(edit.text))
            for mutant in plan.mutants
            if mutant.name
            for edit in mutant.edits
        ),
    ]
    return hashlib.sha256(json.dumps(facts, sort_keys=True).encode()).hexdigest()[:16]


def file_digest(path: Path) -> str:
    """Digest a file, whatever its line endings. One that cannot be read gives an empty text."""
    try:
        return hashlib.sha256(path.read_bytes().replace(b"\r\n", b"\n")).hexdigest()
    except OSError:
        return ""


def _suite_files(tests: Sequence[CheckedTest], root: Path) -> set[str]:
    """List the test files, each conftest.py above them, and the helper modules beside them."""
    files = {file_of(test.id) for test in tests}
    folders = {PurePosixPath(path).parent for path in files}
    above = {parent for folder in folders for parent in (folder, *folder.parents)}
    files.update(str(folder / "conftest.py") for folder in above)
    for folder in folders - {PurePosixPath()}:
        files.update(str(folder / path.name) for path in (root / folder).glob("*.py"))
    return files


def _unix(text: str) -> str:
    return text.replace("\r\n", "\n")
