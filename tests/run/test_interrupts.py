import json
import os
import signal
import subprocess
import sys

import pytest
from leftovers import eventually, marked

FUNCTIONS = 8
APP = "".join(f"def f{n}():\n    return {n}\n\n\n" for n in range(FUNCTIONS))
TESTS = """
    import os, time

    import pytest

    import app

    @pytest.mark.parametrize("n", range({count}))
    def test_value(n):
        right = getattr(app, f"f{{n}}")() == n
        with open({log!r}, "a") as log:
            log.write("" if right else str(n))
        while not right and len(set(open({log!r}).read())) == 6 and os.path.exists({hold!r}):
            time.sleep(0.01)
        assert right
"""


class Held:
    """A run that has judged five mutants, and waits in the sixth."""

    def __init__(self, project, folder):
        self.project, self.folder = project, folder
        (folder / "hold").touch()
        (folder / "ran").touch()
        (folder / "tmp").mkdir()
        tests = TESTS.format(count=FUNCTIONS, log=str(folder / "ran"), hold=str(folder / "hold"))
        project.write({"app.py": APP, "test_app.py": tests})
        self.mark = f"held-{folder}"
        project.env.update(MARK=self.mark, TMPDIR=str(folder / "tmp"))
        self.args = "--reqmut-operators=number", "--reqmut-jobs=1", "--reqmut-fail-under=1"
        command = ["-m", "pytest", "--reqmut", f"--reqmut-report=json:{folder}/r.json", *self.args]
        self.process = subprocess.Popen(
            [sys.executable, *command],
            cwd=project.root,
            env=project.env,
            stdout=subprocess.PIPE,
            text=True,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )
        assert eventually(lambda: self.mutants_run() == 6, 120)

    def mutants_run(self):
        return len(set((self.folder / "ran").read_text()))

    def left_nothing(self):
        return eventually(lambda: not marked(self.mark) and not os.listdir(self.folder / "tmp"))


# REQ-09
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_gives_a_partial_table_and_the_next_run_resumes(project, tmp_path, number):
    held = Held(project, tmp_path)
    held.process.send_signal(number)
    out, _ = held.process.communicate()
    assert held.process.returncode == 2
    assert "partial" in out.lower()
    assert len(json.loads((tmp_path / "r.json").read_text())["mutants"]) == 5
    assert held.left_nothing()

    (tmp_path / "hold").unlink()
    log = tmp_path / "log"
    assert project.reqmut(*held.args, f"--reqmut-log={log}").statuses() == {"killed"}
    # The five old kills are only checked in the suite's order.
    assert log.read_text().count(" s on route ") == 3


# REQ-09
def test_sigkill_leaves_no_process_and_no_file(project, tmp_path):
    held = Held(project, tmp_path)
    held.process.kill()
    held.process.communicate()
    assert held.left_nothing()
    assert not (tmp_path / "r.json").exists()


def test_workers_that_die_are_replaced(project, tmp_path):
    held = Held(project, tmp_path)
    for pid in set(marked(held.mark)) - {held.process.pid}:
        os.kill(pid, signal.SIGKILL)
    (tmp_path / "hold").unlink()
    held.process.communicate()
    mutants = json.loads((tmp_path / "r.json").read_text())["mutants"]
    assert [(m["status"], m["how"]) for m in mutants] == [("killed", "assertion")] * FUNCTIONS
    assert held.left_nothing()
