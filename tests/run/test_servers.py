"""Mutants beside real servers, which also hold data that no test uses."""

import os
import socket
import socketserver
import subprocess
import sys
import threading
import uuid

import psycopg
import pymysql
import pytest
import redis
from servers import program
from verifying import HARMLESS, PADDING, statuses, verdicts

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="untested on this system")


class Databases:
    """A database for the tests, and the developer's own beside it."""

    def __init__(self, server):
        self.server, self.test, self.own = server, f"t_{unique()}", f"own_{unique()}"
        for name in (self.test, self.own):
            self.run("postgres", f"CREATE DATABASE {name}")
        self.run(self.own, "CREATE TABLE notes AS SELECT 'mine' AS text")

    def run(self, name, statement):
        options = {"host": "127.0.0.1", "port": self.server.port, "user": "tester"}
        with psycopg.connect(dbname=name, autocommit=True, **options) as connection:
            cursor = connection.execute(statement)
            return cursor.fetchall() if cursor.description else None

    @property
    def is_intact(self):
        return self.run(self.own, "TABLE notes") == [("mine",)]


def unique():
    return "".join(chr(ord("g") + int(digit, 16)) for digit in uuid.uuid4().hex[:8])


@pytest.fixture
def databases(project, postgresql):
    found = Databases(postgresql)
    project.env.update(PGHOST="127.0.0.1", PGPORT=str(postgresql.port), PGUSER="tester")
    project.env["PGDATABASE"] = found.test
    return found


def ways_to_wreck(name):
    """Statements that drop the table in this database, each through another kind of client."""
    drop = "DROP TABLE notes"
    return [
        f"import psycopg; psycopg.connect(dbname={name!r}, autocommit=True).execute({drop!r})",
        f"import psycopg2; psycopg2.connect(dbname={name!r}).cursor().execute('{drop}; COMMIT')",
        "import asyncio, asyncpg; run = asyncio.new_event_loop().run_until_complete; "
        f"run(run(asyncpg.connect(database={name!r})).execute({drop!r}))",
        f"import subprocess; subprocess.run([{program('psql')!r}, {name!r}, '-c', {drop!r}])",
        "import subprocess, sys; subprocess.run([sys.executable, '-c', \"import psycopg; "
        f'psycopg.connect(dbname={name!r}, autocommit=True).execute({drop!r})"])',
    ]


USES_THE_SERVER = """
    import psycopg, app

    def test_it():
        psycopg.connect().close()
        app.act()
"""


def test_a_mutant_reaches_no_server_that_is_not_named(verifier_of, databases, any_guard):
    verifier = verifier_of({"app.py": HARMLESS, "test_a.py": "import app\ndef test_a(): app.act()"})
    by_socket = f"import psycopg; psycopg.connect(host={databases.server.folder!r})"
    found = verdicts(verifier, *ways_to_wreck(databases.own), by_socket)
    assert {verdict.status for verdict in found} == {"skipped"}
    assert databases.server.address in found[0].reason
    assert databases.is_intact
    assert not any(note.broken for note in verifier.notes())


def test_a_mutant_reaches_no_other_database(verifier_of, databases, any_guard):
    verifier = verifier_of({"app.py": HARMLESS, "test_a.py": USES_THE_SERVER}, ["localhost:*"])
    fails = "import psycopg; psycopg.connect().execute('SELECT 1 / 0')"
    assert statuses(verifier, *ways_to_wreck(databases.own), fails) == ["skipped"] * 5 + ["killed"]
    assert databases.is_intact


def test_a_mutant_drops_no_other_database(verifier_of, databases):
    verifier = verifier_of({"app.py": HARMLESS, "test_a.py": USES_THE_SERVER}, ["127.0.0.1:*"])
    drop = (
        f"import psycopg; psycopg.connect(autocommit=True).execute('DROP DATABASE {databases.own}')"
    )
    assert statuses(verifier, drop) == ["skipped"]
    assert databases.is_intact


def test_redis_goes_by_database(verifier_of, redis_server):
    port = redis_server.port
    redis.Redis(port=port, db=5).set("mine", 1)
    tests = f"import redis, app\ndef test_a(): redis.Redis(port={port}, db=1).get('n'); app.act()"
    verifier = verifier_of({"app.py": HARMLESS, "test_a.py": tests}, [redis_server.address])
    client = f"import redis; redis.Redis(port={port}, db=%d)"
    assert statuses(
        verifier,
        client % 5 + ".flushdb()",
        client % 1 + ".flushall()",
        f"import os; os.system('{program('redis-cli')} -p {port} -n 5 flushdb')",
        f"import asyncio, redis.asyncio as r; asyncio.run(r.Redis(port={port}, db=5).flushdb())",
        client % 1 + ".flushdb()",
    ) == ["skipped"] * 4 + ["survived"]
    assert redis.Redis(port=port, db=5).get("mine") == b"1"


