"""Serves edited text in place of files on disk, to every way that Python loads a source file."""

from __future__ import annotations

import builtins
import io
import os
import sys
from importlib.machinery import SourceFileLoader

from pytest_reqmut.worker.board import LOADED, Board

TYPE_CHECKING = False  # child processes load this module, and `typing` is slow to import
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable
    from types import CodeType
    from typing import Any

    from pytest_reqmut.worker.messages import LineEdit

_open = builtins.open
_NOTHING = compile("", "<served>", "exec")


class Overlay:
    def __init__(self, root: str, aliases: dict[str, str], folder: str, board: Board) -> None:
        self.root = root
        self.aliases = aliases
        self.folder = folder
        self.board = board
        self.edits: dict[str, list[LineEdit]] = {}
        self.loaded: dict[str, str] = {}
        """The file name under which each project file was loaded."""
        self.before_load: Callable[[str, str, str], None] | None = None
        """Called with the project path, the file name and the module name."""
        self.stand_in: list[CodeType] | None = None
        """Set by `before_load`: code to run in place of the file that is about to load."""
        self._paths: dict[str, str | None] = {}
        get_code = SourceFileLoader.get_code

        def get_served_code(loader: SourceFileLoader, name: str) -> CodeType | None:
            data = self.load(loader.path, name)
            if codes := self.stand_in:
                self.stand_in = None
                space = vars(sys.modules[name])
                for code in codes:
                    exec(code, space)
                return _NOTHING
            if data is None:
                return get_code(loader, name)
            return loader.source_to_code(data, loader.path)

        get_served_code.overlay = self  # type: ignore[attr-defined]
        SourceFileLoader.get_code = get_served_code  # type: ignore[assignment]

    def project_path(self, filename: str) -> str | None:
        filename = os.path.abspath(filename)
        if filename not in self._paths:
            self._paths[filename] = project_path(filename, self.root, self.aliases)
        return self._paths[filename]

    def serve(self, edits: Iterable[LineEdit]) -> None:
        self.edits = {}
        for edit in edits:
            self.edits.setdefault(edit[0], []).append(edit)

    def load(self, filename: str, module: str) -> bytes | None:
        """The edited bytes of a file that is about to run, or None if it has no edits."""
        path = self.project_path(filename)
        if path is None:
            return None
        if self.before_load:
            self.before_load(path, filename, module)
        self.loaded[path] = filename
        return self._edited(path) if path in self.edits and not self.stand_in else None

    def read_lines(self, path: str) -> tuple[list[str], str]:
        import tokenize

        with _open(os.path.join(self.root, path), "rb") as file:
            data = file.read()
        encoding, _ = tokenize.detect_encoding(io.BytesIO(data).readline)
        return io.StringIO(data.decode(encoding), newline="").readlines(), encoding

    def _edited(self, path: str) -> bytes:
        lines, encoding = self.read_lines(path)
        for _, start, end, text in sorted(self.edits[path], reverse=True):
            lines[start - 1 : end] = [text]
        self.board.slots[LOADED] = 1
        return "".join(lines).encode(encoding)

    def serve_to_readers(self) -> None:
        """For `runpy.run_path`, `exec(open(...).read())` and `inspect.getsource`."""
        import tokenize

        builtins.open = io.open = tokenize._builtin_open = _Opener(self, _open)  # type: ignore[attr-defined]
        io.open_code = _Opener(self, io.open_code)  # type: ignore[assignment]
        if accessor := getattr(sys.modules.get("pathlib"), "_NormalAccessor", None):  # Python 3.10
            accessor.open = io.open
        if linecache := sys.modules.get("linecache"):
            linecache.clearcache()

    def copy_for(self, name: Any) -> str | None:
        if isinstance(name, str | os.PathLike) and str(name).endswith(".py"):
            path = self.project_path(os.fspath(name))
            if path is not None and path in self.edits:
                copy = os.path.join(self.folder, "tmp", f"served-{os.getpid()}-{hash(path)}")
                with _open(copy, "wb") as file:
                    file.write(self._edited(path))
                return copy
        return None


class _Opener:
    """Not a function, which would turn into a method where a class holds `open`."""

    def __init__(self, overlay: Overlay, original: Callable[..., Any]) -> None:
        self.overlay = overlay
        self.original = original

    def __call__(self, file: Any, *args: Any, **options: Any) -> Any:
        mode = args[0] if args else options.get("mode", "r")
        copy = self.overlay.copy_for(file) if set(mode) <= set("rbt") else None
        return self.original(copy or file, *args, **options)


def project_path(filename: str, root: str, aliases: dict[str, str]) -> str | None:
    real = os.path.realpath(filename)
    if real in aliases:
        return aliases[real]
    if not real.startswith(os.path.join(root, "")):
        return None
    parts = real[len(root) :].lstrip(os.sep).split(os.sep)
    return None if "site-packages" in parts else "/".join(parts)


def current() -> Overlay:
    return SourceFileLoader.get_code.overlay  # type: ignore[attr-defined, no-any-return]
