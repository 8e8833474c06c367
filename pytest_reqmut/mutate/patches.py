"""Written mutants and correct variants: a folder of patches, turned into edits in memory."""

import ast
import hashlib
import os
import re
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from pathlib import Path, PurePosixPath

from pytest_reqmut.core.model import Edit, Mutant, Note, Source, Trace, Verdict
from pytest_reqmut.core.settings import Settings
from pytest_reqmut.core.sources import apply_edits, read_source
from pytest_reqmut.mutate.patch_format import (
    ONLY_EDITS,
    FileDiff,
    PatchError,
    hunk_edits,
    parse_patch,
)

MAX_BYTES = 1_000_000

_SUFFIXES = (".patch", ".diff")
_LOOKS_LIKE_AN_ID = re.compile(r"([A-Z]+(-[A-Z]+)*-?|[a-z]{1,3}-?)\d+(\.\d+)*(?![a-z])")
_TEST_FILE = re.compile(r"(^|/)(tests?/|(conftest|test_[^/]*|[^/]*_test)\.py$)")
_SPECIFICITY = 1000.0  # written for its requirement, so ahead of every generated mutant


@dataclass(frozen=True)
class Patches:
    mutants: tuple[Mutant, ...] = ()
    variants: tuple[Mutant, ...] = ()
    sources: dict[str, Source] = field(default_factory=dict)
    """The files that they edit."""
    notes: tuple[Note, ...] = ()


def read_patches(settings: Settings, trace: Trace) -> Patches:
    folder = settings.patches
    if folder is None:
        return Patches()
    reader = _Reader(settings.root, trace)
    mutants, variants = [], []
    for file in sorted(folder.rglob("*")):
        name = file.relative_to(folder).as_posix()
        if file.suffix.lower() not in _SUFFIXES or file.is_dir() or "/." in f"/{name}":
            continue
        if file.stem.lower().endswith(".ok"):
            variants.append(reader.read(file, name, correct=True))
        else:
            mutants.append(reader.read(file, name, correct=False))
    notes = []
    if not mutants and not variants:
        notes.append(Note("patches", f"{reader.shown(folder)} holds no .patch or .diff file."))
    if unowned := tuple(m.name for m in mutants if not m.requirements and not m.verdict):
        text = "These patches count as shared code. Start a file name with a requirement's ID."
        notes.append(Note("patches", text, unowned))
    edited = {edit.path for patch in (*mutants, *variants) for edit in patch.edits}
    sources = {path: source for path, source in reader.sources.items() if path in edited}
    return Patches(tuple(mutants), tuple(variants), sources, tuple(notes))


class _Reader:
    def __init__(self, root: Path, trace: Trace) -> None:
        self.root = root
        self.names = _Names(trace)
        self.sources: dict[str, Source] = {}

    def shown(self, path: Path) -> str:
        return (path.relative_to(self.root) if path.is_relative_to(self.root) else path).as_posix()

    def read(self, file: Path, name: str, *, correct: bool) -> Mutant:
        patch = Mutant(
            id=hashlib.sha256(os.fsencode(name)).hexdigest()[:12],
            path=self.shown(file),
            line=1,
            operator="patch",
            edits=(),
            specificity=_SPECIFICITY,
            name=name,
        )
        try:
            if owners := self.names.owners(name, strict=not correct):
                why = f"The patch {name} is named after {' and '.join(owners)}."
                patch = replace(patch, requirements=owners, why=why)
            edits = self._edits(file, correct)
        except PatchError as error:
            where = f"{patch.path}:{error.line}" if error.line else patch.path
            verdict = Verdict("error", reason=f"{where}: {error}")
            return replace(patch, line=error.line or 1, verdict=verdict)
        hint = "" if correct else f"No test notices the fault that {name} puts in."
        return replace(patch, path=edits[0].path, line=edits[0].start, edits=edits, hint=hint)

    def _edits(self, file: Path, correct: bool) -> tuple[Edit, ...]:
        if not file.is_file():
            raise PatchError(0, "it is a broken link, or not a regular file")
        if file.stat().st_size > MAX_BYTES:
            raise PatchError(0, f"it is over the limit of {MAX_BYTES:,} bytes")
        try:
            data = file.read_bytes()
        except OSError as error:
            raise PatchError(0, f"cannot read it: {error.strerror}") from None
        by_path: dict[str, list[tuple[int, Edit]]] = {}
        for diff in parse_patch(data):
            path = self._target(diff)
            for hunk in diff.hunks:
                for edit in hunk_edits(hunk, path, self.sources[path]):
                    by_path.setdefault(path, []).append((hunk.line, edit))
        if not by_path:
            raise PatchError(0, "it changes nothing")
        for edits in by_path.values():
            edits.sort(key=lambda item: (item[1].start, item[1].end))
        differs = [_check_edits(edits, self.sources[path]) for path, edits in by_path.items()]
        if not correct and not any(differs):
            raise PatchError(0, "it changes only comments or layout, so no test could notice")
        return tuple(edit for path in sorted(by_path) for _, edit in by_path[path])

    def _target(self, diff: FileDiff) -> str:
        """The project path of the file that this part of a patch edits."""
        root = self.root.resolve()
        names = list(_readings(diff, root))
        files = [Path(os.path.realpath(root / name)) for name in names]
        inside = [file for file in files if file.is_relative_to(root)]
        existing = sorted(filter(os.path.isfile, inside), key=lambda file: file.suffix != ".py")
        if not existing:
            known = files[0] in inside
            problem = f"does not exist in {root}" if known else "is outside the project"
            raise PatchError(diff.line, f"{names[0]} {problem}")
        file = existing[0]
        path = file.relative_to(root).as_posix()
        if file.suffix != ".py":
            raise PatchError(diff.line, f"{path} is not a Python file")
        if _TEST_FILE.search(path):
            raise PatchError(diff.line, f"{path} belongs to the tests; patch the code under test")
        if "site-packages" in path.split("/"):
            raise PatchError(diff.line, f"{path} is installed code, outside the project")
        if path not in self.sources:
            try:
                self.sources[path] = read_source(file)
            except (OSError, SyntaxError, UnicodeDecodeError) as error:
                raise PatchError(diff.line, f"cannot read {path}: {error}") from None
        return path


