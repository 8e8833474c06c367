"""The sensor in database drivers, for connections that the kernel cannot read or cannot watch.

A driver that is written in Python needs no entry here: its messages are read as it hands them to a
socket or a stream. A driver with a core in C is asked for its database just after it has logged in,
and so before it runs a statement.
"""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from pytest_reqmut.worker.guard.audit import AuditHook, refusal


class Driver(NamedTuple):
    """A database driver's way to connect.

    `describe` gives a new connection's descriptor and database.
    """

    module: str
    function: str
    describe: Callable[[Any, dict[str, Any]], tuple[int, str]]
    """It gets what `function` returned, or else the object that it set up, and its options."""


def _mysqlclient(connection: Any, options: dict[str, Any]) -> tuple[int, str]:
    from pytest_reqmut.worker.guard.wire import NO_DATABASE

    return connection.fileno(), options.get("database") or options.get("db") or NO_DATABASE


def _asyncpg(connection: Any, options: dict[str, Any]) -> tuple[int, str]:
    return connection._transport.get_extra_info("socket").fileno(), connection._params.database


DRIVERS = (
    Driver("psycopg", "BaseConnection.__init__", lambda c, _: (c.fileno(), c.pgconn.db.decode())),
    Driver("psycopg2", "_connect", lambda c, _: (c.fileno(), c.info.dbname)),
    Driver("asyncpg", "Connection.__init__", _asyncpg),
    Driver("MySQLdb.connections", "Connection.__init__", _mysqlclient),
)


class DriverChecks:
    """Shows the guard which databases a driver uses.

    Each method raises `PermissionError` if the guard refuses.
    """

    def __init__(self, hook: AuditHook) -> None:
        self._hook = hook
        self._conversations: WeakKeyDictionary[Any, Any] = WeakKeyDictionary()

    def connected(self, driver: Driver, connection: Any, options: dict[str, Any]) -> None:
        """Check a connection that a driver has just made."""
        import _socket

        hook, is_allowed = self._hook, True
        with hook.deaf(), suppress(Exception):  # a test may give the driver a stand-in
            descriptor, database = driver.describe(connection, options)
            borrowed = _socket.socket(fileno=_socket.dup(descriptor))
            peer = borrowed.getpeername()
            borrowed.close()
            is_allowed = hook.is_watched or hook.allows_peer(peer)
            is_allowed = is_allowed and hook.guard.may_use(_address(peer), database)
        if not is_allowed:
            raise refusal()

    def sending(self, connection: Any, data: Any) -> None:
        """Check what Python is about to send through a socket, or through asyncio's stream."""
        from pytest_reqmut.worker.guard.wire import Conversation

        hook, is_allowed = self._hook, True
        with hook.deaf(), suppress(Exception):  # odd arguments: the call itself will say so
            conversation = self._conversations.setdefault(connection, Conversation())
            if uses := conversation.uses(b"".join(data) if type(data) is list else bytes(data)):
                address = _address(_peer_of(connection))
                is_allowed = all(hook.guard.may_use(address, *use) for use in uses)
        if not is_allowed:
            raise refusal()


def _peer_of(connection: Any) -> Any:
    is_stream = hasattr(connection, "get_extra_info")
    return connection.get_extra_info("peername") if is_stream else connection.getpeername()


def _address(peer: Any) -> str:
    from pytest_reqmut.worker.guard.addresses import address_of, socket_address

    return address_of(*peer[:2]) if isinstance(peer, tuple) else socket_address(peer)
