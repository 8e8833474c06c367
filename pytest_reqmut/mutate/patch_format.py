"""Unified diffs, read as leniently as people and coding agents write them."""

import codecs
import os
import re
from dataclasses import dataclass, field

from pytest_reqmut.core.model import Edit, Source
from pytest_reqmut.core.sources import split_lines

_RANGES = re.compile(rb"@@+ *-(\d{1,9})(?:,(\d{1,9}))? +\+\d+(?:,(\d{1,9}))?")
_FIRST_HEADER = re.compile(rb"^( *)--- .*\n\1\+\+\+ ", re.MULTILINE)
_UPDATE = re.compile(rb"\*\*\* Update File: *(.+)")
_NOT_AN_EDIT = re.compile(
    rb"(new|deleted) file mode |(rename|copy) from |GIT binary patch|Binary files .* differ"
    rb"|\*\*\* (Add File|Delete File|Move to):"
)
_END_OF_HUNK = re.compile(rb"```|~~~|diff |Index: |\*\*\* End |From [0-9a-f]{40} ")
_SIGNATURE = re.compile(rb"-- ?\n\d+\.\d+")
_TIMESTAMP = re.compile(rb"\t.*| +\d{4}-\d\d-\d\d[ T]\d\d:.*")
STALE = "stale: "
ONLY_EDITS = "a patch may only edit existing Python files, not add, delete or rename any"


class PatchError(Exception):
    """Why a patch cannot run. `line` is in the patch, or 0."""

    def __init__(self, line: int, cause: str) -> None:
        super().__init__(cause)
        self.line = line


class StalePatch(PatchError):
    """The lines or the file that a patch expects are not there."""

    def __init__(self, line: int, cause: str) -> None:
        super().__init__(line, f"{STALE}{cause}")


@dataclass
class Hunk:
    line: int
    """In the patch, as are the numbers in `rows`."""
    start: int | None = None
    """The line of the source that the header names. It only decides between equal places."""
    sizes: tuple[int, int] | None = None
    rows: list[tuple[int, bytes, bytes]] = field(default_factory=list)
    """Line number, mark and text."""

    def is_complete(self) -> bool:
        marks = [mark for _, mark, _ in self.rows]
        return self.sizes == (len(marks) - marks.count(b"+"), len(marks) - marks.count(b"-"))


@dataclass
class FileDiff:
    line: int
    old_name: str
    new_name: str
    hunks: list[Hunk] = field(default_factory=list)


def parse_patch(data: bytes) -> list[FileDiff]:
    """Lines stay bytes, because they are in the encoding of the file that they belong to."""
    if b"\0" in data:
        raise PatchError(1, "it is binary or UTF-16; save it as UTF-8")
    data = data.removeprefix(codecs.BOM_UTF8)
    indent = header[1] if (header := _FIRST_HEADER.search(data)) else b""
    lines = [line.removeprefix(indent) for line in data.splitlines()]
    files: list[FileDiff] = []
    hunk: Hunk | None = None
    unmarked = 0  # the line at which a hunk that is not complete met other text
    numbered = enumerate(lines, 1)
    for number, line in numbered:
        following = lines[number : number + 2]
        if _NOT_AN_EDIT.match(line):
            raise PatchError(number, ONLY_EDITS)
        if line.startswith(b"--- ") and following and following[0].startswith(b"+++ "):
            files.append(FileDiff(number, _name(line[4:]), _name(next(numbered)[1][4:])))
            hunk, unmarked = None, 0
        elif match := _UPDATE.match(line):
            files.append(FileDiff(number, _name(match[1]), _name(match[1]), [Hunk(number)]))
            hunk, unmarked = files[-1].hunks[0], 0
        elif line.startswith(b"@@"):
            if not files:
                raise PatchError(number, "no `--- FILE` and `+++ FILE` lines come before this hunk")
            hunk, unmarked = _hunk(number, line), 0
            files[-1].hunks.append(hunk)
        elif _END_OF_HUNK.match(line) or _SIGNATURE.match(b"\n".join([line, *following])):
            hunk, unmarked = None, 0
        elif unmarked and line.startswith((b"+", b"-")):
            raise PatchError(unmarked, "each line of a hunk must start with a space, + or -")
        elif hunk and line[:1] in b" +-":
            hunk.rows.append((number, line[:1] or b" ", line[1:]))
        elif hunk and not line.startswith(b"\\"):
            _drop_blank_end(hunk)
            unmarked = 0 if hunk.is_complete() else number
            hunk = None
    if not files:
        raise PatchError(1, "not a unified diff: it has no `--- FILE` and `+++ FILE` lines")
    for file in files:
        if not file.hunks:
            raise PatchError(file.line, "no `@@` line follows this header")
    return files


