"""Generated inputs reach no file, program or server, and cannot hang the search."""

import json
import subprocess
import sys
from pathlib import Path

from pytest_reqmut.search.guard import IO, SLOW

OUTCOMES = {
    "(folder / 'new').write_text('x')": IO,
    "(folder / 'kept').read_text()": IO,
    "try: (folder / 'kept').unlink()\nexcept BaseException: pass": IO,
    "import shutil; shutil.rmtree(folder)": IO,
    "import socket; socket.socket()": IO,
    "import subprocess, sys; subprocess.run([sys.executable, '-V'])": IO,
    "import sqlite3; sqlite3.connect(folder / 'db')": IO,
    "while True: pass": SLOW,
    "import sqlite3; sqlite3.connect(':memory:').close()": "allowed",
    "import colorsys": "allowed",
}


def test_the_guard_stops_io_before_it_happens(tmp_path):
    (tmp_path / "kept").touch()
    command = [sys.executable, Path(__file__).with_name("guarded.py"), *OUTCOMES]
    found = json.loads(subprocess.check_output(command, cwd=tmp_path, timeout=120))
    assert found == OUTCOMES
    assert [path.name for path in tmp_path.iterdir()] == ["kept"]
