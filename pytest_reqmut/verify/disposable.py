"""Matches the addresses of servers against those that the user has called disposable."""

from __future__ import annotations

import os
import socket
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from functools import cache

import psutil

from pytest_reqmut.worker.guard.addresses import LOOPBACK, plain_host


class Disposable:
    """The servers that the user has declared disposable. It answers `address in disposable`.

    `looked_up` holds the names of hosts that the tests asked for, to which globs also apply.
    """

    def __init__(self, patterns: Sequence[str], looked_up: Iterable[str] = ()) -> None:
        self._patterns, self._looked_up = patterns, sorted(looked_up)

    def __contains__(self, address: str) -> bool:
        return any(self._matches(address, pattern) for pattern in self._patterns)

    def _matches(self, address: str, pattern: str) -> bool:
        if _is_socket(address) or _is_socket(pattern):
            real = os.path.realpath(pattern) if pattern.startswith("/") else pattern
            return _is_socket(pattern) and any(fnmatchcase(address, p) for p in (pattern, real))
        host, _, port = address.rpartition(":")
        wanted_host, _, wanted_port = pattern.rpartition(":")
        wanted_host = plain_host(wanted_host)
        if not fnmatchcase(port, wanted_port):
            return False
        if fnmatchcase(host, wanted_host):
            return True
        is_glob = any(character in wanted_host for character in "*?[")
        names = [name for name in self._looked_up if fnmatchcase(name.lower(), wanted_host)]
        return any(host in _numbers_of(name) for name in (names if is_glob else [wanted_host]))

    def on_this_machine(self) -> tuple[tuple[str, ...], frozenset[str]]:
        """Return globs for the disposable loopback addresses, and those in use now."""
        ports = [p.rpartition(":")[2] for p in self._patterns if self._is_loopback(p)]
        try:
            sockets = psutil.net_connections() if ports else []
        except psutil.AccessDenied:  # macOS tells only root
            return (), frozenset()
        in_use = (
            f"{LOOPBACK}:{each.laddr[1]}" for each in sockets if each.laddr and not each.raddr
        )
        return tuple(f"{LOOPBACK}:{port}" for port in ports), frozenset(in_use)

    def _is_loopback(self, pattern: str) -> bool:
        host = plain_host(pattern.rpartition(":")[0])
        return not _is_socket(pattern) and fnmatchcase(LOOPBACK, host)

    def as_typed(self, address: str) -> str:
        """Return an address as the user would write it: by its host's name, if the tests do."""
        host, _, port = address.rpartition(":")
        if _is_socket(address) or host == LOOPBACK:
            return address
        name = next((name for name in self._looked_up if host in _numbers_of(name)), host)
        return f"[{name}]:{port}" if ":" in name else f"{name}:{port}"


def _is_socket(address: str) -> bool:
    return address.startswith("@") or "/" in address


@cache
def _numbers_of(name: str) -> set[str]:
    try:
        return {plain_host(str(found[4][0])) for found in socket.getaddrinfo(name, None)}
    except (OSError, UnicodeError):
        return set()
