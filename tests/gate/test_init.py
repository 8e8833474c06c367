"""`reqmut init`, called in this process: it starts no pytest."""

import json
import shlex
import signal

import pytest
import yaml
from branch import git, start
from project import REPO

from pytest_reqmut.cli import main

SELECTION = ["tests/unit", "-m", "not live and not it's: #1", "--reqmut-disposable=127.0.0.1:*"]


@pytest.fixture
def init(project, monkeypatch):
    start(project, {"pyproject.toml": "[tool.pytest.ini_options]\n"})
    monkeypatch.chdir(project.root)
    monkeypatch.setenv("XDG_STATE_HOME", str(project.root.parent / "state"))
    monkeypatch.delenv("PYTEST_ADDOPTS", raising=False)
    handler = signal.getsignal(signal.SIGTERM)
    yield lambda *args: main(["init", *args])
    signal.signal(signal.SIGTERM, handler)


def files(project):
    paths = (path for path in project.root.rglob("*") if ".git" not in path.parts)
    return {p.relative_to(project.root).as_posix(): p.read_bytes() for p in paths if p.is_file()}


def ends_with_selection(command):
    return shlex.split(command)[-len(SELECTION) :] == SELECTION


def test_each_file_carries_the_selection_and_a_second_call_changes_nothing(project, init, capsys):
    before = files(project)
    assert init("--dry-run", "--", *SELECTION) == 0
    assert (files(project), "+name: reqmut" in capsys.readouterr().out) == (before, True)
    assert init("--", *SELECTION) == 0
    written = files(project)
    for path in (".claude/settings.json", ".codex/hooks.json"):
        (group,) = json.loads(written[path])["hooks"]["Stop"]
        assert ends_with_selection(group["hooks"][0]["command"])
    for path in ("AGENTS.md", ".agents/skills/reqmut/SKILL.md", ".claude/skills/reqmut/SKILL.md"):
        (command,) = (line for line in written[path].decode().splitlines() if line[:4] == "    ")
        assert ends_with_selection(command)
    front = yaml.safe_load(written[path].split(b"---")[1])
    assert (front["name"], len(front["description"]) <= 1024) == ("reqmut", True)
    steps = yaml.safe_load(written[".github/workflows/reqmut.yml"])["jobs"]["reqmut"]["steps"]
    commands = [step["run"] for step in steps if "pytest" in step.get("run", "")]
    assert list(map(ends_with_selection, commands)) == [True, True]

    assert (init("--", "tests/other"), files(project)) == (0, written)
    assert "which lacks tests/other" in capsys.readouterr().out


def test_existing_files_keep_what_they_hold_and_their_form(project, init):
    settings = {"model": "größer", "hooks": {"Stop": [{"hooks": [{"command": "lint"}]}]}}
    mine = {
        "AGENTS.md": b"\xef\xbb\xbf# Ours\r\nBe brief.",
        ".claude/settings.json": json.dumps(settings, indent="\t").encode("utf-8-sig"),
        ".claude/skills/reqmut/SKILL.md": b"Our own.\n",
        ".gitlab-ci.yml": b"stages: [build, verify]\nlint:\n  script: !reference [.a, b]\n",
    }
    project.write(mine)
    git(project.root, "remote", "add", "origin", "git@gitlab.example.com:shop/github-tools.git")
    assert init() == 0
    written = files(project)
    assert written["AGENTS.md"].startswith(mine["AGENTS.md"] + b"\r\n\r\n<!-- reqmut -->\r\n")
    assert written[".claude/skills/reqmut/SKILL.md"] == b"Our own.\n"
    merged = json.loads(written[".claude/settings.json"])
    assert merged["hooks"]["Stop"].pop()["hooks"][0]["command"].endswith("reqmut check --hook")
    assert (merged, b'\n\t"model"' in written[".claude/settings.json"]) == (settings, True)
    assert written[".gitlab-ci.yml"].startswith(mine[".gitlab-ci.yml"])
    assert yaml.load(written[".gitlab-ci.yml"], yaml.BaseLoader)[".reqmut"]["stage"] == "verify"
    assert ".github/workflows/reqmut.yml" not in written
    assert (init(), files(project)) == (0, written)


BAD = {
    "JSON": ({".codex/hooks.json": "{\n,}"}, [], ".codex/hooks.json:2: this is not valid JSON"),
    "shape": ({".codex/hooks.json": '{"hooks": []}'}, [], "must have the shape"),
    "encoding": ({"AGENTS.md": "Größe".encode("latin-1")}, [], "save this file as UTF-8"),
    "YAML": ({".gitlab-ci.yml": "a: [\n"}, [], "not valid YAML"),
    "password": ({}, ["--", "--db=postgres://me:hunter2@localhost/db"], "password"),
    "expression": ({}, ["--", "-k", "${{ secrets.KEY }}"], "cannot write '${{'"),
}


@pytest.mark.parametrize("kind", BAD)
def test_bad_input_is_named_and_nothing_is_written(project, init, capsys, kind):
    present, args, message = BAD[kind]
    before = files(project.write(present))
    assert (init(*args), files(project)) == (4, before)
    said = capsys.readouterr().err
    assert (message in said, "hunter2" in said) == (True, False)


def test_the_recipes_in_the_manual_are_what_init_writes(project, init):
    init()
    project.write({".gitlab-ci.yml": ""})
    init()
    written, recipes = files(project), REPO / "docs" / "examples" / "ci"
    assert written[".gitlab-ci.yml"] == (recipes / "gitlab-merge-requests.yml").read_bytes()
    workflow = written[".github/workflows/reqmut.yml"]
    assert workflow == (recipes / "github-pull-requests.yml").read_bytes()
