"""The project as an errand finds it, and ways to turn it into a mutant in a forked process."""

from __future__ import annotations

import importlib
import os
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from pathlib import PurePosixPath

from pytest_reqmut.core.model import Edit
from pytest_reqmut.propose.search.api import Api
from pytest_reqmut.propose.search.cases import LINES_PER_FILE, Line, Project
from pytest_reqmut.propose.search.child import Child
from pytest_reqmut.propose.search.guard import Forbidden, Guard
from pytest_reqmut.worker import overlay
from pytest_reqmut.worker.swap import Swapper

_IMPORT_SECONDS = 10


class Programs:
    def __init__(self, project: Project) -> None:
        self.project = project
        self.first_lines = {
            path: index * LINES_PER_FILE for index, path in enumerate(sorted(project.sources))
        }
        self._overlay = overlay.current()
        self.path_of = cache(self._overlay.project_path)
        self._swapper = Swapper()  # it cannot see what `gc.freeze` has put away

    def first_line(self, filename: str) -> Line | None:
        return self.first_lines.get(self.path_of(filename) or "")

    def is_test(self, filename: str) -> bool:
        path = self.path_of(filename) if filename else None
        if path is None or path in self.first_lines:
            return False
        folders = {"test", "tests", "testing", "conftest.py"} & set(PurePosixPath(path).parts)
        return bool(folders) or path in self.project.test_files

    def read_api(self) -> Api:
        """Modules that tests import late, or only in child processes, are imported first."""
        missing = sorted(self.project.imported - set(self._overlay.loaded))
        names = [name for path in missing if (name := self._module_name(path))]
        with Child(_Importer) as child:
            for name in names:
                if child.call("is_harmless", name, seconds=_IMPORT_SECONDS):
                    with suppress(Exception):
                        importlib.import_module(name)
        if names:
            self._swapper = Swapper()
        return Api(lambda filename: self.first_line(filename) is not None, self.is_test)

    def _module_name(self, path: str) -> str | None:
        file = PurePosixPath(os.path.realpath(os.path.join(self.project.root, path)))
        roots = [os.path.realpath(each) for each in sys.path]
        names = [file.with_suffix("").relative_to(r).parts for r in roots if file.is_relative_to(r)]
        parts = min(names, key=len, default=("__main__",))
        return None if "__main__" in parts else ".".join(parts).removesuffix(".__init__")

    def swap(self, edits: Sequence[Edit], at_import: bool) -> Callable[[], object] | None:
        """A function that makes the edit in the loaded code, where that equals a new import."""
        if at_import or len(edits) != 1:
            return None
        return self._swapper.prepare(edits[0].path, edits[0].start, edits[0].end, edits[0].text)

    def forget(self, edits: Sequence[Edit]) -> None:
        """From now on the project's modules are imported anew, with the edits."""
        self._overlay.serve((edit.path, edit.start, edit.end, edit.text) for edit in edits)
        for name, module in sys.modules.copy().items():
            filename = getattr(module, "__dict__", {}).get("__file__")
            if isinstance(filename, str) and filename.endswith(".py") and self.path_of(filename):
                ours = name.partition(".")[0] == __name__.partition(".")[0]
                if not ours and not self.is_test(filename):
                    del sys.modules[name]


class _Importer:
    """Finds out whether a file is a module, or a script that does its work when imported."""

    sealed = True

    def is_harmless(self, name: str) -> bool:
        guard = Guard(lambda _: False, __name__)
        guard.active = True
        try:
            importlib.import_module(name)
        except (Exception, SystemExit, Forbidden):
            return False
        finally:
            guard.active = False
        return not guard.seen
