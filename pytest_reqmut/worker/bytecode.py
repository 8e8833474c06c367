"""Hooks into pytest's assertion rewriter, and compiled code that a run's processes share."""

from __future__ import annotations

import marshal
import os
import pickle
import sys
from collections.abc import Callable
from contextlib import suppress
from importlib.machinery import SourceFileLoader
from importlib.util import source_hash
from pathlib import Path
from types import CodeType
from typing import Any

from _pytest.assertion import rewrite

from pytest_reqmut.worker.overlay import Overlay


def serve_rewritten_modules(overlay: Overlay) -> None:
    """Pytest loads plugins, and files named on its command line, with a loader of its own."""
    read_pyc, wants_rewrite = rewrite._read_pyc, rewrite.AssertionRewritingHook._should_rewrite

    def read_served(source: Path, *args: Any) -> CodeType | None:
        data = overlay.load(str(source), "")
        if data is None:
            code = read_pyc(source, *args)  # after a move, it may still name the old folder
            return code if code and code.co_filename == str(source) else None
        return compile(data, str(source), "exec", dont_inherit=True)

    def should_rewrite(hook: Any, name: str, filename: str, state: Any) -> bool:
        """Libraries do without, and keep their .pyc files: only their messages would differ."""
        return "site-packages" not in filename and wants_rewrite(hook, name, filename, state)

    rewrite._read_pyc = read_served  # type: ignore[assignment]
    rewrite.AssertionRewritingHook._should_rewrite = should_rewrite  # type: ignore[method-assign, assignment]


def share_compiled_code(overlay: Overlay, folder: str) -> None:
    """Where Python may not write .pyc files, every job would compile all that it loads."""
    if not sys.dont_write_bytecode:
        return
    to_code, rewrite_test = SourceFileLoader.source_to_code, rewrite._rewrite_test

    def shared(key: bytes, make: Callable[[], tuple[Any, CodeType]]) -> tuple[Any, CodeType]:
        name = os.path.join(folder, source_hash(key).hex())
        with suppress(OSError), open(name, "rb") as file:
            extra, data = pickle.load(file)
            return extra, marshal.loads(data)
        extra, code = make()
        with suppress(OSError):
            with open(draft := f"{name}.{os.getpid()}", "wb") as file:
                pickle.dump((extra, marshal.dumps(code)), file)
            os.replace(draft, name)
        return extra, code

    def source_to_code(loader: Any, data: Any, path: Any, *args: Any, **options: Any) -> Any:
        def make() -> tuple[None, CodeType]:
            return None, to_code(loader, data, path, *args, **options)

        if options or not isinstance(data, bytes) or overlay.project_path(path) in overlay.edits:
            return make()[1]
        return shared(os.fsencode(path) + data, make)[1]

    def rewrite_shared(path: Path, config: Any) -> Any:
        key = b"rewritten" + os.fsencode(path) + path.read_bytes()
        return shared(key, lambda: rewrite_test(path, config))

    SourceFileLoader.source_to_code = source_to_code  # type: ignore[assignment, method-assign]
    rewrite._rewrite_test = rewrite_shared  # type: ignore[assignment]
