"""Each spec format has a reader, chosen by the file's suffix."""

import io
import re
import zipfile
from collections.abc import Sequence
from pathlib import Path

from pytest_reqmut.core import ids
from pytest_reqmut.trace.formats import blocks, office, prose, reqif, tables, tools
from pytest_reqmut.trace.formats.document import BadSpec, Document, NotSupported
from pytest_reqmut.trace.formats.lines import Patterns

MAX_UNPACKED = 50_000_000
TABLES = (".csv", ".tsv", ".xlsx", ".xlsm")
_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_MARKDOWN = (".md", ".markdown", ".mdx")
_TEXT = (".txt", ".text", ".rst", ".adoc", "")
_YAML = (".yml", ".yaml")
_EXTRAS = {".xlsx": "xlsx", ".xlsm": "xlsx", ".docx": "docx", ".reqifz": "reqif", ".reqif": "reqif"}
_SAVE_AS = {".xls": ".xlsx", ".ods": ".xlsx", ".doc": ".docx", ".odt": ".docx", ".pdf": "text"}
NO_READER = (*_YAML, ".json", ".toml", ".xml", ".html", ".htm", ".org", ".tex", ".typ", ".rtf")
"""Text formats that may hold a spec, or anything else."""
OFFICE = (".xlsx", ".xlsm", ".docx", *_SAVE_AS)


def is_known(path: Path) -> bool:
    """Whether to read a file that nobody named by itself."""
    suffix = path.suffix.lower()
    if suffix in _YAML:
        return tools.doorstop_folder(path) is not None
    known = (*TABLES, *_MARKDOWN, *_TEXT, *_EXTRAS, *_SAVE_AS, ".sdoc")
    return path.name == "needs.json" or (suffix in known and bool(suffix or path.name.isupper()))


def advice(path: Path) -> str:
    """What to do about a file that defines nothing."""
    suffix = path.suffix.lower()
    if suffix in TABLES:
        return "a table needs an ID column and a text column"
    if suffix in (".reqif", ".reqifz"):
        return "each object needs an attribute such as ReqIF.ForeignID or ID, and a text"
    if suffix in NO_READER and not is_known(path):
        return "export it as CSV or Markdown, or read it with the pytest_reqmut_read_spec hook"
    return "define each at the start of a line, as in '- R1: Orders ship free.'"


def parse(path: Path, data: bytes, patterns: Sequence[str]) -> Document:
    suffix = path.suffix.lower()
    own = tuple(map(re.compile, patterns))
    if suffix in _SAVE_AS:
        raise NotSupported(f"{suffix} files are not read; save it as {_SAVE_AS[suffix]}")
    if suffix in _EXTRAS:
        return _parse_with_extra(suffix, data, own)
    text = _decode(data, "'CSV UTF-8' or .xlsx" if suffix in TABLES else "UTF-8")
    if suffix in _YAML or (suffix == ".md" and text.startswith("---") and tools.is_item(path)):
        return tools.read_doorstop(path, text)
    if suffix == ".sdoc":
        return tools.read_strictdoc(text)
    if suffix == ".json":
        return tools.read_needs(text)
    text = ids.plain_hyphens(text)
    if suffix in TABLES:
        return tables.read_csv(text, own)
    if suffix in _MARKDOWN:
        return prose.read_prose(blocks.markdown_blocks(text), own)
    return prose.read_prose(blocks.text_blocks(text), own)


def _parse_with_extra(suffix: str, data: bytes, patterns: Patterns) -> Document:
    extra = _EXTRAS[suffix]
    try:
        if suffix == ".reqif":
            return reqif.read_reqif([_decode(data)])
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED:
                raise BadSpec(f"unpacks to more than the limit of {MAX_UNPACKED // 10**6} MB")
            if extra == "reqif":
                names = [name for name in archive.namelist() if name.lower().endswith(".reqif")]
                return reqif.read_reqif([_decode(archive.read(name)) for name in names])
            if extra == "xlsx":
                return tables.read_sheets(office.sheets(data, archive), patterns)
        return prose.read_prose(office.word_blocks(data), patterns)
    except ImportError:
        how = f"pip install 'pytest-reqmut[{extra}]'"
        raise NotSupported(f"reading {suffix} files needs an extra: {how}") from None
    except zipfile.BadZipFile:
        raise BadSpec(f"not a {suffix} file, or a damaged or password-protected one") from None
    except BadSpec:
        raise
    except Exception as error:  # the libraries raise anything from assertions to their own errors
        place = re.search(r"line (\d+)", str(error)) if extra == "reqif" else None
        problem = " ".join(str(error).split()) or type(error).__name__
        kind = "ReqIF" if extra == "reqif" else extra
        raise BadSpec(f"not valid {kind}: {problem}", int(place[1]) if place else 0) from None


def _decode(data: bytes, save_as: str = "UTF-8") -> str:
    problem = f"not UTF-8 text; save it as {save_as}"
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise BadSpec(problem, data.count(b"\n", 0, error.start) + 1) from None
    if "\0" in text:
        raise BadSpec(problem, text.count("\n", 0, text.find("\0")) + 1)
    return _COLOUR.sub("", io.StringIO(text, newline=None).read())
