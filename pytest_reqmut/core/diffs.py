"""Edits as a unified diff that `git apply` takes once it is encoded as UTF-8."""

import difflib
import subprocess
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from pathlib import Path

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
    header = f"--- {_name('a', path)}\n+++ {_name('b', path)}\n"
    # Git counts lines by LF alone, and compares bytes.
    if source.text.count("\r") == source.text.count("\r\n"):
        for context in (CONTEXT, 1):
            hunks = _hunks(lines, changes, context)
            if source.encoding.startswith("utf-8") or _reads_the_same(hunks, source.encoding):
                return header + hunks
    old, patched = source.text, apply_edits(source.text, edits)
    binary = _binary(path, old.encode(source.encoding), patched.encode(source.encoding))
    return binary or header + _hunks(lines, changes, CONTEXT)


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
    """An empty range names the line before it."""
    return f"{start + 1 if size else start},{size}"


def _binary(path: str, old: bytes, new: bytes) -> str:
    """Have git write a binary patch, which is plain ASCII. Without git, there is none."""
    with tempfile.TemporaryDirectory(prefix="reqmut-") as folder:
        Path(folder, "old").write_bytes(old)
        Path(folder, "new").write_bytes(new)
        attributes = Path(folder, "attributes")
        attributes.write_text("* binary\n")
        options = "--no-index", "--binary", "--no-color", "--no-ext-diff", "--no-textconv"
        command = ["git", "-c", f"core.attributesFile={attributes}", "diff", *options, "old", "new"]
        try:
            patch = subprocess.run(command, cwd=folder, capture_output=True).stdout
        except OSError:
            return ""
    if b"\nGIT binary patch\n" not in patch:
        return ""
    body = patch.decode("ascii").partition("\n")[2]
    return f"diff --git {_name('a', path, '')} {_name('b', path, '')}\n{body}"
