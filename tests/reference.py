"""The standard for a verdict: what a new, plain pytest says with the diff applied on disk."""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

CAUGHT = ("killed", "timeout")


def fails_on_disk(project, diff, *args, seconds=120):
    with tempfile.TemporaryDirectory() as folder:
        skip = shutil.ignore_patterns("__pycache__", ".pytest_cache")
        copy = shutil.copytree(project.root, Path(folder, "copy"), symlinks=True, ignore=skip)
        if diff:
            subprocess.run(["git", "apply", "-"], cwd=copy, input=diff.encode(), check=True)
        finished = Path(folder, "junit.xml")
        command = [sys.executable, "-m", "pytest", "-qx", "--tb=no", f"--junitxml={finished}"]
        env = {**project.env, "PYTEST_PLUGINS": ""}
        try:
            done = subprocess.run(
                [*command, *args], cwd=copy, env=env, timeout=seconds, capture_output=True
            )
        except subprocess.TimeoutExpired:
            return True
        return done.returncode != 0 or not finished.exists()


def disagreements(project, mutants, *args):
    """The unchanged project is the control: were it to fail, every kill would agree."""
    assert mutants
    assert not fails_on_disk(project, "", *args)

    def agrees(mutant):
        seconds = 6 if mutant["status"] == "timeout" else 120
        fails = fails_on_disk(project, mutant["diff"], *args, seconds=seconds)
        return mutant["status"] != "error" and (mutant["status"] in CAUGHT) == fails

    return [f"{mutant['status']}\n{mutant['diff']}" for mutant in mutants if not agrees(mutant)]
