"""Nothing that a worker sees of the environment is written down."""

FILES = {
    ".gitignore": ".env\n",
    ".env": "tok_MADEUP_1",
    "api.py": "import os\n\ndef header():\n    return 'Bearer ' + os.environ['TOKEN']\n",
    "conftest.py": "import os\nos.environ['TOKEN'] = open('.env').read()\n",
    "test_api.py": """
        import os, subprocess, warnings, pytest, api

        @pytest.mark.skipif(False, reason=os.environ["TOKEN"])
        def test_header(record_property):
            token = os.environ["TOKEN"] + os.environ["OTHER"]
            record_property("seen", token)
            subprocess.run(["true", token])
            if "REQMUT_WORKER" in os.environ:
                warnings.warn(token)
            print(token)
            assert api.header() == "Bearer " + os.environ["TOKEN"]

        def test_only_here():
            assert "REQMUT_WORKER" not in os.environ, os.environ["TOKEN"]
    """,
}


def test_no_log_report_or_cache_holds_a_secret(project, tmp_path):
    project.write(FILES).env["OTHER"] = "MADEUP_2"
    run = project.reqmut(f"--reqmut-log={tmp_path / 'log'}", "-v")
    stored = (path for path in (project.root / ".pytest_cache").rglob("*") if path.is_file())
    written = [tmp_path / "log", tmp_path / "project.json", *stored]
    assert "killed" in run.statuses()
    assert "MADEUP" not in run.out
    assert [path for path in written if b"MADEUP" in path.read_bytes()] == []
    assert "patch applied: import from the copy" in (tmp_path / "log").read_text()
