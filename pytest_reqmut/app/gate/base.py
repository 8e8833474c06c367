"""The rootdir as it was at the merge base, in a temporary folder."""

import os
import shutil
import stat
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from pytest_reqmut.core.files import is_generated
from pytest_reqmut.core.git import FileChange, Repository


@contextmanager
def base_folder(repository: Repository, changes: Sequence[FileChange]) -> Iterator[Path]:
    """A copy of the work tree with the changes undone.

    Unlike a checkout, that has the submodules and the ignored files, such as `.env` or a built
    extension, that tests may need.
    """
    root = repository.root
    with tempfile.TemporaryDirectory(prefix="reqmut-base-", ignore_cleanup_errors=True) as parent:
        folder = Path(parent).resolve() / (root.name or "project")
        changed = {str(root / change.path) for change in changes}

        def left_out(inside: str, names: list[str]) -> list[str]:
            paths = {name: os.path.join(inside, name) for name in names}
            return [
                name
                for name, path in paths.items()
                if path in changed or path == str(folder.parent) or is_generated(path)
            ]

        with suppress(shutil.Error):  # sockets and unreadable files; the rest is copied
            shutil.copytree(root, folder, symlinks=True, ignore=left_out)
        for change in changes:
            if not change.path.startswith("../"):
                with suppress(OSError):  # a folder that holds only new files was not there
                    os.removedirs((folder / change.path).parent)
        for change in changes:
            if change.blob and not change.old_path.startswith("../"):
                _restore(change, folder / change.old_path)
        folder.mkdir(parents=True, exist_ok=True)
        yield folder


def _restore(change: FileChange, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.unlink(missing_ok=True)
    if stat.S_ISLNK(change.old_mode):
        path.symlink_to(os.fsdecode(change.old))
    else:
        path.write_bytes(change.repository.checked_out(change))
        path.chmod(stat.S_IMODE(change.old_mode))