def preamble(data: bytes) -> bytes:
    """Give what stands before a patch's first header, such as comments and a description."""
    header = re.search(rb"(?m)^ *(diff |Index: |--- .*\n *\+\+\+ |\*\*\* |```|~~~)", data)
    return data[: header.start()] if header else b""


def hunk_edits(hunk: Hunk, path: str, source: Source) -> list[Edit]:
    """One edit for each run of changed lines, with the line endings of the source."""
    _drop_blank_end(hunk)
    if all(mark == b" " for _, mark, _ in hunk.rows):
        return []
    lines = split_lines(source.text)
    rows = [(number, mark, _decode(number, text, source)) for number, mark, text in hunk.rows]
    at = _locate(hunk, [(n, text.rstrip()) for n, mark, text in rows if mark != b"+"], path, lines)
    newline = "\r\n" if lines and lines[0].endswith("\r\n") else "\n"
    edits = []
    start, added = at, ""
    for _, mark, text in [*rows, (0, b" ", "")]:
        if mark == b"+":
            added += text + newline
            continue
        if mark == b" ":
            if added and start == len(lines) > 0 and not lines[-1].endswith(("\n", "\r")):
                start, added = start - 1, lines[-1] + newline + added
            if added.splitlines() != "".join(lines[start:at]).splitlines():
                edits.append(Edit(path, start + 1, at, added))
            start, added = at + 1, ""
        at += 1
    return edits


def _locate(hunk: Hunk, old: list[tuple[int, str]], path: str, lines: list[str]) -> int:
    """How many lines of the source come before the hunk."""
    if not old:
        if hunk.start is None or hunk.start > len(lines) or not hunk.is_complete():
            raise PatchError(hunk.line, "the hunk needs unchanged lines that show where it belongs")
        return hunk.start
    present = [line.rstrip() for line in lines]
    places = list(range(len(present) + 1))
    for offset, (number, text) in enumerate(old):
        places = [at for at in places if present[at + offset : at + offset + 1] == [text]]
        if not places:
            where = "at that place" if text in present else "any more"
            raise StalePatch(number, f"{path} has no line {text.strip()!r} {where}")
    if len(places) == 1:
        return places[0]
    if hunk.start is not None and hunk.start - 1 in places:
        return hunk.start - 1
    raise PatchError(
        hunk.line,
        f"ambiguous: the hunk fits {path} at line {places[0] + 1} and at line {places[1] + 1}; "
        "add unchanged lines around it",
    )


def _hunk(number: int, header: bytes) -> Hunk:
    if match := _RANGES.match(header):
        return Hunk(number, int(match[1]), (int(match[2] or 1), int(match[3] or 1)))
    return Hunk(number)


def _drop_blank_end(hunk: Hunk) -> None:
    """Empty lines after a hunk look like unchanged lines that have lost their space."""
    while hunk.rows and not b"".join(hunk.rows[-1][1:]).strip() and not hunk.is_complete():
        hunk.rows.pop()


def _name(text: bytes) -> str:
    name = _TIMESTAMP.sub(b"", text).strip()
    if name.startswith(b'"') and name.endswith(b'"'):  # git quotes odd names as C does
        unescape = {b"t": b"\t", b"n": b"\n"}
        name = re.sub(
            rb"\\([0-3][0-7][0-7])|\\(.)",
            lambda m: bytes([int(m[1], 8)]) if m[1] else unescape.get(m[2], m[2]),
            name[1:-1],
        )
        return os.fsdecode(name)
    return os.fsdecode(name).replace("\\", "/")


def _decode(number: int, text: bytes, source: Source) -> str:
    try:
        return text.decode(source.encoding)
    except UnicodeDecodeError:
        raise PatchError(number, f"the line is not {source.encoding}, as its file is") from None
