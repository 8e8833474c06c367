"""Which server, database or path is meant, worked out with no process."""

import random

import pytest

from pytest_reqmut.verify.disposable import Disposable
from pytest_reqmut.verify.servers import must_take_turns
from pytest_reqmut.worker.guard.wire import Conversation, Use, without_random_part
from pytest_reqmut.worker.pool.relocation import starts_a_path


@pytest.mark.parametrize(
    "pattern, address, expected",
    [
        ("127.0.0.1:5432", "127.0.0.1:5432", True),
        ("127.0.0.1:5432", "127.0.0.1:54321", False),
        ("LocalHost:*", "127.0.0.1:6379", True),
        ("[::1]:5432", "127.0.0.1:5432", True),
        ("127.0.0.1:*", "10.0.0.7:5432", False),
        ("10.0.*:54??", "10.0.0.7:5432", True),
        ("*:*", "/run/postgresql/.s.PGSQL.5432", False),
        ("/run/postgresql/*", "/run/postgresql/.s.PGSQL.5432", True),
        ("/run/*", "127.0.0.1:5432", False),
    ],
)
def test_which_servers_a_pattern_names(pattern, address, expected):
    assert (address in Disposable([pattern])) is expected


def places(*names, address="pg:1"):
    return {(address, ""), *((address, name) for name in names)}


@pytest.mark.parametrize(
    "used, own, expected",
    [
        (set(), set(), False),
        (places(), set(), True),
        (places("test"), set(), True),
        (places("postgres"), set(), True),
        (places("postgres", "test_gw1"), {("pg:1", "test_gw1")}, False),
        (places("test_gw1") | places("0", address="redis:1"), {("pg:1", "test_gw1")}, True),
        (places("1", "*"), {("pg:1", "1")}, True),
    ],
)
def test_which_jobs_take_turns(used, own, expected):
    assert must_take_turns(used, own) is expected


def postgresql_login(settings):
    body = b"\0\3\0\0" + settings + b"\0"
    return (len(body) + 4).to_bytes(4, "big") + body


def postgresql_query(text):
    return b"Q" + (len(text) + 5).to_bytes(4, "big") + text + b"\0"


def redis_command(*words):
    return b"*%d\r\n" % len(words) + b"".join(b"$%d\r\n%b\r\n" % (len(w), w) for w in words)


def test_postgresql_names_its_database_at_login_or_takes_the_users():
    assert Conversation().uses(postgresql_login(b"user\0ann\0database\0shop\0")) == [Use("shop")]
    assert Conversation().uses(postgresql_login(b"user\0ann\0")) == [Use("ann")]


@pytest.mark.parametrize("padding", range(0, 120, 7))
def test_a_statement_on_a_database_is_found_at_any_length(padding):
    conversation = Conversation()
    conversation.uses(postgresql_login(b"user\0postgres\0"))
    text = b'drop DATABASE if exists "My ""Shop"""; CREATE database Test' + b" " * padding
    expected = [Use("postgres"), Use('My "Shop"'), Use("test", creates=True)]
    assert conversation.uses(postgresql_query(text)) == expected


def mysql_packet(number, body):
    return len(body).to_bytes(3, "little") + bytes([number]) + body


@pytest.mark.parametrize(
    "statement, others",
    [
        ("DELETE FROM own.notes", ["own"]),
        ("/* clean up */ truncate `my shop` . `notes`", ["my shop"]),
        ("SELECT 'it''s; a \\' text'; TRUNCATE TABLE own.notes", ["own"]),
        ("INSERT IGNORE own.notes VALUES (1)", ["own"]),
        ("UPDATE notes AS n, own.notes o SET n.a = o.a, o.b = 1", ["own"]),
        ("UPDATE notes n JOIN own.notes o ON n.id = o.id SET o.b = 1", ["own"]),
        ("RENAME TABLE a TO old.a, own.b TO b", ["old", "own"]),
        ("DROP INDEX quick ON own.notes", ["own"]),
        ("WITH old AS (SELECT 1) DELETE FROM own.notes", ["own"]),
        ("CALL own.purge()", ["own"]),
        ("SELECT EXTRACT(YEAR FROM n.day) FROM own.notes n", []),
        ("UPDATE `notes` SET `notes`.`a` = 1, notes.b = 2 WHERE notes.c = 3", []),
        ("INSERT INTO notes VALUES ('from a.b', \"into c.d\") ON DUPLICATE KEY UPDATE n.a = 1", []),
        ("INSERT INTO notes SELECT t.a, t.b FROM information_schema.tables t", []),
        ("ALTER TABLE notes ADD rate FLOAT DEFAULT 1.5", []),
        ("INSERT INTO notes VALUES ('cut off \\' from own.notes", []),
        ("DELETE n.* FROM notes n -- from own.notes", []),
    ],
)
@pytest.mark.parametrize(
    "command", [b"\3", b"\3\0\1", b"\x16"], ids=["query", "MySQL 8", "prepare"]
)
def test_a_mysql_statement_uses_the_databases_of_the_tables_that_it_may_change(
    command, statement, others
):
    conversation = Conversation()
    login = b"\x08\2" + bytes(30) + b"ann\0\0t\0"
    assert conversation.uses(mysql_packet(1, login)) == [Use("t")]
    found = conversation.uses(mysql_packet(0, command + statement.encode()))
    assert [use.database for use in found] == ["t", *others]


def test_a_redis_greeting_uses_no_database():
    conversation = Conversation()
    assert (
        conversation.uses(redis_command(b"CLIENT", b"SETINFO") + redis_command(b"SELECT", b"3"))
        == []
    )
    pipeline = redis_command(b"GET", b"a") + redis_command(b"flushall")
    assert conversation.uses(pipeline) == [Use("3"), Use("*")]


@pytest.mark.parametrize("seed", range(5))
def test_other_protocols_name_no_database(seed):
    pick = random.Random(seed)
    messages = [
        b"GET / HTTP/1.1\r\n\r\n",
        *(pick.randbytes(pick.randrange(90)) for _ in range(500)),
    ]
    assert [message for message in messages if Conversation().uses(message)] == []


def test_only_the_random_part_of_a_name_is_dropped():
    assert without_random_part("test_5f2a9c01") == without_random_part("test_0b77e3d4aa")
    assert without_random_part("test_gw1") != without_random_part("test_gw2")


@pytest.mark.parametrize(
    "before, expected",
    [
        *((text, True) for text in ("", "--data=", "/lib:", "-q -c", "file://", "sqlite:///")),
        *((text, False) for text in ("/srv", "postgresql://db:5432", "postgresql://", "host")),
    ],
)
def test_where_a_path_into_the_project_can_start(before, expected):
    assert starts_a_path(before) is expected
