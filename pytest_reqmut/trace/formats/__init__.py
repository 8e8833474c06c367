"""Each spec format has a reader, chosen by the file's suffix."""

import io
import re
from collections.abc import Sequence
from pathlib import Path

from pytest_reqmut.core import ids
from pytest_reqmut.trace.formats import blocks, prose, tables, tools
from pytest_reqmut.trace.formats.document import BadSpec, Document

TABLES = (".csv", ".tsv")
_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_MARKDOWN = (".md", ".markdown", ".mdx")
_TEXT = (".txt", ".text", ".rst", ".adoc", "")
_YAML = (".yml", ".yaml")
_OFFICE = (".xlsx", ".xls", ".ods", ".docx", ".doc", ".odt", ".pdf")


def is_known(path: Path) -> bool:
    """Whether to read a file that nobody named by itself."""
    suffix = path.suffix.lower()
    if suffix in _YAML:
        return _in_doorstop(path)
    known = (*TABLES, *_MARKDOWN, *_TEXT, ".sdoc", ".reqif")
    return path.name == "needs.json" or (suffix in known and bool(suffix or path.name.isupper()))


def parse(path: Path, data: bytes, patterns: Sequence[str]) -> Document:
    suffix = path.suffix.lower()
    if suffix in _OFFICE:
        raise BadSpec(f"{suffix} files are not read; save it as CSV, Markdown or text")
    text = _decode(data)
    own = tuple(map(re.compile, patterns))
    if suffix in _YAML or (suffix == ".md" and _in_doorstop(path) and text.startswith("---")):
        return tools.read_doorstop(path, text)
    if suffix == ".sdoc":
        return tools.read_strictdoc(text)
    if suffix == ".json":
        return tools.read_needs(text)
    if suffix == ".reqif":
        return tools.read_reqif(text)
    text = ids.plain_hyphens(text)
    if suffix in TABLES:
        return tables.read_csv(text, own)
    if suffix in _MARKDOWN:
        return prose.read_prose(blocks.markdown_blocks(text), own)
    return prose.read_prose(blocks.text_blocks(text), own)


def _in_doorstop(path: Path) -> bool:
    return path.with_name(".doorstop.yml").exists()


def _decode(data: bytes) -> str:
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise BadSpec("not UTF-8 text; save it as UTF-8", line) from None
    if "\0" in text:
        raise BadSpec("not UTF-8 text; save it as UTF-8", text.count("\n", 0, text.find("\0")) + 1)
    return _COLOUR.sub("", io.StringIO(text, newline=None).read())
