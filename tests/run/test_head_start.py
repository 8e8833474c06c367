"""A worker collects while the user's tests run, and they must not notice."""

import pytest

FILES = {
    "app.py": "def top():\n    return 30\n",
    "test_app.py": """
        import time
        from pathlib import Path

        import app

        def test_alone():  # R1
            if not Path("../done").exists():
                time.sleep(2)
                assert Path("../imports").read_text() == "x"
                Path("../done").touch()
            assert app.top() == 30
    """,
}


@pytest.mark.parametrize(
    "conftest",
    [
        "with open('../imports', 'a') as file:\n    file.write('x')\n",
        "import os\nos.system('printf x >> ../imports')\n",
        "import ctypes, os\nc = ctypes.CDLL('libc.so.6')\n"
        "c.write(c.open(b'../imports', os.O_WRONLY | os.O_APPEND), b'x', 1)\n",
    ],
    ids=["a file", "a program", "a C library"],
)
def test_collection_with_side_effects_waits_for_the_users_run(project, conftest):
    (project.root.parent / "imports").touch()
    run = project.write({**FILES, "conftest.py": conftest}).reqmut("--reqmut-operators=number")
    assert run.status == 0, run.out
    assert run.statuses() == {"killed"}


def test_code_that_the_users_run_changes_is_collected_again(project):
    test = """
        import os, time
        from pathlib import Path

        import app

        def test_top():  # R1
            if "REQMUT_WORKER" not in os.environ:
                time.sleep(2)
                Path("app.py").write_text("def top():\\n    return 5 * 6\\n")
            assert app.top() == 30
    """
    run = project.write({**FILES, "test_app.py": test}).reqmut("--reqmut-operators=number")
    assert run.statuses("6 * 6") == run.statuses("5 * 7") == {"killed"}
