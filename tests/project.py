"""A throwaway project, and real pytest runs in it."""

import json
import os
import re
import shutil
import subprocess
import sys
import textwrap
from dataclasses import dataclass
from pathlib import Path

REPO = Path(__file__).parents[1]
CASES = Path(__file__).parent / "cases"
SHIPPING = REPO / "docs" / "examples" / "shipping"


@dataclass
class Run:
    status: int
    out: str
    report: dict | None

    def mutants(self, text=""):
        """The mutants whose changed lines hold this text."""
        return [m for m in self.report["mutants"] if text in changed_lines(m)]

    def statuses(self, text=""):
        return {m["status"] for m in self.mutants(text)}

    def verdicts(self):
        return {m["id"]: m["status"] for m in self.report["mutants"]}


def changed_lines(mutant):
    return "\n".join(line for line in mutant["diff"].splitlines()[2:] if line[:1] in "+-")


class Project:
    """Installed plugins stay off, for speed and quiet, until a test names them with `-p`."""

    def __init__(self, root):
        self.root = root
        root.mkdir(parents=True)
        ours = ("PYTEST_", "COV_", "COVERAGE_", "GITHUB_")
        self.env = {k: v for k, v in os.environ.items() if not k.startswith(ours)}
        self.env["XDG_STATE_HOME"] = str(root.parent / f"{root.name}.state")
        self.jobs = 1
        """A second worker costs half a second a run, so tests of parallel runs ask for it."""
        self.env.update(
            PYTEST_DISABLE_PLUGIN_AUTOLOAD="1", PYTEST_PLUGINS="pytest_reqmut.plugin", COLUMNS="80"
        )

    def copy(self, source):
        skip = shutil.ignore_patterns("__pycache__", ".pytest_cache")
        shutil.copytree(source, self.root, ignore=skip, dirs_exist_ok=True)
        return self

    def write(self, files):
        """Text is dedented; bytes are written as they are."""
        for name, content in files.items():
            path = self.root / name
            path.parent.mkdir(parents=True, exist_ok=True)
            if isinstance(content, str):
                content = textwrap.dedent(content).lstrip("\n").encode()
            path.write_bytes(content)
        return self

    def python(self, *args):
        """Without the timed lines of progress, which come at any point if the machine is slow."""
        done = subprocess.run(
            [sys.executable, *map(str, args)],
            cwd=self.root,
            env=self.env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            timeout=300,
            check=False,
        )
        return Run(done.returncode, re.sub(r"(?m)^reqmut: .* \[\d+ s\]\n", "", done.stdout), None)

    def pytest(self, *args):
        return self.python("-m", "pytest", *args)

    def reqmut(self, *args):
        """Run `pytest --reqmut`, and read its JSON report."""
        path = self.root.parent / f"{self.root.name}.json"
        path.unlink(missing_ok=True)
        run = self.pytest(
            "--reqmut", f"--reqmut-report=json:{path}", f"-oreqmut_jobs={self.jobs}", *args
        )
        run.report = json.loads(path.read_bytes()) if path.exists() else None
        return run
