"""Written mutants and correct variants: a folder of patches, turned into edits in memory."""

import ast
import hashlib
import os
import re
import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from pathlib import Path, PurePosixPath

from pytest_reqmut.core.ids import bare
from pytest_reqmut.core.model import Edit, Mutant, Note, Source, Trace, Verdict
from pytest_reqmut.core.settings import Settings
from pytest_reqmut.core.sources import apply_edits, read_source
from pytest_reqmut.core.testcode import TestCode
from pytest_reqmut.mutate.patch_format import (
    ONLY_EDITS,
    FileDiff,
    PatchError,
    hunk_edits,
    parse_patch,
)

MAX_BYTES = 1_000_000
KEPT = "reqmut-patches"
"""The folder at the rootdir that is read without an option."""
UNCONFIRMED = "# reqmut: unconfirmed"
"""The first line of a proposed patch, until a person deletes it."""

_SUFFIXES = (".patch", ".diff")
_LOOKS_LIKE_AN_ID = re.compile(r"([A-Z]+(-[A-Z]+)*-?|[a-z]{1,3}-?)\d+(\.\d+)*(?![a-z])")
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
        self.names = _Names(trace)
        self.sources: dict[str, Source] = {}

    def shown(self, path: Path) -> str:
        return (path.relative_to(self.root) if path.is_relative_to(self.root) else path).as_posix()

    def read(self, file: Path, name: str) -> Mutant:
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
            edits = self._edits(data, correct)
        except PatchError as error:
            where = f"{place}:{error.line}" if error.line else place
            verdict = Verdict("error", reason=f"{where}: {error}")
            return replace(patch, line=error.line or 1, verdict=verdict)
        return replace(
            patch,
            path=edits[0].path,
            line=edits[0].start,
            edits=edits,
            hint="" if correct else f"No test failed with the fault that {name} puts in.",
            unconfirmed=bool(_UNCONFIRMED.match(data)),
        )

    def _edits(self, data: bytes, correct: bool) -> tuple[Edit, ...]:
        if len(data) > MAX_BYTES:
            raise PatchError(0, f"it is over the limit of {MAX_BYTES:,} bytes")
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
        if file.suffix not in (".py", ""):  # a script may have no suffix
            raise PatchError(diff.line, f"{path} is not a Python file")
        if path in TestCode(()):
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
        except (SyntaxError, ValueError, RecursionError):
            return True


class _Names:
    """Finds the requirement IDs with which a file name starts, however they are punctuated."""

    def __init__(self, trace: Trace) -> None:
        self.ids: dict[tuple[str, ...], list[str]] = {}
        for requirement in trace.requirements:
            id = requirement.id
            short = PurePosixPath(id).stem if trace.stand_ins else bare(id)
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
