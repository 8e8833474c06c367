"""Small projects aimed at the engine. Each `case.toml` says what is right."""

import subprocess

import pytest
import tomlkit
from project import CASES
from reference import disagreements

PLUGINS = {"pyfakefs": "pyfakefs.pytest_plugin", "syrupy": "syrupy"}


def contents(root):
    files = (path for path in root.rglob("*") if path.is_file() and not path.is_symlink())
    caches = {"__pycache__", ".pytest_cache"}
    return {path: path.read_bytes() for path in files if caches.isdisjoint(path.parts)}


# REQ-04
@pytest.mark.parametrize("folder", sorted((CASES / "faults").iterdir()), ids=lambda path: path.name)
def test_case(project, folder):
    def shell(name):
        subprocess.run(case.get(name, ":"), shell=True, cwd=project.root, check=True)

    case = tomlkit.parse((folder / "case.toml").read_text()).unwrap()
    plugins = [f"-p{PLUGINS[name]}" for name in case.get("needs", ()) if name in PLUGINS]
    args = [*plugins, *case.get("args", ())]
    project.copy(folder)
    shell("before")
    if "edit" in case:
        first = project.reqmut(*args).verdicts()
        shell("edit")
    before = contents(project.root)
    run = project.reqmut(*args)

    assert run.status == 0, run.out
    assert run.statuses() - {"error"} == run.statuses() != set()
    assert contents(project.root) == before
    shell("after")
    assert [text for text in case.get("holds", ()) if not eval(text, dict(run.report))] == []
    if "edit" in case:
        assert run.verdicts() != first
    if "edit" in case or case.get("verdicts"):
        assert disagreements(project, run.mutants(), *plugins) == []
