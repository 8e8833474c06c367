"""What git knows: the merge base, the files that differ from it, and their old contents."""

import os
import shutil
import subprocess
import tempfile
from contextlib import suppress
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cache, cached_property
from pathlib import Path

import pytest

from pytest_reqmut.core.files import is_generated

_FETCH_ALL = "run `git fetch --unshallow`, or set fetch-depth: 0 (GitHub) or GIT_DEPTH: 0 (GitLab)"
_SUBMODULE = b"160000"
_PLACES = ("GIT_DIR", "GIT_WORK_TREE")


@dataclass
class FileChange:
    """A file that differs from the merge base. Paths start at the rootdir, and may leave it."""

    repository: "Repository"
    path: str
    old_path: str
    blob: str | None = None
    """Git's name for the old contents; None for a new file."""
    old_mode: int = 0

    @cached_property
    def old(self) -> bytes:
        return self.repository.read("cat-file", "blob", self.blob) if self.blob else b""

    @cached_property
    def new(self) -> bytes:
        return (self.repository.root / self.path).read_bytes() if self.exists else b""

    @property
    def exists(self) -> bool:
        return (self.repository.root / self.path).is_file()

    @property
    def differs(self) -> bool:
        """In more than its name, mode and line endings."""
        return self.old.splitlines() != self.new.splitlines()

    @cached_property
    def lines(self) -> frozenset[int]:
        """Lines of the present file that are new or changed, or that border on deleted code."""
        old, new = self.old.splitlines(), self.new.splitlines()
        head = _same_start(old, new)
        tail = _same_start(old[head:][::-1], new[head:][::-1])
        old, new = old[head : len(old) - tail], new[head : len(new) - tail]
        lines: set[int] = set()
        for kind, was, was_end, now, now_end in SequenceMatcher(None, old, new).get_opcodes():
            if kind == "equal":
                continue
            lines.update(range(head + now + 1, head + now_end + 1))
            if _has_code(old[was:was_end]) and not _has_code(new[now:now_end]):
                lines.update((head + now, head + now_end + 1))
        return frozenset(lines)


