"""Reads which databases a client uses, from what it sends to PostgreSQL, MySQL or Redis."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from pytest_reqmut.worker.guard.mysql_tables import databases_of_changed_tables

ALL_DATABASES = "*"
NO_DATABASE = "(none)"
"""A MySQL client need not choose one."""

_NAME = rb"""("(?:[^"]|"")+"|`[^`]+`|[\w$]+)"""
_ON_A_DATABASE = rb"\b(create|drop|alter)\s+(?:%b)\s+(?:if\s+(?:not\s+)?exists\s+)?" + _NAME
_POSTGRESQL_STATEMENT = re.compile(_ON_A_DATABASE % b"database", re.IGNORECASE)
_MYSQL_STATEMENT = re.compile(_ON_A_DATABASE % b"database|schema", re.IGNORECASE)
_MYSQL_USE = re.compile(rb"(?:^|;)[\s\0\1]*use\s+" + _NAME, re.IGNORECASE)
_MYSQL_WITH_DATABASE, _MYSQL_PROTOCOL_41 = 0x8, 0x200
_MYSQL_INIT_DB, _MYSQL_QUERY, _MYSQL_PREPARE = b"\0\2", b"\0\3", b"\0\x16"
_REDIS_COMMAND = re.compile(rb"\*\d+\r\n\$\d+\r\n([\w.]+)\r\n(?:\$\d+\r\n([^\r]*))?")
_REDIS_GREETINGS = (b"auth", b"hello", b"client", b"ping", b"command", b"info", b"quit")
_REDIS_ON_ALL = (b"flushall", b"swapdb", b"move")
_GOODBYES = (b"X\0\0\0\4", b"\1\0\0\0\1", b"*1\r\n$4\r\nQUIT\r\n")
_TLS_13_RECORD, _TLS_GOODBYE_SIZE = b"\x17\3\3", 27
"""Encrypted, these are no longer than a goodbye."""
_RANDOM_PART = re.compile(r"[0-9a-f]{8}(?:[-_]?[0-9a-f]{4})*[0-9a-f]*|\d{4,}")
RANDOM = "\0"
"""Stands for the part of a database's name that differs from run to run."""


class Use(NamedTuple):
    """A client's use of one database."""

    database: str
    creates: bool = False


def without_random_part(database: str) -> str:
    """Turn `test_5f2a9c01` into a name that it shares with `test_0b77e3d4`."""
    return _RANDOM_PART.sub(RANDOM, database)


def is_goodbye(data: bytes) -> bool:
    """Tell whether these bytes only end a connection, which a pool may do at any time."""
    return data in _GOODBYES or (data.startswith(_TLS_13_RECORD) and len(data) <= _TLS_GOODBYE_SIZE)


class Conversation:
    """The client's side of one connection. Its first message tells the protocol."""

    def __init__(self) -> None:
        self._read: Callable[[bytes], Iterator[Use]] = self._first_message
        self._database = ""

    def uses(self, data: bytes) -> list[Use]:
        """Return the databases on which these bytes would act."""
        return [] if is_goodbye(data) else list(dict.fromkeys(self._read(data)))

    def _first_message(self, data: bytes) -> Iterator[Use]:
        if int.from_bytes(data[:4], "big") == len(data) and data[4:6] == b"\0\3":
            words = data[8:].split(b"\0")
            settings = dict(zip(words[::2], words[1::2], strict=False))
            self._database = _text(settings.get(b"database") or settings.get(b"user", b""))
            self._read = self._postgresql
            yield Use(self._database)
        elif _is_mysql_login(data):
            self._database, self._read = _mysql_database(data), self._mysql
            yield Use(self._database)
        elif _REDIS_COMMAND.match(data):
            self._database, self._read = "0", self._redis
            yield from self._redis(data)

    def _postgresql(self, data: bytes) -> Iterator[Use]:
        yield Use(self._database)
        # A simple query starts right after its length, whose last byte may be a letter.
        for verb, name in _POSTGRESQL_STATEMENT.findall(data[5:]):
            database = _unquoted(name) if name.startswith(b'"') else _text(name.lower())
            yield Use(database, verb.lower() == b"create")

    def _mysql(self, data: bytes) -> Iterator[Use]:
        command, text = data[3:5], data[5:]
        chosen = _MYSQL_USE.findall(text) if command == _MYSQL_QUERY else []
        for name in [text] if command == _MYSQL_INIT_DB else chosen:
            self._database = _unquoted(name)
            yield Use(self._database)
        yield Use(self._database)
        for verb, name in _MYSQL_STATEMENT.findall(text):
            yield Use(_unquoted(name), verb.lower() == b"create")
        if command in (_MYSQL_QUERY, _MYSQL_PREPARE):
            yield from map(Use, databases_of_changed_tables(_text(text)))

    def _redis(self, data: bytes) -> Iterator[Use]:
        for name, argument in _REDIS_COMMAND.findall(data):
            command = name.lower()
            if command == b"select":
                self._database = _text(argument)
            elif command in _REDIS_ON_ALL:
                yield Use(ALL_DATABASES)
            elif command not in _REDIS_GREETINGS:
                yield Use(self._database)


def _is_mysql_login(data: bytes) -> bool:
    """Tell whether these bytes are a MySQL client's login.

    A login has four flag bytes, five of settings, 23 of filler, and then the user's name.
    """
    is_packet = int.from_bytes(data[:3], "little") + 4 == len(data) > 36 and data[3] in (1, 2)
    speaks_41 = int.from_bytes(data[4:8], "little") & _MYSQL_PROTOCOL_41
    return bool(is_packet and speaks_41 and not any(data[13:32]))


def _mysql_database(login: bytes) -> str:
    if not login[4] & _MYSQL_WITH_DATABASE:
        return NO_DATABASE
    after_user = login[36:].partition(b"\0")[2]
    password_size, rest = after_user[0], after_user[1:]
    if password_size == 0xFC:  # the next two bytes hold the size
        password_size, rest = int.from_bytes(rest[:2], "little"), rest[2:]
    return _text(rest[password_size:].partition(b"\0")[0]) or NO_DATABASE


def _unquoted(name: bytes) -> str:
    return _text(name[1:-1].replace(b'""', b'"') if name[:1] in b'"`' else name)


def _text(name: bytes) -> str:
    return name.decode(errors="replace")
