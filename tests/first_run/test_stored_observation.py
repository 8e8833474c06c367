"""The unchanged suite is observed again only when something that it used has changed."""

import socket

import pytest

FILES = {
    "app.py": "def fee(days):\n    return 5 if days > 14 else 0\n",
    "days.txt": "20",
    "test_app.py": """
        import os, pathlib, pytest
        from app import fee

        def test_late():
            assert fee(int(pathlib.Path("days.txt").read_text())) or os.environ.get("LENIENT")

        def test_needs_a_device():
            if not os.path.exists(os.environ["DEVICE"]):
                pytest.skip()
    """,
}


@pytest.fixture
def observes(project, tmp_path):
    """Plans the project, and tells whether the suite was run under coverage for that."""
    project.write(FILES).env["DEVICE"] = str(tmp_path / "device")

    def observes():
        log = tmp_path / "log"
        assert project.reqmut("--reqmut-plan", f"--reqmut-log={log}").mutants()
        return "watching the tests" in log.read_text()

    return observes


# REQ-11
def test_it_holds_until_a_file_changes_or_a_test_ends_otherwise(project, observes, tmp_path):
    assert observes()
    project.write({"NOTES.md": "No test reads this."})
    assert not observes()
    project.write({"days.txt": "30"})
    assert observes()
    (tmp_path / "device").touch()
    assert observes()


def test_the_cache_holds_no_value_from_the_environment(project, observes):
    test = "import os\ndef test_it(record_property):\n    record_property('k', os.environ['KEY'])"
    project.write({"test_key.py": test}).env["KEY"] = "made-up-key"
    observes()
    files = (path for path in (project.root / ".pytest_cache").rglob("*") if path.is_file())
    assert [path.name for path in files if b"made-up-key" in path.read_bytes()] == []


# REQ-11
def test_nothing_is_stored_that_rests_on_a_servers_data(project, observes):
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = server.getsockname()
        test = f"import socket\ndef test_it():\n    socket.create_connection({address}).close()"
        project.write({"test_server.py": test})
        observes()
    stored = {path.name for path in (project.root / ".pytest_cache/d/reqmut").iterdir()}
    assert stored.isdisjoint({"observation", "result", "snapshot"})
