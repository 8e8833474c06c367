"""What git knows: the merge base, the files that differ from it, and their old contents."""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cache, cached_property
from pathlib import Path

import pytest

from pytest_reqmut.core.files import is_generated

_FETCH_ALL = "run `git fetch --unshallow`, or set fetch-depth: 0 (GitHub) or GIT_DEPTH: 0 (GitLab)"
_SUBMODULE = b"160000"
_LFS_POINTER = b"version https://git-lfs."
HOOK_VARIABLES = ("GIT_DIR", "GIT_INDEX_FILE", "GIT_PREFIX", "GIT_WORK_TREE")
"""Git sets these for its hooks."""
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
        """The old contents, and for a file in Git LFS not just its pointer."""
        if not self.blob:
            return b""
        data = self.repository.read("cat-file", "blob", self.blob)
        return self.repository.checked_out(self) if data.startswith(_LFS_POINTER) else data

    @cached_property
    def new(self) -> bytes:
        return (self.repository.root / self.path).read_bytes() if self.exists else b""

    @property
    def exists(self) -> bool:
        return (self.repository.root / self.path).is_file()

    @property
    def differs(self) -> bool:
        """Whether more changed than its name, mode and line endings."""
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

    def __init__(self, root: Path, ref: str | None, option: str = "--reqmut-diff") -> None:
        """`option` opens each message. With no `ref`, the repository need have no commit."""
        self.ref, self._option = ref or "", option
        self.root = self.top = root.resolve()
        self._env = _environment()
        self.top = self.location("--show-toplevel")
        """The top of the work tree."""
        self.base = "" if ref is None else self._merge_base()
        self.not_checked_out: list[str] = []
        """Changed files that a sparse checkout leaves out. `changes` finds them, and omits them."""

    def changes(self) -> list[FileChange]:
        """List the committed, staged, unstaged and untracked changes, and files that moved."""
        with tempfile.TemporaryDirectory() as folder:
            index = os.path.join(folder, "index")  # a copy, since `git diff` rewrites the index
            with suppress(FileNotFoundError):
                shutil.copy2(self.location("--git-path", "index"), index)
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
        generated = cache(lambda folder: is_generated(str(self.top / folder)))
        for name in self.read("ls-files", "-z", "--others", "--exclude-standard").split(b"\0")[:-1]:
            folders = Path(os.fsdecode(name)).parents[:-1]
            if not name.endswith(b"/") and not any(map(generated, folders)):
                path = self._name(name)
                found.setdefault(path, FileChange(self, path, path))
        self.not_checked_out = self._outside_the_checkout(found.values())
        for path in self.not_checked_out:
            del found[path]
        return _join_moves(list(found.values()))

    def _outside_the_checkout(self, changes: Iterable[FileChange]) -> list[str]:
        missing = [change.path for change in changes if not change.exists]
        if not missing:
            return []
        entries = self.read("ls-files", "-t", "-z").split(b"\0")
        skipped = {self._name(entry[2:]) for entry in entries if entry.startswith(b"S ")}
        # A file that was deleted there is in no index, so it goes by its folder.
        folders = {os.path.dirname(path) for path in skipped}
        absent = {folder for folder in folders if not (self.root / folder).exists()}
        return [path for path in missing if path in skipped or os.path.dirname(path) in absent]

    def checked_out(self, change: FileChange) -> bytes:
        """Give the old contents as a checkout writes them, with line endings and filters."""
        return self.read("cat-file", "--filters", f"{self.base}:{self._from_top(change.old_path)}")

    def old_contents(self, commit: str, path: str) -> bytes:
        """Give a file as it was in a commit; nothing if it was not there."""
        done = self._run("cat-file", "blob", f"{commit}:{self._from_top(path)}")
        return b"" if done.returncode else done.stdout

    def before_each_edit(self, path: str, most: int) -> list[str]:
        """List the parents of the latest commits that touched a file or folder, newest first."""
        form = "--format=%P", f"--max-count={most}", "--no-merges", "--no-show-signature"
        log = self._run("--literal-pathspecs", "log", *form, "--", self._from_top(path))
        return log.stdout.decode().split()

    def default_branch(self) -> str:
        """Find the branch that work is merged into, as the remote has it if there is one."""
        remote = self._run("symbolic-ref", "--quiet", "--short", "refs/remotes/origin/HEAD")
        configured = self._run("config", "init.defaultBranch")
        names = [os.fsdecode(remote.stdout).strip().removeprefix("origin/"), "main", "master"]
        names += [os.fsdecode(configured.stdout).strip(), "trunk", "develop"]
        current = os.fsdecode(self._run("branch", "--show-current").stdout).strip()
        for name in filter(None, names):
            if name == current:
                return name
            refs = [ref for ref in (f"origin/{name}", name) if self._commit(ref)]
            if len(refs) == 2 and self._is_ancestor(*refs):
                return name  # the local branch is ahead, and its commits are not this change
            if refs:
                return refs[0]
        if self.read("branch", "--format=%(refname:short)").split() == [os.fsencode(current)]:
            return current
        raise pytest.UsageError("cannot tell the default branch; name it: reqmut check BRANCH")

    def _is_ancestor(self, older: str, newer: str) -> bool:
        return self._run("merge-base", "--is-ancestor", older, newer).returncode == 0

    def _from_top(self, path: str) -> str:
        return Path(os.path.relpath(self.root / path, self.top)).as_posix()

    def read(self, *args: str, **env: str) -> bytes:
        done = self._run(*args, **env)
        if done.returncode:
            said = " ".join(os.fsdecode(done.stderr).split()).removeprefix("fatal: ")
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

    def location(self, *query: str) -> Path:
        answer = self.read("rev-parse", *query).removesuffix(b"\n")
        return (self.top / os.fsdecode(answer)).resolve()

    def _run(self, *args: str, **env: str) -> "subprocess.CompletedProcess[bytes]":
        try:
            return subprocess.run(
                ["git", *args],
                cwd=self.top,
                env={**self._env, **env},
                stdin=subprocess.DEVNULL,
                capture_output=True,
            )
        except OSError as error:
            raise self._error(f"cannot run git: {error.strerror}") from None

    def _name(self, name: bytes) -> str:
        return Path(os.path.relpath(self.top / os.fsdecode(name), self.root)).as_posix()

    def _error(self, problem: str) -> pytest.UsageError:
        separator = "=" if self._option.startswith("-") else " "
        subject = f"{self._option}{separator}{self.ref}".rstrip()
        return pytest.UsageError(f"{subject}: {problem}")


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
