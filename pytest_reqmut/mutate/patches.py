"""Written mutants and correct variants: a folder of patches, turned into edits in memory."""

import ast
import hashlib
import io
import os
import re
import tokenize
import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import pairwise
from pathlib import Path, PurePosixPath

from pytest_reqmut.changes.history import History
from pytest_reqmut.core.model import Edit, Mutant, Note, Source, Trace, Verdict
from pytest_reqmut.core.outline import Outline
from pytest_reqmut.core.settings import Settings
from pytest_reqmut.core.sources import apply_edits, read_source
from pytest_reqmut.core.testcode import TestCode
from pytest_reqmut.mutate.patch_format import (
    ONLY_EDITS,
    STALE,
    FileDiff,
    PatchError,
    StalePatch,
    hunk_edits,
    parse_patch,
)
from pytest_reqmut.mutate.patch_moves import carry_over, undefined_names
from pytest_reqmut.mutate.patch_names import PatchNames

MAX_BYTES = 1_000_000
KEPT = "reqmut-patches"
"""The folder at the rootdir that is read without an option."""
UNCONFIRMED = "# reqmut: unconfirmed"
"""The first line of a proposed patch, until a person deletes it."""

MOVED_PATCHES = "moved-patches"
"""The kind of the note that lists the patches which fit only an earlier version of the code."""

_SUFFIXES = (".patch", ".diff")
_UNCONFIRMED = re.compile(rb"(?:\xef\xbb\xbf)?\s*#\s*reqmut\s*:\s*unconfirmed\b", re.IGNORECASE)
_SPECIFICITY = 1000.0  # written for its requirement, so ahead of every generated mutant


@dataclass(frozen=True)
class Patches:
    mutants: tuple[Mutant, ...] = ()
    variants: tuple[Mutant, ...] = ()
    sources: dict[str, Source] = field(default_factory=dict)
    """The files that they edit."""
    notes: tuple[Note, ...] = ()


def read_patches(settings: Settings, trace: Trace) -> Patches:
    reader = PatchReader(settings.root, trace)
    patches = [reader.read(file, name) for name, file in patch_files(settings).items()]
    mutants = tuple(patch for patch in patches if not _is_variant(patch.name))
    variants = tuple(patch for patch in patches if _is_variant(patch.name))
    notes = []
    if settings.patches and not _files_in(settings.patches):
        text = f"{reader.shown(settings.patches)} holds no .patch or .diff file."
        notes.append(Note("patches", text))
    if unowned := tuple(m.name for m in mutants if not m.requirements and not m.verdict):
        text = "These patches count as shared code. Start a file name with a requirement's ID."
        notes.append(Note("patches", text, unowned))
    if reader.followed:
        text = "These patches still apply, but the code at or near them changed; run `reqmut map`"
        notes.append(Note(MOVED_PATCHES, text, tuple(sorted(reader.followed))))
    edited = {edit.path for patch in patches for edit in patch.edits}
    sources = {path: source for path, source in reader.sources.items() if path in edited}
    return Patches(mutants, variants, sources, tuple(notes))


def patch_files(settings: Settings) -> dict[str, Path]:
    """Each patch by its name: those in the folder that the option names, then the kept ones."""
    files = _files_in(settings.patches) if settings.patches else {}
    named = {os.path.realpath(file) for file in files.values()}
    for name, file in _files_in(settings.root / KEPT).items():
        if os.path.realpath(file) not in named:
            files[f"{KEPT}/{name}" if name in files else name] = file
    return files


def is_stale(mutant: Mutant) -> bool:
    """Whether it is a patch that cannot run because its code is gone."""
    verdict = mutant.verdict
    return bool(mutant.name and verdict and f": {STALE}" in verdict.reason)


def _files_in(folder: Path) -> dict[str, Path]:
    files = {file.relative_to(folder).as_posix(): file for file in sorted(folder.rglob("*"))}
    return {
        name: file
        for name, file in files.items()
        if file.suffix.lower() in _SUFFIXES and not file.is_dir() and "/." not in f"/{name}"
    }


def _is_variant(name: str) -> bool:
    return PurePosixPath(name).stem.lower().endswith(".ok")


def _content(file: Path) -> bytes:
    if not file.is_file():
        raise PatchError(0, "it is a broken link, or not a regular file")
    try:
        with file.open("rb") as stream:
            return stream.read(MAX_BYTES + 1)
    except OSError as error:
        raise PatchError(0, f"cannot read it: {error.strerror}") from None


