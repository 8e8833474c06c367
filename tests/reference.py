"""The standard for a verdict: what a new, plain pytest says with the diff applied on disk."""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

CAUGHT = ("killed", "timeout")


def fails_on_disk(project, mutant, *args):
    with tempfile.TemporaryDirectory() as folder:
        skip = shutil.ignore_patterns("__pycache__", ".pytest_cache")
        copy = shutil.copytree(project.root, Path(folder, "copy"), ignore=skip)
        subprocess.run(["git", "apply", "-"], cwd=copy, input=mutant["diff"].encode(), check=True)
        finished = Path(folder, "junit.xml")
        command = [sys.executable, "-m", "pytest", "-qx", "--tb=no", f"--junitxml={finished}"]
        env = {**project.env, "PYTEST_PLUGINS": ""}
        try:
            done = subprocess.run(
                [*command, *args], cwd=copy, env=env, timeout=8, capture_output=True
            )
        except subprocess.TimeoutExpired:
            return True
        return done.returncode != 0 or not finished.exists()


def disagreements(project, mutants, *args):
    assert mutants
    return [
        f"{mutant['status']}\n{mutant['diff']}"
        for mutant in mutants
        if mutant["status"] == "error"
        or (mutant["status"] in CAUGHT) != fails_on_disk(project, mutant, *args)
    ]
