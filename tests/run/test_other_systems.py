"""What macOS and Windows lack or do otherwise, imitated on Linux."""

import psutil
from leftovers import marked
from verifying import HARMLESS, statuses

ACTS = "import app\ndef test_a(): app.act()"


def test_a_looping_child_is_ended_where_no_process_adopts_orphans(verifier_of, project, tmp_path):
    project.write({"../site/sitecustomize.py": "import sys\nsys.modules['ctypes'] = None"})
    project.env.update(PYTHONPATH=str(tmp_path / "site"), MARK=f"orphan-{tmp_path}")
    verifier = verifier_of({"app.py": HARMLESS, "test_a.py": ACTS})
    loops = "import subprocess, sys; subprocess.Popen([sys.executable, '-c', 'while True: pass'])"
    assert statuses(verifier, loops) == ["survived"]
    commands = [psutil.Process(pid).cmdline() for pid in marked(project.env["MARK"])]
    assert [words for words in commands if "-c" in words] == []


def test_a_project_is_copied_where_no_link_can_be_made(verifier_of, project, monkeypatch):
    def refuse(*args):
        raise OSError(22, "A required privilege is not held by the client")

    project.write({f"data/{number}.txt": "x" for number in range(2001)})
    monkeypatch.setattr("os.symlink", refuse)
    tests = "import app\ndef test_a(): assert open('data/7.txt').read() and not app.act()"
    assert statuses(verifier_of({"app.py": HARMLESS, "test_a.py": tests}), "return 1") == ["killed"]


def test_a_socket_fits_in_a_workers_temporary_folder_however_long_ours_is(project, tmp_path):
    (long := tmp_path / ("t" * 60)).mkdir()
    tests = """
        import multiprocessing, os, app

        def test_a():
            if "REQMUT_WORKER" in os.environ:
                multiprocessing.Manager().shutdown()
            assert app.N == 1
    """
    project.write({"app.py": "N = 1\n", "test_a.py": tests}).env["TMPDIR"] = str(long)
    assert project.reqmut("--reqmut-operators=number").statuses() == {"killed"}
