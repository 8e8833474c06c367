"""Follows the sockets of a watched process tree on Linux, and asks the guard about foreign ones."""

from __future__ import annotations

import os
import socket
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from pytest_reqmut.worker.guard import addresses
from pytest_reqmut.worker.guard.policy import Guard
from pytest_reqmut.worker.guard.wire import Conversation, is_goodbye
from pytest_reqmut.worker.mirror import below

_LISTENING = "0A"


class _Peer(NamedTuple):
    """Where a socket leads. A Unix socket has only an address."""

    address: str
    host: str = ""
    port: int = 0


class Sockets:
    """Keeps track of a job's sockets, and shows the guard where they lead.

    A socket goes by its inode, which is the same in every process that holds it.
    """

    def __init__(self, guard: Guard) -> None:
        self._guard = guard
        self._own_inodes: set[int] = set()
        self._own_addresses: set[str] = set()
        self._connections: dict[int, tuple[_Peer, Conversation]] = {}
        """Those that lead to a server which is not the job's own, or seemed to lead to none."""
        self._foreign: set[int] = set()
        self._has_asked = False

    def may_bind(self, pid: int, descriptor: int, raw_address: bytes) -> bool:
        self._own_inodes.add(_inode(pid, descriptor))
        peer = _peer(pid, raw_address)
        if peer is None:
            return True
        if peer.host:
            return self._guard.may_bind(0 if self._was_chosen(peer.port) else peer.port)
        self._own_addresses.add(peer.address)
        is_file = not peer.address.startswith("@")
        return not is_file or self._guard.may_change(peer.address, "make", str)

    def _was_chosen(self, port: int) -> bool:
        """Tell whether the job may have got this port by asking the system for a free one."""
        self._has_asked |= port == 0
        with open("/proc/sys/net/ipv4/ip_local_port_range") as file:
            first, last = map(int, file.read().split())
        return self._has_asked and first <= port <= last

    def may_connect(self, pid: int, descriptor: int, raw_address: bytes) -> bool:
        peer, inode = _peer(pid, raw_address), _inode(pid, descriptor)
        if peer is None or addresses.is_system_service(peer.address):
            return True
        # To connect a datagram socket sends nothing, and is a common way to find one's address.
        owner = "nobody" if _is_udp(pid, descriptor) else self._owner(peer, "tcp")
        if owner != "job":
            self._connections[inode] = peer, Conversation()
        if owner != "other":
            return True
        self._foreign.add(inode)
        return self._guard.may_reach(peer.address)

    def may_send(self, pid: int, descriptor: int, to: bytes, data: Callable[[], bytes]) -> bool:
        if peer := _peer(pid, to):
            return self._may_send_datagram(peer)
        if not self._connections:
            return True
        inode = _inode(pid, descriptor)
        if inode not in self._connections:
            return True
        peer, conversation = self._connections[inode]
        if inode not in self._foreign:
            if _is_udp(pid, descriptor):
                return self._may_send_datagram(peer)
            # Nobody seemed to listen. The job's server has started since, or the port is forwarded.
            if self._owner(peer, "tcp") == "job":
                del self._connections[inode]
                return True
            self._foreign.add(inode)
        message = data()
        if is_goodbye(message) and not self._guard.rights().limited:
            return True
        if not self._guard.may_reach(peer.address):
            return False
        return all(self._guard.may_use(peer.address, *use) for use in conversation.uses(message))

    def _may_send_datagram(self, peer: _Peer) -> bool:
        if addresses.is_system_service(peer.address) or self._owner(peer, "udp") != "other":
            return True
        return self._guard.may_reach(peer.address)

    def _owner(self, peer: _Peer, protocol: str) -> str:
        """Tell who serves an address: the `job`, some `other` process, or `nobody`."""
        if not peer.host:
            is_inside = below(peer.address, self._guard.mirror.folder)
            if is_inside or peer.address in self._own_addresses:
                return "job"
            return "other" if _is_unix_socket(peer.address) else "nobody"
        if not addresses.is_this_machine(peer.host):
            return "other"
        listeners = _listeners(peer.port, protocol)
        if not listeners:
            return "nobody"
        return "job" if listeners <= self._own_inodes else "other"


def _inode(pid: int, descriptor: int) -> int:
    return os.stat(f"/proc/{pid}/fd/{descriptor}").st_ino


def _is_udp(pid: int, descriptor: int) -> bool:
    return os.getxattr(f"/proc/{pid}/fd/{descriptor}", "system.sockprotoname").startswith(b"UDP")


def _peer(pid: int, raw: bytes) -> _Peer | None:
    """Read a `struct sockaddr`. Return None for other families, and for an empty one."""
    family, port = int.from_bytes(raw[:2], sys.byteorder), int.from_bytes(raw[2:4], "big")
    if family in (socket.AF_INET, socket.AF_INET6):
        packed = raw[4:8] if family == socket.AF_INET else raw[8:24]
        host = addresses.plain_host(socket.inet_ntop(family, packed))
        return _Peer(addresses.address_of(host, port), host, port)
    if family != socket.AF_UNIX or not (name := raw[2:]):
        return None
    if not name.startswith((b"\0", b"/")):
        name = b"/proc/%d/cwd/%b" % (pid, name)
    return _Peer(addresses.socket_address(name))


def _is_unix_socket(address: str) -> bool:
    if not address.startswith("@"):
        return os.path.exists(address)
    with open("/proc/net/unix", errors="replace") as table:
        return any(line.split(None, 7)[-1].rstrip("@\n") == address for line in table)


def _listeners(port: int, protocol: str) -> set[int]:
    """Return the inodes of the sockets that wait on this port. See proc_net(5)."""
    found = set()
    for name in (protocol, f"{protocol}6"):
        with suppress(FileNotFoundError), open(f"/proc/net/{name}") as table:
            next(table)
            for line in table:
                fields = line.split()
                if protocol == "tcp" and fields[3] != _LISTENING:
                    break  # the listeners come first
                if fields[1].endswith(f":{port:04X}"):
                    found.add(int(fields[9]))
    return found