def _readings(diff: FileDiff, root: Path) -> Iterator[str]:
    """The paths that a header can mean, the likeliest first."""
    old, new = PurePosixPath(diff.old_name), PurePosixPath(diff.new_name)
    if PurePosixPath("/dev/null") in (old, new):
        raise PatchError(diff.line, ONLY_EDITS)
    names = [old, new]
    if min(len(old.parts), len(new.parts)) > 1 and old.parts[0] not in ("/", ".."):
        stripped = PurePosixPath(*old.parts[1:])
        if old.parts[1:] == new.parts[1:] and old != new:
            # Git's prefixes are one letter; longer ones are the folders that `diff -r` compared.
            names = [stripped] if len(old.parts[0]) == 1 else [old, new, stripped]
        elif (old.parts[0], new.parts[0]) == ("a", "b"):
            raise PatchError(diff.line, ONLY_EDITS)
        elif old.parts[0] in ("a", "b"):
            names.append(stripped)
    yield from map(str, names)
    # Git's paths start at the top of the repository, which may lie above the rootdir.
    for depth in range(1, len(names[0].parts)):
        if names[0].parts[:depth] == root.parts[-depth:]:
            yield str(PurePosixPath(*names[0].parts[depth:]))


def _check_edits(edits: Sequence[tuple[int, Edit]], source: Source) -> bool:
    """Whether the edits to one file change its code. Each comes with its line in the patch."""
    for (_, before), (line, after) in pairwise(edits):
        if after.start <= before.end or (before.start, before.end) == (after.start, after.end):
            raise PatchError(line, f"two hunks change line {after.start} of {after.path}")
    line, first = edits[0]
    text = apply_edits(source.text, [edit for _, edit in edits])
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            compile(text, first.path, "exec", dont_inherit=True)
        except SyntaxError as error:
            cause = f"{first.path} does not compile once patched: {error.msg} (line {error.lineno})"
            raise PatchError(line, cause) from None
        except (ValueError, RecursionError, MemoryError) as error:
            raise PatchError(line, f"{first.path} does not compile once patched: {error}") from None
        try:
            return ast.dump(ast.parse(text)) != ast.dump(ast.parse(source.text))
        except (SyntaxError, RecursionError):
            return True


class _Names:
    """Finds the requirement IDs with which a file name starts, however they are punctuated."""

    def __init__(self, trace: Trace) -> None:
        self.ids: dict[tuple[str, ...], list[str]] = {}
        for requirement in trace.requirements:
            id = requirement.id
            short = PurePosixPath(id).stem if trace.stand_ins else id.rpartition(":")[2]
            for words in {_words(id), _words(short)}:
                self.ids.setdefault(words, []).append(id)

    def owners(self, name: str, *, strict: bool) -> tuple[str, ...]:
        """A folder may hold the ID, or the name of its spec."""
        path = PurePosixPath(name)
        stem = re.sub(r"^\d{4}-", "", path.stem)  # as `git format-patch` numbers its files
        folder = path.parent.name
        in_folder = self._leading(f"{folder}/{stem}")
        own = self._leading(path.stem) or self._leading(stem)
        found = own if own and all(len(ids) == 1 for ids in own) else in_folder or own
        if strict and (several := next((ids for ids in found if len(ids) > 1), None)):
            example = re.sub(r"[:/]", "-", several[0])
            raise PatchError(
                0, f"its name could mean {' or '.join(several)}; start it with, say, {example}"
            )
        if strict and not found and (match := _LOOKS_LIKE_AN_ID.match(stem)):
            raise PatchError(0, f"its name starts with {match[0]}, which is no known requirement")
        return tuple(dict.fromkeys(ids[0] for ids in found if len(ids) == 1))

    def _leading(self, text: str) -> list[list[str]]:
        words = _words(text)
        found = []
        while size := next((n for n in range(len(words), 0, -1) if words[:n] in self.ids), 0):
            found.append(self.ids[words[:size]])
            words = words[size:]
        return found


def _words(text: str) -> tuple[str, ...]:
    """`FR-001.2` and `fr001.2` both give `fr` and `001.2`."""
    return tuple(re.findall(r"\d+(?:\.\d+)*[^\W\d_]*|[^\W\d_]+", text.casefold()))
