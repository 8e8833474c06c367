"""Backups of the project files that a mutant is about to change, and putting them back."""

import os

_PATH, _COPY = "path", "copy"


def back_up(folder: str, path: str) -> None:
    import shutil
    import tempfile

    journal = os.path.join(folder, "journal")
    entry = tempfile.mkdtemp(prefix=f"{len(os.listdir(journal)):08}-", dir=journal)
    if os.path.isdir(path) and not os.path.islink(path):
        shutil.copytree(path, os.path.join(entry, _COPY), symlinks=True)
    elif os.path.isfile(path) or os.path.islink(path):
        shutil.copy2(path, os.path.join(entry, _COPY), follow_symlinks=False)
    elif os.path.lexists(path):
        return
    with open(os.path.join(entry, _PATH), "wb") as note:  # last, so that a cut backup is not used
        note.write(os.fsencode(path))


def restore(folder: str) -> list[str]:
    """Undo the job's changes. Return the files that it had changed or deleted."""
    journal = os.path.join(folder, "journal")
    damaged: dict[str, bool] = {}
    for name in sorted(os.listdir(journal), reverse=True):
        entry = os.path.join(journal, name)
        if os.path.exists(note := os.path.join(entry, _PATH)):
            with open(note, "rb") as file:
                path = os.fsdecode(file.read())
            copy = os.path.join(entry, _COPY)
            if os.path.lexists(copy):
                damaged.update(dict.fromkeys(_put_back(copy, path), True))
            elif path:
                remove(path)
                damaged = {old: True for old in damaged if os.path.lexists(old)}
        remove(entry)
    return sorted(damaged)


def _put_back(copy: str, path: str) -> list[str]:
    import filecmp
    import shutil

    if os.path.isdir(copy) and not os.path.islink(copy):
        if not os.path.isdir(path):
            remove(path)
            os.makedirs(path)
        pairs = [(os.path.join(copy, name), os.path.join(path, name)) for name in os.listdir(copy)]
        return [changed for pair in pairs for changed in _put_back(*pair)]
    if os.path.isfile(path) and os.path.isfile(copy) and filecmp.cmp(copy, path, shallow=False):
        shutil.copymode(copy, path)
        return []
    if os.path.islink(copy) or not os.path.isfile(path):
        remove(path)
    os.makedirs(os.path.dirname(path), exist_ok=True)
    shutil.copy2(copy, path, follow_symlinks=False)
    return [path]


def remove(path: str) -> None:
    import shutil

    if os.path.isdir(path) and not os.path.islink(path):
        shutil.rmtree(path, ignore_errors=True)
    elif os.path.lexists(path):
        os.unlink(path)
