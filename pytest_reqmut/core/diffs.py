"""Edits as a unified diff that `git apply` takes once it is encoded as UTF-8."""

import base64
import difflib
import hashlib
import zlib
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from string import ascii_lowercase, ascii_uppercase

from pytest_reqmut.core.model import Edit, Source
from pytest_reqmut.core.sources import apply_edits, split_lines

CONTEXT = 3
_BOM = "\ufeff"
_Change = tuple[int, int, list[str]]
"""Lines `[start:stop]` of the file, and what they become."""


def unified_diff(edits: Iterable[Edit], sources: Mapping[str, Source]) -> str:
    by_path: dict[str, list[Edit]] = {}
    for edit in sorted(edits, key=lambda edit: (edit.path, edit.start, edit.end)):
        by_path.setdefault(edit.path, []).append(edit)
    return "".join(_file_diff(path, sources[path], found) for path, found in by_path.items())


@lru_cache(maxsize=8)
def _lines(text: str) -> list[str]:
    return split_lines(text)


def _file_diff(path: str, source: Source, edits: list[Edit]) -> str:
    lines = _lines(source.text)
    changes = [(edit.start - 1, edit.end, split_lines(edit.text)) for edit in edits]
    if source.encoding == "utf-8-sig" and lines:
        lines = [_BOM + lines[0], *lines[1:]]
        start, stop, new = changes[0]
        if start == 0:
            new = new if stop else [*new, lines[0][1:]]
            changes[0] = (0, max(stop, 1), split_lines(_BOM + "".join(new)))
    # Git counts lines by LF alone, and compares bytes.
    if source.text.count("\r") == source.text.count("\r\n"):
        for context in (CONTEXT, 1):
            hunks = _hunks(lines, changes, context)
            if source.encoding.startswith("utf-8") or _reads_the_same(hunks, source.encoding):
                return f"--- {_name('a', path)}\n+++ {_name('b', path)}\n{hunks}"
    new_text = apply_edits(source.text, edits)
    return _binary(path, source.text.encode(source.encoding), new_text.encode(source.encoding))


def _reads_the_same(text: str, encoding: str) -> bool:
    return text.encode(encoding, "replace") == text.encode()


def _name(side: str, path: str, ending: str = "\t") -> str:
    name = f"{side}/{path}"
    if any(char in '"\\' or char < " " for char in name):
        escaped = (f"\\{ord(c):03o}" if c in '"\\' or c < " " else c for c in name)
        return f'"{"".join(escaped)}"'
    return name + ending if " " in name else name


def _hunks(lines: Sequence[str], changes: list[_Change], context: int) -> str:
    groups: list[list[_Change]] = []
    for change in changes:
        if groups and change[0] - groups[-1][-1][1] <= 2 * context:
            groups[-1].append(change)
        else:
            groups.append([change])
    out, shift = [], 0
    for group in groups:
        first = at = max(group[0][0] - context, 0)
        last = min(group[-1][1] + context, len(lines))
        rows: list[str] = []
        for start, stop, new in group:
            rows += [f" {line}" for line in lines[at:start]]
            rows += _rows(lines[start:stop], new)
            at = stop
        rows += [f" {line}" for line in lines[at:last]]
        grown = sum(len(new) - (stop - start) for start, stop, new in group)
        size = last - first
        out.append(f"@@ -{_range(first, size)} +{_range(first + shift, size + grown)} @@\n")
        out += [r if r.endswith("\n") else f"{r}\n\\ No newline at end of file\n" for r in rows]
        shift += grown
    return "".join(out)


def _rows(old: Sequence[str], new: Sequence[str]) -> list[str]:
    """The first line always shows as changed, since that is the line a mutant is reported on."""
    rows = [f"-{line}" for line in old[:1]]
    old = old[1:]
    for tag, i, j, k, m in difflib.SequenceMatcher(None, old, new).get_opcodes():
        if tag == "equal":
            rows += [f" {line}" for line in old[i:j]]
        else:
            rows += [f"-{line}" for line in old[i:j]] + [f"+{line}" for line in new[k:m]]
    return rows


def _range(start: int, size: int) -> str:
    return f"{start + bool(size)},{size}"


def _binary(path: str, old: bytes, new: bytes) -> str:
    ids = [
        hashlib.sha1(b"blob %d\0%b" % (len(data), data), usedforsecurity=False).hexdigest()
        for data in (old, new)
    ]
    packed = zlib.compress(new)
    sizes = ascii_uppercase + ascii_lowercase
    chunks = (packed[at : at + len(sizes)] for at in range(0, len(packed), len(sizes)))
    rows = "".join(f"{sizes[len(c) - 1]}{base64.b85encode(c, pad=True).decode()}\n" for c in chunks)
    return (
        f"diff --git {_name('a', path, '')} {_name('b', path, '')}\nindex {ids[0]}..{ids[1]}\n"
        f"GIT binary patch\nliteral {len(new)}\n{rows}\n"
    )