def test_redis_goes_by_database_under_an_event_loop_that_sends_with_write(
    verifier_of, redis_server
):
    port = redis_server.port
    redis.Redis(port=port, db=6).set("mine", 1)
    flush = f"import uvloop, redis.asyncio as r; uvloop.run(r.Redis(port={port}, db=%d).flushdb())"
    tests = f"import app\ndef test_a(): {flush % 1}; app.act()"
    verifier = verifier_of({"app.py": HARMLESS, "test_a.py": tests}, [redis_server.address])
    assert statuses(verifier, flush % 6, flush % 1) == ["skipped", "survived"]
    assert redis.Redis(port=port, db=6).get("mine") == b"1"


def test_mysql_goes_by_database(verifier_of, mariadb):
    cursor = pymysql.connect(host="127.0.0.1", port=mariadb.port).cursor()
    for statement in ("CREATE DATABASE t", "CREATE DATABASE own", "CREATE TABLE own.notes (n int)"):
        cursor.execute(statement)
    connect = f"pymysql.connect(host='127.0.0.1', port={mariadb.port}, database=%r).cursor()"
    tests = f"import pymysql, app\ndef test_a():\n    {connect % 't'}\n    app.act()"
    verifier = verifier_of({"app.py": HARMLESS, "test_a.py": tests}, [mariadb.address])
    client = f"{program('mariadb')} -h 127.0.0.1 -P {mariadb.port} own -e"
    assert statuses(
        verifier,
        f"import pymysql; {connect % 'own'}.execute('DROP TABLE notes')",
        f"import pymysql; c = {connect % 't'}; c.execute('USE own'); c.execute('DROP TABLE notes')",
        f"import os; os.system('{client} \"DROP TABLE notes\"')",
        f"import pymysql; {connect % 't'}.execute('DROP TABLE IF EXISTS a, `own`.notes')",
        f"import pymysql; {connect % 't'}.execute('DROP TABLE IF EXISTS t.notes')",
    ) == ["skipped"] * 4 + ["survived"]
    assert cursor.execute("SHOW TABLES FROM own") == 1


def test_other_servers_go_by_address(verifier_of, any_guard):
    with (
        socket.create_server(("127.0.0.1", 0)) as named,
        socket.create_server(("127.0.0.1", 0)) as other,
    ):
        ports = [server.getsockname()[1] for server in (named, other)]
        tests = """
            import socket, pytest, app

            def test_own_server_and_closed_port():
                with socket.create_server(("127.0.0.1", 0)) as own:
                    socket.create_connection(address := own.getsockname()).close()
                with pytest.raises(ConnectionRefusedError):
                    socket.create_connection(address)
                app.act()
        """
        verifier = verifier_of({"app.py": HARMLESS, "test_a.py": tests}, [f"localhost:{ports[0]}"])
        connects = [f"import socket; socket.create_connection(('127.0.0.1', {p}))" for p in ports]
        assert statuses(verifier, *connects, "assert False") == ["survived", "skipped", "killed"]
        other.setblocking(False)
        with pytest.raises(BlockingIOError):
            other.accept()
    assert not verifier.suite.servers


def test_until_a_server_is_named_its_tests_run_on_no_mutant(project, databases):
    app = "def fee():\n    return 10\n\ndef tax():\n    return 20\n\ndef both():\n    return 30\n"
    tests = """
        import psycopg, app

        def test_fee(): assert psycopg.connect() and app.fee() == 10 and app.both() == 30
        def test_tax(): assert app.tax() == 20 and app.both()
    """
    args = "--reqmut-operators=number", "--reqmut-fail-under=1"
    run = project.write({"app.py": app, "test_a.py": tests}).reqmut(*args)
    assert (run.status, [m["status"] for m in run.mutants()]) == (
        1,
        ["skipped", "killed", "skipped"],
    )
    assert f"reqmut_disposable = {databases.server.address}" in run.out
    run = project.reqmut(*args, f"-oreqmut_disposable={databases.server.address}")
    assert (run.status, run.statuses()) == (0, {"killed"})


