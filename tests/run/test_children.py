# REQ-06
def test_code_reached_only_in_other_processes(project):
    names = ["module", "script", "bare", "shell", "forked", "spawned", "server", "by_path"]
    program = "def unused():\n    return 51\n\n\n"
    program += "def value():\n    return 41\n\n\nif __name__ == '__main__':\n    print(value())\n"
    project.write({f"{name}.py": program for name in names})
    project.write(
        {
            "test_all.py": """
                import multiprocessing, os, runpy, subprocess, sys

                import pytest

                def python(*args, **options):
                    return subprocess.check_output([sys.executable, *args], **options).strip()

                def call(name):
                    return __import__(name).value()

                def test_module(): assert python("-m", "module") == b"41"
                def test_script(): assert python("script.py") == b"41"
                def test_empty_environment(): assert python("-m", "bare", env={}) == b"41"
                def test_by_path(): assert runpy.run_path("by_path.py")["value"]() == 41

                def test_cleared_environment_and_other_folder(monkeypatch, tmp_path):
                    script = os.path.abspath("shell.py")
                    for name in list(os.environ):
                        monkeypatch.delenv(name)
                    monkeypatch.chdir(tmp_path)
                    assert os.popen(f"'{sys.executable}' '{script}'").read() == "41\\n"

                @pytest.mark.parametrize("method", ["fork", "spawn"])
                def test_pool(method):
                    with multiprocessing.get_context(method).Pool(1) as pool:
                        assert pool.apply(call, [method + "ed"]) == 41

                def test_killed_server():
                    code = "import server; print(server.value(), flush=True); input()"
                    pipes = dict(stdin=subprocess.PIPE, stdout=subprocess.PIPE)
                    with subprocess.Popen([sys.executable, "-c", code], **pipes) as server:
                        line = server.stdout.readline()
                        server.kill()
                    assert line == b"41\\n"
            """
        }
    )
    run = project.reqmut("--reqmut-operators=number")
    killed = {m["path"] for m in run.mutants("41") if m["status"] == "killed"}
    assert killed == {f"{name}.py" for name in names}
    measured = {m["path"] for m in run.mutants("51") if m["status"] == "uncovered"}
    assert killed - measured == {"server.py", "by_path.py"}  # killed unheard, and read as data


def test_a_python_that_cannot_be_followed_is_named(project):
    project.write(
        {
            "tool.py": "print(41)\n",
            "test_tool.py": """
                import subprocess, sys

                def test_tool(): subprocess.run([sys.executable, "-S", "tool.py"], check=True)
            """,
        }
    )
    assert "does not load pytest-reqmut" in " ".join(project.reqmut("-v").out.split())