class PatchReader:
    """A maker of mutants from patches. One that cannot run gets the verdict `error`."""

    def __init__(self, root: Path, trace: Trace) -> None:
        self.root = root
        self.names = PatchNames(trace)
        self.sources: dict[str, Source] = {}
        self.followed: set[str] = set()
        """The paths of the patches that fit only an earlier version of the code."""
        self._kept: set[str] = set()
        """The paths of those that were read from a file. A proposal must fit today's code."""
        self._history = History(root)
        self._outline = cache(Outline)

    def shown(self, path: Path) -> str:
        return (path.relative_to(self.root) if path.is_relative_to(self.root) else path).as_posix()

    def read(self, file: Path, name: str) -> Mutant:
        self._kept.add(self.shown(file))
        return self._mutant(name, self.shown(file), lambda: _content(file))

    def parse(self, data: bytes, name: str) -> Mutant:
        """The mutant that this would be, if it were kept under this name."""
        return self._mutant(name, f"{KEPT}/{name}", lambda: data)

    def _mutant(self, name: str, place: str, content: Callable[[], bytes]) -> Mutant:
        correct = _is_variant(name)
        patch = Mutant(
            id=hashlib.sha256(os.fsencode(name)).hexdigest()[:12],
            path=place,
            line=1,
            operator="patch",
            edits=(),
            specificity=_SPECIFICITY,
            name=name,
        )
        try:
            if owners := self.names.owners(name, strict=not correct):
                why = f"The patch {name} is named after {' and '.join(owners)}."
                patch = replace(patch, requirements=owners, owner_kind="declared", why=why)
            data = content()
            edits = self._edits(data, correct, place)
        except PatchError as error:
            where = f"{place}:{error.line}" if error.line else place
            verdict = Verdict("error", reason=f"{where}: {error}")
            return replace(patch, line=error.line or 1, verdict=verdict)
        function, reach = self._function_of(edits)
        return replace(
            patch,
            function=function,
            reach=reach,
            path=edits[0].path,
            line=edits[0].start,
            edits=edits,
            hint="" if correct else f"No test failed with the fault that {name} puts in.",
            unconfirmed=bool(_UNCONFIRMED.match(data)),
        )

    def _edits(self, data: bytes, correct: bool, place: str) -> tuple[Edit, ...]:
        if len(data) > MAX_BYTES:
            raise PatchError(0, f"it is over the limit of {MAX_BYTES:,} bytes")
        by_path: dict[str, list[tuple[int, Edit]]] = {}
        for diff in parse_patch(data):
            for line, edit in self._file_edits(diff, place):
                by_path.setdefault(edit.path, []).append((line, edit))
        if not by_path:
            raise PatchError(0, "it changes nothing")
        for edits in by_path.values():
            edits.sort(key=lambda item: (item[1].start, item[1].end))
        differs = [_check_edits(edits, self.sources[path]) for path, edits in by_path.items()]
        if not correct and not any(differs):
            raise PatchError(0, "it changes only comments or layout, so no test could notice")
        return tuple(edit for path in sorted(by_path) for _, edit in by_path[path])

    def _file_edits(self, diff: FileDiff, place: str) -> list[tuple[int, Edit]]:
        """Make the edits of one file's part of a patch, each after its line in the patch."""
        try:
            path = self._target(diff)
            source = self.sources[path]
            found = [(h.line, edit) for h in diff.hunks for edit in hunk_edits(h, path, source)]
        except StalePatch:
            if followed := self._follow(diff, place):
                return followed
            raise
        # Its lines may still fit, while a name that it adds has been renamed.
        if undefined_names(source, [edit for _, edit in found]):
            return self._follow(diff, place) or found
        return found

    def _follow(self, diff: FileDiff, place: str) -> list[tuple[int, Edit]]:
        """Find the latest version that the part fits, and carry its edits over from there."""
        if place not in self._kept:
            return []
        for path in _readings(diff, self.root.resolve()):
            for revision in self._history.of(path):
                try:
                    old = _decoded(revision.read(path))
                    edits = [edit for hunk in diff.hunks for edit in hunk_edits(hunk, path, old)]
                except (PatchError, SyntaxError, UnicodeError):
                    continue
                if not edits or undefined_names(old, edits):
                    continue
                carried = carry_over(edits, old, revision, self._source) or []
                if any(edit.path in TestCode(()) for edit in carried) or not carried:
                    return []
                self.followed.add(place)
                return [(diff.line, edit) for edit in carried]
        return []

    def _source(self, path: str) -> Source:
        if path not in self.sources:
            self.sources[path] = read_source(self.root / path)
        return self.sources[path]

    def _function_of(self, edits: Sequence[Edit]) -> tuple[str, tuple[int, ...]]:
        """Give the name and the body's lines of the one function that the edits change, if any."""
        if len({edit.path for edit in edits}) > 1:
            return "", ()
        text = self.sources[edits[0].path].text
        try:
            function = self._outline(text).function_at(min(edits[0].start, edits[0].end))
            if function is None:
                return "", ()
            body = range(function.node.body[0].lineno, function.last + 1)
            is_inside = body.start > function.node.lineno and all(
                body.start <= edit.start and edit.end <= function.last for edit in edits
            )
            # New lines with less indentation would end the function, and be code of another.
            grown = sum(e.text.count("\n") - (e.end - e.start + 1) for e in edits)
            patched = Outline(apply_edits(text, edits)).function_at(function.first)
        except (SyntaxError, ValueError, RecursionError):
            return "", ()
        if is_inside and patched and patched.last == function.last + grown:
            return function.name, tuple(body)
        return "", ()

    def _target(self, diff: FileDiff) -> str:
        """The project path of the file that this part of a patch edits."""
        root = self.root.resolve()
        names = list(_readings(diff, root))
        files = [Path(os.path.realpath(root / name)) for name in names]
        inside = [file for file in files if file.is_relative_to(root)]
        existing = sorted(filter(os.path.isfile, inside), key=lambda file: file.suffix != ".py")
        if not existing:
            if files[0] in inside:
                raise StalePatch(diff.line, f"{names[0]} does not exist in {root}")
            raise PatchError(diff.line, f"{names[0]} is outside the project")
        file = existing[0]
        path = file.relative_to(root).as_posix()
        if file.suffix not in (".py", ""):  # a script may have no suffix
            raise PatchError(diff.line, f"{path} is not a Python file")
        if path in TestCode(()):
            raise PatchError(diff.line, f"{path} belongs to the tests; patch the code under test")
        if "site-packages" in path.split("/"):
            raise PatchError(diff.line, f"{path} is installed code, outside the project")
        try:
            self._source(path)
        except (OSError, SyntaxError, UnicodeDecodeError) as error:
            raise PatchError(diff.line, f"cannot read {path}: {error}") from None
        return path


def _decoded(data: bytes) -> Source:
    encoding, _ = tokenize.detect_encoding(io.BytesIO(data).readline)
    return Source(data.decode(encoding), encoding)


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
        except (SyntaxError, ValueError, RecursionError):
            return True