def test_no_cached_verdict_rests_on_a_servers_data(project, databases):
    tests = """
        import psycopg, app

        def test_free(): assert app.free(*psycopg.connect().execute("TABLE orders").fetchone())
    """
    project.write({"app.py": "def free(total):\n    return total >= 75\n", "test_a.py": tests})
    args = "--reqmut-operators=boundary", "--reqmut-disposable=127.0.0.1:*"
    databases.run(databases.test, "CREATE TABLE orders AS SELECT 75 AS total")
    assert project.reqmut(*args).statuses("> 75") == {"killed"}
    databases.run(databases.test, "UPDATE orders SET total = 500")
    assert project.reqmut(*args).statuses("> 75") == {"survived"}


WITH_A_TABLE = """
    import psycopg, pytest, app

    @pytest.fixture
    def table():
        with psycopg.connect(autocommit=True) as app.db:
            app.db.execute("CREATE TABLE tickets (n int)")
            yield
            app.db.execute("DROP TABLE tickets")

    def test_it(table): app.act()
"""


def test_teardown_runs_after_a_timeout_and_after_a_stop(verifier_of, databases):
    verifier = verifier_of({"app.py": HARMLESS, "test_a.py": WITH_A_TABLE}, ["127.0.0.1:*"])
    loops = "while True: db.execute('INSERT INTO tickets VALUES (1)')"
    found = statuses(verifier, loops, ways_to_wreck(databases.own)[0], "pass # harmless")
    assert found == ["timeout", "skipped", "survived"]
    assert databases.run(databases.test, "SELECT to_regclass('tickets')") == [(None,)]
    assert verifier.notes() == []


def test_a_server_that_stays_broken_stops_the_run_and_blames_no_test(verifier_of, databases):
    verifier = verifier_of({"app.py": HARMLESS, "test_a.py": WITH_A_TABLE}, ["127.0.0.1:*"])
    assert statuses(verifier, "import os; os._exit(1)", "pass # harmless") == ["skipped"] * 2
    assert [(note.kind, note.broken) for note in verifier.notes()] == [("halted", True)]
    assert verifier.suite.states == ["valid"]


def test_a_kill_must_hold_with_the_rows_of_earlier_tests(verifier_of, databases):
    tests = """
        import psycopg, pytest, app

        @pytest.fixture(scope="session")
        def db():
            with psycopg.connect(autocommit=True) as db:
                db.execute("CREATE TEMP TABLE users (n int)")
                yield db

        def test_a(db): db.execute("INSERT INTO users VALUES (1)")
        def test_b(db):
            db.execute("INSERT INTO users VALUES (2)")
            assert app.any_users(len(db.execute("TABLE users").fetchall()))
    """
    files = {"app.py": "def any_users(count):\n    return count > 0\n", "test_a.py": tests}
    verifier = verifier_of(files | PADDING, ["127.0.0.1:*"])
    assert statuses(verifier, "return count > 1", "return count > 2") == ["survived", "killed"]


LOGS_ITS_TIME = """
    import os, time, psycopg, app

    def test_it():
        name = os.environ["PGDATABASE"] + %s
        with psycopg.connect(dbname="postgres", autocommit=True) as admin:
            admin.execute(f"DROP DATABASE IF EXISTS {name}")
            admin.execute(f"CREATE DATABASE {name}")
        with psycopg.connect(dbname=name), open(os.environ["LOG"], "a") as log:
            started = time.time()
            time.sleep(0.5)
            print(name, started, time.time(), file=log)
        app.act()
"""


@pytest.mark.parametrize("suffix", ['""', 'os.environ.get("PYTEST_XDIST_WORKER", "")'])
def test_workers_take_turns_unless_each_has_its_own_database(
    verifier_of, project, databases, tmp_path, suffix
):
    project.jobs, project.env["LOG"] = 2, str(tmp_path / "log")
    files = {"app.py": HARMLESS, "test_a.py": LOGS_ITS_TIME % suffix}
    verifier = verifier_of(files, ["127.0.0.1:*"])
    assert set(statuses(verifier, *(f"pass # {n}" for n in range(4)))) == {"survived"}
    names, starts, ends = zip(*map(str.split, (tmp_path / "log").open()), strict=True)
    overlap = any(float(start) < float(end) for start, end in zip(starts[1:], ends, strict=False))
    suffixes = {name.removeprefix(databases.test) for name in names}
    takes_turns = [note.kind for note in verifier.notes()] == ["serial"]
    if suffix == '""':
        assert (suffixes, takes_turns, overlap) == ({""}, True, False)
    else:
        assert (suffixes, takes_turns) == ({"", "gw0", "gw1"}, False)