class Repository:
    """The work tree around the rootdir, compared with its merge base with a ref."""

    def __init__(self, root: Path, ref: str, option: str = "--reqmut-diff") -> None:
        self.ref, self._option = ref, option
        self.root = self._top = root.resolve()
        self._env = _environment()
        self._top = self._location("--show-toplevel")
        self.base = self._merge_base()

    def changes(self) -> list[FileChange]:
        """Committed, staged, unstaged and untracked. A file that only moved is among them."""
        with tempfile.TemporaryDirectory() as folder:
            index = os.path.join(folder, "index")  # a copy, since `git diff` rewrites the index
            with suppress(FileNotFoundError):
                shutil.copy2(self._location("--git-path", "index"), index)
            # The raw format with -z is the same whatever the user's configuration and file names.
            form = "--raw", "-z", "--no-abbrev", "--find-renames"
            raw = self.read("diff", *form, self.base, "--", GIT_INDEX_FILE=index)
        fields = iter(raw.split(b"\0")[:-1])
        found: dict[str, FileChange] = {}
        for record in fields:
            old_mode, mode, blob, _, status = record[1:].split()
            old_path = self._name(next(fields))
            path = self._name(next(fields)) if status[:1] in b"RC" else old_path
            if _SUBMODULE not in (old_mode, mode):
                old = blob.decode() if int(blob, 16) else None
                found[path] = FileChange(self, path, old_path, old, int(old_mode, 8))
        generated = cache(lambda folder: is_generated(str(self._top / folder)))
        for name in self.read("ls-files", "-z", "--others", "--exclude-standard").split(b"\0")[:-1]:
            folders = Path(os.fsdecode(name)).parents[:-1]
            if not name.endswith(b"/") and not any(map(generated, folders)):
                path = self._name(name)
                found.setdefault(path, FileChange(self, path, path))
        return _join_moves(list(found.values()))

    def checked_out(self, change: FileChange) -> bytes:
        """The old contents as a checkout writes them, with line endings and filters applied."""
        path = Path(os.path.relpath(self.root / change.old_path, self._top)).as_posix()
        return self.read("cat-file", "--filters", f"{self.base}:{path}")

    def read(self, *args: str, **env: str) -> bytes:
        done = self._run(*args, **env)
        if done.returncode:
            said = os.fsdecode(done.stderr).strip().partition("\n")[0].removeprefix("fatal: ")
            raise self._error(f"git failed in {self._top}: {said}")
        return done.stdout

    def _merge_base(self) -> str:
        commit = self._commit(self.ref)
        if commit and (base := self._run("merge-base", commit, "HEAD").stdout):
            return base.decode().strip()
        if not commit and self._commit(f"origin/{self.ref}"):
            raise self._error(f"git knows no such ref; did you mean origin/{self.ref}?")
        problem = "it shares no history with HEAD" if commit else "git knows no such ref"
        if self.read("rev-parse", "--is-shallow-repository").strip() == b"true":
            problem += f" in this shallow clone; {_FETCH_ALL}"
        elif not commit:
            problem += "; name one branch, tag or commit, and fetch it if it is remote"
        raise self._error(problem)

    def _commit(self, ref: str) -> str:
        if ref.startswith(("-", "^")):
            return ""
        done = self._run("rev-parse", "--verify", "--quiet", f"{ref}^{{commit}}")
        return "" if done.returncode else done.stdout.decode().strip()

    def _location(self, *query: str) -> Path:
        answer = self.read("rev-parse", *query).removesuffix(b"\n")
        return (self._top / os.fsdecode(answer)).resolve()

    def _run(self, *args: str, **env: str) -> "subprocess.CompletedProcess[bytes]":
        try:
            return subprocess.run(
                ["git", *args],
                cwd=self._top,
                env={**self._env, **env},
                stdin=subprocess.DEVNULL,
                capture_output=True,
            )
        except OSError as error:
            raise self._error(f"cannot run git: {error.strerror}") from None

    def _name(self, name: bytes) -> str:
        return Path(os.path.relpath(self._top / os.fsdecode(name), self.root)).as_posix()

    def _error(self, problem: str) -> pytest.UsageError:
        return pytest.UsageError(f"{self._option}={self.ref}: {problem}")


def real_path(root: Path, path: str | Path) -> str:
    """The path under which a change to this file shows: git does not follow links."""
    return Path(os.path.relpath((root / path).resolve(), root.resolve())).as_posix()


def _environment() -> dict[str, str]:
    """A git hook's variables hold only at the top of the work tree, unless both are absolute."""
    spelled_out = all(os.path.isabs(os.environ.get(name, "")) for name in _PLACES)
    dropped = ("GIT_INDEX_FILE", *(() if spelled_out else _PLACES))
    return {name: value for name, value in os.environ.items() if name not in dropped}


def _join_moves(changes: list[FileChange]) -> list[FileChange]:
    """Git sees a Python file that moved without `git add` as one deleted and one untracked."""
    code = [change for change in changes if change.path.endswith(".py")]
    gone = {change.old: change for change in code if change.blob and not change.exists}
    moved = set()
    for change in code:
        if gone and not change.blob and (was := gone.pop(change.new, None)):
            change.old_path, change.blob, change.old_mode = was.path, was.blob, was.old_mode
            moved.add(was.path)
    return [change for change in changes if change.path not in moved]


def _same_start(old: list[bytes], new: list[bytes]) -> int:
    differing = (index for index, (a, b) in enumerate(zip(old, new, strict=False)) if a != b)
    return next(differing, min(len(old), len(new)))


def _has_code(lines: list[bytes]) -> bool:
    return any(line.strip()[:1] not in b"#" for line in lines)
