"""What git knows: the merge base, the files that differ from it, and their old contents."""

import os
import subprocess
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cached_property
from pathlib import Path

import pytest

_FETCH_ALL = "run `git fetch --unshallow`, or set fetch-depth: 0 (GitHub) or GIT_DEPTH: 0 (GitLab)"
_SUBMODULE = b"160000"


@dataclass
class Change:
    """A file that differs from the merge base. Paths are absolute, with symlinks resolved."""

    repository: "Repository"
    path: Path
    old_path: Path
    blob: str | None
    """Git's name for the old contents; None for a new file."""

    @cached_property
    def old(self) -> bytes:
        return self.repository.read("cat-file", "blob", self.blob) if self.blob else b""

    @cached_property
    def new(self) -> bytes:
        return self.path.read_bytes() if self.path.is_file() else b""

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
    """The work tree around a folder, compared with its merge base with a ref."""

    def __init__(self, folder: Path, ref: str) -> None:
        self.ref = ref
        self.top = folder
        top = self.read("rev-parse", "--show-toplevel").removesuffix(b"\n")
        self.top = Path(os.fsdecode(top)).resolve()
        self.base = self._merge_base()

    def changes(self) -> list[Change]:
        """Committed, staged, unstaged and untracked. A file that only moved is among them."""
        # The raw format with -z is the same whatever the user's configuration and file names.
        raw = self.read("diff", "--raw", "-z", "--no-abbrev", "--find-renames", self.base, "--")
        fields = iter(raw.split(b"\0")[:-1])
        found: dict[Path, Change] = {}
        for record in fields:
            old_mode, mode, blob, _, status = record[1:].split()
            old_path = self._path(next(fields))
            path = self._path(next(fields)) if status[:1] in b"RC" else old_path
            if _SUBMODULE not in (old_mode, mode):
                found[path] = Change(self, path, old_path, blob.decode() if int(blob, 16) else None)
        for name in self.read("ls-files", "-z", "--others", "--exclude-standard").split(b"\0")[:-1]:
            path = self._path(name)
            found.setdefault(path, Change(self, path, path, None))
        return _join_moves(list(found.values()))

    def read(self, *args: str) -> bytes:
        done = self._run(*args)
        if done.returncode:
            said = os.fsdecode(done.stderr).strip().partition("\n")[0].removeprefix("fatal: ")
            raise self._error(f"git failed in {self.top}: {said}")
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

    def _run(self, *args: str) -> "subprocess.CompletedProcess[bytes]":
        try:
            return subprocess.run(
                ["git", *args], cwd=self.top, stdin=subprocess.DEVNULL, capture_output=True
            )
        except OSError as error:
            raise self._error(f"cannot run git: {error.strerror}") from None

    def _path(self, name: bytes) -> Path:
        return self.top / os.fsdecode(name)

    def _error(self, problem: str) -> pytest.UsageError:
        return pytest.UsageError(f"--reqmut-diff={self.ref}: {problem}")


def _join_moves(changes: list[Change]) -> list[Change]:
    """Git sees a Python file that moved without `git add` as one deleted and one untracked."""
    code = [change for change in changes if change.path.suffix == ".py"]
    gone = {change.old: change for change in code if change.blob and not change.path.exists()}
    moved = set()
    for change in code:
        if gone and not change.blob and (was := gone.pop(change.new, None)):
            change.old_path, change.blob = was.path, was.blob
            moved.add(was.path)
    return [change for change in changes if change.path not in moved]


def _same_start(old: list[bytes], new: list[bytes]) -> int:
    differing = (index for index, (a, b) in enumerate(zip(old, new, strict=False)) if a != b)
    return next(differing, min(len(old), len(new)))


def _has_code(lines: list[bytes]) -> bool:
    return any(line.strip()[:1] not in b"#" for line in lines)
