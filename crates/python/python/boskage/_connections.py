"""A `Collective` over the standard library's connections, one between each two ranks.

Dask and Spark place the ranks, but their own messages pass through an event loop or the driver,
which is too slow for dozens of calls a tree. `multiprocessing.connection` frames the messages, and
has each side prove that it knows the job's key.
"""

import socket
import struct
import sys
from collections.abc import Callable, Sequence
from multiprocessing import AuthenticationError
from multiprocessing.connection import Connection, answer_challenge, deliver_challenge

from boskage._ranks import Collective

# A socket buffers this much, so such a message can be sent before the peer starts to read.
_BUFFERED_BYTES = 4096
# A machine that has gone silent is given up after about a minute.
_KEEP_ALIVE = {"TCP_KEEPIDLE": 30, "TCP_KEEPINTVL": 10, "TCP_KEEPCNT": 3}


class RankLostError(ConnectionError):
    """Another rank has failed or died, or never joined."""


class Connections(Collective):
    """One rank's connections. A rank that fails closes them, and so ends the job for all."""

    def __init__(self, rank: int, ranks: int, key: bytes) -> None:
        self.rank, self.ranks, self._key = rank, ranks, key
        self._peers: dict[int, Connection] = {}
        # A round-robin schedule: in each turn, every rank is paired with at most one other.
        self._turns = [peer for turn in range(ranks) if (peer := (turn - rank) % ranks) != rank]

    def open(
        self, host: str, exchange_addresses: Callable[[str], Sequence[str]], timeout: float
    ) -> None:
        """Listen only on `host`. `exchange_addresses` publishes ours, and returns every rank's."""
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        with socket.create_server((host, 0), family=family, backlog=self.ranks) as server:
            server.settimeout(timeout)
            addresses = exchange_addresses(f"{host} {server.getsockname()[1]}")
            try:
                for peer in range(self.rank):
                    self._connect(peer, addresses[peer], timeout)
                while len(self._peers) < self.ranks - 1:
                    self._accept(server.accept()[0], timeout)
            except (OSError, EOFError) as error:
                raise RankLostError(
                    f"rank {self.rank} could not reach the others: {error}"
                ) from None

    def _connect(self, peer: int, address: str, timeout: float) -> None:
        host, port = address.split()
        connection = _adopt(socket.create_connection((host, int(port)), timeout))
        self._peers[peer] = connection
        if not connection.poll(timeout):
            raise TimeoutError(f"rank {peer} does not answer")
        answer_challenge(connection, self._key)
        deliver_challenge(connection, self._key)
        connection.send_bytes(str(self.rank).encode())

    def _accept(self, caller: socket.socket, timeout: float) -> None:
        """A caller that does not know the key, or says nothing, is turned away."""
        _limit_waiting(caller, timeout)
        connection = _adopt(caller.dup())
        try:
            deliver_challenge(connection, self._key)
            answer_challenge(connection, self._key)
            self._peers[int(connection.recv_bytes())] = connection
            _limit_waiting(caller, 0)
        except (AuthenticationError, OSError, EOFError):
            connection.close()
        finally:
            caller.close()

    def all_gather(self, data: bytes) -> Sequence[bytes]:
        return self.all_to_all([data] * self.ranks)

    def all_to_all(self, parts: Sequence[bytes]) -> Sequence[bytes]:
        received, peer = list(parts), self.rank
        try:
            for peer in self._turns:
                if len(parts[peer]) <= _BUFFERED_BYTES:
                    self._peers[peer].send_bytes(parts[peer])
            # Two ranks that both sent a long part first would wait for each other.
            for peer in self._turns:
                connection, is_long = self._peers[peer], len(parts[peer]) > _BUFFERED_BYTES
                if is_long and self.rank < peer:
                    connection.send_bytes(parts[peer])
                received[peer] = connection.recv_bytes()
                if is_long and self.rank > peer:
                    connection.send_bytes(parts[peer])
        except (OSError, EOFError):
            raise RankLostError(f"rank {peer} of {self.ranks} has failed or died") from None
        return received

    def abort(self, reason: str) -> None:
        self.close()

    def close(self) -> None:
        for connection in self._peers.values():
            connection.close()


def _adopt(connected: socket.socket) -> Connection:
    connected.setblocking(True)
    connected.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
    connected.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, True)
    for name, value in _KEEP_ALIVE.items():
        if hasattr(socket, name):
            connected.setsockopt(socket.IPPROTO_TCP, getattr(socket, name), value)
    return Connection(connected.detach())


def _limit_waiting(connected: socket.socket, seconds: float) -> None:
    """Have the system end a read after this long, or with 0 never. Connections have no timeout."""
    whole = int(seconds) + (seconds > 0)
    limit = (
        struct.pack("L", 1000 * whole) if sys.platform == "win32" else struct.pack("ll", whole, 0)
    )
    connected.setsockopt(socket.SOL_SOCKET, socket.SO_RCVTIMEO, limit)
