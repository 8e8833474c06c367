"""A git repository whose work tree differs from `main`."""

import subprocess

from pytest_reqmut.core.git import Repository


def git(folder, *args):
    identity = "-c", "user.name=Test", "-c", "user.email=test@example.com"
    done = subprocess.run(["git", *identity, *args], cwd=folder, check=True, capture_output=True)
    return done.stdout.decode()


def start(project, files):
    project.write({".gitignore": "__pycache__\n.pytest_cache\n", **files})
    for command in ("init -qb main", "add .", "commit -qm Start"):
        git(project.root, *command.split())


def edit(project, path, *replacements):
    """Each pair of arguments is a text in the file, and what it becomes."""
    text = (project.root / path).read_text()
    for old, new in zip(replacements[::2], replacements[1::2], strict=True):
        assert old in text
        text = text.replace(old, new)
    (project.root / path).write_text(text)


def changes(project):
    return Repository(project.root, "main").changes()


def append(project, path, text):
    file = project.root / path
    file.write_text(file.read_text() + text)


def gate(project, *args):
    run = project.reqmut("--reqmut-no-worse-than=main", *args)
    assert run.report, run.out
    run.changes = run.report["comparison"]["changes"]
    return run


def found(run, effect):
    """Each finding's kind, after its file or, if it is about a requirement's text, after that."""
    chosen = (change for change in run.changes if change["effect"] == effect)
    return {
        (c["requirement"] if c["path"] in ("", "SPEC.md") else c["path"], c["kind"]) for c in chosen
    }
