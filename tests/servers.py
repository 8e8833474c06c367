"""Real PostgreSQL, Redis and MariaDB servers on loopback, each started once for the tests."""

import getpass
import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from glob import glob
from typing import NamedTuple

import pytest
from leftovers import eventually


class Server(NamedTuple):
    port: int
    folder: str

    @property
    def address(self):
        return f"127.0.0.1:{self.port}"


def program(name):
    """Debian keeps the servers' own programs off the PATH."""
    folders = [os.environ["PATH"], "/usr/sbin", *glob("/usr/lib/postgresql/*/bin")]
    return shutil.which(name, path=os.pathsep.join(folders)) or pytest.skip(f"needs {name}")


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def running(commands, stop_signal=15):
    """`commands` gives those that prepare a server and, last, the one that runs it."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    with tempfile.TemporaryDirectory() as folder:
        user = "nobody" if getpass.getuser() == "root" else None  # PostgreSQL refuses root
        if user:
            shutil.chown(folder, user)
        server = Server(port, folder)
        *before, last = commands(server)
        options = {"user": user, "cwd": folder, "stdout": subprocess.DEVNULL}
        for command in before:
            subprocess.run(command, check=True, **options)
        with subprocess.Popen(last, stderr=subprocess.DEVNULL, **options) as process:
            try:
                assert eventually(lambda: listens(port), 120)
                yield server
            finally:
                process.send_signal(stop_signal)


@pytest.fixture(scope="session")
def postgresql():
    def commands(server):
        settings = ["-p", str(server.port), "-k", server.folder, "-h", "127.0.0.1", "-F"]
        return (
            [program("initdb"), "-D", "data", "-U", "tester", "-A", "trust", "--no-sync"],
            [program("postgres"), "-D", "data", *settings],
        )

    with running(commands, stop_signal=3) as server:
        ready = [program("pg_isready"), "-q", "-h", "127.0.0.1", "-p", str(server.port)]
        assert eventually(lambda: subprocess.run(ready, check=False).returncode == 0)
        yield server


@pytest.fixture(scope="session")
def redis_server():
    def commands(server):
        settings = ["--port", str(server.port), "--bind", "127.0.0.1", "--save", ""]
        return ([program("redis-server"), *settings],)

    with running(commands) as server:
        yield server


@pytest.fixture(scope="session")
def mariadb():
    def commands(server):
        data = ["--no-defaults", f"--datadir={server.folder}/data"]
        network = [f"--port={server.port}", "--bind-address=127.0.0.1", "--socket=socket"]
        return (
            [program("mariadb-install-db"), *data, "--skip-test-db"],
            [program("mariadbd"), *data, *network, "--skip-grant-tables"],
        )

    with running(commands, stop_signal=9) as server:
        yield server
