"""The rootdir as it was at the merge base, in a temporary folder."""

import os
import shutil
import stat
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath

from pytest_reqmut.core.files import project_files
from pytest_reqmut.core.git import FileChange, Repository
from pytest_reqmut.worker.pool.workspace import LEFT_OUT, copy_rewritten_tests, is_worth_copying


@contextmanager
def base_folder(repository: Repository, changes: Sequence[FileChange]) -> Iterator[Path]:
    """Make a copy of the work tree with the changes undone.

    Unlike a checkout, that has the submodules and the ignored files, such as `.env` or a built
    extension, that tests may need. What is ignored and large is only linked.
    """
    root = repository.root
    changed = {change.path for change in changes}
    old = [change for change in changes if change.blob and not change.old_path.startswith("../")]
    kept = set(project_files(root)).difference(changed).union(change.old_path for change in old)
    folders = {str(folder) for path in kept for folder in PurePosixPath(path).parents}
    touched = {str(folder) for path in changed for folder in PurePosixPath(path).parents}

    def copy(source: str, target: Path, prefix: str) -> None:
        target.mkdir()
        for entry in os.scandir(source):
            path, place = prefix + entry.name, target / entry.name
            if entry.name == "__pycache__" and str(PurePosixPath(prefix)) in folders:
                copy_rewritten_tests(entry.path, str(place))
            if path in changed or entry.name in (*LEFT_OUT, ".git") or entry.path == parent:
                continue
            with suppress(OSError):  # what cannot be read, the tests cannot read either
                if entry.is_symlink():
                    if path not in folders:  # or an old file would be restored through it
                        place.symlink_to(os.readlink(entry.path))
                elif not (path in folders or path in touched or is_worth_copying(entry)):
                    place.symlink_to(entry.path, entry.is_dir())
                elif entry.is_dir():
                    copy(entry.path, place, f"{path}/")
                    if path in touched:
                        place.rmdir()  # succeeds only if all its files are new
                else:
                    shutil.copy2(entry.path, place)

    with tempfile.TemporaryDirectory(prefix="reqmut-base-", ignore_cleanup_errors=True) as name:
        parent = os.path.realpath(name)
        folder = Path(parent, root.name or "project")
        copy(str(root), folder, "")
        if root == repository.top:  # so that the map and patches can follow their code there too
            git_folder = os.fsencode(repository.location("--git-dir"))
            (folder / ".git").write_bytes(b"gitdir: %b\n" % git_folder)
        for change in old:
            _restore(change, folder / change.old_path)
        yield folder


def _restore(change: FileChange, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.is_dir() and not path.is_symlink():  # what is left of a folder that replaced the file
        shutil.rmtree(path)
    path.unlink(missing_ok=True)
    if stat.S_ISLNK(change.old_mode):
        path.symlink_to(os.fsdecode(change.old))
    else:
        path.write_bytes(change.repository.checked_out(change))
        path.chmod(stat.S_IMODE(change.old_mode))
