"""Source files as text that encodes back to the same bytes, and edits to that text."""

import io
import tokenize
from collections.abc import Iterable
from pathlib import Path

from pytest_reqmut.core.model import Edit, Source


def read_source(path: Path) -> Source:
    """Decode a file as Python does. Like Python, it may raise SyntaxError or UnicodeError."""
    data = path.read_bytes()
    encoding, _ = tokenize.detect_encoding(io.BytesIO(data).readline)
    return Source(data.decode(encoding), encoding)


def split_lines(text: str) -> list[str]:
    """Split into lines as Python counts them: `str.splitlines` also breaks at form feeds."""
    return io.StringIO(text, newline="").readlines()


def apply_edits(text: str, edits: Iterable[Edit]) -> str:
    lines = split_lines(text)
    for edit in sorted(edits, key=lambda edit: (edit.start, edit.end), reverse=True):
        lines[edit.start - 1 : edit.end] = [edit.text]
    return "".join(lines)
