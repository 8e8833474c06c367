"""Under PYTHONDONTWRITEBYTECODE, keeps bytecode in the run's own folder.

Otherwise each job would compile all that has no bytecode yet, pytest's plugins included.
"""

import os
import sys
from importlib.machinery import SourceFileLoader


def folder_of(worker_folder: str) -> str:
    """All workers share it."""
    return os.path.join(os.path.dirname(worker_folder), "__pycache__")


def keep_in(folder: str) -> None:
    if not sys.dont_write_bytecode:
        return
    sys.dont_write_bytecode, sys.pycache_prefix = False, folder
    get_data = SourceFileLoader.get_data

    def get_ours_or_installed(loader: SourceFileLoader, path: str) -> bytes:
        try:
            return get_data(loader, path)
        except OSError:
            if not str(path).startswith(folder):
                raise
            name = os.path.basename(path)
            return get_data(loader, os.path.join(os.path.dirname(loader.path), "__pycache__", name))

    SourceFileLoader.get_data = get_ours_or_installed  # type: ignore[assignment]
