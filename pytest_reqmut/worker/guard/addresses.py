"""Gives each server one address: `host:port`, or the path of its socket."""

from __future__ import annotations

import os
import socket
from functools import cache

LOOPBACK = "127.0.0.1"
_SAME_AS_LOOPBACK = ("", "localhost", "::1", "::", "0.0.0.0")
_DNS_PORT = 53
_SYSTEM_SOCKETS = (
    "/run/nscd/",
    "/run/systemd/resolve/",
    "/run/systemd/userdb/",
    "/run/systemd/journal/",
    "/run/avahi-daemon/",
    "/var/lib/sss/pipes/",
    "/dev/log",
    "/private/var/run/syslog",
)
"""The C library asks these for names of hosts and users, or gives them lines for the log."""


def plain_host(host: str) -> str:
    """Return one spelling for the names of this machine's loopback address."""
    host = host.lower().strip("[]").removeprefix("::ffff:")
    return LOOPBACK if host in _SAME_AS_LOOPBACK else host


def address_of(host: str, port: int | str) -> str:
    return f"{plain_host(host)}:{port}"


def socket_address(name: bytes | str) -> str:
    """Return the address of a Unix socket. An abstract one starts with `@`."""
    text = os.fsdecode(name)
    if text.startswith("\0"):
        return "@" + text[1:].rstrip("\0")
    return os.path.realpath(text.partition("\0")[0])


def is_system_service(address: str) -> bool:
    return address.endswith(f":{_DNS_PORT}") or address.startswith(_SYSTEM_SOCKETS)


@cache
def is_this_machine(host: str) -> bool:
    """Tell whether this numeric address is one of the machine's own, by binding a socket to it."""
    try:
        with socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET) as probe:
            probe.bind((host, 0))
    except OSError:
        return False
    return True