def test_django_gets_a_database_for_each_worker(project, databases):
    settings = {"ENGINE": "django.db.backends.postgresql", "NAME": databases.own}
    project.jobs = 2
    project.write(
        {
            "pytest.ini": "[pytest]\nDJANGO_SETTINGS_MODULE = settings\npythonpath = .",
            "settings.py": f"INSTALLED_APPS = ['shop']\nDATABASES = dict(default={settings})",
            "shop/__init__.py": "",
            "shop/models.py": """
                from django.db import models

                class Item(models.Model):
                    stock = models.IntegerField()

                def scarce():
                    return Item.objects.filter(stock__lt=30).count() * 50
            """,
            "test_shop.py": """
                from shop.models import Item, scarce

                def test_scarce(db):
                    Item.objects.create(stock=10)
                    assert scarce() == 50
            """,
        }
    )
    plugin = "-ppytest_django.plugin"
    run = project.reqmut("--reqmut-operators=number", plugin, "--reqmut-disposable=127.0.0.1:*")
    assert [run.statuses(number) for number in ("31", "51")] == [{"survived"}, {"killed"}]
    assert "serial" not in [note["kind"] for note in run.report["notes"]]
    assert databases.is_intact
    assert project.pytest(plugin).status == 0


def test_a_mutant_signals_no_process_of_the_users(verifier_of, any_guard):
    verifier = verifier_of({"app.py": HARMLESS, "test_a.py": "import app\ndef test_a(): app.act()"})
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, env={"PATH": os.defpath}) as other:
        own = "import os, time; os.kill(os.fork() or time.sleep(9), 9)"
        assert statuses(verifier, f"import os; os.kill({other.pid}, 9)", own) == [
            "skipped",
            "survived",
        ]
        assert other.poll() is None


def test_only_the_tests_that_use_a_server_are_held_back(verifier_of, databases):
    """A pool says goodbye as Python ends, and a fixture may have a case without the server."""
    tests = """
        import psycopg, pytest, app

        POOL = []

        @pytest.fixture(scope="session", params=["memory", "server"])
        def store(request):
            if request.param == "server":
                POOL.append(psycopg.connect())

        def test_store(store): pass
        def test_pure(): app.act()
    """
    verifier = verifier_of({"app.py": HARMLESS, "test_a.py": tests})
    assert statuses(verifier, "assert False") == ["killed"]
    assert [note.items for note in verifier.notes()] == [("test_a.py::test_store[server]",)]


def test_a_clean_up_at_the_sessions_end_runs_after_each_job(verifier_of, databases):
    conftest = """
        import psycopg

        def pytest_sessionfinish():
            psycopg.connect(autocommit=True).execute("DROP TABLE IF EXISTS t")
    """
    tests = """
        import psycopg, app

        def test_a():
            psycopg.connect(autocommit=True).execute("CREATE TABLE t (n int)")
            app.act()
    """
    files = {"app.py": HARMLESS, "conftest.py": conftest, "test_a.py": tests}
    verifier = verifier_of(files, ["127.0.0.1:*"])
    assert statuses(verifier, "assert False", "pass # harmless") == ["killed", "survived"]
    assert verifier.notes() == []


def test_a_container_may_get_a_new_port_in_each_session(verifier_of):
    """The daemon stands for Docker: it starts a server on a free port, and tells which."""

    class Daemon(socketserver.StreamRequestHandler):
        def handle(self):
            containers.append(socket.create_server(("127.0.0.1", 0)))
            self.wfile.write(b"%d" % containers[-1].getsockname()[1])

    containers = []
    with socketserver.TCPServer(("127.0.0.1", 0), Daemon) as daemon:
        threading.Thread(target=daemon.serve_forever, daemon=True).start()
        tests = f"""
            import socket, app

            def test_a():
                port = int(socket.create_connection({daemon.server_address}).recv(9))
                socket.create_connection(("127.0.0.1", port))
                app.act()
        """
        verifier = verifier_of({"app.py": HARMLESS, "test_a.py": tests}, ["127.0.0.1:*"])
        found = statuses(verifier, "assert False", "pass # harmless")
        daemon.shutdown()
    for container in containers:
        container.close()
    assert found == ["killed", "survived"]
